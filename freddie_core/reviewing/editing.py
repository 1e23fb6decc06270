"""What the page may ask for, and what each of those actions does to the entries. Times are seconds."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from freddie_core.catalogue import CUT_START, CUT_STOP, GRAZE, Span
from freddie_core.clock import EARLIEST, LATEST, iso
from freddie_core.errors import InputError
from freddie_core.regions import BOUNDARIES, Region
from freddie_core.reviewing.entries import Change, Claim, Entry, Status, overlapping
from freddie_core.reviewing.lineup import Lineup
from freddie_core.reviewing.track import Track

Time = Annotated[int, Field(ge=EARLIEST, le=LATEST)]


class Action(BaseModel):
    revision: int
    """That which the person saw. The action may not change what others have changed since."""
    viewed: Span | None = None


class OnEntry(Action):
    entry: int


class Verdict(OnEntry):
    action: Literal["accept", "reject", "unsure", "reset"]


class Move(OnEntry):
    action: Literal["move"]
    start: Time
    stop: Time


class Retype(OnEntry):
    action: Literal["retype"]
    region: Region
    inbound: bool
    graze: bool


class Passages(OnEntry):
    action: Literal["passages"]
    passages: tuple[Time, ...]


class Note(OnEntry):
    action: Literal["note"]
    note: Annotated[str, Field(max_length=2_000)]


class Split(OnEntry):
    """`start` to `stop` is taken out of the crossing."""

    action: Literal["split"]
    start: Time
    stop: Time


class Merge(OnEntry):
    """With the next crossing."""

    action: Literal["merge"]


class Mark(Action):
    action: Literal["add", "no_crossing"]
    start: Time
    stop: Time


class Retrace(Action):
    action: Literal["undo", "redo"]


Edit = Verdict | Move | Retype | Passages | Note | Split | Merge | Mark
AnyAction = Annotated[Edit | Retrace, Field(discriminator="action")]
_STATUS_OF: dict[str, Status] = {"reject": "rejected", "unsure": "unsure"}


@dataclass(frozen=True)
class Editor:
    """For one action. The first entry that a change leaves is the one to show."""

    lineup: Lineup
    person: str | None
    viewed: Span | None = None
    likeliest_side: Callable[[int, int], Region] = lambda *_: Region.MSh

    @property
    def track(self) -> Track:
        return self.lineup.track

    def change(self, action: Edit, entry: Entry | None) -> Change:
        if isinstance(action, Mark):
            first, last = self._measured_around(action.start, action.stop)
            span = max(action.start, first), min(action.stop, last)
            return (self._add if action.action == "add" else self._no_crossing)(*span)
        assert entry
        if not entry.stands and not isinstance(action, Note | Verdict):
            raise InputError(f"this one is {entry.status}; accept it, or mark it as unsure, before you change it")
        match action:
            case Note():
                return Change([entry], [entry.changed(note=" ".join(action.note.split()))])
            case Verdict(action="reset"):
                return self._making_room([entry], self.reset(entry))
            case Verdict():
                return self._making_room([entry], [self.decided(entry, _STATUS_OF.get(action.action))])
            case Move():
                return self._making_room([entry], [self._edited(self.placed(entry, action.start, action.stop))])
            case Retype():
                retyped = self.retyped(entry, action.region, action.inbound, action.graze)
                return self._making_room([entry], [self._edited(retyped)])
            case Passages():
                return Change([entry], [self._edited(_with_passages(entry, action.passages))])
            case Split():
                return self._split(entry, action.start, action.stop)
            case Merge():
                return self._merge(entry)

    def decided(self, entry: Entry, status: Status | None = None) -> Entry:
        """Confirmed, unless it is given another status."""
        as_it_was = entry.is_as_proposed and not entry.own_passages
        confirmed = "accepted" if as_it_was else "corrected" if entry.proposed else "added"
        # All that was shown counts, since one zooms in to place an edge.
        views = [view for view in (entry.viewed, self.viewed) if view and entry.overlaps(*view)]
        viewed = (min(view[0] for view in views), max(view[1] for view in views)) if views else None
        return entry.changed(
            status=status or confirmed,
            change=None,
            viewed=viewed if entry.is_crossing else None,
            decided_at=time.time(),
            decided_by=self.person,
        )

    def reset(self, entry: Entry) -> list[Entry]:
        """As it was proposed, and with what was merged into it brought back."""
        first, *swallowed = entry.parts or (entry,)
        note = first.note if entry.note == _joined_notes(entry.parts) else entry.note
        if first.proposed:
            kept = {"id": entry.id, "note": note, "first": first.first, "strength": self._strength(first.proposed)}
            return [Entry.of(first.proposed, **kept), *swallowed]
        if not swallowed:
            raise InputError("you added this one, so there is no proposal to go back to; reject it instead")
        return [first.changed(note=note), *swallowed]

    def placed(self, entry: Entry, start: int, stop: int, graze: bool | None = None) -> Entry:
        """With all that follows from its edges renewed."""
        first, last = self._measured_around(start, stop)
        if start < first or stop > last:
            raise InputError(f"the measurements run only from {iso(first)} to {iso(last)} here")
        graze, proposed = entry.graze if graze is None else graze, entry.proposed
        flags = [flag for flag, at in ((CUT_START, start - 1), (CUT_STOP, stop)) if not self.track.is_measured(at)]
        passages = entry.passages
        if proposed and (start, stop) == (proposed.start, proposed.stop):
            flags = [flag for flag in proposed.flags if flag != GRAZE]
        if proposed and not entry.own_passages:
            passages = proposed.passages
        placed = entry.changed(start=start, stop=stop, position=self.track.position((start + stop) // 2))
        return placed.changed(
            flags=(*flags, *[GRAZE] * graze) if entry.is_crossing else (),
            passages=_fitted(passages, start, stop, graze) if entry.is_crossing else (),
            strength=self._strength(placed),
        )

    def retyped(self, entry: Entry, region: Region, inbound: bool, graze: bool) -> Entry:
        if (region in BOUNDARIES) != entry.is_crossing:
            raise InputError("a crossing can only change its boundary, and a stretch with none only its region")
        if region not in (planet := self.track.planet).regions:
            raise InputError(f"{planet.title} has no bow shock")
        return self.placed(entry.changed(region=region, inbound=inbound), entry.start, entry.stop, graze)

    def _strength(self, claim: Claim) -> float | None:
        return None if claim.position else self.track.strength(claim.middle)

    def _edited(self, entry: Entry) -> Entry:
        return self.decided(entry, "unsure" if entry.status == "unsure" else None)

    def _split(self, entry: Entry, start: int, stop: int) -> Change:
        """The pieces lead from and to the same regions as the whole, and are as sure as it is."""
        if not entry.is_crossing or not entry.start < start < stop < entry.stop:
            raise InputError("a split must lie inside a crossing, and leave some of it on either side")
        first = self.placed(entry, entry.start, start, graze=not entry.graze)
        second = Entry(
            start=stop,
            stop=entry.stop,
            region=entry.region,
            inbound=entry.inbound != entry.graze,
            passages=tuple(passage for passage in entry.passages if passage >= stop),
            status=entry.status,
        )
        return self._making_room([entry], [self._edited(first), self._edited(self.placed(second, stop, entry.stop))])

    def _merge(self, entry: Entry) -> Change:
        later = next((e for e in self.lineup.standing if e.start >= entry.stop and e.is_crossing), None)
        if not entry.is_crossing or not later or later.region != entry.region:
            raise InputError("only a crossing whose next one is of the same boundary can be merged")
        if not self.track.is_unbroken(entry.stop, later.start):
            raise InputError(f"a gap lies between this and {later.title(self.track.planet)}, so they stay apart")
        parts, graze = (*(entry.parts or (entry,)), later), entry.before == later.after
        merged = self.placed(entry, entry.start, later.stop, graze).changed(
            passages=_fitted((*entry.passages, *later.passages), entry.start, later.stop, graze),
            own_passages=True,
            note=_joined_notes((entry, later)),
            parts=parts,
        )
        is_unsure = "unsure" in (entry.status, later.status)
        return self._making_room([entry, later], [self.decided(merged, "unsure" if is_unsure else None)])

    def _add(self, start: int, stop: int) -> Change:
        before, after = self._sides(start, stop)
        if before is None:
            before = self.likeliest_side(2 * start - stop, start)
        if after is None or after == before:
            after = self.likeliest_side(stop, 2 * stop - start)
        outermost = self.track.planet.regions[0]
        inbound = before == outermost or (before == Region.MSh and after != Region.IMF)
        entry = Entry(start=start, stop=stop, region=Region(before + (1 if inbound else -1)), inbound=inbound)
        return self._making_room([], [self.decided(self.placed(entry, start, stop))])

    def _no_crossing(self, start: int, stop: int) -> Change:
        """Proposals within it are rejected. It stops short of what reaches into it."""
        overlapped, planet = overlapping(self.lineup.standing, start, stop), self.track.planet
        within = [entry for entry in overlapped if start <= entry.start and entry.stop <= stop]
        for entry in (entry for entry in overlapped if entry not in within):
            start, stop = (entry.stop, stop) if entry.start < start else (start, entry.start)
        if kept := next((e for e in within if e.is_crossing and e.is_confirmed), None):
            raise InputError(f"you have confirmed {kept.title(planet)}, which lies in that stretch; reject it first")
        if start >= stop:
            raise InputError(f"that stretch lies within {overlapped[0].title(planet)}")
        before, after = self._sides(start, stop)
        region = before if before is not None and before == after else self.likeliest_side(start, stop)
        stretch = self.decided(self.placed(Entry(start=start, stop=stop, region=Region(region)), start, stop))
        rejected = [self.decided(e, "rejected") for e in within if e.is_crossing or e.note]
        return Change(within, [stretch, *rejected])

    def _sides(self, start: int, stop: int) -> tuple[int | None, int | None]:
        """The regions that the neighbours leave before and after that time."""
        earlier = next((e for e in reversed(self.lineup.standing) if e.start < start), None)
        later = next((e for e in self.lineup.standing if e.stop > stop), None)
        return (
            earlier.after if earlier and self.track.is_unbroken(min(earlier.stop, start), start) else None,
            later.before if later and self.track.is_unbroken(stop, max(later.start, stop)) else None,
        )

    def _making_room(self, before: list[Entry], after: list[Entry]) -> Change:
        """A stretch with no crossing gives way to a crossing. Nothing else may overlap."""
        placed = [entry for entry in after if entry.stands]
        for other in self.lineup.in_the_way(Change(before, after)):
            if other.is_crossing or not placed[0].is_crossing:
                title = other.title(self.track.planet)
                raise InputError(f"that would overlap {title}; move, merge or reject that one first")
            rests = [(a, b) for a, b in ((other.start, placed[0].start), (placed[-1].stop, other.stop)) if a < b]
            pieces = [self.placed(other, *rest) for rest in rests]
            before, after = [*before, other], [*after, *pieces[:1], *(piece.changed(id=0) for piece in pieces[1:])]
        return Change(before, after)

    def _measured_around(self, start: int, stop: int) -> Span:
        if stop <= start:
            raise InputError("the stop must come after the start")
        if not (part := self.track.part_around(start, stop)):
            raise InputError(f"nothing was measured from {iso(start)} to {iso(stop)}")
        return part


def _with_passages(entry: Entry, passages: tuple[int, ...]) -> Entry:
    edges = (entry.start - 1, *passages, entry.stop)
    if not entry.is_crossing or not passages or any(a >= b for a, b in pairwise(edges)):
        raise InputError("passages must lie inside their crossing, at least a second apart")
    if len(passages) % 2 not in (not entry.graze, len(entry.passages) % 2):
        raise InputError("a crossing has an odd number of passages, and a graze an even one")
    return entry.changed(passages=passages, own_passages=True)


def _fitted(passages: Sequence[int], start: int, stop: int, graze: bool) -> tuple[int, ...]:
    """Inside those edges, and as many as lead to the right side. Those outside fall on an edge, where two cancel."""
    inside: set[int] = set()
    for passage in passages:
        inside ^= {min(max(passage, start), stop - 1)}
    if not inside:
        inside = {start, stop - 1} if graze else {(start + stop) // 2}
    elif len(inside) % 2 == graze:
        inside ^= {stop - 1 if graze else max(inside)}
    return tuple(sorted(inside or {start, stop - 1}))


def _joined_notes(entries: Sequence[Entry]) -> str:
    return "; ".join(entry.note for entry in entries if entry.note)
