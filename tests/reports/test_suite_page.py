import subprocess
import sys

from seaglass.reports.suite import render
from tests.reports.reading import Page
from tests.reports.tables import HOSTILE, failed, hostile_table, row, table


def test_the_findings_come_first_and_follow_the_intervals():
    page = Page(render(hostile_table()))
    opening = page.text[: page.text.index("Synthetic data")]
    assert "Against Full model: 1 better, 1 worse, 2 within noise, 1 failed" in opening
    assert f"Better: {HOSTILE[0]} (+5.0). Worse: {HOSTILE[1]} (−8.0)." in opening
    assert page.rows_of(f"3 {HOSTILE[1]}")[0] == ["62.0%", "−8.0", "−10.0 to −6.0", "worse"]


def test_costs_restoration_the_paper_and_errors_are_shown():
    page = Page(render(hostile_table()))
    _, costs, _, settings = page.rows_of("1 Full model")
    assert costs == ["80.0%", "60.0%", "27.31", "0.874", "1.23", "0.50", "10.0", "40"]
    assert settings[-1] == "93.12"
    assert f"Failed: Out of memory in {HOSTILE[0]}" in page.text
    assert "script" not in page.tags


def test_what_is_undefined_says_so():
    forest, _, kinds, _ = Page(render(hostile_table())).rows_of(f"5 {HOSTILE[3]}")
    assert forest[2] == "undefined"
    assert set(kinds) == {"undefined"}


def test_one_seed_is_said_to_leave_out_the_noise_of_training():
    one = Page(render(table(row("a", None), row("b", 0.01), synthetic=False)))
    assert "No variant is shown to differ from a" in one.text
    assert "not the noise of training" in one.text
    assert "Synthetic" not in one.text
    three = Page(render(table(row("a", None, seeds=3, spread=0.012), row("b", 0.01, seeds=3))))
    assert "not the noise of training" not in three.text
    assert three.rows_of("1 a")[1][2] == "1.23 seeds"


def test_a_suite_whose_reference_or_every_variant_failed_has_a_page():
    orphan = row("b", 0.01, differences={})
    assert "nothing is compared" in render(table(failed("a", "No memory", True), orphan))
    assert "No variant finished" in render(table(failed("a", "No memory", True)))


def test_equal_tables_give_equal_pages():
    assert render(hostile_table()) == render(hostile_table())


def test_it_needs_no_torch():
    code = "import sys, seaglass.reports.suite; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
