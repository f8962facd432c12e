"""The conditions by which a test set is sliced."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from seaglass.arrays import Flags
from seaglass.data.items import Item, StoredImage

LIGHTING = "lighting"
ESTIMATED = "_estimated"
NIGHT_BRIGHTNESS = 0.22
INFRARED_COLOURFULNESS = 0.008
MAX_VALUES = 20
"""A column with more distinct values than this is an identifier or a measurement."""


def estimate_lighting(image: StoredImage) -> str:
    """A picture with no colour is taken for infrared, as a black-and-white photo would be too."""
    if image.colourfulness < INFRARED_COLOURFULNESS:
        return "infrared"
    return "night" if image.brightness < NIGHT_BRIGHTNESS else "day"


def slice_members(items: Sequence[Item]) -> dict[str, Flags]:
    """Which items are in each slice, by `column/value`."""
    columns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, item in enumerate(items):
        for column, value in item.slices.items():
            columns[column][value.lower() if column == LIGHTING else value].append(position)
        if LIGHTING not in item.slices:
            columns[LIGHTING + ESTIMATED][estimate_lighting(item.image)].append(position)
    return {
        f"{column}/{value}": np.isin(np.arange(len(items)), positions)
        for column, values in sorted(columns.items())
        if len(values) <= MAX_VALUES
        for value, positions in sorted(values.items())
    }
