"""Blur-invariant positional encoding (blur classifier, Eq. 6), with one channel for each k.

The encoding is not invariant by construction: λ only lets training set its strength by blur level.
"""

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape

WAVELENGTH_BASE = 10_000.0
HIDDEN_WIDTH = 16
INITIAL_SPREAD = 0.25
BANDS = 4
"""Neighbouring channels start at different heights, so each height sees all frequencies."""


class BlurPosition(nn.Module):
    """λ_k(blur) · sin(x / 10000^(k / K)) · exp(−(y − μ_k)² / 2σ_k²), with y in shares of height.

    λ starts at zero, which leaves a pretrained network as it was.
    """

    waves: Tensor
    heights: Tensor

    def __init__(self, channels: int, grid: Shape) -> None:
        super().__init__()
        height, width = grid
        k = torch.arange(channels)
        waves = torch.sin(torch.arange(width)[:, None] / WAVELENGTH_BASE ** (k / channels))
        self.register_buffer("waves", waves, persistent=False)
        self.register_buffer("heights", (torch.arange(height) + 0.5) / height, persistent=False)
        self.centres = nn.Parameter((k % BANDS + 0.5) / BANDS)
        self.log_spreads = nn.Parameter(torch.full((channels,), INITIAL_SPREAD).log())
        self.hidden = nn.Linear(1, HIDDEN_WIDTH)
        self.strengths = nn.Linear(HIDDEN_WIDTH, channels)
        nn.init.zeros_(self.strengths.weight)
        nn.init.zeros_(self.strengths.bias)

    def forward(self, blur: Tensor) -> Tensor:
        """(batch, 1) blur levels in 0..1 to (batch, height · width, channels)."""
        strengths: Tensor = self.strengths(torch.tanh(self.hidden(blur)))
        distances = (self.heights[:, None] - self.centres) / self.log_spreads.exp()
        pattern = torch.exp(-distances.square() / 2)[:, None] * self.waves
        return strengths[:, None] * pattern.flatten(0, 1).to(strengths.dtype)
