"""What only the trained network can tell, and its graph cannot: its size, and how it restores."""

import numpy as np
import torch
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from seaglass.arrays import Pixels, Shape
from seaglass.evaluation.suite import Suite
from seaglass.inference.bundle import Preprocessing
from seaglass.inference.export import network_input
from seaglass.progress import tracked
from seaglass.store import Store
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.tasks.learner import Learner

MAX_PSNR = 60.0
"""Of two images that a very mild degradation has left the same; it would be infinite."""


def count_gflops(learner: Learner, shape: Shape) -> float:
    """For one image, as deployed. The learner is folded, and cannot be trained afterwards."""
    learner.eval().fold()
    # The counter cannot see into the fused attention kernels.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        learner(torch.zeros(1, 3, *shape))
    return float(counter.get_total_flops() / 1e9)


@torch.inference_mode()
def restoration_scores(
    store: Store, learner: Learner, suite: Suite, preprocessing: Preprocessing
) -> dict[str, float]:
    """Mean PSNR and SSIM against the clean images, after restoration and (`_input`) before it.

    suite: with one degraded view of each image. Empty for a network that does not restore.
    """
    if not isinstance(learner, ClassifierLearner) or not learner.config.restoration:
        return {}
    scores = []
    for index in tracked(range(len(suite.items)), "Restoring images", len(suite.items)):
        clean, degraded = suite.render(store, suite.cases[2 * index : 2 * index + 2], preprocessing)
        restored = learner.restore(network_input(torch.tensor(degraded[None])))[0]
        pixels = (255 * restored).round().byte().permute(1, 2, 0).numpy()
        scores.append([*_likeness(clean, pixels), *_likeness(clean, degraded)])
    names = ("psnr", "ssim", "psnr_input", "ssim_input")
    return dict(zip(names, np.mean(scores, axis=0).tolist(), strict=True))


def _likeness(clean: Pixels, other: Pixels) -> tuple[float, float]:
    with np.errstate(divide="ignore"):
        psnr = min(peak_signal_noise_ratio(clean, other), MAX_PSNR)
    return psnr, structural_similarity(clean, other, channel_axis=2)
