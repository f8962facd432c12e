"""Two torchrun nodes, each accumulating over two parts, against one process with whole batches."""

import copy
import shutil

import pytest
import torch
from timm.layers.norm_act import convert_sync_batchnorm

from seaglass.steps.evaluate import evaluate, read_evaluation
from seaglass.steps.results import Stored
from seaglass.store import Store
from seaglass.synthetic.dataset import write_classification_set, write_detection_set
from seaglass.tasks.learners import build_learner
from seaglass.team import Team
from tests.builders import class_folders
from tests.torchrun import run_on_two_nodes
from tests.training import first_step

TASKS = ["classify", "detect"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    write_classification_set(folder / "classify", 100)
    write_detection_set(folder / "detect", 76)
    first_step.run(folder, "alone", accumulation=1)
    run_on_two_nodes(folder / "nodes", "-m", first_step.__name__, folder, "team")
    return folder


def results(folder, task):
    return [torch.load(folder / f"{label}-{task}.pt") for label in ("team", "alone")]


@pytest.mark.parametrize("task", TASKS)
def test_the_gradients_are_those_of_one_process_though_a_rank_has_no_boxes(folder, task):
    team, alone = (own["gradients"] for own in results(folder, task))
    assert team.keys() == alone.keys()
    scale = max(gradient.abs().max() for gradient in alone.values())
    assert scale > 0
    torch.testing.assert_close(team, alone, rtol=1e-3, atol=1e-5 * float(scale))


@pytest.mark.parametrize("task", TASKS)
def test_losses_and_validation_scores_are_those_of_one_process(folder, task):
    team, alone = (own["curves"] for own in results(folder, task))
    assert "val/headline" in alone[-1]
    assert team == [pytest.approx(point, rel=1e-3) for point in alone]


@pytest.mark.parametrize("task", TASKS)
def test_a_test_set_of_odd_size_is_shared_out_and_scores_the_same(folder, task, tmp_path):
    team, _ = results(folder, task)
    assert team["evaluation"]["images"] % 2
    parts = [len(list(own.glob("*.npz"))) for own in (folder / "team/predictions").iterdir()]
    assert parts == [2, 2]

    unscored = shutil.ignore_patterns("predictions", "evaluations")
    store = Store(shutil.copytree(folder / "team", tmp_path / "store", ignore=unscored))
    again = evaluate(store, *(Stored(**own) for own in team["inputs"]), Team())
    assert read_evaluation(store, again).model_dump() == team["evaluation"]


@pytest.mark.parametrize("size", [1, 2, 3, 8])
@pytest.mark.parametrize("count", [0, 1, 7, 16])
def test_portions_hold_everything_once(size, count):
    portions = [Team(rank, size).portion(count) for rank in range(size)]
    assert [index for own in portions for index in own] == list(range(count))


def test_a_batch_that_cannot_be_divided_is_refused(cli, tmp_path):
    settings = ("model.preset=tiny", "train.batch_size=10", "train.accumulation=4")
    photos = class_folders(tmp_path / "photos", 60)
    reply = cli("run", photos, *(part for own in settings for part in ("--set", own)))
    assert reply.code == 2
    assert "make it a multiple of 4, and at least 8" in reply.err


@pytest.mark.parametrize("task", TASKS)
def test_synchronised_batch_norm_keeps_the_function_and_the_order_of_tensors(task):
    """The moving average pairs its tensors with the learner's by position."""
    learner = build_learner(task, {"preset": "small"}, 3, (64, 64)).eval()
    synchronised = convert_sync_batchnorm(copy.deepcopy(learner))
    assert not any(isinstance(own, torch.nn.BatchNorm2d) for own in synchronised.modules())
    assert list(synchronised.state_dict()) == list(learner.state_dict())
    images = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(synchronised(images), learner(images))
