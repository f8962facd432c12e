"""One stack for all these tests: PostgreSQL, an MLflow server, S3, and one trained classifier."""

import shutil
from functools import cache
from pathlib import Path

import boto3
import pytest

from seaglass.gate.verdict import Check, Result
from seaglass.inference.bundle import SPEC_FILE
from seaglass.registry.client import Registry
from seaglass.workspace import Workspace
from tests.services import point_at
from tests.stack.models import Models
from tests.stack.orchestration import make_sample, new_bucket
from tests.stack.processes import PASSWORD, TRAINED_NAME, TRAINING, seaglass

BUCKET = "stack"


@pytest.fixture(scope="session")
def connect(mlflow_url, s3_endpoint):
    """Sets the environment of a team's machine. The server ignores the password."""

    def set_environment(patch):
        point_at(s3_endpoint, patch)
        patch.setenv("SEAGLASS_STORE", f"s3://{BUCKET}/store")
        patch.setenv("MLFLOW_TRACKING_URI", mlflow_url.replace("://", f"://pilot:{PASSWORD}@"))
        patch.setenv("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")

    with pytest.MonkeyPatch.context() as patch:
        set_environment(patch)
        boto3.Session().client("s3").create_bucket(Bucket=BUCKET)
    return set_environment


@pytest.fixture
def connected(connect, monkeypatch):
    connect(monkeypatch)


@pytest.fixture(scope="session")
def first_run(connect, scenes, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        connect(patch)
        patch.setenv("SEAGLASS_HOME", str(tmp_path_factory.mktemp("trainer")))
        reply = seaglass("run", scenes, *TRAINING, "--name", TRAINED_NAME, "--json")
    assert reply.code == 0, reply.err + reply.out
    return reply


@pytest.fixture(scope="session")
def trained_bundle(first_run):
    return Path(first_run.json["bundle"])


@pytest.fixture
def registry(connected, home):
    return Registry.connect(Workspace.from_environment())


@pytest.fixture(scope="session")
def models(connect, trained_bundle, tmp_path_factory):
    """Makes new registered models from copies of the trained bundle that differ only in digest."""
    folder = tmp_path_factory.mktemp("copies")
    copies = [Path(shutil.copytree(trained_bundle, folder / str(index))) for index in range(3)]
    for copy in copies:
        with (copy / SPEC_FILE).open("a") as spec:
            spec.write("\n" * (1 + int(copy.name)))
    with pytest.MonkeyPatch.context() as patch:
        connect(patch)
        patch.setenv("SEAGLASS_HOME", str(folder / "home"))
        return Models(Registry.connect(Workspace.from_environment()), copies)


@pytest.fixture
def passing_gate(monkeypatch):
    """For tests of what follows a verdict, which would otherwise spend their time on scoring."""
    passed = Check(name="headline", result=Result.PASSED, reason="It is no worse.")
    monkeypatch.setattr("seaglass.steps.promote._run_checks", lambda *_, **__: [passed])


@pytest.fixture(scope="session")
def samples(connect, scenes, tmp_path_factory):
    """From a task to its `Sample`."""
    return cache(lambda task: make_sample(task, connect, scenes, tmp_path_factory.mktemp(task)))


@pytest.fixture
def empty_store(connected, monkeypatch):
    monkeypatch.setenv("SEAGLASS_STORE", f"{new_bucket()}/store")
