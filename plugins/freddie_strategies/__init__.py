"""Active learning's acquisition functions and increment schedules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Acquisition, Schedule


@hookimpl
def register_acquisitions() -> Iterable[Acquisition]:
    from freddie_strategies import diversity, surrogates, uncertainty

    return [*uncertainty.ACQUISITIONS, *surrogates.ACQUISITIONS, *diversity.ACQUISITIONS]


@hookimpl
def register_schedules() -> Iterable[Schedule]:
    from freddie_strategies.schedules import SCHEDULES

    return SCHEDULES
