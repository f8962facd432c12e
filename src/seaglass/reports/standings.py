"""Every measure that the gate compares, with the gate's own bounds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from seaglass.evaluation.bootstrap import Estimate, estimate
from seaglass.evaluation.scores import Scores
from seaglass.gate.comparison import Comparison, paired_differences
from seaglass.gate.verdict import Row

OVERALL = ("headline", "clean", "degraded")
ALONE_RESAMPLES = 250
"""Fewer than the gate's, since these bounds decide nothing. Their width is good to about 5%."""

Finding = Literal["better", "worse", "within noise", "undefined"]


@dataclass(frozen=True)
class Line:
    """scores: one a model. value, lower, upper: the first's lead, or if it is alone its score."""

    name: str
    images: int
    scores: Sequence[float]
    value: float
    lower: float
    upper: float
    is_cost: bool = False

    @classmethod
    def of(
        cls, name: str, scores: Sequence[float], measured: Estimate, half: float, is_cost: bool
    ) -> Self:
        value = measured.value
        return cls(name, measured.images, scores, value, value - half, value + half, is_cost)

    @property
    def is_bounded(self) -> bool:
        """Bounds on a share that lie over 100 points either way say nothing."""
        return self.upper - self.value < (math.inf if self.is_cost else 1)

    @property
    def finding(self) -> Finding:
        if not math.isfinite(self.value):
            return "undefined"
        if self.lower > 0 or self.upper < 0:
            return "better" if (self.value > 0) != self.is_cost else "worse"
        return "within noise"


@dataclass(frozen=True)
class Standings:
    lines: dict[str, Line]

    @classmethod
    def alone(cls, scores: Scores) -> Self:
        measures = scores.measures(scores.clean.equal_weights)
        groups = [item.group for item in scores.suite.items]
        estimates = estimate(scores.measures, groups, ALONE_RESAMPLES)
        lines = [
            Line.of(name, [own.value], own, own.half_width(), measures[name].is_cost)
            for name, own in estimates.items()
        ]
        return cls({line.name: line for line in lines})

    @classmethod
    def paired(cls, first: Scores, second: Scores) -> Self:
        compared = Comparison.of(first, second, "other")
        lines = {}
        for name, lead in compared.differences.items():
            own, theirs = compared.own[name], compared.theirs[name]
            scores = [own.values.item(), theirs.values.item()]
            half = lead.half_width(compared.risk(name))
            lines[name] = Line.of(name, scores, lead, half, own.is_cost)
        return cls(lines)

    @classmethod
    def judged(cls, candidate: Scores, champion: Scores, rows: Mapping[str, Row]) -> Self:
        """As `paired`, but with the bounds that the gate has paid for already, in its rows."""
        overall = paired_differences(candidate, champion, Scores.overall_measures)
        bounds = {}
        for name in OVERALL:
            lead, half = overall[name].value, overall[name].half_width()
            bounds[name] = lead - half, lead + half
        for name, row in rows.items():
            if row.lower is not None and row.upper is not None:
                bounds[name] = row.lower, row.upper
        everyone = candidate.clean.equal_weights
        theirs, lines = champion.measures(everyone), {}
        for name, own in candidate.measures(everyone).items():
            scores = [own.values.item(), theirs[name].values.item()]
            lower, upper = bounds.get(name, (-math.inf, math.inf))
            lead, images = scores[0] - scores[1], int(own.images.sum())
            lines[name] = Line(name, images, scores, lead, lower, upper, own.is_cost)
        return cls(lines)

    @property
    def overall(self) -> list[Line]:
        """The three scores, then the operating point if the task has one."""
        names = dict.fromkeys([*OVERALL, *self.lines])
        return [self.lines[name] for name in names if "/" not in name]

    @property
    def slices(self) -> list[Line]:
        return [line for name, line in self.lines.items() if "/" in name]

    def slice_groups(self) -> dict[str, list[Line]]:
        """Each from its lowest value up, with the undefined last."""
        groups = defaultdict(list)
        for line in self.slices:
            groups[line.name.partition("/")[0]].append(line)
        return {
            group: sorted(lines, key=lambda line: (math.isnan(line.value), line.value))
            for group, lines in groups.items()
        }
