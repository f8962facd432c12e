"""The page of an ablation: which variants differ from the reference, by how much, at what cost."""

from collections import defaultdict

from seaglass.ablation.table import Row, Table
from seaglass.pages.rendering import render_page
from seaglass.reports.charts import (
    Series,
    by_severity,
    forest_reach,
    latency_chart,
    severity_chart,
)

REFERENCE_COLOUR = "#1c2730"
COLOURS = (
    *("#1f6fb5", "#d9731a", "#2c9153", "#c4372f", "#8659b5", "#8c564b"),
    *("#d1569f", "#1b9aaa", "#8f8f1c", "#7f8b95"),
)


def render(table: Table) -> str:
    numbered = list(enumerate(table.rows, 1))
    scored = [(number, row) for number, row in numbered if row.seeds]
    colours = {
        number: REFERENCE_COLOUR if row.reference else COLOURS[(number - 1) % len(COLOURS)]
        for number, row in numbered
    }
    lines = [by_severity(row.clean, row.slices, colours[number]) for number, row in scored]
    points = [
        Series([row.cost.latency_ms], [row.headline], colours[number], number)
        for number, row in scored
        if row.cost is not None and row.headline is not None
    ]
    differences = [row.differences["headline"] for row in table.rows if row.differences]
    return render_page(
        "reports/suite.html",
        table=table,
        scored=scored,
        colours=colours,
        reference=next((row for row in table.rows if row.reference), None),
        findings=_findings(table.rows),
        reach=forest_reach(end for own in differences for end in (own.value, own.lower, own.upper)),
        papers=list(dict.fromkeys(name for row in table.rows for name in row.paper)),
        kinds=list(
            dict.fromkeys(
                name for _, row in scored for name in row.slices if name.startswith("degradation/")
            )
        ),
        severity_chart=severity_chart(lines, table.score) if lines else None,
        latency_chart=latency_chart(points) if points else None,
    )


def _findings(rows: list[Row]) -> dict[str, list[Row]]:
    """The variants by what their headline shows, the best first."""
    findings = defaultdict(list)
    for row in sorted(rows, key=lambda row: -(row.headline or 0)):
        if not row.seeds:
            findings["failed"].append(row)
        elif row.differences:
            findings[row.differences["headline"].finding].append(row)
    order = ("better", "worse", "within noise", "failed")
    return {finding: findings[finding] for finding in order if finding in findings}
