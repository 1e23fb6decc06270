"""Processor time and peak memory of `describe`, `fit`, `locate`, `intervals` and `compare` for a whole mission.

    python benchmarks/physics.py [--orbits 4000]

Twelve simulated orbits are tiled through time, with four crossings each. Their measurements take 0.7 MB an orbit in
the temporary folder. Reading them is not counted.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import freddie_core as freddie
from freddie_core import registry
from freddie_core.catalogue import Catalogue, Stay
from freddie_core.contracts import Series
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.writing import region_table, save_table
from freddie_core.orbits import orbits_of
from freddie_core.physics.boundaries import Track, samples
from freddie_core.physics.describing import described
from freddie_core.physics.fit_figure import fit_figure
from freddie_core.physics.fit_result import FittedList
from freddie_core.recording import Recording
from freddie_simulator.orbits import MISSION_START, Plan, simulate_orbit

TILES, PERIOD = 12, 8 * 3_600


def tile_mission(recording: Recording, orbits: int, regions: Path) -> None:
    tiles = [simulate_orbit(Plan(MISSION_START + 22 * n * PERIOD, PERIOD, 0), recording.planet) for n in range(TILES)]
    stays = []
    for number in range(orbits):
        series, labels = tiles[number % 264 // 22]  # 264 orbits are about a year of Mercury
        shift = int(MISSION_START + number * PERIOD - series.time[0])
        recording.add(str(number), [Series(series.time + shift, series.values[:, :6])])
        stays += [Stay(start + shift, stop + shift, region) for start, stop, region in labels.catalogue().stays]
    save_table(region_table(Catalogue.of_stays(stays, recording.planet)), regions)


def fit_sides(regions: Path, recording: Recording, out: Path) -> None:
    listed, planet = read_catalogue(regions), recording.planet
    found = samples(listed, planet, "sides", "middle", 0, Track(recording, orbits_of(recording)))
    fit_figure([FittedList.of(listed, "sides", found, None)], planet, "two-column").savefig(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orbits", type=int, default=4_000)
    orbits, planet = parser.parse_args().orbits, registry.planets["mercury"]
    with tempfile.TemporaryDirectory() as folder, Recording(planet) as recording:
        regions, catalogue, table, picture = (Path(folder, name) for name in ("r.csv", "c.csv", "t.csv", "f.pdf"))
        tile_mission(recording, orbits, regions)
        work: dict[str, Callable[[], object]] = {
            "`describe`": lambda: save_table(described(read_catalogue(regions), recording), catalogue),
            "`fit` to crossings": lambda: freddie.fit(catalogue, out=picture),
            "`fit` to sides": lambda: fit_sides(regions, recording, picture),
            "`locate`, an interval a crossing": lambda: freddie.locate(catalogue, regions, out=table),
            "`intervals`": lambda: freddie.intervals(regions, region="IMF", out=table),
            "`compare`": lambda: freddie.compare(catalogue, regions, out=table),
        }
        print(f"| {4 * orbits:,} crossings | processor seconds | peak MB so far |\n|---|---|---|")
        for name, run in work.items():
            began = time.process_time()
            run()
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            print(f"| {name} | {time.process_time() - began:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
