"""What an experiment and the scheduler say to each other."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from freddie_core.contracts import Choice, Range
from freddie_core.data.store import Store
from freddie_core.errors import FreddieError
from freddie_core.learning.settings import Frozen

Report = Callable[[Mapping[str, Any]], None]
"""Sends news to the board. `rung` and `merit` go to ASHA too, `score` to Optuna; `error` ends the trial."""

TrialFunction = Callable[[str, Report], None]
"""Takes a job as JSON."""


class Space(NamedTuple):
    ranges: Mapping[str, Range | Choice]
    default: Mapping[str, Any]


class Board(Protocol):
    """An experiment's own bookkeeping, on the driver."""

    def spaces(self) -> Mapping[str, Space]:
        """The groups whose trials are searched for."""

    def next_group(self) -> str | None:
        """The group to start a trial of, or None if there is none for now."""

    def begin(self, trial: str, group: str, values: Mapping[str, Any]) -> str:
        """Gives the trial's job."""

    def hear(self, trial: str, news: Mapping[str, Any]) -> None: ...

    def end(self, trial: str) -> None: ...


class StoreRef(Frozen):
    path: Path
    fingerprint: str

    def open(self) -> Store:
        store = Store(self.path)
        if store.fingerprint != self.fingerprint:
            raise FreddieError(f"{self.path}: was rebuilt while this command ran")
        return store


@contextmanager
def pinned(store: Store, folder: Path) -> Iterator[StoreRef]:
    """A second name for the store, so that trials that start later read the same data even if it is rebuilt."""
    link = folder / "store.h5"
    try:
        os.link(store.path.resolve(), link)
    except OSError:  # another disk, or one without links
        yield StoreRef(path=store.path.resolve(), fingerprint=store.fingerprint)
        return
    try:
        yield StoreRef(path=link, fingerprint=store.fingerprint)
    finally:
        link.unlink(missing_ok=True)
