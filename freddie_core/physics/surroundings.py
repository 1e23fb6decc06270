"""What was measured on either side of each crossing or passage, and where the spacecraft was."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil, floor, inf
from typing import NamedTuple

import numpy as np

from freddie_core.catalogue import Catalogue, Crossing
from freddie_core.contracts.progress import Progress, silent
from freddie_core.contracts.series import FIELD, POSITION
from freddie_core.physics.field_statistics import BLOCKS, Moments, block_sums, length
from freddie_core.planet import Planet
from freddie_core.recording import Recording, Stretch, clean
from freddie_core.regions import Region, runs

# In ticks.
WINDOW, OFFSET = 120, 30
OFFSET_FROM_INSTANTS = 180  # which lie in the midst of the transition, where an edge lies at its end
LONGEST_WINDOW = 7_200
_LONGEST_READ = 20_000  # of a longer crossing only the windows are read

_LEAST_COVERAGE = 0.25
_LARGEST_TILT = 3  # degrees, of a dipole whose latitudes are given
SCALARS = ("magnitude", "density", "speed")


class Side(NamedTuple):
    """One window for each row."""

    start: np.ndarray
    """Seconds; NaN where there is no room for it."""
    stop: np.ndarray
    coverage: np.ndarray
    """The share of the length asked for that was measured. Below a quarter, the moments are NaN."""
    moments: Moments

    def mean_of(self, scalar: str) -> np.ndarray:
        return self.moments.scalars[..., SCALARS.index(scalar)]


@dataclass(frozen=True)
class Surroundings:
    upstream: Side
    downstream: Side
    across: Moments
    """From the far end of one window to that of the other."""
    inbound: np.ndarray
    """As listed; or, where the list does not say, as the field shows. NaN if that cannot be told."""


class _Window(NamedTuple):
    """It lies `offset` from the tick `anchor`, before or after it, within `room` ticks."""

    anchor: int
    after: bool
    room: float


def surroundings(
    recording: Recording, catalogue: Catalogue, window: int, offset: int, progress: Progress = silent
) -> Surroundings:
    """For each of `catalogue.listed`. A window ends early at a hole in the data, at one of the catalogue's gaps, and
    `offset` short of the next crossing."""
    rows, tick = catalogue.listed, recording.planet.tick
    spans, measured = np.full((2, len(rows), 2), np.nan), np.zeros((2, len(rows)))
    products, scalars = np.zeros((3, len(rows), BLOCKS, 4, 4)), np.zeros((3, len(rows), BLOCKS, 2, len(SCALARS)))
    reader = _Reader(recording, window + offset)
    for row, windows in enumerate(_windows(catalogue, tick, window, offset)):
        for side, planned in enumerate(windows):
            if planned and (span := reader.unbroken(planned, offset)):
                field, others = reader.samples(*span)
                spans[side, row], measured[side, row] = span, len(field)
                if len(field) >= max(_LEAST_COVERAGE * window, BLOCKS):
                    products[side, row], scalars[side, row] = block_sums(field, others)
        first, last = spans[:, row].min(), spans[:, row].max()
        if products[:2, row, 0, 0, 0].all() and last - first <= _LONGEST_READ:
            products[2, row], scalars[2, row] = block_sums(*reader.samples(int(first), int(last)))
        progress("Describing", row + 1, len(rows))

    earlier, later = (Moments.of(products[side], scalars[side]) for side in (0, 1))
    stated = np.array([crossing.inbound for crossing in rows], float)
    inbound = np.where(np.isnan(stated), _inbound_by_field(rows, earlier, later), stated)
    products[:, np.isnan(inbound)] = scalars[:, np.isnan(inbound)] = 0  # a lone side could be either
    # The windows of a row with no direction were laid as if it were inbound.
    outer, each = (np.isnan(stated) & (inbound == 0)).astype(int), np.arange(len(rows))

    def side_at(at: np.ndarray) -> Side:
        start, stop = spans[at, each].T * tick
        return Side(start, stop, measured[at, each] / window, Moments.of(products[at, each], scalars[at, each]))

    return Surroundings(side_at(outer), side_at(1 - outer), Moments.of(products[2], scalars[2]), inbound)


def positions_at(recording: Recording, time: np.ndarray) -> np.ndarray:
    """[n, 3] km at those seconds, NaN where none was measured."""
    ticks, position = (time // recording.planet.tick).astype(np.int64), np.full((len(time), 3), np.nan)
    order = np.argsort(ticks, kind="stable")
    order = order[np.searchsorted(np.ravel(recording.spans()), ticks[order], "right") % 2 == 1]
    ticks = ticks[order]
    for first, last, _ in zip(*runs(ticks // _LONGEST_READ), strict=True):
        stretch = recording.read(int(ticks[first]), int(ticks[last - 1]) + 1)
        position[order[first:last]] = stretch.values[ticks[first:last] - stretch.start, POSITION]
    return position


def times_and_positions(rows: Sequence[Crossing], recording: Recording | None = None) -> tuple[np.ndarray, np.ndarray]:
    """[n, 3] and [n, 3, 3]: at the start, the middle and the stop, by the recording if there is one."""
    time = np.array([(c.start, c.middle, c.stop - 1) for c in rows], np.int64).reshape(-1, 3)
    if recording:
        return time, positions_at(recording, time.ravel()).reshape(-1, 3, 3)
    nowhere = (np.nan,) * 3
    edges = (c.edge_positions or [c.position if c.stop - c.start == 1 else None] * 2 for c in rows)
    listed = [(a or nowhere, c.position or nowhere, b or nowhere) for c, (a, b) in zip(rows, edges, strict=True)]
    return time, np.array(listed, float).reshape(-1, 3, 3)


def place_columns(planet: Planet, time: np.ndarray, position: np.ndarray) -> dict[str, np.ndarray]:
    """Where each point lies: on the planet's orbit, and round the planet. NaN for what has no meaning there."""
    x, y, z = (position - planet.centre).T
    upright = planet.dipole and planet.dipole.tilt <= _LARGEST_TILT
    by_the_sun = {
        "sun_distance_au": (planet.sun_distance(time) * planet.orbit.semi_major_axis).round(5),
        "season_deg": planet.season(time).round(2),
        "aberration_deg": np.degrees(planet.aberration(time)).round(2),
        "local_time_h": ((12 + np.degrees(np.arctan2(y, x)) / 15) % 24).round(3),
    }
    nothing = np.full(len(time), np.nan)
    return {
        **(dict.fromkeys(by_the_sun, nothing) if planet.flow else by_the_sun),
        "magnetic_latitude_deg": np.degrees(np.arctan2(z, np.hypot(x, y))).round(2) if upright else nothing,
    }


