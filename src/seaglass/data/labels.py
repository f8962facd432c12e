"""Class names: one spelling for each, and the recipe's renaming of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

from seaglass.data.findings import Problem, Problems
from seaglass.data.items import Item
from seaglass.errors import InputError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _tidy(name: str) -> str:
    """Control characters count as spaces, since a terminal would obey them."""
    return unicodedata.normalize("NFC", " ".join(_CONTROL.sub(" ", name).split())) or "_"


def unify_spelling(items: Sequence[Item], problems: Problems) -> list[Item]:
    """Names that differ only in case or spacing take the most frequent spelling."""
    counts = Counter(label for item in items for label in item.labels)
    chosen: dict[str, str] = {}
    spelling = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        spelling[name] = chosen.setdefault(_tidy(name).casefold(), _tidy(name))
        if spelling[name] != _tidy(name):
            problems.add(Problem.LABEL_SPELLING, f"{name} as {spelling[name]}")
    return _relabel(items, {old: new for old, new in spelling.items() if old != new})


def rename_classes(items: Sequence[Item], class_map: Mapping[str, str | None]) -> list[Item]:
    """A class that maps to None loses its boxes or, in classification, its images."""
    present = {label.casefold(): label for item in items for label in item.labels}
    renames = {}
    for old, new in class_map.items():
        if (label := present.get(_tidy(old).casefold())) is None:
            raise InputError(
                f"data.class_map: the data has no class '{old}'. "
                f"It has {', '.join(sorted(present.values()))}."
            )
        renames[label] = _tidy(new) if new else None
    return _relabel(items, renames)


def _relabel(items: Sequence[Item], renames: Mapping[str, str | None]) -> list[Item]:
    result = []
    for item in items:
        if renames.keys().isdisjoint(item.labels):
            result.append(item)
            continue
        labels = [renames.get(label, label) for label in item.labels]
        if item.boxes or any(labels):
            result.append(
                replace(
                    item,
                    labels=tuple(filter(None, labels)),
                    boxes=tuple(compress(item.boxes, labels)),
                    crowd=tuple(compress(item.crowd, labels)),
                    difficult=tuple(compress(item.difficult, labels)),
                )
            )
    return result
