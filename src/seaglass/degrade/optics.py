"""Blur from a moving camera or a lens. Strengths are shares of the image's size."""

import math
from typing import cast

import cv2
import numpy as np

from seaglass.arrays import Doubles, Floats, Pixels
from seaglass.degrade.kernels import disc_kernel, path_kernel
from seaglass.degrade.resample import shrink, size_of, stretch

PATH_INSTANTS = 64

# A blur that reaches further than these many pixels is applied to a smaller copy, which holds
# nearly all the detail that survives it. OpenCV filters directly up to 11 × 11, and slowly beyond.
LONGEST_LINE = 8.0
FARTHEST_ROLL = 5.0
LARGEST_DISC = 3.0
LARGEST_SIGMA = 1.5

# Bilinear shrinking and stretching blur too: about this variance, in pixels² of the smaller copy.
RESAMPLING_VARIANCE = 0.3

ROLL_AMPLITUDE = 0.9  # radians of arc; more than any real roll, since the path is then rescaled
ROLL_EXPOSURE = (0.45, 0.7)  # share of one roll period
HEAVE_AMPLITUDE = (0.2, 0.45)  # share of the camera's height above the roll axis
HEAVE_FREQUENCY = (1.3, 2.0)  # multiples of the roll frequency


def motion(image: Pixels, length: float, generator: np.random.Generator) -> Pixels:
    """Smear evenly along a straight line in a random direction."""
    angle = generator.uniform(0, math.pi)
    pixels = length * size_of(image)
    line = pixels * np.array([math.cos(angle), math.sin(angle)])
    if pixels > LONGEST_LINE:
        return _smear(image, line)
    return _convolve(image, path_kernel(np.linspace(0, 1, PATH_INSTANTS)[:, None] * line))


def roll(image: Pixels, length: float, generator: np.random.Generator) -> Pixels:
    """Smear along the path of a camera on a rolling ship, as widely as a line of this length."""
    path = _roll_path(generator)
    # Points spread evenly on a line of length L have a variance of L² / 12.
    path *= length * size_of(image) / math.sqrt(12 * path.var(axis=0).sum())
    scale = min(1.0, (FARTHEST_ROLL - 1e-6) / np.abs(path).max())
    blurred = _convolve(shrink(image, scale), path_kernel(path * scale))
    return stretch(blurred, (image.shape[0], image.shape[1]))


def defocus(image: Pixels, radius: float, generator: np.random.Generator) -> Pixels:
    """Spread each point over a disc."""
    pixels = radius * size_of(image)
    if pixels <= LARGEST_DISC:
        return _convolve(image, disc_kernel(pixels))
    # A disc of radius r has a variance of r² / 4 along each axis.
    remaining = math.sqrt(LARGEST_DISC**2 - 4 * RESAMPLING_VARIANCE)
    blurred = _convolve(shrink(image, LARGEST_DISC / pixels), disc_kernel(remaining))
    return stretch(blurred, (image.shape[0], image.shape[1]))


def gaussian(image: Pixels, sigma: float, generator: np.random.Generator) -> Pixels:
    """Spread each point over a Gaussian."""
    pixels = sigma * size_of(image)
    if pixels <= LARGEST_SIGMA:
        return cast(Pixels, cv2.GaussianBlur(image, (0, 0), pixels))
    remaining = math.sqrt(LARGEST_SIGMA**2 - RESAMPLING_VARIANCE)
    blurred = cv2.GaussianBlur(shrink(image, LARGEST_SIGMA / pixels), (0, 0), remaining)
    return stretch(cast(Pixels, blurred), (image.shape[0], image.shape[1]))


def _roll_path(generator: np.random.Generator) -> Doubles:
    """(instants, 2) centred positions of a masthead that swings like a pendulum as it heaves."""
    phase = np.linspace(0, 2 * math.pi * generator.uniform(*ROLL_EXPOSURE), PATH_INSTANTS)
    roll_start, heave_start = generator.uniform(0, 2 * math.pi, 2)
    lean = ROLL_AMPLITUDE * np.sin(phase + roll_start)
    heave = np.sin(generator.uniform(*HEAVE_FREQUENCY) * phase + heave_start)
    heave *= generator.uniform(*HEAVE_AMPLITUDE)
    path = np.stack([np.sin(lean), heave - np.cos(lean)], axis=1)
    return np.asarray(path - path.mean(axis=0))


def _convolve(image: Pixels, kernel: Floats) -> Pixels:
    # filter2D correlates, which would turn the path by half a circle.
    return cast(Pixels, cv2.filter2D(image, -1, np.flip(kernel).copy()))


def _smear(image: Pixels, line: Doubles) -> Pixels:
    """Average along a long line, given as x, y in pixels, keeping the detail across it.

    Averaging with a copy shifted by half the line, then by a quarter, and so on, gives the mean
    of 2ⁿ evenly spaced copies in n passes.
    """
    passes = round(math.log2(np.abs(line).max()))
    shifts = np.rint(line / 2.0 ** np.arange(1, passes + 1)[:, None]).astype(int)
    # An odd total would leave the result half a pixel off centre.
    odd = np.abs(shifts).sum(axis=0) % 2
    if odd.any():
        shifts = np.vstack([shifts, odd * np.where(line < 0, -1, 1)])
    pad_x, pad_y = (np.abs(shifts).sum(axis=0) // 2).tolist()
    # Fresh memory for each pass would cost more than its arithmetic, so two halves take turns.
    halves = np.empty((2, image.shape[0] + 2 * pad_y, image.shape[1] + 2 * pad_x, 3), np.uint8)
    spare, smeared = halves
    cv2.copyMakeBorder(image, pad_y, pad_y, pad_x, pad_x, cv2.BORDER_REFLECT_101, dst=smeared)
    for shift_x, shift_y in shifts.tolist():
        first = smeared[_overlap(shift_y), _overlap(shift_x)]
        second = smeared[_overlap(-shift_y), _overlap(-shift_x)]
        into = spare[: first.shape[0], : first.shape[1]]
        spare, smeared = smeared, cv2.addWeighted(first, 0.5, second, 0.5, 0, dst=into)
    return cast(Pixels, smeared.copy())


def _overlap(shift: int) -> slice:
    """The part of an axis that is still covered after it is shifted."""
    return slice(shift, None) if shift >= 0 else slice(None, shift)
