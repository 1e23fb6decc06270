"""Mercury and MESSENGER: geometry, file formats, and the archive."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core import contracts


@hookimpl
def register_datasets() -> Iterable[contracts.Dataset]:
    from freddie_mercury.messenger import MESSENGER

    return [MESSENGER]


@hookimpl
def register_planets() -> Iterable[contracts.Planet]:
    from freddie_mercury.geometry import MERCURY

    return [MERCURY]


@hookimpl
def register_frame_names() -> Iterable[contracts.FrameName]:
    from freddie_mercury.geometry import FRAME_NAMES

    return FRAME_NAMES


@hookimpl
def register_list_formats() -> Iterable[contracts.ListFormat]:
    from freddie_mercury.lists import FORMATS

    return FORMATS


@hookimpl
def register_archives() -> Iterable[contracts.Archive]:
    from freddie_mercury.archive import PDS

    return [PDS]
