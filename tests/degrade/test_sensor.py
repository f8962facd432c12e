import cv2
import numpy as np
import pytest
from PIL import Image

from seaglass.degrade import sensor


def flat(colour, side=256):
    return np.full((side, side, 3), colour, np.uint8)


def test_downscale_matches_pillow_down_and_up():
    blocks = np.random.default_rng(0).integers(0, 256, (20, 20, 3), dtype=np.uint8)
    image = blocks.repeat(15, axis=0).repeat(15, axis=1)
    small = Image.fromarray(image).resize((56, 56), Image.Resampling.BICUBIC)
    expected = np.asarray(small.resize((300, 300), Image.Resampling.BICUBIC), float)
    result = sensor.downscale(image, 56, np.random.default_rng(0))
    assert np.abs(result - expected).mean() < 4


@pytest.mark.parametrize("level", [120, 180, 255])
def test_low_light_counts_electrons_like_a_poisson_sensor(level):
    result = sensor.low_light(flat(level), 0.25, np.random.default_rng(0))
    electrons = sensor.FULL_WELL * (result / 255) ** 2.2
    expected = sensor.FULL_WELL * 0.25 * (level / 255) ** 2.2
    assert electrons.mean() == pytest.approx(expected, rel=0.04)
    assert electrons.var() == pytest.approx(expected + sensor.READ_NOISE**2, rel=0.2)


def test_read_noise_shows_in_total_darkness():
    assert sensor.low_light(flat(0), 0.1, np.random.default_rng(0)).std() > 1


@pytest.mark.parametrize("effect", [sensor.low_light, sensor.simulated_infrared])
@pytest.mark.parametrize("side", [80, 160])
def test_noise_survives_shrinking_a_large_frame(effect, side):
    large = effect(flat(140, 960), 0.5, np.random.default_rng(0))
    shrunk = cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)
    direct = effect(flat(140, side), 0.5, np.random.default_rng(0))
    assert shrunk.std() == pytest.approx(direct.std(), rel=0.15)


def test_simulated_infrared_is_gray_with_a_hull_warmer_than_the_sky():
    image = flat((130, 180, 235))
    image[128:] = (120, 40, 35)
    result = sensor.simulated_infrared(image, 1.0, np.random.default_rng(0))
    assert np.all(result == result[..., :1])
    assert result[128:].mean() > result[:128].mean() + 100
