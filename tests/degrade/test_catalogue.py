import subprocess
import sys

import cv2
import numpy as np
import pytest

from seaglass.degrade.catalogue import degrade
from seaglass.degrade.kinds import SEVERITIES, Kind
from seaglass.synthetic.lighting import Lighting
from seaglass.synthetic.scene import LONE_SHIP_LENGTHS, render_scene
from seaglass.synthetic.ships import Hull

every_kind = pytest.mark.parametrize("kind", Kind)


def apply(image, kind, severity, seed=0):
    return degrade(image, kind, severity, np.random.default_rng(seed))


def thumbnail(image):
    return cv2.resize(image, (240, 135), interpolation=cv2.INTER_AREA)


def distance(first, second):
    return np.sqrt(np.mean((first.astype(float) - second) ** 2))


@pytest.fixture(scope="module")
def frame():
    generator = np.random.default_rng(1)
    ships = [Hull.CONTAINER_SHIP]
    return render_scene(generator, (675, 1200), ships, Lighting.DAY, LONE_SHIP_LENGTHS).image


@every_kind
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (4, 1), (3, 2), (1, 90001), (9001, 2), (97, 61)])
def test_any_shape_is_kept(kind, shape):
    image = np.full((*shape, 3), (200, 120, 40), np.uint8)
    for severity in SEVERITIES:
        result = apply(image, kind, severity)
        assert (result.shape, result.dtype) == (image.shape, np.uint8)
        assert not np.shares_memory(result, image)


@every_kind
def test_a_read_only_strided_view_gives_the_same_as_its_copy(kind, frame):
    view = frame[::5, ::-7, ::-1]
    view.flags.writeable = False
    copy = view.copy()
    assert np.array_equal(apply(view, kind, 3), apply(copy, kind, 3))
    assert np.array_equal(view, copy)


@pytest.mark.parametrize("kind", sorted(set(Kind) - {Kind.DEFOCUS, Kind.GAUSSIAN, Kind.DOWNSCALE}))
def test_random_effects_follow_the_generator(kind, frame):
    image = thumbnail(frame)
    assert np.array_equal(apply(image, kind, 3, seed=1), apply(image, kind, 3, seed=1))
    assert not np.array_equal(apply(image, kind, 3, seed=1), apply(image, kind, 3, seed=2))


@every_kind
@pytest.mark.parametrize("size", [(96, 64), (240, 135), (640, 360)])
def test_each_severity_is_harder_than_the_last(kind, size, frame):
    image = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
    results = [apply(image, kind, severity) for severity in SEVERITIES]
    # Infrared changes the whole palette at once, so it is measured from its own mildest form.
    series = results if kind == Kind.SIMULATED_INFRARED else [image, *results]
    errors = [distance(result, series[0]) for result in series]
    assert np.all(np.diff(errors) > 0)


@every_kind
@pytest.mark.parametrize("severity", [3, 5])
def test_degrading_then_shrinking_is_like_shrinking_then_degrading(kind, severity, frame):
    small = thumbnail(frame)
    direct = apply(small, kind, severity)
    shrunk = thumbnail(apply(frame, kind, severity))
    assert distance(direct, shrunk) < 0.25 * distance(direct, small)


@pytest.mark.parametrize("severity", [0, 6, -1])
def test_an_unknown_severity_is_refused(severity):
    with pytest.raises(ValueError, match="1 to 5"):
        apply(np.zeros((4, 4, 3), np.uint8), Kind.FOG, severity)


@pytest.mark.parametrize(
    "image", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8)]
)
def test_anything_but_rgb_bytes_is_refused(image):
    with pytest.raises(ValueError, match="uint8"):
        apply(image, Kind.FOG, 1)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("seaglass.degrade.kinds", {"numpy", "cv2"}),
        ("seaglass.degrade.sheet, seaglass.synthetic.dataset", {"torch"}),
    ],
)
def test_imports_stay_light(modules, unwanted):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)
