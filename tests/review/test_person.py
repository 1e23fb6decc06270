"""A person as the oracle of active learning, on the four consecutive orbits."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from browsing import watched_page
from freddie_core.catalogue import labels_of
from freddie_core.clock import iso
from freddie_core.io.catalogues import read_catalogue
from freddie_core.regions import UNKNOWN
from helpers import SHORT_PERIOD, START, at, recorded_runs
from reviewer import Client, Tab

PERSON = ["al", "--oracle", "person", "--json"]


@pytest.fixture
def unlabelled(orbit_files):
    fc.prepare(orbit_files[0])


def labels_at(path, entry):
    return labels_of(read_catalogue(Path(path)).stays, entry.start, entry.stop)


def test_rounds_go_by_in_the_page_and_an_earlier_answer_can_be_changed(unlabelled):
    run = fc.al(oracle="person", unit="crossing", schedule="constant:2", max_crossings=4)
    with fc.review(no_browser=True) as served, watched_page("http://127.0.0.1:") as page:
        client, tab = Client(served.url), Tab(page, served.url)
        assert iso(tab.entry.start) in run.asked
        first = tab.entry
        tab.press("a", "u", "u")
        tab.says("#remarks", "Round 1: 1 of 2 crossings")
        tab.press("a")
        tab.says("#remarks", "Round 2: 0 of 2")
        tab.choose(first)
        tab.type("t", iso(first.start - 20))
        tab.press("a", "a", "a")
        tab.says("#remarks", "all the labels that this run asks for")
        unsure = [entry for entry in client.look() if entry.status == "unsure"]
        page.locator("header").get_by_role("button", name="Finish").click()
        page.get_by_role("dialog").get_by_role("button", name="Finish").click()
        for words in ("4 crossings, in 2 rounds", "labels.csv", "round-2.safetensors"):
            tab.says("#ending", words)
        served.wait()
    done = fc.al(run, resume=True)
    assert done.review is None and done.rounds["crossings"].to_list() == [2, 4] and len(done.skipped) == 2
    assert (labels_at(done.labels, first.changed(start=first.start - 20)) == first.region).all()
    assert all((labels_at(done.labels, entry) == UNKNOWN).all() for entry in unsure)
    assert sorted(one.data.params.get("round", "") for one in recorded_runs("al")) == ["", "1", "2"]
    with fc.review(done, no_browser=True) as again:
        assert again.statuses["corrected"] == 1


def test_the_file_of_the_next_orbits_is_answered_until_none_is_left(freddie, unlabelled):
    result = freddie(*PERSON, "--schedule", "constant:2").json
    assert freddie(*PERSON, "--schedule", "constant:2").json["folder"] == result["folder"]
    assert freddie("al", "--resume", "--json").json["runs"][0]["rounds"] == []
    asked = []
    while result["review"]:
        rows = pl.read_csv(result["review"], infer_schema=False)
        assert len(rows) == 8 and len(result["asked"]) == 2
        rows.with_columns(status=pl.lit("ok")).write_csv(result["review"], separator=";")
        asked.append(result["asked"])
        result = freddie("al", "--resume", "--json").json
    (learner,) = result["runs"]
    assert [(row["orbits"], row["added"]) for row in learner["rounds"]] == [(2, asked[0]), (4, asked[1])]
    assert learner["stopped_by"] == "pool" and len(read_catalogue(Path(result["labels"])).crossings) == 16


def test_a_crossing_that_reaches_past_its_orbit_is_edited_and_kept_whole(freddie, unlabelled):
    result = freddie(*PERSON).json
    end = next(time for time in map(at, result["asked"]) if time > START + SHORT_PERIOD // 2)
    with fc.review(no_browser=True) as served:
        client = Client(served.url)
        shock = max((entry for entry in client.entries if entry.stop < end), key=lambda entry: entry.start)
        shock = client.decide("move", shock, start=shock.start, stop=end + 60)
    np.testing.assert_array_equal(labels_at(Path(result["folder"], "labels.csv"), shock), shock.region)


def test_a_partly_labelled_store_gives_the_first_round_and_is_not_asked_about(freddie, orbit_files, tmp_path):
    (tmp_path / "known.csv").write_text("\n".join(orbit_files[1].read_text().splitlines()[:10]))
    fc.prepare(orbit_files[0], labels=tmp_path / "known.csv")
    result = freddie("al", "--oracle", "person", "--arch", "mlp", "--steps", 2, "--schedule", "double", "--json").json
    (row,) = result["runs"][0]["rounds"]
    assert row["added"] == [iso(START)] and fc.inspect(row["model"]).arch == "mlp"
    assert len(result["asked"]) == 1 and result["asked"] != [iso(START)]
