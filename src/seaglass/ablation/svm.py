"""SVM baselines. They are scored like the networks but make no bundle, so they cannot be served."""

from collections.abc import Callable
from itertools import groupby

import numpy as np
import torch
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from seaglass.ablation.features import gabor_clbp_features, hog_features
from seaglass.ablation.suites import Svm
from seaglass.ablation.table import Cost
from seaglass.arrays import Floats, Pixels
from seaglass.data.items import Item
from seaglass.degrade.config import DegradeConfig
from seaglass.evaluation.suite import Case, Suite
from seaglass.inference.bundle import Bundle, Spec
from seaglass.inference.export import network_input
from seaglass.inference.speed import MEGABYTE, median_milliseconds
from seaglass.inference.weights import load_learner
from seaglass.progress import tracked
from seaglass.store import Store
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.training.config import TrainConfig

MAX_IMAGES = 10_000
"""Fitting takes time with the square of the images, so a larger training set is sampled."""

PENALTY = 10

Describe = Callable[[Pixels], Floats]


def descriptor(kind: Svm, bundle: Bundle | None) -> Describe:
    """bundle: the trained network, for the kind `cnn`."""
    if bundle is None:
        return hog_features if kind == "hog" else gabor_clbp_features
    learner = load_learner(bundle)
    assert isinstance(learner, ClassifierLearner)

    @torch.inference_mode()
    def describe(image: Pixels) -> Floats:
        return learner.features(network_input(torch.tensor(image[None])))[0].numpy()

    return describe


def try_svm(
    store: Store,
    describe: Describe,
    training: list[Item],
    scored: Suite,
    spec: Spec,
    config: TrainConfig,
) -> tuple[Floats, Cost]:
    """An output for each case of `scored`, and the cost of the SVM with its features."""

    def features(suite: Suite, cases: list[Case]) -> Floats:
        by_image = [list(own) for _, own in groupby(cases, key=lambda case: case.item)]
        return np.stack(
            [
                describe(image)
                for own in tracked(by_image, "Describing images", len(by_image))
                for image in suite.render(store, own, spec.preprocessing)
            ]
        )

    suite, cases = _training_cases(training, config)
    labels = [spec.classes.index(suite.items[case.item].labels[0]) for case in cases]
    machine = SVC(C=PENALTY, class_weight="balanced")
    model = make_pipeline(StandardScaler(), machine).fit(features(suite, cases), labels)
    predicted = model.predict(features(scored, list(scored.cases)))

    [image] = scored.render(store, scored.cases[:1], spec.preprocessing)
    with threadpool_limits(1):
        latency = median_milliseconds(lambda: model.predict(describe(image)[None]))
    learned = (machine.support_vectors_, machine.dual_coef_)
    cost = Cost(
        parameters=sum(array.size for array in learned),
        gflops=None,
        latency_ms=latency,
        memory_mb=sum(array.nbytes for array in learned) / MEGABYTE,
    )
    return np.eye(len(spec.classes), dtype=np.float32)[predicted], cost


def _training_cases(items: list[Item], config: TrainConfig) -> tuple[Suite, list[Case]]:
    """Each image once, and degraded as often as a network would see it so."""
    generator = np.random.default_rng(config.seed)
    sample = [items[index] for index in sorted(generator.permutation(len(items))[:MAX_IMAGES])]
    suite = Suite.plan(sample, DegradeConfig(kinds=config.degradations, draws=1, seed=config.seed))
    degraded = generator.random(len(sample)) < config.degrade_probability * (1 - config.clean_share)
    return suite, [case for case in suite.cases if (case.view is not None) == degraded[case.item]]
