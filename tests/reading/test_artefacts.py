"""Rows that another tool made up are found, and a position that comes apart from the field is joined to it."""

import shutil

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from exports import FIELD as B
from exports import POSITION as R
from exports import SAMPLE, epochs, frame_of, put, save, write_cdf
from freddie_core import InputError
from freddie_core.contracts import Series
from freddie_core.recording import clean
from freddie_mercury.geometry import MERCURY
from helpers import SHORT_PERIOD, assert_same, orbit_table, part, pds_text, read, reading_of, without, write
from helpers import SHORT_PERIOD as PERIOD

# Through the periapsis, where the orbit bends most.
LEG = part(SHORT_PERIOD // 2 - 1_200, SHORT_PERIOD // 2 + 1_201)
ROWS = np.arange(len(LEG.time))
POSITION, FIELD = ["DATE", "X_MSO", "Y_MSO", "Z_MSO"], ["DATE", "BX_MSO", "BY_MSO", "BZ_MSO"]


def saved(path, values=LEG.values, columns=None, rows=slice(None), decimals=3):
    table = orbit_table(Series(LEG.time, values.astype(np.float32)))[rows]
    return write(path, table.select(columns or table.columns).write_csv(float_precision=decimals))


def lines_through(places):
    samples = np.column_stack([np.interp(places, ROWS, column) for column in LEG.values[:, 3:].T])
    return np.column_stack([LEG.values[:, :3], *(np.interp(ROWS, places, column) for column in samples.T)])


def cadence_of(path):
    with reading_of(path) as reading:
        return reading.coarsest_cadence


@pytest.mark.parametrize(("first", "step"), [(0, 2), (0, 5), (4.5, 10), (1.3, 4.02), (29.5, 60)])
@pytest.mark.parametrize("decimals", [2, 3])
def test_interpolated_samples_are_recovered(tmp_path, caplog, first, step, decimals):
    values = lines_through(np.arange(first, len(ROWS), step))
    series = read(saved(tmp_path / "a.csv", values, decimals=decimals))
    assert series.values[0, -1] == pytest.approx(step, abs=0.02) and "interpolated from a sample every" in caplog.text
    inner = np.isin(series.time, LEG.time[60:-60])
    np.testing.assert_allclose(series.values[inner, 3:6], values[60:-60, 3:], atol=0.1)


def test_held_and_splined_samples_are_recovered(tmp_path):
    for field in (LEG.values[ROWS - ROWS % 10, 3:], CubicSpline(ROWS[::10], LEG.values[::10, 3:])(ROWS)):
        assert cadence_of(saved(tmp_path / "a.csv", np.hstack([LEG.values[:, :3], field]))) == 10


def test_samples_held_for_two_rows_or_written_with_few_significant_digits_are_recovered(tmp_path):
    assert cadence_of(saved(tmp_path / "a.csv", np.hstack([LEG.values[:, :3], LEG.values[ROWS - ROWS % 2, 3:]]))) == 2
    values = lines_through(ROWS[::10])
    values[:, 3:] = np.char.mod("%.5g", values[:, 3:]).astype(float)
    assert cadence_of(saved(tmp_path / "a.csv", values)) == pytest.approx(10, abs=0.02)


def test_thinned_or_rounded_data_is_neither_coarse_nor_holed(tmp_path, caplog):
    kept = np.random.default_rng(0).random(len(ROWS)) < 0.25
    kept[500:700] = False
    for values, decimals in ((lines_through(ROWS[kept]), 3), (LEG.values, 1)):
        assert len(read(saved(tmp_path / "a.csv", values, decimals=decimals)).time) >= len(ROWS) - 10
        assert cadence_of(tmp_path / "a.csv") == 1 and "filled by a line" not in caplog.text


@pytest.mark.parametrize("hole", [ROWS[500:800], ROWS[ROWS % 45 >= 30][:-15]])
def test_holes_that_a_line_fills_are_holes(tmp_path, caplog, hole):
    assert_same(read(saved(tmp_path / "a.csv", lines_through(np.delete(ROWS, hole)))), without(LEG, hole))
    assert f"{len(hole)} s with a hole filled by a line" in caplog.text


def test_a_hole_in_interpolated_samples_stays_a_hole(tmp_path):
    places = np.arange(0, len(ROWS), 10)
    time = read(saved(tmp_path / "a.csv", lines_through(places[(places <= 500) | (places >= 800)]))).time
    assert np.setdiff1d(LEG.time, time).tolist() == LEG.time[505:795].tolist()


@pytest.mark.parametrize("held", [False, True])
def test_a_position_once_a_minute_is_interpolated_and_the_field_is_not(tmp_path, held):
    values = LEG.values.copy()
    values[:, :3] = values[ROWS - ROWS % 60, :3] if held else np.where(ROWS[:, None] % 60, np.nan, values[:, :3])
    series = read(saved(tmp_path / "a.csv", values))
    assert_same(series, LEG, tolerance=0.2)
    np.testing.assert_array_equal(series.values[:, 3:], LEG.values[:, 3:])


def test_positions_in_other_files_in_any_order_and_never_across_a_hole(tmp_path, caplog):
    saved(tmp_path / "in" / "a.csv", columns=POSITION, rows=ROWS[1_200::60])
    saved(tmp_path / "in" / "b.csv", columns=FIELD)
    saved(tmp_path / "in" / "c.csv", columns=POSITION, rows=ROWS[:1_200:60])
    archive = tmp_path / shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "in")
    assert_same(read(archive), LEG, tolerance=0.2)
    with reading_of(archive) as reading:
        assert (reading.files, reading.skipped) == (3, []) and not caplog.text
    saved(tmp_path / "in" / "c.csv", columns=POSITION, rows=ROWS[:841:60])
    assert np.flatnonzero(np.isnan(read(tmp_path / "in").values[:, 0])).tolist() == list(range(871, 1_170))
    assert "299 s from 2013-04-18T06:54:31 have no position" in caplog.text


