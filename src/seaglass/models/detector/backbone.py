"""CG-Net: convolutional stages, each followed by cascaded group attention blocks."""

from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from seaglass.models.detector.cascaded_attention import cascaded_group_block
from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.convolution import ConvNorm, Residual
from seaglass.models.detector.stages import build_stages
from seaglass.models.layers.standardise import Standardise

STRIDES = (8, 16, 32)


def plain_block(width: int) -> nn.Module:
    """Table 7's stand-in for a cascaded group block, with about as many parameters."""
    return Residual(
        ConvNorm(width, width // 2, 3, relu=True), ConvNorm(width // 2, width, 3, gain=0.0)
    )


class Backbone(nn.Module):
    """`stages` may be pretrained; `blocks` never are, and ResNet-18 has none."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.standardise = Standardise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.stages, stage_widths = build_stages(config)
        self.widths = stage_widths
        depths = (0, 0, 0)
        if config.backbone != "resnet18":
            self.widths = (*stage_widths[:2], config.sizes.last_width)
            depths = config.sizes.backbone_blocks
        block = cascaded_group_block if config.backbone == "cg-net" else plain_block
        self.blocks = nn.ModuleList()
        for inputs, width, depth in zip(stage_widths, self.widths, depths, strict=True):
            widen = nn.Identity() if inputs == width else ConvNorm(inputs, width)
            self.blocks.append(nn.Sequential(widen, *(block(width) for _ in range(depth))))

    def forward(self, images: Tensor) -> list[Tensor]:
        """(batch, 3, height, width) in 0..1 to one map at each of `STRIDES`."""
        features = self.standardise(images)
        maps = []
        for stage, blocks in zip(self.stages, self.blocks, strict=True):
            features = blocks(stage(features))
            maps.append(features)
        return maps
