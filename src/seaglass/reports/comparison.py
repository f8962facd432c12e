"""The page of any two models."""

from collections.abc import Sequence

from seaglass.pages.rendering import render_page
from seaglass.reports.entrant import Entrant
from seaglass.reports.sections import sections
from seaglass.reports.standings import Standings
from seaglass.store import Store

TITLES = {
    "better": "A is better than B",
    "worse": "B is better than A",
    "within noise": "The difference between A and B is within noise",
    "undefined": "A and B cannot be ranked: the headline is undefined",
}


def render(
    store: Store,
    entrants: Sequence[Entrant],
    standings: Standings,
    data: str,
    offered: int,
    synthetic: bool,
) -> str:
    """data: where the images came from. offered: how many, with those that a model had seen."""
    return render_page(
        "reports/comparison.html",
        title=TITLES[standings.lines["headline"].finding],
        data=data,
        offered=offered,
        synthetic=synthetic,
        objections={},
        **sections(store, entrants, standings),
    )
