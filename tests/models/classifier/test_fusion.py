import pytest
import torch
from torch import nn

from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.fusion import Fusion

CNN_WIDTHS, TOKEN_WIDTHS = (4, 8, 16), (2, 4, 8)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def maps(widths):
    return [
        torch.randn(4, width, 8 >> level, 12 >> level, requires_grad=True)
        for level, width in enumerate(widths)
    ]


def fusion(**keys):
    return Fusion(ClassifierConfig(preset="tiny", **keys), CNN_WIDTHS, TOKEN_WIDTHS)


def test_alignment_removes_a_difference_in_scale_between_the_branches():
    layer, local, context = fusion(), maps(CNN_WIDTHS), maps(TOKEN_WIDTHS)
    sharpness = torch.rand(4, 1, 16, 24)
    louder = [100 * features + 7 for features in context]
    torch.testing.assert_close(
        layer(local, louder, sharpness), layer(local, context, sharpness), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize(
    ("dgu", "sharpness", "logit"), [(True, 1, 1), (True, 0, -1), (False, 1, 0)]
)
def test_the_gate_favours_the_cnn_where_the_image_is_sharp(dgu, sharpness, logit):
    local, context = maps(CNN_WIDTHS), maps(TOKEN_WIDTHS)
    share = torch.tensor(float(logit)).sigmoid()
    expected = share * local[-1]
    expected[:, :8] += (1 - share) * context[-1]
    everywhere = torch.full((4, 1, 16, 24), float(sharpness))
    fused = fusion(alignment=False, dgu=dgu)(local, context, everywhere)
    torch.testing.assert_close(fused, expected)


@pytest.mark.parametrize("msfu", [True, False])
def test_only_the_multi_scale_unit_reads_the_finer_maps(msfu):
    layer, local, context = fusion(msfu=msfu), maps(CNN_WIDTHS), maps(TOKEN_WIDTHS)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.1)
    layer(local, context, torch.rand(4, 1, 16, 24)).square().sum().backward()
    for features in (*local[:2], *context[:2]):
        assert (features.grad is not None and bool(features.grad.any())) == msfu
