import onnxruntime
import pytest
import timm
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import load_file, save_file
from torch import nn
from torchvision.ops import box_convert

from seaglass.errors import SeaglassError
from seaglass.inference.export import INPUT_NAME, export_onnx, network_input
from seaglass.models.detector.config import DetectorConfig
from seaglass.tasks.detect.learner import DetectorLearner
from seaglass.tasks.learner import Batch

CLASSES = 3
TINY = DetectorConfig(preset="tiny")
VARIANTS = {
    "tiny": (TINY, (64, 64)),
    "small": (DetectorConfig(), (96, 288)),  # its attention windows need padding
    "paper": (DetectorConfig(preset="paper"), (64, 96)),
    "baseline": (
        DetectorConfig(preset="paper", backbone="resnet18", upsampler="nearest"),
        (96, 64),
    ),
    "no remedies": (
        DetectorConfig(
            preset="tiny",
            backbone="plain",
            queries=7,
            class_loss="varifocal",
            denoising=False,
            one_to_many=False,
        ),
        (64, 96),
    ),
}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def painted_batch(shape, counts):
    """Noise with rectangles side by side, each in the primary colour that its label names."""
    height, width = shape
    images = 0.3 * torch.rand(len(counts), 3, height, width)
    labels = [torch.randint(CLASSES, (count,)) for count in counts]
    boxes = [torch.zeros(count, 4) for count in counts]
    for image, image_labels, image_boxes in zip(images, labels, boxes, strict=True):
        for place, label in enumerate(image_labels):
            start = torch.tensor([place / 2, 0]) + torch.rand(2) * torch.tensor([0.15, 0.6])
            image_boxes[place] = torch.cat([start, start + 0.2 + 0.15 * torch.rand(2)])
            x0, y0, x1, y1 = (image_boxes[place] * torch.tensor([width, height] * 2)).round().int()
            image[label, y0:y1, x0:x1] = 1
    images = images.contiguous(memory_format=torch.channels_last)
    return Batch(images, images, labels, boxes)


