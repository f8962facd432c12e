"""The components of a suite."""

from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Output

from components.pods import component


@component
def plan(snapshot: Input[Dataset], trials: Output[Artifact]) -> list[int]:
    """Returns the numbers of the groups of trials."""
    from seaglass.cluster.artifacts import order_of, put
    from seaglass.cluster.orders import working_on

    with working_on(order_of(snapshot)) as job:
        planned = job.plan()
        put(trials, planned, steps=planned.steps, estimated_seconds=planned.seconds)
        return list(range(planned.groups))


@component
def ablate(
    snapshot: Input[Dataset], trials: Input[Artifact], group: int, gpus: str, cpus: str, memory: str
) -> None:
    """The pod's size is among the inputs because the compiler passes nothing else into a loop."""
    from seaglass.cluster.artifacts import get, order_of
    from seaglass.cluster.orders import working_on

    with working_on(order_of(snapshot)) as job:
        job.ablate(get(trials), group)


@component
def tabulate(
    snapshot: Input[Dataset],
    trials: Input[Artifact],
    ticket: str,
    headlines: Output[Metrics],
    page: Output[HTML],
) -> None:
    from seaglass.cluster.artifacts import get, order_of, put_metrics, put_page
    from seaglass.cluster.orders import working_on
    from seaglass.cluster.tickets import file_result
    from seaglass.steps.tabulate import read_table

    with working_on(order_of(snapshot)) as job:
        tabulated = job.tabulate(get(trials))
        table = read_table(job.store, tabulated)
        put_metrics(headlines, {row.name: row.headline for row in table.rows})
        put_page(page, job.store, tabulated)
        file_result(job.registry, ticket, tabulated.run_id, table)
