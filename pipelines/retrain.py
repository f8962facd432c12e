"""From labelled images to a decision on promotion, on Kubeflow."""

from kfp import dsl

from components import retraining as steps
from components.pods import IMAGE, heavy, light
from pipelines.ablate import suite_of_variants


@dsl.pipeline(name="seaglass-retrain")
def retrain(
    data: list[str] = [],  # noqa: B006
    task: str = "",
    recipe: str = "",
    name: str = "",
    promote: bool = False,
    nodes: int = 1,
    gpus: int = 0,
    cpus: str = "4",
    memory: str = "16Gi",
    order: str = "",
    ticket: str = "",
) -> str:
    """Retrain a ship classifier or detector, and put it through the gate.

    Args:
        data: s3:// prefixes, label files or archives.
        task: classify or detect. Found from the data if empty.
        recipe: The settings, as YAML.
        name: The registered model's name. By task if empty.
        promote: Move the champion if the gate passes. Otherwise only the challenger moves.
        nodes: To train on. More than one needs Kubeflow Trainer.
        gpus: On each node that trains.
        cpus: On each node that trains.
        memory: On each node that trains.
        order: Set by `seaglass submit` in place of data that it has ingested.
        ticket: Set by `seaglass submit --wait`.
    """
    request = {"data": data, "order": order, "task": task, "recipe": recipe, "name": name}
    ingested = light(steps.ingest(**request, promote=promote, gpus=gpus))
    snapshot = ingested.outputs["snapshot"]
    validated = light(steps.validate(snapshot=snapshot))
    suite = light(steps.degrade(snapshot=snapshot)).after(validated).outputs["suite"]

    hardware = {"nodes": nodes, "gpus": gpus, "cpus": cpus, "memory": memory}
    sized = light(steps.size_pods(**hardware))
    pod = sized.outputs  # The compiler orders tasks by their inputs, but not by their resources.
    trained = steps.train(snapshot=snapshot, image=IMAGE, **hardware).after(validated, sized)
    model = heavy(trained, pod["gpus"], pod["cpus"], pod["memory"]).output

    evaluated = light(steps.evaluate(snapshot=snapshot, suite=suite, model=model)).outputs
    checks = {"validation": validated.outputs["validation"], "evaluation": evaluated["evaluation"]}
    version = light(steps.register(snapshot=snapshot, suite=suite, model=model, **checks)).output
    promoted = light(steps.promote(snapshot=snapshot, version=version, ticket=ticket))
    light(steps.report(snapshot=snapshot, version=version, verdict=promoted.outputs["verdict"]))

    with dsl.If(ingested.outputs["Output"] == True, "the recipe has a suite"):  # noqa: E712
        each = {"gpus": pod["variant_gpus"], "cpus": cpus, "memory": memory}
        suite_of_variants(snapshot=snapshot, **each, ticket="").after(promoted)
    return promoted.outputs["Output"]
