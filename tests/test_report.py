"""The page to pass on, in a headless browser that is offline."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import freddie_core as fc
from browsing import MARKUP, SCREEN, watched_page
from freddie_core.clock import iso
from freddie_core.reporting import saved_curves
from helpers import SHORT_PERIOD, START, at, mission
from reviewer import Client


@pytest.fixture(scope="module")
def page():
    with watched_page("file:", offline=True) as own:
        yield own


@pytest.fixture
def opened(page):
    def open_page(path):
        page.set_viewport_size(SCREEN)
        page.emulate_media(media="screen")
        page.goto("about:blank")
        page.goto(Path(path).absolute().as_uri())
        if page.locator("#stack").count():
            page.locator("#stack[aria-busy=false]").wait_for()
        return page

    return open_page


@pytest.fixture(scope="module")
def orbit(orbit_files):
    return min(orbit_files[0].iterdir())


def section(page, title):
    return page.locator("article").filter(has=page.get_by_role("heading", name=re.compile(f"^{title}")))


def column(page, header):
    table = section(page, "Catalogue")
    index = table.locator("th").all_inner_texts().index(header)
    return table.locator(f"td:nth-child({index + 1})").all_inner_texts()


def drawn(page, panel):
    """Its times and rows, once the view is drawn."""
    page.locator("#stack[aria-busy=false]").wait_for()
    return np.array(page.evaluate(f"async () => (await import('panels.js')).panels.{panel}.rows"), float)


def saved(page, start, stop, bins=1_000, kind="field"):
    script = "async query => (await import('source.js')).curves(...query)"
    return np.array(page.evaluate(script, [kind, start, stop, bins]), float)


def test_the_readmes_steps_end_in_the_reviewed_catalogue_with_its_fit_and_comparison(
    freddie, orbit_files, opened, tmp_path, monkeypatch
):
    (folder, regions), _ = orbit_files, monkeypatch.chdir(tmp_path)
    freddie("predict", folder, "--out", "crossings.csv")
    assert freddie("compare", "crossings.csv", regions).status == 0
    with fc.review(out="reviewed.csv", labels=regions, no_browser=True) as review:
        first, second, third, *_ = (client := Client(review.url)).entries
        client.decide("move", first, start=first.start - 77, stop=first.stop)
        client.decide("accept", second)
        client.decide("note", client.entry(second.id), note=f"</script>{MARKUP}")
        client.decide("reject", third)
    exported = pl.read_csv("reviewed.csv")
    fit = freddie("fit", "reviewed.csv", "--out", "standoff.pdf", "--json").json
    compared = freddie("compare", "reviewed.csv", regions, "--json").json
    path = freddie("report", "--json").json["report"]
    page = opened(path)

    assert column(page, "start (UTC)") == exported["start"].to_list()
    assert column(page, "start (UTC)")[0] == iso(first.start - 77)
    assert column(page, "status")[:4] == ["corrected", "accepted", "rejected", "proposal"]
    assert column(page, "note")[1] == f"</script>{MARKUP}" and column(page, "boundary")[0] == "bow shock"
    about = section(page, "About").inner_text()
    for fact in ("Mercury", "orbits", iso(START), "1 s", "MSO", "general", "simulated-regions.csv", "1 corrected"):
        assert fact in about
    assert f"magnetopause\t{fit['MP']['crossings']}\t" in section(page, "Fit: reviewed.csv").inner_text()
    assert section(page, "Fit").locator("img").evaluate("picture => picture.naturalWidth") == 1_400
    paired = compared["MP_events"]["paired"]
    assert f"magnetopause\t{paired}\t" in section(page, "Compare: reviewed.csv").inner_text()
    assert not section(page, "Compare: reviewed.csv").get_by_role("note").count()
    expect(section(page, "Compare: crossings.csv").get_by_role("note")).to_contain_text("another state")
    expect(section(page, "Words and units")).to_contain_text("Nanotesla")
    text = page.inner_text("body")
    assert not re.search(r"\b(SK|Wrote|freddie \w+ )", text) and str(tmp_path.parent) not in Path(path).read_text()

    # Each row leads to its own caption and field, and nothing can be decided.
    page.select_option("#order", "time")
    for row in (0, 9, len(exported) - 1):
        page.locator(".row").nth(row).dblclick()
        expect(page.locator("#start")).to_have_value(exported["start"][row].replace("T", " "))
        times, magnitude = drawn(page, "magnitude")
        assert times[0] < at(exported["start"][row]) < times[-1] and np.isfinite(magnitude).all()
    page.keyboard.press("a")
    expect(page.locator("#status")).to_have_text("Proposal")
    expect(page.get_by_role("button", name="Accept")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save catalogue.csv").click()
    assert pl.read_csv(download.value.path())["start", "status"].equals(exported["start", "status"])
    page.emulate_media(media="print")
    assert all(row.is_visible() for row in section(page, "Catalogue").locator("tbody tr").all())

    # Each file of those steps has its page too.
    assert "<title>Fit: reviewed.csv" in Path(fc.report("standoff.pdf")).read_text()
    assert column(opened(fc.report("reviewed.csv")), "status") == exported["status"].to_list()


def test_within_a_budget_each_crossing_keeps_every_tick_and_the_rest_its_means(orbit, opened, monkeypatch):
    monkeypatch.setattr(saved_curves, "WHOLE_BUDGET", SHORT_PERIOD // 5)
    found, field = fc.predict(orbit), mission()[0].values[:SHORT_PERIOD, 3:6]
    page = opened(fc.report(found))
    expect(section(page, "About")).to_contain_text("means over 20 s elsewhere")
    for crossing in found.catalogue.crossings:
        times, magnitude, *components = saved(page, crossing.start - 250, crossing.start + 250)
        true = field[times.astype(int) - START]
        assert set(np.diff(times)) == {1} and len(times) >= 500
        assert np.transpose(components) == pytest.approx(true, abs=0.01 * float(np.abs(true).max()))
        assert magnitude == pytest.approx(np.linalg.norm(true, axis=1), rel=0.05)
    times, magnitude, *_ = saved(page, START, START + 200)
    assert times[:3].tolist() == [START + 9.5, START + 29.5, START + 49.5]
    assert magnitude[0] == pytest.approx(np.linalg.norm(field[:20], axis=1).mean(), rel=0.01)
    whole = saved(page, START, START + SHORT_PERIOD, bins=100)
    assert whole.shape[1] <= 202 and whole[1].max() == pytest.approx(np.linalg.norm(field, axis=1).max(), rel=0.03)


def test_the_longest_crossings_give_way_first():
    lengths = np.array([700] * 15_000 + [20_000] * 1_000)
    widths = saved_curves._widths(lengths, rows=3)
    assert set(widths[:15_000]) == {1} and widths[-1] > 1
    assert (np.ceil(lengths / widths) * (3 + (widths > 1))).sum() <= saved_curves.CLOSE_BUDGET


def test_plasma_and_holes_reach_the_page(orbit, opened):
    table = pl.read_csv(orbit).with_columns(pl.lit(40.0).alias("ion density (cm^-3)"), speed_km_s=pl.lit(380.0))
    page = opened(fc.report(fc.predict(table.filter(~pl.int_range(pl.len()).is_between(1_000, 2_999)))))
    assert np.nanmean(drawn(page, "density")[1]) == 40 and np.nanmean(drawn(page, "speed")[1]) == 380
    times, magnitude, *_ = saved(page, START + 900, START + 3_100, bins=3_000)
    assert set(times[np.isfinite(magnitude)] - START) & set(range(1_000, 3_000)) == set() and np.isnan(magnitude).any()


def test_a_catalogue_that_was_changed_by_hand_is_shown_as_it_is_now(freddie, orbit, opened, tmp_path):
    out = tmp_path / f"{MARKUP}.csv"
    freddie("predict", orbit, "--out", out)
    assert "changed" not in freddie("report").err
    moved, deleted, *kept = pl.read_csv(out).select("start", "stop", "boundary", "direction").rows()
    earlier, added = iso(at(moved[0]) - 90), (iso(at(moved[0]) - 900), iso(at(moved[0]) - 800), "SK", "out")
    rows = [added, (earlier, *moved[1:]), *kept]
    pl.DataFrame(rows, ["start", "stop", "boundary", "direction"], orient="row").write_csv(out, separator=";")
    page = opened(freddie("report", "--json").json["report"])
    expect(page.get_by_role("note")).to_contain_text(f"{MARKUP}.csv has been changed")
    expect(page.get_by_role("note")).to_contain_text("1 corrected, 1 added, 1 deleted")
    assert column(page, "start (UTC)")[:3] == [added[0], earlier, deleted[0]]
    assert column(page, "status")[:4] == ["added", "corrected", "rejected", "proposal"]

    out.write_text(out.read_text().replace("SK", "shok"))
    assert "has been changed, and is shown as predicted" in freddie("report").err


def test_a_later_prediction_to_the_same_file_leaves_the_first_runs_page_alone(freddie, orbit_files, opened):
    first, second = (freddie("predict", file, "--json").json for file in sorted(orbit_files[0].iterdir())[:2])
    assert first["outputs"] == second["outputs"]
    answer = freddie("report", Path(first["folder"]).name, "--json")
    page = opened(answer.json["report"])
    assert not answer.err and column(page, "status") == ["proposal"] * first["crossings"]
    assert at(column(page, "start (UTC)")[-1]) < START + SHORT_PERIOD


def test_without_its_measurements_a_catalogue_has_no_field_until_they_are_given(freddie, orbit, opened, tmp_path):
    (copy := tmp_path / "orbit.csv").write_bytes(orbit.read_bytes())
    freddie("predict", copy, "--out", out := tmp_path / "crossings.csv")
    copy.unlink()
    answer = freddie("report", "--json")
    page = opened(answer.json["report"])
    assert "is gone" in answer.err and len(column(page, "boundary")) == 4 and not page.locator("#stack").count()
    assert np.isfinite(drawn(opened(fc.report(out, orbit)), "magnitude")).all()


def test_any_list_or_result_has_a_page(freddie, orbit_files, orbit, opened, store, tmp_path):
    folder, regions = orbit_files
    page = opened(fc.report(regions, folder))
    assert len(column(page, "boundary")) == 16 and not re.search("(?i)proposal|not reviewed", page.inner_text("body"))

    described = freddie("describe", regions, orbit, "--out", tmp_path / "angles.csv", "--json")
    (printed := tmp_path / "printed.json").write_text(described.out)
    for name in (tmp_path / "angles.csv", printed, None):
        assert opened(fc.report(name)).title() == "Describe: simulated-regions.csv"
    assert "precision" in opened(fc.report(fc.compare(regions, regions))).inner_text("body")
    assert "train" in opened(fc.report(store.path)).inner_text("body")
    assert str(store.path.parent) not in page.content()
    (picture := tmp_path / "other.png").write_bytes(b"\x89PNG")
    assert "nothing in this workspace wrote that file" in freddie("report", picture).refusal


def test_an_evaluations_page_has_its_scores_plots_and_worst_orbits(freddie, store, opened):
    scores = freddie("evaluate", "--data", store.path, "--split", "eval", "--json").json
    page = opened(freddie("report", "--json").json["report"])
    assert "simulated" in page.title() and f"{scores['macro_f1']:.4f}" in page.inner_text("body")
    assert page.evaluate("[...document.querySelectorAll('figure img')].map(i => i.naturalWidth > 500)") == [True, True]
    assert page.locator("#strips div").all_inner_texts()[-1:] == ["labels"]
    assert np.isfinite(drawn(page, "magnitude")).all() and str(store.path.parent) not in page.inner_text("body")


def test_there_must_be_something_to_report(freddie):
    assert "no run has a result yet" in freddie("report").refusal
    assert "`freddie runs` lists them" in freddie("report", "search-1").refusal
