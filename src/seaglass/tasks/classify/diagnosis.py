"""Which classes a classifier confuses, and how sure it is when it does."""

from collections.abc import Sequence

import numpy as np

from seaglass.arrays import Doubles, Flags, Floats, Integers
from seaglass.data.items import Item
from seaglass.tasks.classify.scoring import pooled
from seaglass.tasks.diagnosis import Account, Diagnosis
from seaglass.tasks.task import Vocabulary


class ClassDiagnosis(Diagnosis):
    """An image whose label is outside the vocabulary counts for nothing."""

    confidence_note = "Confidence is the probability of the class that the model chose."
    errors_note = "The wrong answers of which the model was surest."

    def __init__(
        self, outputs: Floats, items: Sequence[Item], vocabulary: Vocabulary, _: float | None
    ) -> None:
        self._names = vocabulary.names()
        self._classes = {name: index for index, name in enumerate(vocabulary.classes)}
        probabilities = pooled(outputs, vocabulary).astype(float)
        self._answers = probabilities.argmax(axis=1)
        self._confidence = probabilities.max(axis=1)
        self._truths = np.array([self._classes.get(item.labels[0], -1) for item in items])
        self._counted = self._truths >= 0

    def confidences(self) -> tuple[Doubles, Flags]:
        return self._confidence[self._counted], (self._answers == self._truths)[self._counted]

    def errors(self) -> Doubles:
        wrong = self._counted & (self._answers != self._truths)
        errors: Doubles = np.where(wrong, self._confidence, 0)
        return errors

    def account(self, position: int) -> Account:
        answer = f"{self._names[self._answers[position]]} ({self._confidence[position]:.0%})"
        return Account(self._names[self._truths[position]], answer)

    def confusion(self) -> Integers:
        counts = np.zeros((len(self._classes), len(self._names)), np.int64)
        np.add.at(counts, (self._truths[self._counted], self._answers[self._counted]), 1)
        return counts
