"""Confusion matrices small enough to read, whatever the number of classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seaglass.arrays import Integers
from seaglass.reports.entrant import Entrant

MOST_CLASSES = 14


@dataclass(frozen=True)
class Confusion:
    """counts: (classes, classes), true by answered. others: answers of any class not shown."""

    classes: list[str]
    counts: Integers
    others: Integers


def confusions(entrants: Sequence[Entrant]) -> list[Confusion]:
    """One a model, all of the classes that the first confuses most. None if the task has none."""
    found = (entrant.clean.diagnosis.confusion() for entrant in entrants)
    matrices = [matrix for matrix in found if matrix is not None]
    if not matrices:
        return []
    classes, first = entrants[0].scores.vocabulary.classes, matrices[0]
    involved = first.sum(axis=1) + first.sum(axis=0)[: len(classes)] - 2 * first.diagonal()
    shown = np.sort(np.argsort(-involved, kind="stable")[:MOST_CLASSES])
    return [
        Confusion(
            [classes[index] for index in shown],
            matrix[np.ix_(shown, shown)],
            np.delete(matrix[shown], shown, axis=1).sum(axis=1),
        )
        for matrix in matrices
    ]
