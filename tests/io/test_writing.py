"""What freddie writes, the field's own tools read."""

import logging.config
import socket
from datetime import datetime

import polars as pl
import pytest

import freddie_core as freddie
from freddie_core.io.writing import save_table, write_table
from helpers import write

START, STOP = datetime(2011, 12, 28, 23, 39, 58), datetime(2011, 12, 28, 23, 40, 48)
CATALOGUE = pl.DataFrame(
    {
        "start": [START],
        "stop": [STOP],
        "boundary": "SK",
        "confidence": 0.9,
        "orbit": 575,
        "checked": True,
        "flags": pl.Series([None], dtype=pl.String),
        "start_low": pl.Series([None], dtype=pl.Datetime),
        "standoff_radii": pl.Series([None], dtype=pl.Float64),
    }
)


@pytest.fixture
def votable(tmp_path, monkeypatch):
    """With the libraries kept off the network and out of the home folder."""
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("SPEASY_CORE_DISABLED_PROVIDERS", "amda,cda,csa,ssc,archive,uiowaephtool,cdpp3dview")
    monkeypatch.setenv("SPEASY_PROXY_ENABLED", "False")
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("a library reached for the network"))
    path = tmp_path / "my crossings.xml"
    write_table(CATALOGUE, path, path)
    return path


def test_tscat_imports_the_votable(votable, monkeypatch):
    import tscat
    from tscat.orm_sqlalchemy import Backend

    monkeypatch.setattr(logging.config, "fileConfig", lambda _: None)  # it would take pytest's handlers away
    monkeypatch.setattr(tscat.base, "_backend", Backend(testing=True))
    (catalogue,) = tscat.import_votable_file(str(votable))
    (event,), _ = tscat.get_events(catalogue)
    assert (catalogue.name, event.start, event.stop) == ("my crossings", START, STOP)
    assert (event.boundary, event.confidence, event.orbit, event.checked) == ("SK", 0.9, 575, True)


def test_notes_are_given_after_tscat_has_switched_every_logger_off(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("freddie_core.io.lists.reading"), "disabled", True)
    freddie.inspect(write(tmp_path / "a.csv", f"start,stop,boundary,direction\n{STOP},{START},SK,in\n"))
    assert "they were swapped" in caplog.text


@pytest.mark.filterwarnings("ignore:Proxy server is disabled")
def test_speasy_loads_the_votable(votable):
    from speasy.core.impex.utils import load_catalog

    catalogue = load_catalog(str(votable))
    assert (catalogue.name, len(catalogue), catalogue[0].meta["boundary"]) == ("my crossings", 1, "SK")
    assert (catalogue[0].stop_time - catalogue[0].start_time).total_seconds() == 50


def test_formulas_stay_text_but_numbers_and_fractions_stay_as_they_are(tmp_path):
    cells = ["=1+1", "-1+A1", "-3.2", "+5", "-1e5", "-", "--", "-Inf"]
    path = tmp_path / "a.csv"
    write_table(pl.DataFrame({"note": cells, "time": START.replace(microsecond=500_000)}), path, path)
    written = pl.read_csv(path, infer_schema=False)
    assert written["note"].to_list() == ["'=1+1", "'-1+A1", *cells[2:]]
    assert written["time"][0] == "2011-12-28T23:39:58.500000"


def test_titles_and_categories_stay_text_too(tmp_path):
    path = tmp_path / "a.csv"
    kinds = {"=1+1": pl.Categorical, "-1": pl.Enum(["=A1"])}
    write_table(pl.DataFrame({title: ["=A1"] for title in kinds}, kinds), path, path)
    assert path.read_text() == "'=1+1,-1\n'=A1,'=A1\n"


@pytest.mark.parametrize("name", ["a.csv", "a.xml"])
def test_times_in_another_zone_are_written_in_utc(tmp_path, name):
    in_tokyo = pl.col("start").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    write_table(CATALOGUE.select(in_tokyo), tmp_path / name, tmp_path / name)
    assert START.isoformat() in (tmp_path / name).read_text()


def test_a_binary_votable_is_not_taken_for_an_empty_list(tmp_path):
    from astropy.table import Table

    row = {"start": START.isoformat(), "stop": STOP.isoformat(), "boundary": "SK", "direction": "in"}
    Table([row]).write(tmp_path / "a.xml", format="votable", tabledata_format="binary2")
    with pytest.raises(freddie.InputError, match="as TABLEDATA"):
        freddie.inspect(tmp_path / "a.xml")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_whatever_a_spreadsheet_parts_them_by(tmp_path, separator):
    notes = ["ok;=1+1;", 'ok;"=1+1"', "ok\t@A1", "one\n=1+1", "a; b"]
    rows = pl.DataFrame({"time": [f"2012-01-01T00:0{n}:00" for n in range(5)], "boundary": "MP", "note": notes})
    save_table(rows, path := tmp_path / "a.csv")
    cells = [cell for line in path.read_text().splitlines() for cell in line.split(separator)]
    assert not [cell for cell in cells if cell.lstrip('"').startswith(("=", "@"))]
    assert freddie.load_list(path)["note"].to_list() == notes
