"""The command that compares variants of a recipe: `ablate`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from seaglass.cli import options
from seaglass.cli.output import SYNTHETIC_NOTE, percent, show, show_json, show_table
from seaglass.cli.working import working_together
from seaglass.errors import InputError, SeaglassError

if TYPE_CHECKING:
    from seaglass.ablation.table import Row, Table
    from seaglass.flows.ablation import Findings


def ablate(
    data: options.Data,
    suite: options.Suite = None,
    seeds: options.Seeds = None,
    task: options.TaskName = None,
    revision: options.Revision = None,
    recipe: options.RecipeFile = None,
    assignments: options.Assignments = None,
    name: options.Name = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the cost.")] = False,
    as_json: options.Json = False,
) -> None:
    """Train variants of the recipe on DATA, and compare them on its validation split."""
    from seaglass.flows import ablation
    from seaglass.flows.request import Request
    from seaglass.recipe import read_choices

    choices = read_choices(recipe, assignments or []) | options.suite_choices(suite, seeds)
    if choices.get("ablate.suite") is None:
        raise InputError(f"Give --suite. {options.SUITES}")
    # Under torchrun the other processes wait, rather than each run the suite.
    with working_together() as (workspace, _):
        request = Request.of(workspace, data, choices, task, name, revision)
        if dry_run:
            planned = ablation.estimate(workspace, request)
            if as_json:
                show_json(planned.model_dump(include={"steps", "trainings", "seconds"}))
            return
        findings = ablation.ablate(workspace, request)
    show_json(findings) if as_json else show_findings(findings)
    conclude_suite(findings)


def conclude_suite(table: Table) -> None:
    if table.failures:
        raise SeaglassError(
            f"Not finished: {', '.join(table.failures)}. The same command tries again."
        )


def show_findings(findings: Findings) -> None:
    show_rows(findings)
    show(f"Report: {findings.report}")


def show_rows(table: Table) -> None:
    show()
    show(f"{table.title}. {table.score} on {table.images} validation images.", "bold")
    figures = ("clean", "degraded", "points from the reference (95%)", "", "spread")
    costs = ("M parameters", "GFLOPs", "ms", "MB")
    restores = any("psnr" in row.metrics for row in table.rows)
    headings = ("Variant", *figures, *costs, *(("PSNR", "SSIM") if restores else ()))
    show_table(headings, (_cells(row, restores) for row in table.rows))
    for row in table.rows:
        for note in filter(None, (row.error, *row.notes)):
            show(f"{row.name}: {note}", "yellow")
    if table.synthetic:
        show(SYNTHETIC_NOTE, "yellow")
    if all(row.seeds <= 1 for row in table.rows):
        show("With one seed, the intervals leave out the noise of training. --seeds 3 adds it.")


def _cells(row: Row, restores: bool) -> list[str]:
    if row.cost is None:
        return [row.name, "", "", "", row.finding]
    cost = row.cost
    numbers = [
        (row.spread and 100 * row.spread, 1),
        *((cost.parameters / 1e6, 2), (cost.gflops, 2), (cost.latency_ms, 1), (cost.memory_mb, 0)),
        *([(row.metrics.get("psnr"), 1), (row.metrics.get("ssim"), 3)] if restores else []),
    ]
    return [
        *(row.name, percent(row.clean), percent(row.degraded)),
        *(str(row.differences.get("headline", "")), row.finding),
        *("" if value is None else f"{value:.{digits}f}" for value, digits in numbers),
    ]
