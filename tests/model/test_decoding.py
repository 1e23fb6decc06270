from itertools import pairwise, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from freddie_core.contracts import best_path
from freddie_core.model.card import Decoding
from freddie_core.model.crossings import SLACK, find_crossings
from freddie_core.model.decoding import decode
from freddie_core.model.passages import passages_of
from freddie_core.recording import Stretch
from freddie_core.regions import runs
from helpers import START, part


def regions_of(order):
    return np.repeat(order, [200 if region % 2 else 1_000 for region in order])


def sure_of(regions):
    return 0.005 + 0.975 * np.eye(5)[regions]


GRAZES, PLAIN = Decoding(grazes=True), Decoding()


def crossings(probabilities, values=None, decoding=PLAIN):
    stretch = Stretch(START, part(0, len(probabilities)).values if values is None else values)
    regions = decode(probabilities, decoding=decoding)
    return find_crossings(stretch, probabilities, regions)


def intervals(found):
    return [edge.interval(0.1) for edge in (found.start, found.stop)]


@given(seed=st.integers(0, 10_000), cost=st.floats(0.01, 3))
def test_the_path_is_the_best_of_all(seed, cost):
    evidence, sources = np.random.default_rng(seed).normal(size=(3, 6)), ((2,), (0, 2), (1,))

    def worth(path):
        changes = [(a, b) for a, b in pairwise(path) if a != b]
        allowed = all(a in sources[b] for a, b in changes)
        return evidence[list(path), range(6)].sum() - cost * len(changes) if allowed else -np.inf

    assert worth(best_path(evidence, sources, cost)) == pytest.approx(max(map(worth, product(range(3), repeat=6))))


@pytest.mark.parametrize(
    "order",
    ["0", "012343210", "2343", "1234", "23432", "01210", "0121012343210", "0123432343210", "0" + "12343210" * 5],
)
def test_any_possible_order_of_regions_comes_through_unchanged(order):
    regions = regions_of(list(map(int, order)))
    np.testing.assert_array_equal(decode(sure_of(regions)), regions)
    np.testing.assert_array_equal(decode(sure_of(regions), decoding=GRAZES), regions)


def test_a_torn_crossing_and_stray_sheath_are_mended_but_not_by_argmax():
    regions = regions_of([0, 1, 2, 3, 4])
    torn = regions.copy()
    torn[1_080:1_110], torn[500:560] = 0, 2
    np.testing.assert_array_equal(decode(sure_of(torn)), regions)
    np.testing.assert_array_equal(decode(sure_of(torn), "argmax"), torn)


def test_a_jump_between_regions_gets_its_crossing():
    assert runs(decode(sure_of(regions_of([0, 2, 4]))))[2].tolist() == [0, 1, 2, 3, 4]


def test_crossings_that_a_gap_or_an_end_cuts_are_marked():
    probabilities = sure_of(regions_of([1, 2, 3, 4, 3, 2, 1]))
    probabilities[1_300:1_500] = np.nan
    found = [(f.crossing.direction, f.start.cut, f.stop.cut) for f in crossings(probabilities)]
    assert found == [("in", True, False), ("in", False, True), ("out", False, False), ("out", False, True)]


def test_an_edges_interval_follows_its_probabilities():
    probabilities = np.eye(5)[regions_of([0, 1, 2])]
    ramp = np.linspace(0, 1, 200)
    probabilities[900:1_100, :2] = np.column_stack([1 - ramp, ramp])
    (found,) = crossings(probabilities)
    assert found.start.interval(0.1) == pytest.approx((START + 920 - SLACK, START + 1_080 + SLACK), abs=1)
    assert found.stop.interval(0.1) == (START + 1_200 - SLACK, START + 1_200 + SLACK)
    assert (found.start.sureness(), found.stop.sureness()) == pytest.approx((0.6, 1), abs=0.01)
    assert found.start.tail_holding(START + 1_080 + SLACK) == pytest.approx(0.1, abs=0.01)


def test_passages_are_found_where_the_field_jumps():
    values = part(0, 2_200).values
    in_sheath = np.r_[1_000:1_040, 1_090:1_150, 1_199:2_200]
    values[:, 3:] = np.random.default_rng(0).normal([20, 0, 0], 1, (2_200, 3))
    values[in_sheath, 3:] *= 3
    (found,) = crossings(sure_of(regions_of([0, 1, 2])), values)
    passages = passages_of(found, Stretch(START, values), None, tick=1)
    assert [p.inbound for p in passages] == [True, False, True, False, True]
    assert [p.when.time - START for p in passages] == pytest.approx([1_000, 1_040, 1_090, 1_150, 1_199], abs=3)


def test_an_edge_goes_to_a_jump_and_not_to_a_slow_drift_through_one_half():
    inside = np.r_[np.zeros(3_000), np.linspace(0.46, 0.52, 90), np.linspace(0.52, 1, 1_000), np.ones(2_000)]
    probabilities = np.column_stack([1 - inside, inside, np.zeros((len(inside), 3))])
    assert decode(probabilities, "argmax").argmax() == 3_060
    assert abs(decode(probabilities).argmax() - 3_000) <= 20


