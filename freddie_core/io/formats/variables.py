"""CDF and netCDF: files of variables, each with its attributes and along a time axis of its own choosing."""

import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from freddie_core.errors import InputError, first_line
from freddie_core.io.sources import InputFile, OtherKindOfFile, expansion_limit, too_expanded
from freddie_core.io.table import Column, Facts, Table, Wanted, as_facts, as_time, described
from freddie_core.io.times import seconds_in, stated_count

BLOCK_RECORDS = 2**19
_MOST_COMPONENTS = 4  # a vector and its magnitude
_NETCDF_MARKS = (b"CDF", b"\x89HDF")
Reader = Callable[[int, int], np.ndarray]
"""From one record up to another."""


@dataclass(frozen=True, eq=False)
class _Variable:
    columns: list[Column]
    records: int
    read: Reader
    time: "_Variable | None" = None
    """None for a time axis itself."""


def tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    with file.on_disk() as path:
        try:
            with path.open("rb") as stream:
                mark = stream.read(4)
            # netCDF files are also named .cdf.
            with _netcdf(path, mark[:3] == b"CDF") if mark.startswith(_NETCDF_MARKS) else _cdf(path) as contents:
                yield from _tables(file, *contents, wanted)
        except InputError as error:
            raise type(error)(f"{file.name}: {str(error).removeprefix(f'{file.name}: ')}") from error
        except MemoryError:
            raise
        except Exception as error:  # the libraries raise every kind for a damaged file
            raise InputError(f"{file.name}: truncated, damaged, or not CDF or netCDF ({first_line(error)})") from error


def _tables(file: InputFile, variables: Sequence[_Variable], facts: Facts, wanted: Wanted) -> Iterator[Table]:
    """The columns are chosen among all the variables. Those on different time axes come as different tables."""
    if not variables:
        raise OtherKindOfFile(f"{file.name}: has no time variable with any records")
    places = [(variable, at) for variable in variables for at in range(len(variable.columns))]
    layout = wanted.layout(file.name, [variable.columns[at] for variable, at in places])
    # The position goes first and then the field, since they tell the planet.
    chosen = {
        role: places[at] for role, at in sorted(layout.columns.items(), key=lambda r: (r[0] != "x", r[0] != "bx"))
    }
    for time in dict.fromkeys(variable.time for variable, _ in chosen.values() if variable.time):
        roles = {role: place for role, place in chosen.items() if place[0].time is time}
        roles.setdefault("time", (time, 0))
        needed = dict.fromkeys(variable for variable, _ in roles.values())
        if time.records * 8 > expansion_limit(file.size):
            raise too_expanded(file.name)
        if odd := next((variable for variable in needed if variable.records != time.records), None):
            counts = f"{odd.records} records, but its time has {time.records}"
            raise InputError(f"{file.name}: {odd.columns[0].name.partition('[')[0]} has {counts}")
        stated = {role: variable.columns[at] for role, (variable, at) in roles.items()}
        for start in range(0, time.records, BLOCK_RECORDS):
            stop = min(start + BLOCK_RECORDS, time.records)
            blocks = {variable: np.reshape(variable.read(start, stop), (stop - start, -1)) for variable in needed}
            frame = pl.DataFrame({role: _native(blocks[variable][:, at]) for role, (variable, at) in roles.items()})
            table = Table(file.name, frame, np.arange(start, stop) + 1, stated, wanted.clock, layout, facts)
            timed = frame["time"].is_not_nan() if frame["time"].dtype.is_float() else frame["time"].is_not_null()
            yield replace(table if timed.all() else table.where(timed.to_numpy()), row_word="record")


