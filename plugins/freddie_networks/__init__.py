"""The architectures, and the shipped model."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Architecture, ShippedModel


@hookimpl
def register_architectures() -> Iterable[Architecture]:
    from freddie_networks.newer import NEWER
    from freddie_networks.thesis import THESIS
    from freddie_networks.unet import UNET

    return [*THESIS, *NEWER, UNET]


@hookimpl
def register_models() -> Iterable[ShippedModel]:
    from freddie_core.contracts import ShippedModel

    path = Path(__file__).with_name("general.safetensors")
    bodies = ("mercury", "venus", "earth", "mars", "jupiter", "saturn", "ganymede")
    return [
        ShippedModel(name="general", path=path, planets=bodies, default=True),
        ShippedModel(name="earth", path=path),
    ]
