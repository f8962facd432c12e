from dataclasses import dataclass
from pathlib import Path

import pytest

from seaglass.data.findings import Problems
from seaglass.data.readers.layouts import open_dataset
from seaglass.data.readers.records import Record


@dataclass
class Result:
    layout: str
    has_boxes: bool
    records: dict[str, Record]
    problems: dict[str, list[str]]

    @property
    def labels(self):
        return {name: record.label for name, record in self.records.items()}

    @property
    def splits(self):
        return {name: record.split for name, record in self.records.items()}

    @property
    def boxes(self):
        return {
            name: [(box.label, *(round(edge, 6) for edge in box.corners)) for box in record.boxes]
            for name, record in self.records.items()
        }


@pytest.fixture
def read_path():
    def read_path(path: Path) -> Result:
        dataset = open_dataset(str(path))
        problems = Problems()
        records = dataset.records(problems)
        by_name = {str(record.image): record for record in records}
        assert len(by_name) == len(records)
        found = {finding.code: finding.examples for finding in problems.findings()}
        return Result(dataset.layout.name, dataset.layout.has_boxes, by_name, found)

    return read_path


@pytest.fixture
def read(tmp_path, read_path):
    """Write a dataset and read it. Readers open no image, so the images are empty files."""

    def read(images: list[str], files: dict[str, str | bytes] | None = None, at: str = ""):
        root = tmp_path / "dataset"
        for name, content in (dict.fromkeys(images, "") | (files or {})).items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(root / at)

    return read
