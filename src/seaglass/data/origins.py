"""From DATA arguments to datasets on this machine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seaglass.data.readers.layouts import Dataset, open_dataset
from seaglass.data.sources.fetch import Source, fetch
from seaglass.errors import InputError


@dataclass(frozen=True)
class Origin:
    source: Source
    dataset: Dataset


def open_origins(arguments: Sequence[str], revision: str | None, cache: Path) -> list[Origin]:
    """Sources with the same name are told apart by a number."""
    if revision is not None and not any(argument.endswith(".dvc") for argument in arguments):
        raise InputError("--rev chooses a version of a .dvc file, and DATA names none.")
    sources = [fetch(argument, revision, cache) for argument in dict.fromkeys(arguments)]
    names = [source.name for source in sources]
    return [
        Origin(
            replace(source, name=f"{source.name}-{number}")
            if names.count(source.name) > 1
            else source,
            open_dataset(str(source.path)),
        )
        for number, source in enumerate(sources, start=1)
    ]


def source_tags(origins: Sequence[Origin]) -> dict[str, str]:
    """`seaglass.source.*` for the first source, `seaglass.source2.*` for the second, and so on."""
    return {
        f"seaglass.source{number if number > 1 else ''}.{key}": value
        for number, origin in enumerate(origins, start=1)
        for key, value in origin.source.tags.items()
    }
