"""The CNN branch: the stages of a timm network, the last three each followed by an MSG-ARB."""

from typing import Any, Self

import timm
from torch import Tensor, nn

from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.layers.dyt import MapDyT
from seaglass.models.layers.msg_arb import MsgArb

STRIDES = (4, 8, 16, 32)


def split_stages(network: Any) -> tuple[nn.ModuleList, list[int]]:
    """Cut a timm ResNet or EfficientNet into a stage for each of `STRIDES`, with their widths."""
    ends = {
        entry["module"]: entry["num_chs"]
        for entry in network.feature_info
        if entry["reduction"] in STRIDES[:-1]
    }
    layers: dict[str, nn.Module] = {}
    for name, child in network.named_children():
        if name == "global_pool":
            break
        if name == "blocks":
            layers |= {f"{name}.{number}": block for number, block in child.named_children()}
        else:
            layers[name] = child
    stages: list[list[nn.Module]] = [[]]
    for name, layer in layers.items():
        stages[-1].append(layer)
        if name in ends:
            stages.append([])
    widths = [*ends.values(), network.num_features]
    return nn.ModuleList(nn.Sequential(*stage) for stage in stages), widths


def _replace_batch_norm(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            # In EfficientNets, timm keeps the activation inside the normalisation layer.
            activation = getattr(child, "act", nn.Identity())
            setattr(module, name, MapDyT(child.num_features, activation))
        else:
            _replace_batch_norm(child)


class CnnBranch(nn.Module):
    """(batch, 3, height, width) to a map at each of `STRIDES`, with `widths` channels."""

    def __init__(self, config: ClassifierConfig) -> None:
        super().__init__()
        sizes = config.sizes
        if sizes.cnn_widths is None:
            network = timm.create_model(sizes.cnn)
        else:
            network = timm.create_model(
                sizes.cnn,
                channels=sizes.cnn_widths,
                stem_width=sizes.cnn_widths[0],
                zero_init_last=False,
            )
        self.stages, self.widths = split_stages(network)
        self.refiners = nn.ModuleList([nn.Identity()])
        for channels, width in zip(self.widths[1:], sizes.arb_widths, strict=True):
            self.refiners.append(
                MsgArb(
                    channels,
                    width,
                    gated=config.gradient_gate,
                    multi_scale=config.multi_scale,
                    depthwise=config.depthwise,
                )
                if config.msg_arb
                else nn.Identity()
            )
        if config.cnn_dyt:
            _replace_batch_norm(self)
        # Weights that are random, or that must get used to DyT, cannot be left as they are.
        self.frozen = config.frozen_stages if config.loads_weights and not config.cnn_dyt else 0
        self.stages[: self.frozen].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Frozen stages also keep their pretrained BatchNorm statistics."""
        super().train(mode)
        self.stages[: self.frozen].eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = []
        features = images
        for stage, refiner in zip(self.stages, self.refiners, strict=True):
            features = refiner(stage(features))
            maps.append(features)
        return maps
