"""The gate's error rates, from simulated classifiers put through its real comparison.

An image has a difficulty, part of it shared with its group. Two models agree on most of it and
each has luck of its own, by group, by image and by view. A model is right on a view when the sum
is under its threshold, which is set to give the accuracy that the scenario asks for.
"""

import argparse
import hashlib
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from seaglass.data.items import Item, StoredImage
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.gate.comparison import Comparison, check_headline, check_slices
from seaglass.gate.policy import Policy
from seaglass.gate.verdict import Result
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Vocabulary

POLICY = Policy()
CLASSES = ("a", "b", "c", "d", "e")
GROUP_SIZE = 4
NIGHT_SHARE = 0.15
CLEAN_ACCURACY, DEGRADED_ACCURACY = 0.92, 0.84
GROUP_SHARE, IMAGE_SHARE, VIEW_SHARE = 0.3, 0.4, 0.3
"""How the variance of a difficulty divides."""

SCENARIOS = {
    "worse by the margin": (-POLICY.margin, -POLICY.margin),
    "equal": (0, 0),
    "3 points better": (0.03, 0.03),
    "2 better, 15 worse at night": ((0.02 + 0.15 * NIGHT_SHARE) / (1 - NIGHT_SHARE), -0.15),
}
"""The true gain by day and by night."""


@dataclass
class TestSet:
    """agreement: the correlation between two models' difficulties."""

    images: int
    agreement: float

    def __post_init__(self):
        group = np.arange(self.images) // GROUP_SIZE
        # Spread evenly, so that each class has its share of the night.
        rank = (group % len(CLASSES)) * self.images + group
        is_night = np.diff(np.floor(np.arange(group[-1] + 2) * NIGHT_SHARE)) > 0
        night = is_night[np.unique(rank, return_inverse=True)[1]]
        items = [_item(*row) for row in zip(range(self.images), group, night, strict=True)]
        self.suite = Suite.plan(items, POLICY.suite)
        self.image = np.array([case.item for case in self.suite.cases])
        self.group, self.night = group[self.image], night[self.image]
        is_clean = np.array([case.view is None for case in self.suite.cases])
        self.accuracy = np.where(is_clean, CLEAN_ACCURACY, DEGRADED_ACCURACY)

    def noise(self, generator):
        by_group = generator.normal(size=self.group.max() + 1)[self.group]
        by_image = generator.normal(size=self.images)[self.image]
        by_view = generator.normal(size=len(self.image))
        shares = np.sqrt([GROUP_SHARE, IMAGE_SHARE, VIEW_SHARE])
        return shares @ np.stack([by_group, by_image, by_view])

    def model(self, generator, difficulty, day_gain, night_gain):
        luck = self.noise(generator)
        own = math.sqrt(self.agreement) * difficulty + math.sqrt(1 - self.agreement) * luck
        accuracy = np.minimum(self.accuracy + np.where(self.night, night_gain, day_gain), 1)
        predicted = (self.group + (own > ndtri(accuracy))) % len(CLASSES)
        outputs = np.eye(len(CLASSES), dtype=np.float32)[predicted]
        return Scores(TASKS["classify"], self.suite, outputs, Vocabulary(CLASSES, CLASSES), None)


def _item(index, group, night):
    digest = hashlib.sha256(str(index).encode()).hexdigest()
    image = StoredImage(digest, "", 0, 0, 1, 1, 0.5, 0.5, 0.5, "")
    slices = {"lighting": "night" if night else "day"}
    return Item(image, "", (CLASSES[group % len(CLASSES)],), str(group), slices=slices)


def passes(candidate, champion, reference=None):
    comparison = Comparison.of(candidate, champion, "champion")
    checks = [check_headline(comparison, POLICY), check_slices(comparison, POLICY, "slices")]
    if any(check.result is not Result.PASSED for check in checks):
        return False
    if reference is None or reference is champion:
        return True
    pinned = check_slices(Comparison.of(candidate, reference, "reference"), POLICY, "reference")
    return pinned.result is Result.PASSED


def pass_rate(test_set, gains, trials, generator):
    passed = 0
    for _ in range(trials):
        difficulty = test_set.noise(generator)
        champion = test_set.model(generator, difficulty, 0, 0)
        passed += passes(test_set.model(generator, difficulty, *gains), champion)
    rate = passed / trials
    return f"{rate:.1%} ± {100 * math.sqrt(rate * (1 - rate) / trials):.1f}"


def drift(test_set, step, pinned, generator):
    """The champion's true gains after 52 candidates, each a `step` from the one it faces."""
    difficulty, gains, promotions = test_set.noise(generator), np.zeros(2), 0
    reference = champion = test_set.model(generator, difficulty, *gains)
    for _ in range(52):
        candidate = test_set.model(generator, difficulty, *(gains + step))
        if passes(candidate, champion, reference if pinned else None):
            champion, gains, promotions = candidate, gains + step, promotions + 1
    return promotions, *(100 * gains)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs=3, default=[400, 400, 60])
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--agreement", type=float, default=0.9)
    arguments = parser.parse_args()
    generator = np.random.default_rng(0)

    print("| Share that passes, ± standard error | " + " | ".join(SCENARIOS) + " |")
    print("| --- " * (len(SCENARIOS) + 1) + "|")
    for images, trials in zip((100, 500, 5000), arguments.trials, strict=True):
        if trials:
            test_set = TestSet(images, arguments.agreement)
            rates = [pass_rate(test_set, gains, trials, generator) for gains in SCENARIOS.values()]
            print(f"| {images} images, {trials} trials | " + " | ".join(rates) + " |", flush=True)

    test_set = TestSet(500, arguments.agreement)
    drifts = {
        "0.5 worse throughout": ((-0.005, -0.005), True),
        "1 better by day, 3 worse at night": ((0.01, -0.03), True),
        "the same, with no reference": ((0.01, -0.03), False),
    }
    print("\n| Each of 52 candidates is | Promotions | Day, points | Night, points | Worst night |")
    print("| --- " * 5 + "|")
    for name, (step, pinned) in drifts.items() if arguments.years else ():
        years = np.array([drift(test_set, step, pinned, generator) for _ in range(arguments.years)])
        figures = [*years.mean(axis=0), years[:, 2].min()]
        print(f"| {name} | " + " | ".join(f"{own:.1f}" for own in figures) + " |", flush=True)


if __name__ == "__main__":
    main()
