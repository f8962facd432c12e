"""Convolutional stages that end at strides 8, 16 and 32, and their ImageNet weights."""

from typing import Any, NamedTuple

import timm
from torch import nn

from seaglass.errors import SeaglassError
from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.convolution import ConvNorm
from seaglass.models.layers.full_precision import spare_from_bf16

MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
RESNET = "resnet18.a1_in1k"


class Stages(NamedTuple):
    layers: nn.ModuleList
    widths: tuple[int, int, int]


def build_stages(config: DetectorConfig, *, download: bool = False) -> Stages:
    """The stages of a configuration, with random weights unless `download` is set."""
    if config.backbone == "resnet18":
        resnet = _timm_model(RESNET, download)
        stem = (resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool)
        first = nn.Sequential(*stem, resnet.layer1, resnet.layer2)
        return Stages(nn.ModuleList([first, resnet.layer3, resnet.layer4]), (128, 256, 512))
    if config.sizes.stem_widths is not None:
        return _plain_stages(config.sizes.stem_widths)
    mobilenet = _timm_model(MOBILENET, download)
    spare_from_bf16(mobilenet)
    first = nn.Sequential(mobilenet.conv_stem, mobilenet.bn1, *mobilenet.blocks[:2])
    return Stages(nn.ModuleList([first, *mobilenet.blocks[2:4]]), (64, 96, 128))


def _plain_stages(widths: tuple[int, int, int]) -> Stages:
    def halve(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            ConvNorm(inputs, outputs, 3, stride=2, relu=True),
            ConvNorm(outputs, outputs, 3, relu=True),
        )

    fine, middle, coarse = widths
    first = nn.Sequential(ConvNorm(3, fine // 2, 5, stride=4, relu=True), halve(fine // 2, fine))
    return Stages(nn.ModuleList([first, halve(fine, middle), halve(middle, coarse)]), widths)


def _timm_model(name: str, download: bool) -> Any:
    if not download:
        return timm.create_model(name)
    try:
        return timm.create_model(name, pretrained=True)
    # The hub's client raises OSError, RuntimeError, ValueError and its HTTP library's own errors.
    except Exception as error:
        raise SeaglassError(
            f"Could not fetch the pretrained weights timm/{name} ({type(error).__name__}). "
            "Allow access to huggingface.co, or point HF_HOME at a cache that holds them, "
            "or train from scratch with --set model.pretrained=false."
        ) from error
