"""A model that a page is about, with its results."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seaglass.arrays import Integers
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Case
from seaglass.inference.bundle import Bundle
from seaglass.tasks.diagnoses import DIAGNOSES
from seaglass.tasks.diagnosis import Diagnosis


@dataclass(frozen=True)
class Views:
    """Some of a suite's cases, in the order of the diagnosis's positions."""

    cases: list[Case]
    diagnosis: Diagnosis


@dataclass(frozen=True)
class Entrant:
    """name: a word for column headings. source: what `seaglass predict` would take for it."""

    name: str
    source: str
    bundle: Bundle
    scores: Scores

    @cached_property
    def clean(self) -> Views:
        return self._views(np.flatnonzero([not case.view for case in self.scores.suite.cases]))

    @cached_property
    def degraded(self) -> Views:
        return self._views(np.flatnonzero([bool(case.view) for case in self.scores.suite.cases]))

    def _views(self, rows: Integers) -> Views:
        scores = self.scores
        cases = [scores.suite.cases[row] for row in rows]
        items = [scores.suite.items[case.item] for case in cases]
        diagnose = DIAGNOSES[self.bundle.spec.task]
        outputs = scores.outputs[rows]
        return Views(cases, diagnose(outputs, items, scores.vocabulary, scores.threshold))
