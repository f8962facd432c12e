"""Which candidate answers for which object: one to one, or many to one.

Both give an assignment: (layers, batch, candidates) object indices, or `BACKGROUND`.
"""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torchvision.ops import box_iou, generalized_box_iou

from seaglass.models.detector.predictions import Predictions
from seaglass.tasks.detect.boxes import BACKGROUND, Targets, corners

CLASS_COST = 2.0
L1_COST = 5.0
GIOU_COST = 2.0
FOCAL_ALPHA = 0.25
FOCAL_GAMMA = 2.0

POSITIONS_PER_OBJECT = 10
SCORE_POWER = 0.5
IOU_POWER = 6.0


def _true_class_logits(predictions: Predictions, targets: Targets) -> Tensor:
    """(layers, batch, candidates, objects): each candidate's logit for each object's class."""
    labels = targets.labels[None, :, None].expand(*predictions.logits.shape[:3], -1)
    return predictions.logits.gather(-1, labels)


def matching_cost(predictions: Predictions, targets: Targets) -> Tensor:
    """(layers, batch, candidates, objects): focal, L1 and GIoU costs, as in Deformable DETR."""
    logits = _true_class_logits(predictions, targets)
    scores = logits.sigmoid()
    as_object = FOCAL_ALPHA * (1 - scores) ** FOCAL_GAMMA * F.softplus(-logits)
    as_background = (1 - FOCAL_ALPHA) * scores**FOCAL_GAMMA * F.softplus(logits)
    distance = (predictions.boxes[..., None, :] - targets.boxes[:, None]).abs().sum(dim=-1)
    overlap: Tensor = generalized_box_iou(corners(predictions.boxes), corners(targets.boxes))
    return CLASS_COST * (as_object - as_background) + L1_COST * distance - GIOU_COST * overlap


@torch.no_grad()
def match_one_to_one(predictions: Predictions, targets: Targets) -> Tensor:
    """Hungarian matching, for each layer and image apart."""
    # scipy refuses non-finite costs. The loss of such outputs is non-finite under any matching.
    costs = matching_cost(predictions, targets).nan_to_num(0, 0, 0).cpu().numpy()
    counts = targets.present.sum(dim=1).tolist()
    assigned = np.full(costs.shape[:3], BACKGROUND, dtype=np.int64)
    for layer, image in np.ndindex(costs.shape[:2]):
        candidates, objects = linear_sum_assignment(costs[layer, image, :, : counts[image]])
        assigned[layer, image, candidates] = objects
    return torch.from_numpy(assigned).to(predictions.logits.device)


@torch.no_grad()
def match_one_to_many(predictions: Predictions, targets: Targets, anchors: Tensor) -> Tensor:
    """Task-aligned assignment (Feng et al., 2021): an object takes its best nearby positions.

    anchors: (candidates, 4), each position's x and y and the width and height of its cell.
    """
    centres, cells = anchors[:, None].split(2, dim=-1)
    true_centres, true_extents = targets.boxes[:, None].split(2, dim=-1)
    # A box smaller than a cell may hold no position, and then takes the one that it lies in.
    inside = ((centres - true_centres).abs() <= true_extents.maximum(cells) / 2).all(dim=-1)
    eligible = inside & targets.present[:, None]
    overlap: Tensor = box_iou(corners(predictions.boxes), corners(targets.boxes))
    log_scores = F.logsigmoid(_true_class_logits(predictions, targets))
    alignment = SCORE_POWER * log_scores + IOU_POWER * overlap.log()
    alignment = alignment.masked_fill(~eligible, -torch.inf)
    best = alignment.topk(min(POSITIONS_PER_OBJECT, len(anchors)), dim=2).indices
    chosen = torch.zeros_like(alignment, dtype=torch.bool).scatter_(2, best, True) & eligible
    objects = overlap.masked_fill(~chosen, -1).argmax(dim=-1)
    return objects.masked_fill(~chosen.any(dim=-1), BACKGROUND)
