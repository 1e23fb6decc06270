"""The published lists of MESSENGER's crossings."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from freddie_core import InputError
from freddie_core.contracts import Crossing, EdgeList, Layout, ListFormat, PassageList, Region, Table, find_columns

log = logging.getLogger("freddie_core")

_PHILPOTT_COLUMNS = {
    "edge": ["boundarynumber", "boundaryno", "boundary"],
    "year": ["year", "yrpass", "yr"],
    "doy": ["dayofyear", "dayorbit", "doy"],
    "hour": ["hour"],
    "minute": ["minute"],
    "second": ["second"],
}
_ORBIT_ROW_EDGES = [
    *("skouterin", "skinnerin", "mpouterin", "mpinnerin"),
    *("mpinnerout", "mpouterout", "skinnerout", "skouterout"),
    *("9", "10"),
]
_SUN_TIMES = [
    [f"{end} {part}" for part in ("year", "month", "day", "hour", "minute", "second")] for end in ("start", "stop")
]
_SUN_KINDS = {"BSI": 0, "MPI": 2, "MPO": 4, "BSO": 6}  # the first edge of each
_PYMESS_COLUMNS = {name: [name] for name in ("date0", "ut0", "date1", "ut1", "ctype")}
_PYMESS_FILES = {
    **dict.fromkeys(("bs", "sk", "bowshock", "shock"), Region.SK),
    "mp": Region.MP,
    "magnetopause": Region.MP,
}
_HOLLMAN_KINDS = {"BS_IN": 0, "MP_IN": 2, "MP_OUT": 4, "BS_OUT": 6, "UNPHYSICAL": -1}


def _rounded_up(seconds: np.ndarray) -> np.ndarray:
    return np.ceil(seconds).astype(np.int64)


def _crossing(start: int, stop: int, first_edge: int) -> Crossing:
    return Crossing(start, max(stop, start + 1), Region.MP if first_edge in (2, 4) else Region.SK, first_edge < 4)


def _recognise_philpott(cells: list[str]) -> Layout | None:
    # Only in km: the name of a column in other units has them in brackets too.
    in_km = all("km" in cell.lower() for cell in cells if "mso" in cell.lower())
    return find_columns(cells, _PHILPOTT_COLUMNS, {axis: [f"{axis}mso", f"{axis}msokm"] for axis in "xyz" if in_km})


def _read_philpott(tables: Sequence[Table]) -> EdgeList:
    times, edges, positions = [], [], []
    for table in tables:
        number = table.numbers("edge", required=True)
        table.refuse(~np.isin(number, np.arange(1, 11)), "edge", "is not a boundary number from 1 to 10")
        times.append(_rounded_up(table.seconds("year", "doy", "hour", "minute", "second")))
        edges.append(number.astype(np.int64) - 1)
        unknown = np.full(len(table), np.nan)
        positions.append(np.column_stack([table.numbers(axis) if axis in table else unknown for axis in "xyz"]))
    position = np.concatenate(positions)
    return EdgeList.of(np.concatenate(times), np.concatenate(edges), position if np.isfinite(position).any() else None)


def _recognise_orbit_rows(cells: list[str]) -> Layout | None:
    spellings = [(name, [name, f"{name}0"]) for name in _ORBIT_ROW_EDGES]  # 9 may read 9.0
    return find_columns(cells, dict(spellings[:8]), dict(spellings[8:]))


def _read_orbit_rows(tables: Sequence[Table]) -> EdgeList:
    times, edges = [], []
    for table in tables:
        latest = np.zeros(len(table))
        for edge, role in enumerate(_ORBIT_ROW_EDGES):
            if role in table:
                time = table.seconds(role, required=False)
                if edge < 8:
                    table.refuse(time < latest, role, "comes before the orbit's previous edge")
                    latest = np.fmax(latest, time)
                times.append(_rounded_up(time[~np.isnan(time)]))
                edges.append(np.full(len(times[-1]), edge))
    return EdgeList.of(np.concatenate(times), np.concatenate(edges))


def _recognise_sun(cells: list[str]) -> Layout | None:
    if len(cells) < 13 or cells[12].strip().upper() not in _SUN_KINDS or not re.fullmatch(r"\s*\d{4}\s*", cells[0]):
        return None
    return Layout({role: at for at, role in enumerate([*_SUN_TIMES[0], *_SUN_TIMES[1], "kind"])}, header=False)


def _read_sun(tables: Sequence[Table]) -> EdgeList:
    crossings = []
    for table in tables:
        start, stop = (table.seconds(*roles) for roles in _SUN_TIMES)
        table.note_mended(stop < start, "the stop came before the start")
        first, last = (table.numbers(roles[-1]) for roles in _SUN_TIMES)
        table.note_mended((first // 60 != 0) | (last // 60 != 0), "a second lay outside its minute")
        start, stop = np.sort([start, stop], axis=0)
        rows = zip(
            np.floor(start).astype(np.int64).tolist(),
            _rounded_up(stop).tolist(),
            table.choices("kind", _SUN_KINDS).tolist(),
            strict=True,
        )
        crossings += [_crossing(*row) for row in rows]
    present = {2 * crossing.leg for crossing in crossings}
    if absent := [kind for kind, edge in _SUN_KINDS.items() if edge not in present]:
        log.warning("%s: no %s rows; Sun's list is four files, so name their folder", tables[0].source, absent[0])
    return EdgeList.of_crossings(crossings)


def _read_pymess(tables: Sequence[Table]) -> EdgeList:
    """Its rows do not say which boundary they are of, so the file's name must."""
    crossings = []
    for table in tables:
        named = {word for word in re.findall(r"[a-z]+", Path(table.source).name.lower()) if word in _PYMESS_FILES}
        if len(boundaries := {_PYMESS_FILES[word] for word in named}) != 1:
            raise InputError(
                f"{table.source}: PyMess's rows name no boundary; put bs or mp in the file's name, like list_bs.dat, "
                "or write the columns start, stop, boundary and direction"
            )
        start, stop = (_pymess_times(table, f"date{end}", f"ut{end}") for end in "01")
        table.refuse(stop < start, "ut1", "comes before the start")
        inward = 2 * (boundaries.pop() == Region.MP)
        edges = table.choices("ctype", {"i": inward, "o": 6 - inward, "in": inward, "out": 6 - inward})
        crossings += [_crossing(*row) for row in np.column_stack([start, stop, edges]).tolist()]
    return EdgeList.of_crossings(crossings)


