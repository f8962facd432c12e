from math import log

import pytest
import torch

from seaglass.models.detector.predictions import Predictions
from seaglass.tasks.detect.boxes import BACKGROUND, corners, pad_targets
from seaglass.tasks.detect.decoding import decode
from seaglass.tasks.detect.denoising import make_denoising
from seaglass.tasks.detect.loss import assigned_loss

BOXES = torch.tensor([[0.2, 0.2, 0.4, 0.4], [0.5, 0.6, 0.7, 0.7]])


def entropy(target, score):
    return -target * log(score) - (1 - target) * log(1 - score)


def targets_with(*counts):
    return pad_targets(
        [torch.arange(count) for count in counts], [BOXES[:count] for count in counts]
    )


@pytest.mark.parametrize(
    ("class_loss", "expected"),
    [
        ("varifocal", 0.5 * entropy(0.5, 0.8) + 0.75 * 0.3**2 * entropy(0, 0.3)),
        ("matchability", entropy(0.5**1.5, 0.8) + 0.3**1.5 * entropy(0, 0.3)),
    ],
)
def test_the_terms_equal_their_closed_forms(class_loss, expected):
    twice_as_wide = [0.3, 0.3, 0.4, 0.2]
    predictions = Predictions(
        torch.tensor([0.8, 0.3]).logit().view(1, 1, 2, 1),
        torch.tensor([[[twice_as_wide, [0.9, 0.9, 0.1, 0.1]]]]),
    )
    assigned = torch.tensor([[[0, BACKGROUND]]])
    terms = assigned_loss(predictions, targets_with(1), assigned, torch.tensor([3.0]), class_loss)
    assert [term.item() / 3 for term in terms] == pytest.approx([expected, 5 * 0.2, 2 * 0.5], 1e-5)


def test_denoising_jitters_positives_lightly_and_negatives_heavily():
    torch.manual_seed(0)
    pairs = 40
    denoising = make_denoising(targets_with(2, 0), classes=2, pairs=pairs)
    objects, negatives = denoising.assigned[0].split(pairs)
    assert objects.bincount().tolist() == [20, 20]
    assert (negatives == BACKGROUND).all()
    assert (denoising.assigned[1] == BACKGROUND).all()
    assert denoising.weights[0] == 1 / 20
    for group in denoising.queries.groups[0].unique():
        assert sorted(objects[denoising.queries.groups[0, :pairs] == group].tolist()) == [0, 1]

    truth = BOXES[objects]
    sides = (truth[:, 2:] - truth[:, :2]).repeat(1, 2)
    light, heavy = (
        (corners(boxes) - truth).abs() / sides for boxes in denoising.queries.boxes[0].split(pairs)
    )
    assert 0.4 < light.max() <= 0.5
    assert heavy.mean() > 0.5


def test_decoding_ranks_every_pair_of_query_and_class_and_clips_the_boxes():
    scores = torch.tensor([[0.2, 0.7], [0.9, 0.1]])
    boxes = torch.tensor([[0.5, 0.5, 0.2, 0.4], [0.9, 0.1, 0.4, 0.4]])
    inner, clipped = [0.4, 0.3, 0.6, 0.7], [0.7, 0.0, 1.0, 0.3]
    expected = [[*clipped, 0.9, 0], [*inner, 0.7, 1], [*inner, 0.2, 0], [*clipped, 0.1, 1]]
    detections = decode(Predictions(scores.logit()[None, None], boxes[None, None]))
    torch.testing.assert_close(detections[0], torch.tensor(expected))
