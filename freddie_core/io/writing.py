"""A Catalogue as tables, and tables as CSV, AMDA VOTable or Parquet files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

import freddie_core
from freddie_core.catalogue import FLAGS, Catalogue, Crossing, Span
from freddie_core.errors import InputError
from freddie_core.io.formats import PARQUET_ENDINGS as PARQUET_ENDINGS
from freddie_core.io.formats import VOTABLE_ENDINGS as VOTABLE_ENDINGS
from freddie_core.outputs import OutputKind, SetAside, output_file, warn_of_set_aside
from freddie_core.planet import Planet
from freddie_core.regions import region_name

INSIDE_PLANET = "inside_planet"
"""The flag of a stand-off below one radius: the mean shape cannot hold there, or the crossing is wrong."""

_ISO = "%Y-%m-%dT%H:%M:%S"
_AMDA_FIELDS = {
    "start": {"ID": "TimeIntervalStart", "name": "Start Time", "ucd": "time.start"},
    "stop": {"ID": "TimeIntervalStop", "name": "Stop Time", "ucd": "time.end"},
}
# A spreadsheet that parts cells by semicolons or tabs begins one after each, whatever the quotes.
_CELL_BEGINS, _FORMULA = r"(^|[;\t\r\n])", r'("*[=+\-@])'
_HARMLESS = r"(?i)^[+-]((\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan|-*)$"  # a number, or a dash for none
_TEXT_ENDINGS = (".csv", ".txt", "")


def crossing_table(catalogue: Catalogue) -> pl.DataFrame:
    rows = catalogue.crossings
    *position, standoff = _places(rows, catalogue.planet)
    return pl.DataFrame(
        [
            time_column([c.start for c in rows], "start"),
            time_column([c.stop for c in rows], "stop"),
            *_kinds(rows),
            _chances("confidence", [c.confidence for c in rows]),
            *position,
            _flags(rows, standoff),
            *_intervals("start", [c.start_interval for c in rows]),
            *_intervals("stop", [c.stop_interval for c in rows]),
            standoff,
        ]
    ).with_columns(*_origin(catalogue), planet_column(catalogue), _chances("existence", [c.existence for c in rows]))


def passage_table(catalogue: Catalogue) -> pl.DataFrame:
    rows = catalogue.passages
    *position, standoff = _places(rows, catalogue.planet)
    return pl.DataFrame(
        [
            time_column([p.start for p in rows], "time"),
            *_kinds(rows),
            time_column([c.start for c in catalogue.crossings for _ in c.passages], "crossing_start"),
        ]
    ).with_columns(
        planet_column(catalogue),
        _chances("confidence", [p.confidence for p in rows]),
        *_intervals("time", [p.start_interval for p in rows]),
        *position,
        standoff,
        _flags(rows, standoff),
        *_origin(catalogue),
    )


def region_table(catalogue: Catalogue) -> pl.DataFrame:
    stays = catalogue.stays
    return pl.DataFrame(
        [
            time_column([stay.start for stay in stays], "start"),
            time_column([stay.stop for stay in stays], "stop"),
            pl.Series("region", [region_name(stay.region) for stay in stays], pl.String),
        ]
    ).with_columns(planet_column(catalogue), *([pl.lit(catalogue.model).alias("model")] if catalogue.model else []))


def listed_table(catalogue: Catalogue) -> pl.DataFrame:
    """A row for each of `catalogue.listed`, with the columns of its source and those that every list has."""
    rows = catalogue.listed
    made = crossing_table(replace(catalogue, crossings=rows))
    if catalogue.columns is None:
        usual = {"start", "stop", "boundary", "direction", "flags", "planet"}
        return made.select(c.name for c in made if c.name in usual or (c.count() and c.name != "freddie_version"))
    own = catalogue.columns[[crossing.row or 0 for crossing in rows]] if rows else catalogue.columns.clear()
    return own.with_columns(planet_column(catalogue), *([] if "flags" in own.columns else [made["flags"]]))


def standoffs(planet: Planet, boundary: np.ndarray, time: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Of each point's own boundary, scaled to pass through it."""
    found = np.full(len(time), np.nan)
    for one in planet.boundaries:
        found[boundary == one] = planet.standoff(one, time[boundary == one], position[boundary == one])
    return found


