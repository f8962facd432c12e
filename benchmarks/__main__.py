"""Seaglass beside its peers, on one CPU thread each. Prints the tables of docs/benchmarks.md."""

import argparse
import importlib
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

TIMED_PARTS = ("degradations", "latency")
PARTS = (*TIMED_PARTS, "accuracy", "interfaces")
LIBRARIES = ("torch", "onnxruntime", "albumentations", "kornia", "transformers", "ultralytics")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", help="folders of labelled JPEG files")
    parser.add_argument("--part", choices=PARTS, action="append", help="by default, all")
    parser.add_argument("--minutes", type=float, default=20, help="to train each model for")
    parser.add_argument("--keep", type=Path, help="a folder for trained models, which are reused")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        # Before the libraries are imported: one thread, and no usage reports or update checks.
        os.environ.update(
            CUDA_VISIBLE_DEVICES="",
            OMP_NUM_THREADS="1",
            OPENCV_FOR_THREADS_NUM="1",
            LOKY_MAX_CPU_COUNT="1",
            NO_ALBUMENTATIONS_UPDATE="1",
            MLFLOW_DISABLE_TELEMETRY="true",
            ULTRALYTICS_API_KEY="",
            YOLO_OFFLINE="true",
            YOLO_AUTOINSTALL="false",
            YOLO_VERBOSE="false",
            YOLO_CONFIG_DIR=scratch,
        )
        work = Path(arguments.keep or scratch).resolve()
        for text in measure(arguments.datasets, arguments.part or PARTS, arguments.minutes, work):
            print(text, end="\n\n", flush=True)


def measure(datasets, parts, minutes, work):
    """The timed parts work on the last dataset's first picture."""
    import torch

    from benchmarks.contest import Contest
    from benchmarks.timing import HEADINGS
    from seaglass.data.images import decode, read_image_file
    from seaglass.markdown import table

    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    yield f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}; {versions}"
    for part in parts:
        module = importlib.import_module(f"benchmarks.{part}")
        if part in TIMED_PARTS:
            photo = decode(read_image_file(min(datasets[-1].rglob("*.jpg")))).pixels
            yield table(HEADINGS, module.rows(photo))
        else:
            for dataset in datasets:
                yield from module.tables(Contest.of(dataset, minutes, work))


if __name__ == "__main__":
    main()
