"""The main job on one machine: from labelled images to a decision on promotion."""

from pydantic import BaseModel

from seaglass.flows.ablation import Findings, run_suite
from seaglass.flows.job import Job, Order
from seaglass.flows.request import Request
from seaglass.flows.stopwatch import Stopwatch, Timing
from seaglass.gate.summary import outcome
from seaglass.gate.verdict import Decision, Verdict
from seaglass.progress import say
from seaglass.steps.evaluate import read_evaluation
from seaglass.steps.results import PAGE_FILE
from seaglass.steps.train import read_bundle
from seaglass.team import Team
from seaglass.workspace import Workspace


class Outcome(BaseModel, frozen=True):
    """What `run --json` prints. model: the version's URI. bundle, report: paths on this machine.

    ablation: if the recipe asks for a suite.
    """

    run_id: str
    model: str
    task: str
    decision: Decision
    reason: str
    synthetic: bool
    score: str
    test_images: int
    threshold: float | None
    metrics: dict[str, float | None]
    slices: dict[str, float | None]
    steps: list[Timing]
    bundle: str
    report: str
    verdict: Verdict
    ablation: Findings | None


def retrain(
    workspace: Workspace, request: Request, apply: bool | None = None, team: Team | None = None
) -> Outcome:
    """apply: whether a pass moves the champion; by default only in the embedded registry."""
    store, step = workspace.store, Stopwatch()

    snapshot = step(request.ingest, store)
    job = Job(workspace, Order.of(request, snapshot, apply), team or Team())
    validation = step(job.validate)
    suite = step(job.degrade)
    training = step(job.train)
    evaluation = step(job.evaluate, suite, training)
    registered = step(job.register, validation, suite, training, evaluation)
    promotion = step(job.promote, registered)
    # Said now, since a suite may take hours, and a later failure does not undo a promotion.
    say(f"{registered.uri}: {outcome(promotion.verdict)}")
    report = step(job.report, registered, promotion)
    ablation = run_suite(job, step) if request.variants else None

    scores, verdict = read_evaluation(store, evaluation), promotion.verdict
    return Outcome(
        run_id=registered.run_id,
        model=registered.uri,
        task=request.task.name,
        decision=verdict.decision,
        reason=verdict.reason,
        synthetic=request.recipe.data.synthetic,
        score=scores.score,
        test_images=scores.images,
        threshold=scores.threshold,
        metrics=scores.metrics,
        slices=scores.slices,
        steps=step.timings,
        bundle=str(read_bundle(store, training).folder),
        report=str(store.open(report.uri) / PAGE_FILE),
        verdict=verdict,
        ablation=ablation,
    )
