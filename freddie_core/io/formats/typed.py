"""Tables that come in cells already: DataFrames, Parquet files, Excel workbooks and VOTables."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import polars as pl

from freddie_core.clock import DAY, MICROSECONDS
from freddie_core.errors import InputError, first_line
from freddie_core.io.formats.exports import astropy_heading
from freddie_core.io.formats.header import HEADER_WITHIN, Reading, facts_in, find_header, rows_of_units, with_units
from freddie_core.io.formats.text import has_decimal_commas
from freddie_core.io.sources import LARGEST_WHOLE_TABLE, InputFile, expansion_limit, too_expanded
from freddie_core.io.table import Column, Facts, Table, Wanted, as_facts, as_time, described
from freddie_core.io.times import JULIAN_DATE_OF_1970

_BLOCK_ROWS = 2**18


def _table(name: str, given: list[pl.Series], stated: Mapping[str, Column], facts: Facts, wanted: Wanted) -> Table:
    """Its rows are counted as lines below a header."""
    series, columns = [], []
    for whole in given:
        for part in _components(whole):
            known = stated.get(part.name) or stated.get(whole.name) or described(part.name, None, {}, facts)[0]
            columns.append(replace(known, name=part.name, is_time=known.is_time or part.dtype == pl.Datetime))
            series.append(part)
    layout = wanted.layout(name, columns)
    frame = pl.DataFrame([_plain(name, series[at]).alias(role) for role, at in layout.columns.items()])
    chosen = {role: columns[at] for role, at in layout.columns.items()}
    return Table(name, frame, np.arange(len(frame)) + 2, chosen, wanted.clock, layout, facts)


def _components(column: pl.Series) -> list[pl.Series]:
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    if lists.dtype != pl.List or lists.list.len().max() != 3:
        return [column]
    return [lists.list.get(at, null_on_oob=True).alias(f"{column.name}[{at}]") for at in range(3)]


def _plain(name: str, column: pl.Series) -> pl.Series:
    """In a type that can be read as text."""
    if column.dtype == pl.Duration:
        within_day = column.dt.total_microseconds().is_between(0, DAY * MICROSECONDS, "left").all()
        return column.dt.total_nanoseconds().cast(pl.Time) if within_day else column.dt.to_string()
    if column.dtype.is_nested():
        raise InputError(f"{name}: column {column.name} holds lists, not single values")
    try:
        return column if column.dtype.is_numeric() or column.dtype.is_temporal() else column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: column {column.name} holds neither numbers, times nor text") from error


# DataFrames


def dataframe_table(name: str, frame: Any, wanted: Wanted) -> Table:
    return _table(name, as_polars(frame).get_columns(), {}, as_facts(getattr(frame, "attrs", {})), wanted)


def is_dataframe(value: object) -> bool:
    return isinstance(value, pl.DataFrame) or (hasattr(value, "reset_index") and hasattr(value, "columns"))


def as_polars(frame: Any) -> pl.DataFrame:
    """An index that may hold times becomes a column. What polars has no type for becomes text."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if not is_dataframe(frame):
        raise InputError(f"expected a pandas or polars DataFrame, not {type(frame).__name__}")
    columns = [(_name(label), frame.iloc[:, at]) for at, label in enumerate(frame.columns)]
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        name = _name(label) if label is not None else "datetime" if values.dtype.kind == "M" else "index"
        if (label is not None or values.dtype.kind in "MOf") and name not in dict(columns):
            columns.append((name, values.to_series()))
    return pl.DataFrame(_distinct([_of_pandas(values).alias(name) for name, values in columns]))


def _distinct(columns: list[pl.Series]) -> list[pl.Series]:
    """polars wants unique names. The reader ignores spaces, so it still sees that a name is repeated."""
    named: dict[str, pl.Series] = {}
    for column in columns:
        while column.name in named:
            column = column.alias(f"{column.name} ")
        named[column.name] = column
    return list(named.values())


