"""The Transformer parts that the encoder and the decoder share."""

import torch
from torch import Tensor, nn


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def box_head(width: int) -> nn.Sequential:
    """Four numbers a token, all zero at first, so that a box starts as its reference."""
    head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), *perceptron(width, width, 4))
    for parameter in head[-1].parameters():
        nn.init.zeros_(parameter)
    return head


def class_head(width: int, classes: int, prior: float = 0.01) -> nn.Linear:
    """Logits that start near a small prior, so that the background does not swamp the loss."""
    head = nn.Linear(width, classes)
    nn.init.constant_(head.bias, torch.tensor(prior).logit().item())
    return head


class SelfAttention(nn.Module):
    """Multi-head attention whose queries and keys, but not values, know their position."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key = nn.Linear(width, 2 * width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, tokens: Tensor, positions: Tensor, visible: Tensor | None = None) -> Tensor:
        """(batch, tokens, width) to the same. visible: (batch, 1, tokens, tokens) booleans."""
        count, width = int(tokens.shape[1]), int(tokens.shape[2])
        query, key, value = (
            part.reshape(-1, count, self.heads, width // self.heads).transpose(1, 2)
            for part in (*self.query_key(tokens + positions).split(width, -1), self.value(tokens))
        )
        # Written out, because the fused operator's bf16 gradient is slow on a CPU.
        logits = (query * (width // self.heads) ** -0.5) @ key.transpose(2, 3)
        if visible is not None:
            logits = logits.masked_fill(~visible, -torch.inf)
        attended = logits.softmax(dim=-1) @ value
        output: Tensor = self.output(attended.transpose(1, 2).reshape(-1, count, width))
        return output
