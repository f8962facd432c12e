"""Turning a DATA argument into a local folder or label file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from seaglass.data.images import SUFFIXES as IMAGE_SUFFIXES
from seaglass.data.readers.tree import LABEL_FOLDERS
from seaglass.data.sources import dvc_file
from seaglass.data.sources.archives import archive_stem, unpack
from seaglass.data.sources.mirror import mirror_folder, mirror_object
from seaglass.errors import InputError
from seaglass.s3 import SCHEME, Bucket, Entry
from seaglass.store import Store

OTHER_ARCHIVES = frozenset({".7z", ".rar", ".zst"})


@dataclass(frozen=True)
class Source:
    """path: a local folder or label file.
    name: for the `source` slice. It stays the same when the content changes.
    tags: where the data came from, with no secret in them.
    """

    path: Path
    name: str
    tags: Mapping[str, str]


def fetch(source: str, revision: str | None, cache: Path) -> Source:
    """revision: of a .dvc file; other sources ignore it. cache: may be deleted between runs."""
    store = Store(cache)
    if source.lower().startswith(SCHEME):
        return _from_s3(Bucket(source), store)
    if "://" in source:
        raise InputError(
            f"Data cannot be read from {source.partition('://')[0]}:// addresses. "
            "Download it and give its path, or use an s3:// address."
        )
    path = Path(source).expanduser()
    # A link keeps its own name, which holds the suffix.
    whole = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    tags = {"uri": str(whole)}
    if path.is_dir():
        return Source(path, _dataset_name(whole), tags)
    if path.suffix == dvc_file.SUFFIX:
        return _from_dvc(whole, revision, store)
    if stem := archive_stem(path.name):
        return Source(unpack(path, source, store), stem, tags)
    _refuse_other_archives(path, source)
    return Source(path, _dataset_name(whole.parent), tags)


def _dataset_name(folder: PurePath) -> str:
    if folder.name.lower() in LABEL_FOLDERS:
        folder = folder.parent
    return folder.name or str(folder)


def _refuse_other_archives(path: PurePath, origin: str) -> None:
    if path.suffix.lower() in OTHER_ARCHIVES:
        raise InputError(f"{origin} is not a zip or tar archive. Unpack it and give the folder.")


def _from_s3(given: Bucket, store: Store) -> Source:
    path = PurePosixPath(given.url.removeprefix(SCHEME))
    tags = {"uri": given.url}
    # An object comes first: the right to read one does not always come with the right to list.
    if (stem := archive_stem(path.name)) and (archive := _object_at(path)):
        local = mirror_object(_bucket_at(path.parent), archive, store)
        return Source(unpack(local, given.url, store), stem, tags)
    root = path
    listing = given.list()
    if not listing:
        if _object_at(path) is None:
            raise InputError(f"There is nothing at {given.url}. Check the prefix.")
        if path.suffix == dvc_file.SUFFIX:
            raise InputError(f"{given.url} needs its repository: give the .dvc file in a clone.")
        _refuse_other_archives(path, given.url)
        root = path.parent
        listing = _bucket_at(root).list()
    name = _dataset_name(root)
    # As on disk, labels in a folder of their own describe the images beside that folder.
    if not any(PurePosixPath(entry.key).suffix.lower() in IMAGE_SUFFIXES for entry in listing):
        for folder in (root, root.parent):
            if folder.name.lower() in LABEL_FOLDERS and len(folder.parts) > 1:
                root = folder.parent
                listing = _bucket_at(root).list()
                name = _dataset_name(root)
                break
    mirror = mirror_folder(_bucket_at(root), listing, store)
    return Source(mirror / path.relative_to(root), name, tags)


def _bucket_at(path: PurePosixPath) -> Bucket:
    return Bucket(f"{SCHEME}{path}")


def _object_at(path: PurePosixPath) -> Entry | None:
    return _bucket_at(path.parent).entry(path.name) if len(path.parts) > 1 else None


def _from_dvc(path: Path, revision: str | None, store: Store) -> Source:
    # DVC takes a second to import.
    from seaglass.data.sources.dvc_pull import pull

    tracked = dvc_file.read_dvc_file(path, revision)
    if not tracked.is_folder and not archive_stem(tracked.name):
        raise InputError(
            f"{tracked.origin} tracks the single file {tracked.name}. It must track a folder, or "
            "a zip or tar archive, that holds both the images and their labels."
        )
    local = pull(path, tracked, store)
    if not tracked.is_folder:
        local = unpack(local, tracked.origin, store)
    tags = {
        "uri": str(path),
        "dvc_md5": tracked.md5,
        "dvc_uncommitted": str(tracked.uncommitted).lower(),
    }
    if tracked.commit:
        tags["dvc_revision"] = tracked.commit
    return Source(local, archive_stem(path.stem) or path.stem, tags)
