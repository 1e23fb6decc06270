"""The measurements under review: where they lie and have holes, where the spacecraft was, and their curves."""

import math
import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from freddie_core.catalogue import Position, Span, Stay, labels_of
from freddie_core.contracts.series import FIELD, PLASMA, POSITION, is_measured, norm
from freddie_core.model.detection import MARGIN
from freddie_core.orbits import revolution
from freddie_core.recording import Recording, Stretch, clean
from freddie_core.regions import Region, common_spans, merge_spans, true_runs

if TYPE_CHECKING:
    from freddie_core.model.model import Model

# In ticks.
WIDEST_FIELD, WIDEST_PROBABILITIES = 2**21, 2**18
LEAST_MARGIN = 420  # that the page shows on either side of a crossing
_PAGE, _BLOCK, _TILE = 2**16, 2**17, 2**11
_SHORTEST_HOLE = 120  # that may hide a crossing
_NEARBY, _LEAST_AROUND, _MOST_AROUND = 300, 3_600, 2**16

_TILES_KEPT = 1_024


class Track:
    """Its methods take and give seconds."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.planet, self.tick = recording, recording.planet, recording.planet.tick
        self.spans = merge_spans([self.seconds(*span) for span in recording.spans(slack=MARGIN)])
        self.has_plasma = any(name in recording.channels for name in PLASMA)
        self._stops = [stop for _, stop in self.spans]
        self._measured_in = cache(self._measure)

    def ticks(self, start: float, stop: float) -> Span:
        return math.floor(start / self.tick), math.ceil(stop / self.tick)

    def seconds(self, start: int, stop: int) -> Span:
        return math.floor(start * self.tick), math.ceil(stop * self.tick)

    def read(self, start: float, stop: float) -> Stretch:
        return self.recording.read(*self.ticks(start, stop))

    def labels(self, stays: Sequence[Stay], start: int, stop: int) -> np.ndarray:
        """One for each of those ticks."""
        first, last = self.seconds(start, stop)
        return labels_of(stays, first, last)[(np.arange(start, stop) * self.tick).astype(np.int64) - first]

    def part_around(self, start: int, stop: int) -> Span | None:
        """From the first to the last of the spans that reach into that time."""
        first, last = bisect_right(self._stops, start), min(bisect_right(self._stops, stop - 1), len(self._stops) - 1)
        reaching = [part for part in self.spans[first : last + 1] if part[0] < stop]
        return (reaching[0][0], reaching[-1][1]) if reaching else None

    def reach(self, time: int, limit: int) -> int:
        """How far one gets from `time` towards `limit` before a hole that could hide a crossing."""
        sign, reached = (1 if limit > time else -1), time
        for run in self._runs(time, limit):
            near, far = run[::sign]
            if sign * (near - reached) >= _SHORTEST_HOLE * self.tick:
                return reached
            reached = far
        return limit if sign * (limit - reached) < _SHORTEST_HOLE * self.tick else reached

    def is_unbroken(self, start: int, stop: int) -> bool:
        return self.reach(start, stop) == stop

    def is_measured(self, time: int) -> bool:
        return bool(is_measured(self.read(time, time + 1).values).any())

    def position(self, time: int) -> Position | None:
        """Km."""
        if (place := self._at(time, POSITION)) is None:
            return None
        x, y, z = (round(km, 1) for km in place)
        return x, y, z

    def strength(self, time: int) -> float | None:
        return None if (field := self._at(time, FIELD)) is None else math.hypot(*field)

    def orbit_around(self, time: float) -> Span:
        """Without a position, the most that is shown of any orbit."""
        tick, before, after = math.floor(time / self.tick), _MOST_AROUND // 4, _MOST_AROUND // 4
        if self.position(int(time)):
            orbit = revolution(self.recording.read(tick - _NEARBY, tick + _NEARBY), self.planet)
            before, after = np.clip([tick - orbit.start, orbit.stop - tick], _LEAST_AROUND, _MOST_AROUND).tolist()
        start, stop = self.seconds(tick - before, tick + after)
        first, last = self.part_around(start, stop) or (start, stop)
        return max(start, min(first, math.floor(time))), min(stop, max(last, math.ceil(time)))

    def curves(self, kind: Literal["field", "plasma"], start: float, stop: float, bins: int) -> np.ndarray:
        """Rows of seconds, and of |B| and its components or of density and speed; about two points for each bin."""
        first, last, width = _binned(*self.ticks(start, stop), bins)
        block, parts, channels = width * max(_BLOCK // width, 1), [], self.recording.channels
        for low in range(first, last, block):
            values = self.recording.read(low, min(low + block, last)).values
            if kind == "field":
                rows = [norm(values[:, FIELD]), *values[:, FIELD].T]
            else:
                absent = np.full(len(values), np.nan)
                rows = [values[:, channels.index(name)] if name in channels else absent for name in PLASMA]
            parts.append(_extremes(np.vstack(rows), width))
        return _with_time(np.hstack(parts), first, width, self.tick)

    def _at(self, time: int, columns: slice) -> list[float] | None:
        """In a short hole, it is taken from either side."""
        tick = math.floor(time / self.tick)
        vectors = self.recording.read(tick - _NEARBY, tick + _NEARBY + 1).values[:, columns]
        known = np.flatnonzero(np.isfinite(vectors).all(axis=1))
        if not len(known) or not known[0] <= _NEARBY <= known[-1]:
            return None
        return [float(np.interp(_NEARBY, known, axis[known])) for axis in vectors.T]

    def _runs(self, time: int, limit: int) -> Iterator[Span]:
        """The measured time between the two, nearest to `time` first."""
        sign, (low, high), size = (1 if limit > time else -1), sorted((time, limit)), int(_PAGE * self.tick)
        for page in range(low // size, high // size + 1)[::sign]:
            yield from common_spans(self._measured_in(page), [(low, high)])[::sign]

    def _measure(self, page: int) -> list[Span]:
        first = page * _PAGE
        if not self.part_around(*self.seconds(first, first + _PAGE)):
            return []
        runs = true_runs(is_measured(self.recording.read(first, first + _PAGE).values))
        return [self.seconds(first + start, first + stop) for start, stop in merge_spans(runs, _SHORTEST_HOLE - 1)]


class Probabilities:
    """One model's, worked out for the time that is looked at."""

    def __init__(self, model: "Model", track: Track) -> None:
        self.model, self._track = model, track
        self._tiles: OrderedDict[int, np.ndarray] = OrderedDict()
        self._working = threading.Lock()

    def curves(self, start: float, stop: float, bins: int) -> np.ndarray:
        """Rows of seconds, and of the five regions."""
        first, last, width = _binned(*self._track.ticks(start, stop), bins)
        return _with_time(_extremes(self._between(first, last), width), first, width, self._track.tick)

    def likeliest_side(self, start: int, stop: int) -> Region:
        """The region, and never a boundary, that most of that time lies in."""
        first, last = self._track.ticks(start, stop)
        middle, half = (first + last) // 2, min((last - first) // 2 + 1, WIDEST_PROBABILITIES // 2)
        chances = np.nansum(self._between(middle - half, middle + half), axis=1)
        sides = self._track.planet.regions[::2]
        return max(sides, key=lambda side: chances[side]) if chances.any() else Region.MSh

    def _between(self, start: int, stop: int) -> np.ndarray:
        """[5, ticks]"""
        wanted = range(start // _TILE, (stop - 1) // _TILE + 1)
        with self._working:
            for first, last in merge_spans([(tile, tile + 1) for tile in wanted if tile not in self._tiles]):
                tiles = np.split(self._annotate(first * _TILE, last * _TILE), last - first, axis=1)
                self._tiles.update(zip(range(first, last), (tile.astype(np.float16) for tile in tiles), strict=True))
            for tile in wanted:
                self._tiles.move_to_end(tile)
            joined = np.hstack([self._tiles[tile] for tile in wanted], dtype=np.float32)
            while len(self._tiles) > _TILES_KEPT:
                self._tiles.popitem(last=False)
        return joined[:, start - wanted[0] * _TILE : stop - wanted[0] * _TILE]

    def _annotate(self, start: int, stop: int) -> np.ndarray:
        margin = self.model.card.framing.window
        raw = self._track.recording.read(start - margin, stop + margin)
        if not is_measured(raw.values[margin:-margin]).any():
            return np.full((len(Region), stop - start), np.nan)
        cleaned = Stretch(raw.start, clean(raw.values, self._track.planet).values, raw.channels)
        return self.model.annotate(cleaned).probabilities[margin:-margin].T


def _binned(start: int, stop: int, bins: int) -> tuple[int, int, int]:
    """Those ticks in whole bins, and the bins' width. A bin gives two points, so two ticks need none."""
    width = -((start - stop) // bins)
    width = width if width > 2 else 1
    return start - start % width, stop + -stop % width, width


def _extremes(curves: np.ndarray, width: int) -> np.ndarray:
    """The lowest and the highest of each `width` values, in the order in which they come, so that no spike is lost."""
    if width == 1:
        return curves
    bins = curves.reshape(len(curves), -1, width)
    missing = np.isnan(bins)
    places = np.stack([np.where(missing, np.inf, bins).argmin(2), np.where(missing, -np.inf, bins).argmax(2)], axis=2)
    return np.take_along_axis(bins, np.sort(places, axis=2), axis=2).reshape(len(curves), -1)


def _with_time(curves: np.ndarray, first: int, width: int, tick: float) -> np.ndarray:
    ticks = np.arange(curves.shape[1]) if width == 1 else (np.arange(curves.shape[1]) + 0.5) * width / 2 - 0.5
    return np.vstack([(first + ticks) * tick, curves], dtype="<f8")
