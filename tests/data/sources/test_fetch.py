import subprocess
import sys

import pytest

from seaglass.data.sources.fetch import fetch
from seaglass.errors import InputError


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.zip", "Cannot read"), ("a.rar", "Unpack it"), ("gs://bucket/a", "gs:// addresses")],
)
def test_other_sources_are_refused_with_the_reason(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        fetch(source, None, tmp_path)


@pytest.mark.parametrize("inside", ["", "labels.csv", "annotations/train.json"])
def test_local_data_passes_through_under_its_folders_name(tmp_path, inside):
    (tmp_path / "harbour").mkdir()
    given = tmp_path / "harbour" / inside
    source = fetch(str(given), "ignored", tmp_path / "cache")
    assert (source.path, source.name, source.tags) == (given, "harbour", {"uri": str(given)})
    assert not (tmp_path / "cache").exists()


def test_local_data_needs_neither_boto3_nor_dvc(tmp_path):
    program = (
        "import sys, pathlib; from seaglass.data.sources.fetch import fetch;"
        "fetch('.', None, pathlib.Path('cache'));"
        "assert not {'boto3', 'botocore', 'dvc'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
