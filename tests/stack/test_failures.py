"""Whatever is broken, nothing is promoted, and the user gets one message."""

import os
import shutil
from urllib.parse import urlsplit

import numpy as np
import onnx
import pytest
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from onnx import numpy_helper
from safetensors.numpy import load_file, save_file

from seaglass.inference.bundle import GRAPH_FILE, WEIGHTS_FILE
from seaglass.registry.client import BUNDLE_TAG, SNAPSHOT_TAG
from tests.services import LOOPBACK, free_ports
from tests.stack.processes import PASSWORD, around_writes, is_claim

pytestmark = pytest.mark.usefixtures("connected")


@pytest.fixture
def bundle(trained_bundle, tmp_path):
    return shutil.copytree(trained_bundle, tmp_path / "bundle")


@pytest.fixture
def to_closed_port(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    server = f"{LOOPBACK}:{urlsplit(os.environ['MLFLOW_TRACKING_URI']).port}"
    closed = f"{LOOPBACK}:{free_ports(1)[0]}"
    return lambda url: url.replace(server, closed)


def assert_one_message(reply, *phrases):
    assert reply.code in (1, 2), reply
    assert reply.out == ""
    [message] = reply.err.splitlines()
    assert message.startswith("Error: ")
    assert PASSWORD not in message
    for phrase in phrases:
        assert phrase in message


def fill_with_nan(bundle):
    """Both the graph and the weights, as when training has diverged."""
    graph = onnx.load(bundle / GRAPH_FILE)
    for tensor in graph.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1:
            tensor.CopyFrom(numpy_helper.from_array(values * np.nan, tensor.name))
    onnx.save(graph, bundle / GRAPH_FILE)
    weights = load_file(bundle / WEIGHTS_FILE)
    spoiled = {
        key: own * np.nan if own.dtype == np.float32 and own.ndim > 1 else own
        for key, own in weights.items()
    }
    save_file(spoiled, bundle / WEIGHTS_FILE)


@pytest.mark.parametrize("command", ["promote", "rollback", "run"])
def test_an_unreachable_registry_is_a_failure(
    models, cli, scenes, to_closed_port, monkeypatch, command
):
    name = models.new(champions=[1, 2])
    arguments = {"promote": f"models:/{name}/3", "rollback": name, "run": scenes}
    monkeypatch.setenv("MLFLOW_TRACKING_URI", to_closed_port(os.environ["MLFLOW_TRACKING_URI"]))

    reply = cli(command, arguments[command])

    assert reply.code == 1
    assert reply.err.splitlines()[-1].startswith("Error: the MLflow registry failed")
    assert "Traceback" not in reply.err
    assert PASSWORD not in reply.err
    assert models.champion(name) == 2


@pytest.mark.usefixtures("passing_gate")
@pytest.mark.parametrize("lost", [lambda request: True, is_claim], ids=["verdict", "claim"])
def test_a_registry_lost_in_mid_promotion_promotes_nothing(models, cli, to_closed_port, lost):
    def cut(request):
        if lost(request):
            request.url = to_closed_port(request.url)

    name = models.new(champions=[1])
    with around_writes(before=cut):
        reply = cli("promote", f"models:/{name}/2")

    assert_one_message(reply, "refused")
    assert models.champion(name) == 1
    assert len(models.history(name)) == 1


@pytest.mark.parametrize("damage", ["deleted", "corrupt"])
def test_a_champion_that_cannot_be_loaded_is_not_taken_for_none(models, cli, bundle, damage):
    upload = models.upload(bundle)
    name = models.new(champions=[1], replaced={1: upload})
    files = get_artifact_repository(f"{upload['source']}/artifacts")
    if damage == "deleted":
        files.delete_artifacts("bundle")
    else:
        (bundle / GRAPH_FILE).write_bytes(b"cut short")
        files.log_artifact(str(bundle / GRAPH_FILE), "bundle")

    reply = cli("promote", f"models:/{name}/2")

    assert_one_message(reply, f"Cannot load models:/{name}/1", "nothing was promoted")
    assert models.champion(name) == 1


def test_a_rollback_to_a_version_that_cannot_be_loaded_changes_nothing(models, cli, bundle):
    upload = models.upload(bundle)
    name = models.new(champions=[1, 2], replaced={1: upload})
    get_artifact_repository(upload["source"]).delete_artifacts("artifacts")

    assert_one_message(cli("rollback", name), f"Cannot load models:/{name}/1")
    assert models.champion(name) == 2


@pytest.mark.parametrize(
    ("tag", "phrase"), [(SNAPSHOT_TAG, "no test data"), (BUNDLE_TAG, "not registered by Seaglass")]
)
def test_a_candidate_without_its_tags_is_not_promoted(models, cli, tag, phrase):
    name = models.new()
    models.registry.client.delete_model_version_tag(name, "1", tag)

    assert_one_message(cli("promote", f"models:/{name}/1", "--override", "urgent"), phrase)
    assert models.champion(name) is None


def test_a_candidate_whose_test_data_is_not_in_the_store_is_not_promoted(models, cli, monkeypatch):
    name = models.new()
    monkeypatch.setenv("SEAGLASS_STORE", os.environ["SEAGLASS_STORE"] + "-other")

    assert_one_message(cli("promote", f"models:/{name}/1"), "is not in the store")
    assert models.champion(name) is None


@pytest.mark.parametrize(
    ("spoiled", "options"), [(2, ["--override", "urgent"]), (1, [])], ids=["candidate", "champion"]
)
def test_outputs_that_are_not_numbers_refuse_the_promotion(models, cli, bundle, spoiled, options):
    fill_with_nan(bundle)
    name = models.new(champions=[1], replaced={spoiled: models.upload(bundle)})

    reply = cli("promote", f"models:/{name}/2", "--json", *options)

    assert (reply.code, reply.json["decision"]) == (3, "refused"), reply
    assert any("not finite" in check["reason"] for check in reply.json["checks"])
    assert models.champion(name) == 1
