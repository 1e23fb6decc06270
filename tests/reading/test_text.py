import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import save
from freddie_core import InputError
from freddie_core.contracts import Series
from freddie_core.io.formats import text as table_reading
from freddie_core.io.formats.text import LONGEST_LINE, whole_lines
from helpers import HEADER, START, as_text, assert_same, at, orbit_table, part, pds_text, read, rows_of, without, write

SAMPLE = part(0, 40)
ROWS = rows_of(SAMPLE)
CLEAN = as_text([HEADER, *ROWS])


def dated(date_format):
    return as_text([HEADER, *rows_of(SAMPLE, date_format)])


def with_cell(text, row=3, column=4):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = text
    return as_text([HEADER, *rows])


def grouped(thousands, point):
    marks = str.maketrans(",.", thousands + point)
    rows = [[row[0], *(f'"{float(cell):,.3f}"'.translate(marks) for cell in row[1:])] for row in ROWS]
    return as_text([HEADER, *rows])


SPELLINGS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands commas": grouped(",", "."),
    "thousands points": grouped(".", ","),
    "thousands spaces": grouped("\N{NO-BREAK SPACE}", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": dated("%Y-%m-%dT%H:%M:%S").replace(",", "   "),
    "spaces, also within the time": CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": as_text([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]),
    "lower case": CLEAN.lower(),
    "title": "MESSENGER, orbit 12\n\n" + CLEAN,
    "commented header": "# exported by a script\n# " + CLEAN,
    "units row": as_text([HEADER, ["UTC", *["km"] * 3, *["nT"] * 3], *ROWS]),
    "units in names": as_text([["Time (UTC)", "x [km]", "y [km]", "z [km]", "Bx (nT)", "By (nT)", "Bz (nT)"], *ROWS]),
    "empty rows": as_text([HEADER, *ROWS[:5], [""], ["  "], *ROWS[5:], [""] * 7]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index and heliocentric columns": as_text(
        [["", "X", *HEADER, "LABEL"], *([str(n), "4.6e7", *row, "0"] for n, row in enumerate(ROWS))]
    ),
    "reversed columns": as_text([row[::-1] for row in [HEADER, *ROWS]]),
    "reversed and repeated rows": as_text([HEADER, *ROWS[::-1], *ROWS[:7]]),
    "typographic minus": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "date and time apart": dated("%Y-%m-%d,%H:%M:%S").replace("DATE", "Date,Time"),
    "date at midnight and time": dated("%Y-%m-%d 00:00:00,%H:%M:%S").replace("DATE", "Date,Time"),
    "calendar parts": dated("%Y,%m,%d,%H,%M,%S").replace("DATE", "year,month,day,hour,minute,second"),
    "calendar parts and time": dated("%Y,%m,%d,%H:%M:%S").replace("DATE", "year,month,day,time"),
    "calendar parts and a full time": dated("%Y,%m,%d,%Y-%m-%d %H:%M:%S").replace("DATE", "year,month,day,time"),
    "Z and fraction": dated("%Y-%m-%dT%H:%M:%S.500Z"),
    "time zone": as_text([HEADER, *rows_of(Series(SAMPLE.time + 7_200, SAMPLE.values), "%Y-%m-%dT%H:%M:%S+02:00")]),
    "day of year": dated("%Y-%jT%H:%M:%S"),
    "day first": dated("%d.%m.%Y %H:%M:%S"),
    "month first": dated("%m/%d/%y %I:%M:%S %p"),
    "month name": dated("%d %b %Y %H:%M:%S"),
    "Unix seconds": as_text(
        [["unix_time", *HEADER[1:]], *([str(t), *row[1:]] for t, row in zip(SAMPLE.time, ROWS, strict=True))]
    ),
    "spreadsheet days": as_text(
        [
            ["Date (Excel)", *HEADER[1:]],
            *([f"{t / 86_400 + 25_569:.10f}", *row[1:]] for t, row in zip(SAMPLE.time, ROWS, strict=True)),
        ]
    ),
}

