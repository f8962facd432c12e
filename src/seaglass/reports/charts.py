"""Charts, as SVG images.

No name of a user's goes into one: legends are HTML, where the browser has a font for any script
and nothing is read as mathematics.
"""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seaglass.pages.rendering import is_finite
from seaglass.reports.calibration import Calibration
from seaglass.tasks.diagnosis import Curve

INCHES = (5.2, 3.0)
SMALL_INCHES = (3.3, 2.3)
FEWEST_JOINED = 5
"""A line through bins with fewer answers than this would trace noise."""

REACHES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
_SOFT = "#56636e"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "seaglass",  # Otherwise the ids are random, and equal pages differ.
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b9c2c9",
    "axes.labelcolor": _SOFT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f2",
    "xtick.color": _SOFT,
    "ytick.color": _SOFT,
}


@dataclass(frozen=True)
class Series:
    """An undefined value leaves a gap. label: a number to write in the marker."""

    x: Sequence[float]
    y: Sequence[float | None]
    colour: str
    label: int | None = None


def forest_reach(values: Iterable[float | None]) -> float:
    """The round half-width of a forest plot that holds these differences."""
    widest = max((abs(value) for value in values if value and is_finite(value)), default=0)
    return next((reach for reach in REACHES if reach >= widest), REACHES[-1])


def by_severity(clean: float | None, slices: Mapping[str, float | None], colour: str) -> Series:
    """slices: as in an evaluation. The clean score stands at severity 0."""
    scores = {
        int(name.removeprefix("severity/")): score
        for name, score in slices.items()
        if name.startswith("severity/") and name.removeprefix("severity/").isdecimal()
    }
    x, y = zip(*sorted((scores | {0: clean}).items()), strict=True)
    return Series(x, y, colour)


def severity_chart(lines: Sequence[Series], score: str) -> str:
    with _axes("Severity", score) as axes:
        for line in reversed(lines):
            axes.plot(line.x, np.array(line.y, float), "o-", color=line.colour, markersize=4)
        severities = sorted({x for line in lines for x in line.x})
        axes.set_xticks(severities, [str(x or "clean") for x in severities])
        return _image(axes)


def latency_chart(points: Sequence[Series]) -> str:
    with _axes("Latency of one image (ms)", "Headline") as axes:
        for point in points:
            x, y = point.x[0], point.y[0] if point.y[0] is not None else math.nan
            axes.plot(x, y, "o", color=point.colour, markersize=13, markeredgecolor="white")
            axes.text(x, y, str(point.label), color="white", ha="center", va="center_baseline")
        axes.margins(0.1)
        axes.set_xlim(0, 1.1 * max(point.x[0] for point in points))
        return _image(axes)


def calibration_chart(calibrations: Mapping[str, Calibration]) -> str:
    """calibrations: by colour. A marker's area is its share of the answers."""
    with _axes("Confidence", "Share right") as axes:
        axes.plot([0, 1], [0, 1], color="#9aa5ae", linewidth=1, linestyle="--")
        for colour, own in reversed(list(calibrations.items())):
            joined = own.counts >= FEWEST_JOINED
            axes.plot(own.confidence[joined], own.right[joined], color=colour)
            areas = 6 + 300 * own.counts / max(int(own.counts.sum()), 1)
            axes.scatter(own.confidence, own.right, areas, colour, alpha=0.75, linewidths=0)
        _span_shares(axes)
        return _image(axes)


def curve_chart(curves: Mapping[str, Curve]) -> str:
    """curves: by colour."""
    with _axes("Recall", "Precision", SMALL_INCHES) as axes:
        for colour, curve in reversed(list(curves.items())):
            axes.plot(curve.recall, curve.precision, color=colour, drawstyle="steps-pre")
            axes.plot(*curve.chosen, "o", color=colour, markeredgecolor="white", markersize=8)
        _span_shares(axes)
        return _image(axes)


def _span_shares(axes: Axes) -> None:
    ticks = np.linspace(0, 1, 5)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.04, 1.06), xticks=ticks, yticks=ticks)
    axes.xaxis.set_major_formatter("{x:.0%}")


@contextmanager
def _axes(x_label: str, y_label: str, inches: tuple[float, float] = INCHES) -> Iterator[Axes]:
    # "default" keeps out a user's own matplotlibrc, which may even ask for LaTeX.
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(inches)
        width, height = inches
        figure.subplots_adjust(0.76 / width, 0.48 / height, 1 - 0.22 / width, 1 - 0.1 / height)
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label[:1].upper() + y_label[1:])
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
        yield axes


def _image(axes: Axes) -> str:
    buffer = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
