"""The fusion module (section 2.4): alignment, dynamic gate, multi-scale unit and CBAM."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.layers.cbam import Cbam
from seaglass.models.layers.sharpness import at_stride

STRIDE = 32
SCALES = 3
MSFU_REDUCTION = 4


def _to_fusion_grid(maps: Sequence[Tensor]) -> list[Tensor]:
    """Average a branch's last `SCALES` maps, the last of them at `STRIDE`, to that stride."""
    return [
        F.avg_pool2d(maps[-1 - level], 1 << level) if level else maps[-1]
        for level in reversed(range(SCALES))
    ]


def _alignment(channels: int, width: int, learned: bool) -> nn.Module:
    """Brings a map to `width` channels: by a normalised projection, or else by adding zeros."""
    if learned:
        return nn.Sequential(nn.Conv2d(channels, width, 1, bias=False), nn.BatchNorm2d(width))
    return nn.ZeroPad3d((0, 0, 0, 0, 0, width - channels))


class DynamicGate(nn.Module):
    """The DGU: the CNN's share of each place, (batch, 1, height, width), higher where sharp."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.content = nn.Conv2d(2 * width, 1, 1)
        self.sharpness_weight = nn.Parameter(torch.ones(1))
        for parameter in self.content.parameters():
            nn.init.zeros_(parameter)

    def forward(self, local: Tensor, context: Tensor, sharpness: Tensor) -> Tensor:
        # Averaging over channels keeps one optimiser step from saturating the gate.
        content = self.content(torch.cat([local, context], dim=1)) * self.content.in_channels**-0.5
        return torch.sigmoid(content + self.sharpness_weight * (2 * sharpness - 1))


class MultiScaleFusion(nn.Module):
    """The MSFU: mixes every scale of both branches into a correction that starts at zero."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        hidden = width // MSFU_REDUCTION
        self.mix = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False), nn.BatchNorm2d(hidden), nn.ReLU()
        )
        self.spread = nn.Conv2d(hidden, width, 3, padding=1, bias=False)
        nn.init.zeros_(self.spread.weight)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        correction: Tensor = self.spread(self.mix(torch.cat(list(maps), dim=1)))
        return correction


class Fusion(nn.Module):
    """Both branches' maps, finest first, to (batch, `width`, height / 32, width / 32)."""

    def __init__(
        self, config: ClassifierConfig, cnn_widths: Sequence[int], token_widths: Sequence[int]
    ) -> None:
        super().__init__()
        widest = max(cnn_widths[-1], token_widths[-1])
        self.width = config.sizes.fusion_width if config.alignment else widest
        self.align_cnn = _alignment(cnn_widths[-1], self.width, config.alignment)
        self.align_transformer = _alignment(token_widths[-1], self.width, config.alignment)
        self.gate = DynamicGate(self.width) if config.dgu else None
        channels = sum(cnn_widths[-SCALES:]) + sum(token_widths[-SCALES:])
        self.multi_scale = MultiScaleFusion(channels, self.width) if config.msfu else None
        self.attention = Cbam(self.width) if config.cbam else nn.Identity()

    def forward(
        self, cnn_maps: Sequence[Tensor], token_maps: Sequence[Tensor], sharpness: Tensor
    ) -> Tensor:
        cnn_maps, token_maps = _to_fusion_grid(cnn_maps), _to_fusion_grid(token_maps)
        local = self.align_cnn(cnn_maps[-1])
        context = self.align_transformer(token_maps[-1])
        share = 0.5
        if self.gate is not None:
            share = self.gate(local, context, at_stride(sharpness, STRIDE))
        fused = share * local + (1 - share) * context
        if self.multi_scale is not None:
            fused = fused + self.multi_scale([*cnn_maps, *token_maps])
        output: Tensor = self.attention(fused)
        return output
