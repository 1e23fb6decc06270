"""The crossings in decoded regions: how sure the model is of each, and what gaps may hide. Times are ticks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from freddie_core.catalogue import Crossing, Position
from freddie_core.contracts.series import CADENCE, FIELD, POSITION, norm
from freddie_core.model.decoding import LONGEST_SPANNED_GAP
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, runs, true_runs

TOLERANCE = 60  # the confidence is the chance that both edges are this near the listed ones
SLACK = 4  # added on either side of an interval, for the model's own time step
_REACH = 3_600  # an edge is sought at most this far outside its crossing
_LONGEST_HIDING_GAP = 7_200  # a longer one would say next to nothing of when its crossing was
_SEEN_ENOUGH = 100
_GAP_REACH, _END_REACH = 600, 180  # how far from an edge a gap, or an end of the data, may still cut it
_NEGLIGIBLE = 0.03  # chance that an edge lies in a gap near it


@dataclass(frozen=True)
class Edge:
    """An edge of a crossing, or a passage, as a distribution over time."""

    time: int
    first: int
    passed: np.ndarray
    """For each tick from `first`, the probability that the edge has been passed. It never falls."""
    slack: int = SLACK
    cut: bool = False
    """The data ends here or near here, so the true edge may lie beyond."""

    @classmethod
    def of(cls, time: int, first: int, beyond: np.ndarray, slack: int, cut: bool = False) -> Edge:
        """The chance of being beyond an edge is its distribution, once it is sorted. A gap spreads what it hides."""
        if (missing := np.isnan(beyond)).any():
            ticks = np.arange(len(beyond))
            beyond = ticks >= time - first if missing.all() else np.interp(ticks, ticks[~missing], beyond[~missing])
        return cls(time, first, np.sort(beyond), slack, cut)

    def interval(self, tail: float) -> tuple[int, int]:
        low, high = (self.first + np.searchsorted(self.passed, [tail, 1 - tail])).tolist()
        return min(low, self.time) - self.slack, max(high, self.time) + self.slack

    def passed_at(self, time: int) -> float:
        index = time - self.first
        return 0.0 if index < 0 else 1.0 if index >= len(self.passed) else float(self.passed[index])

    def tail_holding(self, time: int) -> float:
        """The largest tail whose interval still holds `time`."""
        if abs(time - self.time) <= self.slack:
            return 0.5
        return self.passed_at(time + self.slack) if time < self.time else 1 - self.passed_at(time - self.slack - 1)

    def sureness(self) -> float:
        """The chance that it lies within the tolerance."""
        return self.passed_at(self.time + TOLERANCE) - self.passed_at(self.time - TOLERANCE - 1)


@dataclass(frozen=True)
class DetectedCrossing:
    """Its chances are the model's own, before calibration."""

    crossing: Crossing
    """In ticks, and without chances or intervals."""
    start: Edge
    stop: Edge
    existence: float
    cadence: float = 1

    @property
    def seen_whole(self) -> bool:
        return not (self.crossing.in_gap or self.start.cut or self.stop.cut)

    @property
    def sureness(self) -> float:
        """None at all if a gap hides any of it, so that it is never above what the whole crossing would get."""
        return self.start.sureness() * self.stop.sureness() if self.seen_whole else 0.0


class _Gap(NamedTuple):
    start: int
    stop: int
    before: int
    after: int
    """The regions on either side."""

    @property
    def boundaries(self) -> list[Region]:
        """Those that lie between the two."""
        return [one for one in BOUNDARIES if min(self.before, self.after) < one < max(self.before, self.after)]


