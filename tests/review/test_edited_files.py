"""A catalogue that was edited by hand flows back into its review."""

import polars as pl
import pytest

import freddie_core as fc
from freddie_core.clock import iso
from helpers import START
from reviewer import Client


def edit(path, change, **style):
    rows = pl.read_csv(path, infer_schema=False).to_dicts()
    change(rows)
    pl.DataFrame(rows, dict.fromkeys(rows[0], pl.String)).write_csv(path, **style)


def statuses(served):
    return served.crossings["status"].to_list()


@pytest.fixture
def files(measurements, tmp_path):
    measurements.write_csv(tmp_path / "orbits.csv")
    return tmp_path / "orbits.csv"


@pytest.fixture
def exported(files, tmp_path):
    """With its first crossing accepted; and the entries."""
    with fc.review(files, out=tmp_path / "reviewed.csv", reviewer="first", no_browser=True) as served:
        client = Client(served.url)
        client.decide("accept", client.entries[0])
    return served.out, client.entries


@pytest.mark.parametrize("style", [{}, {"separator": ";", "include_bom": True, "line_terminator": "\r\n"}])
def test_each_kind_of_edit_becomes_a_decision_once(exported, tmp_path, style):
    path, entries = exported

    def change(rows):
        rows[0]["status"] = "proposal"
        rows[1]["start"] = iso(entries[1].start - 30)
        rows[2]["status"] = "OK"
        rows[3] |= {"status": "unsure", "note": "weak"}
        del rows[4]
        rows.append({"start": iso(START + 100), "stop": iso(START + 160), "boundary": "SK", "direction": "out"})

    edit(path := path.rename(tmp_path / "elsewhere.csv"), change, **style)
    expected = ["added", "proposal", "corrected", "accepted", "unsure", "rejected", *["proposal"] * 3]
    with fc.review(path, out=tmp_path / "other.csv", reviewer="second", no_browser=True) as served:
        client = Client(served.url)
        assert (served.taken_in, statuses(served)) == (6, expected)
        assert client.entry(entries[1].id).start == entries[1].start - 30
        assert (client.entry(entries[3].id).note, client.entry(entries[3].id).decided_by) == ("weak", "second")
        client.decide("undo")
        assert statuses(served) == ["accepted", *["proposal"] * 7]
    with fc.review(path, no_browser=True) as again:
        assert again.taken_in == 0 and again.out == path


def test_what_was_decided_in_the_page_since_the_export_stays(exported, files):
    path, entries = exported
    with fc.review(files, no_browser=True) as served:
        client = Client(served.url)
        client.decide("move", entries[0], start=entries[0].start - 9, stop=entries[0].stop)
        client.decide("reject", entries[1])
    edit(path, lambda rows: rows[0].update(stop=iso(entries[0].stop + 5)))
    with fc.review(path, no_browser=True) as served:
        first, second, *_ = Client(served.url).entries
    assert (first.start, first.stop, second.status) == (entries[0].start - 9, entries[0].stop + 5, "rejected")


def test_the_same_command_takes_in_what_was_edited_in_its_output(exported, files):
    edit(exported[0], lambda rows: rows[1].update(status="rejected"))
    with fc.review(files, out=exported[0], no_browser=True) as served:
        pass
    assert pl.read_csv(served.out)["status"][:3].to_list() == ["accepted", "rejected", "proposal"]


def test_rows_that_an_export_left_out_are_not_taken_as_deleted(exported, files, tmp_path):
    with fc.review(files, no_browser=True) as served:
        path = served.export(tmp_path / "confirmed.xml", confirmed_only=True)
    with fc.review(path, no_browser=True) as served:
        assert statuses(served) == ["accepted", *["proposal"] * 7] and served.out != path


@pytest.mark.parametrize(
    ("cause", "cells"),
    [("overlaps", {"stop": iso(START + 20_000)}), ("run only from", {"start": "2012-01-01T00:00:00"})],
)
def test_a_slip_is_refused_and_changes_nothing(exported, files, cause, cells):
    path, _ = exported
    edit(path, lambda rows: (rows[0].update(cells), rows[7].update(status="rejected")))
    edited = path.read_text()
    with pytest.raises(fc.InputError, match=cause):
        fc.review(path, no_browser=True)
    with fc.review(files, no_browser=True) as served:
        assert "rejected" not in served.statuses and path.read_text() == edited


def test_an_edited_prediction_flows_back_too(files, tmp_path):
    fc.predict(files, out=(path := tmp_path / "crossings.csv"))
    edit(path, lambda rows: (rows.pop(), rows[1].update(direction="out")))
    with fc.review(path, no_browser=True) as served:
        assert statuses(served) == ["proposal", "corrected", *["proposal"] * 5, "rejected"]


def test_the_export_of_another_workspace_needs_its_measurements(exported, files, tmp_path, monkeypatch):
    monkeypatch.setenv("FREDDIE_HOME", str(tmp_path / "another"))
    with pytest.raises(fc.InputError, match="measurements too"):
        fc.review(exported[0], no_browser=True)
    with fc.review([exported[0], files], reviewer="second", no_browser=True) as served:
        assert served.crossings["decided_by"].to_list() == ["first", *[None] * 7]
