"""Changing a registered model's policy."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from seaglass.errors import InputError
from seaglass.gate.policy import Policy
from seaglass.registry.client import POLICY_TAG, REFERENCE, Registry
from seaglass.settings import explain, require_known


def change_policy(
    registry: Registry, name: str, changes: Mapping[str, Any], reference: int | None
) -> Policy:
    """changes: by key, as in `margin` or `suite.draws`. Nothing is written unless all is valid."""
    values = registry.policy(name).model_dump()
    known = [key for key in values if key not in ("format", "suite")]
    require_known(changes, known + [f"suite.{key}" for key in values["suite"]], "policy")
    for key, value in changes.items():
        section, _, field = key.rpartition(".")
        (values[section] if section else values)[field] = value
    try:
        policy = Policy.model_validate(values)
    except ValidationError as error:
        raise InputError(f"In the policy, {explain(error)}") from error
    if reference is not None:
        version = registry.version(name, reference)
        registry.set_alias(name, REFERENCE, int(version.version))
    if changes:
        registry.client.set_registered_model_tag(name, POLICY_TAG, policy.model_dump_json())
    return policy
