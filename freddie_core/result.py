"""What every command gives back. A result describes itself once, and text, HTML and exported files come from that."""

from __future__ import annotations

import io
import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from freddie_core.errors import InputError
from freddie_core.spelling import command

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Size = Literal["screen", "one-column", "two-column"]
FIGURE_ENDINGS, TABLE_ENDINGS = (".png", ".pdf", ".svg"), (".csv", ".tex")
_ROWS_IN_PYTHON, _ROWS_OF_A_PREVIEW = 40, 12


@dataclass(frozen=True)
class Table:
    """Shown everywhere."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    name: str = ""
    """A word that, in the name of an exported file, picks this table."""
    values: pl.DataFrame | None = None
    """For CSV, where `rows` holds text such as "0.8 to 0.9" in place of numbers."""

    def texts(self, most: int | None = None) -> list[list[str]]:
        return [[cell(value) for value in row] for row in self.rows[:most]]


class Details(Table):
    """Too long for a terminal. A notebook and a page show it folded."""


class Preview(Table):
    """The first rows of a DataFrame that only Python gets."""

    @classmethod
    def of(cls, attribute: str, frame: pl.DataFrame) -> Self:
        first = frame.head(_ROWS_OF_A_PREVIEW)
        return cls(f"{len(first)} of the {len(frame):,} rows of .{attribute}", first.columns, first.rows())


@dataclass(frozen=True)
class Hint:
    """A path on this machine, or what to run next. A page that is passed on leaves it out."""

    text: str


@dataclass(frozen=True)
class Plot:
    """Drawn only for a page or a file."""

    title: str
    draw: Callable[[Size], Figure]
    name: str = ""
    """A word that, in the name of an exported file, picks this plot."""


Part = str | Table | Hint | Plot
Summary = list[Part]


class Result(BaseModel):
    """Its fields are those of the command's JSON. What only Python gets is a property, or has `exclude=True`."""

    model_config = ConfigDict(arbitrary_types_allowed=True, validate_by_name=True, defer_build=True)

    _as_pandas: bool = PrivateAttr(False)

    @abstractmethod
    def summary(self) -> Summary:
        """Sentences, tables, plots and hints, in the order of reading."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints as JSON."""
        return self.model_dump(mode="json", by_alias=True)

    def in_kind(self, arguments: Iterable[object]) -> Self:
        """Answer with pandas if one of a call's arguments is a pandas DataFrame, or a result that answers so."""
        pandas = sys.modules.get("pandas")
        self._as_pandas = pandas is not None and any(
            isinstance(one, pandas.DataFrame) or (isinstance(one, Result) and one._as_pandas)
            for argument in arguments
            for one in (argument if isinstance(argument, list | tuple) else [argument])
        )
        return self

    def for_caller(self, table: pl.DataFrame) -> Any:
        """A pandas DataFrame if the caller gave one, and else the polars one."""
        return table.to_pandas() if self._as_pandas else table

    def text(self, width: int | None = None) -> str:
        """For a terminal. Cells are folded so that a table fits `width`."""
        return as_text([part for part in self._parts() if not isinstance(part, Details | Preview)], width)

    def figures(self, size: Size = "screen") -> dict[str, Figure]:
        """Its plots, by their titles."""
        return {part.title: part.draw(size) for part in self._parts() if isinstance(part, Plot)}

    def export(self, path: Path, size: Size = "one-column") -> None:
        """Write a plot as PDF, SVG or PNG, or a table as CSV or LaTeX: the one that the file names, or the first."""
        check_export(path)
        if path.suffix.lower() in FIGURE_ENDINGS:
            from freddie_core.figures import save_figure

            save_figure(_named(path, [part for part in self._parts() if isinstance(part, Plot)]).draw(size), path)
        else:
            tables = [part for part in self._parts() if isinstance(part, Table) and not isinstance(part, Preview)]
            save_table(_named(path, tables), path)

    def _parts(self) -> Summary:
        return self.summary()

    def __repr__(self) -> str:
        return as_text([part for part in self._parts() if not isinstance(part, Details)], most_rows=_ROWS_IN_PYTHON)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # The classes keep a notebook's MathJax from reading dollar signs as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{as_html(self._parts(), _ROWS_IN_PYTHON)}</div>'


def wrote(*paths: Path | None) -> Summary:
    return [Hint(f"Wrote {path}") for path in paths if path]


def report_hint(run_folder: Path | None) -> Summary:
    return [Hint(f"For a page with plots, run: {command('report', run_folder.name)}")] if run_folder else []


def simulated(flag: bool) -> str:
    return " (simulated orbits)" if flag else ""


