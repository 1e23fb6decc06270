"""Simulated data in the shapes that tests need."""

import socket
import time as clock
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import torch
from safetensors.torch import load_file

from freddie_core.clock import iso
from freddie_core.contracts import Series
from freddie_core.contracts.series import is_measured
from freddie_core.experiments.mlflow_store import experiment_name, guarded_mlflow, tracking_uri
from freddie_core.io import orbit_files
from freddie_core.io.reading import read_recording
from freddie_core.read_options import ReadOptions
from freddie_core.recording import Recording
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import Plan, simulate_orbit

ROOT = Path(__file__).parent.parent
HEADER = ["DATE", "X_MSO", "Y_MSO", "Z_MSO", "BX_MSO", "BY_MSO", "BZ_MSO"]


def at(text):
    return int(np.datetime64(text, "s").astype(np.int64))


SHORT_PERIOD = 8 * 3_600
START = at("2013-04-18T03:00:00")
# The shipped model finds each of their crossings and no other, and no stay is shorter than six minutes.
CONSECUTIVE = [Plan(START + number * SHORT_PERIOD, SHORT_PERIOD, seed=5) for number in range(4)]


@cache
def mission():
    """The consecutive orbits as one series, rounded as their files are, and its labels."""
    orbits = [simulate_orbit(plan, MERCURY) for plan in CONSECUTIVE]
    values = np.concatenate([series.values for series, _ in orbits]).astype(np.float64).round(3).astype(np.float32)
    labels = np.concatenate([regions.between(s.time[0], s.time[-1] + 1) for s, regions in orbits])
    values.flags.writeable = False
    return Series(START + np.arange(len(values)), values), labels


def part(first, last, columns=6):
    series, _ = mission()
    return Series(series.time[first:last], series.values[first:last, :columns].copy())


def orbit_table(series, planet=MERCURY):
    return orbit_files.orbit_table(series, planet)


def write_orbits(plans, folder, planet=MERCURY):
    """Gives the regions file."""
    orbit_files.write_orbits((part for plan in plans for part in simulate_orbit(plan, planet)), folder, planet)
    return folder / orbit_files.REGIONS


def first_orbits_regions(regions, path):
    """Of the consecutive orbits. The solar wind after it is cut at its end."""
    rows = pl.read_csv(regions, n_rows=9)
    rows[-1, "stop"] = iso(START + SHORT_PERIOD)
    rows.write_csv(path)
    return path


def rows_of(series, date_format="%Y-%m-%d %H:%M:%S"):
    return [
        [datetime.fromtimestamp(time, UTC).strftime(date_format), *(f"{value:.3f}" for value in values)]
        for time, values in zip(series.time.tolist(), series.values.tolist(), strict=True)
    ]


def as_text(rows, separator=",", newline="\n"):
    return "".join(separator.join(row) + newline for row in rows)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pds_text(times, values):
    """A PDS table: averaged if there are nine values a row, else of full cadence."""
    lines = []
    for time, row in zip(times, values, strict=True):
        moment = datetime.fromtimestamp(int(time), UTC)
        day = f"{moment:%Y} {moment.timetuple().tm_yday:3}"
        stamp = f"{day} {moment.hour:2} {moment.minute:2} {moment.second + time % 1:6.3f}"
        numbers = "".join(f"{value:15.3f}" for value in row)
        lines.append(f"{stamp} {time - 1091511000:13.3f}{'     20' * (len(row) == 9)}{numbers}\r\n")
    return "".join(lines)


def reading_of(*measurements, strict=True, fit_tick=False, **options):
    return read_recording(measurements, ReadOptions(strict=strict, **options), fit_tick=fit_tick)


def read(*measurements, **options):
    """Every measured tick of the files, as one series."""
    with reading_of(*measurements, **options) as recording:
        stretches = list(recording.stretches())
    time = np.concatenate([np.arange(stretch.start, stretch.stop) for stretch in stretches])
    values = np.concatenate([stretch.values for stretch in stretches])
    return Series(time[is_measured(values)] * recording.planet.tick, values[is_measured(values)], recording.channels)


def recording_of(*parts):
    recording = Recording(MERCURY)
    for number, series in enumerate(parts):
        recording.add(str(number), [series])
    return recording


def without(series, rows):
    return Series(np.delete(series.time, rows), np.delete(series.values, rows, axis=0))


def assert_same(actual, expected, tolerance=2e-3):
    np.testing.assert_array_equal(actual.time, expected.time)
    np.testing.assert_allclose(actual.values, expected.values, atol=tolerance, rtol=0)


def install_plugin(site, name, source):
    """Lays out a distribution of one module as pip would, and gives the folder to put on the path."""
    write(site / f"{name}-1.0.dist-info" / "METADATA", f"Name: {name}\nVersion: 1.0\n")
    write(site / f"{name}-1.0.dist-info" / "entry_points.txt", f"[freddie]\n{name} = {name}\n")
    return write(site / f"{name}.py", source).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answer_of(url):
    """Waits for a server that is still starting."""
    for _ in range(240):
        try:
            return httpx.get(url, trust_env=False, timeout=60).json()
        except httpx.ConnectError:
            clock.sleep(0.5)
    raise TimeoutError(url)


def recorded_runs(command, roots=False):
    """Of an experiment, the trials or else the roots that they nest under. A training is its own root."""
    with guarded_mlflow() as mlflow:
        client = mlflow.MlflowClient(tracking_uri())
        runs = client.search_runs([client.get_experiment_by_name(experiment_name(command)).experiment_id])
    return [run for run in runs if command == "train" or ("mlflow.parentRunId" not in run.data.tags) == roots]


def artifact(run, name):
    with guarded_mlflow() as mlflow:
        return Path(mlflow.artifacts.download_artifacts(f"{run.info.artifact_uri}/{name}"))


def same_weights(first, second):
    return all(torch.equal(weights, load_file(second)[name]) for name, weights in load_file(first).items())
