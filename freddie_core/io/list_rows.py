"""The one reader of lists that have a row for each crossing or passage: freddie's own, and other people's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from freddie_core import registry
from freddie_core.catalogue import (
    CONFIRMED,
    FLAGS,
    UNDECIDED,
    Catalogue,
    Crossing,
    Span,
    Stay,
    grouped_passages,
)
from freddie_core.contracts.layouts import Layout, locate, plain_name
from freddie_core.errors import InputError
from freddie_core.io.sources import InputFile, OtherKindOfFile
from freddie_core.io.table import Table
from freddie_core.io.timed_tables import ENDS, Roles, TimedTable, keeping_all, read_timed_table, times_by_titles
from freddie_core.io.writing import as_typed, position_columns, time_column
from freddie_core.planet import Planet
from freddie_core.regions import BOUNDARIES, GAP, UNKNOWN, Region, merge_spans, spans_without
from freddie_core.spelling import option

REJECTED, NO_CROSSING = "rejected", "no_crossing"
LIST_ROLES = ("start", "stop", "boundary", "direction", "spacecraft", "confidence")
"""What `column` may name, beside the time and the position."""

_FIRST = ["start", "stop", "boundary", "direction"]
_CHANCES = ("confidence", "existence")
_INTERVALS = [f"{name}_{end}" for name in ("start", "stop", "time") for end in ("low", "high")]
_OWN_TIMES = (*_INTERVALS, "crossing_start", "reviewed_start", "reviewed_stop")
_OWN_WORDS = ("flags", "status", "planet", "model", "model_version", "lies_in")
_TITLES = {
    "boundary": ["boundary", "boundarytype", "crossingtype", "type", "kind", "crossing", "label", "event"],
    "direction": ["direction", "dir", "inout"],
    "spacecraft": ["spacecraft", "sc", "satellite", "sat", "probe"],
    "confidence": ["confidence", "proba", "probability"],
    **{title: [plain_name(title)] for title in ("existence", *_OWN_TIMES, *_OWN_WORDS)},
}
_BOUNDARY_WORDS = {
    **dict.fromkeys(("sk", "bs", "bowshock", "shock"), Region.SK.name),
    **dict.fromkeys(("mp", "magnetopause", "mpb", "imb", "pileupboundary"), Region.MP.name),
    **dict.fromkeys(("gap", "datagap", "dg", "sc"), GAP),  # SC: a calibration, in Cassini's list
}
_DIRECTION_WORDS = {
    **dict.fromkeys(("in", "i", "inbound", "inward"), "in"),
    **dict.fromkeys(("out", "o", "outbound", "outward"), "out"),
}
_KINDS = {
    word + way + mark: (boundary, direction)
    for word, boundary in _BOUNDARY_WORDS.items()
    for way, direction in {"": None, **_DIRECTION_WORDS}.items()
    for mark in ["", *["s", "m"] * bool(way)]  # Sun's mark of a single or multiple passage
}
_STATUSES = {
    **{word: word for word in (*UNDECIDED, *CONFIRMED, REJECTED, NO_CROSSING)},
    **dict.fromkeys(("ok", "checked", "reviewed"), "accepted"),
    "skip": "unsure",
}
_POSITION = re.compile(r"(?:pos|position)?([xyz])(?:pos)?([a-z0-9]*?)(km|r[a-z]{0,2}|radii)?")
_NAME = re.compile(r"[A-Za-z][\w-]{0,11}")
_LONGEST_REVERSAL = 1_200  # seconds; a longer one is more likely a slip in a digit
_FARTHEST = 100  # magnetopause stand-offs
_FILL = re.compile(r"-?(9{3,}(\.9+)?|3276[78]|1e\+\d\d|9\.9+e\+\d\d)")


@dataclass(frozen=True)
class ListOptions:
    """What a list may leave unsaid."""

    planet: Planet | None = None
    date_order: str | None = None
    column: Mapping[str, str] = field(default_factory=dict)
    """The title, or the number from 1, of a role's column."""
    boundary: str | None = None
    """For a list that names none."""
    clock: str | None = None


def recognise_catalogue(cells: list[str]) -> Layout | None:
    """One that freddie wrote, whose times must still have their seconds."""
    if not {"boundary", "direction", "confidence"} <= set(map(plain_name, cells)):
        return None
    times = times_by_titles(cells)
    return keeping_all(cells, times | _roles_by_titles(cells, {})) if times else None


