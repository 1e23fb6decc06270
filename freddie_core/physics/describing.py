"""What `describe` adds to each crossing: both sides, normals, shock angle, compression, shear, and the plasma's."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, InstanceOf

from freddie_core.catalogue import Catalogue
from freddie_core.contracts.progress import Progress, silent
from freddie_core.io.writing import INSIDE_PLANET, flag_column, listed_table, position_columns, standoffs, time_column
from freddie_core.physics.field_statistics import (
    Estimate,
    acute_angle,
    angle_between,
    coplanarity_normal,
    direction_error,
    dot,
    length,
    minimum_variance,
    model_normal,
    ratio,
)
from freddie_core.physics.surroundings import (
    OFFSET,
    OFFSET_FROM_INSTANTS,
    WINDOW,
    Side,
    Surroundings,
    place_columns,
    surroundings,
    times_and_positions,
)
from freddie_core.planet import Planet
from freddie_core.recording import Recording
from freddie_core.regions import Region
from freddie_core.result import Preview, Result, Summary, Table, span, wrote
from freddie_core.spelling import option

NormalName = Literal["model", "mva", "coplanarity"]
FLAGS = (
    *("ill_defined_normal", "unsteady_upstream", "long_crossing", "short_window", "no_data"),
    *("no_position", INSIDE_PLANET, "inferred_direction"),
)
_LEAST_EIGENVALUE_RATIO = 3
_LARGEST_NORMAL_ERROR = 15  # degrees
_LARGEST_SCATTER = 0.5  # of the upstream field's strength
_LONGEST_CROSSING = 600  # ticks
_SHORT_COVERAGE = 0.75
# For protons, with densities per cm^3, speeds in km/s and fields in nT.
_NANOPASCALS, _ALFVEN_SPEED = 1.672_622e-6, 21.812
# The column of each quantity, that of its error, its decimals, and its name in words.
_QUANTITIES = {
    "shock_angle_deg": ("shock_angle_error_deg", 2, "shock angle (deg)"),
    "compression": ("compression_error", 3, "compression of |B|"),
    "shear_deg": ("shear_error_deg", 2, "shear (deg)"),
    "density_compression": ("density_compression_error", 3, "compression of density"),
    "dynamic_pressure_npa": ("dynamic_pressure_error_npa", 4, "upstream dynamic pressure (nPa)"),
    "alfven_mach": ("alfven_mach_error", 2, "upstream Alfvén Mach number"),
}


class _Normal(NamedTuple):
    vector: np.ndarray
    error: np.ndarray
    """Degrees."""
    doubtful: np.ndarray


def default_offset(catalogue: Catalogue) -> int:
    """In ticks."""
    return OFFSET_FROM_INSTANTS if catalogue.format == "passages" or catalogue.lists_passages else OFFSET


def described(
    catalogue: Catalogue,
    recording: Recording,
    normal: NormalName = "model",
    window: int = WINDOW,
    offset: int | None = None,
    progress: Progress = silent,
) -> pl.DataFrame:
    """A row for each of `catalogue.listed`: its own columns, the positions that they lack, and the description.

    `window` and `offset` are in ticks. An earlier description is replaced.
    """
    planet, rows = recording.planet, catalogue.listed
    around = surroundings(
        recording, catalogue, window, default_offset(catalogue) if offset is None else offset, progress
    )
    time, measured = times_and_positions(rows, recording)
    track = np.where(np.isnan(measured), times_and_positions(rows)[1], measured)
    boundary, position = np.array([c.boundary for c in rows], int), track[:, 1]
    shock, frame = boundary == Region.SK, planet.frame.lower()

    normals, eigenvalue_ratio = _normals(around, planet, boundary, time[:, 1], track)
    columns = _side_columns("upstream", around.upstream, frame) | _side_columns("downstream", around.downstream, frame)
    for name, found in normals.items():
        columns |= {f"{name}_n{axis}_{frame}": part.round(4) for axis, part in zip("xyz", found.vector.T, strict=True)}
        columns[f"{name}_normal_error_deg"] = found.error.round(2)
    columns |= {"mva_eigenvalue_ratio": eigenvalue_ratio.round(2), "normal": np.full(len(rows), normal)}
    estimates = _jumps(around, normals[normal], shock)
    if "density" in recording.channels or "speed" in recording.channels:
        estimates |= _plasma_jumps(around)
        for name, side in (("upstream", around.upstream), ("downstream", around.downstream)):
            columns[f"{name}_density_cm3"] = side.mean_of("density")[0].round(4)
            columns[f"{name}_speed_km_s"] = side.mean_of("speed")[0].round(1)
    for name, (value, error) in estimates.items():
        error_name, decimals, _ = _QUANTITIES[name]
        columns |= {name: value.round(decimals), error_name: error.round(decimals)}
    columns |= place_columns(planet, time[:, 1], position)

    standoff, upstream = standoffs(planet, boundary, time[:, 1], position), around.upstream.moments
    no_data = np.isnan(measured).all((1, 2)) & (around.upstream.coverage + around.downstream.coverage == 0)
    no_position = np.isnan(position[:, 0]) & ~no_data
    flags = (
        normals[normal].doubtful & ~no_data & (shock | (normal != "coplanarity")),
        upstream.scatter[0] > _LARGEST_SCATTER * length(upstream.mean[0]),
        time[:, 2] - time[:, 0] >= _LONGEST_CROSSING * planet.tick,
        (np.minimum(around.upstream.coverage, around.downstream.coverage) < _SHORT_COVERAGE) & ~no_data,
        no_data,
        no_position,
        standoff < 1,
        np.array([c.inbound is None for c in rows], bool) & ~np.isnan(around.inbound),
    )
    lacking = {
        "direction": pl.Series(
            [None if way != way else "in" if way else "out" for way in around.inbound], dtype=pl.String
        ),
        **dict(zip(position_columns(planet), position.round(1).T, strict=True)),
        "standoff_radii": standoff.round(3),
    }
    own = pl.col("flags").str.replace_all(rf"\s*\b({'|'.join(FLAGS[:-1])})\b", "")
    new = flag_column(dict(zip(FLAGS, flags, strict=True)))
    return listed_table(catalogue.at(planet)).with_columns(
        pl.concat_str([own, new], separator=" ", ignore_nulls=True).str.strip_chars().replace("", None),
        *(pl.coalesce(pl.col(f"^{one.name}$"), one).alias(one.name) for one in pl.DataFrame(lacking, nan_to_null=True)),
        *pl.DataFrame(columns, nan_to_null=True),
    )


def normal_of(catalogue: Catalogue, recording: Recording, index: int, name: NormalName) -> np.ndarray:
    """That of one of `catalogue.crossings`, as `describe` finds it. NaN if it has none."""
    near = replace(catalogue, crossings=catalogue.crossings[max(index - 1, 0) : index + 2], lists_passages=False)
    table = described(replace(near, columns=None), recording, name, offset=default_offset(catalogue))
    return table.select(f"^{name}_n._.*$").to_numpy()[min(index, 1)].astype(float)


def _normals(
    around: Surroundings, planet: Planet, boundary: np.ndarray, time: np.ndarray, track: np.ndarray
) -> tuple[dict[str, _Normal], np.ndarray]:
    """The three, and the eigenvalue ratio. The model's error is how far it turns between the middle and the edges."""
    along = np.full(track.shape, np.nan)
    for one in planet.boundaries:
        rows = boundary == one
        along[rows] = model_normal(planet, one, np.repeat(time[rows], 3), track[rows].reshape(-1, 3)).reshape(-1, 3, 3)
    model, turn = along[:, 1], np.fmax(*(angle_between(along[:, edge], along[:, 1]) for edge in (0, 2)))
    # The field gives only a line. Its outward end is the model's, or without a position the one that faces the flow.
    facing_the_flow = np.column_stack(
        [planet.aberrated(time, np.tile(axis, (len(time), 1)))[:, 0] for axis in np.eye(3)]
    )
    outward = np.where(np.isnan(model), facing_the_flow, model)

    def measured(versions: np.ndarray, doubtful: np.ndarray | bool = False) -> _Normal:
        error = direction_error(versions)
        vector = versions[0] * np.where(dot(versions[0], outward) < 0, -1, 1)[:, None]
        return _Normal(vector, error, doubtful | ~(error <= _LARGEST_NORMAL_ERROR))

    least_variance, eigenvalue_ratio = minimum_variance(around.across.covariance)
    coplanar = coplanarity_normal(around.upstream.moments.mean, around.downstream.moments.mean)
    normals = {
        "model": _Normal(model, turn, np.isnan(model[:, 0]) | (turn > _LARGEST_NORMAL_ERROR)),
        "mva": measured(least_variance, eigenvalue_ratio[0] < _LEAST_EIGENVALUE_RATIO),
        "coplanarity": measured(np.where((boundary == Region.SK)[:, None], coplanar, np.nan)),
    }
    return normals, eigenvalue_ratio[0]