def find_crossings(stretch: Stretch, probabilities: np.ndarray, regions: np.ndarray) -> list[DetectedCrossing]:
    """In time order."""
    found, joined = [], regions.copy()
    for gap in _gaps(regions):
        if gap.before == gap.after and gap.stop - gap.start <= LONGEST_SPANNED_GAP:
            joined[gap.start : gap.stop] = gap.before
        elif _hides_a_crossing(gap, regions):
            found.append(_hidden_in(gap, stretch, probabilities))
    starts, stops, labels = runs(joined)
    for boundary in BOUNDARIES:
        own = np.flatnonzero(labels == boundary).tolist()
        for place, run in enumerate(own):
            start, stop = int(starts[run]), int(stops[run])
            low = max(start - _REACH, (start + int(stops[own[place - 1]])) // 2 if place else 0)
            high = (stop + int(starts[own[place + 1]]) + 1) // 2 if place + 1 < len(own) else len(regions)
            near = slice(low, min(high, stop + _REACH))
            found.append(_seen(stretch, probabilities, regions, slice(start, stop), near))
    return sorted(found, key=lambda one: one.crossing)


def position_at(stretch: Stretch, time: int, reach: int = LONGEST_SPANNED_GAP) -> Position | None:
    """A gap within `reach` of known positions on both sides is bridged."""
    row = time - stretch.start
    place = stretch.values[row, POSITION]
    if np.isnan(place[0]):
        first = max(row - reach, 0)
        track = stretch.values[first : row + reach + 1, POSITION]
        if not len(known := np.flatnonzero(np.isfinite(track[:, 0]))):
            return None
        place = np.array([np.interp(row - first, known, axis[known], np.nan, np.nan) for axis in track.T])
    x, y, z = place.tolist()
    return None if math.isnan(x) else (x, y, z)


def _seen(
    stretch: Stretch, probabilities: np.ndarray, regions: np.ndarray, rows: slice, near: slice
) -> DetectedCrossing:
    start, stop, boundary = rows.start, rows.stop, Region(regions[rows.start])
    before, after = _neighbours(regions, start, stop)
    graze = before == after != boundary
    inbound = before < boundary if graze else after > before if after != before else _is_falling(stretch, start, stop)
    cadence = _cadence(stretch, start)
    slack = max(SLACK, math.ceil(cadence / 2))

    def edge(at: int, outward: np.ndarray, first_region: int, inward: bool, looked_at: slice) -> Edge:
        beyond = _beyond(probabilities[looked_at], first_region, inward)
        cut = not len(outward) or outward[0] == UNKNOWN
        seen = Edge.of(stretch.start + at, stretch.start + looked_at.start, beyond, slack, bool(cut))
        return _cut_by_near_gap(seen, outward, is_start=at == start)

    earlier, later, middle = regions[:start][::-1], regions[stop:], (start + stop) // 2
    if graze:
        first = edge(start, earlier, boundary, inbound, slice(near.start, middle + 1))
        last = edge(stop, later, before, not inbound, slice(middle, near.stop))
    else:
        first = edge(start, earlier, boundary, inbound, near)
        last = edge(stop, later, boundary + (1 if inbound else -1), inbound, near)
    crossing = Crossing(
        stretch.start + start,
        stretch.start + stop,
        boundary,
        inbound,
        cut_start=first.cut,
        cut_stop=last.cut,
        graze=graze,
        in_gap=bool((regions[rows] == UNKNOWN).any()),
        position=position_at(stretch, stretch.start + middle),
    )
    return DetectedCrossing(crossing, first, last, _existence(crossing, probabilities, rows), cadence)


def _hidden_in(gap: _Gap, stretch: Stretch, probabilities: np.ndarray) -> DetectedCrossing:
    """Either edge may lie anywhere in the gap."""
    start, stop, anywhere = stretch.start + gap.start, stretch.start + gap.stop, np.full(gap.stop - gap.start, 0.5)
    crossing = Crossing(start, stop, gap.boundaries[0], gap.after > gap.before, in_gap=True)
    existence = _existence(crossing, probabilities, slice(gap.start, gap.stop))
    edges = Edge(start, start, anywhere), Edge(stop, start, anywhere)
    return DetectedCrossing(crossing, *edges, existence, _cadence(stretch, gap.stop))


def _beyond(probabilities: np.ndarray, first_region: int, inward: bool) -> np.ndarray:
    """The chance of being in that region or past it."""
    return probabilities[:, slice(first_region, None) if inward else slice(first_region + 1)].sum(1)


def _existence(crossing: Crossing, probabilities: np.ndarray, rows: slice) -> float:
    """The chance that a true crossing is not over before this one begins, and has begun when it ends."""
    inward = bool(crossing.inbound)
    early = probabilities[max(rows.start - TOLERANCE, 0) : rows.start + 1]
    late = probabilities[rows if crossing.graze else slice(rows.stop - 1, rows.stop + TOLERANCE)]
    over = np.nanmin(_beyond(early, crossing.boundary + (1 if inward else -1), inward))
    begun = np.nanmax(_beyond(late, crossing.boundary, inward))
    return max(float(begun - over), 0.0)


def _gaps(regions: np.ndarray) -> Iterator[_Gap]:
    for start, stop in true_runs(regions == UNKNOWN):
        if start > 0 and stop < len(regions) and stop - start <= _LONGEST_HIDING_GAP:
            yield _Gap(start, stop, int(regions[start - 1]), int(regions[stop]))


def _hides_a_crossing(gap: _Gap, regions: np.ndarray) -> bool:
    """One boundary lies between its two sides, which were seen for long enough: scraps far apart say little."""
    length = gap.stop - gap.start
    earlier, later = regions[max(gap.start - length, 0) : gap.start], regions[gap.stop : gap.stop + length]
    seen = int(min(np.count_nonzero(earlier == gap.before), np.count_nonzero(later == gap.after)))
    return len(gap.boundaries) == 1 and seen >= min(length / 2, _SEEN_ENOUGH)


def _cut_by_near_gap(edge: Edge, outward: np.ndarray, is_start: bool) -> Edge:
    """The outermost passage that was seen need not be the outermost one."""
    if edge.cut or (distance := _ticks_to_near_gap(outward)) is None:
        return edge
    in_gap = edge.passed_at(edge.time - distance) if is_start else 1 - edge.passed_at(edge.time + distance - 1)
    return replace(edge, cut=in_gap > _NEGLIGIBLE)


def _ticks_to_near_gap(outward: np.ndarray) -> int | None:
    """From the regions that lead away from an edge: to a gap that could hold more passages of its crossing.

    It is about as long as it is far, and is not explained by another crossing. An end of the data counts as one.
    """
    starts, stops, labels = (part.tolist() for part in runs(outward[: _GAP_REACH + _LONGEST_HIDING_GAP]))
    for start, stop, label, following in zip(starts, stops, labels, [*labels[1:], None], strict=False):
        if following is None:
            distance = start if label == UNKNOWN else stop
            return distance if distance <= _END_REACH else None
        if following not in (labels[0], UNKNOWN):
            break
        if label == UNKNOWN and start <= min(stop - start + TOLERANCE, _GAP_REACH):
            return start
    return None


def _neighbours(regions: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """The regions before and after a crossing, across a short gap too; its own where there is none to be seen."""
    boundary, reach, sides = regions[start], LONGEST_SPANNED_GAP, []
    for side in (regions[max(start - reach, 0) : start][::-1], regions[stop : stop + reach]):
        other = side[(side != UNKNOWN) & (side != boundary)]
        sides.append(int(other[0] if len(other) else boundary))
    return sides[0], sides[1]


def _is_falling(stretch: Stretch, start: int, stop: int) -> bool:
    """Whether the spacecraft nears the planet; without a position, whether the field grows."""
    values = stretch.values[max(start - 1, 0) : stop + 1]
    nearness = -norm(values[:, POSITION])
    nearness = nearness if np.isfinite(nearness).sum() > 1 else norm(values[:, FIELD])
    nearness = nearness[np.isfinite(nearness)]
    half = max(len(nearness) // 2, 1)
    return bool(nearness[-half:].mean() > nearness[:half].mean())


def _cadence(stretch: Stretch, row: int) -> float:
    if CADENCE not in stretch.channels:
        return 1
    return float(np.nan_to_num(stretch.values[row, stretch.channels.index(CADENCE)], nan=1))
