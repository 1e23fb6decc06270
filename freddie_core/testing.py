"""The contract tests that the built-in plugins pass, for plugin authors.

Each check takes a name from `freddie plugins`, runs on simulated orbits, and raises `AssertionError` with the cause.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch

from freddie_core import registry
from freddie_core.contracts import Choice, Request
from freddie_core.data.prepare import prepare
from freddie_core.data.reading import choose_dataset, read_dataset
from freddie_core.data.store import Store
from freddie_core.errors import FreddieError
from freddie_core.experiments.active.choosing import ranked
from freddie_core.experiments.active.pool import pool_of
from freddie_core.learning.feeding import Feeder
from freddie_core.learning.model import Model
from freddie_core.learning.model_file import load_model, save_model
from freddie_core.learning.optimising import new_optimiser
from freddie_core.learning.settings import TrainingSettings, training_settings
from freddie_core.learning.training import fit, learn, new_model, seeded

__all__ = ["check_acquisition", "check_architecture", "check_dataset", "check_schedule", "load_plugin"]

_MOST_STEPS, _OVERFITTED = 300, 0.3  # the share of its first loss that a network must get below


def load_plugin(path: str | Path) -> None:
    """Make the names of a single `.py` file known, as `freddie --plugin` does."""
    registry.load_file(Path(path))


def check_dataset(name: str, *paths: str | Path) -> None:
    """It can be prepared, and gives the same store twice. `paths` are for a dataset that reads files."""
    first, again = (_prepared(name, paths, orbits=3) for _ in range(2))
    _require(first.fingerprint == again.fingerprint, f"dataset {name!r} gives other data each time")


def check_architecture(name: str) -> None:
    """Its search space builds, its shapes fit, every weight gets a gradient, it overfits a batch, and it saves."""
    store, settings = _store(), training_settings({"arch": name, "device": "cpu", "learning_rate": 2e-3})
    model = new_model(store, store.orbits, settings).train()
    _check_space(name, model.inputs.channels)
    feeder = Feeder(model, store, store.orbits, settings.model_copy(update={"balance": 1.0}))
    windows, targets = feeder.batch(4, np.random.default_rng(0))
    optimiser = new_optimiser(model, settings)
    losses: list[float] = []
    with seeded(0):
        while len(losses) < _MOST_STEPS and not (losses and losses[-1] < _OVERFITTED * losses[0]):
            try:
                losses.append(float(learn(model, optimiser, windows, targets, torch.ones(5), settings)))
            except FreddieError as error:
                raise AssertionError(str(error)) from error
            for key, weights in model.named_parameters():
                usable = not weights.requires_grad or (weights.grad is not None and weights.grad.isfinite().all())
                _require(usable, f"{name}: {key} gets no finite gradient")
    _require(losses[-1] < _OVERFITTED * losses[0], f"{name} does not overfit one batch: {losses[0]} to {losses[-1]}")
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        save_model(model.eval(), path := Path(folder) / "model.safetensors")
        _require(torch.equal(load_model(path)(windows), model(windows)), f"{name} answers otherwise once saved")


def check_acquisition(name: str) -> None:
    """It gives a number for each orbit, the same for the same seed, needs no hidden label, and spares the model."""
    acquisition, store, model = registry.acquisitions[name], _store(), _model()
    weights = {key: tensor.clone() for key, tensor in model.state_dict().items()}

    def order(labelled: int, pool: int, model: Model | None) -> list[int]:
        orbits, rng = store.orbits, np.random.default_rng(0)
        try:
            return ranked(acquisition, pool_of(store, orbits[:labelled], orbits[-pool:], model, acquisition, rng))
        except FreddieError as error:
            raise AssertionError(str(error)) from error

    _require(order(2, 4, model) == order(2, 4, model), f"{name} ranks otherwise each time; draw from pool.rng")
    order(1, 1, model)
    if not acquisition.needs_model:
        order(0, 4, None)
    unchanged = all(torch.equal(tensor, weights[key]) for key, tensor in model.state_dict().items())
    _require(unchanged and not any(part.training for part in model.modules()), f"{name} changes the model")


def check_schedule(name: str) -> None:
    """It always adds a whole number of orbits, and at least one."""
    for used in (0, 1, 10, 57, 4_000):
        count = registry.schedules[name].increment(used)
        _require(count >= 1 and count == int(count), f"schedule {name!r} adds {count} orbits to {used}")


def _check_space(name: str, channels: int) -> None:
    architecture, settings = registry.architectures[name], training_settings({"arch": name})
    for key, values in {**architecture.choices, **architecture.space}.items():
        default = {**dict(settings), **settings.options}.get(key)
        _require(default is not None, f"{name}: {key} is searched, but is neither an option nor a setting")
        inside = (
            default in values.values if isinstance(values, Choice) else values.low <= float(default or 0) <= values.high
        )
        _require(inside, f"{name}: the default of {key} lies outside what is searched")
        if key not in TrainingSettings.model_fields:
            for value in values.values if isinstance(values, Choice) else (values.low, values.high):
                architecture.build(channels, architecture.framing, **{**settings.options, key: value})


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _prepared(name: str | None, paths: tuple[str | Path, ...], orbits: int) -> Store:
    request = Request(paths=tuple(map(Path, paths)), orbits=orbits)
    # An open store outlives its file.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            with read_dataset(choose_dataset(name, bool(paths)), request, None, strict=True) as reading:
                return prepare(reading, [], Path(folder) / "store.h5", drop_faulty=False)
        except FreddieError as error:
            raise AssertionError(str(error)) from error


@cache
def _store() -> Store:
    return _prepared(None, (), orbits=6)


@cache
def _model() -> Model:
    store, settings = _store(), training_settings({"steps": 20, "batch_size": 4, "device": "cpu"})
    model = new_model(store, store.orbits[:2], settings)
    fit(model, store, store.orbits[:2], [], settings)
    return model