def test_a_half_without_its_other_half_is_named(tmp_path):
    field, position = saved(tmp_path / "b.csv", columns=FIELD, rows=ROWS[:200]), tmp_path / "r.csv"
    with pytest.raises(InputError, match=r"r\.csv: the field is missing"):
        read(saved(position, columns=POSITION))
    with pytest.raises(InputError, match=r"r\.csv: serves no field of its time"):
        read(field, saved(position, columns=POSITION, rows=ROWS[2_000:]))
    with pytest.raises(InputError, match=r"r\.csv: positions lie about 1\.\d+ km"):
        read(field, saved(position, LEG.values / 2_440, POSITION), planet="mercury")


def test_the_archives_coarse_tables_serve_only_where_the_day_has_no_finer_one(tmp_path):
    series = part(0, 600, columns=9)
    for step in (60, 5):
        name = f"MAGMSOSCIAVG13108_{step:02}_V08.TAB"
        write(tmp_path / str(100 - step) / name, pds_text(series.time[::step], series.values[::step]))
        write(tmp_path / "MAGMSOSCIAVG13108_01_V08.xml", "<label/>")
        assert cadence_of(tmp_path) == step
    write(tmp_path / "z" / "MAGMSOSCIAVG13108_01_V08.TAB", pds_text(series.time, series.values))
    assert cadence_of(tmp_path) == 1


def test_a_fill_among_sparse_positions_is_no_position(tmp_path):
    values = LEG.values.copy()
    values[ROWS % 60 > 0, :3] = np.nan
    values[1_200, :3] = -999
    assert_same(read(saved(tmp_path / "a.csv", values)), LEG, tolerance=1)


def test_a_gap_that_was_filled_forward_is_a_gap(tmp_path, caplog):
    filled = part(0, 1_000)
    filled.values[301:700, 3:] = filled.values[300, 3:]
    assert_same(read(save(tmp_path / "a.csv", filled)), without(part(0, 1_000), np.arange(301, 700)))
    assert "399 s with a frozen field" in caplog.text


@pytest.mark.parametrize("factor", [10, 1.05, 0.5, -9e9])
def test_a_stray_position_is_mended_and_cuts_no_orbit(freddie, tmp_path, factor):
    orbit = part(0, PERIOD)
    orbit.values[9_000, :3] *= factor
    path = save(tmp_path / "a.csv", orbit)
    assert_same(read(path), part(0, PERIOD))
    assert len(freddie("prepare", path, "--faults", "mask", "--json").json["orbits"]) == 1


def test_scattered_seconds_are_not_bridged_into_data():
    values = part(0, 3_000).values
    values[1_000:2_000][np.arange(1_000) % 10 > 0] = np.nan
    known = np.isfinite(clean(values, MERCURY).values[:, 0])
    assert known[:1_000].all() and known[2_000:].all() and not known[1_030:1_970].any()


BAD = np.isin(np.arange(40), range(10, 22))
SPOILED = np.where(BAD[:, None], B + 500, B)


