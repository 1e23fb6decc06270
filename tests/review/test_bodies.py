"""The page at other bodies: with plasma, without a position or a shock, and on real data of Earth."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import freddie_core as fc
from browsing import watched_page
from freddie_core.clock import iso
from freddie_core.contracts import Region
from helpers import START
from reviewer import Client, Tab


@pytest.fixture(scope="module")
def page():
    with watched_page("http://127.0.0.1:") as own:
        yield own


def test_plasma_is_drawn_and_a_body_has_only_its_own_boundaries(page, measurements):
    table = measurements.head(9_000).select(pl.nth(0, 4, 5, 6), density=pl.lit(4.0), speed=pl.lit(140.0))
    table = table.rename({name: name.replace("MSO", "GPhiO").replace("mso", "gphio") for name in table.columns})
    with fc.review(table, planet="ganymede", no_browser=True) as served:
        client, tab = Client(served.url), Tab(page, served.url)
        assert set(tab.module("panels", "panels.density.rows[1]")) - {None} == {4}
        assert set(tab.module("panels", "panels.speed.rows[1]")) - {None} == {140}
        assert "bow shock" not in page.locator("body").inner_text()
        for entry in client.entries:
            client.decide("reject", entry)
        tab.type("g", iso(START + 1_000))
        tab.press("c")
        assert (tab.entry.region, tab.entry.position) == (Region.MP, None)
        expect(page.locator("#change-region")).to_be_disabled()
        client.look()
        assert "has no bow shock" in client.refusal("retype", tab.entry, region=1, inbound=True, graze=False)


def test_nothing_is_done_unmeant_on_real_data_of_earth(page, real_data):
    with fc.review(real_data.parent / "earth" / "cluster_2020.csv.gz", no_browser=True) as served:
        client, tab = Client(served.url), Tab(page, served.url)
        track, before = served._session.review.track, client.entries
        alike = [(a, b) for a, b in pairwise(before) if a.region == b.region]
        first, second = next((a, b) for a, b in alike if track.is_unbroken(a.stop, b.start) and b.start - a.stop > 600)
        tab.choose(first)
        page.keyboard.press("m")
        tab.answer("Merge")
        assert tab.entry.stop == second.stop
        tab.press("p")
        assert [entry.changed(revision=0) for entry in client.look()] == [entry.changed(revision=0) for entry in before]

        page.keyboard.type(f"t{iso(first.stop + 60)}")
        page.keyboard.press("Tab")
        page.keyboard.type(f"{iso(first.stop + 300)}\n")
        tab.press("u", "z", "2", "r")
        assert (tab.entry.start, tab.entry.stop) == (first.stop + 60, first.stop + 300 + track.tick)

        last = before[-1]
        tab.type("g", f"{np.datetime64(last.middle, 's').item():%Y-%jT%H:%M:%S}+00:00")
        tab.type("i", "here")
        page.get_by_role("button", name="Reject").dblclick(delay=60)
        tab.settle()
        assert [(e.id, e.note) for e in client.look() if e.status == "rejected"] == [(last.id, "here")]

        tab.choose(second)
        tab.press("-", "-")
        page.keyboard.press("n")
        tab.says("#confirm", "That rejects")
        tab.answer("Cancel")
        assert client.look() and client.entry(second.id).status == "proposal"
