"""The loss of a set of predictions whose candidates have been assigned to objects."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from seaglass.models.detector.config import ClassLoss
from seaglass.models.detector.predictions import Predictions
from seaglass.tasks.detect.boxes import BACKGROUND, Targets, corners, paired_iou

L1_WEIGHT = 5.0
GIOU_WEIGHT = 2.0
VARIFOCAL_ALPHA = 0.75
VARIFOCAL_GAMMA = 2.0
MATCHABILITY_GAMMA = 1.5


class Terms(NamedTuple):
    """Weighted scalars, summed over layers and candidates."""

    classes: Tensor
    l1: Tensor
    giou: Tensor

    def total(self) -> Tensor:
        return self.classes + self.l1 + self.giou


def varifocal_loss(logits: Tensor, quality: Tensor, positive: Tensor) -> Tensor:
    """Elementwise (Zhang et al., 2021). `quality` is a positive's IoU, and zero elsewhere."""
    background = VARIFOCAL_ALPHA * logits.detach().sigmoid() ** VARIFOCAL_GAMMA
    entropy = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return torch.where(positive, quality, background) * entropy


def matchability_loss(logits: Tensor, quality: Tensor, positive: Tensor) -> Tensor:
    """Elementwise (Huang et al., 2025). Unlike varifocal, it gives a poor match full weight."""
    background = (MATCHABILITY_GAMMA * F.logsigmoid(logits.detach())).exp()
    target = quality**MATCHABILITY_GAMMA
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return torch.where(positive, 1.0, background) * entropy


CLASS_LOSSES = {"matchability": matchability_loss, "varifocal": varifocal_loss}


def assigned_loss(
    predictions: Predictions,
    targets: Targets,
    assigned: Tensor,
    weights: Tensor,
    class_loss: ClassLoss,
) -> Terms:
    """assigned: (layers, batch, candidates) object indices. weights: (batch,), one an image."""
    layers, images, candidates = (assigned != BACKGROUND).nonzero(as_tuple=True)
    objects = assigned[layers, images, candidates]
    boxes = predictions.boxes[layers, images, candidates]
    true_boxes = targets.boxes[images, objects]
    box_corners, true_corners = corners(boxes), corners(true_boxes)

    hits = (layers, images, candidates, targets.labels[images, objects])
    quality = torch.zeros_like(predictions.logits)
    quality[hits] = paired_iou(box_corners.detach(), true_corners)
    positive = torch.zeros_like(quality, dtype=torch.bool)
    positive[hits] = True
    classes = CLASS_LOSSES[class_loss](predictions.logits, quality, positive)

    l1 = (boxes - true_boxes).abs().sum(dim=-1)
    giou = generalized_box_iou_loss(box_corners, true_corners)
    # Zero, unless some box is not finite: that must show in the loss even if it matched nothing.
    alarm = 0 * predictions.boxes.detach().sum()
    return Terms(
        classes=classes.sum(dim=(0, 2, 3)) @ weights,
        l1=L1_WEIGHT * (l1 @ weights[images]) + alarm,
        giou=GIOU_WEIGHT * (giou @ weights[images]),
    )
