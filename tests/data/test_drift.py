from dataclasses import replace

import numpy as np

from seaglass.data.drift import Profile, find_drift
from tests.builders import item


def sample(seed, count=400, brightness=0.5, tugs=0.5, width=640):
    generator = np.random.default_rng(seed)
    items = [
        item(index, "tug" if generator.random() < tugs else "cargo", width=width)
        for index in range(count)
    ]
    lit = [replace(own.image, brightness=generator.normal(brightness, 0.1)) for own in items]
    return Profile.of([replace(own, image=image) for own, image in zip(items, lit, strict=True)])


def codes(before, now):
    return [finding.code for finding in find_drift(before, now)]


def test_samples_of_one_population_show_no_drift_however_small():
    assert not any(
        codes(sample(0), sample(seed, count)) for seed in range(1, 6) for count in (12, 400)
    )


def test_each_planted_shift_is_named():
    assert codes(sample(0), sample(1, brightness=0.4)) == ["drift_brightness"]
    assert codes(sample(0), sample(1, tugs=0.8)) == ["drift_class_mix"]
    assert codes(sample(0), sample(1, width=1280)) == ["drift_size"]
