"""The export, in the commands that take a list."""

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from freddie_core.regions import UNKNOWN, Region
from freddie_core.store import Store
from helpers import SHORT_PERIOD, START


def labels_from(listed, measurements, tmp_path):
    fc.prepare(measurements, labels=listed, out=tmp_path / "store.h5", faults="mask")
    store, labels = Store(tmp_path / "store.h5"), np.full(2 * SHORT_PERIOD, UNKNOWN)
    for orbit in store.orbits:
        labels[orbit.start - START : orbit.stop - START] = store.labels_of(orbit)
    return labels


@pytest.fixture
def half_done(client):
    """The first two crossings are confirmed, and a later one each is unsure and rejected."""
    shock, pause, _, _, doubtful, _, _, wrong = client.entries
    client.decide("move", shock, start=shock.start - 100, stop=shock.stop)
    client.decide("note", client.decide("accept", pause), note='=HYPERLINK("x"), <b>\N{DEGREE SIGN}')
    client.decide("unsure", doubtful)
    client.decide("reject", wrong)
    return client.entries


@pytest.mark.parametrize("ending", [".csv", ".xml"])
def test_only_reviewed_time_is_a_label_and_a_rejected_row_is_no_crossing(
    served, half_done, measurements, prediction, tmp_path, ending
):
    shock, pause, *_ = half_done
    path = served.export(tmp_path / f"reviewed{ending}")
    expected = np.full(2 * SHORT_PERIOD, UNKNOWN)
    edges = np.array([shock.start - 300, shock.start, shock.stop, pause.start, pause.stop, pause.stop + 400]) - START
    expected[edges[0] : edges[-1]] = np.repeat(list(Region), np.diff(edges))
    np.testing.assert_array_equal(labels_from(path, measurements, tmp_path), expected)

    statuses = fc.describe(path, measurements).table["status"].to_list()
    assert statuses == ["corrected", "accepted", "proposal", "proposal", "unsure", "proposal", "proposal"]
    judged, judging = fc.compare(path, prediction).to_dict(), fc.compare(prediction, path).to_dict()
    assert judged["SK_events"] == {"paired": 3, "missed": 1, "false": 0}
    assert judging["SK_events"] == {"paired": 1, "missed": 0, "false": 1}
    assert judging["MP_events"] == {"paired": 1, "missed": 0, "false": 0}


def test_a_fit_takes_the_export_without_its_rejected_rows(served, half_done, tmp_path):
    fitted = fc.fit(served.export(tmp_path / "reviewed.csv")).to_dict()
    assert (fitted["SK"]["crossings"], fitted["MP"]["crossings"]) == (3, 4)


def test_a_note_stays_text_in_a_spreadsheet(served, half_done, tmp_path):
    table = pl.read_csv(served.export(tmp_path / "confirmed.csv", confirmed_only=True))
    assert table["note"].to_list() == [None, "'" + half_done[1].note]


def test_a_status_column_alone_keeps_proposals_from_becoming_labels(served, half_done, measurements, tmp_path):
    shock, pause, *_ = half_done
    bare = served.crossings.select("start", "stop", "boundary", "direction", "status")
    labels = labels_from(bare, measurements, tmp_path)
    assert labels[(shock.stop + pause.start) // 2 - START] == Region.MSh
    assert labels[pause.start - START] == Region.MP and (labels[pause.stop - START :] == UNKNOWN).all()


def test_an_export_with_only_rejections_judges(served, client, prediction, tmp_path):
    client.decide("reject", client.entries[0])
    judged = fc.compare(prediction, served.export(tmp_path / "reviewed.csv")).to_dict()
    assert judged["SK_events"] == {"paired": 0, "missed": 0, "false": 1}


def test_a_review_without_decisions_gives_no_labels(served, measurements, prediction):
    with pytest.raises(fc.InputError, match="a proposal is no label"):
        fc.prepare(measurements, labels=served)
    with pytest.raises(fc.InputError, match="cannot judge"):
        fc.compare(prediction, served)
    assert fc.compare(served, prediction).to_dict()["SK_events"]["paired"] == 4
