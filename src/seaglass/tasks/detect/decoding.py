"""From the decoder's predictions to a ranked list of detections, with no suppression."""

import torch
from torch import Tensor

from seaglass.models.detector.predictions import Predictions
from seaglass.tasks.detect.boxes import corners

MOST_DETECTIONS = 100


def decode(predictions: Predictions) -> Tensor:
    """(batch, detections, 6) as x0, y0, x1, y1, score and class, from the last layer, best first.

    A query may appear once for each class.
    """
    logits, boxes = predictions.logits[-1], predictions.boxes[-1]
    queries, classes = int(logits.shape[1]), int(logits.shape[2])
    best, indices = logits.flatten(1).topk(min(MOST_DETECTIONS, queries * classes), dim=1)
    indices = indices[..., None]
    chosen = corners(boxes).clamp(0, 1).gather(1, (indices // classes).expand(-1, -1, 4))
    return torch.cat([chosen, best.sigmoid()[..., None], (indices % classes).float()], dim=-1)
