import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from seaglass.degrade.kinds import Kind
from seaglass.evaluation.bootstrap import estimate
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Measure, Vocabulary
from tests.builders import classifier_scores, item


def test_the_clean_score_is_balanced_accuracy():
    generator = np.random.default_rng(0)
    labels, right = generator.random(200) < 0.2, generator.random(200) < 0.7
    items = [item(index, "ab"[int(label)]) for index, label in enumerate(labels)]
    metrics = classifier_scores(items, lambda position, view: right[position]).metrics()
    assert metrics["clean"] == pytest.approx(balanced_accuracy_score(labels, labels == right))
    assert metrics["accuracy"] == pytest.approx(accuracy_score(labels, labels == right))


def test_the_headline_averages_clean_with_the_mean_over_kinds():
    items = [item(index, "ab"[index % 2]) for index in range(60)]
    scores = classifier_scores(items, lambda _, view: view is None or view.kind is not Kind.FOG)
    assert scores.overall() == pytest.approx({"clean": 1, "degraded": 8 / 9, "headline": 17 / 18})
    assert (scores.slices()["degradation/fog"], scores.slices()["degradation/glare"]) == (0, 1)


def test_slices_come_from_the_manifest_or_are_marked_as_estimated():
    items = [
        item(index, "a", slices={"lighting": "Night"} if index < 5 else {}) for index in range(20)
    ]
    slices = classifier_scores(items, lambda position, _: position >= 5).slices()
    assert (slices["lighting/night"], slices["lighting_estimated/day"]) == (0, 1)
    assert slices["class/b"] is None


def mean_of(values):
    return lambda weights: {
        "mean": Measure(weights @ values / weights.sum(axis=1), np.isfinite(values))
    }


def test_the_bound_on_a_mean_is_students():
    values = np.random.default_rng(0).normal(size=200)
    result = estimate(mean_of(values), list(map(str, range(200))))["mean"]
    assert result.half_width() == pytest.approx(
        stats.t.ppf(0.95, 199) * stats.sem(values), rel=0.07
    )


def test_copies_within_a_group_add_no_certainty():
    values = np.random.default_rng(0).normal(size=50)
    single = estimate(mean_of(values), list(map(str, range(50))))["mean"]
    tenfold = estimate(mean_of(np.tile(values, 10)), list(map(str, range(50))) * 10)["mean"]
    assert tenfold.half_width() == pytest.approx(single.half_width(), rel=0.05)
    assert estimate(mean_of(values), ["one"] * 50)["mean"].half_width() == np.inf


def test_predicting_an_unscored_class_is_a_mistake_unless_it_is_disregarded():
    outputs, items = np.array([[0.3, 0.1, 0.6]], np.float32), [item("ship", "a")]
    for third, accuracy in (("new", 0), (None, 1)):
        tally = TASKS["classify"].tally(outputs, items, Vocabulary(["a", "b"], ["a", "b", third]))
        assert tally.metrics(None) == {"accuracy": accuracy}
