"""The Transformer branch: a Swin hierarchy whose attention follows local sharpness."""

import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.pyramid import Pyramid
from seaglass.models.classifier.stage import Stage, token_norm
from seaglass.models.layers.blur_position import BlurPosition
from seaglass.models.layers.sharpness import at_stride

PATCH = 4


class PatchEmbedding(nn.Module):
    """(batch, 3, height, width) to (batch, height · width / stride², channels)."""

    def __init__(self, config: ClassifierConfig) -> None:
        super().__init__()
        self.shrink = config.sizes.token_stride // PATCH
        self.proj = nn.Conv2d(3, config.sizes.token_width, PATCH, PATCH)
        self.norm = token_norm(config, config.sizes.token_width)

    def forward(self, images: Tensor) -> Tensor:
        if self.shrink > 1:
            images = F.avg_pool2d(images, self.shrink)
        tokens: Tensor = self.norm(self.proj(images).permute(0, 2, 3, 1).flatten(1, 2))
        return tokens


class TransformerBranch(nn.Module):
    """Images and their `local_sharpness` to a map at each of `strides`, with `widths` channels."""

    def __init__(self, config: ClassifierConfig, shape: Shape) -> None:
        super().__init__()
        stages = [Stage(config, shape, index) for index in range(len(config.sizes.depths))]
        self.widths = [stage.channels for stage in stages]
        self.strides = [stage.stride for stage in stages]
        self.grids = [stage.grid for stage in stages]
        self.patch_embed = PatchEmbedding(config)
        self.position = BlurPosition(self.widths[0], self.grids[0]) if config.blur_pe else None
        self.layers = nn.ModuleList(stages)
        self.last_norm = token_norm(config, self.widths[-1])
        self.pyramid = Pyramid(config, self.widths, self.strides) if config.pyramid else None

    def forward(self, images: Tensor, sharpness: Tensor) -> list[Tensor]:
        tokens = self.patch_embed(images)
        if self.position is not None:
            tokens = tokens + self.position(1 - sharpness.mean((2, 3)))
        maps = []
        for index, stage in enumerate(self.layers):
            tokens = stage(tokens, at_stride(sharpness, self.strides[index]).flatten(1))
            if index == len(self.layers) - 1:
                tokens = self.last_norm(tokens)
            grid = tokens.reshape(-1, *self.grids[index], self.widths[index])
            maps.append(grid.permute(0, 3, 1, 2))
        if self.pyramid is not None:
            maps[-1] = maps[-1] + self.pyramid(maps)
        return maps
