"""A Kubeflow Pipelines server: publishing pipelines, and starting them by name."""

import json
import os
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import kfp
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from seaglass.digests import file_digest
from seaglass.errors import InputError, SeaglassError
from seaglass.progress import say

EXPERIMENT = "seaglass"
TOKEN_VARIABLE = "KUBEFLOW_TOKEN"
POLL_SECONDS = 5.0
PATIENCE_SECONDS = 600
"""For a server that goes away while a run is awaited."""

SUCCEEDED = "SUCCEEDED"
ENDED = (SUCCEEDED, "FAILED", "CANCELED", "SKIPPED")
CRON_FIELDS = 5
VERSION_DIGITS = 12


def kubeflow_schedule(cron: str) -> str:
    """Kubeflow's first field is seconds, so it would start a daily crontab line every hour."""
    if len(cron.split()) != CRON_FIELDS:
        raise InputError(f"--cron {cron!r}: give a crontab's five fields, as in '0 3 * * 1'.")
    return " ".join(["0", *cron.split()])


@dataclass(frozen=True)
class Kubeflow:
    """namespace: the user's, on a server with several users."""

    host: str
    namespace: str | None
    client: kfp.Client

    @classmethod
    @contextmanager
    def connected(cls, host: str, namespace: str | None) -> Iterator[Self]:
        """Inside the block the server's failures become messages."""
        parts = urlsplit(host)
        if parts.scheme not in ("http", "https") or not parts.netloc or "@" in host:
            raise InputError(
                f"--host must look like https://host/pipeline. A token goes in {TOKEN_VARIABLE}."
            )
        host, token = host.rstrip("/"), os.environ.get(TOKEN_VARIABLE) or None
        try:
            # The client prints links among the results, and warns of old servers whatever it finds.
            with redirect_stdout(sys.stderr), warnings.catch_warnings(action="ignore"):
                client = kfp.Client(
                    host, existing_token=token, namespace=namespace or "kubeflow", verify_ssl=True
                )
                yield cls(host, namespace, client)
        except ApiException as error:
            denied = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            advice = f" Check {TOKEN_VARIABLE} and --namespace." if denied else ""
            answer = f"{error.status} {error.reason}: {str(error.body)[:500]}"
            raise SeaglassError(f"Kubeflow at {host} answered {answer}.{advice}") from error
        except HTTPError as error:
            raise SeaglassError(f"Cannot reach Kubeflow at {host}: {error}") from error

    def publish(self, name: str, package: Path) -> None:
        """A version is named by its content. `submit` starts the one that was published last."""
        version = file_digest(package)[:VERSION_DIGITS]
        if self._pipeline_id(name) is None:
            self.client.upload_pipeline(str(package), name, namespace=self.namespace)
        pipeline_id, latest = self._latest(name)
        if not latest.display_name.endswith(version):
            label = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{version}"
            self.client.upload_pipeline_version(str(package), label, pipeline_id)
        say(f"Published {name} {version}")

    def start(self, pipeline: str, name: str, parameters: Mapping[str, Any]) -> str:
        return str(self.client.run_pipeline(**self._job(pipeline, name, parameters)).run_id)

    def schedule(self, pipeline: str, name: str, parameters: Mapping[str, Any], cron: str) -> str:
        """cron: in Kubeflow's form. It replaces a recurring run of the same name."""
        job = self._job(pipeline, name, parameters)
        same_name = {"operation": "EQUALS", "key": "display_name", "stringValue": name}
        earlier = self.client.list_recurring_runs(
            experiment_id=job["experiment_id"], filter=json.dumps({"predicates": [same_name]})
        )
        created = self.client.create_recurring_run(
            **job, cron_expression=cron, max_concurrency=1, no_catchup=True
        )
        for run in earlier.recurring_runs or []:
            self.client.delete_recurring_run(run.recurring_run_id)
            say(f"Replaced the recurring run {run.recurring_run_id}")
        return str(created.recurring_run_id)

    def wait(self, run_id: str) -> str:
        """Returns the state that it ends in. The client's own wait never notices a cancellation."""
        state, answered = None, time.monotonic()
        while True:
            try:
                run = self.client.get_run(run_id)
            except (ApiException, HTTPError) as error:
                passing = getattr(error, "status", 0) not in range(400, 500)
                if not passing or time.monotonic() - answered > PATIENCE_SECONDS:
                    raise
            else:
                answered = time.monotonic()
                if run.state != state:
                    say(f"The run's state is {(state := run.state)}")
                if state in ENDED:
                    return str(state)
            time.sleep(POLL_SECONDS)

    def link(self, run_id: str, recurring: bool = False) -> str:
        return f"{self.host}/#/{'recurringrun' if recurring else 'runs'}/details/{run_id}"

    def _job(self, pipeline: str, name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
        pipeline_id, version = self._latest(pipeline)
        experiment = self.client.create_experiment(EXPERIMENT, namespace=self.namespace)
        return {
            "experiment_id": experiment.experiment_id,
            "job_name": name,
            "params": dict(parameters),
            "pipeline_id": pipeline_id,
            "version_id": version.pipeline_version_id,
        }

    def _pipeline_id(self, name: str) -> str | None:
        found: str | None = self.client.get_pipeline_id(name, self.namespace)
        return found

    def _latest(self, name: str) -> tuple[str, Any]:
        if pipeline_id := self._pipeline_id(name):
            found = self.client.list_pipeline_versions(pipeline_id, "", 1, "created_at desc")
            if found.pipeline_versions:
                return pipeline_id, found.pipeline_versions[0]
        raise InputError(f"{self.host} has no pipeline {name}. Run `make publish` in a checkout.")
