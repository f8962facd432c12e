import pytest
import torch
from timm.models.swin_transformer import SwinTransformerBlock
from torch import nn

from seaglass.models.layers.local_attention import BlurTemperature, LocalAttention
from seaglass.models.layers.token_pruning import TokenPruning, take_rows

CHANNELS, HEADS = 8, 2


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def attention(grid, sizes, shifted=False, sensitive=False, like=None):
    layer = LocalAttention(CHANNELS, HEADS, grid, sizes, shifted, sensitive)
    if like is not None:
        layer.load_state_dict(like.state_dict(), strict=False)
    return layer


def dense(layer, tokens, allowed, query_scale=1.0):
    """torch's own attention with the layer's weights; allowed: (tokens, tokens)."""
    reference = nn.MultiheadAttention(CHANNELS, HEADS, batch_first=True)
    scale = torch.tensor([query_scale, 1, 1]).repeat_interleave(CHANNELS)
    reference.in_proj_weight = nn.Parameter(layer.qkv.weight * scale[:, None])
    reference.in_proj_bias = nn.Parameter(layer.qkv.bias * scale)
    reference.out_proj.load_state_dict(layer.proj.state_dict())
    return reference(tokens, tokens, tokens, attn_mask=~allowed)[0]


def same_window(grid, size, shift=0):
    places = torch.cartesian_prod(torch.arange(grid[0]), torch.arange(grid[1]))
    windows = (places - shift) // size
    return (windows[:, None] == windows[None]).all(2)


@pytest.mark.parametrize("shifted", [False, True])
def test_fixed_windows_equal_timms_swin(shifted):
    swin = SwinTransformerBlock(CHANNELS, (14, 21), HEADS, shift_size=3 * shifted)
    nn.init.normal_(swin.attn.relative_position_bias_table)
    maps = torch.randn(2, 14, 21, CHANNELS)
    layer = attention((14, 21), [7], shifted, like=swin.attn)
    output = layer(maps.flatten(1, 2), torch.rand(2, 14 * 21), None)
    torch.testing.assert_close(output, swin._attn(maps).flatten(1, 2))


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize(("grid", "size"), [((8, 12), 7), ((17, 24), 11), ((18, 33), 16)])
def test_padding_is_masked(grid, size, shifted):
    layer = attention(grid, [size], shifted)
    nn.init.zeros_(layer.relative_position_bias_table)
    tokens = torch.randn(2, grid[0] * grid[1], CHANNELS)
    expected = dense(layer, tokens, same_window(grid, size, shifted * (size // 2)))
    torch.testing.assert_close(layer(tokens, torch.rand(tokens.shape[:2]), None), expected)


def test_sharp_tokens_use_the_narrow_window_and_blurred_ones_the_wide():
    grid = (12, 16)
    adaptive = attention(grid, [7, 11])
    tokens = torch.randn(1, 192, CHANNELS)
    sharpness = (torch.rand(1, 192) < 0.5).float()
    narrow, wide = (
        attention(grid, [size], like=adaptive)(tokens, sharpness, None) for size in (7, 11)
    )
    expected = torch.where(sharpness[..., None] == 1, narrow, wide)
    torch.testing.assert_close(adaptive(tokens, sharpness, None), expected)
    assert not torch.allclose(narrow, wide, atol=1e-3)


@pytest.mark.parametrize(("sharpness", "sigma"), [(1.0, 0.75), (0.5, 1.0), (0.0, 1.25)])
def test_ls_sa_divides_the_logits_by_a_temperature_that_rises_with_blur(sharpness, sigma):
    layer = attention((4, 4), [7], sensitive=True)
    nn.init.zeros_(layer.relative_position_bias_table)
    nn.init.zeros_(layer.temperature.sensitivity)
    tokens = 3 * torch.randn(1, 16, CHANNELS)
    expected = dense(layer, tokens, same_window((4, 4), 7), query_scale=1 / sigma)
    torch.testing.assert_close(layer(tokens, torch.full((1, 16), sharpness), None), expected)


def test_the_temperature_is_bounded():
    temperature = BlurTemperature(1)
    nn.init.constant_(temperature.sensitivity, 100)
    assert temperature(torch.tensor([[1.0, 0.0]])).flatten().tolist() == [0.5, 1.5]


def test_a_head_with_no_weight_is_silent():
    layer = attention((4, 4), [7], sensitive=True)
    inputs = torch.randn(1, 16, CHANNELS), torch.rand(1, 16), None
    with torch.no_grad():
        layer.temperature.head_weights[1] = 0
        silenced = layer(*inputs)
        layer.temperature.head_weights[1] = 1
        layer.proj.weight[:, CHANNELS // HEADS :] = 0
    torch.testing.assert_close(silenced, layer(*inputs))


def test_pruned_tokens_are_neither_queries_nor_keys():
    grid = (9, 16)
    layer = attention(grid, [7], shifted=True)
    nn.init.zeros_(layer.relative_position_bias_table)
    tokens, sharpness = torch.randn(2, 144, CHANNELS), torch.rand(2, 144)
    selection = TokenPruning(CHANNELS, learned=False)(tokens, sharpness, 90)
    kept = take_rows(tokens, selection.kept)
    output = layer(kept, sharpness[:, :90], selection)
    for image, numbers in enumerate(selection.kept):
        allowed = same_window(grid, 7, 3)[numbers][:, numbers]
        torch.testing.assert_close(output[image], dense(layer, kept[image], allowed))
