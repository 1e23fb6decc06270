"""Simulated orbits of any planet: the data that freddie uses until it is given real ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Dataset, Request, Source

_KINDS = {
    "usual": "Seeded orbits of two sizes through the planet's seasons, with their labels",
    "unusual": "The same, but four in five miss a region or have an extra excursion",
    "varied": "Pieces of any track in any weather, storms included, with plasma and passages",
    "mpo": "Orbits like that of BepiColombo's MPO, which grazes the magnetopause or stays within it",
    "mio": "Orbits like that of BepiColombo's Mio, which is lowest at the equator",
    "flyby": "Single flybys in any plane",
}


def _read(request: Request, kind: str) -> Iterable[Source]:
    from freddie_simulator.orbits import sources  # it needs SciPy, which `predict` is spared

    return sources(request, kind)


@hookimpl
def register_datasets() -> Iterable[Dataset]:
    from freddie_core.contracts import Dataset

    return [
        Dataset(
            name="simulated" if kind == "usual" else f"simulated-{kind}",
            summary=summary,
            read=partial(_read, kind=kind),
            needs_files=False,
            simulated=True,
            default=kind == "usual",
        )
        for kind, summary in _KINDS.items()
    ]
