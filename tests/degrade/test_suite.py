import hashlib
import itertools
from collections import Counter

import pytest
from scipy.stats import chisquare

from seaglass.degrade.kinds import SEVERITIES, Kind
from seaglass.degrade.suite import View, plan_views, seeded_generator

KINDS = list(Kind)
DIGESTS = [hashlib.sha256(str(number).encode()).hexdigest() for number in range(600)]


@pytest.mark.parametrize("draws", [None, 1000])
@pytest.mark.parametrize(("kinds", "severities"), [(9, 5), (4, 2), (6, 4), (5, 5), (1, 3), (0, 5)])
def test_the_full_grid_has_every_view_once(kinds, severities, draws):
    axes = DIGESTS[:3], KINDS[:kinds], SEVERITIES[:severities]
    expected = Counter(itertools.starmap(View, itertools.product(*axes)))
    assert Counter(plan_views(*axes, draws, seed=0)) == expected


@pytest.mark.parametrize("kinds", [4, 5, 9])
@pytest.mark.parametrize("draws", [1, 6, 13, 19])
def test_an_image_takes_kinds_and_severities_in_turn(kinds, draws):
    views = plan_views(DIGESTS[:1], KINDS[:kinds], SEVERITIES, draws, seed=0)
    assert len(set(views)) == draws
    by_kind = [sum(view.kind == kind for view in views) for kind in KINDS[:kinds]]
    by_severity = [sum(view.severity == level for view in views) for level in SEVERITIES]
    assert max(by_kind) - min(by_kind) <= 1
    assert max(by_severity) - min(by_severity) <= 1


def test_a_whole_set_covers_the_grid_evenly():
    views = plan_views(DIGESTS, KINDS, SEVERITIES, 6, seed=0)
    cells = Counter((view.kind, view.severity) for view in views)
    assert len(cells) == 45
    assert chisquare(list(cells.values())).pvalue > 0.01


def test_more_images_or_draws_keep_the_old_views():
    old = set(plan_views(DIGESTS[10:20], KINDS, SEVERITIES, 6, seed=0))
    assert old < set(plan_views(DIGESTS[:40], KINDS, SEVERITIES, 6, seed=0))
    assert old < set(plan_views(DIGESTS[10:20], KINDS, SEVERITIES, 7, seed=0))


def test_the_seed_changes_the_plan_but_order_and_repeats_do_not():
    plan = plan_views(DIGESTS[:5], KINDS, SEVERITIES, 6, seed=0)
    assert plan == plan_views(DIGESTS[:5] * 2, KINDS[::-1] * 2, SEVERITIES[::-1], 6, seed=0)
    assert plan != plan_views(DIGESTS[:5], KINDS, SEVERITIES, 6, seed=1)


def test_every_part_of_a_view_changes_its_randomness():
    views = list(itertools.product([0, 1, -1], DIGESTS[:2], KINDS, SEVERITIES))
    numbers = [seeded_generator(*view).random() for view in views]
    assert len(set(numbers)) == len(views)
    assert numbers == [seeded_generator(*view).random() for view in views]


@pytest.mark.parametrize(("severities", "draws"), [([1, 6], 3), ([1], -1)])
def test_an_impossible_plan_is_refused(severities, draws):
    with pytest.raises(ValueError, match="must"):
        plan_views(DIGESTS[:1], KINDS, severities, draws, seed=0)
