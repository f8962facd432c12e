"""The checks that a candidate must pass on its own, with or without a champion."""

import math

from seaglass.evaluation.bootstrap import estimate
from seaglass.evaluation.scores import Scores
from seaglass.gate.comparison import advice, rounded_count
from seaglass.gate.policy import Policy
from seaglass.gate.verdict import Check, Result, Row, worst
from seaglass.tasks.task import Measure, Task


def _class_scores(candidate: Scores) -> dict[str, float]:
    """Of the classes that have test examples."""
    scores = candidate.clean.class_scores(candidate.clean.equal_weights)[0].tolist()
    pairs = zip(candidate.vocabulary.classes, scores, strict=True)
    return {name: score for name, score in pairs if not math.isnan(score)}


def check_floors(candidate: Scores, policy: Policy) -> Check:
    if not candidate.finite:
        reason = "Some of the model's outputs are not finite numbers."
        return Check(name="floors", result=Result.FAILED, reason=reason)
    overall, tested = candidate.overall(), _class_scores(candidate)
    floors = [
        ("clean", overall["clean"], policy.min_clean),
        ("degraded", overall["degraded"], policy.min_degraded),
    ]
    # A floor cannot be shown to hold for a class with no test example.
    for name in candidate.vocabulary.classes if policy.min_class else ():
        floors.append((f"class/{name}", tested.get(name, math.nan), policy.min_class))
    rows = [
        Row(
            name=name,
            result=Result.PASSED if score >= floor else Result.FAILED,
            candidate=score,
            champion=floor,
            difference=score - floor,
        )
        for name, score, floor in floors
    ]
    misses = [
        f"The {name} score is undefined."
        if math.isnan(score)
        else f"The {name} score is {score:.1%}, under the floor of {floor:.1%}."
        for name, score, floor in floors
        if not score >= floor
    ]
    reason = " ".join(misses) or "Every floor holds."
    return Check(name="floors", result=worst(row.result for row in rows), reason=reason, rows=rows)


def check_beats_trivial(candidate: Scores, task: Task) -> Check:
    trivial = task.trivial_score(max(len(_class_scores(candidate)), 1))
    clean = estimate(
        lambda weights: {
            "clean": Measure(candidate.clean.scores(weights), candidate.clean.counted)
        },
        [item.group for item in candidate.suite.items],
    )["clean"]
    lead, needed = clean.value - trivial, None
    if lead > clean.half_width():
        result, verb = Result.PASSED, "clearly beats"
    elif lead > 0:
        result, verb = Result.INCONCLUSIVE, "does not clearly beat"
        needed = rounded_count(clean.images_to_resolve(lead))
    else:
        result, verb = Result.FAILED, "is no better than"
    reason = f"The clean score of {clean.value:.1%} {verb} a trivial predictor's {trivial:.1%}."
    if result is Result.INCONCLUSIVE:
        reason += f" {advice(needed, clean.images)}"
    row = Row(
        name="clean",
        result=result,
        candidate=clean.value,
        champion=trivial,
        difference=lead,
        lower=lead - clean.half_width(),
        upper=lead + clean.half_width(),
        images=clean.images,
    )
    return Check(name="trivial", result=result, reason=reason, images_needed=needed, rows=[row])
