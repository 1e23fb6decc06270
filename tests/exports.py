"""Forty seconds of measurements, and the headers that tools put above them."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from freddie_core import registry
from freddie_core.contracts import Series
from freddie_mercury.geometry import MERCURY
from helpers import START, as_text, at, orbit_table, part, write

# On a day whose number could be a month's.
SAMPLE = Series(part(0, 40).time - START + at("2013-04-05T03:00:00"), part(0, 40).values)
POSITION, FIELD = SAMPLE.values[:, :3].astype(float), SAMPLE.values[:, 3:].astype(float)
MSM = POSITION - [0, 0, 479]
TIMES = SAMPLE.time.astype("datetime64[s]")
ISO = "%Y-%m-%dT%H:%M:%S.000"
COLUMNS = ["x", "y", "z", "bx", "by", "bz"]
XYZ = ("X", "Y", "Z", "Bx", "By", "Bz")


def rows(date_format=ISO, position=POSITION, field=FIELD, separator=",", shift=0):
    stamps = [
        datetime.fromtimestamp(time, UTC).strftime(date_format.replace("%s", str(time)))
        for time in (SAMPLE.time + shift).tolist()
    ]
    numbers = [[f"{value:.10g}" for value in row] for row in np.hstack([position, field])]
    return as_text([[stamp, *values] for stamp, values in zip(stamps, numbers, strict=True)], separator)


def amda(unit="km", frame="MSO"):
    blocks = [
        ("mes_xyz_orb", "x,y,z", unit, frame),
        ("mes_b_orb", "bx,by,bz", "nT", "MSO"),
    ]
    keys = ("ID", "COMPONENTS", "UNITS", "COORDINATE_SYSTEM")
    lines = [f"#       PARAMETER_{key} : {value}" for block in blocks for key, value in zip(keys, block, strict=True)]
    names = ", ".join(f"{block[0]}[{axis}]" for block in blocks for axis in range(3))
    return "\n".join(["# AMDA INFO :", *["#"] * 300, *lines, f"# DATA_COLUMNS : AMDA_TIME, {names}", "#", ""])


def hapi(*parameters):
    time = {"name": "Time", "type": "isotime", "units": "UTC", "fill": None}
    text = json.dumps({"HAPI": "3.1", "parameters": [time, *parameters]}, indent=1)
    return "".join(f"#{line}\n" for line in text.splitlines())


def vector(name, unit, **more):
    return {"name": name, "type": "double", "units": unit, "size": [3], "fill": "-1e31", **more}


def padded(*lines):
    return "".join(f"{first:<28}" + "".join(f"{cell:>20}" for cell in others) + "\n" for first, *others in lines)


def titled(*names, **changes):
    return as_text([[f'"{name}"' for name in names]]) + rows(**changes)


def aberrated(vectors):
    return MERCURY.aberrated(SAMPLE.time, vectors)


def write_cdf(path, variables, compress=6, of_file=None):
    """Each variable is its name, CDF type, values and attributes."""
    from cdflib.cdfwrite import CDF

    with CDF(path) as file:
        file.write_globalattrs({key: {0: value} for key, value in (of_file or {}).items()})
        for name, kind, values, attributes in variables:
            about = {"Variable": name, "Data_Type": getattr(CDF, kind), "Num_Elements": 1, "Rec_Vary": True}
            file.write_var(about | {"Compress": compress, "Dim_Sizes": list(np.shape(values)[1:])}, attributes, values)
    return path


def epochs(kind, times=TIMES):
    from cdflib import cdfepoch

    parts = [[*moment.timetuple()[:6], 0, 0, 0, 0] for moment in times.tolist()]
    size = {"CDF_EPOCH": 7, "CDF_TIME_TT2000": 9}[kind]
    return "Epoch", kind, np.array(cdfepoch.compute([row[:size] for row in parts])), {}


def save(path, series):
    return write(path, orbit_table(series).write_csv())


def frame_of(series=SAMPLE):
    return pd.DataFrame(series.values[:, :6], columns=COLUMNS).assign(time=pd.to_datetime(series.time, unit="s"))[
        ["time", *COLUMNS]
    ]


def put(path, frame, above=""):
    return write(path, above + frame.to_csv(index=False))


def far_orbit(planet, samples=600, step=1):
    """Part of a polar circle in the solar wind, with a sample every so many of the planet's ticks."""
    planet = registry.planets[planet]
    seconds, radius = np.arange(samples) * planet.tick * step, 2.5 * planet.nose_distance
    angle = seconds * np.sqrt(planet.gravity / radius**3)
    position = radius * np.column_stack([np.cos(angle), 0 * angle, np.sin(angle)])
    field = planet.field_scale * np.random.default_rng(0).normal(0.6, 0.1, (samples, 3))
    return frame_of(Series(at("2020-01-02T10:00:00") + seconds, np.hstack([position, field])))