def _jumps(around: Surroundings, normal: _Normal, shock: np.ndarray) -> dict[str, Estimate]:
    upstream, downstream = around.upstream, around.downstream
    angle = Estimate.of(np.where(shock, acute_angle(upstream.moments.mean, normal.vector), np.nan))
    return {
        "shock_angle_deg": Estimate(angle.value, np.hypot(angle.error, normal.error)),
        # Not by the length of the mean vector, which turbulence shortens.
        "compression": Estimate.of(ratio(downstream.mean_of("magnitude"), upstream.mean_of("magnitude"))),
        "shear_deg": Estimate.of(angle_between(upstream.moments.mean, downstream.moments.mean)),
    }


def _plasma_jumps(around: Surroundings) -> dict[str, Estimate]:
    field, density, speed = (around.upstream.mean_of(name) for name in ("magnitude", "density", "speed"))
    return {
        "density_compression": Estimate.of(ratio(around.downstream.mean_of("density"), density)),
        "dynamic_pressure_npa": Estimate.of(_NANOPASCALS * density * speed**2),
        "alfven_mach": Estimate.of(ratio(speed * np.sqrt(np.maximum(density, 0)), _ALFVEN_SPEED * field)),
    }


def _side_columns(name: str, side: Side, frame: str) -> dict[str, np.ndarray | pl.Series]:
    mean = side.moments.mean[0]
    return {
        f"{name}_start": time_column(side.start),
        f"{name}_stop": time_column(side.stop),
        f"{name}_coverage": side.coverage.round(3),
        **{f"{name}_b{axis}_{frame}_nt": part.round(3) for axis, part in zip("xyz", mean.T, strict=True)},
        f"{name}_b_nt": length(mean).round(3),
        f"{name}_magnitude_nt": side.mean_of("magnitude")[0].round(3),
        f"{name}_scatter_nt": side.moments.scatter[0].round(3),
    }


