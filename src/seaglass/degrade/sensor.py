"""The limits of a sensor: few pixels, few photons, or another waveband."""

from statistics import NormalDist
from typing import cast

import cv2
import numpy as np
from PIL import Image

from seaglass.arrays import Doubles, Pixels
from seaglass.degrade.optics import gaussian
from seaglass.degrade.resample import scaled_shape, shrink, size_of, stretch

# Noise that is independent from pixel to pixel averages away when a large frame is shrunk for a
# model. So the grain belongs to a sensor of this size, however many pixels the image has.
SENSOR_SIZE = 256
# Averaging r × r interpolated grains divides their deviation by about r plus this.
GRAIN_OVERLAP = 0.65
# Noise is held in bytes, which OpenCV resizes and multiplies fastest.
NOISE_ZERO = 128
NOISE_UNIT = 40
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 256) for rank in range(256)])

LEAST_LOSS = 24  # reducing to n pixels divides each side by at least 1 + this / n

GAMMA = 2.2
FULL_WELL = 300.0  # electrons at white, under full light
READ_NOISE = 1.2  # electrons

# Sky and sea are blue or bright, and cold; hulls and decks are neither. Weights of R, G, B and 1.
WARMTH = np.array([[0.55, -0.25, -1.05, 215.0]])
INFRARED_BLUR = 0.007  # Gaussian σ as a share of the size, at a strength of one
INFRARED_CONTRAST_LOSS = 0.3
INFRARED_NOISE = 12.0  # gray levels
INFRARED_STRIPES = 3.0  # gray levels


def downscale(image: Pixels, size: float, generator: np.random.Generator) -> Pixels:
    """Bicubic down to `size` pixels, as the side of a square of equal area, and back up."""
    # An image already near that size still loses something, and more when less is asked for.
    least_reduction = 1 + LEAST_LOSS / size
    scale = min(size / size_of(image), 1 / least_reduction)
    height, width = scaled_shape(image, scale)
    # OpenCV's bicubic filter does not widen as it reduces, so it aliases; Pillow's does.
    near = Image.fromarray(shrink(image, min(1.0, 2 * scale)))
    small = np.asarray(near.resize((width, height), Image.Resampling.BICUBIC))
    full = (image.shape[1], image.shape[0])
    return cast(Pixels, cv2.resize(small, full, interpolation=cv2.INTER_CUBIC))


def low_light(image: Pixels, exposure: float, generator: np.random.Generator) -> Pixels:
    """Keep a share of the light, with the shot noise and read noise that then show."""
    electrons = FULL_WELL * exposure * (np.arange(256) / 255) ** GAMMA
    deviation = np.sqrt(electrons + READ_NOISE**2)
    # Both the level and its noise depend on the input byte alone, so two tables hold the model.
    spread = (_encode(electrons + deviation) - _encode(electrons - deviation)) / 2
    dimmed = cv2.LUT(image, _to_bytes(_encode(electrons)))
    grain = (_grain(image, generator) - NOISE_ZERO).view(np.int8)  # wraps round to signed
    spreads = cv2.LUT(image, np.rint(spread).astype(np.int8))
    noise = cv2.multiply(grain, spreads, scale=1 / NOISE_UNIT)
    return cast(Pixels, cv2.add(dimmed, noise, dtype=cv2.CV_8U))


def simulated_infrared(image: Pixels, strength: float, generator: np.random.Generator) -> Pixels:
    """The look of a white-hot thermal camera. Warmth is guessed from colour, never measured."""
    warmth = cast(Pixels, cv2.transform(image, WARMTH))
    warmth = gaussian(warmth, INFRARED_BLUR * strength, generator)
    contrast = 1 - INFRARED_CONTRAST_LOSS * strength
    gain = INFRARED_NOISE * strength / NOISE_UNIT
    offset = (1 - contrast) * cv2.mean(warmth)[0] - gain * NOISE_ZERO
    # Each column of a microbolometer has an amplifier of its own, which leaves vertical stripes.
    columns = generator.normal(NOISE_ZERO, INFRARED_STRIPES * strength, (1, SENSOR_SIZE // 4))
    stripes = cv2.repeat(stretch(_to_bytes(columns), (1, image.shape[1])), image.shape[0], 1)
    frame = cv2.addWeighted(warmth, contrast, _grain(warmth, generator), gain, offset)
    frame = cv2.addWeighted(frame, 1, stripes, 1, -NOISE_ZERO)
    return cast(Pixels, cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB))


def _grain(image: Pixels, generator: np.random.Generator) -> Pixels:
    """Normal noise of the image's shape, as NOISE_ZERO + NOISE_UNIT · deviations on the sensor."""
    grains_per_pixel = SENSOR_SIZE / size_of(image)
    if grains_per_pixel > 1:
        shape, deviation = image.shape[:2], 1 / (grains_per_pixel + GRAIN_OVERLAP)
    else:
        shape, deviation = scaled_shape(image, grains_per_pixel), 1.0
    ranks = generator.integers(0, 256, (*shape, *image.shape[2:]), dtype=np.uint8)
    noise = cv2.LUT(ranks, _to_bytes(NOISE_ZERO + NOISE_UNIT * deviation * NORMAL_QUANTILES))
    return stretch(cast(Pixels, noise), (image.shape[0], image.shape[1]))


def _encode(electrons: Doubles) -> Doubles:
    return np.asarray(255 * (np.maximum(electrons, 0) / FULL_WELL) ** (1 / GAMMA))


def _to_bytes(levels: Doubles) -> Pixels:
    return np.asarray(np.rint(levels).clip(0, 255), dtype=np.uint8)
