"""Tables that the terminal and the page both show."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Details(Table):
    """A page shows it after the conclusions and plots. A terminal shows it first, so that those stay in view."""


Summary = list[Table | str]


def cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) <= 1 else f"{value:.4g}" if abs(value) < 1_000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def span(ends: Sequence[Any]) -> str:
    return " to ".join(map(cell, ends))


def simulated(flag: bool) -> str:
    return " (simulated orbits)" if flag else ""
