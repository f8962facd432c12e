"""Export of a trained network to ONNX."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from seaglass.arrays import Shape

INPUT_NAME = "images"
OUTPUT_NAME = "output"
OPSET = 20


def network_input(pixels: Tensor) -> Tensor:
    """(batch, height, width, 3) bytes to (batch, 3, height, width) in 0..1."""
    return pixels.permute(0, 3, 1, 2).float() / 255


class _FromPixels(nn.Module):
    """Keeps the conversion inside the graph, so that no caller can get it wrong."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        output: Tensor = self.network(network_input(pixels))
        return output


def export_onnx(network: nn.Module, shape: Shape, path: Path) -> None:
    """Write a graph that takes any number of RGB images of one shape, as bytes."""
    # An example batch of one would freeze the batch size.
    example = torch.zeros(2, *shape, 3, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _FromPixels(network).eval(),
            (example,),
            path,
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, OUTPUT_NAME: {0: "batch"}},
            opset_version=OPSET,
            # Tracing is ten times faster than torch.export on these models. It cannot see a branch
            # on a tensor's value, so the gate compares the graph with the trained network.
            dynamo=False,
        )
