"""Finding a table's header among titles and comments, with the rows of units that CDAWeb and people put below it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from freddie_core.contracts.layouts import Layout, plain_name
from freddie_core.errors import InputError
from freddie_core.io.sources import OtherKindOfFile
from freddie_core.io.table import Column, Facts, Wanted, numbers_in, stated
from freddie_core.io.times import SINCE

HEADER_WITHIN, MOST_COMMENTS = 200, 5_000  # lines
HEADER_LIMIT = f"the limit for a header is {HEADER_WITHIN} lines, besides {MOST_COMMENTS:,} comments"
_SEPARATORS = ",;\t| "
_MOST_FURTHER_ROWS, _MOST_SKIPPED = 3, 50
_MOST_PROSE = 2**14  # letters, of those next to the table
_NUMBER = re.compile(r"""(^|[\s,;|"])[-+]?\.?\d[\d.]*([eE][-+]?\d+)?($|[\s,;|"])""")
_STAMP = re.compile(r"\d:\d\d|\d{4}[-/.]\d|\d[-/.]\d{4}")
_ORIGIN_OR_ZONE = re.compile(r"(since|from)[ _][-\d]+([ T_][\d:.]+)?|(utc|gmt) ?[+-] ?[\d:.]+", re.IGNORECASE)
# Between spaces, a name keeps its brackets and a date's format keeps that of the time.
_WORD = re.compile(r'"[^"]*"|\S*(?:yy|dd) +hh\S*|\S+', re.IGNORECASE)
_NAME = re.compile(r'"[^"]*"|(?:[^\s(\[]|\s*\([^()]*\)|\s*\[[^\[\]]*\]|[(\[])+')
_ENTRY = re.compile(r"(?:(?:all|the|\d+\.) +)?([a-z][\w -]{0,30}?)(?: *[:=] *| +(?:is|are) +|\s\s+)(.+)", re.I)
_FILL_REMARK = re.compile(r"(?:fill|missing)[ _]?val(?:ues?)?\s*(?:[:=]|is)\s*(\S+)", re.IGNORECASE)
# Only words that are plainly about the table's times: a comment may also say when the file was made.
_CLOCK_REMARK = re.compile(
    r"\btime[ _]?(?:zone|scale|system)\s*[:=]\s*[^;,]+|\btimes? (?:are |is )?(?:in )?(?:utc|gmt) ?[+-] ?[\d:.]*\d"
    r"|\b(?:time(?:stamp)?s?|epochs?|dates?)\b(?:(?!from|\bto\b|\bby\b|with|not)[^.;]){0,25}"
    r"\b(?:tai|tt|tdb|gps|unix|posix|mjd|terrestrial time)\b[^.;]*|^times .*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    layout: Layout
    columns: list[Column]
    separator: str
    first_row: int
    """The index of the first line below it."""
    facts: Facts
    line: int | None = None
    """The index of the line of names, if there is one."""


Reading = tuple[str, list[Column], int]
"""A line taken for the header: its separator, its columns, and the index of the first line below it."""


def cells_of(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def with_whole_stamps(row: str) -> str:
    """With a T for the space between a date and its time, which would part them as two cells."""
    return re.sub(r"(?<=\d\d) +(?=\d\d:\d\d)", "T", row)


def is_remark(line: str) -> bool:
    """Whether it is a comment, or holds nothing."""
    return line.lstrip().startswith("#") or not line.strip(' \t,;|"')


def is_row(line: str) -> bool:
    """Whether it holds a number or a time."""
    line = _ORIGIN_OR_ZONE.sub("", line)
    return bool(_NUMBER.search(line) or _STAMP.search(line))


def facts_in(titles: Iterable[str]) -> dict[str, str]:
    """The `key: value` entries of titles and comments. Plain remarks on fills and the clock count as entries too."""
    facts: dict[str, str] = {}
    for title in (title.strip('#%!,;" \t')[:500] for title in titles):
        if entry := _ENTRY.fullmatch(title):
            facts.setdefault(plain_name(entry[1]), entry[2].strip("\"' "))
        if fill := _FILL_REMARK.search(title):
            facts.setdefault("fillvalue", fill[1])
        if clock := _CLOCK_REMARK.search(title):
            facts.setdefault("clock", clock[0])
        if count := next(filter(SINCE.search, re.split(r";|,(?! ?\d{4})", title)), None):
            facts.setdefault("timeunits", count)
    return facts


def find_header(name: str, lines: list[str], wanted: Wanted, readings: Callable[[int], Iterable[Reading]]) -> Header:
    """The first line that the caller recognises, in any of its `readings`."""
    complaint, commented = None, None
    for number, line in enumerate(lines):
        if commented and not is_remark(line) and is_row(line) and _fits(line, commented):
            return commented
        for separator, columns, first in readings(number):
            try:
                layout = wanted.recognise(columns)
            except InputError as error:
                # A title may look like a faulty header, so a sound one further down still counts.
                complaint = complaint or f"{name}, line {number + 1}: {error}"
                continue
            if layout is None or ((complaint or is_remark(line)) and not layout.header):
                continue
            if not layout.header:
                _refuse_broken_rows(name, lines[:number])
                titles = dict(enumerate(layout.titles)) or {at: role for role, at in layout.columns.items()}
                columns, first = [Column(titles.get(at, "")) for at in range(len(columns))], number
            elif layout.time_columns and separator != " " and not any(columns[at].unit for at in layout.time_columns):
                first = number + 1
            facts = facts_in(lines[:number])
            columns = _below_titles(columns, lines[:number], facts)
            header = Header(layout, columns, separator, first, facts, number if layout.header else None)
            if not is_remark(line):
                return header
            # A comment may only mention the columns, above the header proper.
            commented = header
            break
    if commented:
        return commented
    if complaint:
        raise InputError(complaint)
    beyond = f" in its first lines ({HEADER_LIMIT})" * (len(lines) >= HEADER_WITHIN)
    raise OtherKindOfFile(f"{name}: found no table{beyond}; expected {wanted.expected}")


def _fits(row: str, header: Header) -> bool:
    """Prose in a comment may hold a column's name, but seldom has as many words as the row has cells."""
    return len(header.columns) in (len(cells_of(text, header.separator)) for text in (row, with_whole_stamps(row)))


