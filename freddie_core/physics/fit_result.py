"""What `fit` gives back. Lengths are in the planet's radii."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, InstanceOf

from freddie_core import workspace
from freddie_core.catalogue import Catalogue
from freddie_core.physics.boundaries import EdgeName, Grouping, LeftOut, Method, Sample
from freddie_core.physics.fitting import LEVEL, RESAMPLES, BoundaryFit, GroupSize, Residual, fit_size, parameter_names
from freddie_core.physics.shapes import STANDOFF
from freddie_core.planet import Planet
from freddie_core.regions import Region
from freddie_core.result import Details, Hint, Plot, Result, Size, Summary, Table, wrote

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Interval = tuple[float, float]
_METHODS = {"crossings": "its crossings", "sides": "inside against outside"}
_NO_ENDS = (None, None)
_IN_WORDS = {"standoff": "stand-off", "sun_exponent": "Sun exponent"}


class FittedGroup(NamedTuple):
    sample: Sample
    size: GroupSize | None
    own_fit: BoundaryFit

    @classmethod
    def of(cls, sample: Sample, whole: BoundaryFit, grouping: Grouping) -> "FittedGroup":
        own = sample.fit()
        return cls(sample, fit_size(sample.objective(), whole, grouping.follows_the_sun) if own.surface else None, own)


@dataclass(frozen=True)
class FittedList:
    """One list's boundaries, with the groups of each if there is a `grouping`."""

    catalogue: Catalogue
    method: Method
    samples: Mapping[Region, Sample]
    fits: Mapping[Region, BoundaryFit]
    grouping: Grouping | None
    groups: Mapping[Region, Sequence[FittedGroup]]

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        method: Method,
        samples: Mapping[Region, Sample],
        by: tuple[Grouping, pl.Series] | None,
    ) -> Self:
        fits = {boundary: sample.fit() for boundary, sample in samples.items()}
        groups = (
            {b: [FittedGroup.of(one, fits[b], by[0]) for one in samples[b].groups(*by)] for b in samples} if by else {}
        )
        return cls(catalogue, method, samples, fits, by and by[0], groups)


class Bin(BaseModel):
    """By how much the stand-off within a bin exceeds the fit's."""

    by: str
    at: float
    percent: float
    interval: Interval

    @classmethod
    def of(cls, by: str, residual: Residual, scale: float = 1) -> Self:
        percent, low, high = (100 * np.expm1([residual.value, *residual.interval])).tolist()
        return cls(by=by, at=residual.at * scale, percent=percent, interval=(low, high))


class BoundaryResult(BaseModel):
    """What is None was withheld, for the reason in `withheld`. An interval holds chance and the form's error."""

    standoff: float | None
    standoff_interval: Interval | None
    sun_exponent: float | None
    sun_exponent_interval: Interval | None
    sampling_intervals: dict[str, Interval]
    """Those of chance alone."""
    form_error: float | None
    """By which the stand-off strays from the fitted form beyond chance, as a share of it."""
    residuals: list[Bin]
    reference_distance_au: float | None
    """From the Sun; the stand-off holds there."""
    scatter: float | None
    """Of the stand-off about the fit, as a share of it."""
    crossings: int
    inside_planet: int
    """How many of them give a stand-off below one radius."""
    orbits: int
    samples: int | None
    left_out: LeftOut
    withheld: dict[str, str]

    def quantities(self) -> Iterator[tuple[str, float | None, Interval | None, Interval | None]]:
        for name in ("standoff", "flaring", "eccentricity", "sun_exponent"):
            if hasattr(self, name):
                yield name, getattr(self, name), getattr(self, f"{name}_interval"), self.sampling_intervals.get(name)


class MagnetopauseResult(BoundaryResult):
    flaring: float | None
    flaring_interval: Interval | None


class BowShockResult(BoundaryResult):
    eccentricity: float | None
    eccentricity_interval: Interval | None


