"""Multi-scale deformable attention (Zhu et al., 2021), with offsets in units of a query's box."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POINTS = 4


class DeformableAttention(nn.Module):
    """Each head of a query takes a weighted mean of a few points on every map."""

    def __init__(self, width: int, heads: int, levels: int, *, project_values: bool) -> None:
        super().__init__()
        self.width = width
        self.heads = heads
        self.levels = levels
        self.value = nn.Conv2d(width, width, 1) if project_values else nn.Identity()
        self.offsets = nn.Linear(width, heads * levels * POINTS * 2)
        self.weights = nn.Linear(width, heads * levels * POINTS)
        self.output = nn.Linear(width, width)
        for parameter in (self.offsets.weight, *self.weights.parameters()):
            nn.init.zeros_(parameter)
        # Each head starts on its own ray from the box's centre, with its last point on the edge.
        angles = torch.arange(heads) * (2 * torch.pi / heads)
        rays = F.normalize(torch.stack([angles.cos(), angles.sin()], dim=-1), p=torch.inf)
        points = rays.view(heads, 1, 1, 2) * torch.arange(1, POINTS + 1).view(POINTS, 1)
        self.offsets.bias = nn.Parameter(points.expand(-1, levels, -1, -1).flatten())

    def forward(self, queries: Tensor, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        """(batch, queries, width) to the same.

        boxes: (batch, queries, 4) as centre and size. maps: (batch, width, rows, columns) each.
        """
        count = int(queries.shape[1])
        centres, extents = boxes[:, :, None, None].split(2, dim=-1)
        offsets = self.offsets(queries).float().view(-1, count, self.heads, self.levels * POINTS, 2)
        # grid_sample's coordinates span -1..1, so an offset of POINTS is half of the box.
        grids = (2 * centres - 1) + offsets * (extents / POINTS)
        grids = grids.transpose(1, 2).flatten(0, 1)
        samples = []
        for level, grid in zip(maps, grids.split(POINTS, dim=2), strict=True):
            rows, columns = int(level.shape[2]), int(level.shape[3])
            values = self.value(level).float().reshape(-1, self.width // self.heads, rows, columns)
            samples.append(F.grid_sample(values, grid, align_corners=False))
        logits = self.weights(queries).float().view(-1, count, self.heads, self.levels * POINTS)
        weights = logits.softmax(dim=-1).transpose(1, 2).flatten(0, 1)
        mean = (torch.cat(samples, dim=-1) * weights[:, None]).sum(dim=-1)
        output: Tensor = self.output(mean.view(-1, self.width, count).transpose(1, 2))
        return output
