"""Multi-scale gradient-aware residual block, MSG-ARB (blur classifier, Eq. 1 to 4).

It works in a bottleneck, which the paper does not have, to stay cheap beside a pretrained stage.
"""

import torch
from torch import Tensor, nn

DILATIONS = (1, 2, 3)
SOBEL = (
    ((-1, 0, 1), (-2, 0, 2), (-1, 0, 1)),
    ((0, 1, 2), (-1, 0, 1), (-2, -1, 0)),
    ((-1, -2, -1), (0, 0, 0), (1, 2, 1)),
    ((-2, -1, 0), (-1, 0, 1), (0, 1, 2)),
)
"""Derivatives across, along the rising diagonal, down, and along the falling diagonal."""
SOBEL_SCALE = 1 / 4


def gradient_convolution(channels: int) -> nn.Conv2d:
    """Eq. 1: four equal groups of channels, each starting as Sobel's kernel in one direction."""
    convolution = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    kernels = SOBEL_SCALE * torch.tensor(SOBEL).repeat_interleave(channels // len(SOBEL), dim=0)
    with torch.no_grad():
        convolution.weight.copy_(kernels[:, None])
    return convolution


class MsgArb(nn.Module):
    """Maps (batch, channels, height, width) to the same shape, and starts as the identity."""

    def __init__(
        self, channels: int, width: int, *, gated: bool, multi_scale: bool, depthwise: bool
    ) -> None:
        super().__init__()
        self.reduce = nn.Sequential(
            nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        groups = width if depthwise else 1
        self.scales = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=step, dilation=step, groups=groups, bias=False)
            for step in (DILATIONS if multi_scale else DILATIONS[:1])
        )
        self.pointwise = nn.Sequential(
            nn.Conv2d(width, width, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.gradient = gradient_convolution(width) if gated else None
        self.gate = nn.Conv2d(2 * width, width, 1) if gated else None
        self.expand = nn.Conv2d(width, channels, 1, bias=False)
        nn.init.zeros_(self.expand.weight)

    def forward(self, features: Tensor) -> Tensor:
        reduced = self.reduce(features)
        first, *others = (scale(reduced) for scale in self.scales)
        mixed = self.pointwise(sum(others, first))
        if self.gradient is not None and self.gate is not None:
            gradient = self.gradient(reduced)
            alpha = self.gate(torch.cat([gradient, mixed], dim=1)).sigmoid()  # Eq. 2
            mixed = gradient + alpha * (mixed - gradient)  # Eq. 3
        output: Tensor = features + self.expand(mixed)  # Eq. 4
        return output
