from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from freddie_core.experiments import feature_selection
from freddie_core.experiments.active import study
from freddie_core.experiments.scheduling import Slots
from freddie_core.experiments.search import leaderboard
from freddie_core.experiments.trials import SharedFiles, Worker, carry_out


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """The flags that load the faulty architectures, whose marks land in `tmp_path`."""
    monkeypatch.setenv("FAULTS", str(tmp_path))
    return "--plugin", Path(__file__).with_name("faulty_plugin.py")


class InThisProcess:
    slots = Slots(trials=1, cpus=1, gpus=0)

    def __init__(self, run, store):
        self._shared = SharedFiles(folder=run.storage, store=store.path, fingerprint=store.fingerprint, plugins=())

    def run(self, experiment):
        while trial := experiment.next_trial():
            experiment.on_worker(trial, Worker(node="here", gpus=(), device="cpu"))
            job, report = trial.job.model_dump_json(), partial(experiment.on_event, trial)
            experiment.on_end(trial, carry_out(experiment.kind, self._shared, job, experiment.folder_of(trial), report))


@pytest.fixture
def without_ray(monkeypatch):
    """Trials run in turn in this process, and none is stopped early. A start of Ray costs half a minute."""

    @contextmanager
    def scheduler(run, store, *_):
        yield InThisProcess(run, store)

    for module in (leaderboard, study, feature_selection):
        monkeypatch.setattr(module, "scheduler", scheduler)
