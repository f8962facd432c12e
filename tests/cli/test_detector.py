"""The same pipeline with the detector, which is trained only enough to exercise it."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from seaglass.inference.bundle import Bundle
from seaglass.synthetic.dataset import write_detection_set

QUICK = ["--set", "train.steps=30", "--set", "train.rounds=1", "--set", "degrade.draws=2"]


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLASS_HOME", str(tmp_path_factory.mktemp("demo") / "home"))
        reply = cli("demo", "--task", "detect", "--images", 80, *QUICK, "--json")
    assert reply.code in (0, 3), reply.err
    return reply.json


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    write_detection_set(folder, 12, seed=5)
    return folder


def test_the_demo_reports_every_figure_and_says_that_it_is_synthetic(demo):
    assert (demo["model"], demo["synthetic"]) == ("models:/demo-detector/1", True)
    assert demo["metrics"]["clean"] == pytest.approx(demo["metrics"]["ap50_95"])
    assert {"ap50", "precision", "recall", "degraded_ap50"} <= demo["metrics"].keys()
    wanted = {"size/medium", "lighting/day", "class/tanker", "degradation/simulated_infrared"}
    assert wanted <= demo["slices"].keys()
    assert 0 < demo["threshold"] < 1
    checks = {check["name"]: check["result"] for check in demo["verdict"]["checks"]}
    assert checks["export"] == "passed"


def test_boxes_are_in_upright_source_pixels(cli, demo, frames, tmp_path):
    # At the model's own size and at exactly twice that, the network sees the same pixels.
    height, width = Bundle(Path(demo["bundle"])).spec.preprocessing.shape
    image = Image.open(frames / "images/00000.jpg").resize((width, height))
    image.save(tmp_path / "small.png")
    doubled = image.resize((2 * width, 2 * height), Image.Resampling.NEAREST)
    exif = Image.Exif()
    exif[0x0112] = 6
    doubled.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    small, turned = cli("predict", demo["bundle"], tmp_path, "--threshold", 0, "--json").lines
    boxes = [np.array([own["box"] for own in line["detections"]]) for line in (small, turned)]
    assert boxes[0].max() > 20
    np.testing.assert_allclose(2 * boxes[0], boxes[1], atol=0.2)
    assert (
        cli("predict", demo["bundle"], tmp_path / "small.png", "--threshold", 1, "--json").json[
            "detections"
        ]
        == []
    )


def test_a_video_gives_a_line_a_frame_and_a_drawn_copy(cli, demo, frames, tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 192)
    )
    for path in sorted((frames / "images").iterdir()):
        writer.write(cv2.imread(str(path)))
    writer.release()
    inputs = (tmp_path / "clip.mp4", frames / "images/00001.jpg")
    reply = cli(
        "predict", demo["bundle"], *inputs, "--threshold", 0, "--draw", tmp_path / "out", "--json"
    )

    assert [line.get("frame") for line in reply.lines] == [*range(12), None]
    copy = cv2.VideoCapture(str(tmp_path / "out/clip.mp4"))
    assert (copy.get(cv2.CAP_PROP_FRAME_COUNT), copy.get(cv2.CAP_PROP_FPS)) == (12, 10)
    drawn, plain = (cv2.imread(str(path)) for path in (tmp_path / "out/00001.jpg", inputs[1]))
    assert (cv2.absdiff(drawn, plain) > 60).mean() > 0.01


def test_a_file_that_is_no_video_is_named(cli, demo, tmp_path):
    (tmp_path / "clip.mp4").write_text("text")
    reply = cli("predict", demo["bundle"], tmp_path / "clip.mp4")
    assert reply.code == 2
    assert "clip.mp4: not a video" in reply.err


def test_another_dataset_needs_a_class_map_or_one_class(cli, demo, frames, tmp_path):
    same = cli("evaluate", demo["bundle"], frames, "--json").json
    content = json.loads((frames / "annotations.json").read_text())
    names = [category["name"] for category in content["categories"]]
    for category in content["categories"]:
        category["name"] = f"their {category['name']}"
    foreign = Path(shutil.copytree(frames, tmp_path / "foreign"))
    (foreign / "annotations.json").write_text(json.dumps(content))

    assert "--map THEIRS=OURS" in cli("evaluate", demo["bundle"], foreign).err
    renames = [part for name in names for part in ("--map", f"their {name}={name}")]
    assert (
        cli("evaluate", demo["bundle"], foreign, *renames, "--json").json["metrics"]
        == same["metrics"]
    )
    slices = cli("evaluate", demo["bundle"], foreign, "--one-class", "--json").json["slices"]
    assert [name for name in slices if name.startswith("class/")] == ["class/vessel"]
