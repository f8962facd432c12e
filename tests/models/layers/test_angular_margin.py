import math

import pytest
import torch

from seaglass.models.layers.angular_margin import AngularHead, annealed_lambda, psi, with_margin


def test_psi_follows_its_definition_and_always_falls():
    angles = torch.linspace(0, math.pi, 101, dtype=torch.float64)
    expected = []
    for angle in angles.tolist():
        k = min(int(4 * angle / math.pi), 3)
        expected.append((-1) ** k * math.cos(4 * angle) - 2 * k)
    values = psi(angles.cos())
    assert values.tolist() == pytest.approx(expected, abs=1e-9)
    assert (values.diff() < 0).all()


def test_only_the_target_is_lowered():
    head = AngularHead(2, 2)
    with torch.no_grad():
        head.weight.copy_(torch.tensor([[7.0, 0.0], [0.0, 0.1]]))
    angle = math.radians(30)
    features = 3 * torch.tensor([[math.cos(angle), math.sin(angle)]])
    logits = with_margin(head(features), features, torch.tensor([0]), blend=5)
    target = 3 * (5 * math.cos(angle) + math.cos(4 * angle)) / 6
    assert logits[0].tolist() == pytest.approx([target, 3 * math.sin(angle)], abs=1e-5)


@pytest.mark.parametrize("length", [2.0, -2.0, 0.0])
def test_the_gradient_is_finite_at_the_poles_and_at_the_origin(length):
    features = torch.tensor([[length, 0.0]], requires_grad=True)
    with_margin(features @ torch.eye(2), features, torch.tensor([0]), blend=5).sum().backward()
    assert features.grad.isfinite().all()


def test_lambda_falls_to_five_and_stays():
    values = [annealed_lambda(phase) for phase in (0, 0.25, 0.5, 1)]
    assert values == pytest.approx([1000, math.sqrt(5000), 5, 5])
