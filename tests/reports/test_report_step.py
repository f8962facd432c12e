"""The page of a run, for models whose answers are planted."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from seaglass.evaluation.suite import Suite
from seaglass.flows.clean_up import clean_up
from seaglass.gate.comparison import Comparison
from seaglass.gate.pairing import score_pair
from seaglass.gate.verdict import Check, Result
from seaglass.registry.client import Registry
from seaglass.steps.report import report
from seaglass.steps.results import PAGE_FILE
from seaglass.workspace import Workspace
from tests.reports.planted import BLUE, FILE_NAME, GREEN, RED, SLICE, Harbour, without_probe
from tests.reports.reading import Page

RERUN = """
import sys
from seaglass.registry.client import Registry
from seaglass.steps.promote import Mode, promote
from seaglass.steps.report import report
from seaglass.workspace import Workspace

registry = Registry.connect(Workspace.from_environment())
verdict = promote(registry, "harbour", 2, Mode.APPLY).verdict
stored = report(registry, verdict, sys.argv[1])
print(verdict.decision, stored.cached, stored.uri, {"torch", "matplotlib"} & set(sys.modules))
"""


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Version 1 takes every blue ship for a red one. Version 2, of another shape, is right."""
    folder = tmp_path_factory.mktemp("story")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLASS_HOME", str(folder / "home"))
        without_probe(patch)
        registry = Registry.connect(Workspace.from_environment())
        harbour = Harbour(registry, folder)
        seen = [item for item in harbour.test if item.labels == (GREEN,)][:3]
        first = harbour.register(answers=(0, 1, 0), seen=seen, synthetic=True)
        report(registry, harbour.promote(first), first.run_id)
        second = harbour.register(shape=(32, 64))
        verdict = harbour.promote(second)
        with pytest.MonkeyPatch.context() as cached_only:
            cached_only.delattr("seaglass.inference.runtime.Runtime.run")
            stored = report(registry, verdict, second.run_id)
    pages = [harbour.logged_page(own.run_id) for own in (first, second)]
    return SimpleNamespace(
        harbour=harbour, second=second, verdict=verdict, stored=stored, pages=pages
    )


@pytest.fixture
def harbour(story, tmp_path, monkeypatch, request):
    """Another model in the same registry, for a test to change."""
    without_probe(monkeypatch)
    return Harbour(story.harbour.registry, tmp_path, request.node.name)


def test_a_first_model_is_shown_alone_with_its_mistakes(story):
    page = Page(story.pages[0])
    assert "harbour version 1: promoted There was no champion." in page.text
    assert "Synthetic data." in page.text
    assert f"Truth: {BLUE} Model: {RED}" in page.text
    assert FILE_NAME in page.text
    assert "Champion" not in page.text


def test_the_figures_are_those_of_the_verdict(story):
    page = Page(story.pages[1])
    assert page.text.index(story.verdict.reason) < page.text.index("Scores")
    rows = [row for check in story.verdict.checks[:2] for row in check.rows]
    assert {"headline", f"site/{SLICE}", f"class/{BLUE}"} <= {row.name for row in rows}
    for row in rows:
        lead, lower, upper = (
            f"{100 * own:+z.1f}" for own in (row.difference, row.lower, row.upper)
        )
        expected = [row.images, f"{row.candidate:.1%}", f"{row.champion:.1%}", lead]
        expected = [str(own).replace("-", "−") for own in (*expected, f"{lower} to {upper}")]
        assert expected in [own[:5] for own in page.rows_of(row.name.split("/", 1)[-1])]


def test_bounds_that_the_verdict_lacks_are_computed_as_the_gate_would(story):
    harbour, store = story.harbour, story.harbour.registry.workspace.store
    bundles = [harbour.registry.bundle(harbour.registry.version("harbour", own)) for own in (2, 1)]
    scores = score_pair(store, Suite.plan(harbour.test, story.verdict.policy.suite), *bundles)
    row = Comparison.of(*scores, "champion").row("degraded", Result.PASSED)
    bounds = f"{100 * row.lower:+.1f} to {100 * row.upper:+.1f}"
    assert Page(story.pages[1]).rows_of("degraded")[0][4] == bounds


def test_the_planted_difference_is_located(story):
    page = Page(story.pages[1])
    assert f"Candidate is better on class/{BLUE} (+100.0)" in page.text
    assert "3 of 36 images are left out" in page.text
    assert page.rows_of("clean")[0][:4] == ["33", "100.0%", "66.7%", "+33.3"]
    matrices = [row[1:] for row in page.rows if row[0] == f"{BLUE} 3"]
    assert matrices == [["", "", "12"], ["12", "", ""]]
    assert "Fusion gate (DGU)" in page.text
    assert "script" not in page.tags


def test_a_rerun_is_light_and_keeps_the_comparison(story, monkeypatch):
    workspace = story.harbour.registry.workspace
    monkeypatch.setenv("SEAGLASS_HOME", str(workspace.home))
    command = [sys.executable, "-c", RERUN, story.second.run_id]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["unchanged", "True", story.stored.uri, "set()"]
    stored = workspace.store.open(story.stored.uri) / PAGE_FILE
    assert story.harbour.logged_page(story.second.run_id) == story.pages[1] == stored.read_text()


def test_gc_spares_the_page(story):
    assert "reports" not in clean_up(story.harbour.registry.workspace, dry_run=True)


def test_new_test_data_or_a_deleted_rival_never_replaces_the_comparison(harbour):
    registry = harbour.registry
    harbour.promote(harbour.register(answers=(0, 1, 0)))
    second = harbour.register()
    report(registry, harbour.promote(second), second.run_id)
    compared = harbour.logged_page(second.run_id)

    registry.client.delete_model_version(harbour.name, "1")
    report(registry, harbour.promote(second), second.run_id)
    assert harbour.logged_page(second.run_id) == compared

    harbour.use_data(first_seed=100)
    for key, value in harbour.tags.items():
        registry.client.set_model_version_tag(harbour.name, "2", key, value)
    later = harbour.new_run().run_id
    report(registry, harbour.promote(second), later)
    text = Page(harbour.logged_page(later)).text
    assert "version 2: unchanged" in text
    assert "Champion" not in text


def test_the_check_against_the_reference_is_listed(harbour):
    harbour.promote(harbour.register())
    harbour.promote(harbour.register(answers=(0, 1, 0)), override="It is faster.")
    third = harbour.register(answers=(0, 1, 0))
    report(harbour.registry, harbour.promote(third), third.run_id)
    page = Page(harbour.logged_page(third.run_id))
    ((result, reason),) = page.rows_of("reference")
    assert result == "failed"
    assert f"worse than the reference on class/{BLUE} (-100.0 points)" in reason
    assert "No single slice differs from Champion's beyond noise" in page.text


def test_a_model_that_cannot_be_compared_or_loaded_still_has_a_page(harbour, monkeypatch):
    harbour.promote(harbour.register(classes=["x", "y", "z"]), override="The first.")
    stranger = harbour.register()
    report(harbour.registry, harbour.promote(stranger), stranger.run_id)
    page = Page(harbour.logged_page(stranger.run_id))
    assert "They have no class in common." in page.text
    assert page.rows_of("clean")[0][:2] == ["36", "100.0%"]

    broken = Check(name="export", result=Result.FAILED, reason="It does not load.")
    monkeypatch.setattr("seaglass.gate.judge.check_export", lambda *_: broken)
    report(harbour.registry, harbour.promote(stranger), stranger.run_id)
    text = Page(harbour.logged_page(stranger.run_id)).text
    assert "refused It does not load." in text
    assert "could not be scored" in text
