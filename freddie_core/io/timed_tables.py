"""A table of somebody's own, with all its columns, and its times found by their titles or by how they look."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from freddie_core.clock import MICROSECONDS
from freddie_core.contracts.layouts import Layout, locate, plain_name
from freddie_core.errors import InputError
from freddie_core.io.formats import read_table
from freddie_core.io.formats.typed import as_polars
from freddie_core.io.sources import InputFile
from freddie_core.io.table import Table
from freddie_core.spelling import option

log = logging.getLogger(__name__)

ENDS = {"start": ("start", "begin"), "stop": ("stop", "end"), "time": ("",)}
# A title joins a word for the end and one for the part, either way round: `Start Time`, `t_end`, `doy_start`, `UTC`.
_PARTS = {
    "time": (
        "",
        "time",
        "times",
        "datetime",
        "timestamp",
        "utc",
        "ut",
        "timeutc",
        "utctime",
        "epoch",
        "t",
        "yyyymmddhhmmss",
    ),
    "date": ("date",),
    "year": ("year", "yr", "yyyy"),
    "doy": ("doy", "dayofyear"),
    "month": ("month",),
    "day": ("day",),
    "hour": ("hour", "hr"),
    "minute": ("minute", "min"),
    "second": ("second", "sec"),
}
_DATES = (("year", "doy"), ("year", "month", "day"))
_FORMS = (
    *((*date, "hour", "minute", *second) for second in (["second"], []) for date in _DATES),
    *(("time", *date) for date in (("date",), *_DATES)),
    ("time",),
    ("date",),
)
_STAMP = re.compile(r"\s*\d{4}[-/](\d\d[-/]\d\d|\d{3})[T /]\d?\d:\d\d[\d:.]*(Z|[+-]\d\d:?\d\d)?\s*")
_UNTITLED = ("start time", "stop time")
_KEPT = "column "
_UNDECODED = "\N{REPLACEMENT CHARACTER}"

Roles = dict[str, int]
"""The place of each role's column. The role of a time is an end and a part, like `start date`."""


