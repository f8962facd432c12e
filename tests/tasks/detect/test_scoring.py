from dataclasses import replace

import numpy as np
import pytest

from seaglass.tasks.detect.scoring import BoxTally
from seaglass.tasks.task import Vocabulary
from tests.builders import item
from tests.coco_reference import coco_statistics

CLASSES = ("cargo", "tug", "never seen")
SAME = Vocabulary(CLASSES, CLASSES)
SIZE = np.array([640, 360, 640, 360])


def noisy_detector(seed, images=40):
    """Boxes of all sizes, crowds and empty frames, with near misses, repeats and tied scores."""
    generator = np.random.default_rng(seed)

    def boxes(count):
        starts = generator.uniform(0, 200, (count, 2))
        return np.hstack([starts, starts + generator.uniform(8, 150, (count, 2))])

    items, outputs = [], []
    for index in range(images):
        truths = boxes(generator.integers(5))
        labels = generator.integers(2, size=len(truths))
        crowd = tuple(generator.random(len(truths)) < 0.15)
        names = [CLASSES[label] for label in labels]
        items.append(item(index, *names, boxes=tuple(map(tuple, truths)), crowd=crowd))
        near = np.repeat(truths, 3, axis=0) + generator.normal(0, 2.5, (3 * len(truths), 4))
        found = np.vstack([near, boxes(20 - len(near))]) / SIZE
        classes = np.concatenate([np.repeat(labels, 3), generator.integers(3, size=20 - len(near))])
        rows = np.column_stack([found, generator.random(20).round(2), classes])
        outputs.append(rows[np.argsort(-rows[:, 4])])
    return np.array(outputs, np.float32), items


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_is_that_of_pycocotools(seed):
    outputs, items = noisy_detector(seed)
    tally = BoxTally(outputs, items, SAME)
    metrics, slices = tally.metrics(0.5), tally.slices(tally.equal_weights)
    ours = [metrics["ap50_95"], metrics["ap50"]]
    ours += [slices[f"size/{size}"].values.item() for size in ("small", "medium", "large")]
    assert ours == pytest.approx(coco_statistics(outputs, items, CLASSES), abs=1e-9)
    assert tally.scores(tally.equal_weights).item() == pytest.approx(ours[0], abs=1e-12)


def test_a_class_with_no_truth_is_undefined():
    tally = BoxTally(*noisy_detector(0), SAME)
    assert np.isnan(tally.class_scores(tally.equal_weights)).tolist() == [[False, False, True]]


def test_weights_score_like_a_resampled_dataset():
    outputs, items = noisy_detector(1)
    outputs[..., 4] = -np.sort(-np.random.default_rng(0).random(outputs.shape[:2]))  # No ties.
    drawn = np.random.default_rng(1).integers(len(items), size=len(items))
    weights = np.bincount(drawn, minlength=len(items))[None].astype(float)
    expected = coco_statistics(outputs[drawn], [items[index] for index in drawn], CLASSES)[0]
    assert BoxTally(outputs, items, SAME).scores(weights).item() == pytest.approx(expected)


def rows(*detections):
    return np.array(
        [[*(np.array(box) / SIZE), score, label] for box, score, label in detections], np.float32
    )


A, B, C = (10, 10, 90, 60), (200, 100, 300, 160), (400, 200, 500, 300)


def test_the_threshold_maximises_f1_and_the_rates_are_measured_at_it():
    items = [item("ships", "tug", "tug", boxes=(A, B)), item("empty")]
    outputs = np.stack(
        [rows((A, 0.9, 1), (B, 0.6, 1), (C, 0.2, 1)), rows((A, 0.7, 1), (B, 0.1, 1), (C, 0.1, 1))]
    )
    tally = BoxTally(outputs, items, SAME)
    assert tally.best_threshold() == pytest.approx(0.4)
    metrics = tally.metrics(0.4)
    assert (metrics["precision"], metrics["recall"]) == pytest.approx((2 / 3, 1))
    assert (metrics["false_alarms_per_image"], metrics["false_alarms_per_empty_image"]) == (0.5, 1)


def test_a_difficult_object_may_be_found_or_missed_freely():
    frame = replace(item("ships", "tug", "tug", boxes=(A, B)), difficult=(False, True))
    for outputs in (rows((B, 0.9, 1), (A, 0.8, 1)), rows((A, 0.8, 1), (C, 0.1, 1))):
        assert BoxTally(outputs[None], [frame], SAME).metrics(0.5)["ap50_95"] == 1


def test_merged_classes_count_one_box_once():
    outputs = rows((A, 0.9, 0), (A, 0.8, 1), (B, 0.7, 1))[None]
    frame = item("ships", "vessel", "vessel", boxes=(A, B))
    tally = BoxTally(outputs, [frame], Vocabulary(["vessel"], ["vessel"] * 3))
    assert tally.metrics(0.5)["precision"] == 1
