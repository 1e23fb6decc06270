"""Each formula of `describe`, on a boundary whose answer is known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from freddie_core import registry
from freddie_core.catalogue import Catalogue, Crossing
from freddie_core.contracts import Region, Series
from freddie_core.contracts.series import MEASURED
from freddie_core.physics import describing
from freddie_core.physics.field_statistics import (
    angle_between,
    boundary_axes,
    coplanarity_normal,
    minimum_variance,
    model_normal,
    unit,
)
from freddie_core.physics.surroundings import place_columns
from freddie_core.recording import Recording
from helpers import MERCURY, at

EARTH, GANYMEDE = registry.planets["earth"], registry.planets["ganymede"]
NOON = at("2013-04-18T12:00:00")


def on_boundary(planet, boundary, angle, turn=0.7, time=NOON):
    """Km in the planet's frame, `angle` from the nose and `turn` round the axis."""
    ((x, across),) = planet.boundary(boundary).outline(np.array([angle])) * planet.radius
    (aberration,), y = planet.aberration(np.array([time])), across * np.cos(turn)
    cos, sin = np.cos(aberration), np.sin(aberration)
    return np.array([x * cos + y * sin, y * cos - x * sin, across * np.sin(turn)]) + planet.centre


def shock_fields(normal, degrees, jump):
    """The normal component is kept, and the tangential one grows by `jump`."""
    tangent, angle = boundary_axes(normal)[0], np.radians(degrees)
    along, across = 20 * np.cos(angle) * normal, 20 * np.sin(angle) * tangent
    return along + across, along + jump * across


def described(field, crossings, planet=MERCURY, position=None, normal="model", gaps=(), plasma=None, **changes):
    """`field` has a row a tick from NOON, and `crossings` count ticks from there. Those of one second are passages."""
    position = on_boundary(planet, Region.SK, 0.8) if position is None else position
    values = np.hstack([np.broadcast_to(position, field.shape), field, *([] if plasma is None else [plasma])])
    channels = (*MEASURED, "density", "speed")[: values.shape[1]]
    rows = [Crossing(NOON + a * planet.tick, NOON + b * planet.tick, *rest, **changes) for a, b, *rest in crossings]
    listed = Catalogue.of_passages(rows) if rows[0].stop - rows[0].start == 1 else Catalogue(rows, stated_gaps=gaps)
    with Recording(planet) as recording:
        recording.add("test", [Series(NOON + np.arange(len(field)) * planet.tick, values.astype(np.float32), channels)])
        table = describing.described(listed, recording, normal)
    times = (pl.col(pl.Datetime).dt.epoch("s") - NOON) // planet.tick
    return [row | {"flags": set((row["flags"] or "").split())} for row in table.with_columns(times).to_dicts()]


def step(before, after, at=500, length=1_000):
    return np.where(np.arange(length)[:, None] < at, before, after).astype(float)


def vector(row, name, frame="mso"):
    return np.array([row[f"{name}{axis}_{frame}"] for axis in "xyz"])


@pytest.mark.parametrize("planet", [MERCURY, EARTH])
@pytest.mark.parametrize("boundary", [Region.SK, Region.MP])
@pytest.mark.parametrize("angle", [0.01, 0.8, 2.0])
def test_the_model_normal_is_square_to_the_surface_and_outward(planet, boundary, angle):
    here = on_boundary(planet, boundary, angle)
    tangents = [
        on_boundary(planet, boundary, angle + 1e-5) - on_boundary(planet, boundary, angle - 1e-5),
        on_boundary(planet, boundary, angle, 0.7001) - on_boundary(planet, boundary, angle, 0.6999),
    ]
    (normal,) = model_normal(planet, boundary, np.array([NOON]), here[None])
    assert angle_between(np.array(tangents), normal) == pytest.approx([90, 90], abs=1e-3)
    assert normal @ (here - planet.centre) > 0 and np.linalg.norm(normal) == pytest.approx(1)


