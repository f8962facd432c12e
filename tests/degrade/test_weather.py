import numpy as np
import pytest

from seaglass.degrade import weather


def veiled(effect, strength, level, seed=0):
    image = np.full((120, 200, 3), level, np.uint8)
    return effect(image, strength, np.random.default_rng(seed))[..., 1].astype(float)


def transmission(effect, strength, seed=0):
    return (veiled(effect, strength, 255, seed) - veiled(effect, strength, 0, seed)) / 255


def test_twice_the_fog_squares_the_transmission():
    expected = transmission(weather.fog, 0.6) ** 2
    assert transmission(weather.fog, 1.2) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_fog_has_its_stated_depth_at_the_horizon_and_thins_toward_the_viewer(seed):
    depth = -np.log(transmission(weather.fog, 1.5, seed)).mean(axis=1)
    assert depth.max() == pytest.approx(1.5, rel=0.15)
    assert depth[-1] < depth.max() / 2


def test_endless_fog_leaves_only_the_airlight():
    assert np.unique([veiled(weather.fog, 50, level) for level in (0, 255)]).size == 1


@pytest.mark.parametrize("seed", range(4))
def test_glare_burns_out_a_spot_in_the_sky_and_spares_the_far_side(seed):
    kept = transmission(weather.glare, 1.0, seed)
    row, _ = np.unravel_index(kept.argmin(), kept.shape)
    assert row < 120 / 3
    assert kept.min() < 0.02
    assert kept.max() > 0.75
