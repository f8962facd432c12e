"""A verdict as a table, for people."""

import math
from collections.abc import Iterator

from seaglass.gate.verdict import Check, Result, Row, Verdict
from seaglass.markdown import escape, table

HEADINGS = ("Check", "Measure", "Candidate", "Against", "Difference", "Bounds", "Result")


def _figure(value: float | None, row: Row, signed: bool = False) -> str:
    if value is None or math.isnan(value):
        return "" if value is None else "undefined"
    if signed:
        return f"{100 * value:+.1f}" if row.share else f"{value:+.3g}"
    return f"{value:.1%}" if row.share else f"{value:.3g}"


def _cells(check: Check, row: Row) -> list[str]:
    bounds = f"{_figure(row.lower, row, True)} to {_figure(row.upper, row, True)}"
    return [
        check.name,
        row.name,
        _figure(row.candidate, row),
        _figure(row.champion, row),
        _figure(row.difference, row, True),
        bounds if row.lower is not None else "",
        row.result,
    ]


def table_rows(verdict: Verdict, every_slice: bool = True) -> Iterator[list[str]]:
    """Without `every_slice`, the slices that passed are summed up in one line a check."""
    for check in verdict.checks:
        quiet = [
            row
            for row in check.rows
            if not every_slice and "/" in row.name and row.result is Result.PASSED
        ]
        yield from (_cells(check, row) for row in check.rows if row not in quiet)
        if quiet:
            yield [check.name, f"{len(quiet)} slices", "", "", "", "", Result.PASSED]
        if not check.rows:
            yield [check.name, "", "", "", "", "", check.result]


def outcome(verdict: Verdict) -> str:
    if verdict.override is not None:
        return "promoted by override" if verdict.applied else "would be promoted by override"
    if verdict.decision == "promoted" and not verdict.applied:
        return "passed the gate; the champion has not been moved"
    return verdict.decision


def as_markdown(verdict: Verdict) -> str:
    roles = {"Champion": verdict.champion, "Reference": verdict.reference}
    compared = "".join(f"{role}: version {number}. " for role, number in roles.items() if number)
    parts = [
        f"## {escape(verdict.model)} version {verdict.candidate}: {outcome(verdict)}",
        escape(verdict.reason),
        f"{compared}Data digest: `{verdict.data_digest}`.",
    ]
    if verdict.checks:
        parts.append(table(HEADINGS, table_rows(verdict)))
        parts.append("\n".join(f"- **{own.name}**: {escape(own.reason)}" for own in verdict.checks))
        parts.append(
            "Against is the champion, the reference or a limit. Differences of scores are in "
            "points. Bounds are one-sided at 95%, corrected for the number of slices."
        )
    return "\n\n".join(parts) + "\n"
