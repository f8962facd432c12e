"""The state and the log of a TrainJob's pods."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kubernetes import client
from urllib3.exceptions import HTTPError

from seaglass.cluster.trainjob.api import REQUEST_SECONDS, explain
from seaglass.errors import InputError, SeaglassError
from seaglass.progress import say

CONTAINER = "node"
JOB_LABEL = "jobset.sigs.k8s.io/jobset-name"
NODE_INDEX = "batch.kubernetes.io/job-completion-index"
START_SECONDS = 600.0
"""For a node that cannot start."""
LOG_OVERLAP_SECONDS = 60

CANNOT_START = re.compile(r"ErrImage|ImagePull|InvalidImageName|CreateContainer")
BAD_INPUT = re.compile(rf"Root Cause.*?exitcode\s*: {InputError.exit_code} ", re.DOTALL)
"""torchrun exits with 1 whatever its worker did. The worker's code is only in its last words."""


class Nodes:
    """Relays what the job's pods do. Training goes on when they cannot be read."""

    def __init__(self, api: client.ApiClient, namespace: str, job_name: str) -> None:
        self.failures: list[str] = []
        self.bad_input = False
        self._core = client.CoreV1Api(api)
        self._namespace = namespace
        self._selector = f"{JOB_LABEL}={job_name}"
        self._states: dict[str, str] = {}
        self._stuck_since: dict[str, float] = {}
        self._last_stamps: dict[str, str] = {}
        self._read_at: dict[str, float] = {}
        self._warned = False

    def remain(self) -> bool:
        """Not counting those being deleted, which can last for ever on a machine that is lost."""
        return any(pod.metadata.deletion_timestamp is None for pod in self._list())

    def observe(self) -> None:
        self.failures = []
        for pod in self._list():
            self._observe_pod(pod)

    def _list(self) -> list[client.V1Pod]:
        with self._tolerating_errors():
            pods = self._core.list_namespaced_pod(
                self._namespace, label_selector=self._selector, _request_timeout=REQUEST_SECONDS
            )
            return list(pods.items)
        return []

    def _observe_pod(self, pod: client.V1Pod) -> None:
        name = pod.metadata.name
        index = (pod.metadata.annotations or {}).get(NODE_INDEX)
        statuses = pod.status.container_statuses or []
        state = next((status.state for status in statuses if status.name == CONTAINER), None)
        if index == "0" and state and not state.waiting:
            with self._tolerating_errors():
                self._relay_log(name)
        description = f"Node {index} {_describe(pod, state)}"
        if self._states.get(name) != description:
            self._states[name] = description
            say(description)
        if state and state.terminated and state.terminated.exit_code:
            # The runtime makes the end of the log the termination message.
            last_words = state.terminated.message or ""
            self.failures.append(description if index == "0" else f"{description}\n{last_words}")
            self.bad_input |= BAD_INPUT.search(last_words) is not None
        # Such a pod holds its GPUs and never fails.
        if state and state.waiting and CANNOT_START.match(state.waiting.reason or ""):
            since = self._stuck_since.setdefault(name, time.monotonic())
            if time.monotonic() - since > START_SECONDS:
                raise SeaglassError(f"Training cannot start. {description}")

    def _relay_log(self, pod: str) -> None:
        """Reads overlap, and each line's timestamp tells whether it has been said."""
        now = time.monotonic()
        window = {}
        if pod in self._read_at:
            window["since_seconds"] = math.ceil(now - self._read_at[pod]) + LOG_OVERLAP_SECONDS
        response = self._core.read_namespaced_pod_log(
            pod,
            self._namespace,
            container=CONTAINER,
            timestamps=True,
            **window,
            _preload_content=False,  # The client would fail on bytes that are not UTF-8.
            _request_timeout=REQUEST_SECONDS,
        )
        said_until = self._last_stamps.get(pod, "")
        for line in response.data.decode(errors="replace").split("\n"):
            stamp, _, text = line.partition(" ")
            if stamp[:1].isdigit() and stamp > said_until:
                say(text)
                self._last_stamps[pod] = max(stamp, self._last_stamps.get(pod, ""))
        self._read_at[pod] = now

    @contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        try:
            yield
        except (client.ApiException, HTTPError) as error:
            if not self._warned:
                say(f"Cannot read the nodes for now: {explain(error)}", "yellow")
                self._warned = True


def _describe(pod: client.V1Pod, state: client.V1ContainerState | None) -> str:
    if state is None:
        unmet = [each.message for each in pod.status.conditions or [] if each.status == "False"]
        reasons = filter(None, [pod.status.message, *unmet])
        return " ".join([f"is in phase {pod.status.phase}.", *reasons])
    if state.terminated:
        return f"ended with code {state.terminated.exit_code} ({state.terminated.reason})."
    if state.waiting:
        return f"is waiting ({state.waiting.reason}). {state.waiting.message or ''}".strip()
    return "is running."
