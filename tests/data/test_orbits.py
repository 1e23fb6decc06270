import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from freddie_core.contracts import Series
from freddie_core.orbits import cut_orbits, orbits_of, revolution
from freddie_core.recording import Stretch
from freddie_mercury.geometry import MERCURY
from freddie_simulator.tracks import kepler_orbit
from helpers import SHORT_PERIOD as PERIOD
from helpers import START, mission, orbit_table, part, reading_of, recording_of, without

LENGTH = 4 * PERIOD


def cut(*parts, given=()):
    with recording_of(*parts) as recording:
        return [(a - START, b - START) for a, b in cut_orbits(recording, list(given), MERCURY)]


@pytest.mark.parametrize("period", [8_500, 8 * 3_600, 12 * 3_600, 30 * 3_600])
def test_a_series_is_cut_at_apoapsis_whatever_its_period(period):
    position = np.concatenate([kepler_orbit(MERCURY, START + n * period, period) for n in range(3)])
    series = Series(START + np.arange(3 * period), np.hstack([position, position]).astype(np.float32))
    np.testing.assert_allclose(cut(series), [(n * period, (n + 1) * period) for n in range(3)], atol=20)


@given(
    first=st.integers(0, PERIOD),
    file_cuts=st.lists(st.integers(0, LENGTH), max_size=4),
    gap_start=st.integers(PERIOD + 2_000, 2 * PERIOD),
    gap_length=st.sampled_from([1, 30, 700, 1_500, 5_000, 20_000, 30_000, 50_000]),
)
def test_every_second_lands_in_its_own_orbit_across_files_and_gaps(first, file_cuts, gap_start, gap_length):
    series = without(part(0, LENGTH), np.r_[:first, gap_start : gap_start + gap_length])
    pieces = zip(np.split(series.time, sorted(file_cuts)), np.split(series.values, sorted(file_cuts)), strict=True)
    spans = np.array(cut(*(Series(time, values) for time, values in list(pieces)[::-1])))

    seconds = series.time - START
    found = np.searchsorted(spans[:, 0], seconds, "right") - 1
    assert (spans[1:, 0] >= spans[:-1, 1]).all()
    assert (found >= 0).all() and (seconds < spans[found, 1]).all()
    clear = np.abs((seconds + PERIOD // 2) % PERIOD - PERIOD // 2) > 700  # of apoapsis, where the cut may give a little
    pairs = set(zip(found[clear].tolist(), (seconds[clear] // PERIOD).tolist(), strict=True))
    assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def test_a_missing_second_near_apoapsis_becomes_the_cut():
    assert cut(without(part(0, 2 * PERIOD), PERIOD - 90)) == [(0, PERIOD - 90), (PERIOD - 89, 2 * PERIOD)]


def test_orbit_files_stay_as_they_are_and_a_misnamed_series_is_cut(tmp_path):
    shift = 900  # the published files begin some minutes before apoapsis
    orbit_table(part(PERIOD - shift, 2 * PERIOD - shift + 1)).write_csv(tmp_path / "messenger-0002.csv")
    orbit_table(part(2 * PERIOD - shift, 3 * PERIOD - shift)).write_csv(tmp_path / "messenger-0003.csv")
    orbit_table(part(2 * PERIOD - shift, 3 * PERIOD - shift)).write_csv(tmp_path / "messenger-0003 (copy).csv")
    with reading_of(tmp_path) as reading:
        expected = np.array([(PERIOD, 2 * PERIOD + 1), (2 * PERIOD + 1, 3 * PERIOD)]) + START - shift
        np.testing.assert_array_equal(orbits_of(reading), expected)
    orbit_table(part(0, 2 * PERIOD)).write_csv(path := tmp_path / "messenger-2013.csv")
    with reading_of(path) as reading:
        assert len(orbits_of(reading)) == 2


def test_a_stray_second_years_away_is_an_island_of_its_own():
    stray = Series(np.array([START - 10**9]), part(0, 1).values)
    assert cut(stray, part(0, PERIOD)) == [(-(10**9), 1 - 10**9), (0, PERIOD)]


@pytest.mark.parametrize("first", [500, 9_000, 14_000, 26_000])
def test_a_short_piece_tells_when_its_orbit_begins_and_ends(first):
    times = revolution(Stretch(START + first, mission()[0].values[first : first + 1_200]), MERCURY)
    np.testing.assert_allclose(np.array(times) - START, [0, PERIOD / 2, PERIOD], atol=300)
