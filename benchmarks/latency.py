"""Networks beside their peers, in ONNX Runtime on one thread, through the same exporter.

They are in fp32 unless a row says INT8. Weights are random, which does not change the work.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn
from ultralytics.nn.tasks import DetectionModel

from benchmarks.networks import SWIN, Calling, folded_rt_detr
from benchmarks.timing import compared, race
from seaglass.arrays import Shape
from seaglass.data.images import resize
from seaglass.inference.bundle import Preprocessing
from seaglass.inference.export import INPUT_NAME, export_onnx, network_input
from seaglass.inference.quantise import quantise
from seaglass.inference.runtime import open_session
from seaglass.models.layers.sharpness import local_sharpness
from seaglass.tasks.catalogue import TASKS
from seaglass.tasks.learners import build_learner

CLASSES = tuple("abcdef")
FULL_HD = (1080, 1920)
SMALL_SHAPE, WIDE_SHAPE = (224, 384), (384, 640)
"""What `small`, and `paper` and YOLO, make of a 16:9 frame by default."""

Graph = Callable[[np.ndarray], np.ndarray]


def rows(photo: np.ndarray) -> Iterator[list[str]]:
    yield from _classifier(resize(photo, (224, 224)))
    yield from _detector(photo)
    yield from _from_a_jpeg(resize(photo, FULL_HD))


def _classifier(image: np.ndarray) -> Iterator[list[str]]:
    def branch(**model: object) -> nn.Module:
        whole = _seaglass("classify", image, **model).network
        return Calling(whole.transformer, lambda own, given: own(given, local_sharpness(given))[-1])

    swin = timm.create_model(SWIN, num_classes=len(CLASSES))
    yield from _beside(
        "Classifier small, 224×224", _seaglass("classify", image), {"timm Swin-T": swin}, image
    )
    for preset, share in (("small", 0.4), ("small", 0.6), ("paper", 0.4)):
        unpruned = {"The same, unpruned": branch(preset=preset, pruning="none")}
        what = f"Transformer branch of {preset}, pruning {share:.0%}"
        yield from _beside(what, branch(preset=preset, pruning_share=share), unpruned, image)


def _detector(photo: np.ndarray) -> Iterator[list[str]]:
    square, wide = resize(photo, (640, 640)), resize(photo, WIDE_SHAPE)
    ours = partial(_seaglass, "detect", preset="paper")
    lighter = partial(ours, backbone="resnet18", upsampler="nearest")

    def timed(build: Callable, image: np.ndarray, int8: bool = False) -> Callable[[], object]:
        return partial(_graph(build(image), image, int8), image)

    rivals = {
        "Detector paper, 640×640": timed(ours, square),
        "Detector paper, 640×384": timed(ours, wide),
        "Detector paper, 640×384, INT8": timed(ours, wide, int8=True),
        "RT-DETR-R18, 640×640": timed(_rt_detr, square),
        "Our lighter RT-DETR-R18, 640×640": timed(lighter, square),
        "RT-DETR-R18, 640×384, INT8": timed(_rt_detr, wide, int8=True),
    }
    timings = race(rivals)
    plain, rectangular, deployed, peer, own_peer, deployed_peer = rivals
    pairs = [(plain, peer), (plain, own_peer), (rectangular, peer)]
    for what, other in (*pairs, (deployed, peer), (deployed, deployed_peer)):
        yield compared(what, timings[what], other, timings[other])


def _from_a_jpeg(frame: np.ndarray) -> Iterator[list[str]]:
    """The peer gets our decoder, and our listing of the boxes."""
    jpeg = cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()

    def deployed(build: Callable[[np.ndarray], nn.Module], shape: Shape) -> Callable[[], object]:
        image = resize(frame, shape)
        graph = _graph(build(image), image)
        preprocessing = Preprocessing(shape=shape)
        describe = partial(TASKS["detect"].describe, classes=CLASSES, size=FULL_HD, threshold=0.5)
        return lambda: describe(graph(preprocessing.apply(jpeg).pixels))

    builders = {"ours": partial(_seaglass, "detect"), "YOLO26n": _yolo}
    timings = race(
        {
            (name, shape): deployed(build, shape)
            for name, build in builders.items()
            for shape in (SMALL_SHAPE, WIDE_SHAPE)
        }
    )
    for own, theirs in ((SMALL_SHAPE, WIDE_SHAPE), (SMALL_SHAPE,) * 2, (WIDE_SHAPE,) * 2):
        yield compared(
            f"Detector small, 1080p JPEG to boxes at {own[1]}×{own[0]}",
            timings["ours", own],
            f"YOLO26n at {theirs[1]}×{theirs[0]}",
            timings["YOLO26n", theirs],
        )


def _beside(
    what: str, ours: nn.Module, peers: dict[str, nn.Module], image: np.ndarray
) -> Iterator[list[str]]:
    networks = {what: ours} | peers
    timings = race({name: partial(_graph(own, image), image) for name, own in networks.items()})
    for name in peers:
        yield compared(what, timings[what], name, timings[name])


def _seaglass(task: str, image: np.ndarray, **model: object) -> nn.Module:
    learner = _settled(build_learner(task, model, len(CLASSES), image.shape[:2]), image)
    learner.fold()
    return learner


def _rt_detr(image: np.ndarray) -> nn.Module:
    return _settled(folded_rt_detr(len(CLASSES)), image)


def _yolo(image: np.ndarray) -> nn.Module:
    network = _settled(DetectionModel("yolo26n.yaml", nc=len(CLASSES), verbose=False), image)
    head = network.model[-1]
    head.end2end, head.export, head.format = True, True, "onnx"
    return network.fuse(verbose=False)


@torch.no_grad()
def _settled(network: nn.Module, image: np.ndarray) -> nn.Module:
    """Fits BatchNorm to the image. Otherwise activations fade to denormals, which are slow."""
    for layer in network.eval().modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.train().momentum = 1
    network(network_input(torch.from_numpy(np.stack([image, image[::-1]]))))
    return network.eval()


def _graph(network: nn.Module, image: np.ndarray, int8: bool = False) -> Graph:
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(network, image.shape[:2], path := Path(folder) / "model.onnx")
        if int8:
            quantise(path, path, [image])
        session = open_session(path, threads=1)
    return lambda image: session.run(None, {INPUT_NAME: image[None]})[0][0]