def _native(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "SO":
        return values.astype(str)
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


# CDF, by the ISTP guidelines: a variable names its time in DEPEND_0.

_EPOCH16, _YEAR_0_TO_1970 = 32, 62_167_219_200
_TIME_TYPES = {31: "cdf_epoch", _EPOCH16: "seconds since 1970-01-01", 33: "tt2000"}
_POINTERS = {"LABL_PTR_1": "labels", "UNIT_PTR": "units"}


@contextmanager
def _cdf(path: Path) -> Iterator[tuple[list[_Variable], Facts]]:
    import cdflib

    # Given text instead of a Path, cdflib would fetch a name that looks like an address.
    cdf = cdflib.CDF(path, string_encoding="latin-1")
    with tempfile.TemporaryFile() as scratch:
        facts = as_facts(cdf.globalattsget())
        yield _cdf_variables(cdf, facts, scratch), facts


def _cdf_variables(cdf: Any, facts: Facts, scratch: IO[bytes]) -> list[_Variable]:
    info = cdf.cdf_info()
    found = {name: cdf.varinq(name) for name in (*info.zVariables, *info.rVariables)}
    found = {name: about for name, about in found.items() if about.Last_Rec >= 0}
    stated = {name: cdf.varattsget(name) for name in found}

    def pointed_to(name: str, *keys: str) -> str:
        return next((target for key in keys if (target := str(stated[name].get(key)).strip()) in found), "")

    # THEMIS leaves DEPEND_0 with no records, and keeps Unix seconds in DEPEND_TIME.
    time_of = {name: pointed_to(name, "DEPEND_0", "DEPEND_TIME") for name in found}
    times = {}
    for name, about in found.items():
        if about.Data_Type in _TIME_TYPES or name in time_of.values():
            unix = any(pointed_to(other, "DEPEND_TIME") == name for other in found)
            deltas = [pointed_to(name, key) for key in ("DELTA_MINUS_VAR", "DELTA_PLUS_VAR")]
            column = _cdf_time(cdf, name, _TIME_TYPES.get(about.Data_Type, ""), unix, deltas)
            times[name] = _Variable([column], about.Last_Rec + 1, _cdf_reader(cdf, name, about, scratch))
    others = []
    for name, about in found.items():
        attributes = stated[name]
        only_time = next(iter(times)) if len(times) == 1 and "DEPEND_0" not in attributes else ""
        time = times.get(time_of[name] or only_time)
        size = math.prod(size for size, varies in zip(about.Dim_Sizes, about.Dim_Vary, strict=False) if varies)
        if time and name not in times and about.Rec_Vary and size <= _MOST_COMPONENTS:
            for pointer, meaning in _POINTERS.items():
                if (target := pointed_to(name, pointer)) and found[target].Last_Rec == 0:
                    attributes[meaning] = np.ravel(cdf.varget(target))
            columns = described(name, size if size > 1 else None, attributes, facts)
            others.append(_Variable(columns, about.Last_Rec + 1, _cdf_reader(cdf, name, about, scratch), time))
    return [*times.values(), *others]


def _cdf_time(cdf: Any, name: str, count: str, unix: bool, deltas: list[str]) -> Column:
    attributes = cdf.varattsget(name)
    (column,) = described(name, None, attributes, {})
    timed = as_time(replace(column, unit=count or column.unit), attributes)
    if unix and not stated_count(timed.unit, strict=False):
        timed = replace(timed, unit=f"unix ; {timed.unit}")
    if not any(deltas):
        return timed
    lengths = [np.ravel(cdf.varget(delta)) if delta else np.zeros(1) for delta in deltas]
    before, after = (float(np.median(length)) for length in lengths)
    if not before + after > 0:
        return timed
    unit = seconds_in(str(cdf.varattsget(deltas[1] or deltas[0]).get("UNITS", "")))
    steady = unit and not any(np.ptp(length) for length in lengths)
    return replace(timed, stamp=str(before / (before + after)), interval=(before + after) * unit if steady else None)


def _cdf_reader(cdf: Any, name: str, about: Any, scratch: IO[bytes]) -> Reader:
    """An uncompressed variable may be one block, all of which cdflib would load for each part; so it is copied once."""

    def records(**which: int) -> np.ndarray:
        values = np.atleast_1d(cdf.varget(name, **which))
        return values.real - _YEAR_0_TO_1970 + values.imag / 1e12 if about.Data_Type == _EPOCH16 else values

    if about.Compress or about.Last_Rec < BLOCK_RECORDS:
        return lambda start, stop: records(startrec=start, endrec=stop - 1)

    @cache
    def copied() -> tuple[int, np.dtype]:
        values, offset = np.ascontiguousarray(records()), scratch.seek(0, 2)
        scratch.write(values.data)
        return offset, np.dtype((values.dtype, values.shape[1:]))

    def read(start: int, stop: int) -> np.ndarray:
        offset, record = copied()
        scratch.seek(offset + start * record.itemsize)
        return np.frombuffer(scratch.read((stop - start) * record.itemsize), record)

    return read


# netCDF 3 and 4, with CF's or ISTP's attributes: a variable's time is the one along its own dimension.

_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
_TIME_NAME = re.compile(r"(\w+_)?(time|epoch|utc|datetime|timestamp)(_utc|_unix)?")


@contextmanager
def _netcdf(path: Path, classic: bool) -> Iterator[tuple[list[_Variable], Facts]]:
    import xarray

    options = {"decode_times": False, "decode_timedelta": False, "cache": False, "create_default_indexes": False}
    if classic:
        groups = {"/": xarray.open_dataset(path, engine="scipy", **options)}
    else:
        groups = xarray.open_groups(path, engine="h5netcdf", **options)
    try:
        found: list[_Variable] = []
        times: dict[str, dict[str, _Variable]] = {}
        for group, data in groups.items():
            times[group] = dict(times.get(group.rpartition("/")[0] or "/", {}))
            facts = as_facts({**groups["/"].attrs, **data.attrs})
            found += _of_group(f"{group}/".lstrip("/"), data, facts, times[group])
        yield found, as_facts(groups["/"].attrs)
    finally:
        for data in groups.values():
            data.close()


def _of_group(prefix: str, data: Any, facts: Facts, times: dict[str, _Variable]) -> Iterator[_Variable]:
    """`times` holds the time along each dimension, to which this group's are added."""
    own: dict[str, str] = {}
    for name, variable in sorted(data.variables.items(), key=lambda item: item[0] not in data.dims):
        (column,) = described(prefix + name, None, variable.attrs, {})
        timelike = " since " in column.unit or _TIME_NAME.fullmatch(name.lower())
        if timelike and variable.ndim == 1 and (dimension := variable.dims[0]) not in own:
            if str(calendar := variable.attrs.get("calendar", "standard")).lower() not in _CALENDARS:
                raise InputError(f"{name} counts in the {calendar} calendar; save it in the standard one")
            column = _with_bounds(as_time(column, variable.attrs), variable, data.variables)
            own[dimension] = name
            times[dimension] = _Variable([column], variable.size, partial(_records, variable, dimension))
            yield times[dimension]
    for name, variable in data.variables.items():
        along = next((dimension for dimension in variable.dims if dimension in times), None)
        if along is None or name in own.values() or variable.ndim > 2:
            continue
        across = next((dimension for dimension in variable.dims if dimension != along), None)
        if across is None or variable.sizes[across] <= _MOST_COMPONENTS:
            labels = data.variables[across].values if across in data.variables else None
            attributes = {"labels": labels.astype(str) if labels is not None else None, **variable.attrs}
            columns = described(prefix + name, variable.sizes.get(across), attributes, facts)
            columns = [_unpacked(column, variable) for column in columns]
            yield _Variable(columns, variable.sizes[along], partial(_records, variable, along), times[along])


def _with_bounds(column: Column, time: Any, variables: Any) -> Column:
    """CF's bounds are the two ends of each mean."""
    bounds = variables.get(time.attrs.get("bounds") or time.encoding.get("bounds"))
    if bounds is None or bounds.shape != (time.size, 2) or not time.size:
        return column
    start, stop = bounds[0].values.tolist()
    return replace(column, stamp=str((time[0].values.item() - start) / (stop - start))) if stop > start else column


def _unpacked(column: Column, variable: Any) -> Column:
    """xarray scales packed values, but not their valid range, which CF gives in the packed type."""
    limits = [value for key, value in variable.attrs.items() if key.startswith("valid_")]
    if not limits or np.asarray(limits[0]).dtype.kind not in "iu":
        return column
    scale, offset = variable.encoding.get("scale_factor", 1), variable.encoding.get("add_offset", 0)
    lowest, highest = sorted(float(limit * scale + offset) for limit in column.valid)
    return replace(column, valid=(lowest, highest))


def _records(variable: Any, along: str, start: int, stop: int) -> np.ndarray:
    return np.array(variable.isel({along: slice(start, stop)}).transpose(along, ...).values)
