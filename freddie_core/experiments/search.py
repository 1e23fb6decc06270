"""Architecture search.

Each architecture first trains its default configuration for an equal share of the time. The steps that it
managed become the budget of its other trials, so ASHA compares equals and stops none for being slow.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from freddie_core import registry
from freddie_core.contracts import Architecture
from freddie_core.data.store import Store
from freddie_core.errors import FreddieError
from freddie_core.evaluation.scoring import quick_scores
from freddie_core.experiments.tracking import Tracker
from freddie_core.experiments.trials import Report, Space, StoreRef, pinned
from freddie_core.learning.model_file import save_model
from freddie_core.learning.settings import Frozen, TrainingSettings, training_settings
from freddie_core.learning.training import Check, fit, new_model
from freddie_core.progress import Progress, silent

DEFAULT_MINUTES, DEFAULT_TRIALS = 7.0, 3
_TRAINING_SHARE = 0.7  # of the time; starting up and scoring take the rest
_CHECKS = 4


class SearchSettings(Frozen):
    architectures: tuple[str, ...]
    trials: PositiveInt | None = None
    """For each architecture. If not given, up to the default number, as time allows."""
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    device: str = "auto"
    training: dict[str, Any] = Field(default_factory=dict)


class _Job(Frozen):
    store: StoreRef
    settings: TrainingSettings
    out: Path


def run_trial(job_json: str, report: Report) -> None:
    job = _Job.model_validate_json(job_json)
    store = job.store.open()
    train, held_out = store.split("train"), store.split("eval")
    model = new_model(store, train, job.settings)

    def on_check(check: Check) -> None:
        done = {"steps": check.step, "seconds": check.seconds, "parameters": model.parameter_count()}
        report({"check": check.metrics(), **done})
        # Sent apart, because Tune withholds the report that it stops a trial for.
        report({"rung": check.number, "merit": check.macro_f1})

    outcome = fit(model, store, train, held_out, job.settings, on_check=on_check)
    scores = quick_scores(model, store, held_out)
    model.amend(name=job.out.stem)
    save_model(model, job.out)
    report({"score": scores["macro_f1"], "scores": scores, "steps": outcome.steps, "seconds": outcome.seconds})


@dataclass
class _Trial:
    number: int
    values: Mapping[str, Any]
    job: _Job
    run: str | None
    began: float = field(default_factory=time.monotonic)
    took: float | None = None
    news: dict[str, Any] = field(default_factory=dict)

    @property
    def state(self) -> str:
        return "failed" if "error" in self.news else "finished" if "score" in self.news else "stopped"

    def row(self) -> dict[str, Any]:
        settings, steps = self.job.settings, self.news.get("steps", 0)
        return {
            "arch": settings.arch,
            "trial": self.number,
            "state": self.state,
            "parameters": self.news.get("parameters"),
            "macro_f1": self.news.get("score"),
            "model": str(self.job.out) if self.state == "finished" else None,
            "steps": steps,
            "windows": steps * settings.batch_size,
            "seconds": round(self.news.get("seconds", 0), 1),
            "values": dict(self.values),
            "scores": self.news.get("scores"),
            "error": self.news.get("error"),
        }


class _Board:
    def __init__(
        self,
        settings: SearchSettings,
        store: StoreRef,
        slots: int,
        folder: Path,
        tracker: Tracker,
        progress: Progress,
        began: float,
    ) -> None:
        self._settings, self._store, self._folder = settings, store, folder
        self._tracker, self._progress = tracker, progress
        self._limit = settings.trials or DEFAULT_TRIALS
        minutes = settings.minutes or (None if settings.steps else DEFAULT_MINUTES)
        self._deadline = began + 60 * minutes if minutes else math.inf
        waves = max(len(settings.architectures) * self._limit / slots, 2 if self._limit > 1 else 1)
        self._minutes_each = minutes and minutes * _TRAINING_SHARE / waves
        self._by_id: dict[str, _Trial] = {}
        self.trials: dict[str, list[_Trial]] = {arch: [] for arch in settings.architectures}

    def spaces(self) -> dict[str, Space]:
        return {arch: self._space(registry.architectures[arch]) for arch in self.trials}

    def _space(self, architecture: Architecture) -> Space:
        """What the user fixed is not searched."""
        fixed = {*self._settings.training, *self._settings.training.get("options", ())}
        ranges = {name: values for name, values in architecture.space.items() if name not in fixed}
        defaults = training_settings({"arch": architecture.name})
        known = {**defaults.model_dump(), **defaults.options}
        return Space(ranges, {name: known[name] for name in ranges})

    def next_group(self) -> str | None:
        ready = [arch for arch, trials in self.trials.items() if self._may_start(arch, trials)]
        return min(ready, key=lambda arch: len(self.trials[arch]), default=None)

    def _may_start(self, arch: str, trials: Sequence[_Trial]) -> bool:
        if not trials:
            return True
        took = trials[0].took
        if len(trials) >= self._limit or not registry.architectures[arch].space:
            return False
        if took is None or trials[0].state == "failed":
            return False
        return bool(self._settings.trials) or time.monotonic() + took < self._deadline

    def begin(self, trial: str, group: str, values: Mapping[str, Any]) -> str:
        earlier, given = self.trials[group], self._settings
        budget = (
            {"steps": earlier[0].news["steps"]} if earlier else {"steps": given.steps, "minutes": self._minutes_each}
        )
        options = {k: v for k, v in values.items() if k not in TrainingSettings.model_fields}
        settings = training_settings(
            given.training,
            {k: v for k, v in values.items() if k not in options},
            {"arch": group, "options": options | given.training.get("options", {}), **budget},
            {"seed": given.seed, "device": given.device, "checks": _CHECKS},
        )
        name = f"{group}-{len(earlier) + 1}"
        job = _Job(store=self._store, settings=settings, out=self._folder / f"{name}.safetensors")
        run = self._tracker.start(name, {**settings.model_dump(), "search": self._folder.name})
        self._by_id[trial] = _Trial(len(earlier) + 1, values, job, run)
        earlier.append(self._by_id[trial])
        self._show()
        return job.model_dump_json()

    def hear(self, trial: str, news: Mapping[str, Any]) -> None:
        self._by_id[trial].news.update(news)
        if "check" in news:
            self._tracker.scores(self._by_id[trial].run, news["check"], news["steps"])

    def end(self, trial: str) -> None:
        ended = self._by_id[trial]
        ended.took = time.monotonic() - ended.began
        self._tracker.scores(ended.run, {**ended.row(), **ended.news.get("scores", {})})
        if ended.state == "finished":
            self._tracker.attach(ended.run, ended.job.out)
        self._tracker.finish(ended.run, "FAILED" if ended.state == "failed" else "FINISHED", state=ended.state)
        self._show()

    def _show(self) -> None:
        ended = sum(trial.took is not None for trial in self._by_id.values())
        self._progress("Trials", ended, self._limit * len(self.trials))


def search(
    store: Store, settings: SearchSettings, folder: Path, tracker: Tracker, progress: Progress = silent
) -> dict[str, Any]:
    """The leaderboard has each architecture's best trial, by macro F1 on the eval split."""
    began = time.monotonic()
    for split in ("train", "eval"):
        store.required_split(split)
    for arch in settings.architectures:
        training_settings(settings.training, {"arch": arch})
    from freddie_core.experiments import scheduling

    with pinned(store, folder) as reference, scheduling.local_ray():
        at_once = len(settings.architectures) * max((settings.trials or DEFAULT_TRIALS) - 1, 1)
        slots = scheduling.slots_for(at_once, settings.device)
        board = _Board(settings, reference, slots.count, folder, tracker, progress, began)
        scheduling.run_trials(run_trial, board, slots, folder, settings.seed)

    rows = [trial.row() for trials in board.trials.values() for trial in trials]
    finished = sorted((row for row in rows if row["state"] == "finished"), key=lambda row: row["macro_f1"])
    if not finished:
        raise FreddieError(f"every trial failed; the first because: {rows[0]['error']}")
    best = {row["arch"]: row for row in finished}
    return {
        "leaderboard": sorted(best.values(), key=lambda row: -row["macro_f1"]),
        "trials": rows,
        "simulated": store.contents.simulated,
        "folder": str(folder),
    }