def flag_column(flags: Mapping[str, ArrayLike]) -> pl.Series:
    """The names that apply to each row, parted by spaces."""
    named = [pl.when(pl.Series(np.asarray(applies, bool))).then(pl.lit(name)) for name, applies in flags.items()]
    return pl.select(flags=pl.concat_str(named, separator=" ", ignore_nulls=True).replace("", None)).to_series()


def position_columns(planet: Planet | None) -> list[str]:
    return [f"{axis}_{planet.frame.lower()}_km" if planet else f"{axis}_km" for axis in "xyz"]


def time_column(seconds: ArrayLike | Sequence[float | None], name: str = "") -> pl.Series:
    """Empty where a time is None or not finite."""
    milliseconds = np.asarray(seconds, float) * 1e3
    known = pl.Series(name, np.where(np.isfinite(milliseconds), milliseconds.round(), np.nan), nan_to_null=True)
    return known.cast(pl.Int64).cast(pl.Datetime("ms"))


def _kinds(rows: Sequence[Crossing]) -> list[pl.Series]:
    return [
        pl.Series("boundary", [c.boundary.name for c in rows], pl.String),
        pl.Series("direction", [c.direction for c in rows], pl.String),
    ]


def _chances(name: str, values: list[float | None]) -> pl.Series:
    return pl.Series(name, np.array(values, float).round(3), nan_to_null=True)


def _intervals(name: str, spans: list[Span | None]) -> list[pl.Series]:
    low, high = np.array([span or (None, None) for span in spans], float).reshape(-1, 2).T
    return [time_column(low, f"{name}_low"), time_column(high, f"{name}_high")]


def _places(rows: Sequence[Crossing], planet: Planet | None) -> list[pl.Series]:
    position = np.array([c.position or (None, None, None) for c in rows], float).reshape(-1, 3)
    boundary, middle = np.array([(c.boundary, c.middle) for c in rows], np.int64).reshape(-1, 2).T
    standoff = standoffs(planet, boundary, middle, position) if planet else np.full(len(rows), np.nan)
    columns = [*zip(position_columns(planet), position.round(1).T, strict=True), ("standoff_radii", standoff.round(3))]
    return [pl.Series(name, values, nan_to_null=True) for name, values in columns]


def _flags(rows: Sequence[Crossing], standoff: pl.Series) -> pl.Series:
    raised = {flag: [getattr(c, flag) for c in rows] for flag in FLAGS}
    return flag_column({**raised, INSIDE_PLANET: standoff.to_numpy() < 1})


def _origin(catalogue: Catalogue) -> list[pl.Expr]:
    facts = {
        "model": catalogue.model,
        "model_version": catalogue.model_version,
        "freddie_version": freddie_core.__version__,
    }
    return [pl.lit(value, pl.String).alias(name) for name, value in facts.items()]


def planet_column(catalogue: Catalogue) -> pl.Expr:
    return pl.lit(catalogue.planet and catalogue.planet.name, pl.String).alias("planet")


def save_table(
    table: pl.DataFrame, path: Path, kind: OutputKind = "result", on_set_aside: SetAside = warn_of_set_aside
) -> Path:
    with output_file(path, kind, on_set_aside) as part:
        write_table(table, part, path)
    return path.resolve()


def check_ending(path: Path | None, *others: str) -> None:
    if path and path.suffix.lower() not in (*_TEXT_ENDINGS, *others):
        raise InputError(f"{path}: this output must end in one of {', '.join(['.csv', *others])}")


def write_table(table: pl.DataFrame, part: Path, name: Path) -> None:
    """Write to `part` in the format that `name` ends in."""
    if name.suffix.lower() in PARQUET_ENDINGS:
        table.write_parquet(part)
        return
    # Text names no zone.
    table = table.with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"))
    part.write_bytes(_votable(table, name.stem) if name.suffix.lower() in VOTABLE_ENDINGS else _csv(table, name))


