"""What a review is made of: crossings, and stretches that have none. Times are seconds.

These classes are the format of `decisions.sqlite` and of what the page is sent.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from freddie_core.catalogue import CONFIRMED, FLAGS, GRAZE, Catalogue, Crossing, Position, Span
from freddie_core.clock import iso
from freddie_core.planet import Planet
from freddie_core.regions import BOUNDARIES, Region

Status = Literal["proposal", "withdrawn", "unsure", "accepted", "corrected", "added", "rejected"]
"""A `withdrawn` entry is a proposal that the model no longer makes."""

START, STOP = attrgetter("start"), attrgetter("stop")


class Claim(BaseModel):
    """That a span of time lies in one region. In a boundary, that is a crossing."""

    model_config = ConfigDict(frozen=True)

    start: int
    stop: int
    region: Region
    inbound: bool = True
    flags: tuple[str, ...] = ()
    position: Position | None = None
    passages: tuple[int, ...] = ()
    """Their times. They go in and out by turns, the first as the crossing does."""

    @property
    def is_crossing(self) -> bool:
        return self.region in BOUNDARIES

    @property
    def graze(self) -> bool:
        return GRAZE in self.flags

    @property
    def kind(self) -> tuple[Region, bool, bool]:
        return self.region, self.inbound, self.graze

    @property
    def middle(self) -> int:
        return (self.start + self.stop) // 2

    @property
    def before(self) -> int:
        """The region that it comes from."""
        return self.region - self.is_crossing * (1 if self.inbound else -1)

    @property
    def after(self) -> int:
        return self.before if self.graze else 2 * self.region - self.before

    def title(self, planet: Planet) -> str:
        way = "graze" if self.graze else "in" if self.inbound else "out"
        name = f"{planet.name_of(self.region)} {way}" if self.is_crossing else "stretch with no crossing"
        return f"the {name} at {iso(self.start)}"

    def overlaps(self, start: int, stop: int) -> bool:
        return self.start < stop and start < self.stop

    def agrees_with(self, other: Claim, tolerance: float = 0) -> bool:
        return self.kind == other.kind and max(abs(self.start - other.start), abs(self.stop - other.stop)) <= tolerance

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class PassageFacts(NamedTuple):
    inbound: bool | None
    position: Position | None
    confidence: float | None
    interval: Span | None


class Proposal(Claim):
    confidence: float | None = None
    existence: float | None = None
    start_interval: Span | None = None
    stop_interval: Span | None = None
    passage_facts: tuple[PassageFacts, ...] = ()
    model: str | None = None
    model_version: str | None = None


class Entry(Claim):
    """One row of the review: what the person holds to be so, beside what was proposed."""

    id: int = 0
    revision: int = 0
    """That of the review when this entry last changed."""
    status: Status = "proposal"
    note: str = ""
    proposed: Proposal | None = None
    change: Literal["moved", "came", "went"] | None = None
    """What learning has done to a proposal that is still open."""
    first: Claim | None = None
    """What was proposed before any learning, if this is a later proposal."""
    viewed: Span | None = None
    """What the plots showed when it was decided."""
    decided_at: float | None = None
    decided_by: str | None = None
    own_passages: bool = False
    """A person has placed them."""
    parts: tuple[Entry, ...] = ()
    """The entries that were merged into it, as they were."""
    strength: float | None = None
    """|B| at its middle, where there is no position by which to know the spacecraft again."""

    @classmethod
    def of(cls, proposal: Proposal, **fields: object) -> Self:
        own = {name: getattr(proposal, name) for name in Claim.model_fields}
        return cls.model_validate({**own, "proposed": proposal, **fields})

    @property
    def is_confirmed(self) -> bool:
        return self.status in CONFIRMED

    @property
    def stands(self) -> bool:
        return self.status not in ("rejected", "withdrawn")

    @property
    def is_untouched(self) -> bool:
        """Only such an entry may be changed by the model."""
        return self.status in ("proposal", "withdrawn") and not self.note

    @property
    def is_as_proposed(self) -> bool:
        return bool(self.proposed and self.agrees_with(self.proposed))


@dataclass(frozen=True)
class Change:
    """`after` takes the place of `before`. An entry that is new has the id 0."""

    before: Sequence[Entry]
    after: Sequence[Entry]


def proposals_in(catalogue: Catalogue) -> list[Proposal]:
    return [
        Proposal(
            start=crossing.start,
            stop=crossing.stop,
            region=crossing.boundary,
            inbound=crossing.inbound is not False,
            flags=crossing.flags,
            position=crossing.position,
            passages=tuple(passage.start for passage in crossing.passages),
            confidence=crossing.confidence,
            existence=crossing.existence,
            start_interval=crossing.start_interval,
            stop_interval=crossing.stop_interval,
            passage_facts=tuple(
                PassageFacts(p.inbound, p.position, p.confidence, p.start_interval) for p in crossing.passages
            ),
            model=catalogue.model,
            model_version=catalogue.model_version,
        )
        for crossing in catalogue.crossings
    ]


def crossing_of(entry: Entry, passages: Sequence[Crossing] = ()) -> Crossing:
    """What the model said of its own edges does not hold for a person's."""
    proposed = entry.proposed or Proposal(start=0, stop=0, region=entry.region)
    cut_start, cut_stop, graze, in_gap = (flag in entry.flags for flag in FLAGS)
    return Crossing(
        entry.start,
        entry.stop,
        entry.region,
        entry.inbound,
        cut_start=cut_start,
        cut_stop=cut_stop,
        graze=graze,
        in_gap=in_gap,
        confidence=proposed.confidence if entry.is_as_proposed else None,
        existence=proposed.existence if entry.is_as_proposed else None,
        start_interval=proposed.start_interval if entry.start == proposed.start else None,
        stop_interval=proposed.stop_interval if entry.stop == proposed.stop else None,
        position=entry.position,
        passages=tuple(passages),
        status=entry.status,
    )


def overlapping(entries: Sequence[Entry], start: int, stop: int) -> Sequence[Entry]:
    """Among entries in time order that do not overlap each other."""
    return entries[bisect_right(entries, start, key=STOP) : bisect_left(entries, stop, key=START)]


A = TypeVar("A", bound=Claim)
B = TypeVar("B", bound=Claim)


def paired(these: Sequence[A], those: Sequence[B], reach: float) -> list[tuple[A | None, B | None]]:
    """Each claim once, with the other list's version of it if there is one.

    That is the nearest of its region within `reach` seconds, or else one of another region that overlaps it.
    """
    those = sorted(those, key=START)
    longest, near = max((other.stop - other.start for other in those), default=0), []
    for here, one in enumerate(these):
        first = bisect_left(those, one.start - reach - longest, key=START)
        for there in range(first, bisect_right(those, one.stop + reach, key=START)):
            other = those[there]
            slack = reach * (one.region == other.region and one.inbound == other.inbound)
            if one.is_crossing == other.is_crossing and max(one.start, other.start) - min(one.stop, other.stop) < slack:
                apart = abs(one.start - other.start) + abs(one.stop - other.stop)
                near.append((one.region != other.region, apart, here, there))
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for *_, here, there in sorted(near):
        if here not in partners and there not in taken:
            partners[here] = there
            taken.add(there)
    pairs = [(one, those[partners[here]] if here in partners else None) for here, one in enumerate(these)]
    return [*pairs, *((None, other) for there, other in enumerate(those) if there not in taken)]
