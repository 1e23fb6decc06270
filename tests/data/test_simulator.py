import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import freddie_core
from freddie_core import registry
from freddie_core.regions import USUAL_ORBIT, Region, runs
from freddie_core.scores import confusion, region_order, second_scores
from freddie_core.store import Store, class_shares
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import simulate, simulate_orbit, varied_mission
from freddie_simulator.scripted import Weather
from helpers import CONSECUTIVE


def test_a_seed_gives_the_same_orbit_and_another_seed_another():
    plan = CONSECUTIVE[0]
    np.testing.assert_array_equal(simulate_orbit(plan, MERCURY)[0].values, simulate_orbit(plan, MERCURY)[0].values)
    assert not np.allclose(
        simulate_orbit(plan, MERCURY)[0].values, simulate_orbit(plan._replace(seed=plan.seed + 1), MERCURY)[0].values
    )


def test_orbits_have_both_periods_all_regions_and_shares_near_the_missions(store):
    assert {orbit.ticks for orbit in store.orbits} == {8 * 3_600, 12 * 3_600}
    assert {region_order(store.labels_of(orbit)) for orbit in store.orbits} == {USUAL_ORBIT}
    assert list(class_shares(store.orbits).values()) == pytest.approx([0.654, 0.037, 0.145, 0.023, 0.141], rel=0.35)


@pytest.mark.parametrize(
    ("weather", "crossings"),
    [
        (Weather.NO_SOLAR_WIND, {"SK": 0, "MP": 2}),
        (Weather.NO_MAGNETOSPHERE, {"SK": 2, "MP": 0}),
        (Weather.SHOCK_EXCURSION, {"SK": 4, "MP": 2}),
        (Weather.SHEATH_EXCURSION, {"SK": 2, "MP": 4}),
    ],
)
def test_unusual_weather_changes_the_number_of_crossings(weather, crossings):
    assert simulate_orbit(CONSECUTIVE[0]._replace(weather=weather), MERCURY)[1].catalogue(MERCURY).counts() == {
        **crossings,
        "gap": 0,
    }


def test_position_alone_does_not_solve_it(store):
    def sample(split):
        rows = np.concatenate([np.r_[store.rows(orbit)][::30] for orbit in store.split(split)])
        position = store.values[rows, :3]
        return np.column_stack([position, np.linalg.norm(position, axis=1)]), store.labels[rows]

    forest = RandomForestClassifier(20, min_samples_leaf=5, random_state=0).fit(*sample("train"))
    position, labels = sample("eval,test")
    assert 0.4 < second_scores(confusion(labels, forest.predict(position))).macro_f1 < 0.75


def pieces(name, count):
    planet = registry.planets[name]
    return [(plan, *simulate(plan, planet)) for plan in varied_mission(planet, count, seed=0)]


def jumps(made, outer, inner):
    """For each lasting passage, the medians of |B|, density and speed inside over those outside."""
    ratios = []
    for _, series, where in made:
        values = np.column_stack([np.linalg.norm(series.values[:, 3:6], axis=1), series.values[:, 6:]])
        starts, stops, order = runs(where.side)
        for run in np.flatnonzero(np.minimum((stops - starts)[1:], (stops - starts)[:-1]) > 100) + 1:
            before, after = (np.median(values[starts[run] + lag :][:60], axis=0) for lag in (-90, 30))
            if {order[run - 1], order[run]} == {outer, inner}:
                ratios.append(after / before if order[run] == inner else before / after)
    return np.array(ratios)


@pytest.mark.parametrize("name", ["mercury", "mars", "saturn"])
def test_a_shock_compresses_and_slows_the_wind_and_the_inner_boundary_keeps_it_out(name):
    made = pieces(name, 16)
    field, density, speed = np.median(jumps(made, Region.IMF, Region.MSh), axis=0)
    assert 1.5 < field < 4.5 and 1.5 < density < 4.5 and 0.3 < speed < 0.95
    field, density, speed = np.median(jumps(made, Region.MSh, Region.MSp), axis=0)
    assert field > 1 and density < 0.5 and speed < 0.7


def test_only_storms_put_a_geostationary_track_in_the_sheath_often_with_a_strong_southward_field():
    circles = [(series.values, where.side) for plan, series, where in pieces("earth", 48) if plan.track == "circle"]
    outside = [values[side == Region.MSh] for values, side in circles if (side == Region.MSh).any()]
    assert 0.25 < len(outside) / len(circles) < 0.85
    assert np.mean(np.concatenate(outside)[:, 0] > 0) > 0.8 and min(np.median(one[:, 5]) for one in outside) < -100


def test_a_varied_store_has_plasma_and_the_true_sides_and_a_moon_no_shock(tmp_path):
    freddie_core.prepare(dataset="simulated-varied", planet="ganymede", orbits=8, out=tmp_path / "store.h5")
    store, made = Store(tmp_path / "store.h5"), pieces("ganymede", 8)
    assert store.contents.channels[6:] == ("density", "speed") and set(store.labels) == {2, 3, 4}
    np.testing.assert_array_equal(store.sides, np.concatenate([where.side for _, _, where in made]) // 2)
