"""Window attention that follows local sharpness (blur classifier, section 2.3 and Eq. 5).

Adaptive windows blend two sizes, so they cost more than a fixed window, not less as the paper says.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.layers.token_pruning import Selection, take_rows
from seaglass.models.layers.windows import MASKED, Windows

REACH = 6
"""The largest offset with a bias of its own, as in Swin's windows of 7. Longer ones share it."""
BIAS_SPREAD = 0.02
TEMPERATURE_BOUND = 0.5
INITIAL_SENSITIVITY = -1.5


class BlurTemperature(nn.Module):
    """LS-SA's σ, within 1 ± 0.5 and lower where the image is sharp, and its head weights α."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.sensitivity = nn.Parameter(torch.full((heads,), INITIAL_SENSITIVITY))
        self.head_weights = nn.Parameter(torch.ones(heads))

    def forward(self, sharpness: Tensor) -> Tensor:
        """(batch, tokens) to σ, (batch, tokens, heads)."""
        swing = TEMPERATURE_BOUND * self.sensitivity.sigmoid()
        return 1 + swing * (1 - 2 * sharpness[..., None])


class LocalAttention(nn.Module):
    """Attention in windows of one size, or of two: sharp tokens lean on the first, the smaller."""

    def __init__(
        self,
        channels: int,
        heads: int,
        grid: Shape,
        sizes: Sequence[int],
        shifted: bool,
        sensitive: bool,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = channels // heads
        self.qkv = nn.Linear(channels, 3 * channels)
        self.proj = nn.Linear(channels, channels)
        self.relative_position_bias_table = nn.Parameter(
            BIAS_SPREAD * torch.randn((2 * REACH + 1) ** 2, heads)
        )
        self.temperature = BlurTemperature(heads) if sensitive else None
        if max(grid) <= sizes[0]:
            sizes = sizes[:1]
        self.narrow = Windows(grid, sizes[0], shifted, REACH)
        self.wide = Windows(grid, sizes[1], shifted, REACH) if len(sizes) > 1 else None

    def forward(self, tokens: Tensor, sharpness: Tensor, selection: Selection | None) -> Tensor:
        """(batch, tokens, channels) and (batch, tokens); only the kept ones, given a selection."""
        # Three products cost the same as one, and need no slicing of the result.
        queries, keys, values = (
            nn.functional.linear(tokens, weight, bias)
            for weight, bias in zip(self.qkv.weight.chunk(3), self.qkv.bias.chunk(3), strict=True)
        )
        if self.temperature is None:
            queries = queries * self.head_width**-0.5
        else:
            queries = self._by_head(queries, self.head_width**-0.5 / self.temperature(sharpness))

        attended = self._attend(queries, keys, values, self.narrow, selection)
        if self.wide is not None:
            widely = self._attend(queries, keys, values, self.wide, selection)
            attended = widely + sharpness[..., None].to(widely.dtype) * (attended - widely)

        weight = self.proj.weight
        if self.temperature is not None:
            weight = self._by_head(weight, self.temperature.head_weights)
        return nn.functional.linear(attended, weight, self.proj.bias)

    def _by_head(self, features: Tensor, factors: Tensor) -> Tensor:
        """Multiply (..., channels) by (..., heads)."""
        split = features.reshape(*features.shape[:-1], self.heads, self.head_width)
        return (split * factors[..., None].to(features.dtype)).flatten(-2)

    def _attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        windows: Windows,
        selection: Selection | None,
    ) -> Tensor:
        tiles, size = windows.members.shape
        members = windows.members.view(1, -1)
        rows, places = members, windows.places[None]
        if selection is not None:
            rows, places = selection.rows[:, members[0]], windows.places[selection.kept]

        def tiled(features: Tensor) -> Tensor:
            """(batch, tokens, channels) to (batch, tiles, heads, places, head width)."""
            taken = take_rows(features, rows)
            return taken.view(-1, tiles, size, self.heads, self.head_width).transpose(2, 3)

        bias = self.relative_position_bias_table.T[:, windows.offsets]
        logits = tiled(queries) @ tiled(keys).transpose(3, 4)
        logits += (bias + MASKED * windows.apart[:, None]).to(logits.dtype)
        if selection is not None:
            logits += selection.key_logits()[:, windows.members][:, :, None, None].to(logits.dtype)
        attended = (logits.softmax(-1) @ tiled(values)).transpose(2, 3)
        return take_rows(attended.reshape(-1, tiles * size, self.heads * self.head_width), places)
