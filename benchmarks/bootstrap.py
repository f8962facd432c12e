"""The time of 1,000 paired resamples of AP50:95 over 1,000 images with 100 detections each."""

import time

import numpy as np

from seaglass.data.items import Item, StoredImage
from seaglass.evaluation.bootstrap import RESAMPLES, estimate
from seaglass.tasks.detect.scoring import BoxTally
from seaglass.tasks.task import Measure, Vocabulary

IMAGES, DETECTIONS, SIDE = 1000, 100, 640
CLASSES = ("a", "b", "c", "d", "e", "f")


def boxes(generator, count):
    starts = generator.uniform(0, 400, (count, 2))
    return np.hstack([starts, starts + generator.uniform(20, 200, (count, 2))])


def frame(generator, index):
    count = generator.integers(1, 6)
    labels = tuple(generator.choice(CLASSES, count).tolist())
    image = StoredImage(str(index), "", 0, 0, SIDE, SIDE, 0.5, 0.5, 0.5, "")
    corners, flags = tuple(map(tuple, boxes(generator, count))), (False,) * count
    return Item(image, "", labels, str(index), boxes=corners, crowd=flags, difficult=flags)


def detect(generator, item, error):
    found = np.array(item.boxes) + generator.normal(0, error, (len(item.boxes), 4))
    clutter = DETECTIONS - len(found)
    scores = np.concatenate([generator.uniform(0.3, 1, len(found)), generator.beta(1, 9, clutter)])
    classes = [*map(CLASSES.index, item.labels), *generator.integers(len(CLASSES), size=clutter)]
    rows = np.column_stack([np.vstack([found, boxes(generator, clutter)]) / SIDE, scores, classes])
    return rows[np.argsort(-scores)].astype(np.float32)


def main():
    generator = np.random.default_rng(0)
    items = [frame(generator, index) for index in range(IMAGES)]
    outputs = [np.stack([detect(generator, item, error) for item in items]) for error in (4, 5)]

    started = time.perf_counter()
    first, second = (BoxTally(own, items, Vocabulary(CLASSES, CLASSES)) for own in outputs)
    matched = time.perf_counter()
    gain = estimate(
        lambda weights: {
            "ap": Measure(first.scores(weights) - second.scores(weights), first.counted)
        },
        [item.group for item in items],
    )["ap"]
    finished = time.perf_counter()

    scorer = first.metrics(None)["ap50_95"] - second.metrics(None)["ap50_95"]
    print(f"Matching both models: {matched - started:.1f} s")
    print(f"{RESAMPLES} paired resamples: {finished - matched:.1f} s")
    print(f"Difference {gain.value:.9f} ± {gain.half_width():.4f}; the scorer's is {scorer:.9f}")


if __name__ == "__main__":
    main()