@pytest.mark.parametrize("planet", [MERCURY, EARTH])
@pytest.mark.parametrize("inbound", [True, False])
@pytest.mark.parametrize("degrees", [20, 70, 130])
def test_a_shock_gives_its_angle_compression_and_normal(planet, inbound, degrees):
    (normal,) = model_normal(planet, Region.SK, np.array([NOON]), on_boundary(planet, Region.SK, 0.8)[None])
    upstream, downstream = shock_fields(normal, degrees, 3)
    field = step(upstream, downstream) if inbound else step(downstream, upstream)
    field[460:540] = 300  # within the edges, where no window may reach
    (row,) = described(field, [(460, 540, Region.SK, inbound)], planet)
    acute, frame = np.radians(min(degrees, 180 - degrees)), planet.frame.lower()
    assert row["shock_angle_deg"] == pytest.approx(np.degrees(acute), abs=0.02)
    assert row["compression"] == pytest.approx(np.hypot(np.cos(acute), 3 * np.sin(acute)), abs=1e-3)
    assert row["shear_deg"] == pytest.approx(np.degrees(np.arctan(3 * np.tan(acute)) - acute), abs=0.02)
    assert vector(row, "coplanarity_n", frame) == pytest.approx(normal, abs=1e-3)
    assert vector(row, "upstream_b", f"{frame}_nt") == pytest.approx(upstream, abs=1e-3)
    assert (row["upstream_start"], row["upstream_stop"]) == ((310, 430) if inbound else (570, 690))
    assert (row["upstream_coverage"], row["upstream_scatter_nt"], row["compression_error"]) == (1, 0, 0)
    assert not row["flags"]


def test_the_angle_is_taken_from_the_normal_that_is_asked_for():
    tilted = unit(np.array([1.0, -0.6, 0.2]))
    field, crossing = step(*shock_fields(tilted, 40, 2.5)), [(495, 505, Region.SK, True)]
    assert described(field, crossing, normal="coplanarity")[0]["shock_angle_deg"] == pytest.approx(40, abs=0.02)
    assert abs(described(field, crossing)[0]["shock_angle_deg"] - 40) > 5
    # A bare step varies along one line, which leaves minimum variance a whole plane to choose from.
    (row,) = described(field, crossing, normal="mva")
    assert (row["shock_angle_deg"], row["mva_nx_mso"], row["flags"]) == (None, None, {"ill_defined_normal"})


def test_a_rotating_magnetopause_gives_its_shear_and_its_minimum_variance_normal():
    normal, rng = unit(np.array([0.9, 0.1, 0.4])), np.random.default_rng(0)
    turn = np.radians(np.interp(np.arange(1_000), [400, 600], [0, 150]))
    field = np.column_stack([50 * np.cos(turn), 50 * np.sin(turn), 0 * turn]) @ boundary_axes(normal)
    position = on_boundary(MERCURY, Region.MP, 0.5)
    (row,) = described(field + rng.normal(0, 1, field.shape), [(400, 600, Region.MP, True)], position=position)
    assert row["shear_deg"] == pytest.approx(150, abs=0.5) and row["compression"] == pytest.approx(1, abs=0.01)
    assert angle_between(vector(row, "mva_n"), normal) < 1 and row["mva_eigenvalue_ratio"] > 100
    assert row["upstream_scatter_nt"] == pytest.approx(np.sqrt(3), rel=0.1)
    assert row["shock_angle_deg"] is None and row["coplanarity_nx_mso"] is None


def test_the_eigenvalue_ratio_is_the_middle_over_the_least():
    normal, ratio = minimum_variance(np.diag([9.0, 2.0, 5.0]))
    assert ratio == pytest.approx(2.5) and abs(normal) == pytest.approx([0, 1, 0])


def test_parallel_fields_have_no_coplanarity_normal():
    assert np.isnan(coplanarity_normal(np.array([1.0, 2, 3]), np.array([3.0, 6, 9]))).all()


def test_boundary_axes_are_right_handed_even_over_a_pole():
    for normal in (unit(np.array([1.0, 2, 3])), np.array([0.0, 0, 1])):
        axes = boundary_axes(normal)
        assert axes @ axes.T == pytest.approx(np.eye(3)) and np.linalg.det(axes) == pytest.approx(1)
    assert boundary_axes(np.array([1.0, 0, 0]))[0] == pytest.approx([0, 0, 1])


