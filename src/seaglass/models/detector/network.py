"""CGDU-DETR from end to end (Algorithm 1)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seaglass.arrays import Shape
from seaglass.errors import InputError
from seaglass.models.detector.backbone import STRIDES, Backbone
from seaglass.models.detector.config import DetectorConfig
from seaglass.models.detector.convolution import fold_batch_norms
from seaglass.models.detector.decoder import Decoder
from seaglass.models.detector.encoder import HybridEncoder
from seaglass.models.detector.predictions import NoisyQueries, Predictions, TrainingOutput
from seaglass.models.detector.proposals import ProposalHead
from seaglass.models.detector.repc3 import RepC3
from seaglass.models.detector.transformer import class_head

REAL_GROUP = -1


class Detector(nn.Module):
    """Built for one input shape. Its weights fit a detector built for any other."""

    def __init__(self, config: DetectorConfig, classes: int, shape: Shape) -> None:
        super().__init__()
        height, width = shape
        if min(shape) < STRIDES[-1] or height % STRIDES[-1] or width % STRIDES[-1]:
            raise InputError(
                f"The detector cannot take {width}×{height} images: "
                f"set data.image_size so that each side is a multiple of {STRIDES[-1]}."
            )
        sizes = config.sizes
        shapes = [(height // stride, width // stride) for stride in STRIDES]
        self.backbone = Backbone(config)
        self.encoder = HybridEncoder(config, self.backbone.widths, shapes)
        self.proposals = ProposalHead(sizes.width, classes, shapes, sizes.queries)
        self.decoder = Decoder(sizes, classes, len(shapes))
        self.dense_head = class_head(sizes.width, classes) if config.one_to_many else None
        self.label_embedding = nn.Embedding(classes, sizes.width) if config.denoising else None

    def forward(self, images: Tensor) -> Predictions:
        """(batch, 3, height, width) in 0..1 to each decoder layer's predictions."""
        maps = self.encoder(self.backbone(images))
        queries, boxes = self.proposals.select(*self.proposals(maps))
        predictions: Predictions = self.decoder(queries, boxes, maps)
        return predictions

    def training_output(self, images: Tensor, noisy: NoisyQueries | None) -> TrainingOutput:
        """The same, with the predictions that only the loss needs."""
        maps = self.encoder(self.backbone(images))
        tokens, logits = self.proposals(maps)
        everywhere = self.proposals.boxes(tokens, self.proposals.anchors)[None]
        proposals = Predictions(logits[None], everywhere)
        dense = None
        if self.dense_head is not None:
            dense = Predictions(self.dense_head(tokens).float()[None], everywhere)
        queries, boxes = self.proposals.select(tokens, logits)
        if noisy is None or self.label_embedding is None:
            return TrainingOutput(proposals, dense, self.decoder(queries, boxes, maps), None)
        real = self.proposals.queries
        queries = torch.cat([queries, self.label_embedding(noisy.labels)], dim=1)
        boxes = torch.cat([boxes, noisy.boxes], dim=1)
        # Noisy queries give the answers away, so only their own group sees them.
        groups = F.pad(noisy.groups, (real, 0), value=REAL_GROUP)[:, None, None]
        visible = (groups == groups.transpose(2, 3)) | (groups == REAL_GROUP)
        both = self.decoder(queries, boxes, maps, visible)
        decoded = Predictions(both.logits[:, :, :real], both.boxes[:, :, :real])
        denoised = Predictions(both.logits[:, :, real:], both.boxes[:, :, real:])
        return TrainingOutput(proposals, dense, decoded, denoised)

    def fold(self) -> None:
        """Merge RepC3's branches and absorb every BatchNorm."""
        self.eval()
        for module in list(self.modules()):
            if isinstance(module, RepC3):
                module.fold()
        fold_batch_norms(self)
