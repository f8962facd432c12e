"""Convolution with BatchNorm, and the folding of the two into one for inference."""

from itertools import pairwise

from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class ConvNorm(nn.Module):
    """Convolution, BatchNorm and an optional ReLU. `gain` is the initial scale of the output."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        groups: int = 1,
        relu: bool = False,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)
        self.activation = nn.ReLU(inplace=True) if relu else nn.Identity()
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.activation(self.norm(self.conv(features)))
        return output


class Residual(nn.Sequential):
    """Adds the result of its layers to their input."""

    def forward(self, features: Tensor) -> Tensor:
        branch = features
        for layer in self:
            branch = layer(branch)
        return features + branch


def fold_batch_norms(network: nn.Module) -> None:
    """Absorb each BatchNorm into the convolution registered just before it, in evaluation mode.

    That order is also the order of execution, in this package and in the timm stages that it uses.
    """
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                remainder = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, remainder)
