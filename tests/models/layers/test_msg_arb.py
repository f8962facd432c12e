import numpy as np
import pytest
import torch
from scipy import ndimage
from torch import nn

from seaglass.models.layers.msg_arb import MsgArb, gradient_convolution


def block(gated=True, multi_scale=True):
    torch.manual_seed(0)
    return MsgArb(16, 16, gated=gated, multi_scale=multi_scale, depthwise=True).eval()


def test_the_gradient_kernels_start_as_sobel():
    image = torch.rand(9, 9)
    output = gradient_convolution(4)(image.expand(1, 4, 9, 9))[0].detach().numpy()
    for channel, axis in ((0, 1), (2, 0)):
        expected = ndimage.sobel(image.numpy(), axis, mode="constant") / 4
        np.testing.assert_allclose(output[channel], expected, atol=1e-6)


def test_each_group_answers_most_to_its_own_direction():
    y, x = torch.meshgrid(torch.arange(3.0), torch.arange(3.0), indexing="ij")
    ramps = torch.stack([x, (x - y) / 2**0.5, y, (x + y) / 2**0.5])
    responses = gradient_convolution(4)(ramps[:, None].expand(4, 4, 3, 3))[:, :, 1, 1]
    assert responses.argmax(1).tolist() == [0, 1, 2, 3]


def test_starts_as_the_identity():
    features = torch.randn(2, 16, 5, 7)
    assert torch.equal(block()(features), features)


@pytest.mark.parametrize(("multi_scale", "reach"), [(True, 3), (False, 1)])
def test_dilations_set_the_receptive_field(multi_scale, reach):
    layer = block(multi_scale=multi_scale)
    nn.init.normal_(layer.expand.weight)
    features = torch.randn(1, 16, 11, 11, requires_grad=True)
    layer(features)[0, :, 5, 5].sum().backward()
    seen = features.grad.abs().sum((0, 1, 2)).nonzero().flatten()
    assert seen.tolist() == list(range(5 - reach, 5 + reach + 1))


def test_the_gate_chooses_between_content_and_gradient():
    gated, plain = block(), block(gated=False)
    nn.init.dirac_(gated.expand.weight)
    plain.load_state_dict(gated.state_dict(), strict=False)
    features = torch.randn(2, 16, 5, 7)
    nn.init.constant_(gated.gate.bias, 100)
    torch.testing.assert_close(gated(features), plain(features))
    nn.init.constant_(gated.gate.bias, -100)
    edges = gradient_convolution(16)(gated.reduce(features))
    torch.testing.assert_close(gated(features), features + edges)
