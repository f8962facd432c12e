"""IoU-aware query selection: every position proposes a box, and the best seed the decoder.

The scores are IoU-aware because the loss trains them towards the IoU of their boxes.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.detector.grid import cell_centres
from seaglass.models.detector.transformer import box_head, class_head

ANCHOR_REACH = 2.0
"""Cells from a position to each edge of its initial box."""
LARGEST_LOG_SCALE = 5.0


class ProposalHead(nn.Module):
    """`anchors` is (positions, 4): each position's x and y, and the width and height of a cell."""

    anchors: Tensor

    def __init__(self, width: int, classes: int, shapes: Sequence[Shape], queries: int) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))
        self.class_head = class_head(width, classes)
        self.box_head = box_head(width)
        levels = []
        for rows, columns in shapes:
            centres = cell_centres(rows, columns).flatten(0, 1)
            cell = 1 / torch.tensor([columns, rows])
            levels.append(torch.cat([centres, cell.expand_as(centres)], dim=1))
        self.register_buffer("anchors", torch.cat(levels), persistent=False)
        self.queries = min(queries, len(self.anchors))

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Tokens (batch, positions, width) and their logits (batch, positions, classes)."""
        positions = torch.cat([level.flatten(2).transpose(1, 2) for level in maps], dim=1)
        tokens = self.embedding(positions)
        return tokens, self.class_head(tokens).float()

    def boxes(self, tokens: Tensor, anchors: Tensor) -> Tensor:
        """(batch, tokens, 4) as centre and size, from predicted distances to the four edges."""
        centres, cells = anchors.split(2, dim=-1)
        scales = self.box_head(tokens).float().clamp(-LARGEST_LOG_SCALE, LARGEST_LOG_SCALE).exp()
        before, after = scales.split(2, dim=-1)
        reach = ANCHOR_REACH * cells
        return torch.cat([centres + reach * (after - before) / 2, reach * (after + before)], dim=-1)

    def select(self, tokens: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The best tokens (batch, queries, width) and their boxes (batch, queries, 4)."""
        best = logits.amax(dim=-1).topk(self.queries, dim=1).indices
        chosen = tokens.gather(1, best[..., None].expand(-1, -1, int(tokens.shape[2])))
        with torch.no_grad():
            return chosen, self.boxes(chosen, self.anchors[best])
