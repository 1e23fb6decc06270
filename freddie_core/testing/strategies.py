"""Checks of acquisition functions, schedules and searchers."""

from typing import get_args

import numpy as np
import torch

from freddie_core import registry
from freddie_core.contracts import Choice, Range, Searcher
from freddie_core.contracts.options import Point, Space, lies_in
from freddie_core.experiments.active.choosing import make_offer
from freddie_core.experiments.active.parts import Part
from freddie_core.experiments.active.result import Unit
from freddie_core.model.model import Model
from freddie_core.testing.options import with_checked_options
from freddie_core.testing.samples import as_assertion, require, sample_model, sample_store

_SPACE: Space = {
    "width": Choice([8, 16, 32]),
    "cell": Choice(["lstm", "gru"]),
    "norm": Choice([False, True]),
    "dropout": Range(0, 0.5),
    "rate": Range(1e-4, 1e-1, log=True),
}
_DEFAULT = {"width": 16, "cell": "gru", "norm": True, "dropout": 0.0, "rate": 1e-1}
_ROUNDS, _AT_ONCE = 6, 3


def check_acquisition(name: str) -> None:
    """It picks orbits and crossings, the same for the same seed, needs no hidden label, and spares the model."""
    acquisition, store, model = with_checked_options(registry.acquisitions, name), sample_store(), sample_model()
    weights = {key: tensor.clone() for key, tensor in model.state_dict().items()}

    def batch(unit: Unit, labelled: list[Part], pool: int, model: Model | None) -> list[Part]:
        orbits, rng = store.orbits[-pool:], np.random.default_rng(0)
        with as_assertion():
            return make_offer(store, unit, orbits, labelled, model, acquisition, rng, 3).take(3)

    for unit in get_args(Unit):
        labelled = [Part.whole(orbit) for orbit in store.orbits[:2]]
        if unit == "crossing":
            labelled = [part._replace(stop=(part.start + part.stop) // 2) for part in labelled]
        same = batch(unit, labelled, 3, model) == batch(unit, labelled, 3, model)
        require(same, f"{name} ranks otherwise each time; draw from pool.rng")
        batch(unit, labelled[:1], 1, model)
        if not acquisition.needs_model:
            batch(unit, [], 4, None)
    unchanged = all(torch.equal(tensor, weights[key]) for key, tensor in model.state_dict().items())
    require(unchanged and not any(part.training for part in model.modules()), f"{name} changes the model")


def check_schedule(name: str) -> None:
    """It always adds a whole number, and at least one."""
    schedule = with_checked_options(registry.schedules, name)
    for used in (0, 1, 10, 57, 4_000):
        count = schedule.increment(used)
        require(count >= 1 and count == int(count), f"schedule {name!r} adds {count} to {used}")


def check_searcher(name: str) -> None:
    """It stays in the space, explores, serves parallel trials, copes with equal scores, and follows the seed."""
    searcher, title = with_checked_options(registry.searchers, name), registry.searchers.title(name)
    points = _proposed(searcher, 0)
    for point in points:
        require(lies_in(point, _SPACE), f"{title} gave {point}, which is no point of {_SPACE}")
    require(any(point != points[0] for point in points), f"{title} always gives the same point")
    require(_proposed(searcher, 0) == points, f"{title} differs each time, so that no search with it can be repeated")


def _proposed(searcher: Searcher, seed: int) -> list[Point]:
    proposer = searcher.start(_SPACE, seed)
    # The default configuration may have failed, and then it is asked before it is told anything.
    points = [proposer.ask()]
    proposer.tell(dict(_DEFAULT), 0.5)
    for number in range(_ROUNDS):
        points += (batch := [proposer.ask() for _ in range(_AT_ONCE)])
        for point in reversed(batch):
            if not lies_in(point, _SPACE):
                return points
            proposer.tell(dict(point), 0.5 + point["dropout"] * (number > 0))
    return points
