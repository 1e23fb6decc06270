"""Against MESSENGER's own data and the published lists. These skip unless FREDDIE_TEST_DATA is set."""

import subprocess
import sys

import pytest

import freddie_core as fc


def shapes(fit):
    return fit.MP.standoff, fit.MP.flaring, fit.SK.standoff, fit.SK.eccentricity


def test_philpotts_list_gives_its_known_shapes(real_data):
    philpott = real_data / "lists/philpott_2020.tab"
    result = fc.fit(philpott)
    assert shapes(result) == pytest.approx((1.43, 0.48, 1.97, 0.98), abs=0.01)
    assert (result.MP.sun_exponent, result.SK.sun_exponent) == pytest.approx((0.32, 0.13), abs=0.01)
    edges = [fc.fit(philpott, edge=edge).MP.standoff for edge in ("outer", "inner")]
    assert edges == pytest.approx([1.49, 1.37], abs=0.01)
    week = fc.fit(philpott, real_data / "one_second.csv.gz")
    assert week.MP.sun_exponent is None and 1.2 < week.MP.standoff < 1.8


def test_philpotts_interval_holds_the_nose_and_the_flanks_and_dusk_differs_from_dawn(real_data):
    result = fc.fit(real_data / "lists/philpott_2020.tab", by="local_time_h")
    assert result.MP.standoff_interval[0] < 1.396 < 1.487 < result.MP.standoff_interval[1]
    dusk = [apart.percent for apart in result.differences if (apart.group[:4], apart.against[:4]) == ("dusk", "dawn")]
    assert dusk == pytest.approx([-2.4, 1.6], abs=0.3)


def test_the_lists_of_mars_and_saturn_give_their_known_shapes(real_data):
    lists = real_data.parent / "elsewhere/lists"
    mars = fc.fit(lists / "maven_shocks.csv", planet="mars", boundary="SK").SK
    assert (mars.crossings, mars.standoff, mars.eccentricity) == pytest.approx((14_929, 1.69, 0.84), abs=0.02)
    saturn = fc.fit(lists / "cassini_crossings.csv", planet="saturn").MP
    assert (saturn.crossings, saturn.standoff, saturn.flaring) == pytest.approx((1_927, 24.5, 0.59), rel=0.01)


def test_a_prediction_gives_winslows_shapes_and_its_passages_the_same_shear(real_data, tmp_path):
    orbits = tmp_path / "orbits"
    subprocess.run([sys.executable, real_data / "unpack.py", orbits, "--every", "3"], check=True, capture_output=True)
    found = fc.predict(orbits, passages=tmp_path / "passages.csv")
    assert shapes(fc.fit(found)) == pytest.approx((1.45, 0.5, 1.96, 1.04), abs=0.08)
    whole, single = (fc.describe(listed, orbits) for listed in (found, tmp_path / "passages.csv"))
    assert (whole.SK["shock_angle_deg"].median, whole.SK["compression"].median) == pytest.approx((55, 2.2), rel=0.05)
    assert (whole.table.filter(boundary="SK")["compression"] < 1).mean() < 0.02
    assert single.MP["shear_deg"].median == pytest.approx(whole.MP["shear_deg"].median, abs=15)
