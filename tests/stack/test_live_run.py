"""The MLflow run of a training that is under way."""

import logging
import os
import time
from urllib.parse import urlsplit

import pytest

from seaglass.recipe import read_choices, resolve
from seaglass.registry.client import Registry
from seaglass.registry.curves import watching
from seaglass.steps.register import open_training_run
from seaglass.tasks.catalogue import TASKS
from seaglass.training.history import Point
from seaglass.workspace import Workspace
from tests.stack.processes import PASSWORD
from tests.stack.standins import relay

pytestmark = pytest.mark.usefixtures("connected")

CHOICES = {
    "profile": "cpu",
    "data.class_map": {"Cargo (bulk)": "cargo", "../tug": None},
    "train.rate_steps": {0.5: 0.1},
}


def test_its_parameters_are_the_assignments_that_make_its_recipe(registry):
    recipe = resolve(TASKS["classify"], CHOICES)
    run_id = open_training_run(registry, "live", recipe, "parameters").info.run_id
    logged = registry.client.get_run(run_id).data.params
    choices = read_choices(None, [f"{key}={value}" for key, value in logged.items()])
    assert resolve(TASKS["classify"], choices).choices() == recipe.choices()


def test_a_server_that_goes_away_neither_fails_training_nor_gets_its_password_logged(
    monkeypatch, caplog
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr("seaglass.registry.curves.INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(logging.getLogger("mlflow"), "propagate", True)
    uri = os.environ["MLFLOW_TRACKING_URI"]
    with relay(urlsplit(uri).port) as (port, outage):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{uri.rpartition(':')[0]}:{port}")
        registry = Registry.connect(Workspace.from_environment())
        recipe = resolve(TASKS["classify"], CHOICES)
        run_id = open_training_run(registry, "live", recipe, "outage").info.run_id
        with watching(registry, run_id) as watcher:
            watcher([Point(step=1, time=time.time(), values={"loss/total": 1})])
            wanted, deadline = {"loss/total", "system/cpu_utilization_percentage"}, time.time() + 60
            while not wanted <= registry.client.get_run(run_id).data.metrics.keys():
                assert time.time() < deadline
            outage.set()
            time.sleep(0.5)
    assert PASSWORD not in caplog.text
