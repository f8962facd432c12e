"""The real train and evaluate steps, with the first gradients kept: `first_step FOLDER LABEL`.

BatchNorm is frozen and denoising, the one random layer, is off, so that the result should not
depend on how a batch is divided. The second half of every detector batch has no boxes.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from seaglass.data.origins import open_origins
from seaglass.data.snapshot import Snapshot
from seaglass.recipe import resolve
from seaglass.steps.degrade import degrade
from seaglass.steps.evaluate import evaluate, read_evaluation
from seaglass.steps.ingest import ingest
from seaglass.steps.train import Assignment, read_history, train
from seaglass.store import Store
from seaglass.tasks.catalogue import TASKS
from seaglass.team import leading
from seaglass.training.batches import Batches
from seaglass.training.module import TrainingModule

BATCH = 8
SHARED = {
    "profile": "cpu",
    "model.preset": "tiny",
    "data.image_size": 64,
    "degrade.draws": 2,
    "train.steps": 3,
    "train.rounds": 1,
    "train.batch_size": BATCH,
    "train.precision": "fp32",
    "train.device": "cpu",
    "train.optimizer": "sgd",
}
OWN = {"classify": {"model.restoration": True}, "detect": {"model.denoising": False}}


def run(folder, label, accumulation):
    gradients = {}
    make_example = Batches._example

    def example(batches, position, *arguments):
        made = make_example(batches, position, *arguments)
        is_emptied = len(made.boxes) and position % BATCH >= BATCH // 2
        return replace(made, labels=made.labels[:0], boxes=made.boxes[:0]) if is_emptied else made

    def keep(module, *_, **__):
        for name, parameter in module.learner.named_parameters():
            gradients.setdefault(name, parameter.grad.clone())

    store = Store(folder / label)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            torch.nn.BatchNorm2d, "train", lambda own, _: torch.nn.Module.train(own, False)
        )
        patch.setattr(Batches, "_example", example)
        patch.setattr(TrainingModule, "configure_gradient_clipping", keep)
        with leading(store) as team:
            for name, task in TASKS.items():
                gradients.clear()
                recipe = resolve(task, SHARED | OWN[name] | {"train.accumulation": accumulation})
                origins = open_origins([str(folder / name)], None, store.root)
                snapshot = ingest(store, origins, task, recipe.data, name)
                content = Snapshot.read(store.open(snapshot.uri))
                assignment = Assignment.of(content, recipe.data, recipe.model, recipe.train, None)
                training = train(store, assignment, team)
                suite = degrade(store, snapshot, recipe.degrade)
                evaluation = evaluate(store, snapshot, suite, training, team)
                result = {
                    "gradients": dict(gradients),
                    "curves": [point.values for point in read_history(store, training).points],
                    "evaluation": read_evaluation(store, evaluation).model_dump(),
                    "inputs": [own.model_dump() for own in (snapshot, suite, training)],
                }
                torch.save(result, folder / f"{label}-{name}.pt")


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2], accumulation=2)
