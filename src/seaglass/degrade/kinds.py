"""The names of the degradations. The command line's help imports this, so it stays light."""

from enum import StrEnum


class Kind(StrEnum):
    """A way in which a picture taken at sea goes bad."""

    MOTION = "motion"
    ROLL = "roll"
    DEFOCUS = "defocus"
    GAUSSIAN = "gaussian"
    FOG = "fog"
    DOWNSCALE = "downscale"
    LOW_LIGHT = "low_light"
    GLARE = "glare"
    SIMULATED_INFRARED = "simulated_infrared"


SEVERITIES = range(1, 6)
