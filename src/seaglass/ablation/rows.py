"""From the results of a suite's trials to the figures in its table."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from seaglass.ablation.table import Difference
from seaglass.arrays import Doubles
from seaglass.evaluation.bootstrap import RISK, estimate
from seaglass.evaluation.scores import Scores
from seaglass.tasks.task import Measure

OVERALL = ("clean", "degraded", "headline")


def differences(
    scores: Mapping[str, Sequence[Scores]], reference: str
) -> dict[str, dict[str, Difference]]:
    """scores: for each variant, one for each seed. The result is by variant, then by `OVERALL`.

    All are resampled over the same groups of images. The variance of each side's mean over its
    seeds is added, so with one seed an interval covers the choice of images and nothing else.
    """
    rivals = [name for name in scores if name != reference]
    if reference not in scores or not rivals:
        return {}

    def measure(weights: Doubles) -> dict[str, Measure]:
        measured = {name: [own.measures(weights) for own in scores[name]] for name in scores}
        means = {
            (name, key): np.mean([own[key].values for own in seeds], axis=0)
            for name, seeds in measured.items()
            for key in OVERALL
        }
        images = measured[reference][0]["clean"].images
        return {
            f"{key}/{name}": Measure(means[name, key] - means[reference, key], images)
            for name in rivals
            for key in OVERALL
        }

    estimates = estimate(measure, [item.group for item in scores[reference][0].suite.items])
    found: dict[str, dict[str, Difference]] = {name: {} for name in rivals}
    for label, gain in estimates.items():
        key, _, name = label.partition("/")
        noise = sum(_variance_of_mean(scores[side], key) for side in (name, reference))
        width = replace(gain, variance=gain.variance + noise).half_width(RISK / 2)
        if math.isfinite(gain.value):
            bounds = (gain.value - width, gain.value + width) if width < math.inf else (None, None)
            found[name][key] = Difference(value=gain.value, lower=bounds[0], upper=bounds[1])
    return found


def spread(scores: Sequence[Scores], key: str = "headline") -> float | None:
    values = [own.overall()[key] for own in scores]
    return statistics.stdev(values) if len(values) > 1 and np.isfinite(values).all() else None


def mean_by_name(figures: Sequence[Mapping[str, float | None]]) -> dict[str, float | None]:
    """Over the seeds in which a figure is defined."""
    means = {}
    for name in figures[0]:
        values = [value for own in figures if (value := own.get(name)) is not None]
        means[name] = statistics.fmean(values) if values else None
    return means


def _variance_of_mean(scores: Sequence[Scores], key: str) -> float:
    return (spread(scores, key) or 0) ** 2 / len(scores)
