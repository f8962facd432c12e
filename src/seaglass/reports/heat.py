"""A model's heat maps, drawn over a few test images."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from seaglass.arrays import Floats, Pixels
from seaglass.degrade.kinds import Kind
from seaglass.degrade.suite import View
from seaglass.evaluation.suite import Case
from seaglass.inference.export import network_input
from seaglass.inference.weights import load_learner
from seaglass.pages.rendering import image_uri
from seaglass.reports.entrant import Entrant
from seaglass.reports.pictures import examples, picture
from seaglass.store import Store
from seaglass.tasks.heat_maps import HEAT_MAPS
from seaglass.tasks.tracing import HeatMap

KINDS = (Kind.MOTION, Kind.FOG)
SEVERITY = 3
BOX = (170, 240)
OPACITY = 0.6


@dataclass(frozen=True)
class HeatRow:
    """One map of every image, on one scale from `low` to `high`."""

    maps: Sequence[HeatMap]
    pictures: list[str]
    low: float
    high: float


@dataclass(frozen=True)
class HeatSheet:
    """views, pictures: one a column. scale: the colours from low to high."""

    views: list[View | None]
    pictures: list[str]
    rows: list[HeatRow]
    scale: str


def heat_sheet(store: Store, entrant: Entrant) -> HeatSheet:
    """Two images with different labels if there are such, each clean and degraded."""
    suite, spec = entrant.scores.suite, entrant.bundle.spec
    first, *rest = examples(entrant)
    others = sorted(rest, key=lambda own: suite.items[own].labels == suite.items[first].labels)
    cases = [
        Case(position, view)
        for position, kind in zip([first, *others], KINDS, strict=False)
        for view in (None, View(suite.items[position].digest, kind, SEVERITY))
    ]
    learner = load_learner(entrant.bundle)
    columns = []
    for case in cases:
        pixels = torch.from_numpy(np.stack(suite.render(store, [case], spec.preprocessing)))
        columns.append(list(HEAT_MAPS[spec.task](learner, network_input(pixels))))
    pictures = [picture(store, entrant, case, BOX) for case in cases]
    return HeatSheet(
        views=[case.view for case in cases],
        pictures=list(map(image_uri, pictures)),
        rows=[_row(maps, pictures) for maps in zip(*columns, strict=True)],
        scale=image_uri(_coloured(np.linspace(0, 1, 64, dtype=np.float32)[None])),
    )


def _row(maps: Sequence[HeatMap], pictures: Sequence[Pixels]) -> HeatRow:
    values = torch.stack([own.values for own in maps]).nan_to_num(0, 0, 0).numpy()
    low, high = float(values.min()), float(values.max())
    shares = (values - low) / (high - low or 1)
    drawn = [image_uri(overlay(*pair)) for pair in zip(shares, pictures, strict=True)]
    return HeatRow(maps, drawn, low, high)


def overlay(shares: Floats, pixels: Pixels) -> Pixels:
    """shares: (rows, columns) in 0..1. The picture turns gray, so that all colour is the map's."""
    height, width = pixels.shape[:2]
    enlarged = np.asarray(cv2.resize(shares, (width, height)), np.float32)
    gray = pixels.mean(axis=2, keepdims=True)
    return np.asarray(OPACITY * _coloured(enlarged) + (1 - OPACITY) * gray, np.uint8)


def _coloured(shares: Floats) -> Pixels:
    levels = (255 * shares).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1], np.uint8)
