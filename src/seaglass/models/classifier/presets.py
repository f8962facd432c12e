"""The sizes of the classifier."""

from dataclasses import dataclass
from typing import Literal

PresetName = Literal["tiny", "small", "paper"]


@dataclass(frozen=True)
class Preset:
    """Widths, depths and sources of pretrained weights.

    cnn: the timm model whose stages form the CNN branch.
    cnn_widths: replaces the widths of a ResNet's stages, which leaves it with no weights to load.
    arb_widths: the bottleneck of the MSG-ARB at strides 8, 16 and 32.
    swin: the timm model that starts the Transformer branch, if any.
    token_stride: the first stage's stride. At 8 the Transformer reads the image at half size.
    token_width: channels of the first stage; each later stage has twice as many.
    head_width: channels of an attention head.
    depths: blocks in each Transformer stage.
    adaptive_stride: the first stride at which windows adapt; wide ones cost most on fine maps.
    """

    cnn: str
    cnn_widths: tuple[int, ...] | None
    arb_widths: tuple[int, int, int]
    swin: str | None
    token_stride: int
    token_width: int
    head_width: int
    depths: tuple[int, ...]
    adaptive_stride: int
    pyramid_head_width: int
    fusion_width: int


SWIN = "swin_tiny_patch4_window7_224.ms_in22k_ft_in1k"
SWIN_DEPTHS = (2, 2, 6, 2)

PRESETS: dict[PresetName, Preset] = {
    "tiny": Preset(
        cnn="resnet10t",
        cnn_widths=(16, 32, 64, 128),
        arb_widths=(16, 16, 32),
        swin=None,
        token_stride=8,
        token_width=16,
        head_width=16,
        depths=(1, 1, 2),
        adaptive_stride=8,
        pyramid_head_width=8,
        fusion_width=96,
    ),
    "small": Preset(
        cnn="efficientnet_b0.ra_in1k",
        cnn_widths=None,
        arb_widths=(16, 32, 64),
        swin=SWIN,
        token_stride=8,
        token_width=96,
        head_width=32,
        depths=(2, 2, 6),
        adaptive_stride=16,
        pyramid_head_width=16,
        fusion_width=384,
    ),
    "paper": Preset(
        cnn="resnet50.a1_in1k",
        cnn_widths=None,
        arb_widths=(128, 256, 512),
        swin=SWIN,
        token_stride=4,
        token_width=96,
        head_width=32,
        depths=(2, 2, 18, 4),
        adaptive_stride=4,
        pyramid_head_width=64,
        fusion_width=768,
    ),
}
