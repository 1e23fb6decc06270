"""Sources of measurements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from freddie_core.catalogue import Catalogue
from freddie_core.contracts.layouts import Layout
from freddie_core.contracts.list_formats import RegionList
from freddie_core.contracts.series import Series
from freddie_core.planet import Planet


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked a dataset to read or make. A dataset always gets it with its `planet`."""

    paths: tuple[Path, ...] = ()
    tables: tuple[Any, ...] = ()
    """pandas or polars DataFrames, for a dataset that reads `TableFiles`."""
    planet: Planet | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    position_unit: str = "km"
    field_unit: str = "nT"
    date_order: str | None = None
    frame: str | None = None
    """Of the files that name none."""
    orbits: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Source:
    """One file, or whatever else is read or skipped as a whole.

    `load` raises `InputError` for a bad source, and is called before the next source is asked for. A `small`
    one may instead be loaded later, whole, in a thread beside others. Where sources overlap, the lowest `rank` wins.
    """

    name: str
    load: Callable[[], Iterable[Series | RegionList | Catalogue]]
    one_orbit: bool = False
    rank: int = 0
    small: bool = False


@dataclass(frozen=True, kw_only=True)
class FileFacts:
    """What a file's name says of it."""

    frame: str | None = None
    one_orbit: bool = False
    rank: int = 1_000
    """Where files overlap, the lowest wins."""
    archived: bool = False
    """Labels and notes lie beside the table under the same name, and are passed over."""
    cadence: float = 0
    """Seconds between its rows."""
    covers: str = ""
    """Files with the same text here hold the same time, so a coarse one is not needed beside a finer."""


@dataclass(frozen=True, kw_only=True)
class TableFiles:
    """Lets freddie's own reader do a dataset's reading, and tells it what is particular to the mission's files."""

    recognise: Callable[[list[str]], Layout | None] = lambda cells: None
    """For tables that have no ordinary header. The roles are the channels, and `time` or else `year`, `doy`,
    `hour`, `minute` and `second`."""
    facts_of_name: Callable[[str], FileFacts] = lambda name: FileFacts()
    """Takes a file's name in lower case."""
    channels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Further channels, each with the names that its column may have."""


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One that names no `planet` serves the planet that is asked for, or else the default one."""

    name: str
    summary: str
    read: Callable[[Request], Iterable[Source]] | TableFiles
    planet: str | None = None
    needs_files: bool = True
    simulated: bool = False
    default: bool = False
