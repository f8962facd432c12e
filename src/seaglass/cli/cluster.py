"""The command that starts a pipeline on Kubeflow: `submit`."""

import uuid
from enum import StrEnum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seaglass.cli import options
from seaglass.cli.ablation import conclude_suite, show_rows
from seaglass.cli.output import show, show_json
from seaglass.cli.promotion import conclude, show_verdict
from seaglass.errors import InputError, SeaglassError

if TYPE_CHECKING:
    from seaglass.registry.client import Registry


MAX_LABEL_LENGTH = 120


class Pipeline(StrEnum):
    RETRAIN = "retrain"
    ABLATE = "ablate"


def submit(
    data: options.Data,
    host: Annotated[str, Option(envvar="KF_PIPELINES_ENDPOINT", help="Kubeflow Pipelines' URL.")],
    namespace: Annotated[str | None, Option(help="Yours, on a server with several users.")] = None,
    pipeline: Annotated[Pipeline, Option(help="The published pipeline.")] = Pipeline.RETRAIN,
    task: options.TaskName = None,
    revision: options.Revision = None,
    recipe: options.RecipeFile = None,
    assignments: options.Assignments = None,
    suite: options.Suite = None,
    seeds: options.Seeds = None,
    name: options.Name = None,
    promote: Annotated[bool, Option(help="Move the champion if the gate passes.")] = False,
    nodes: Annotated[int, Option(min=1, help="More than one needs Kubeflow Trainer.")] = 1,
    gpus: Annotated[int, Option(min=0, help="On each node that trains.")] = 0,
    cpus: Annotated[str | None, Option(help="On each node that trains, such as 8.")] = None,
    memory: Annotated[str | None, Option(help="On each node that trains, such as 32Gi.")] = None,
    cron: Annotated[str | None, Option(help="Repeat on a schedule, such as '0 3 * * 1'.")] = None,
    wait: Annotated[bool, Option("--wait", help="Wait for the result, and exit by it.")] = False,
    as_json: options.Json = False,
) -> None:
    """Start a published pipeline on Kubeflow, once or on a schedule."""
    if find_spec("kfp") is None:
        raise InputError(
            "`submit` needs Kubeflow's SDK: install Seaglass with the extra [kubeflow]."
        )
    from seaglass.cluster.kubeflow import Kubeflow, kubeflow_schedule
    from seaglass.cluster.orders import Parameters
    from seaglass.cluster.submission import pipeline_parameters, recipe_text
    from seaglass.recipe import read_choices

    choices = read_choices(recipe, assignments or []) | options.suite_choices(suite, seeds)
    ablating = pipeline is Pipeline.ABLATE
    if ablating and (choices.get("ablate.suite") is None or promote or nodes > 1 or gpus > 1):
        raise InputError(
            "--pipeline ablate needs --suite. It promotes nothing, and gives each variant "
            "one node with at most one GPU."
        )
    if cron is not None and wait:
        raise InputError("A recurring run has no one result to wait for. Leave out --wait.")
    schedule = None if cron is None else kubeflow_schedule(cron)
    text = recipe_text(choices, task, nodes, gpus)
    registry = _registry_with_results() if wait else None
    wanted = Parameters(data, task or "", text, name or "", revision or "", promote, gpus)
    ticket, published = uuid.uuid4().hex if wait else "", f"seaglass-{pipeline}"

    with Kubeflow.connected(host, namespace) as kubeflow:
        parameters = pipeline_parameters(wanted, recurring=cron is not None)
        parameters |= {"cpus": cpus, "memory": memory, "ticket": ticket, "nodes": nodes}
        if ablating:
            parameters |= {"promote": None, "nodes": None}
        parameters = {key: value for key, value in parameters.items() if value is not None}
        label = f"{published} {name or ' '.join(data)}"[:MAX_LABEL_LENGTH]
        if schedule is None:
            run_id = kubeflow.start(published, label, parameters)
        else:
            run_id = kubeflow.schedule(published, label, parameters, schedule)
        started = {"kubeflow_run": run_id, "url": kubeflow.link(run_id, schedule is not None)}
        state = kubeflow.wait(run_id) if wait else ""
    if registry is None:
        show_json(started) if as_json else show(started["url"])
    else:
        _conclude(registry, ticket, ablating, state, started, as_json)


def _registry_with_results() -> Registry:
    from seaglass.registry.client import Registry
    from seaglass.workspace import Workspace

    workspace = Workspace.from_environment()
    if workspace.server is None:
        raise InputError("--wait reads the result from MLflow. Set MLFLOW_TRACKING_URI.")
    return Registry.connect(workspace)


def _conclude(
    registry: Registry,
    ticket: str,
    ablating: bool,
    state: str,
    started: dict[str, Any],
    as_json: bool,
) -> None:
    """A run may fail after filing its result, which is shown all the same: a promotion stands."""
    from seaglass.ablation.table import Table
    from seaglass.cluster.kubeflow import SUCCEEDED
    from seaglass.cluster.tickets import claim_result
    from seaglass.gate.verdict import Verdict

    claimed = (
        claim_result(registry, ticket, Table)
        if ablating
        else claim_result(registry, ticket, Verdict)
    )
    run_id, result = claimed or (None, None)
    if result is not None and as_json:
        show_json(started | dict(result, run_id=run_id))
    elif result is not None:
        show_rows(result) if isinstance(result, Table) else show_verdict(result)
    if state != SUCCEEDED:
        raise SeaglassError(f"The run ended as {state}. See {started['url']}")
    if result is None:
        raise SeaglassError(
            "The run succeeded, but this MLflow server does not have its result. "
            "Set MLFLOW_TRACKING_URI to the server that the cluster uses."
        )
    conclude_suite(result) if isinstance(result, Table) else conclude(result)
