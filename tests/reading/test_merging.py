"""Several sources for one time: spacecraft, versions, and plasma beside the field."""

import numpy as np
import pandas as pd
import pytest

import freddie_core as freddie
from exports import FIELD, POSITION, SAMPLE, epochs, far_orbit, frame_of, put, write_cdf
from freddie_core import InputError
from helpers import assert_same, part, read, reading_of, without

OURS = far_orbit("earth")
THEIRS = OURS.assign(y=OURS.y + 2_000, bx=-OURS.bx)
TRACK, B = ["time", "x", "y", "z"], ["time", "bx", "by", "bz"]


def assert_ours(series):
    np.testing.assert_allclose(series.values[1:-1, :6], OURS.iloc[1:-1, 1:], atol=20, rtol=1e-3)
    np.testing.assert_allclose(series.values[:, 3], OURS.bx, rtol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("c1.csv", "c2.csv"), ("mms1_fgm.csv", "mms3_fgm.csv"), ("thb/day.csv", "thc/day.csv")]
)
@pytest.mark.parametrize("shift", [0, 7_200])
def test_two_spacecraft_are_never_one_track(tmp_path, ours, theirs, shift):
    put(tmp_path / ours, OURS)
    put(tmp_path / theirs, THEIRS.assign(time=THEIRS.time + pd.Timedelta(seconds=shift)))
    with pytest.raises(InputError, match=f"{ours}.*{theirs}.*spacecraft="):
        read(tmp_path, strict=False)
    assert_ours(read(tmp_path, spacecraft=ours[:4].strip("./").removesuffix(".c").upper()))


def test_two_spacecraft_in_one_table_are_told_apart_by_a_column_or_refused(tmp_path):
    both = pd.concat([OURS.assign(probe="Alpha"), THEIRS.assign(probe="Beta")])
    with pytest.raises(InputError, match=r"rows of both alpha and beta.*spacecraft="):
        read(both)
    assert_ours(read(both, spacecraft="alpha"))
    with pytest.raises(InputError, match="several rows for one time, with positions 2,000 km apart"):
        read(both.drop(columns="probe"), planet="earth")
    in_turn = pd.concat([OURS, THEIRS.assign(time=THEIRS.time + pd.Timedelta("6s"))]).sort_values("time")
    with pytest.raises(InputError, match="between two tracks"):
        read(in_turn, planet="earth")
    side_by_side = pd.concat(
        [OURS.time, OURS.iloc[:, 1:].add_prefix("c1_"), THEIRS.iloc[:, 1:].add_prefix("c2_")], axis=1
    )
    side_by_side = side_by_side.rename(columns=lambda name: name if name == "time" else f"{name}_gse")
    with pytest.raises(InputError, match="columns of both c1 and c2"):
        read(side_by_side)
    assert_ours(read(side_by_side, spacecraft="c1"))


@pytest.mark.parametrize(("columns", "cause"), [(OURS.columns, "positions 2,000 km apart"), (B, "fields that differ")])
def test_files_that_disagree_and_cannot_be_told_apart_are_refused(tmp_path, columns, cause):
    put(tmp_path / "a.csv", OURS[columns])
    put(tmp_path / "copy.csv", OURS[columns][100:400])
    assert len(read(tmp_path, planet="earth").time) == len(OURS)
    put(tmp_path / "b.csv", THEIRS[columns][300:])
    with pytest.raises(InputError, match=f"a.csv and .*b.csv hold the same time, with {cause}"):
        read(tmp_path, planet="earth", strict=False)


def test_a_field_gets_its_own_spacecrafts_position_and_plasma_or_none(tmp_path):
    put(tmp_path / "thd_fgm.csv", OURS[B])
    put(tmp_path / "tha_state.csv", THEIRS[TRACK])
    put(tmp_path / "tha_mom.csv", OURS[["time"]].assign(density=5))
    series = read(tmp_path)
    assert np.isnan(series.values[:, :3]).all() and "density" not in series.channels
    put(tmp_path / "thd_state.csv", OURS[TRACK])
    assert_ours(read(tmp_path))
    (tmp_path / "thd_fgm.csv").rename(tmp_path / "fgm.csv")
    with pytest.raises(InputError, match=r"tha_state.csv is of tha.*thd_state.csv.*spacecraft="):
        read(tmp_path)


def test_two_tracks_for_one_field_must_agree(tmp_path):
    put(tmp_path / "field.csv", OURS[B])
    put(tmp_path / "one.csv", OURS[TRACK][::5])
    put(tmp_path / "other.csv", OURS[TRACK][2::5])
    assert_ours(read(tmp_path))
    put(tmp_path / "other.csv", THEIRS[TRACK][2::5])
    with pytest.raises(InputError, match=r"one.csv and .*other.csv hold the same time"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("mag_20130405_v9.csv", "mag_20130405_v10.csv"),
        ("mag_v01_r02.csv", "mag_v02_r01.csv"),
        ("mag_2013-04-05_v4.9.3.csv", "mag_2013-04-05_v4.18.1.csv"),
        ("v1/mag.csv", "v2/mag.csv"),
    ],
)
def test_the_newest_version_holds_even_where_it_has_removed_samples(tmp_path, older, newer):
    put(tmp_path / older, frame_of().assign(bx=50.0 + np.arange(40) % 7))
    put(tmp_path / newer, frame_of().drop(range(10, 14)))
    assert_same(read(tmp_path), without(SAMPLE, range(10, 14)))
    with reading_of(tmp_path) as recording:
        assert (recording.files, recording.skipped, len(recording.passed_over)) == (1, [], 1)


