"""The `degrade` section of the recipe, which fixes the degraded test suite."""

from typing import Annotated

from pydantic import Field

from seaglass.degrade.kinds import SEVERITIES, Kind
from seaglass.settings import Settings

Severity = Annotated[int, Field(ge=SEVERITIES[0], le=SEVERITIES[-1])]


class DegradeConfig(Settings):
    kinds: tuple[Kind, ...] = Field(default=tuple(Kind), min_length=1)
    severities: tuple[Severity, ...] = Field(default=tuple(SEVERITIES), min_length=1)

    draws: int | None = Field(default=6, ge=1)
    """Degraded views of each test image; null for every kind at every severity."""

    seed: int = Field(default=0, ge=0)
