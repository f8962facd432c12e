import runpy
import shutil
from pathlib import Path

import pytest
from dvc.repo import Repo

from seaglass.data.sources.fetch import fetch
from seaglass.errors import InputError

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "make_sample.py"))
make_sample = SCRIPT["make_sample"]
COUNT = 3


def test_the_sample_is_recreated_with_its_hash_until_the_user_replaces_it(project, tmp_path):
    dvc_file = project / "data.dvc"
    make_sample(project, COUNT)
    first = dvc_file.read_text()
    shutil.rmtree(project / "data")
    make_sample(project, COUNT)
    assert dvc_file.read_text() == first
    assert len([*fetch(str(dvc_file), None, tmp_path / "cache").path.rglob("*.jpg")]) == COUNT

    (project / "data/labels.csv").write_text("mine")
    with pytest.raises(InputError, match="something other than the sample"):
        make_sample(project, COUNT)
    assert (project / "data/labels.csv").read_text() == "mine"

    with Repo(str(project)) as repository:
        repository.add(str(project / "data"))
    mine = dvc_file.read_text()
    shutil.rmtree(project / "data")
    with pytest.raises(InputError, match="your own data"):
        make_sample(project, COUNT)
    assert dvc_file.read_text() == mine


@pytest.mark.parametrize("linked", [False, True])
def test_untracked_data_of_the_users_is_left_alone(project, linked):
    folder = project / ("elsewhere" if linked else "data")
    folder.mkdir()
    (folder / "mine.jpg").write_bytes(b"mine")
    if linked:
        (project / "data").symlink_to(folder)
    with pytest.raises(InputError, match="Move it away"):
        make_sample(project, COUNT)
    assert [path.name for path in (project / "data").iterdir()] == ["mine.jpg"]
    assert not (project / "data.dvc").exists()
