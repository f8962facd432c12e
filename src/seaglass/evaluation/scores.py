"""Clean, degraded and headline scores, overall and by slice."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seaglass.arrays import Doubles, Flags, Floats, Integers
from seaglass.data.slices import slice_members
from seaglass.degrade.kinds import Kind
from seaglass.evaluation.suite import Suite
from seaglass.tasks.task import Measure, Tally, Task, Vocabulary, mean_defined


@dataclass(frozen=True)
class _Degraded:
    """Some of the degraded views. items: one for each view."""

    tally: Tally
    items: Integers


class Scores:
    """One model's results on a suite. `weights` is always (weightings, images).

    outputs: one for each of the suite's cases.
    threshold: the model's own, from which its detections count.
    """

    def __init__(
        self,
        task: Task,
        suite: Suite,
        outputs: Floats,
        vocabulary: Vocabulary,
        threshold: float | None,
    ) -> None:
        self.task = task
        self.suite = suite
        self.vocabulary = vocabulary
        self.threshold = threshold
        self.finite = bool(np.isfinite(outputs).all())
        self.outputs = outputs = np.nan_to_num(outputs, posinf=0, neginf=0)
        rows: dict[Kind | None, list[int]] = defaultdict(list)
        for row, case in enumerate(suite.cases):
            rows[case.view.kind if case.view else None].append(row)
        self.clean = task.tally(outputs[rows.pop(None)], suite.items, vocabulary)
        self._kinds = {kind: self._degraded(rows[kind]) for kind in filter(rows.__contains__, Kind)}

    def _degraded(self, rows: list[int]) -> _Degraded:
        positions = [self.suite.cases[row].item for row in rows]
        items = [self.suite.items[position] for position in positions]
        tally = self.task.tally(self.outputs[rows], items, self.vocabulary)
        return _Degraded(tally, np.array(positions))

    @cached_property
    def conditions(self) -> dict[str, Flags]:
        """Which images are in each slice that the data defines, such as `lighting/night`."""
        return slice_members(self.suite.items)

    def measures(self, weights: Doubles) -> dict[str, Measure]:
        """All that the gate compares. A condition is measured by its headline, for less noise."""
        measures = self.overall_measures(weights) | self.clean.slices(weights)
        for name, members in self.conditions.items():
            own = measures if members.all() else self.overall_measures(weights * members)
            measures.setdefault(name, Measure(own["headline"].values, members))
        return measures | self.clean.operating_point(weights, self.threshold)

    def overall(self) -> dict[str, float]:
        measures = self.overall_measures(self.clean.equal_weights)
        return {name: measures[name].values.item() for name in ("clean", "degraded", "headline")}

    def metrics(self) -> dict[str, float | None]:
        """The task's own figures under their own names are of clean images."""
        metrics = self.overall() | self.clean.metrics(self.threshold)
        by_kind = [kind.tally.metrics(self.threshold) for kind in self._kinds.values()]
        for name in by_kind[0]:
            values = np.array([own[name] for own in by_kind])
            metrics[f"degraded_{name}"] = mean_defined(values).item()
        return _defined(metrics)

    def slices(self) -> dict[str, float | None]:
        """Slices by kind and severity are of degraded images, and the others of clean ones."""
        everyone = self.clean.equal_weights
        measures = self.clean.slices(everyone) | self.overall_measures(everyone)
        slices = {name: own.values.item() for name, own in measures.items() if "/" in name}
        # Kinds are pooled, since AP over the few views of one kind at one severity runs high.
        rows = defaultdict(list)
        for row, case in enumerate(self.suite.cases):
            if case.view:
                rows[case.view.severity].append(row)
        for severity in sorted(rows):
            tally = self._degraded(rows[severity]).tally
            slices[f"severity/{severity}"] = tally.scores(tally.equal_weights).item()
        for name, members in self.conditions.items():
            slices.setdefault(name, self.clean.scores(everyone * members).item())
        return _defined(slices | self.clean.class_metrics(self.threshold))

    def overall_measures(self, weights: Doubles) -> dict[str, Measure]:
        """The degraded score is the mean over kinds (mPC); the headline, its mean with clean."""
        positions = np.arange(weights.shape[1])
        kinds = {
            f"degradation/{kind}": Measure(
                own.tally.scores(weights[:, own.items]), np.isin(positions, own.items)
            )
            for kind, own in self._kinds.items()
        }
        clean = self.clean.scores(weights)
        degraded = mean_defined(np.stack([own.values for own in kinds.values()], axis=1))
        scores = {"clean": clean, "degraded": degraded, "headline": (clean + degraded) / 2}
        return {
            name: Measure(values, self.clean.counted) for name, values in scores.items()
        } | kinds


def _defined(values: dict[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
