"""The figures behind the charts, against scikit-learn, pycocotools and planted faults."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from seaglass.reports.calibration import Calibration
from seaglass.reports.confusion import MOST_CLASSES, confusions
from seaglass.reports.standings import Standings
from seaglass.tasks.diagnoses import DIAGNOSES
from seaglass.tasks.task import Vocabulary
from tests.builders import classifier_scores, item
from tests.coco_reference import coco_statistics


def classified(truths, outputs, vocabulary):
    items = [item(index, name) for index, name in enumerate(truths)]
    return DIAGNOSES["classify"](np.array(outputs, np.float32), items, vocabulary, None)


def test_confusion_and_calibration_agree_with_scikit_learn():
    generator = np.random.default_rng(0)
    classes, truths = list("abcd"), generator.integers(4, size=500)
    outputs = generator.dirichlet([0.4] * 4, 500)
    diagnosis = classified(np.array(classes)[truths], outputs, Vocabulary(classes, classes))
    assert diagnosis.confusion().tolist() == confusion_matrix(truths, outputs.argmax(1)).tolist()
    right, sure = calibration_curve(
        outputs.argmax(1) == truths, outputs.max(1), n_bins=10, strategy="uniform"
    )
    found = Calibration.of(*diagnosis.confidences())
    assert (found.right, found.confidence) == (pytest.approx(right), pytest.approx(sure))


def test_the_calibration_error_weighs_bins_by_their_answers():
    found = Calibration.of(np.array([0.95, 0.95, 0.95, 0.25]), np.array([1, 1, 0, 1], bool))
    assert found.error == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.75)
    assert np.isnan(Calibration.of(np.array([]), np.array([], bool)).error)


def test_a_new_class_is_a_mistake_and_an_unscored_image_is_none():
    outputs = [[0.1, 0.2, 0.7], [0.1, 0.9, 0], [0.8, 0.2, 0], [1, 0, 0]]
    diagnosis = classified(["a", "a", "a", "new"], outputs, Vocabulary("ab", ["a", "b", "new"]))
    assert diagnosis.confusion().tolist() == [[1, 1, 1], [0, 0, 0]]
    assert diagnosis.errors() == pytest.approx([0.7, 0.9, 0, 0])
    assert (diagnosis.account(0).truth, diagnosis.account(0).answer) == ("a", "new (70%)")


def test_of_a_hundred_classes_the_confused_ones_are_shown():
    classes = [f"c{index}" for index in range(100)]
    answers = [99 if index == 57 else index for index in range(100)]
    vocabulary = Vocabulary(classes, classes)
    entrant = SimpleNamespace(
        clean=SimpleNamespace(diagnosis=classified(classes, np.eye(100)[answers], vocabulary)),
        scores=SimpleNamespace(vocabulary=vocabulary),
    )
    (shown,) = confusions([entrant])
    assert len(shown.classes) == MOST_CLASSES
    assert shown.counts[shown.classes.index("c57"), shown.classes.index("c99")] == 1


def test_the_area_under_the_curves_is_the_ap50_of_pycocotools():
    generator = np.random.default_rng(0)
    classes, items, outputs = ["a", "b", "absent"], [], []
    for index in range(40):
        corners = generator.uniform(0, 0.6, (3, 2))
        boxes = np.hstack([corners, corners + 0.3])
        labels = generator.integers(2, size=3)
        pixels = tuple(map(tuple, boxes * (640, 360, 640, 360)))
        crowd = (index % 7 == 0, False, False)
        items.append(item(index, *(classes[own] for own in labels), boxes=pixels, crowd=crowd))
        guesses = np.tile(boxes, (2, 1)) + generator.normal(0, 0.05, (6, 4))
        scores = np.sort(generator.random(6))[::-1]
        outputs.append(np.column_stack([guesses, scores, np.tile(labels, 2)]))
    outputs = np.array(outputs, np.float32)
    curves = DIAGNOSES["detect"](outputs, items, Vocabulary(classes, classes), 0.5).curves()
    assert list(curves) == ["a", "b"]
    area = np.mean([curve.precision.mean() for curve in curves.values()])
    assert area == pytest.approx(coco_statistics(outputs, items, classes)[1])


def test_a_planted_miss_and_false_alarm_are_counted_and_drawn():
    scene = item(0, "a", "b", boxes=((0, 0, 320, 180), (320, 180, 640, 360)))
    rows = [[0, 0, 0.5, 0.5, 0.9, 0], [0.5, 0, 1, 0.5, 0.8, 0], [0.5, 0.5, 1, 1, 0.2, 1]]
    diagnosis = DIAGNOSES["detect"](np.float32([rows]), [scene], Vocabulary("ab", "ab"), 0.5)
    account = diagnosis.account(0)
    assert diagnosis.errors().tolist() == [2]
    assert account.answer == "1 found, 1 missed, 1 false alarm"
    assert [(mark.role, mark.text, mark.box) for mark in account.marks] == [
        ("truth", "", (0, 0, 0.5, 0.5)),
        ("right", "", (0, 0, 0.5, 0.5)),
        ("wrong", "a 80%", (0.5, 0, 1, 0.5)),
        ("truth", "b", (0.5, 0.5, 1, 1)),
    ]
    assert diagnosis.curves()["a"].chosen == (1, 0.5)


def test_a_planted_weakness_is_found_and_nothing_else():
    items = [item(index, "ab"[index % 2]) for index in range(200)]
    foggy = classifier_scores(items, lambda _, view: not view or view.kind != "fog", "abc")
    standings = Standings.paired(foggy, classifier_scores(items, lambda *_: True, "abc"))
    kinds = standings.slice_groups()["degradation"]
    assert (kinds[0].name, kinds[0].value, kinds[0].finding) == ("degradation/fog", -1, "worse")
    assert {line.finding for line in kinds[1:]} == {"within noise"}
    assert standings.lines["degraded"].value == pytest.approx(-1 / 9)
    assert standings.lines["class/c"].finding == "undefined"
