"""A model as plain files."""

import shutil
import tempfile
from pathlib import Path

from seaglass.errors import InputError
from seaglass.inference.bundle import CARD_FILE
from seaglass.registry.references import find_bundle
from seaglass.workspace import Workspace


def export(workspace: Workspace, reference: str, folder: Path) -> list[str]:
    """Copy the bundle, with its model card if it has one, and give the files' names."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another.")
    bundle = find_bundle(reference, workspace)
    source = bundle.folder
    names = [name for name in (*bundle.files, CARD_FILE) if (source / name).exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copies = [Path(shutil.copyfile(source / name, Path(scratch, name))) for name in names]
        for copy in copies:
            copy.rename(folder / copy.name)
    return names
