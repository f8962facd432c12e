"""Matching detections to the truth by COCO's rules."""

from dataclasses import dataclass

import numpy as np

from seaglass.arrays import Doubles, Flags, Integers

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZES = {
    "all": (0, np.inf),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, np.inf),
}
"""Ranges of area, in source pixels."""
_LEAST_AREAS, _MOST_AREAS = np.array(list(SIZES.values())).T[..., None]


@dataclass(frozen=True)
class Matches:
    """hit, ignored: (sizes, thresholds, detections); a detection that is neither is a false alarm.
    wanted: (sizes,), the number of objects to find.
    """

    hit: Flags
    ignored: Flags
    wanted: Integers


def _area(boxes: Doubles) -> Doubles:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def _outside_sizes(boxes: Doubles) -> Flags:
    area = _area(boxes)
    outside: Flags = (area < _LEAST_AREAS) | (area > _MOST_AREAS)
    return outside


def _overlaps(detections: Doubles, truths: Doubles, crowd: Flags) -> Doubles:
    """IoU, or for a crowd the share of the detection that it covers."""
    starts = np.maximum(detections[:, None, :2], truths[:, :2])
    ends = np.minimum(detections[:, None, 2:], truths[:, 2:])
    shared = np.clip(ends - starts, 0, None).prod(axis=2)
    own = _area(detections)[:, None]
    whole = np.where(crowd, own, own + _area(truths) - shared)
    overlaps: Doubles = shared / np.maximum(whole, np.finfo(float).tiny)
    return overlaps


def match(detections: Doubles, truths: Doubles, crowd: Flags, difficult: Flags) -> Matches:
    """Match one class in one image, at every size range and threshold at once.

    detections: (count, 4) corners, by falling score. truths: (objects, 4) corners.
    """
    grid = (len(SIZES), len(IOU_THRESHOLDS))
    hit = np.zeros((*grid, len(detections)), bool)
    ignored = _outside_sizes(detections)[:, None].repeat(len(IOU_THRESHOLDS), axis=1)
    if not len(truths):
        return Matches(hit, ignored, np.zeros(len(SIZES), int))

    optional = _outside_sizes(truths) | crowd | difficult
    overlaps = _overlaps(detections, truths, crowd)
    taken = np.zeros((*grid, len(truths)), bool)
    sizes, thresholds = np.indices(grid)

    for index in np.flatnonzero((overlaps >= IOU_THRESHOLDS[0]).any(axis=1)):
        available = (overlaps[index] >= IOU_THRESHOLDS[:, None]) & ~taken
        # An object that counts is preferred to any optional one, and a later one wins a tie.
        merit = np.where(available, overlaps[index] + ~optional[:, None], -1)
        best = len(truths) - 1 - merit[..., ::-1].argmax(axis=2)
        found = available.any(axis=2)
        taken[sizes, thresholds, best] |= found & ~crowd[best]
        hit[..., index] = found & ~optional[sizes, best]
        ignored[..., index] = np.where(found, optional[sizes, best], ignored[..., index])
    return Matches(hit, ignored, (~optional).sum(axis=1))
