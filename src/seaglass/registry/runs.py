"""MLflow runs: finding one again after an interruption, and what goes into it."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag

from seaglass.data.snapshot import Summary
from seaglass.registry.client import Registry
from seaglass.registry.provenance import provenance_tags
from seaglass.store import KEY_LENGTH

KEY_TAG = "seaglass.run_key"
"""Set on a retraining run once it holds everything. It names the evaluation."""

WORK_TAG = "seaglass.work"
"""Names the work that a run records, so that a later attempt continues the same run."""

MAX_NAME_LENGTH = 240
MAX_PARAMETER_LENGTH = 6000


def finished_run(registry: Registry, experiment: str, key: str) -> Run | None:
    condition = f"tags.`{KEY_TAG}` = '{key}' and attributes.status = 'FINISHED'"
    runs = registry.client.search_runs([experiment], condition, max_results=1)
    return runs[0] if runs else None


def find_run(registry: Registry, experiment: str, work: str) -> Run | None:
    """work: a digest. A run that has been registered is closed, and is not found."""
    runs = registry.client.search_runs([experiment], f"tags.`{WORK_TAG}` = '{work}'")
    return next(
        (run for run in runs if KEY_TAG not in run.data.tags or run.info.status != "FINISHED"), None
    )


def open_run(
    registry: Registry,
    experiment: str,
    work: str,
    tags: Mapping[str, str],
    settings: Mapping[str, Any],
) -> Run:
    """The work's run from an earlier attempt, or a new one. Either is marked as running."""
    client = registry.client
    run = find_run(registry, experiment, work)
    if run is None:
        run = client.create_run(experiment, tags={WORK_TAG: work, **tags, **provenance_tags()})
    else:
        client.update_run(run.info.run_id, status="RUNNING")
    client.log_batch(run.info.run_id, params=list(parameters(settings)), tags=run_tags(tags))
    return run


def run_tags(tags: Mapping[str, str]) -> list[RunTag]:
    return [RunTag(key, value[:MAX_PARAMETER_LENGTH]) for key, value in tags.items()]


def log_dataset(registry: Registry, run_id: str, name: str, uri: str, summary: Summary) -> None:
    """uri: of the snapshot."""
    dataset = Dataset(
        name=name,
        digest=summary.digest[:KEY_LENGTH],
        source_type="s3" if uri.startswith("s3://") else "local",
        source=json.dumps({"uri": uri}),
        profile=json.dumps({"num_rows": summary.images, **summary.splits}),
    )
    context = InputTag("mlflow.data.context", "training")
    registry.client.log_inputs(run_id, [DatasetInput(dataset, [context])])


def parameters(settings: Mapping[str, Any]) -> Iterator[Param]:
    """settings: by the dotted keys that `--set` takes. It would read the values back."""
    for key, value in settings.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield Param(key, text[:MAX_PARAMETER_LENGTH])


def final_metrics(values: Mapping[str, float | None]) -> list[Metric]:
    """Undefined values are left out."""
    now = int(time.time() * 1000)
    return [
        Metric(metric_name(name), value, now, 0)
        for name, value in values.items()
        if value is not None
    ]


def metric_name(name: str) -> str:
    """MLflow allows few characters, and nothing that reads as a relative path.

    Others are spelled by their code, so that different classes keep different names.
    """
    group, slash, member = name.partition("/")
    escaped = re.sub(r"[^\w -]", lambda found: f"_{ord(found[0]):x}_", member)
    return (group + slash + escaped)[:MAX_NAME_LENGTH]
