"""Crossings, their passages, and the time that they speak for: from a model, a person or a published list.

Times are whole seconds since 1970, whatever the planet. A span includes its start and not its stop.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from freddie_core.clock import LATEST
from freddie_core.errors import InputError
from freddie_core.regions import BOUNDARIES, GAP, UNKNOWN, Region, merge_spans, runs, spans_without
from freddie_core.spelling import option

if TYPE_CHECKING:
    import polars as pl

    from freddie_core.planet import Planet

Span = tuple[int, int]
Position = tuple[float, float, float]
"""Km, in the planet's frame."""

CUT_START, CUT_STOP, GRAZE, IN_GAP = FLAGS = ("cut_start", "cut_stop", "graze", "in_gap")
UNDECIDED, CONFIRMED = ("proposal", "unsure"), ("accepted", "corrected", "added")
_USUAL_NAMES = ("solar wind", "bow shock", "magnetosheath", "magnetopause", "magnetosphere")
NOT_COVERED = -2
"""The region of time that a catalogue does not speak for. That of a gap which it knows of is `UNKNOWN`."""

_LONGEST_PAUSE = 3_600  # seconds between the passages of one crossing: hours on one side are no part of it
# In ticks.
_LONGEST_PERIOD = 50_400
_COVERED_AROUND = 1_800
LONGEST_TURN = 1_800  # a longer stay between two crossings of one boundary may hide two that the list lacks


@dataclass(frozen=True, slots=True)
class Crossing:
    """From the first passage through a boundary to the last. A single passage is one too, a second long."""

    start: int
    stop: int
    boundary: Region
    inbound: bool | None
    """For a graze, the way of its first passage. None where a list does not say."""
    _: KW_ONLY
    cut_start: bool = False
    """The start is only where the measurements begin."""
    cut_stop: bool = False
    graze: bool = False
    """It ends on the side where it began."""
    in_gap: bool = False
    """It spans a gap, which hides a part or the whole of it."""
    confidence: float | None = None
    """The chance that both edges are right."""
    existence: float | None = None
    """The chance that there is a crossing at all."""
    start_interval: Span | None = None
    """For a passage, that of its time."""
    stop_interval: Span | None = None
    position: Position | None = None
    """At the middle."""
    edge_positions: tuple[Position, Position] | None = None
    passages: tuple[Crossing, ...] = ()
    status: str | None = None
    """In a catalogue under review: `proposal`, `unsure`, or how a person confirmed it."""
    spacecraft: str | None = None
    row: int | None = None
    """Its row in the catalogue's `columns`."""

    @classmethod
    def of_passages(cls, passages: Sequence[Crossing]) -> Crossing:
        first, last = passages[0], passages[-1]
        span = first.start, last.stop, first.boundary, first.inbound
        return cls(*span, graze=first.inbound != last.inbound, passages=tuple(passages), spacecraft=first.spacecraft)

    def __lt__(self, other: Crossing) -> bool:
        return (self.start, self.stop, self.boundary) < (other.start, other.stop, other.boundary)

    @property
    def middle(self) -> int:
        return (self.start + self.stop) // 2

    @property
    def direction(self) -> str | None:
        return None if self.inbound is None else "in" if self.inbound else "out"

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(flag for flag in FLAGS if getattr(self, flag))

    @property
    def is_measured(self) -> tuple[bool, bool]:
        """Whether its start, and its stop, were seen."""
        return not (self.cut_start or self.in_gap), not (self.cut_stop or self.in_gap)

    @property
    def before(self) -> int:
        """The region that it comes from."""
        return UNKNOWN if self.inbound is None else self.boundary + (-1 if self.inbound else 1)

    @property
    def after(self) -> int:
        return self.before if self.graze or self.inbound is None else 2 * self.boundary - self.before

    @property
    def leg(self) -> int:
        """Its place among the four crossings of a usual orbit."""
        inward = int(self.boundary == Region.MP)
        return 3 - inward if self.inbound is False else inward


class Stay(NamedTuple):
    """Time spent in one region, or in a gap (`UNKNOWN`)."""

    start: int
    stop: int
    region: int


class Edge(NamedTuple):
    """Where a crossing or a gap begins or ends. A side is `UNKNOWN` in a gap, and None where it may be any region."""

    time: float
    before: int | None
    after: int | None


class MendedRow(NamedTuple):
    """A row of a list that was not read as written."""

    source: str
    line: int
    what: str


