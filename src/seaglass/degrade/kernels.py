"""Blur kernels. Each sums to one and has its centre of mass in the middle, so boxes stay put."""

import math

import numpy as np

from seaglass.arrays import Doubles, Floats

DISC_SAMPLES = 48


def path_kernel(path: Doubles) -> Floats:
    """The trace of a point of light. path: (instants, 2) as x, y in pixels, evenly timed."""
    path = path - path.mean(axis=0)
    kernel = _pixel_shares(path[:, 1]).T @ _pixel_shares(path[:, 0])
    return np.asarray(kernel / len(path), dtype=np.float32)


def disc_kernel(radius: float) -> Floats:
    """The image of a round aperture, with a radius in pixels that need not be whole."""
    across = np.linspace(-radius, radius, DISC_SAMPLES)
    inside = np.hypot(across[:, None], across) <= radius
    shares = _pixel_shares(across)
    kernel = shares.T @ inside @ shares
    return np.asarray(kernel / kernel.sum(), dtype=np.float32)


def _pixel_shares(positions: Doubles) -> Doubles:
    """(positions, pixels): each position shared between its two nearest pixels.

    Unlike rounding, this keeps the centre of mass exact and lets a blur be under a pixel wide.
    """
    reach = math.ceil(np.abs(positions).max())
    distances = np.abs(positions[:, None] - np.arange(-reach, reach + 1))
    return np.asarray(np.maximum(0, 1 - distances))