def _csv(table: pl.DataFrame, name: Path) -> bytes:
    for column, kind in table.schema.items():
        if kind.is_nested() or kind in (pl.Duration, pl.Binary, pl.Object):
            raise InputError(f"{name}: CSV cannot hold the column {column!r}, of type {kind}; write .parquet")
    times = [column.dt.microsecond() for column in table if column.dtype == pl.Datetime]
    pattern = _ISO + "%.6f" * any((fractions > 0).any() for fractions in times)
    titles = pl.DataFrame([table.columns], orient="row")
    texts = (_inert(rows).write_csv(include_header=False, datetime_format=pattern) for rows in (titles, table))
    return "".join(texts).encode()


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet would run text that starts like a formula."""
    texts = (column.cast(pl.String) for column in table if column.dtype in (pl.String, pl.Categorical, pl.Enum))
    return table.with_columns(
        text.zip_with(text.str.contains(_HARMLESS), text.str.replace_all(_CELL_BEGINS + _FORMULA, "$1'$2"))
        for text in texts
    )


def as_typed(text: pl.Series) -> pl.Series:
    """Without the marks that kept a spreadsheet from running it."""
    return text.str.replace_all(f"{_CELL_BEGINS}'{_FORMULA}", "$1$2")


@contextmanager
def appending(part: Path, name: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """For a table too long to hold: gives a function that adds rows."""
    with part.open("wb") as file:
        if name.suffix.lower() not in PARQUET_ENDINGS:

            def add_text(rows: pl.DataFrame) -> None:
                text = rows.write_csv(include_header=not file.tell(), datetime_format=_ISO, float_precision=5)
                file.write(text.encode())

            yield add_text
            return

        import pyarrow.parquet

        writers: list[pyarrow.parquet.ParquetWriter] = []

        def add_columns(rows: pl.DataFrame) -> None:
            table = rows.to_arrow()
            if not writers:
                writers.append(pyarrow.parquet.ParquetWriter(file, table.schema))
            writers[0].write_table(table)

        try:
            yield add_columns
        finally:
            for writer in writers:
                writer.close()


def _votable(table: pl.DataFrame, name: str) -> bytes:
    root = ElementTree.Element("VOTABLE", version="1.3", xmlns="http://www.ivoa.net/xml/VOTable/v1.3")
    # AMDA and tscat read `key: value;` pairs. speasy ends a value only at `;` and a new line, and keeps its spaces.
    plain = "".join(letter if letter.isprintable() and letter not in ":;" else "_" for letter in name)
    ElementTree.SubElement(root, "DESCRIPTION").text = f"Name:{plain};\nDescription: Written by freddie;"
    table = table.select(pl.selectors.by_name("start", "stop", require_all=False), pl.exclude("start", "stop"))
    body = ElementTree.SubElement(ElementTree.SubElement(root, "RESOURCE"), "TABLE")
    for column, kind in table.schema.items():
        attributes = {"ID": column, "name": column} | _AMDA_FIELDS.get(column, {})
        ElementTree.SubElement(body, "FIELD", attributes | _field_type(kind))
    rows = ElementTree.SubElement(ElementTree.SubElement(body, "DATA"), "TABLEDATA")
    for row in table.with_columns(pl.col(pl.Datetime).dt.strftime(_ISO + "%.3f")).iter_rows():
        cells = ElementTree.SubElement(rows, "TR")
        for value in row:
            # A char field holds ASCII only.
            text = "" if value is None else str(value).encode("unicode_escape").decode()
            ElementTree.SubElement(cells, "TD").text = text
        cells.tail = "\n"
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _field_type(kind: pl.DataType) -> dict[str, str]:
    if kind == pl.Boolean:
        return {"datatype": "boolean"}
    # Whole numbers too: tscat takes any `long` for its own rating, which runs from 1 to 10.
    if kind.is_numeric():
        return {"datatype": "double"}
    # tscat finds the start and the stop only with an empty utype.
    return {"datatype": "char", "arraysize": "*"} | ({"xtype": "dateTime", "utype": ""} if kind.is_temporal() else {})
