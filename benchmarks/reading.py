"""Processor time and peak memory of reading one file of so many simulated days, in several formats.

python benchmarks/reading.py [--days 4 40]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DAY = 86_400
FREDDIE = [sys.executable, "-m", "freddie_cli"]
AMDA = "# DATA_COLUMNS : AMDA_TIME, pos[0], pos[1], pos[2], b[0], b[1], b[2]\n"


def simulated(days: int) -> Any:
    import numpy as np
    import polars as pl

    from freddie_mercury.geometry import MERCURY
    from freddie_simulator.orbits import MISSION_START, Plan, simulate_orbit

    orbit = simulate_orbit(Plan(MISSION_START, DAY // 3, seed=0), MERCURY)[0].values[:, :6]
    table = pl.DataFrame(np.tile(orbit, (3 * days, 1)), ["x", "y", "z", "bx", "by", "bz"])
    return table.insert_column(0, pl.from_epoch(pl.Series("time", MISSION_START + np.arange(len(table)))))


def write_formats(folder: Path, days: int) -> None:
    import xarray
    from cdflib.cdfwrite import CDF

    table = simulated(days)
    with (folder / "amda.txt").open("wb") as file:
        file.write(AMDA.encode())
        file.flush()
        table.write_csv(file, include_header=False, separator=" ", float_precision=3)
    (folder / "position-apart").mkdir()
    table.drop("x", "y", "z").write_csv(folder / "position-apart" / "field.csv", float_precision=3)
    table[::60].drop("bx", "by", "bz").write_csv(folder / "position-apart" / "position.csv", float_precision=3)
    table.write_parquet(folder / "table.parquet")
    columns = {name: table[name].to_numpy() for name in table.columns}
    data = xarray.Dataset({name: ("time", values) for name, values in columns.items()})
    data.to_netcdf(folder / "table.nc", engine="h5netcdf")
    columns["time"] = (table["time"].dt.epoch("ms") + 62_167_219_200_000).to_numpy().astype(float)
    with CDF(folder / "table.cdf") as cdf:
        for name, values in columns.items():
            kind = CDF.CDF_EPOCH if name == "time" else CDF.CDF_REAL4
            about = {"Variable": name, "Data_Type": kind, "Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": []}
            cdf.write_var(about | {"Compress": 0}, {}, values)


def written(folder: Path, days: int) -> Path:
    """By another process, since a child's peak memory starts at its parent's."""
    folder.mkdir()
    with multiprocessing.Pool(1) as pool:
        pool.apply(write_formats, (folder, days))
    return folder


def cost(home: Path, *command: object) -> str:
    environment = {**os.environ, "FREDDIE_HOME": str(home)}
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1_024} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, nargs="+", default=[4, 40])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        folders = [written(home / str(days), days) for days in arguments.days]
        for path in sorted(folders[0].iterdir()):
            costs = (cost(home, *FREDDIE, "inspect", folder / path.name) for folder in folders)
            print(f"| {path.name} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
