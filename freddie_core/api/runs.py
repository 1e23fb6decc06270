"""`freddie runs`."""

import time
from pathlib import Path

import polars as pl
from pydantic import BaseModel, Field

from freddie_core import workspace
from freddie_core.api.calls import api_call
from freddie_core.result import Hint, Result, Summary, Table
from freddie_core.run import Run, past_runs
from freddie_core.spelling import as_command_line, command


class RunRow(BaseModel):
    name: str
    command: str
    began: str
    state: str
    resume: str | None
    """The shell command that goes on with it."""
    folder: Path


class RunList(Result):
    rows: list[RunRow] = Field(alias="runs")
    workspace: Path = Field(exclude=True)

    @property
    def runs(self) -> pl.DataFrame:
        """Oldest first."""
        rows = [row.model_dump(mode="json") for row in self.rows]
        return pl.DataFrame(rows, dict.fromkeys(RunRow.model_fields, pl.String))

    def summary(self) -> Summary:
        if not self.rows:
            return [f"No runs yet in {self.workspace}"]
        rows = [(row.name, row.began, row.state) for row in self.rows]
        hints = [Hint(f"To go on: {command(row.command, row.name, resume=True)}") for row in self.rows if row.resume]
        return [Table(f"Runs in {self.workspace}", ["name", "began", "state"], rows), *hints]


@api_call
def runs() -> RunList:
    """List past runs, with the command that resumes each unfinished one."""
    return RunList(runs=list(map(_row, past_runs())), workspace=workspace.home())


def _row(run: Run) -> RunRow:
    state = run.status
    with as_command_line():
        resume = run.resume_command if state in ("interrupted", "waiting for labels") else None
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.began))
    return RunRow(
        name=run.folder.name, command=run.request.command, began=began, state=state, resume=resume, folder=run.folder
    )
