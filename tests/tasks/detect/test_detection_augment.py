import numpy as np
import pytest

from seaglass.tasks.detect.augment import augment
from seaglass.tasks.learner import Example

SHAPE = (96, 160)


def frozen_example(label, size, box):
    """A gray picture with one rectangle in the primary colour that its label names."""
    image = np.full((*size, 3), 90, dtype=np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 255 * np.eye(3)[label]
    boxes = np.array([box], dtype=np.float32) / np.float32(size[::-1] * 2)
    example = Example(image, np.array([label]), boxes)
    for array in (example.image, example.labels, example.boxes):
        array.flags.writeable = False
    return example


def drawing(*examples):
    return iter(examples).__next__


EMPTY = Example(
    np.full((50, 50, 3), 90, np.uint8), np.zeros(0, np.int64), np.zeros((0, 4), np.float32)
)
EXAMPLES = (
    frozen_example(0, (120, 200), (20, 30, 90, 70)),
    frozen_example(1, (200, 120), (70, 100, 120, 180)),
    EMPTY,
    frozen_example(2, (60, 60), (5, 10, 25, 40)),
)


def test_boxes_stay_on_their_objects():
    checked = []
    for seed in range(150):
        result = augment(drawing(*EXAMPLES), SHAPE, np.random.default_rng(seed), 0.0)
        assert result.image.shape == (*SHAPE, 3)
        colour = result.image.astype(int) - np.median(result.image, axis=2, keepdims=True)
        if colour.max() == 0:
            continue  # turned gray
        for label, box in zip(result.labels, result.boxes, strict=True):
            rows, columns = np.nonzero(colour[..., label] > colour[..., label].max() / 2)
            seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            assert box * (SHAPE[::-1] * 2) == pytest.approx(seen, abs=1.0)
            checked.append(label)
    assert np.bincount(checked).min() > 10


def test_the_end_of_the_schedule_has_no_mosaic():
    for seed in range(20):
        result = augment(drawing(*EXAMPLES), SHAPE, np.random.default_rng(seed), 1.0)
        assert set(result.labels) <= {0}


def test_an_empty_image_gives_empty_arrays_of_the_right_types():
    result = augment(lambda: EMPTY, SHAPE, np.random.default_rng(0), 0.0)
    assert (result.boxes.shape, result.boxes.dtype) == ((0, 4), np.float32)
    assert (result.labels.shape, result.labels.dtype) == ((0,), np.int64)


def test_a_seed_fixes_the_result():
    first, second = (
        augment(drawing(*EXAMPLES), SHAPE, np.random.default_rng(3), 0.0) for _ in range(2)
    )
    assert np.array_equal(first.image, second.image)
    assert np.array_equal(first.boxes, second.boxes)
