"""The trial that trains one model and scores it, for searches and feature selection."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from freddie_core.evaluation.evaluating import detect_and_score
from freddie_core.experiments.results import TrialRow
from freddie_core.experiments.trials import CHECKPOINT_FILE, Experiment, Rung, Trial, TrialEvent, TrialKind
from freddie_core.model.budget import Check
from freddie_core.model.model_file import save_model
from freddie_core.model.settings import TrainingSettings
from freddie_core.model.training import fit, flops_a_window, new_model
from freddie_core.scores import pooled
from freddie_core.store import Orbit, Store
from freddie_core.validation import Frozen

MODEL_FILE = "model.safetensors"


class FittingJob(Frozen):
    training: TrainingSettings
    fold: int = 0
    folds: int | None = None
    """If given, the train and eval orbits are cross-validated, and the fold has no say in which weights are kept."""


class FinalScores(BaseModel):
    scores: dict[str, float]
    confusions: dict[int, list[list[int]]]
    """By the start of each orbit."""
    resumed_at: int
    seconds_an_orbit: float
    converged: bool | None = None


class FittingEvent(TrialEvent):
    """A `check` during training, or the `final` scores after it."""

    steps: int
    seconds: float
    parameters: int
    time: float
    flops: float | None = None
    features: tuple[str, ...] = ()
    check: Check | None = None
    final: FinalScores | None = None

    @property
    def rung(self) -> Rung | None:
        return Rung(self.check.number, self.check.macro_f1) if self.check else None

    @property
    def score(self) -> float | None:
        return self.final.scores["macro_f1"] if self.final else None


FittingTrial = Trial[FittingJob, FittingEvent]


def deal_fold(orbits: list[Orbit], fold: int, folds: int) -> tuple[list[Orbit], list[Orbit]]:
    """Dealt out in time order, so that every fold has all seasons and orbital periods."""
    return [orbit for index, orbit in enumerate(orbits) if index % folds != fold], orbits[fold::folds]


def fit_and_score(store: Store, job: FittingJob, folder: Path, report: Callable[[FittingEvent], None]) -> None:
    train, scored = store.split("train"), store.split("eval")
    if job.folds:
        train, scored = deal_fold(store.split("train,eval"), job.fold, job.folds)
    model = new_model(store, train, job.training)
    size, a_step = model.parameter_count(), job.training.batch_size * flops_a_window(model)

    def event(steps: int, seconds: float, **fields: Any) -> FittingEvent:
        return FittingEvent(
            steps=steps, seconds=seconds, parameters=size, flops=steps * a_step, features=model.card.features, **fields
        )

    def on_check(check: Check) -> None:
        report(event(check.step, check.seconds, time=check.time, check=check))

    checked = [] if job.folds else scored
    outcome = fit(model, store, train, checked, job.training, on_check=on_check, checkpoint=folder / CHECKPOINT_FILE)
    began = time.monotonic()
    orbits = [detect_and_score(model, store, orbit)[1] for orbit in scored]
    each = (time.monotonic() - began) / len(orbits)
    model.amend(name=folder.name)
    save_model(model, folder / MODEL_FILE)
    final = FinalScores(
        scores=pooled(orbits).numbers(),
        confusions={orbit.start: orbit.confusion.tolist() for orbit in orbits},
        resumed_at=outcome.resumed_at,
        seconds_an_orbit=each,
        converged=outcome.converged,
    )
    report(event(outcome.steps, outcome.seconds, time=time.time(), final=final))


def best_of(trials: Iterable[FittingTrial]) -> FittingTrial | None:
    return max((trial for trial in trials if trial.state == "finished"), key=lambda t: t.score or 0, default=None)


def steps_done(trial: FittingTrial) -> int:
    return trial.latest.steps if trial.latest else 0


class FittingExperiment(Experiment[FittingJob, FittingEvent]):
    kind = TrialKind(FittingJob, FittingEvent, fit_and_score)
    most_trials: int | None = None

    def settings_of(self, trial: FittingTrial) -> Mapping[str, object]:
        return {**trial.job.training.model_dump(mode="json"), "fold": trial.job.fold, "folds": trial.job.folds}

    def training_of(self, trial: FittingTrial) -> TrainingSettings | None:
        return None if trial.job.folds else trial.job.training

    def record(self, trial: FittingTrial, event: FittingEvent) -> None:
        if event.check:
            self.tracker.scores(self.mlflow_run(trial), event.check.metrics(), event.steps, event.time)
        if final := event.final:
            costs = event.model_dump(include={"steps", "seconds", "parameters", "flops"})
            scores = {**final.scores, **costs, "seconds_an_orbit": final.seconds_an_orbit}
            self.tracker.scores(self.mlflow_run(trial), scores, when=event.time)
            self.tracker.attach(self.mlflow_run(trial), self.folder_of(trial) / MODEL_FILE)

    def show_progress(self) -> None:
        self.progress("Trials", sum(bool(trial.ending) for trial in self.trials.values()), self.most_trials)

    def row(self, trial: FittingTrial) -> TrialRow:
        training, latest, worker = trial.job.training, trial.latest, trial.worker
        final = latest.final if latest else None
        return TrialRow(
            name=trial.name,
            arch=training.arch,
            state=trial.state,
            macro_f1=trial.score,
            model=self.folder_of(trial) / MODEL_FILE if trial.state == "finished" else None,
            steps=steps_done(trial),
            windows=steps_done(trial) * training.batch_size,
            seconds=round(latest.seconds, 1) if latest else 0,
            flops=latest.flops if latest else None,
            features=latest.features if latest else (),
            values=trial.values,
            restarts=trial.worker_failures,
            checks=[score for _, score in sorted(trial.rung_scores.items())],
            parameters=latest.parameters if latest else None,
            seconds_an_orbit=final.seconds_an_orbit if final else None,
            scores=final.scores if final else None,
            error=trial.error,
            resumed_at=final.resumed_at if final else None,
            node=worker.node if worker else None,
            gpus=worker.gpus if worker else None,
            device=worker.device if worker else None,
        )
