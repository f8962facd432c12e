"""The true boxes of a batch as one padded tensor, and the box arithmetic of the losses."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import box_convert, box_iou

BACKGROUND = -1
"""In an assignment, the object index of a candidate that has none."""
PADDING_EXTENT = 0.25
SMALLEST_EXTENT = 1e-4


class Targets(NamedTuple):
    """Each image's objects, padded to the longest list and to at least one.

    labels: (batch, objects). boxes: (batch, objects, 4) as centre and size.
    present: (batch, objects), false for the padding, which comes last.
    """

    labels: Tensor
    boxes: Tensor
    present: Tensor


def pad_targets(labels: list[Tensor], boxes: list[Tensor]) -> Targets:
    """From one tensor an image, with boxes as corners."""

    def pad(rows: list[Tensor], value: float) -> Tensor:
        one_object = rows[0].new_zeros(1, *rows[0].shape[1:])
        return pad_sequence([*rows, one_object], batch_first=True, padding_value=value)[:-1]

    padded_labels = pad(labels, BACKGROUND)
    present = padded_labels != BACKGROUND
    centred = box_convert(pad([rows.float() for rows in boxes], 0), "xyxy", "cxcywh")
    # Every box has an area, so that no IoU is ever 0 / 0.
    centred = torch.where(present[..., None], centred.clamp(min=SMALLEST_EXTENT), PADDING_EXTENT)
    return Targets(padded_labels.clamp(min=0), centred, present)


def corners(boxes: Tensor) -> Tensor:
    """(..., 4) centre and size to x0, y0, x1, y1."""
    centres, extents = boxes.split(2, dim=-1)
    half = extents / 2
    return torch.cat([centres - half, centres + half], dim=-1)


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """Two of (boxes, 4) corners to (boxes,)."""
    overlaps: Tensor = box_iou(first[:, None], second[:, None])
    return overlaps.flatten()
