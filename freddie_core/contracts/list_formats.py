"""Readers of published lists, and the three forms in which a plugin may state one. Times are whole seconds.

Each form becomes a `Catalogue` once the planet is known.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from freddie_core.catalogue import Catalogue, Crossing, Stay, labels_of, stays_of
from freddie_core.contracts.layouts import Layout
from freddie_core.planet import Planet
from freddie_core.regions import Region

_GAP_START, _GAP_STOP = 8, 9


@dataclass(frozen=True)
class RegionList:
    """Rows in order that never overlap: `start` (included), `stop`, and `region`."""

    start: np.ndarray
    stop: np.ndarray
    region: np.ndarray

    @classmethod
    def of_labels(cls, start: int, labels: np.ndarray, tick: float = 1) -> RegionList:
        """From a label for each tick after the second `start`."""
        return cls(*np.array(stays_of(labels, start, tick), np.int64).reshape(-1, 3).T)

    def between(self, start: int, stop: int) -> np.ndarray:
        """A label for each second."""
        return labels_of(self.catalogue().stays, start, stop)

    def catalogue(self, planet: Planet | None = None) -> Catalogue:
        rows = np.column_stack([self.start, self.stop, self.region]).astype(np.int64).tolist()
        return Catalogue.of_stays(map(Stay._make, rows), planet)


@dataclass(frozen=True)
class EdgeList:
    """Numbered edges in time order, as Philpott's list has them but from 0.

    0 to 7 are the starts and stops of a usual orbit's four crossings; 8 and 9 are those of a gap.
    """

    time: np.ndarray
    edge: np.ndarray
    position: np.ndarray | None = None
    """[edges, 3] km in the planet's frame, NaN where unknown."""

    @classmethod
    def of(cls, time: np.ndarray, edge: np.ndarray, position: np.ndarray | None = None) -> EdgeList:
        """Sort edges, drop repeats, and give every crossing at least a second."""
        # Within one second, a gap's end comes first and its start last.
        place = np.where(edge == _GAP_STOP, -1, edge)
        rows, kept = np.unique(np.column_stack([time, place, edge]).astype(np.int64), axis=0, return_index=True)
        time, edge = rows[:, 0].copy(), rows[:, 2]
        time[1:] += (np.diff(time) == 0) & (np.diff(edge) == 1) & (edge[:-1] % 2 == 0) & (edge[:-1] < _GAP_START)
        return cls(np.maximum.accumulate(time), edge, None if position is None else position[kept])

    @classmethod
    def of_crossings(cls, crossings: Sequence[Crossing]) -> EdgeList:
        time, edge = np.array([(c.start, c.stop) for c in crossings]), [(2 * c.leg, 2 * c.leg + 1) for c in crossings]
        return cls.of(time.ravel(), np.ravel(edge))

    def catalogue(self, planet: Planet | None = None) -> Catalogue:
        ends: list[tuple[int | None, int | None]] = []
        opened: dict[int, int] = {}
        for row, edge in enumerate(self.edge.tolist()):
            if edge >= _GAP_START:
                ends += [(opened.pop(start), None) for start in list(opened)]
            elif edge % 2:
                ends.append((opened.pop(edge - 1, None), row))
            else:
                ends += [(opened[edge], None)] if edge in opened else []
                opened[edge] = row
        ends += [(row, None) for row in opened.values()]
        gaps = np.flatnonzero((self.edge[:-1] == _GAP_START) & (self.edge[1:] == _GAP_STOP))
        spans = list(zip(self.time[gaps].tolist(), self.time[gaps + 1].tolist(), strict=True))
        return Catalogue(sorted(self._crossing(*rows) for rows in ends), planet, stated_gaps=spans)

    def _crossing(self, first: int | None, last: int | None) -> Crossing:
        """One that lacks an edge is cut: at the gap beside it, or else after a second."""
        row = next(row for row in (first, last) if row is not None)

        def time(own: int | None, step: int, gap_edge: int) -> int:
            beside_gap = 0 <= row + step < len(self.edge) and self.edge[row + step] == gap_edge
            return int(
                self.time[own] if own is not None else self.time[row + step] if beside_gap else self.time[row] + step
            )

        leg = int(self.edge[row]) // 2
        kind = Region.MP if leg in (1, 2) else Region.SK, leg < 2
        found = Crossing(time(first, -1, _GAP_STOP), time(last, 1, _GAP_START), *kind)
        if first is None or last is None or self.position is None:
            return replace(found, cut_start=first is None, cut_stop=last is None)
        a, b = self.position[first], self.position[last]
        middle, edges = tuple(((a + b) / 2).tolist()), (tuple(a.tolist()), tuple(b.tolist()))
        return replace(found, position=middle, edge_positions=edges)


@dataclass(frozen=True)
class PassageList:
    """Single passages through a boundary, each a `Crossing` of one second."""

    passages: Sequence[Crossing]
    unphysical: int = 0
    """How many rows the list marks as impossible."""

    @classmethod
    def of(cls, passages: Sequence[Crossing], unphysical: int = 0) -> PassageList:
        return cls(sorted(passages), unphysical)

    def catalogue(self, planet: Planet | None = None) -> Catalogue:
        return replace(Catalogue.of_passages(self.passages, planet), unphysical=self.unphysical)


class Table(Protocol):
    """A file's rows, with a column for each role of its `Layout`. A bad cell raises an error that names its line."""

    @property
    def source(self) -> str: ...

    def __len__(self) -> int: ...

    def __contains__(self, role: str) -> bool: ...

    def numbers(self, role: str, required: bool = False) -> np.ndarray:
        """NaN where a cell is empty."""

    def choices(self, role: str, meanings: Mapping[str, int], ignoring: str = "^$") -> np.ndarray:
        """The meaning of each cell in any letter case, without what matches the pattern `ignoring`."""

    def seconds(self, *roles: str, required: bool = True) -> np.ndarray:
        """Since 1970, with their fractions; NaN where a cell is empty. From one column, or from the parts of a date."""

    def refuse(self, bad: np.ndarray, role: str, cause: str) -> None:
        """Raise at the first bad row, if there is one."""

    def note_mended(self, rows: np.ndarray, what: str) -> None:
        """Say what was wrong with rows that are read all the same. `compare` lists them."""


@dataclass(frozen=True, kw_only=True)
class ListFormat:
    """`recognise` takes the cells of a line, and gives a layout if the table that starts there is its own.

    `read` gets the tables of a folder's files together; with `in_parts`, also those of files named one by one.
    """

    name: str
    summary: str = ""
    recognise: Callable[[list[str]], Layout | None]
    read: Callable[[Sequence[Table]], RegionList | EdgeList | PassageList]
    planet: str | None = None
    in_parts: bool = False
