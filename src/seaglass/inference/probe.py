"""Checks a bundle in a process of its own: `python -m seaglass.inference.probe BUNDLE IMAGES`.

IMAGES is a .npy stack of the bundle's shape. The result is one line of JSON.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

from seaglass.arrays import Pixels
from seaglass.inference.bundle import FLOAT_GRAPH_FILE, Bundle
from seaglass.inference.export import network_input
from seaglass.inference.runtime import Runtime
from seaglass.inference.weights import load_learner


def probe(bundle: Bundle, images: Pixels) -> dict[str, float]:
    runtime = Runtime(bundle)
    exported, seconds = [], []
    for image in images:
        started = time.perf_counter()
        exported.append(runtime.run(image))
        seconds.append(time.perf_counter() - started)
    if bundle.spec.int8:
        # Rounding hides a faulty export, so the graph that was quantised is the one compared.
        unrounded = Runtime(bundle, graph=bundle.folder / FLOAT_GRAPH_FILE)
        exported = [unrounded.run(image) for image in images]
    with torch.inference_mode():
        trained = load_learner(bundle)(network_input(torch.from_numpy(images))).numpy()
    return {
        "disagreement": runtime.task.disagreement(trained, np.stack(exported)),
        "latency_ms": 1000 * statistics.median(seconds),
    }


if __name__ == "__main__":
    print(json.dumps(probe(Bundle(Path(sys.argv[1])), np.load(sys.argv[2]))))
