"""Randomly initialised timm models stand in for the pretrained ones."""

import pytest
import timm
import torch
import torch.nn.functional as F
from timm.models.swin_transformer import SwinTransformer
from torch import nn

from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.network import BlurClassifier
from seaglass.models.classifier.presets import SWIN_DEPTHS
from seaglass.models.classifier.warm_start import calibrate_dyt, load_sources


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_the_cnn_branch_starts_as_its_source(preset):
    config = ClassifierConfig(preset=preset, transformer=False)
    source = timm.create_model(config.sizes.cnn)
    network = BlurClassifier(config, 2, (64, 64))
    load_sources(network, source, None)
    images = torch.randn(4, 3, 64, 64)
    torch.testing.assert_close(network.cnn(images)[-1], source.forward_features(images))


def test_dyt_in_the_cnn_starts_as_batch_norm():
    config = ClassifierConfig(transformer=False, cnn_dyt=True)
    source = timm.create_model(config.sizes.cnn)
    network = BlurClassifier(config, 2, (64, 64))
    images = torch.rand(8, 3, 64, 64)
    load_sources(network, source, None)
    calibrate_dyt(network, images)
    network.hand_over(0)
    expected = source.forward_features(network.standardise(images))
    torch.testing.assert_close(network.encode(images).cnn_maps[-1], expected, atol=0.01, rtol=0)


@pytest.mark.parametrize(("preset", "side"), [("small", 448), ("paper", 224)])
def test_the_transformer_branch_starts_as_swin(preset, side):
    config = ClassifierConfig(preset=preset, cnn=False, pruning="none", adaptive_windows=False)
    source = timm.create_model(config.sizes.swin).eval()
    for module in source.modules():
        if isinstance(module, nn.LayerNorm):
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, std=0.1)
    network = BlurClassifier(config, 2, (side, side))
    images = torch.rand(1, 3, side, side)
    load_sources(network, None, source)
    calibrate_dyt(network, images)
    network.hand_over(0)

    with torch.no_grad():
        standard = network.standardise(images)
        # LS-SA is neutral at a sharpness of one half.
        maps = network.transformer(standard, torch.full((1, 1, side // 4, side // 4), 0.5))
        tokens = source.layers[: len(maps)](source.patch_embed(F.avg_pool2d(standard, side // 224)))
    expected = F.layer_norm(tokens, tokens.shape[-1:]).permute(0, 3, 1, 2)
    torch.testing.assert_close(maps[-1], expected, atol=2e-3, rtol=0)


def test_a_source_that_lacks_weights_is_noticed():
    network = BlurClassifier(ClassifierConfig(cnn=False), 2, (64, 64))
    shallow = SwinTransformer(depths=SWIN_DEPTHS[:2], num_heads=(3, 6))
    with pytest.raises(RuntimeError, match=r"layers\.2"):
        load_sources(network, None, shallow)
