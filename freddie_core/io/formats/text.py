"""Text tables, a block at a time: quickly where a program wrote them evenly, and else line by line."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from freddie_core.errors import InputError
from freddie_core.io.formats.exports import Heading, heading_in
from freddie_core.io.formats.header import (
    HEADER_LIMIT,
    HEADER_WITHIN,
    MOST_COMMENTS,
    Header,
    cells_of,
    facts_in,
    find_header,
    is_remark,
    is_row,
    text_readings,
    with_whole_stamps,
)
from freddie_core.io.sources import InputFile
from freddie_core.io.table import Table, Wanted, stated

BLOCK_BYTES = 16 * 2**20
LONGEST_LINE = 64 * 2**10  # bytes
_BYTES_A_THREAD = 4 * 2**20
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?")
_NEWLINE, _SPACE, _COLON = b"\n :"
_ANY_COMMENT = re.compile(rb"#(?<![^\n]#)[^\n]*")
_COMMENT = re.compile(rb"#(?<![^\n]#)(?:[ \t#][^\n]*)?(?=\n)")
# 4834,1 or 4.834,100 or 0,811 or 11,81 cannot be a thousands mark, as 11,811 can.
_DECIMAL_COMMA = re.compile(r"\d[.'\s]?\d{3},\d|\b0,\d|\d,(\d\d?|\d{4,})\b")
_WITH_A_COMMA = re.compile(r"\s*[-+]?\d+([.'\s]\d{3})*,\d+\s*")
_SPACED_STAMP = re.compile(r" *\d{4}(\s+\d\d){5}")


class Lines(NamedTuple):
    """Whole lines that each end in \\n, and the number of the first."""

    data: bytes
    first: int = 1

    def offset(self, count: int) -> int:
        """Of what follows so many lines."""
        at = 0
        for _ in range(count):
            if not (at := self.data.find(b"\n", at) + 1):
                return len(self.data)
        return at

    def head(self, count: int) -> list[str]:
        return self.data[: self.offset(count)].decode(errors="replace").split("\n")

    def without_first(self, count: int) -> "Lines":
        return Lines(self.data[self.offset(count) :], self.first + count)


@dataclass(frozen=True)
class _Dialect:
    header: Header
    heading: Heading | None = None
    header_lines: tuple[bytes, ...] = ()
    """They come again where days were joined end to end."""
    decimal_comma: bool = False
    parted_stamps: bool = False
    """The separator is a space, and so is what parts each date from its time within one column."""
    stamp_parts: int = 1
    """How many numbers, between spaces, make up the time in the first column."""

    @property
    def fields(self) -> int:
        return len(self.header.columns)

    @property
    def row_word(self) -> str:
        return self.heading.row_word if self.heading else "line"


def tables(file: InputFile, wanted: Wanted, heading: Heading | None = None) -> Iterator[Table]:
    return tables_in(file.name, whole_lines(file.name, file.blocks(BLOCK_BYTES)), wanted, heading)


def tables_in(name: str, chunks: Iterator[Lines], wanted: Wanted, heading: Heading | None = None) -> Iterator[Table]:
    """`heading` describes the columns, where the lines themselves do not."""
    first = next(chunks, Lines(b""))
    dialect = _find_dialect(name, _head(name, first), wanted, heading)
    header = dialect.header
    columns = {role: header.columns[at] for role, at in header.layout.columns.items()}
    no_rows = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    empty = Table(
        name,
        no_rows,
        np.arange(0),
        columns,
        wanted.clock,
        header.layout,
        header.facts,
        dialect.decimal_comma,
        dialect.row_word,
    )
    yield empty
    for lines in chain([first.without_first(header.first_row)], chunks):
        if lines.data and not lines.data.isspace():
            frame = _cells(name, lines, dialect, wanted.short_rows)
            yield replace(empty, frame=frame, lines=lines.first + np.arange(len(frame))).without_empty_rows()


def whole_lines(name: str, blocks: Iterable[bytes]) -> Iterator[Lines]:
    rest, lines = b"", Lines(b"")
    for block in blocks:
        if b"\0" in block:
            raise InputError(f"{name}: binary data, or text that is not UTF-8; save the table as UTF-8 CSV")
        data = (rest + block).removeprefix(codecs.BOM_UTF8)
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1  # a last \r may be half of \r\n
        data, rest = data[:end], data[end:]
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = Lines(data, lines.first + _count(lines.data, _NEWLINE))
        _refuse_long_line(name, lines, rest)
        if data:
            yield lines
    if rest:
        yield Lines(rest.rstrip(b"\r") + b"\n", lines.first + _count(lines.data, _NEWLINE))


def _count(data: bytes, letter: int) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == letter))


def _refuse_long_line(name: str, lines: Lines, unfinished: bytes) -> None:
    at = 0
    while end := lines.data.rfind(b"\n", at, at + LONGEST_LINE) + 1:
        at = end
    if at < len(lines.data) or len(unfinished) > LONGEST_LINE:
        number = lines.first + lines.data.count(b"\n", 0, at)
        raise InputError(f"{name}, line {number}: longer than the limit of 64 KiB")


# The dialect


def _head(name: str, first: Lines) -> list[str]:
    lines = first.head(HEADER_WITHIN)
    if any(line[:1] == "#" for line in lines[:3] + lines[-3:]):
        lines = first.head(HEADER_WITHIN + MOST_COMMENTS)
        others = [at for at, line in enumerate(lines) if not is_remark(line)]
        if len(lines) > HEADER_WITHIN + MOST_COMMENTS and not any(is_row(lines[at]) for at in others[-2:]):
            raise InputError(f"{name}: its header is too long; {HEADER_LIMIT}")
        lines = lines[: others[HEADER_WITHIN]] if len(others) > HEADER_WITHIN else lines
    if not first.data or first.data.isspace():
        raise InputError(f"{name}: the file is empty")
    return lines


def _find_dialect(name: str, lines: list[str], wanted: Wanted, heading: Heading | None) -> _Dialect:
    opening = 0 if heading else next((at for at, line in enumerate(lines) if line.lstrip().startswith("#")), 0)
    if heading := heading or heading_in(name, lines):
        dialect = _under_heading(name, lines, opening, heading, wanted)
    else:
        dialect = _Dialect(find_header(name, lines, wanted, partial(text_readings, lines)))
    header, separator = dialect.header, dialect.header.separator
    rows = lines[header.first_row :]
    doubtful = [row for row in rows if "," in row and (separator != "," or '"' in row) and not is_remark(row)]
    row = next((row for row in rows if not is_remark(row)), "")
    row = _unbracketed(row.encode(), separator).decode() if heading and heading.bracketed_vectors else row
    return replace(
        dialect,
        header_lines=tuple(line.encode() for line in lines[: header.first_row] if not is_remark(line)),
        decimal_comma=has_decimal_commas(cell for row in doubtful for cell in cells_of(row, separator)),
        parted_stamps=separator == " " and len(cells_of(row, " ")) > dialect.fields,
    )


def has_decimal_commas(cells: Iterable[str]) -> bool:
    return any(_WITH_A_COMMA.fullmatch(cell) and _DECIMAL_COMMA.search(cell) for cell in cells)


def _under_heading(name: str, lines: list[str], opening: int, heading: Heading, wanted: Wanted) -> _Dialect:
    later = [at for at in range(opening, len(lines)) if not is_remark(lines[at])][heading.names_row :]
    first = next((at for at in later if is_row(lines[at])), len(lines))
    row, fields = "".join(lines[first : first + 1]), len(heading.columns)

    def misfit(separator: str) -> int:
        whole = with_whole_stamps(row).encode()
        whole = _unbracketed(whole, separator) if heading.bracketed_vectors else whole
        return abs(len(cells_of(whole.decode(), separator)) - fields)

    parts = len(row.split()) - fields + 1
    in_parts = parts in (6, 7) and _SPACED_STAMP.match(row) and not heading.places
    # Decimal commas are as many as the separators, so the others go first.
    separator = " " if in_parts else min(";\t|, ", key=misfit)
    facts = {**facts_in(lines[:first]), **heading.facts}
    header = Header(wanted.layout(name, heading.columns), heading.columns, separator, first, facts)
    # A separator is quicker than fixed places, and still holds after an editor has shifted them.
    return _Dialect(
        header, heading if misfit(separator) else replace(heading, places=()), stamp_parts=parts if in_parts else 1
    )


# The cells


def _cells(name: str, lines: Lines, dialect: _Dialect, short_rows: bool) -> pl.DataFrame:
    """A row a line, so that the table can name the line of a bad cell. A comment gives an empty row."""
    if dialect.heading and (places := dialect.heading.places):
        rows = pl.Series(lines.data.decode(errors="replace").split("\n"))
        return pl.DataFrame({role: rows.str.slice(*places[at]) for role, at in dialect.header.layout.columns.items()})
    _refuse_another_table(name, lines.data, dialect)
    data = _plain(lines.data, dialect)
    for types in _likely_types(data, dialect):
        if (frame := _even_cells(data, dialect, types)) is not None:
            return frame
    data = _plain(_without_repeated_headers(lines.data, dialect), dialect)
    frame = _even_cells(data, dialect, {})
    return _uneven_cells(name, lines._replace(data=data), dialect, short_rows) if frame is None else frame


def _refuse_another_table(name: str, data: bytes, dialect: _Dialect) -> None:
    """Exports that were joined end to end may have as many columns, with other things in them."""
    if b"#" not in data:
        return
    comments = [comment.decode(errors="replace") for comment in _ANY_COMMENT.findall(data)]
    heading, facts = heading_in(name, comments), facts_in(comments)
    restated = (
        stated(facts, fact) not in ([""], stated(dialect.header.facts, fact)) for fact in ("frame", "spacecraft")
    )
    if not heading.agrees_with(dialect.header.columns) if heading else any(restated):
        raise InputError(f"{name}: holds a second table, with other columns or units; give each a file of its own")


def _without_repeated_headers(data: bytes, dialect: _Dialect) -> bytes:
    """A title may differ from day to day in its numbers. The file before it may have lacked its last newline."""
    data = data.replace(codecs.BOM_UTF8, b"")
    for line in dialect.header_lines:
        data = data.replace(line + b"\n", b"\n")
        if (
            re.match(rb"[a-zA-Z].*\d", line)
            and len(cells_of(line.decode(), dialect.header.separator)) != dialect.fields
        ):
            data = re.sub(rb"(?m)^" + rb"\d+".join(map(re.escape, re.split(rb"\d+", line))) + rb"$", b"", data)
    return data


def _plain(data: bytes, dialect: _Dialect) -> bytes:
    """With one separator between cells. Comments are emptied, or one would send the whole block the slow way."""
    if b"#" in data and (dialect.heading or b'"' not in data):
        data = (_ANY_COMMENT if dialect.heading else _COMMENT).sub(b"", data)
    if dialect.stamp_parts > 1:
        # Like `2011 12 28 23 30 00`, perhaps with milliseconds.
        with_milliseconds = dialect.stamp_parts == 7
        parts = rb"(?m)^ *(\d{4})" + rb"[ \t]+(\d+(?:\.\d+)?)" * 5 + rb"[ \t]+(\d{3})\b" * with_milliseconds
        data = re.sub(parts, rb"\1-\2-\3T\4:\5:\6" + rb".\7" * with_milliseconds, data)
    if dialect.heading and dialect.heading.bracketed_vectors:
        data = _unbracketed(data, dialect.header.separator)
    return _squeezed(data, dialect.parted_stamps) if dialect.header.separator == " " else data


def _unbracketed(data: bytes, separator: str) -> bytes:
    """With a cell for each component of `[1,2,3]`."""
    return re.sub(rb'"?\[([^\]\n]*)\]"?', lambda found: found[1].replace(b",", separator.encode()), data)


def _squeezed(chunk: bytes, parted_stamps: bool) -> bytes:
    """Columns padded with spaces, rewritten with one space between cells."""
    data = np.frombuffer(chunk.replace(b"\t", b" "), np.uint8)
    blank = data == _SPACE
    follows_blank = np.r_[True, blank[:-1] | (data[:-1] == _NEWLINE)]
    data = data[~(blank & follows_blank)]
    if parted_stamps:
        data[:-3][(data[:-3] == _SPACE) & (data[3:] == _COLON)] = ord("T")
    return data.tobytes().replace(b" \n", b"\n")


def _likely_types(data: bytes, dialect: _Dialect) -> list[dict[str, Any]]:
    """Those to try for the roles that need not be text."""
    import pyarrow

    layout = dialect.header.layout
    if dialect.decimal_comma or not (numbers := dict.fromkeys(layout.numeric, pyarrow.float64())):
        return []
    first = cells_of(Lines(data).head(1)[0], dialect.header.separator)
    at = layout.columns.get("time", len(first))
    if at < len(first) and _ISO_TIME.fullmatch(first[at]):
        return [numbers | {"time": pyarrow.timestamp("us", "UTC" if first[at].endswith("Z") else None)}, numbers]
    return [numbers]


def _even_cells(data: bytes, dialect: _Dialect, types: dict[str, Any]) -> pl.DataFrame | None:
    """None unless every line is empty or has as many cells as the header, and of those types."""
    import pyarrow.csv

    quoted = b'"' in data
    if b"#" in data or (quoted and b' "' in data):
        return None
    columns = {role: str(at) for role, at in dialect.header.layout.columns.items()}
    wanted = dict.fromkeys(columns.values(), pyarrow.string()) | {columns[role]: kind for role, kind in types.items()}
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(dialect.fields))),
                block_size=_BYTES_A_THREAD,
                use_threads=len(data) > _BYTES_A_THREAD,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.header.separator, quote_char='"' if quoted else False, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=wanted, include_columns=list(wanted), null_values=[""], strings_can_be_null=True
            ),
            memory_pool=pyarrow.system_memory_pool(),  # its own keeps what the network could use afterwards
        )
    except pyarrow.ArrowInvalid:
        return None
    if quoted and len(table) != _count(data, _NEWLINE):
        return None
    return pl.DataFrame(table.select(list(columns.values())).rename_columns(list(columns)))


def _uneven_cells(name: str, lines: Lines, dialect: _Dialect, short_rows: bool) -> pl.DataFrame:
    columns, fields = dialect.header.layout.columns, dialect.fields
    rows: list[list[str | None]] = []
    text = lines.data.decode(errors="replace").split("\n")
    reader = csv.reader((f"{line}\n" for line in text), delimiter=dialect.header.separator, skipinitialspace=True)
    try:
        for cells in reader:
            # Past the last line's end, there are cells only if a quote has taken in all that follows it.
            if reader.line_num == len(text):
                if cells:
                    raise csv.Error
                break
            too_few = len(cells) < fields and not short_rows
            if not "".join(cells).strip() or re.match(r"#(\s|#|$)", cells[0]):
                cells = []
            elif too_few or "".join(cells[fields:]).strip():
                cause = "is the file truncated?" if too_few else "is a separator inside a cell?"
                at = lines.first + reader.line_num - 1
                raise InputError(f"{name}, {dialect.row_word} {at}: has {len(cells)} cells, not {fields}; {cause}")
            rows.append([cells[at] or None if at < len(cells) else None for at in columns.values()])
            # A quoted cell may run over several lines; empty rows keep the count right.
            rows += [[None] * len(columns)] * (reader.line_num - len(rows))
    except csv.Error as error:
        raise InputError(f"{name}, line {lines.first + len(rows)}: a quote is never closed") from error
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
