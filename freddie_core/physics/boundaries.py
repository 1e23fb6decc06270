"""The points that a boundary is fitted to: a list's crossings, or the whole track with the side that it was on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from freddie_core.catalogue import Catalogue, Crossing
from freddie_core.contracts.series import POSITION
from freddie_core.errors import InputError
from freddie_core.labelling import label_orbit
from freddie_core.physics.fitting import FEWEST_ORBITS, BoundaryFit, fit_boundary, withheld_fit
from freddie_core.physics.shapes import CrossingsFit, Objective, Points, SidesFit
from freddie_core.physics.surroundings import place_columns, times_and_positions
from freddie_core.planet import Planet
from freddie_core.recording import Recording
from freddie_core.regions import UNKNOWN, Region
from freddie_core.spelling import option

EdgeName = Literal["middle", "outer", "inner"]
Method = Literal["crossings", "sides"]
_STEP = 60  # ticks between samples of the track
_MOST_SAMPLES = 200_000
_MOST_GROUPS = 12
_LOCAL_TIME = "local_time_h"
_SECTORS = {"dawn (3-9 h)": 3, "noon (9-15 h)": 9, "dusk (15-21 h)": 15, "midnight (21-3 h)": 21}


class Places(NamedTuple):
    time: np.ndarray
    position: np.ndarray
    orbit: np.ndarray

    def where(self, kept: np.ndarray) -> "Places":
        return Places(*(column[kept] for column in self))

    def points(self, planet: Planet) -> Points:
        x, across = planet.cylindrical(self.time, self.position).T
        return Points(x, across, np.ones(len(x)) if planet.flow else planet.sun_distance(self.time), self.orbit)


class Track(NamedTuple):
    recording: Recording
    orbits: Sequence[tuple[int, int]]
    """In ticks."""


class LeftOut(BaseModel):
    unmeasured_edge: int = 0
    no_position: int = 0
    low_confidence: int = 0


@dataclass(frozen=True)
class Sample:
    """What one list says of one boundary."""

    planet: Planet
    boundary: Region
    crossings: Places
    """Those that have a position at the chosen edge."""
    rows: np.ndarray
    """Which of the catalogue's `listed` they are."""
    left_out: LeftOut
    track: Places | None = None
    outside: np.ndarray | None = None
    """For each point of the track, if the fit is to the sides."""

    @property
    def places(self) -> Places:
        """Those that the fit is to."""
        return self.track or self.crossings

    def objective(self) -> Objective:
        mean, points = self.planet.boundary(self.boundary), self.places.points(self.planet)
        return CrossingsFit(mean, points) if self.outside is None else SidesFit(mean, points, self.outside)

    def fit(self) -> BoundaryFit:
        orbits = len(np.unique(self.crossings.orbit))
        return fit_boundary(self.objective()) if orbits >= FEWEST_ORBITS else withheld_fit(self.objective(), orbits)

    def groups(self, grouping: "Grouping", values: pl.Series) -> list[Self]:
        """`values` are those of the catalogue's rows. A point of the track has its own if they follow from where it
        is, and else that of the crossing nearest in time."""
        of_crossings = of_track = grouping.numbers_of(values.gather(self.rows))
        if self.track and grouping.column in (known := place_columns(self.planet, *self.track[:2])):
            of_track = grouping.numbers_of(pl.Series(known[grouping.column]))
        elif self.track and len(self.rows):
            time = self.crossings.time
            of_track = of_crossings[np.searchsorted((time[1:] + time[:-1]) / 2, self.track.time)]
        elif self.track:
            of_track = np.full(len(self.track.time), -1)
        return [
            replace(
                self,
                crossings=self.crossings.where(of_crossings == number),
                rows=self.rows[of_crossings == number],
                left_out=LeftOut(),
                track=self.track and self.track.where(of_track == number),
                outside=None if self.outside is None else self.outside[of_track == number],
            )
            for number in range(len(grouping.names))
        ]