def test_errors_match_the_spread_of_repeats_although_samples_are_correlated():
    (normal,) = model_normal(MERCURY, Region.SK, np.array([NOON]), on_boundary(MERCURY, Region.SK, 0.8)[None])
    steps = np.tile(step(*shock_fields(normal, 50, 3), 200, 400), (200, 1))
    noise = lfilter([2], [1, -0.75], np.random.default_rng(1).normal(size=steps.shape), axis=0)
    rows = described(steps + noise, [(start, start + 10, Region.SK, True) for start in range(195, 80_000, 400)])
    table = pl.DataFrame([row | {"flags": None} for row in rows])
    for value, error in (("shock_angle_deg", "shock_angle_error_deg"), ("compression", "compression_error")):
        assert np.sqrt((table[error] ** 2).mean()) == pytest.approx(table[value].std(), rel=0.25)
    turns = angle_between(table.select("^coplanarity_n._mso$").to_numpy(), normal)
    assert (table["coplanarity_normal_error_deg"] ** 2).mean() == pytest.approx(np.mean(turns**2), rel=0.45)


def test_turbulence_does_not_weaken_a_shock():
    field = step([10, 0, 0], [0, 20, 0])
    field[500::2] *= -1
    (row,) = described(field, [(490, 510, Region.SK, True)])
    assert (row["compression"], row["downstream_magnitude_nt"], row["downstream_b_nt"]) == (2, 20, 0)


def test_each_passage_is_described_by_the_settled_field_beside_it():
    turn = np.radians(np.interp(np.arange(4_000), [900, 1_200, 2_500, 2_600], [0, 120, 120, 30]))
    field = 50 * np.column_stack([0 * turn, np.cos(turn), np.sin(turn)])
    ways = {1_000: True, 1_040: False, 1_080: True, 2_550: False, 3_300: True}
    rows = described(field, [(at, at + 1, Region.MP, inbound) for at, inbound in ways.items()])
    assert [row["start"] for row in rows] == list(ways)
    assert [row["shear_deg"] for row in rows] == pytest.approx([120, 120, 120, 90, 0], abs=0.1)


def test_plasma_gives_its_compression_pressure_and_mach_number():
    plasma = step([5, 400], [17.5, 150])
    plasma[::3] = np.nan
    (row,) = described(step([3, 4, 0], [3, 14, 0]), [(490, 510, Region.SK, True)], EARTH, plasma=plasma)
    alfven_speed = 5e-9 / np.sqrt(4e-7 * np.pi * 5e6 * 1.6726e-27) / 1e3
    assert (row["density_compression"], row["upstream_density_cm3"], row["downstream_speed_km_s"]) == (3.5, 5, 150)
    assert (row["dynamic_pressure_npa"], row["alfven_mach"]) == pytest.approx((1.338, 400 / alfven_speed), rel=2e-3)


def test_without_a_position_the_field_still_gives_a_shock_angle():
    normal, nowhere = unit(np.array([1.0, -0.6, 0.2])), np.full(3, np.nan)
    field, crossing = step(*shock_fields(normal, 40, 2.5)), [(495, 505, Region.SK, True)]
    (row,) = described(field, crossing, position=nowhere, normal="coplanarity")
    assert row["shock_angle_deg"] == pytest.approx(40, abs=0.02) and row["flags"] == {"no_position"}
    assert vector(row, "coplanarity_n") == pytest.approx(normal, abs=1e-3) and row["local_time_h"] is None


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_shock_with_no_direction_has_the_weaker_field_upstream(direction):
    field = step([10, 0, 0], [10, 30, 0])[:: 1 if direction == "in" else -1]
    (row,) = described(field, [(490, 510, Region.SK, None)])
    assert (row["direction"], row["upstream_b_nt"], row["flags"]) == (direction, 10, {"inferred_direction"})


def test_one_side_alone_does_not_tell_a_direction():
    (row,) = described(step([10, 0, 0], [np.nan] * 3), [(490, 510, Region.SK, None)])
    assert row["direction"] is row["upstream_b_nt"] is row["shock_angle_deg"] is None


def test_a_stand_off_inside_the_planet_is_flagged():
    low = np.array([0, 0, MERCURY.radius + 100])
    (row,) = described(step([10, 10, 0], [10, 30, 0]), [(490, 510, Region.MP, True)], position=low)
    assert row["standoff_radii"] < 1 and row["flags"] == {"inside_planet"}