class Group(BaseModel):
    """Its stand-off is fitted with the whole list's shape and exponent, so that the groups compare."""

    name: str
    boundary: str
    crossings: int
    standoff: float | None
    standoff_interval: Interval | None
    own_fit: MagnetopauseResult | BowShockResult
    """With a shape and an exponent of its own."""

    @classmethod
    def of(cls, name: str, group: FittedGroup) -> Self:
        sample, fitted = group.sample, group.size and group.size.standoff
        kind = MagnetopauseResult if sample.boundary == Region.MP else BowShockResult
        return cls(
            name=name,
            boundary=sample.boundary.name,
            crossings=len(sample.rows),
            standoff=fitted and fitted.value,
            standoff_interval=fitted and (fitted.low, fitted.high),
            own_fit=kind(**_fields(sample, group.own_fit)),
        )


class Difference(BaseModel):
    """By how much a group's stand-off exceeds that of an earlier one."""

    boundary: str
    group: str
    against: str
    percent: float
    interval: Interval


class ListFit(BaseModel):
    name: str
    method: str
    proposals: int
    """How many of the list's rows only a model has found."""
    MP: MagnetopauseResult
    SK: BowShockResult | None = None
    groups: list[Group]
    differences: list[Difference]

    @staticmethod
    def of(fitted: FittedList) -> "ListFit":
        names, differences = fitted.grouping.names if fitted.grouping else [], []
        groups: list[Group] = []
        for boundary, found in fitted.groups.items():
            groups += map(Group.of, names, found) if len(fitted.samples[boundary].rows) else []
            known = [(name, group.size) for name, group in zip(names, found, strict=True) if group.size]
            for (against, other), (name, size) in combinations(known, 2):
                percent, low, high = (100 * (value - 1) for value in size.over(other))
                pair = {"boundary": boundary.name, "group": name, "against": against}
                differences.append(Difference(**pair, percent=percent, interval=(low, high)))
        return ListFit(
            name=fitted.catalogue.title,
            method=fitted.method,
            proposals=fitted.catalogue.proposals,
            **{b.name: _fields(sample, fitted.fits[b]) for b, sample in fitted.samples.items()},
            groups=groups,
            differences=differences,
        )

    def each(self) -> list[tuple[Region, BoundaryResult]]:
        return [(boundary, found) for boundary, found in ((Region.MP, self.MP), (Region.SK, self.SK)) if found]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        def of_fit(group: str | None, code: str, found: BoundaryResult, prefix: str = "") -> Iterator[tuple[Any, ...]]:
            for name, value, ends, chance in found.quantities():
                yield group, code, prefix + name, value, *(ends or _NO_ENDS), *(chance or _NO_ENDS), found.crossings

        for boundary, found in self.each():
            yield from of_fit(None, boundary.name, found)
        for one in self.groups:
            yield (
                one.name,
                one.boundary,
                "standoff",
                one.standoff,
                *(one.standoff_interval or _NO_ENDS) * 2,
                one.crossings,
            )
            yield from of_fit(one.name, one.boundary, one.own_fit, "own_")
        for apart in self.differences:
            quantity = f"percent above {apart.against}"
            yield apart.group, apart.boundary, quantity, apart.percent, *apart.interval * 2, None


class Conventions(BaseModel):
    method: str
    edge: str
    frame: str
    radius_km: float
    focus: float | None
    """The shock's, along the aberrated x axis."""
    reference_distance_au: float
    dipole_offset_km: float
    aberration_wind_km_s: float | None
    min_confidence: float | None
    interval_level: float
    resamples: int


