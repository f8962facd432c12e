"""Whether a model is right as often as it says."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seaglass.arrays import Doubles, Flags, Integers

BINS = 10


@dataclass(frozen=True)
class Calibration:
    """For each bin of confidence that holds answers: their mean, the share right, their number."""

    confidence: Doubles
    right: Doubles
    counts: Integers

    @classmethod
    def of(cls, confidences: Doubles, right: Flags) -> Self:
        bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidences)
        counts = np.bincount(bins)
        used = counts > 0
        confidence, share = (
            np.bincount(bins, values)[used] / counts[used] for values in (confidences, right)
        )
        return cls(confidence, share, counts[used])

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two, over all answers."""
        return self.mean(np.abs(self.confidence - self.right))

    def mean(self, values: Doubles) -> float:
        """Over all answers, of one value a bin."""
        return float(np.average(values, weights=self.counts)) if len(values) else np.nan
