"""The track tells the planet, and slips that leave a file readable are refused by name."""

import numpy as np
import pytest

from exports import far_orbit, put, save
from freddie_core import InputError, load_measurements
from freddie_core.contracts import Series
from helpers import SHORT_PERIOD, mission, orbit_table, part, read, reading_of, write

INSIDE = int(np.argmax(mission()[1] == 4))
SLIPS = {
    "Bz had the other sign": lambda values: values * [1, 1, 1, 1, 1, -1],
    "Bx and By were swapped": lambda values: values[:, [0, 1, 2, 4, 3, 5]],
    "z had the other sign": lambda values: values * [1, 1, -1, 1, 1, 1],
    "multiplied by 10": lambda values: values * [1, 1, 1, 0.1, 0.1, 0.1],
    "x points away from the Sun": lambda values: values * [-1, -1, 1, -1, -1, 1],
    "the positions were in MSM": lambda values: values - [0, 0, 479, 0, 0, 0],
}


def complaints(series, tmp_path, caplog):
    try:
        read(write(tmp_path / "a.csv", orbit_table(series).write_csv()))
    except InputError as error:
        return str(error)
    return caplog.text


@pytest.mark.parametrize("cause", SLIPS)
@pytest.mark.parametrize("span", [(0, SHORT_PERIOD), (INSIDE - 600, SHORT_PERIOD // 2)])
def test_a_slip_is_refused(tmp_path, caplog, cause, span):
    series = part(*span)
    assert not complaints(series, tmp_path, caplog)
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.csv", Series(series.time, SLIPS[cause](series.values))))


def test_a_field_a_tenth_as_strong_is_noted_in_the_solar_wind_too(tmp_path, caplog):
    series = part(0, 900)
    series.values[:, 3:] *= 2 / np.linalg.norm(series.values[:, 3:], axis=1).mean()
    assert "outside the magnetosphere the field is" in complaints(series, tmp_path, caplog)


def planet_of(*measurements, **options):
    with reading_of(*measurements, **options) as recording:
        return recording.planet.name


@pytest.mark.parametrize("planet", ["mercury", "venus", "earth", "mars", "jupiter", "saturn", "ganymede"])
def test_the_track_tells_the_planet_and_a_contradiction_is_refused(tmp_path, planet):
    frame = far_orbit(planet)
    assert planet_of(frame) == planet
    put(tmp_path / "field.csv", frame.drop(columns=["x", "y", "z"]))
    put(tmp_path / "track.csv", frame[["time", "x", "y", "z"]][::20])
    assert planet_of(tmp_path) == planet
    with pytest.raises(InputError, match=f"orbit of {planet.title()}.*planet='{planet}'"):
        read(frame, planet="saturn" if planet != "saturn" else "jupiter")


def test_mars_and_mercury_share_the_name_of_their_frame():
    assert planet_of(far_orbit("mars").rename(columns=lambda name: name if name == "time" else f"{name}_MSO")) == "mars"


def test_radii_that_name_no_planet_are_not_taken_for_mercurys():
    for planet, radius in (("mercury", 2_439.7), ("earth", 6_371.2)):
        frame = far_orbit(planet)
        frame[["x", "y", "z"]] /= radius
        if planet == "mercury":
            assert planet_of(frame, position_unit="radii") == planet
    with pytest.raises(InputError, match=r"does not tell which planet.*planet="):
        read(frame, position_unit="radii")
    assert planet_of(frame.rename(columns={axis: f"{axis} (Re)" for axis in "xyz"})) == "earth"


def test_without_a_position_the_frame_or_the_header_or_the_user_names_the_planet(tmp_path):
    field = far_orbit("earth").drop(columns=["x", "y", "z"])
    with pytest.raises(InputError, match=r"has no position, and names no planet or frame; give planet="):
        read(field)
    assert planet_of(put(tmp_path / "b_gse.csv", field)) == "earth"
    path = put(tmp_path / "a.csv", field, "# Planet: Venus\n")
    assert planet_of(path) == "venus"
    with pytest.raises(InputError, match="says that it is of Venus"):
        read(path, planet="earth")
    series = read(field, planet="earth")
    assert np.isnan(series.values[:, :3]).all()
    np.testing.assert_allclose(series.values[:, 3:], field.iloc[:, 1:], rtol=1e-6)


def test_two_hours_of_a_real_storm_are_not_refused(real_data):
    storm = load_measurements(real_data.parent / "elsewhere" / "G0_K0_MAG_3015.txt.gz").drop("cadence")[::5]
    assert all(len(read(storm[first : first + 120]).time) == 600 for first in range(0, 1_440, 120))
