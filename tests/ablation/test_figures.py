"""The figures in a row, against closed forms and other libraries."""

import numpy as np
import pytest
import torch
from scipy import stats
from skimage.feature import local_binary_pattern

from seaglass.ablation.features import completed_patterns
from seaglass.ablation.networks import count_gflops, restoration_scores
from seaglass.ablation.rows import differences
from seaglass.ablation.svm import descriptor, try_svm
from seaglass.data.items import Split
from seaglass.data.origins import open_origins
from seaglass.data.snapshot import Snapshot
from seaglass.degrade.config import DegradeConfig
from seaglass.evaluation.suite import Suite
from seaglass.recipe import resolve
from seaglass.steps.ingest import ingest
from seaglass.steps.train import Assignment
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.learners import build_learner
from tests.builders import classifier_scores, item, texture, write_image

IMAGES = 400
ITEMS = [item(index, "ab"[index % 2]) for index in range(IMAGES)]


def wrong_on_first(count):
    return classifier_scores(ITEMS, lambda position, view: position >= count)


@pytest.fixture
def stripes(store, tmp_path):
    """Noisy stripes, whose direction is their class."""
    for index in range(80):
        phase = np.indices((96, 96))[index % 2] * (0.6 + index / 200) + index
        pixels = 0.5 * texture(index, 96, 96) + 60 * (1 + np.sin(phase))[..., None]
        write_image(tmp_path / f"stripes/{'ab'[index % 2]}/{index}.png", pixels.astype(np.uint8))
    task = TASKS["classify"]
    recipe = resolve(
        task, {"profile": "cpu", "model.preset": "tiny", "train.degrade_probability": 0}
    )
    origins = open_origins([str(tmp_path / "stripes")], None, store.root)
    snapshot = Snapshot.read(store.open(ingest(store, origins, task, recipe.data, "own").uri))
    return Assignment.of(snapshot, recipe.data, recipe.model, recipe.train, None)


def test_the_interval_is_that_of_a_paired_t_test():
    found = differences({"old": [wrong_on_first(80)], "new": [wrong_on_first(40)]}, "old")
    gains = (np.arange(IMAGES) >= 40) & (np.arange(IMAGES) < 80)
    expected = stats.ttest_1samp(gains.astype(float), 0).confidence_interval()
    clean = found["new"]["clean"]
    assert (clean.lower, clean.upper) == pytest.approx(expected, abs=0.003)
    assert clean.finding == "better"


def test_seeds_that_disagree_turn_a_finding_into_noise():
    def finding(*mistakes):
        scores = {"old": [wrong_on_first(80)] * 2, "new": list(map(wrong_on_first, mistakes))}
        return differences(scores, "old")["new"]["headline"].finding

    assert [finding(110, 110), finding(70, 150)] == ["worse", "within noise"]


def test_without_the_reference_nothing_is_compared():
    assert differences({"new": [wrong_on_first(1)]}, "old") == {}


def test_flops_are_twice_the_published_multiply_adds_of_resnet_18():
    learner = build_learner("classify", {"baseline": "resnet18"}, 1000, (224, 224))
    assert count_gflops(learner, (224, 224)) == pytest.approx(2 * 1.814, abs=0.005)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize("radius", [1, 3])
def test_clbp_signs_are_local_binary_patterns(radius):
    gray = np.random.default_rng(0).random((20, 30), np.float32)
    signs, magnitudes = completed_patterns(gray, radius)
    inside = np.s_[4:-4, 4:-4]
    np.testing.assert_array_equal(signs[inside], local_binary_pattern(gray, 8, radius)[inside])
    np.testing.assert_array_equal(magnitudes, completed_patterns(-gray, radius)[1])


@pytest.mark.parametrize("kind", ["hog", "gabor-clbp"])
def test_an_svm_tells_the_direction_of_stripes(store, stripes, kind):
    held_out = stripes.snapshot.split(Split.VAL, Split.TEST)
    training, suite = stripes.snapshot.split(Split.TRAIN), Suite.of(held_out, [], 0)
    outputs, _ = try_svm(
        store, descriptor(kind, None), training, suite, stripes.spec, stripes.config
    )
    assert ["ab"[index] for index in outputs.argmax(axis=1)] == [own.labels[0] for own in held_out]


def test_a_decoder_that_changes_nothing_scores_as_its_input_and_a_planted_shift_lower(
    store, stripes
):
    inputs = stripes.spec.preprocessing
    learner = build_learner("classify", {"preset": "tiny", "restoration": True}, 2, inputs.shape)
    suite = Suite.plan(stripes.snapshot.split(Split.VAL), DegradeConfig(draws=1, severities=[1]))
    untouched = restoration_scores(store, learner.eval(), suite, inputs)
    assert (untouched["psnr"], untouched["ssim"]) == (
        untouched["psnr_input"],
        untouched["ssim_input"],
    )
    torch.nn.init.constant_(learner.network.decoder.correction.bias, 0.5)
    assert restoration_scores(store, learner, suite, inputs)["psnr"] < min(10, untouched["psnr"])
