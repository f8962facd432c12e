"""Light scattered into the line of sight: fog and glare. Both are smooth, so a coarse grid does."""

from typing import cast

import cv2
import numpy as np

from seaglass.arrays import Doubles, Pixels
from seaglass.degrade.resample import stretch

GRID = 48  # cells along each side of the frame

# A single picture gives no depth, so the horizon is drawn from where cameras usually put it.
HORIZON = (0.35, 0.55)  # share of the height, from the top
SEA_FALLOFF = 3.0  # at the bottom of a frame with a central horizon, the sea is 2.5 times nearer
SKY_FALLOFF = 0.5  # a line of sight that rises leaves the fog bank sooner
FOG_BANKS = (4, 5)  # independent patches, down and across
FOG_PATCHINESS = 0.18  # largest relative change in density
AIRLIGHT = (185.0, 225.0)
AIRLIGHT_TINT = np.array([0.96, 0.99, 1.02])

SUN_ACROSS = (0.1, 0.9)  # share of the width
SUN_DOWN = (0.05, 0.3)  # share of the height
SUN_RADIUS = 0.09  # share of the image's size, at a strength of one
SUN_CORE = 4.0  # how much denser than the halo
HALO_RADIUS = 0.4
GLITTER_WIDTH = 0.1
GLITTER_RIPPLE = (0.6, 1.4)
SUNLIGHT = np.array([255.0, 247.0, 228.0])


def fog(image: Pixels, optical_depth: float, generator: np.random.Generator) -> Pixels:
    """Koschmieder's law: I = J·t + A·(1 − t), t = exp(−β·d). β·d is given at the horizon."""
    below = _cell_centres()[:, None] - generator.uniform(*HORIZON)
    # On a flat sea, distance is inversely proportional to the angle below the horizon.
    distance = 1 / (1 + np.where(below > 0, SEA_FALLOFF * below, -SKY_FALLOFF * below))
    banks = generator.uniform(1 - FOG_PATCHINESS, 1 + FOG_PATCHINESS, FOG_BANKS)
    density = cv2.resize(banks, (GRID, GRID), interpolation=cv2.INTER_CUBIC)
    airlight = generator.uniform(*AIRLIGHT) * AIRLIGHT_TINT
    return _veil(image, np.exp(-optical_depth * distance * density), airlight)


def glare(image: Pixels, strength: float, generator: np.random.Generator) -> Pixels:
    """A sun in the frame: a burnt-out core, a wide halo and a path of glitter beneath it."""
    stretch_x = np.sqrt(image.shape[1] / image.shape[0])  # keeps the sun round in any frame
    across = (_cell_centres() - generator.uniform(*SUN_ACROSS)) * stretch_x
    down = (_cell_centres()[:, None] - generator.uniform(*SUN_DOWN)) / stretch_x
    squared_distance = across**2 + down**2
    core = SUN_CORE * np.exp(-squared_distance / SUN_RADIUS**2)
    halo = 1 / (1 + squared_distance / HALO_RADIUS**2)
    fall = np.clip(down, 0, None)
    ripples = generator.uniform(*GLITTER_RIPPLE, (GRID, 1))
    glitter = fall * ripples * np.exp(-((across / (GLITTER_WIDTH * (1 + fall))) ** 2))
    return _veil(image, np.exp(-strength * (core + halo + glitter)), SUNLIGHT)


def _cell_centres() -> Doubles:
    return (np.arange(GRID, dtype=np.float64) + 0.5) / GRID


def _veil(image: Pixels, transmission: Doubles, light: Doubles) -> Pixels:
    """Keep a share of the image and fill the rest with light. transmission: (GRID, GRID)."""
    shape = (image.shape[0], image.shape[1])
    kept = stretch(np.rint(255 * transmission).astype(np.uint8), shape)
    added = stretch(np.rint((1 - transmission[..., None]) * light).astype(np.uint8), shape)
    veiled = cv2.cvtColor(kept, cv2.COLOR_GRAY2RGB)
    cv2.multiply(image, veiled, dst=veiled, scale=1 / 255)
    return cast(Pixels, cv2.add(veiled, added, dst=veiled))
