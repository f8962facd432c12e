"""The whole classifier (Figure 2): two branches, their fusion and an angular head."""

from typing import NamedTuple

from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.errors import InputError
from seaglass.models.classifier.cnn import CnnBranch
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.fusion import STRIDE, Fusion
from seaglass.models.classifier.restoration import RestorationDecoder
from seaglass.models.classifier.stage import Stage
from seaglass.models.classifier.transformer import TransformerBranch
from seaglass.models.layers.angular_margin import AngularHead
from seaglass.models.layers.dyt import DyT
from seaglass.models.layers.full_precision import spare_from_bf16
from seaglass.models.layers.sharpness import local_sharpness
from seaglass.models.layers.standardise import Standardise

PRUNING_STEPS = 4
"""Pruning grows in a few steps, because CPU kernels are compiled and kept for each new shape."""


class Encoding(NamedTuple):
    """features: (batch, width) in fp32, for the head. cnn_maps: for the restoration decoder."""

    features: Tensor
    cnn_maps: list[Tensor]


class BlurClassifier(nn.Module):
    """(batch, 3, height, width) in 0..1, at the given shape, to logits (batch, classes)."""

    def __init__(self, config: ClassifierConfig, classes: int, shape: Shape) -> None:
        super().__init__()
        if any(side < STRIDE or side % STRIDE for side in shape):
            raise InputError(
                f"The classifier cannot take {shape[0]}×{shape[1]} images: "
                f"set each side of data.image_size to a multiple of {STRIDE}."
            )
        self.standardise = Standardise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.cnn = CnnBranch(config) if config.cnn else None
        self.transformer = TransformerBranch(config, shape) if config.transformer else None
        widths = [branch.widths for branch in (self.cnn, self.transformer) if branch is not None]
        self.fusion = Fusion(config, *widths) if len(widths) > 1 else None
        self.head = AngularHead(self.fusion.width if self.fusion else widths[0][-1], classes)
        self.decoder = RestorationDecoder(widths[0]) if config.restoration else None
        spare_from_bf16(self)

    def encode(self, images: Tensor) -> Encoding:
        standard = self.standardise(images)
        cnn_maps = [] if self.cnn is None else self.cnn(standard)
        if self.transformer is None:
            last = cnn_maps[-1]
        else:
            sharpness = local_sharpness(images)
            maps = self.transformer(standard, sharpness)
            last = maps[-1] if self.fusion is None else self.fusion(cnn_maps, maps, sharpness)
        return Encoding(last.float().mean((2, 3)), cnn_maps)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encode(images).features)
        return logits

    def hand_over(self, share: float) -> None:
        """Train as the pretrained network (0), with DyT and full pruning (1), or in between."""
        for module in self.modules():
            if isinstance(module, DyT):
                module.tanh_share = share
            elif isinstance(module, Stage):
                module.pruning_ramp = int(share * PRUNING_STEPS) / PRUNING_STEPS
