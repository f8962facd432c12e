"""Token pruning (blur classifier, section 2.3): a stage works on its best tokens only.

Every image keeps the same number of tokens, so batches stay rectangular and export is simple.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.models.layers.windows import MASKED

GATE_SLOPE = 5.0
"""How fast a gate opens above the cut, per standard deviation of the image's scores."""
SMALLEST_VARIANCE = 1e-4
SMALLEST_GATE = 1e-6
SCORER_SPREAD = 0.002


def take_rows(rows: Tensor, indices: Tensor) -> Tensor:
    """Pick (batch, count) indices from (batch, rows, channels), giving (batch, count, channels)."""
    # Copying whole rows is several times faster than `gather`, in torch and in ONNX Runtime.
    starts = torch.arange(rows.shape[0], device=rows.device)[:, None] * rows.shape[1]
    taken = rows.flatten(0, 1).index_select(0, (indices + starts).flatten())
    return taken.view(-1, indices.shape[1], rows.shape[2])


@dataclass(frozen=True)
class Selection:
    """The tokens that a stage works on.

    kept: (batch, kept) their numbers in the map.
    rows: (batch, tokens) each token's index in `kept`; zero for a pruned one.
    gates: (batch, tokens) how much each token takes part, in 0..1; zero for a pruned one.
    """

    kept: Tensor
    rows: Tensor
    gates: Tensor

    def key_logits(self) -> Tensor:
        """(batch, tokens) terms that scale the attention paid to each token by its gate."""
        return self.gates.clamp_min(SMALLEST_GATE).log().masked_fill(self.gates == 0, MASKED)

    def merge(self, tokens: Tensor, changes: Tensor) -> Tensor:
        """Add the (batch, kept, channels) changes to their (batch, tokens, channels) map."""
        return tokens + take_rows(changes, self.rows) * self.gates[..., None].to(changes.dtype)


class TokenPruning(nn.Module):
    """Chooses tokens by a learned score or, as the hard baseline, by their magnitude.

    A learned gate falls to zero at the cut. So the scores get a gradient, and the output does not
    jump when rounding swaps two tokens there.
    """

    def __init__(self, channels: int, learned: bool) -> None:
        super().__init__()
        self.scorer = nn.Linear(channels + 1, 1, bias=False) if learned else None
        if self.scorer is not None:
            # Start by keeping the sharpest tokens: sky and calm water are pruned first.
            nn.init.normal_(self.scorer.weight, std=SCORER_SPREAD)
            nn.init.ones_(self.scorer.weight[:, -1])

    def forward(self, tokens: Tensor, sharpness: Tensor, count: int) -> Selection:
        """Keep `count` of (batch, tokens, channels), fewer than all; sharpness: (batch, tokens)."""
        with torch.autocast(tokens.device.type, enabled=False):
            scores = self._scores(tokens.float(), sharpness)
        best, order = scores.topk(count + 1, dim=1)
        kept = order[:, :count]
        if self.scorer is None:
            gates = torch.zeros_like(scores).scatter(1, kept, torch.ones_like(best[:, :count]))
        else:
            variance = (scores - scores.mean(1, keepdim=True)).square().mean(1, keepdim=True)
            above_cut = F.relu(scores - best[:, count:]) / (variance + SMALLEST_VARIANCE).sqrt()
            gates = torch.tanh(GATE_SLOPE * above_cut)
        numbers = torch.arange(count, device=tokens.device).expand_as(kept)
        rows = torch.zeros_like(scores, dtype=torch.int64).scatter(1, kept, numbers)
        return Selection(kept, rows, gates)

    def _scores(self, tokens: Tensor, sharpness: Tensor) -> Tensor:
        if self.scorer is None:
            return tokens.detach().square().mean(2)
        weights = self.scorer.weight
        return F.linear(tokens.detach(), weights[:, :-1])[..., 0] + sharpness * weights[0, -1]
