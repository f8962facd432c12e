import numpy as np
import pytest

from seaglass.tasks.classify.augment import augment, augment_right_angles
from seaglass.tasks.learner import Example


def apply(function, image, shape, seed):
    image.flags.writeable = False
    example = Example(image, np.array([3]), np.zeros((0, 4), np.float32))
    return function(lambda: example, shape, np.random.default_rng(seed), 0.5)


def noise(*size):
    return np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)


@pytest.mark.parametrize("function", [augment, augment_right_angles])
@pytest.mark.parametrize("size", [(1, 1), (90, 20), (48, 96)])
def test_any_image_comes_out_at_the_shape_and_depends_only_on_the_seed(function, size):
    first, second = (apply(function, noise(*size), (32, 64), seed=1) for _ in range(2))
    assert (first.image.shape, first.image.dtype) == ((32, 64, 3), np.uint8)
    assert first.labels.tolist() == [3]
    np.testing.assert_array_equal(first.image, second.image)


def test_the_ship_stays_upright_and_in_view_and_faces_either_way():
    image = np.zeros((60, 90, 3), np.uint8)
    image[18:24, 24:30] = 255
    sides = set()
    for seed in range(40):
        rows, columns = np.nonzero(apply(augment, image, (32, 64), seed).image[..., 0] > 128)
        assert rows.mean() < 16
        sides.add(bool(columns.mean() < 32))
    assert sides == {True, False}


def test_colours_vary_and_gray_stays_gray():
    gray = np.full((40, 40, 3), 120, np.uint8)
    pixels = np.array([apply(augment, gray, (32, 32), seed).image[0, 0] for seed in range(20)])
    assert np.ptp(pixels, axis=1).max() <= 1
    assert np.ptp(pixels[:, 0]) > 15


def test_right_angles_give_exactly_the_eight_symmetries_of_a_square():
    image = noise(32, 32)
    expected = {
        np.rot90(face, turns).tobytes() for face in (image, image[::-1]) for turns in range(4)
    }
    seen = {apply(augment_right_angles, image, (32, 32), n).image.tobytes() for n in range(80)}
    assert seen == expected
