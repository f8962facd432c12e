"""Geometric and colour augmentation for classification. Degradations come afterwards."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from seaglass.arrays import Pixels, Shape
from seaglass.data.images import resize
from seaglass.tasks.learner import Example

SMALLEST_CROP = 0.7
"""The smallest share of the image's area that a crop keeps: the bow and stern tell ships apart."""
LARGEST_STRETCH = 1.15
BRIGHTNESS = 0.15
CONTRAST = 0.15
SATURATION = 0.3
GRAY_PROBABILITY = 0.1
LUMA = np.array([0.299, 0.587, 0.114])


def augment(
    draw: Callable[[], Example], shape: Shape, generator: np.random.Generator, progress: float
) -> Example:
    """A mild crop, a mirror image half of the time, and a change of colour."""
    example = draw()
    image = resize(_crop(example.image, generator), shape)
    if generator.random() < 0.5:
        image = np.asarray(cv2.flip(image, 1))
    return replace(example, image=_recolour(image, generator))


def augment_right_angles(
    draw: Callable[[], Example], shape: Shape, generator: np.random.Generator, progress: float
) -> Example:
    """The paper's augmentation: one of the eight flips and right-angle rotations."""
    example = draw()
    image = np.rot90(example.image, int(generator.integers(4)))
    if generator.random() < 0.5:
        image = image[:, ::-1]
    return replace(example, image=resize(np.ascontiguousarray(image), shape))


def _crop(image: Pixels, generator: np.random.Generator) -> Pixels:
    area = generator.uniform(SMALLEST_CROP, 1)
    stretch = LARGEST_STRETCH ** generator.uniform(-1, 1)
    height, width = image.shape[:2]
    rows = min(math.ceil(height * math.sqrt(area / stretch)), height)
    columns = min(math.ceil(width * math.sqrt(area * stretch)), width)
    top = generator.integers(height - rows + 1)
    left = generator.integers(width - columns + 1)
    return image[top : top + rows, left : left + columns]


def _recolour(image: Pixels, generator: np.random.Generator) -> Pixels:
    """Saturation, contrast and brightness, as one affine map of the colours."""
    gray = generator.random() < GRAY_PROBABILITY
    saturation = 0.0 if gray else 1 + generator.uniform(-SATURATION, SATURATION)
    contrast = 1 + generator.uniform(-CONTRAST, CONTRAST)
    brightness = 1 + generator.uniform(-BRIGHTNESS, BRIGHTNESS)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    offset = np.full(3, (1 - contrast) * (LUMA @ cv2.mean(image)[:3]))
    return np.asarray(cv2.transform(image, brightness * np.column_stack([mixing, offset])))