def cell(value: Any) -> str:
    if value is None or value != value:  # NaN differs from itself
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) <= 1 else f"{value:.4g}" if abs(value) < 1_000 else f"{value:,.0f}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {cell(entry)}" for key, entry in value.items()) or "-"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value)) or "-"
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    return f"{value:,}" if isinstance(value, int) else str(value)


def span(ends: Sequence[Any]) -> str:
    return " to ".join(map(cell, ends))


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_text(parts: Iterable[Part], width: int | None = None, most_rows: int | None = None) -> str:
    lines = []
    for part in parts:
        if isinstance(part, Table):
            lines += [part.title, *_grid(part, width, most_rows), *_rows_left_out(part, most_rows), ""]
        elif not isinstance(part, Plot):
            lines.append(part.text if isinstance(part, Hint) else part)
    return "\n".join(map(printable, lines)).rstrip()


def _grid(table: Table, width: int | None, most_rows: int | None) -> list[str]:
    import rich.box
    import rich.console
    import rich.table

    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False, show_header=any(table.headers))
    for header in table.headers:
        grid.add_column(printable(header), overflow="fold")
    for row in table.texts(most_rows):
        grid.add_row(*map(printable, row))
    # rich draws in ASCII if it is told that the reader takes nothing else.
    text = io.TextIOWrapper(io.BytesIO(), getattr(sys.stdout, "encoding", None) or "utf-8")
    console = rich.console.Console(file=text, width=width or 10_000, markup=False, emoji=False, force_jupyter=False)
    return ["".join(piece.text for piece in line).rstrip() for line in console.render_lines(grid, pad=False)]


def _rows_left_out(table: Table, most_rows: int | None) -> list[str]:
    return [f"and {len(table.rows) - most_rows:,} more rows"] if most_rows and len(table.rows) > most_rows else []


def as_html(parts: Iterable[Part], most_rows: int | None = None) -> str:
    html = []
    for part in parts:
        if isinstance(part, Table):
            html.append(_html_table(part, most_rows))
        elif not isinstance(part, Plot):
            html.append(f"<p>{escape(part.text if isinstance(part, Hint) else part)}</p>")
    return "".join(html)


def _html_table(table: Table, most_rows: int | None) -> str:
    head = "".join(f"<th>{escape(header)}</th>" for header in table.headers)
    body = "".join(f"<tr>{''.join(f'<td>{escape(text)}</td>' for text in row)}</tr>" for row in table.texts(most_rows))
    grid = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    grid += as_html(_rows_left_out(table, most_rows))
    if isinstance(table, Details):
        return f"<details><summary>{escape(table.title)}</summary>{grid}</details>"
    return f"<p><b>{escape(table.title)}</b></p>{grid}"


_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"+/-": r"$\pm$", "±": r"$\pm$", "°": r"$^\circ$"},
}


def as_latex(table: Table) -> str:
    """A plain `tabular`, which needs no package."""
    special = re.compile("|".join(map(re.escape, _LATEX)))

    def line(texts: Iterable[str]) -> str:
        return " & ".join(special.sub(lambda sign: _LATEX[sign[0]], printable(text)) for text in texts) + r" \\"

    columns = "".join(
        "l" if any(isinstance(row[at], str) for row in table.rows) else "r" for at in range(len(table.headers))
    )
    body = [r"\hline", line(table.headers), r"\hline", *map(line, table.texts()), r"\hline"]
    return "\n".join([f"% {printable(table.title)}", rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}", ""])


def save_table(table: Table, path: Path) -> None:
    """As LaTeX if the name ends in .tex, and else as CSV with every digit."""
    import polars as pl

    from freddie_core.io import writing
    from freddie_core.outputs import output_file

    if path.suffix.lower() == ".tex":
        with output_file(path) as part:
            part.write_text(as_latex(table), encoding="utf-8")
    elif table.values is not None:
        writing.save_table(table.values, path)
    else:
        rows = pl.DataFrame(table.rows, list(table.headers), orient="row", infer_schema_length=None, strict=False)
        writing.save_table(rows, path)


def check_export(path: Path, endings: Sequence[str] = (*FIGURE_ENDINGS, *TABLE_ENDINGS)) -> None:
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: this output must end in one of {', '.join(endings)}")


def _named(path: Path, parts: Sequence[Any]) -> Any:
    if not parts:
        raise InputError(f"{path}: this result has nothing to write as {path.suffix}")
    named = [part for part in parts if part.name and part.name in path.stem.lower()]
    return max(named, key=lambda part: len(part.name), default=parts[0])
