"""`train`: one model, or an ensemble with a member for each fold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from freddie_core.data.store import Orbit, Store
from freddie_core.detection.detector import detect
from freddie_core.errors import InputError
from freddie_core.evaluation.calibration import Trial, calibrate, check_calibration, trials_of
from freddie_core.evaluation.scoring import OrbitScore, numbers, pooled, score_orbit
from freddie_core.experiments.tracking import Tracker
from freddie_core.learning.model import Model, ensemble
from freddie_core.learning.model_file import load_model, save_model
from freddie_core.learning.settings import TrainingSettings, training_settings
from freddie_core.learning.training import Check, fit, new_model
from freddie_core.progress import Progress, counted, silent

log = logging.getLogger(__name__)
_FINE_TUNING_STEPS, _FINE_TUNING_RATE = 200, 0.1  # the rate is relative to the architecture's own


@dataclass(frozen=True)
class Trained:
    model: Model
    scores: dict[str, float]
    """On orbits that the scoring network was not trained on."""
    calibration_check: dict[str, Any] | None = None


def fine_tuning(parent: Model, layers: Sequence[Mapping[str, Any]], recipe: str) -> TrainingSettings:
    """Settings that train `parent` on, briefly and gently unless the layers say otherwise."""
    card = parent.card
    shape = {"arch": card.arch, "options": card.options, "features": card.features}
    rate = _FINE_TUNING_RATE * training_settings(shape).learning_rate
    gentle = {"steps": _FINE_TUNING_STEPS, "learning_rate": rate} if recipe == "tuned" else {}
    settings = training_settings(shape, gentle, *layers, recipe=recipe)
    if changed := [name for name, value in shape.items() if getattr(settings, name) != value]:
        raise InputError(f"--from keeps the {changed[0]} of its model, which is {shape[changed[0]]}")
    return settings


def train_one(
    store: Store,
    settings: TrainingSettings,
    out: Path,
    tracker: Tracker,
    start_from: Model | None = None,
    progress: Progress = silent,
) -> Trained:
    train, held_out = store.required_split("train"), store.split("eval")
    model = start_from or new_model(store, train, settings)
    facts = {"from": f"{start_from.title} {start_from.version}"} if start_from else {}
    run = tracker.start(settings.arch, {**settings.model_dump(), **facts})
    _fit(model, store, train, held_out, settings, tracker, run, progress)
    scores, trials = _held_out(model, store, held_out, progress)
    # Too few eval orbits for a calibration of its own leave a fine-tuned model with its parent's.
    own = calibrate(trials)
    model.amend(name=out.stem, calibration=own if own.crossings else model.card.calibration)
    return _finish(Trained(model, numbers(pooled(scores)) if scores else {}), out, tracker, run)


def train_folds(
    store: Store,
    settings: TrainingSettings,
    folds: int,
    out: Path,
    folder: Path,
    tracker: Tracker,
    progress: Progress = silent,
) -> Trained:
    """Each member leaves out one fold of the train and eval orbits, on which it is scored and calibrated.

    Members are kept in `folder`; those already there are not trained again.
    """
    orbits = store.required_split("train,eval")
    if len(orbits) < folds:
        raise InputError(f"{store.path}: {len(orbits)} train and eval orbits are too few for {folds} folds")
    run = tracker.start(f"{settings.arch}, {folds} folds", {**settings.model_dump(), "folds": folds})
    log.warning("if this is interrupted, --resume %s keeps the finished members", folder)
    scaling = new_model(store, orbits, settings).inputs
    members, scores, trials = [], [], []
    for fold in range(folds):
        # Dealt out in time order, so that every fold has all seasons and both periods.
        held_out = orbits[fold::folds]
        own = settings.model_copy(update={"seed": settings.seed + fold})
        path = folder / f"fold-{fold + 1}-of-{folds}.safetensors"

        def fold_progress(task: str, done: float, total: float | None, number: int = fold + 1) -> None:
            progress(f"{task} fold {number}", done, total)

        if not path.exists():
            train = [orbit for orbit in orbits if orbit not in held_out]
            member = new_model(store, train, own)
            member.inputs = scaling
            child = tracker.start(f"fold {fold + 1}", own.model_dump(), run)
            _fit(member, store, train, held_out, own, tracker, child, fold_progress)
            save_model(member, path)
            tracker.finish(child)
        members.append(_finished_member(path, store, own))
        fold_scores, fold_trials = _held_out(members[-1], store, held_out, fold_progress)
        scores += fold_scores
        trials.append(fold_trials)

    model = ensemble(members)
    model.amend(name=out.stem, calibration=calibrate(_joined(trials)))
    # Each fold is checked with a calibration that was fitted without it.
    check = check_calibration([(calibrate(_joined(trials[:i] + trials[i + 1 :])), trials[i]) for i in range(folds)])
    return _finish(Trained(model, numbers(pooled(scores)), check), out, tracker, run)


def _joined(trials: Sequence[list[Trial]]) -> list[Trial]:
    return [trial for fold in trials for trial in fold]


def _finished_member(path: Path, store: Store, settings: TrainingSettings) -> Model:
    member = load_model(path)
    wanted = {**settings.model_dump(mode="json", exclude={"device"}), "data": store.fingerprint}
    if other := [name for name, value in wanted.items() if member.card.training.get(name) != value]:
        raise InputError(f"{path}: was trained with other {other[0]}; resume with the store and flags of that run")
    return member


def _fit(
    model: Model,
    store: Store,
    train: Sequence[Orbit],
    held_out: Sequence[Orbit],
    settings: TrainingSettings,
    tracker: Tracker,
    run: str | None,
    progress: Progress,
) -> None:
    def record(check: Check) -> None:
        tracker.scores(run, check.metrics(), check.step)

    outcome = fit(model, store, train, held_out, settings, progress, record)
    tracker.scores(run, asdict(outcome))


def _held_out(
    model: Model, store: Store, orbits: Sequence[Orbit], progress: Progress
) -> tuple[list[OrbitScore], list[Trial]]:
    scores, trials = [], []
    for orbit in counted(orbits, "Scoring", progress):
        detection = detect(model, store.stretch(orbit))
        scores.append(score_orbit(orbit.start, store.labels_of(orbit), detection.regions))
        trials += trials_of(detection, scores[-1])
    return scores, trials


def _finish(trained: Trained, out: Path, tracker: Tracker, run: str | None) -> Trained:
    save_model(trained.model, out, half=trained.model.card.members > 1)
    tracker.scores(run, trained.scores)
    tracker.attach(run, out)
    tracker.finish(run)
    return trained
