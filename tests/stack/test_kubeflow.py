"""The real pipeline definitions under Kubeflow's local runner.

With COMPONENT_IMAGE set, as by `make test-image`, each compiled command runs in that image.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from kfp import local
from kfp.local import subprocess_task_handler

from pipelines.ablate import ablate
from pipelines.retrain import retrain
from seaglass.ablation.table import Table
from seaglass.cluster.tickets import claim_result
from seaglass.gate.verdict import Verdict
from tests.stack.orchestration import SUITE, check_suite
from tests.stack.processes import PASSWORD

pytestmark = [
    pytest.mark.usefixtures("empty_store"),
    pytest.mark.filterwarnings("ignore:You may be attemping", "ignore:.*local"),
]

TICKET = "c0ffee" * 5 + "00"
IMAGE = os.environ.get("COMPONENT_IMAGE")
POD_VARIABLES = ("AWS_", "MLFLOW_", "SEAGLASS_STORE", "OMP_NUM_THREADS")


@pytest.fixture
def run_pod(tmp_path):
    """Runs a command with nothing of earlier ones but the artifacts, which Kubeflow would copy."""
    (artifacts := tmp_path / "artifacts").mkdir()
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}

    def on_this_machine(command):
        with tempfile.TemporaryDirectory() as scratch:
            path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
            environment = os.environ | {"SEAGLASS_HOME": scratch, "PATH": path}
            return subprocess.run(command, cwd=scratch, env=environment, **output)

    def in_the_image(command):
        for folder in (artifacts, *(own for own in artifacts.rglob("*") if own.is_dir())):
            folder.chmod(0o777)
        keys = [key for key in os.environ if key.startswith(POD_VARIABLES)]
        options = [f"--env={key}={os.environ[key]}" for key in keys]
        options += ["--isolation=chroot", f"--volume={artifacts}:{artifacts}"]
        container = subprocess.check_output(["buildah", "from", "--pull-never", IMAGE], text=True)
        try:
            return subprocess.run(
                ["buildah", "run", *options, container.strip(), "--", *command], **output
            )
        finally:
            subprocess.run(["buildah", "rm", container.strip()], check=True, **output)

    return in_the_image if IMAGE else on_this_machine


@pytest.fixture
def pods(run_pod, tmp_path, monkeypatch):
    """The list gets each component's name and log."""
    logs = []

    def run_in_pod(handler):
        process = run_pod(handler.full_command)
        logs.append((handler.full_command[-1], process.stdout))
        print(*logs[-1])
        return local.status.Status.FAILURE if process.returncode else local.status.Status.SUCCESS

    monkeypatch.setattr(subprocess_task_handler.SubprocessTaskHandler, "run", run_in_pod)
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path / "artifacts"))
    return logs


@pytest.mark.parametrize("task", ["classify", "detect"])
def test_the_pipeline_promotes_the_model_that_a_laptop_would(
    task, samples, registry, pods, tmp_path
):
    sample, name = samples(task), f"kubeflow-{task}"
    recipe = sample.recipe(**({"ablate.suite": SUITE} if task == "classify" else {}))
    run = retrain(data=[sample.data], recipe=recipe, name=name, promote=True, ticket=TICKET)

    assert run.output == "promoted"
    sample.check_champion(registry, name)
    assert claim_result(registry, TICKET, Verdict)[1].model == name
    steps = [step for step, _ in pods]
    main = ["ingest", "validate", "degrade", "train", "evaluate", "register", "promote", "report"]
    suite = ["plan", "ablate", "ablate", "ablate", "tabulate"]
    assert sorted(steps) == sorted(["size_pods", *main, *(suite if task == "classify" else [])])
    if task == "classify":
        check_suite(registry, name)
        # The suite's reference is the model that the run has trained already.
        assert sum("steps (" in log for _, log in pods) == 3

    artifacts = tmp_path / "artifacts"
    pages = [path.read_text() for path in artifacts.rglob("page")]
    assert len(pages) == (3 if task == "classify" else 2)
    assert all(page.lower().startswith("<!doctype html") for page in pages)
    [output] = artifacts.rglob("evaluate/executor_output.json")
    [metrics] = json.loads(output.read_text())["artifacts"]["metrics"]["artifacts"]
    assert metrics["metadata"]["headline"] == sample.expected["metrics"]["headline"]
    assert not any(PASSWORD in log for _, log in pods)


def test_the_ablation_pipeline_fans_out_and_promotes_nothing(samples, registry, pods):
    sample, ticket = samples("classify"), "a" * 32
    recipe = sample.recipe(**{"train.steps": 4, "ablate.suite": SUITE})
    ablate(data=[sample.data], recipe=recipe, name="kubeflow-suite", ticket=ticket)

    check_suite(registry, "kubeflow-suite")
    assert claim_result(registry, ticket, Table)[1].failures == ["broken"]
    assert registry.model("kubeflow-suite") is None