@dataclass(frozen=True)
class Grouping:
    column: str
    names: list[str]
    edges: np.ndarray | None
    """Without them, each value is a group."""

    @classmethod
    def of(cls, column: str, edges: Sequence[float], values: pl.Series) -> Self:
        """Numbers are cut at the `edges`, of which one or two leave the outer groups open. Without edges they are
        halved, unless they have few values, or are local times."""
        values = as_numbers(values)
        if column == _LOCAL_TIME and not edges:
            return cls(column, list(_SECTORS), np.array([*_SECTORS.values(), 27]))
        distinct = values.drop_nulls().unique().sort()
        if not edges and (len(distinct) <= _MOST_GROUPS // 2 or not values.dtype.is_numeric()):
            if not 2 <= len(distinct) <= _MOST_GROUPS:
                cause = f"has {len(distinct)} different values, and groups need 2 to {_MOST_GROUPS}"
                raise InputError(f"{option('by', column)}: that column {cause}")
            return cls(column, distinct.cast(pl.String).to_list(), None)
        if not values.dtype.is_numeric():
            raise InputError(f"{option('by', column)}: that column does not hold numbers, so give no edges")
        edges = list(edges or [float(f"{np.nanmedian(values.to_numpy()):.3g}")])
        edges = edges if len(edges) > 2 else [-np.inf, *edges, np.inf]
        if not (np.diff(edges) > 0).all() or len(edges) > _MOST_GROUPS + 1:
            raise InputError(f"{option('by', column)}: give at most {_MOST_GROUPS + 1} edges, each above the last")
        names = [
            f"below {b:g}" if np.isinf(a) else f"from {a:g}" if np.isinf(b) else f"{a:g} to {b:g}"
            for a, b in pairwise(edges)
        ]
        return cls(column, names, np.array(edges))

    @property
    def follows_the_sun(self) -> bool:
        """Whether the groups differ by the distance from the Sun itself, whose effect must then stay in them."""
        return self.column in ("sun_distance_au", "season_deg")

    def numbers_of(self, values: pl.Series) -> np.ndarray:
        """Each value's group, or -1."""
        values = as_numbers(values)
        if self.edges is None:
            numbers = {name: number for number, name in enumerate(self.names)}
            return np.array([numbers.get(value, -1) for value in values.cast(pl.String)], int)
        quantity = values.cast(pl.Float64, strict=False).to_numpy()
        if self.column == _LOCAL_TIME and 24 < self.edges[-1] < np.inf:
            quantity = np.where(quantity < self.edges[0], quantity + 24, quantity)
        number = np.minimum(np.searchsorted(self.edges, quantity, "right"), len(self.names)) - 1
        return np.where(quantity <= self.edges[-1], number, -1)


def as_numbers(values: pl.Series) -> pl.Series:
    """Text that is all numbers becomes those; times become years."""
    if values.dtype.is_temporal():
        return values.dt.year() + (values.dt.ordinal_day() - 1) / 366
    numbers = values.str.strip_chars().cast(pl.Float64, strict=False) if values.dtype == pl.String else values
    numbers = numbers if numbers.null_count() == values.null_count() else values
    return numbers.fill_nan(None) if numbers.dtype.is_float() else numbers


def samples(
    catalogue: Catalogue, planet: Planet, method: Method, edge: EdgeName, least_confidence: float, track: Track | None
) -> dict[Region, Sample]:
    """With measurements, only their time counts. A row with no confidence, such as one that a person added, stays."""
    rows = catalogue.listed
    times, positions = times_and_positions(rows, track and track.recording)
    at, measured = np.array([_edge_of(crossing, edge) for crossing in rows], int).reshape(-1, 2).T
    time, position = times[np.arange(len(rows)), at], positions[np.arange(len(rows)), at]
    if track:
        orbit = np.searchsorted([start * planet.tick for start, _ in track.orbits], time, "right") - 1
    else:
        orbit = orbit_numbers(rows, planet)
    confident = ~(np.array([crossing.confidence for crossing in rows], float) < least_confidence)
    tests = {"low_confidence": confident, "unmeasured_edge": measured > 0, "no_position": np.isfinite(position).all(1)}
    along, regions = _sample_track(catalogue, track) if track and method == "sides" else (None, None)

    def sample(boundary: Region) -> Sample:
        kept, lost = np.array([crossing.boundary == boundary for crossing in rows], bool), {}
        for cause, passes in tests.items():
            lost[cause] = int((kept & ~passes).sum())
            kept &= passes
        found = Sample(
            planet, boundary, Places(time, position, orbit).where(kept), np.flatnonzero(kept), LeftOut(**lost)
        )
        if along is None or regions is None:
            return found
        known, outside = sides(catalogue.crossings, boundary, along.time, regions, edge)
        return replace(found, track=along.where(known), outside=outside[known])

    return {boundary: sample(boundary) for boundary in reversed(planet.boundaries)}


def sides(
    crossings: Sequence[Crossing], boundary: Region, time: np.ndarray, regions: np.ndarray, edge: EdgeName
) -> tuple[np.ndarray, np.ndarray]:
    """At which times, in order, the side of the boundary is known; and at which it is the outside.

    Within a crossing the side changes at the `edge`. The middle half of a graze counts as the far side.
    """
    within = regions == boundary
    if edge != "middle":
        return regions != UNKNOWN, (regions < boundary) | (within & (edge == "inner"))
    known, outside = (regions != UNKNOWN) & ~within, regions < boundary
    for c in (crossing for crossing in crossings if crossing.boundary == boundary and all(crossing.is_measured)):
        rows = slice(*np.searchsorted(time, [c.start, c.stop]))
        share = (time[rows] - c.start) / (c.stop - c.start)
        known[rows] = regions[rows] != UNKNOWN
        outside[rows] = bool(c.inbound) ^ (abs(share - 0.5) < 0.25 if c.graze else share >= 0.5)
    return known, outside


def orbit_numbers(crossings: Sequence[Crossing], planet: Planet) -> np.ndarray:
    """Without the trajectory: an orbit begins where the usual order of crossings starts again, but no sooner after
    the last than most of the period of the smallest orbit that reaches that far."""
    distance = np.linalg.norm(np.array([c.position or (0, 0, 0) for c in crossings]).reshape(-1, 3), axis=1)
    soonest = 0.75 * 2 * np.pi * np.sqrt(((np.nan_to_num(distance) + planet.radius) / 2) ** 3 / planet.gravity)
    numbers, began = np.zeros(len(crossings), np.int64), crossings[0].start if crossings else 0
    for row, (last, crossing) in enumerate(pairwise(crossings), 1):
        if crossing.leg <= last.leg and crossing.start - began > soonest[row]:
            numbers[row], began = 1, crossing.start
    return numbers.cumsum()


def _edge_of(crossing: Crossing, edge: EdgeName) -> tuple[int, bool]:
    """Which of start (0), middle (1) and stop (2) the `edge` is, and whether it was measured."""
    start, stop = crossing.is_measured
    if edge == "middle" or crossing.inbound is None:
        return 1, start and stop and (edge == "middle" or crossing.stop - crossing.start == 1)
    # Both edges of a graze lie on the side that it came from.
    return (0, start) if crossing.inbound == (edge == "outer") else (2, stop and not crossing.graze)


def _sample_track(catalogue: Catalogue, track: Track) -> tuple[Places, np.ndarray]:
    """Even steps through the orbits, longer ones for a long mission so that memory stays flat; and their regions."""
    planet = track.recording.planet
    # Proposals count here, as they do among the crossings.
    listed = replace(catalogue, crossings=[replace(c, status=None) for c in catalogue.crossings], reviewed=None)
    step = max(_STEP, sum(stop - start for start, stop in track.orbits) // _MOST_SAMPLES)
    # A random phase for each orbit, or all would be sampled at the same places.
    phases = np.random.default_rng(0).integers(step, size=len(track.orbits))
    parts = []
    for number, (span, phase) in enumerate(zip(track.orbits, phases, strict=True)):
        orbit = track.recording.read(*span)
        rows = np.arange(phase, len(orbit.values), step)
        rows = rows[np.isfinite(orbit.values[rows, POSITION]).all(1)]
        time, regions = (orbit.start + rows) * planet.tick, label_orbit([listed], orbit, planet)[rows]
        parts.append((time, orbit.values[rows, POSITION].astype(np.float64), np.full(len(rows), number), regions))
    *places, regions = map(np.concatenate, zip(*parts, strict=True))
    return Places(*places), regions
