"""Convolutional block attention, CBAM (Woo et al., 2018; blur classifier, section 2.4).

Its two sigmoids are doubled and start at one, so that the block starts as the identity.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

REDUCTION = 16
KERNEL = 7


class Cbam(nn.Module):
    """Reweights the channels of (batch, channels, height, width), and then its places."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // REDUCTION, 1)
        self.squeeze = nn.Linear(channels, hidden)
        self.excite = nn.Linear(hidden, channels, bias=False)
        self.spatial = nn.Conv2d(2, 1, KERNEL, padding=KERNEL // 2, bias=False)
        nn.init.zeros_(self.excite.weight)
        nn.init.zeros_(self.spatial.weight)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = features.mean((2, 3)), features.amax((2, 3))
        by_channel = self.excite(F.relu(self.squeeze(mean)) + F.relu(self.squeeze(peak)))
        features = features * (2 * by_channel.sigmoid())[..., None, None]
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], dim=1)
        weighted: Tensor = features * (2 * self.spatial(summary).sigmoid())
        return weighted
