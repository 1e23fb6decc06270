"""A dataset's orbits and their regions, written as files."""

import logging
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from freddie_core.catalogue import Catalogue, Stay
from freddie_core.contracts import Planet, RegionList, Series
from freddie_core.contracts.series import MEASURED, SPREAD
from freddie_core.io.writing import region_table
from freddie_core.outputs import check_outputs, output_file

log = logging.getLogger(__name__)

ORBITS, REGIONS = "orbits", "simulated-regions.csv"
_WITH_UNITS = {"density": "density (cm^-3)", "speed": "speed (km/s)"}
_ORBIT_NAME = re.compile(r"simulated-\d{4}\.csv")


def orbit_table(series: Series, planet: Planet) -> pl.DataFrame:
    dates = pl.from_epoch(pl.Series(series.time)).dt.strftime("%Y-%m-%d %H:%M:%S")
    titles = [f"{name.upper()}_{planet.frame}" if name in MEASURED + SPREAD else name for name in series.channels]
    titles = [_WITH_UNITS.get(title, title) for title in titles]
    return pl.DataFrame({"DATE": dates, **dict(zip(titles, series.values.T, strict=True))})


def write_orbits(parts: Iterable[Series | RegionList | Catalogue], folder: Path, planet: Planet) -> int:
    """A file for each series, and one for all the regions, in place of an earlier simulation's. Gives their number."""
    earlier = sorted(path for path in (folder / ORBITS).glob("simulated-*.csv") if _ORBIT_NAME.fullmatch(path.name))
    check_outputs([folder / REGIONS, *earlier], kind="orbits")
    stays: list[Stay] = []
    written: list[Path] = []
    # None is replaced until all are made, so that the folder never holds the orbits of two simulations.
    with ExitStack() as files:
        for part in parts:
            if not isinstance(part, Series):
                stays += (part if isinstance(part, Catalogue) else part.catalogue(planet)).stays
                continue
            written.append(folder / ORBITS / f"simulated-{len(written) + 1:04}.csv")
            orbit_table(part, planet).write_csv(
                files.enter_context(output_file(written[-1], "orbits")), float_precision=3
            )
        regions = region_table(Catalogue.of_stays(sorted(stays), planet))
        regions.write_csv(files.enter_context(output_file(folder / REGIONS, "orbits")), datetime_format="%FT%T")
    if left_over := set(earlier) - set(written):
        log.warning("%s: removed %d orbits of an earlier simulation", folder / ORBITS, len(left_over))
        for path in left_over:
            path.unlink()
    return len(written)
