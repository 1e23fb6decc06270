"""What every format yields: columns with the facts that the file states, and rows whose errors name their line."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import polars as pl

from freddie_core.clock import EARLIEST, FIRST_YEAR, LAST_YEAR, LATEST, MICROSECONDS
from freddie_core.contracts.layouts import Layout, plain_name
from freddie_core.errors import InputError
from freddie_core.io.sources import OtherKindOfFile
from freddie_core.io.times import SINCE, TimeError, TimeReader, Times, from_parts, in_utc, stated_count

MOST_COLUMNS = 10_000
_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"  # how spreadsheets and pandas write a bare date
_NO_VALUE = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--"]

# The names that ISTP, CF, CEF, PDS, HAPI, AMDA, astropy and people give each fact, as `plain_name` has them.
_KEYS = {
    "unit": "units unit",
    "frame": "coordinatesystem coordinatesystemname coordinatessystem coordinatesystemid coordsys referenceframe frame",
    "fill": "fillval fillvalue fill missingvalue missingconstant invalidconstant nullconstant null",
    "lowest": "validmin validminimum",
    "highest": "validmax validmaximum",
    "label": "labels vectorcomponents label1 label components representation1",
    "about": "fieldnam catdesc lablaxis longname standardname description dictkey name shortname",
    "notes": "varnotes comment",
    "title": "coordinates title description logicalsource logicalsourcedescription",
    "clock": "timesystem timesys timescale timeformat timeunit timeunits timezone clock time epoch",
    "stamp": "timestamplocation binlocation stamp timestamp timestamps timetag timetags",
    "spacecraft": "spacecraft sourcename observatory instrumenthostname platform satellite probe",
    "version": "dataversion versionnumber productversionid productversion datasetversion version",
    "planet": "planet targetname target body",
}


@dataclass(frozen=True)
class Column:
    """The components of a vector variable `B` are the columns `B[0]`, `B[1]` and `B[2]`."""

    name: str
    unit: str = ""
    """For a time also its format, zone, origin and time scale."""
    frame: str = ""
    label: str = ""
    """A second name, such as a component's."""
    about: str = ""
    """Prose, which may name a frame. Its first paragraphs are the most particular to this column."""
    fills: tuple[float, ...] = ()
    valid: tuple[float, float] = (-math.inf, math.inf)
    is_time: bool = False
    """Whether the format itself marks it as the time."""
    stamp: str = ""
    """Of a time, where in the interval of a mean it lies: in words, or as a fraction of that interval."""
    interval: float | None = None
    """Seconds; None if that is the cadence."""


Facts = Mapping[str, Any]
"""Attributes by their `plain_name`."""