def _pymess_times(table: Table, date: str, hours: str) -> np.ndarray:
    """From a date as the number YYYYMMDD, and decimal hours."""
    number, time = table.numbers(date, required=True).astype(np.int64), table.numbers(hours, required=True)
    month = ((number // 10_000 - 1970) * 12 + number // 100 % 100 - 1).astype("datetime64[M]")
    day = month.astype("datetime64[D]") + (number % 100 - 1)
    wrong = (day.astype("datetime64[M]") != month) | ~np.isin(number // 100 % 100, np.arange(1, 13))
    table.refuse(wrong | (number // 10**6 != 20), date, "is not a date like 20111228")
    table.refuse((time < 0) | (time > 24), hours, "is not an hour of the day")
    return day.astype("datetime64[s]").astype(np.int64) + np.round(time * 3_600).astype(np.int64)


def _read_hollman(tables: Sequence[Table]) -> PassageList:
    passages, unphysical = [], 0
    for table in tables:
        kinds = table.choices("label", _HOLLMAN_KINDS, ignoring=r"\s*\(.*\)$")
        times = _rounded_up(table.seconds("time"))
        passages += [_crossing(time, time, kind) for time, kind in np.column_stack([times, kinds])[kinds >= 0].tolist()]
        unphysical += int((kinds < 0).sum())
    return PassageList.of(passages, unphysical)


_of_mercury = partial(ListFormat, planet="mercury")
FORMATS = (
    _of_mercury(
        name="Philpott",
        summary="Philpott et al. (2020), a row for each edge",
        recognise=_recognise_philpott,
        read=_read_philpott,
    ),
    _of_mercury(
        name="Philpott by orbit",
        summary="The same, a row for each orbit",
        recognise=_recognise_orbit_rows,
        read=_read_orbit_rows,
    ),
    _of_mercury(
        name="Sun", summary="Sun (2023), in four files", recognise=_recognise_sun, read=_read_sun, in_parts=True
    ),
    _of_mercury(
        name="PyMess",
        summary="The lists of the PyMess package, a file for each boundary",
        recognise=lambda cells: find_columns(cells, _PYMESS_COLUMNS),
        read=_read_pymess,
        in_parts=True,
    ),
    _of_mercury(
        name="Hollman",
        summary="Hollman et al. (2025), single passages",
        recognise=lambda cells: find_columns(cells, {"time": ["times", "time"], "label": ["label"]}),
        read=_read_hollman,
    ),
)
