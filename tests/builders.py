"""Small made-up inputs that tests in several folders use."""

import hashlib
import io

import cv2
import numpy as np
from PIL import Image

from seaglass.data.items import Item, StoredImage
from seaglass.degrade.config import DegradeConfig
from seaglass.evaluation.scores import Scores
from seaglass.evaluation.suite import Suite
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.task import Vocabulary


def item(name, *labels, width=640, height=360, **fields):
    """An item whose image is in no store, and resembles no other."""
    digest = hashlib.sha256(str(name).encode()).hexdigest()
    prints = hashlib.sha512(str(name).encode()).hexdigest()
    image = StoredImage(digest, "none", 0, 0, width, height, 0.5, 0.1, 0.05, prints)
    if boxes := fields.get("boxes"):
        fields = {"crowd": (False,) * len(boxes), "difficult": (False,) * len(boxes)} | fields
    return Item(image, str(name), labels, **{"group": digest} | fields)


def texture(seed, width=160, height=120):
    """A smooth random picture, unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def encoded(pixels, form="JPEG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, form, **options)
    return buffer.getvalue()


def write_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def class_folders(root, count=24, classes=("cargo", "tug"), first_seed=0):
    for index in range(count):
        seed = first_seed + index
        write_image(root / classes[index % len(classes)] / f"{seed}.jpg", texture(seed))
    return root


def classifier_scores(items, is_right, classes=("a", "b")):
    """Scores of a classifier that is right on the cases for which `is_right(position, view)`."""
    suite = Suite.plan(items, DegradeConfig())
    outputs = np.zeros((len(suite.cases), len(classes)), np.float32)
    for row, case in enumerate(suite.cases):
        truth = classes.index(items[case.item].labels[0])
        outputs[row, truth if is_right(case.item, case.view) else truth - 1] = 1
    return Scores(TASKS["classify"], suite, outputs, Vocabulary(classes, classes), None)
