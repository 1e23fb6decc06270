from __future__ import annotations

import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, InstanceOf

from freddie_core import workspace
from freddie_core.api.arguments import Lists, Measurements, PathLike, as_lists, as_many, as_path, is_frame
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_catalogues
from freddie_core.io.reading import read_recording
from freddie_core.outputs import check_outputs, file_kind, output_file
from freddie_core.read_options import ReadOptions
from freddie_core.reporting.subjects import Crossings, page_of_result, run_that_wrote, subject_of
from freddie_core.result import Hint, Result, Summary, check_export
from freddie_core.spelling import Flag


class Report(Result):
    """It stands for the page's file."""

    report: Path
    run: str | None
    absolute_path: Path = Field(exclude=True)

    def __fspath__(self) -> str:
        return str(self.absolute_path)

    def summary(self) -> Summary:
        return [Hint(f"Wrote {self.report}")]


@api_call
def report(
    run: Annotated[
        PathLike | InstanceOf[Result] | None,
        Flag(
            "A name from `freddie runs`, a file that a command wrote, or any list. Default: the latest work.",
            metavar="[RUN|FILE]",
        ),
    ] = None,
    paths: Annotated[
        Measurements | None, Flag("A catalogue's measurements, if they have moved or are not known.", repeated=True)
    ] = None,
    *,
    labels: Annotated[Lists | None, Flag("A list to show beside a catalogue. May be repeated.", repeated=True)] = None,
    out: Annotated[PathLike | None, Flag("Default: report.html in the run's folder.")] = None,
    options: ReadOptions,
) -> Report:
    """Write one HTML page to pass on, which works offline.

    A catalogue's page is the review page, read-only: the crossings as reviewed, the field around each, and the fits
    and comparisons made from them. `run` may also be any function's result.
    """
    if target := as_path(out, "out"):
        check_export(target, (".html", ".htm"))
    named, given = run if isinstance(run, Result) else as_path(run), as_many(paths)
    if isinstance(named, Path) and file_kind(named) and not run_that_wrote(named):
        from freddie_core.api.inspect import inspect

        named = inspect(named)
    subject = subject_of(named, options)
    check_outputs([target], [named, getattr(subject, "file", None), *as_many(labels)], measurements=given)

    with progress_bars() as progress, ExitStack() as opened:
        if isinstance(subject, Crossings):
            measurements, reading = (given, options) if given else subject.measurements()
            reading = reading.for_planet(reading.planet or subject.planet)
            read = read_recording(measurements, reading, progress, fit_tick=True)
            page = subject.page(opened.enter_context(read) if measurements else None, list(map(_name_of, measurements)))
            page.lists += read_catalogues(as_lists(labels), page.planet, options.date_order)
        elif given or labels is not None:
            raise InputError("measurements and lists go with a catalogue, and this result is none")
        else:
            page = page_of_result(subject)
        html = page.html(progress).encode(errors="backslashreplace")

    folder = getattr(subject, "folder", None)
    loose = workspace.home() / "reports" / f"report-{zlib.crc32(html):08x}.html"
    target = target or (folder / "report.html" if folder else loose)
    with output_file(target) as part:
        part.write_bytes(html)
    return Report(report=target, run=folder and folder.name, absolute_path=target.absolute())


def _name_of(measurements: Any) -> str:
    return "a DataFrame" if is_frame(measurements) else Path(measurements).absolute().name
