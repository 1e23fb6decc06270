"""Shape fits, on boundaries whose shapes are known."""

import numpy as np
import pytest

from freddie_core import registry
from freddie_core.catalogue import Catalogue, Crossing, stays_of
from freddie_core.physics.boundaries import orbit_numbers, sides
from freddie_core.physics.fitting import fit_boundary
from freddie_core.physics.shapes import SHAPE, STANDOFF, SUN_EXPONENT, CrossingsFit, Points, SidesFit, reshaped
from freddie_core.regions import Region
from helpers import MERCURY

EARTH = registry.planets["earth"]
TRUTHS = [
    (MERCURY.magnetopause, 1.6, 0.62),
    (MERCURY.bow_shock, 2.1, 0.9),
    (EARTH.magnetopause, 9.0, 0.5),
    (EARTH.bow_shock, 15.0, 1.1),
]


def crossings_on(mean, standoff, shape, orbits=200, scatter=0.05, seed=0, angles=(0.1, 2.1), distances=(0.8, 1.2)):
    """Two for each orbit, which share that orbit's solar wind. The stand-off grows with the distance to the 0.3."""
    rng = np.random.default_rng(seed)
    distance = np.repeat(rng.uniform(*distances, orbits), 2)
    size = standoff * distance**0.3 * np.exp(scatter * np.repeat(rng.normal(size=orbits), 2))
    places = [reshaped(mean, nose, shape).outline(rng.uniform(*angles, 1))[0] for nose in size]
    return Points(*np.transpose(places), distance, np.arange(2 * orbits) // 2)


def fitted(fit):
    return [fit.fitted(place) for place in (STANDOFF, SHAPE, SUN_EXPONENT)]


def values(fit):
    return [one and one.value for one in fitted(fit)]


@pytest.mark.parametrize(("mean", "standoff", "shape"), TRUTHS)
def test_exact_crossings_give_the_shape_back(mean, standoff, shape):
    fit = fit_boundary(CrossingsFit(mean, crossings_on(mean, standoff, shape, orbits=20, scatter=0)))
    assert values(fit) == pytest.approx([standoff, shape, 0.3], rel=1e-4)
    assert fit.scatter < 1e-4 and not fit.withheld


@pytest.mark.parametrize(("mean", "standoff", "shape"), TRUTHS[:2])
def test_intervals_are_as_wide_as_repeats_differ(mean, standoff, shape, monkeypatch):
    monkeypatch.setattr("freddie_core.physics.fitting.RESAMPLES", 100)
    fits = [fit_boundary(CrossingsFit(mean, crossings_on(mean, standoff, shape, 60, seed=seed))) for seed in range(50)]
    value, low, high = np.array([fitted(fit) for fit in fits]).T
    assert (high - low).mean(1) == pytest.approx(2 * 1.96 * value.std(1), rel=0.25)
    assert np.mean([fit.scatter for fit in fits]) == pytest.approx(0.05, rel=0.1)


def test_crossings_of_one_orbit_do_not_count_as_independent():
    mean = MERCURY.magnetopause
    points = crossings_on(mean, 1.5, 0.5, 50)
    once, repeated = (fit_boundary(CrossingsFit(mean, points.where(np.tile(np.arange(100), n)))) for n in (1, 9))
    assert repeated.fitted(STANDOFF) == pytest.approx(once.fitted(STANDOFF))


@pytest.mark.parametrize(("mean", "standoff", "shape"), TRUTHS[:2])
def test_sides_give_the_shape_back_where_crossings_are_biased(mean, standoff, shape):
    """No track goes beyond the mean boundary, so its larger half is never crossed."""
    rng, orbits = np.random.default_rng(0), 600
    distance, angle = rng.uniform(0.8, 1.2, orbits), rng.uniform(0.1, 2, orbits)
    true = standoff * distance**0.3 * np.exp(0.08 * rng.normal(size=orbits))
    reached = standoff * distance**0.3 * np.linspace(0.7, 1.03, 12)[:, None]

    def points(noses, orbit):
        places = [reshaped(mean, nose, shape).outline(angle[[at]])[0] for nose, at in zip(noses, orbit, strict=True)]
        return Points(*np.transpose(places), distance[orbit], orbit)

    crossed = np.flatnonzero(true < reached[-1])
    by_crossings = fit_boundary(CrossingsFit(mean, points(true[crossed], crossed)))
    by_sides = fit_boundary(
        SidesFit(mean, points(reached.ravel(), np.tile(np.arange(orbits), 12)), (reached > true).ravel())
    )
    assert by_crossings.fitted(STANDOFF, with_form=False).high < 0.98 * standoff
    of_all_orbits = fit_boundary(CrossingsFit(mean, points(true, np.arange(orbits))))
    assert values(by_sides)[1:] == pytest.approx(values(of_all_orbits)[1:], abs=0.03)
    assert by_sides.fitted(SHAPE).low < shape < by_sides.fitted(SHAPE).high
    assert values(by_sides)[0] == pytest.approx(standoff, rel=0.015)
    assert by_sides.scatter == pytest.approx(0.08, rel=0.15)


def test_the_interval_holds_the_true_nose_of_a_boundary_that_has_another_form():
    mean = MERCURY.magnetopause
    points = crossings_on(mean, 1.5, 0.5, orbits=2_000)
    # Pressed in at the cusps.
    dented = 1 - 0.07 * np.exp(-(((points.angle - 60) / 25) ** 2))
    fit = fit_boundary(CrossingsFit(mean, points._replace(x=points.x * dented, across=points.across * dented)))
    assert fit.fitted(STANDOFF, with_form=False).high < 1.5 < fit.fitted(STANDOFF).high < 1.6
    assert 40 < min(fit.by_angle, key=lambda residual: residual.value).at < 80
    assert fit_boundary(CrossingsFit(mean, points)).form_errors[STANDOFF] < 0.002


@pytest.mark.parametrize(
    ("sample", "withheld"),
    [
        ({"distances": (1.15, 1.2)}, {"sun_exponent"}),
        ({"angles": (1.0, 1.3)}, {"flaring"}),
        ({"orbits": 7}, {"flaring", "sun_exponent"}),
        ({"orbits": 30, "scatter": 0.25}, {"sun_exponent"}),
        ({"orbits": 4}, {"standoff", "flaring", "sun_exponent"}),
    ],
)
def test_what_the_data_cannot_fix_is_withheld(sample, withheld):
    mean = MERCURY.magnetopause
    fit = fit_boundary(CrossingsFit(mean, crossings_on(mean, 1.6, 0.5, **sample)))
    assert set(fit.withheld) == withheld
    assert [value is None for value in values(fit)] == [n in withheld for n in ("standoff", "flaring", "sun_exponent")]
    if standoff := fit.fitted(STANDOFF):
        assert standoff.low < 1.6 * fit.sun_distance**0.3 < standoff.high


def test_a_track_that_stays_on_one_side_fixes_nothing():
    points = crossings_on(MERCURY.magnetopause, 1.2, 0.5)
    assert fit_boundary(SidesFit(MERCURY.magnetopause, points, np.zeros(400, bool))).surface is None


def test_the_side_changes_at_the_edge_that_is_asked_for():
    regions = np.repeat([0, 1, 2, 1, 2, 1, -1], 4)
    crossings, time = Catalogue.of_stays(stays_of(regions, 0)).crossings, np.arange(28) + 0.5

    def shown(edge):
        known, outside = sides(crossings, Region.SK, time, regions, edge)
        return "".join(np.where(known, np.where(outside, "o", "i"), "?"))

    assert shown("middle") == "oooo" "ooii" "iiii" "iooi" "iiii" "????" "????"  # fmt: skip
    assert shown("outer") == "oooo" + "i" * 20 + "????"
    assert shown("inner") == "oooo" "oooo" "iiii" "oooo" "iiii" "oooo" "????"  # fmt: skip


def test_orbits_are_told_apart_without_the_track_even_with_excursions():
    hours = [(2, 1, True), (2.2, 1, False), (2.4, 1, True), (3, 3, True), (4, 3, False), (5, 1, False)]
    rows = [
        Crossing(start := int((8 * orbit + hour) * 3_600), start + 60, Region(boundary), inbound, position=(4e3,) * 3)
        for orbit in (0, 1, 7)
        for hour, boundary, inbound in hours
    ]
    assert orbit_numbers(rows, MERCURY).tolist() == [0] * 6 + [1] * 6 + [2] * 6
