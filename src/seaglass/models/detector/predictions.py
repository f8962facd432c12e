"""What passes between the network and its loss.

Every box here is centre x, centre y, width and height, in shares of the image, in fp32.
"""

from typing import NamedTuple

from torch import Tensor


class Predictions(NamedTuple):
    """logits: (layers, batch, candidates, classes). boxes: (layers, batch, candidates, 4)."""

    logits: Tensor
    boxes: Tensor


class NoisyQueries(NamedTuple):
    """Extra decoder queries made from the true objects.

    labels, groups: (batch, queries); a query sees no other group's. boxes: (batch, queries, 4).
    """

    labels: Tensor
    boxes: Tensor
    groups: Tensor


class TrainingOutput(NamedTuple):
    """`proposals` and `dense` have one layer, and a candidate at every position of every map."""

    proposals: Predictions
    dense: Predictions | None
    decoded: Predictions
    denoised: Predictions | None
