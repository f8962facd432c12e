"""Unpacking zip and tar archives, within limits and once for each content."""

import bz2
import gzip
import io
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from seaglass.data.readers.records import split_in_path
from seaglass.data.sources.placement import Placement, in_mebibytes, no_room, usable_disk
from seaglass.digests import file_digest
from seaglass.errors import InputError
from seaglass.progress import say
from seaglass.store import Store

MAX_BYTES = 256 * 2**30
MAX_MEMBERS = 2_000_000
# Photographs barely compress, and label files by 10 to 30 times.
MAX_RATIO = 100
RATIO_FREE_BYTES = 64 * 2**20
CHUNK_BYTES = 2**20
MAX_HEADER_BYTES = 2 * 2**20

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")

_DECOMPRESSORS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENCRYPTED = 0x1
_ZIP_UTF8 = 0x800
_ZIP_MODE_SHIFT = 16
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
    RecursionError,  # a tar header that only ever announces another
)
_UNPACK_YOURSELF = "If you trust it, unpack it yourself and give the folder."


def archive_stem(name: str) -> str | None:
    """The name less its suffix, or None if it is not an archive's."""
    for suffix in SUFFIXES:
        if name.lower().endswith(suffix):
            return name[: -len(suffix)] or name
    return None


def unpack(archive: Path, origin: str, store: Store) -> Path:
    """The folder of an archive's files. origin: what messages call the archive."""
    try:
        digest = file_digest(archive)
    except OSError as error:
        raise InputError(f"Cannot read {origin}: {error.strerror}.") from error
    output = store.output("archives", digest, lambda folder: _extract(archive, origin, folder))
    return _unwrapped(output.folder)


def _unwrapped(folder: Path) -> Path:
    """An archive of a folder stands for that folder, unless its name gives the split."""
    entries = [
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name != "__MACOSX"
    ]
    if len(entries) != 1 or not entries[0].is_dir():
        return folder
    return folder if split_in_path(PurePosixPath(entries[0].name)) else entries[0]


class _Writer:
    """Writes plain files only, and counts the bytes as they come."""

    def __init__(self, folder: Path, origin: str, packed_bytes: int) -> None:
        self.origin = origin
        self._folder = folder
        self._placement = Placement(origin)
        self._ratio_bytes = max(RATIO_FREE_BYTES, MAX_RATIO * packed_bytes)
        self._disk_bytes = usable_disk(folder)
        self._written = 0
        self._files: set[str] = set()
        self._links: list[tuple[str, str]] = []

    def check(self, size: int, members: int = 0) -> None:
        # Folders are counted apart, since one member's path can imply many.
        if max(members, len(self._placement.folders)) > MAX_MEMBERS:
            excess = f"holds more than the limit of {MAX_MEMBERS:,} files and folders"
        elif size > MAX_BYTES:
            excess = f"expands beyond the limit of {in_mebibytes(MAX_BYTES)}"
        elif size > self._ratio_bytes:
            excess = f"expands beyond the limit of {MAX_RATIO} times its own size"
        elif size > self._disk_bytes:
            raise no_room(self.origin, self._folder.parent, self._disk_bytes)
        else:
            return
        raise InputError(f"{self.origin} {excess}. {_UNPACK_YOURSELF}")

    def write(self, name: str, content: IO[bytes], size: int) -> None:
        """size: what the archive declares, which allows a refusal before any work."""
        relative = self._placement.claim(name)
        self.check(self._written + size)
        path = self._folder / relative
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                while chunk := content.read(CHUNK_BYTES):
                    self._written += len(chunk)
                    self.check(self._written)
                    file.write(chunk)
        except FileExistsError as error:
            # On a disk that ignores letter case.
            raise self._placement.repeated(relative) from error
        self._files.add(str(relative))

    def link(self, name: str, target: str) -> None:
        """target: its path from the top of the archive."""
        self._links.append((name, posixpath.normpath(target)))

    def copy_links(self) -> None:
        for name, target in self._links:
            if target not in self._files:
                raise InputError(
                    f"{self.origin} holds the link {name!r}, which does not lead to a file in the "
                    "archive. Pack the files themselves: 'tar --dereference' and 'zip -r' do."
                )
            path = self._folder / target
            with path.open("rb") as content:
                self.write(name, content, path.stat().st_size)

    def special(self, name: str) -> InputError:
        return InputError(f"{self.origin} holds {name!r}, a device or a pipe. Remove it.")


