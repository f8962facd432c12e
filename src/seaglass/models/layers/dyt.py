"""Dynamic Tanh (blur classifier, Eq. 7; Zhu et al., 2025), in place of a normalisation layer.

DyT cannot divide each token by its own spread, so pretrained weights do not survive a plain swap.
`calibrate` fits the layer to the normalisation that it replaces, and `tanh_share` then hands over
from one to the other during training. Evaluation always uses the tanh alone.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

INITIAL_ALPHA = 0.5
CANDIDATE_SLOPES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
"""Values of α that calibration tries, in units of one over the input's root mean square."""
CALIBRATION_ROWS = 8192
SMALLEST_SPREAD = 1e-4


class DyT(nn.Module):
    """γ · tanh(αx) + β over the last axis of (..., channels). It replaces LayerNorm."""

    scale_to_tanh: Tensor
    shift_to_tanh: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.full((1,), INITIAL_ALPHA))
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("scale_to_tanh", torch.ones(channels))
        self.register_buffer("shift_to_tanh", torch.zeros(channels))
        self.tanh_share = 1.0

    def forward(self, features: Tensor) -> Tensor:
        # The casts stop fp32 parameters from promoting a bf16 map, which would double its cost.
        dtype = features.dtype
        squashed = torch.tanh(features * self.alpha.to(dtype))
        if self.training and self.tanh_share < 1:
            normalised = self._normalise(features, self.scale_to_tanh, self.shift_to_tanh)
            squashed = torch.lerp(normalised.to(dtype), squashed, self.tanh_share)
        return squashed * self.weight.to(dtype) + self.bias.to(dtype)

    @torch.no_grad()
    def calibrate(self, features: Tensor) -> None:
        """Fit α, γ and β to the normalisation whose scale and shift γ and β now hold.

        Afterwards a `tanh_share` of zero reproduces that normalisation exactly.
        """
        normalised = self._normalise(features, None, None).flatten(0, -2)
        rows = features.flatten(0, -2)
        # An odd step does not fall on the same columns of every row of a map.
        step = len(rows) // CALIBRATION_ROWS | 1
        rows, normalised = rows[::step], normalised[::step]
        magnitude = rows.square().mean().sqrt().clamp_min(SMALLEST_SPREAD)

        def fit(alpha: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
            squashed = torch.tanh(alpha * rows)
            spread = squashed.std(0, correction=0).clamp_min(SMALLEST_SPREAD)
            gain = normalised.std(0, correction=0).clamp_min(SMALLEST_SPREAD) / spread
            offset = normalised.mean(0) - gain * squashed.mean(0)
            error = (self.weight * (gain * squashed + offset - normalised)).square().mean()
            return error, alpha, gain, offset

        fits = [fit(slope / magnitude) for slope in CANDIDATE_SLOPES]
        _, alpha, gain, offset = min(fits, key=lambda candidate: float(candidate[0]))
        self.alpha.copy_(alpha)
        self.bias.add_(self.weight * offset)
        self.weight.mul_(gain)
        self.scale_to_tanh.copy_(1 / gain)
        self.shift_to_tanh.copy_(-offset / gain)

    def _normalise(self, features: Tensor, scale: Tensor | None, shift: Tensor | None) -> Tensor:
        return F.layer_norm(features, self.weight.shape, scale, shift)


class MapDyT(DyT):
    """DyT on (batch, channels, height, width), then an activation. It replaces BatchNorm."""

    def __init__(self, channels: int, activation: nn.Module) -> None:
        super().__init__(channels)
        self.activation = activation

    def forward(self, features: Tensor) -> Tensor:
        squashed = super().forward(features.permute(0, 2, 3, 1))
        output: Tensor = self.activation(squashed.permute(0, 3, 1, 2))
        return output

    def calibrate(self, features: Tensor) -> None:
        super().calibrate(features.permute(0, 2, 3, 1))

    def _normalise(self, features: Tensor, scale: Tensor | None, shift: Tensor | None) -> Tensor:
        rows = features.flatten(0, -2)
        return F.batch_norm(rows, None, None, scale, shift, training=True).view_as(features)
