"""The degraded test suite, as a seeded plan instead of stored pixels."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seaglass.degrade.kinds import SEVERITIES, Kind


@dataclass(frozen=True)
class View:
    """One image, named by the digest of its bytes, under one degradation."""

    digest: str
    kind: Kind
    severity: int


def seeded_generator(
    seed: int, image_digest: str, kind: Kind, severity: int
) -> np.random.Generator:
    """The randomness of one view, so that every model is shown the same pixels."""
    return np.random.default_rng(_hash("pixels", seed, image_digest, kind, severity))


def plan_views(
    digests: Sequence[str],
    kinds: Sequence[Kind],
    severities: Sequence[int],
    draws: int | None,
    seed: int,
) -> list[View]:
    """Give each image `draws` different views, or every one if `draws` is None or too many.

    An image's views do not depend on the other images, so old predictions stay valid as the
    test set grows. Raising `draws` only adds views.
    """
    if draws is not None and draws < 0:
        raise ValueError(f"draws must not be negative, but is {draws}")
    if unknown := sorted(set(severities) - set(SEVERITIES)):
        raise ValueError(f"severities must be {SEVERITIES[0]} to {SEVERITIES[-1]}, not {unknown}")
    grid = len(set(kinds)) * len(set(severities))
    count = grid if draws is None else min(draws, grid)
    return [
        view
        for digest in dict.fromkeys(digests)
        for view in _views_of(digest, set(kinds), set(severities), count, seed)
    ]


def _views_of(
    digest: str, kinds: set[Kind], severities: set[int], count: int, seed: int
) -> list[View]:
    """Walk the diagonals of a shuffled grid, which visits kinds and severities in turn."""
    rows = sorted(kinds, key=lambda kind: _hash("kind", seed, digest, kind))
    columns = sorted(severities, key=lambda severity: _hash("severity", seed, digest, severity))
    # A diagonal closes on itself after this many steps; the next starts one column over.
    diagonal = math.lcm(len(rows), len(columns))
    return [
        View(digest, rows[step % len(rows)], columns[(step + step // diagonal) % len(columns)])
        for step in range(count)
    ]


def _hash(*parts: str | int) -> int:
    """Unlike `hash`, the same in every process."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, parts)).encode()).digest())
