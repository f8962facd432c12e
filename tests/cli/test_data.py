import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.builders import class_folders, texture, write_image


@pytest.fixture
def photos(tmp_path):
    return class_folders(tmp_path / "photos", 40)


def findings(reply):
    return {finding["code"]: finding for finding in reply.json["findings"]}


def test_a_command_that_has_imported_torch_ends_quietly():
    code = "import timm; from seaglass.cli.app import main; main()"
    command = [sys.executable, "-c", code, "--version"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_help_imports_nothing_heavy():
    code = "import sys, seaglass.cli.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "torch", "mlflow", "cv2"} & set(modules)


def test_check_gives_the_counts_and_welcomes_dark_and_gray_images(cli, photos, tmp_path):
    write_image(photos / "tug/dark.jpg", texture(50) // 20)
    write_image(photos / "tug/gray.png", texture(51)[..., 0])
    archive = shutil.make_archive(tmp_path / "packed", "zip", photos)
    for source in (photos, archive):
        reply = cli("check", source, "--json")
        assert reply.code == 0
        assert {
            key: reply.json[key] for key in ("task", "images", "boxes", "classes", "findings")
        } == {
            "task": "classify",
            "images": 42,
            "boxes": 0,
            "classes": {"cargo": 20, "tug": 22},
            "findings": [],
        }
        assert sum(reply.json["splits"].values()) == 42


def test_a_few_bad_files_are_set_aside_and_many_stop_the_run(cli, photos, home):
    (photos / "tug/1.jpg").write_bytes((photos / "tug/1.jpg").read_bytes()[:900])
    reply = cli("check", photos, "--json")
    assert reply.code == 0
    assert findings(reply)["unreadable_image"]["examples"][0].startswith("tug/1.jpg: damaged")

    for name in ("3", "5", "7"):
        (photos / f"tug/{name}.jpg").write_bytes(b"")
    reply = cli("run", photos, "--set", "profile=cpu")
    assert reply.code == 2
    assert "tug/3.jpg: empty file" in reply.err
    assert "More than 5% of the images are unusable" in reply.err
    assert not any((home / "store" / name).exists() for name in ("trainings", "ledgers"))


def test_a_table_with_no_rows_fails(cli, photos):
    for path in photos.glob("*/*"):
        path.write_text("not an image")
    reply = cli("check", photos, "--json")
    assert reply.code == 2
    assert findings(reply)["no_images"]["severity"] == "error"


def test_the_recipe_adds_expectations(cli, photos):
    write_image(photos / "tug/small.jpg", texture(60, 40, 30))
    rule = "{type: expect_column_values_to_be_between, kwargs: {column: width, min_value: 100}}"
    reply = cli("check", photos, "--json", "--set", f"data.expectations=[{rule}]")
    assert reply.code == 2
    assert findings(reply)["recipe_1"]["examples"] == ["tug/small.jpg"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            "{type: expect_column_values_to_be_unique, kwargs: {column: colour}}",
            "whose columns are digest",
        ),
        ("{type: expect_miracles}", "has no expect_miracles"),
        ("{type: expect_column_values_to_be_unique}", "column field required"),
        (
            "{type: expect_column_values_to_be_unique, table: boxes, kwargs: {column: x0}}",
            "no rows",
        ),
    ],
)
def test_an_expectation_that_cannot_run_is_a_failure(cli, photos, rule, message):
    reply = cli("check", photos, "--set", f"data.expectations=[{rule}]")
    assert reply.code == 2
    assert message in reply.err
    assert "Traceback" not in reply.err


def test_reports_show_offenders_and_keep_names_as_text(cli, tmp_path, home):
    attack = "<img src=x onerror=alert(1)>"
    photos = class_folders(tmp_path / "photos", 16, ("cargo", attack))
    write_image(photos / "cargo/copy.jpg", texture(0), quality=50)
    kwargs = f"{{column: label, value_set: [cargo, '{attack}!']}}"
    rule = f"{{type: expect_column_values_to_be_in_set, severity: warning, kwargs: {kwargs}}}"
    reply = cli("check", photos, "--json", "--set", f"data.expectations=[{rule}]")
    page = Path(reply.json["report"]).read_text()
    assert "&lt;img src=x" in page
    assert "data:image/jpeg;base64," in page
    assert "://" not in page
    pages = list(home.rglob("*.html"))
    assert len(pages) > 2
    assert [path.name for path in pages if attack in path.read_text()] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "nowhere does not exist"),
        (["run", "{photos}", "--task", "segment"], "Use classify or detect"),
        (["check", "{photos}", "--task", "detect"], "has no boxes"),
        (["run", "{photos}", "--name", "../up"], "--name"),
        (["run", "{photos}", "--rev", "HEAD"], ".dvc"),
        (["run", "{photos}", "--recipe", "absent.yaml"], "absent.yaml"),
        (["predict", "models:/nothing@champion", "{photos}"], "no registry"),
        (["predict", "{photos}", "{photos}"], "not a model bundle"),
        (["rollback", "nothing"], "no registry"),
        (["degrade", "{photos}", "{photos}", "--kind", "fog"], "would be overwritten"),
    ],
)
def test_a_mistake_gets_one_message_and_exit_code_2(cli, photos, arguments, message):
    reply = cli(*(argument.format(photos=photos) for argument in arguments))
    assert (reply.code, reply.out) == (2, "")
    assert message in reply.err
    assert "Traceback" not in reply.err


def test_degrade_mirrors_a_folder_repeatably(cli, photos, tmp_path):
    for name in ("one", "two"):
        assert (
            cli("degrade", photos, tmp_path / name, "--kind", "motion", "--severity", 5).code == 0
        )
    assert len(list((tmp_path / "one").glob("*/*.jpg"))) == 40
    assert (tmp_path / "one/tug/1.jpg").read_bytes() == (tmp_path / "two/tug/1.jpg").read_bytes()
    before, after = (
        np.asarray(Image.open(root / "tug/1.jpg")) for root in (photos, tmp_path / "one")
    )
    assert after.shape == before.shape
    assert after.std() < 0.95 * before.std()


def test_degrade_without_a_kind_makes_a_contact_sheet(cli, photos, tmp_path):
    assert cli("degrade", photos / "tug/1.jpg", tmp_path / "sheet.png").code == 0
    assert min(Image.open(tmp_path / "sheet.png").size) > 500


def test_status_of_a_fresh_folder_creates_nothing(cli, home):
    assert cli("status", "--json").json == {"models": []}
    assert not home.exists()
