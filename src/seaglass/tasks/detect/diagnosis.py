"""What a detector misses and what it invents, at IoU 0.5."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from seaglass.arrays import Doubles, Flags, Floats
from seaglass.data.items import Corners, Item
from seaglass.tasks.detect.ranking import RECALL_POINTS, Ranking, rank
from seaglass.tasks.detect.scoring import at_half_overlap, source_detections
from seaglass.tasks.diagnosis import Account, Curve, Diagnosis, Mark
from seaglass.tasks.task import Vocabulary

LOWEST_CALIBRATED = 0.1
"""Every image has a hundred detections. The many near zero would hide all the others."""

MOST_MARKS = 200
NAMED_CLASSES = 4


class BoxDiagnosis(Diagnosis):
    confidence_note = (
        f"Confidence is the score of a detection, from {LOWEST_CALIBRATED:.0%} up, and it is right "
        "if it matches an object at IoU 0.5."
    )
    errors_note = "The images with the most misses and false alarms, at the model's threshold."

    def __init__(
        self,
        outputs: Floats,
        items: Sequence[Item],
        vocabulary: Vocabulary,
        threshold: float | None,
    ) -> None:
        indices = np.array(vocabulary.output_indices())
        self._items = items
        self._threshold = threshold or 0
        self._found = [source_detections(*own, indices) for own in zip(outputs, items, strict=True)]
        self._rankings = {
            name: rank(self._found, items, index, name)
            for index, name in enumerate(vocabulary.classes)
        }
        self._scores, self._hit, self._images, _ = at_half_overlap(list(self._rankings.values()))
        self._wanted = np.sum([own.wanted[:, 0] for own in self._rankings.values()], axis=0)

    def confidences(self) -> tuple[Doubles, Flags]:
        shown = self._scores >= LOWEST_CALIBRATED
        return self._scores[shown], self._hit[shown]

    def errors(self) -> Doubles:
        kept = self._scores >= self._threshold
        changes = np.where(self._hit[kept], -1.0, 1.0)
        errors: Doubles = self._wanted + np.bincount(self._images[kept], changes, len(self._items))
        return errors

    def account(self, position: int) -> Account:
        item = self._items[position]
        kept = (self._images == position) & (self._scores >= self._threshold)
        found, alarms = self._hit[kept].sum(), (~self._hit[kept]).sum()
        counts = Counter(label for label in item.labels if label in self._rankings).most_common()
        named = ", ".join(f"{count} × {name}" for name, count in counts[:NAMED_CLASSES])
        return Account(
            truth=named + (", …" if counts[NAMED_CLASSES:] else "") or "nothing",
            answer=(
                f"{found} found, {self._wanted[position] - found} missed, "
                f"{alarms} false {'alarm' if alarms == 1 else 'alarms'}"
            ),
            marks=list(self._marks(position))[:MOST_MARKS],
        )

    def curves(self) -> dict[str, Curve]:
        return {
            name: self._curve(ranking)
            for name, ranking in self._rankings.items()
            if ranking.wanted[:, 0].any()
        }

    def _marks(self, position: int) -> Iterator[Mark]:
        """Only what went wrong is named, and once a class, since ships crowd along the horizon."""
        item, found = self._items[position], self._found[position]
        for index, (name, ranking) in enumerate(self._rankings.items()):
            # Both are by falling score.
            rows, own = found[found[:, 5] == index], ranking.images == position
            kept = ~ranking.ignored[0, 0, own] & (rows[:, 4] >= self._threshold)
            hits = ranking.hit[0, 0, own][kept]
            text = name if hits.sum() < ranking.wanted[position, 0] else ""
            for label, box in zip(item.labels, item.boxes, strict=True):
                if label == name:
                    yield Mark(_in_shares(box, item), text, "truth")
                    text = ""
            for row, hit in zip(rows[kept].tolist(), hits, strict=True):
                box = _in_shares(row, item)
                yield Mark(box, "", "right") if hit else Mark(box, f"{name} {row[4]:.0%}", "wrong")

    def _curve(self, ranking: Ranking) -> Curve:
        scores, hit, _, wanted = at_half_overlap([ranking])
        found = hit.cumsum()
        precision = np.append(found / np.arange(1, len(hit) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        kept = hit[scores >= self._threshold]
        return Curve(
            RECALL_POINTS,
            envelope[np.searchsorted(found / wanted, RECALL_POINTS)],
            (kept.sum() / wanted, kept.mean() if len(kept) else np.nan),
        )


def _in_shares(box: Sequence[float], item: Item) -> Corners:
    width, height = item.image.width, item.image.height
    return box[0] / width, box[1] / height, box[2] / width, box[3] / height
