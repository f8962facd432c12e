"""Reaching the Kubernetes API server, and reading its errors."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from kubernetes import client, config

from seaglass.errors import SeaglassError

NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
REQUEST_SECONDS = 15


def connect() -> tuple[client.ApiClient, str]:
    """The client and the namespace: the pod's own, unless there is a kubeconfig to follow."""
    settings = client.Configuration()
    settings.retries = False
    path = os.environ.get("KUBECONFIG")
    try:
        if path is None and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(client_configuration=settings)
            namespace = NAMESPACE_FILE.read_text().strip()
        else:
            config.load_kube_config(path, client_configuration=settings)
            _, context = config.list_kube_config_contexts(path)
            namespace = context["context"].get("namespace", "default")
    except config.ConfigException as error:
        raise SeaglassError(
            f"A TrainJob needs a cluster: run in a pod, or set KUBECONFIG. {error}"
        ) from error
    return client.ApiClient(settings), namespace


def explain(error: Exception) -> str:
    if not isinstance(error, client.ApiException):
        return str(error)
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(error.body)["message"])
    return f"{error.status} {error.reason}"


def may_pass(error: Exception) -> bool:
    # The client gives status 0 to a connection that broke during TLS.
    status = getattr(error, "status", 0)
    return status in (0, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500


@contextmanager
def ignoring(*statuses: HTTPStatus) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        if error.status not in statuses:
            raise
