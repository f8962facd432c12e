"""How far a dataset has moved from the data that a model was trained on."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from seaglass.data.findings import Finding
from seaglass.data.items import Item, StoredImage
from seaglass.formats import Document

MEASURES: dict[str, Callable[[StoredImage], float]] = {
    "brightness": lambda image: image.brightness,
    "sharpness": lambda image: image.sharpness,
    "size": lambda image: math.sqrt(image.width * image.height),
}
QUANTILES = np.linspace(0, 1, 101)
MIN_DISTANCE = 0.15
"""The share of the data that must have moved before drift is worth a warning."""

KOLMOGOROV_99 = 1.63
"""Times √(1/n + 1/m), the distance that two samples of one population exceed 1% of the time."""


class Profile(Document, frozen=True):
    """classes: the share of the labels in each. quantiles: each measure's percentiles."""

    images: int
    classes: dict[str, float]
    quantiles: dict[str, list[float]]

    @classmethod
    def of(cls, items: Sequence[Item]) -> Self:
        counts = Counter(label for item in items for label in item.labels)
        return cls(
            images=len(items),
            classes={name: count / counts.total() for name, count in sorted(counts.items())},
            quantiles={
                name: np.quantile([measure(item.image) for item in items], QUANTILES).tolist()
                for name, measure in MEASURES.items()
            },
        )


def find_drift(before: Profile, now: Profile) -> list[Finding]:
    """Total variation for the class mix, and Kolmogorov–Smirnov distance for the measures."""
    shares = {
        name: (before.classes.get(name, 0), now.classes.get(name, 0))
        for name in sorted(before.classes | now.classes)
    }
    moves = {
        "class_mix": (
            sum(abs(new - old) for old, new in shares.values()) / 2,
            [f"{name}: {old:.0%} then, {new:.0%} now" for name, (old, new) in shares.items()],
        )
    }
    for name in MEASURES:
        old, new = before.quantiles[name], now.quantiles[name]
        ranks = [np.searchsorted(own, old + new, side="right") for own in (old, new)]
        medians = f"median {np.median(old):.3g} then, {np.median(new):.3g} now"
        moves[name] = (np.abs(ranks[0] - ranks[1]).max() / len(QUANTILES), [medians])

    noise = KOLMOGOROV_99 * math.sqrt(1 / before.images + 1 / now.images)
    return [
        Finding(
            code=f"drift_{name}",
            severity="warning",
            count=len(details),
            message=f"The {name.replace('_', ' ')} has moved from that of the champion's training "
            f"data by {distance:.0%} of the images",
            examples=details,
        )
        for name, (distance, details) in moves.items()
        if distance > max(MIN_DISTANCE, noise)
    ]
