"""Every degradation, with its strength at each severity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seaglass.arrays import Pixels
from seaglass.degrade import optics, sensor, weather
from seaglass.degrade.kinds import SEVERITIES, Kind


class Effect(NamedTuple):
    """A function of (image, strength, generator), and the strengths from mild to hard."""

    apply: Callable[[Pixels, float, np.random.Generator], Pixels]
    strengths: tuple[float, float, float, float, float]


EFFECTS = {
    Kind.MOTION: Effect(optics.motion, (0.018, 0.03, 0.043, 0.058, 0.075)),
    Kind.ROLL: Effect(optics.roll, (0.016, 0.026, 0.038, 0.051, 0.066)),
    Kind.DEFOCUS: Effect(optics.defocus, (0.007, 0.01, 0.014, 0.018, 0.023)),
    Kind.GAUSSIAN: Effect(optics.gaussian, (0.004, 0.006, 0.008, 0.01, 0.013)),
    Kind.FOG: Effect(weather.fog, (0.35, 0.7, 1.1, 1.5, 2.0)),
    Kind.DOWNSCALE: Effect(sensor.downscale, (128, 96, 72, 56, 44)),
    Kind.LOW_LIGHT: Effect(sensor.low_light, (0.45, 0.25, 0.14, 0.08, 0.045)),
    Kind.GLARE: Effect(weather.glare, (0.35, 0.65, 1.0, 1.4, 1.9)),
    Kind.SIMULATED_INFRARED: Effect(sensor.simulated_infrared, (0.2, 0.4, 0.6, 0.8, 1.0)),
}


def degrade(image: Pixels, kind: Kind, severity: int, generator: np.random.Generator) -> Pixels:
    """A degraded copy of an RGB image, with the same shape and everything in the same place."""
    if severity not in SEVERITIES:
        raise ValueError(f"severity must be {SEVERITIES[0]} to {SEVERITIES[-1]}, not {severity}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise ValueError(f"expected (height, width, 3) uint8, not {image.shape} {image.dtype}")
    effect = EFFECTS[kind]
    strength = effect.strengths[SEVERITIES.index(severity)]
    return effect.apply(np.ascontiguousarray(image), strength, generator)