class Quantity(BaseModel):
    """Over the crossings of one boundary that have it."""

    count: int
    median: float | None
    quartiles: tuple[float, float] | None
    median_error: float | None

    @classmethod
    def of(cls, values: pl.Series, errors: pl.Series) -> Self:
        low, median, high = (values.quantile(share, "linear") for share in (0.25, 0.5, 0.75))
        quartiles = None if low is None or high is None else (low, high)
        return cls(
            count=values.count(), median=median, quartiles=quartiles, median_error=errors.quantile(0.5, "linear")
        )


class Description(Result):
    crossing_count: int = Field(alias="crossings")
    proposals: int
    """How many of them only a model has found."""
    planet: str
    frame: str
    normal: str
    window: int | float
    offset: int | float
    SK: dict[str, Quantity] | None
    """None where there is no shock."""
    MP: dict[str, Quantity]
    flags: dict[str, int]
    skipped: list[str]
    out: Path | None
    rows: pl.DataFrame = Field(exclude=True)
    listed: InstanceOf[Catalogue] = Field(exclude=True)

    @classmethod
    def of(cls, rows: pl.DataFrame, catalogue: Catalogue, planet: Planet, **facts: Any) -> Self:
        def quantities(boundary: Region) -> dict[str, Quantity]:
            own = rows.filter(boundary=boundary.name)
            names = [name for name in _QUANTITIES if _QUANTITIES[name][0] in rows.columns]
            return {name: Quantity.of(own[name], own[_QUANTITIES[name][0]]) for name in names[boundary != Region.SK :]}

        return cls(
            crossings=len(rows),
            proposals=catalogue.proposals,
            planet=planet.name,
            frame=planet.frame,
            SK=quantities(Region.SK) if planet.bow_shock else None,
            MP=quantities(Region.MP),
            flags={flag: int(rows["flags"].str.contains(flag).sum()) for flag in FLAGS},
            rows=rows,
            listed=catalogue.at(planet),
            **facts,
        )

    @property
    def table(self) -> Any:
        return self.for_caller(self.rows)

    @property
    def crossings(self) -> Any:
        """The `table`, under the name by which it serves as a list."""
        return self.table

    def summary(self) -> Summary:
        listed = self.listed
        rows = [
            (listed.name_of(boundary), _QUANTITIES[name][2], found.count, found.median, *_spread(found))
            for boundary, quantities in ((Region.SK, self.SK), (Region.MP, self.MP))
            for name, found in (quantities or {}).items()
            if boundary.name in self.rows["boundary"]
        ]
        kind = "passages" if listed.lists_passages else "crossings"
        title = (
            f"{self.crossing_count:,} {kind} at {self.planet.title()}, in {self.frame}, with the {self.normal} normal "
            f"and windows of {self.window:g} s that begin {self.offset:g} s outside each edge"
        )
        flagged = ", ".join(f"{flag} {count:,}" for flag, count in self.flags.items() if count)
        summary: Summary = [
            Table(title, ["boundary", "quantity", kind, "median", "quartiles", "median error"], rows),
            f"Flags: {flagged or 'none'}.",
            *listed.about_proposals(),
        ]
        if unplaced := self.flags["no_position"]:
            summary.append(
                f"{unplaced:,} have no position, and so no model normal, stand-off or local time."
                + f" For their shock angles, give {option('normal', 'coplanarity')}." * (self.normal == "model")
            )
        first = self.rows.select(
            "start", "boundary", "direction", "shock_angle_deg", "compression", "shear_deg", "flags"
        )
        return [*summary, Preview.of("table", first), *wrote(self.out)]


def _spread(found: Quantity) -> tuple[str | None, float | None]:
    return found.quartiles and span(found.quartiles), found.median_error