def as_facts(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    return {plain_name(str(key)): value for key, value in attributes.items()}


def stated(facts: Facts, fact: str, component: int = 0) -> list[str]:
    """What they say of it under any of its names, once for a variable or once for each component."""
    values = (_of_component(facts[key], component) for key in _KEYS[fact].split() if key in facts)
    return [value for value in values if value] or [""]


def _of_component(value: Any, at: int) -> str:
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    if isinstance(value, list | tuple):
        value = value[0] if len(value) == 1 else value[at] if at < len(value) else None
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def numbers_in(texts: Sequence[str]) -> list[float]:
    """The number that each begins with, if any."""
    found = (re.match(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(?![-:\d])", text) for text in texts)
    return [float(number[0]) for number in found if number]


def valid_range(facts: Facts, component: int = 0) -> tuple[float, float]:
    both = facts.get("validrange", [])
    both = numbers_in(re.findall(r"[-+.\d][-+.\deE]*", both) if isinstance(both, str) else list(map(str, both)))
    lowest = numbers_in(stated(facts, "lowest", component)) or both[:1] or [-math.inf]
    highest = numbers_in(stated(facts, "highest", component)) or both[1:] or [math.inf]
    # Writers leave both at zero where they mean no limit.
    return (lowest[0], highest[0]) if lowest[0] < highest[0] else (-math.inf, math.inf)


def described(name: str, size: int | None, attributes: Mapping[Any, Any], of_file: Facts) -> list[Column]:
    """A variable's columns; a `size` of None is a single value. The file's facts may give the frame."""
    if size is not None and not 0 <= size <= MOST_COLUMNS:
        raise InputError(f"{name} has more components than the limit of {MOST_COLUMNS:,}")
    own = as_facts(attributes)
    for key in ("units", "unit", "components"):
        if isinstance(own.get(key), str) and own[key].count(",") + 1 == size:
            own[key] = own[key].split(",")
    frame = stated(of_file, "frame")[0]
    codes = zip(np.ravel(own.get("flagvalues", [])).tolist(), str(own.get("flagmeanings", "")).split(), strict=False)
    meanings = [f"{code} = {meaning}" for code, meaning in codes]

    def prose(at: int) -> str:
        nearest = [*stated(own, "about", at), frame and f"frame: {frame}"]
        return "\n".join(map("; ".join, [nearest, stated(own, "notes", at) + meanings, stated(of_file, "title")]))

    return [
        Column(
            name if size is None else f"{name}[{at}]",
            unit=stated(own, "unit", at)[0],
            frame=stated(own, "frame", at)[0],
            label=stated(own, "label", at)[0],
            about=prose(at),
            fills=tuple(numbers_in(stated(own, "fill", at))),
            valid=valid_range(own, at),
            stamp=stated(own, "stamp")[0],
        )
        for at in range(1 if size is None else size)
    ]


def as_time(column: Column, attributes: Mapping[Any, Any], before: float = 0, after: float = 0) -> Column:
    """With the origin and scale that its attributes give, and the seconds that a mean reaches either way."""
    own = as_facts(attributes)
    origin = f" since {own['timebase']}" if "timebase" in own and not stated_count(column.unit, strict=False) else ""
    origin = re.sub(r"\s*\(.*", "", origin) if re.search(r"\d{4}", origin) else ""
    unit = " ; ".join(filter(None, [(column.unit or "s" * bool(origin)) + origin, *stated(own, "clock")]))
    column = replace(column, unit=unit, is_time=True, fills=(), valid=(-math.inf, math.inf))
    if before + after > 0:
        return replace(column, stamp=str(before / (before + after)), interval=before + after)
    return column


def listed(columns: Sequence[Column], most: int = 20) -> str:
    names = list(dict.fromkeys(column.name.strip().partition("[")[0].strip()[:40] or "(unnamed)" for column in columns))
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


@dataclass(frozen=True)
class Wanted:
    """The table that a caller looks for, in whichever format."""

    recognise: Callable[[list[Column]], Layout | None]
    expected: str
    """It in words, for the message if there is none."""
    clock: TimeReader
    short_rows: bool = False
    """Whether a row may leave off its last cells, as typed ones do."""

    def layout(self, source: str, columns: list[Column]) -> Layout:
        """For columns that are known to be the table's."""
        try:
            layout = self.recognise(columns)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        if layout is None or not layout.header:
            raise OtherKindOfFile(f"{source}: expected {self.expected}; found the columns {listed(columns)}")
        return layout


def _without_thousands_marks(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Only where decimals follow, since 4,567 alone could be either."""
    marks, point = (r"[.'\s]", ",") if decimal_comma else (r"[,'\s]", r"\.")
    grouped = text.str.contains(rf"^[-+]?\d{{1,3}}({marks}\d{{3}})+{point}\d+$")
    return text.str.replace_all(marks, "").zip_with(grouped, text) if grouped.any() else text


@dataclass(frozen=True)
class Table:
    source: str
    frame: pl.DataFrame
    """One column a role."""
    lines: np.ndarray
    stated: Mapping[str, Column]
    clock: TimeReader
    layout: Layout
    facts: Facts = field(default_factory=dict)
    """What is stated of the whole file."""
    decimal_comma: bool = False
    row_word: str = "line"
    mended: list[tuple[str, int, str]] = field(default_factory=list)

    @property
    def titles(self) -> dict[str, str]:
        return {role: column.name.strip() or "(unnamed)" for role, column in self.stated.items()}

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.frame.columns

    def where(self, kept: np.ndarray) -> "Table":
        return replace(self, frame=self.frame.filter(kept), lines=self.lines[kept])

    def without_empty_rows(self) -> "Table":
        if any(column.dtype != pl.String and not column.has_nulls() for column in self.frame):
            return self
        filled = [
            column.str.contains(r"\S").fill_null(False) if column.dtype == pl.String else column.is_not_null()
            for column in self.frame
        ]
        return self.where(np.any([column.to_numpy() for column in filled], axis=0))

    def fail(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.source}, {self.row_word} {self.lines[row]}: {cause}")

    def refuse(self, bad: np.ndarray, role: str, cause: str) -> None:
        """Fail at the first bad row, quoting its cell."""
        if bad.any():
            row = int(bad.argmax())
            cell = self.frame[role][row]
            shown = "an empty cell" if cell is None or cell == "" else repr(str(cell)[:40])
            self.fail(row, f"{shown} in column {self.titles[role]} {cause}")

    def note_mended(self, rows: np.ndarray, what: str) -> None:
        self.mended.extend((self.source, int(line), what) for line in self.lines[rows])

    def text(self, role: str) -> pl.Series:
        return self.frame[role].cast(pl.String).fill_null("").str.strip_chars()

    def choices(self, role: str, meanings: Mapping[str, int], ignoring: str = "^$") -> np.ndarray:
        lowered = {name.lower(): value for name, value in meanings.items()}
        words = self.text(role).str.replace(ignoring, "").str.to_lowercase()
        values = words.replace_strict(lowered, default=None, return_dtype=pl.Int64)
        self.refuse(values.is_null().to_numpy(), role, f"is not one of {', '.join(list(meanings)[:12])}")
        return values.to_numpy()

    def numbers(self, role: str, required: bool = False) -> np.ndarray:
        """NaN where a cell is empty, holds a stated fill value or lies outside the stated range."""
        column, (lowest, highest) = self.frame[role], self.stated[role].valid
        if not column.dtype.is_numeric():
            text = self.text(role).str.replace("\N{MINUS SIGN}", "-", literal=True)
            text = _without_thousands_marks(text, self.decimal_comma)
            if self.decimal_comma:
                self.refuse(text.str.contains(".", literal=True).to_numpy(), role, "mixes points and commas")
                text = text.str.replace(",", ".", literal=True)
            column = text.cast(pl.Float64, strict=False)
            if column.has_nulls():
                bad = column.is_null() & ~text.str.to_lowercase().is_in(_NO_VALUE)
                self.refuse(bad.to_numpy(), role, "is not a plain number")
        values = (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
        for fill in self.stated[role].fills:
            # A fill that was stated in 64 bits may have been written in 32.
            values = np.where(np.isclose(values, fill, rtol=1e-7, atol=0), np.nan, values)
        if lowest > -math.inf or highest < math.inf:
            values = np.where((values < lowest) | (values > highest), np.nan, values)
        if required:
            self.refuse(~np.isfinite(values), role, "is not a number")
        return values

    def stamps(self, role: str, *date_roles: str) -> Times:
        """Times from one column; or from one of times of day, and the date or its year, month and day."""
        column = self.frame[role]
        if date_roles:
            parts = [self.text(part).str.replace(_MIDNIGHT, "") for part in date_roles]
            column = pl.select(pl.concat_str(parts, separator="-")).to_series() + " " + self.text(role)
            column = column.set(self.text(role) == "", "")  # the date alone would be read as midnight
        try:
            return self.clock.read(column, self.decimal_comma, self._time_label(*date_roles, role))
        except TimeError as error:
            if str(column[error.row]).strip() in self.titles.values():
                self.fail(error.row, "a second header begins another table; give each a file of its own")
            self.fail(error.row, f"{str(column[error.row])[:40]!r} in column {self.titles[role]} {error}")

    def stamps_from(self, *roles: str) -> Times:
        """Times from columns of year, day of year (or month and day), hour, minute and perhaps second."""
        parts = [self.numbers(role, required=True) if role in self else np.zeros(len(self)) for role in roles]
        try:
            return in_utc(from_parts(*parts), self._time_label(*filter(self.__contains__, roles)))
        except TimeError as error:
            self.fail(error.row, f"the date or time {error}")

    def _time_label(self, *roles: str) -> str:
        """What the columns say of their clock goes before what the file says."""
        columns = [self.stated[role] for role in roles]
        own = " ; ".join(f"{column.name} ; {column.unit}" for column in columns)
        keys = [*_KEYS["clock"].split(), *(plain_name(column.name) for column in columns)]
        # An entry like `Time: 12:00 CET` says when the file was made.
        of_file = [f"{key}: {self.facts[key]}" for key in keys if not str(self.facts.get(key, 0))[:1].isdigit()]
        is_count = len(roles) == 1 and not self.frame[roles[0]].head(9).cast(pl.String).str.contains(":").any()
        if not is_count or stated_count(own, strict=False):
            of_file = [text for text in of_file if not SINCE.search(text)]
        if "utc" in own.lower():
            of_file = [text for text in of_file if is_count and stated_count(text, strict=False)]
        return re.sub(r"(?i)(converted|derived) from \w+", "", " ; ".join([own, *of_file]))

    def times(self, *roles: str) -> np.ndarray:
        """Microseconds since 1970, from one column or from the parts of a date. Every row must have one."""
        stamps = self.stamps(roles[0]) if len(roles) == 1 else self.stamps_from(*roles)
        self.refuse(stamps.empty, roles[0], "is not a time")
        return self.in_range(stamps, roles[0])

    def seconds(self, *roles: str, required: bool = True) -> np.ndarray:
        if required:
            return self.times(*roles) / MICROSECONDS
        stamps = self.stamps(*roles)
        return np.where(stamps.empty, np.nan, self.in_range(stamps, roles[0]) / MICROSECONDS)

    def in_range(self, stamps: Times, role: str) -> np.ndarray:
        seconds = stamps.microseconds // MICROSECONDS
        outside = ~stamps.empty & ((seconds < EARLIEST) | (seconds >= LATEST))
        self.refuse(outside, role, f"is outside {FIRST_YEAR} to {LAST_YEAR}")
        return stamps.microseconds

    def span_order(self, start: np.ndarray, stop: np.ndarray, slack: int = 0) -> np.ndarray:
        """The rows in time order, after checking that each runs forward and none overlaps another."""
        if (backwards := stop < start).any():
            self.fail(int(backwards.argmax()), "the stop comes before the start")
        order = np.lexsort((stop, start))
        overlaps = start[order][1:] < stop[order][:-1] - slack
        for at in np.flatnonzero(overlaps).tolist():
            earlier, later = int(order[at]), int(order[at + 1])
            if self.frame.row(earlier) != self.frame.row(later):
                self.fail(later, f"overlaps line {self.lines[earlier]}")
        return order[np.r_[True, ~overlaps][: len(order)]]
