import subprocess
import sys

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from seaglass.errors import InputError
from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.network import Detector


def measure(config):
    """Millions of parameters and GFLOPs at 640×640, before folding."""
    detector = Detector(config, 12, (640, 640)).eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        detector(torch.zeros(1, 3, 640, 640))
    assert counter.get_flop_counts()["Global"][torch.ops.aten.bmm] > 0, "attention is not counted"
    parameters = sum(parameter.numel() for parameter in detector.parameters())
    return parameters / 1e6, counter.get_total_flops() / 1e9


@pytest.mark.parametrize(("preset", "limits"), [("small", (4, 7)), ("paper", (11.5, 27.3))])
def test_a_preset_keeps_within_its_limits(preset, limits):
    parameters, work = measure(DetectorConfig(preset=preset))
    assert parameters <= limits[0]
    assert work <= limits[1]


def test_the_baseline_has_the_size_of_rt_detr_r18():
    config = DetectorConfig(preset="paper", backbone="resnet18", upsampler="nearest")
    parameters, work = measure(config)
    assert parameters == pytest.approx(20.1, rel=0.02)
    # docs/detector.md accounts for the arithmetic that is saved.
    assert 0.85 * 60.7 < work < 60.7


@pytest.mark.parametrize("shape", [(100, 128), (128, 100), (0, 64)])
def test_a_side_off_the_coarsest_stride_is_refused(shape):
    with pytest.raises(InputError, match="multiple of 32"):
        Detector(DetectorConfig(preset="tiny"), 2, shape)


def test_the_configuration_loads_without_torch():
    code = "import sys, seaglass.models.detector.config; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
