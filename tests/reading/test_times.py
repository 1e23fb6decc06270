"""Zones, origins and spellings of times."""

import numpy as np
import pytest

from exports import FIELD, ISO, POSITION, SAMPLE, XYZ, amda, frame_of, put, rows, titled, write_cdf
from freddie_core import InputError
from helpers import HEADER, assert_same, at, orbit_table, part, read, write

TEXTS = {
    "a zone in the header": titled("Time (UTC+1)", *XYZ, shift=3_600),
    "a zone in a comment": "# Made at 12:00 UTC+9\n# Time zone: UTC+1\n" + titled("Time", *XYZ, shift=3_600),
    "a zone in a title": "All times are in UTC-2.\n" + titled("Time", *XYZ, shift=-7_200),
    "a time without marks": titled("Time", *XYZ, date_format="%Y%m%dT%H%M%S"),
    "a time as one number": titled("Time", *XYZ, date_format="%Y%m%d%H%M%S"),
    "a zone behind UTC": titled("time_UTC-05:30", *XYZ, shift=-19_800),
    "a zone in the cells too": titled("Time (UTC+1)", *XYZ, date_format=ISO + "+01:00", shift=3_600),
    "Unix milliseconds": titled("unix_ms", *XYZ, date_format="%s000"),
    "Unix nanoseconds": titled("time (POSIX)", *XYZ, date_format="%s000000000"),
    "a stated origin": titled("time (seconds since 2013-04-05 03:00:00)", *XYZ, date_format="%S"),
    "an origin with slashes": titled("time (seconds since 2013/04/05 03:00:00)", *XYZ, date_format="%S"),
    "an origin in a zone": titled("time (seconds since 2013-04-05 04:00:00 UTC+01:00)", *XYZ, date_format="%S"),
    "a bare offset in a comment": "# Time zone: +01:00\n" + titled("Time", *XYZ, shift=3_600),
    "Julian dates": "JD,x,y,z,bx,by,bz\n"
    + "".join(
        f"{time / 86_400 + 2_440_587.5!r}{row}\n"
        for time, row in zip(SAMPLE.time.tolist(), rows("").splitlines(), strict=True)
    ),
}
REFUSED = {
    "is ambiguous": titled("Time", *XYZ, date_format="%y-May-31 %H:%M:%S"),
    "is labelled CET": titled("Time (CET)", *XYZ),
    "could begin or end with its year": titled("Time", *XYZ, date_format="%y-%m-%d %H:%M:%S"),
    "has no seconds": titled("Time", *XYZ, date_format="%Y-%m-%d %H:%M"),
}


@pytest.mark.parametrize("label", TEXTS)
def test_a_time_that_the_file_states_is_honoured(tmp_path, caplog, label):
    assert_same(read(write(tmp_path / "a.txt", TEXTS[label])), SAMPLE, tolerance=5e-3)
    assert not caplog.text


@pytest.mark.parametrize("cause", REFUSED)
def test_a_time_in_doubt_is_refused_by_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read(write(tmp_path / "a.csv", REFUSED[cause]))


@pytest.mark.parametrize("origin", ["2013 Apr 5", "20130405", "2013-04", "2013 095", "launch"])
def test_an_origin_is_not_cut_down_to_its_year(tmp_path, origin):
    with pytest.raises(InputError, match="no known unit and date"):
        read(write(tmp_path / "a.csv", titled(f"time (seconds since {origin})", *XYZ, date_format="%S")))


def test_two_digit_years(tmp_path):
    path = write(tmp_path / "a.csv", REFUSED["could begin or end with its year"])
    assert_same(read(path, date_order="ymd"), SAMPLE)
    assert read(path, date_order="dmy").time[0] == at("2005-04-13T03:00:00")
    assert_same(read(write(path, titled("Time", *XYZ, date_format="%y-%b-%d %H:%M:%S")), date_order="ymd"), SAMPLE)


def test_positions_once_a_minute_need_no_seconds(tmp_path):
    series = part(0, 301)
    table = orbit_table(series)
    table.select("DATE", *HEADER[4:]).write_csv(tmp_path / "field.csv")
    positions = table[::60].select(table["DATE"][::60].str.head(16), *HEADER[1:4])
    positions.write_csv(tmp_path / "position.csv")
    assert_same(read(tmp_path), series, tolerance=0.05)


