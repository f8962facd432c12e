"""Every page in Chromium, with no network: on its own, and framed as MLflow and Kubeflow do."""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from seaglass.registry.client import Registry
from seaglass.reports.suite import render
from seaglass.steps.report import report
from seaglass.workspace import Workspace
from tests.builders import texture, write_image
from tests.reports.planted import CLASSES, FILE_NAME, SLICE, Harbour, without_probe, write_data
from tests.reports.tables import HOSTILE, hostile_table
from tests.services import find_program

NAMES = {
    "classify": (*CLASSES, FILE_NAME, SLICE),
    "detect": (*CLASSES, FILE_NAME, SLICE),
    "suite": HOSTILE,
    "data": (*CLASSES, FILE_NAME),
}
MOST_BYTES = 2_000_000
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
LINES_FIT = """[...document.querySelectorAll(".lines")].every(
    table => table.offsetWidth <= table.parentElement.clientWidth)"""
FRAME = """([markup, how]) => new Promise(loaded => {
    const frame = document.createElement("iframe");
    frame.sandbox = "allow-scripts";
    frame.style = `width: ${how === "blob" ? 625 : 780}px; height: 600px`;
    frame.onload = () => loaded();
    if (how === "srcdoc") frame.srcdoc = markup;
    else frame.src = URL.createObjectURL(new Blob([markup], {type: "text/html"}));
    document.body.append(frame);
})"""


@pytest.fixture(scope="module")
def browser():
    program = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def pages(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    pages = {"suite": render(hostile_table())}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEAGLASS_HOME", str(folder / "home"))
        without_probe(patch)
        registry = Registry.connect(Workspace.from_environment())
        for task in ("classify", "detect"):
            harbour = Harbour(registry, folder / task, task, task)
            harbour.promote(harbour.register())
            worse = harbour.register(answers=(0, 2, 1), shape=(96, 64))
            report(registry, harbour.promote(worse), worse.run_id)
            pages[task] = harbour.logged_page(worse.run_id)
        data = write_data(folder / "data")
        for index in (0, 3):
            write_image(data / f"{FILE_NAME}{index}.png", texture(0))
        pages["data"] = Path(cli("check", data, "--json").json["report"]).read_text()
    return pages


@pytest.mark.parametrize("how", ["file", "blob", "srcdoc"])
@pytest.mark.parametrize("name", NAMES)
def test_a_page_is_whole_silent_and_shows_names_as_text(browser, pages, name, how, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(pages[name], encoding="utf-8")
    assert path.stat().st_size < MOST_BYTES
    requests, complaints = [], []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda complaint: complaints.append(complaint))
        if how == "file":
            tab.goto(path.as_uri())
        else:
            tab.evaluate(FRAME, [pages[name], how])
        frame = tab.frames[-1]
        widths = frame.evaluate("[...document.images].map(image => image.naturalWidth)")
        text = frame.inner_text("body")
        assert frame.locator("script, [onerror], a, link").count() == 0
        assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert frame.evaluate(LINES_FIT)
    assert [url for url in requests if not url.startswith(("blob:", path.as_uri()))] == []
    assert complaints == []
    assert widths
    assert all(widths)
    assert [own for own in NAMES[name] if own not in text] == []
