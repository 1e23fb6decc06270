"""Earth, Venus, Mars, Jupiter, Saturn and Ganymede, with their frames, and the spacecraft that `download` knows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Archive, FrameName, Planet


@hookimpl
def register_planets() -> Iterable[Planet]:
    from freddie_planets.bodies import BODIES

    return BODIES


@hookimpl
def register_frame_names() -> Iterable[FrameName]:
    from freddie_planets.bodies import FRAME_NAMES

    return FRAME_NAMES


@hookimpl
def register_archives() -> Iterable[Archive]:
    from freddie_planets.archives import ARCHIVES

    return ARCHIVES