FAULTS = {
    "empty": ("", "the file is empty"),
    "header only": (as_text([HEADER]), "no rows"),
    "binary": (bytes(range(256)), "binary"),
    "truncated": (CLEAN[:-40], "line 41: has 3 cells, not 7; is the file truncated"),
    "short row": (CLEAN.replace(f",{ROWS[3][2]}", "", 1), "line 5: has 6 cells"),
    "long row": (with_cell("1,234.5"), "line 5: has 8 cells"),
    "missing column": (as_text([row[:-1] for row in [HEADER, *ROWS]]), "BZ_MSO is missing"),
    "only heliocentric x": (CLEAN.replace("X_MSO,Y", "X,Y", 1), "X_MSO is missing"),
    "repeated column": (CLEAN.replace("BY_MSO", "BX_MSO"), "more than one column is named 'BX_MSO'"),
    "text in a number": (with_cell("about 3"), "line 5: 'about 3' in column BX_MSO is not a plain number"),
    "spreadsheet error": (with_cell("#DIV/0!"), "line 5: '#DIV/0!'"),
    "no time": (with_cell("", column=0), "line 5: an empty cell in column DATE"),
    "no such day": (with_cell("2013-02-30 00:00:00", column=0), "line 5: .* no such day"),
    "day or month": (dated("04/05/%Y %H:%M:%S"), "line 2: .* day and month swapped"),
    "seconds lost": (dated("%d/%m/%Y %H:%M"), "has no seconds"),
    "another frame": (CLEAN.replace("_MSO", "_MBF"), "another frame"),
    "coarse": (as_text([HEADER, *rows_of(part(0, 1_000))[::100]]), "every 100 s is too coarse"),
    "long line": (CLEAN + "9" * 70_000, "line 42: longer than the limit"),
    "metres": (
        as_text([HEADER, *rows_of(Series(SAMPLE.time, SAMPLE.values * [1e3, 1e3, 1e3, 1, 1, 1]))]),
        "position_unit",
    ),
    "microtesla": (
        as_text([HEADER, *rows_of(Series(SAMPLE.time, SAMPLE.values / [1, 1, 1, 1e3, 1e3, 1e3]))]),
        "field_unit",
    ),
    "no field at all": (as_text([HEADER, *([*row[:-1], ""] for row in ROWS)]), "no row has a field"),
    "prose": ("Dear colleague,\nhere are the data.\n", "found no table"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, spelling):
    assert_same(read(write(tmp_path / "data.CSV", SPELLINGS[spelling])), SAMPLE)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_refused_with_its_name_and_cause(tmp_path, fault):
    content, cause = FAULTS[fault]
    with pytest.raises(InputError, match=f"bad.csv.*{cause}"):
        read(write(tmp_path / "bad.csv", content))


@pytest.mark.parametrize("blank", ["", "NaN", "n/a", "inf", "-1e31", "-9999.9", "99999.999"])
def test_a_blank_or_a_fill_loses_the_field_of_its_second_but_not_the_track(tmp_path, blank):
    assert_same(read(write(tmp_path / "data.csv", with_cell(blank, column=4))), without(SAMPLE, 3))
    assert_same(read(write(tmp_path / "data.csv", with_cell(blank, column=1))), SAMPLE)


def test_a_position_that_happens_to_look_like_a_fill_value_is_kept(tmp_path):
    values = SAMPLE.values.copy()
    values[:, 0] = np.arange(-1_010, -970)
    series = Series(SAMPLE.time, values)
    assert_same(read(write(tmp_path / "data.csv", as_text([HEADER, *rows_of(series)]))), series)


def test_date_order_settles_day_and_month(tmp_path):
    path = write(tmp_path / "data.csv", FAULTS["day or month"][0])
    assert read(path, date_order="dmy").time[0] == at("2013-05-04T03:00:00")
    assert read(path, date_order="mdy").time[0] == at("2013-04-05T03:00:00")


def test_a_stray_row_from_1970_is_reported_and_ignored(tmp_path, caplog):
    assert_same(read(write(tmp_path / "data.csv", with_cell("1970-01-01 00:00:00", column=0))), without(SAMPLE, 3))
    assert "line 5: ignored 1 rows" in caplog.text


def test_own_names_and_units_in_parquet(tmp_path):
    scaled = SAMPLE.values.astype(float) * ([1 / 2_439.7] * 3 + [1e-9] * 3)
    names = ["p1", "p2", "p3", "b1", "b2", "b3"]
    frame = pl.DataFrame({"when": pl.from_epoch(pl.Series(SAMPLE.time)), **dict(zip(names, scaled.T, strict=True))})
    frame.write_parquet(tmp_path / "own.parquet")
    columns = dict(zip(["time", "x", "y", "z", "bx", "by", "bz"], frame.columns, strict=True))
    assert_same(read(tmp_path, column=columns, position_unit="radii", field_unit="T"), SAMPLE, tolerance=5e-3)
    with pytest.raises(InputError, match="no column 'b4'"):
        read(tmp_path, column={**columns, "bz": "b4"})


def test_pds_averages_keep_their_standard_deviations(tmp_path):
    series = part(0, 40, columns=9)
    write(tmp_path / "MAGMSOSCIAVG13108_01_V08.TAB", pds_text(series.time + 0.5, series.values))
    assert_same(read(tmp_path), series)


@pytest.mark.parametrize("block_bytes", [2**20, 5_000])
def test_full_cadence_becomes_means_and_standard_deviations(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(table_reading, "BLOCK_BYTES", block_bytes)
    rates = np.repeat([20, 2], 20)  # the rate changes within a day
    time = np.concatenate([t + np.arange(rate) / rate for t, rate in zip(SAMPLE.time, rates, strict=True)])
    values = SAMPLE.values.repeat(rates, axis=0)
    values[:, 3:] += np.where(np.arange(len(time)) % 2, 1, -1)[:, None] * [1, 2, 3]
    expected = Series(SAMPLE.time, np.hstack([SAMPLE.values, np.tile([1, 2, 3], (40, 1))]))
    assert_same(read(write(tmp_path / "MAGMSOSCI13108_V08.TAB", pds_text(time, values))), expected)


def test_the_leap_second_disturbs_neither_neighbour(tmp_path):
    series = Series(SAMPLE.time - START + at("2012-06-30T23:59:40"), SAMPLE.values)
    rows, lines = rows_of(series), pds_text(series.time, series.values).splitlines(keepends=True)
    rows.insert(20, ["2012-06-30 23:59:60", *rows[0][1:]])
    lines.insert(20, re.sub(r"40\.000", "60.000", lines[0], count=1))
    assert_same(read(write(tmp_path / "a.csv", as_text([HEADER, *rows]))), series)
    assert_same(read(write(tmp_path / "b.tab", "".join(lines))), series)


def test_a_clock_that_jitters_round_the_second_loses_none(tmp_path):
    time = SAMPLE.time + np.where(np.arange(40) % 3, 0.002, -0.002)
    assert_same(read(write(tmp_path / "a.tab", pds_text(time, SAMPLE.values))), SAMPLE)


@given(
    order=st.permutations(range(40)),
    repeats=st.lists(st.integers(0, 39), max_size=10),
    cut=st.integers(1, 39),
    separator=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_order_repeats_and_file_boundaries_change_nothing(tmp_path_factory, order, repeats, cut, separator, newline):
    folder = tmp_path_factory.mktemp("pieces")
    for name, belongs in (("b.csv", lambda row: row <= cut), ("a.csv", lambda row: row >= cut)):
        rows = [ROWS[row] for row in [*order, *repeats] if belongs(row)]
        write(folder / name, as_text([HEADER, *rows], separator, newline))
    assert_same(read(folder), SAMPLE)


@given(place=st.integers(0, len(CLEAN) - 1), junk=st.binary(max_size=4), length=st.integers(0, 30))
def test_any_damage_gives_data_or_a_message(tmp_path_factory, place, junk, length):
    data = CLEAN.encode()
    path = write(tmp_path_factory.mktemp("damage") / "data.csv", data[:place] + junk + data[place + length :])
    try:
        assert len(read(path).time) >= 37
    except InputError as error:
        assert "data.csv" in str(error)


@given(st.lists(st.text("a,", min_size=1, max_size=9)), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 20))
def test_lines_keep_their_numbers_however_the_blocks_fall(rows, newline, size):
    data = newline.join(rows).encode()
    parts = whole_lines("a", (data[at : at + size] for at in range(0, len(data), size)))
    numbered = [line for part in parts for line in enumerate(part.data.decode().splitlines(), part.first)]
    assert numbered == list(enumerate(rows, 1))


@pytest.mark.parametrize("ending", [b"", b"\nb\n"])
def test_a_line_past_the_limit_is_named(ending):
    with pytest.raises(InputError, match="line 40001: longer"):
        list(whole_lines("a", [b"a,b\n" * 20_000, b"a,b\n" * 20_000 + b"a" * (LONGEST_LINE + 1) + ending]))


def test_slips_in_a_column_mapping_are_refused_or_noted(tmp_path, caplog):
    path = save(tmp_path / "a.csv", part(0, 40))
    with pytest.raises(InputError, match="'BY_MSO' stand for bz"):
        read(path, column={"bz": "BY_MSO"})
    assert_same(read(path, column={"bx": "typo"}), part(0, 40))
    assert "column='bx=typo'" in caplog.text


def test_durations_beside_a_date(tmp_path):
    stamps = pl.Series(part(0, 40).time * 1_000).cast(pl.Datetime("ms"))
    table, midnight = orbit_table(part(0, 40)), stamps.dt.truncate("1d")
    for date, time in ((stamps, stamps - stamps[0]), (midnight, stamps - midnight)):
        table.with_columns(DATE=date, time=time).write_parquet(tmp_path / "a.parquet")
        assert_same(read(tmp_path / "a.parquet"), part(0, 40))


def test_rows_whose_times_have_lost_their_fractions_give_their_mean(tmp_path):
    rows = [[row[0], *(f"{float(cell) + swing:.3f}" for cell in row[4:])] for row in ROWS for swing in (-3, 1, 2)]
    path = write(tmp_path / "fast.csv", as_text([[HEADER[0], *HEADER[4:]], *rows]))
    np.testing.assert_allclose(read(path, planet="mercury").values[:, 3:6], SAMPLE.values[:, 3:6], atol=2e-3)
