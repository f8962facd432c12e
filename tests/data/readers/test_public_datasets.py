"""Published datasets that may not be shipped. Expected counts are taken from their raw text."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from seaglass.errors import InputError

DATA = Path(__file__).parents[3] / "../shared/data"
THREE_FORMATS = DATA / "formats/three-formats"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public datasets are absent")


def count_objects(folder):
    return sum(file.read_bytes().count(b"<object>") for file in folder.rglob("*.xml"))


def count_rows(folder):
    files = folder.glob("*/labels/*.txt")
    return sum(bool(line.strip()) for file in files for line in file.read_text().splitlines())


@pytest.mark.parametrize(
    ("name", "count_boxes"),
    [
        ("seaships", count_objects),
        ("ship-types", lambda folder: 0),
        ("formats/seaships-original", count_objects),
        ("formats/three-formats", count_objects),
        ("formats/roboflow-yolo", count_rows),
    ],
)
def test_every_image_and_box_is_read(read_path, name, count_boxes):
    result = read_path(DATA / name)
    assert len(result.records) == len(list((DATA / name).rglob("*.jp*g")))
    assert sum(map(len, result.boxes.values())) == count_boxes(DATA / name)
    assert not result.problems


def test_an_export_without_its_images_is_refused(read_path):
    with pytest.raises(InputError, match=r"not found.*cartagena_rgb\.tiff"):
        read_path(DATA / "formats/cvat-coco-no-images")


def in_pixels(record):
    with Image.open(THREE_FORMATS / record.image) as image:
        size = np.tile(image.size, 2)
    return np.array([np.array(box.corners) * (size if box.relative else 1) for box in record.boxes])


@pytest.mark.parametrize(
    ("name", "images", "pixels"),
    [("test.json", 7, 1), ("shore_livecams.yaml", 12, 0.01), ("test", 12, 0.01)],
)
def test_three_formats_agree_within_a_pixel(read_path, name, images, pixels):
    voc = read_path(THREE_FORMATS / "labels/test_voc").records
    records = read_path(THREE_FORMATS / "labels" / name).records
    assert len(records) == images
    for image, record in records.items():
        assert [box.label for box in record.boxes] == [box.label for box in voc[image].boxes]
        assert np.abs(in_pixels(record) - in_pixels(voc[image])).max() <= pixels
