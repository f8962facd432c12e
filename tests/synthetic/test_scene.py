import itertools

import numpy as np
import pytest
from scipy.stats import kruskal

from seaglass.synthetic import harbour
from seaglass.synthetic import scene as scene_module
from seaglass.synthetic.lighting import Lighting
from seaglass.synthetic.scene import LONE_SHIP_LENGTHS, render_scene
from seaglass.synthetic.ships import Hull


def render(ships, lighting=Lighting.DAY, seed=0, shape=(96, 160), **options):
    return render_scene(np.random.default_rng(seed), shape, ships, lighting, **options)


@pytest.mark.parametrize("hull", Hull)
def test_a_box_touches_its_ship_on_every_side(hull, monkeypatch):
    # With no grain or reflection, a scene differs from its empty harbour only at the ship.
    monkeypatch.setitem(scene_module.GRAIN, Lighting.INFRARED, 0)
    monkeypatch.setattr(harbour, "REFLECTANCE", 0)
    for seed in range(3):
        scene = render([hull], Lighting.INFRARED, seed)
        changed = (scene.image != render([], Lighting.INFRARED, seed).image).any(axis=2)
        rows, columns = np.nonzero(changed)
        extent = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert scene.boxes.tolist() == [extent]


@pytest.mark.parametrize("shape", [(16, 16), (16, 400), (400, 16), (128, 192)])
@pytest.mark.parametrize("lighting", Lighting)
def test_ships_lie_inside_any_frame(shape, lighting):
    scene = render(list(Hull), lighting, shape=shape, lengths=LONE_SHIP_LENGTHS)
    assert (scene.image.shape, scene.image.dtype) == ((*shape, 3), np.uint8)
    assert scene.labels == list(Hull)
    assert np.all(scene.boxes[:, :2] >= 0)
    assert np.all(scene.boxes[:, :2] < scene.boxes[:, 2:])
    assert np.all(scene.boxes[:, 2:] <= shape[::-1])


def test_no_ship_is_hidden_behind_another():
    for seed in range(20):
        for first, second in itertools.permutations(render(list(Hull)[:4], seed=seed).boxes, 2):
            shared = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
            assert shared.clip(0).prod() < 0.3 * (first[2:] - first[:2]).prod()


def test_night_is_dark_and_infrared_is_gray():
    day, night, infrared = (render([Hull.FERRY], lighting).image for lighting in Lighting)
    assert night.mean() < day.mean() / 2
    assert np.all(infrared == infrared[..., :1])


def test_length_position_and_hull_colour_say_nothing_of_the_type():
    def cues(hull, seed):
        scene = render([hull], seed=seed, shape=(64, 96), lengths=LONE_SHIP_LENGTHS)
        left, _, right, bottom = scene.boxes[0].astype(int)
        return right - left, left, bottom, *scene.image[bottom - 3, (left + right) // 2]

    samples = [
        [cues(hull, 100 * number + seed) for seed in range(30)] for number, hull in enumerate(Hull)
    ]
    assert kruskal(*np.array(samples)).pvalue.min() > 0.005


def test_a_frame_too_small_to_draw_is_refused():
    with pytest.raises(ValueError, match="at least 16"):
        render([], shape=(4, 100))
