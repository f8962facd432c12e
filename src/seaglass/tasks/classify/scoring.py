"""Mean per-class accuracy."""

from collections.abc import Sequence

import numpy as np

from seaglass.arrays import Doubles, Floats
from seaglass.data.items import Item
from seaglass.tasks.task import Tally, Vocabulary


def pooled(probabilities: Floats, vocabulary: Vocabulary) -> Floats:
    """(images, model's classes) to (images, `output_indices`), adding up those of one name."""
    indices = np.array(vocabulary.output_indices())
    sums: Floats = probabilities @ (indices[:, None] == np.arange(indices.max() + 1))
    return sums


class ClassTally(Tally):
    """An image whose label is outside the vocabulary counts for nothing."""

    def __init__(
        self, probabilities: Floats, items: Sequence[Item], vocabulary: Vocabulary
    ) -> None:
        super().__init__(items, vocabulary.classes)
        classes = np.arange(len(vocabulary.classes))
        predicted = pooled(probabilities, vocabulary).argmax(axis=1)
        self.counted = np.any(self.shows, axis=1)
        right = self.shows & (predicted[:, None] == classes)
        self._right_then_shown = np.hstack([right, self.shows]).astype(float)

    def class_scores(self, weights: Doubles) -> Doubles:
        right, shown = np.hsplit(weights @ self._right_then_shown, 2)
        with np.errstate(invalid="ignore"):
            recall: Doubles = right / shown
        return recall

    def metrics(self, threshold: float | None) -> dict[str, float]:
        right, shown = np.hsplit(self._right_then_shown, 2)
        return {"accuracy": right.sum() / shown.sum() if shown.any() else np.nan}
