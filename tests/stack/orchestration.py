"""What the tests of both orchestrators share: data on S3, and the result to expect from it."""

import json
import uuid
from dataclasses import dataclass

import boto3
import numpy as np
import pytest
from PIL import Image

from seaglass.registry.client import CHAMPION
from seaglass.s3 import Bucket
from tests.stack.processes import seaglass

SIDE = 96
RECIPES = {
    "classify": {"model.preset": "tiny", "train.steps": 60, "train.rounds": 1},
    "detect": {
        "model.preset": "tiny",
        "data.image_size": SIDE,
        "data.test_share": 0.3,
        "train.steps": 100,
        "train.rounds": 1,
    },
}
SUITE = [{"name": "broken", "train.learning_rate": 1e30}, {"train.weight_decay": 0.5}]


@dataclass(frozen=True)
class Sample:
    """data: an s3:// prefix. expected: what `seaglass run --json` printed for it."""

    task: str
    data: str
    expected: dict

    def recipe(self, **changes):
        return json.dumps(RECIPES[self.task] | changes)

    def check_champion(self, registry, name):
        """It has the very scores of the run on one machine, and that run's evidence."""
        champion = registry.aliased(name, CHAMPION)
        run = registry.client.get_run(champion.run_id)
        defined = {key: own for key, own in self.expected["metrics"].items() if own is not None}
        assert {key: run.data.metrics[key] for key in defined} == defined
        assert "report.html" in [
            own.path for own in registry.client.list_artifacts(run.info.run_id)
        ]
        assert len(registry.client.search_runs([run.info.experiment_id])) == 1


def check_suite(registry, name):
    """One variant of `SUITE` fails, and takes neither the others nor the table with it."""
    experiment = registry.experiment_id(f"{name}/ablations")
    runs = {run.info.run_name: run for run in registry.client.search_runs([experiment])}
    parent = runs.pop("custom").info.run_id
    assert {own: run.info.status for own, run in runs.items()} == {
        "unchanged recipe": "FINISHED",
        "broken": "FAILED",
        "train.weight_decay=0.5": "FINISHED",
    }
    assert {run.data.tags["mlflow.parentRunId"] for run in runs.values()} == {parent}
    assert "difference/headline" in runs["train.weight_decay=0.5"].data.metrics
    assert "report.html" in [own.path for own in registry.client.list_artifacts(parent)]


def new_bucket():
    name = f"own-{uuid.uuid4().hex[:12]}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


def write_lit_boxes(folder):
    """One bright box on each dark frame, which a detector learns to find in a few seconds."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    (folder / "classes.txt").write_text("ship\n")
    generator = np.random.default_rng(0)
    for index in range(200):
        pixels = generator.integers(0, 60, (SIDE, SIDE, 3), np.uint8)
        size = generator.integers(24, 48, 2)
        start = generator.integers(SIDE - size)
        pixels[start[1] :, start[0] :][: size[1], : size[0]] += 180
        Image.fromarray(pixels).save(folder / f"images/{index}.png")
        box = np.concatenate([start + size / 2, size]) / SIDE
        (folder / f"labels/{index}.txt").write_text(" ".join(map(str, [0, *box])))


def make_sample(task, connect, scenes, folder):
    if task == "detect":
        write_lit_boxes(scenes := folder / "frames")
    (folder / "recipe.yaml").write_text(json.dumps(RECIPES[task] | {"profile": "cpu"}))
    with pytest.MonkeyPatch.context() as patch:
        connect(patch)
        data = f"{new_bucket()}/{task}"
        files = (path for path in scenes.rglob("*") if path.is_file())
        Bucket(data).upload({path.relative_to(scenes).as_posix(): path for path in files})
        patch.delenv("SEAGLASS_STORE")
        patch.delenv("MLFLOW_TRACKING_URI")
        patch.setenv("SEAGLASS_HOME", str(folder / "home"))
        reply = seaglass("run", data, "--recipe", folder / "recipe.yaml", "--json")
    assert reply.code == 0, reply.err + reply.out
    return Sample(task, data, reply.json)
