"""One way in for every kind of table. Each format yields columns and the facts that it states, and acts on none."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from freddie_core.contracts.layouts import Layout
from freddie_core.errors import InputError
from freddie_core.io.formats import cef, pds, text, typed, variables
from freddie_core.io.sources import LARGEST_WHOLE_TABLE, InputFile
from freddie_core.io.table import Table, Wanted
from freddie_core.io.times import TimeReader

VARIABLES_ENDINGS = (".cdf", ".nc", ".nc4", ".netcdf")
PARQUET_ENDINGS = (".parquet", ".pq")
VOTABLE_ENDINGS = (".xml", ".vot", ".votable")
_FORMATS: dict[tuple[str, ...], Callable[[InputFile, Wanted], Iterator[Table]]] = {
    VARIABLES_ENDINGS: variables.tables,
    PARQUET_ENDINGS: typed.parquet_tables,
    (".xlsx",): typed.sheet_tables,
    VOTABLE_ENDINGS: typed.votable_tables,
    (".cef",): cef.tables,
    (".tab", ".dat", ".csv", ".asc"): pds.tables,
}
TABLE_ENDINGS = {ending for endings in _FORMATS for ending in endings} - {".xml", ".asc"} | {".tsv", ".ecsv"}
"""A file with another ending may be a table too."""


def read_tables(source: InputFile | Any, wanted: Wanted, name: str = "the DataFrame") -> Iterator[Table]:
    """The table in a file or a DataFrame, in parts of bounded size. The first may have no rows."""
    if not isinstance(source, InputFile):
        return iter([typed.dataframe_table(name, source, wanted)])
    return next((read for endings, read in _FORMATS.items() if source.suffix in endings), text.tables)(source, wanted)


def read_table(
    source: InputFile | Any,
    recognise: Callable[[list[str]], Layout | None],
    expected: str,
    date_order: str | None = None,
    may_be_empty: bool = False,
    needs_seconds: bool = True,
    clock: str | None = None,
) -> Table:
    """A list or another small table, in one piece. `expected` describes it, for the message if there is none."""
    times = TimeReader(date_order, needs_seconds, clock=clock)
    wanted = Wanted(lambda columns: recognise([column.name for column in columns]), expected, times, short_rows=True)
    if not isinstance(source, InputFile):
        return next(read_tables(source, wanted))
    parts = list(read_tables(source.in_memory(LARGEST_WHOLE_TABLE), wanted))
    if not (parts := [part for part in parts if len(part)] or parts[: int(may_be_empty)]):
        raise InputError(f"{source.name}: has a header but no rows")
    frame = pl.concat([part.frame for part in parts], how="diagonal_relaxed")
    return replace(parts[0], frame=frame, lines=np.concatenate([part.lines for part in parts]))
