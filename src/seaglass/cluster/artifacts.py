"""Steps' results as Kubeflow artifacts.

The data itself stays in the store. An artifact's file holds the step's small result, and its
metadata shows in Kubeflow's UI where the data is.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from kfp.dsl import HTML, Artifact, Metrics
from pydantic import BaseModel

from seaglass.cluster.orders import working_on
from seaglass.steps.ingest import read_summary
from seaglass.steps.results import PAGE_FILE, Stored
from seaglass.store import Store


def put(artifact: Artifact, result: BaseModel, **metadata: object) -> None:
    Path(artifact.path).write_text(result.model_dump_json(), encoding="utf-8")
    artifact.metadata.update(result.model_dump(include={"uri", "run_id"}), **metadata)


def get(artifact: Artifact) -> Any:
    return json.loads(Path(artifact.path).read_bytes())


def put_order(dataset: Artifact, order: str) -> bool:
    """Returns whether the order asks for a suite."""
    with working_on(order) as job:
        summary = read_summary(job.store, job.order.snapshot)
        facts = summary.model_dump(include={"digest", "task", "images", "classes", "splits"})
        put(dataset, Stored(uri=order, cached=False), snapshot=job.order.snapshot.uri, **facts)
        return job.order.variants is not None


def order_of(dataset: Artifact) -> str:
    return str(get(dataset)["uri"])


def put_page(page: HTML, store: Store, output: Stored) -> None:
    shutil.copyfile(store.open(output.uri) / PAGE_FILE, page.path)


def put_metrics(metrics: Metrics, values: dict[str, float | None]) -> None:
    for name, value in values.items():
        if value is not None:
            metrics.log_metric(name, value)
