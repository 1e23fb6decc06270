import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import polars as pl
import pytest

import freddie_core as fc
from helpers import SHORT_PERIOD, free_port, orbit_table, part
from reviewer import Client


def test_a_killed_server_has_stored_each_decision_and_what_was_proposed(freddie, measurements, own_registry, tmp_path):
    measurements.write_csv(tmp_path / "orbits.csv")
    (plugin := tmp_path / "own.py").write_text("import pathlib\npathlib.Path(__file__).with_name('loaded').touch()")
    flags = ["--out", tmp_path / "crossings.csv"]
    freddie("--plugin", plugin, "predict", tmp_path / "orbits.csv", *flags)
    (tmp_path / "loaded").unlink()
    command = [sys.executable, "-m", "freddie_cli", "review", "--no-browser", "--port", str(free_port()), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            text = ""
            while not text.endswith("}\n") or text.count("{") > text.count("}"):
                text += server.stdout.readline() or pytest.fail("the server has ended")
            said = json.loads(text)
            assert said["url"].startswith(f"http://127.0.0.1:{command[-2]}/")
            assert (tmp_path / "loaded").exists(), "the prediction's plugin may be what reads its measurements"
            first = (client := Client(said["url"])).entries[0]
            client.decide("move", first, start=first.start - 7, stop=first.stop)
            with pytest.raises(fc.InputError, match="already open"):
                fc.review(no_browser=True)
        finally:
            server.send_signal(signal.SIGKILL)
    with closing(sqlite3.connect(said["decisions"])) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
        made_at, before = database.execute("SELECT made_at, before FROM decisions WHERE action = 'move'").fetchone()
    assert made_at.endswith("Z") and json.loads(before)[0]["proposed"]["start"] == first.start

    renamed = (tmp_path / "orbits.csv").rename(tmp_path / "renamed.csv")
    with fc.review(renamed, no_browser=True) as again:
        client = Client(again.url)
        assert client.entries[0].start == first.start - 7
        assert client.decide("undo").start == first.start


def test_a_tab_cannot_overwrite_what_it_has_not_seen(client, served):
    other, (first, second, *_) = Client(served.url), client.entries
    other.decide("reject", first)
    assert "in another tab" in client.refusal("accept", first) and "nothing to undo" in client.refusal("undo")
    client.decide("accept", second)
    assert [entry.status for entry in client.entries[:2]] == ["rejected", "accepted"]


def test_a_tab_undoes_only_its_own_steps_and_not_over_those_of_another(client, served):
    other, (first, second, third, *_) = Client(served.url), client.entries
    client.decide("accept", third)
    client.decide("accept", first)
    other.decide("reject", second)
    assert client.decide("undo") == client.entry(first.id)
    assert [entry.status for entry in client.entries[:3]] == ["proposal", "rejected", "accepted"]
    assert Client(served.url).state["undo"] is None
    other.look()
    other.decide("unsure", third)
    assert "meanwhile changed" in client.refusal("undo") and client.look()[2].status == "unsure"


def test_a_decision_that_is_sent_twice_is_stored_once(client):
    client.decide("accept", client.entries[0])
    client.decide("accept", client.entries[1])
    request = {"tab": client.visit(), "action": {"action": "undo", "revision": client.state["revision"]}}
    assert [client.http.post("decide", json=request).status_code for _ in range(2)] == [200, 200]
    assert [entry.status for entry in client.look()[:2]] == ["accepted", "proposal"]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has none")
def test_a_terminal_that_is_closed_writes_the_catalogue(measurements, tmp_path):
    measurements.write_csv(tmp_path / "orbits.csv")
    flags = [tmp_path / "orbits.csv", "--no-browser", "--out", tmp_path / "reviewed.csv"]
    command = [sys.executable, "-m", "freddie_cli", "review", *flags]
    # Under nohup it would inherit that the signal is ignored.
    heeding = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heeding) as server:
        try:
            client = Client(next(line.split()[1].decode() for line in server.stdout if line.startswith(b"Open ")))
            client.decide("reject", client.entries[0])
        finally:
            server.send_signal(signal.SIGHUP)
    assert pl.read_csv(tmp_path / "reviewed.csv")["status"][0] == "rejected"


def test_a_full_disk_refuses_a_decision_whole_and_the_review_goes_on_after_it(client, served):
    database, first = served._session.review.file._database, client.decide("accept", client.entries[0])
    database.execute("PRAGMA max_page_count = 1")
    before = client.entries
    assert "full" in client.refusal("note", first, note="\N{SNOWMAN}" * 2_000) and client.look() == before
    database.execute("PRAGMA max_page_count = 100000")
    assert client.decide("note", first, note="room again").status == "accepted"


def test_an_export_keeps_a_file_that_was_edited_and_never_replaces_an_input(client, served, orbit_files, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    path = served.export(folder / "reviewed.csv")
    client.decide("accept", client.entries[0])
    served.export(path)
    assert list(folder.iterdir()) == [path]
    path.write_text(edited := path.read_text().replace("accepted", "unsure"))
    served.export(path)
    assert [other.read_text() for other in folder.iterdir() if other != path] == [edited]
    with pytest.raises(fc.InputError, match="already reads"):
        served.export(orbit_files[1])


def test_decisions_outlast_a_review_of_fewer_measurements_and_another_model(client, served, measurements, caplog):
    last = client.decide("reject", client.entries[-1])
    served.stop()
    assert pl.read_csv(served.out)["status"][-1] == "rejected"
    with fc.review(orbit_table(part(0, SHORT_PERIOD)), model="simulator", no_browser=True) as fewer:
        assert "rejected" not in fewer.statuses and "1 decisions lie outside" in caplog.text
    with fc.review(measurements, no_browser=True) as again:
        assert Client(again.url).entries[-1] == last and again.statuses == {"proposal": 7, "rejected": 1}


def test_a_review_without_a_position_is_found_again_by_its_field(measurements):
    field = measurements.select(pl.nth(0, 4, 5, 6))
    with fc.review(field, planet="mercury", no_browser=True) as first:
        client = Client(first.url)
        assert client.decide("accept", client.entries[0]).position is None
    with fc.review(field, planet="mercury", no_browser=True) as again:
        assert again.statuses["accepted"] == 1
    with fc.review(field.with_columns(pl.nth(1, 2, 3) * 1.1), planet="mercury", no_browser=True) as other:
        assert "accepted" not in other.statuses


def test_a_file_of_a_newer_format_is_left_alone(served, prediction, caplog):
    served.stop()
    with closing(sqlite3.connect(served.decisions)) as database:
        database.execute("PRAGMA user_version = 99")
    with fc.review(prediction, no_browser=True) as again:
        assert again.decisions != served.decisions and "upgrade freddie" in caplog.text
