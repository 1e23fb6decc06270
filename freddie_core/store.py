"""The HDF5 store: every orbit's ticks end to end, in contiguous datasets that are memory-mapped."""

import copy
import gc
import hashlib
import json
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import chain
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from freddie_core import registry
from freddie_core.catalogue import Catalogue, stays_of
from freddie_core.contracts import Planet
from freddie_core.contracts.series import POSITION, SPREAD, Channels, channels_of, is_measured
from freddie_core.errors import InputError, first_line
from freddie_core.outputs import output_file
from freddie_core.recording import Recording, Stretch
from freddie_core.regions import Region, merge_spans
from freddie_core.result import Details, Hint, Result, Summary, Table, simulated
from freddie_core.spelling import command, option

FORMAT, VERSION = "freddie-store", 3
SPLITS = ("train", "eval", "test")
UNLABELLED = "unlabelled"
_TYPES = {"values": "<f4", "labels": "i1", "sides": "i1"}


class Orbit(BaseModel):
    """Its times and durations are ticks."""

    model_config = ConfigDict(frozen=True)

    start: int
    stop: int
    split: str
    source: str = ""
    faults: tuple[str, ...] = ()
    class_ticks: tuple[int, ...] = Field(
        (0,) * len(Region), validation_alias=AliasChoices("class_ticks", "class_seconds")
    )
    checksum: int = 0

    @property
    def ticks(self) -> int:
        return self.stop - self.start


class Contents(BaseModel):
    model_config = ConfigDict(frozen=True)

    dataset: str
    planet: str
    simulated: bool
    tick: int | float = 1
    channels: Channels = Field(validation_alias=AliasChoices("channels", "columns"))
    coarsest_cadence: float = 1
    has_sides: bool = False
    labelled_by: tuple[str, ...] = ()
    """The names of the lists."""
    orbits: tuple[Orbit, ...]
    left_out: tuple[Orbit, ...] = ()

    @property
    def arrays(self) -> tuple[str, ...]:
        return ("values", "labels", "sides") if self.has_sides else ("values", "labels")

    @field_validator("channels", mode="before")
    @classmethod
    def _named(cls, given: int | Sequence[str]) -> Channels:
        """Format 1 only counted its columns."""
        return channels_of(given) if isinstance(given, int) else tuple(given)


def checksum(arrays: Iterable[np.ndarray]) -> int:
    return reduce(lambda so_far, array: zlib.crc32(array.data, so_far), arrays, 0)


def write_store(path: Path, contents: Contents, data: Iterable[Sequence[np.ndarray]]) -> None:
    """`data` gives each orbit's values and labels in turn, and its sides if the store has any."""
    ticks = sum(orbit.ticks for orbit in contents.orbits)
    shapes = {"values": (ticks, len(contents.channels)), "labels": (ticks,), "sides": (ticks,)}
    gc.collect()  # Windows replaces no file that is still mapped, if only by a store that nobody uses any more
    # HDF5 only lays the file out. Plain writes fill it, since they fail cleanly when the disk is full.
    with output_file(path, "store") as part, part.open("r+b") as file:
        with h5py.File(file, "w") as layout:
            layout.attrs.update(format=FORMAT, version=VERSION)
            places = {name: _reserve(layout, name, shapes[name], _TYPES[name]) for name in contents.arrays}
        orbits = []
        for orbit, given in zip(contents.orbits, data, strict=True):
            arrays = {name: np.ascontiguousarray(a, _TYPES[name]) for name, a in zip(places, given, strict=True)}
            for name, array in arrays.items():
                file.seek(places[name])
                places[name] += file.write(array.data)
            orbits.append(orbit.model_copy(update={"checksum": checksum(arrays.values())}))
        with h5py.File(file, "r+") as layout:
            text = contents.model_copy(update={"orbits": tuple(orbits)}).model_dump_json().encode()
            layout.create_dataset("contents", data=np.frombuffer(text, np.uint8), fletcher32=True)


def _reserve(file: h5py.File, name: str, shape: tuple[int, ...], dtype: str) -> int:
    plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plan.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return int(file.create_dataset(name, shape, dtype, dcpl=plan, fill_time="never").id.get_offset())


