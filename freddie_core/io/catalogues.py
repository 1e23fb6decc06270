"""Files and DataFrames to Catalogues: regions files, the formats that plugins add, and any list of rows."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from freddie_core import registry
from freddie_core.catalogue import Catalogue, MendedRow
from freddie_core.contracts import Layout, ListFormat, RegionList, find_columns
from freddie_core.errors import InputError
from freddie_core.io.formats import read_table
from freddie_core.io.list_rows import (
    ListOptions,
    catalogue_of,
    planet_of,
    read_any_list,
    recognise_catalogue,
    typed_rows,
)
from freddie_core.io.sources import InputFile, OtherKindOfFile, files_of_list
from freddie_core.io.table import Table
from freddie_core.io.timed_tables import TimedTable
from freddie_core.planet import Planet
from freddie_core.regions import GAP, UNKNOWN, Region
from freddie_core.spelling import command

log = logging.getLogger(__name__)

ListSource = Path | Any
"""A file, a folder of a list's parts, or a pandas or polars DataFrame."""


class _Part(NamedTuple):
    format: ListFormat | None
    """None for a list with a row for each crossing or passage, which is then `rows`."""
    table: Table
    rows: TimedTable | None = None


def read_catalogue(
    source: ListSource, planet: Planet | None = None, date_order: str | None = None, **unsaid: Any
) -> Catalogue:
    """`planet` serves a list that names none, and refuses one of another. `unsaid` are further `ListOptions`."""
    if isinstance(source, Catalogue):
        return source.at(planet) if planet else source
    found = read_catalogues([source], planet, date_order, **unsaid)
    if len(found) > 1:
        raise InputError(f"{source}: holds lists of several formats ({', '.join(c.format for c in found)}); name one")
    return found[0]


def read_catalogues(
    sources: Iterable[ListSource], planet: Planet | None = None, date_order: str | None = None, **unsaid: Any
) -> list[Catalogue]:
    """One for each source and format, in the order given. A folder's files of one format are parts of one list."""
    options = ListOptions(planet, date_order, **unsaid)
    lists: dict[object, list[_Part]] = defaultdict(list)
    names: dict[object, str] = {}
    for identity, source in {one if isinstance(one, Path) else id(one): one for one in sources}.items():
        for part in _parts(source, options):
            key = (part.format and part.format.name, None if part.format and part.format.in_parts else identity)
            lists[key].append(part)
            names.setdefault(key, str(source) if isinstance(source, Path) else part.table.source)
    return [replace(_catalogue(parts, options), name=names[key]) for key, parts in lists.items()]


def read_labels(
    sources: Iterable[ListSource], planet: Planet | None = None, date_order: str | None = None
) -> list[Catalogue]:
    """Catalogues that can give seconds their regions. A list of passages may stand beside one, and tells the sides."""
    catalogues = read_catalogues(sources, planet, date_order)
    for found in catalogues:
        if all(one.lists_passages for one in catalogues):
            cause = (
                f"holds single instants, not intervals, so it cannot label seconds; use it with `{command('compare')}`"
            )
            raise InputError(f"{found.name}: a {found.format} list {cause}")
        found.require_directions()
        if (found.reviewed is not None or found.undecided) and not found.vouched_for:
            raise InputError(f"{found.name}: nothing in it has been reviewed yet, and a proposal is no label")
        found.require_one_spacecraft()
    return catalogues


def read_rows(source: ListSource, planet: Planet | None = None, date_order: str | None = None) -> pl.DataFrame:
    """What `Catalogue.columns` would hold, even if the rows overlap or cannot follow each other."""
    parts = _parts(source, ListOptions(planet, date_order))
    if len(parts) > 1 or (rows := parts[0].rows) is None:
        raise InputError(f"{parts[0].table.source}: expected one catalogue, with a row for each crossing")
    return typed_rows(rows, planet_of([rows.table], planet), None)


def _parts(source: ListSource, options: ListOptions) -> list[_Part]:
    parts = [_recognised(part, options) for part in (files_of_list(source) if isinstance(source, Path) else [source])]
    if not parts:
        raise InputError(f"{source}: holds no list")
    return parts


def _recognised(part: InputFile | Any, options: ListOptions) -> _Part:
    """By a format that knows its header; or else as anybody's list, as it always is where columns are named."""
    formats = [_REGIONS, *registry.list_formats]
    expected = f"a list of times and boundaries, or one in these formats: {', '.join(f.name for f in formats)}"
    matched: list[ListFormat | None] = []
    near_misses: list[InputError] = []

    def recognise(cells: list[str]) -> Layout | None:
        if layout := recognise_catalogue(cells):
            matched.append(None)
            return layout
        for list_format in formats:
            try:
                layout = list_format.recognise(cells)
            except InputError as error:
                near_misses.append(error)
            if layout:
                matched.append(list_format)
                return layout
        return None

    try:
        if not options.column:
            table = read_table(part, recognise, expected, options.date_order, may_be_empty=True, clock=options.clock)
            return _Part(matched[-1], table, None if matched[-1] else TimedTable.of(table, part))
    except OtherKindOfFile:
        pass
    try:
        rows = read_any_list(part, options, expected)
    except OtherKindOfFile as error:
        if near_misses:
            raise InputError(f"{getattr(part, 'name', 'the DataFrame')}: {near_misses[0]}") from error
        raise
    return _Part(None, rows.table, rows)


def _catalogue(parts: Sequence[_Part], options: ListOptions) -> Catalogue:
    list_format, tables = parts[0].format, [part.table for part in parts]
    if list_format:
        planet = planet_of(tables, options.planet, list_format.planet)
        model = next((name for table in tables if "model" in table for name in table.text("model") if name), None)
        found = replace(list_format.read(tables).catalogue(planet), format=list_format.name, model=model)
    else:
        planet = planet_of(tables, options.planet)
        found = catalogue_of([part.rows for part in parts if part.rows], planet, options.boundary)
    mended = [MendedRow(*row) for table in tables for row in table.mended]
    if mended and not list_format:
        others = f", as in {len(mended) - 1} more rows" * (len(mended) > 1)
        log.warning("%s, line %d: %s%s; they were swapped", *mended[0], others)
    if planet and any(crossing.boundary not in planet.boundaries for crossing in found.crossings):
        raise InputError(f"{tables[0].source}: lists a bow shock, but {planet.title} has none")
    return replace(found, mended=mended)


def _recognise_regions(cells: list[str]) -> Layout | None:
    required = {"start": ["start", "starttime"], "stop": ["stop", "stoptime", "end", "endtime"], "region": ["region"]}
    return find_columns(cells, required, {"planet": ["planet"], "model": ["model"]})


def _read_regions(tables: Sequence[Any]) -> RegionList:
    meanings, parts = {**{region.name: region for region in Region}, GAP: UNKNOWN}, []
    for table in tables:
        start, stop = (np.ceil(table.seconds(end)).astype(np.int64) for end in ("start", "stop"))
        parts.append(np.column_stack([start, stop, table.choices("region", meanings)])[table.span_order(start, stop)])
    rows = np.concatenate(parts)
    if len(parts) > 1:
        rows = np.unique(rows[rows[:, 2] != UNKNOWN], axis=0)
        if (rows[1:, 0] < rows[:-1, 1]).any():
            raise InputError(f"{' and '.join(table.source for table in tables)}: these regions files overlap")
    return RegionList(*rows.T)


_REGIONS = ListFormat(name="regions", recognise=_recognise_regions, read=_read_regions)
