"""The trial that trains one model and scores it, for searches and feature selection."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from freddie_core.data.store import Orbit, Store
from freddie_core.detection.detector import detect
from freddie_core.evaluation.scoring import numbers, pooled, score_orbit
from freddie_core.experiments.board import Board, Trial
from freddie_core.experiments.trials import Report
from freddie_core.learning.checking import Check
from freddie_core.learning.model_file import save_model
from freddie_core.learning.settings import Frozen, TrainingSettings
from freddie_core.learning.training import fit, new_model

MODEL_FILE = "model.safetensors"


class Fitting(Frozen):
    training: TrainingSettings
    fold: int = 0
    folds: int | None = None
    """If given, the train and eval orbits are cross-validated, and the fold has no say in which weights are kept."""


def deal_fold(orbits: list[Orbit], fold: int, folds: int) -> tuple[list[Orbit], list[Orbit]]:
    """Dealt out in time order, so that every fold has all seasons and both periods."""
    return [orbit for index, orbit in enumerate(orbits) if index % folds != fold], orbits[fold::folds]


def fitting_trial(store: Store, given: Mapping[str, Any], folder: Path, report: Report) -> None:
    job = Fitting.model_validate(given)
    train, scored = store.split("train"), store.split("eval")
    if job.folds:
        train, scored = deal_fold(store.split("train,eval"), job.fold, job.folds)
    model = new_model(store, train, job.training)
    size = {"parameters": model.parameter_count()}

    def on_check(check: Check) -> None:
        done = {"steps": check.step, "seconds": check.seconds, "time": check.time}
        report({"check": check.metrics(), "rung": check.number, "merit": check.macro_f1, **done, **size})

    checked = [] if job.folds else scored
    outcome = fit(model, store, train, checked, job.training, on_check=on_check, checkpoint=folder / "checkpoint.pt")
    began = time.monotonic()
    orbits = [score_orbit(o.start, store.labels_of(o), detect(model, store.stretch(o)).regions) for o in scored]
    each = (time.monotonic() - began) / len(orbits)
    model.amend(name=folder.name)
    save_model(model, folder / MODEL_FILE)
    scores = numbers(pooled(orbits))
    report(
        {
            "score": scores["macro_f1"],
            "scores": scores,
            "confusions": {orbit.start: orbit.confusion.tolist() for orbit in orbits},
            "steps": outcome.steps,
            "seconds": outcome.seconds,
            "resumed_at": outcome.resumed_at,
            "seconds_an_orbit": each,
            "time": time.time(),
            **size,
        }
    )


class FittingBoard(Board):
    """A board whose trials are all `fitting_trial`."""

    def expected(self) -> int | None:
        """The most trials that there will be."""
        return None

    def settings_of(self, trial: Trial) -> Mapping[str, Any]:
        return {**trial.job["training"], "fold": trial.job["fold"], "folds": trial.job["folds"]}

    def record(self, trial: Trial, news: Mapping[str, Any]) -> None:
        if "check" in news:
            self.tracker.scores(self.tracked(trial), news["check"], news["steps"], news["time"])
        if "score" in news:
            facts = {key: news[key] for key in ("steps", "seconds", "parameters", "seconds_an_orbit")}
            self.tracker.scores(self.tracked(trial), {**news["scores"], **facts}, when=news["time"])
            self.tracker.attach(self.tracked(trial), self.folder_of(trial) / MODEL_FILE)
        self.progress("Trials", sum(trial.ended for trial in self.trials.values()), self.expected())

    def row(self, trial: Trial) -> dict[str, Any]:
        training, news = trial.job["training"], trial.news
        return {
            "name": trial.name,
            "arch": training["arch"],
            "state": trial.state,
            "macro_f1": news.get("score"),
            "model": str(self.folder_of(trial) / MODEL_FILE) if trial.state == "finished" else None,
            "steps": news.get("steps", 0),
            "windows": news.get("steps", 0) * training["batch_size"],
            "seconds": round(news.get("seconds", 0), 1),
            "values": trial.values,
            "restarts": trial.deaths,
            "checks": [trial.merits[rung] for rung in sorted(trial.merits)],
            **{
                k: news.get(k)
                for k in ("parameters", "seconds_an_orbit", "scores", "error", "resumed_at", "node", "gpus")
            },
        }
