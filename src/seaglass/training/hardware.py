"""The device and the precision to train with."""

import multiprocessing
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch.utils.data import DataLoader, Dataset

from seaglass.errors import InputError
from seaglass.team import Team
from seaglass.threads import usable_cores
from seaglass.training.config import TrainConfig

MAX_LOADER_WORKERS = 12


def has_gpu() -> bool:
    return torch.cuda.is_available()


@dataclass(frozen=True)
class Hardware:
    device: str
    bf16: bool
    processes: int
    cores: int
    """For each process."""

    @classmethod
    def choose(cls, config: TrainConfig, team: Team) -> Self:
        if config.device == "cuda" and not has_gpu():
            raise InputError("train.device is cuda, but torch sees no GPU. Set it to auto or cpu.")
        if config.device != "cpu" and has_gpu():
            if team.local_size > torch.cuda.device_count():
                raise InputError(
                    f"There are {team.local_size} processes for {torch.cuda.device_count()} GPUs. "
                    "Give torchrun --nproc-per-node gpu."
                )
            device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device, native = "cpu", bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        bf16 = native if config.precision == "auto" else config.precision == "bf16"
        return cls(device, bf16, team.size, max(1, usable_cores() // team.local_size))

    @property
    def loader_workers(self) -> int:
        """On a CPU they would only take cores from the model. A daemon may have no children."""
        if self.device != "cuda" or multiprocessing.current_process().daemon:
            return 0
        return min(self.cores - 1, MAX_LOADER_WORKERS)

    def loader[T](self, dataset: Dataset[T], **options: Any) -> DataLoader[T]:
        """Workers start anew in each round. Unless they are forked, each imports torch again."""
        workers = self.loader_workers
        context = "fork" if workers else None
        return DataLoader(dataset, num_workers=workers, multiprocessing_context=context, **options)

    def __str__(self) -> str:
        processes = f", {self.processes} processes" if self.processes > 1 else ""
        return f"{self.device}, {'bf16' if self.bf16 else 'fp32'}{processes}"