def _name(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _of_pandas(values: Any) -> pl.Series:
    import pyarrow

    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    try:
        array = pyarrow.array(values)
        if not isinstance(array, pyarrow.ExtensionArray):
            return _of_arrow(array)
    except (pyarrow.ArrowException, pl.exceptions.PolarsError, TypeError, ValueError, OverflowError):
        pass
    cells = [None if empty else str(value) for value, empty in zip(values, values.isna(), strict=True)]
    return pl.Series(cells, dtype=pl.String)


def _of_arrow(array: Any) -> pl.Series:
    import pyarrow

    if pyarrow.types.is_timestamp(array.type) and array.type.tz:
        # polars knows no zone such as +05:30. The instants stay the same.
        array = array.cast(pyarrow.timestamp(array.type.unit, "UTC"))
    return pl.Series(array)


# Parquet


def parquet_tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    import pyarrow
    import pyarrow.parquet

    with file.open() as stream:
        try:
            parquet = pyarrow.parquet.ParquetFile(stream)
            if parquet.metadata.num_rows * 8 > expansion_limit(file.size):
                raise too_expanded(file.name)
            schema, done = parquet.schema_arrow, 0
            stated, facts = _parquet_metadata(file.name, schema)
            for batch in parquet.iter_batches(_BLOCK_ROWS) if parquet.metadata.num_rows else [schema.empty_table()]:
                series = [_of_arrow(batch.column(at)).alias(name) for at, name in enumerate(schema.names)]
                table = _table(file.name, _with_julian_dates(series), stated, facts, wanted)
                yield replace(table, lines=table.lines + done)
                done += len(table)
        except (pyarrow.ArrowException, pl.exceptions.PolarsError, json.JSONDecodeError) as error:
            raise InputError(f"{file.name}: truncated, damaged or not Parquet ({first_line(error)})") from error


def _parquet_metadata(name: str, schema: Any) -> tuple[dict[str, Column], Facts]:
    """What Arrow, pandas and astropy note about the columns and the file."""

    def notes(owner: Any) -> dict[str, str]:
        return {k.decode(errors="replace"): v.decode(errors="replace") for k, v in (owner.metadata or {}).items()}

    of_file = notes(schema)
    facts = as_facts(of_file | json.loads(of_file.get("PANDAS_ATTRS", "{}")))
    columns = [described(field.name, None, notes(field), facts)[0] for field in schema if field.metadata]
    if "table_meta_yaml" in of_file:
        try:
            heading = astropy_heading(of_file["table_meta_yaml"])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        columns, facts = columns + heading.columns, {**facts, **heading.facts}
    return {column.name.removesuffix(".jd1"): column for column in columns}, facts


def _with_julian_dates(series: list[pl.Series]) -> list[pl.Series]:
    """astropy keeps a time as the two parts of a Julian date."""
    named = {column.name: column for column in series}
    for name in [name.removesuffix(".jd1") for name in named if name.endswith(".jd1")]:
        if f"{name}.jd2" in named:
            days = named[f"{name}.jd1"].to_numpy() - JULIAN_DATE_OF_1970 + named[f"{name}.jd2"].to_numpy()
            microseconds = pl.Series(name, np.round(days * DAY * 1e4) * 100).cast(pl.Int64, strict=False)
            series = [microseconds.cast(pl.Datetime("us")), *series]
    return series


# Excel


def sheet_tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    import fastexcel

    data = file.read(LARGEST_WHOLE_TABLE)
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > expansion_limit(0):
            raise too_expanded(file.name)
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
        # A cover sheet or notes may stand beside the table.
        cells = max(sheets, key=lambda sheet: sheet.height * sheet.width).to_polars()
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(f"{file.name}: damaged, or not an Excel workbook ({first_line(error)})") from error
    if cells.is_empty():
        raise InputError(f"{file.name}: the file is empty")
    rows = [[cell or "" for cell in row] for row in cells.head(HEADER_WITHIN).iter_rows()]
    lines = ["\t".join(" ".join(cell.split()) for cell in row) for row in rows]

    def readings(number: int) -> list[Reading]:
        further, first = rows_of_units(lines, number, "\t")
        return [("\t", with_units(rows[number], [rows[at] for at in further]), first)]

    header = find_header(file.name, lines, wanted, readings)
    roles, body = header.layout.columns, cells[header.first_row :]
    frame = pl.DataFrame({role: body[:, at].cast(pl.String) for role, at in roles.items()})
    stated = {role: header.columns[at] for role, at in roles.items()}
    commas = has_decimal_commas(cell for row in rows[header.first_row :] for cell in row)
    numbers = np.arange(len(frame)) + header.first_row + 1
    table = Table(file.name, frame, numbers, stated, wanted.clock, header.layout, header.facts, commas)
    yield table.where(
        ~body[:, 0].cast(pl.String).str.contains(r"^#(\s|#|$)").fill_null(False).to_numpy()
    ).without_empty_rows()


# VOTable


def votable_tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    try:
        root = ElementTree.fromstring(file.read(LARGEST_WHOLE_TABLE))
    except ElementTree.ParseError as error:
        raise InputError(f"{file.name}: damaged, or not a VOTable ({first_line(error)})") from error
    if root.find(".//{*}STREAM") is not None:
        raise InputError(f"{file.name}: the rows of this VOTable are in binary; save it with its rows as TABLEDATA")
    facts = facts_in((root.findtext("{*}DESCRIPTION") or "").replace(";", "\n").splitlines())
    facts |= as_facts({entry.get("name"): entry.get("value") for entry in root.iterfind(".//{*}PARAM")})
    if (system := root.find(".//{*}TIMESYS")) is not None:
        facts["timescale"] = system.get("timescale", "")
    rows = [[cell.text for cell in row] for row in root.iterfind(".//{*}TR")]
    series, columns = [], []
    for at, field in enumerate(root.iterfind(".//{*}FIELD")):
        cells = pl.Series(field.get("name", ""), [row[at] if at < len(row) else None for row in rows], pl.String)
        is_vector = field.get("arraysize") == "3" and field.get("datatype") in ("float", "double")
        series.append(cells.str.extract_all(r"\S+") if is_vector else cells)
        attributes = {"unit": field.get("unit"), "description": field.findtext("{*}DESCRIPTION")}
        for key, path, name in (
            ("fill", "", "null"),
            ("validmin", "/{*}MIN", "value"),
            ("validmax", "/{*}MAX", "value"),
        ):
            attributes[key] = next((entry.get(name) for entry in field.iterfind("{*}VALUES" + path)), None)
        (column,) = described(cells.name, None, attributes, facts)
        columns.append(as_time(column, {}) if field.get("ucd", "").startswith("time.epoch") else column)
    yield _table(file.name, series, {column.name: column for column in columns}, facts, wanted).without_empty_rows()
