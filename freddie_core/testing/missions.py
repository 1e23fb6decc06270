"""Checks of what a mission's plugin brings: datasets, planets and list formats."""

from pathlib import Path

import numpy as np

from freddie_core import registry
from freddie_core.clock import EARLIEST, LATEST
from freddie_core.contracts.series import MEASURED
from freddie_core.io.catalogues import read_catalogue
from freddie_core.testing.samples import as_assertion, prepared, require

_ASTRONOMICAL_UNIT = 149_597_870.7  # km


def check_dataset(name: str, *paths: str | Path) -> None:
    """It can be prepared, and gives the same store twice. `paths` are for a dataset that reads files."""
    first, again = (prepared(name, paths, orbits=3) for _ in range(2))
    require(first.fingerprint == again.fingerprint, f"dataset {name!r} gives other data each time")


def check_planet(name: str) -> None:
    """Its numbers fit together, and a simulated orbit of it meets its boundaries and can be prepared."""
    planet = registry.planets[name]
    require(
        1 < planet.magnetopause.standoff < (planet.bow_shock.standoff if planet.bow_shock else np.inf),
        f"{name}: its magnetopause must stand between the surface and the bow shock, in radii",
    )
    require(planet.field_scale < planet.strongest_field, f"{name}: its strongest field is below the solar wind's")
    solar = planet.orbit
    speed = 2 * np.pi * solar.semi_major_axis * _ASTRONOMICAL_UNIT / planet.year
    require(np.isclose(solar.speed, speed, rtol=0.02), f"{name}: its orbit's size and period give {speed:.1f} km/s")
    orbits = prepared("simulated", (), orbits=1 if planet.bow_shock else 3, planet=planet).orbits
    met = np.sum([orbit.class_ticks for orbit in orbits], axis=0)[list(planet.regions)]
    require(met.all(), f"{name}: a simulated orbit of it does not pass through all its regions")
    require(not orbits[0].faults, f"{name}: a simulated orbit of it has faults: {', '.join(orbits[0].faults)}")


def check_list_format(name: str, path: str | Path) -> None:
    """It reads the list at `path`, finds crossings in it that run forward, and claims no table of measurements."""
    list_format = registry.list_formats[name]
    with as_assertion():
        listed = read_catalogue(Path(path))
    require(listed.format == list_format.name, f"{path} is read as a {listed.format} list, not by {name!r}")
    crossings = listed.crossings
    require(crossings, f"list format {name!r} finds no crossing in {path}")
    require(all(c.start < c.stop for c in crossings), f"list format {name!r} gives a crossing that has no length")
    in_range = crossings[0].start >= EARLIEST and crossings[-1].stop < LATEST
    require(in_range, f"list format {name!r} gives times that are not seconds since 1970")
    require(not list_format.recognise(["time", *MEASURED]), f"list format {name!r} takes measurements for a list")
