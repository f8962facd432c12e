"""Confidence bounds from resampling groups of images."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from seaglass.arrays import Doubles
from seaglass.tasks.task import Measure

RESAMPLES = 1000
CHUNK = 250
RISK = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value with its bootstrap variance, measured on `images` images in `groups` groups."""

    value: float
    variance: float
    groups: int
    images: int

    def half_width(self, risk: float = RISK) -> float:
        """Of one-sided bounds: t(1 − risk, G − 1) · √(variance · G/(G − 1) + 2/n²).

        Percentile bounds are too narrow on small sets, and have no width when two models agree on
        every image; the last term stands for the disagreements that such a set could be hiding.
        """
        if self.groups < 2 or not math.isfinite(self.variance):
            return math.inf
        variance = self.variance * self.groups / (self.groups - 1) + 2 / self.images**2
        return float(stdtrit(self.groups - 1, 1 - risk) * math.sqrt(variance))

    def images_to_resolve(self, distance: float, risk: float = RISK) -> float:
        """Roughly how many images would narrow the half-width to `distance`."""
        return self.images * (self.half_width(risk) / distance) ** 2 if distance > 0 else math.inf


def estimate(
    measure: Callable[[Doubles], dict[str, Measure]],
    groups: Sequence[str],
    resamples: int = RESAMPLES,
) -> dict[str, Estimate]:
    """measure: from (weightings, images) to named values. groups: one for each image."""
    names, membership = np.unique(groups, return_inverse=True)
    count = len(names)
    generator = np.random.default_rng(0)
    chunks = []
    for _ in range(resamples // CHUNK):
        drawn = generator.integers(count, size=(CHUNK, count)) + count * np.arange(CHUNK)[:, None]
        times = np.bincount(drawn.ravel(), minlength=CHUNK * count).reshape(CHUNK, count)
        chunks.append(measure(times.astype(float)[:, membership]))

    # A slice with no images has no variance, which NumPy warns about and NaN says well enough.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return {
            name: Estimate(
                value=whole.values.item(),
                variance=np.nanvar([chunk[name].values for chunk in chunks], ddof=1).item(),
                groups=len(np.unique(membership[whole.images])),
                images=int(whole.images.sum()),
            )
            for name, whole in measure(np.ones((1, len(groups)))).items()
        }
