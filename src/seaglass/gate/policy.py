"""What a model must achieve to be promoted. It is kept on the registered model, not in a recipe."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from seaglass.degrade.config import DegradeConfig
from seaglass.settings import Settings

SliceName = Annotated[str, Field(pattern="^.+/.+$")]
"""`group/member`, as in `lighting/night`."""


class Policy(Settings):
    """Scores and margins are shares: 0.01 is one point."""

    format: int = Field(default=1, le=1)

    margin: float = Field(default=0.01, ge=0, le=1)
    """How much worse than the champion the candidate may be, at 95% confidence."""

    critical_slices: tuple[SliceName, ...] = ("lighting/day", "lighting/night", "lighting/infrared")
    critical_drop: float = Field(default=0.05, ge=0, le=1)
    """An observed drop beyond this on a critical slice blocks, significant or not."""

    min_clean: float = Field(default=0, ge=0, le=1)
    min_degraded: float = Field(default=0, ge=0, le=1)
    min_class: float = Field(default=0, ge=0, le=1)

    max_disagreement: PositiveFloat = 0.01
    """Between the exported graph and the trained weights, in a probability or a box edge."""

    max_latency_ms: PositiveFloat | None = None
    """For one image on one thread of the machine that runs the gate."""

    suite: DegradeConfig = DegradeConfig()
    """The gate's own degradations, so that a recipe cannot choose easier ones."""
