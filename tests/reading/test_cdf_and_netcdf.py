"""Files of variables, each with its attributes and its time axis."""

import gzip
import shutil

import numpy as np
import pytest

import freddie_core as freddie
from exports import FIELD, MSM, POSITION, SAMPLE, TIMES, epochs, write_cdf
from freddie_core import InputError
from freddie_core.contracts import Series
from freddie_mercury.geometry import MERCURY
from helpers import HEADER, assert_same, read, without, write


@pytest.mark.parametrize("kind", ["CDF_EPOCH", "CDF_TIME_TT2000"])
def test_istp_cdf_with_the_position_on_its_own_times(tmp_path, kind):
    field = FIELD.astype(np.float32)
    field[3] = -555.5
    own_times = ("Epoch_pos", *epochs(kind, TIMES[::13])[1:])
    about_position = {"DEPEND_0": "Epoch_pos", "UNITS": "km", "CATDESC": "Position in MSM coordinates"}
    about_field = {"DEPEND_0": "Epoch", "UNITS": "nT", "FILLVAL": [-555.5, "CDF_REAL4"]}
    variables = [
        own_times,
        epochs(kind),
        ("POS", "CDF_REAL8", MSM[::13], about_position),
        ("V", "CDF_REAL8", MSM[::13], about_position | {"UNITS": "km/s"}),
        ("B_RTN", "CDF_REAL4", field[:, ::-1].copy(), about_field),
        ("BMSOc", "CDF_REAL4", field, about_field),
    ]
    path = write_cdf(tmp_path / "a.cdf", variables)
    assert_same(read(tmp_path), without(SAMPLE, 3), tolerance=0.02)
    packed = write(tmp_path / "packed" / "a.cdf.gz", gzip.compress(path.read_bytes()))
    assert len(read(packed).time) == 39
    with pytest.raises(InputError, match=r"cut.cdf: truncated, damaged"):
        read(write(tmp_path / "packed" / "cut.cdf", path.read_bytes()[:900]))


@pytest.mark.parametrize("compress", [0, 6])
def test_a_long_cdf_is_read_in_parts(tmp_path, monkeypatch, compress):
    monkeypatch.setattr("freddie_core.io.formats.variables.BLOCK_RECORDS", 16)
    variables = [
        epochs("CDF_EPOCH"),
        ("r", "CDF_REAL8", POSITION, {"UNITS": "km"}),
        ("B", "CDF_REAL4", FIELD, {"UNITS": "nT"}),
    ]
    assert_same(read(write_cdf(tmp_path / "a.cdf", variables, compress)), SAMPLE)


def test_epoch16(tmp_path, monkeypatch):
    from cdflib import cdfepoch
    from cdflib.cdfwrite import CDF

    # A record is two doubles, seconds and picoseconds. cdflib's writer would make a record of each.
    to_bytes = CDF._numpy_to_bytes

    def in_pairs(self, kind, count, elements, values):
        paired = kind == CDF.CDF_EPOCH16 and values.dtype == float
        return to_bytes(self, kind, count, elements, values.view(complex) if paired else values)

    monkeypatch.setattr(CDF, "_numpy_to_bytes", in_pairs)
    # Stamped 2 ms early, so that the right second depends on the picoseconds.
    counted = cdfepoch.compute([[*moment.timetuple()[:6], 998, 0, 0, 0] for moment in (TIMES - 1).tolist()])
    variables = [
        ("Epoch", "CDF_EPOCH16", np.array(counted), {}),
        ("r", "CDF_REAL8", POSITION, {"UNITS": "km"}),
        ("B", "CDF_REAL4", FIELD, {"UNITS": "nT"}),
    ]
    assert_same(read(write_cdf(tmp_path / "a.cdf", variables, compress=0)), SAMPLE)


def test_tt2000_across_a_leap_second(tmp_path):
    times = np.datetime64("2012-06-30T23:59:40") + np.arange(40)
    name, kind, counted, _ = epochs("CDF_TIME_TT2000", times)
    values = np.insert(SAMPLE.values, 20, SAMPLE.values[19] + 1, axis=0)
    variables = [(name, kind, np.insert(counted, 20, counted[19] + 10**9), {})]
    variables += [(title, "CDF_REAL4", values[:, n].copy(), {"DEPEND_0": name}) for n, title in enumerate(HEADER[1:])]
    assert_same(read(write_cdf(tmp_path / "a.cdf", variables)), Series(times.astype(int), SAMPLE.values))


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_netcdf_with_packed_values_in_an_archive(tmp_path, engine):
    import xarray

    field = FIELD.copy()
    field[3] = np.nan
    variables = {
        "r": (("axis", "t"), MSM.T[::-1] / MERCURY.radius, {"units": "R_M"}),
        "B": (("t", "axis"), field[:, ::-1], {"units": "nT"}),
    }
    data = xarray.Dataset(
        variables, {"t": TIMES.astype("M8[ns]"), "axis": np.array(list("zyx"), "S")}, {"coordinate_system": "MSM"}
    )
    (tmp_path / "in").mkdir()
    packing = {"dtype": "int32", "scale_factor": 1e-3, "_FillValue": -5}
    data.to_netcdf(tmp_path / "in" / "a.nc", engine=engine, encoding={"B": packing})
    assert_same(read(tmp_path / "in"), without(SAMPLE, 3))
    assert "r[2]" in str(freddie.inspect(tmp_path / "in" / "a.nc").to_dict())
    assert_same(read(tmp_path / shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "in")), without(SAMPLE, 3))


def test_a_cdf_whose_epoch_is_virtual_as_themis_writes_them(tmp_path):
    times = {"DEPEND_0": "Epoch", "DEPEND_TIME": "seconds"}
    variables = [
        ("Epoch", "CDF_EPOCH", None, {"VIRTUAL": "TRUE"}),
        ("seconds", "CDF_DOUBLE", SAMPLE.time.astype(float), {"UNITS": "sec"}),
        ("pos", "CDF_REAL8", MSM, times | {"UNITS": "km", "VAR_NOTES": "In MSM coordinates"}),
        ("fgs", "CDF_REAL8", FIELD, times | {"UNITS": "nT"}),
    ]
    assert_same(read(write_cdf(tmp_path / "a.cdf", variables)), SAMPLE)
    with pytest.raises(InputError, match="has no time variable"):
        read(write_cdf(tmp_path / "b.cdf", variables[2:]))


def test_a_frame_in_the_files_title_serves_the_variables_that_name_none(tmp_path):
    import xarray

    def saved(**about):
        variables = {
            "unix_time": ("record", SAMPLE.time),
            "r": (("record", "axis"), POSITION, {"units": "km", **about}),
            "B": (("record", "axis"), FIELD, {"units": "nT", **about}),
        }
        xarray.Dataset(variables, attrs={"title": "From the MBF tables"}).to_netcdf(
            tmp_path / "a.nc", engine="h5netcdf"
        )
        return tmp_path / "a.nc"

    assert_same(read(saved(comment="in MSO")), SAMPLE)
    with pytest.raises(InputError, match="MBF cannot be converted"):
        read(saved())
