"""Shifted attention windows (Swin; Liu et al., 2021) as tables of indices.

One gather through these tables pads, shifts and partitions a map, and drops its pruned tokens.
Attention is computed in equal tiles. A tile holds one window, or several that a mask keeps apart.
"""

import math

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape

MASKED = -1e4
"""An attention logit that softmax turns into zero. Minus infinity would give NaN on padding."""


def _tile_axis(length: int, window: int, shifted: bool) -> tuple[Tensor, Tensor]:
    """The coordinate and the window's number at each place of each tile, both (tiles, side).

    Padding has coordinates of `length` and above.
    """
    shift = window // 2 if shifted and length > window else 0
    tiles = math.ceil(length / window)
    if length**2 <= tiles * window**2:
        # A short axis costs less as one tile than as padded windows.
        coordinates = torch.arange(length).view(1, length)
    else:
        coordinates = torch.arange(tiles * window).roll(-shift).view(tiles, window)
    return coordinates, (coordinates - shift) // window


def _over_both_axes(rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    """Two (tiles, side) tables of single axes to two (tiles, places) tables of the whole map."""
    rows, columns = torch.broadcast_tensors(rows[:, None, :, None], columns[None, :, None, :])
    return rows.flatten(2).flatten(0, 1), columns.flatten(2).flatten(0, 1)


class Windows(nn.Module):
    """The windows of one size over a map whose tokens are numbered row by row.

    members: (tiles, places) the token at each place; padding repeats a real one.
    places: (tokens,) where each token lies in the flattened `members`.
    apart: (tiles, places, places) true where the key is padding or lies in another window.
    offsets: (places, places) each pair's row in a table of biases for offsets up to ± `reach`.
    """

    members: Tensor
    places: Tensor
    apart: Tensor
    offsets: Tensor

    def __init__(self, grid: Shape, size: int, shifted: bool, reach: int) -> None:
        super().__init__()
        height, width = grid
        rows, window_rows = _tile_axis(height, size, shifted)
        columns, window_columns = _tile_axis(width, size, shifted)
        y, x = _over_both_axes(rows, columns)
        window_y, window_x = _over_both_axes(window_rows, window_columns)

        real = (y < height) & (x < width)
        members = y.clamp_max(height - 1) * width + x.clamp_max(width - 1)
        places = torch.empty(height * width, dtype=torch.int64)
        places[members[real]] = real.flatten().nonzero().squeeze(1)
        together = (_differences(window_y) == 0) & (_differences(window_x) == 0)

        local_y, local_x = _over_both_axes(
            torch.arange(rows.shape[1])[None], torch.arange(columns.shape[1])[None]
        )
        down = _differences(local_y)[0].clamp(-reach, reach) + reach
        across = _differences(local_x)[0].clamp(-reach, reach) + reach

        self.register_buffer("members", members, persistent=False)
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("apart", ~(together & real[:, None, :]), persistent=False)
        self.register_buffer("offsets", down * (2 * reach + 1) + across, persistent=False)


def _differences(values: Tensor) -> Tensor:
    """(tiles, places) to (tiles, places, places): the query's value less the key's."""
    return values[:, :, None] - values[:, None, :]
