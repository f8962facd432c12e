"""Version numbers of the files that Seaglass stores."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from seaglass.errors import InputError


def require_format(found: int, supported: int, path: Path) -> None:
    if found > supported:
        raise InputError(
            f"{path} has format {found}, and this Seaglass reads up to {supported}. "
            "Upgrade Seaglass."
        )


class Document(BaseModel, frozen=True):
    """A stored JSON file. A subclass raises the default of `format` when its fields change."""

    format: int = 1

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            require_format(fields["format"], cls.model_fields["format"].default, path)
            return cls.model_validate(fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is missing or damaged: {error}") from error
