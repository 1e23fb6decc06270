"""Simulated orbits of Mercury: the data that freddie uses until it is given real ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Dataset, Terminal


@hookimpl
def register_datasets() -> Iterable[Dataset]:
    from freddie_simulator.datasets import DATASETS

    return DATASETS


@hookimpl
def register_commands(terminal: Terminal) -> Iterable[Callable[..., None]]:
    from freddie_simulator.commands import simulate_command

    return [simulate_command(terminal)]
