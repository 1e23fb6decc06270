"""Other people's lists, written as they write them."""

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from freddie_core import InputError, registry
from freddie_core.io.catalogues import read_catalogue
from helpers import MERCURY, at, write

MARS, SATURN = registry.planets["mars"], registry.planets["saturn"]
PASSAGES = """\N{BYTE ORDER MARK}YEAR,DOY,HOUR,MINUTE,TYPE,DIRECTION,X,Y,Z
2005,4,5,48,BS,I,0,0,0
2005,5,21,36,MP,I,23.88,-20.62,6.22
2005,9,11,37,DG,S_SP,15.04,-16.84,7.12
2005,15,17,20,DG,E_SH,27.75,2.44,3.79
2005,22,19,50,BS,O,-1.2,-54.41,-4.69
"""
FLEET = "".join(f"C{craft} 2001-01-{day}T22:02:0{craft}\n" for day in (14, 15) for craft in (1, 2))


def test_passages_in_parts_with_gap_rows_and_positions_in_radii(tmp_path):
    path = write(tmp_path / "a.csv", PASSAGES)
    table = fc.load_list(path, planet="saturn")
    assert table["start"].dt.epoch("s")[0] == at("2005-01-04T05:48:00")
    assert table.select("boundary", "direction").rows() == [("SK", "in"), ("MP", "in"), ("SK", "out")]
    assert table["x_ksm_km"].to_list() == [
        None,
        pytest.approx(23.88 * SATURN.radius),
        pytest.approx(-1.2 * SATURN.radius),
    ]
    days = [f"2005-01-{day:02}T12:00" for day in (1, 4, 7, 12, 20)]
    assert fc.locate(days, path, planet="saturn").table["region"].to_list() == [
        "not_covered",
        "MSh",
        "MSp",
        "gap",
        "MSh",
    ]


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("yyyy-mm-dd HH:MM:SS,X_MSO [R_M]  ,Y_MSO [R_M],Z_MSO [R_M],flag", "2014-11-01 9:57:00,1.0E+00,2,-1,0", None),
        ("UTC;X_MSO (km);Y_MSO (km);Z_MSO (km)", "2014-11-01T09:57:00Z;3389,5;6779;-3389,5", None),
        ("year,month,day,hour,minute,x_rm,y_rm,z_rm", "2014,11,1,9,57,1,2,-1", None),
        ("year,doy,time,x,y,z", "2014,305,09:57:00,3389.5,6779,-3389.5", None),
        ("year,doy,hour,minute,second,x,y,z", "2014,305,9,57,0,1,2,-1", None),
        (",begin,end,proba,X,Y,Z", "0,2014-11-01 09:57:00,2014-11-01 10:23:00,0.98,1,2,-1", None),
        ("seen,peak,a,b,c", "2015-01-01 00:00,2014-11-01 09:57,1,2,-1", ["time=peak", "x=a", "y=b", "z=c"]),
        ("Shocks at Mars,,,\nseen,x,y,z\n,km,km,km", "2014-11-01 09:57,3389.5,6779,-3389.5", None),
        ("# no header", "2014-11-01T09:57:00 1 2 -1", ["x=2", "y=3", "z=4"]),
    ],
)
def test_one_shock_however_it_is_written(header, row, column, tmp_path):
    path = write(tmp_path / "a.txt", f"{header}\n{row}\n")
    (shock,) = read_catalogue(path, MARS, boundary="SK", column=dict(c.split("=") for c in column or ())).crossings
    assert (shock.start, shock.boundary.name, shock.inbound) == (at("2014-11-01T09:57:00"), "SK", None)
    assert shock.position == pytest.approx(np.array([1, 2, -1]) * MARS.radius)


def test_what_a_list_does_not_say_is_asked_for(freddie, tmp_path):
    path = write(tmp_path / "bs.csv", "time,X_MSO [R_M],Y_MSO [R_M],Z_MSO [R_M]\n2014-11-01 12:57:11,1,1.3,-0.9\n")
    assert "--boundary SK" in freddie("fit", path).refusal
    assert "give --planet" in freddie("fit", path, "--boundary", "SK").refusal
    assert "of Mercury or Mars, not of Earth" in freddie("fit", path, "--boundary", "SK", "--planet", "earth").refusal
    assert "no directions" in freddie("intervals", path, "--boundary", "SK", "--region", "IMF").refusal
    assert "has no column way" in freddie("fit", path, "--boundary", "SK", "--column", "direction=way").refusal


def test_positions_are_turned_into_the_planets_frame():
    row = {"time": "2012-01-01T00:00:00", "boundary": "MP", "x_msm": 1.5, "y_msm": 0.0, "z_msm": 0.0}
    table = fc.load_list(pl.DataFrame([row]))
    assert table.select("^._mso_km$").row(0) == pytest.approx(MERCURY.centre + np.array([1.5 * MERCURY.radius, 0, 0]))


def test_a_fill_is_no_position_and_a_slip_is_refused():
    def position(*km):
        row = {"start": "2013-04-18T02:00:00", "stop": "2013-04-18T02:10:00", "boundary": "MP", "direction": "in"}
        frame = pl.DataFrame([row | dict(zip(("x_gse_km", "y_gse_km", "z_gse_km"), km, strict=True))])
        return read_catalogue(frame).crossings[0].position

    assert position(-1.2e6, 1.5e5, 99_999.0) == (-1.2e6, 1.5e5, 99_999.0)
    assert position(*[99_999.0] * 3) is position(*[-1e31] * 3) is None
    with pytest.raises(InputError, match="radii from Earth's centre"):
        position(-1e7, 0.0, 0.0)


def test_spacecraft_are_kept_apart(freddie, tmp_path):
    fleet = write(tmp_path / "a.txt", FLEET)
    swapped = write(tmp_path / "b.txt", FLEET.replace("C1 2001-01-15T22:02", "C1 2001-01-15T22:12"))
    assert fc.load_list(fleet, boundary="SK", spacecraft="c2")["spacecraft"].to_list() == ["C2", "C2"]
    events = freddie("compare", fleet, swapped, "--boundary", "SK", "--json").json["SK_events"]
    assert events == {"paired": 3, "missed": 1, "false": 1}
    assert "choose one, as by --spacecraft C1" in freddie("locate", fleet, fleet, "--boundary", "SK").refusal


def test_a_list_of_one_boundary_judges_only_that(tmp_path):
    shocks = write(tmp_path / "a.csv", "begin,end\n2012-01-01 02:00:00,2012-01-01 02:20:00\n")
    rows = "2012-01-01T02:05:00,2012-01-01T02:06:00,SK,in\n2012-01-01T02:25:00,2012-01-01T02:26:00,MP,in\n"
    result = fc.compare(write(tmp_path / "b.csv", f"start,stop,boundary,direction\n{rows}"), shocks, boundary="SK")
    assert (result.SK_events.paired, result.MP_events.false) == (1, 0)
