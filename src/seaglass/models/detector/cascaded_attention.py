"""CG-Net's block (Eq. 1 and 2), after EfficientViT (Liu et al., 2023).

Attention stays inside windows, so its cost grows with the area and not with its square. Only the
depthwise convolutions carry information from one window to the next.
"""

from math import ceil

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.models.detector.convolution import ConvNorm, Residual

HEADS = 3
KEY_WIDTH = 16
LARGEST_WINDOW = 7
FEEDFORWARD_RATIO = 2


class CascadedGroupAttention(nn.Module):
    """Eq. 2. Each head attends over its own third of the channels plus the last head's output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.head_width = width // HEADS
        self.heads = nn.ModuleList(
            ConvNorm(self.head_width, 2 * KEY_WIDTH + self.head_width) for _ in range(HEADS)
        )
        self.projection = ConvNorm(width, width, gain=0.0)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, width, rows, columns) to the same."""
        outputs: list[Tensor] = []
        for head, group in zip(self.heads, features.split(self.head_width, dim=1), strict=True):
            outputs.append(attend_in_windows(head(group + outputs[-1] if outputs else group)))
        output: Tensor = self.projection(torch.cat(outputs, dim=1).relu())
        return output


def attend_in_windows(projected: Tensor) -> Tensor:
    """(batch, query + key + value channels, rows, columns) to the attended values' map."""
    channels, rows, columns = (int(size) for size in projected.shape[1:])
    value_width = channels - 2 * KEY_WIDTH
    down, across = ceil(rows / LARGEST_WINDOW), ceil(columns / LARGEST_WINDOW)
    high, wide = ceil(rows / down), ceil(columns / across)
    padding = (0, 0, 0, across * wide - columns, 0, down * high - rows)

    def to_windows(grid: Tensor, depth: int) -> Tensor:
        padded = F.pad(grid, padding) if any(padding) else grid
        windows = padded.reshape(-1, down, high, across, wide, depth).transpose(2, 3)
        return windows.reshape(-1, down * across, high * wide, depth)

    tokens = to_windows(projected.permute(0, 2, 3, 1), channels)
    query, key, value = tokens.split([KEY_WIDTH, KEY_WIDTH, value_width], dim=-1)
    logits = query @ key.transpose(2, 3) * KEY_WIDTH**-0.5
    if any(padding):
        inside = to_windows(projected.new_ones(1, rows, columns, 1), 1)
        logits = logits + inside.transpose(2, 3).log()
    attended = (logits.softmax(dim=-1) @ value).reshape(-1, down, across, high, wide, value_width)
    grid: Tensor = attended.transpose(2, 3).reshape(-1, down * high, across * wide, value_width)
    return grid[:, :rows, :columns].permute(0, 3, 1, 2)


def cascaded_group_block(width: int) -> nn.Module:
    """Eq. 1. It starts as the identity, so pretrained stages after it see what they expect."""

    def token_interaction() -> nn.Module:
        return Residual(ConvNorm(width, width, 3, groups=width, gain=0.0))

    def feedforward() -> nn.Module:
        hidden = FEEDFORWARD_RATIO * width
        return Residual(ConvNorm(width, hidden, relu=True), ConvNorm(hidden, width, gain=0.0))

    return nn.Sequential(
        token_interaction(),
        feedforward(),
        Residual(CascadedGroupAttention(width)),
        token_interaction(),
        feedforward(),
    )