def read_any_list(part: InputFile | Any, options: ListOptions, expected: str) -> TimedTable:
    if unknown := set(options.column) - {*ENDS, *LIST_ROLES, *"xyz"}:
        roles = ", ".join(["time", *LIST_ROLES, *"xyz"])
        raise InputError(f"{option('column')}: a list has no {unknown.pop()}; its roles are {roles}")
    times = {role: name for role, name in options.column.items() if role in ENDS}
    named = {role: name for role, name in options.column.items() if role not in ENDS}

    def other_roles(cells: list[str], is_header: bool) -> Roles:
        numbered = {role: int(n) - 1 for role, n in named.items() if n.isdigit() and 0 < int(n) <= len(cells)}
        return (_roles_by_titles(cells, named) if is_header else _roles_by_looks(cells)) | numbered

    found = read_timed_table(part, times, options.date_order, options.clock, expected, other_roles)
    if missing := [name for role, name in named.items() if role not in found.table]:
        raise InputError(f"{found.table.source}: has no column {missing[0]}")
    return found


def planet_of(tables: Sequence[Table], asked: Planet | None, stated: str | None = None) -> Planet | None:
    """The one that the list names, in a column or by the frame of its positions; or else the one asked for."""
    named = {name for table in tables if "planet" in table for name in table.text("planet").str.to_lowercase()}
    named = (named | {stated}) - {"", None}
    if len(named) > 1:
        raise InputError(f"{tables[0].source}: mixes the planets {' and '.join(sorted(map(str, named)))}")
    if named:
        name = str(named.pop())
        if asked and asked.name.lower() != name.lower():
            raise InputError(f"{tables[0].source}: this list is of {name.title()}, not of {asked.title}")
        return asked or next((p for p in registry.planets if p.name.lower() == name), None) or registry.planets[name]
    if "x" not in tables[0] or not (frame := _frame_and_unit(tables[0].titles["x"])[0]):
        return asked
    owners = [planet for planet in registry.planets if frame in _frames(planet)]
    if asked and frame not in _frames(asked):
        of = " or ".join(planet.title for planet in owners)
        raise InputError(f"{tables[0].source}: by its positions, this list is of {of}, not of {asked.title}")
    # Mars and Mercury both call their frame MSO. Catalogues that name no planet are from before there was a choice.
    default = registry.planets.default()
    is_own = tables[0].titles["x"] == position_columns(default)[0] and "direction" in tables[0]
    return asked or (default if is_own else owners[0] if len(owners) == 1 else None)


