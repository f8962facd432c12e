"""The `data` section of the recipe."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from seaglass.settings import Settings

STRIDE = 32
"""Each side of a model's input is a multiple of this."""


class Expectation(Settings):
    """One of Great Expectations' own, by its type and keyword arguments."""

    table: Literal["images", "boxes", "classes"] = "images"
    type: str = Field(pattern=r"^expect_\w+$")
    kwargs: dict[str, Any] = Field(default_factory=dict)
    severity: Literal["error", "warning"] = "error"


class DataConfig(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    image_size: int = Field(default=192, ge=STRIDE, le=2048)
    """The long side of the model's input. The short side follows the data's median shape."""

    val_share: float = Field(default=0.1, gt=0, lt=0.5)
    test_share: float = Field(default=0.15, gt=0, lt=0.5)

    class_map: dict[str, str | None] = Field(default_factory=dict)
    """New names for classes. Several may share one, and null leaves a class out."""

    former_classes: dict[str, str | None] = Field(default_factory=dict)
    """Classes of earlier models that the data no longer has: each one's new name, or null."""

    hold_out: dict[str, str] = Field(default_factory=dict)
    """Slices that go to the test split whole, as in `camera: north`."""

    group_near_duplicates: bool = True
    """Whether images that look the same are kept in one split."""

    expectations: tuple[Expectation, ...] = ()

    max_unusable_share: float = Field(default=0.05, ge=0, le=1)
    """The run stops when more of the listed images than this have to be set aside."""

    synthetic: bool = False
    """Marks the run, the model and every printed score as made on rendered images."""
