import torch
from torch import nn

from seaglass.models.layers.cbam import Cbam


def test_starts_as_the_identity():
    features = torch.randn(2, 32, 3, 4)
    assert torch.equal(Cbam(32)(features), features)


def test_channels_are_weighted_by_their_mean_and_peak():
    cbam = Cbam(1)
    nn.init.ones_(cbam.squeeze.weight)
    nn.init.zeros_(cbam.squeeze.bias)
    nn.init.constant_(cbam.excite.weight, 0.1)
    features = torch.tensor([[[[1.0, 5.0]]]])
    weight = 2 * torch.tensor(0.1 * 3 + 0.1 * 5).sigmoid()
    torch.testing.assert_close(cbam(features), weight * features)


def test_places_are_weighted_by_their_mean_and_peak():
    cbam = Cbam(2)
    with torch.no_grad():
        cbam.spatial.weight[0, :, 3, 3] = torch.tensor([1.0, -0.5])
    features = torch.tensor([[[[1.0, 0.0]], [[3.0, -4.0]]]])
    weights = 2 * torch.tensor([2 - 0.5 * 3, -2 - 0.5 * 0]).sigmoid()
    torch.testing.assert_close(cbam(features), weights * features)
