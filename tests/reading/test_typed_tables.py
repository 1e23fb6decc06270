"""Tables that astropy and pandas write."""

from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from exports import FIELD, MSM, POSITION, SAMPLE, TIMES, XYZ
from freddie_core import Detector
from freddie_core.contracts import Series
from freddie_core.io.formats.typed import as_polars
from helpers import assert_same, orbit_table, part, read


@pytest.mark.parametrize("name", ["a.csv", "a.ecsv", "a.parquet", "vectors.ecsv"])
def test_hermpys_tables_through_astropy(tmp_path, name):
    from astropy import units
    from astropy.table import QTable
    from astropy.time import Time

    time = Time(TIMES)
    time.format = "yday"
    scale, unit = (1, units.km) if name == "a.csv" else (1e3, units.m)
    columns = {"UTC": time, "N Observations": np.full(40, 20)}
    if name.startswith("vectors"):
        columns |= {"position": POSITION * units.km, "B": FIELD * units.nT}
    else:
        columns |= {f"{axis} MSO": POSITION[:, n] * scale * unit for n, axis in enumerate("XYZ")}
        columns |= {f"B{axis}": FIELD[:, n] * units.nT for n, axis in enumerate("xyz")}
    columns |= {f"SD(B{axis})": np.full(40, 0.5) * units.nT for axis in "xyz"}
    QTable(columns).write(tmp_path / name)
    assert_same(read(tmp_path), Series(SAMPLE.time, np.hstack([SAMPLE.values, np.full((40, 3), 0.5)])))


def test_a_time_scale_that_is_not_utc_is_converted(tmp_path):
    from astropy.table import QTable
    from astropy.time import Time

    QTable({"t": Time(TIMES.astype(str)).tai, **dict(zip(XYZ, SAMPLE.values.T, strict=True))}).write(
        tmp_path / "a.ecsv"
    )
    assert_same(read(tmp_path), SAMPLE)


def test_pandas_with_an_unnamed_index_and_a_frame_in_its_attributes(tmp_path):
    index = pd.DatetimeIndex(TIMES, tz="UTC").tz_convert("+05:30")
    frame = pd.DataFrame(np.hstack([MSM, FIELD]), index, ["x", "y", "z", "bx", "by", "bz"])
    frame.attrs["frame"] = "MSM"
    frame.to_parquet(tmp_path / "a.parquet")
    assert_same(read(tmp_path), SAMPLE)
    assert_same(read(frame), SAMPLE)
    numbered = pd.DataFrame(SAMPLE.values.astype(">f4"), index).assign(unused=1j)
    assert_same(read(numbered, column=dict(zip(frame.columns, range(6), strict=True))), SAMPLE)


INSTANTS = pd.date_range("2013-04-18 03:00", periods=3, freq="s", tz="UTC")
INDIA = timezone(timedelta(hours=5, minutes=30))


@pytest.mark.parametrize("kind", [None, object])
def test_times_at_any_offset_keep_their_instants(kind):
    local = INSTANTS.tz_convert(INDIA)
    frame = as_polars(pd.DataFrame({"time": pd.Series(local, index=local, dtype=kind)}))
    assert frame["time"].dt.epoch("s").to_list() == frame["datetime"].dt.epoch("s").to_list()
    assert frame["time"][0] == INSTANTS[0]


def test_odd_columns_are_converted_or_become_text():
    columns = {
        0: np.array([1.5, 2, 3], ">f4"),
        ("b", "x"): np.array([1, 2, 3], ">i2"),
        "complex": [1j, 2j, 3j],
        "mixed": [1, "a", None],
        "periods": pd.period_range("2013-04", periods=3, freq="M"),
        "things": [object, {}, 2**70],
    }
    frame = as_polars(pd.DataFrame(columns))
    assert frame.row(0)[:5] == (1.5, 1, "1j", "1", "2013-04")
    assert frame.columns[:2] == ["0", "b x"] and frame["mixed"][2] is None
    assert as_polars(pd.DataFrame([[1, 2]], columns=["x", "x"])).row(0) == (1, 2)


def test_a_detector_takes_such_a_frame_and_no_device():
    plain = orbit_table(part(0, 400)).to_pandas()
    local = pd.to_datetime(plain.DATE, utc=True).dt.tz_convert(INDIA)
    odd = plain.assign(DATE=local, BX_MSO=plain.BX_MSO.to_numpy().astype(">f4"), unused=1j).rename(
        columns={"unused": 7}
    )
    detector = Detector(device=None)
    pd.testing.assert_frame_equal(detector.probabilities(odd), detector.probabilities(plain))
