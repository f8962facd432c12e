"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# Markup, HTML, entities, mathematics, and what GitHub turns into a link, a mention or an emoji.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&$~!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([escape(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
