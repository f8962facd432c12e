"""Ships placed in a harbour, with their labels and boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seaglass.arrays import Floats, Pixels, Shape
from seaglass.synthetic.harbour import float_on_water, paint_harbour
from seaglass.synthetic.lighting import Lighting
from seaglass.synthetic.ships import Hull, draw_ship

SMALLEST_SIDE = 16
HORIZON = (0.3, 0.46)  # share of the height
WATERLINE = (0.56, 0.92)
LENGTHS = (0.2, 0.45)  # share of the width
LONE_SHIP_LENGTHS = (0.28, 0.92)  # from distant, where blur erases the type, to near
HEIGHT_EXAGGERATION = (1.15, 1.45)  # true proportions leave too few rows in a small picture
PLACEMENT_TRIES = 40
GRAIN = {Lighting.DAY: 1.5, Lighting.NIGHT: 3.0, Lighting.INFRARED: 3.0}  # gray levels
BLOOM_THRESHOLD = 130.0
BLOOM_RADIUS = 0.008  # share of the width

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Scene:
    """A synthetic picture. boxes: (ships, 4) as x0, y0, x1, y1 in pixels, in the labels' order."""

    image: Pixels
    labels: list[str]
    boxes: Floats
    lighting: Lighting


def render_scene(
    generator: np.random.Generator,
    shape: Shape,
    ships: Sequence[Hull],
    lighting: Lighting,
    lengths: tuple[float, float] = LENGTHS,
) -> Scene:
    """Draw the ships, wholly in the frame. `lengths` bounds theirs, as shares of its width."""
    if min(shape) < SMALLEST_SIDE:
        raise ValueError(f"a scene needs at least {SMALLEST_SIDE} pixels a side, not {shape}")
    horizon = round(shape[0] * generator.uniform(*HORIZON))
    image = paint_harbour(generator, shape, horizon, lighting)

    drawings = [draw_ship(hull, generator) for hull in ships]
    boxes: list[Box] = []
    for drawing in drawings:
        aspect = drawing.height * generator.uniform(*HEIGHT_EXAGGERATION)
        boxes.append(_find_berth(generator, shape, aspect, lengths, boxes))
    # The farthest first, so that nearer ships hide it.
    for drawing, box in sorted(zip(drawings, boxes, strict=True), key=lambda pair: pair[1][3]):
        left, top, right, waterline = box
        layer = drawing.render(right - left, waterline - top, lighting)
        if generator.random() < 0.5:
            layer = layer[:, ::-1].copy()
        float_on_water(image, layer, left, waterline, generator)

    return Scene(
        _photograph(image, lighting, generator),
        [str(hull) for hull in ships],
        np.array(boxes, np.float32).reshape(-1, 4),
        Lighting(lighting),
    )


def _find_berth(
    generator: np.random.Generator,
    shape: Shape,
    aspect: float,
    lengths: tuple[float, float],
    taken: list[Box],
) -> Box:
    """A box of this height over width that is clear of the others, or else the clearest tried."""
    height, width = shape
    tried = []
    for _ in range(PLACEMENT_TRIES):
        waterline = round(height * generator.uniform(*WATERLINE))
        length = max(1, round(min(width * generator.uniform(*lengths), waterline / aspect, width)))
        left = int(generator.integers(width - length + 1))
        top = max(0, waterline - max(1, round(length * aspect)))
        box = (left, top, left + length, waterline)
        overlap = sum(_shared_area(box, other) for other in taken)
        if overlap == 0:
            return box
        tried.append((overlap, box))
    return min(tried)[1]


def _shared_area(first: Box, second: Box) -> int:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    return max(0, width) * max(0, height)


def _photograph(image: Floats, lighting: Lighting, generator: np.random.Generator) -> Pixels:
    """Add what the camera adds: a glow around lamps at night, and grain."""
    if lighting == Lighting.NIGHT:
        lamps = np.maximum(image - BLOOM_THRESHOLD, 0)
        image += cv2.GaussianBlur(lamps, (0, 0), BLOOM_RADIUS * image.shape[1])
    image += GRAIN[lighting] * generator.standard_normal((*image.shape[:2], 1), dtype=np.float32)
    return np.asarray(np.rint(image).clip(0, 255), np.uint8)
