import math

import pytest
import torch
from torch import nn

from seaglass.models.layers.blur_position import BlurPosition


def test_starts_at_zero():
    assert not BlurPosition(8, (4, 6))(torch.rand(2, 1)).any()


def test_is_a_sinusoid_across_times_a_gaussian_down():
    position = BlurPosition(8, (4, 6))
    nn.init.constant_(position.strengths.bias, 2)
    encoding = position(torch.rand(1, 1)).view(4, 6, 8)
    # Row 3 is at 7/8 of the height; channel 1 starts centred at 3/8, with a spread of 1/4.
    expected = 2 * math.sin(5 / 10_000 ** (1 / 8)) * math.exp(-(2**2) / 2)
    assert encoding[3, 5, 1].item() == pytest.approx(expected, rel=1e-5)


def test_blur_rescales_each_channel_and_moves_nothing():
    torch.manual_seed(0)
    position = BlurPosition(8, (4, 6))
    nn.init.normal_(position.strengths.weight)
    sharp, blurred = position(torch.tensor([[0.1], [0.9]]))
    assert not torch.allclose(sharp, blurred)
    torch.testing.assert_close(blurred, sharp * blurred[1] / sharp[1])
