"""The handcrafted image descriptors of Table 8. Each takes RGB pixels of any size."""

from functools import cache

import cv2
import numpy as np
from skimage.feature import hog
from skimage.filters import gabor_kernel

from seaglass.arrays import Floats, Integers, Pixels
from seaglass.data.images import resize

SHAPE = (64, 128)
GABOR_FREQUENCY = 0.2
GABOR_ORIENTATIONS = 8
NEIGHBOURS = 8
RADII = (1, 2, 3, 4)
PATCHES = (2, 4)
"""Rows and columns of the parts of the image that get a histogram each."""


def hog_features(image: Pixels) -> Floats:
    """Dalal and Triggs (2005), at their sizes."""
    return np.asarray(hog(_gray(image), 9, (8, 8), (2, 2)), np.float32)


def gabor_clbp_features(image: Pixels) -> Floats:
    """CLBP of the whole of each Gabor response, then of each patch at several radii."""
    gray = _gray(image)
    histograms: list[Floats] = []
    for kernel in _gabor_kernels():
        real, imaginary = (cv2.filter2D(gray, -1, part) for part in (kernel.real, kernel.imag))
        response = np.hypot(real, imaginary, dtype=np.float32)
        histograms += map(_histogram, completed_patterns(response, RADII[0]))
    for radius in RADII:
        for codes in completed_patterns(gray, radius):
            for band in np.array_split(codes, PATCHES[0]):
                histograms += map(_histogram, np.array_split(band, PATCHES[1], axis=1))
    return np.concatenate(histograms)


def completed_patterns(gray: Floats, radius: int) -> tuple[Integers, Integers]:
    """CLBP (Guo et al., 2010): a code a pixel for its neighbours' signs, and one for magnitudes."""
    height, width = gray.shape
    angles = 2 * np.pi * np.arange(NEIGHBOURS) / NEIGHBOURS
    shifts = radius * np.stack([np.cos(angles), -np.sin(angles)], axis=1)
    middle = np.array([width - 1, height - 1]) / 2
    around = [cv2.getRectSubPix(gray, (width, height), tuple(middle + own)) for own in shifts]
    differences = np.stack(around, axis=2) - gray[..., None]
    magnitudes = np.abs(differences)
    bits = 1 << np.arange(NEIGHBOURS)
    return (differences >= 0) @ bits, (magnitudes >= magnitudes.mean()) @ bits


def _gray(image: Pixels) -> Floats:
    return np.asarray(cv2.cvtColor(resize(image, SHAPE), cv2.COLOR_RGB2GRAY) / 255, np.float32)


@cache
def _gabor_kernels() -> list[np.ndarray]:
    angles = np.pi * np.arange(GABOR_ORIENTATIONS) / GABOR_ORIENTATIONS
    return [gabor_kernel(GABOR_FREQUENCY, angle) for angle in angles]


@cache
def _uniform_bins() -> Integers:
    """A bin for each code with at most two changes round the circle, and bin 0 for the rest."""
    codes = np.arange(2**NEIGHBOURS)
    turned = codes >> 1 | (codes & 1) << (NEIGHBOURS - 1)
    uniform = np.bitwise_count(codes ^ turned) <= 2
    return np.asarray(uniform * uniform.cumsum())


def _histogram(codes: Integers) -> Floats:
    """Square roots of shares, between which Euclidean distance suits histograms."""
    bins = _uniform_bins()
    counts = np.bincount(bins[codes.ravel()], minlength=bins.max() + 1)
    return np.asarray(np.sqrt(counts / codes.size), np.float32)
