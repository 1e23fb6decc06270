"""What else a mission's plugin may bring."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Protocol

from freddie_core.contracts.progress import Progress


@dataclass(frozen=True, kw_only=True)
class ShippedModel:
    """A model file by name. It serves its card's planet and `planets` with no note; of these it is the default too,
    unless another that names them is the `default` of all.
    """

    name: str
    path: Path
    planets: tuple[str, ...] = ()
    default: bool = False


@dataclass(frozen=True, kw_only=True)
class Archive:
    """Where `download` finds a spacecraft's data: on a HAPI server, or on a web server with a text table a day."""

    name: str
    mission: str
    url: str
    hapi: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The parameters to get of each HAPI dataset. The first dataset has the field."""
    first_day: date = date.min
    last_day: date = date.max
    path: Callable[[date, bool], str] = lambda day, full_cadence: f"{day}.txt"
    """Where a day's table lies below `url`; the second argument asks for every sample, not means."""
    first_row: re.Pattern[bytes] = re.compile(rb"\s*[^<\s]")
    """How a table begins, which tells it from an error page."""
    default: bool = False


class Terminal(Protocol):
    """How a plugin's command speaks to the user."""

    def progress(self) -> AbstractContextManager[Progress]: ...

    def say(self, text: str) -> None: ...

    def json(self, document: Any) -> None: ...