UNIX = SAMPLE.time.astype(float)
GPS, TAI, TT = 16, 35, 67.184  # seconds ahead of UTC in 2013
J2000 = at("2000-01-01T12:00:00")
COUNTS = {
    "gps_time": ("", UNIX + GPS - at("1980-01-06")),
    "time": ("# time: GPS seconds since 1980-01-06\n", UNIX + GPS - at("1980-01-06")),
    "t": ("# Time is in seconds from 1 January 1979\n", UNIX - at("1979-01-01")),
    "epoch": ("# Epoch = TAI seconds since 1993-01-01 00:00:00 UTC\n", UNIX + 8 - at("1993-01-01")),
    "time (s since 1958-01-01 TAI)": ("", UNIX + TAI - at("1958-01-01")),
    "time (seconds past J2000)": ("", UNIX + TT - J2000),
    "ET": ("", UNIX + TT - J2000),
    "TT2000": ("", (UNIX + TT - J2000) * 1e9),
    "Epoch": ("", (UNIX - at("0000-01-01")) * 1e3),
    "MJD": ("", UNIX / 86_400 + 40_587),
    "MJD2000": ("", (UNIX - at("2000-01-01")) / 86_400),
    "JD_TDB": ("", (UNIX + TT) / 86_400 + 2_440_587.5),
    "Time": ("# TIME_FORMAT = MJD\n# TIME_SYSTEM = TAI\n", (UNIX + TAI) / 86_400 + 40_587),
    "hours since 2013-095": ("", (UNIX - at("2013-04-05")) / 3_600),
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_count_that_a_name_or_a_header_explains_is_converted_whatever_the_flag_says(tmp_path, name):
    above, numbers = COUNTS[name]
    path = put(tmp_path / "a.csv", frame_of().assign(time=numbers).rename(columns={"time": name}), above)
    assert_same(read(path, clock="unix"), SAMPLE)


@pytest.mark.parametrize(
    ("clock", "name"),
    [("gps", "gps_time"), ("MJD", "MJD"), ("seconds since 1979-01-01", "t"), ("days since 2000-01-01", "MJD2000")],
)
def test_bare_numbers_need_a_clock(tmp_path, clock, name):
    path = put(tmp_path / "a.csv", frame_of().assign(time=COUNTS[name][1]))
    with pytest.raises(InputError, match=r"line 2: .* is a bare number.*clock="):
        read(path)
    assert_same(read(path, clock=clock), SAMPLE)
    with pytest.raises(InputError, match="clock='moons': choose from"):
        read(path, clock="moons")


@pytest.mark.parametrize(
    ("above", "ahead"),
    [
        ("# TIME_SYSTEM = TDB\n", TT),
        ("# Times are in TAI\n", TAI),
        ("Time scale: GPS\n", GPS),
        ("# All epochs TDB\n", TT),
        ("# The time was converted from TAI\n", 0),
        ("# time = Terrestrial Time\n", TT),
        ("# Made from GPS and TAI records\n# Creation time: 12:00 CET\n", 0),
    ],
)
def test_dates_on_another_time_scale_are_converted(tmp_path, above, ahead):
    frame = frame_of()
    assert_same(
        read(put(tmp_path / "a.csv", frame.assign(time=frame.time + np.timedelta64(int(ahead * 1e3), "ms")), above)),
        SAMPLE,
    )


def test_a_count_keeps_its_clock_in_every_format(tmp_path):
    counted, vectors = UNIX + TAI - at("1958-01-01"), {"r": (POSITION, "km"), "B": (FIELD, "nT")}
    variables = [("Epoch", "CDF_DOUBLE", counted, {"UNITS": "s", "TIME_BASE": "1958-01-01", "TIME_SCALE": "TAI"})]
    variables += [
        (name, "CDF_REAL8", values, {"UNITS": unit, "DEPEND_0": "Epoch"}) for name, (values, unit) in vectors.items()
    ]
    assert_same(read(write_cdf(tmp_path / "a.cdf", variables)), SAMPLE)
    data = frame_of().assign(time=counted).set_index("time").to_xarray()
    data.time.attrs["units"], data.attrs["time_system"] = "seconds since 1958-01-01", "TAI"
    data.to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    assert_same(read(tmp_path / "a.nc"), SAMPLE)
    text = amda().replace("AMDA_TIME", "SECS FROM 1970-01-01") + rows("%s.000", separator=" ")
    assert_same(read(write(tmp_path / "a.txt", text)), SAMPLE)


def test_a_time_that_is_given_twice_must_agree(tmp_path):
    frame = frame_of()
    assert_same(read(put(tmp_path / "a.csv", frame[[*frame.columns, "time"]])), SAMPLE)
    assert_same(read(frame[[*frame.columns, "time"]]), SAMPLE)
    frame.insert(7, "time", frame.time + np.timedelta64(1, "h"), allow_duplicates=True)
    with pytest.raises(InputError, match="differs from the first column of that name"):
        read(put(tmp_path / "a.csv", frame))


def test_a_twelve_hour_clock_with_no_am_or_pm_is_refused(tmp_path):
    text = titled("Time", *XYZ, date_format="%Y-%m-%d %I:%M:%S", shift=10 * 3_600 - 20)
    with pytest.raises(InputError, match="no AM or PM"):
        read(write(tmp_path / "a.csv", text))
