"""What the detector looks at: its features, its encoder's attention and its decoder's sampling."""

from collections.abc import Iterator

import torch
from torch import Tensor

from seaglass.models.detector.deformable_attention import DeformableAttention
from seaglass.tasks.detect.learner import DetectorLearner
from seaglass.tasks.tracing import HeatMap, Trace, strength

LEADING_SHARE = 0.5
"""The queries that are followed score at least this share of the best one's score."""


def detector_maps(learner: DetectorLearner, image: Tensor) -> Iterator[HeatMap]:
    network = learner.network
    attention = network.encoder.attention.attention
    samplers = [own for own in network.decoder.modules() if isinstance(own, DeformableAttention)]
    trace = Trace.of(network, image, [network.backbone, network.encoder, attention, *samplers])
    fine, middle, coarse = trace.outputs[network.encoder]

    meaning = "The strength of its middle feature map."
    yield HeatMap("Backbone", meaning, strength(trace.outputs[network.backbone][1]))
    received = trace.softmaxes[attention][0][0].mean(0).sum(0).view(coarse.shape[2:])
    meaning = "What each cell of the coarsest map receives. An even share is 1."
    yield HeatMap("Encoder attention", meaning, received)
    meaning = "The strength of the middle map once the scales are mixed."
    yield HeatMap("Fused map", meaning, strength(middle))

    scores = trace.outputs[network].logits[-1, 0].sigmoid().amax(1)
    followed = scores * (scores >= LEADING_SHARE * scores.max())
    sampled = [_sampled(trace, own, followed, fine.shape[2:]) for own in samplers]
    meaning = "Where the leading queries read the maps, weighted by attention and by their scores."
    yield HeatMap("Decoder sampling", meaning, torch.stack(sampled).mean(0))


def _sampled(
    trace: Trace, sampler: DeformableAttention, queries: Tensor, shape: torch.Size
) -> Tensor:
    """A histogram of the points on all levels. queries: a weight for each."""
    points = torch.cat(trace.grids[sampler], dim=2)
    weights = trace.softmaxes[sampler][0][0].transpose(0, 1) * queries[:, None] / sampler.heads
    return torch.histogramdd(
        points.reshape(-1, 2).flip(1).nan_to_num(),
        list(shape),
        range=[-1, 1, -1, 1],
        weight=weights.flatten(),
    ).hist
