import copy

import pytest
import timm
import torch
import torch.nn.functional as F

from seaglass.errors import InputError, SeaglassError
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.tasks.learner import Batch

SHAPE = (32, 64)
LABELS = torch.arange(8) % 2


@pytest.fixture
def batch():
    """Stripes across or down, by class, under a haze."""
    torch.manual_seed(0)
    clean = 0.2 * torch.rand(8, 3, *SHAPE)
    clean[LABELS == 0, :, ::4] += 0.7
    clean[LABELS == 1, :, :, ::4] += 0.7
    return Batch(0.5 * clean + 0.4, clean, list(LABELS[:, None]), [])


@pytest.fixture
def downloads(monkeypatch):
    """Answers each request for pretrained weights with a random model, and keeps those by name."""
    create, models = timm.create_model, {}

    def create_offline(name, pretrained=False, **arguments):
        model = create(name, **arguments)
        if pretrained:
            models[name] = model
        return model

    monkeypatch.setattr(timm, "create_model", create_offline)
    return models


def build(**keys):
    return ClassifierLearner(ClassifierConfig(**{"preset": "tiny", **keys}), 2, SHAPE)


def test_it_learns_to_classify_and_to_restore(batch):
    learner = build(restoration=True)
    optimizer = torch.optim.Adam(learner.parameters(), 2e-3)
    for step in range(40):
        optimizer.zero_grad()
        sum(learner.losses(batch, step / 40).values()).backward()
        optimizer.step()
    assert torch.equal(learner.eval()(batch.images).argmax(1), LABELS)
    restored = learner.restore(batch.images)
    assert F.l1_loss(restored, batch.clean) < 0.5 * F.l1_loss(batch.images, batch.clean)


def test_the_margin_takes_over_from_cross_entropy_and_then_grows(batch):
    learner = build(a_softmax_start=0.5, label_smoothing=0).eval()
    plain = F.nll_loss(learner(batch.images).log(), LABELS).item()
    early, first, last = (
        learner.losses(batch, progress)["classification"].item() for progress in (0.49, 0.5, 1)
    )
    assert early == pytest.approx(plain, rel=1e-5)
    assert early < first < last


def test_evaluation_does_not_depend_on_where_training_stands(batch, downloads):
    learner = build(preset="small", cnn=False)
    learner.warm_start(batch.images)
    expected = learner.eval()(batch.images)
    early, late = (learner.train().losses(batch, at)["classification"] for at in (0.5, 0))
    assert early != late
    assert torch.equal(learner.eval()(batch.images), expected)


@pytest.mark.parametrize("keys", [{}, {"preset": "small", "pretrained": False}])
def test_from_scratch_nothing_is_downloaded(keys, batch, downloads):
    learner = build(**keys)
    learner.warm_start(batch.images)
    assert not downloads
    assert learner.pretrained_parameters() == []


def test_the_pretrained_parameters_are_those_that_were_loaded(batch, downloads):
    learner = build(preset="small", dyt=False)
    assert not downloads
    for parameter in learner.parameters():
        parameter.detach().fill_(torch.nan)
    learner.warm_start(batch.images)
    loaded = {parameter for parameter in learner.parameters() if parameter.isfinite().all()}
    assert loaded == set(learner.pretrained_parameters())


def test_a_baseline_is_its_timm_model_with_a_new_head(batch, downloads):
    learner = build(baseline="test_vit").eval()
    learner.warm_start(batch.images)
    source = downloads["test_vit"].eval()
    torch.testing.assert_close(learner(batch.images), source(2 * batch.images - 1).softmax(1))
    new = set(learner.parameters()) - set(learner.pretrained_parameters())
    assert new == set(learner.network.model.head.parameters())


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("resnt18", "resnet18"),
        ("resnet18.a1_in1", "resnet18.a1_in1k"),
        ("hf-hub:a/b", "timm has no"),
    ],
)
def test_an_unknown_baseline_is_refused_with_advice(name, advice):
    with pytest.raises(InputError, match=advice):
        build(baseline=name)


def test_a_baseline_that_cannot_take_the_shape_names_the_key():
    with pytest.raises(InputError, match=r"32×64 images.*data\.image_size"):
        build(baseline="inception_v3")


def test_a_failed_download_names_the_fix(batch, monkeypatch):
    learner = build(baseline="resnet10t")

    def refuse(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(timm, "create_model", refuse)
    with pytest.raises(SeaglassError, match=r"(?s)no route.*model\.pretrained=false"):
        learner.warm_start(batch.images)


def test_restoring_without_a_decoder_names_the_switch(batch):
    with pytest.raises(InputError, match=r"model\.restoration"):
        build().restore(batch.images)


@pytest.mark.parametrize(("pretrained", "changed"), [(True, [False, True]), (False, [True, True])])
def test_a_frozen_stage_keeps_its_weights_and_statistics(batch, pretrained, changed):
    learner = build(preset="small", transformer=False, pretrained=pretrained).train()
    stages = learner.network.cnn.stages[:2]
    before = [copy.deepcopy(stage.state_dict()) for stage in stages]
    sum(learner.losses(batch, 0.5).values()).backward()
    torch.optim.SGD(learner.parameters(), lr=0.1).step()
    assert changed == [
        any(not torch.equal(own[name], value) for name, value in stage.state_dict().items())
        for own, stage in zip(before, stages, strict=True)
    ]
