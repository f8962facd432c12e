"""Which checks apply to a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seaglass.data.items import Item
from seaglass.evaluation.suite import Suite
from seaglass.gate.comparison import Comparison, check_headline, check_operating_point, check_slices
from seaglass.gate.export_check import check_export
from seaglass.gate.pairing import NothingInCommonError, score_alone, score_pair
from seaglass.gate.policy import Policy
from seaglass.gate.standards import check_beats_trivial, check_floors
from seaglass.gate.verdict import Check, Result
from seaglass.inference.bundle import Bundle
from seaglass.store import Store
from seaglass.tasks.catalogue import TASKS

PROBE_IMAGES = 8
_REMEDIES = {
    "champion": "A model of something else needs a --name of its own.",
    "reference": "`seaglass policy --reference` pins another version.",
}


@dataclass(frozen=True)
class Contest:
    """reference: the pinned version, unless that is the champion or the candidate."""

    candidate: Bundle
    champion: Bundle | None
    reference: Bundle | None


def run_checks(store: Store, test: Sequence[Item], contest: Contest, policy: Policy) -> list[Check]:
    """The check that best explains a decision comes first."""
    candidate, champion = contest.candidate, contest.champion
    suite = Suite.plan(test, policy.suite)
    clean = [case for case in suite.cases if case.view is None][:PROBE_IMAGES]
    images = [suite.render(store, [case], candidate.spec.preprocessing)[0] for case in clean]
    export = check_export(candidate, np.stack(images), policy)
    if not export.rows:
        return [export]

    checks = []
    if champion is not None:
        checks += _against(store, suite, candidate, champion, "champion", policy)
        checks.append(_check_classes(candidate, champion))
    if contest.reference is not None:
        checks += _against(store, suite, candidate, contest.reference, "reference", policy)

    own = score_alone(store, suite, candidate)
    if own is None:
        reason = "The model was trained on every test image."
        return [*checks, Check(name="trivial", result=Result.INCONCLUSIVE, reason=reason), export]
    trivial = check_beats_trivial(own, TASKS[candidate.spec.task])
    return [*checks, trivial, check_floors(own, policy), export]


def _against(
    store: Store, suite: Suite, candidate: Bundle, other: Bundle, role: str, policy: Policy
) -> list[Check]:
    """The checks against the champion or the reference, or one that says why there are none."""
    try:
        own, rival = score_pair(store, suite, candidate, other)
    except NothingInCommonError as error:
        reason = f"It cannot be compared with the {role}. {error} {_REMEDIES[role]}"
        return [Check(name=role, result=Result.INCONCLUSIVE, reason=reason)]
    if not rival.finite:
        reason = f"Some of the {role}'s outputs are not finite numbers, so it cannot be compared."
        return [Check(name=role, result=Result.FAILED, reason=reason)]
    compared = Comparison.of(own, rival, role)
    if role == "reference":
        return [check_slices(compared, policy, role)]
    checks = [check_headline(compared, policy), check_slices(compared, policy, "slices")]
    return [*checks, check_operating_point(compared)] if compared.operating_names else checks


def _check_classes(candidate: Bundle, champion: Bundle) -> Check:
    accounted_for = [*candidate.spec.classes, None]
    vanished = [
        name
        for name in champion.spec.classes
        if candidate.spec.successor(name) not in accounted_for
    ]
    if not vanished:
        return Check(name="classes", result=Result.PASSED, reason="No class has vanished.")
    reason = (
        f"The champion knows {', '.join(vanished)}, and the candidate does not. "
        "If that is meant, rename or retire each in data.former_classes."
    )
    return Check(name="classes", result=Result.FAILED, reason=reason)