def _refuse_broken_rows(name: str, lines: list[str]) -> None:
    """Above a table with no header, a line of numbers is a damaged row and not a title."""
    for number, line in enumerate(lines, 1):
        if re.match(r"\s*\d{4}([\s,;]+\d+[\s,;]+\d|-\d\d-\d\d.\d\d:.*([,;].*[,;]|(\s+-?\d+\.\d+){3}))", line):
            raise InputError(f"{name}, line {number}: this row does not fit the table below it")


def _below_titles(columns: list[Column], titles: list[str], facts: Facts) -> list[Column]:
    prose = "; ".join(title.strip('#%,;" \t') for title in titles if title.strip())[-_MOST_PROSE:]
    return [replace(column, about=prose, fills=tuple(numbers_in(stated(facts, "fill")))) for column in columns]


def text_readings(lines: list[str], number: int) -> Iterator[Reading]:
    """By each separator that the line has."""
    line = _uncommented(lines[number])
    for separator in _SEPARATORS:
        if separator == " ":
            names = [name.strip(' "') for name in _NAME.findall(line)]
        else:
            names = cells_of(line, separator) if separator in line else []
        if len(names) < 2:
            continue
        further, first = rows_of_units(lines, number, separator)
        texts = [_uncommented(lines[at]) for at in further]
        if separator != " ":
            yield separator, with_units(names, [cells_of(text, separator) for text in texts]), first
            continue
        row = next((row for row in lines[first : first + _MOST_SKIPPED] if not is_remark(row)), "")
        cells = cells_of(with_whole_stamps(row), " ")
        # pandas and R leave the index without a name.
        names = [""] * (len(cells) == len(names) + 1 and bool(_STAMP.search(cells[0])) and not is_row(line)) + names
        yield " ", with_units(names, [_aligned(text, line, len(names)) for text in texts]), first
    if not is_remark(lines[number]) and len(cells := cells_of(lines[number], ",")) == 1:
        yield ",", [Column(cells[0])], number + 1


def rows_of_units(lines: list[str], number: int, separator: str) -> tuple[list[int], int]:
    """The indices of the rows of words below that line, and of the first line after them."""
    line, further, first = _uncommented(lines[number]), list[int](), number + 1
    if line.lstrip()[:1].isdigit() and _STAMP.search(line):
        return further, first
    for at in range(number + 1, min(number + _MOST_SKIPPED, len(lines))):
        text = _uncommented(lines[at])
        if is_remark(lines[at]):
            fits = lines[number] != line and at == first and not is_row(text)
            if not fits or len(cells_of(text, separator)) != len(cells_of(line, separator)):
                continue
        elif is_row(text) or len(further) == _MOST_FURTHER_ROWS:
            break
        if re.search(r"[a-zA-Z]", text):
            further.append(at)
        first = at + 1
    return further, first


def with_units(names: list[str], below: list[list[str]]) -> list[Column]:
    """The cells below a name are its unit and its frame, in any order, and CDAWeb's `(@_x_component_)`."""
    cells = ([row[at].strip() for row in below if at < len(row)] for at in range(len(names)))
    units = (", ".join(cell for cell in own if cell and "@" not in cell) for own in cells)
    return [Column(name, unit) for name, unit in zip(names, units, strict=True)]


def _uncommented(line: str) -> str:
    return re.sub(r"^\s*[#%]+", lambda marks: " " * len(marks[0]), line)


def _aligned(line: str, header: str, count: int) -> list[str]:
    """A row with blanks in it: each word belongs to the name that it begins or ends with."""
    words = list(_WORD.finditer(line))
    if len(words) == count:
        return [word[0] for word in words]
    if len(line.split()) == count:
        return line.split()
    names, cells = list(_NAME.finditer(header)), [""] * count
    for word in words:
        distances = [min(abs(name.start() - word.start()), abs(name.end() - word.end())) for name in names]
        cells[count - len(names) + distances.index(min(distances))] += word[0]
    return cells
