"""Positions on a feature map."""

import torch
from torch import Tensor


def cell_centres(rows: int, columns: int) -> Tensor:
    """(rows, columns, 2): each cell's x and y, in shares of the map's size."""
    x = (torch.arange(columns) + 0.5) / columns
    y = (torch.arange(rows) + 0.5) / rows
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)
