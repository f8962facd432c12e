"""Contrastive denoising (Zhang et al., 2023): queries made by jittering the true boxes.

A lightly jittered box must be restored to its object, and a heavily jittered one must be rejected.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from seaglass.models.detector.predictions import NoisyQueries
from seaglass.tasks.detect.boxes import BACKGROUND, SMALLEST_EXTENT, Targets, corners

RELABEL_PROBABILITY = 0.25


class Denoising(NamedTuple):
    """assigned: (batch, queries) object indices. weights: (batch,), undoing the repeats."""

    queries: NoisyQueries
    assigned: Tensor
    weights: Tensor


def make_denoising(targets: Targets, classes: int, pairs: int) -> Denoising:
    """`pairs` positive queries an image, then as many negatives.

    An image's objects are dealt out in turn, one group a round, so no query is spent on padding
    and the decoder's shapes never change. In an empty image all the queries are negative.
    """
    device = targets.boxes.device
    counts = targets.present.sum(dim=1, keepdim=True)
    divisors = counts.clamp(min=1)
    slots = torch.arange(pairs, device=device).repeat(2)
    negative = torch.arange(2 * pairs, device=device) >= pairs
    # A random first object gives each its turn when there are more objects than pairs.
    first = (torch.rand(counts.shape, device=device) * counts).long()
    objects = (slots + first) % divisors

    labels = targets.labels.gather(1, objects)
    relabel = torch.rand(labels.shape, device=device) < RELABEL_PROBABILITY
    labels = torch.where(relabel, torch.randint_like(labels, classes), labels)

    # Each edge moves by up to half of the box's side, or in a negative by a half to a whole side.
    boxes = targets.boxes.gather(1, objects[..., None].expand(-1, -1, 4))
    signs = 2 * torch.randint_like(boxes, 2) - 1
    moves = signs * (torch.rand_like(boxes) + negative[:, None]) * boxes[..., 2:].repeat(1, 1, 2)
    start, end = (corners(boxes) + moves / 2).clamp(0, 1).split(2, dim=-1)
    boxes = torch.cat([(start + end) / 2, (end - start).abs().clamp(min=SMALLEST_EXTENT)], dim=-1)

    return Denoising(
        NoisyQueries(labels, boxes, groups=slots // divisors),
        assigned=objects.masked_fill(negative | (counts == 0), BACKGROUND),
        weights=divisors.flatten() / pairs,
    )