@dataclass(frozen=True, eq=False)
class Catalogue:
    crossings: Sequence[Crossing]
    """In time order."""
    planet: Planet | None = None
    _: KW_ONLY
    stated_stays: Sequence[Stay] | None = None
    """The regions, where the source gives them, as a model does. Otherwise `stays` follow from the crossings."""
    stated_gaps: Sequence[Span] = ()
    """Those of a list that gives no regions."""
    complete: bool = False
    """It lacks no crossing between its first and its last, but in its gaps."""
    reviewed: Sequence[Stay] | None = None
    """What a person has vouched for, if the source says. Time only known to hold no crossing is `UNKNOWN`."""
    lists_passages: bool = False
    """The source gives single passages, and the crossings are their groups."""
    unphysical: int = 0
    """How many of those it marks as impossible; they are left out."""
    model: str | None = None
    model_version: str | None = None
    name: str = ""
    """Of the file that it was read from."""
    format: str = ""
    columns: pl.DataFrame | None = None
    """All the columns and rows of that file, if it has a row for each crossing or passage."""
    mended: Sequence[MendedRow] = ()

    @classmethod
    def of_stays(cls, stays: Iterable[Stay], planet: Planet | None = None) -> Catalogue:
        """From stays in time order that do not overlap."""
        stays = joined_stays(stays)
        return cls(_crossings_among(stays), planet, stated_stays=stays)

    @classmethod
    def of_passages(cls, passages: Iterable[Crossing], planet: Planet | None = None) -> Catalogue:
        return cls(grouped_passages(sorted(dict.fromkeys(passages))), planet, lists_passages=True)

    @classmethod
    def joined(cls, parts: Sequence[Catalogue]) -> Catalogue:
        """Of at least one detection, in time order. The time between them becomes gaps."""
        known = joined_stays(stay for part in parts for stay in part.stays if stay.region != UNKNOWN)
        gaps = [Stay(a.stop, b.start, UNKNOWN) for a, b in pairwise(known) if a.stop < b.start]
        crossings = sorted(crossing for part in parts for crossing in part.crossings)
        return replace(parts[0], crossings=crossings, stated_stays=sorted(known + gaps))

    def at(self, planet: Planet) -> Catalogue:
        """The same, known to be of that planet."""
        self.require_planet(planet)
        return self if self.planet else replace(self, planet=planet)

    @property
    def has_directions(self) -> bool:
        return all(crossing.inbound is not None for crossing in self.crossings)

    @property
    def spacecraft(self) -> list[str]:
        return sorted({crossing.spacecraft for crossing in self.crossings if crossing.spacecraft})

    def of_spacecraft(self, name: str | None) -> Catalogue:
        """Only its crossings. A list that names no spacecraft may be of any."""
        if not name or not self.spacecraft:
            return self
        if not (own := [c for c in self.crossings if (c.spacecraft or "").lower() == name.lower()]):
            raise InputError(f"{self.name}: has no spacecraft {name}, but {', '.join(self.spacecraft)}")
        return replace(self, crossings=own)

    def require_planet(self, planet: Planet) -> None:
        if self.planet and self.planet.name != planet.name:
            raise InputError(f"{self.name or 'a list'}: this list is of {self.planet.title}, not of {planet.title}")

    def require_directions(self) -> None:
        if not self.has_directions:
            raise InputError(f"{self.name}: gives no directions, so the regions between its crossings are unknown")

    def require_one_spacecraft(self) -> None:
        if len(self.spacecraft) > 1:
            choose = option("spacecraft", self.spacecraft[0])
            raise InputError(
                f"{self.name}: lists the spacecraft {', '.join(self.spacecraft)}; choose one, as by {choose}"
            )

    @property
    def tick(self) -> float:
        return self.planet.tick if self.planet else 1

    @property
    def passages(self) -> list[Crossing]:
        return [passage for crossing in self.crossings for passage in crossing.passages]

    @property
    def listed(self) -> Sequence[Crossing]:
        """What its source has a row for."""
        return self.passages if self.lists_passages else self.crossings

    def is_proposal(self, crossing: Crossing) -> bool:
        """Whether only a model says so."""
        return crossing.status in UNDECIDED if crossing.status else self.model is not None

    @property
    def proposals(self) -> int:
        return sum(map(self.is_proposal, self.listed))

    def about_proposals(self) -> list[str]:
        """A sentence for a summary, if it has any."""
        kind = "passages" if self.lists_passages else "crossings"
        counted = f"{self.proposals:,} of the {len(self.listed):,} {kind} of {self.title}"
        return [f"{counted} are a model's proposals, which nobody has reviewed."] if self.proposals else []

    @property
    def title(self) -> str:
        """Its name without the folders."""
        return PurePath(self.name).name or "the list"

    def name_of(self, region: Region) -> str:
        return self.planet.name_of(region) if self.planet else _USUAL_NAMES[region]

    def counts(self) -> dict[str, int]:
        found = {boundary.name: sum(c.boundary == boundary for c in self.crossings) for boundary in BOUNDARIES}
        if self.lists_passages:
            kinds = Counter((passage.boundary, passage.direction) for passage in self.passages)
            found |= {f"{b.name} {way} passages": kinds[b, way] for b in BOUNDARIES for way in ("in", "out")}
            found["unphysical"] = self.unphysical
        return {**found, GAP: len(self.gaps)}

    @cached_property
    def edges(self) -> list[Edge]:
        """In time order. Within one second, what ends comes before what begins."""
        ranked = []
        for start, stop in self.stated_gaps:
            ranked += [(start, 3, None, UNKNOWN), (stop, 0, UNKNOWN, None)]
        for c in self.crossings:
            before, after = (None, None) if c.inbound is None else (c.before, c.after)
            ranked.append((c.start, 2, UNKNOWN if c.cut_start else before, c.boundary))
            ranked.append((c.stop, 1, c.boundary, UNKNOWN if c.cut_stop else after))
        return [Edge(time, before, after) for time, _, before, after in sorted(ranked, key=lambda edge: edge[:2])]

    @cached_property
    def gaps(self) -> list[Span]:
        if self.stated_stays is not None:
            return [(stay.start, stay.stop) for stay in self.stated_stays if stay.region == UNKNOWN]
        pairs = pairwise(self.edges)
        return [(int(a.time), int(b.time)) for a, b in pairs if a.after == b.before == UNKNOWN and a.time < b.time]

    @cached_property
    def hidden(self) -> list[Span]:
        """The crossings that lie somewhere in a hole of the data."""
        return merge_spans([(c.start, c.stop) for c in self.crossings if c.in_gap])

    @cached_property
    def coverage(self) -> list[Span]:
        """The time that it speaks for, as far as that can be told without the trajectory."""
        if self.stated_stays is not None:
            return merge_spans([(stay.start, stay.stop) for stay in self.stated_stays if stay.region != UNKNOWN])
        spans = _spans_of_orbits(self.crossings, self.tick)
        if self.complete and spans:
            spans = [(spans[0][0], spans[-1][1])]
        return merge_spans([*spans_without(spans, self.gaps), *(stay[:2] for stay in self.reviewed or ())])

    @cached_property
    def undecided(self) -> list[Span]:
        """In a catalogue under review: each crossing that is still open, and the time from there to its neighbours."""
        stops, starts = [0, *(c.stop for c in self.crossings)], [*(c.start for c in self.crossings), LATEST]
        return merge_spans([(stops[i], starts[i + 1]) for i, c in enumerate(self.crossings) if c.status in UNDECIDED])

    @cached_property
    def vouched_for(self) -> list[Span]:
        """The coverage, without the time that a review has left open."""
        if self.reviewed is not None:
            return merge_spans([(stay.start, stay.stop) for stay in self.reviewed])
        return spans_without(self.coverage, self.undecided)

    @cached_property
    def stays(self) -> Sequence[Stay]:
        """In time order. Only time whose region is certain, or which is a gap, has one."""
        return _stays_between_edges(self) if self.stated_stays is None else self.stated_stays

    def region_at(self, time: np.ndarray) -> np.ndarray:
        start, stop, region = np.array([(0, 0, NOT_COVERED), *self.stays], np.int64).T
        row = np.searchsorted(start[1:], time, "right")
        return np.where(time < stop[row], region[row], NOT_COVERED)


