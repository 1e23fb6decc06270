"""`train`: one model, or an ensemble with a member for each fold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from freddie_core import registry
from freddie_core.contracts.progress import Progress, counted, silent
from freddie_core.errors import InputError
from freddie_core.evaluation.evaluating import detect_and_score
from freddie_core.experiments.fitting import deal_fold
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.self_training import lessons_by, pretrained_or_new
from freddie_core.experiments.training_result import Adapted, TrainingResult
from freddie_core.model.adapting import Correction
from freddie_core.model.budget import Check
from freddie_core.model.calibration import CalibrationCheck, Judged, calibrated, check_calibration, fitted, judge
from freddie_core.model.devices import choose_device, device_name
from freddie_core.model.model import Model, ensemble
from freddie_core.model.model_file import load_model, save_model
from freddie_core.model.settings import TrainingSettings
from freddie_core.model.training import Outcome, adopt_decoder, fit, new_model
from freddie_core.outputs import check_outputs, output_file
from freddie_core.run import Run
from freddie_core.scores import OrbitScore, pooled
from freddie_core.spelling import option
from freddie_core.store import UNLABELLED, Orbit, Store
from freddie_core.validation import Frozen

log = logging.getLogger(__name__)
_KEPT_WHEN_ADAPTING = ("arch", "options", "features", "head", "members", "horizon", "decoder", "device")
_MOST_CALIBRATED_ON = 200  # orbits; each is read a dozen times


class TrainingJob(Frozen):
    training: TrainingSettings
    folds: int | None = None
    start_from: str | None = None
    asked_for: tuple[str, ...] = ()
    """The settings that were given. A model that is started from chooses the others itself."""
    out: Path | None = None
    self_training: bool = False


def train_model(run: Run, store: Store, tracker: Tracker, progress: Progress = silent) -> TrainingResult:
    """The scores are from orbits that the scoring network was not trained on."""
    job = TrainingJob.model_validate(run.request.settings)
    settings, out = job.training, job.out or run.folder / f"{job.training.arch}.safetensors"
    # Again, since another file may have come while the run was interrupted.
    check_outputs([out], [store.path, job.start_from], kind="model")
    mlflow_run, device = tracker.root, device_name(choose_device(settings.device))
    trainer = _Trainer(store, run.folder, tracker, progress)
    model, orbits = trainer.folds(job) if job.folds else trainer.one(job, mlflow_run)
    model.amend(name=out.stem)
    with output_file(out, "model") as part:
        save_model(model, part, half=model.card.members > 1)
    scores: Mapping[str, Any] = pooled(orbits).numbers() if orbits else {}
    tracker.attach(mlflow_run, out)
    tracker.tag(mlflow_run, device=device, threads=torch.get_num_threads())
    for leftover in run.folder.glob("*.pt"):
        leftover.unlink()
    return TrainingResult(
        arch=settings.arch,
        parameters=model.parameter_count(),
        steps=model.card.training.get("steps_done", 0) if trainer.outcome or job.folds else 0,
        scored_on="each member's own fold" if job.folds else "the eval split",
        model=out,
        title=model.title,
        calibration_check=trainer.calibration_check,
        device=device,
        checks=trainer.outcome.checks if trainer.outcome else (),
        converged=trainer.outcome.converged if trainer.outcome else None,
        adaptation=trainer.adapted,
        seen_orbits=0 if job.folds else len(store.split("eval")) - len(orbits),
        simulated=store.contents.simulated,
        folder=run.folder,
        **scores,
    )


class _Trainer:
    def __init__(self, store: Store, folder: Path, tracker: Tracker, progress: Progress) -> None:
        self._store, self._folder, self._tracker, self._progress = store, folder, tracker, progress
        self.outcome: Outcome | None = None
        self.adapted: Adapted | None = None
        self.calibration_check: CalibrationCheck | None = None

    def one(self, job: TrainingJob, mlflow_run: str) -> tuple[Model, list[OrbitScore]]:
        store, train = self._store, self._store.required_split("train")
        teacher = self._folder / "teacher.safetensors"  # kept, so that a resumed student gets the same lessons
        if teacher.exists():
            model = load_model(teacher)
        elif job.start_from:
            model = self._adapt(load_model(job.start_from, store.planet), train, job)
        else:
            model = (pretrained_or_new if job.self_training else new_model)(store, train, job.training)
            self._fit(model, store, train, store.split("eval"), job.training, mlflow_run, "")
        if job.self_training:
            self._teach_itself(model, job.training, teacher)
        held_out = model.unseen(store, store.split("eval"))
        # Adapting has renewed the calibration already.
        if job.self_training or not job.start_from:
            self._calibrate(model, [(model, held_out)])
        return model, self._score(model, held_out, "")[0]

    def _adapt(self, model: Model, orbits: Sequence[Orbit], job: TrainingJob) -> Model:
        given = {name: getattr(job.training, name) for name in ("steps", "learning_rate") if name in job.asked_for}
        used = (*given, *_KEPT_WHEN_ADAPTING, *registry.decoders[job.training.decoder].options)
        if (unused := [name for name in job.asked_for if name not in used]) and not job.self_training:
            log.warning("%s chooses how far to go by itself, and does not use %s", option("from"), ", ".join(unused))
        adopt_decoder(model.to(choose_device(job.training.device)), job.training)
        adaptation = model.adapt(self._labelled(orbits), progress=self._progress, **given)
        self.adapted = Adapted.model_validate(adaptation, from_attributes=True)
        return adaptation.model

    def _labelled(self, orbits: Sequence[Orbit]) -> list[Correction]:
        return [Correction.of_orbit(self._store, orbit) for orbit in orbits]

    def _calibrate(self, model: Model, held_out: Sequence[tuple[Model, Sequence[Orbit]]]) -> None:
        self._progress("Calibrating", 0, None)
        every = 1 + sum(len(orbits) for _, orbits in held_out) // _MOST_CALIBRATED_ON
        labelled = [(one, self._labelled(orbits[::every])) for one, orbits in held_out]
        model.amend(calibration=calibrated(labelled, without_position=not model.card.needs_position))

    def _teach_itself(self, model: Model, settings: TrainingSettings, teacher: Path) -> None:
        store = self._store
        lessons = lessons_by(model, store, store.split("train"), store.split(UNLABELLED), settings, self._progress)
        if not lessons:
            log.warning("the store has no unlabelled time to learn from")
            return
        save_model(model, teacher)
        student = self._tracker.start("student", lessons.settings.model_dump())
        self._fit(model, lessons.store, lessons.orbits, store.split("eval"), lessons.settings, student, "student")
        self._tracker.finish(student)

    def folds(self, job: TrainingJob) -> tuple[Model, list[OrbitScore]]:
        """Each member leaves out one fold of the train and eval orbits, on which it is scored and calibrated."""
        orbits, folds = self._store.required_split("train,eval"), job.folds or 1
        if len(orbits) < folds:
            raise InputError(f"{self._store.path}: {len(orbits)} train and eval orbits are too few for {folds} folds")
        scaling = new_model(self._store, orbits, job.training).inputs
        members, scores, judged = [], [], []
        for fold in range(folds):
            name, (train, held_out) = f"fold {fold + 1}", deal_fold(orbits, fold, folds)
            settings = job.training.model_copy(update={"seed": job.training.seed + fold})
            path = self._folder / f"fold-{fold + 1}.safetensors"
            if not path.exists():
                member, child = (
                    new_model(self._store, train, settings),
                    self._tracker.start(name, settings.model_dump()),
                )
                member.inputs = scaling
                self._fit(member, self._store, train, [], settings, child, name)
                save_model(member, path)
                self._tracker.finish(child)
            members.append((load_model(path), held_out))
            own_scores, own_judged = self._score(*members[-1], name)
            scores += own_scores
            judged.append(own_judged)

        def without(left_out: int) -> list[Judged]:
            return [one for fold, own in enumerate(judged) if fold != left_out for one in own]

        model = ensemble([member for member, _ in members])
        self._calibrate(model, members)
        self.calibration_check = check_calibration([(fitted(without(fold)), judged[fold]) for fold in range(folds)])
        return model, scores

    def _fit(
        self,
        model: Model,
        store: Store,
        train: Sequence[Orbit],
        checked: Sequence[Orbit],
        settings: TrainingSettings,
        mlflow_run: str,
        name: str,
    ) -> None:
        def on_check(check: Check) -> None:
            self._tracker.scores(mlflow_run, check.metrics(), check.step, check.time)

        def progress(task: str, done: float, total: float | None) -> None:
            self._progress(f"{task} {name}".strip(), done, total)

        checkpoint = self._folder / f"checkpoint-{settings.seed}.pt"
        self.outcome = fit(model, store, train, checked, settings, progress, on_check, checkpoint)
        self._tracker.scores(mlflow_run, asdict(self.outcome))

    def _score(self, model: Model, orbits: Sequence[Orbit], name: str) -> tuple[list[OrbitScore], list[Judged]]:
        scores, judged = [], []
        for orbit in counted(orbits, f"Scoring {name}".strip(), self._progress):
            detection, score = detect_and_score(model, self._store, orbit)
            scores.append(score)
            judged += judge(detection, self._store.labels_of(orbit))
        return scores, judged
