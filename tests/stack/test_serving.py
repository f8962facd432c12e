"""A champion through the command line, Python, pyfunc and an HTTP server without Seaglass."""

import base64
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException
from PIL import ExifTags, Image

import seaglass
from tests.services import LOOPBACK, answers, find_program, free_ports, running, wait_until
from tests.stack import processes

OWN_UV = Path(__file__).parents[2] / ".tools" / "uv" / "bin" / "uv"
BARELY_TRAINED = ("--images", "40", "--set", "train.steps=2", "--set", "train.rounds=1")
QUARTER_TURN_CLOCKWISE = 6

pytestmark = pytest.mark.usefixtures("connected")


@dataclass(frozen=True)
class Champion:
    """folder: the MLflow model, downloaded."""

    task: str
    uri: str
    folder: Path


@pytest.fixture(scope="module", params=["classify", "detect"])
def champion(request, connect, cli, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp(request.param), f"served-{request.param}"
    if request.param == "classify":
        request.getfixturevalue("first_run")  # So that the training is in the store.
        train = ("run", request.getfixturevalue("scenes"), *processes.TRAINING)
    else:
        train = ("demo", "--task", "detect", *BARELY_TRAINED)
    with pytest.MonkeyPatch.context() as patch:
        connect(patch)
        patch.setenv("SEAGLASS_HOME", str(folder / "home"))
        reply = processes.seaglass(*train, "--name", name, "--promote")
        assert reply.code in (0, 3), reply.err
        reply = cli("promote", f"models:/{name}/1", "--override", "only to be served")
        assert reply.code == 0, reply
        uri = f"models:/{name}@champion"
        return Champion(
            request.param, uri, Path(download_artifacts(uri, dst_path=folder / "model"))
        )


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    """Gives the `bin` folder of an environment that holds a requirements file and nothing else."""
    uv, made = shutil.which(OWN_UV) or find_program("uv"), {}

    def build(requirements):
        text = requirements.read_text()
        if text not in made:
            folder = tmp_path_factory.mktemp("environment")
            subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
            install = [uv, "pip", "install", "--quiet", "--python", folder, "-r", requirements]
            subprocess.run(install, cwd=folder, check=True)
            made[text] = folder / "bin"
        return made[text]

    return build


@pytest.fixture(scope="module")
def programs(champion, environments):
    return environments(champion.folder / "requirements.txt")


@pytest.fixture(scope="module")
def post(champion, programs, connect, tmp_path_factory):
    """Sends a payload to `mlflow models serve`."""
    folder, [port] = tmp_path_factory.mktemp("server"), free_ports(1)
    with pytest.MonkeyPatch.context() as patch:
        connect(patch)
        patch.setenv("PATH", os.pathsep.join([str(programs), os.defpath]))
        patch.setenv("TMPDIR", str(folder))
        patch.delenv("PYTHONPATH", raising=False)
        environment = dict(os.environ)
    command = [programs / "mlflow", "models", "serve", "--model-uri", champion.uri]
    command += ["--env-manager", "local", "--host", LOOPBACK, "--port", port]
    url, log = f"http://{LOOPBACK}:{port}", folder / "server.log"
    with running(command, log, cwd=folder, env=environment) as server:
        wait_until(lambda: answers(f"{url}/ping"), server, log)
        yield lambda payload: requests.post(f"{url}/invocations", json=payload)


@pytest.fixture(scope="module")
def files(scenes, tmp_path_factory):
    """One scene, stored in five ways."""
    folder = tmp_path_factory.mktemp("files")
    with Image.open(min(scenes.rglob("*.jpg"))) as scene:
        upright = scene.resize((240, 160))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = QUARTER_TURN_CLOCKWISE
    upright.save(folder / "plain.jpg")
    upright.transpose(Image.Transpose.ROTATE_90).save(folder / "rotated.jpg", exif=exif)
    upright.save(folder / "colour.png")
    upright.convert("L").save(folder / "gray.png")
    thermal = 7000 + 4 * np.asarray(upright.convert("L"), np.uint16)
    Image.fromarray(thermal).save(folder / "deep.png")
    return sorted(folder.iterdir())


def encoded(data):
    return base64.b64encode(data).decode()


def records(files):
    return [{"image": encoded(path.read_bytes()), "source": str(path)} for path in files]


def predictions(response):
    assert response.status_code == 200, response.text[-500:]
    return response.json()["predictions"]


def complaint(response):
    """MLflow's message quotes the request first."""
    assert response.status_code == 400
    return response.json()["message"].splitlines()[-1]


def test_the_server_has_neither_seaglass_nor_torch(champion, programs):
    lines = (champion.folder / "requirements.txt").read_text().splitlines()
    assert all("==" in line for line in lines)
    for module, present in (("onnxruntime", True), ("seaglass", False), ("torch", False)):
        command = [programs / "python", "-I", "-c", f"import {module}"]
        assert (subprocess.run(command, capture_output=True).returncode == 0) is present


@pytest.mark.parametrize("threshold", [None, 0])
def test_every_interface_gives_the_same_predictions(champion, post, files, cli, threshold):
    options = [] if threshold is None else ["--threshold", threshold]
    params = {} if threshold is None else {"threshold": threshold}
    frame = pd.DataFrame({"image": path.read_bytes(), "source": str(path)} for path in files)

    expected = cli("predict", champion.uri, *files, "--json", *options).lines

    assert [own["source"] for own in expected] == [str(path) for path in files]
    if threshold == 0:
        findings = [own.get("detections") or own["score"] for own in expected]
        assert len(set(map(str, findings))) > 1, "The model must depend on its input."
    assert seaglass.load(champion.uri).predict(files, threshold) == expected
    assert mlflow.pyfunc.load_model(champion.uri).predict(frame, params) == expected
    assert predictions(post({"dataframe_records": records(files), "params": params})) == expected


def test_the_payload_forms_agree(post, files):
    rows = records(files)
    images, sources = ([row[key] for row in rows] for key in ("image", "source"))
    split = {"columns": ["image", "source"], "data": [list(row.values()) for row in rows]}
    expected = predictions(post({"dataframe_records": rows}))

    assert predictions(post({"dataframe_split": split})) == expected
    assert predictions(post({"inputs": rows})) == expected
    assert predictions(post({"instances": rows})) == expected
    assert predictions(post({"inputs": {"image": images, "source": sources}})) == expected
    unnamed = [own | {"source": f"image {index}"} for index, own in enumerate(expected)]
    assert predictions(post({"inputs": {"image": images}})) == unnamed


def test_the_threshold_parameter_withholds_weak_predictions(champion, post, files):
    def found(threshold):
        payload = {"dataframe_records": records(files), "params": {"threshold": threshold}}
        key = "detections" if champion.task == "detect" else "label"
        return [bool(own[key]) for own in predictions(post(payload))]

    assert all(found(0))
    assert not any(found(1))
    response = post({"dataframe_records": records(files), "params": {"threshold": 1.5}})
    assert "from 0 to 1" in complaint(response)


def test_a_bad_image_is_named_in_a_400_and_the_server_lives_on(post, files):
    [good] = records(files[:1])
    cut_short = files[0].read_bytes()[:500]
    for data in (b"not a picture", cut_short, b""):
        bad = {"image": encoded(data), "source": "quay/7.png"}
        assert "quay/7.png: " in complaint(post({"dataframe_records": [good, bad]}))

    response = post({"inputs": {"image": [good["image"], encoded(cut_short)]}})
    assert "image 1: " in complaint(response)
    for payload in ({"inputs": {"image": ["not base64"]}}, {"inputs": {"picture": ["AAAA"]}}):
        assert post(payload).status_code == 400
    assert len(predictions(post({"dataframe_records": [good]}))) == 1


def test_a_path_in_place_of_an_image_is_not_opened(champion, post, files):
    assert post({"dataframe_records": [{"image": str(files[0])}]}).status_code == 400
    with pytest.raises(MlflowException):
        mlflow.pyfunc.load_model(champion.uri).predict(pd.DataFrame({"image": [str(files[0])]}))


def test_the_signature_and_the_example_describe_the_model(champion, post):
    model = mlflow.pyfunc.load_model(champion.uri)
    signature = model.metadata.signature
    inputs = [(own.name, own.type.name, own.required) for own in signature.inputs]
    assert inputs == [("image", "binary", True), ("source", "string", False)]
    assert [(own.name, own.default) for own in signature.params] == [("threshold", -1)]

    payload = json.loads((champion.folder / "serving_input_example.json").read_text())
    [served] = predictions(post(payload))
    assert list(served) == signature.outputs.input_names()
    assert model.predict(model.input_example) == [served]
