"""The Python interface. Like the command line, it finds its workspace in the environment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seaglass.inference.model import Model
from seaglass.registry.references import find_bundle
from seaglass.workspace import Workspace

if TYPE_CHECKING:
    from seaglass.flows.retrain import Outcome


def load(model: str | os.PathLike[str]) -> Model:
    """model: `models:/NAME@champion`, `models:/NAME/3` or a bundle's folder."""
    return Model(find_bundle(os.fspath(model), Workspace.from_environment()))


def run(
    *data: str | os.PathLike[str],
    task: str | None = None,
    recipe: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    promote: bool | None = None,
    revision: str | None = None,
) -> "Outcome":  # noqa: UP037 (unquoted, it makes inspect.signature raise NameError)
    """What `seaglass run` does. A model that is held back is a result, not an exception.

    settings: recipe values, as in `{"train.epochs": 5}`, which win over the recipe file.
    """
    from seaglass.flows.request import Request
    from seaglass.flows.retrain import retrain
    from seaglass.recipe import dotted, read_choices

    choices = read_choices(Path(recipe) if recipe else None, []) | dict(dotted(settings or {}))
    workspace = Workspace.from_environment()
    with workspace.in_use():
        sources = [os.fspath(source) for source in data]
        request = Request.of(workspace, sources, choices, task, name, revision)
        return retrain(workspace, request, promote)
