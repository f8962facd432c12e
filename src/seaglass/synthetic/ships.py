"""Side views of five types of ship, one unit long, with the bow to the right.

All types draw their paint from one palette, so colour says nothing of the type. The three
merchant types share a hull and a deckhouse too, and differ only in the gear on deck.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from seaglass.synthetic.drawing import Drawing
from seaglass.synthetic.lighting import Material

HULL_PAINTS = [
    (32, 44, 78),
    (150, 42, 36),
    (34, 36, 42),
    (28, 88, 72),
    (36, 84, 146),
    (196, 84, 36),
]
UPPER_PAINTS = [(240, 240, 235), (232, 222, 196), (212, 218, 224)]
GEAR_PAINTS = [(226, 170, 44), (184, 72, 48), (58, 66, 78), (52, 116, 96), (44, 92, 150)]
ANTIFOULING = Material((112, 38, 34), 0.45)
GLASS = Material((30, 44, 60), 0.35, lit=True)
LAMP = Material((250, 250, 240), 1.0, lit=True)
DECK_HEIGHT = 0.032


class Hull(StrEnum):
    """The types of ship, which are the classes of the synthetic sets."""

    BULK_CARRIER = "bulk_carrier"
    CONTAINER_SHIP = "container_ship"
    FERRY = "ferry"
    TANKER = "tanker"
    TRAWLER = "trawler"


@dataclass(frozen=True)
class _Yard:
    """A ship under construction. `deck` is the height of the main deck."""

    drawing: Drawing
    generator: np.random.Generator
    deck: float
    hull: Material
    upper: Material
    gear: Material


def draw_ship(hull: Hull, generator: np.random.Generator) -> Drawing:
    """One ship of a type, with proportions and paint of its own."""
    yard = _Yard(
        Drawing(),
        generator,
        deck=generator.uniform(0.06, 0.09),
        hull=_paint(HULL_PAINTS, generator),
        upper=_paint(UPPER_PAINTS, generator),
        gear=_paint(GEAR_PAINTS, generator),
    )
    _OUTFITS[hull](yard)
    _hull(yard)
    return yard.drawing


def _paint(palette: list[tuple[int, int, int]], generator: np.random.Generator) -> Material:
    colour = palette[generator.integers(len(palette))]
    return Material(colour, warmth=generator.uniform(0.65, 0.95))


def _hull(yard: _Yard) -> None:
    deck, drawing = yard.deck, yard.drawing
    stem = yard.generator.uniform(0.92, 0.96)
    bow = deck + yard.generator.uniform(0.015, 0.03)
    sheer = [(1.0, bow), (0.9, bow - 0.004), (0.87, deck), (0.0, deck)]
    drawing.polygon(yard.hull, (0.0, deck / 2), (0.03, 0.0), (stem, 0.0), *sheer)
    drawing.block(yard.hull.shaded(0.7), 0.0, deck - 0.008, 0.87, 0.008)
    drawing.block(ANTIFOULING, 0.03, 0.0, stem - 0.03, yard.generator.uniform(0.006, 0.02))
    _mast(yard, 0.94, bow - 0.004, 0.05)


def _mast(yard: _Yard, x: float, foot: float, height: float) -> None:
    top = foot + height
    yard.drawing.spar(yard.upper, (x, foot), (x, top), 0.008)
    yard.drawing.spar(yard.upper, (x - 0.015, top - 0.018), (x + 0.015, top - 0.018), 0.005)
    yard.drawing.block(LAMP, x - 0.004, top - 0.008, 0.008, 0.008)


def _storey(yard: _Yard, x: float, y: float, width: float) -> None:
    yard.drawing.block(yard.upper, x, y, width, DECK_HEIGHT)
    yard.drawing.block(yard.upper.shaded(0.75), x, y, width, 0.003)
    for window in np.arange(x + 0.01, x + width - 0.018, 0.026).tolist():
        yard.drawing.block(GLASS, window, y + 0.012, 0.013, 0.011)


def _funnel(yard: _Yard, x: float, y: float, height: float) -> None:
    top = y + height
    corners = [(x, y), (x + 0.05, y), (x + 0.038, top), (x, top)]
    yard.drawing.polygon(Material(yard.gear.colour, 1.0), *corners)
    yard.drawing.block(Material((28, 28, 30), 1.0), x, top - 0.012, 0.038, 0.012)


def _deckhouse(yard: _Yard, x: float, width: float, storeys: int) -> None:
    for storey in range(storeys):
        _storey(yard, x, yard.deck + storey * DECK_HEIGHT, width)
    roof = yard.deck + storeys * DECK_HEIGHT
    yard.drawing.block(yard.upper, x - 0.008, roof, width + 0.02, 0.006)
    _mast(yard, x + width / 2, roof, 0.05)


def _merchant_stern(yard: _Yard) -> float:
    """Build the funnel and the deckhouse, and return where the cargo deck begins."""
    storeys = int(yard.generator.integers(3, 6))
    width = yard.generator.uniform(0.09, 0.13)
    _funnel(yard, 0.025, yard.deck, storeys * DECK_HEIGHT)
    _deckhouse(yard, 0.08, width, storeys)
    return 0.11 + width


def _container_ship(yard: _Yard) -> None:
    bays = np.linspace(_merchant_stern(yard), 0.88, yard.generator.integers(8, 11))
    width, tier_height = 0.88 * float(bays[1] - bays[0]), 0.028
    most = int(yard.generator.integers(3, 5))
    for bay in bays[:-1].tolist():
        for tier in range(yard.generator.integers(most - 1, most + 1)):
            box = _paint(GEAR_PAINTS + HULL_PAINTS + UPPER_PAINTS, yard.generator)
            yard.drawing.block(box, bay, yard.deck + tier * tier_height, width, 0.9 * tier_height)


def _bulk_carrier(yard: _Yard) -> None:
    holds = np.linspace(_merchant_stern(yard), 0.88, yard.generator.integers(4, 6))
    pitch = float(holds[1] - holds[0])
    top = yard.deck + yard.generator.uniform(0.085, 0.115)
    for hold in holds[:-1].tolist():
        yard.drawing.block(yard.gear.shaded(0.7), hold + 0.04, yard.deck, pitch - 0.055, 0.016)
        yard.drawing.block(yard.gear, hold, yard.deck, 0.02, top - yard.deck)
        yard.drawing.block(GLASS, hold + 0.008, top - 0.02, 0.012, 0.01)
        tip = (hold + 0.75 * pitch, top + yard.generator.uniform(-0.01, 0.05))
        yard.drawing.spar(yard.gear, (hold + 0.02, top - 0.035), tip, 0.011)
        yard.drawing.spar(yard.gear.shaded(0.6), (hold + 0.01, top), tip, 0.003)


def _tanker(yard: _Yard) -> None:
    start = _merchant_stern(yard) - 0.03
    catwalk = yard.deck + yard.generator.uniform(0.02, 0.03)
    yard.drawing.spar(yard.gear, (start, catwalk), (0.89, catwalk), 0.007)
    for post in np.arange(start, 0.88, 0.045).tolist():
        yard.drawing.spar(yard.gear, (post, yard.deck), (post, catwalk), 0.007)
    manifold = yard.generator.uniform(0.48, 0.6)
    yard.drawing.block(yard.gear.shaded(0.7), manifold - 0.04, yard.deck, 0.08, 0.022)
    _mast(yard, manifold, yard.deck, yard.generator.uniform(0.07, 0.1))


def _ferry(yard: _Yard) -> None:
    aft, fore = yard.generator.uniform(0.03, 0.1), yard.generator.uniform(0.8, 0.87)
    roof = yard.deck
    for _ in range(yard.generator.integers(3, 5)):
        _storey(yard, aft, roof, fore - aft)
        aft += yard.generator.uniform(0.01, 0.05)
        fore -= yard.generator.uniform(0.02, 0.05)
        roof += DECK_HEIGHT
    _funnel(yard, aft + yard.generator.uniform(0.0, 0.15), roof, 0.05)
    _mast(yard, fore - 0.04, roof, 0.05)


def _trawler(yard: _Yard) -> None:
    house = yard.generator.uniform(0.52, 0.64)
    _funnel(yard, house - 0.055, yard.deck, 0.09)
    _deckhouse(yard, house, yard.generator.uniform(0.16, 0.22), int(yard.generator.integers(3, 5)))
    gantry = (yard.generator.uniform(0.06, 0.1), yard.deck + yard.generator.uniform(0.1, 0.14))
    for foot in (0.03, 0.16):
        yard.drawing.spar(yard.gear, (foot, yard.deck), gantry, 0.012)
    mast, height = yard.generator.uniform(0.32, 0.4), yard.generator.uniform(0.14, 0.19)
    _mast(yard, mast, yard.deck, height)
    yard.drawing.spar(yard.gear, (mast, yard.deck + 0.02), (mast - 0.14, yard.deck + 0.11), 0.009)
    yard.drawing.spar(yard.gear.shaded(0.6), gantry, (mast, yard.deck + height), 0.003)


_OUTFITS: dict[Hull, Callable[[_Yard], None]] = {
    Hull.BULK_CARRIER: _bulk_carrier,
    Hull.CONTAINER_SHIP: _container_ship,
    Hull.FERRY: _ferry,
    Hull.TANKER: _tanker,
    Hull.TRAWLER: _trawler,
}
