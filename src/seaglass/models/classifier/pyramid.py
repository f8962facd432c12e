"""The Transformer's pyramid: 1, 2 and 4 heads on its first three maps (section 2.3)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.stage import token_norm

HEADS = (1, 2, 4)
KEY_STRIDE = 32
"""Keys are averaged to this stride, so that attention over the whole image stays cheap."""


class Level(nn.Module):
    """Global attention on one map, then a depthwise convolution that shrinks it by `step`."""

    def __init__(
        self, config: ClassifierConfig, channels: int, heads: int, stride: int, step: int
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_width = config.sizes.pyramid_head_width
        self.width = self.heads * self.head_width
        self.key_step = KEY_STRIDE // stride
        self.reduce = nn.Linear(channels, self.width)
        self.norm = token_norm(config, self.width)
        self.query = nn.Linear(self.width, self.width)
        self.key = nn.Linear(self.width, self.width, bias=False)
        self.value = nn.Linear(self.width, self.width)
        kernel, padding = (step, 0) if step > 1 else (3, 1)
        self.depthwise = nn.Conv2d(self.width, self.width, kernel, step, padding, groups=self.width)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, channels, height, width) to (batch, `width`, height / step, width / step)."""
        tokens = self.norm(self.reduce(features.permute(0, 2, 3, 1)))
        pooled = F.avg_pool2d(tokens.permute(0, 3, 1, 2), self.key_step).permute(0, 2, 3, 1)
        queries = self._by_head(self.query(tokens))
        keys = self._by_head(self.key(pooled)) * self.head_width**-0.5
        attended = (queries @ keys.transpose(2, 3)).softmax(-1) @ self._by_head(self.value(pooled))
        tokens = tokens + attended.transpose(1, 2).reshape(tokens.shape)
        output: Tensor = self.depthwise(tokens.permute(0, 3, 1, 2))
        return output

    def _by_head(self, tokens: Tensor) -> Tensor:
        """(batch, height, width, channels) to (batch, heads, height · width, head width)."""
        return tokens.reshape(tokens.shape[0], -1, self.heads, self.head_width).transpose(1, 2)


class Pyramid(nn.Module):
    """The branch's maps, finest first, to a term for its last map. The term starts at zero."""

    def __init__(
        self, config: ClassifierConfig, widths: Sequence[int], strides: Sequence[int]
    ) -> None:
        super().__init__()
        levels = [
            Level(config, channels, heads, stride, strides[-1] // stride)
            for channels, heads, stride in zip(widths, HEADS, strides, strict=False)
        ]
        self.levels = nn.ModuleList(levels)
        self.pointwise = nn.Conv2d(sum(level.width for level in levels), widths[-1], 1, bias=False)
        nn.init.zeros_(self.pointwise.weight)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        levels = [level(features) for level, features in zip(self.levels, maps, strict=False)]
        merged: Tensor = self.pointwise(torch.cat(levels, dim=1))
        return merged
