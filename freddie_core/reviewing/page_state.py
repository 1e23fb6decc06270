"""What the page is told, whether it is served or saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from freddie_core import registry
from freddie_core.catalogue import Catalogue, Span, Stay
from freddie_core.figures import COLOURS
from freddie_core.io.catalogues import ListSource, read_catalogues
from freddie_core.regions import UNKNOWN, Region
from freddie_core.result import printable
from freddie_core.reviewing.entries import Entry
from freddie_core.reviewing.lineup import Conflict, Lineup
from freddie_core.reviewing.track import WIDEST_FIELD, WIDEST_PROBABILITIES, Track

_NOT_SHOWN: dict[str, Any] = {
    **dict.fromkeys(("parts", "strength", "own_passages", "viewed"), True),
    "proposed": {"passage_facts", "passages", "position", "flags", "model"},
}


class Strip(BaseModel):
    """Another list, as the page draws it."""

    name: str
    runs: list[Stay]
    passages: list[int] = []

    @classmethod
    def of(cls, name: str, listed: Catalogue, track: Track) -> Self:
        first, last = track.spans[0][0], track.spans[-1][1]
        stays = listed.stays if listed.reviewed is None else listed.reviewed
        return cls(
            name=printable(name),
            runs=[stay for stay in stays if stay.region != UNKNOWN and stay.start < last and first < stay.stop],
            passages=[passage.start for passage in listed.passages if first <= passage.start < last],
        )


def strips_of(sources: Sequence[ListSource], track: Track, date_order: str | None = None) -> list[Strip]:
    """A published list is known by its format, and any other by its file."""
    named: dict[str, Catalogue] = {}
    for source in sources:
        for found in read_catalogues([source], track.planet, date_order):
            is_published = any(found.format == known.name for known in registry.list_formats)
            name = source.stem if isinstance(source, Path) and not is_published else found.format
            named[f"{name} {len(named) + 1}" if name in named else name] = found
    return [Strip.of(name, found, track) for name, found in named.items()]


class Setting(BaseModel):
    """What stays the same while a review is open."""

    title: str
    planet: str
    frame: str
    radius: float
    tick: float
    interpolated: bool
    """Some rows were coarser than a tick, so not each tick is a sample."""
    plasma: bool
    names: list[str | None]
    """Of the five regions; None for those that this planet lacks."""
    colours: list[str]
    spans: list[Span]
    strips: list[Strip]
    widest_field: float
    widest_probabilities: float

    @classmethod
    def of(cls, title: str, track: Track, strips: Sequence[Strip] = ()) -> Self:
        planet = track.planet
        return cls(
            title=printable(title),
            planet=planet.title,
            frame=planet.frame,
            radius=planet.radius,
            tick=planet.tick,
            interpolated=track.recording.coarsest_cadence > 1,
            plasma=track.has_plasma,
            names=[planet.name_of(region) if region in planet.regions else None for region in Region],
            colours=list(COLOURS.values()),
            spans=track.spans,
            strips=list(strips),
            widest_field=WIDEST_FIELD * planet.tick,
            widest_probabilities=WIDEST_PROBABILITIES * planet.tick,
        )


class Learning(BaseModel):
    busy: bool
    renewed: float
    """The share of the time in which the proposals are the present model's."""
    verdict: str
    """Whether learning helps, in plain words."""
    remarks: list[str]
    error: str | None


class PageState(BaseModel):
    revision: int = 0
    setting: Setting | None
    """Only for a tab that is new, which also gets every entry."""
    entries: list[Entry]
    conflicts: list[Conflict]
    model: str | None = None
    """Whose probabilities are drawn."""
    removed: list[int] = []
    wanted: list[int] = []
    learning: Learning | None = None
    undo: str | None = None
    redo: str | None = None
    stored: int = 0
    own_revision: int | None = None
    """The request and the revision of this tab's last decision that was stored."""
    show: int | None = None
    """The entry that an action leads to."""

    @classmethod
    def to_read(cls, setting: Setting, lineup: Lineup, model: str | None = None) -> Self:
        """All that a saved page needs."""
        entries = [entry for entry in lineup.entries if entry.status != "withdrawn"]
        return cls(setting=setting, entries=entries, conflicts=lineup.conflicts(), model=model)

    def as_json(self) -> str:
        return self.model_dump_json(exclude={"entries": {"__all__": _NOT_SHOWN}})
