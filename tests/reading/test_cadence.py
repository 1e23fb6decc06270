import numpy as np
import pytest

from exports import epochs, far_orbit, frame_of, hapi, put, vector, write_cdf
from freddie_core.contracts import Series
from freddie_core.contracts.series import MEASURED, SPREAD
from freddie_core.io.resampling import aligned
from helpers import part, read, reading_of, write

FIRST = 1_200_000_000  # on a tick of 12 s


def ramp(seconds, channels=MEASURED):
    values = np.repeat(seconds[:, None], len(channels), axis=1).astype(np.float32) + 1
    return Series(FIRST + seconds, values, channels)


def test_faster_samples_give_each_tick_its_mean_and_spread_in_every_channel():
    series = aligned(ramp(np.arange(48), (*MEASURED, "density")), tick=12)
    assert series.channels == (*MEASURED, "density", *SPREAD) and (series.time - FIRST).tolist() == [0, 12, 24, 36]
    assert series.values[1].tolist() == pytest.approx([18.5] * 7 + [np.std(np.arange(12))] * 3)


def test_slower_samples_are_interpolated_but_not_across_a_hole():
    series = aligned(ramp(np.r_[0:50:10, 100:150:10]), tick=1)
    seconds = series.time - FIRST
    assert seconds.tolist() == [*range(-5, 45), *range(95, 145)]
    assert series.channels[-1] == "cadence" and set(series.values[:, -1]) == {10}
    np.testing.assert_allclose(series.values[:, 0], seconds + 1, atol=1e-4)
    np.testing.assert_allclose(series.values[:50, 3], seconds[:50].clip(0, 40) + 1, atol=1e-4)


@pytest.mark.parametrize("steps", [(1, 5), (5, 1), (10, 60), (1, 60, 2)])
def test_every_cadence_within_a_file_is_read(tmp_path, steps):
    whole = part(0, 600 * len(steps))
    rows = np.concatenate([np.arange(600 * at, 600 * (at + 1), step) for at, step in enumerate(steps)])
    series = read(put(tmp_path / "a.csv", frame_of(whole).iloc[rows]))
    assert np.isin(whole.time[: rows[-1]], series.time).all()
    assert series.values[np.isin(series.time, whole.time[300::600]), -1].tolist() == list(steps)
    np.testing.assert_allclose(series.values[np.isin(series.time, whole.time[rows]), :6], whole.values[rows], atol=0.01)


def test_averaged_and_interpolated_parts_meet(tmp_path):
    frame = far_orbit("earth", 3_000, step=1 / 3)
    series = read(put(tmp_path / "a.csv", frame.iloc[np.r_[:900, 900:3_000:15]]))
    assert (np.diff(series.time) == 12).all() and len(series.time) > 990


def test_a_part_that_is_too_coarse_is_counted(tmp_path, caplog):
    with reading_of(
        put(tmp_path / "a.csv", frame_of(part(0, 3_000)).iloc[np.r_[:1_000, 1_000:3_000:100]])
    ) as recording:
        assert (recording.measured_ticks(), recording.too_coarse) == (1_001, 1_900)
    assert "every 100 s is too coarse" in caplog.text


def test_short_fast_measurements_get_a_finer_tick_where_it_is_asked_for(tmp_path):
    path = put(tmp_path / "a.csv", far_orbit("earth", 70 * 32, step=1 / 12 / 32))
    with reading_of(path, planet="earth") as usual, reading_of(path, planet="earth", fit_tick=True) as fitted:
        assert (usual.planet.tick, fitted.planet.tick, fitted.measured_ticks()) == (12, 0.125, 560)


def hapi_means(path, frame, place):
    header = hapi(vector("R", "km"), vector("B", "nT")).replace('"HAPI"', f'"timeStampLocation": "{place}", "HAPI"')
    return write(path / "a.csv", header + frame.to_csv(index=False, header=False))


def cdf_means(path, frame, more=(), **attributes):
    variables = [
        (*epochs("CDF_EPOCH", frame.time.to_numpy().astype("M8[s]"))[:3], attributes),
        ("R", "CDF_REAL8", frame.to_numpy()[:, 1:4].astype(float), {"UNITS": "km"}),
        ("B", "CDF_REAL8", frame.to_numpy()[:, 4:].astype(float), {"UNITS": "nT"}),
    ]
    return write_cdf(path / "a.cdf", [*variables, *more])


def netcdf_means(path, frame):
    data = frame.set_index("time").to_xarray()
    data["ends"] = ("time", "end"), data.time.values[:, None] + np.array([0, 20], "m8[s]")
    data.time.attrs["bounds"] = "ends"
    data.time.encoding["units"] = "seconds since 2013-01-01"
    data.to_netcdf(path / "a.nc", engine="h5netcdf")
    return path / "a.nc"


DELTA = [("delta", "CDF_REAL8", np.full(30, 20_000.0), {"UNITS": "ms"})]
STAMPS = {
    "HAPI's begin": (-10, lambda path, frame: hapi_means(path, frame, "begin")),
    "HAPI's end": (10, lambda path, frame: hapi_means(path, frame, "end")),
    "HAPI's center": (0, lambda path, frame: hapi_means(path, frame, "center")),
    "BIN_LOCATION": (-10, lambda path, frame: cdf_means(path, frame, BIN_LOCATION=0.0)),
    "DELTA_PLUS_VAR": (-10, lambda path, frame: cdf_means(path, frame, DELTA, DELTA_PLUS_VAR="delta")),
    "both deltas": (
        0,
        lambda path, frame: cdf_means(path, frame, DELTA, DELTA_PLUS_VAR="delta", DELTA_MINUS_VAR="delta"),
    ),
    "CF's bounds": (-10, netcdf_means),
    "a comment": (-10, lambda path, frame: put(path / "a.csv", frame, "# Times mark the start of each 20 s mean\n")),
}


def means(shift):
    whole = part(0, 600)
    return frame_of(Series(whole.time[::20] + shift, whole.values[::20])), whole


@pytest.mark.parametrize("statement", STAMPS)
def test_a_mean_stands_for_the_middle_of_its_interval_whatever_the_flag_says(tmp_path, statement):
    shift, saved = STAMPS[statement]
    frame, whole = means(shift)
    series = read(saved(tmp_path, frame), stamp="end")
    np.testing.assert_allclose(series.values[10::20, :6], whole.values[::20], atol=0.01)
    assert series.time[10] == whole.time[0]


@pytest.mark.parametrize(("stamp", "shift"), [("start", -10), ("middle", 0), ("end", 10)])
def test_the_flag_serves_a_file_that_does_not_say(tmp_path, stamp, shift):
    frame, whole = means(shift)
    assert read(put(tmp_path / "a.csv", frame), stamp=stamp).time[10] == whole.time[0]
