"""The Cluster Exchange Format: blocks of `KEY = value` that describe each variable, and then the records."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from freddie_core.errors import InputError
from freddie_core.io.formats import text
from freddie_core.io.formats.exports import Heading
from freddie_core.io.formats.header import MOST_COMMENTS
from freddie_core.io.formats.text import Lines
from freddie_core.io.sources import InputFile, OtherKindOfFile
from freddie_core.io.table import Column, Table, Wanted, as_facts, as_time, described, numbers_in

_STATEMENT = re.compile(r'(?m)^[ \t]*(\w+)[ \t]*=[ \t]*((?:"[^"\n]*"|[^!\n])*)')
_DATA_UNTIL = re.compile(rb'(?im)^[ \t]*DATA_UNTIL[ \t]*=[ \t]*"?([^"\s!]*).*\n')
Attributes = dict[str, list[str]]


def tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    """Files that it would INCLUDE describe the mission, not the variables, and are seldom at hand."""
    chunks = text.whole_lines(file.name, file.blocks(text.BLOCK_BYTES))
    first = next(chunks, Lines(b""))
    if not (until := _DATA_UNTIL.search(first.data, 0, first.offset(MOST_COMMENTS))):
        raise OtherKindOfFile(f"{file.name}: has no DATA_UNTIL within the limit of {MOST_COMMENTS:,} lines of header")
    variables, meta = _blocks(first.data[: until.start()].decode(errors="replace"))
    facts = as_facts(meta)
    try:
        columns = [column for name in variables for column in _columns(name, variables, facts)]
    except (InputError, ValueError) as error:
        raise InputError(f"{file.name}: its CEF header is damaged ({error})") from error
    rest = chain([first.data[until.end() :]], (lines.data for lines in chunks))
    records = _records(rest, "".join(meta.get("END_OF_RECORD_MARKER", [])).encode(), until[1])
    heading = Heading(columns, facts, row_word="record")
    return text.tables_in(file.name, text.whole_lines(file.name, records), wanted, heading)


def _blocks(header: str) -> tuple[dict[str, Attributes], Attributes]:
    variables: dict[str, Attributes] = {}
    meta: Attributes = {}
    current, entry = meta, ""
    for key, value in _STATEMENT.findall(re.sub(r"\\[ \t]*(!.*)?\n", "", header)):
        cells = [cell.strip() for cell in next(csv.reader([value.strip()], skipinitialspace=True))] or [""]
        match key.upper():
            case "START_VARIABLE":
                current = variables[cells[0]] = {}
            case "END_VARIABLE":
                current = meta
            case "START_META":
                entry = cells[0]
            case "ENTRY":
                meta.setdefault(entry, cells)
            case other:
                current[other] = cells
    return variables, meta


def _columns(name: str, variables: dict[str, Attributes], facts: dict[str, list[str]]) -> list[Column]:
    attributes = variables[name]
    if "DATA" in attributes:  # a constant, which the records do not hold
        return []
    size = math.prod(map(int, attributes.get("SIZES", ["1"])))
    columns = described(name, size if size > 1 else None, attributes, facts)
    if attributes.get("VALUE_TYPE", [""])[0].upper() != "ISO_TIME":
        return columns
    deltas = [attributes.get(key, ["0"])[0] for key in ("DELTA_MINUS", "DELTA_PLUS")]
    if any(delta in variables for delta in deltas):
        # Their lengths change from record to record, as the cadence does.
        before, after = (delta in variables for delta in deltas)
        return [replace(as_time(columns[0], {}), stamp=str(before / (before + after)))]
    return [as_time(columns[0], {}, *(sum(numbers_in([delta])) for delta in deltas))]


def _records(blocks: Iterable[bytes], marker: bytes, end: bytes) -> Iterator[bytes]:
    """A line each. Where a marker ends them, they may run over several."""
    rest = b""
    for block in blocks:
        block = re.sub(rb"![^\n]*", b"", block) if b"!" in block else block
        block = block if end.upper() in (b"EOF", b"") else block.partition(end)[0]
        if marker:
            *records, rest = (rest + block.replace(b"\n", b"")).split(marker)
            block = b"".join(record.strip() + b"\n" for record in records)
        yield block
        if len(rest) > text.LONGEST_LINE:
            break
    yield rest.strip()
