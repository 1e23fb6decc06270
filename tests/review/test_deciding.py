"""What each decision does, through the real server."""

import random
from itertools import pairwise

import numpy as np
import pytest

import freddie_core as fc
from freddie_core.catalogue import labels_of
from freddie_core.contracts import Region
from freddie_core.io.catalogues import read_catalogue
from helpers import SHORT_PERIOD, START, mission, orbit_table, part, without
from reviewer import Client

ACTIONS = ["accept", "accept", "reject", "unsure", "reset", "move", "retype", "split", "merge", "add", "no_crossing"]


def content(entries):
    return [entry.model_dump(exclude={"revision"}) for entry in entries]


def conflicts(standing):
    return [[a.id, b.id] for a, b in pairwise(standing) if a.after != b.before]


def test_a_moved_edge_renews_the_position_and_keeps_the_proposal(client):
    first = client.entries[0]
    moved = client.decide("move", first, start=first.start - 600, stop=first.stop)
    assert (moved.status, moved.proposed) == ("corrected", first.proposed)
    true_position = mission()[0].values[(moved.start + moved.stop) // 2 - START, :3]
    assert moved.position == pytest.approx(true_position, abs=0.1) and moved.decided_by == "first"
    assert client.decide("move", moved, start=first.start, stop=first.stop).status == "accepted"
    assert content([client.decide("reset", first)]) == content([first])


def test_what_cannot_be_done_is_refused_by_its_cause(client):
    shock, pause = client.entries[:2]
    assert "must come after" in client.refusal("move", shock, start=shock.stop, stop=shock.start)
    assert "would overlap the magnetopause in" in client.refusal("move", shock, start=shock.start, stop=pause.start + 1)
    assert "run only from" in client.refusal("move", shock, start=START - 5, stop=shock.stop)
    assert "nothing was measured" in client.refusal("add", start=START - 900, stop=START - 800)
    assert "same boundary" in client.refusal("merge", shock)
    assert "inside a crossing" in client.refusal("split", shock, start=shock.start, stop=shock.stop)
    assert "nothing to undo" in client.refusal("undo")
    assert "note" in client.refusal("note", shock, note="x" * 2_001)
    assert {entry.status for entry in client.look()} == {"proposal"}


def test_a_split_and_a_merge_keep_the_order_of_regions(client):
    shock = client.entries[0]
    shock = client.decide("move", shock, start=shock.start, stop=shock.start + 300)
    first = client.decide("split", shock, start=shock.start + 100, stop=shock.start + 200)
    second = client.entries[1]
    assert (first.before, first.after, second.before, second.after) == (0, 0, 0, 2) and not client.state["conflicts"]
    merged = client.decide("merge", first)
    assert (merged.start, merged.stop, merged.kind) == (shock.start, shock.stop, shock.kind)
    assert len(client.entries) == 8


def test_no_edit_confirms_what_is_unsure_or_revives_what_is_rejected(client):
    shock, pause = client.entries[:2]
    shock = client.decide("move", client.decide("unsure", shock), start=shock.start, stop=shock.start + 300)
    client.decide("split", shock, start=shock.start + 100, stop=shock.start + 200)
    assert [entry.status for entry in client.entries[:2]] == ["unsure", "unsure"]
    client.decide("accept", client.entries[0])
    assert client.decide("merge", client.entries[0]).status == "unsure"
    client.decide("reject", pause)
    assert "is rejected" in client.refusal("move", pause, start=pause.start - 1, stop=pause.stop)
    assert "is rejected" in client.refusal("retype", pause, region=1, inbound=True, graze=False)


def test_going_back_to_the_proposal_brings_back_what_was_merged(client):
    inbound, outbound = client.entries[1:3]
    outbound = client.decide("note", client.decide("accept", outbound), note="clear")
    merged = client.decide("merge", inbound)
    assert (merged.graze, merged.note, merged.passages) == (True, "clear", inbound.passages + outbound.passages)
    client.decide("reset", merged)
    assert content(client.entries[1:3]) == content([inbound, outbound])


def test_nothing_is_merged_across_a_gap():
    with fc.review(orbit_table(without(part(0, 2 * SHORT_PERIOD), slice(20_000, 23_000))), no_browser=True) as served:
        client = Client(served.url)
        assert "a gap lies between" in client.refusal("merge", client.entries[3])


def test_passages_are_corrected_stay_inside_their_crossing_and_are_exported(client, served):
    shock = client.entries[0]
    shock = client.decide("move", shock, start=shock.start, stop=shock.start + 300)
    times = [shock.start + seconds for seconds in (10, 100, 200, 290)]
    assert "odd number" in client.refusal("passages", shock, passages=times)
    assert "inside their crossing" in client.refusal("passages", shock, passages=[shock.stop])
    assert client.decide("passages", shock, passages=times[:3]).passages == tuple(times[:3])
    rows = served.passages.head(3)
    assert rows["time"].dt.epoch("s").to_list() == times[:3]
    assert rows.select("direction", "status").rows() == [("in", "corrected"), ("out", "corrected"), ("in", "corrected")]
    assert client.decide("move", shock, start=shock.start + 150, stop=shock.stop).passages == (times[2],)


def test_a_missing_crossing_is_pointed_out_and_an_added_one_fits_in(client):
    shock, pause, later = client.entries[:3]
    client.decide("reject", pause)
    assert client.state["conflicts"] == [[shock.id, later.id]]
    added = client.decide("add", start=pause.start + 5, stop=pause.stop + 5)
    assert (added.status, added.kind) == ("added", pause.kind) and not client.state["conflicts"]


def test_a_stretch_with_no_crossing_rejects_proposals_but_never_what_was_confirmed(client):
    shock = client.decide("accept", client.entries[0])
    span = {"start": shock.start - 1_500, "stop": shock.stop + 10}
    assert "reject it first" in client.refusal("no_crossing", **span)
    client.decide("reset", shock)
    stretch = client.decide("no_crossing", **span)
    assert stretch.region == Region.IMF and client.entry(shock.id).status == "rejected"


def test_a_view_that_begins_before_the_data_is_marked_from_where_that_begins(client):
    stretch = client.decide("no_crossing", start=START - 500, stop=START + 500)
    assert (stretch.start, stretch.stop) == (START, START + 500)


def test_any_decisions_export_their_labels_and_can_be_undone_and_redone(client, served, tmp_path):
    chance, states = random.Random(0), [content(client.entries)]
    for _ in range(70):
        entry = chance.choice(client.entries)
        start = chance.choice([entry.start + chance.randrange(-300, 60), START + chance.randrange(2 * SHORT_PERIOD)])
        span = {"start": start, "stop": start + chance.choice([5, 200, 2_000])}
        kind = {"region": chance.randrange(5), "inbound": chance.random() < 0.5, "graze": chance.random() < 0.3}
        action = chance.choice(ACTIONS)
        response = client.send(action, entry, **span, **kind)
        assert response.status_code in (200, 400)
        if response.is_success:
            states.append(content(client.look()))
            standing = [entry for entry in client.entries if entry.stands]
            assert all(a.stop <= b.start for a, b in pairwise(standing))
            for crossing in (entry for entry in standing if entry.is_crossing):
                assert crossing.start <= min(crossing.passages) <= max(crossing.passages) < crossing.stop
                assert len(crossing.passages) % 2 != crossing.graze
            assert client.state["conflicts"] == conflicts(standing)
    assert len(states) > 30
    expected = labels_of(served._session.review.lineup.vouched_stays(), START, START + 2 * SHORT_PERIOD)
    for name in ("reviewed.csv", "reviewed.xml"):
        listed = read_catalogue(served.export(tmp_path / name))
        np.testing.assert_array_equal(labels_of(listed.reviewed, START, START + 2 * SHORT_PERIOD), expected)
    for way, passed in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in passed:
            client.decide(way)
            assert content(client.entries) == state
            standing = [entry for entry in client.entries if entry.stands]
            assert client.state["conflicts"] == conflicts(standing)


def test_a_wide_view_keeps_every_extreme_and_a_narrow_one_has_each_sample(client):
    field = mission()[0].values[: 2 * SHORT_PERIOD, 3:6]
    wide = client.field(START, START + 2 * SHORT_PERIOD, 100)[2:]
    assert wide.shape[1] < 210
    np.testing.assert_allclose([np.nanmin(wide, 1), np.nanmax(wide, 1)], [field.min(0), field.max(0)], atol=2e-3)
    narrow = client.field(START + 50, START + 60, 100)
    assert narrow[0].tolist() == list(range(START + 50, START + 60))
    np.testing.assert_allclose(narrow[2:].T, field[50:60], atol=2e-3)
