"""From the arguments of `submit` to a pipeline's parameters, checked before anything starts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from seaglass.ablation.choice import choose_suite, read_entries
from seaglass.ablation.papers import SUITES
from seaglass.cluster.orders import Parameters, hardware_choices, place_order
from seaglass.errors import InputError
from seaglass.flows.request import check_name, task_named
from seaglass.recipe import resolve
from seaglass.s3 import SCHEME, Bucket
from seaglass.tasks.catalogue import TASKS
from seaglass.workspace import Workspace


def recipe_text(choices: Mapping[str, Any], task: str | None, nodes: int, gpus: int) -> str:
    """The user's choices as YAML, with a suite's file written out, since no pod can read it."""
    suite = choices.get("ablate.suite")
    if isinstance(suite, str) and suite not in SUITES and Path(suite).expanduser().is_file():
        choices = {**choices, "ablate.suite": read_entries(Path(suite).expanduser())}
    # Until the data is read the task may be unknown. A recipe that suits none is wrong already.
    errors = []
    for candidate in [task_named(task)] if task else TASKS.values():
        try:
            recipe = resolve(candidate, {**hardware_choices(gpus), **choices})
            recipe.train.check_shared_by(nodes * max(1, gpus))
            choose_suite(candidate, recipe)
            return json.dumps(choices, ensure_ascii=False, default=str)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def pipeline_parameters(parameters: Parameters, recurring: bool) -> dict[str, Any]:
    """Data that only this machine can read is ingested here, into the cluster's store."""
    check_name(parameters.name or None)
    if _all_on_s3(parameters.data):
        if parameters.revision:
            raise InputError("--rev chooses a version of a .dvc file, and DATA names none.")
        sent = {key: value for key, value in asdict(parameters).items() if key != "revision"}
        return sent | {"data": list(parameters.data)}
    if recurring:
        raise InputError("A recurring run reads its data afresh, so DATA must be on s3://.")
    if Workspace.from_environment().store.bucket is None:
        raise InputError(
            "The cluster cannot read this machine's files. Give DATA on s3://, or set "
            "SEAGLASS_STORE to the cluster's store, and the images will be copied there."
        )
    return {"order": place_order(parameters), "gpus": parameters.gpus}


def _all_on_s3(data: Sequence[str]) -> bool:
    """An address with credentials in it is refused: Kubeflow shows parameters to everyone."""
    return len([Bucket(own) for own in data if own.lower().startswith(SCHEME)]) == len(data)
