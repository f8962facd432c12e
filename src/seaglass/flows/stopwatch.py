"""Timing and announcing the steps of a run on this machine."""

import time
from collections.abc import Callable

from pydantic import BaseModel

from seaglass.progress import say
from seaglass.steps.results import StepResult


class Timing(BaseModel, frozen=True):
    name: str
    seconds: float
    cached: bool


class Stopwatch:
    def __init__(self) -> None:
        self.timings: list[Timing] = []

    def __call__[**P, R: StepResult](
        self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        started = time.perf_counter()
        result = step(*args, **kwargs)
        seconds = round(time.perf_counter() - started, 2)
        self.timings.append(Timing(name=step.__name__, seconds=seconds, cached=result.cached))
        say(f"{step.__name__}: {'cached' if result.cached else 'done'} ({seconds:.1f} s)", "green")
        return result
