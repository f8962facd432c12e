"""The model card: what a version is, what it was trained on and how it scored."""

from collections.abc import Mapping

from seaglass.data.snapshot import Summary
from seaglass.evaluation.report import Evaluation
from seaglass.inference.bundle import Spec
from seaglass.markdown import escape, table


def _figure(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.2f}" if "_per_" in name and "/" not in name else f"{value:.1%}"


def _figures(heading: str, values: Mapping[str, float | None]) -> str:
    return table((heading, "Value"), ((key, _figure(key, own)) for key, own in values.items()))


def model_card(
    name: str, spec: Spec, data: Summary, evaluation: Evaluation, facts: Mapping[str, object]
) -> str:
    """facts: of the training run and its provenance."""
    height, width = spec.preprocessing.shape
    use = f"Task: {spec.task}. Each image is turned upright and stretched to {width}×{height} RGB."
    if spec.threshold is not None:
        use += f" Detections count from a score of {spec.threshold:.3f}, chosen on validation data."
    limits = [
        "It knows only the classes above, and may give one of them to any other vessel.",
        "Degraded scores are measured on simulated blur, weather and infrared, not on real ones.",
        "The scores hold for images like the test split. Measure others with `seaglass evaluate`.",
    ]
    if spec.synthetic:
        limits.insert(0, "**Its data is synthetic: the scores say nothing about real ships.**")
    findings = [f"- {escape(own.message)} ({own.count})" for own in data.findings]
    parts = [
        f"# {escape(name)}",
        use,
        "## Data",
        escape(data.describe()) + ".",
        table(("Class", "Labels"), ((key, str(own)) for key, own in data.classes.items())),
        "\n".join(findings),
        "## Scores",
        f"The {evaluation.score} of the exported model on {evaluation.images} test images. "
        "The headline is the mean of the clean and the degraded score.",
        _figures("Metric", evaluation.metrics),
        _figures("Slice", evaluation.slices),
        "## Training",
        table(("Fact", "Value"), ((key, str(own)) for key, own in facts.items())),
        "## Limits",
        "\n".join(f"- {limit}" for limit in limits),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
