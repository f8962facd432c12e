"""What a .dvc file tracks, in the working tree or at a git revision. Git is only read."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from seaglass.errors import InputError
from seaglass.texts import parse_yaml, read_text

SUFFIX = ".dvc"
DIRECTORY_SUFFIX = ".dir"
MD5 = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Tracked:
    """origin: the .dvc file and its revision, for messages.
    name: the tracked file's or folder's.
    legacy: written by DVC 2, which hashes text with Unix line ends and stores objects elsewhere.
    remote: the one that the file names, in place of the default.
    commit: None outside git.
    uncommitted: whether `commit` has another version of the .dvc file, or none.
    """

    origin: str
    name: str
    md5: str
    size: int
    legacy: bool
    remote: str | None
    commit: str | None
    uncommitted: bool

    @property
    def is_folder(self) -> bool:
        return self.md5.endswith(DIRECTORY_SUFFIX)


def read_dvc_file(path: Path, revision: str | None) -> Tracked:
    """path: absolute. With a revision, it need not be in the working tree."""
    if revision is None:
        text = read_text(path)
        commit = _commit(path, "HEAD")
        committed = _text_at(path, commit) if commit else None
        unchanged = committed is not None and committed.splitlines() == text.splitlines()
        return _parse(text, str(path), commit, uncommitted=not unchanged)
    if _git(path, "rev-parse", "--git-dir") is None:
        raise InputError(
            f"--rev needs git, and {path} in a repository that it can read: try 'git status' there."
        )
    commit = _commit(path, revision)
    if commit is None:
        raise InputError(
            f"The repository of {path} has no revision {revision!r}. "
            "Check it with 'git log', or get it with 'git fetch' (--unshallow in a shallow clone)."
        )
    committed = _text_at(path, commit)
    if committed is None:
        raise InputError(
            f"{path} does not exist at revision {revision}. "
            f"'git log --all -- {path.name}' lists the commits that changed it."
        )
    return _parse(committed, f"{path} at revision {revision}", commit, uncommitted=False)


def _existing_folder(path: Path) -> Path:
    return next(folder for folder in path.parents if folder.is_dir())


def _git(path: Path, *arguments: str) -> str | None:
    """What git prints, or None if it fails or is not installed."""
    try:
        return subprocess.run(
            ["git", *arguments],
            cwd=_existing_folder(path),
            capture_output=True,
            check=True,
            encoding="utf-8-sig",
            errors="replace",
        ).stdout
    except OSError, subprocess.CalledProcessError:
        return None


def _commit(path: Path, revision: str) -> str | None:
    printed = _git(path, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return printed.strip() if printed else None


def _text_at(path: Path, commit: str) -> str | None:
    relative = path.relative_to(_existing_folder(path)).as_posix()
    return _git(path, "cat-file", "blob", f"{commit}:./{relative}")


def _parse(text: str, origin: str, commit: str | None, uncommitted: bool) -> Tracked:
    match parse_yaml(text, origin):
        case {"outs": [{"md5": str(md5), "path": name} as output]} if MD5.fullmatch(
            md5.removesuffix(DIRECTORY_SUFFIX)
        ):
            size = output.get("size")
            return Tracked(
                origin=origin,
                name=PurePosixPath(str(name)).name,
                md5=md5,
                size=size if isinstance(size, int) else 0,
                legacy="hash" not in output,
                remote=output.get("remote"),
                commit=commit,
                uncommitted=uncommitted,
            )
        case {"outs": [{"files": _}]}:
            raise InputError(
                f"{origin} is for a version-aware remote, which is not supported. "
                "Run 'dvc pull' and give the folder."
            )
    raise InputError(
        f"{origin} must track one folder or archive by its md5, as 'dvc add FOLDER' writes it."
    )
