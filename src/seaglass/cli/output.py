"""Results on standard output."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

SYNTHETIC_NOTE = "The data is synthetic: these scores say nothing about real ships."
UNWRAPPED_WIDTH = 160


@cache
def _console() -> Console:
    from rich.console import Console  # Not needed for --help, which must be quick.

    # Markup is off because file and class names pass through here.
    width = None if sys.stdout.isatty() else UNWRAPPED_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show(text: str = "", style: str | None = None) -> None:
    _console().print(text, style=style, soft_wrap=True)


def show_json(value: object) -> None:
    """On one line. An undefined number is null."""
    from pydantic_core import to_json

    print(to_json(value, inf_nan_mode="null", ensure_ascii=True).decode(), flush=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def percent(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.1%}"


def show_metrics(
    score: str, images: int, metrics: Mapping[str, float | None], threshold: float | None
) -> None:
    rows = [(score, percent(metrics["clean"]), percent(metrics["degraded"]))]
    for name, clean in metrics.items():
        degraded = metrics.get(f"degraded_{name}")
        if clean is None or degraded is None or name == score.lower().replace(":", "_"):
            continue
        figures = [f"{own:.2f}" if "_per_" in name else percent(own) for own in (clean, degraded)]
        rows.append((name.replace("_", " ").replace("ap50", "AP50"), figures[0], figures[1]))
    show_table((f"On {images} images", "clean", "degraded"), rows)
    if threshold is not None:
        show(f"Detections count from a score of {threshold:.2f}, chosen on validation data.")


def show_slices(slices: Mapping[str, float | None]) -> None:
    groups = defaultdict(list)
    for name, value in slices.items():
        group, _, member = name.partition("/")
        groups[group].append(f"{member} {percent(value)}")
    rows = ((group.replace("_", " "), ", ".join(own)) for group, own in groups.items())
    show_table(("Slice", "Scores"), rows)
