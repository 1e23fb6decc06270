"""What Ray and MLflow cost: a search, and then its very trials in a bare pool of processes."""

import json
import multiprocessing
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import torch

from freddie_core.data.store import Store
from freddie_core.experiments.fitting import fitting_trial
from timing import freddie, seconds_of


class _Stopped(Exception):
    pass


def _replay(store: Path, trial: dict) -> None:
    """To the step that it reached in the search."""
    torch.set_num_threads(1)
    job, news = trial["job"], trial["news"]
    if "stopped" not in news:
        job["training"] |= {"steps": news["steps"], "minutes": None}

    def report(progress: dict) -> None:
        if "stopped" in news and progress["steps"] >= news["steps"]:
            raise _Stopped

    with tempfile.TemporaryDirectory() as folder, suppress(_Stopped):
        fitting_trial(Store(store), job, Path(folder), report)


def measure(store: Store, minutes: float) -> tuple[float, float]:
    """Seconds directly, and seconds of the command. Both include start-up."""
    began = time.perf_counter()
    result = json.loads(freddie("search", "--arch", "all", "--data", store.path, "--minutes", minutes, "--json"))
    on_ray = time.perf_counter() - began
    trials = [json.loads(path.read_text()) for path in sorted(Path(result["folder"], "trials").glob("*.json"))]

    def directly() -> None:
        with multiprocessing.get_context("spawn").Pool(os.cpu_count()) as pool:
            pool.starmap(_replay, [(store.path, trial) for trial in trials if "error" not in trial["news"]], 1)

    return seconds_of(directly), on_ray
