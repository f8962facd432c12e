"""Compiling and publishing the pipelines, and starting them with `submit`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from seaglass.cluster.kubeflow import Kubeflow
from seaglass.cluster.orders import working_on
from seaglass.cluster.tickets import file_result
from seaglass.gate.policy import Policy
from seaglass.gate.verdict import Verdict
from seaglass.registry.client import Registry
from seaglass.workspace import Workspace
from tests.builders import class_folders
from tests.services import free_ports

DATA = "s3://fleet/photos"
IMAGE = "example.org/seaglass:1"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    command = [sys.executable, "-m", "pipelines.publish", "--image", IMAGE, "--out", folder]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture
def published(kubeflow, packages):
    with Kubeflow.connected(kubeflow.url, None) as server:
        for name, package in packages.items():
            server.publish(name, package)
    return kubeflow


@pytest.fixture
def submit(cli, published):
    return lambda *arguments: cli("submit", *arguments, "--host", published.url)


def documents(package):
    return list(YAML(typ="safe").load_all(package))


def sent(api, packages, pipeline="seaglass-retrain", collection="runs"):
    """The parameters of the one run, which must all be ones that the pipeline has."""
    [run] = api.things[collection]
    parameters = run["runtime_config"]["parameters"]
    known = documents(packages[pipeline])[0]["root"]["inputDefinitions"]["parameters"]
    assert parameters.keys() <= known.keys()
    return parameters


@pytest.mark.parametrize("name", ["seaglass-retrain", "seaglass-ablate"])
def test_every_task_has_the_image_secrets_retries_and_no_cache(packages, name):
    pipeline, platform = documents(packages[name])
    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for executor, spec in pipeline["deploymentSpec"]["executors"].items():
        container = spec["container"]
        assert container["image"] == IMAGE
        assert "pip install" not in " ".join(container["command"])
        assert pods[executor]["secretAsEnv"][0]["secretName"] == "seaglass"
        trains = executor.removeprefix("exec-") in ("train", "plan", "ablate")
        assert ("accelerator" in container["resources"]) == trains
        assert ("emptyDirMounts" in pods[executor]) == trains

    for component in (pipeline["root"], *pipeline["components"].values()):
        for task in component.get("dag", {}).get("tasks", {}).values():
            for given in task.get("inputs", {}).get("parameters", {}).values():
                if "taskOutputParameter" in given:
                    assert given["taskOutputParameter"]["producerTask"] in task["dependentTasks"]
            if "executorLabel" in pipeline["components"][task["componentRef"]["name"]]:
                assert task["retryPolicy"]["maxRetryCount"] >= 2
                assert not task["cachingOptions"].get("enableCache")


@pytest.mark.parametrize("name", ["seaglass-retrain", "seaglass-ablate"])
def test_a_count_of_gpus_reaches_its_pod_as_text(packages, name):
    """Kubeflow's driver reads the parameter's string value, which for a number is empty."""
    components = documents(packages[name])[0]["components"]
    types = []
    for component in (documents(packages[name])[0]["root"], *components.values()):
        tasks = component.get("dag", {}).get("tasks", {})
        for given in (task.get("inputs", {}).get("parameters", {}) for task in tasks.values()):
            if "accelerator_count" not in given:
                continue
            source = given[given["accelerator_count"]["runtimeValue"]["constant"].split("'")[1]]
            if output := source.get("taskOutputParameter"):
                producer = components[tasks[output["producerTask"]]["componentRef"]["name"]]
                known, key = producer["outputDefinitions"], output["outputParameterKey"]
            else:
                known, key = component["inputDefinitions"], source["componentInputParameter"]
            types.append(known["parameters"][key]["parameterType"])
    assert types == ["STRING"] * (3 if name == "seaglass-retrain" else 2)


def test_publishing_adds_a_version_only_for_a_change(published, packages, submit, tmp_path):
    changed = tmp_path / "changed.yaml"
    changed.write_text(packages["seaglass-retrain"].read_text().replace(IMAGE, f"{IMAGE}.1"))
    versions = published.things["pipeline_versions"]
    before = len(versions)
    with Kubeflow.connected(published.url, None) as server:
        server.publish("seaglass-retrain", packages["seaglass-retrain"])
        assert len(versions) == before
        server.publish("seaglass-retrain", changed)
    assert submit(DATA).code == 0
    [run] = published.things["runs"]
    assert f"{IMAGE}.1" in versions[-1]["description"]
    started = run["pipeline_version_reference"]["pipeline_version_id"]
    assert started == versions[-1]["pipeline_version_id"]


def test_a_run_gets_the_recipe_the_hardware_and_the_token(published, packages, submit, monkeypatch):
    monkeypatch.setenv("KUBEFLOW_TOKEN", "t0ken")
    reply = submit(DATA, "--set", "train.epochs=3", "--nodes", 2, "--gpus", 4, "--json")
    assert reply.json["url"].endswith(reply.json["kubeflow_run"])
    parameters = sent(published, packages)
    assert json.loads(parameters["recipe"]) == {"train.epochs": 3}
    assert parameters.items() >= {"nodes": 2, "gpus": 4, "promote": False}.items()
    assert parameters["data"] == [DATA]
    assert "Bearer t0ken" in published.tokens
    assert "t0ken" not in reply.out + reply.err


def test_a_suite_file_travels_inside_the_recipe(published, packages, submit, tmp_path):
    (suite := tmp_path / "own.yaml").write_text("- model.cbam: false")
    assert submit(DATA, "--pipeline", "ablate", "--suite", suite).code == 0
    recipe = sent(published, packages, "seaglass-ablate")["recipe"]
    assert json.loads(recipe) == {"ablate.suite": [{"model.cbam": False}]}


def test_a_schedule_gains_its_seconds_and_replaces_the_last(published, submit):
    for cron in ("0 3 * * 1", "30 4 * * *"):
        assert submit(DATA, "--cron", cron).code == 0
    [run] = published.things["recurring_runs"]
    assert run["trigger"]["cron_schedule"]["cron"] == "0 30 4 * * *"
    assert not published.things["runs"]


def test_local_data_is_ingested_into_the_shared_store(
    published, packages, submit, s3_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("SEAGLASS_STORE", s3_url)
    assert submit(class_folders(tmp_path / "photos"), "--gpus", 1, "--promote").code == 0
    monkeypatch.setenv("SEAGLASS_HOME", str(tmp_path / "pod"))
    with working_on(sent(published, packages)["order"]) as job:
        assert (job.recipe.profile, job.recipe.train.device) == ("gpu", "cuda")
        assert job.order.apply
        assert len(job.assignment.snapshot.items) == 24


@pytest.mark.parametrize(("decision", "code"), [("promoted", 0), ("refused", 3)])
def test_waiting_exits_by_the_verdict(published, submit, tmp_path, monkeypatch, decision, code):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    registry = Registry.connect(Workspace.from_environment())
    run_id = registry.client.create_run(registry.experiment_id("ship-classifier")).info.run_id
    versions = {"candidate": 2, "champion": 1, "reference": None}
    verdict = Verdict(
        model="own",
        decision=decision,
        reason="",
        data_digest="",
        policy=Policy(),
        checks=[],
        **versions,
    )
    published.on_run = lambda run: file_result(
        registry, run["runtime_config"]["parameters"]["ticket"], run_id, verdict
    )
    published.states = ["PENDING", "away", "RUNNING", "SUCCEEDED", "RUNNING", "CANCELED"]

    reply = submit(DATA, "--wait", "--json")
    assert (reply.code, reply.json["decision"], reply.json["run_id"]) == (code, decision, run_id)
    cancelled = submit(DATA, "--wait")
    assert (cancelled.code, "ended as CANCELED" in cancelled.err) == (1, True)
    assert cancelled.out.startswith("models:/own/2: ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["photos"], "cannot read this machine's files"),
        (["photos", "--cron", "0 3 * * 1"], "must be on s3://"),
        (["s3://key:secret@fleet/photos"], "Credentials go in"),
        ([DATA, "--set", "train.epoch=3"], "Did you mean train.epochs?"),
        ([DATA, "--suite", "cascad"], "no suite or file cascad"),
        ([DATA, "--cron", "0 0 3 * * 1"], "five fields"),
        ([DATA, "--pipeline", "ablate"], "needs --suite"),
        ([DATA, "--task", "detect", "--nodes", 2, "--gpus", 8], "at least 32"),
        ([DATA, "--wait"], "Set MLFLOW_TRACKING_URI"),
        ([DATA, "--name", "a/b"], "--name"),
    ],
)
def test_a_mistake_is_caught_before_anything_starts(published, submit, arguments, message):
    reply = submit(*arguments)
    assert (reply.code, message in reply.err) == (2, True), reply.err
    assert "secret" not in reply.err
    assert not published.things["runs"] + published.things["recurring_runs"]


def test_a_server_that_is_empty_or_absent_gets_one_message(cli, kubeflow):
    empty = cli("submit", DATA, "--host", kubeflow.url)
    assert (empty.code, "make publish" in empty.err) == (2, True)
    absent = cli("submit", DATA, "--host", f"http://127.0.0.1:{free_ports(1)[0]}")
    assert (absent.code, "Cannot reach Kubeflow" in absent.err) == (1, True)
    assert "Traceback" not in absent.err
