"""Box-aware augmentation: mosaic, zoom, shift, mirror and colour."""

from collections.abc import Callable

import cv2
import numpy as np

from seaglass.arrays import Pixels, Shape
from seaglass.tasks.learner import Example

MOSAIC_PROBABILITY = 0.5
MOSAIC_UNTIL = 0.8
"""The share of the schedule after which images look as they will at inference."""
MOSAIC_SEAM = (0.3, 0.7)
MOSAIC_ZOOM = (0.4, 0.9)
SINGLE_ZOOM = (0.7, 1.4)
STRETCH = (0.87, 1.15)
SHIFT = 0.1
FILL = 114

SMALLEST_VISIBLE_SHARE = 0.2
SMALLEST_SIDE_PIXELS = 1.0

GRAY_PROBABILITY = 0.05
SATURATION = (0.6, 1.5)
GAIN = (0.7, 1.3)
CHANNEL_GAIN = (0.93, 1.07)
LARGEST_OFFSET = 20.0
LUMA = np.array([0.299, 0.587, 0.114])


def augment(
    draw: Callable[[], Example], shape: Shape, generator: np.random.Generator, progress: float
) -> Example:
    """One image, or a mosaic of four, which gives the matcher more objects a step."""
    height, width = shape
    tiles = [(0, 0, width, height)]
    zoom = SINGLE_ZOOM
    if progress < MOSAIC_UNTIL and generator.random() < MOSAIC_PROBABILITY:
        x, y = (round(side * generator.uniform(*MOSAIC_SEAM)) for side in (width, height))
        tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        zoom = MOSAIC_ZOOM
    canvas = np.full((height, width, 3), FILL, dtype=np.uint8)
    parts = [_paste(draw(), canvas, tile, zoom, generator) for tile in tiles]
    return Example(
        _recolour(canvas, generator),
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.boxes for part in parts]),
    )


def _paste(
    example: Example,
    canvas: Pixels,
    tile: tuple[int, int, int, int],
    zoom: tuple[float, float],
    generator: np.random.Generator,
) -> Example:
    """Draw the example into a tile (x0, y0, x1, y1) of the canvas, and keep the boxes that show."""
    canvas_size = np.array(canvas.shape[1::-1])
    scale = _log_uniform(zoom, generator) * np.array([_log_uniform(STRETCH, generator), 1])
    size = np.rint(canvas_size * scale).astype(int)
    shrinking = size[0] < example.image.shape[1]
    interpolation = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    image = cv2.resize(example.image, size.tolist(), interpolation=interpolation)
    boxes = example.boxes.astype(np.float64)
    if generator.random() < 0.5:
        image = cv2.flip(image, 1)
        boxes = boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]

    # The image covers the tile, or lies inside it if smaller, give or take a shift.
    tile_start, tile_end = np.array(tile).reshape(2, 2)
    slack = (tile_end - tile_start - size) * generator.random(2)
    shift = (tile_end - tile_start).clip(max=size) * generator.uniform(-SHIFT, SHIFT, 2)
    origin = np.rint(tile_start + slack + shift).astype(int)
    start, end = np.maximum(origin, tile_start), np.minimum(origin + size, tile_end)
    (left, top), (right, bottom) = start - origin, end - origin
    canvas[start[1] : end[1], start[0] : end[0]] = image[top:bottom, left:right]

    whole = boxes.reshape(-1, 2, 2) * size + origin
    shown = whole.clip(start, end)
    whole_sides, shown_sides = whole[:, 1] - whole[:, 0], shown[:, 1] - shown[:, 0]
    keep = shown_sides.prod(axis=1) >= SMALLEST_VISIBLE_SHARE * whole_sides.prod(axis=1)
    keep &= shown_sides.min(axis=1) >= SMALLEST_SIDE_PIXELS
    kept = (shown[keep] / canvas_size).reshape(-1, 4).astype(np.float32)
    return Example(canvas, example.labels[keep], kept)


def _recolour(image: Pixels, generator: np.random.Generator) -> Pixels:
    """Saturation, white balance, contrast and brightness, as one affine map of the colours."""
    gray = generator.random() < GRAY_PROBABILITY
    saturation = 0.0 if gray else generator.uniform(*SATURATION)
    balance = 1.0 if gray else generator.uniform(*CHANNEL_GAIN, (3, 1))
    matrix = generator.uniform(*GAIN) * balance * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    offset = np.full((3, 1), generator.uniform(-LARGEST_OFFSET, LARGEST_OFFSET))
    return np.asarray(cv2.transform(image, np.hstack([matrix, offset])), dtype=np.uint8)


def _log_uniform(bounds: tuple[float, float], generator: np.random.Generator) -> float:
    return float(np.exp(generator.uniform(*np.log(bounds))))
