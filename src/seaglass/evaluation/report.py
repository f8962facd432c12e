"""The scores of one bundle on one suite."""

from seaglass.evaluation.predictions import predict_suite
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.formats import Document
from seaglass.inference.bundle import Bundle
from seaglass.store import Store
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Vocabulary


class Evaluation(Document, frozen=True):
    """score: what the clean, degraded and slice scores measure. None is an undefined score."""

    score: str
    images: int
    threshold: float | None
    metrics: dict[str, float | None]
    slices: dict[str, float | None]


def score_bundle(store: Store, bundle: Bundle, suite: Suite, vocabulary: Vocabulary) -> Scores:
    outputs = predict_suite(store, bundle, suite)
    return Scores(TASKS[bundle.spec.task], suite, outputs, vocabulary, bundle.spec.threshold)


def evaluate_bundle(
    store: Store, bundle: Bundle, suite: Suite, vocabulary: Vocabulary
) -> Evaluation:
    scores = score_bundle(store, bundle, suite, vocabulary)
    return Evaluation(
        score=TASKS[bundle.spec.task].score_name,
        images=len(suite.items),
        threshold=scores.threshold,
        metrics=scores.metrics(),
        slices=scores.slices(),
    )
