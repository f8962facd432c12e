import pytest
import torch
import torch.nn.functional as F
from torch import nn

from seaglass.models.detector.backbone import Backbone
from seaglass.models.detector.cascaded_attention import (
    KEY_WIDTH,
    CascadedGroupAttention,
    attend_in_windows,
)
from seaglass.models.detector.config import DetectorConfig


def test_a_head_depends_on_its_own_channels_and_those_of_earlier_heads():
    torch.manual_seed(0)
    attention = CascadedGroupAttention(24).eval()
    attention.projection = nn.Identity()
    features = torch.randn(1, 24, 4, 4, requires_grad=True)
    reached = []
    for head in attention(features).chunk(3, dim=1):
        (gradient,) = torch.autograd.grad(head.sum(), features, retain_graph=True)
        reached.append([bool(group.any()) for group in gradient.chunk(3, dim=1)])
    assert reached == [[True, False, False], [True, True, False], [True, True, True]]


@pytest.mark.parametrize(
    ("shape", "window"), [((3, 5), (3, 5)), ((14, 12), (7, 6)), ((9, 16), (5, 6))]
)
def test_attention_equals_the_reference_in_each_window_and_ignores_padding(shape, window):
    torch.manual_seed(0)
    projected = torch.randn(2, 2 * KEY_WIDTH + 8, *shape)
    output = attend_in_windows(projected)
    for top in range(0, shape[0], window[0]):
        for left in range(0, shape[1], window[1]):
            part = (..., slice(top, top + window[0]), slice(left, left + window[1]))
            tokens = projected[part].flatten(2).transpose(1, 2)
            expected = F.scaled_dot_product_attention(*tokens.split(KEY_WIDTH, dim=-1))
            torch.testing.assert_close(output[part].flatten(2).transpose(1, 2), expected)


@pytest.mark.parametrize("kind", ["cg-net", "plain"])
def test_new_blocks_leave_the_pretrained_function_alone(kind):
    backbone = Backbone(DetectorConfig(backbone=kind))
    images = torch.rand(2, 3, 64, 96)
    maps = backbone(images)
    assert [level.shape[1:] for level in maps] == [(64, 8, 12), (96, 4, 6), (192, 2, 3)]
    torch.testing.assert_close(maps[1], backbone.stages[1](maps[0]))
