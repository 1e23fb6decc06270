"""What else is particular to a mission. These are not public, and may change."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from freddie_core.data.labels import LabelList
from freddie_core.data.regions import Region
from freddie_core.progress import Progress

if TYPE_CHECKING:
    import numpy as np

    from freddie_core.data.tables.table import Layout, Table


@runtime_checkable
class Planet(Protocol):
    name: str
    radius: float  # km
    gravity: float  # GM, km^3/s^2
    year: float  # s
    strongest_field: float  # nT; anything above is an artefact

    def season(self, time: np.ndarray) -> np.ndarray:
        """Degrees past perihelion."""

    def aberration(self, time: np.ndarray) -> np.ndarray:
        """Radians about z between the x axis and the solar wind's flow."""

    def internal_field(self, position: np.ndarray) -> np.ndarray:
        """[n, 3] nT at [n, 3] km."""

    def standoff(self, boundary: Region, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The nose distance, in radii, of the mean boundary scaled to pass through each position."""

    def cylindrical(self, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """[n, 2]: radii along and from the axis that the mean boundaries are symmetric about."""

    def outline(self, boundary: Region) -> np.ndarray:
        """[n, 2]: the mean boundary in those coordinates."""


@dataclass(frozen=True, kw_only=True)
class ListFormat:
    """`recognise` takes the cells of a line, and gives a layout if the table that starts there is its own.

    `read` gets the tables of a folder's files together; with `in_parts`, also those of files named one by one.
    """

    name: str
    recognise: Callable[[list[str]], Layout | None]
    read: Callable[[list[Table]], LabelList]
    in_parts: bool = False


@dataclass(frozen=True, kw_only=True)
class ShippedModel:
    name: str
    path: Path
    default: bool = False


class Terminal(Protocol):
    """How a plugin's command speaks to the user."""

    def progress(self) -> AbstractContextManager[Progress]: ...

    def say(self, text: str) -> None: ...

    def json(self, document: Any) -> None: ...
