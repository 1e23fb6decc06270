"""The label that catalogues give each tick of an orbit. The trajectory tells more than a list of crossings alone."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from freddie_core.catalogue import LONGEST_TURN, Catalogue, Edge, labels_of, region_between
from freddie_core.contracts.series import POSITION
from freddie_core.orbits import Revolution, revolution
from freddie_core.planet import Planet
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, runs

_WELL_WITHIN = 0.88  # of the mean stand-off
_DISAGREEMENT = 600  # ticks, by which two lists may differ about one crossing


def label_orbit(catalogues: Iterable[Catalogue], orbit: Stretch, planet: Planet) -> np.ndarray:
    """Where several have a label, the last holds."""
    labels, tick = np.full(len(orbit.values), UNKNOWN, np.int8), planet.tick
    start, stop = int(orbit.start * tick), int(np.ceil(orbit.stop * tick))
    for catalogue in catalogues:
        catalogue.require_planet(planet)
        if catalogue.lists_passages:
            continue
        if (stays := catalogue.stated_stays if catalogue.reviewed is None else catalogue.reviewed) is not None:
            seconds = labels_of(stays, start, stop)
        else:
            seconds = _by_crossings(catalogue, orbit, planet, start, stop)
            for first, last in (*catalogue.hidden, *catalogue.undecided):
                seconds[max(first - start, 0) : max(last - start, 0)] = UNKNOWN
        if tick < 1:
            listed = seconds[(np.arange(orbit.start, orbit.stop) * tick).astype(np.int64) - start]
        else:
            listed = labels_of_ticks(seconds, int(tick))
        labels = np.where(listed == UNKNOWN, labels, listed)
    return labels


class Sides:
    """On which side of the boundaries each tick lies, within crossings too, as far as listed passages tell."""

    def __init__(self, catalogue: Catalogue, tick: float) -> None:
        rows = sorted((p.start // tick, p.before, p.after) for p in catalogue.passages)
        self._time, self._before, self._after = np.array(rows, np.int64).reshape(-1, 3).T
        self._states_regions = catalogue.stated_stays is not None

    def of_orbit(self, start: int, labels: np.ndarray) -> np.ndarray:
        """0 upstream, 1 in the sheath, 2 in the magnetosphere. A stay that the labels contradict hides a passage."""
        outside = (labels != UNKNOWN) & ~np.isin(labels, BOUNDARIES)
        regions = np.where(outside & self._states_regions, labels, UNKNOWN)
        first, last = np.searchsorted(self._time, [start, start + len(labels)]).tolist()
        ends = [0, *(self._time[first:last] - start).tolist(), len(labels)]
        for row, (begin, end) in enumerate(pairwise(ends), first):
            said = {*self._after[max(row - 1, first) : row].tolist(), *self._before[row : min(row + 1, last)].tolist()}
            labelled = labels[begin:end][outside[begin:end]]
            if len(said) == 1 and (labelled != (region := said.pop())).sum() <= max(len(labelled) / 2, _DISAGREEMENT):
                regions[begin:end] = region
        return regions // 2


def labels_of_ticks(seconds: np.ndarray, tick: int) -> np.ndarray:
    """A tick takes the label of its middle second, but even the shortest crossing keeps one."""
    if tick == 1:
        return seconds
    labels = seconds[tick // 2 :: tick].copy()
    starts, stops, regions = runs(seconds)
    crossing = np.isin(regions, BOUNDARIES)
    labels[(starts + stops - 1)[crossing] // (2 * tick)] = regions[crossing]
    return labels


def _by_crossings(catalogue: Catalogue, orbit: Stretch, planet: Planet, start: int, stop: int) -> np.ndarray:
    if not np.isfinite(orbit.values[:, 0]).any():
        return labels_of(catalogue.stays, start, stop)
    times = Revolution(*(time * planet.tick for time in revolution(orbit, planet)))
    enclosed = _is_within_the_shock(orbit, times, planet)
    longest_turn = np.inf if catalogue.complete or enclosed else LONGEST_TURN * planet.tick
    return _by_edges(catalogue, start, stop, times, longest_turn, enclosed)


def _is_within_the_shock(orbit: Stretch, times: Revolution, planet: Planet) -> bool:
    """Whether the whole revolution stays so far inside the bow shock that a list rightly has no row for it."""
    if not planet.bow_shock:
        return True
    rows = np.flatnonzero(np.isfinite(orbit.values[:, 0]))
    if len(rows) * planet.tick < 0.9 * (times.stop - times.start):
        return False
    rows = rows[::60]
    reached = planet.standoff(Region.SK, (orbit.start + rows) * planet.tick, orbit.values[rows, POSITION])
    return bool(reached.max() < _WELL_WITHIN * planet.bow_shock.standoff)


def _by_edges(
    catalogue: Catalogue, start: int, stop: int, orbit: Revolution, longest_turn: float, enclosed: bool
) -> np.ndarray:
    """The labels of the seconds `start` to `stop`, which lie within `orbit`. Only what is certain gets one."""
    edges, labels = catalogue.edges, np.full(stop - start, UNKNOWN, np.int8)
    first, last = (bisect_left(edges, time, key=lambda edge: edge.time) for time in (orbit.start, orbit.stop))
    for row in range(first - 1, last) if first < last else ():
        left, right = (edges[at] if 0 <= at < len(edges) else None for at in (row, row + 1))
        begin, end = left.time if left else -np.inf, right.time if right else np.inf
        # An edge a whole period away belongs to another orbit, and says nothing of this one.
        if end - begin >= orbit.stop - orbit.start:
            left, right = (None, right) if row < first else (left, None)
        if row < first or row == last - 1:
            region = _region_to_the_end(left, right, row < first, end - begin < longest_turn, enclosed)
        else:
            region = region_between(left, right, end - begin < longest_turn) if left and right else UNKNOWN
        begin, end = max(begin, orbit.start), min(end, orbit.stop)
        if region != Region.IMF or catalogue.complete or not begin < orbit.periapsis < end:
            labels[max(int(begin) - start, 0) : max(int(end) - start, 0)] = region
    return labels


def _region_to_the_end(left: Edge | None, right: Edge | None, leading: bool, may_turn: bool, enclosed: bool) -> int:
    """The region before an orbit's first edge, or after its last."""
    after_left, before_right = left.after if left else None, right.before if right else None
    own, beyond = (before_right, after_left) if leading else (after_left, before_right)
    # The solar wind reaches to the orbit's end, unless the next crossing is already under way there.
    if own == Region.IMF and beyond not in (Region.SK, UNKNOWN):
        return Region.IMF
    if left and right and own == beyond is not None and (region := region_between(left, right, may_turn)) != UNKNOWN:
        return region
    # With no solar wind to reach, the regions beyond the first and last crossings last to the orbit's ends.
    edge = right if leading else left
    if enclosed and edge and Region.MP in edge[1:] and own in (Region.MSh, Region.MSp):
        return own
    return UNKNOWN