def assert_same_detections(actual, expected):
    """Near-ties may swap places or fall off the end, so look the better half up in any order."""
    torch.testing.assert_close(actual[..., 4], expected[..., 4], atol=1e-4, rtol=0)
    better = expected[:, : expected.shape[1] // 2]
    assert torch.cdist(better, actual, p=torch.inf).amin(dim=-1).max() < 1e-3


@pytest.mark.parametrize(("config", "shape"), VARIANTS.values(), ids=VARIANTS)
def test_contract(config, shape, tmp_path):
    learner = DetectorLearner(config, CLASSES, shape).to(memory_format=torch.channels_last)
    for counts, bf16 in (([2, 0], True), ([0, 0], False)):
        learner.zero_grad()
        with torch.autocast("cpu", enabled=bf16):
            loss = sum(learner.losses(painted_batch(shape, counts), 0.0).values())
        loss.backward()
        assert loss.dtype == torch.float32
        assert loss > 0
        for name, parameter in learner.named_parameters():
            assert parameter.grad is not None, name
            assert parameter.grad.isfinite().all(), name

    # Wake the branches that start at zero, and give BatchNorm true statistics.
    pixels = (255 * painted_batch(shape, [1, 2, 2] * 3).images).byte().permute(0, 2, 3, 1)
    with torch.no_grad():
        for parameter in learner.parameters():
            if not parameter.any():
                parameter.normal_(std=0.05)
        for module in learner.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        learner(network_input(pixels))
    pixels = pixels[:3].contiguous()
    images = network_input(pixels)
    expected = learner.eval().requires_grad_(False)(images)
    assert expected.shape[0::2] == (3, 6)
    assert expected.shape[1] <= 100
    assert 0 <= expected[..., :5].min() <= expected[..., :5].max() <= 1
    assert (expected[..., 4].diff() <= 0).all()
    assert_same_detections(learner(images[1:2]), expected[1:2])

    weights = {name: value.contiguous() for name, value in learner.state_dict().items()}
    save_file(weights, tmp_path / "weights")
    rebuilt = DetectorLearner(config, CLASSES, shape).eval().requires_grad_(False)
    rebuilt.load_state_dict(load_file(tmp_path / "weights"))
    assert_same_detections(rebuilt(images), expected)

    rebuilt.fold()
    assert not any(isinstance(module, nn.BatchNorm2d) for module in rebuilt.modules())
    assert_same_detections(rebuilt(images), expected)

    export_onnx(rebuilt, shape, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for count in (1, 3):
        (exported,) = session.run(None, {INPUT_NAME: pixels[:count].numpy()})
        assert_same_detections(torch.from_numpy(exported), expected[:count])


def coco_ap50(batch, detections):
    def record(image, label, box):
        bbox = box_convert(100 * box, "xyxy", "xywh").tolist()
        return {"image_id": image, "category_id": int(label), "bbox": bbox, "area": 1, "iscrowd": 0}

    objects = [
        record(image, label, box)
        for image, labels in enumerate(batch.labels)
        for label, box in zip(labels, batch.boxes[image], strict=True)
    ]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": image} for image in range(len(detections))],
        "categories": [{"id": label} for label in range(CLASSES)],
        "annotations": [entry | {"id": number} for number, entry in enumerate(objects, start=1)],
    }
    truth.createIndex()
    found = [
        record(image, row[5], row[:4]) | {"score": float(row[4])}
        for image, rows in enumerate(detections)
        for row in rows
    ]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[1]


def test_tiny_overfits_a_few_images():
    shape = (64, 96)
    batch = painted_batch(shape, [2, 1, 2, 0, 2])
    learner = DetectorLearner(TINY, CLASSES, shape)
    optimiser = torch.optim.AdamW(learner.parameters(), fused=True)
    steps = 120
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for step in range(steps):
        optimiser.zero_grad()
        sum(learner.losses(batch, step / steps).values()).backward()
        nn.utils.clip_grad_norm_(learner.parameters(), 0.1)
        optimiser.step()
        schedule.step()
    detections = learner.eval()(batch.images).detach()
    assert detections.isfinite().all()
    assert coco_ap50(batch, detections) > 0.9


@pytest.mark.parametrize("counts", [[1, 2], [0, 0]])
@pytest.mark.parametrize("part", ["backbone", "decoder.class_heads", "decoder.box_heads.1"])
def test_non_finite_outputs_give_a_non_finite_loss(part, counts):
    learner = DetectorLearner(TINY, CLASSES, (64, 64))
    next(learner.network.get_submodule(part).parameters()).data.fill_(torch.nan)
    assert not sum(learner.losses(painted_batch((64, 64), counts), 0.0).values()).isfinite()


def test_the_seed_of_torch_fixes_the_loss():
    learner = DetectorLearner(TINY, CLASSES, (64, 64))
    batch = painted_batch((64, 64), [1, 2])
    losses = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        losses.append(learner.losses(batch, 0.0)["denoising"])
    assert losses[0] == losses[1] != losses[2]


def replace_the_hub(monkeypatch, fetch):
    create = timm.create_model
    monkeypatch.setattr(
        timm,
        "create_model",
        lambda name, pretrained=False: fetch(create(name)) if pretrained else create(name),
    )


def test_warm_start_loads_exactly_the_pretrained_parameters(monkeypatch):
    def marked(model):
        for parameter in model.parameters():
            nn.init.constant_(parameter, 7)
        return model

    replace_the_hub(monkeypatch, marked)
    learner = DetectorLearner(DetectorConfig(), CLASSES, (64, 64))
    learner.warm_start(torch.rand(2, 3, 64, 64))
    loaded = {parameter for parameter in learner.parameters() if (parameter == 7).all()}
    assert loaded
    assert loaded == set(learner.pretrained_parameters())


def test_a_failed_download_names_the_fix_and_the_fix_works(monkeypatch):
    def offline(model):
        raise OSError("no route")

    replace_the_hub(monkeypatch, offline)
    images = torch.rand(2, 3, 64, 64)
    with pytest.raises(SeaglassError, match=r"model\.pretrained=false"):
        DetectorLearner(DetectorConfig(), CLASSES, (64, 64)).warm_start(images)
    for config in (
        DetectorConfig(pretrained=False),
        TINY.model_copy(update={"backbone": "resnet18"}),
    ):
        learner = DetectorLearner(config, CLASSES, (64, 64))
        learner.warm_start(images)
        assert learner.pretrained_parameters() == []
