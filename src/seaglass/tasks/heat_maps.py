"""Each task's heat maps. They are kept out of `Learner`, so that a change retrains nothing."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor

from seaglass.tasks.classify.heat_maps import classifier_maps
from seaglass.tasks.detect.heat_maps import detector_maps
from seaglass.tasks.tracing import HeatMap

HEAT_MAPS: dict[str, Callable[[Any, Tensor], Iterator[HeatMap]]] = {
    "classify": classifier_maps,
    "detect": detector_maps,
}
"""From the task's learner, in evaluation mode, and one image (1, 3, height, width) in 0..1."""
