"""A contact sheet: one image under many degradations, side by side."""

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from seaglass.arrays import Pixels
from seaglass.degrade.catalogue import degrade
from seaglass.degrade.kinds import Kind
from seaglass.degrade.resample import scaled_shape
from seaglass.degrade.suite import seeded_generator

TILE_SIDE = 256
CAPTION_HEIGHT = 22
GAP = 6
FONT_SIZE = 14
PAPER = (24, 28, 34)
INK = (232, 236, 240)


def contact_sheet(
    image: Pixels, kinds: Sequence[Kind], severities: Sequence[int], seed: int
) -> Pixels:
    """A captioned grid with a row for each kind: the clean image, then each severity."""
    # Strength is relative to size, so degrading the thumbnail shows the same for far less work.
    height, width = scaled_shape(image, TILE_SIDE / max(image.shape[:2]))
    clean = np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))
    digest = hashlib.sha256(clean.tobytes()).hexdigest()

    step_x, step_y = TILE_SIDE + GAP, CAPTION_HEIGHT + height + GAP
    sheet_size = (GAP + step_x * (1 + len(severities)), GAP + step_y * len(kinds))
    sheet = Image.new("RGB", sheet_size, PAPER)
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(FONT_SIZE)
    for row, kind in enumerate(kinds):
        tiles = [("clean", clean)]
        for severity in severities:
            # One generator state for the row, so that only the strength changes along it.
            generator = seeded_generator(seed, digest, kind, severities[0])
            caption = f"{kind.replace('_', ' ')} {severity}"
            tiles.append((caption, degrade(clean, kind, severity, generator)))
        for column, (caption, tile) in enumerate(tiles):
            left, top = GAP + column * step_x, GAP + row * step_y
            pen.text((left, top), caption, fill=INK, font=font)
            sheet.paste(Image.fromarray(tile), (left, top + CAPTION_HEIGHT))
    return np.array(sheet)
