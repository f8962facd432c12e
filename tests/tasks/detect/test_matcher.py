import math
from itertools import permutations

import pytest
import torch
from torchvision.ops import box_convert, generalized_box_iou_loss, sigmoid_focal_loss

from seaglass.models.detector.predictions import Predictions
from seaglass.models.detector.proposals import ProposalHead
from seaglass.tasks.detect.boxes import BACKGROUND, pad_targets
from seaglass.tasks.detect.matcher import POSITIONS_PER_OBJECT, match_one_to_many, match_one_to_one


def random_corners(*shape):
    start = 0.5 * torch.rand(*shape, 2)
    return torch.cat([start, start + 0.05 + 0.4 * torch.rand(*shape, 2)], dim=-1)


def pair_cost(logit, box, true_box):
    focal = sigmoid_focal_loss(logit.expand(2), torch.tensor([1.0, 0.0]))
    distance = box_convert(box - true_box, "xyxy", "cxcywh").abs().sum()
    return float(
        2 * (focal[0] - focal[1]) + 5 * distance + 2 * generalized_box_iou_loss(box, true_box)
    )


@pytest.mark.parametrize("seed", range(3))
def test_hungarian_matching_equals_brute_force(seed):
    torch.manual_seed(seed)
    counts = [3, 0, 1]
    labels = [torch.randint(4, (count,)) for count in counts]
    truth = [random_corners(count) for count in counts]
    logits, boxes = 2 * torch.randn(2, 3, 5, 4), random_corners(2, 3, 5)
    predictions = Predictions(logits, box_convert(boxes, "xyxy", "cxcywh"))
    assigned = match_one_to_one(predictions, pad_targets(labels, truth))
    for layer in range(2):
        for image, count in enumerate(counts):
            costs = [
                [
                    pair_cost(scores[label], box, true_box)
                    for scores, box in zip(logits[layer, image], boxes[layer, image], strict=True)
                ]
                for label, true_box in zip(labels[image], truth[image], strict=True)
            ]
            _, best = min(
                (math.fsum(row[query] for row, query in zip(costs, order, strict=True)), order)
                for order in permutations(range(5), count)
            )
            expected = [best.index(query) if query in best else BACKGROUND for query in range(5)]
            assert assigned[layer, image].tolist() == expected


def test_surplus_objects_go_unmatched():
    predictions = Predictions(torch.randn(1, 1, 2, 1), 0.1 + torch.rand(1, 1, 2, 4))
    targets = pad_targets([torch.zeros(5, dtype=torch.int64)], [random_corners(5)])
    assigned = match_one_to_one(predictions, targets)
    assert len(set(assigned.flatten().tolist()) - {BACKGROUND}) == 2


def test_an_object_takes_its_best_inner_positions_and_a_speck_takes_its_cell():
    anchors = ProposalHead(8, 1, [(8, 8)], 1).anchors
    truth = torch.tensor([[0.0, 0.0, 0.5, 0.5], [0.76, 0.76, 0.77, 0.77]])
    targets = pad_targets([torch.tensor([0, 0]), torch.tensor([]).long()], [truth, truth[:0]])
    boxes = torch.tensor([0.3, 0.3, 0.5, 0.5]).repeat(1, 2, 64, 1)
    boxes[:, :, 6 * 8 + 6, :2] = 0.8
    rising = torch.linspace(-3, 3, 64).view(1, 1, 64, 1).expand(1, 2, 64, 1)
    assigned = match_one_to_many(Predictions(rising, boxes), targets, anchors)[0]
    inner = [8 * row + column for row in range(4) for column in range(4)]
    assert (assigned[0] == 0).nonzero().flatten().tolist() == inner[-POSITIONS_PER_OBJECT:]
    assert (assigned[0] == 1).nonzero().flatten().tolist() == [6 * 8 + 6]
    assert (assigned[1] == BACKGROUND).all()
