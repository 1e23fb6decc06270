"""The model learns behind the decisions of a person who draws every crossing wider than it does."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import freddie_core as fc
from browsing import watched_page
from freddie_core import registry
from freddie_core.catalogue import Crossing
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model
from helpers import SHORT_PERIOD, orbit_table, part
from reviewer import Client, Tab

WIDER = 90


@pytest.fixture(scope="module")
def prediction():
    return fc.predict(orbit_table(part(0, 4 * SHORT_PERIOD)))


@pytest.fixture
def served(prediction):
    with fc.review(prediction, steps=1, no_browser=True) as review:
        yield review


def widen(client, entries):
    for entry in entries:
        client.decide("move", entry, start=entry.start - WIDER, stop=entry.stop + WIDER)


def test_the_rest_improve_but_not_while_they_are_on_a_screen(served, prediction):
    client = Client(served.url)
    first, watched = client.entries, client.entries[-1]
    assert "too early" in client.state["learning"]["verdict"] and served.model is None
    widen(client, first[:10])
    decided, client.views = client.entries[:10], [(watched.start, watched.stop)]
    renewed = client.wait_for_learning()
    assert "helps" in client.state["learning"]["verdict"]
    assert renewed[:10] == decided and client.entry(watched.id) == watched

    client.views = []
    client.wait_for_learning()
    rest = [(client.entry(old.id), old) for old in first[10:]]
    assert np.median([(new.stop - new.start) - (old.stop - old.start) for new, old in rest]) > WIDER / 2
    assert all(
        new.change == "moved" and new.first.agrees_with(old) for new, old in rest if not new.agrees_with(old, 10)
    )
    assert {new.proposed.model_version for new, _ in rest} == {load_model(served.model).version}
    assert sorted(client.state["wanted"]) == sorted(new.id for new, _ in rest)

    for _ in range(10):
        client.look()
        client.decide("undo")
    client.wait_for_learning()
    assert all(client.entry(old.id).agrees_with(old, 10) and not client.entry(old.id).change for old in first)
    assert served.model is None


def test_decisions_that_teach_nothing_leave_the_model_as_it_was(served):
    client = Client(served.url, views=[])
    before = client.entries
    for entry in before[:3]:
        client.decide("unsure", entry)
    assert client.wait_for_learning()[3:] == before[3:] and served.model is None


def test_a_failure_to_learn_is_told_and_costs_no_decision(served, monkeypatch):
    def fail(*_, **__):
        raise fc.InputError("no room")

    client = Client(served.url)
    monkeypatch.setattr(Model, "adapt", fail)
    client.decide("accept", client.entries[0])
    with pytest.raises(AssertionError):
        client.wait_for_learning()
    assert "no room" in client.state["learning"]["error"] and client.entries[0].status == "accepted"


def test_the_page_marks_and_filters_what_moved_came_and_went(served, monkeypatch):
    def with_others(model, *arguments, within, **options):
        """The last crossing lies elsewhere."""
        found = detect(model, *arguments, within=within, **options)
        far = [Crossing(last.start + 3_000, last.stop + 3_000, last.region, last.inbound)]
        kept = [crossing for crossing in found.crossings if crossing.middle < last.start - 200]
        return replace(found, crossings=kept + far * any(start <= far[0].start < stop for start, stop in within))

    client, detect = Client(served.url), Model.detect
    last = client.entries[-1]
    monkeypatch.setattr(Model, "detect", with_others)
    widen(client, client.entries[:10])
    with watched_page("http://127.0.0.1:") as page:
        tab = Tab(page, served.url)
        tab.choose(client.entries[10])
        shown, client.views = tab.entry, []
        client.wait_for_learning()
        tab.says("#verdict", "Learning helps")
        tab.says("#changes", "1 came")
        assert tab.entry == shown
        page.get_by_role("button", name="1 went").click()
        tab.says("#status", "Withdrawn since learning")
        expect(page.locator(".row")).to_have_count(1)
        assert tab.entry.agrees_with(last) and len(served.crossings) == 16
        tab.press("a")
        assert served.statuses["accepted"] == 1
        page.select_option("#show", "moved")
        tab.says("#status", "Moved by learning")
        assert set(page.locator(".row .sign").all_inner_texts()) == {"\N{LEFT RIGHT ARROW}"}


def test_the_acquisition_function_orders_the_queue(prediction, own_registry, tmp_path):
    (plugin := tmp_path / "latest.py").write_text(
        "from freddie_core import hookimpl\n"
        "from freddie_core.contracts import Acquisition\n"
        "@hookimpl\n"
        "def register_acquisitions():\n"
        "    return [Acquisition(name='latest', summary='', score=lambda pool: list(pool.orbits))]\n"
    )
    registry.load_file(plugin)
    with fc.review(prediction, acquisition="latest", no_browser=True) as served:
        client = Client(served.url)
        assert client.state["wanted"] == [entry.id for entry in reversed(client.entries)]
