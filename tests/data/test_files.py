import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from seaglass.data.files import visible_files
from seaglass.errors import InputError

NOBODY = 65534


@contextmanager
def without_privileges():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_link_to_a_forbidden_folder_is_an_error_and_a_broken_link_is_listed(
    tmp_path, monkeypatch
):
    tmp_path.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    Path("private/tugs").mkdir(parents=True)
    (photos := Path("photos")).mkdir()
    (photos / "gone.jpg").symlink_to("nowhere.jpg")
    (photos / "loop.jpg").symlink_to("loop.jpg")
    (photos / "tugs").symlink_to("../private/tugs")
    assert [path.name for path in visible_files(photos)] == ["gone.jpg", "loop.jpg"]

    Path("private").chmod(0)
    with without_privileges(), pytest.raises(InputError, match="photos/tugs: Permission denied"):
        list(visible_files(photos))
    Path("private").chmod(0o700)
