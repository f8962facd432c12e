"""A suite: variants of one recipe, of which one is the reference."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from seaglass.errors import InputError
from seaglass.recipe import dotted
from seaglass.settings import Settings, explain

MAX_VARIANTS = 100
MAX_NAME_LENGTH = 120
UNCHANGED = "unchanged recipe"

Svm = Literal["hog", "gabor-clbp", "cnn"]


class Variant(Settings):
    """settings: recipe values by dotted key. paper: a paper's figures for it, by name.

    svm: the features of an SVM that is scored in place of the network; `cnn` are the network's.
    """

    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH, coerce_numbers_to_str=True)
    settings: dict[str, Any] = Field(default_factory=dict)
    reference: bool = False
    svm: Svm | None = None
    paper: dict[str, float] = Field(default_factory=dict)

    @property
    def trains_a_network(self) -> bool:
        return self.svm in (None, "cnn")


class VariantSuite(Settings):
    """task: the one that it is for, if not any."""

    name: str
    title: str
    task: str | None = None
    variants: list[Variant]

    @classmethod
    def of(cls, name: str, entries: object, origin: str) -> Self:
        """entries: a user's list of overrides. origin: what messages call it.

        Unless an entry is marked as the reference, that is the recipe as it stands.
        """
        if not isinstance(entries, list) or not 0 < len(entries) <= MAX_VARIANTS:
            raise InputError(
                f"{origin} must be a list of 1 to {MAX_VARIANTS} variants, "
                "each with recipe keys, as in `- model.cbam: false`."
            )
        variants = [
            _variant(entry, f"{origin}, variant {number}")
            for number, entry in enumerate(entries, start=1)
        ]
        if sum(variant.reference for variant in variants) > 1:
            raise InputError(f"{origin}: only one variant can be the reference.")
        if not any(variant.reference for variant in variants):
            variants = _with_unchanged_reference(variants)
        [(commonest, count)] = Counter(variant.name for variant in variants).most_common(1)
        if count > 1:
            raise InputError(f"{origin}: {count} variants are named {commonest!r}. Rename them.")
        return cls(name=name, title="Variants of the recipe", variants=variants)


def _variant(entry: object, origin: str) -> Variant:
    if not isinstance(entry, Mapping | None):
        raise InputError(f"{origin} must hold keys with values, as in `model.cbam: false`.")
    settings = dict(dotted(entry or {}))
    own = {
        key: settings.pop(key) for key in ("name", "reference", "svm", "paper") if key in settings
    }
    changes = settings | ({"svm": own["svm"]} if "svm" in own else {})
    described = ", ".join(f"{key}={_as_text(value)}" for key, value in changes.items())
    try:
        return Variant(
            **{"name": described[:MAX_NAME_LENGTH] or UNCHANGED} | own, settings=settings
        )
    except ValidationError as error:
        raise InputError(f"{origin}: {explain(error)}") from error


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _with_unchanged_reference(variants: list[Variant]) -> list[Variant]:
    for index, variant in enumerate(variants):
        if not variant.settings and variant.svm is None:
            marked = variant.model_copy(update={"reference": True})
            return [*variants[:index], marked, *variants[index + 1 :]]
    return [Variant(name=UNCHANGED, reference=True), *variants]