def stays_of(labels: np.ndarray, start: int, tick: float = 1) -> list[Stay]:
    """From a label for each tick after the second `start`."""
    starts, stops, regions = runs(labels)
    rows = np.column_stack([start + np.ceil(starts * tick), start + np.ceil(stops * tick), regions])
    return joined_stays(map(Stay._make, rows.astype(np.int64).tolist()))


def labels_of(stays: Sequence[Stay], start: int, stop: int) -> np.ndarray:
    """A label for each second; `UNKNOWN` outside the stays."""
    labels = np.full(stop - start, UNKNOWN, np.int8)
    first, last = bisect_right(stays, start, key=lambda s: s.stop), bisect_left(stays, stop, key=lambda s: s.start)
    for stay in stays[first:last]:
        labels[max(stay.start - start, 0) : stay.stop - start] = stay.region
    return labels


def joined_stays(stays: Iterable[Stay]) -> list[Stay]:
    """Without empty ones, and with those that continue each other made one."""
    joined: list[Stay] = []
    for stay in stays:
        if joined and joined[-1][1:] == (stay.start, stay.region):
            joined[-1] = joined[-1]._replace(stop=stay.stop)
        elif stay.start < stay.stop:
            joined.append(stay)
    return joined


def grouped_passages(passages: Sequence[Crossing]) -> list[Crossing]:
    """From passages in time order. A crossing runs from the first to the last of one leg of an orbit."""
    passages = sorted(passages, key=lambda passage: passage.spacecraft or "")
    breaks = [
        index
        for index, (a, b) in enumerate(pairwise(passages), 1)
        if (a.boundary, a.spacecraft) != (b.boundary, b.spacecraft) or b.start - a.start > _LONGEST_PAUSE
    ]
    legs = []
    for first, last in pairwise([0, *breaks, len(passages)] if passages else []):
        run = passages[first:last]
        if run[0].inbound == run[-1].inbound:
            legs.append(run)
        else:
            # There and back: the longest stay on the far side parts the two legs.
            turn = int(np.argmax([(b.start - a.start) * (a.inbound == run[0].inbound) for a, b in pairwise(run)])) + 1
            legs += [run[:turn], run[turn:]]
    return sorted(map(Crossing.of_passages, legs))


