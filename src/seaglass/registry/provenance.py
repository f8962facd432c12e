"""Which code a run came from."""

import json
import shutil
import subprocess
from importlib.metadata import distribution
from pathlib import Path

from seaglass.digests import PACKAGE


def _git(folder: Path, *arguments: str) -> str | None:
    if shutil.which("git") is None:
        return None
    process = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    return process.stdout.strip() if process.returncode == 0 else None


def provenance_tags() -> dict[str, str]:
    """MLflow's commit is that of the user's project, or else Seaglass's own."""
    installed = distribution("seaglass")
    if _git(PACKAGE, "ls-files", "--error-unmatch", "__init__.py"):
        own_commit = _git(PACKAGE, "rev-parse", "HEAD")
        modified = bool(_git(PACKAGE, "status", "--porcelain", "."))
    else:
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        own_commit, modified = origin.get("vcs_info", {}).get("commit_id"), False
    tags = {
        "mlflow.source.name": "seaglass",
        "mlflow.source.git.commit": _git(Path.cwd(), "rev-parse", "HEAD") or own_commit,
        "seaglass.version": installed.version,
        "seaglass.git.commit": own_commit,
        "seaglass.git.modified": "true" if modified else None,
    }
    return {name: value for name, value in tags.items() if value}
