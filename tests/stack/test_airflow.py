"""The real DAG under `airflow dags test`."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.stack.orchestration import SUITE, check_suite
from tests.stack.processes import PASSWORD

pytestmark = pytest.mark.usefixtures("empty_store")

DAG_FILE = Path(__file__).parents[2] / "pipelines" / "airflow_dag.py"
MAIN = ["ingest", "validate", "degrade", "train", "evaluate", "register", "promote", "report"]

# `dags test` runs all tasks in one process. This policy gives each a folder and a home of its own.
POLICY = """
import os, tempfile

def move_house(context):
    os.chdir(tempfile.mkdtemp(dir=os.environ["AIRFLOW_HOME"], prefix="worker-"))
    os.environ["SEAGLASS_HOME"] = os.getcwd()

def task_policy(task):
    if task.is_mapped:
        task.partial_kwargs["on_execute_callback"] = [move_house]
    else:
        task.on_execute_callback = [move_house]
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    """Runs the DAG with some parameters, and returns each task's state and tries, and the log."""
    home = tmp_path_factory.mktemp("airflow")
    for folder in ("config", "dags"):
        (home / folder).mkdir()
    (home / "config" / "airflow_local_settings.py").write_text(POLICY)
    (home / "dags" / DAG_FILE.name).write_bytes(DAG_FILE.read_bytes())

    def command(*arguments):
        settings = {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
        process = subprocess.run(
            [sys.executable, "-m", "airflow", *arguments],
            env=os.environ | settings,
            cwd=home,
            capture_output=True,
            text=True,
        )
        return process.stdout + process.stderr

    def run(**parameters):
        workers = len(list(home.glob("worker-*")))
        log = command("dags", "test", "seaglass_retrain", "--conf", json.dumps(parameters))
        print(log)
        # The exit code says nothing about the tasks.
        with closing(sqlite3.connect(home / "airflow.db")) as database:
            tasks = database.execute(
                "select task_id, state, try_number from task_instance "
                "where run_id = (select run_id from dag_run order by id desc limit 1)"
            ).fetchall()
        assert len(list(home.glob("worker-*"))) - workers == sum(tries for *_, tries in tasks)
        return tasks, log

    command("db", "migrate")
    return run


@pytest.mark.parametrize("task", ["classify", "detect"])
def test_the_dag_promotes_the_model_that_a_laptop_would(task, samples, registry, airflow):
    sample, name = samples(task), f"airflow-{task}"
    recipe = sample.recipe(**({"ablate.suite": SUITE} if task == "classify" else {}))
    tasks, log = airflow(data=[sample.data], recipe=recipe, name=name, promote=True)

    done = sorted(step for step, state, _ in tasks if state == "success")
    suite = ["plan", "groups", "ablate", "ablate", "ablate", "trials_ended", "tabulate"]
    assert done == sorted([*MAIN, "has_suite", *(suite if task == "classify" else [])])
    assert {state for _, state, _ in tasks} <= {"success", "skipped"}
    sample.check_champion(registry, name)
    if task == "classify":
        check_suite(registry, name)
    assert PASSWORD not in log


def test_bad_input_fails_the_run_at_once_and_starts_nothing(samples, airflow):
    tasks, log = airflow(data=[samples("classify").data], recipe="train: {epoch: 3}")
    assert [own for own in tasks if own[2]] == [("ingest", "failed", 1)]
    assert "Did you mean train.epochs?" in log


def test_nothing_runs_after_a_training_that_cannot_start(samples, airflow):
    sample = samples("classify")
    recipe = sample.recipe(**{"train.batch_size": 16})
    tasks, log = airflow(data=[sample.data], recipe=recipe, name="three-gpus", gpus=3)
    tried = {step: (state, tries) for step, state, tries in tasks if tries}
    assert (tried.keys(), tried["train"]) == (set(MAIN[:4]), ("failed", 1))
    assert "make it a multiple of 3" in log
