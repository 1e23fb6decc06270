"""Finding out from a table's header which column holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from freddie_core.errors import InputError

_TELLING_COLUMNS = 5  # a header with so many of a format's columns is meant to be that format


@dataclass(frozen=True)
class Layout:
    """Which column holds what. `header` is false if the line that was recognised is already data."""

    columns: Mapping[str, int]
    header: bool = True
    numeric: tuple[str, ...] = ()
    fixed_units: bool = False
    """Whether the format itself sets the units, whatever the user says of other files."""
    likely_frame: str = ""
    """Where such a table may well not be in the planet's frame: it is read only once its frame is named."""
    titles: tuple[str, ...] = ()
    """For a table of measurements with no header, one that would describe it, like `x (km)`; `columns` may be empty."""
    time_columns: tuple[int, ...] = ()
    """Where rows may have no time: words below the header are units only if one stands in one of these columns."""


@lru_cache(1_024)
def plain_name(cell: str) -> str:
    """A column's name without case, punctuation, or a unit in brackets."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[][^()\[\]]*[)\]]\s*$", "", cell).lower())


def locate(cells: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The column of each role that the header has, by the first of its spellings that appears."""
    names = [plain_name(cell) for cell in cells]
    found = {}
    for role, options in spellings.items():
        if name := next((option for option in options if option in names), None):
            if names.count(name) > 1:
                raise InputError(f"more than one column is named {cells[names.index(name)].strip()!r}")
            found[role] = names.index(name)
    return found


def find_columns(
    cells: Sequence[str],
    required: Mapping[str, Sequence[str]],
    optional: Mapping[str, Sequence[str]] | None = None,
) -> Layout | None:
    found = locate(cells, required)
    if len(found) >= _TELLING_COLUMNS and (
        missing := [names[0] for role, names in required.items() if role not in found]
    ):
        raise InputError(f"the column {missing[0]!r} is missing")
    return Layout({**found, **locate(cells, optional or {})}) if len(found) == len(required) else None
