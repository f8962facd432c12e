"""Loading pretrained weights into the branches, and fitting DyT to the layers it replaces."""

import torch
from torch import Tensor, nn

from seaglass.models.classifier.cnn import split_stages
from seaglass.models.classifier.network import BlurClassifier
from seaglass.models.classifier.presets import SWIN_DEPTHS
from seaglass.models.layers.dyt import DyT

CALIBRATION_IMAGES = 32


def pretrained_names(network: BlurClassifier) -> list[str]:
    """The parameters that the sources supply, with the α of each DyT among them."""
    prefixes = ["cnn.stages.", "transformer.patch_embed."]
    for stage, depth in enumerate(SWIN_DEPTHS):
        prefixes.append(f"transformer.layers.{stage}.downsample.")
        prefixes += [f"transformer.layers.{stage}.blocks.{block}." for block in range(depth)]
    return [
        name
        for name, _ in network.named_parameters()
        if name.startswith(tuple(prefixes)) and ".temperature." not in name
    ]


def load_sources(network: BlurClassifier, cnn: nn.Module | None, swin: nn.Module | None) -> None:
    """Copy all that fits from two timm models. A branch that is absent needs no source."""
    weights: dict[str, Tensor] = {}
    if cnn is not None:
        weights |= split_stages(cnn)[0].state_dict(prefix="cnn.stages.")
    if swin is not None:
        weights |= swin.state_dict(prefix="transformer.")
    missing = set(network.load_state_dict(weights, strict=False).missing_keys)
    lost = [name for name in pretrained_names(network) if name in missing]
    if any(not name.endswith(".alpha") for name in lost):
        raise RuntimeError(f"timm's models no longer have the weights {lost}")


@torch.no_grad()
def calibrate_dyt(network: BlurClassifier, images: Tensor) -> None:
    """Fit each DyT to the normalisation that it replaces, in one pass of the pretrained network."""
    layers = [module for module in network.modules() if isinstance(module, DyT)]
    if not layers:
        return
    hooks = [
        layer.register_forward_pre_hook(lambda module, inputs: module.calibrate(*inputs))
        for layer in layers
    ]
    was_training = network.training
    network.train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()
    network.hand_over(0)
    try:
        with torch.autocast(images.device.type, enabled=False):
            network(images[:CALIBRATION_IMAGES])
    finally:
        for hook in hooks:
            hook.remove()
        network.hand_over(1)
        network.train(was_training)
