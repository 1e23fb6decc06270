"""The default model at other cadences, on other tracks and at gaps."""

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from freddie_core.contracts import Region, Series
from freddie_core.model.model_file import load_model, save_model
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, true_runs
from freddie_core.scores import region_order
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import other_mission, simulate_orbit
from helpers import SHORT_PERIOD as PERIOD
from helpers import START, mission, orbit_table, part, without

LABELS = mission()[1][:PERIOD]


def catalogue(series, **options):
    return fc.predict(orbit_table(series), **options).crossings.with_columns(pl.col(pl.Datetime).dt.epoch("s"))


def means(seconds):
    values = part(0, PERIOD).values.reshape(-1, seconds, 6).mean(1)
    return Series(START + seconds * np.arange(len(values)) + seconds // 2, values)


def simulated(track, orbits):
    for plan in other_mission(MERCURY, track, orbits, seed=7):
        series, regions = simulate_orbit(plan, MERCURY)
        yield series, regions.between(plan.start, plan.start + plan.period)


@pytest.fixture(scope="module")
def clean():
    return catalogue(part(0, PERIOD))


@pytest.mark.parametrize("seconds", [4, 5, 10, 60])
def test_means_give_the_same_crossings(clean, seconds):
    coarse = catalogue(means(seconds))
    assert coarse["boundary", "direction", "flags"].equals(clean["boundary", "direction", "flags"])
    assert (coarse["start"] < clean["stop"]).all() and (coarse["stop"] > clean["start"]).all()


@pytest.mark.parametrize("seconds", [10, 60])
def test_no_interval_is_narrower_than_the_cadence(seconds):
    coarse = catalogue(means(seconds))
    for edge in ("start", "stop"):
        assert (coarse[f"{edge}_high"] - coarse[f"{edge}_low"]).min() >= seconds


def test_a_model_refuses_what_it_was_not_trained_for(tmp_path):
    model = load_model()
    model.amend(coarsest_cadence=1, needs_position=True)
    save_model(model, path := tmp_path / "m.safetensors")
    with pytest.raises(fc.InputError, match="every 60 s is too coarse"):
        catalogue(means(60), model=path)
    with pytest.raises(fc.InputError, match="has no position"):
        fc.predict(orbit_table(part(0, PERIOD)).drop("^[XYZ]_MSO$"), model=path, planet="mercury")


def test_without_a_position_the_crossings_stay_and_their_places_are_empty(clean):
    found = fc.predict(orbit_table(part(0, PERIOD)).drop("^[XYZ]_MSO$"), planet="mercury")
    for start, stop, boundary, direction in clean["start", "stop", "boundary", "direction"].rows():
        own = [c for c in found.catalogue.crossings if c.start < stop and c.stop > start]
        assert [(c.boundary.name, c.direction) for c in own] == [(boundary, direction)]
    for table in (found.crossings, found.passages):
        assert table["x_mso_km"].is_null().all() and table["standoff_radii"].is_null().all()
        assert table["confidence"].is_not_null().all()


def test_pieces_of_half_a_minute_are_used_and_a_scrap_is_counted():
    kept = np.r_[1_000:1_030, 5_000:5_010, PERIOD // 2 : PERIOD // 2 + 30]
    found = fc.predict(orbit_table(without(part(0, PERIOD), np.setdiff1d(np.arange(PERIOD), kept))), planet="mercury")
    assert found.regions["region"].to_list()[1:] == ["gap", "MSp"]
    assert (found.seconds, found.unused_seconds) == (60, 10) and "not used: 10 s" in found.text()


def test_the_mirror_image_of_an_orbit_gets_the_same_times(clean):
    series = part(0, PERIOD)
    series.values[:] = series.values * [1, 1, -1, -1, -1, 1] + [0, 0, 958, 0, 0, 0]
    np.testing.assert_allclose(catalogue(series)["start", "stop"], clean["start", "stop"], atol=1)


@pytest.mark.parametrize(("track", "orbits"), [("mpo", 40), ("mio", 10), ("flyby", 8)])
def test_crossings_are_found_on_other_tracks(shipped, track, orbits):
    listed_is_found, found_is_listed = [], []
    for series, labels in simulated(track, orbits):
        regions = shipped.annotate(Stretch(series.time[0], series.values)).decode().regions
        # By overlap, since the simulator lists apart what the model may group.
        for boundary in BOUNDARIES:
            listed_is_found += [boundary in regions[a:b] for a, b in true_runs(labels == boundary)]
            found_is_listed += [boundary in labels[a:b] for a, b in true_runs(regions == boundary)]
    assert len(found_is_listed) >= 10 and np.mean(listed_is_found) >= 0.8 and np.mean(found_is_listed) >= 0.9


def test_a_graze_is_one_flagged_row_and_an_orbit_within_the_magnetosphere_none():
    by_order = {region_order(labels): series for series, labels in simulated("mpo", 20)}
    assert catalogue(by_order[4,]).is_empty()
    result = fc.predict(orbit_table(by_order[4, 3, 4]))
    assert result.crossings["boundary", "flags"].rows() == [("MP", "graze")]
    assert (result.grazes, result.flagged) == (1, 0)


def test_shocks_within_holes_give_no_unflagged_or_confident_row():
    hidden = np.flatnonzero(np.convolve(Region.SK == LABELS, np.ones(121), "same"))
    rows = catalogue(without(part(0, PERIOD), hidden))
    shocks = rows.filter(boundary="SK")
    assert shocks["flags"].to_list() == ["in_gap"] * 2 and shocks["confidence"].max() == 0
    holes = [(START + start - 60, START + stop + 60) for start, stop in true_runs(Region.SK == LABELS)]
    assert shocks["start", "stop"].rows() == holes
    assert rows.filter(boundary="MP")["flags"].null_count() == 2


def test_many_small_holes_make_no_crossing_more_confident(clean):
    rows = catalogue(without(part(0, PERIOD), np.flatnonzero(np.arange(PERIOD) % 45 < 15)))
    assert rows["boundary"].equals(clean["boundary"]) and (rows["confidence"] <= clean["confidence"]).all()


def test_learned_passages_alternate_and_lie_where_the_field_jumps(shipped):
    values = part(0, PERIOD).values
    detection = shipped.annotate(Stretch(START, values)).decode()
    found = {crossing: crossing.passages for crossing in detection.catalogue().crossings}
    assert len(found) == 4 and max(map(len, found.values())) >= 3
    strength = np.linalg.norm(values[:, 3:], axis=1)
    for crossing, passages in found.items():
        assert [p.inbound == crossing.inbound for p in passages] == [True, False] * (len(passages) // 2) + [True]
        if crossing.boundary == Region.SK:
            rises = [
                strength[p.start - START :][:20].mean() > strength[: p.start - START][-20:].mean() for p in passages
            ]
            assert rises == [p.inbound for p in passages]


@pytest.mark.parametrize(("planet", "boundaries"), [("earth", {"SK", "MP"}), ("ganymede", {"MP"})])
def test_another_body_is_told_by_its_track_and_gets_no_uncalibrated_chances(tmp_path, caplog, planet, boundaries):
    found = fc.predict(fc.simulate(tmp_path, planet=planet, orbits=1))
    assert found.planet == planet and set(found.crossings["boundary"]) == boundaries
    assert found.crossings["confidence"].is_null().all() and found.crossings["existence"].is_null().all()
    assert "by scaling" not in caplog.text and "uncalibrated" in found.text()
    assert (found.probabilities["IMF"].max() > 0) == ("SK" in boundaries)
