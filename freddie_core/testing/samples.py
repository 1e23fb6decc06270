"""What the checks share: simulated orbits, a small model, and how a fault is raised."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from freddie_core.api.prepare import prepare
from freddie_core.contracts import Planet
from freddie_core.errors import FreddieError
from freddie_core.model.model import Model
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.store import Store


def require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


@contextmanager
def as_assertion() -> Iterator[None]:
    try:
        yield
    except FreddieError as error:
        raise AssertionError(str(error)) from error


def prepared(name: str | None, paths: tuple[str | Path, ...], orbits: int, planet: Planet | None = None) -> Store:
    reading = {"dataset": name, "planet": planet and planet.name, "strict": True}
    # An open store outlives its file.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, as_assertion():
        prepare(paths, orbits=None if paths else orbits, out=(path := Path(folder) / "store.h5"), **reading)
        return Store(path)


@cache
def sample_store() -> Store:
    return prepared("simulated", (), orbits=6)


@cache
def sample_model() -> Model:
    store, settings = sample_store(), training_settings({"steps": 20, "batch_size": 4, "device": "cpu"})
    model = new_model(store, store.orbits[:2], settings)
    fit(model, store, store.orbits[:2], [], settings)
    return model
