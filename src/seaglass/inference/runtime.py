"""Running a bundle's graph. Evaluation, the gate, prediction and serving all come through here."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from seaglass.arrays import Floats, Pixels
from seaglass.data.images import Decoded, resize
from seaglass.errors import InputError
from seaglass.inference.bundle import GRAPH_FILE, Bundle
from seaglass.tasks.catalogue import TASKS

ERRORS_ONLY = 3


def open_session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = ERRORS_ONLY
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Runtime:
    """threads: for each image. Many images go fastest side by side, with one thread each.
    graph: to run in place of the one that the bundle serves.
    """

    def __init__(self, bundle: Bundle, threads: int = 1, graph: Path | None = None) -> None:
        self.spec = bundle.spec
        self.task = TASKS[self.spec.task]
        path = graph or bundle.folder / GRAPH_FILE
        try:
            self._session = open_session(path, threads)
        except Exception as error:  # Its exceptions have no other common base.
            raise InputError(f"{path} cannot be loaded: {error}") from error
        self._input = self._session.get_inputs()[0].name

    def run(self, pixels: Pixels) -> Floats:
        """The network's output for one image of the bundle's shape. Threads may share a runtime."""
        output: Floats = self._session.run(None, {self._input: pixels[np.newaxis]})[0][0]
        return output

    def predict(self, data: bytes, threshold: float | None = None) -> dict[str, Any]:
        """data: the content of an image file. threshold: the bundle's own unless given."""
        return self._describe(self.spec.preprocessing.apply(data), threshold)

    def predict_pixels(self, pixels: Pixels, threshold: float | None = None) -> dict[str, Any]:
        """pixels: an upright RGB image of any size."""
        height, width = pixels.shape[:2]
        resized = resize(pixels, self.spec.preprocessing.shape)
        return self._describe(Decoded(resized, width, height), threshold)

    def _describe(self, image: Decoded, threshold: float | None) -> dict[str, Any]:
        threshold = self.spec.threshold if threshold is None else threshold
        size = (image.width, image.height)
        return self.task.describe(self.run(image.pixels), self.spec.classes, size, threshold)
