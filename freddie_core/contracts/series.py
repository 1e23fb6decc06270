"""Measurements, in channels that have names. Position and field always come first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Channels = tuple[str, ...]

MEASURED: Channels = ("x", "y", "z", "bx", "by", "bz")
SPREAD = ("dbx", "dby", "dbz")
"""The field's standard deviation within a tick."""
PLASMA = ("density", "speed")
"""Of the ions, in cm^-3 and km/s."""
CADENCE = "cadence"
"""Of interpolated data, the ticks between its real samples. Where it is absent or NaN, every tick has one."""
POSITION, FIELD = slice(0, 3), slice(3, 6)


@dataclass(frozen=True)
class Series:
    """`time`: rising seconds since 1970, UTC. `values`: float32 [n, channels]; NaN marks a missing value.

    The channels are x, y, z (km) and bx, by, bz (nT) in the planet's frame, with NaN for no position; perhaps
    dbx, dby, dbz; and any others, such as density. If there are others, `channels` names them all.
    """

    time: np.ndarray
    values: np.ndarray
    channels: Channels = ()

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or len(self.values) != len(self.time):
            raise ValueError(f"values must be [{len(self.time)}, channels], not {list(self.values.shape)}")
        if (self.time[1:] <= self.time[:-1]).any():
            raise ValueError("times must rise")
        object.__setattr__(self, "channels", channels_of(self.values.shape[1], self.channels))


def channels_of(columns: int, named: Sequence[str] = ()) -> Channels:
    """`named`, once checked. Six columns need no names, nor nine that end in the spread."""
    channels = tuple(named) or (MEASURED + SPREAD if columns == len(MEASURED + SPREAD) else MEASURED)
    if channels[: len(MEASURED)] != MEASURED or len(set(channels)) != len(channels) or len(channels) != columns:
        raise ValueError(f"{columns} columns need as many different channels, beginning with {', '.join(MEASURED)}")
    return channels


def in_order(channels: set[str]) -> Channels:
    usual = [name for name in MEASURED + SPREAD if name in channels]
    return (*usual, *sorted(channels.difference(usual)))


def columns_of(wanted: Sequence[str], channels: Channels) -> slice | list[int]:
    """An index of the columns: a slice where one serves, since that makes no copy."""
    columns = [channels.index(name) for name in wanted]
    first = columns[0] if columns else 0
    return slice(first, first + len(columns)) if columns == list(range(first, first + len(columns))) else columns


def spoken(channel: str) -> str:
    return "DB columns (standard deviations)" if channel in SPREAD else f"channel {channel!r}"


@np.errstate(over="ignore")
def norm(vectors: np.ndarray) -> np.ndarray:
    # Here and below by columns: NumPy is slow along an axis as short as a row.
    x, y, z = vectors.T
    return np.sqrt(x * x + y * y + z * z)


@np.errstate(over="ignore", invalid="ignore")
def is_measured(values: np.ndarray) -> np.ndarray:
    """Which rows have a field."""
    return np.isfinite(values[:, 3] + values[:, 4] + values[:, 5])


@np.errstate(over="ignore", invalid="ignore")
def has_position(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values[:, 0] + values[:, 1] + values[:, 2])
