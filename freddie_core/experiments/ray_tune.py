"""An experiment's trials on Ray Tune. The experiment proposes them, and within a group ASHA stops the weaker half."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler, FIFOScheduler
from ray.tune.search import Searcher

from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.experiments.ray_cluster import end_actors
from freddie_core.experiments.scheduling import Slots
from freddie_core.experiments.trials import Ending, Experiment, Rung, SharedFiles, Trial, TrialEvent, Worker, carry_out
from freddie_core.memory import keep_freed_memory
from freddie_core.model import devices

_LAST_RUNG = 3


class Scheduler:
    def __init__(self, slots: Slots, shared: SharedFiles, scratch: Path) -> None:
        """Tune keeps its own state in the folder `scratch`, which every node must reach."""
        self.slots, self._shared, self._scratch = slots, shared, scratch

    def run(self, experiment: Experiment) -> None:
        slots, shared, kind = self.slots, self._shared, experiment.kind

        def trainable(config: dict[str, str]) -> None:
            torch.set_num_threads(slots.cpus)
            keep_freed_memory()
            if not slots.gpus:
                devices.leave_gpus_alone()
            worker = Worker(
                node=ray.get_runtime_context().get_node_id()[:8],
                gpus=tuple(map(str, ray.get_gpu_ids())),
                device=devices.device_name(devices.choose_device("auto")),
                threads=slots.cpus,
                gpu_fault=devices.gpu_fault(0) if slots.gpus else None,
            )

            def report(message: TrialEvent | Ending) -> None:
                key = "ending" if isinstance(message, Ending) else "event"
                tune.report({key: message.model_dump_json(), "worker": worker.model_dump_json()})

            report(carry_out(kind, shared, config["job"], Path(config["folder"]), report))
            if devices.gpu_is_spoiled():
                # The trial has its ending. Tune hands a worker on to the next trial unless it raises.
                raise RuntimeError("this worker's GPU no longer works")

        scratch = self._scratch / "ray"
        shutil.rmtree(scratch, ignore_errors=True)
        asha = _GroupedAsha(experiment)
        tuner = tune.Tuner(
            tune.with_resources(trainable, {"cpu": slots.cpus, "gpu": slots.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(experiment, asha.endings, slots.trials),
                scheduler=asha,
                num_samples=-1,
                max_concurrent_trials=slots.trials,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(name=scratch.name, storage_path=str(scratch.parent), verbose=0),
        )
        try:
            tuner.fit()
        except BaseException as error:
            asha.end_workers()
            raise _unwrapped(error) from None
        shutil.rmtree(scratch, ignore_errors=True)


def _unwrapped(error: BaseException) -> BaseException:
    """Tune wraps whatever the experiment raises in an error of its own, whose message is the traceback."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, FreddieError | OSError | MemoryError | KeyboardInterrupt):
        cause = cause.__cause__ or cause.__context__
    if not cause and isinstance(error, ray.exceptions.RayError):
        return InputError(f"Ray has gone away ({first_line(error)})")
    return cause or error


class _Searcher(Searcher):
    def __init__(self, experiment: Experiment, endings: dict[str, Ending], slots: int) -> None:
        super().__init__(metric="score", mode="max")
        self._experiment, self._endings, self._slots = experiment, endings, slots
        self._running: dict[str, Trial] = {}

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        return True

    def suggest(self, trial_id: str) -> dict[str, str] | str | None:
        if len(self._running) >= self._slots:
            return None
        trial = self._experiment.next_trial()
        if trial is None:
            return None if self._running else Searcher.FINISHED
        self._running[trial_id] = trial
        return {
            "name": trial.name,
            "job": trial.job.model_dump_json(),
            "folder": str(self._experiment.folder_of(trial)),
        }

    def on_trial_complete(self, trial_id: str, result: object = None, error: bool = False) -> None:
        trial = self._running.pop(trial_id)
        self._experiment.on_end(trial, self._endings.pop(trial.name, None))

    # Tune saves its searcher for a restore that freddie never makes, and the experiment holds open files.
    def __getstate__(self) -> dict[str, object]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _GroupedAsha(FIFOScheduler):
    """Passes events to the experiment. Has one ASHA for each group, so that a trial only competes with its own kind."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.endings: dict[str, Ending] = {}
        self._experiment, self._controller = experiment, None
        self._asha = {
            group: ASHAScheduler("rung", "score", "max", _LAST_RUNG, reduction_factor=2, stop_last_trials=False)
            for group in experiment.pruned_groups()
        }
        for trial in experiment.trials.values():
            for rung in sorted(trial.rung_scores.items()):
                self._judge(trial, Rung(*rung))

    def on_trial_add(self, controller: Any, running: Any) -> None:
        self._controller = controller

    def end_workers(self) -> None:
        """Tune does so only when it ends well, and a Ray that is not freddie's own outlives the experiment."""
        if self._controller:
            end_actors(self._controller)

    def on_trial_result(self, controller: Any, running: Any, result: dict[str, str]) -> str:
        trial = self._experiment.trials[running.config["name"]]
        self._experiment.on_worker(trial, Worker.model_validate_json(result["worker"]))
        if "ending" in result:
            self.endings.setdefault(trial.name, Ending.model_validate_json(result["ending"]))
            return self.CONTINUE
        event = self._experiment.kind.event.model_validate_json(result["event"])
        self._experiment.on_event(trial, event)
        decision = self._judge(trial, event.rung) if event.rung else self.CONTINUE
        if decision == self.STOP:
            self.endings[trial.name] = Ending(state="stopped")
        return decision

    def _judge(self, trial: Trial, rung: Rung) -> str:
        if trial.group not in self._asha:
            return self.CONTINUE
        # By name, because Tune gives a trial a new id when it starts again.
        asha, named = self._asha[trial.group], SimpleNamespace(trial_id=trial.name)
        asha.on_trial_add(None, named)
        return asha.on_trial_result(None, named, {"rung": rung.number, "score": rung.score})

    def __getstate__(self) -> dict[str, object]:
        return {}
