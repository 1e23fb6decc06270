"""An experiment is a set of trials, and a trial a plain function of a store and a job.

The driver keeps each trial's state in the run's folder, so that none is lost or counted twice.
"""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from freddie_core import registry
from freddie_core.contracts.options import Point
from freddie_core.contracts.progress import Progress
from freddie_core.errors import InputError, described
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.processes import is_full_disk
from freddie_core.model.optimising import DamagedCheckpoint
from freddie_core.model.settings import TrainingSettings
from freddie_core.run import VERSION, Run, read_state, unchanged_store, write_state
from freddie_core.store import Store
from freddie_core.validation import Frozen

log = logging.getLogger(__name__)
CHECKPOINT_FILE = "checkpoint.pt"
_MOST_WORKER_FAILURES = 3


class Rung(NamedTuple):
    """A stage of training at which ASHA compares trials."""

    number: int
    score: float


class TrialEvent(BaseModel):
    """How far a trial has got. Each kind of trial adds its own fields."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    @property
    def rung(self) -> Rung | None:
        return None

    @property
    def score(self) -> float | None:
        """The final one, which a searcher learns from."""
        return None


class Ending(Frozen):
    """A trial is `blocked` by what is no fault of its own, such as a full disk. That ends the command."""

    state: Literal["finished", "stopped", "failed", "blocked"]
    error: str | None = None


class Worker(Frozen):
    node: str
    gpus: tuple[str, ...]
    """Those that Ray gave it."""
    device: str | None = None
    """What torch trains on."""
    threads: int | None = None
    gpu_fault: str | None = None
    """Why it trains on the CPU although it was given a GPU."""


J = TypeVar("J", bound=BaseModel)
E = TypeVar("E", bound=TrialEvent)


@dataclass(frozen=True)
class TrialKind(Generic[J, E]):
    """`function` takes its job and a folder of its own. Called again after a fault, it goes on from the folder."""

    job: type[J]
    event: type[E]
    function: Callable[[Store, J, Path, Callable[[E], None]], None]


class SharedFiles(Frozen):
    """What every worker reads. It all lies in the shared storage."""

    folder: Path
    store: Path
    fingerprint: str
    plugins: tuple[Path, ...]


def carry_out(
    kind: TrialKind[J, E], shared: SharedFiles, job: str, folder: Path, report: Callable[[E], None]
) -> Ending:
    """On a worker, which gets the `job` as JSON."""
    try:
        for path in shared.plugins:
            registry.load_file(path)
        folder.mkdir(parents=True, exist_ok=True)
        store = _kept_open(shared.store, shared.fingerprint)
        work = partial(kind.function, store, kind.job.model_validate_json(job), folder, report)
        try:
            work()
        except DamagedCheckpoint:  # nobody is there to delete it, and a failed trial is never tried again
            (folder / CHECKPOINT_FILE).unlink()
            work()
    except Exception as error:
        return Ending(state="blocked" if is_full_disk(error) else "failed", error=described(error))
    return Ending(state="finished")


_kept_open = lru_cache(1)(unchanged_store)


class Trial(BaseModel, Generic[J, E]):
    version: int = VERSION
    name: str
    group: str = ""
    values: Point = Field(default_factory=dict)
    job: J
    place: int = 0
    latest: E | None = None
    rung_scores: dict[int, float] = Field(default_factory=dict)
    worker: Worker | None = None
    worker_failures: int = 0
    ending: Ending | None = None
    wall_seconds: float = 0

    @property
    def state(self) -> str:
        return self.ending.state if self.ending else "unfinished"

    @property
    def error(self) -> str | None:
        return self.ending.error if self.ending else None

    @property
    def score(self) -> float | None:
        return self.latest.score if self.latest else None


class Experiment(ABC, Generic[J, E]):
    kind: TrialKind[J, E]

    def __init__(self, run: Run, tracker: Tracker, progress: Progress) -> None:
        self.run, self.tracker, self.progress = run, tracker, progress
        own = Trial[self.kind.job, self.kind.event]  # type: ignore[name-defined]
        saved = [read_state(own, path) for path in (run.folder / "trials").glob("*.json")]
        self.trials: dict[str, Trial[J, E]] = {t.name: t for t in sorted(saved, key=lambda trial: trial.place)}
        self._running: dict[str, float] = {}
        self._deaths_at_start: int | None = 0
        self._gpu_faults: set[str | None] = {None}
        self._began = time.monotonic() - run.seconds

    def pruned_groups(self) -> Collection[str]:
        """Those whose weaker trials are stopped early."""
        return ()

    @abstractmethod
    def propose(self) -> Trial[J, E] | None:
        """A new trial, or None if there is none for now."""

    @abstractmethod
    def settings_of(self, trial: Trial[J, E]) -> Mapping[str, object] | None:
        """What MLflow shows as its parameters, or None if it gets no run of its own there."""

    def training_of(self, trial: Trial[J, E]) -> TrainingSettings | None:
        """Of a trial that is one training, which `train` can repeat."""
        return None

    @abstractmethod
    def record(self, trial: Trial[J, E], event: E) -> None:
        """Tell MLflow. After a fault the same event may come again."""

    @abstractmethod
    def show_progress(self) -> None: ...

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def folder_of(self, trial: Trial[J, E]) -> Path:
        return self.run.storage / trial.name

    def mlflow_run(self, trial: Trial[J, E]) -> str:
        return self.tracker.start(trial.name, self.settings_of(trial) or {}, training=self.training_of(trial))

    def next_trial(self) -> Trial[J, E] | None:
        waiting = (trial for trial in self.trials.values() if not trial.ending and trial.name not in self._running)
        trial = next(waiting, None) or self.propose()
        if trial:
            if trial.name not in self.trials:
                trial.place, self.trials[trial.name] = len(self.trials), trial
                self._save(trial)
            self._running[trial.name] = time.monotonic()
            if self.settings_of(trial):
                self.mlflow_run(trial)
            self.show_progress()
        return trial

    def on_worker(self, trial: Trial[J, E], worker: Worker) -> None:
        trial.worker = worker
        if worker.gpu_fault not in self._gpu_faults:
            self._gpu_faults.add(worker.gpu_fault)
            log.warning("%s cannot use its GPU (%s), so the CPU is used", trial.name, worker.gpu_fault)

    def on_event(self, trial: Trial[J, E], event: E) -> None:
        trial.latest, self._deaths_at_start = event, None
        if event.rung:
            trial.rung_scores[event.rung.number] = event.rung.score
            self._save(trial)
        self.record(trial, event)
        self.show_progress()

    def on_end(self, trial: Trial[J, E], ending: Ending | None) -> None:
        """A trial without an `ending` has lost its worker, and waits for another."""
        trial.wall_seconds += time.monotonic() - self._running.pop(trial.name)
        if ending and ending.state == "blocked":
            raise InputError(f"{ending.error}; once there is room, run: {self.run.resume_command}")
        trial.ending = ending = ending or self._after_death(trial)
        if ending and self.settings_of(trial):
            status = "FAILED" if ending.state == "failed" else "FINISHED"
            ran_on = trial.worker.model_dump(include={"device", "threads"}) if trial.worker else {}
            self.tracker.finish(self.mlflow_run(trial), status, **ending.model_dump(), **ran_on)
        self._save(trial)
        if ending:
            (self.folder_of(trial) / CHECKPOINT_FILE).unlink(missing_ok=True)
        self.show_progress()

    def _after_death(self, trial: Trial[J, E]) -> Ending | None:
        """Where no worker has yet lived to its first report, the machine is at fault and not the trial."""
        if self._deaths_at_start is not None:
            self._deaths_at_start += 1
            if self._deaths_at_start > _MOST_WORKER_FAILURES + len(self._running):
                cause = "every worker dies as it starts, most likely for want of memory"
                raise InputError(f"{cause}; with more, run: {self.run.resume_command}")
        trial.worker_failures += 1
        if trial.worker_failures < _MOST_WORKER_FAILURES:
            return None
        return Ending(
            state="failed", error=f"its worker died {trial.worker_failures} times, perhaps for want of memory"
        )

    def _save(self, trial: Trial[J, E]) -> None:
        write_state(trial, self.run.folder / "trials" / f"{trial.place:04}.json")
        self.run.seconds = self.seconds()
        self.run.save()
