"""Digests of values, files and code, from which step outputs are addressed."""

import hashlib
import re
from functools import cache
from pathlib import Path

from pydantic_core import to_json

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*from seaglass\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def digest_of(*values: object) -> str:
    """SHA-256 of anything that pydantic can write as JSON."""
    return hashlib.sha256(to_json(values)).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def imported_files(module: str) -> set[Path]:
    """The source of a Seaglass module and of all that it imports from Seaglass, at any depth.

    The text is searched, not run, so a cached step never pays for importing torch.
    """
    found: set[Path] = set()
    waiting = [module.removeprefix("seaglass.")]
    while waiting:
        path = PACKAGE.joinpath(*waiting.pop().split(".")).with_suffix(".py")
        if path in found or not path.is_file():
            continue
        found.add(path)
        for parent, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
            waiting.append(parent)
            waiting.extend(f"{parent}.{name}" for name in re.findall(r"\w+", names))
    return found


@cache
def code_digest(module: str) -> str:
    return digest_of([file_digest(path) for path in sorted(imported_files(module))])
