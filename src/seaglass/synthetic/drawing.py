"""Flat polygons seen from the side, and their antialiased rendering."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from seaglass.arrays import Floats
from seaglass.synthetic.lighting import Lighting, Material

SUPERSAMPLING = 4

Point = tuple[float, float]


@dataclass
class Drawing:
    """Polygons from back to front. x runs from 0 to 1, and y upward from the waterline."""

    polygons: list[tuple[list[Point], Material]] = field(default_factory=list)

    def polygon(self, material: Material, *corners: Point) -> None:
        self.polygons.append((list(corners), material))

    def block(self, material: Material, x: float, y: float, width: float, height: float) -> None:
        """A rectangle, from its lower left corner."""
        self.polygon(material, (x, y), (x + width, y), (x + width, y + height), (x, y + height))

    def spar(self, material: Material, start: Point, end: Point, thickness: float) -> None:
        """A straight bar at any angle."""
        (x0, y0), (x1, y1) = start, end
        share = thickness / 2 / math.dist(start, end)
        across, up = (y0 - y1) * share, (x1 - x0) * share
        self.polygon(
            material,
            (x0 + across, y0 + up),
            (x1 + across, y1 + up),
            (x1 - across, y1 - up),
            (x0 - across, y0 - up),
        )

    @property
    def height(self) -> float:
        return max(y for corners, _ in self.polygons for _, y in corners)

    def render(self, width: int, height: int, lighting: Lighting) -> Floats:
        """(height, width, 4): colour in 0..255 already multiplied by coverage, then coverage."""
        canvas = np.zeros((height * SUPERSAMPLING, width * SUPERSAMPLING, 4), np.uint8)
        scale_x = canvas.shape[1] - 1
        scale_y = (canvas.shape[0] - 1) / self.height
        for corners, material in self.polygons:
            points = [(round(x * scale_x), round((self.height - y) * scale_y)) for x, y in corners]
            cv2.fillPoly(canvas, [np.array(points, np.int32)], (*material.under(lighting), 255))
        layer = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
        layer[..., 3] /= 255
        return layer


def overlay(image: Floats, layer: Floats, left: int, top: int) -> None:
    """Paint a rendered layer on an image in place. What passes the right or bottom is cut off."""
    region = image[top : top + layer.shape[0], left : left + layer.shape[1]]
    layer = layer[: region.shape[0], : region.shape[1]]
    region *= 1 - layer[..., 3:]
    region += layer[..., :3]
