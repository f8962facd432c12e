import torch
from torch import nn

from seaglass.models.layers.token_pruning import TokenPruning, take_rows


def test_taking_rows_equals_gather():
    rows, indices = torch.randn(3, 5, 4), torch.randint(5, (3, 7))
    expected = rows.gather(1, indices[..., None].expand(-1, -1, 4))
    assert torch.equal(take_rows(rows, indices), expected)


def test_hard_pruning_changes_only_the_largest_tokens():
    tokens = torch.tensor([[[1.0], [-5.0], [2.0], [4.0]]])
    selection = TokenPruning(1, learned=False)(tokens, torch.rand(1, 4), 2)
    merged = selection.merge(tokens, take_rows(tokens, selection.kept))
    assert merged.flatten().tolist() == [1, -10, 2, 8]


def test_learned_gates_do_not_jump_when_two_tokens_swap_at_the_cut():
    pruning = TokenPruning(1, learned=True)
    tokens = torch.zeros(1, 4, 1)
    before = pruning(tokens, torch.tensor([[0.9, 0.50001, 0.5, 0.1]]), 2)
    after = pruning(tokens, torch.tensor([[0.9, 0.5, 0.50001, 0.1]]), 2)
    assert (before.kept.tolist(), after.kept.tolist()) == ([[0, 1]], [[0, 2]])
    torch.testing.assert_close(before.gates, after.gates, atol=1e-3, rtol=0)


def test_the_scorer_learns_which_tokens_matter():
    torch.manual_seed(0)
    pruning = TokenPruning(4, learned=True)
    nn.init.normal_(pruning.scorer.weight)
    optimizer = torch.optim.Adam(pruning.parameters(), 0.1)
    tokens, sharpness = torch.randn(16, 20, 4), torch.rand(16, 20)
    matters = tokens[..., 2] > 0.5
    for _ in range(100):
        optimizer.zero_grad()
        (1 - pruning(tokens, sharpness, 12).gates)[matters].mean().backward()
        optimizer.step()
    assert (pruning(tokens, sharpness, 12).gates[matters] > 0).float().mean() > 0.97
