import math

import torch
import torch.nn.functional as F
from torch import nn

from seaglass.models.layers.dyt import DyT, MapDyT


def test_starts_as_tanh_of_half_the_input():
    output = DyT(2)(torch.tensor([[1.0, -3.0]]))
    torch.testing.assert_close(output, torch.tensor([[math.tanh(0.5), math.tanh(-1.5)]]))


def calibrated():
    torch.manual_seed(0)
    tokens = 30 * torch.randn(4, 50, 64) + 10 * torch.randn(64)
    layer = DyT(64)
    nn.init.uniform_(layer.weight, 0.5, 2)
    nn.init.normal_(layer.bias)
    expected = F.layer_norm(tokens, (64,), layer.weight, layer.bias).detach()
    layer.calibrate(tokens)
    return layer, tokens, expected


def test_calibration_comes_close_to_layer_norm_at_a_scale_that_would_saturate():
    layer, tokens, expected = calibrated()
    assert (layer(tokens) - expected).std() < 0.2 * expected.std()


def test_hand_over_starts_at_layer_norm_and_never_reaches_evaluation():
    layer, tokens, expected = calibrated()
    layer.tanh_share = 0
    torch.testing.assert_close(layer(tokens), expected, atol=1e-4, rtol=1e-4)
    pure = layer.weight * torch.tanh(layer.alpha * tokens) + layer.bias
    torch.testing.assert_close(layer.eval()(tokens), pure)


def test_on_maps_it_takes_over_from_batch_norm_and_keeps_the_activation():
    torch.manual_seed(0)
    maps = 5 * torch.randn(4, 3, 6, 5) + torch.randn(3, 1, 1)
    expected = nn.BatchNorm2d(3)(maps).relu()
    layer = MapDyT(3, nn.ReLU())
    layer.calibrate(maps)
    torch.testing.assert_close(layer(maps), expected, atol=0.05, rtol=0)
    layer.tanh_share = 0
    torch.testing.assert_close(layer(maps), expected, atol=1e-4, rtol=0)


def test_calibration_on_constant_input_stays_finite():
    layer = DyT(4)
    layer.calibrate(torch.zeros(1, 4))
    assert all(tensor.isfinite().all() for tensor in layer.state_dict().values())
