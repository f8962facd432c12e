"""The report step on a machine that has nothing, against the servers."""

from seaglass.registry.client import Registry
from seaglass.steps.report import report
from seaglass.workspace import Workspace
from tests.reports.planted import BLUE, Harbour, without_probe
from tests.reports.reading import Page


def test_an_empty_home_makes_the_page_with_no_inference(registry, tmp_path, monkeypatch):
    without_probe(monkeypatch)
    harbour = Harbour(registry, tmp_path, "reported")
    harbour.promote(harbour.register(answers=(0, 1, 0)))
    second = harbour.register()
    verdict = harbour.promote(second)
    monkeypatch.delattr("seaglass.inference.runtime.Runtime.run")

    def from_empty_home(name, verdict):
        monkeypatch.setenv("SEAGLASS_HOME", str(tmp_path / name))
        return report(Registry.connect(Workspace.from_environment()), verdict, second.run_id)

    made = from_empty_home("second", verdict)
    again = from_empty_home("third", harbour.promote(second))
    assert made.uri.startswith("s3://")
    assert (made.cached, again.cached, again.uri) == (False, True, made.uri)
    assert f"better on class/{BLUE}" in Page(harbour.logged_page(second.run_id)).text
