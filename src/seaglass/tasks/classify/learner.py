"""The classifier with its losses: cross-entropy (Eq. 8), then A-Softmax (Eq. 9)."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.errors import InputError
from seaglass.models.baselines import Baseline, download_model
from seaglass.models.classifier.config import ClassifierConfig
from seaglass.models.classifier.network import BlurClassifier
from seaglass.models.classifier.warm_start import calibrate_dyt, load_sources, pretrained_names
from seaglass.models.layers.angular_margin import annealed_lambda, with_margin
from seaglass.tasks.learner import Batch, Learner


class ClassifierLearner(Learner):
    """The blur classifier, or a timm baseline, for images of one shape."""

    def __init__(self, config: ClassifierConfig, classes: int, shape: Shape) -> None:
        super().__init__()
        self.config = config
        self._hands_over = config.loads_weights
        self.network: BlurClassifier | Baseline
        if config.baseline is None:
            self.network = BlurClassifier(config, classes, shape)
        else:
            self.network = Baseline(config.baseline, classes, shape)

    def warm_start(self, images: Tensor) -> None:
        config, sizes = self.config, self.config.sizes
        if not config.loads_weights:
            return
        if isinstance(self.network, Baseline):
            self.network.load_pretrained()
            return
        cnn = download_model(sizes.cnn) if config.cnn else None
        swin = download_model(sizes.swin) if config.transformer and sizes.swin else None
        load_sources(self.network, cnn, swin)
        calibrate_dyt(self.network, images)

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """These weights have taken on DyT and pruning already."""
        super().continue_from(weights)
        self._hands_over = False

    def pretrained_parameters(self) -> list[nn.Parameter]:
        if not self.config.loads_weights:
            return []
        if isinstance(self.network, Baseline):
            return self.network.body_parameters()
        return [self.network.get_parameter(name) for name in pretrained_names(self.network)]

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        config, network = self.config, self.network
        labels = torch.cat(batch.labels)
        if isinstance(network, Baseline):
            return {"classification": self._cross_entropy(network(batch.images), labels)}

        handing_over = self._hands_over and progress < config.handover_share
        network.hand_over(progress / config.handover_share if handing_over else 1)
        features, cnn_maps = network.encode(batch.images)
        logits = network.head(features)
        if config.a_softmax and progress >= config.a_softmax_start:
            phase = (progress - config.a_softmax_start) / (1 - config.a_softmax_start)
            logits = with_margin(logits, features, labels, annealed_lambda(phase))
        losses = {"classification": self._cross_entropy(logits, labels)}
        if network.decoder is not None:
            restored = network.decoder(batch.images, cnn_maps).float()
            losses["restoration"] = config.restoration_weight * F.l1_loss(restored, batch.clean)
        return losses

    def forward(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 to probabilities (batch, classes), with no margin."""
        logits: Tensor = self.network(images)
        return logits.float().softmax(dim=1)

    def features(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 to what the last layer sees, (batch, width)."""
        network = self.network
        if isinstance(network, Baseline):
            return network.features(images)
        return network.encode(images).features

    def restore(self, images: Tensor) -> Tensor:
        """(batch, 3, height, width) in 0..1 to the decoder's estimate of the clean images."""
        network = self.network
        if isinstance(network, Baseline) or network.decoder is None:
            raise InputError("This model has no decoder: train it with model.restoration=true.")
        restored: Tensor = network.decoder(images, network.encode(images).cnn_maps)
        return restored.float().clamp(0, 1)

    def _cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits.float(), labels, label_smoothing=self.config.label_smoothing)
