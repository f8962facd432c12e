"""The gate's check that a bundle works outside the process that made it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from seaglass.arrays import Pixels
from seaglass.gate.policy import Policy
from seaglass.gate.verdict import Check, Result, Row, worst
from seaglass.inference.bundle import Bundle

NAME = "export"


def check_export(bundle: Bundle, images: Pixels, policy: Policy) -> Check:
    """images: a few test images of the bundle's shape.

    The first row is the agreement with the trained weights. A bundle that does not load has none.
    """
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "images.npy"
        np.save(path, images)
        # -P keeps the working directory, and any module that it shadows, off the import path.
        command = [sys.executable, "-P", "-m", "seaglass.inference.probe", bundle.folder, path]
        process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode != 0:
        cause = process.stderr.strip().rpartition("\n")[2] or f"exit code {process.returncode}"
        reason = f"The bundle does not load in a clean process: {cause}"
        return Check(name=NAME, result=Result.FAILED, reason=reason)

    figures = json.loads(process.stdout.splitlines()[-1])
    disagreement, latency = figures["disagreement"], figures["latency_ms"]
    rows = [
        _at_most("disagreement", disagreement, policy.max_disagreement),
        _at_most("latency (ms)", latency, policy.max_latency_ms),
    ]
    if rows[0].result is Result.FAILED:
        reason = f"The exported graph differs from the trained weights by {disagreement:.2g}."
    elif rows[1].result is Result.FAILED:
        reason = f"An image takes {latency:.1f} ms, over the budget of {policy.max_latency_ms} ms."
    else:
        reason = f"The exported graph agrees with the trained weights and takes {latency:.1f} ms."
    return Check(name=NAME, result=worst(row.result for row in rows), reason=reason, rows=rows)


def bundle_works(checks: list[Check]) -> bool:
    """Whether it loads and agrees with its weights, which not even an override can do without."""
    return any(
        own.name == NAME and own.rows[:1] and own.rows[0].result is Result.PASSED for own in checks
    )


def _at_most(name: str, value: float, limit: float | None) -> Row:
    result = Result.PASSED if limit is None or value <= limit else Result.FAILED
    return Row(name=name, result=result, candidate=value, champion=limit, share=False)
