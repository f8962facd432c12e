"""RepC3, the neck's fusion block, whose parallel branches fold into one (Ding et al., 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from seaglass.models.detector.convolution import ConvNorm


class RepConv(nn.Module):
    """The sum of a 3×3 and a 1×1 convolution, then ReLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.square = ConvNorm(width, width, 3)
        self.point = ConvNorm(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(self.square(features) + self.point(features), inplace=True)

    @torch.no_grad()
    def folded(self) -> nn.Module:
        """One 3×3 convolution that computes the same, in evaluation mode."""
        square = fuse_conv_bn_eval(self.square.conv, self.square.norm)
        point = fuse_conv_bn_eval(self.point.conv, self.point.norm)
        assert square.bias is not None
        assert point.bias is not None
        square.weight.add_(F.pad(point.weight, (1, 1, 1, 1)))
        square.bias.add_(point.bias)
        return nn.Sequential(square, nn.ReLU(inplace=True))


class RepC3(nn.Module):
    """Fuses two maps of one shape through a deep path and a shortcut."""

    def __init__(self, width: int, hidden: int, depth: int) -> None:
        super().__init__()
        self.entry = ConvNorm(2 * width, hidden, relu=True)
        self.shortcut = ConvNorm(2 * width, hidden, relu=True)
        self.blocks = nn.Sequential(*(RepConv(hidden) for _ in range(depth)))
        self.exit = ConvNorm(hidden, width, relu=True)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """Two of (batch, width, rows, columns) to one."""
        both = torch.cat([first, second], dim=1)
        output: Tensor = self.exit(self.blocks(self.entry(both)) + self.shortcut(both))
        return output

    def fold(self) -> None:
        self.blocks = nn.Sequential(
            *(block.folded() if isinstance(block, RepConv) else block for block in self.blocks)
        )
