"""Cutting a recording into orbits, from apoapsis to apoapsis, whatever their period; without a track, at gaps."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from freddie_core.contracts import Planet
from freddie_core.contracts.series import POSITION, norm
from freddie_core.recording import Recording, Stretch
from freddie_core.regions import spans_without, true_runs

# All in ticks.
LONGEST_ORBIT = 345_600
_LONGEST_WITHOUT_TRACK = 2**14  # so that a few days already give something to hold out
_LONGEST_HOLE = 86_400  # within one orbit
_REACH = 1_800  # an apoapsis is the farthest point within this reach
_SNAP = 300  # a hole this close to apoapsis becomes the cut, and so spoils neither orbit
_TRACK = 600  # the piece that a velocity is taken from
_WHOLE = 0.9  # of the period
_BLOCK = 2**18


class Revolution(NamedTuple):
    """The ticks of one whole orbit, which may reach past the data."""

    start: float
    periapsis: float
    stop: float


def orbits_of(recording: Recording) -> list[tuple[int, int]]:
    """A file that is named as one orbit stays one, unless it holds several."""
    trusted = recording.dataset is not None and recording.dataset.simulated
    whole = [
        (start, stop)
        for start, stop in recording.orbit_files
        if stop - start <= LONGEST_ORBIT and (trusted or not count_apoapses(recording.read(start, stop)))
    ]
    return cut_orbits(recording, whole, recording.planet)


def cut_orbits(recording: Recording, given: list[tuple[int, int]], planet: Planet) -> list[tuple[int, int]]:
    """Spans in time order that never overlap. Each of `given` stays one orbit; the rest is cut at apoapsis."""
    orbits: list[tuple[int, int]] = []
    for start, stop in sorted(given, key=lambda span: (span[0], -span[1])):
        first = max(start, orbits[-1][1]) if orbits else start
        if 2 * (stop - first) > stop - start:
            orbits.append((first, stop))
        else:
            orbits[-1] = (orbits[-1][0], max(orbits[-1][1], stop))  # another copy of the same orbit
    for start, stop in spans_without(recording.spans(slack=_LONGEST_HOLE), orbits):
        orbits.extend(_cut_series(recording, start, stop, planet))
    return sorted(orbits)


def revolution(orbit: Stretch, planet: Planet) -> Revolution:
    """When the orbit that this stretch belongs to begins, is closest, and ends."""
    time, position = _track(orbit)
    if not len(time):
        return Revolution(orbit.start, orbit.start, orbit.stop)
    radius = norm(position)
    lowest = int(radius.argmin())
    near = np.abs(time - time[lowest]) <= _TRACK
    estimate = _kepler(time[near], position[near], planet)
    if estimate is None:
        return Revolution(orbit.start, time[lowest], orbit.stop)
    if min(radius[0], radius[-1]) > 0.99 * radius.max() and orbit.start < estimate.periapsis < orbit.stop:
        return Revolution(orbit.start, estimate.periapsis, orbit.stop)
    return Revolution(min(orbit.start, estimate.start), estimate.periapsis, max(orbit.stop, estimate.stop))


def is_whole(orbit: Stretch, planet: Planet) -> bool:
    times = revolution(orbit, planet)
    return len(orbit.values) > _WHOLE * (times.stop - times.start)


def count_apoapses(stretch: Stretch) -> int:
    """Those well inside the stretch. A file that is one orbit has none."""
    margin = len(stretch.values) // 8
    return sum(stretch.start + margin < time < stretch.stop - margin for time in _apoapses(stretch))


def _cut_series(recording: Recording, start: int, stop: int, planet: Planet) -> Iterator[tuple[int, int]]:
    cuts: list[int] = []
    longest = _LONGEST_WITHOUT_TRACK
    islands: list[list[int]] = []  # runs of rows with no long hole
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        stretch, has_row = recording.read_with_rows(max(start, first - _REACH), min(stop, last + _REACH))
        longest = LONGEST_ORBIT if np.isfinite(stretch.values[:, 0]).any() else longest
        cuts += [_snapped(t, stretch.start, has_row) for t in _apoapses(stretch) if first <= t < last]
        for a, b in true_runs(has_row[first - stretch.start : last - stretch.start]):
            if islands and first + a - islands[-1][1] < _REACH // 2:
                islands[-1][1] = first + b
            else:
                islands.append([first + a, first + b])
    for before, after in pairwise(islands):
        if _apoapsis_in_hole(recording, before, after, planet):
            recent = cuts and np.abs(np.array(cuts)[:, None] - [before[1], after[0]]).min() < _TRACK
            cuts += [] if recent else [after[0]]
    for first, last in pairwise([start, *sorted(set(cuts)), stop]):
        ends = np.linspace(first, last, math.ceil((last - first) / longest) + 1).astype(np.int64).tolist()
        for part, end in pairwise(ends):
            rows = np.flatnonzero(recording.read_with_rows(part, end)[1])
            if len(rows):
                yield part + int(rows[0]), part + int(rows[-1]) + 1


def _apoapses(stretch: Stretch) -> list[int]:
    from scipy.ndimage import maximum_filter1d  # `predict` cuts no orbits, and is spared the import

    radius = np.nan_to_num(norm(stretch.values[:, POSITION].astype(np.float64)))
    found: list[int] = []
    for index in np.flatnonzero((radius > 0) & (radius == maximum_filter1d(radius, 2 * _REACH + 1))).tolist():
        if found and index - found[-1] <= _REACH:
            continue
        sides = radius[max(0, index - _REACH) : index], radius[index + 1 : index + _REACH]
        # Lower points on both sides tell a true maximum from the end of the data.
        if all(((side > 0) & (side < radius[index] - 1)).any() for side in sides):
            found.append(index)
    return [stretch.start + index for index in found]


def _snapped(time: int, start: int, has_row: np.ndarray) -> int:
    low = max(0, time - start - _SNAP)
    holes = start + low + np.flatnonzero(~has_row[low : time - start + _SNAP])
    return int(holes[np.abs(holes - time).argmin()]) if len(holes) else time


def _apoapsis_in_hole(recording: Recording, before: list[int], after: list[int], planet: Planet) -> bool:
    behind = _kepler(*_track(recording.read(max(before[0], before[1] - _TRACK), before[1])), planet)
    ahead = _kepler(*_track(recording.read(after[0], min(after[1], after[0] + _TRACK))), planet)
    if behind and ahead:
        return ahead.periapsis > behind.stop
    if behind:
        return behind.stop < after[0]
    return ahead is None or ahead.start > before[1]


def _track(stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
    known = np.flatnonzero(np.isfinite(norm(stretch.values[:, POSITION])))[:: 1 + len(stretch.values) // 5_000]
    return stretch.start + known, stretch.values[known, POSITION]


def _kepler(time: np.ndarray, position: np.ndarray, planet: Planet) -> Revolution | None:
    """The ellipse through a short piece of track; None if it is too short or not bound."""
    if len(time) < 10:
        return None
    middle, gravity = float(time.mean()), planet.gravity * planet.tick**2  # km^3 / tick^2
    place, velocity = np.polynomial.polynomial.polyfit(time - middle, position.astype(np.float64), 4)[:2]
    radius = float(np.linalg.norm(place))
    inverse_axis = 2 / radius - float(velocity @ velocity) / gravity
    if inverse_axis <= 0:
        return None
    e_sin = float(place @ velocity) * math.sqrt(inverse_axis / gravity)
    motion = math.sqrt(gravity * inverse_axis**3)
    periapsis = middle - (math.atan2(e_sin, 1 - radius * inverse_axis) - e_sin) / motion
    half = math.pi / motion
    return Revolution(periapsis - half, periapsis, periapsis + half) if 2 * half < LONGEST_ORBIT else None
