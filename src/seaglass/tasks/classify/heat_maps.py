"""What a classifier looks at (the blur classifier's Figures 11 and 12), for the blocks it has."""

import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from seaglass.arrays import Shape
from seaglass.models.baselines import Baseline
from seaglass.models.classifier.network import BlurClassifier
from seaglass.models.layers.cbam import Cbam
from seaglass.models.layers.local_attention import LocalAttention
from seaglass.tasks.classify.learner import ClassifierLearner
from seaglass.tasks.tracing import HeatMap, Trace, strength

SENSITIVITY_CELL = 8


def classifier_maps(learner: ClassifierLearner, image: Tensor) -> Iterator[HeatMap]:
    if isinstance(learner.network, Baseline):
        return _baseline_maps(learner.network, image)
    return _branch_maps(learner.network, image)


def _branch_maps(network: BlurClassifier, image: Tensor) -> Iterator[HeatMap]:
    cnn, transformer, fusion = network.cnn, network.transformer, network.fusion
    gate = fusion.gate if fusion else None
    cbam = fusion.attention.spatial if fusion and isinstance(fusion.attention, Cbam) else None
    # The last stage has too few tokens to show the outline of a ship.
    stage = transformer.layers[-2].modules() if transformer else ()
    attentions = [module for module in stage if isinstance(module, LocalAttention)]
    trace = Trace.of(network, image, [cnn, transformer, fusion, gate, cbam, *attentions])

    for title, branch in (("CNN branch", cnn), ("Transformer branch", transformer)):
        if branch is not None:
            last = trace.outputs[branch][-1]
            yield HeatMap(title, "The strength of its last feature map.", strength(last))
    if transformer is not None:
        received = [received_attention(trace, own, transformer.grids[-2]) for own in attentions]
        meaning = "What each token receives in the last stage but one. Pruned tokens get none."
        yield HeatMap("Window attention", meaning, torch.stack(received).mean(0))
    if gate is not None:
        meaning = "The CNN's share of each place. The rest is the Transformer's."
        yield HeatMap("Fusion gate (DGU)", meaning, trace.outputs[gate][0, 0], is_share=True)
    if cbam is not None:
        meaning = "The factor by which it multiplies each place."
        yield HeatMap("Spatial attention (CBAM)", meaning, 2 * trace.outputs[cbam][0, 0].sigmoid())
    if fusion is not None:
        last = trace.outputs[fusion]
        yield HeatMap("Fused map", "The strength of what the head is given.", strength(last))
    yield _evidence(last, lambda features: network.head(features.mean((2, 3))))


def received_attention(trace: Trace, attention: LocalAttention, grid: Shape) -> Tensor:
    """Each token that takes part hands out a total of one, averaged over the heads."""
    _, sharpness, selection = trace.inputs[attention]
    kept = torch.arange(math.prod(grid)) if selection is None else selection.kept[0]
    blend = [(attention.narrow, torch.ones(len(kept)))]
    if attention.wide is not None:
        blend = [(attention.narrow, sharpness[0]), (attention.wide, 1 - sharpness[0])]
    received = torch.zeros(math.prod(grid))
    for (windows, share), weights in zip(blend, trace.softmaxes[attention], strict=True):
        places = windows.places[kept]
        paid = weights[0].mean(1).flatten(0, 1)[places] * share[:, None]
        keys = windows.members[places // windows.members.shape[1]]
        received.index_add_(0, keys.flatten(), paid.flatten())
    return received.view(grid)


def _baseline_maps(network: Baseline, image: Tensor) -> Iterator[HeatMap]:
    model = network.model
    with torch.no_grad():
        features = model.forward_features(network.standardise(image))
    # A model of tokens has no map, and may read its answer from a class token alone.
    if isinstance(features, Tensor) and features.ndim == 4:
        channels = 1 if features.shape[1] == model.num_features else 3
        features = features.movedim(channels, 1)
        yield HeatMap("Features", "The strength of the last feature map.", strength(features))
        yield _evidence(features, lambda own: model.forward_head(own.movedim(1, channels)))
    slopes = strength(_gradient(image, network))
    meaning = "How much the answer's logit changes with the pixels: the size of its gradient."
    yield HeatMap("Sensitivity", meaning, F.avg_pool2d(slopes[None], SENSITIVITY_CELL)[0])


def _evidence(features: Tensor, head: Callable[[Tensor], Tensor]) -> HeatMap:
    """Grad-CAM (Selvaraju et al., 2017)."""
    weights = _gradient(features, head).sum((2, 3), keepdim=True)
    meaning = "Where the last map speaks for the class that the model chose (Grad-CAM)."
    return HeatMap("Evidence", meaning, (weights * features).sum(1)[0].relu())


def _gradient(inputs: Tensor, logits_of: Callable[[Tensor], Tensor]) -> Tensor:
    """Of the highest logit."""
    inputs = inputs.detach().requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(logits_of(inputs).max(), inputs)[0]
