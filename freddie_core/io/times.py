"""Dates, times and counts as people and programs write them, in UTC. What could mean two things is refused."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from freddie_core.clock import DAY, EARLIEST, LATEST, MICROSECONDS
from freddie_core.errors import InputError
from freddie_core.spelling import option

JULIAN_DATE_OF_1970 = 2_440_587.5
_EXAMPLE = "write it like 2011-04-18T04:43:10"


class Times(NamedTuple):
    microseconds: np.ndarray
    empty: np.ndarray
    leap: np.ndarray
    """Rows within a leap second, 23:59:60, which counted seconds have no room for."""


class TimeError(Exception):
    def __init__(self, bad: np.ndarray, cause: str) -> None:
        super().__init__(cause)
        self.row = int(bad.argmax())


def _check(bad: np.ndarray, cause: str) -> None:
    if bad.any():
        raise TimeError(bad, cause)


def _times(microseconds: np.ndarray, empty: np.ndarray | None = None) -> Times:
    nowhere = np.zeros(len(microseconds), bool)
    return Times(microseconds, nowhere if empty is None else empty, nowhere)


class TimeReader:
    """Reads the time columns of one file, and remembers its order of day and month once a row has shown it.

    Spreadsheets drop the seconds. In a `sampled` series that shows as repeats, so a row a minute needs none.
    """

    def __init__(
        self, date_order: str | None = None, needs_seconds: bool = True, sampled: bool = False, clock: str | None = None
    ) -> None:
        if date_order not in (None, *_DATE_FORMATS):
            raise InputError(f"unknown date order {date_order!r}; choose from: {', '.join(_DATE_FORMATS)}")
        try:
            if clock is not None and not stated_count(clock):
                raise ValueError("choose from unix, gps, mjd, jd, excel, or say it like 'seconds since 1979-01-01'")
        except ValueError as error:
            raise InputError(f"{option('clock', clock)}: {error}") from error
        self._order, self._clock = date_order, clock or ""
        self._needs_seconds, self._sampled = needs_seconds, sampled

    def read(self, column: pl.Series, decimal_comma: bool = False, label: str = "") -> Times:
        """`label` is all that the file says of the column: its name, unit, zone and time scale."""
        if isinstance(column.dtype, pl.Datetime):
            moments = column.to_numpy().astype("datetime64[us]", copy=False)
            empty = np.isnat(moments) if column.has_nulls() else None
            times = _times(
                moments.view(np.int64) if empty is None else np.where(empty, 0, moments.view(np.int64)), empty
            )
            return times if column.dtype.time_zone and not time_scale(label) else in_utc(times, label)
        if not len(column):
            return _times(np.arange(0))
        if column.dtype.is_numeric() and (stated_count(label, strict=False) or not _UNMARKED.match(str(column[0]))):
            return self._from_numbers(column.cast(pl.Float64).to_numpy(), label)
        text = column.cast(pl.String).fill_null("")
        self._order = next((order for order, form in _ORDERS.items() if re.search(form, label.lower())), self._order)
        if alike := self._all_alike(text):
            return alike if text[0].endswith("Z") and not time_scale(label) else in_utc(alike, label)

        text = text.str.strip_chars().str.to_lowercase()
        if not stated_count(label, strict=False):
            text = text.str.replace(_UNMARKED.pattern, "$1-$2-$3 $4:$5:$6$7")
        empty = text.is_in(["", "nat", "nan"]).to_numpy()
        numbers = (text.str.replace(",", ".") if decimal_comma else text).cast(pl.Float64, strict=False)
        if not empty.all() and not numbers.filter(~empty).has_nulls():
            return self._from_numbers(numbers.to_numpy(), label)
        return self._from_text(text, empty, label)

    def _all_alike(self, text: pl.Series) -> Times | None:
        """The quick way through what a program wrote. None leaves it to the slow one, which names a bad line."""
        first = text[0]
        if not (clock := _PLAIN_CLOCK.search(first)) or text.str.contains(":60", literal=True).any():
            return None
        form = "%H:%M:%S" + "%.f" * bool(clock[1]) + clock[2]
        of_day = text.str.slice(clock.start()).str.to_time(form, strict=False, cache=False)
        if of_day.has_nulls():
            return None
        dates = text.str.head(clock.start() - 1).rle().struct.unnest()
        try:
            days = self._days(dates["value"].str.to_lowercase())
        except TimeError:
            return None
        return _times(np.repeat(days * DAY * MICROSECONDS, dates["len"]) + of_day.to_physical().to_numpy() // 1_000)

    def _from_text(self, text: pl.Series, empty: np.ndarray, label: str) -> Times:
        parts = text.str.extract_groups(_DATE_AND_TIME).struct.unnest()
        _check(parts["date"].is_null().to_numpy() & ~empty, f"is not a date and time; {_EXAMPLE}")
        no_seconds = self._needs_seconds and parts["second"].is_null().all()
        if no_seconds and not (self._sampled and text.filter(~empty).is_unique().all()):
            _check(~empty, "has no seconds, like the rest of its column; save the times with their seconds")
        hour, minute, second, zone_hour, zone_minute = (
            parts[name].str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0).to_numpy()
            for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
        )
        half, sign = (parts[name].fill_null("").to_numpy() for name in ("half", "sign"))
        hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
        _check((minute > 59) | (second >= 61), "has no such time of day")
        times = _on_days(self._days(parts["date"]), hour, minute, second)
        ahead = np.where(sign == "-", -60, 60) * (zone_hour * 60 + zone_minute).astype(np.int64)
        times = Times(times.microseconds - ahead * MICROSECONDS, empty, times.leap)
        return times if text.str.contains(_OWN_ZONE).any() and not time_scale(label) else in_utc(times, label)

    def _days(self, dates: pl.Series) -> np.ndarray:
        """Since 1970, by the one order of day, month and year that serves them all."""
        dates = dates.str.replace_all(r"([a-z]{3})[a-z]*", "$1").str.replace_all(r"[^a-z\d]+", "-")
        written = dates.is_not_null().to_numpy()
        days = _parsed(dates, _EVIDENT_DATES)
        if (doubtful := written & np.isnan(days)).any():
            readings = {order: _parsed(dates, _EVIDENT_DATES + formats) for order, formats in _DATE_FORMATS.items()}
            unread = {order: written & np.isnan(reading) for order, reading in readings.items()}
            orders = [order for order in readings if not unread[order].any()]
            # That a file's short years come first says nothing of another file's long ones, which come last.
            if self._order and (self._order != "ymd" or "ymd" in orders):
                orders = [self._order]
            order = (orders or sorted(readings, key=lambda order: unread[order].sum()))[0]
            _check(unread[order], f"has no such day, or is not a date like the others; {_EXAMPLE}")
            if len(orders) > 1 and "ymd" in orders:
                _refuse_year_in_doubt(dates, doubtful)
                orders.remove("ymd")
            fix = f"write the year first, or give {option('date_order', 'dmy')} or mdy"
            _check(written & (readings[order] != readings[orders[-1]]), f"could have its day and month swapped; {fix}")
            days, self._order = readings[order], order if len(orders) == 1 else self._order
        return np.nan_to_num(days).astype(np.int64)

    def _from_numbers(self, numbers: np.ndarray, label: str) -> Times:
        empty = np.isnan(numbers)
        if empty.all():
            return _times(np.zeros(len(numbers), np.int64), empty)
        usual = float(np.median(numbers[~empty]))
        numbers = np.where(empty, usual, numbers)
        try:
            label = label if stated_count(label, usual) else f"{self._clock} ; {label}"
            count = stated_count(label, usual)
        except ValueError as error:
            raise TimeError(~empty, str(error)) from error
        if count is None:
            raise TimeError(~empty, f"is a bare number; say what it counts with {_likely_clocks(usual)}")
        step, origin = count
        decimals = next((n for n in range(9) if np.array_equal(numbers.round(n), numbers)), 9) if step == DAY else 9
        if decimals < 5:
            _check(~empty, "is a count of days rounded to more than a second; save the times as text")
        # A fill becomes a date far outside those that are read. Large counts hold no microseconds.
        seconds = np.round((numbers * step + origin).clip(0, 2 * LATEST), 3 if decimals == 9 else 0)
        return in_utc(_times(np.round(seconds * 1e3).astype(np.int64) * 1_000, empty), label, counted=True)


def parse_time(text: str, date_order: str | None = None) -> int:
    """One time that a user typed, in seconds. A bare date means its midnight."""
    try:
        times = TimeReader(date_order, needs_seconds=False).read(pl.Series([text]))
        _check(times.empty, "is not a date")
    except TimeError as error:
        raise InputError(f"{text!r} {error}") from error
    return int(times.microseconds[0]) // MICROSECONDS


# Dates and times of day

_ORDERS = {"dmy": r"dd[-/._]mm[-/._]yy", "mdy": r"mm[-/._]dd[-/._]yy", "ymd": r"yy[-/._]mm[-/._]dd"}
_EVIDENT_DATES = ("%Y-%m-%d", "%Y-%b-%d", "%Y-%j", "%d-%b-%Y", "%b-%d-%Y", "%b-%d-%y")
_DATE_FORMATS = {
    "dmy": ("%d-%m-%y", "%d-%m-%Y", "%d-%b-%y"),
    "mdy": ("%m-%d-%y", "%m-%d-%Y", "%d-%b-%y"),
    "ymd": ("%y-%m-%d", "%y-%b-%d"),
}
_PLAIN_CLOCK = re.compile(r"(?<=[T :])\d\d:\d\d:\d\d(\.\d{1,9})?(Z?)$")
_UNMARKED = re.compile(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[t_ ]?([0-2]\d)([0-5]\d)([0-6]\d)(\D|$)")
_DATE_AND_TIME = (
    r"^(?<date>\d{4}[-/ :]\d{3}|(?:\d{1,4}|[a-z]{3,9})[-/. ]+(?:\d\d?|[a-z]{3,9})[-/., ]+\d{1,4})"
    r"(?:\s*[t\s/,:_]\s*(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d?(?:[.,]\d+)?)(?:\.\d{3})*)?\s*(?<half>am|pm)?)?"
    r"\s*(?:z|utc|ut|gmt)?\s*(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
).replace(r"\d", "[0-9]")
_OWN_ZONE = r":\d\d[\d.,]*\s*([ap]m\s*)?(z|ut|gmt|[+-]\d)"


def _parsed(dates: pl.Series, formats: tuple[str, ...]) -> np.ndarray:
    """Days since 1970 by the first format that fits, or NaN."""
    readings = (pl.lit(dates).str.to_date(form, strict=False) for form in formats)
    # %Y would take 13 for the year 13.
    days = pl.select(pl.coalesce(pl.when(day.dt.year() > 999).then(day) for day in readings)).to_series()
    return days.to_physical().cast(pl.Float64).to_numpy()


def _refuse_year_in_doubt(dates: pl.Series, doubtful: np.ndarray) -> None:
    """`28-Dec-13` is how spreadsheets write a date. And a number that moves, where the last hardly does, is no year."""
    first, middle, last = dates.filter(doubtful).str.split_exact("-", 2).struct.unnest()
    past = (last.cast(pl.Int64, strict=False) <= datetime.now(UTC).year % 100).all()
    if not (past and middle.str.contains("[a-z]").all()) and first.n_unique() < 2 * last.n_unique():
        fix = f"write the year in full, or give {option('date_order', 'ymd')}, dmy or mdy"
        _check(doubtful, f"is ambiguous: it could begin or end with its year; {fix}")


def from_parts(year: np.ndarray, *rest: np.ndarray) -> Times:
    """From year, day of year (or month and day), hour, minute and second. Seconds may run past 0 to 60."""
    *date, hour, minute, second = rest
    whole = np.array([year, *date, hour, minute])
    _check((whole % 1 != 0).any(0) | (whole < 0).any(0) | (year > 9_999), "has a part that is not a whole number")
    first = (year - 1970).astype(np.int64).astype("datetime64[Y]")
    if len(date) == 2:
        _check((date[0] < 1) | (date[0] > 12), "has no such month")
        first = first.astype("datetime64[M]") + (date[0] - 1).astype(np.int64)
    days, limit = (period.astype("datetime64[D]").astype(np.int64) for period in (first, first + 1))
    _check((date[-1] < 1) | (days + date[-1] > limit), "has no such day")
    return _on_days(days + date[-1] - 1, hour, minute, second)


def _on_days(days: np.ndarray, hour: np.ndarray, minute: np.ndarray, second: np.ndarray) -> Times:
    _check((hour > 24) | (minute > 60) | (np.abs(second) > 120), "has no such time of day")
    minutes = (days * 1_440 + hour * 60 + minute).astype(np.int64)
    microseconds = minutes * 60 * MICROSECONDS + np.round(second * MICROSECONDS).astype(np.int64)
    return _times(microseconds)._replace(leap=(hour == 23) & (minute == 59) & (second >= 60))


# Counts


class Count(NamedTuple):
    """Times as a number of steps from an origin, both in seconds."""

    step: float
    origin: float


_J2000, _GPS_ORIGIN, _YEAR_0 = 946_728_000, 315_964_800, -62_167_219_200
_NAMED_COUNTS = {
    r"mjd[ _]?2(000|k)": Count(DAY, _J2000 - DAY // 2),
    r"mjd|modified[ _]julian": Count(DAY, -40_587 * DAY),
    r"jd|julian[ _]?da\w+": Count(DAY, -JULIAN_DATE_OF_1970 * DAY),
    r"tt2000": Count(1e-9, _J2000),
    r"cdf[ _]?epoch": Count(1e-3, _YEAR_0),
    r"excel|spreadsheet": Count(DAY, -25_569 * DAY),
    r"gps(time|sec\w*)?(?![ _]week)": Count(1, _GPS_ORIGIN),
    r"et|ephemeris[ _]time|j2000[ _]sec\w*": Count(1, _J2000),
}
_NAMED_ORIGINS = {"j2000": _J2000, "gps": _GPS_ORIGIN, "unix": 0, "posix": 0}
_STEPS = {
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["h", "hr", "hour"], 3_600),
    **dict.fromkeys(["min", "minute"], 60),
    **dict.fromkeys(["", "sec", "second"], 1),
    **dict.fromkeys(["m", "msec", "millisec", "millisecond"], 1e-3),
    **dict.fromkeys(["u", "usec", "microsecond"], 1e-6),
    **dict.fromkeys(["n", "nsec", "nanosecond"], 1e-9),
}
SINCE = re.compile(
    rf"(?<![a-z])(?P<step>{'|'.join(filter(None, _STEPS))}|s)s?[ _](?:\(\w+\) |elapsed )?(?:since|from|past|after)[ _]"
    r"(?:the )?(?P<origin>j2000|gps|unix|posix|(?=\d|jan)[^;()\[\]]*)",
    re.IGNORECASE,
)
_DATE_OF_ORIGIN = re.compile(
    r"(?P<date>\d{4}(?:[-/._]\d\d?[-/._]\d\d?|-\d{3}|(?![-/._ ]?\d| [a-z]{3} \d))"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{4}|[a-z]{3,9} \d\d?,? \d{4})"
    r"(?:,?[ t_](?P<hour>\d\d?)(?::(?P<minute>\d\d?))?(?::(?P<second>\d\d?(?:\.\d*)?))?)?"
    r" ?(?P<utc>z|utc)? ?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)


def seconds_in(unit: str) -> float:
    """Zero if it is no unit of time."""
    return _STEPS.get(unit.strip().lower().removesuffix("s"), 0) if unit.strip() else 0


def stated_count(label: str, usual: float = 0, strict: bool = True) -> Count | None:
    """From CF's `seconds since 1970-01-01`, or a count's name. `usual` is one of the numbers."""
    label = label.lower()
    if since := SINCE.search(label):
        origin = _origin(since["origin"], time_scale(label))
        if origin is not None:
            return Count(seconds_in(since["step"]), origin)
    if since or " since " in label:
        if strict:
            raise ValueError("counts from no known unit and date; write it like seconds since 1970-01-01")
        return None
    # AMDA's times of the form YYYYDDDhhmmssmmm would pass for microseconds.
    if _has_word(label, r"unix\w*|posix\w*") and not 1.97e15 < usual < 2.1e15:
        # Seconds, or thousandths of them down to nanoseconds: only one gives a date of the space age.
        return Count(next((step for step in (1, 1e-3, 1e-6) if usual * step < LATEST), 1e-9), 0)
    if _has_word(label, r"epoch\d*") and EARLIEST <= usual / 1e3 + _YEAR_0 < LATEST:
        return Count(1e-3, _YEAR_0)
    return next((count for name, count in _NAMED_COUNTS.items() if _has_word(label, name)), None)


def _origin(text: str, scale: str) -> float | None:
    """In seconds since 1970 of that time scale."""
    if text in _NAMED_ORIGINS or not (found := _DATE_OF_ORIGIN.match(text)):
        return _NAMED_ORIGINS.get(text)
    hour, minute, second, zone_hour, zone_minute = (
        float(found[part] or 0) for part in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    date = found["date"].replace("_", "-") + "-01-01" * found["date"].isdigit()
    try:
        midnight = int(np.datetime64(date, "s").astype(np.int64)) if date < "1" else parse_time(date)
    except (InputError, ValueError):
        return None
    ahead = (zone_hour * 60 + zone_minute) * (-60 if found["sign"] == "-" else 60)
    origin = midnight + hour * 3_600 + minute * 60 + second - ahead
    if scale and found["utc"]:
        starts, leaps = _leap_seconds()
        origin += leaps[np.searchsorted(starts, origin, "right")] + _AHEAD_OF_TAI[scale]
    return origin


def _likely_clocks(usual: float) -> str:
    clocks = {name: stated_count(name, usual) for name in ("unix", "gps", "mjd", "jd", "excel")}
    dates = {name: usual * count.step + count.origin for name, count in clocks.items() if count}
    likely = [
        f"{option('clock', name)} (for the year {np.datetime64(int(time), 's').astype('M8[Y]')})"
        for name, time in dates.items()
        if EARLIEST <= time < LATEST and (name != "gps" or usual > 1e7)
    ]
    return " or ".join([*likely, option("clock", "UNIT since DATE")])


# Zones and time scales

_OFFSET = re.compile(r"(?:(?:utc|gmt|ut)[ _]?|[(\[] ?|zone\s*[:=]\s*)([+-]) ?(\d\d?)(?::?(\d\d)|(\.\d+))?h?(?![\d:])")
# A zone's abbreviation is used loosely: many write CET all summer. ET may be eastern time or ephemeris time.
_UNCONVERTED = (
    r"local|[cew]es?t|me[sz]z?|bst|msk|[ecmp][sd]t|[ijkh]st|ae[sd]t|tc[bg]|et|cxcsec"
    r"|(?:africa|america|asia|australia|europe|pacific|us)/[a-z_]+"
)
_SCALE_NAMES = {
    "gps": r"gps(time|sec\w*|t)?",
    "tai": r"tai|atomic[ _]time",
    "tt": r"tt|tdt|tdb|terrestrial[ _](dynamical[ _])?time|barycentric[ _]dynamical|ephemeris[ _]time",
}
_COUNTED_IN_TT = r"tt2000|et|j2000"
_AHEAD_OF_TAI = {"gps": -19.0, "tai": 0.0, "tt": 32.184}  # TDB stays within 2 ms of TT


def _has_word(label: str, pattern: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-z])(?:{pattern})(?![a-z\d])", label)


def time_scale(label: str) -> str:
    """Empty for UTC."""
    return next((scale for scale, names in _SCALE_NAMES.items() if _has_word(label.lower(), names)), "")


def in_utc(times: Times, label: str, counted: bool = False) -> Times:
    """From the zone or the time scale that the label names."""
    label = label.lower().replace("\N{MINUS SIGN}", "-")
    # The zone of a count's origin is already in that origin.
    beside_origin = SINCE.sub("", label)
    if offset := _OFFSET.search(beside_origin):
        sign, hours, minutes, fraction = offset.groups()
        ahead = int(f"{sign}1") * round(float(hours + (fraction or "")) * 3_600 + int(minutes or 0) * 60)
        return times._replace(microseconds=times.microseconds - ahead * MICROSECONDS)
    says_utc = _has_word(beside_origin, "utc") and not (counted and "tt2000" in label)
    scale = time_scale(label) if counted or not says_utc else ""
    if scale := scale or "tt" * bool(counted and not says_utc and _has_word(label, _COUNTED_IN_TT)):
        atomic = times.microseconds - round(_AHEAD_OF_TAI[scale] * MICROSECONDS)
        starts, leaps = _leap_seconds()
        passed = np.searchsorted((starts + leaps[:-1]) * MICROSECONDS, atomic, "right")
        utc = atomic - leaps[passed] * MICROSECONDS
        return Times(utc, times.empty, (passed > 0) & (utc < starts[passed - 1] * MICROSECONDS))
    if zone := _has_word(label, _UNCONVERTED):
        fix = "convert it to UTC, or name its offset or scale, like Time (UTC+1) or Time (TDB)"
        _check(~times.empty, f"is labelled {zone[0].upper()}; {fix}")
    return times


@cache
def _leap_seconds() -> tuple[np.ndarray, np.ndarray]:
    """The midnights after them, and TAI - UTC before the first of those and from each on."""
    import erfa

    table = erfa.leap_seconds.get()
    table = table[table["year"] >= 1972]
    months = ((table["year"] - 1970) * 12 + table["month"] - 1).astype("datetime64[M]")
    return months.astype("datetime64[s]").astype(np.int64)[1:], table["tai_utc"].astype(np.int64)
