"""An INT8 copy of an exported graph."""

import logging
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from seaglass.arrays import Pixels
from seaglass.inference.export import INPUT_NAME

# Weights get seven bits: with eight, sums overflow on CPUs without VNNI, and results would differ.
_WEIGHTS = {"per_channel": True, "reduce_range": True}

SPARED = "/network/backbone/"
"""In INT8 the detector's backbone loses a point or two of AP, and saves almost no time."""


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Iterable[Pixels]) -> None:
        self._inputs = ({INPUT_NAME: image[None]} for image in images)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._inputs, None)


def quantise(graph: Path, target: Path, images: Iterable[Pixels]) -> None:
    """The images fix the ranges of convolutions. Linear layers find theirs as they run."""
    spared = [node.name for node in onnx.load(graph).graph.node if SPARED in node.name]
    # It advises, through the root logger, a preparation that these graphs do not need.
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            graph,
            target,
            _Calibration(images),
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_exclude=spared,
            activation_type=quantization.QuantType.QUInt8,
            **_WEIGHTS,
        )
        quantization.quantize_dynamic(target, target, op_types_to_quantize=["MatMul"], **_WEIGHTS)
    finally:
        logging.disable(logging.NOTSET)