@dataclass(frozen=True)
class TimedTable:
    table: Table
    """A column for each role."""
    columns: pl.DataFrame
    """All of them, under their own titles. Those of a text file are text."""

    @classmethod
    def of(cls, table: Table, part: InputFile | Any) -> "TimedTable":
        """`table` was read from `part` with a layout from `keeping_all`."""
        return cls(table, _own_columns(table) if isinstance(part, InputFile) else as_polars(part))

    def title(self, role: str) -> str:
        return self.columns.columns[self.table.layout.columns[role]]

    def time_roles(self) -> list[list[str]]:
        """Those of the start and of the stop, or of the one time."""
        found = ([role for role in self.table.layout.columns if role.startswith(f"{end} ")] for end in ENDS)
        return list(filter(None, found))

    def time_titles(self) -> list[str]:
        places = sorted({self.table.layout.columns[role] for roles in self.time_roles() for role in roles})
        return [self.columns.columns[at] or "the unnamed column" for at in places]

    def times(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The starts, and the stops if it has any: seconds with their fractions, NaN where a cell is empty."""
        start, *stop = (_seconds(self.table, roles) for roles in self.time_roles())
        return start, stop[0] if stop else None


def read_timed_table(
    part: InputFile | Any,
    named: Mapping[str, str],
    date_order: str | None,
    clock: str | None,
    expected: str,
    other_roles: Callable[[list[str], bool], Roles] | None = None,
) -> TimedTable:
    """Instants or intervals, which may be to the minute. `named` gives the column of `time`, `start` or `stop`.

    A list has `other_roles`, found in a header or a first row. A table without them may have rows with no time.
    """
    if set(named) not in (set(), {"time"}, {"start"}, {"start", "stop"}):
        raise InputError(f"{option('column')} names the time column, or both start and stop; not {', '.join(named)}")
    titled = {end: name for end, name in named.items() if not name.isdigit()}
    numbered = {f"{end} time": int(name) - 1 for end, name in named.items() if name.isdigit()}

    def read(find_times: Callable[[list[str]], tuple[Roles, bool]]) -> TimedTable:
        def recognise(cells: list[str]) -> Layout | None:
            times, is_header = find_times(cells)
            if not times:
                return None
            if other_roles:
                return keeping_all(cells, times | other_roles(cells, is_header), is_header)
            return replace(keeping_all(cells, times, is_header), time_columns=tuple(times.values()))

        wanted = f"the columns {', '.join(titled.values())}" if titled else expected
        table = read_table(part, recognise, wanted, date_order, may_be_empty=True, needs_seconds=False, clock=clock)
        return TimedTable.of(table, part)

    if titled:
        return read(lambda cells: (times_by_titles(cells, titled), True))
    if not isinstance(part, InputFile):
        first_row = _first_cells(as_polars(part))
        return read(lambda cells: (times_by_titles(cells) or _times_by_looks(first_row, numbered), True))

    above: list[list[str]] = []

    def by_titles_or_looks(cells: list[str]) -> tuple[Roles, bool]:
        above.append(cells)
        by_titles = {} if numbered else times_by_titles(cells)
        return by_titles or _times_by_looks(cells, numbered), bool(by_titles)

    found = read(by_titles_or_looks)
    # Above a row that was found by its looks there may be a header, whose titles for the times say nothing to us.
    headers = [cells for cells in above if len(cells) == found.columns.width and _may_be_titles(cells)]
    if found.table.layout.header or not headers:
        return found
    header = max(headers, key=lambda cells: len(other_roles(cells, True)) if other_roles else 0)
    places = {role: found.table.layout.columns[role] for roles in found.time_roles() for role in roles}
    return read(lambda cells: (places if cells == header else {}, True))


def keeping_all(cells: list[str], roles: Roles, is_header: bool = True) -> Layout:
    return Layout(roles | {f"{_KEPT}{at + 1}": at for at in range(len(cells))}, is_header)


def times_by_titles(cells: list[str], named: Mapping[str, str] | None = None) -> Roles:
    """Intervals if the table has both ends, and else instants."""
    start, stop, instant = (_columns_of(end, cells, named or {}) for end in ENDS)
    if start and stop:
        return start | stop
    if named:
        return (start or instant) if len(named) == 1 else {}
    return instant if "time time" in instant else start or instant


def _columns_of(end: str, cells: list[str], named: Mapping[str, str]) -> Roles:
    def spellings(part: str) -> list[str]:
        pairs = [(word, name) for name in _PARTS[part] for word in ENDS[end] if word or name]
        return [title for word, name in pairs for title in (word + name, name + word)]

    if not named:
        found = locate(cells, {part: spellings(part) for part in _PARTS})
    elif end in named and (found := locate(cells, {"time": [plain_name(named[end])]})):
        found |= locate(cells, {"date": spellings("date")})
    else:
        return {}
    if "time" in found:  # one date may serve both ends
        found = locate(cells, {"date": _PARTS["date"]}) | found
    form = next((form for form in _FORMS if found.keys() >= set(form)), ())
    return {f"{end} {part}": found[part] for part in form}


def _times_by_looks(row: list[str], numbered: Roles) -> Roles:
    stamps = [at for at, cell in enumerate(row) if _STAMP.fullmatch(cell)]
    if numbered:
        return numbered if set(numbered.values()) <= set(stamps) else {}
    if len(stamps) > len(_UNTITLED):
        raise InputError(f"{len(stamps)} columns hold times; name one, or start and stop, with {option('column')}")
    return dict(zip(_UNTITLED, stamps, strict=False))


def _may_be_titles(cells: list[str]) -> bool:
    """Not a row, a title followed by empty cells, or a remark like `Name: mine`. An index may have no title."""
    return all(cells[1:]) and not any(_STAMP.fullmatch(cell) or re.search(r":(\s|$)", cell) for cell in cells)


def _first_cells(frame: pl.DataFrame) -> list[str]:
    return [str(column.drop_nulls().first()) if column.dtype in (pl.String, pl.Datetime) else "" for column in frame]


def _seconds(table: Table, roles: list[str]) -> np.ndarray:
    if roles[-1].endswith("minute"):
        frame, stated = table.frame.with_columns(second=0.0), {**table.stated, "second": table.stated[roles[-1]]}
        table, roles = replace(table, frame=frame, stated=stated), [*roles, "second"]
    if roles[-1].endswith("second"):
        return table.times(*roles) / MICROSECONDS
    role, *date = roles
    text = table.text(role)
    stamps = table.stamps(role, *date) if text.str.contains(r"^(\d\d?:|$)").all() else table.stamps(role)
    if text.str.contains(r"^([^:]*[-/][^:]*|)$").all() and not stamps.empty.all():
        table.refuse(~stamps.empty, role, "is a date with no time of day")
    return np.where(stamps.empty, np.nan, table.in_range(stamps, role) / MICROSECONDS)


def _own_columns(table: Table) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for place, role in enumerate((role for role in table.frame.columns if role.startswith(_KEPT)), 1):
        title, column = table.titles[role].removeprefix("(unnamed)"), table.frame[role]
        if column.dtype == pl.String and column.str.contains(_UNDECODED).any():
            cause = f"has letters that are not UTF-8, which become {_UNDECODED}; save the table as UTF-8"
            log.warning("%s: column %s %s", table.source, table.titles[role], cause)
        columns[f"{title} ({place})" if title in columns else title] = column
    return pl.DataFrame(columns)
