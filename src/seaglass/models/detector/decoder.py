"""The deformable decoder, which refines each query's box layer by layer."""

import torch
from torch import Tensor, nn

from seaglass.models.detector.config import Sizes
from seaglass.models.detector.deformable_attention import DeformableAttention
from seaglass.models.detector.predictions import Predictions
from seaglass.models.detector.transformer import SelfAttention, box_head, class_head, perceptron

STEP_SCALE = 0.25
LARGEST_STEP = 2.0


def refine(boxes: Tensor, steps: Tensor) -> Tensor:
    """Shift (..., 4) boxes in units of their own size, and scale them by an exponential."""
    centres, extents = boxes.split(2, dim=-1)
    shift, growth = (STEP_SCALE * steps.float()).clamp(-LARGEST_STEP, LARGEST_STEP).split(2, -1)
    return torch.cat([centres + shift * extents, extents * growth.exp()], dim=-1)


class DecoderLayer(nn.Module):
    """Attention among the queries, attention to the maps, and a feed-forward network."""

    def __init__(self, sizes: Sizes, levels: int) -> None:
        super().__init__()
        self.self_attention = SelfAttention(sizes.width, sizes.heads)
        self.self_norm = nn.LayerNorm(sizes.width)
        self.cross_attention = DeformableAttention(
            sizes.width, sizes.heads, levels, project_values=sizes.project_values
        )
        self.cross_norm = nn.LayerNorm(sizes.width)
        self.feedforward = perceptron(sizes.width, sizes.feedforward_width, sizes.width)
        self.feedforward_norm = nn.LayerNorm(sizes.width)

    def forward(
        self,
        queries: Tensor,
        positions: Tensor,
        boxes: Tensor,
        maps: list[Tensor],
        visible: Tensor | None,
    ) -> Tensor:
        queries = self.self_norm(queries + self.self_attention(queries, positions, visible))
        queries = self.cross_norm(queries + self.cross_attention(queries + positions, boxes, maps))
        output: Tensor = self.feedforward_norm(queries + self.feedforward(queries))
        return output


class Decoder(nn.Module):
    def __init__(self, sizes: Sizes, classes: int, levels: int) -> None:
        super().__init__()
        depth = range(sizes.decoder_layers)
        self.project_values = sizes.project_values
        self.position = perceptron(4, 2 * sizes.width, sizes.width)
        self.layers = nn.ModuleList(DecoderLayer(sizes, levels) for _ in depth)
        self.class_heads = nn.ModuleList(class_head(sizes.width, classes) for _ in depth)
        self.box_heads = nn.ModuleList(box_head(sizes.width) for _ in depth)

    def forward(
        self, queries: Tensor, boxes: Tensor, maps: list[Tensor], visible: Tensor | None = None
    ) -> Predictions:
        """Every layer's predictions, from queries (batch, queries, width) and their boxes.

        visible: (batch, 1, queries, queries), true where the row's query may see the column's.
        """
        if not self.project_values:
            # All layers sample the same values: lay them out for grid_sample only once.
            maps = [level.contiguous().float() for level in maps]
        logits = []
        refined = []
        attached = boxes
        for layer, classify, locate in zip(
            self.layers, self.class_heads, self.box_heads, strict=True
        ):
            queries = layer(queries, self.position(boxes), boxes, maps, visible)
            steps = locate(queries)
            logits.append(classify(queries).float())
            # DINO's "look forward twice": a layer's loss reaches the step before it, and no more.
            refined.append(refine(attached, steps))
            attached = refine(boxes, steps) if self.training else refined[-1]
            boxes = attached.detach()
        return Predictions(torch.stack(logits), torch.stack(refined))
