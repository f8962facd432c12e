"""RT-DETR's hybrid encoder (Zhao et al., 2024): attention on the coarsest map, then FPN and PAN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.detector.config import DetectorConfig, Sizes
from seaglass.models.detector.convolution import ConvNorm
from seaglass.models.detector.dysample import SCALE, DySample
from seaglass.models.detector.grid import cell_centres
from seaglass.models.detector.repc3 import RepC3
from seaglass.models.detector.transformer import SelfAttention, perceptron

LONGEST_PERIOD = 10_000


def sine_positions(shape: Shape, width: int) -> Tensor:
    """(rows × columns, width): sines and cosines of each cell's x and y."""
    rows, columns = shape
    cells = cell_centres(rows, columns).reshape(-1, 2, 1) * torch.tensor([[columns], [rows]])
    angles = cells * LONGEST_PERIOD ** -(torch.arange(width // 4) / (width // 4))
    return torch.cat([angles.sin(), angles.cos()], dim=-1).flatten(1)


class IntraScaleAttention(nn.Module):
    """AIFI: one Transformer layer over a map of a given shape."""

    positions: Tensor

    def __init__(self, sizes: Sizes, shape: Shape) -> None:
        super().__init__()
        self.map_shape = (sizes.width, *shape)
        self.attention = SelfAttention(sizes.width, sizes.heads)
        self.attention_norm = nn.LayerNorm(sizes.width)
        self.feedforward = perceptron(sizes.width, sizes.feedforward_width, sizes.width)
        self.feedforward_norm = nn.LayerNorm(sizes.width)
        self.register_buffer("positions", sine_positions(shape, sizes.width), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, width, rows, columns) to the same."""
        tokens = features.flatten(2).transpose(1, 2)
        tokens = self.attention_norm(tokens + self.attention(tokens, self.positions))
        output: Tensor = self.feedforward_norm(tokens + self.feedforward(tokens))
        return output.transpose(1, 2).reshape(-1, *self.map_shape)


class HybridEncoder(nn.Module):
    """`widths` and `shapes` describe the backbone's maps, finest first."""

    def __init__(
        self, config: DetectorConfig, widths: Sequence[int], shapes: Sequence[Shape]
    ) -> None:
        super().__init__()
        sizes = config.sizes
        width = sizes.width
        self.projections = nn.ModuleList(ConvNorm(inputs, width) for inputs in widths)
        self.attention = IntraScaleAttention(sizes, shapes[-1])
        self.laterals = nn.ModuleList()
        self.upsamplers = nn.ModuleList()
        self.top_down = nn.ModuleList()
        self.downsamplers = nn.ModuleList()
        self.bottom_up = nn.ModuleList()
        for coarse_shape in shapes[1:]:
            self.laterals.append(ConvNorm(width, width, relu=True))
            self.upsamplers.append(
                DySample(width, coarse_shape)
                if config.upsampler == "dysample"
                else nn.Upsample(scale_factor=SCALE)
            )
            self.top_down.append(RepC3(width, sizes.fusion_width, sizes.fusion_blocks))
            self.downsamplers.append(ConvNorm(width, width, 3, stride=SCALE, relu=True))
            self.bottom_up.append(RepC3(width, sizes.fusion_width, sizes.fusion_blocks))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        """The backbone's maps to maps of the same shapes and one width."""
        maps = [project(level) for project, level in zip(self.projections, features, strict=True)]
        maps[-1] = self.attention(maps[-1])
        for fine in reversed(range(len(maps) - 1)):
            maps[fine + 1] = self.laterals[fine](maps[fine + 1])
            maps[fine] = self.top_down[fine](self.upsamplers[fine](maps[fine + 1]), maps[fine])
        for fine in range(len(maps) - 1):
            reduced = self.downsamplers[fine](maps[fine])
            maps[fine + 1] = self.bottom_up[fine](reduced, maps[fine + 1])
        return maps
