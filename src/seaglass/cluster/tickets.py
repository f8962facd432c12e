"""How `submit --wait` learns a run's result, which Kubeflow's API does not give.

The submitter makes up a ticket, and the pipeline files its result under it in MLflow.
"""

import re
import tempfile
from pathlib import Path

from seaglass.errors import InputError
from seaglass.formats import Document
from seaglass.registry.client import Registry


def file_result(registry: Registry, ticket: str, run_id: str, result: Document) -> None:
    """Nothing is filed for an empty ticket, since nobody waits."""
    if not ticket:
        return
    if not re.fullmatch("[0-9a-f]{32}", ticket):
        raise InputError("Leave the parameter `ticket` empty: it is for `seaglass submit --wait`.")
    registry.client.log_text(run_id, result.model_dump_json(), _path(ticket))
    registry.client.set_tag(run_id, _tag(ticket), "filed")


def claim_result[D: Document](
    registry: Registry, ticket: str, kind: type[D]
) -> tuple[str, D] | None:
    """The MLflow run that holds the result, and the result, if one was filed."""
    client = registry.client
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, f"tags.`{_tag(ticket)}` = 'filed'", max_results=1)
    if not runs:
        return None
    run_id = runs[0].info.run_id
    with tempfile.TemporaryDirectory() as scratch:
        return run_id, kind.read(Path(client.download_artifacts(run_id, _path(ticket), scratch)))


def _tag(ticket: str) -> str:
    return f"seaglass.ticket.{ticket}"


def _path(ticket: str) -> str:
    return f"tickets/{ticket}.json"
