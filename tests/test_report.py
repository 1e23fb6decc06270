"""The pages, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from freddie_core.reporting.page import write_page
from freddie_core.reporting.tables import Table

MARKUP = "<img src=x onerror=alert(1)>"
_NO_OTHER_HOST = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_NO_OTHER_HOST)


@pytest.fixture
def opened(browser):
    """Opens a page offline. It must ask for nothing else, and raise no error or dialog."""
    page, trouble = browser.new_page(offline=True, timezone_id="Asia/Kolkata"), []
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or trouble.append(request.url))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def open_page(path):
        page.goto(Path(path).as_uri())
        return page

    yield open_page
    page.close()
    assert not trouble


def column(page, header):
    index = page.locator("#long th").all_inner_texts().index(header)
    return page.locator(f"#long td:nth-child({index + 1})").all_inner_texts()


def test_a_predictions_page_sorts_and_zooms_to_single_seconds(freddie, orbit_files, opened, tmp_path):
    out = tmp_path / f"{MARKUP}.csv"
    count = freddie("predict", orbit_files[0], "--out", out, "--json").json["crossings"]
    page = opened(freddie("report", out, "--json").json["report"])
    assert MARKUP in page.inner_text("body")
    page.get_by_role("button", name="confidence").click()
    confidences = list(map(float, column(page, "confidence")))
    assert len(confidences) == count and confidences == sorted(confidences)
    assert float(page.locator("option").first.inner_text().split()[-1]) == pytest.approx(confidences[0], abs=0.006)

    start = page.evaluate("orbit.layout.shapes[1].x0")
    assert start in column(page, "start")
    page.locator("#orbit").scroll_into_view_if_needed()
    box = page.locator("#orbit .nsewdrag").first.bounding_box()
    for _ in range(3):
        page.mouse.move(box["x"] + 0.46 * box["width"], box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.54 * box["width"], box["y"] + 50, steps=3)
        page.mouse.up()
        page.wait_for_timeout(500)
    seconds = page.evaluate("orbit._fullLayout.xaxis.range.map(t => orbit._fullLayout.xaxis.r2c(t) / 1000)")
    assert 5 < seconds[1] - seconds[0] < 30
    assert page.evaluate("orbit.calcdata[0][1].x - orbit.calcdata[0][0].x") == 1_000


def test_an_evaluations_page_has_the_matrices_the_curves_and_the_worst_orbit_first(freddie, store, opened):
    scores = freddie("evaluate", "--data", store.path, "--split", "eval", "--json").json
    page = opened(freddie("report", "--json").json["report"])
    assert "simulated" in page.title() and f"{scores['macro_f1']:.4f}" in page.inner_text("body")
    assert page.evaluate("[...document.querySelectorAll('body > img')].map(i => i.naturalWidth > 500)") == [True, True]
    worst = min(scores["by_orbit"], key=lambda orbit: orbit["macro_f1"])
    assert worst["start"] in page.locator("option").first.inner_text()
    first = page.evaluate("orbit.data[0].x0")
    page.select_option("#choice", index=1)
    assert first == worst["start"] != page.evaluate("orbit.data[0].x0")


def test_a_missions_catalogue_is_laid_out_in_parts_and_sorted_whole(opened, tmp_path):
    rows = [[number, f"</script>{MARKUP}"] for number in range(16_000)]
    write_page(
        tmp_path / "page.html", MARKUP, [Table(MARKUP, [MARKUP], rows[:1])], long_table=Table("", ["n", "text"], rows)
    )
    page = opened(tmp_path / "page.html")
    for _ in range(2):
        page.get_by_role("button", name="n", exact=True).click()
    assert page.locator("#long tbody tr").count() == 200
    assert page.locator("#long td").all_inner_texts()[:2] == ["15999", rows[0][1]] and page.title() == MARKUP


def test_there_must_be_a_run_to_report(freddie):
    assert "no run has a result yet" in freddie("report").refusal
    assert "`freddie runs` lists them" in freddie("report", "search-1").refusal
