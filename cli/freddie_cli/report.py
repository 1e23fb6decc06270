from pathlib import Path
from typing import Annotated

import typer

from freddie_cli import options, terminal
from freddie_core import InputError


def report(
    run_name: Annotated[
        Path | None,
        typer.Argument(
            metavar="[RUN]", help="A name from `freddie runs`, or a file that `predict` wrote. Default: the latest."
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: report.html in the run's folder.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write one HTML page, which works offline, about a run."""
    from freddie_core.reporting.report import run_to_report, write_report

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report must end in .html")
    run = run_to_report(run_name)
    out = out or run.folder / "report.html"
    write_report(run, out)
    if as_json:
        terminal.json({"report": out, "run": run.folder.name})
    else:
        terminal.say(f"Wrote {out}")
