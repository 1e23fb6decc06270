from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from freddie_core import registry
from freddie_core.api.arguments import PathLike, as_path
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.contracts import Catalogue, RegionList, Request, Series
from freddie_core.io.orbit_files import ORBITS, REGIONS, write_orbits
from freddie_core.io.reading import choose_dataset, planet_of, sources_of
from freddie_core.read_options import DatasetName, PlanetName
from freddie_core.result import Result, Summary
from freddie_core.spelling import Flag


class Simulation(Result):
    """As a path it stands for the folder of its orbit files."""

    orbits: int
    planet: str
    folder: Path
    regions: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> Summary:
        made = f"{self.orbits} simulated orbits of {self.planet.title()}"
        return [f"{made} are in {self.folder}, and their regions in {self.regions}"]


@api_call
def simulate(
    folder: Annotated[PathLike, Flag("Gets orbits/ and simulated-regions.csv.")],
    *,
    orbits: Annotated[int, Field(ge=1, le=9999), Flag("How many.")] = 6,
    seed: Annotated[int, Field(ge=0), Flag("The same seed gives the same orbits.")] = 0,
    planet: PlanetName = None,
    dataset: DatasetName = None,
) -> Simulation:
    """Write simulated orbit files and their true regions, to try freddie on."""
    place, asked = as_path(folder, "folder"), registry.planets[planet] if planet else None
    simulator = choose_dataset(dataset, has_files=False, planet=asked)
    request = Request(planet=(simulated := planet_of(simulator, asked)), orbits=orbits, seed=seed)
    with progress_bars() as progress:

        def parts() -> Iterator[Series | RegionList | Catalogue]:
            for done, source in enumerate(sources_of(simulator, request)):
                progress("Simulating", done, orbits)
                yield from source.load()

        count = write_orbits(parts(), place, simulated)
    return Simulation(orbits=count, planet=simulated.name, folder=place / ORBITS, regions=place / REGIONS)