def test_a_version_may_be_stated_within_and_an_old_one_serves_its_other_time(tmp_path):
    for name, version, field in (("a.cdf", "1", FIELD + 9), ("b.cdf", "2", FIELD)):
        vectors = [("r", "CDF_REAL8", POSITION, {"UNITS": "km"}), ("B", "CDF_REAL8", field, {"UNITS": "nT"})]
        write_cdf(tmp_path / name, [epochs("CDF_EPOCH"), *vectors], of_file={"Data_version": version})
    assert_same(read(tmp_path), SAMPLE)
    frame = frame_of(whole := part(0, 300))
    put(tmp_path / "in" / "mag_v1.csv", frame.assign(bx=frame.bx + 9 * (frame.index >= 100)))
    put(tmp_path / "in" / "mag_v2.csv", frame[100:])
    assert_same(read(tmp_path / "in"), whole)


PLASMA = {
    "plain names": {"density": 5, "speed": 500},
    "symbols": {"Np": 5, "Vx": -300, "Vy": 400, "Vz": 0},
    "units": {"n (#/cc)": 5, "V [km/s]": 500, "T (eV)": 20},
    "SI units": {"N (m^-3)": 5e6, "flow speed (m/s)": 5e5},
    "ions after electrons": {"Ne (cm-3)": 7, "ele_speed (km/s)": 9, "Ni (cm⁻³)": 5, "ion_bulk_speed (km s-1)": 500},
    "others in the same units": {"P (eV/cm^3)": 99, "V_th (km/s)": 30, "N_err (cm^-3)": 1, "n_p": 5, "v_p": 500},
    "CDAWeb": {
        "N_ION_MOM__cm^-3": 5,
        **{f"V{a}_ION_GSM_(@_{a}_)_km/s": v for a, v in zip("XYZ", (0, 300, 400), strict=True)},
    },
}


@pytest.mark.parametrize("names", PLASMA)
def test_plasma_is_read_by_its_names_and_units_in_the_file_or_beside_it(tmp_path, names):
    put(tmp_path / "in" / "fgm.csv", OURS)
    put(tmp_path / "in" / "moments.csv", OURS[["time"]][::5].assign(**PLASMA[names]))
    for series in (read(tmp_path / "in"), read(OURS.assign(**PLASMA[names]))):
        assert series.channels[6:] == ("density", "speed")
        np.testing.assert_allclose(series.values[:-3, 6:], [[5, 500]] * 597, rtol=1e-5)


def test_plasma_has_holes_and_fills_of_its_own_and_a_spacecrafts_velocity_is_none():
    density = np.where(np.arange(600) // 100 == 2, -1e31, 5)
    series = read(OURS.assign(density=density))
    assert len(series.time) == 600 and np.isnan(series.values[:, 6]).tolist() == (density < 0).tolist()
    assert len(read(OURS.assign(VX=1.0, VY=2.0, VZ=3.0, speed=4.0)).channels) == 6


def test_plasma_on_its_own_times_in_a_cdf(tmp_path):
    ions = {"DEPEND_0": "Epoch_ions"}
    variables = [
        epochs("CDF_EPOCH"),
        ("Epoch_ions", "CDF_EPOCH", epochs("CDF_EPOCH")[2][::3], {}),
        ("B", "CDF_REAL8", FIELD, {"UNITS": "nT", "DEPEND_0": "Epoch"}),
        ("dis_numberdensity", "CDF_REAL8", np.arange(1.0, 41, 3), ions | {"UNITS": "cm^-3"}),
        ("dis_bulkv_gse", "CDF_REAL8", np.tile([300.0, 400, 0], (14, 1)), ions | {"UNITS": "km/s"}),
    ]
    with pytest.raises(InputError, match="names no planet or frame"):
        read(write_cdf(tmp_path / "a.cdf", variables))
    series = read(tmp_path / "a.cdf", planet="mercury")
    np.testing.assert_allclose(series.values[:, 6:], np.c_[np.arange(1, 41), np.full(40, 500)], rtol=1e-5)


def test_measurements_load_as_a_dataframe_that_reads_back_the_same(tmp_path):
    given = OURS.assign(Np=5.0)
    table = freddie.load_measurements(put(tmp_path / "a.csv", given))
    assert table.columns == [*OURS.columns, "density", "planet"] and table["planet"][0] == "earth"
    assert table["time"][0] == OURS.time[0] and table.height == 600
    again = freddie.load_measurements(table.to_pandas())
    pd.testing.assert_frame_equal(again, table.to_pandas())