class Store:
    """An open store. It keeps reading the file that it opened, even after that is replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: no such store; make one with `{command('prepare')}`")
        try:
            with path.open("rb") as handle, h5py.File(handle, "r") as file:
                if file.attrs.get("format") != FORMAT:
                    raise InputError(f"{path}: not a freddie store")
                if (version := file.attrs["version"]) > VERSION:
                    raise InputError(f"{path}: store format {version} is newer than {VERSION}; upgrade freddie")
                self.contents = Contents.model_validate_json(file["contents"][()].tobytes())
                self._arrays = [
                    np.asarray(np.memmap(handle, d.dtype, "r", d.id.get_offset(), d.shape))
                    for d in (file[name] for name in self.contents.arrays)
                ]
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: damaged, or not a freddie store ({first_line(error)})") from error
        self.orbits = self.contents.orbits
        self.values, self.labels = self._arrays[:2]
        self.sides = self._arrays[2] if self.contents.has_sides else None
        """For each tick, within crossings too: 0 upstream, 1 in the sheath, 2 in the magnetosphere, or `UNKNOWN`."""
        ends = np.cumsum([orbit.ticks for orbit in self.orbits]).tolist()
        self._rows = {o.start: slice(end - o.ticks, end) for o, end in zip(self.orbits, ends, strict=True)}
        self._verified: set[int] = set()

    @cached_property
    def planet(self) -> Planet:
        if self.contents.planet not in registry.planets.names():
            raise InputError(f"{self.path}: is of the planet {self.contents.planet!r}, whose plugin is not loaded")
        planet = registry.planets[self.contents.planet]
        if planet.tick != self.contents.tick:
            raise InputError(
                f"{self.path}: has a tick of {self.contents.tick} s, not {planet.tick} s; prepare it again"
            )
        return planet

    @cached_property
    def channels_present(self) -> set[str]:
        """Its channels, less the position if no tick has one."""
        placed = np.isfinite(self.values[:: len(self.values) // 10_000 + 1, 0]).any()
        return set(self.contents.channels if placed else self.contents.channels[POSITION.stop :])

    @cached_property
    def fingerprint(self) -> str:
        """Equal for stores with the same measurements, labels and splits."""
        facts = [(o.start, o.stop, o.split, o.checksum) for o in self.orbits]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def split(self, names: str) -> list[Orbit]:
        """The orbits of one split, of several separated by commas, or of `all` that have labels."""
        wanted = [name.strip().lower() for name in names.split(",")]
        wanted = list(SPLITS) if wanted == ["all"] else wanted
        if unknown := set(wanted) - {*SPLITS, UNLABELLED}:
            raise InputError(f"unknown split {min(unknown)!r}; choose from: {', '.join(SPLITS)}, all")
        return [orbit for orbit in self.orbits if orbit.split in wanted]

    def required_split(self, names: str) -> list[Orbit]:
        if orbits := self.split(names):
            return orbits
        raise InputError(f"{self.path}: the {names} split has no labelled orbits")

    def rows(self, orbit: Orbit) -> slice:
        """Where the orbit lies in `values` and `labels`. Its checksum is tested on first use."""
        rows = self._rows[orbit.start]
        if orbit.start not in self._verified:
            if checksum(array[rows] for array in self._arrays) != orbit.checksum:
                raise InputError(f"{self.path}: damaged (an orbit fails its checksum); prepare it again")
            self._verified.add(orbit.start)
        return rows

    def with_labels(self, given: Mapping[int, np.ndarray]) -> Self:
        """The same store, in memory only, with these labels for the orbits of these start times, and no sides."""
        labelled = copy.copy(self)
        labelled.labels, labelled.sides = self.labels.copy(), None
        for orbit in self.orbits:
            if orbit.start in given:
                labelled.labels[self.rows(orbit)] = given[orbit.start]
        return labelled

    def stretch(self, orbit: Orbit) -> Stretch:
        return Stretch(orbit.start, self.values[self.rows(orbit)], self.contents.channels)

    def labels_of(self, orbit: Orbit) -> np.ndarray:
        return self.labels[self.rows(orbit)]

    def recording(self) -> Recording:
        return _StoredRecording(self)

    def catalogue(self) -> Catalogue:
        """Its labels."""
        tick = self.contents.tick
        stays = (stays_of(self.labels[self._rows[orbit.start]], int(orbit.start * tick), tick) for orbit in self.orbits)
        return replace(Catalogue.of_stays(chain.from_iterable(stays), self.planet), name=str(self.path))


class _StoredRecording(Recording):
    def __init__(self, store: Store) -> None:
        super().__init__(store.planet)
        self._store, self.channels = store, store.contents.channels
        self.coarsest_cadence = store.contents.coarsest_cadence
        self.orbit_files = {(orbit.start, orbit.stop): orbit.source for orbit in store.orbits}
        self.has_position = "x" in store.channels_present

    def spans(self, slack: int = 0) -> list[tuple[int, int]]:
        return merge_spans(list(self.orbit_files), slack)

    def read_with_rows(self, start: int, stop: int) -> tuple[Stretch, np.ndarray]:
        values, orbits = np.full((stop - start, len(self.channels)), np.nan, np.float32), self._store.orbits
        first = bisect_right(orbits, start, key=lambda orbit: orbit.stop)
        for orbit in orbits[first : bisect_left(orbits, stop, key=lambda orbit: orbit.start)]:
            part = self._store.stretch(orbit).between(start, stop)
            values[part.start - start : part.stop - start] = part.values
        return Stretch(start, values, self.channels), is_measured(values)


def class_shares(orbits: Sequence[Orbit]) -> dict[str, float]:
    ticks = np.sum([orbit.class_ticks for orbit in orbits], axis=0)
    return {region.name: float(ticks[region] / max(ticks.sum(), 1)) for region in Region}


class OrbitFacts(BaseModel):
    start: str
    stop: str
    source: str
    faults: list[str]
    labelled: float
    year: int
    """The planet's own, counted from the store's first orbit."""
    season: float
    """Degrees past perihelion."""

    @classmethod
    def of(cls, orbit: Orbit, store: Store, first_tick: int) -> "OrbitFacts":
        planet, middle = store.planet, (orbit.start + orbit.stop) // 2
        return OrbitFacts(
            start=planet.iso(orbit.start),
            stop=planet.iso(orbit.stop),
            source=orbit.source,
            faults=list(orbit.faults),
            labelled=sum(orbit.class_ticks) / orbit.ticks,
            year=int((middle - first_tick) * planet.tick // planet.year) + 1,
            season=round(float(planet.season(np.array([middle * planet.tick]))[0]), 1),
        )


class KeptOrbit(OrbitFacts):
    number: int
    split: str


class StoreFacts(Result):
    """What a store holds, as `inspect` and `prepare` give it back. As a path it stands for the store."""

    store: Path
    dataset: str
    planet: str
    simulated: bool
    fingerprint: str
    channels: list[str]
    has_spread: bool
    splits: dict[str, int]
    class_shares: dict[str, float]
    faults: dict[str, int]
    kept: list[KeptOrbit] = Field(alias="orbits")
    left_out: list[OrbitFacts]
    absolute_path: Path = Field(exclude=True)

    @classmethod
    def of(cls, store: Store, **more: object) -> Self:
        contents = store.contents
        first = min(orbit.start for orbit in (*contents.orbits, *contents.left_out))
        splits = Counter(orbit.split for orbit in contents.orbits)
        return cls(
            store=store.path,
            dataset=contents.dataset,
            planet=contents.planet,
            simulated=contents.simulated,
            fingerprint=store.fingerprint,
            channels=list(contents.channels),
            has_spread=set(SPREAD) <= set(contents.channels),
            splits={name: splits[name] for name in (*SPLITS, UNLABELLED) if name in SPLITS or splits[name]},
            class_shares=class_shares(contents.orbits),
            faults=Counter(fault for orbit in contents.orbits for fault in orbit.faults),
            orbits=[
                KeptOrbit(number=number, split=orbit.split, **dict(OrbitFacts.of(orbit, store, first)))
                for number, orbit in enumerate(contents.orbits, 1)
            ],
            left_out=[OrbitFacts.of(orbit, store, first) for orbit in contents.left_out],
            absolute_path=store.path.absolute(),
            **more,
        )

    def __fspath__(self) -> str:
        return str(self.absolute_path)

    @property
    def orbits(self) -> Any:
        """Those that were kept."""
        import polars as pl

        table = pl.DataFrame([dict(orbit) for orbit in self.kept], schema_overrides={"faults": pl.List(pl.String)})
        table = table.with_columns(pl.col("start", "stop").str.to_datetime(time_unit="ms"))
        return self.for_caller(table.select("number", "split", *OrbitFacts.model_fields))

    def summary(self) -> Summary:
        title = f"Orbits (the year is {self.planet.title()}'s; the season is in degrees past perihelion)"
        rows = [
            (o.number, o.start, o.source, o.split, f"{o.labelled:.0%}", o.year, f"{o.season:.0f}", ", ".join(o.faults))
            for o in self.kept
        ]
        headers = ["orbit", "start", "file", "split", "labelled", "year", "season", "faults"]
        return self._summary(Table(title, headers, rows))

    def _summary(self, orbits: Table) -> Summary:
        left_out = Table("Left out", ["start", "file", "why"], [(o.start, o.source, o.faults) for o in self.left_out])
        summary: Summary = [
            *(table for table in (orbits, left_out) if table.rows),
            f"{self.store}: {len(self.kept)} orbits of {self.planet.title()} kept, {len(self.left_out)} left out"
            + simulated(self.simulated),
            "Splits: " + ", ".join(f"{count} {name}" for name, count in self.splits.items()),
        ]
        if self.faults:
            summary.append("Kept with faults: " + ", ".join(f"{name} {count}" for name, count in self.faults.items()))
        if self.splits.get(UNLABELLED) == len(self.kept):
            return [*summary, Hint(f"No orbit has labels; to train on these, prepare them with {option('labels')}.")]
        planet = registry.planets[self.planet]
        shares = (f"{planet.name_of(region)} {self.class_shares[region.name]:.1%}" for region in planet.regions)
        return [*summary, "Class shares: " + ", ".join(shares)]


class PreparedStore(StoreFacts):
    files: int
    skipped: list[str]
    passed_over: list[str]

    def summary(self) -> Summary:
        rows = [(orbit.number, orbit.start, orbit.source, orbit.faults) for orbit in self.kept if orbit.faults]
        read = f"Files: {self.files} read, {len(self.skipped)} skipped, {len(self.passed_over)} passed over"
        faulty = Details("Kept, with faults", ["orbit", "start", "file", "faults"], rows)
        return [read] * (not self.simulated) + self._summary(faulty)
