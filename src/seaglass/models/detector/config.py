"""The detector's section of the recipe, and the sizes of its presets."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from seaglass.settings import ModelSettings

type Preset = Literal["tiny", "small", "paper"]
type Backbone = Literal["cg-net", "plain", "resnet18"]
type Upsampler = Literal["dysample", "nearest"]
type ClassLoss = Literal["matchability", "varifocal"]


@dataclass(frozen=True)
class Sizes:
    """Widths and depths. Triples run over strides 8, 16 and 32."""

    stem_widths: tuple[int, int, int] | None
    """Of a stem trained from scratch; None takes MobileNetV4's stages."""
    last_width: int
    backbone_blocks: tuple[int, int, int]
    width: int
    """Of the encoder and the decoder."""
    heads: int
    feedforward_width: int
    fusion_width: int
    fusion_blocks: int
    decoder_layers: int
    project_values: bool
    """Whether the decoder projects the maps that it samples, which is most of its arithmetic."""
    queries: int
    denoising_pairs: int


PRESETS: dict[Preset, Sizes] = {
    "tiny": Sizes(
        stem_widths=(32, 48, 96),
        last_width=96,
        backbone_blocks=(0, 0, 1),
        width=48,
        heads=2,
        feedforward_width=96,
        fusion_width=32,
        fusion_blocks=1,
        decoder_layers=2,
        project_values=False,
        queries=20,
        denoising_pairs=6,
    ),
    "small": Sizes(
        stem_widths=None,
        last_width=192,
        backbone_blocks=(0, 1, 1),
        width=96,
        heads=4,
        feedforward_width=384,
        fusion_width=48,
        fusion_blocks=1,
        decoder_layers=3,
        project_values=False,
        queries=50,
        denoising_pairs=12,
    ),
    "paper": Sizes(
        stem_widths=None,
        last_width=192,
        backbone_blocks=(0, 2, 3),
        width=256,
        heads=8,
        feedforward_width=1024,
        fusion_width=128,
        fusion_blocks=2,
        decoder_layers=3,
        project_values=True,
        queries=300,
        denoising_pairs=100,
    ),
}

RT_DETR_FUSION_BLOCKS = 3


class DetectorConfig(ModelSettings):
    """CGDU-DETR. The RT-DETR-R18 baseline is `paper` with `resnet18` and `nearest`."""

    preset: Preset = "small"
    """`tiny` is for tests and the demo, `small` for a CPU and `paper` for a GPU."""
    pretrained: bool = True
    """Start the backbone's convolutions from ImageNet weights. `tiny` has none."""
    backbone: Backbone = "cg-net"
    """`plain` is CG-Net with convolutions in place of its attention blocks."""
    upsampler: Upsampler = "dysample"
    """How the neck enlarges a coarse map."""
    queries: int | None = Field(default=None, ge=1)
    """Candidate boxes an image, if not the preset's. Keep it well above the objects in an image."""
    class_loss: ClassLoss = "matchability"
    """DEIM's matchability-aware loss, or the paper's varifocal loss."""
    denoising: bool = True
    """Also train the decoder to restore true boxes from jittered ones."""
    one_to_many: bool = True
    """Also train the encoder with many positive positions an object."""

    @property
    def sizes(self) -> Sizes:
        sizes = PRESETS[self.preset]
        if self.preset == "paper" and self.backbone == "resnet18":
            sizes = replace(sizes, fusion_blocks=RT_DETR_FUSION_BLOCKS)
        return replace(sizes, queries=self.queries or sizes.queries)

    @property
    def loads_weights(self) -> bool:
        return self.pretrained and self.preset != "tiny"
