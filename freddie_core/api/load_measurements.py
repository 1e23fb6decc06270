from typing import Any

import numpy as np
import polars as pl

from freddie_core.api.arguments import Measurements, as_many, is_frame
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.contracts.series import CADENCE, is_measured
from freddie_core.io.reading import read_recording
from freddie_core.io.writing import time_column
from freddie_core.read_options import ReadOptions


@api_call
def load_measurements(paths: Measurements, *, options: ReadOptions) -> Any:
    """Any measurements as one DataFrame, with a row for each tick that has a field: polars, unless pandas was given.

    It has `time` (UTC), `x`, `y`, `z` (km) and `bx`, `by`, `bz` (nT) in the planet's own frame, and the `planet`.
    Where the files have them, it also has `dbx`, `dby`, `dbz`, `density` (cm^-3) and `speed` (km/s); and of coarse
    data the `cadence`, in seconds between real samples. A value that was not measured is empty.
    """
    given = as_many(paths)
    with progress_bars() as progress, read_recording(given, options, progress, fit_tick=True) as recording:
        planet, parts = recording.planet, []
        for stretch in recording.stretches():
            rows = np.flatnonzero(is_measured(stretch.values))
            columns = dict(zip(stretch.channels, stretch.values[rows].T, strict=True))
            if CADENCE in columns:
                columns[CADENCE] = np.fmax(columns[CADENCE], 1) * planet.tick
            time = time_column((stretch.start + rows) * planet.tick)
            parts.append(pl.DataFrame({"time": time, **columns}, nan_to_null=True))
    table = pl.concat(parts).with_columns(planet=pl.lit(planet.name, pl.Categorical))
    return table.to_pandas() if any(is_frame(one) and not isinstance(one, pl.DataFrame) for one in given) else table
