"""The page of a run: the gate's verdict, and the evidence behind it."""

from collections.abc import Sequence

from seaglass.data.items import Item
from seaglass.evaluation.suite import Suite
from seaglass.gate.pairing import score_alone, score_pair
from seaglass.gate.summary import outcome
from seaglass.gate.verdict import Result, Verdict
from seaglass.inference.bundle import Bundle
from seaglass.pages.rendering import render_page
from seaglass.reports.entrant import Entrant
from seaglass.reports.sections import sections
from seaglass.reports.standings import Standings
from seaglass.store import Store


def render(
    store: Store, verdict: Verdict, test: Sequence[Item], candidate: Bundle, champion: Bundle | None
) -> str:
    """champion: the version that the verdict names, if the gate could compare the two."""
    suite = Suite.plan(test, verdict.policy.suite)
    source = f"models:/{verdict.model}/{verdict.candidate}"
    loads = all(check.rows for check in verdict.checks if check.name == "export")
    rows = {
        row.name: row
        for check in verdict.checks
        if check.name in ("slices", "operating_point")
        for row in check.rows
    }
    evidence = None
    if champion is not None:
        own, theirs = score_pair(store, suite, candidate, champion)
        rival = Entrant("Champion", f"models:/{verdict.model}/{verdict.champion}", champion, theirs)
        entrants = [Entrant("Candidate", source, candidate, own), rival]
        evidence = sections(store, entrants, Standings.judged(own, theirs, rows))
    elif loads and (alone := score_alone(store, suite, candidate)):
        entrants = [Entrant("Model", source, candidate, alone)]
        evidence = sections(store, entrants, Standings.alone(alone))
    return render_page(
        "reports/verdict.html",
        verdict=verdict,
        outcome=outcome(verdict),
        objections={
            name: row.result for name, row in rows.items() if row.result is not Result.PASSED
        },
        synthetic=candidate.spec.synthetic,
        offered=len(test),
        **evidence or {"entrants": []},
    )
