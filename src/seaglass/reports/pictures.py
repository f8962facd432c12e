"""Test images for a page: the worst mistakes, and what each degradation does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seaglass.arrays import Doubles, Pixels
from seaglass.data.items import Item
from seaglass.degrade.catalogue import degrade
from seaglass.degrade.kinds import Kind
from seaglass.degrade.suite import View, seeded_generator
from seaglass.evaluation.suite import Case
from seaglass.pages.rendering import image_uri
from seaglass.reports.entrant import Entrant, Views
from seaglass.store import Store
from seaglass.tasks.diagnosis import Account

MISTAKES = 6
MISTAKE_BOX = (330, 480)
TILE_BOX = (150, 208)
"""The greatest height and width, in pixels. They bound the size of the page."""


@dataclass(frozen=True)
class Mistake:
    """accounts: one a model. proportions: the picture's width over its height."""

    source: str
    view: View | None
    picture: str
    proportions: float
    accounts: list[Account]


def picture(store: Store, entrant: Entrant, case: Case, box: tuple[int, int]) -> Pixels:
    """What the model was shown, but in the image's own proportions."""
    suite = entrant.scores.suite
    image = suite.items[case.item].image
    scale = min(box[0] / image.height, box[1] / image.width)
    shape = (max(1, round(scale * image.height)), max(1, round(scale * image.width)))
    inputs = entrant.bundle.spec.preprocessing.model_copy(update={"shape": shape})
    return suite.render(store, [case], inputs)[0]


def clean_mistakes(store: Store, entrants: Sequence[Entrant]) -> list[Mistake]:
    errors = entrants[0].clean.diagnosis.errors()
    return _worst(store, entrants[0], [entrant.clean for entrant in entrants], errors)


def degraded_mistakes(store: Store, entrants: Sequence[Entrant]) -> list[Mistake]:
    """By how much worse the degradation made it, so as not to show the clean mistakes again."""
    first = entrants[0]
    before = first.clean.diagnosis.errors()[[case.item for case in first.degraded.cases]]
    added = first.degraded.diagnosis.errors() - before
    return _worst(store, first, [entrant.degraded for entrant in entrants], added)


def _worst(store: Store, entrant: Entrant, views: list[Views], errors: Doubles) -> list[Mistake]:
    """No two are of one group, such as a video, or of one kind of degradation."""
    mistakes: list[Mistake] = []
    groups = set()
    for position in np.argsort(-errors, kind="stable").tolist():
        if errors[position] <= 0 or len(mistakes) == MISTAKES:
            break
        case = views[0].cases[position]
        item = entrant.scores.suite.items[case.item]
        kinds = [mistake.view.kind for mistake in mistakes if mistake.view]
        if item.group in groups or (case.view and case.view.kind in kinds):
            continue
        groups.add(item.group)
        pixels = picture(store, entrant, case, MISTAKE_BOX)
        accounts = [own.diagnosis.account(position) for own in views]
        proportions = pixels.shape[1] / pixels.shape[0]
        mistakes.append(Mistake(item.source, case.view, image_uri(pixels), proportions, accounts))
    return mistakes


def examples(entrant: Entrant) -> list[int]:
    """Positions of images that show something well: labelled, answered rightly, not dark."""
    errors, suite = entrant.clean.diagnosis.errors(), entrant.scores.suite
    classes = set(entrant.scores.vocabulary.classes)
    brightness = np.median([item.image.brightness for item in suite.items])

    def drawbacks(position: int) -> tuple[bool, bool, bool, float]:
        item = suite.items[position]
        is_dark = bool(item.image.brightness < brightness)
        return classes.isdisjoint(item.labels), errors[position] > 0, is_dark, -_largest(item)

    return sorted(range(len(suite.items)), key=drawbacks)


def _largest(item: Item) -> float:
    """The largest box's share of the image."""
    areas = ((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in item.boxes)
    return max(areas, default=0) / (item.image.width * item.image.height)


def contact_sheet(store: Store, entrant: Entrant) -> dict[Kind, dict[int, str]]:
    """One image under each of the suite's kinds, by severity; 0 is clean."""
    suite, position = entrant.scores.suite, examples(entrant)[0]
    views = [case.view for case in suite.cases if case.view]
    severities = sorted({view.severity for view in views})
    # Strength is relative to size, so degrading the thumbnail shows the same for far less work.
    clean = picture(store, entrant, Case(position, None), TILE_BOX)

    def tile(kind: Kind, severity: int) -> str:
        # One generator state for a row, so that only the strength changes along it.
        generator = seeded_generator(suite.seed, suite.items[position].digest, kind, 0)
        return image_uri(degrade(clean, kind, severity, generator) if severity else clean)

    return {
        kind: {severity: tile(kind, severity) for severity in (0, *severities)}
        for kind in Kind
        if any(view.kind is kind for view in views)
    }