def in_cdf(path, more=(), **attributes):
    vectors = [
        ("r", "CDF_REAL8", R, {"UNITS": "km"}),
        ("sc_fgm_b", "CDF_REAL8", SPOILED, {"UNITS": "nT", **attributes}),
    ]
    return write_cdf(path / "a.cdf", [epochs("CDF_EPOCH"), *vectors, *more])


def in_netcdf(path, encoding=None, flag=None, **attributes):
    data = frame_of()[["time", "x", "y", "z"]].set_index("time").to_xarray()
    data["B"] = ("time", "axis"), SPOILED, {"units": "nT", **attributes}
    data = data.assign(DQF=flag) if flag else data
    data.to_netcdf(path / "a.nc", engine="h5netcdf", encoding={"B": encoding or {}})
    return path / "a.nc"


def in_text(path, above="", **columns):
    return put(path / "a.csv", frame_of(Series(SAMPLE.time, np.hstack([R, SPOILED]))).assign(**columns), above)


PACKED = {"dtype": "int32", "scale_factor": 1e-3, "_FillValue": -1}
CODES = {"flag_values": [0, 1, 2], "flag_meanings": "bad_data good noisy_and_bad"}
CALLED_BAD = {
    "VALIDMAX": lambda path: in_cdf(path, VALIDMIN=-450.0, VALIDMAX=450.0),
    "VALIDMAX by component": lambda path: in_cdf(path, VALIDMAX=[[900.0, 900.0, 400.0], "CDF_REAL8"]),
    "valid_range": lambda path: in_netcdf(path, valid_range=[-450.0, 450.0]),
    "a packed valid_range": lambda path: in_netcdf(path, PACKED, valid_range=[-450_000, 450_000]),
    "a range in a comment": lambda path: in_text(path, "# VALIDMIN = -450\n# VALIDMAX = 450\n"),
    "ISTP's flag": lambda path: in_cdf(path, [("sc_fgm_flag", "CDF_UINT4", BAD.astype("u4") * 4, {})]),
    "a quality with its codes": lambda path: in_cdf(
        path,
        [("QUALITY", "CDF_UINT1", np.where(BAD, 1, 3), {"VAR_NOTES": "0: Bad; 1: Known problems; 3: Good; 4: Best"})],
    ),
    "CF's flag": lambda path: in_netcdf(path, flag=("time", np.where(BAD, 2, 1), CODES)),
    "a flag in text": lambda path: in_text(path, quality_flag=BAD * 1),
    "a quality in text": lambda path: in_text(path, quality=~BAD * 1),
    "a flag in words": lambda path: in_text(path, flag=np.where(BAD, "bad", "good")),
}


@pytest.mark.parametrize("how", CALLED_BAD)
def test_samples_that_the_file_calls_bad_are_missing(tmp_path, how):
    assert_same(read(CALLED_BAD[how](tmp_path)), without(SAMPLE, BAD))


def test_a_flag_of_something_else_or_one_that_is_left_out_removes_nothing(tmp_path):
    assert len(read(in_text(tmp_path, eclipse_flag=BAD * 1, quality=3)).time) == 40
    assert len(read(in_text(tmp_path, flag=BAD * 1), column={"flag": "none"}).time) == 40


@pytest.mark.parametrize(
    ("fill", "rows"), [(-99.99, [7]), (99.9, range(40, 90)), (-77.0, range(40, 90)), (0, range(20))]
)
def test_a_fill_in_one_axis_is_a_hole(tmp_path, fill, rows):
    frame = frame_of(series := part(0, 200))
    axis = frame[["bx", "by", "bz"]].abs().min().idxmax()
    frame.loc[list(rows), axis] = fill
    assert_same(read(put(tmp_path / "a.csv", frame)), without(series, rows))


def test_a_field_that_passes_through_the_value_of_a_fill_is_kept(tmp_path):
    frame = frame_of().assign(bz=99.99 + np.arange(-20, 20) ** 3 / 1e3)
    assert len(read(put(tmp_path / "a.csv", frame)).time) == 40


def test_a_fill_in_one_axis_of_the_position_loses_only_the_position(tmp_path):
    frame = frame_of(part(0, 200))
    frame.loc[40:89, "z"] = -99.99
    values = read(put(tmp_path / "a.csv", frame)).values
    assert len(values) == 200 and np.flatnonzero(np.isnan(values[:, 2])).tolist() == list(range(40, 90))
