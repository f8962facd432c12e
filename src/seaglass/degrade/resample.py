"""Changes of resolution, which keep the cost of an effect independent of its reach."""

import math
from typing import cast

import cv2

from seaglass.arrays import Pixels, Shape


def size_of(image: Pixels) -> float:
    """The side of a square of the same area, in pixels. Every strength is a share of this."""
    return math.sqrt(image.shape[0] * image.shape[1])


def scaled_shape(image: Pixels, scale: float) -> Shape:
    """The image's shape times `scale`, and never less than one pixel."""
    return max(1, round(image.shape[0] * scale)), max(1, round(image.shape[1] * scale))


def stretch(image: Pixels, shape: Shape) -> Pixels:
    """Resize bilinearly, with the edges of the two grids aligned."""
    if image.shape[:2] == shape:
        return image
    return cast(Pixels, cv2.resize(image, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR))


def shrink(image: Pixels, scale: float) -> Pixels:
    """Reduce with little aliasing. Halving is several times faster than OpenCV's area filter."""
    height, width = scaled_shape(image, scale)
    while image.shape[0] > height or image.shape[1] > width:
        half_height, half_width = scaled_shape(image, 0.5)
        image = stretch(image, (max(height, half_height), max(width, half_width)))
    return image
