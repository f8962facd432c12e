"""CGDU-DETR with its losses, as the trainer sees it."""

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.network import Detector
from seaglass.models.detector.predictions import Predictions, TrainingOutput
from seaglass.models.detector.stages import build_stages
from seaglass.tasks.detect.boxes import Targets, pad_targets
from seaglass.tasks.detect.decoding import decode
from seaglass.tasks.detect.denoising import Denoising, make_denoising
from seaglass.tasks.detect.loss import Terms, assigned_loss
from seaglass.tasks.detect.matcher import POSITIONS_PER_OBJECT, match_one_to_many, match_one_to_one
from seaglass.tasks.learner import Batch, Learner

ONE_TO_MANY_WEIGHT = 2.0


class DetectorLearner(Learner):
    def __init__(self, config: DetectorConfig, classes: int, shape: Shape) -> None:
        super().__init__()
        self.config = config
        self.classes = classes
        self.network = Detector(config, classes, shape)

    def warm_start(self, images: Tensor) -> None:
        if self.config.loads_weights:
            pretrained = build_stages(self.config, download=True).layers
            self.network.backbone.stages.load_state_dict(pretrained.state_dict())

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return list(self.network.backbone.stages.parameters()) if self.config.loads_weights else []

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        targets = pad_targets(batch.labels, batch.boxes)
        denoising = None
        if self.config.denoising:
            denoising = make_denoising(targets, self.classes, self.config.sizes.denoising_pairs)
        output = self.network.training_output(
            batch.images, denoising.queries if denoising else None
        )
        objects = batch.objects or max(1, sum(map(len, batch.labels)))
        per_box = 1 / targets.boxes.new_full((len(batch.labels),), objects)
        with torch.autocast(batch.images.device.type, enabled=False):
            return self._terms(output, targets, denoising, per_box)

    def _terms(
        self, output: TrainingOutput, targets: Targets, denoising: Denoising | None, per_box: Tensor
    ) -> dict[str, Tensor]:
        def loss(predictions: Predictions, assigned: Tensor, weight: Tensor | float = 1) -> Terms:
            weights = weight * per_box
            return assigned_loss(predictions, targets, assigned, weights, self.config.class_loss)

        terms = loss(output.decoded, match_one_to_one(output.decoded, targets))._asdict()
        assigned = match_one_to_one(output.proposals, targets)
        terms["proposals"] = loss(output.proposals, assigned).total()
        if output.dense is not None:
            assigned = match_one_to_many(output.dense, targets, self.network.proposals.anchors)
            weight = ONE_TO_MANY_WEIGHT / POSITIONS_PER_OBJECT
            terms["one_to_many"] = loss(output.dense, assigned, weight).total()
        if output.denoised is not None and denoising is not None:
            assigned = denoising.assigned.expand(output.denoised.logits.shape[:3])
            terms["denoising"] = loss(output.denoised, assigned, denoising.weights).total()
        return terms

    def forward(self, images: Tensor) -> Tensor:
        """(batch, detections, 6): x0, y0, x1, y1 in shares of the image, score and class."""
        return decode(self.network(images))

    def fold(self) -> None:
        self.eval()
        self.network.fold()
