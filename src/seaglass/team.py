"""The processes that torchrun started. The first runs the command; the others lend it a hand.

Only the leader reads the user's data, writes step outputs or talks to MLflow. The others need
nothing but the store. A process on its own is a team of one, and never imports torch for it.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Concatenate

from seaglass.progress import console
from seaglass.store import Store

PATIENCE = timedelta(days=7)
"""For the leader, which may spend hours on ingest. A process that dies is noticed at once."""


@dataclass
class Team:
    """local_rank, local_size: on this node. waiting_room: the process group with `PATIENCE`."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    waiting_room: Any = None
    at_work: bool = False

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @contextmanager
    def helped_by[**P](
        self,
        function: Callable[Concatenate[Team, Store, P], None],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Iterator[None]:
        """While the leader is in this block, the others call a module's function on their store."""
        self.share((function, args, kwargs))
        self.at_work = True
        yield
        self.at_work = False

    def share[T](self, value: T) -> T:
        """The leader's value."""
        if self.size == 1:
            return value
        from torch import distributed

        values = [value]
        distributed.broadcast_object_list(values, src=0, group=self.waiting_room)
        return values[0]

    def gather[T](self, value: T) -> list[T]:
        """Everyone's value, by rank."""
        if self.size == 1:
            return [value]
        from torch import distributed

        values = [value] * self.size
        distributed.all_gather_object(values, value)
        return values

    def total(self, values: Sequence[float]) -> list[float]:
        """Sums over the processes, cheap enough for every step."""
        if self.size == 1:
            return list(values)
        import torch

        sums = torch.tensor(values, dtype=torch.float64)
        torch.distributed.all_reduce(sums)
        return sums.tolist()

    def portion(self, count: int) -> range:
        """This process's part of `count` things. None is left out, and none is repeated."""
        return range(self.rank * count // self.size, (self.rank + 1) * count // self.size)


@contextmanager
def leading(store: Store) -> Iterator[Team]:
    """Only the leader enters the block. The others serve it, and exit when it has left."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
        yield Team()
        return
    from torch import distributed

    team = _join()
    if not team.leads:
        console.quiet = True
        while call := team.share(()):
            function, args, kwargs = call
            function(team, store, *args, **kwargs)
        distributed.destroy_process_group()
        raise SystemExit(0)
    try:
        yield team
    finally:
        # In the middle of work the others are not listening. They fail when this process ends.
        if not team.at_work:
            team.share(())
            distributed.destroy_process_group()


def _join() -> Team:
    import torch
    from torch import distributed

    rank, size, local_rank, local_size = (
        int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    )
    has_gpu = local_rank < torch.cuda.device_count()
    if has_gpu:
        torch.cuda.set_device(local_rank)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    waiting_room = distributed.new_group(backend="gloo", timeout=PATIENCE)
    return Team(rank, size, local_rank, local_size, waiting_room)