def _windows(catalogue: Catalogue, tick: float, window: int, offset: int) -> Iterator[list[_Window | None]]:
    """The outer and the inner window of each row. Passages too close for a window between them share those of the
    nearest longer stays."""
    crossings = catalogue.crossings
    reached = [-inf, *accumulate((c.stop + offset * tick for c in crossings), max)]
    ahead = [*(c.start - offset * tick for c in crossings[1:]), inf]
    gap_starts, gap_stops = [*(start for start, _ in catalogue.gaps), inf], [-inf, *(b for _, b in catalogue.gaps)]
    for index, c in enumerate(crossings):
        free_from = max(reached[index], gap_stops[bisect_left(gap_starts, c.start)])
        free_until = min(ahead[index], gap_starts[bisect_right(gap_stops, c.stop) - 1])
        rows = c.passages if catalogue.lists_passages else [c]
        # Stay k lies before row k. Each has a window at its beginning and one at its end.
        stays: dict[int, tuple[_Window, _Window]] = {}
        if not (c.cut_start or c.in_gap):
            stays[0] = (_Window(floor(c.start / tick), False, (c.start - free_from) / tick),) * 2
        for k, (a, b) in enumerate(pairwise(rows), 1):
            if (room := (b.start - a.stop) // tick - offset) >= offset + window / 2:
                stays[k] = _Window(ceil(a.stop / tick), True, room), _Window(floor(b.start / tick), False, room)
        if not (c.cut_stop or c.in_gap):
            stays[len(rows)] = (_Window(ceil(c.stop / tick), True, (free_until - c.stop) / tick),) * 2
        outside = [row.inbound is not False for row in rows] + [(c.inbound is False) != c.graze]
        for k, row in enumerate(rows):
            facing = [(abs(ends[s <= k].anchor * tick - row.middle), s, ends[s <= k]) for s, ends in stays.items()]
            yield [next((one for _, s, one in sorted(facing) if outside[s] == side), None) for side in (True, False)]


class _Reader:
    """Cleaned rows. A read costs the same however few its rows, so one serves the crossings that soon follow too."""

    def __init__(self, recording: Recording, reach: int) -> None:
        self._recording, self._reach = recording, reach
        self._spans = np.array(recording.spans(), np.int64).reshape(-1, 2).T
        self._held = Stretch(0, np.zeros((0, len(recording.channels))), recording.channels)
        self._measured = np.zeros(0, bool)

    def unbroken(self, planned: _Window, offset: int) -> tuple[int, int] | None:
        """The ticks of a window, as far as the first hole on the way out."""
        anchor, room = planned.anchor, int(np.clip(planned.room, 0, self._reach))
        span = (anchor, anchor + room) if planned.after else (anchor - room, anchor)
        begins, ends = self._spans
        if room <= offset or np.searchsorted(ends, span[0], "right") >= np.searchsorted(begins, span[1]):
            return None
        rows = self._rows(*span)
        holes = np.isnan(self._held.values[rows, FIELD.start])[:: 1 if planned.after else -1]
        if (room := int(holes.argmax()) if holes.any() else room) <= offset:
            return None
        return (anchor + offset, anchor + room) if planned.after else (anchor - room, anchor - offset)

    def samples(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The field and the `SCALARS` of the ticks that were measured."""
        rows = self._rows(start, stop)
        values, channels = self._held.values[rows][self._measured[rows]].astype(np.float64), self._held.channels
        plasma = [
            values[:, channels.index(name)] if name in channels else values[:, 0] * np.nan for name in SCALARS[1:]
        ]
        return values[:, FIELD], np.column_stack([length(values[:, FIELD]), *plasma])

    def _rows(self, start: int, stop: int) -> slice:
        margin = self._reach  # cleaning looks at a tick's neighbours
        if not self._held.start + margin <= start < stop <= self._held.stop - margin:
            stretch = self._recording.read(start - 4 * margin, max(stop, start + _LONGEST_READ // 4) + 4 * margin)
            cleaned = clean(stretch.values, self._recording.planet)
            self._held, self._measured = Stretch(stretch.start, cleaned.values, stretch.channels), cleaned.measured
        return slice(start - self._held.start, stop - self._held.start)


def _inbound_by_field(rows: Sequence[Crossing], earlier: Moments, later: Moments) -> np.ndarray:
    """A shock strengthens the field, and inside a magnetopause it is steadier than in the sheath."""
    strength = [side.scalars[0, :, 0] for side in (earlier, later)]
    steadier = earlier.scatter[0] * strength[1] - later.scatter[0] * strength[0]
    change = np.where([c.boundary == Region.SK for c in rows], strength[1] - strength[0], steadier)
    return np.where(np.isnan(change), np.nan, change > 0)
