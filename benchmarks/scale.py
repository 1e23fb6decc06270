"""Time and peak private memory of `prepare` and `predict` at two sizes.

    python benchmarks/scale.py SCRATCH_FOLDER [--orbits 400 4000]

Twelve simulated orbits are tiled through time as one CSV file each: 2.2 MB an orbit, and as much again for the
store and the spool while `prepare` runs.
"""

import argparse
import shutil
from pathlib import Path

import polars as pl

from freddie_core.clock import iso
from freddie_core.io.orbit_files import orbit_table
from freddie_core.regions import region_name
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import MISSION_START, Plan, simulate_orbit
from timing import FREDDIE, cost_of

TILES, SHORT_PERIOD = 12, 8 * 3_600


def write_mission(folder: Path, orbits: int) -> None:
    """Orbits are a whole number of days from their tile, so a file is its tile with other dates."""
    (folder / "orbits").mkdir(parents=True)
    lines = ["start,stop,region"]
    for tile in range(TILES):
        start = MISSION_START + tile * SHORT_PERIOD
        series, regions = simulate_orbit(Plan(start, SHORT_PERIOD, seed=0), MERCURY)
        text = orbit_table(series, MERCURY).select(pl.nth(range(7))).write_csv(float_precision=3).encode()
        for number in range(tile, orbits, TILES):
            shift = (number - tile) * SHORT_PERIOD
            dated = text.replace(iso(start)[:10].encode(), iso(start + shift)[:10].encode())
            (folder / "orbits" / f"messenger-{number + 1:04}.csv").write_bytes(dated)
            rows = zip(regions.start + shift, regions.stop + shift, regions.region, strict=True)
            lines += [f"{iso(a)},{iso(b)},{region_name(region)}" for a, b, region in rows]
    (folder / "regions.csv").write_text("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--orbits", type=int, nargs="+", default=[400, 4_000])
    arguments = parser.parse_args()
    print("| command | orbits | seconds | ms an orbit | processor ms an orbit | peak private MB |\n" + "|---" * 6 + "|")
    for orbits in arguments.orbits:
        folder = arguments.scratch / f"scale-{orbits}"
        write_mission(folder, orbits)
        try:
            for command, flags in (
                ("prepare", ["--labels", folder / "regions.csv", "--out", folder / "store.h5"]),
                ("predict", ["--out", folder / "crossings.csv", "--regions", folder / "predicted.csv"]),
            ):
                seconds, processor, peak = cost_of(*FREDDIE, command, folder / "orbits", *flags)
                each = f"{1e3 * seconds / orbits:.0f} | {1e3 * processor / orbits:.0f}"
                print(f"| `{command}` | {orbits:,} | {seconds:.0f} | {each} | {peak:.0f} |", flush=True)
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
