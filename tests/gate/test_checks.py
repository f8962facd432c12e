import numpy as np
import pytest

from seaglass.degrade.config import DegradeConfig
from seaglass.degrade.kinds import Kind
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.gate.comparison import Comparison, check_headline, check_operating_point, check_slices
from seaglass.gate.policy import Policy
from seaglass.gate.standards import check_beats_trivial, check_floors
from seaglass.gate.verdict import Check, Decision, Result, decide
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Vocabulary
from tests.builders import classifier_scores, item


def harbour(count, nights=0):
    return [
        item(index, "ab"[index % 2], slices={"lighting": "night" if index < nights else "day"})
        for index in range(count)
    ]


def wrong_on(items, positions):
    return classifier_scores(items, lambda position, _: position not in positions)


def compare(items, candidate_errors, champion_errors):
    return Comparison.of(
        wrong_on(items, candidate_errors), wrong_on(items, champion_errors), "champion"
    )


@pytest.mark.parametrize(
    ("count", "candidate", "champion", "result"),
    [
        (400, range(20), range(60), Result.PASSED),
        (400, range(60), range(20), Result.FAILED),
        (400, range(40), range(40, 80), Result.INCONCLUSIVE),
        (400, range(41), range(40), Result.INCONCLUSIVE),
        (400, range(40), range(40), Result.PASSED),
        (30, range(3), range(3), Result.INCONCLUSIVE),
    ],
    ids=[
        "better",
        "worse",
        "equal but different",
        "a shade lower",
        "a copy",
        "a copy on a tiny set",
    ],
)
def test_the_headline_needs_evidence(count, candidate, champion, result):
    assert check_headline(compare(harbour(count), candidate, champion), Policy()).result is result


def test_the_advised_amount_of_data_settles_the_question():
    def check(count):
        champion = {index for index in range(count) if index % 100 < 10}
        candidate = {index for index in range(count) if 10 <= index % 100 < 18}
        return check_headline(compare(harbour(count), candidate, champion), Policy())

    needed = check(100).images_needed
    assert f"about {needed:,} test images" in check(100).reason
    assert check(round(0.6 * needed / 100) * 100).result is Result.INCONCLUSIVE
    assert check(round(1.4 * needed / 100) * 100).result is Result.PASSED


def test_a_gain_overall_does_not_hide_a_loss_in_fog():
    items = harbour(400)
    candidate = classifier_scores(items, lambda _, view: view is None or view.kind is not Kind.FOG)
    comparison = Comparison.of(candidate, wrong_on(items, range(80)), "champion")
    assert check_headline(comparison, Policy()).result is Result.PASSED
    slices = check_slices(comparison, Policy(), "slices")
    assert [row.name for row in slices.rows if row.result is Result.FAILED] == ["degradation/fog"]


def test_a_drop_on_a_small_critical_slice_blocks_without_being_significant():
    comparison = compare(harbour(400, nights=20), range(2), range(100, 160))
    assert check_slices(comparison, Policy(), "slices").result is Result.INCONCLUSIVE
    assert check_slices(comparison, Policy(critical_slices=()), "slices").result is Result.PASSED


def detector(items, alarm_score, threshold):
    suite = Suite.plan(items, DegradeConfig(draws=1))
    output = [[0, 0, 0.5, 0.5, 0.9, 0], [0.6, 0.6, 0.9, 0.9, alarm_score, 0]]
    outputs = np.array([output] * len(suite.cases), np.float32)
    return Scores(TASKS["detect"], suite, outputs, Vocabulary(["ship"], ["ship"]), threshold)


@pytest.mark.parametrize(
    ("threshold", "failed"), [(0.5, []), (0.2, ["false_alarms_per_image"]), (0.95, ["recall"])]
)
def test_detectors_of_equal_ap_are_told_apart_at_their_own_thresholds(threshold, failed):
    items = [item(index, "ship", boxes=((0, 0, 320, 180),)) for index in range(40)]
    comparison = Comparison.of(
        detector(items, 0.3, threshold), detector(items, 0.3, 0.5), "champion"
    )
    assert comparison.differences["headline"].value == 0
    rows = check_operating_point(comparison).rows
    assert [row.name for row in rows if row.result is Result.FAILED] == failed


def test_floors_apply_overall_and_to_each_class():
    scores = wrong_on(harbour(100), range(0, 60, 2))
    assert check_floors(scores, Policy(min_clean=0.7)).result is Result.PASSED
    assert "class/a score is 40.0%" in check_floors(scores, Policy(min_class=0.5)).reason
    assert check_floors(scores, Policy(min_degraded=0.8)).result is Result.FAILED


def test_outputs_that_are_not_numbers_are_refused():
    items = [item(index, "ship", boxes=((0, 0, 320, 180),)) for index in range(5)]
    assert check_floors(detector(items, np.nan, 0.5), Policy()).result is Result.FAILED


@pytest.mark.parametrize(
    ("errors", "result"),
    [
        (range(20), Result.PASSED),
        (range(46), Result.INCONCLUSIVE),
        (range(0, 100, 2), Result.FAILED),
    ],
)
def test_a_first_model_must_clearly_beat_guessing(errors, result):
    assert check_beats_trivial(wrong_on(harbour(100), errors), TASKS["classify"]).result is result


def test_a_failure_outweighs_a_doubt():
    checks = [Check(name=result, result=result, reason=result) for result in reversed(Result)]
    assert decide(checks) == (Decision.REFUSED, "failed")
    assert decide(checks[:2]) == (Decision.INCONCLUSIVE, "inconclusive")
    assert decide(checks[:1]) == (Decision.PROMOTED, "passed")
