import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from seaglass.errors import InputError
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.network import BlurClassifier
from seaglass.models.classifier.pyramid import Pyramid
from seaglass.models.classifier.stage import Stage
from seaglass.models.classifier.transformer import TransformerBranch
from seaglass.models.layers.dyt import DyT


def tiny(**keys):
    return ClassifierConfig(preset="tiny", **keys)


def mlp_flops(pruning):
    stage = Stage(tiny(pruning=pruning), (160, 320), index=2).eval()
    with FlopCounterMode(display=False) as counter:
        stage(torch.randn(1, 200, 32), torch.rand(1, 50))
    counts = counter.get_flop_counts()
    return sum(sum(counts[name].values()) for name in counts if name.endswith(".mlp"))


@pytest.mark.parametrize("pruning", ["learned", "hard"])
def test_the_last_stage_skips_the_work_of_two_tokens_in_five(pruning):
    assert mlp_flops(pruning) / mlp_flops("none") == pytest.approx(0.6)


def test_pruning_saves_a_quarter_of_the_small_transformers_arithmetic():
    flops = {}
    for pruning in ("learned", "none"):
        branch = TransformerBranch(ClassifierConfig(pruning=pruning), (224, 224)).eval()
        with FlopCounterMode(display=False) as counter:
            branch(torch.rand(1, 3, 224, 224), torch.rand(1, 1, 56, 56))
        flops[pruning] = counter.get_total_flops()
    assert flops["learned"] < 0.75 * flops["none"]


def test_pruning_grows_over_the_stages():
    branch = TransformerBranch(tiny(pruning_share=0.75), (128, 128))
    assert [stage.pruned for stage in branch.layers] == [256 // 4, 64 // 2, 16 * 3 // 4]


def test_each_level_of_the_pyramid_sees_the_whole_image():
    torch.manual_seed(0)
    pyramid = Pyramid(tiny(), widths=(4, 8, 16), strides=(4, 8, 16))
    maps = [torch.randn(1, 4 << n, 32 >> n, 32 >> n, requires_grad=True) for n in range(3)]
    assert [level.heads for level in pyramid.levels] == [1, 2, 4]
    assert not pyramid(maps).any()
    nn.init.normal_(pyramid.pointwise.weight)
    pyramid(maps)[..., 0, 0].sum().backward()
    assert all(features.grad[..., -1, -1].any() for features in maps)


@pytest.mark.parametrize(
    ("keys", "norms"),
    [
        ({}, {DyT, nn.BatchNorm2d}),
        ({"dyt": False}, {nn.LayerNorm, nn.BatchNorm2d}),
        ({"transformer": False, "cnn_dyt": True}, {DyT}),
    ],
)
def test_dyt_leaves_none_of_the_layers_that_it_replaces(keys, norms):
    modules = list(BlurClassifier(tiny(**keys), 2, (32, 32)).modules())
    kinds = (DyT, nn.LayerNorm, nn.BatchNorm2d)
    assert {kind for kind in kinds if any(isinstance(m, kind) for m in modules)} == norms


def test_a_shape_that_does_not_fit_the_strides_is_refused():
    with pytest.raises(InputError, match="multiple of 32"):
        BlurClassifier(tiny(), 2, (64, 100))
