"""Keeping the allocator from returning a step's memory to the system between steps."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# The parameters of glibc's mallopt, and the limits that it reaches by itself.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_USUAL_MMAP_BYTES = 32 * 2**20
_HELD_MMAP_BYTES = 2**30 - 1


@contextmanager
def holding_freed_memory() -> Iterator[None]:
    """Otherwise each step faults all its activations in afresh: a tenth of its time on a CPU."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)

    def hold_up_to(size: int) -> None:
        libc.mallopt(_MMAP_THRESHOLD, size)
        libc.mallopt(_TRIM_THRESHOLD, 2 * size)

    hold_up_to(_HELD_MMAP_BYTES)
    try:
        yield
    finally:
        hold_up_to(_USUAL_MMAP_BYTES)
        gc.collect()  # The trainer and its tensors are in reference cycles.
        libc.malloc_trim(0)
