"""What entries mean together: their order, which cannot follow each other, and what the confirmed ones vouch for."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from freddie_core.catalogue import Catalogue, Span, Stay, joined_stays
from freddie_core.reviewing.entries import START, Change, Entry, overlapping, proposals_in
from freddie_core.reviewing.track import Track


class Conflict(NamedTuple):
    """The ids of two neighbours. The first ends in another region than the second starts in."""

    earlier: int
    later: int


class Lineup:
    """It is kept up to date entry by entry, so that a decision takes no longer in a long mission."""

    def __init__(self, track: Track, entries: Sequence[Entry] = ()) -> None:
        self.standing: list[Entry] = []
        """In time order. They never overlap. An update makes a new list, so one that is held stays as it was."""
        self.fallen: dict[int, Entry] = {}
        """Those that are rejected or withdrawn."""
        self.confirmed: dict[int, Entry] = {}
        self.track = track
        self._standing_by_id: dict[int, Entry] = {}
        self._conflict_after: dict[int, Conflict] = {}
        self.update(entries, [])

    @classmethod
    def of(cls, catalogue: Catalogue, track: Track) -> Self:
        """Any catalogue's crossings, with their statuses if they have any."""
        rows = enumerate(zip(proposals_in(catalogue), catalogue.crossings, strict=True), 1)
        entries = [Entry.of(proposal, id=number, status=c.status or "proposal") for number, (proposal, c) in rows]
        return cls(track, [entry for entry in entries if track.part_around(entry.start, entry.stop)])

    def update(self, changed: Sequence[Entry], removed: Iterable[int]) -> None:
        standing, disturbed = self.standing.copy(), set()
        for number in (*removed, *(entry.id for entry in changed)):
            for index in (self.fallen, self.confirmed, self._conflict_after):
                index.pop(number, None)
            if old := self._standing_by_id.pop(number, None):
                del standing[standing.index(old, bisect_left(standing, old.start, key=START))]
                disturbed.add(old.start)
        for entry in changed:
            if entry.is_confirmed:
                self.confirmed[entry.id] = entry
            if entry.stands:
                insort(standing, entry, key=START)
                self._standing_by_id[entry.id] = entry
                disturbed.add(entry.start)
            else:
                self.fallen[entry.id] = entry
        places = {bisect_left(standing, start, key=START) for start in disturbed}
        for at in {near for place in places for near in (place - 1, place) if 0 <= near < len(standing)}:
            self._conflict_after.pop(standing[at].id, None)
            for a, b in pairwise(standing[at : at + 2]):
                if a.after != b.before and self.track.is_unbroken(a.stop, b.start):
                    self._conflict_after[a.id] = Conflict(a.id, b.id)
        self.standing = standing

    @property
    def entries(self) -> list[Entry]:
        return [*self.standing, *self.fallen.values()]

    def conflicts(self) -> list[Conflict]:
        return sorted(self._conflict_after.values(), key=lambda pair: self._standing_by_id[pair.earlier].start)

    def around(self, start: int, stop: int) -> list[Entry]:
        """All that reach into that time, whether they stand or not."""
        return [*overlapping(self.standing, start, stop), *(e for e in self.fallen.values() if e.overlaps(start, stop))]

    def in_the_way(self, change: Change) -> list[Entry]:
        """The entries that it leaves alone, although it puts others in their time."""
        own = {entry.id for entry in change.before}
        reached = (other for e in change.after if e.stands for other in overlapping(self.standing, e.start, e.stop))
        return list({other.id: other for other in reached if other.id not in own}.values())

    def vouched_span(self, entry: Entry) -> Span:
        """Of a confirmed entry. Those of two never overlap.

        An entry speaks for what the plots showed beside it. Two confirmed neighbours that agree also speak for the
        time between them. None speaks beyond a hole.
        """
        at = bisect_left(self.standing, entry.start, key=START)
        earlier, later = self.standing[at - 1] if at else None, next(iter(self.standing[at + 1 : at + 2]), None)
        return self._extent(entry, 0, earlier), self._extent(entry, 1, later)

    def vouched_stays(self, start: int | None = None, stop: int | None = None) -> list[Stay]:
        """The labels that the confirmed entries give: all, or at least those of that time."""
        if start is None or stop is None:
            entries = sorted(self.confirmed.values(), key=START)
        else:
            first, last = (bisect_left(self.standing, time, key=START) for time in (start, stop))
            entries = [entry for entry in self.standing[max(first - 1, 0) : last + 1] if entry.is_confirmed]
        stays = []
        for entry in entries:
            low, high = self.vouched_span(entry)
            stays += [Stay(low, entry.start, entry.before), Stay(entry.start, entry.stop, int(entry.region))]
            stays.append(Stay(entry.stop, high, entry.after))
        return joined_stays(stays)

    def _extent(self, entry: Entry, side: int, neighbour: Entry | None) -> int:
        """How far it vouches back (side 0), or on (side 1)."""
        edge, (nearer, farther) = (entry.start, entry.stop)[side], ((max, min), (min, max))[side]
        limit, track = farther((entry.viewed or (edge, edge))[side], edge), self.track
        if not neighbour:
            return track.reach(edge, limit)
        earlier, later = (entry, neighbour) if side else (neighbour, entry)
        between, agree = (earlier.stop, later.start), earlier.after == later.before
        if not neighbour.is_confirmed:
            # The neighbour's own edge is still in doubt.
            return track.reach(edge, nearer(limit, sum(between) // 2))
        if not track.is_unbroken(*between):
            return track.reach(edge, between[side] if agree else nearer(limit, between[side]))
        return sum(between) // 2 if agree else edge
