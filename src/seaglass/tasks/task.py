"""What the pipeline needs to know about a task, short of training it. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from seaglass.arrays import Doubles, Flags, Floats
from seaglass.data.items import Item
from seaglass.settings import Settings


@dataclass(frozen=True)
class Vocabulary:
    """The classes to score, and how a model's classes map to them.

    outputs: for each of the model's classes, its name, or None to disregard it. A name that is
    not in `classes` is not scored, but predicting it is a mistake.
    """

    classes: Sequence[str]
    outputs: Sequence[str | None]

    def names(self) -> list[str]:
        """`classes`, then the model's other names."""
        named = [name for name in self.outputs if name is not None]
        return list(dict.fromkeys([*self.classes, *named]))

    def output_indices(self) -> list[int]:
        """Into `names`; -1 for None."""
        names = self.names()
        return [-1 if name is None else names.index(name) for name in self.outputs]


def mean_defined(values: Doubles) -> Doubles:
    """The mean along the last axis, without the undefined values. NaN if all are undefined."""
    with np.errstate(invalid="ignore"):
        mean: Doubles = np.nansum(values, axis=-1) / np.sum(~np.isnan(values), axis=-1)
    return mean


@dataclass(frozen=True)
class Measure:
    """values: one a weighting. images: those it depends on. is_cost: whether less is better."""

    values: Doubles
    images: Flags
    is_cost: bool = False


class Tally(ABC):
    """Predictions matched to the truth once, so that any weighting of the images scores quickly.

    A slice is weights of zero and one; a bootstrap resample is weights that count draws.
    """

    def __init__(self, items: Sequence[Item], classes: Sequence[str]) -> None:
        self.classes = classes
        self.equal_weights = np.ones((1, len(items)))
        # (images, classes): whether the image has that label.
        self.shows = np.array([[name in item.labels for name in classes] for item in items], bool)
        # Which images bear on the score.
        self.counted = np.ones(len(items), bool)

    @abstractmethod
    def class_scores(self, weights: Doubles) -> Doubles:
        """(weightings, images) to (weightings, classes). NaN for a class with no truth."""

    @abstractmethod
    def metrics(self, threshold: float | None) -> dict[str, float]:
        """The task's customary figures, by name."""

    def scores(self, weights: Doubles) -> Doubles:
        return mean_defined(self.class_scores(weights))

    def slices(self, weights: Doubles) -> dict[str, Measure]:
        """The score on each part of the truth, by `group/member`."""
        scores = self.class_scores(weights)
        return {
            f"class/{name}": Measure(scores[:, index], self.shows[:, index])
            for index, name in enumerate(self.classes)
        }

    def class_metrics(self, threshold: float | None) -> dict[str, float]:
        """Further figures for each class, by `group/member`."""
        return {}

    def operating_point(self, weights: Doubles, threshold: float | None) -> dict[str, Measure]:
        """What users get at a threshold, if the task has one."""
        return {}

    def best_threshold(self) -> float | None:
        """The confidence under which predictions are best dropped, if the task drops any."""
        return None


class Task(ABC):
    name: ClassVar[str]
    noun: ClassVar[str]
    """What its models are called, as in `ship-classifier`."""

    score_name: ClassVar[str]
    uses_boxes: ClassVar[bool]
    model_settings: ClassVar[type[Settings]]

    profiles: ClassVar[Mapping[str, Mapping[str, Any]]]
    """Recipe values by dotted key, for each kind of hardware."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]]
    """Recipe values that a model preset needs in place of the profile's."""

    @abstractmethod
    def tally(self, outputs: Floats, items: Sequence[Item], vocabulary: Vocabulary) -> Tally:
        """outputs: the network's, one for each item."""

    @abstractmethod
    def describe(
        self, output: Floats, classes: Sequence[str], size: tuple[int, int], threshold: float | None
    ) -> dict[str, Any]:
        """One image's output as users see it. size: the source's width and height."""

    @abstractmethod
    def trivial_score(self, classes: int) -> float:
        """The score of a predictor that does not look at the image."""

    @abstractmethod
    def disagreement(self, first: Floats, second: Floats) -> float:
        """How far apart two runtimes' outputs for the same images are, in 0..1."""
