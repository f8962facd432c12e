"""The result of a suite: a row for each variant. Scores are in 0..1, on validation data."""

from typing import Any, Literal

from pydantic import BaseModel

from seaglass.formats import Document

TABLE_FILE = "table.json"


class Difference(BaseModel, frozen=True):
    """From the reference, on the same images, with a two-sided 95% interval."""

    value: float
    lower: float | None
    upper: float | None

    @property
    def finding(self) -> Literal["better", "worse", "within noise"]:
        if self.lower is not None and self.lower > 0:
            return "better"
        return "worse" if self.upper is not None and self.upper < 0 else "within noise"

    def __str__(self) -> str:
        """In points."""
        if self.lower is None or self.upper is None:
            return f"{100 * self.value:+.1f}"
        return f"{100 * self.value:+.1f} ({100 * self.lower:+.1f} to {100 * self.upper:+.1f})"


class Cost(BaseModel, frozen=True):
    """For one image. gflops: with a multiply-add as two. None is what cannot be measured."""

    parameters: int
    gflops: float | None
    latency_ms: float
    memory_mb: float


class Row(BaseModel, frozen=True):
    """Scores are means over the seeds that finished. With none finished, `error` says why.

    settings: what the variant changes in the recipe.
    paper: the paper's figures for it, as printed, by name.
    differences: for `clean`, `degraded` and `headline`; empty for the reference.
    spread: the standard deviation of the headline over seeds; None for one seed.
    metrics: the task's other figures, and `psnr` and `ssim` for a model that restores images.
    slices: as in an evaluation, such as `severity/3` and `degradation/fog`.
    """

    name: str
    settings: dict[str, Any]
    reference: bool
    paper: dict[str, float]
    notes: list[str]
    error: str | None = None
    seeds: int = 0
    clean: float | None = None
    degraded: float | None = None
    headline: float | None = None
    differences: dict[str, Difference] = {}
    spread: float | None = None
    metrics: dict[str, float | None] = {}
    slices: dict[str, float | None] = {}
    cost: Cost | None = None

    @property
    def finding(self) -> str:
        """Of the headline."""
        if self.error is not None:
            return "failed"
        if self.reference:
            return "reference"
        gain = self.differences.get("headline")
        return gain.finding if gain else "not compared"


class Table(Document, frozen=True):
    """suite: its name. title: what it compares. score: what the scores measure.

    images: of validation. steps, batch_size, shape: of the recipe that the variants change.
    """

    suite: str
    title: str
    model: str
    task: str
    score: str
    synthetic: bool
    data_digest: str
    images: int
    seeds: int = 1
    steps: int
    batch_size: int
    shape: tuple[int, int]
    rows: list[Row]

    @property
    def failures(self) -> list[str]:
        """The variants that lack a seed."""
        return [row.name for row in self.rows if row.seeds < self.seeds]
