"""Convolutions that learn in fp32 under CPU autocast, because of oneDNN's bf16 gradients.

Those of a depthwise convolution with a stride or a kernel over 3×3 are up to twenty times slower.
Those of a dilated convolution are wrong on some shapes, and read uninitialised memory.
"""

import torch
from torch import Tensor, nn

LARGEST_FAST_KERNEL = 3


class Float32Conv(nn.Conv2d):
    """A convolution that learns in fp32 on the CPU, and returns the type that it was given."""

    def forward(self, features: Tensor) -> Tensor:
        learning = torch.is_grad_enabled() and (self.weight.requires_grad or features.requires_grad)
        if not learning or features.device.type != "cpu" or features.dtype == self.weight.dtype:
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def spare_from_bf16(network: nn.Module) -> None:
    """Turn such convolutions into `Float32Conv`, keeping their weights and names."""
    for module in network.modules():
        if type(module) is nn.Conv2d and (max(module.dilation) > 1 or _is_slow(module)):
            module.__class__ = Float32Conv


def _is_slow(layer: nn.Conv2d) -> bool:
    large = max(layer.stride) > 1 or max(layer.kernel_size) > LARGEST_FAST_KERNEL
    return large and layer.groups == layer.in_channels > 1
