"""Which region a time lies in (`locate`), and the times that lie in a region (`intervals`)."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from freddie_core.catalogue import NOT_COVERED, Catalogue
from freddie_core.io.writing import planet_column, time_column
from freddie_core.regions import GAP, NAMES, UNKNOWN, Region
from freddie_core.result import Preview, Result, Summary, Table, wrote

MIXED = "mixed"
STAY_NAMES = {**dict(enumerate(NAMES)), UNKNOWN: GAP, NOT_COVERED: "not_covered"}


def locate_times(catalogue: Catalogue, start: np.ndarray, stop: np.ndarray | None) -> pl.DataFrame:
    """A row for each time, or for each interval if there is a `stop`. A time that is NaN gets an empty row."""
    changes, region = _changes(catalogue)
    end, crossings = start if stop is None else stop, catalogue.crossings
    first = np.minimum(np.searchsorted(changes, start, "right"), len(region)) - 1
    last = np.maximum(np.searchsorted(changes, end) - 1, first)
    names = pl.Series(region[first]).replace_strict(STAY_NAMES, return_dtype=pl.String)
    seen_edges = [(c.start, c.stop)[at] for c in crossings for at in (0, 1) if c.is_measured[at]]
    edges, unknown = np.sort(seen_edges), np.flatnonzero(region < 0)
    columns = {
        "region": names.scatter(np.flatnonzero(last > first), MIXED),
        "seconds_to_edge": np.where((region[first] >= 0) | (last > first), _distance(edges, edges, start, end), np.nan),
        "seconds_to_gap": _distance(changes[unknown], changes[unknown + 1], start, end),
    }
    if stop is not None:
        within = {code: _seconds_in(changes, region == code, start, stop) for code in STAY_NAMES if code != NOT_COVERED}
        within[NOT_COVERED] = stop - start - sum(within.values())
        columns |= {f"seconds_{STAY_NAMES[code]}": seconds for code, seconds in within.items()}
    starts, stops = np.array([(c.start, c.stop) for c in crossings], np.int64).reshape(-1, 2).T
    before = np.searchsorted(np.maximum.accumulate(stops), start, "right") - 1
    after = np.maximum(np.searchsorted(starts, end), np.searchsorted(starts, start, "right"))
    neighbours = {
        "boundary": pl.Series([c.boundary.name for c in crossings], dtype=pl.String),
        "direction": pl.Series([c.direction for c in crossings], dtype=pl.String),
        "start": time_column(starts),
        "stop": time_column(stops),
    }
    for name, row in (("previous", before), ("next", after)):
        index = pl.Series(row).scatter(np.flatnonzero((row < 0) | (row >= len(crossings))), None)
        columns |= {f"{name}_{title}": column.gather(index) for title, column in neighbours.items()}
    table = pl.DataFrame(columns, nan_to_null=True).with_columns(pl.col(pl.Float64).round(3).abs())
    table = table.select(pl.when(pl.Series(np.isfinite(start + end))).then(pl.all()))
    return table.with_columns(planet_column(catalogue))


def stays_in(catalogue: Catalogue, wanted: Region, margin: float, min_length: float) -> "Intervals":
    """Both are in minutes. The margin applies at gaps and ends too, since a crossing may lie just beyond them."""
    changes, region = _changes(catalogue)
    rows, trimmed = np.flatnonzero(region == wanted), np.ceil(round(margin * 60, 6))
    start, stop = changes[rows] + trimmed, changes[rows + 1] - trimmed
    left = stop > start
    kept = left & (stop - start >= round(min_length * 60, 6))
    beside = np.select([region == UNKNOWN, region == NOT_COVERED], [GAP, "end_of_data"], "crossing")
    table = pl.DataFrame(
        {
            "start": time_column(start[kept]),
            "stop": time_column(stop[kept]),
            "region": np.full(kept.sum(), wanted.name),
            "minutes": ((stop - start)[kept] / 60).round(2),
            "starts_at": beside[rows[kept] - 1],
            "stops_at": beside[rows[kept] + 1],
        }
    )
    return Intervals(
        region=wanted.name,
        region_name=catalogue.name_of(wanted),
        intervals=len(table),
        hours=(stop - start)[kept].sum() / 3_600,
        hours_in_region=(changes[rows + 1] - changes[rows]).sum() / 3_600,
        margin=margin,
        min_length=min_length,
        removed_by_margin=int((~left).sum()),
        too_short=int((left & ~kept).sum()),
        rows=table.with_columns(planet_column(catalogue)),
    )


def _changes(catalogue: Catalogue) -> tuple[np.ndarray, np.ndarray]:
    """All time as one row of stays: that in `region[k]` lasts from `changes[k]` to `changes[k + 1]`."""
    changes = np.r_[-np.inf, np.unique([stay[:2] for stay in catalogue.stays])]
    return np.r_[changes, np.inf], np.r_[NOT_COVERED, catalogue.region_at(changes[1:])]


def _seconds_in(changes: np.ndarray, counted: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    if len(finite := changes[1:-1]) == 0:
        return 0 * (stop - start)
    so_far = np.r_[0, np.cumsum(np.diff(finite) * counted[1:-1])]
    return np.interp(stop, finite, so_far) - np.interp(start, finite, so_far)


def _distance(begins: np.ndarray, ends: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """From each interval to the nearest of some spans in time order; 0 if they meet, NaN if there are none."""
    ahead = np.searchsorted(ends, start)
    nearest = np.minimum(start - np.r_[-np.inf, ends][ahead], np.r_[begins, np.inf][ahead] - stop).clip(0)
    return np.where(np.isfinite(nearest), nearest, np.nan)


class Located(Result):
    rows: int
    time_columns: list[str]
    added: list[str]
    regions: dict[str, int]
    """How many rows lie in each."""
    without_time: int
    out: Path | None
    region_names: dict[str, str] = Field(exclude=True)
    all_rows: pl.DataFrame = Field(exclude=True)
    own_frame: Any = Field(default=None, exclude=True)

    @property
    def table(self) -> Any:
        """The user's table with the columns `added`. A pandas one keeps its index and its types."""
        if self.own_frame is None:
            return self.for_caller(self.all_rows)
        added = self.all_rows.select(self.added).to_pandas()
        return self.own_frame.assign(**{name: added[name].array for name in self.added})

    def summary(self) -> Summary:
        counts = [(self.region_names.get(code, code.replace("_", " ")), code, n) for code, n in self.regions.items()]
        counts += [("no time", "", self.without_time)] if self.without_time else []
        return [
            Table(f"{self.rows:,} rows, by {', '.join(self.time_columns)}", ["region", "code", "rows"], counts),
            Preview.of("table", self.all_rows.select(self.all_rows.columns[0], *self.added[:3])),
            *wrote(self.out),
        ]


class Intervals(Result):
    region: str
    intervals: int
    hours: float
    hours_in_region: float
    margin: float
    min_length: float
    removed_by_margin: int
    too_short: int
    out: Path | None = None
    region_name: str = Field(exclude=True)
    rows: pl.DataFrame = Field(exclude=True)

    @property
    def table(self) -> Any:
        return self.for_caller(self.rows)

    @property
    def regions(self) -> Any:
        """The `table`, under the name by which it serves as a list."""
        return self.table

    def summary(self) -> Summary:
        stays = self.intervals + self.removed_by_margin + self.too_short
        removed = f"The margin of {self.margin:g} min at each end removed {self.removed_by_margin:,} of {stays:,} stays"
        if self.min_length:
            removed += f", and left {self.too_short:,} more shorter than {self.min_length:g} min"
        return [
            f"{self.intervals:,} intervals in the {self.region_name}, with {self.hours:,.1f} of its "
            f"{self.hours_in_region:,.1f} hours.",
            f"{removed}.",
            Preview.of("table", self.rows),
            *wrote(self.out),
        ]
