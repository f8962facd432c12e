"""How a surface looks by day, by night and to a thermal camera."""

from dataclasses import dataclass
from enum import StrEnum

type Colour = tuple[float, float, float]
"""Red, green and blue, in 0..255."""

MOONLIGHT = (0.52, 0.52, 0.56)
NIGHT_FLOOR = 28.0  # gray levels; keeps a black hull visible against the night sea
LAMPLIGHT = (255.0, 222.0, 150.0)


class Lighting(StrEnum):
    """The conditions of a scene."""

    DAY = "day"
    NIGHT = "night"
    INFRARED = "infrared"


@dataclass(frozen=True)
class Material:
    """A surface: its colour by day, its warmth in 0..1, and whether it is lit at night."""

    colour: Colour
    warmth: float
    lit: bool = False

    def under(self, lighting: Lighting) -> Colour:
        """The colour that the camera records."""
        if lighting == Lighting.DAY:
            return self.colour
        if lighting == Lighting.INFRARED:
            return (255 * self.warmth,) * 3
        if self.lit:
            return LAMPLIGHT
        red, green, blue = (
            NIGHT_FLOOR + level * share for level, share in zip(self.colour, MOONLIGHT, strict=True)
        )
        return red, green, blue

    def shaded(self, factor: float) -> Material:
        """The same surface, darker by a factor in 0..1."""
        red, green, blue = (level * factor for level in self.colour)
        return Material((red, green, blue), self.warmth * factor, self.lit)
