"""Average precision, and precision and recall at a threshold."""

from collections.abc import Sequence

import numpy as np

from seaglass.arrays import Doubles, Flags, Floats, Integers
from seaglass.data.items import Item
from seaglass.tasks.detect.overlap import SIZES
from seaglass.tasks.detect.ranking import Ranking, rank
from seaglass.tasks.task import Measure, Tally, Vocabulary, mean_defined

FALLBACK_THRESHOLD = 0.5


def source_detections(output: Floats, item: Item, indices: Integers) -> Doubles:
    """Rows of corners in source pixels, score and class in the vocabulary."""
    rows = output.astype(np.float64)
    rows[:, :4] *= (item.image.width, item.image.height) * 2
    rows[:, 5] = indices[output[:, 5].astype(int)]
    if len(set(indices[indices >= 0])) < np.sum(indices >= 0):
        # A box that was proposed for two classes is one detection once they are merged.
        _, first = np.unique(rows[:, [0, 1, 2, 3, 5]], axis=0, return_index=True)
        rows = rows[np.sort(first)]
    return rows


class BoxTally(Tally):
    def __init__(self, outputs: Floats, items: Sequence[Item], vocabulary: Vocabulary) -> None:
        super().__init__(items, vocabulary.classes)
        indices = np.array(vocabulary.output_indices())
        found = [source_detections(*pair, indices) for pair in zip(outputs, items, strict=True)]
        self._rankings = {
            name: rank(found, items, index, name) for index, name in enumerate(vocabulary.classes)
        }
        self._wanted: Integers = np.sum([own.wanted for own in self._rankings.values()], axis=0)
        self._background = np.array([not item.labels for item in items])

    def _precisions(self, weights: Doubles, size: int = 0) -> Doubles:
        """(weightings, thresholds, classes)."""
        rankings = self._rankings.values()
        return np.stack([ranking.average_precision(weights, size) for ranking in rankings], axis=2)

    def class_scores(self, weights: Doubles) -> Doubles:
        scores: Doubles = self._precisions(weights).mean(axis=1)
        return scores

    def metrics(self, threshold: float | None) -> dict[str, float]:
        by_iou = mean_defined(self._precisions(self.equal_weights)[0])
        scores, hit, images, _ = at_half_overlap(list(self._rankings.values()))
        kept = scores >= (threshold or 0)
        alarms = images[kept & ~hit]
        return {
            "ap50_95": float(by_iou.mean()),
            "ap50": float(by_iou[0]),
            "precision": _ratio(hit[kept].sum(), kept.sum()),
            **{
                name: own.values.item()
                for name, own in self.operating_point(self.equal_weights, threshold).items()
            },
            "false_alarms_per_empty_image": _ratio(
                self._background[alarms].sum(), self._background.sum()
            ),
        }

    def slices(self, weights: Doubles) -> dict[str, Measure]:
        slices = super().slices(weights)
        for size, name in list(enumerate(SIZES))[1:]:
            scores = mean_defined(self._precisions(weights, size).mean(axis=1))
            slices[f"size/{name}"] = Measure(scores, self._wanted[:, size] > 0)
        return slices

    def operating_point(self, weights: Doubles, threshold: float | None) -> dict[str, Measure]:
        scores, hit, images, _ = at_half_overlap(list(self._rankings.values()))
        kept, wanted = scores >= (threshold or 0), self._wanted[:, 0]
        found, alarms = (
            np.bincount(images[kept & own], minlength=len(wanted)) for own in (hit, ~hit)
        )
        with np.errstate(invalid="ignore"):
            recall = (weights @ found) / (weights @ wanted)
        per_image = (weights @ alarms) / weights.sum(axis=1)
        return {
            "recall": Measure(recall, wanted > 0),
            "false_alarms_per_image": Measure(per_image, self.counted, is_cost=True),
        }

    def class_metrics(self, threshold: float | None) -> dict[str, float]:
        slices = {}
        for name, ranking in self._rankings.items():
            scores, hit, _, wanted = at_half_overlap([ranking])
            kept = hit[scores >= (threshold or 0)]
            slices[f"class_ap50/{name}"] = ranking.average_precision(self.equal_weights)[
                0, 0
            ].item()
            slices[f"class_precision/{name}"] = _ratio(kept.sum(), len(kept))
            slices[f"class_recall/{name}"] = _ratio(kept.sum(), wanted)
        return slices

    def best_threshold(self) -> float:
        """Midway between the last detection kept and the first dropped, where F1 is highest."""
        scores, hit, _, wanted = at_half_overlap(list(self._rankings.values()))
        if not hit.any():
            return FALLBACK_THRESHOLD
        best = int(np.argmax(hit.cumsum() / (np.arange(1, len(hit) + 1) + wanted)))
        return float(scores[best : best + 2].mean())


def at_half_overlap(rankings: Sequence[Ranking]) -> tuple[Doubles, Flags, Integers, int]:
    """Score, hit and image of the detections that count at IoU 0.5, and the number of objects."""
    counted = np.concatenate([~ranking.ignored[0, 0] for ranking in rankings])
    scores = np.concatenate([ranking.scores for ranking in rankings])[counted]
    hit = np.concatenate([ranking.hit[0, 0] for ranking in rankings])[counted]
    images = np.concatenate([ranking.images for ranking in rankings])[counted]
    order = np.argsort(-scores, kind="stable")
    wanted = sum(int(ranking.wanted[:, 0].sum()) for ranking in rankings)
    return scores[order], hit[order], images[order], wanted


def _ratio(part: np.integer, whole: int | np.integer) -> float:
    return float(part / whole) if whole else np.nan
