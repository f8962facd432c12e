"""YOLO26n, trained from scratch and run by Ultralytics' own code, on a snapshot's splits."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import yaml
from ultralytics import YOLO
from ultralytics.utils import SETTINGS, USER_CONFIG_DIR, ops, torch_utils

from seaglass.data.items import Split
from seaglass.data.shards import read_stored
from seaglass.data.snapshot import Snapshot
from seaglass.store import Store
from seaglass.tasks.detect.decoding import MOST_DETECTIONS

BATCH_SIZE = 16
LOWEST_SCORE = 0.001

# It would otherwise choose its own number of threads, download a font, and report on its runs.
torch_utils.NUM_THREADS = 1
(USER_CONFIG_DIR / "Arial.ttf").touch()
SETTINGS.update(sync=False, mlflow=False, dvc=False)


def train(store: Store, snapshot: Snapshot, size: int, minutes: float, folder: Path) -> None:
    YOLO("yolo26n.yaml").train(
        data=_write_dataset(store, snapshot, folder / "data"),
        imgsz=size,
        time=minutes / 60,
        batch=BATCH_SIZE,
        # By default it steps once in 64 images, which is too seldom for a short training.
        nbs=BATCH_SIZE,
        cache="ram",
        val=False,
        plots=False,
        device="cpu",
        project=folder,
        name="run",
        exist_ok=True,
    )


def load(size: int, folder: Path) -> Callable[[np.ndarray], np.ndarray]:
    """From an RGB image to detections in the form of our detector's."""
    model = YOLO(folder / "run" / "weights" / "last.pt")

    def detect(image: np.ndarray) -> np.ndarray:
        [result] = model(image[..., ::-1], imgsz=size, conf=LOWEST_SCORE, max_det=MOST_DETECTIONS)
        boxes = result.boxes
        found = torch.column_stack([boxes.xyxyn, boxes.conf, boxes.cls]).numpy()
        return np.pad(found, ((0, MOST_DETECTIONS - len(found)), (0, 0)))

    return detect


def _write_dataset(store: Store, snapshot: Snapshot, folder: Path) -> Path:
    classes = list(snapshot.summary.classes)
    for item in snapshot.split(Split.TRAIN, Split.VAL):
        image = folder / item.split / f"{item.digest}{Path(item.source).suffix}"
        image.parent.mkdir(parents=True, exist_ok=True)
        image.write_bytes(read_stored(store, item.image))
        boxes = ops.xyxy2xywhn(np.reshape(item.boxes, (-1, 4)), item.image.width, item.image.height)
        labels = [classes.index(label) for label in item.labels]
        np.savetxt(image.with_suffix(".txt"), np.column_stack([labels, boxes]), "%g")
    description = {"path": str(folder), "train": "train", "val": "val", "names": classes}
    (path := folder / "data.yaml").write_text(yaml.safe_dump(description))
    return path
