"""What every preset, switch and baseline must do."""

import onnxruntime
import pytest
import torch
from safetensors.torch import load, save
from torch import nn

from seaglass.inference.export import INPUT_NAME, export_onnx, network_input
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.tasks.learner import Batch

CLASSES = 3
SHAPE = (64, 96)
FLIPPED = {
    name: not field.default
    for name, field in ClassifierConfig.model_fields.items()
    if field.annotation is bool and name != "pretrained"
}
SWITCHES = [
    *({name: value} for name, value in FLIPPED.items()),
    {"pruning": "hard"},
    {"pruning": "none"},
    {"adaptive_windows": False, "window": 16},
]
CASES = [
    ({}, SHAPE),
    ({}, (32, 32)),
    ({}, (160, 96)),
    ({"preset": "small"}, SHAPE),
    ({"preset": "paper", "frozen_stages": 0}, (32, 64)),
    ({"baseline": "resnet10t"}, SHAPE),
    ({"baseline": "vit_tiny_patch16_224"}, SHAPE),
    *((switch, SHAPE) for switch in SWITCHES),
]


def name_of(value):
    if isinstance(value, dict):
        return ",".join(f"{key}={setting}" for key, setting in value.items()) or "tiny"
    return "x".join(map(str, value))


def build(overrides, shape):
    config = ClassifierConfig(**{"preset": "tiny", **overrides})
    return ClassifierLearner(config, CLASSES, shape).to(memory_format=torch.channels_last)


@torch.no_grad()
def wake(learner, images):
    """Make every block count: fill the weights that start at zero, and fit BatchNorm's ranges."""
    for parameter in learner.parameters():
        if not parameter.any():
            parameter.normal_(std=0.5 / parameter[0].numel() ** 0.5)
    for module in learner.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
    learner.train()(images)
    for module in learner.modules():
        if isinstance(module, nn.BatchNorm2d):
            # A variance from so few values can be tiny, and would magnify rounding errors.
            module.running_var += module.running_var.mean()


def pictures(shape, count=5):
    """Noise whose contrast, and so its sharpness, differs by image and by place."""
    contrast = torch.rand(count, 1, shape[0] // 16, shape[1] // 16) ** 2
    contrast = nn.functional.interpolate(contrast, shape, mode="bilinear")
    noise = (torch.rand(count, 3, *shape) - 0.5) * contrast
    images = (torch.rand(count, 3, 1, 1) + noise).clamp(0, 1)
    return (255 * images).byte().permute(0, 2, 3, 1).contiguous()


def batch_of(images):
    labels = [torch.tensor([index % CLASSES]) for index in range(len(images))]
    return Batch(images, images.flip(0), labels, [])


@pytest.mark.parametrize(("overrides", "shape"), CASES, ids=name_of)
def test_contract(overrides, shape, tmp_path):
    torch.manual_seed(0)
    learner = build(overrides, shape)
    pixels = pictures(shape)
    images = network_input(pixels)
    wake(learner, images)

    with torch.no_grad():
        output = learner.eval()(images)
        assert output.shape == (len(images), CLASSES)
        torch.testing.assert_close(output.sum(1), torch.ones(len(images)))
        assert output.std(0).max() > 1e-3
        torch.testing.assert_close(learner(images[3:4]), output[3:4], atol=2e-5, rtol=0)

        weights = save({name: value.contiguous() for name, value in learner.state_dict().items()})
        rebuilt = build(overrides, shape).eval()
        rebuilt.load_state_dict(load(weights))
        assert torch.equal(rebuilt(images), output)

    rebuilt.fold()
    export_onnx(rebuilt, shape, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for count in (1, len(pixels)):
        (exported,) = session.run(None, {INPUT_NAME: pixels[:count].numpy()})
        torch.testing.assert_close(torch.from_numpy(exported), output[:count], atol=2e-5, rtol=0)

    for progress, mixed_precision in ((0.0, True), (0.1, False), (1.0, True)):
        learner.train().zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed_precision):
            loss = sum(learner.losses(batch_of(images), progress).values())
        assert loss.dtype == torch.float32
        loss.backward()
        for name, parameter in learner.named_parameters():
            if not parameter.requires_grad:
                assert learner.config.loads_weights
                assert name.startswith("network.cnn.stages.0.")
                continue
            assert parameter.grad is not None, name
            assert parameter.grad.isfinite().all(), name


@pytest.mark.parametrize("switch", SWITCHES, ids=name_of)
def test_each_switch_changes_the_loss_given_the_same_weights(switch):
    torch.manual_seed(0)
    shape = (128, 192)
    images = network_input(pictures(shape, 3))
    whole, switched = build({}, shape), build(switch, shape)
    wake(whole, images)
    own = switched.state_dict()
    shared = {
        name: value
        for name, value in whole.state_dict().items()
        if name in own and own[name].shape == value.shape
    }
    switched.load_state_dict(shared, strict=False)
    with torch.no_grad():
        first, second = (sum(m.losses(batch_of(images), 1).values()) for m in (whole, switched))
    assert first != second
