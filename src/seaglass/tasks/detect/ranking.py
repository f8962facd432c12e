"""One class's detections over all images, and COCO's average precision of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seaglass.arrays import Doubles, Flags, Integers
from seaglass.data.items import Item
from seaglass.tasks.detect.overlap import IOU_THRESHOLDS, match

RECALL_POINTS = np.linspace(0, 1, 101)
CHUNK_VALUES = 2**22
"""Weightings are scored in chunks of about this many values, which bounds memory."""


@dataclass(frozen=True)
class Ranking:
    """One class's detections over all images, by falling score.

    hit, ignored: (sizes, thresholds, detections). wanted: (images, sizes).
    """

    scores: Doubles
    images: Integers
    hit: Flags
    ignored: Flags
    wanted: Integers

    def average_precision(self, weights: Doubles, size: int = 0) -> Doubles:
        """(weightings, images) to (weightings, thresholds). size: an index into the size ranges."""
        count = min(len(weights), 1 + len(weights) * len(self.scores) // CHUNK_VALUES)
        return np.concatenate(
            [self._precision(own, size) for own in np.array_split(weights, count)]
        )

    def _precision(self, weights: Doubles, size: int) -> Doubles:
        wanted = weights @ self.wanted[:, size]
        hits, ignores = self.hit[size], self.ignored[size]
        # Most detections are of another size or below the last hit, and so change nothing.
        above_a_hit = np.logical_or.accumulate(hits.any(axis=0)[::-1])[::-1]
        kept = above_a_hit & ~ignores.all(axis=0)
        own = weights[:, self.images[kept]]
        ranked = own.cumsum(axis=1)
        result = np.empty((len(weights), len(IOU_THRESHOLDS)))
        for column, (hit, ignored) in enumerate(zip(hits[:, kept], ignores[:, kept], strict=True)):
            # Recall rises only at a hit, so no other point of the curve matters.
            marked = np.flatnonzero(hit | ignored)
            is_hit = hit[marked]
            found = own[:, marked[is_hit]].cumsum(axis=1)
            skipped = (own[:, marked] * ~is_hit).cumsum(axis=1)[:, is_hit]
            precision = found / np.maximum(ranked[:, marked[is_hit]] - skipped, 1e-12)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            recall = found / np.maximum(wanted, 1e-12)[:, None]
            reached = np.searchsorted(RECALL_POINTS, recall, side="right")
            result[:, column] = (np.diff(reached, prepend=0) * envelope).sum(axis=1)
        return np.where(wanted[:, None] > 0, result / len(RECALL_POINTS), np.nan)


def rank(detections: Sequence[Doubles], items: Sequence[Item], index: int, name: str) -> Ranking:
    rows = [found[found[:, 5] == index] for found in detections]
    matches = []
    for own, item in zip(rows, items, strict=True):
        chosen = np.array([label == name for label in item.labels], bool)
        truths = np.array(item.boxes).reshape(-1, 4)[chosen]
        flags = (np.array(values, bool)[chosen] for values in (item.crowd, item.difficult))
        matches.append(match(own[:, :4], truths, *flags))
    scores = np.concatenate(rows)[:, 4]
    order = np.argsort(-scores, kind="stable")
    return Ranking(
        scores=scores[order],
        images=np.repeat(np.arange(len(items)), [len(own) for own in rows])[order],
        hit=np.concatenate([matched.hit for matched in matches], axis=2)[..., order],
        ignored=np.concatenate([matched.ignored for matched in matches], axis=2)[..., order],
        wanted=np.stack([matched.wanted for matched in matches]),
    )
