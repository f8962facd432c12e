"""Listing the files that a person would count as part of a folder."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from seaglass.errors import InputError

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def visible_files(folder: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """All files at any depth, by name. A folder that links lead to twice is listed once."""
    visited = set() if visited is None else visited
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        try:
            mode = entry.stat().st_mode
        except PermissionError as error:
            # It may be a whole class, which `Path.is_dir` would take for a stray file.
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except OSError:
            mode = stat.S_IFREG  # A broken link is listed so that it gets reported.
        if stat.S_ISDIR(mode):
            yield from visible_files(path, visited)
        elif stat.S_ISREG(mode):  # A pipe or a device would never end.
            yield path


def printable(path: str | os.PathLike[str]) -> str:
    """A name that is not valid Unicode, as old archives make them, with its bad bytes escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")
