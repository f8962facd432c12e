"""The retraining flow for Airflow 3. Copy this file into a DAG folder.

Workers need Seaglass installed, with MLFLOW_TRACKING_URI, SEAGLASS_STORE and AWS_* set. They share
no disk: `order` is a URI in the store, and the other values are the steps' small results.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Param, TriggerRule, dag, task
from airflow.sdk.exceptions import AirflowFailException

from seaglass.errors import InputError

# The steps are imported inside the tasks, because Airflow parses this file again and again.
if TYPE_CHECKING:
    from seaglass.flows.job import Job

Result = dict[str, Any]

PARALLEL_TRAININGS = 4
HEAVY: dict[str, Any] = {"retries": 5}
"""For the tasks that train. Add the `queue` of your GPU workers, and a `pool` with a slot each."""

PARAMS = {
    "data": Param([], type="array", items={"type": "string"}, description="As for `seaglass run`."),
    "task": Param("", enum=["", "classify", "detect"], description="From the data if empty."),
    "recipe": Param("", type=["null", "string"], format="multiline", description="YAML settings."),
    "name": Param("", type=["null", "string"], description="The registered model's."),
    "revision": Param("", type=["null", "string"], description="Of a .dvc file, in git."),
    "promote": Param(False, type="boolean", description="Move the champion if the gate passes."),
    "gpus": Param(0, type="integer", minimum=0, description="On the worker that trains."),
}


@contextmanager
def without_retrying_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise AirflowFailException(str(error)) from None


@contextmanager
def working(order: str) -> Iterator[Job]:
    from seaglass.cluster.orders import working_on

    with without_retrying_bad_input(), working_on(order) as job:
        yield job


@task
def ingest(params: dict[str, Any]) -> str:
    from seaglass.cluster.orders import Parameters, place_order

    with without_retrying_bad_input():
        given = {key: params[key] for key in PARAMS if params[key] is not None}
        return place_order(Parameters(**given))


@task(multiple_outputs=False)
def step(order: str, method: str, *results: Result) -> Result:
    """Calls one of `Job`'s steps with the results of earlier ones."""
    with working(order) as job:
        return dict(getattr(job, method)(*results).model_dump(mode="json"))


@task(multiple_outputs=False, **HEAVY)
def train(order: str, params: dict[str, Any]) -> Result:
    from seaglass.cluster.launch import train_here

    with working(order) as job:
        return train_here(params["gpus"], job, order).model_dump(mode="json")


@task.short_circuit(ignore_downstream_trigger_rules=True)
def has_suite(order: str) -> bool:
    with working(order) as job:
        return job.order.variants is not None


@task
def groups(planned: Result) -> list[int]:
    return list(range(planned["groups"]))


@task(multiple_outputs=False, max_active_tis_per_dag=PARALLEL_TRAININGS, **HEAVY)
def ablate(order: str, planned: Result, group: int) -> Result:
    with working(order) as job:
        return job.ablate(planned, group).model_dump(mode="json")


@task(trigger_rule=TriggerRule.ALL_DONE_MIN_ONE_SUCCESS)
def trials_ended() -> None:
    """A variant's own failure is only a row of the table. This is for one whose worker dies."""


@dag(
    schedule=None,
    params=PARAMS,
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(seconds=30)},
    tags=["seaglass"],
)
def seaglass_retrain() -> None:
    """Retrain a ship classifier or detector, put it through the gate, and run any suite."""
    order = ingest()

    def run(method: str, *results: Any, **options: Any) -> Any:
        return step.override(task_id=method, **options)(order, method, *results)

    validation, suite, training = run("validate"), run("degrade"), train(order)
    validation >> [suite, training]
    evaluation = run("evaluate", suite, training)
    version = run("register", validation, suite, training, evaluation)
    promotion = run("promote", version)
    run("report", version, promotion)

    planned = run("plan", **HEAVY)
    promotion >> has_suite(order) >> planned
    tried = ablate.partial(order=order, planned=planned).expand(group=groups(planned))
    tried >> trials_ended() >> run("tabulate", planned)


seaglass_retrain()
