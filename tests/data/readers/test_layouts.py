import json

import pytest

from seaglass.errors import InputError

IMAGES = ["day/a.jpg", "night/b.jpg"]
COCO = json.dumps(
    {
        "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}],
        "categories": [{"id": 1, "name": "tug"}],
    }
)
YOLO = {"classes.txt": "tug", "day/a.txt": "0 .5 .5 .1 .1", "night/b.txt": "0 .5 .5 .1 .1"}
LABELS = {
    "class folders": {},
    "COCO": {"x.json": COCO},
    "Pascal VOC": {"day/a.xml": "<annotation/>", "night/b.xml": "<annotation/>"},
    "CVAT": {"x.xml": '<annotations><image name="a.jpg"/><image name="b.jpg"/></annotations>'},
    "YOLO": YOLO,
    "VAIS": {"annotations.txt": "day/a.jpg night/b.jpg tugboat tug 1 1 0"},
    "CSV manifest": {"x.csv": "image,label\na.jpg,tug\nb.jpg,tug"},
    "CSV manifest with boxes": {"x.csv": "image,label,x,y,w,h\na.jpg,tug,1,2,3,4\nb.jpg"},
}
STRAYS = {
    "settings.json": '{"images": 2, "author": "Zoë"}'.encode("cp1252"),
    "day/camera.xml": "<camera><name>Zoë</name></camera>".encode("utf-16"),
    "costs.csv": "id;type;price\n1;café;3\n".encode("cp1252"),
    "README.txt": bytes(range(256)),
    "day/tides.txt": "high at noon",
    "results.txt": "1 0.2 0.3 0.4 0.5",
    "test.txt": "à faire".encode("cp1252"),
    "camera.yaml": b"\xff\xfe: [",
}


@pytest.mark.parametrize(("layout", "files"), LABELS.items(), ids=LABELS)
def test_stray_files_change_nothing(read, layout, files):
    result = read(IMAGES, files | STRAYS)
    assert (result.layout, list(result.records), result.problems) == (layout, IMAGES, {})


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": COCO[:70]},
        {"x.json": COCO.encode("utf-16")},
        {"x.json": '{"a.jpg": "tug", "b.jpg": "tug"}'},
        {"annotations.json": ""},
        {"annotations.xml": "<annot"},
        {"annotations.txt": "a.jpg tug"},
        {"annotations/export.json": "{"},
        {"labels.csv": ""},
        {"labels.xlsx": b"PK\x03\x04\xff"},
        {"x.csv": "a.jpg,tug\nb.jpg,tug"},
        {"x.csv": "bild;klasse\na.jpg;tug"},
        {"day/a.xml": "", "night/b.xml": ""},
        {"day/a.txt": "tug,1,2,3,4", "night/b.txt": "tug,1,2,3,4"},
        {"day/a.json": '{"shapes": []}', "night/b.json": '{"shapes": []}'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_broken_labels_never_become_class_folders(read, files):
    with pytest.raises(InputError, match=next(iter(files))):
        read(IMAGES, files)


def test_the_form_that_labels_the_most_images_is_read(read):
    assert read(IMAGES, YOLO | {"x.json": COCO}).layout == "YOLO"
    assert read(IMAGES, at="x.json").layout == "COCO"


def test_a_name_that_is_not_unicode_is_reported_as_text(read):
    result = read([*IMAGES, "caf\udce9.jpg"], LABELS["COCO"])
    assert result.problems == {"unlisted_image": ["caf\\xe9.jpg"]}


@pytest.mark.parametrize(
    ("images", "message"),
    [([], "does not exist"), (["notes.txt"], "No images"), (["a.jpg", "b.jpg"], "No labels")],
)
def test_a_folder_that_is_no_dataset_is_refused(read, images, message):
    with pytest.raises(InputError, match=message):
        read(images)
