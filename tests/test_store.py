import pytest

from seaglass.digests import PACKAGE, imported_files
from seaglass.errors import InputError, SeaglassError
from seaglass.formats import Document

KEY = "a" * 64


def write_answer(folder):
    (folder / "inner").mkdir()
    (folder / "inner" / "answer").write_text("42")


def test_an_output_is_made_once(store):
    first = store.output("step", KEY, write_answer)
    second = store.output("step", KEY, lambda _: pytest.fail("made twice"))
    assert (first.cached, second.cached) == (False, True)
    assert (store.open(second.uri) / "inner" / "answer").read_text() == "42"


def test_an_output_that_fails_half_way_is_never_seen(store):
    def fail(folder):
        (folder / "half").touch()
        raise RuntimeError

    with pytest.raises(RuntimeError):
        store.output("step", KEY, fail)
    retried = store.output("step", KEY, write_answer)
    assert not retried.cached
    assert not (retried.folder / "half").exists()


def test_a_missing_output_is_named(store):
    with pytest.raises(SeaglassError, match="step/absent is not in the store"):
        store.open("step/absent")


def test_a_document_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "later.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        Document.read(tmp_path / "later.json")


def test_a_step_depends_on_the_code_it_imports_late_and_on_no_other():
    files = {
        path.relative_to(PACKAGE).as_posix() for path in imported_files("seaglass.steps.train")
    }
    assert {"training/fit.py", "models/layers/dyt.py", "tasks/classify/augment.py"} <= files
    assert not any(name.startswith(("cli/", "gate/", "registry/")) for name in files)


def test_every_import_is_in_the_form_that_the_code_digest_follows():
    for path in PACKAGE.rglob("*.py"):
        lines = [line.strip() for line in path.read_text(encoding="utf-8").splitlines()]
        unfollowed = ("import seaglass", "from .", "from seaglass import")
        assert path == PACKAGE / "__init__.py" or not any(
            line.startswith(unfollowed) for line in lines
        ), path
