"""A light decoder that restores the clean image from the CNN branch (Tables 5 and 6)."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.models.classifier.cnn import STRIDES

WIDTH = 48


class RestorationDecoder(nn.Module):
    """Adds a correction, which starts at zero, to (batch, 3, height, width) images in 0..1."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        patch_values = 3 * STRIDES[0] ** 2
        self.laterals = nn.ModuleList(nn.Conv2d(channels, WIDTH, 1) for channels in widths)
        self.pixels = nn.Conv2d(3, WIDTH, STRIDES[0], STRIDES[0])
        self.refine = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.correction = nn.Conv2d(WIDTH, patch_values, 3, padding=1)
        for parameter in self.correction.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor, maps: Sequence[Tensor]) -> Tensor:
        """maps: the CNN branch's, finest first."""
        *finer, merged = (layer(level) for layer, level in zip(self.laterals, maps, strict=True))
        for features in reversed(finer):
            merged = features + F.interpolate(merged, scale_factor=2)
        hidden = F.relu(self.refine(merged + self.pixels(images)))
        return images + F.pixel_shuffle(self.correction(hidden), STRIDES[0])
