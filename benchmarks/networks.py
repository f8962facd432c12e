"""The peers' networks that are timed on both the CPU and the GPU."""

from collections.abc import Callable

import torch
from torch import nn
from transformers import RTDetrConfig, RTDetrForObjectDetection, RTDetrResNetConfig
from transformers.models.rt_detr.modeling_rt_detr import RTDetrRepVggBlock

SWIN = "swin_tiny_patch4_window7_224"


class Calling(nn.Module):
    """A network, of which a function chooses the inputs and the one output."""

    def __init__(self, network: nn.Module, call: Callable) -> None:
        super().__init__()
        self.network, self.call = network, call

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.call(self.network, images)


def rt_detr(classes: int) -> RTDetrForObjectDetection:
    """With the sizes of the authors' rtdetr_r18vd."""
    widths = [64, 128, 256, 512]
    backbone = RTDetrResNetConfig(
        depths=[2] * 4, hidden_sizes=widths, layer_type="basic", out_indices=[2, 3, 4]
    )
    config = RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=widths[1:],
        hidden_expansion=0.5,
        decoder_layers=3,
        num_labels=classes,
        freeze_backbone_batch_norms=False,
    )
    return RTDetrForObjectDetection(config)


def folded_rt_detr(classes: int) -> nn.Module:
    """From images to boxes and scores."""

    def detect(network: nn.Module, images: torch.Tensor) -> torch.Tensor:
        found = network(images)
        return torch.cat([found.pred_boxes, found.logits.sigmoid()], dim=-1)

    network = rt_detr(classes)
    for block in list(network.modules()):
        if isinstance(block, RTDetrRepVggBlock):
            # It has no folding of its own. With random weights, this is the same work.
            block.forward = nn.Sequential(block.conv1, block.activation).forward
    return Calling(network, detect)
