"""One stage of the Transformer branch. Parameters carry timm's Swin names, to load its weights."""

import math

from timm.layers.mlp import Mlp
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.layers.dyt import DyT
from seaglass.models.layers.local_attention import LocalAttention
from seaglass.models.layers.token_pruning import Selection, TokenPruning, take_rows

MLP_RATIO = 4


def token_norm(config: ClassifierConfig, channels: int) -> nn.Module:
    return DyT(channels) if config.dyt else nn.LayerNorm(channels)


class Block(nn.Module):
    """Window attention and an MLP, both residual, on (batch, tokens, channels)."""

    def __init__(self, config: ClassifierConfig, channels: int, attention: LocalAttention) -> None:
        super().__init__()
        self.norm1 = token_norm(config, channels)
        self.attn = attention
        self.norm2 = token_norm(config, channels)
        self.mlp = Mlp(channels, MLP_RATIO * channels)
        # A block that gets no pretrained weights starts as the identity.
        for parameter in (*self.attn.proj.parameters(), *self.mlp.fc2.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, tokens: Tensor, sharpness: Tensor, selection: Selection | None) -> Tensor:
        tokens = tokens + self.attn(self.norm1(tokens), sharpness, selection)
        output: Tensor = tokens + self.mlp(self.norm2(tokens))
        return output


class PatchMerging(nn.Module):
    """(batch, 4 · tokens, channels / 2) to (batch, tokens, channels) on `grid`."""

    def __init__(self, config: ClassifierConfig, channels: int, grid: Shape) -> None:
        super().__init__()
        self.grid = grid
        self.norm = token_norm(config, 2 * channels)
        self.reduction = nn.Linear(2 * channels, channels, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        height, width = self.grid
        channels = self.reduction.out_features
        squares = tokens.reshape(-1, 2, 2 * width, channels // 2).transpose(1, 2)
        merged: Tensor = self.reduction(
            self.norm(squares.reshape(-1, height * width, 2 * channels))
        )
        return merged


class Stage(nn.Module):
    """Halves the map, unless it is the first, and runs its blocks on the tokens that it keeps.

    Pruned tokens pass unchanged, so the next stage gets a whole map and chooses afresh.
    """

    def __init__(self, config: ClassifierConfig, shape: Shape, index: int) -> None:
        super().__init__()
        sizes = config.sizes
        self.stride = sizes.token_stride << index
        self.channels = sizes.token_width << index
        self.grid = (shape[0] // self.stride, shape[1] // self.stride)
        self.downsample = PatchMerging(config, self.channels, self.grid) if index else nn.Identity()

        windows = [config.window]
        if config.adaptive_windows and self.stride >= sizes.adaptive_stride:
            windows.append(config.wide_window)
        heads = self.channels // sizes.head_width
        self.blocks = nn.ModuleList()
        for number in range(sizes.depths[index]):
            shifted = number % 2 == 1
            attention = LocalAttention(
                self.channels, heads, self.grid, windows, shifted, config.ls_sa
            )
            self.blocks.append(Block(config, self.channels, attention))

        share = config.pruning_share * (index + 1) / len(sizes.depths)
        self.pruned = 0 if config.pruning == "none" else math.floor(share * math.prod(self.grid))
        learned = config.pruning == "learned"
        self.pruning = TokenPruning(self.channels, learned) if self.pruned else None
        self.pruning_ramp = 1.0

    def forward(self, tokens: Tensor, sharpness: Tensor) -> Tensor:
        """The previous stage's tokens and (batch, tokens) to (batch, tokens, channels)."""
        tokens = self.downsample(tokens)
        if self.pruning is None:
            return self._transform(tokens, sharpness, None)
        # At least one token is always pruned, which keeps the scorer in the graph.
        pruned = max(round(self.pruned * self.pruning_ramp), 1) if self.training else self.pruned
        selection: Selection = self.pruning(tokens, sharpness, math.prod(self.grid) - pruned)
        kept = take_rows(tokens, selection.kept)
        transformed = self._transform(kept, sharpness.gather(1, selection.kept), selection)
        return selection.merge(tokens, transformed - kept)

    def _transform(self, tokens: Tensor, sharpness: Tensor, selection: Selection | None) -> Tensor:
        for block in self.blocks:
            tokens = block(tokens, sharpness, selection)
        return tokens
