import functools
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

from freddie_cli.main import run
from freddie_core import prepare, registry
from freddie_core.experiments import mlflow_store
from freddie_core.model.model_file import load_model
from freddie_core.store import Store
from helpers import CONSECUTIVE, write_orbits

hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line of a command that was given bad input."""
        assert self.status == 2, (self.out, self.err)
        (line,) = [line for line in self.err.splitlines() if not line.startswith("Note: ")]
        return line


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("FREDDIE_HOME", str(tmp_path / "work"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path / "work"


@pytest.fixture(scope="session", autouse=True)
def tables_made_once(tmp_path_factory):
    """MLflow takes seconds to make its tables, so every later workspace gets a copy of the first."""
    create, empty = mlflow_store._create_tables, tmp_path_factory.mktemp("mlflow") / "empty.db"

    def copy(path):
        if not empty.exists():
            create(empty)
        shutil.copyfile(empty, path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mlflow_store, "_create_tables", copy)
        yield


@pytest.fixture
def own_registry(monkeypatch):
    """Plugin files that the test loads are forgotten after it."""

    def forget():
        for entries in registry.ALL:
            vars(entries).pop("_entries", None)

    monkeypatch.setattr(registry, "_plugins", functools.cache(registry._plugins.__wrapped__))
    monkeypatch.setattr(registry, "loaded_files", [])
    monkeypatch.setattr(registry, "_loaded_sources", set())
    forget()
    yield
    forget()


@pytest.fixture
def freddie(capsys):
    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def orbit_files(tmp_path_factory):
    """Four simulated orbits that follow each other: the folder, and the regions file."""
    folder = tmp_path_factory.mktemp("simulated")
    return folder / "orbits", write_orbits(CONSECUTIVE, folder)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Fourteen simulated orbits: 10 train, 3 eval, 1 test."""
    path = tmp_path_factory.mktemp("store") / "store.h5"
    prepare(dataset="simulated", orbits=14, out=path)
    return Store(path)


@pytest.fixture(scope="session")
def shipped():
    return load_model()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FREDDIE_TEST_DATA"):
        pytest.skip("FREDDIE_TEST_DATA is not set")
    return Path(os.environ["FREDDIE_TEST_DATA"])
