import numpy as np
import pytest
from scipy import ndimage

from seaglass.degrade import optics

SIDE = 301
SPOT = 41


def spot():
    image = np.zeros((SIDE, SIDE, 3), np.uint8)
    edge = (SIDE - SPOT) // 2
    image[edge:-edge, edge:-edge] = 255
    return image


def moments(image):
    rows, columns = np.indices(image.shape[:2]).reshape(2, -1)
    weights = image[..., 0].ravel().astype(float)
    centre = np.average([columns, rows], axis=1, weights=weights)
    return centre, np.cov([columns, rows], aweights=weights, bias=True)


def spread(effect, pixels, seed):
    """The kernel's offset and principal variances: moments add under convolution."""
    before = moments(spot())
    after = moments(effect(spot(), pixels / SIDE, np.random.default_rng(seed)))
    return after[0] - before[0], np.linalg.eigvalsh(after[1] - before[1])


@pytest.fixture(scope="module")
def texture():
    blocks = np.random.default_rng(0).integers(0, 256, (30, 30, 3), dtype=np.uint8)
    return blocks.repeat(10, axis=0).repeat(10, axis=1)


@pytest.mark.parametrize("effect", [optics.motion, optics.roll, optics.defocus, optics.gaussian])
@pytest.mark.parametrize("pixels", [1.2, 6, 23])
def test_blur_leaves_an_object_where_it_was(effect, pixels):
    for seed in range(4):
        offset, _ = spread(effect, pixels, seed)
        assert np.abs(offset).max() < 0.15


@pytest.mark.parametrize("length", [7, 20, 45])
def test_motion_spreads_like_a_line_and_stays_sharp_across_it(length):
    for seed in range(6):
        _, (across, along) = spread(optics.motion, length, seed)
        assert np.sqrt(12 * along) == pytest.approx(length, abs=1.5)
        assert across < 0.6


def test_roll_spreads_as_widely_as_a_line_but_curves():
    variances = np.array([spread(optics.roll, 12, seed)[1] for seed in range(8)])
    assert np.sqrt(12 * variances.sum(axis=1)) == pytest.approx(12, abs=2)
    assert variances[:, 0].mean() > 1


@pytest.mark.parametrize("radius", [2.5, 6.5, 12.5])
def test_defocus_matches_a_full_size_disc(radius, texture):
    disc = (np.hypot(*np.mgrid[-13:14, -13:14]) <= radius).astype(float)
    expected = ndimage.convolve(texture[..., 0].astype(float), disc / disc.sum(), mode="mirror")
    result = optics.defocus(texture, radius / 300, np.random.default_rng(0))
    assert np.abs(result[..., 0] - expected)[20:-20, 20:-20].mean() < 2.5


@pytest.mark.parametrize("sigma", [0.8, 2, 7])
def test_gaussian_matches_scipy(sigma, texture):
    expected = ndimage.gaussian_filter(texture.astype(float), (sigma, sigma, 0), mode="mirror")
    result = optics.gaussian(texture, sigma / 300, np.random.default_rng(0))
    assert np.abs(result - expected)[20:-20, 20:-20].mean() < 1.5


@pytest.mark.parametrize("effect", [optics.motion, optics.roll, optics.defocus, optics.gaussian])
@pytest.mark.parametrize("shape", [(1, 1), (2, 40001), (200, 300)])
def test_blur_keeps_a_flat_colour_up_to_the_edges(effect, shape):
    image = np.full((*shape, 3), (201, 120, 7), np.uint8)
    assert np.array_equal(effect(image, 0.07, np.random.default_rng(0)), image)