def typed_rows(found: TimedTable, planet: Planet | None, boundary: str | None) -> pl.DataFrame:
    """All of its rows and columns, with those that freddie knows under its own names and types."""
    table = found.table
    status = _statuses(table)
    kinds = _kinds(table, boundary, needed=(status != NO_CROSSING).fill_null(True).to_numpy())
    start, stop = _spans(found, is_gap=(kinds["boundary"] == GAP).fill_null(False).to_numpy())
    known = {"start": time_column(start), "stop": time_column(stop), **kinds}
    known |= {role: table.text(role).replace("", None) for role in (*_OWN_WORDS, "spacecraft") if role in table}
    for role in _CHANCES:
        # Others grade their crossings in words.
        if role in table and not (len(table) and table.text(role).str.contains(r"^\p{L}").all()):
            known[role] = pl.Series(table.numbers(role)).fill_nan(None)
    known |= {role: time_column(np.ceil(table.seconds(role, required=False))) for role in _OWN_TIMES if role in table}
    known |= {"status": status} if status.count() else {}
    if planet and all(axis in table for axis in "xyz"):
        position = _positions(table, planet, (start + stop) // 2).T
        known |= {
            title: pl.Series(km).fill_nan(None) for title, km in zip(position_columns(planet), position, strict=True)
        }

    roles = {role: role for role in known if role in table and plain_name(found.title(role)) == plain_name(role)} | {
        roles[0]: end
        for roles, end in zip(found.time_roles(), ("start", "stop"), strict=False)
        if len(roles) == 1 and not roles[0].startswith("time")
    }
    renamed = {found.title(role): title for role, title in roles.items() if title not in found.columns.columns}
    # A column with no title is an index.
    own = pl.DataFrame([_as_written(column) for column in found.columns.rename(renamed) if column.name.strip()])
    first = [] if set(_FIRST) <= set(own.columns) else _FIRST
    return own.with_columns(**known).select(*first, pl.exclude(first))


def catalogue_of(tables: Sequence[TimedTable], planet: Planet | None, boundary: str | None) -> Catalogue:
    parts = [typed_rows(found, planet, boundary) for found in tables]
    instants = all(len(found.time_roles()) == 1 for found in tables)
    for found, rows in zip(tables, parts, strict=True):
        if "reviewed_start" in rows.columns and len(tables) > 1:
            raise InputError(f"{found.table.source}: a reviewed catalogue is no part of a list; name it alone")
        if not instants and "direction" in found.table:
            _refuse_overlaps(found.table, rows)
    rows = pl.concat(parts, how="diagonal_relaxed")
    seconds = rows.with_columns(pl.col(pl.Datetime).dt.epoch("s")).to_dicts()
    stand = [index for index, row in enumerate(seconds) if _is_crossing(row)]
    identity = [title for title in (*_FIRST, "spacecraft") if title in rows.columns]
    distinct = {tuple(seconds[index][title] for title in identity): index for index in reversed(stand)}
    crossings = sorted(_crossing(seconds[index], index, planet) for index in sorted(distinct.values()))
    gaps = _gaps([row for row in seconds if row["boundary"] == GAP], instants)

    has_passages = instants and all(crossing.inbound is not None for crossing in crossings)
    if has_passages and "crossing_start" in rows.columns:
        legs = groupby(crossings, lambda p: (p.boundary, seconds[p.row or 0]["crossing_start"] or p.start))
        crossings = [Crossing.of_passages(list(leg)) for _, leg in legs]
    elif has_passages:
        crossings = grouped_passages(crossings)
    model, version = (next(filter(None, (row.get(title) for row in seconds)), None) for title in _OWN_WORDS[3:5])
    return Catalogue(
        crossings,
        planet,
        stated_gaps=gaps,
        complete=has_passages and bool(gaps),
        reviewed=_reviewed(seconds, crossings) if "reviewed_start" in rows.columns else None,
        lists_passages=has_passages,
        model=model,
        model_version=version,
        format="passages" if instants else "crossings" if "direction" in tables[0].table else "crossings by type",
        columns=rows,
    )


def _roles_by_titles(cells: list[str], named: Mapping[str, str]) -> Roles:
    axes: Roles = {}
    frames = {"", *(frame for planet in registry.planets for frame in _frames(planet))}
    # Of several positions, that which freddie wrote.
    for at, cell in sorted(enumerate(cells), key=lambda pair: not pair[1].endswith("_km")):
        if (match := _POSITION.fullmatch(plain_name(cell))) and match[2] in frames:
            axes.setdefault(match[1], at)
    by_title = {role: [plain_name(name)] for role, name in named.items() if not name.isdigit()}
    unnamed = {role: titles for role, titles in _TITLES.items() if role not in named}
    return {axis: at for axis, at in axes.items() if axis not in named} | locate(cells, unnamed | by_title)


def _roles_by_looks(row: list[str]) -> Roles:
    """Of a list with no header: a boundary and a direction by their words, and a spacecraft by leading the row."""
    roles: Roles = {}
    for at, cell in enumerate(row):
        if plain_name(cell) in _KINDS:
            roles.setdefault("boundary", at)
        elif plain_name(cell) in _DIRECTION_WORDS:
            roles.setdefault("direction", at)
        elif at == 0 and _NAME.fullmatch(cell.strip()):
            roles["spacecraft"] = at
    return roles


def _words(table: Table, role: str) -> list[str]:
    return [plain_name(cell) for cell in table.text(role)] if role in table else [""] * len(table)


def _statuses(table: Table) -> pl.Series:
    """Other lists may have a column `status` with words of their own."""
    words = (
        table.text("status").str.to_lowercase() if "status" in table else pl.Series([""] * len(table), dtype=pl.String)
    )
    is_export = "reviewed_start" in table
    if "status" in table and (is_export or words.is_in([*UNDECIDED, REJECTED, NO_CROSSING]).any()):
        table.refuse(~words.is_in(["", *_STATUSES]).to_numpy(), "status", f"is not one of {', '.join(_STATUSES)}")
    elif not words.is_in(["", *_STATUSES]).all():
        words = words.clear(len(words))
    # A row that somebody typed into an export is theirs.
    return words.replace_strict(_STATUSES, default="added" if is_export else None, return_dtype=pl.String)


def _kinds(table: Table, asked: str | None, needed: np.ndarray) -> dict[str, pl.Series]:
    """The boundary, or `gap`; and the direction, which for a gap at an instant is `start` or `stop`."""
    words, ways = _words(table, "boundary"), _words(table, "direction")
    if not any(word in _KINDS for word in words) and needed.any():
        if asked:
            words = [asked.lower()] * len(table)
        elif plain_name(table.titles.get("boundary", "")) != "boundary":
            raise OtherKindOfFile(
                f"{table.source}: has no column that names a boundary or a region. If it lists one boundary, give "
                f"{option('boundary', 'SK')} (the bow shock) or {option('boundary', 'MP')}"
            )
    gap_ends = [re.fullmatch(r"(?:data)?gap(start|begin|stop|end)", word) for word in words]
    words = [GAP if end else word for word, end in zip(words, gap_ends, strict=True)]
    if "boundary" in table:
        table.refuse(needed & ~np.isin(words, list(_KINDS)), "boundary", "is not one of SK, MP, BS, gap")
    boundaries, directions, unread = [], [], np.zeros(len(table), bool)
    for row, (word, way, gap_end) in enumerate(zip(words, ways, gap_ends, strict=True)):
        boundary, direction = _KINDS.get(word, (None, None))
        if boundary == GAP:
            way = gap_end[1] if gap_end else way
            direction = "stop" if way.startswith(("e", "stop")) else "start" if way.startswith(("s", "b")) else None
        elif way:
            direction, unread[row] = _DIRECTION_WORDS.get(way), way not in _DIRECTION_WORDS
        boundaries.append(boundary)
        directions.append(direction)
    if "direction" in table:
        table.refuse(needed & unread, "direction", "is not one of in, out")
    return {"boundary": pl.Series(boundaries, dtype=pl.String), "direction": pl.Series(directions, dtype=pl.String)}


def _spans(found: TimedTable, is_gap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole seconds. A row whose stop comes shortly before its start is turned round."""
    table, (start, given_stop) = found.table, found.times()
    stop = start if given_stop is None else given_stop
    for roles, times in zip(found.time_roles(), (start, stop), strict=False):
        table.refuse(np.isnan(times), roles[0], "is not a time")
    if (mistyped := start - stop > _LONGEST_REVERSAL).any():
        table.fail(int(mistyped.argmax()), "the stop comes before the start")
    start, stop = np.ceil(start), np.ceil(stop)
    table.note_mended(stop < start, "the stop came before the start")
    start, stop = np.sort([start, stop], axis=0).astype(np.int64)
    return start, np.maximum(stop, start + ~is_gap)


def _frames(planet: Planet) -> set[str]:
    return {plain_name(name) for name in (planet.frame, *(name for frame in planet.frames for name in frame.names))}


def _frame_and_unit(title: str) -> tuple[str, str]:
    """Either is empty if the title does not say."""
    match, bracket = _POSITION.fullmatch(plain_name(title)), re.search(r"[(\[]([^()\[\]]*)[)\]]\s*$", title)
    frame, unit = (match[2], match[3] or "") if match else ("", "")
    known, within = {frame for planet in registry.planets for frame in _frames(planet)}, bracket[1] if bracket else ""
    words = [plain_name(word) for word in re.split(r"[ ,]+", within.strip()) if word]
    return (
        next((word for word in (frame, *words) if word in known), ""),
        "".join(word for word in words if word not in known) or unit,
    )


def _positions(table: Table, planet: Planet, time: np.ndarray) -> np.ndarray:
    """[n, 3] km in the planet's frame. Lists write zeros or a fill value where they know none."""
    position = np.column_stack([table.numbers(axis) for axis in "xyz"])
    filled = np.array([all(_FILL.fullmatch(f"{value:.8g}") for value in row) for row in position.tolist()], bool)
    position[filled | (position == 0).all(1)] = np.nan
    frame_name, unit = _frame_and_unit(table.titles["x"])
    if unit != "km" and not re.fullmatch(r"(r[a-z]*)?", unit):
        raise InputError(f"{table.source}: column {table.titles['x']} must be in km, or in {planet.title}'s radii")
    # In km, the same numbers would lie deep inside the planet.
    if unit.startswith("r") or (not unit and not (np.linalg.norm(position, axis=1) > planet.radius).any()):
        position *= planet.radius
    for frame in planet.frames:
        if frame_name in map(plain_name, frame.names) and frame_name != plain_name(planet.frame):
            position = np.einsum("nij,nj->ni", frame.axes(planet, time), position) if frame.axes else position
            position = position + frame.origin
    radii = np.linalg.norm(position, axis=1) / planet.radius
    # The middle of a chord between two edges may dip under the surface.
    if (wrong := (radii < 0.5) | (radii > _FARTHEST * planet.magnetopause.standoff)).any():
        cause = (
            f"the position lies {radii[wrong][0]:.3g} radii from {planet.title}'s centre; mend it, or leave it empty"
        )
        table.fail(int(wrong.argmax()), cause)
    return position


def _as_written(column: pl.Series) -> pl.Series:
    """Text that is all numbers or times as freddie writes them becomes those again. `007` stays text."""
    if column.dtype != pl.String or column.null_count() == len(column):
        return column
    for typed in (column.cast(pl.Int64, strict=False), column.cast(pl.Float64, strict=False)):
        if typed.cast(pl.String).equals(column):
            return typed
    times = column.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="ms", strict=False)
    return times if times.null_count() == column.null_count() else as_typed(column)


def _refuse_overlaps(table: Table, rows: pl.DataFrame) -> None:
    """One hole may hide several crossings, several spacecraft may cross at once, and instants may coincide."""
    seconds = rows.with_columns(pl.col("start", "stop").dt.epoch("s")).to_dicts()
    start, stop = (rows[end].dt.epoch("s").to_numpy() for end in ("start", "stop"))
    seen = np.array([_is_crossing(row) and "in_gap" not in str(row.get("flags")).lower() for row in seconds], bool)
    spacecraft = np.array([row.get("spacecraft") or "" for row in seconds])
    for name in np.unique(spacecraft):
        own = seen & (spacecraft == name) & (stop - start > 1)
        table.where(own).span_order(start[own], stop[own])


def _is_crossing(row: Mapping[str, Any]) -> bool:
    return row["boundary"] not in (GAP, None) and row.get("status") not in (REJECTED, NO_CROSSING)


def _crossing(row: Mapping[str, Any], index: int, planet: Planet | None) -> Crossing:
    def filled(*titles: str) -> Any:
        cells = tuple(row.get(title) for title in titles)
        return None if None in cells else cells

    flags: dict[str, Any] = {flag: flag in (row.get("flags") or "").lower() for flag in FLAGS}
    return Crossing(
        row["start"],
        row["stop"],
        Region[row["boundary"]],
        row["direction"] and row["direction"] == "in",
        **flags,
        **{role: row[role] for role in _CHANCES if isinstance(row.get(role), float)},
        start_interval=filled("start_low", "start_high") or filled("time_low", "time_high"),
        stop_interval=filled("stop_low", "stop_high"),
        position=filled(*position_columns(planet)) if planet else None,
        status=row.get("status") if row.get("status") in _STATUSES else None,
        spacecraft=row.get("spacecraft"),
        row=index,
    )


def _gaps(rows: Sequence[Mapping[str, Any]], instants: bool) -> list[Span]:
    if not instants:
        return merge_spans([(row["start"], row["stop"]) for row in rows])
    gaps: list[Span] = []
    opened: list[int] = []
    for row in sorted(rows, key=lambda row: row["start"]):
        # Rows that do not say which end they are take turns.
        if row["direction"] == "start" or not (row["direction"] or opened):
            opened.append(row["start"])
        elif opened:
            gaps.append((opened.pop(), row["start"]))
    return merge_spans(gaps)


def _reviewed(rows: Sequence[Mapping[str, Any]], crossings: Sequence[Crossing]) -> list[Stay]:
    """Each confirmed row vouches for the time that was in view, up to its neighbours."""
    standing = [(c.start, c.stop, c.before, c.boundary, c.after, rows[c.row or 0]) for c in crossings]
    regions = {region.name.lower(): region for region in Region if region not in BOUNDARIES}
    for row in rows:
        if row.get("status") == NO_CROSSING:
            if (region := regions.get((row.get("lies_in") or "").lower())) is None:
                raise InputError("a stretch with no crossing needs its region, IMF, MSh or MSp, in a column lies_in")
            standing.append((row["start"], row["stop"], region, region, region, row))
    standing.sort(key=lambda entry: entry[:2])
    stays, free_from = [], 0
    for (start, stop, before, region, after, row), following in zip(standing, [*standing[1:], None], strict=False):
        if row.get("status") in UNDECIDED:
            free_from = max(free_from, stop)
            continue
        low, high = min(row["reviewed_start"] or start, start), max(row.get("reviewed_stop") or stop, stop)
        high = min(high, following[0]) if following else high
        spans = (max(low, free_from), start, before), (max(start, free_from), stop, region), (stop, high, after)
        stays += [Stay(*span) for span in spans if span[0] < span[1]]
        free_from = max(high, stop)
    rejected = merge_spans([(row["start"], row["stop"]) for row in rows if row.get("status") == REJECTED])
    taken = merge_spans([stay[:2] for stay in stays] + [entry[:2] for entry in standing])
    return sorted([*stays, *(Stay(*span, UNKNOWN) for span in spans_without(rejected, taken))])
