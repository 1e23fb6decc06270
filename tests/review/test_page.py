"""The page, in a browser, against the real server."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from browsing import MARKUP, SCREEN, watched_page
from freddie_core.clock import iso
from freddie_core.contracts import Region
from helpers import SHORT_PERIOD, START, at, mission
from reviewer import Client, Tab


@pytest.fixture(scope="module")
def page():
    with watched_page("http://127.0.0.1:") as own:
        yield own


@pytest.fixture
def tab(page, served, client):
    """The client has all on its screen, so that the model moves nothing."""
    return Tab(page, served.url)


def y_range(tab):
    scale = "panels.magnitude.plot.scales.y"
    return tab.module("panels", f"{scale}.min"), tab.module("panels", f"{scale}.max")


def test_seeing(tab, client):
    page, (first, second, *_) = tab.page, map(client.entry, client.state["wanted"])
    assert tab.entry == first
    expect(page.locator("#strips div")).to_have_text(["80 % intervals", "passages", "this review", "simulated-regions"])
    assert np.ptp(tab.module("panels", "panels.probabilities.rows")[1 + tab.entry.region]) > 0.3
    tab.press("j")
    assert tab.entry == second

    tab.press("h")
    page.select_option("#boundary", "3")
    expect(page.locator(".row")).to_have_count(4)
    page.locator(".row").last.click()
    tab.settle()
    assert tab.entry == client.entries[6] and tab.view[0] < tab.entry.start < tab.view[1]

    tab.press(*"-" * 8)
    strength = np.linalg.norm(mission()[0].values[: 2 * SHORT_PERIOD, 3:6], axis=1)
    assert np.diff(tab.view) > 86_400 and y_range(tab)[1] > strength.max()
    tab.type("g", iso(START + 1_000))
    tab.press(*"+" * 15)
    times, shown = np.array(tab.module("panels", "panels.magnitude.rows"))
    assert tab.view == pytest.approx((START + 994, START + 1_006)) and set(np.diff(times)) == {1}
    np.testing.assert_allclose(shown, strength[times.astype(int) - START], atol=0.01)
    assert np.diff(y_range(tab)) < 1.2 * np.ptp(shown)

    tab.press("Shift+ArrowRight")
    assert tab.view[0] > START + 1_004
    tab.press("a")
    tab.says("#notice", "nothing was changed")
    tab.type("g", "1999-01-01")
    tab.says("#notice", "Nothing was measured then")
    ((low, high),) = tab.module("panels", "holes()")
    assert low < tab.view[0] and high == START
    tab.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Accept, and go on")


def test_verdicts_by_single_keys_and_their_undoing(tab, client):
    tab.press("h")
    first, second, third, fourth, *_ = client.entries
    tab.choose(first)
    tab.says("#counter", "8 of 8 left")
    tab.press("a", "u", "x")
    client.look()
    assert [client.entry(entry.id).status for entry in (first, second, third)] == ["accepted", "unsure", "rejected"]
    assert tab.entry == fourth
    tab.says("#counter", "5 of 8 left, 1 unsure")
    tab.press("z", "Control+z")
    assert (tab.entry.id, tab.entry.status) == (second.id, "proposal")
    tab.press("y", "k", "x")
    client.look()
    assert [client.entry(entry.id).status for entry in (first, second, third)] == ["rejected", "unsure", "proposal"]


def test_editing_a_crossing(tab, client):
    tab.choose(client.entries[0])
    proposed = tab.entry
    tab.drag(proposed.start, proposed.start - 200)
    assert tab.entry.start == pytest.approx(proposed.start - 200, abs=5) and tab.entry.status == "corrected"
    tab.type("t", iso(proposed.start - 100)[11:])
    tab.press("2", "r", "r", "Shift+R", "q", "0")
    assert (tab.entry.start, tab.entry.stop) == (proposed.start - 101, proposed.stop + 12)
    tab.type("t", "noon")
    tab.says("#notice", "Write a time like")
    tab.press("t", "Escape")

    tab.press("b")
    tab.says("#conflict", "this one ends in the magnetosphere, but the magnetopause in")
    tab.press("b", "s")
    tab.says("#counter", "7 of 9 left")
    tab.page.keyboard.press("m")
    tab.answer("Merge")
    tab.says("#conflict", "From the solar wind to the magnetosheath")
    assert tab.entry.agrees_with(proposed.changed(start=proposed.start - 101, stop=proposed.stop + 12))

    tab.type("i", MARKUP)
    assert client.look()[0].note == MARKUP and not tab.page.locator("img[src=x]").count()
    tab.press("p")
    assert len(client.look()) == 9 and tab.entry.is_as_proposed and tab.entry.status == "proposal"


def test_what_is_done_while_the_server_is_slow_is_stored_in_its_order(tab, served, client):
    proposed, keyboard = tab.entry, tab.page.keyboard
    other = next(entry for entry in client.entries if entry.id != proposed.id)
    with served._session.review.lock:
        keyboard.type("1q0t")
        keyboard.press("Tab")
        keyboard.type(f"{iso(proposed.stop + 5)}\nilate\nu")
        tab.page.locator(f".row[data-entry='{other.id}']").click()
    tab.settle()
    client.look()
    stored = client.entry(proposed.id)
    assert (stored.start, stored.stop) == (proposed.start - 1, proposed.stop + 5)
    assert (stored.note, stored.status) == ("late", "unsure") and tab.entry == other


def test_adding_a_crossing_and_marking_a_stretch_with_none(tab, client):
    pause = client.entries[1]
    tab.page.locator(f".row[data-entry='{pause.id}']").click()
    tab.press("x")
    tab.says("#conflict", "cannot be")
    tab.type("g", iso(pause.start))
    tab.page.keyboard.down("Shift")
    tab.drag(pause.start - 200, pause.start - 50)
    tab.page.keyboard.up("Shift")
    tab.press("c")
    assert (tab.entry.status, tab.entry.kind) == ("added", pause.kind)
    assert (tab.entry.start, tab.entry.stop) == pytest.approx((pause.start - 200, pause.start - 50), abs=10)

    tab.type("g", iso(START + 950))
    tab.press("n")
    assert tab.entry.region == Region.IMF and (tab.entry.start, tab.entry.stop) == pytest.approx(tab.view, abs=1)
    with tab.page.expect_download() as download:
        tab.page.keyboard.press("Control+s")
        tab.answer("CSV")
    assert pl.read_csv(download.value.path())["status"][:4].to_list() == [
        "no_crossing",
        "proposal",
        "added",
        "rejected",
    ]


def test_a_reload_a_second_tab_a_full_disk_and_a_dead_server_lose_nothing_in_silence(tab, served):
    tab.press("a", "j")
    shown = tab.entry
    tab.page.reload()
    tab.settle()
    tab.says("#counter", "7 of 8 left")
    assert tab.entry == shown

    tab.page.keyboard.press("i")
    tab.page.keyboard.type("mine")
    (other := Client(served.url)).decide("note", shown, note="theirs")
    tab.press("Enter")
    tab.says("#alarm", "in another tab")
    assert tab.entry.note == "theirs" and tab.page.input_value("#note") == "mine"
    tab.press("i", "Escape")
    other.decide("reject", shown)
    tab.says("#status", "Rejected")

    served._session.review.file._database.execute("PRAGMA query_only = ON")
    tab.press("a")
    tab.says("#alarm", "cannot be written")
    assert (tab.entry.id, tab.entry.status) == (shown.id, "rejected")
    served._session.review.file._database.execute("PRAGMA query_only = OFF")
    served.stop()
    tab.press("a")
    tab.says("#alarm", "may or may not be saved")


def test_a_decision_whose_answer_is_lost_is_told_as_it_turned_out(tab, client):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    tab.page.route("**/decide", lose_the_answer, times=1)
    tab.press("a")
    tab.says("#notice", "saved after all")
    expect(tab.page.locator("#alarm")).to_be_hidden()
    tab.page.route("**/decide", lambda route: route.abort(), times=1)
    tab.press("x")
    tab.says("#alarm", "Not saved")
    assert client.look() and client.entry(tab.entry.id).status == "accepted"


def test_another_tab_neither_undoes_this_ones_edit_nor_takes_its_note(tab, served, client):
    inbound, outbound = client.entries[1:3]
    tab.choose(outbound)
    tab.press("w")
    client.look()
    client.decide("accept", client.entries[0])
    tab.says("#counter", "6 of 8 left")
    tab.press("z", "z")
    tab.says("#notice", "nothing to undo")
    assert [entry.status for entry in client.look()[:3]] == ["accepted", "proposal", "proposal"]

    tab.page.keyboard.type("ihalf a ")
    client.decide("merge", inbound)
    tab.says("#alarm", "Your note is not saved")
    tab.page.keyboard.type("thought\n")
    tab.settle()
    assert tab.page.input_value("#note") == "half a thought" and not any(entry.note for entry in client.look())
    tab.choose(inbound)
    tab.press("a")
    tab.says("#notice", "Your note is not saved")
    tab.press("i", "Enter")
    assert client.look()[1].note == "half a thought"


def test_typed_times_are_saved_together_and_a_mistyped_one_is_never_confirmed(tab, client):
    shock, keyboard = client.entries[0], tab.page.keyboard
    tab.choose(shock)
    for start, stop in ((iso(shock.stop + 60), "25:61"), ("noon", iso(shock.stop + 120))):
        keyboard.type(f"t{start}")
        keyboard.press("Tab")
        keyboard.type(f"{stop}\na")
        tab.press("a")
        tab.says("#notice", "is not saved")
        assert client.look()[0] == shock
        tab.press("Escape")
    keyboard.type(f"t{iso(shock.stop + 60)}")
    keyboard.press("Tab")
    keyboard.type(f"{iso(shock.stop + 120)}\n")
    tab.settle()
    assert (tab.entry.start, tab.entry.stop) == (shock.stop + 60, shock.stop + 120)


def test_going_to_a_time_leaves_no_crossing_chosen_off_the_screen(tab, client):
    shock, _, pause, *_ = client.entries
    tab.choose(shock)
    tab.type("g", f"2013-108T{iso(pause.start)[11:]}+00:00")
    tab.type("i", "here")
    tab.type("g", iso(START + 100))
    tab.type("i", "nowhere")
    assert {entry.id: entry.note for entry in client.look() if entry.note} == {pause.id: "here"}
    tab.press("Escape")

    noon = at("2013-04-18T12:00:00")
    for text in (
        "2013-108 12:00",
        "2013:108:12:00:00",
        "2013/04/18 14:30 +02:30",
        "12:00:00.2Z",
        "2013-04-18T12:00+0000",
    ):
        assert tab.module("time", f"parseTime('{text}', {START})") == noon, text
    for text in ("2013-366", "2013-02-30", "2013-000", "24:00", "2013-1081"):
        assert tab.module("time", f"parseTime('{text}', {START})") is None, text


def test_nothing_is_merged_rejected_or_confirmed_unasked(tab, client):
    before = client.entries
    tab.choose(before[1])
    tab.page.keyboard.press("m")
    tab.says("#confirm", f"magnetopause out at {iso(before[2].start).replace('T', ' ')}")
    tab.answer("Cancel")
    tab.press(*"-" * 7)
    tab.page.keyboard.press("n")
    tab.says("#confirm", "rejects the 8 crossings")
    tab.answer("Cancel")
    assert client.look() == before

    tab.choose(before[0])
    tab.page.get_by_role("button", name="Accept").dblclick(delay=60)
    tab.settle()
    tab.choose(before[3])
    tab.press("x")
    tab.choose(before[3])
    tab.press("w")
    tab.says("#notice", "is rejected")
    assert [entry.status for entry in client.look()] == [
        "accepted",
        "proposal",
        "proposal",
        "rejected",
        *["proposal"] * 4,
    ]


def test_passages_are_added_dragged_and_removed(tab, client):
    shock = client.decide("move", client.entries[0], start=client.entries[0].start, stop=client.entries[0].start + 400)
    shock = client.decide("passages", shock, passages=[shock.start + 20])
    tab.choose(shock)
    tab.page.mouse.move(*tab.point_at(shock.start + 200))
    tab.press("]")
    assert tab.entry.passages == pytest.approx([shock.start + 20, shock.start + 190, shock.start + 210], abs=3)
    tab.page.locator(".passage").last.hover()
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.point_at(shock.start + 300), steps=3)
    tab.page.mouse.up()
    tab.settle()
    assert tab.entry.passages[2] == pytest.approx(shock.start + 300, abs=3)
    tab.press("[")
    assert client.look()[0].passages == (shock.start + 20,)


@pytest.mark.parametrize("size", [(800, 600), (1024, 600)])
def test_a_small_screen_keeps_the_list_the_panels_and_the_verdicts(tab, size):
    try:
        tab.page.set_viewport_size({"width": size[0], "height": size[1]})
        for part in (".row[aria-selected=true]", "#magnitude", "#components", "#probabilities", "button.accept"):
            expect(tab.page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=5_000)
        assert min(tab.page.locator(part).bounding_box()["height"] for part in ("#magnitude", "#components")) >= 80
    finally:
        tab.page.set_viewport_size(SCREEN)


def test_finish_says_what_is_where(tab, served):
    tab.press("a", "a", "x")
    tab.page.locator("header").get_by_role("button", name="Finish").click()
    tab.page.get_by_role("dialog").get_by_role("button", name="Finish").click()
    for words in ("2 are confirmed, 1 rejected", str(served.out), str(served.decisions)):
        tab.says("#ending", words)
    served.wait()
    assert pl.read_csv(served.out)["status"].to_list().count("accepted") == 2
