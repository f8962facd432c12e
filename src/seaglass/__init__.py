"""Retrain, evaluate and promote ship classifiers and detectors for blur, fog, glare and night."""

import os
from typing import TYPE_CHECKING, Any

from seaglass.errors import InputError, SeaglassError

if TYPE_CHECKING:
    from seaglass.api import load, run

__all__ = ["InputError", "SeaglassError", "load", "run"]

# Each library reads its switch on import, so these must be set before any of them loads.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# MLflow would print each run's link among the results, with any password that is in its URI.
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


def __getattr__(name: str) -> Any:
    """The interface is imported on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'seaglass' has no attribute '{name}'")
    from seaglass import api

    return getattr(api, name)
