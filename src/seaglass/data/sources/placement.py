"""Putting files whose names come from elsewhere into a folder, and never outside it."""

import os
import re
import shutil
from pathlib import Path, PurePosixPath

from seaglass.errors import InputError, SeaglassError

SPARE_DISK_BYTES = 256 * 2**20
MAX_PART_BYTES = 255
MAX_PATH_BYTES = 1024
MAX_DEPTH = 64

_DRIVE = re.compile(r"(^|/)[A-Za-z]:")


def in_mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"


def usable_disk(folder: Path) -> int:
    return max(0, shutil.disk_usage(folder).free - SPARE_DISK_BYTES)


def no_room(origin: str, folder: Path, usable: int) -> SeaglassError:
    return SeaglassError(
        f"{origin} needs more than the {in_mebibytes(usable)} of disk left for {folder}. "
        "Run 'seaglass gc', or set SEAGLASS_HOME to a folder on a larger disk."
    )


def require_disk(folder: Path, size: int, origin: str) -> None:
    if size > (usable := usable_disk(folder)):
        raise no_room(origin, folder, usable)


class Placement:
    """The names in one folder. origin: the archive or address that they come from."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._files: set[PurePosixPath] = set()
        self.folders = {PurePosixPath()}

    def inside(self, name: str) -> PurePosixPath:
        """A backslash separates folders, as in archives made on Windows."""
        text = name.replace("\\", "/")
        path = PurePosixPath(text)
        if path.is_absolute() or ".." in path.parts or _DRIVE.search(text) or "\0" in text:
            raise InputError(
                f"{self._origin} holds {name!r}, which leads outside the dataset. "
                "Remove or rename it."
            )
        lengths = [len(os.fsencode(part)) for part in path.parts]
        if (
            len(lengths) > MAX_DEPTH
            or sum(lengths) > MAX_PATH_BYTES
            or any(length > MAX_PART_BYTES for length in lengths)
        ):
            raise InputError(
                f"{self._origin} holds a path that is too long or too deep, which starts "
                f"{name[:MAX_PART_BYTES]!r}. Shorten it."
            )
        return path

    def claim(self, name: str) -> PurePosixPath:
        """The path for a file, which no other file or folder may have."""
        path = self.inside(name)
        if path in self._files or path in self.folders:
            raise self.repeated(path)
        for folder in path.parents:
            if folder in self.folders:
                break
            if folder in self._files:
                raise self.repeated(folder)
            self.folders.add(folder)
        self._files.add(path)
        return path

    def repeated(self, path: PurePosixPath) -> InputError:
        return InputError(
            f"{self._origin} holds {str(path)!r} more than once. Keep one, or rename the others."
        )


def link_all(files: dict[PurePosixPath, Path], folder: Path) -> None:
    """Give stored files their names, without a second copy where the disk has hard links."""
    for name, stored in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.hardlink_to(stored)
        except FileExistsError as error:
            raise InputError(
                f"{str(name)!r} differs from another name only by letter case or accents, which "
                "this disk ignores. Rename one of them."
            ) from error
        except OSError:
            shutil.copyfile(stored, path)
