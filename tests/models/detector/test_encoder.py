import math

import torch
import torch.nn.functional as F
from torch import nn

from seaglass.models.detector.convolution import fold_batch_norms
from seaglass.models.detector.dysample import DySample
from seaglass.models.detector.encoder import sine_positions
from seaglass.models.detector.repc3 import RepC3
from seaglass.models.detector.transformer import SelfAttention


def test_dysample_starts_as_bilinear_upsampling():
    features = torch.randn(2, 8, 3, 5)
    expected = F.interpolate(features, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(DySample(8, (3, 5))(features), expected)


def test_dysample_moves_one_group_by_the_offset_of_equation_3():
    upsampler = DySample(4, (4, 6))
    ramp = torch.arange(6.0).expand(1, 4, 4, 6)
    still = upsampler(ramp)
    with torch.no_grad():
        upsampler.offset.bias[:4] = 2.0  # the first group's x, at its four sub-pixels
    moved = (upsampler(ramp) - still)[0, :, :, 1:-2]
    torch.testing.assert_close(moved[0], torch.full_like(moved[0], 0.5 * 0.5 * 2.0))
    assert not moved[1:].any()


def test_repc3_folds_to_one_convolution_a_block():
    torch.manual_seed(0)
    block = RepC3(8, 4, depth=2)
    first, second = torch.randn(2, 3, 8, 5, 6)
    block(3 * first + 1, second)  # moves BatchNorm's statistics off their defaults
    expected = block.eval()(first, second)
    block.fold()
    fold_batch_norms(block)
    assert sum(isinstance(module, nn.Conv2d) for module in block.blocks.modules()) == 2
    torch.testing.assert_close(block(first, second), expected)


def test_self_attention_equals_the_one_in_torch():
    torch.manual_seed(0)
    ours = SelfAttention(16, heads=4)
    reference = nn.MultiheadAttention(16, 4, batch_first=True)
    reference.in_proj_weight.data = torch.cat([ours.query_key.weight, ours.value.weight])
    reference.in_proj_bias.data = torch.cat([ours.query_key.bias, ours.value.bias])
    reference.out_proj.load_state_dict(ours.output.state_dict())
    tokens, positions = torch.randn(2, 3, 5, 16)
    visible = torch.ones(5, 5, dtype=torch.bool).tril()
    expected, _ = reference(tokens + positions, tokens + positions, tokens, attn_mask=~visible)
    torch.testing.assert_close(ours(tokens, positions, visible), expected)


def test_positions_are_sines_and_cosines_of_the_cell():
    x, y = 2.5, 1.5
    expected = [
        wave(at / period) for at in (x, y) for wave in (math.sin, math.cos) for period in (1, 100)
    ]
    torch.testing.assert_close(sine_positions((2, 3), 8)[-1], torch.tensor(expected))
