"""Both `paper` presets beside their peers on one GPU, in bf16, with and without torch.compile.

Weights and images are random, and the batch is on the device already.
"""

import argparse
import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from benchmarks.networks import SWIN, folded_rt_detr, rt_detr
from benchmarks.timing import race, spread
from seaglass.markdown import table
from seaglass.tasks.learner import Batch
from seaglass.tasks.learners import build_learner

DEVICE = "cuda"
CLASSES = 6
SIDES = {"classify": 224, "detect": 640}
BATCH_SIZES = {"classify": 64, "detect": 16}
PEERS = {"classify": "Swin-T", "detect": "RT-DETR-R18"}
BOXES = [[0.1, 0.4, 0.3, 0.5], [0.4, 0.45, 0.9, 0.7]]
WARM_UP_CALLS = 4
HEADINGS = ("Model", "Compiled", "ms", "Images/s", "Peak GiB", "Warm-up, s", "Result")

Work = Callable[[], Tensor]


@dataclass(frozen=True)
class Trainee:
    """static: its parts whose shapes do not depend on the labels, which are the ones compiled."""

    network: nn.Module
    loss: Callable[[Batch], Tensor]
    static: list[nn.Module]


def main() -> None:
    modes = {"predict": _prediction, "train": _training_step}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--task", choices=SIDES, action="append", help="by default, both")
    parser.add_argument("--mode", choices=modes, action="append", help="by default, both")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch sees no GPU")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    for task in arguments.task or SIDES:
        for mode in arguments.mode or modes:
            size = BATCH_SIZES[task] if mode == "train" else 1
            print(f"{task}, {mode}: {size} at {SIDES[task]}×{SIDES[task]}\n")
            print(table(HEADINGS, _rows(task, modes[mode], size)), end="\n\n", flush=True)


def _rows(task: str, prepare: Callable[..., Work], size: int) -> Iterator[list[str]]:
    """Result is the loss after a few steps, or the output's norm. Compiling should keep it."""
    rivals, facts = {}, {}
    for compiled in (False, True):
        for name in ("Seaglass", PEERS[task]):
            gc.collect()
            torch.manual_seed(0)
            torch.cuda.reset_peak_memory_stats()
            others, started = torch.cuda.memory_allocated(), time.perf_counter()
            work = prepare(task, name != "Seaglass", compiled, _batch(task, size))
            rivals[name, compiled] = finish = partial(_finished, work)
            result = [finish() for _ in range(WARM_UP_CALLS)][-1]
            peak = (torch.cuda.max_memory_allocated() - others) / 2**30
            seconds = time.perf_counter() - started
            facts[name, compiled] = [f"{peak:.2f}", f"{seconds:.0f}", f"{result:.4g}"]
    for (name, compiled), timing in race(rivals).items():
        rates = spread([1000 * size / own for own in timing.rounds])
        yield [name, "yes" if compiled else "no", str(timing), rates, *facts[name, compiled]]


def _finished(work: Work) -> float:
    """Reading the result waits for the device."""
    return work().item()


def _batch(task: str, size: int) -> Batch:
    images = torch.rand(size, SIDES[task], SIDES[task], 3, device=DEVICE).permute(0, 3, 1, 2)
    labels = torch.randint(CLASSES, (size, len(BOXES) if task == "detect" else 1), device=DEVICE)
    return Batch(images, images, list(labels), [torch.tensor(BOXES, device=DEVICE)] * size)


def _prediction(task: str, peer: bool, compiled: bool, batch: Batch) -> Work:
    if peer and task == "detect":
        network = folded_rt_detr(CLASSES)
    else:
        network = _trainee(task, peer).network
        network.fold()
    network.eval().to(DEVICE, memory_format=torch.channels_last)
    if compiled:
        network.compile(mode="reduce-overhead", dynamic=False)

    def predict() -> Tensor:
        with torch.no_grad(), torch.autocast(DEVICE, torch.bfloat16):
            return network(batch.images).float().norm()

    return predict


def _training_step(task: str, peer: bool, compiled: bool, batch: Batch) -> Work:
    trainee = _trainee(task, peer)
    network = trainee.network.train().to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
    if compiled:
        for part in trainee.static:
            part.compile(dynamic=False)

    def step() -> Tensor:
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = trainee.loss(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    return step


def _trainee(task: str, peer: bool) -> Trainee:
    if peer and task == "detect":
        network = rt_detr(CLASSES)
        static = [network.model.backbone, network.model.encoder]
        return Trainee(network, partial(_rt_detr_loss, network), static)
    model = {"baseline": SWIN} if peer else {"preset": "paper"}
    learner = build_learner(task, model | {"pretrained": False}, CLASSES, (SIDES[task],) * 2)
    own = learner.network
    if task == "detect":
        static = [own.backbone, own.encoder]
    else:
        static = [own] if peer else [own.cnn, own.transformer, own.fusion]
    return Trainee(learner, lambda batch: sum(learner.losses(batch, 0.5).values()), static)


def _rt_detr_loss(network: nn.Module, batch: Batch) -> Tensor:
    labels = [
        {"class_labels": classes, "boxes": box_convert(boxes, "xyxy", "cxcywh")}
        for classes, boxes in zip(batch.labels, batch.boxes, strict=True)
    ]
    return network(batch.images, labels=labels).loss


if __name__ == "__main__":
    main()