def _extract(archive: Path, origin: str, folder: Path) -> None:
    say(f"Unpacking {origin}")
    writer = _Writer(folder, origin, archive.stat().st_size)
    with archive.open("rb") as file:
        start = file.read(tarfile.BLOCKSIZE)
    try:
        if start.startswith(_ZIP_MAGIC):
            _extract_zip(archive, writer)
        else:
            _extract_tar(archive, start, writer)
        writer.copy_links()
    except (*_DAMAGE, OSError) as error:
        # gzip and bz2 report bad data as an OSError without a number.
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"Cannot unpack {origin}: {error.strerror}.") from error
        raise InputError(
            f"{origin} is truncated, damaged or not a zip or tar archive ({error}). "
            "Download or make it again."
        ) from error


def _extract_zip(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
        writer.check(sum(member.file_size for member in members), len(members))
        for member in members:
            name = _zip_name(member)
            if name.endswith(("/", "\\")):
                continue
            _require_readable(member, writer.origin)
            kind = stat.S_IFMT(member.external_attr >> _ZIP_MODE_SHIFT)
            if kind in (stat.S_IFCHR, stat.S_IFBLK, stat.S_IFIFO, stat.S_IFSOCK):
                raise writer.special(name)
            with opened.open(member) as content:
                if kind == stat.S_IFLNK:
                    target = content.read(io.DEFAULT_BUFFER_SIZE).decode(errors="replace")
                    writer.link(name, posixpath.join(posixpath.dirname(name), target))
                else:
                    writer.write(name, content, member.file_size)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 and do not say so, which zipfile then reads as code page 437."""
    if member.flag_bits & _ZIP_UTF8:
        return member.filename
    try:
        return member.filename.encode("cp437").decode("utf-8")
    except UnicodeError:
        return member.filename


def _require_readable(member: zipfile.ZipInfo, origin: str) -> None:
    if member.flag_bits & _ZIP_ENCRYPTED:
        raise InputError(f"{origin} is encrypted. Unpack it with its password and give the folder.")
    # zipfile cannot read Deflate64, and it expands bzip2 and LZMA in memory with no bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(
            f"{origin} is compressed with a method other than Deflate. {_UNPACK_YOURSELF}"
        )


class _TarStream(io.RawIOBase):
    """Covers two gaps in tarfile: it reads a header of any size into memory, and it takes a
    missing or damaged header for the end of the archive.

    allowance: the bytes that may still be read. It is a sum, since a header is read in pieces.
    """

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.allowance = MAX_HEADER_BYTES
        self.at_end_marker = False

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= self.allowance:
            raise tarfile.ReadError("a header is too large")
        self.allowance -= size
        data = self._stream.read(size)
        self.at_end_marker = data == bytes(tarfile.BLOCKSIZE)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()


def _decompressed(archive: Path, start: bytes) -> io.BufferedIOBase:
    for magic, decompressor in _DECOMPRESSORS.items():
        if start.startswith(magic):
            return decompressor(archive)
    return archive.open("rb")


def _extract_tar(archive: Path, start: bytes, writer: _Writer) -> None:
    with _decompressed(archive, start) as stream:
        watched = _TarStream(stream)
        with tarfile.TarFile(fileobj=watched) as opened:
            for count, member in enumerate(opened, start=1):
                writer.check(stream.tell(), count)
                name = member.name
                if member.issym():
                    writer.link(name, posixpath.join(posixpath.dirname(name), member.linkname))
                elif member.islnk():
                    writer.link(name, member.linkname)
                elif member.isfile() and (content := opened.extractfile(member)):
                    watched.allowance += member.size
                    writer.write(name, content, member.size)
                elif not member.isdir():
                    raise writer.special(name)
                watched.allowance = MAX_HEADER_BYTES
        if not watched.at_end_marker:
            raise tarfile.ReadError("no end marker")
        # A compressed stream's checksum is at its very end.
        while stream.read(CHUNK_BYTES):
            writer.check(stream.tell())
