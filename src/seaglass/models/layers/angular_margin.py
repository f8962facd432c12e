"""A-Softmax (Liu et al., 2017; blur classifier, Eq. 9).

The full margin does not train from a cold start, so the target's logit is a blend that λ controls.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MARGIN = 4
FIRST_LAMBDA = 1000.0
LAST_LAMBDA = 5.0
ANNEALING_SHARE = 0.5
"""The share of the margin's phase over which λ falls."""
SMALLEST_NORM = 1e-6


def annealed_lambda(phase: float) -> float:
    """λ when a share `phase` of the margin's phase is done. It falls geometrically, then holds."""
    return FIRST_LAMBDA * math.pow(LAST_LAMBDA / FIRST_LAMBDA, min(phase / ANNEALING_SHARE, 1))


def psi(cosine: Tensor) -> Tensor:
    """(−1)^k · cos 4θ − 2k for θ in [kπ/4, (k + 1)π/4], which falls steadily from 1 to −7."""
    # The polynomial has a finite gradient at cos θ = ±1, where arccos has none.
    cosine_of_multiple = 8 * cosine**4 - 8 * cosine**2 + 1
    k = torch.floor(cosine.detach().clamp(-1, 1).acos() * MARGIN / math.pi)
    return (1 - 2 * (k % 2)) * cosine_of_multiple - 2 * k


def with_margin(logits: Tensor, features: Tensor, labels: Tensor, blend: float) -> Tensor:
    """Replace each target's logit ‖x‖ cos θ by ‖x‖ (λ cos θ + ψ(θ)) / (1 + λ); `blend` is λ.

    logits: (batch, classes) from `AngularHead`; features: (batch, width); labels: (batch,).
    """
    norms = features.norm(dim=1, keepdim=True).clamp_min(SMALLEST_NORM)
    targets = logits.gather(1, labels[:, None])
    lowered = (blend * targets + norms * psi(targets / norms)) / (1 + blend)
    return logits.scatter(1, labels[:, None], lowered)


class AngularHead(nn.Module):
    """(batch, width) to logits ‖x‖ cos θ, (batch, classes): unit class vectors and no bias."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, width) / math.sqrt(width))

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return F.linear(features.float(), F.normalize(self.weight, dim=1))
