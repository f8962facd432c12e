import copy

import pytest
import torch
from torch import nn

from seaglass.models.layers.full_precision import Float32Conv, spare_from_bf16


def test_plain_convolutions_and_fast_depthwise_ones_are_left_alone():
    network = nn.Sequential(
        nn.Conv2d(4, 4, 5, groups=4),
        nn.Conv2d(4, 4, 3, stride=2, groups=4),
        nn.Conv2d(4, 4, 3, groups=4),
        nn.Conv2d(4, 4, 5),
    )
    spare_from_bf16(network)
    assert [isinstance(layer, Float32Conv) for layer in network] == [True, True, False, False]


def test_under_autocast_it_gives_the_rounded_fp32_result():
    plain = nn.Conv2d(4, 4, 5, groups=4)
    fast = copy.deepcopy(plain)
    spare_from_bf16(fast)
    features = torch.randn(2, 4, 8, 8).bfloat16()
    expected = plain(features.float()).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(fast(features), expected)


@pytest.mark.parametrize("groups", [1, 24])
@pytest.mark.parametrize("dilation", [2, 3])
def test_a_dilated_layer_learns_from_the_right_gradient(groups, dilation):
    torch.manual_seed(0)
    plain = nn.Conv2d(24, 24, 3, padding=dilation, dilation=dilation, groups=groups)
    spared = copy.deepcopy(plain)
    spare_from_bf16(spared)
    features = torch.randn(4, 24, 20, 32).to(torch.bfloat16, memory_format=torch.channels_last)
    plain(features.float()).square().sum().backward()
    with torch.autocast("cpu", torch.bfloat16):
        output = spared(features)
    output.float().square().sum().backward()
    assert (spared.weight.grad - plain.weight.grad).norm() < 0.01 * plain.weight.grad.norm()


def test_a_frozen_layer_computes_as_a_plain_one_does():
    plain = nn.Conv2d(4, 4, 5, groups=4).requires_grad_(False)
    fast = copy.deepcopy(plain)
    spare_from_bf16(fast)
    features = torch.randn(2, 4, 8, 8).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(fast(features), plain(features))