class Fit(Result, ListFit):
    """Its own values are those of the first list. `others` has those of each further one."""

    others: list[ListFit]
    by: str | None
    planet: str
    conventions: Conventions
    picture: Path | None = None
    out: Path | None = None
    """The table, if that was written."""
    fitted: list[InstanceOf[FittedList]] = Field(exclude=True)
    world: InstanceOf[Planet] = Field(exclude=True)
    size: Size = Field(exclude=True)

    @classmethod
    def of_lists(
        cls, fitted: list[FittedList], planet: Planet, edge: EdgeName, min_confidence: float | None, size: Size
    ) -> Self:
        conventions = Conventions(
            method=fitted[0].method,
            edge=edge,
            frame=planet.frame,
            radius_km=planet.radius,
            focus=planet.bow_shock.focus if planet.bow_shock else None,
            reference_distance_au=planet.orbit.semi_major_axis,
            dipole_offset_km=planet.centre[2],
            aberration_wind_km_s=None if planet.flow else planet.flow_speed,
            min_confidence=min_confidence,
            interval_level=LEVEL,
            resamples=RESAMPLES,
        )
        first, *others = map(ListFit.of, fitted)
        by = fitted[0].grouping.column if fitted[0].grouping else None
        facts: dict[str, Any] = {"planet": planet.name, "conventions": conventions, "others": others, "by": by}
        return cls(**dict(first), **facts, fitted=fitted, world=planet, size=size)

    @property
    def table(self) -> Any:
        """A row for each list, group, boundary and quantity, with its interval and that of chance alone."""
        return self.for_caller(self._rows())

    @cached_property
    def figure(self) -> "Figure":
        return self._draw(self.size)

    def save(self, path: Path | None = None) -> None:
        """The picture; without a path, as plots/fit.png in the workspace."""
        from freddie_core.figures import save_figure

        self.picture = save_figure(self.figure, Path(path or workspace.home() / "plots" / "fit.png")).resolve()

    def summary(self) -> Summary:
        summary = self._about_boundaries() + self._about_groups()
        summary += [line for fitted in self.fitted for line in fitted.catalogue.about_proposals()]
        used = self.conventions
        centre = f" and centred {used.dipole_offset_km:g} km north" * bool(used.dipole_offset_km)
        flow = (
            f"aberrated for a wind of {used.aberration_wind_km_s:g} km/s"
            if used.aberration_wind_km_s
            else "along the flow"
        )
        focus = "" if used.focus is None else f"; the shock's focus at {used.focus:g} radii"
        summary += [
            Plot("The boundaries, their stand-offs, and what the fit misses", self._draw),
            f"Conventions: {used.edge} of each crossing; {self.world.title}'s radius {used.radius_km:,g} km; "
            f"{used.frame}, {flow}{centre}{focus}. Chance is judged by a bootstrap over orbits, and the form's error "
            "by how far the residuals exceed it.",
        ]
        if any(found.method == "crossings" for found in (self, *self.others)):
            summary.append(
                Hint("Crossings lie only where the track goes. With the measurements, a fit avoids that bias.")
            )
        return summary + wrote(self.picture, self.out)

    def _draw(self, size: Size) -> "Figure":
        from freddie_core.physics.fit_figure import fit_figure

        return fit_figure(self.fitted, self.world, size)

    def _rows(self) -> pl.DataFrame:
        rows = [(found.name, *row) for found in (self, *self.others) for row in found.rows()]
        words = dict.fromkeys(("list", "group", "boundary", "quantity"), pl.String)
        numbers = dict.fromkeys(("value", "low", "high", "sampling_low", "sampling_high"), pl.Float64)
        table = pl.DataFrame(rows, {**words, **numbers, "crossings": pl.Int64}, orient="row")
        return table.with_columns(planet=pl.lit(self.planet))

    def _title(self, found: ListFit, boundary: Region) -> str:
        return self.world.name_of(boundary) + f" of {found.name}" * bool(self.others)

    def _about_boundaries(self) -> Summary:
        values, counts, residuals, notes = [], [], [], []
        lists = (self, *self.others)
        for found, boundary, one in ((listed, *pair) for listed in lists for pair in listed.each()):
            if not (one.crossings or any(dict(one.left_out).values())):
                notes.append(f"{found.name} has no crossing of the {self.world.name_of(boundary)}.")
                continue
            title = self._title(found, boundary)
            for name, value, ends, chance in one.quantities():
                at = f", at {one.reference_distance_au:.3f} AU" if one.reference_distance_au else ""
                words = _IN_WORDS.get(name, name) + f" (radii{at})" * (name == "standoff")
                shown = "withheld" if value is None else f"{value:.3f}"
                values.append((title, words, shown, _span(ends), _span(chance)))
            shares = (None if share is None else f"{100 * share:.1f} %" for share in (one.scatter, one.form_error))
            counts.append((title, one.crossings, one.orbits, *shares, *dict(one.left_out).values()))
            residuals += [(title, r.by, f"{r.at:.3g}", _percent(r)) for r in one.residuals]
            notes += _notes(title, one)
        fitted_to = "; ".join(f"{found.name} by {_METHODS[found.method]}" for found in lists)
        headers = ["boundary", "quantity", "value", f"{100 * LEVEL:.0f} % interval", "by chance alone"]
        used = ["boundary", "crossings", "orbits", "scatter", "form's error"]
        return [
            Table(f"Fitted at {self.world.title}: {fitted_to}", headers, values, values=self._rows()),
            Table(
                "Crossings used, and left out", [*used, "edge not measured", "no position", "low confidence"], counts
            ),
            Details("Residuals of the stand-off", ["boundary", "by", "at", "%"], residuals, name="residual"),
            *notes,
        ]

    def _about_groups(self) -> Summary:
        rows = []
        for found in (self, *self.others):
            from_first = {(one.boundary, one.group): _percent(one) for one in reversed(found.differences)}
            for group in found.groups:
                standoff = f"{group.standoff:.3f} ({_span(group.standoff_interval)})" if group.standoff else "withheld"
                above = from_first.get((group.boundary, group.name))
                rows.append((self._title(found, Region[group.boundary]), group.name, group.crossings, standoff, above))
        held = "shape" if (by := self.fitted[0].grouping) and by.follows_the_sun else "shape and exponent"
        title = f"At {self.world.title} by {self.by}, with the whole list's {held}; intervals are by chance alone"
        headers = ["boundary", "group", "crossings", "stand-off", "% above the first"]
        return [Table(title, headers, rows, name="group")] if rows else []


