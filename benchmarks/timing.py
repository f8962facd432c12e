"""Timing rivals in turn, so that a machine whose speed drifts treats them alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

HEADINGS = ("What", "Seaglass, ms", "Peer", "Peer, ms", "Times as fast")
ROUNDS = 15
SECONDS_A_TURN = 0.15


@dataclass(frozen=True)
class Timing:
    """Milliseconds: the median call of each round."""

    rounds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        return spread(self.rounds)


def race(rivals: Mapping[str, Callable[[], object]]) -> dict[str, Timing]:
    for work in rivals.values():
        work()
    rounds = [{name: _turn(work) for name, work in rivals.items()} for _ in range(ROUNDS)]
    return {name: Timing([own[name] for own in rounds]) for name in rivals}


def compared(what: str, ours: Timing, peer: str, theirs: Timing) -> list[str]:
    """A row under `HEADINGS`. The ratio is taken within each round, so drift cancels."""
    ratios = [other / own for own, other in zip(ours.rounds, theirs.rounds, strict=True)]
    return [what, str(ours), peer, str(theirs), spread(ratios)]


def spread(values: Sequence[float]) -> str:
    """The median and the range, to three digits."""
    figures = (statistics.median(values), min(values), max(values))
    return "{} ({} to {})".format(*(f"{float(f'{own:.3g}'):g}" for own in figures))


def _turn(work: Callable[[], object]) -> float:
    seconds: list[float] = []
    while sum(seconds) < SECONDS_A_TURN:
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)
