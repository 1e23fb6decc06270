"""Passages, their groups and their chances, from made-up answers of a model."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from freddie_core import registry
from freddie_core.contracts import Decoding
from freddie_core.model.calibration import Calibration, Judged, chance, fitted, judge
from freddie_core.model.detection import Annotation
from freddie_core.recording import Stretch
from freddie_core.regions import UNKNOWN, runs

ORIGIN = 2**26
CALIBRATED = Calibration(crossings=100, existence=(1, 0), passage=(1, 0))


def detection(regions, sides, planet="mercury", tick=None, decoder=None, sure=0.99, km=1):
    """Each is a list of (label, ticks)."""
    regions, sides = (np.repeat(*zip(*stays, strict=True)) for stays in (regions, sides))
    card = SimpleNamespace(
        decoder="ordered", plugin_options={}, decoding=Decoding(grazes=True), planet="mercury", calibration=CALIBRATED
    )
    planet = registry.planets[planet]
    model = SimpleNamespace(card=card, planet=replace(planet, tick=tick or planet.tick), title="m", version="1")
    chances = [sure * np.eye(count)[labels] + (1 - sure) / count for labels, count in ((regions, 5), (sides, 3))]
    return Annotation(Stretch(ORIGIN, np.full((len(regions), 6), km, np.float32)), *chances, model).decode(decoder)


def passages(found):
    return [[(p.when.time - ORIGIN, p.inbound) for p in found.passages(one)] for one in found.crossings]


THREE_PASSAGES = [(0, 1_000), (1, 200), (2, 1_000)], [(0, 1_010), (1, 50), (0, 100), (1, 1_040)]


def test_each_change_of_side_is_a_full_row():
    (crossing,) = detection(*THREE_PASSAGES).catalogue().crossings
    assert [(p.start - ORIGIN, p.direction) for p in crossing.passages] == [
        (1_010, "in"),
        (1_060, "out"),
        (1_160, "in"),
    ]
    for passage in crossing.passages:
        assert passage.start_interval == (passage.start - 4, passage.start + 4)
        assert passage.confidence > 0.95 and passage.position == (1, 1, 1)
    assert crossing.existence > 0.95


@pytest.mark.parametrize(("sheath", "times"), [(20, [1_040, 1_044, 1_100]), (6, [1_100])])
def test_a_density_that_changes_clearly_shows_passages_that_the_model_misses(sheath, times):
    found = detection([(0, 1_000), (1, 200), (2, 1_000)], [(0, 1_100), (1, 1_100)])
    density = np.repeat([5, sheath, 5, sheath], [1_040, 4, 56, 1_100]).astype(np.float32)
    values, channels = np.c_[found.stretch.values, density], (*found.stretch.channels, "density")
    (own,) = passages(replace(found, stretch=replace(found.stretch, values=values, channels=channels)))
    assert [time for time, _ in own] == times


@pytest.mark.parametrize(("planet", "count"), [("mercury", 1), ("earth", 3)])
def test_a_stay_of_few_ticks_is_one_where_ticks_are_long(planet, count):
    sides = [(0, 1_010), (1, 4), (0, 100), (1, 1_086)]
    assert [len(own) for own in passages(detection(THREE_PASSAGES[0], sides, planet))] == [count]


def test_a_passage_just_before_a_crossing_is_moved_into_it():
    assert passages(detection([(0, 1_000), (1, 200), (2, 1_000)], [(0, 980), (1, 1_220)])) == [[(1_000, True)]]


def test_a_clear_visit_joins_the_crossing_beside_it_or_is_a_graze():
    regions = [(4, 5_000), (3, 200), (2, 1_000)]
    sides = [(2, 1_000), (1, 60), (2, 3_640), (1, 60), (2, 340), (1, 1_100)]
    found = detection(regions, sides, sure=0.7)
    assert [one.crossing.graze for one in found.crossings] == [True, False]
    assert passages(found) == [[(1_000, False), (1_060, True)], [(4_700, False), (4_760, True), (5_100, False)]]
    assert len(detection(regions, sides, decoder="argmax").crossings) == 1
    assert len(detection(regions, sides, sure=0.3).crossings) == 1


@pytest.mark.parametrize(("order", "grouped"), [("0101212", "012"), ("0101210", "01210"), ("012101210", "01210")])
def test_crossings_that_only_pauses_part_are_one_or_lead_there_and_back(order, grouped):
    regions = [(int(region), 900 if int(region) % 2 else 1_000) for region in order]
    sides = [((region + 1) // 2, ticks) for region, ticks in regions]
    assert len(detection(regions, sides).crossings) == order.count("1")  # stays that the model is sure of are no pauses
    found = detection(regions, sides, sure=0.7)
    assert "".join(map(str, runs(found.regions)[2])) == grouped


@pytest.mark.parametrize(("km", "grazes"), [(3_000, 1), (9_000, 0)])
def test_far_upstream_a_shock_is_the_solar_winds_own(km, grazes):
    found = detection([(0, 2_000), (1, 900), (0, 2_000)], [(0, 2_010), (1, 880), (0, 2_010)], km=km)
    assert len(found.crossings) == grazes


@pytest.mark.parametrize(("sides", "regions"), [([(1, 900)], [2]), ([(0, 900)], [0]), ([(0, 400), (1, 500)], [1])])
def test_a_scrap_is_a_crossing_only_if_it_holds_a_passage(sides, regions):
    assert runs(detection([(1, 900)], sides).regions)[2].tolist() == regions


def test_a_brief_return_of_the_density_is_a_passage_although_the_model_is_sure_of_the_other_side():
    found = detection([(2, 1_000), (3, 200), (4, 1_000)], [(1, 1_020), (2, 1_180)], "earth")
    density = np.repeat([28, 1.3, 11, 1.3], [1_020, 80, 3, 1_097]).astype(np.float32)
    values, channels = np.c_[found.stretch.values, density], (*found.stretch.channels, "density")
    found = replace(found, stretch=replace(found.stretch, values=values, channels=channels))
    assert passages(found) == [[(1_020, True), (1_100, False), (1_103, True)]]


@pytest.mark.parametrize(("inside", "regions"), [(200, [2, 3, 2]), (600, [2, 3, 4, 3, 2])])
def test_a_graze_that_stays_inside_for_minutes_is_two_crossings(inside, regions):
    found = detection([(2, 2_000), (3, inside + 200), (2, 2_000)], [(1, 2_100), (2, inside), (1, 2_100)])
    assert runs(found.regions)[2].tolist() == regions
    assert [passage for own in passages(found) for passage in own] == [(2_100, True), (2_100 + inside, False)]


def test_hours_on_one_side_part_a_crossing():
    regions, sides = [(0, 1_000), (1, 1_000), (2, 1_000)], [(0, 1_010), (1, 400), (0, 560), (1, 1_030)]
    assert len(detection(regions, sides).crossings) == 1
    at_earth = detection(regions, sides, "earth")
    assert runs(at_earth.regions)[2].tolist() == [0, 1, 2, 1, 0, 1, 2]
    assert passages(at_earth) == [[(1_010, True)], [(1_410, False)], [(1_970, True)]]


@given(seed=st.integers(0, 10_000), tick=st.sampled_from([0.125, 1, 12, 120]))
def test_whatever_the_answers_passages_lie_in_their_crossings_and_alternate(seed, tick):
    rng = np.random.default_rng(seed)
    regions = list(zip([0, 1, 2, 3, 4, 3, 2], rng.integers(100, 900, 7), strict=True))
    total = sum(ticks for _, ticks in regions)
    lengths = np.diff([0, *np.sort(rng.choice(np.arange(1, total), 11, replace=False)), total])
    catalogue = detection(regions, list(zip(rng.integers(3, size=12), lengths, strict=True)), tick=tick).catalogue()
    for crossing in catalogue.crossings:
        times = [crossing.start, *(passage.start for passage in crossing.passages), crossing.stop - 1]
        assert np.diff(times).min() >= 0 and np.diff(times).max() < 7_200
        if not (crossing.cut_start or crossing.cut_stop):
            count = len(crossing.passages)
            assert count and count % 2 != crossing.graze
            assert [p.inbound == crossing.inbound for p in crossing.passages] == [at % 2 == 0 for at in range(count)]


@pytest.mark.parametrize("elsewhere", [{"planet": "earth"}, {"tick": 0.25}])
def test_a_calibration_speaks_of_its_own_planet_and_time_scale_only(elsewhere):
    (crossing,) = detection(*THREE_PASSAGES, **elsewhere).catalogue().crossings
    assert crossing.confidence is crossing.existence is crossing.passages[0].confidence is None


def test_a_faint_graze_is_less_likely_to_exist_than_a_clear_one():
    graze = [(4, 2_000), (3, 1_000), (4, 2_000)], [(2, 2_010), (1, 980), (2, 2_010)]
    faint, clear = (detection(*graze, sure=sure).crossings[0].existence for sure in (0.65, 0.99))
    assert 0.5 < faint < 0.8 and clear > 0.95


def test_opinions_are_judged_where_there_are_labels():
    found = detection(*THREE_PASSAGES)

    def rights(regions, sides=None):
        return [(one.of, one.right) for one in judge(found, regions, sides)]

    late = np.repeat([0, 1, 2], [1_100, 100, 1_000])
    assert rights(found.regions) == [("existence", True), ("edges", True)]
    assert rights(late, np.repeat([0, 1], [1_150, 1_050])) == [
        *(("existence", True), ("edges", False)),
        *(("passage", False), ("passage", False), ("passage", True)),
    ]
    assert rights(np.zeros(2_200, int)) == [("existence", False), ("edges", False)]
    assert rights(np.full(2_200, UNKNOWN)) == []


def test_calibration_mends_a_model_that_is_too_sure_but_not_from_a_few_crossings():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 1.2, 2_000)
    judged = [
        Judged("edges", 1 / (1 + np.exp(-2 * true)), rng.random() < 1 / (1 + np.exp(-true)), "SK", (tail,))
        for true, tail in zip(log_odds, rng.uniform(0, 0.1, 2_000), strict=True)
    ]
    calibration = fitted(judged)
    assert chance(calibration.confidence, 0.9) == pytest.approx(0.75, abs=0.03)
    assert calibration.tail("SK") == pytest.approx(0.02, abs=0.003)
    assert calibration.existence is None and fitted(judged[:10]).confidence is None


def test_data_gets_the_calibration_of_the_data_most_like_it():
    calibration = Calibration(
        slope=1, coarser=(Calibration(slope=2, cadence=16),), without_position=Calibration(slope=3)
    )
    assert [calibration.at(cadence).slope for cadence in (1, 3, 5, 60)] == [1, 1, 2, 2]
    assert calibration.at(60, placed=False).slope == 3