def _fields(sample: Sample, fit: BoundaryFit) -> Any:
    planet, names = sample.planet, parameter_names(fit.objective.mean)
    values = {name: fit.fitted(place) for place, name in names.items()}
    by_chance = {name: fit.fitted(place, with_form=False) for place, name in names.items()}
    axis = planet.orbit.semi_major_axis
    no_sun = {"sun_exponent": f"{planet.title} is not in the solar wind"} if planet.flow else {}
    return {
        **{name: fitted and fitted.value for name, fitted in values.items()},
        **{f"{name}_interval": fitted and fitted[1:] for name, fitted in values.items()},
        "sampling_intervals": {name: fitted[1:] for name, fitted in by_chance.items() if fitted},
        "form_error": fit.form_errors.get(STANDOFF),
        "residuals": [
            *(Bin.of("nose_angle_deg", residual) for residual in fit.by_angle),
            *(Bin.of("sun_distance_au", residual, axis) for residual in fit.by_sun_distance),
        ],
        "reference_distance_au": None if planet.flow else fit.sun_distance and fit.sun_distance * axis,
        "scatter": fit.scatter,
        "crossings": len(sample.rows),
        "inside_planet": int((planet.standoff(sample.boundary, *sample.crossings[:2]) < 1).sum()),
        "orbits": fit.orbits,
        "samples": sample.track and len(sample.track.time),
        "left_out": sample.left_out,
        "withheld": fit.withheld | no_sun,
    }


def _span(ends: Interval | None) -> str | None:
    return ends and f"{ends[0]:.3f} to {ends[1]:.3f}"


def _percent(found: Bin | Difference) -> str:
    return f"{found.percent:+z.1f} ({found.interval[0]:+z.1f} to {found.interval[1]:+z.1f})"


def _notes(title: str, found: BoundaryResult) -> list[str]:
    if found.standoff is None:
        return [f"The {title} is withheld: {found.withheld['standoff']}."]
    notes = [
        f"The {_IN_WORDS.get(name, name)} of the {title} is withheld: {reason}."
        + (" It is held at the mean boundary's." if name != "sun_exponent" else "")
        for name, reason in found.withheld.items()
    ]
    if found.form_error and found.residuals:
        judged = [one for one in found.residuals if one.by == "nose_angle_deg" or found.sun_exponent is not None]
        worst = max(judged, key=lambda one: max(one.interval[0], -one.interval[1]))
        where = f"{worst.at:.0f} degrees from the nose" if worst.by == "nose_angle_deg" else f"{worst.at:.3f} AU"
        notes.append(f"The {title} does not follow the form: at {where} its stand-off is {worst.percent:+z.1f} % off.")
    inside = f"Crossings of the {title} with a stand-off inside the planet, which are kept: {found.inside_planet:,}."
    return notes + [inside] * bool(found.inside_planet)
