"""Heat maps are what the networks compute, for the blocks that they have."""

import numpy as np
import pytest
import torch

from seaglass.models.layers.local_attention import LocalAttention
from seaglass.models.layers.token_pruning import TokenPruning
from seaglass.reports.heat import overlay
from seaglass.tasks.classify.heat_maps import received_attention
from seaglass.tasks.heat_maps import HEAT_MAPS
from seaglass.tasks.learners import build_learner
from seaglass.tasks.tracing import Trace

SHAPE = (64, 128)
BRANCHES = ["CNN branch", "Transformer branch", "Window attention"]
FUSION = ["Fusion gate (DGU)", "Spatial attention (CBAM)", "Fused map"]


def built(task, shape=SHAPE, **model):
    torch.manual_seed(0)
    return build_learner(task, {"preset": "tiny", "pretrained": False} | model, 3, shape).eval()


def sharp_on_the_right(shape=SHAPE):
    image = torch.full((1, 3, *shape), 0.5)
    half = image[..., shape[1] // 2 :]
    half.uniform_(generator=torch.Generator().manual_seed(0))
    return image


def maps_of(task, learner, shape=SHAPE):
    return {own.title: own.values for own in HEAT_MAPS[task](learner, sharp_on_the_right(shape))}


@pytest.mark.parametrize(
    ("model", "titles"),
    [
        ({}, [*BRANCHES, *FUSION, "Evidence"]),
        ({"dgu": False, "cbam": False, "pruning": "none"}, [*BRANCHES, "Fused map", "Evidence"]),
        ({"transformer": False}, ["CNN branch", "Evidence"]),
        ({"cnn": False, "adaptive_windows": False}, [*BRANCHES[1:], "Evidence"]),
        ({"baseline": "test_resnet"}, ["Features", "Evidence", "Sensitivity"]),
        ({"baseline": "swin_tiny_patch4_window7_224"}, ["Features", "Evidence", "Sensitivity"]),
        ({"baseline": "test_vit"}, ["Sensitivity"]),
    ],
)
def test_a_classifier_gets_the_maps_that_apply(model, titles):
    maps = maps_of("classify", built("classify", **model))
    assert list(maps) == titles
    for values in maps.values():
        assert values.shape[1] == 2 * values.shape[0]
        assert values.isfinite().all()


def test_the_gate_follows_sharpness_and_its_own_weights():
    learner = built("classify")
    gate = maps_of("classify", learner)["Fusion gate (DGU)"]
    assert gate[:, -1].min() > 0.5 > gate[:, 0].max()
    with torch.no_grad():
        learner.network.fusion.gate.sharpness_weight.neg_()
    torch.testing.assert_close(maps_of("classify", learner)["Fusion gate (DGU)"], 1 - gate)


@pytest.mark.parametrize("pruned", [0, 20])
def test_received_attention_is_the_gradient_of_the_output_by_each_value(pruned):
    """With a value channel that no query or key reads, the output is linear in it."""
    torch.manual_seed(0)
    grid, count = (6, 10), 60 - pruned
    attention = LocalAttention(8, 1, grid, (3, 5), shifted=True, sensitive=False)
    with torch.no_grad():
        attention.qkv.weight[:16, 0] = 0
        attention.qkv.weight[16:] = attention.proj.weight[:] = torch.eye(8)
    selection, kept = None, torch.arange(60)
    if pruned:
        selection = TokenPruning(8, learned=False)(torch.randn(1, 60, 8), torch.rand(1, 60), count)
        kept = selection.kept[0]
    tokens, sharpness = torch.randn(1, count, 8, requires_grad=True), torch.rand(1, count)
    attention(tokens, sharpness, selection)[..., 0].sum().backward()
    expected = torch.zeros(60).index_copy(0, kept, tokens.grad[0, :, 0]).view(grid)

    class Caller(torch.nn.Module):
        def forward(self, tokens):
            return attention(tokens, sharpness, selection)

    trace = Trace.of(Caller(), tokens, [attention])
    torch.testing.assert_close(received_attention(trace, attention, grid), expected)


def test_the_decoder_samples_where_its_queries_are(monkeypatch):
    learner = built("detect")
    select = learner.network.proposals.select

    def top_right(*arguments):
        queries, boxes = select(*arguments)
        return queries, torch.tensor([0.78, 0.2, 0.01, 0.01]).expand_as(boxes)

    monkeypatch.setattr(learner.network.proposals, "select", top_right)
    maps = maps_of("detect", learner)
    assert maps["Decoder sampling"].nonzero().tolist() == [[int(0.2 * 8), int(0.78 * 16)]]
    assert maps["Encoder attention"].mean().item() == pytest.approx(1)


@pytest.mark.parametrize("task", HEAT_MAPS)
def test_watching_changes_nothing(task):
    learner, image = built(task), sharp_on_the_right()
    before = learner(image)
    assert maps_of(task, learner)
    assert torch.equal(learner(image), before)
    assert not any(own._forward_hooks or own._forward_pre_hooks for own in learner.modules())


def test_the_overlay_is_brightest_where_the_map_is_highest():
    drawn = overlay(np.float32([[0, 1], [0, 0]]), np.full((40, 60, 3), 100, np.uint8)).sum(axis=2)
    assert drawn[0, -1] == drawn.max() > 2 * drawn[-1, 0]
