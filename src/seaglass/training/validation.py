"""Scoring during training: each validation image clean, and once degraded."""

from collections.abc import Sequence

import torch
from pydantic import BaseModel
from torch import Tensor

from seaglass.arrays import Floats, Shape
from seaglass.data.items import Item
from seaglass.degrade.config import DegradeConfig
from seaglass.degrade.kinds import Kind
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.inference.bundle import Preprocessing
from seaglass.store import Store
from seaglass.tasks.task import Task, Vocabulary


class ValidationResult(BaseModel, frozen=True):
    scores: dict[str, float]
    threshold: float | None

    @property
    def headline(self) -> float:
        return self.scores["headline"]


class Validation(torch.utils.data.Dataset[Tensor]):
    def __init__(
        self,
        store: Store,
        task: Task,
        items: Sequence[Item],
        classes: Sequence[str],
        shape: Shape,
        kinds: tuple[Kind, ...],
    ) -> None:
        self._store = store
        self._task = task
        self._vocabulary = Vocabulary(classes, classes)
        self._preprocessing = Preprocessing(shape=shape)
        self._suite = Suite.plan(items, DegradeConfig(kinds=kinds, draws=1))

    def __len__(self) -> int:
        return len(self._suite.cases)

    def __getitem__(self, index: int) -> Tensor:
        cases = self._suite.cases[index : index + 1]
        return torch.tensor(self._suite.render(self._store, cases, self._preprocessing)[0])

    def score(self, outputs: Floats) -> ValidationResult:
        scores = Scores(self._task, self._suite, outputs, self._vocabulary, None)
        return ValidationResult(scores=scores.overall(), threshold=scores.clean.best_threshold())
