"""What one step hands to the next."""

from typing import Self

from pydantic import BaseModel

from seaglass.store import Output

PAGE_FILE = "report.html"
"""In the output of each step that writes a page."""


class StepResult(BaseModel, frozen=True):
    cached: bool


class Stored(StepResult, frozen=True):
    """uri: the step's output, which `Store.open` turns into a folder on any machine."""

    uri: str

    @classmethod
    def of(cls, output: Output) -> Self:
        return cls(uri=output.uri, cached=output.cached)

    @property
    def name(self) -> str:
        """Its name in the store, wherever the store is."""
        return "/".join(self.uri.split("/")[-2:])

    @property
    def key(self) -> str:
        return self.uri.rpartition("/")[2]
