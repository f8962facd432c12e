"""DySample (Eq. 3 and 4; Liu et al., 2023): upsampling by sampling at learned offsets."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.detector.grid import cell_centres

SCALE = 2
GROUPS = 4
SCOPE = 0.5


class DySample(nn.Module):
    """Doubles a map of a given shape. It starts with no offsets, as bilinear upsampling."""

    grid: Tensor
    cell: Tensor

    def __init__(self, width: int, shape: Shape) -> None:
        super().__init__()
        self.width = width
        self.shape = shape
        self.scope = nn.Conv2d(width, GROUPS * 2 * SCALE**2, 1, bias=False)
        self.offset = nn.Conv2d(width, GROUPS * 2 * SCALE**2, 1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        rows, columns = shape
        # grid_sample's coordinates span -1..1.
        grid = 2 * cell_centres(SCALE * rows, SCALE * columns) - 1
        self.register_buffer("grid", grid, persistent=False)
        self.register_buffer("cell", 2 / torch.tensor([columns, rows]), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """(batch, width, rows, columns) to (batch, width, 2 rows, 2 columns)."""
        rows, columns = self.shape
        offsets = SCOPE * self.scope(features).sigmoid() * self.offset(features)  # in input cells
        offsets = F.pixel_shuffle(offsets.float(), SCALE)
        offsets = offsets.reshape(-1, 2, SCALE * rows, SCALE * columns).permute(0, 2, 3, 1)
        # This is padding_mode="border", which is five times slower in ONNX Runtime.
        outermost = 1 - self.cell / 2
        sampled = F.grid_sample(
            features.float().reshape(-1, self.width // GROUPS, rows, columns),
            (self.grid + offsets * self.cell).clamp(-outermost, outermost),
            align_corners=False,
        )
        sampled = sampled.reshape(-1, self.width, SCALE * rows, SCALE * columns)
        return sampled.to(features.dtype, memory_format=torch.channels_last)
