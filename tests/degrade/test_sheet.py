import numpy as np
import pytest
from PIL import ImageDraw
from scipy import ndimage

from seaglass.degrade.kinds import Kind
from seaglass.degrade.sheet import contact_sheet

ORANGE = (200, 120, 40)


def test_each_row_starts_with_the_clean_image():
    image = np.full((60, 90, 3), ORANGE, np.uint8)
    sheet = contact_sheet(image, [Kind.FOG, Kind.GLARE, Kind.SIMULATED_INFRARED], [2, 5], seed=0)
    tiles = ndimage.find_objects(ndimage.label(np.all(sheet == ORANGE, axis=2))[0])
    assert len(tiles) == 3
    assert all(columns.stop < sheet.shape[1] / 2 for _, columns in tiles)


def test_infrared_is_captioned_as_simulated(monkeypatch):
    captions = []
    monkeypatch.setattr(
        ImageDraw.ImageDraw, "text", lambda _, at, text, **__: captions.append(text)
    )
    contact_sheet(np.zeros((8, 8, 3), np.uint8), [Kind.SIMULATED_INFRARED], [1, 4], seed=0)
    assert captions == ["clean", "simulated infrared 1", "simulated infrared 4"]


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 3)])
def test_the_sheet_stays_small_whatever_the_image(shape):
    sheet = contact_sheet(np.zeros((*shape, 3), np.uint8), list(Kind), [5], seed=0)
    assert sheet.dtype == np.uint8
    assert sheet.size < 3 * 2_000_000
