"""The evidence on a page about one model, or two on the same images."""

import statistics
from collections.abc import Sequence
from typing import Any

from seaglass.reports import charts, pictures
from seaglass.reports.calibration import Calibration
from seaglass.reports.confusion import confusions
from seaglass.reports.entrant import Entrant, Views
from seaglass.reports.heat import heat_sheet
from seaglass.reports.standings import Line, Standings
from seaglass.store import Store
from seaglass.tasks.catalogue import TASKS

COLOURS = ("#1f6fb5", "#d9731a")
MOST_CURVES = 9


def sections(store: Store, entrants: Sequence[Entrant], standings: Standings) -> dict[str, Any]:
    """The values of `model.html` and its parts. The pictures are of the first model."""
    first = entrants[0]
    score = TASKS[first.bundle.spec.task].score_name
    metrics = [entrant.scores.metrics() for entrant in entrants]
    slices = [entrant.scores.slices() for entrant in entrants]
    lines = [
        charts.by_severity(own["clean"], by_slice, colour)
        for own, by_slice, colour in zip(metrics, slices, COLOURS, strict=False)
    ]
    shares = [line for line in standings.overall if not line.is_cost]
    return {
        "entrants": entrants,
        "colours": COLOURS,
        "score": score,
        "standings": standings,
        "reach": charts.forest_reach(
            end for line in shares for end in (line.value, line.lower, line.upper)
        ),
        "slice_reach": _slice_reach(standings.slices),
        "metrics": metrics,
        "slices": slices,
        "severity_chart": charts.severity_chart(lines, score),
        "confusions": confusions(entrants),
        "curves": _curves(entrants),
        "calibrations": {
            "Clean": _calibration([own.clean for own in entrants]),
            "Degraded": _calibration([own.degraded for own in entrants]),
        },
        "clean_mistakes": pictures.clean_mistakes(store, entrants),
        "degraded_mistakes": pictures.degraded_mistakes(store, entrants),
        "sheet": pictures.contact_sheet(store, first),
        "heat": heat_sheet(store, first),
    }


def _slice_reach(lines: Sequence[Line]) -> float:
    """By the typical interval, so that the huge one of a tiny slice does not flatten the rest."""
    typical = statistics.median([own.upper - own.value for own in lines if own.is_bounded] or [1])
    return charts.forest_reach(abs(line.value) + typical for line in lines)


def _curves(entrants: Sequence[Entrant]) -> dict[str, tuple[str, list[float]]]:
    """A chart and each model's area under it, for the first model's weakest classes."""
    by_model = [entrant.clean.diagnosis.curves() for entrant in entrants]
    weakest = sorted(by_model[0], key=lambda name: by_model[0][name].precision.mean())
    drawn = {}
    for name in weakest[:MOST_CURVES]:
        curves = [own[name] for own in by_model]
        chart = charts.curve_chart(dict(zip(COLOURS, curves, strict=False)))
        drawn[name] = chart, [float(curve.precision.mean()) for curve in curves]
    return drawn


def _calibration(views: Sequence[Views]) -> tuple[str, list[Calibration]]:
    found = [Calibration.of(*own.diagnosis.confidences()) for own in views]
    return charts.calibration_chart(dict(zip(COLOURS, found, strict=False))), found
