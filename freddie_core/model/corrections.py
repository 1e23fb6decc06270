"""What a person or a list says of some measurements, cut into cases that can be learned from and held out."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from freddie_core.catalogue import Catalogue, Crossing, Span, labels_of
from freddie_core.contracts import Framing
from freddie_core.contracts.series import is_measured
from freddie_core.model.detection import read_with_context
from freddie_core.recording import Recording, Stretch, clean
from freddie_core.regions import (
    BOUNDARIES,
    UNKNOWN,
    common_spans,
    merge_spans,
    runs,
    sides_outside_crossings,
    spans_without,
    true_runs,
)

if TYPE_CHECKING:
    from freddie_core.store import Orbit, Store

# In ticks.
_AROUND = 900  # on either side of a crossing, which belongs to its case
_CONTEXT = 4_096  # unlabelled measurements around a correction
_LONGEST_CORRECTION, _LONGEST_STAY = 2**17, 4_096
_MOST_TICKS = 2**22  # some 400 single crossings


@dataclass(frozen=True, eq=False)
class Correction:
    """Clean measurements, and what is known of each of their ticks; `UNKNOWN` where nothing is."""

    stretch: Stretch
    regions: np.ndarray
    sides: np.ndarray | None = None
    """0 in the solar wind, 1 in the sheath and 2 in the magnetosphere, if the single passages are known."""
    simulated: bool = False
    seen_by: WeakKeyDictionary[Any, Any] = field(default_factory=WeakKeyDictionary, repr=False, init=False)
    """What each model has made of it, so that it is computed once."""

    @classmethod
    def of_orbit(cls, store: Store, orbit: Orbit) -> Correction:
        """Labels that are hidden hide the sides too."""
        regions = store.labels_of(orbit)
        sides = None if store.sides is None else np.where(regions == UNKNOWN, regions, store.sides[store.rows(orbit)])
        return cls(store.stretch(orbit), regions, sides, store.contents.simulated)

    @cached_property
    def crossings(self) -> list[Span]:
        """In rows."""
        starts, stops, labels = runs(self.regions)
        own = np.isin(labels, BOUNDARIES)
        return list(zip(starts[own].tolist(), stops[own].tolist(), strict=True))

    def labelled(self) -> list[Span]:
        """In ticks."""
        return [(self.stretch.start + a, self.stretch.start + b) for a, b in true_runs(self.regions != UNKNOWN)]

    def cases(self, framing: Framing) -> Iterator[Correction]:
        """One for each crossing, and for each piece of the other time. Each lies amid whole windows."""
        borders = [0, *((a[1] + b[0]) // 2 for a, b in pairwise(self.crossings)), len(self.regions)]
        near = [
            (max(start - _AROUND, low), min(stop + _AROUND, high))
            for (start, stop), low, high in zip(self.crossings, borders, borders[1:], strict=False)
        ]
        for start, stop in near:
            yield self._case(start, stop, framing)
        for start, stop in spans_without(merge_spans(true_runs(self.regions != UNKNOWN), _AROUND), near):
            for first in range(start, stop, _LONGEST_STAY):
                if (self.regions[first : (last := min(first + _LONGEST_STAY, stop))] != UNKNOWN).any():
                    yield self._case(first, last, framing)

    def between(self, start: int, stop: int) -> Correction:
        """Those rows, which are missing where they lie beyond its own."""

        def cut(rows: np.ndarray, missing: float) -> np.ndarray:
            part = np.full((stop - start, *rows.shape[1:]), missing, rows.dtype)
            part[max(-start, 0) : len(rows) - start] = rows[max(start, 0) : stop]
            return part

        stretch = Stretch(self.stretch.start + start, cut(self.stretch.values, np.nan), self.stretch.channels)
        return Correction(stretch, cut(self.regions, UNKNOWN), None if self.sides is None else cut(self.sides, UNKNOWN))

    def _case(self, start: int, stop: int, framing: Framing) -> Correction:
        ticks = math.ceil((stop - start + framing.window // 4) / framing.window) * framing.window
        first = (start + stop - ticks) // 2
        first -= (self.stretch.start + first) % framing.step
        case, rows = self.between(first, first + ticks), np.arange(first, first + ticks)
        for labels in (case.regions, case.sides):
            if labels is not None:
                labels[(rows < start) | (rows >= stop) | ~is_measured(case.stretch.values)] = UNKNOWN
        return case


class Corrections:
    """Those that catalogues make to one recording. What stays the same from one to the next is not read again."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._known: dict[tuple[Span, bytes], Correction] = {}

    def of(self, catalogue: Catalogue) -> list[Correction]:
        """From the time that it vouches for, or from a sample of it that fits in memory."""
        tick = self._recording.planet.tick
        vouched = [(math.ceil(start / tick), math.floor(stop / tick)) for start, stop in catalogue.vouched_for]
        known, self._known = self._known, {}
        spans = common_spans(merge_spans(vouched), self._recording.spans(slack=_CONTEXT))
        pieces = [
            (at, min(at + _LONGEST_CORRECTION, span[1])) for span in spans for at in range(*span, _LONGEST_CORRECTION)
        ]
        room = _MOST_TICKS
        for span in sorted(pieces, key=lambda piece: lot_of(piece[0])):
            regions, sides = _labels(catalogue, (np.arange(*span) + 0.5) * tick)
            if (regions != UNKNOWN).any():
                key = span, regions.tobytes() + (b"" if sides is None else sides.tobytes())
                self._known[key] = known.get(key) or self._read(span, regions, sides)
                if (room := room - len(regions) - 2 * _CONTEXT) < 0:
                    break
        return list(self._known.values())

    def _read(self, span: Span, regions: np.ndarray, sides: np.ndarray | None) -> Correction:
        raw = read_with_context(self._recording, *span, _CONTEXT)
        cleaned, around = clean(raw.values, self._recording.planet), (span[0] - raw.start, raw.stop - span[1])

        def padded(labels: np.ndarray) -> np.ndarray:
            return np.where(cleaned.measured, np.pad(labels, around, constant_values=UNKNOWN), UNKNOWN).astype(np.int8)

        stretch = replace(raw, values=cleaned.values)
        return Correction(stretch, padded(regions), None if sides is None else padded(sides))


def lot_of(tick: int) -> int:
    """A random order, in which a sample stays nearly the same as corrections are added."""
    return zlib.crc32(str(tick).encode())


def _labels(catalogue: Catalogue, times: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The regions at those seconds, and the sides if any passage is known."""
    regions = labels_of(catalogue.stays, int(times[0]), int(times[-1]) + 1)[times.astype(np.int64) - int(times[0])]
    within = [c for c in catalogue.crossings if c.start <= times[-1] and c.stop > times[0]]
    for crossing in (c for c in within if c.in_gap):
        regions[_rows(crossing, times)] = UNKNOWN
    sides = sides_outside_crossings(regions)
    with_passages = [c for c in within if c.passages and c.passages[0].inbound is not None]
    for crossing in with_passages:
        own, at = sides[rows := _rows(crossing, times)], times[rows]
        own[:] = crossing.passages[0].before // 2
        for passage in crossing.passages:
            own[at >= passage.start] = passage.after // 2
    return regions, np.where(regions == UNKNOWN, UNKNOWN, sides).astype(np.int8) if with_passages else None


def _rows(crossing: Crossing, times: np.ndarray) -> slice:
    return slice(*np.searchsorted(times, [crossing.start, crossing.stop]))
