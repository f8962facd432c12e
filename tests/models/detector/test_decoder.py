import math

import torch
from torch import nn

from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.decoder import STEP_SCALE, refine
from seaglass.models.detector.deformable_attention import DeformableAttention
from seaglass.models.detector.network import Detector
from seaglass.models.detector.predictions import NoisyQueries
from seaglass.models.detector.proposals import ProposalHead


def coordinate_map(rows, columns):
    """Four heads of two channels, which hold each cell's own x and y."""
    x = ((torch.arange(columns) + 0.5) / columns).expand(rows, columns)
    y = ((torch.arange(rows) + 0.5) / rows)[:, None].expand(rows, columns)
    return torch.stack([x, y]).repeat(4, 1, 1)[None]


def test_deformable_heads_sample_along_their_rays_in_units_of_the_box():
    attention = DeformableAttention(8, heads=4, levels=2, project_values=False)
    attention.output = nn.Identity()
    box = torch.tensor([[[0.5, 0.4, 0.4, 0.2]]])
    output = attention(torch.randn(1, 1, 8), box, [coordinate_map(8, 12), coordinate_map(4, 6)])
    reach = (1 + 2 + 3 + 4) / 4 / 4  # the mean of the points, as a share of half the box
    rays = torch.tensor([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    expected = torch.tensor([0.5, 0.4]) + reach * rays * torch.tensor([0.2, 0.1])
    torch.testing.assert_close(output.view(4, 2), expected)


def test_selection_takes_the_best_positions_with_boxes_centred_on_them():
    head = ProposalHead(8, classes=2, shapes=[(4, 8), (2, 4)], queries=2)
    tokens = torch.randn(1, 40, 8)
    logits = torch.zeros(1, 40, 2)
    logits[0, 10, 0], logits[0, 39, 1] = 1.0, 2.0
    chosen, boxes = head.select(tokens, logits)
    assert torch.equal(chosen, tokens[:, [39, 10]])
    expected = [[3.5 / 4, 1.5 / 2, 4 / 4, 4 / 2], [2.5 / 8, 1.5 / 4, 4 / 8, 4 / 4]]
    torch.testing.assert_close(boxes[0], torch.tensor(expected))


def test_refinement_is_relative_to_the_box():
    steps = torch.tensor([0.5, -1.0, math.log(2), 0.0]) / STEP_SCALE
    refined = refine(torch.tensor([0.5, 0.5, 0.2, 0.1]), steps)
    torch.testing.assert_close(refined, torch.tensor([0.6, 0.4, 0.4, 0.1]))


def test_noisy_queries_leak_neither_to_real_ones_nor_to_other_groups():
    torch.manual_seed(0)
    detector = Detector(DetectorConfig(preset="tiny"), 3, (64, 64)).eval()
    images = torch.rand(1, 3, 64, 64)
    boxes = torch.rand(1, 4, 4)
    groups = torch.tensor([[0, 0, 1, 1]])
    first, second = (
        detector.training_output(images, NoisyQueries(torch.tensor([labels]), boxes, groups))
        for labels in ([0, 1, 2, 0], [0, 1, 2, 1])
    )
    torch.testing.assert_close(first.decoded.logits, detector(images).logits)
    changed = (first.denoised.logits != second.denoised.logits).any(dim=-1)
    assert changed[-1, 0].tolist() == [False, False, True, True]
