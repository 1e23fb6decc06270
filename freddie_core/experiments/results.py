"""What the results of training and of experiments have in common, and that of `features`. None needs torch."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from freddie_core import registry
from freddie_core.contracts.options import Point
from freddie_core.regions import Region
from freddie_core.result import Result, Summary, Table, simulated


class RunResult(Result):
    simulated: bool
    folder: Path
    planet: str | None = None

    @property
    def waits_for_labels(self) -> bool:
        return False

    def metrics(self) -> Mapping[str, float]:
        """What MLflow shows as the scores of the whole run."""
        return {}

    def score_titles(self) -> dict[str, str]:
        """The scores that the thesis reports beside the macro F1, as far as the planet has the boundaries."""
        planet = registry.planets.get(self.planet if self.planet in registry.planets.names() else None)
        recalls = {f"{Region(b).name}_recall": f"{planet.name_of(b)} recall" for b in planet.boundaries}
        return {"accuracy": "accuracy", **recalls}


class ModelResult(RunResult):
    """It stands for a model's file."""

    mlflow_model: str | None = None
    """The URI of that model as an MLflow pyfunc, once MLflow has it."""

    @abstractmethod
    def __fspath__(self) -> str: ...


class TrialRow(BaseModel):
    """A trial as a result shows it."""

    name: str
    arch: str
    state: str
    macro_f1: float | None
    model: Path | None
    steps: int
    windows: int
    seconds: float
    values: Point
    restarts: int
    checks: list[float]
    parameters: int | None
    seconds_an_orbit: float | None
    scores: dict[str, float] | None
    error: str | None
    resumed_at: int | None
    node: str | None
    gpus: tuple[str, ...] | None
    device: str | None = None
    flops: float | None = None
    features: tuple[str, ...] = ()


def frame_of(rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), infer_schema_length=None)


def trial_columns(row: TrialRow) -> Mapping[str, object]:
    """Each score has a column. The `values` are JSON text, since their names and types differ by architecture."""
    columns = row.model_dump(mode="json", exclude={"scores"})
    others = {name: score for name, score in (row.scores or {}).items() if name not in columns}
    return columns | others | {"values": json.dumps(columns["values"])}


class CandidateRow(TrialRow):
    added: str
    chosen: bool


class SelectionResult(RunResult):
    features: list[str]
    macro_f1: float
    steps: list[list[CandidateRow]]
    """The first has the one trial of the groups to start from."""

    @property
    def trials(self) -> pl.DataFrame:
        return frame_of({"step": step, **trial_columns(row)} for step, rows in enumerate(self.steps) for row in rows)

    def metrics(self) -> Mapping[str, float]:
        return {"macro_f1": self.macro_f1}

    def summary(self) -> Summary:
        start = ", ".join(self.features[: self.features.index(self.steps[0][0].added) + 1])
        rows = [
            (number, row.added if number else start, row.macro_f1, row.device, row.error or row.chosen)
            for number, trials in enumerate(self.steps)
            for row in sorted(trials, key=lambda row: -(row.macro_f1 or 0))
        ]
        headers = ["step", "added", "eval macro F1", "device", "chosen"]
        return [
            Table(f"Greedy selection{simulated(self.simulated)}", headers, rows),
            f"Chosen: {', '.join(self.features)}",
        ]