def test_a_moon_has_no_shock_and_nothing_that_goes_by_the_sun():
    position = on_boundary(GANYMEDE, Region.MP, 0.01)
    (row,) = described(step([0, 0, -90], [0, 0, 90]), [(490, 510, Region.MP, True)], GANYMEDE, position)
    assert row["shear_deg"] == 180 and row["model_nx_gphio"] == pytest.approx(-1, abs=1e-3)
    assert row["sun_distance_au"] is row["local_time_h"] is None


def test_windows_stop_at_neighbours_holes_and_listed_gaps():
    field = step([10, 10, 0], [10, 30, 0])
    field[380:400] = np.nan
    field[430:435] = np.nan  # too short to be a gap
    crossings = [(490, 510, Region.SK, True), (650, 660, Region.MP, True)]
    shock, magnetopause = described(field, crossings, gaps=[(NOON + 710, NOON + 720)])
    assert (shock["upstream_start"], shock["upstream_stop"]) == (400, 460)
    assert shock["upstream_coverage"] == round(55 / 120, 3) and shock["flags"] == {"short_window"}
    for row, side in ((shock, "downstream"), (magnetopause, "upstream")):
        assert (row[f"{side}_start"], row[f"{side}_stop"]) == (540, 620)
    assert (magnetopause["downstream_stop"], magnetopause["downstream_b_nt"]) == (710, None)
    assert magnetopause["shear_deg"] is None and magnetopause["mva_nx_mso"] is None


@pytest.mark.parametrize(
    ("change", "empty"), [("cut_start", "upstream"), ("cut_stop", "downstream"), ("graze", "downstream")]
)
def test_a_side_that_was_not_seen_is_empty(change, empty):
    (row,) = described(step([10, 10, 0], [10, 30, 0]), [(490, 510, Region.SK, True)], **{change: True})
    assert {side for side in ("upstream", "downstream") if row[f"{side}_b_nt"] is None} == {empty}
    assert row["compression"] is None and (row["shock_angle_deg"] is None) == (empty == "upstream")


def test_flags_mark_an_unsteady_field_a_long_crossing_and_no_data():
    field = step([10, 10, 0], [10, 30, 0], 1_000, 2_000)
    field[60:120] *= -1
    long, absent = described(field, [(200, 1_300, Region.SK, True), (9_000, 9_010, Region.MP, True)])
    assert long["flags"] == {"unsteady_upstream", "long_crossing"}
    assert absent["flags"] == {"no_data"} and absent["model_nx_mso"] is None and absent["sun_distance_au"]


def test_a_very_long_crossing_has_its_sides_but_no_minimum_variance():
    (row,) = described(step([10, 10, 0], [10, 30, 0], 15_000, 31_000), [(200, 30_000, Region.SK, True)])
    assert (row["upstream_by_mso_nt"], row["downstream_by_mso_nt"], row["mva_eigenvalue_ratio"]) == (10, 30, None)
    assert row["downstream_start"] == 30_030 and row["shock_angle_deg"]


def test_a_calibration_signal_is_no_part_of_a_mean():
    field = step([10, 10, 0], [10, 30, 0])
    field[400] = 30_000
    assert described(field, [(490, 510, Region.SK, True)])[0]["upstream_bx_mso_nt"] == 10


def test_place():
    position = np.array([[1.0, 0, 0], [0, 1, 1], [-1, 0, -1], [0, -1, 0]]) * 3_000 + MERCURY.centre
    found = place_columns(MERCURY, np.full(4, NOON), position)
    assert found["local_time_h"] == pytest.approx([12, 18, 0, 6])
    assert found["magnetic_latitude_deg"] == pytest.approx([0, 45, -45, 0])
    for planet in (EARTH, replace(MERCURY, dipole=None)):
        assert np.isnan(place_columns(planet, np.full(4, NOON), position)["magnetic_latitude_deg"]).all()
    year = NOON + np.arange(0, MERCURY.year, 3_600)
    found = place_columns(MERCURY, year, np.ones((len(year), 3)))
    distance, aberration = found["sun_distance_au"], found["aberration_deg"]
    assert (distance.min(), distance.max()) == pytest.approx((0.3075, 0.4667), abs=1e-4)
    assert (aberration.min(), aberration.max()) == pytest.approx((5.5, 8.4), abs=0.05)
    assert found["season_deg"][distance.argmax()] == pytest.approx(180, abs=0.4)
