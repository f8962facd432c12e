"""The empty harbour: sky, a far shore with cranes, and water that mirrors them."""

import cv2
import numpy as np

from seaglass.arrays import Floats, Shape
from seaglass.synthetic.drawing import Drawing, overlay
from seaglass.synthetic.lighting import Lighting, Material

# The colours of the zenith, the horizon, the clouds and the near water.
PALETTES = {
    Lighting.DAY: [
        [(74, 136, 208), (198, 222, 238), (250, 250, 252), (34, 94, 132)],
        [(138, 154, 174), (208, 214, 218), (230, 232, 235), (66, 98, 110)],
        [(96, 132, 186), (246, 212, 172), (252, 228, 206), (50, 84, 116)],
    ],
    Lighting.NIGHT: [
        [(5, 9, 26), (28, 38, 66), (36, 42, 62), (5, 12, 26)],
        [(10, 10, 26), (54, 42, 56), (44, 38, 52), (8, 12, 24)],
    ],
    Lighting.INFRARED: [
        [(22, 22, 22), (78, 78, 78), (88, 88, 88), (48, 48, 48)],
        [(44, 44, 44), (92, 92, 92), (100, 100, 100), (66, 66, 66)],
    ],
}
HILLS = Material((74, 104, 92), 0.36)
CONCRETE = Material((168, 164, 158), 0.5)
CRANE = Material((186, 84, 62), 0.55)
QUAY_LAMP = Material((120, 124, 130), 0.7, lit=True)
SHORE_HEIGHT = (0.1, 0.17)  # share of the frame's height
SHORE_CLARITY = (0.35, 0.6)  # the rest is lost to haze
REFLECTANCE = 0.4
RIPPLE = 0.006  # sideways shift of a reflection, as a share of the frame's width
WAVE_CONTRAST = 0.07


def paint_harbour(
    generator: np.random.Generator, shape: Shape, horizon: int, lighting: Lighting
) -> Floats:
    """(height, width, 3) in 0..255, with the water beginning at row `horizon`."""
    height, width = shape
    palettes = PALETTES[lighting]
    zenith, haze, cloud, deep = np.array(palettes[generator.integers(len(palettes))], np.float32)

    sky = _gradient(zenith, haze, horizon)
    billows = _noise(generator, (4, 5), (horizon, width))
    billows += 0.4 * _noise(generator, (11, 16), (horizon, width))
    sky = sky + np.clip(0.5 * billows, 0, 0.85) * (cloud - sky)

    sea_shape = (height - horizon, width)
    nearness = np.linspace(0, 1, sea_shape[0], dtype=np.float32)[:, None, None]
    # Waves look finer with distance.
    waves = (1 - nearness) * _noise(generator, (70, 50), sea_shape)
    waves += nearness * _noise(generator, (36, 16), sea_shape)
    sea = _gradient((haze + deep) / 2, deep, sea_shape[0]) * (1 + WAVE_CONTRAST * waves)

    image = np.concatenate([sky, sea], dtype=np.float32)
    shore_height = min(horizon, max(1, round(height * generator.uniform(*SHORE_HEIGHT))))
    shore = _draw_shore(generator).render(width, shore_height, lighting)
    clarity = generator.uniform(*SHORE_CLARITY)
    shore[..., :3] = clarity * shore[..., :3] + (1 - clarity) * haze * shore[..., 3:]
    float_on_water(image, shore, 0, horizon, generator)
    return image


def float_on_water(
    image: Floats, layer: Floats, left: int, waterline: int, generator: np.random.Generator
) -> None:
    """Paint a layer in place, standing on row `waterline` above its rippled reflection."""
    height, width = layer.shape[:2]
    depth = np.arange(height, dtype=np.float32)[:, None]
    ripple = generator.normal(0, RIPPLE * image.shape[1], (height, 1)) * np.sqrt(depth / height)
    columns = (np.arange(width) + ripple).astype(np.float32)
    rows = np.repeat(height - 1 - depth, width, axis=1)
    reflection = cv2.remap(layer, columns, rows, cv2.INTER_LINEAR)
    fading = REFLECTANCE * (1 - depth / height)[..., None]
    overlay(image, np.asarray(reflection * fading, np.float32), left, waterline)
    overlay(image, layer, left, waterline - height)


def _draw_shore(generator: np.random.Generator) -> Drawing:
    drawing = Drawing()
    across = np.linspace(0, 1, 40)
    ridge = np.clip(0.04 + 0.018 * _noise(generator, (1, 6), (1, len(across))).ravel(), 0.005, 0.08)
    drawing.polygon(HILLS, (1, 0), (0, 0), *zip(across.tolist(), ridge.tolist(), strict=True))
    for x in generator.uniform(0, 1, generator.integers(8, 22)).tolist():
        width, height = generator.uniform((0.015, 0.01), (0.05, 0.04)).tolist()
        drawing.block(CONCRETE.shaded(generator.uniform(0.6, 1)), x, 0, width, height)
        drawing.block(QUAY_LAMP, x + width / 3, height / 2, 0.005, 0.005)
    first = generator.uniform(0, 0.8)
    for crane in range(generator.integers(0, 5)):
        _draw_crane(drawing, first + 0.075 * crane, raised=generator.random() < 0.5)
    drawing.block(CONCRETE.shaded(0.5), 0, 0, 1, 0.005)
    return drawing


def _draw_crane(drawing: Drawing, x: float, raised: bool) -> None:
    hinge, apex = (x + 0.018, 0.05), (x + 0.012, 0.075)
    tip = (x + 0.04, 0.095) if raised else (x + 0.058, 0.05)
    legs = [((x, 0.0), (x, 0.05)), ((x + 0.018, 0.0), hinge), ((x, 0.02), hinge)]
    for start, end in [*legs, ((x - 0.012, 0.05), hinge), (hinge, tip), (hinge, apex)]:
        drawing.spar(CRANE, start, end, 0.003)
    for end in (tip, (x - 0.012, 0.05)):
        drawing.spar(CRANE, apex, end, 0.001)


def _gradient(top: Floats, bottom: Floats, rows: int) -> Floats:
    """(rows, 1, 3) from one colour to another."""
    return np.asarray(np.linspace(top, bottom, rows, dtype=np.float32)[:, None])


def _noise(generator: np.random.Generator, cells: Shape, shape: Shape) -> Floats:
    """(height, width, 1) smooth noise with about so many features down and across."""
    coarse = generator.standard_normal(cells, dtype=np.float32)
    smooth = cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    return np.asarray(smooth, np.float32)[..., None]
