"""A trial is one variant with one seed. Its result is its outputs on the validation images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from seaglass.ablation.suites import Variant
from seaglass.ablation.table import Cost
from seaglass.data.items import Split
from seaglass.data.snapshot import Snapshot
from seaglass.degrade.config import DegradeConfig
from seaglass.errors import SeaglassError
from seaglass.evaluation.predictions import predict_suite
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.formats import Document
from seaglass.inference.bundle import Bundle, Spec
from seaglass.recipe import Recipe
from seaglass.store import Store
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Vocabulary

FOLDER = "trials"
FACTS_FILE = "trial.json"
OUTPUTS_FILE = "outputs.npy"


class Trial(BaseModel, frozen=True):
    """recipe: its values by dotted key. key: of its result in the store."""

    variant: Variant
    seed: int
    recipe: dict[str, Any]
    key: str


class Facts(Document, frozen=True):
    """training: its name in the store, if any. svm: its cost, which is measured on the spot."""

    training: str | None
    threshold: float | None = None
    parameters: int = 0
    gflops: float | None = None
    svm: Cost | None = None
    restoration: dict[str, float]


@dataclass(frozen=True)
class Result:
    facts: Facts
    scores: Scores

    @classmethod
    def read(cls, folder: Path, snapshot: Snapshot, suite: Suite) -> Self:
        facts, classes = Facts.read(folder / FACTS_FILE), list(snapshot.summary.classes)
        outputs = np.load(folder / OUTPUTS_FILE)
        task, vocabulary = TASKS[snapshot.summary.task], Vocabulary(classes, classes)
        return cls(facts, Scores(task, suite, outputs, vocabulary, facts.threshold))

    def metrics(self) -> dict[str, float | None]:
        return self.scores.metrics() | self.facts.restoration


def validation_suite(snapshot: Snapshot, config: DegradeConfig) -> Suite:
    """The test split is kept for the gate: choosing a design by it would wear it out."""
    return Suite.plan(snapshot.split(Split.VAL), config)


def write_result(
    folder: Path,
    store: Store,
    snapshot: Snapshot,
    variant: Variant,
    recipe: Recipe,
    spec: Spec,
    trained: tuple[str, Bundle] | None,
) -> None:
    """trained: the name of the variant's training and its bundle, if it has a network."""
    # These take seconds to import, which a finished trial does not pay.
    from seaglass.ablation.networks import count_gflops, restoration_scores
    from seaglass.inference.weights import load_learner

    suite = validation_suite(snapshot, recipe.degrade)
    name, bundle = trained or (None, None)
    facts: dict[str, Any] = {"training": name, "restoration": {}}
    if bundle is not None:
        learner = load_learner(bundle)
        pairs = validation_suite(snapshot, recipe.degrade.model_copy(update={"draws": 1}))
        facts["restoration"] = restoration_scores(store, learner, pairs, spec.preprocessing)
        facts["parameters"] = sum(parameter.numel() for parameter in learner.parameters())
        facts["gflops"] = count_gflops(learner, spec.preprocessing.shape)
        facts["threshold"] = bundle.spec.threshold
    if variant.svm is None:
        assert bundle is not None
        outputs = predict_suite(store, bundle, suite)
    else:
        from seaglass.ablation.svm import descriptor, try_svm

        describe, training = descriptor(variant.svm, bundle), snapshot.split(Split.TRAIN)
        outputs, facts["svm"] = try_svm(store, describe, training, suite, spec, recipe.train)
    if not np.isfinite(outputs).all():
        raise SeaglassError("The model's outputs are not finite.")
    np.save(folder / OUTPUTS_FILE, outputs)
    Facts(**facts).write(folder / FACTS_FILE)
