"""What a report needs from a task to show how a model goes wrong. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from seaglass.arrays import Doubles, Flags, Integers
from seaglass.data.items import Corners


@dataclass(frozen=True)
class Mark:
    """A box to draw, in shares of the image."""

    box: Corners
    text: str
    role: Literal["truth", "right", "wrong"]


@dataclass(frozen=True)
class Account:
    """One image: what is in it, and how the model answered."""

    truth: str
    answer: str
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Curve:
    """The best precision at or beyond each recall. chosen: both at the model's threshold."""

    recall: Doubles
    precision: Doubles
    chosen: tuple[float, float]


class Diagnosis(ABC):
    """One model's outputs for some images, held against the truth by the rules of its score."""

    confidence_note: ClassVar[str]
    errors_note: ClassVar[str]
    """What `confidences` and `errors` mean, as a sentence each."""

    @abstractmethod
    def confidences(self) -> tuple[Doubles, Flags]:
        """How sure the model was of each answer, and whether that answer was right."""

    @abstractmethod
    def errors(self) -> Doubles:
        """How badly each image went; zero if it went well."""

    @abstractmethod
    def account(self, position: int) -> Account: ...

    def confusion(self) -> Integers | None:
        """Counts of (true class, answer in the vocabulary's names), if an image has one answer."""
        return None

    def curves(self) -> dict[str, Curve]:
        """For each class that occurs, if answers are ranked."""
        return {}