def region_between(left: Edge, right: Edge, may_turn: bool) -> int:
    """The region between two edges that follow each other, if they leave no doubt; else `UNKNOWN`.

    `may_turn` says whether the spacecraft may leave the magnetosheath by the boundary that it came in by.
    """
    sides = {left.after, right.before} - {None}
    if len(sides) != 1 or (left.after == right.before == Region.MSh and left.before == right.after and not may_turn):
        return UNKNOWN
    return next(side for side in sides if side is not None)


def _crossings_among(stays: Sequence[Stay]) -> list[Crossing]:
    found = []
    for index, (start, stop, region) in enumerate(stays):
        if region in BOUNDARIES:
            before = stays[index - 1].region if index and stays[index - 1].stop == start else UNKNOWN
            after = stays[index + 1].region if index + 1 < len(stays) and stays[index + 1].start == stop else UNKNOWN
            cut_start, cut_stop = before == UNKNOWN, after == UNKNOWN
            inbound = (after > region or cut_stop) if cut_start else before < region
            graze = not (cut_start or cut_stop) and (before < region) == (after < region)
            found.append(
                Crossing(start, stop, Region(region), inbound, cut_start=cut_start, cut_stop=cut_stop, graze=graze)
            )
    return found


def _spans_of_orbits(crossings: Sequence[Crossing], tick: float) -> list[Span]:
    """The orbits that have crossings, and the time between those that follow each other at the usual period."""
    turns = [index for index, (a, b) in enumerate(pairwise(crossings), 1) if b.leg <= a.leg]
    orbits = [crossings[a:b] for a, b in pairwise([0, *turns, len(crossings)]) if a < b]
    middles = np.array([np.mean([c.start for c in o if c.boundary == Region.MP] or o[0].start) for o in orbits])
    spacing, around, longest = np.diff(middles), int(_COVERED_AROUND * tick), _LONGEST_PERIOD * tick
    spans = []
    for index, orbit in enumerate(orbits):
        spans += [(c.start - around, c.stop + around) for c in orbit]
        spans += [(a.start, b.stop) for a, b in pairwise(orbit) if b.start - a.stop < longest / 2]
        if index < len(spacing):
            period = np.median(spacing[max(0, index - 5) : index + 6])
            if spacing[index] < min(1.4 * period, longest):
                spans.append((orbit[-1].start, orbits[index + 1][0].stop))
    return merge_spans(spans)


def _stays_between_edges(catalogue: Catalogue) -> list[Stay]:
    covered, hidden = catalogue.coverage, catalogue.hidden
    stays = [Stay(*span, UNKNOWN) for span in merge_spans([*catalogue.gaps, *hidden])]
    starts = [start for start, _ in covered]

    def span_around(time: float) -> Span | None:
        index = bisect_right(starts, time) - 1
        return covered[index] if index >= 0 and time <= covered[index][1] else None

    def add(start: float, stop: float, region: int) -> None:
        if region != UNKNOWN:
            stays.extend(Stay(*span, region) for span in spans_without([(int(start), int(stop))], hidden))

    for left, right in pairwise([Edge(-np.inf, None, None), *catalogue.edges, Edge(np.inf, None, None)]):
        first, second = span_around(left.time), span_around(right.time)
        if first and first == second:
            may_turn = catalogue.complete or right.time - left.time < LONGEST_TURN * catalogue.tick
            add(left.time, right.time, region_between(left, right, may_turn))
            continue
        # Where the list breaks off, only the solar wind is taken to go on a while.
        if first and left.after == Region.IMF:
            add(left.time, first[1], Region.IMF)
        if second and right.before == Region.IMF:
            add(second[0], right.time, Region.IMF)
    return joined_stays(sorted(stays))