@given(seed=st.integers(0, 10_000))
def test_skipping_the_sure_stays_changes_no_path(seed):
    rng = np.random.default_rng(seed)
    order = [0, 1, 2, 3, 4, 3, 2, 1, 0]
    probabilities = sure_of(np.repeat(order, rng.integers(5, 1_600, len(order))))
    for start in rng.integers(len(probabilities), size=3):
        probabilities[start : start + rng.integers(300)] = rng.dirichlet(np.ones(5))
    probabilities += rng.uniform(0, 1e-3, probabilities.shape)
    quick = decode(probabilities)
    with patch("freddie_common.decoders._SURE", 2):
        np.testing.assert_array_equal(quick, decode(probabilities))


@pytest.mark.parametrize(("order", "direction"), [("434", "out"), ("232", "in"), ("010", "in"), ("212", "out")])
def test_a_graze_is_one_crossing_with_an_interval_for_each_edge(order, direction):
    probabilities = sure_of(np.repeat(list(map(int, order)), [1_000, 400, 1_000]))
    (found,) = crossings(probabilities, decoding=GRAZES)
    assert (found.crossing.graze, found.crossing.direction) == (True, direction)
    assert intervals(found) == [(START + edge - SLACK, START + edge + SLACK) for edge in (1_000, 1_400)]
    assert not any(found.crossing.graze for found in crossings(probabilities))


def test_a_brief_graze_of_the_shock_counts_from_the_sheath_but_not_from_the_solar_wind():
    from_sheath, from_wind = (crossings(sure_of(regions_of([side, 1, side])), decoding=GRAZES) for side in (2, 0))
    assert (len(from_sheath), len(from_wind)) == (1, 0)


def test_a_long_graze_is_not_parted_into_two_crossings():
    regions = np.repeat([4, 3, 4], [2_000, 1_500, 2_000])
    np.testing.assert_array_equal(decode(sure_of(regions), decoding=GRAZES), regions)


@pytest.mark.parametrize("gap", [slice(950, 1_250), slice(600, 1_700)])
def test_a_crossing_within_a_gap_spans_it_and_has_no_confidence(gap):
    probabilities = sure_of(regions_of([0, 1, 2]))
    probabilities[gap] = np.nan
    (found,) = crossings(probabilities, decoding=GRAZES)
    span = (START + gap.start, START + gap.stop)
    assert ((found.start.time, found.stop.time), found.crossing.direction, found.crossing.in_gap) == (span, "in", True)
    assert intervals(found) == [(span[0] - SLACK, span[1] + SLACK)] * 2
    assert found.sureness == 0


@pytest.mark.parametrize(("way", "gap"), [(1, slice(1_900, 2_400)), (-1, slice(900, 1_400))])
def test_a_gap_that_reaches_into_the_shock_still_hides_the_magnetopause(way, gap):
    probabilities = sure_of(np.repeat(range(5), [1_000, 1_000, 100, 200, 1_000])[::way])
    probabilities[gap] = np.nan
    found = {one.crossing.boundary.name: one.crossing for one in crossings(probabilities)}
    assert (found["MP"].start - START, found["MP"].stop - START, found["MP"].in_gap) == (gap.start, gap.stop, True)
    assert found["MP"].inbound == found["SK"].inbound == (way == 1)


def test_no_crossing_is_put_between_scraps_that_lie_far_apart():
    probabilities = sure_of(np.repeat([0, 2], 1_000))
    probabilities[60:-60] = np.nan
    assert crossings(probabilities) == []


def test_a_gap_within_one_region_hides_nothing():
    probabilities = sure_of(regions_of([0, 0, 1, 2]))
    probabilities[500:1_500] = np.nan
    assert [found.crossing.in_gap for found in crossings(probabilities, decoding=GRAZES)] == [False]


@pytest.mark.parametrize(
    ("gap", "marks"),
    [
        (slice(1_050, 1_080), (False, True, False)),
        (slice(900, 1_100), (True, False, False)),
        (slice(1_150, 1_900), (False, False, True)),
    ],
)
def test_a_crossing_that_a_gap_touches_is_one_row_with_no_confidence(gap, marks):
    probabilities = sure_of(regions_of([0, 1, 2]))
    assert crossings(probabilities, decoding=GRAZES)[0].sureness > 0.9
    probabilities[gap] = np.nan
    (found,) = crossings(probabilities, decoding=GRAZES)
    assert (found.start.cut, found.crossing.in_gap, found.stop.cut) == marks
    assert found.sureness == 0


@pytest.mark.parametrize(
    ("gap", "cut"),
    [
        (slice(700, 950), True),
        (slice(0, 900), True),  # the data begins there
        (slice(700, 730), False),  # too short for how far it is
        (slice(0, 700), False),
    ],
)
def test_an_edge_is_cut_if_a_gap_near_it_could_hold_an_earlier_passage(gap, cut):
    probabilities = sure_of(regions_of([0, 1, 2]))
    probabilities[600:1_000, :2] = [0.785, 0.2]
    probabilities[gap] = np.nan
    (found,) = crossings(probabilities)
    assert (found.start.cut, found.stop.cut, found.sureness == 0) == (cut, False, cut)
    backwards = crossings(probabilities[::-1])[0]
    assert (backwards.start.cut, backwards.stop.cut) == (False, cut)


def test_a_gap_that_hides_another_crossing_cuts_no_edge_near_it():
    probabilities = sure_of(np.repeat([0, 1, 2, 3, 4], [1_000, 200, 200, 200, 1_000]))
    probabilities[1_200:1_400, 2:4] = [0.785, 0.2]
    probabilities[900:1_300] = np.nan
    shock, magnetopause = crossings(probabilities)
    assert shock.crossing.in_gap and magnetopause.sureness > 0.5
