"""A board's trials on Ray Tune. Within each of its groups Optuna proposes, and ASHA stops the weaker half."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import optuna
import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler, FIFOScheduler
from ray.tune.search import Searcher
from ray.tune.search.optuna import OptunaSearch

from freddie_core.contracts import Choice, Range
from freddie_core.experiments.board import Board, Space, Trial
from freddie_core.experiments.scheduling.slots import Slots
from freddie_core.experiments.trials import Assignment, TrialFunction, carry_out
from freddie_core.learning import devices

_LAST_RUNG = 3


class Scheduler:
    def __init__(self, slots: Slots, shared: Assignment) -> None:
        self.slots, self._shared = slots, shared

    def run(self, function: TrialFunction, board: Board, seed: int = 0) -> None:
        slots = self.slots

        def trainable(config: dict[str, str]) -> None:
            torch.set_num_threads(slots.cpus)
            if not slots.gpus:
                devices.leave_gpus_alone()
            where = {"node": ray.get_runtime_context().get_node_id()[:8], "gpus": list(map(str, ray.get_gpu_ids()))}

            def report(news: Mapping[str, Any]) -> None:
                tune.report({"news": json.dumps({**news, **where})})

            carry_out(function, Assignment.model_validate_json(config["assignment"]), report)

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        scratch = self._shared.folder / "ray"
        shutil.rmtree(scratch, ignore_errors=True)
        tuner = tune.Tuner(
            tune.with_resources(trainable, {"cpu": slots.cpus, "gpu": slots.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=_BoardSearcher(board, self._shared, slots.trials, seed),
                scheduler=_GroupedAsha(board),
                num_samples=-1,
                max_concurrent_trials=slots.trials,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(name=scratch.name, storage_path=str(scratch.parent), verbose=0),
        )
        tuner.fit()
        shutil.rmtree(scratch, ignore_errors=True)


def _optuna(space: Space, seed: int) -> OptunaSearch:
    def domain(values: Range | Choice) -> optuna.distributions.BaseDistribution:
        if isinstance(values, Choice):
            return optuna.distributions.CategoricalDistribution(values.values)
        return optuna.distributions.FloatDistribution(values.low, values.high, values.log)

    return OptunaSearch({name: domain(values) for name, values in space.items()}, "score", "max", seed=seed % 2**32)


class _BoardSearcher(Searcher):
    def __init__(self, board: Board, shared: Assignment, slots: int, seed: int) -> None:
        super().__init__(metric="score", mode="max")
        self._board, self._shared, self._slots = board, shared, slots
        # Another seed after a resume, or Optuna would propose its first points again.
        self._optuna = {
            group: _optuna(space, seed + 1_000 * len(board.trials) + index)
            for index, (group, space) in enumerate(board.spaces().items())
        }
        self._running: dict[str, Trial] = {}
        self._proposed: set[str] = set()
        for trial in board.trials.values():
            self._tell_optuna(trial)

    def set_max_concurrency(self, max_concurrent: int) -> bool:
        return True

    def suggest(self, trial_id: str) -> dict[str, str] | str | None:
        if len(self._running) >= self._slots:
            return None
        trial = self._board.next_trial(self._values)
        if trial is None:
            return None if self._running else Searcher.FINISHED
        self._running[trial_id] = trial
        assignment = self._shared.model_copy(update={"folder": self._board.folder_of(trial), "job": trial.job})
        return {"name": trial.name, "assignment": assignment.model_dump_json()}

    def _values(self, group: str, name: str) -> dict[str, Any]:
        self._proposed.add(name)
        return dict(self._optuna[group].suggest(name))

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        trial = self._running.pop(trial_id)
        self._board.end(trial.name)
        self._tell_optuna(trial)

    def _tell_optuna(self, trial: Trial) -> None:
        if not trial.ended or trial.group not in self._optuna:
            return
        search, score = self._optuna[trial.group], trial.news.get("score")
        if trial.name in self._proposed:
            search.on_trial_complete(trial.name, None if score is None else {"score": score}, trial.state == "failed")
        elif score is not None:
            with suppress(ValueError):  # a default may lie outside what is searched
                search.add_evaluated_point(trial.values, score)

    # Tune saves its searcher for a restore that freddie never makes, and the board holds open files.
    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _GroupedAsha(FIFOScheduler):
    """Passes news to the board. Has one ASHA for each group, so that a trial only competes with its own kind."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self._asha = {
            group: ASHAScheduler("rung", "merit", "max", _LAST_RUNG, reduction_factor=2, stop_last_trials=False)
            for group in board.spaces()
        }
        for trial in board.trials.values():
            for rung, merit in sorted(trial.merits.items()):
                self._judge(trial, rung, merit)

    def on_trial_result(self, controller: Any, running: Any, result: dict[str, Any]) -> str:
        trial, news = self._board.trials[running.config["name"]], json.loads(result["news"])
        self._board.hear(trial.name, news)
        decision = self._judge(trial, news["rung"], news["merit"]) if "rung" in news else self.CONTINUE
        if decision == self.STOP:
            self._board.hear(trial.name, {"stopped": True})
        return decision

    def _judge(self, trial: Trial, rung: int, merit: float) -> str:
        if trial.group not in self._asha:
            return self.CONTINUE
        # By name, because Tune gives a trial a new id when it starts again.
        asha, named = self._asha[trial.group], SimpleNamespace(trial_id=trial.name)
        asha.on_trial_add(None, named)
        return asha.on_trial_result(None, named, {"rung": rung, "merit": merit})

    def __getstate__(self) -> dict[str, Any]:
        return {}
