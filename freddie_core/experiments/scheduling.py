"""Running trials on Ray Tune. A trial is a plain function, and nothing else in freddie knows of Ray."""

import io
import json
import logging
import os
import secrets
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Ray reads these on import. Without them it reports usage, listens on the network, and writes to the home folder.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
    RAY_CHDIR_TO_TRIAL_DIR="0",
    # With its own handler, Tune returns from Ctrl-C as if the work were done.
    TUNE_DISABLE_SIGINT_HANDLER="1",
    TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
    TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
)

import optuna
import ray
import ray._private.node
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler, FIFOScheduler
from ray.tune.search import Searcher
from ray.tune.search.optuna import OptunaSearch

from freddie_core.contracts import Choice, Range
from freddie_core.errors import FreddieError, first_line
from freddie_core.experiments.trials import Board, Space, TrialFunction

_LONGEST_TEMPORARY_PATH = 22  # Ray's socket paths must stay within 107 bytes


@dataclass(frozen=True)
class Slots:
    count: int
    resources: dict[str, int]


def slots_for(trials: int, device: str) -> Slots:
    """How many trials run at once, and what each gets."""
    cores = int(ray.cluster_resources()["CPU"])
    gpus = int(ray.cluster_resources().get("GPU", 0)) if device != "cpu" and torch.cuda.is_available() else 0
    count = max(min(trials, cores, gpus or cores), 1)
    return Slots(count, {"cpu": cores // count, "gpu": int(gpus > 0)})


@contextmanager
def local_ray() -> Iterator[None]:
    """A Ray of freddie's own, on loopback, that contacts no other host and ends with the block."""
    # The API server asks cloud metadata addresses who it is, whatever the settings say.
    ray._private.node.Node.start_api_server = lambda *args, **kwargs: None
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_PATH
    folder = tempfile.mkdtemp(prefix="ray-", dir=None if short or os.name == "nt" else "/tmp")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            ray.init(
                address="local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
                object_store_memory=200 * 2**20,
                _temp_dir=folder,
            )
            for name in ("ray.tune", "ray.train", "ray.air"):
                logging.getLogger(name).setLevel(logging.CRITICAL)
            yield
    finally:
        ray.shutdown()
        shutil.rmtree(folder, ignore_errors=True)


def run_trials(function: TrialFunction, board: Board, slots: Slots, folder: Path, seed: int = 0) -> None:
    """Run what `board` asks for. Within each of its groups Optuna proposes, and ASHA stops the weaker half."""

    def trainable(config: dict[str, str]) -> None:
        torch.set_num_threads(slots.resources["cpu"])

        def report(news: Mapping[str, Any]) -> None:
            tune.report({"news": json.dumps(news), **{k: news[k] for k in ("rung", "merit") if k in news}})

        try:
            function(config["job"], report)
        except Exception as error:
            report(
                {
                    "error": str(error)
                    if isinstance(error, FreddieError)
                    else f"{type(error).__name__}: {first_line(error)}"
                }
            )

    tuner = tune.Tuner(
        tune.with_resources(trainable, slots.resources),
        tune_config=tune.TuneConfig(
            search_alg=_BoardSearcher(board, slots.count, seed),
            scheduler=_GroupedAsha(board),
            num_samples=-1,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(name="ray", storage_path=str(folder), verbose=0),
    )
    with redirect_stdout(io.StringIO()):  # Tune prints a banner even when told to be quiet
        tuner.fit()
    shutil.rmtree(folder / "ray", ignore_errors=True)


def _optuna(space: Space, seed: int) -> OptunaSearch:
    def domain(values: Range | Choice) -> optuna.distributions.BaseDistribution:
        if isinstance(values, Choice):
            return optuna.distributions.CategoricalDistribution(values.values)
        return optuna.distributions.FloatDistribution(values.low, values.high, values.log)

    domains = {name: domain(values) for name, values in space.ranges.items()}
    return OptunaSearch(domains, "score", "max", points_to_evaluate=[dict(space.default)], seed=seed)


class _BoardSearcher(Searcher):
    def __init__(self, board: Board, slots: int, seed: int) -> None:
        super().__init__(metric="score", mode="max")
        self._board, self._slots = board, slots
        self._optuna = {group: _optuna(space, seed) for group, space in board.spaces().items() if space.ranges}
        self._running: dict[str, str] = {}
        self._scores: dict[str, float] = {}

    def suggest(self, trial_id: str) -> dict[str, str] | str | None:
        if len(self._running) >= self._slots:
            return None
        group = self._board.next_group()
        if group is None:
            return None if self._running else Searcher.FINISHED
        self._running[trial_id] = group
        values = self._optuna[group].suggest(trial_id) if group in self._optuna else {}
        return {"group": group, "job": self._board.begin(trial_id, group, values)}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        news = json.loads(result["news"])
        if "score" in news:
            self._scores[trial_id] = news["score"]
        self._board.hear(trial_id, news)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        group = self._running.pop(trial_id)
        if error:
            self._board.hear(trial_id, {"error": "its worker process died, perhaps for want of memory"})
        if group in self._optuna:
            score = {"score": self._scores[trial_id]} if trial_id in self._scores else None
            self._optuna[group].on_trial_complete(trial_id, score, error)
        self._board.end(trial_id)

    # Tune saves its searcher for a restore that freddie never makes, and the board holds open files.
    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _GroupedAsha(FIFOScheduler):
    """One ASHA for each group, so that a trial only ever competes with its own kind."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._asha = {
            group: ASHAScheduler("rung", "merit", "max", max_t=3, reduction_factor=2, stop_last_trials=False)
            for group in board.spaces()
        }

    def _own(self, trial: Any) -> Any:
        return self._asha.get(trial.config["group"]) or FIFOScheduler()

    def on_trial_add(self, controller: Any, trial: Any) -> None:
        self._own(trial).on_trial_add(controller, trial)

    def on_trial_result(self, controller: Any, trial: Any, result: dict[str, Any]) -> str:
        return self._own(trial).on_trial_result(controller, trial, result)
