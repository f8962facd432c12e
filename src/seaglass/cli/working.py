"""The workspace of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seaglass.team import Team
    from seaglass.workspace import Workspace


@contextmanager
def working(exclusively: bool = False) -> Iterator[Workspace]:
    from seaglass.workspace import Workspace

    workspace = Workspace.from_environment()
    with workspace.in_use(exclusively):
        yield workspace


@contextmanager
def working_together() -> Iterator[tuple[Workspace, Team]]:
    """Under torchrun the first process enters the block, and the others help it to train."""
    from seaglass.team import leading

    with working() as workspace, leading(workspace.store) as team:
        yield workspace, team
