"""Times are seconds since 1970: UTC, without leap seconds. Rows of a recording are counted in ticks."""

from typing import NewType

import numpy as np

Seconds = NewType("Seconds", float)
"""A time since 1970, or a duration."""
Ticks = NewType("Ticks", int)
"""The same in rows of a recording. `Planet.tick` is the length of one in seconds."""

DAY = 86_400
MICROSECONDS = 1_000_000

# Earlier dates are zeros and other placeholders.
FIRST_YEAR, LAST_YEAR = 1974, 2099
EARLIEST = int(np.datetime64(str(FIRST_YEAR), "s").astype(np.int64))
LATEST = int(np.datetime64(str(LAST_YEAR + 1), "s").astype(np.int64))


def iso(time: float) -> str:
    return str(np.datetime64(int(time), "s"))


def rounded_up(microseconds: np.ndarray) -> np.ndarray:
    """The first whole second at or after each time."""
    return -(-microseconds // MICROSECONDS)
