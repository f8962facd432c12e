"""What the trainer needs from a task: augmentation, a loss and a network to export."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from seaglass.arrays import Floats, Integers, Pixels, Shape


@dataclass(frozen=True)
class Example:
    """An image with its objects. Its arrays may be shared, so never write to them.

    labels: (objects,) class indices; exactly one in classification.
    boxes: (objects, 4) as x0, y0, x1, y1 in shares of the image's size; empty in classification.
    """

    image: Pixels
    labels: Integers
    boxes: Floats


class Batch(NamedTuple):
    """Augmented examples, ready for a training step.

    images: (batch, 3, height, width) in 0..1, some of them degraded.
    clean: the same images before degradation.
    labels, boxes: one tensor an image, as in `Example`.
    objects: if this is one part of a step's batch, the mean number of objects in a part. A loss
        that is divided by it averages, over the parts, to the loss of the whole batch.
    """

    images: Tensor
    clean: Tensor
    labels: list[Tensor]
    boxes: list[Tensor]
    objects: float | None = None


Augment = Callable[[Callable[[], Example], Shape, np.random.Generator, float], Example]
"""Makes one example of a given shape, from (draw, shape, generator, progress).

The first call of `draw` gives the example whose turn it is, and later calls give random ones.
"""


class Learner(nn.Module, ABC):
    """A network with its loss. `progress` is the share of the schedule that is done, in 0..1."""

    @abstractmethod
    def warm_start(self, images: Tensor) -> None:
        """Load pretrained weights if the recipe asks for them; construction never downloads.

        images: (batch, 3, height, width) training images, for any calibration that this needs.
        """

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """In place of `warm_start`: take the state of a learner that has finished training."""
        self.load_state_dict(weights)

    @abstractmethod
    def pretrained_parameters(self) -> list[nn.Parameter]:
        """The parameters that `warm_start` loads, which learn at a rate of their own."""

    @abstractmethod
    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Weighted scalar terms by name. The trainer logs each and minimises their sum."""

    @abstractmethod
    def forward(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 to the task's output, one array an image."""

    def fold(self) -> None:
        """Rewrite the network in place for faster inference. It cannot be trained afterwards."""
