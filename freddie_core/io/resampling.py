"""Samples at any times as one row a tick: faster ones are averaged, and slower ones interpolated."""

from typing import NamedTuple

import numpy as np

from freddie_core.clock import MICROSECONDS
from freddie_core.contracts import Planet
from freddie_core.contracts.series import (
    CADENCE,
    FIELD,
    POSITION,
    SPREAD,
    Channels,
    Series,
    columns_of,
    is_measured,
    norm,
)
from freddie_core.regions import runs, true_runs

# All in ticks.
FULL_CADENCE, COARSEST_CADENCE = 1.5, 64.0
_FAST = 0.9
# One sample a tick, stamped 59.998 or 60.001, belongs to the same tick either way. Whole seconds of TT are at 59.816.
_CLOCK_JITTER = 0.2
_ALWAYS_JOINED = 10

_LONGEST_STEP = 1.5  # times the cadence; between samples that are farther apart lies a hole
_LONGEST_STEP_OF_TRACK = 3.5
_LONGEST_ARC = 0.8  # radians of a circular orbit at that distance
_STEPS_AROUND = 9  # so five steps in a row make a cadence of their own, and fewer are holes


class Samples(NamedTuple):
    microseconds: np.ndarray
    values: np.ndarray

    def where(self, kept: np.ndarray) -> "Samples":
        return self if kept.all() else Samples(self.microseconds[kept], self.values[kept])


def joined(*parts: Samples) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def in_time_order(samples: Samples) -> Samples:
    """Rows with one time stamp, as when times have lost their fractions, become the mean of the fullest of them."""
    microseconds, values = samples
    if (microseconds[1:] > microseconds[:-1]).all():
        return samples
    order = np.argsort(microseconds, kind="stable")
    if (np.diff(microseconds[order]) > 0).all():
        return Samples(microseconds[order], values[order])
    missing = np.isnan(values)
    order = np.lexsort((*missing.T, missing.sum(axis=1), microseconds))
    microseconds, values, missing = microseconds[order], values[order], missing[order]
    firsts, _, moments = runs(microseconds)
    like_first = (missing == missing[firsts[np.searchsorted(moments, microseconds)]]).all(axis=1, keepdims=True)
    sums = np.add.reduceat(np.where(like_first, values, 0), firsts, dtype=np.float64)
    return Samples(moments, (sums / np.add.reduceat(like_first, firsts, dtype=np.int64)).astype(values.dtype))


def cadence(time: np.ndarray) -> float:
    """The usual step between rising times; zero if there are too few to tell."""
    if len(steps := np.diff(time)) < 3:
        return 0.0
    middle = steps[len(steps) // 2]
    return float(middle if 2 * np.count_nonzero(steps == middle) > len(steps) else np.median(steps))


def local_cadence(time: np.ndarray) -> np.ndarray:
    """The same around each step, since the cadence may change along the way."""
    steps = np.diff(time)
    if len(steps) > 2 and steps.min() == steps.max():
        return steps.astype(np.float64, copy=False)
    local = np.full(len(steps), usual := cadence(time))
    odd = np.flatnonzero(np.abs(steps - usual) > 0.2 * usual)
    if len(steps) >= _STEPS_AROUND and len(odd) > _STEPS_AROUND // 2:
        around = np.lib.stride_tricks.sliding_window_view(steps, _STEPS_AROUND)
        medians = np.median(around[(odd - _STEPS_AROUND // 2).clip(0, len(around) - 1)], axis=1)
        local[odd] = np.where(np.abs(medians - usual) > 0.2 * usual, medians, usual)
    return local


def cadence_at_samples(time: np.ndarray) -> np.ndarray:
    """That of the step after each sample, or for the last before it."""
    local = local_cadence(time)
    return np.r_[local, local[-1:]] if len(local) else np.zeros(len(time))


def aligned(series: Series, tick: float) -> Series:
    """A dataset's series, at whatever cadence it has, with its rows on ticks."""
    if not (series.time % tick).any() and 2 * (np.diff(series.time) == tick).sum() >= len(series.time) - 1:
        return series
    microseconds = np.round(series.time * float(MICROSECONDS)).astype(np.int64)
    return on_ticks(Samples(microseconds, series.values), series.channels, tick)


def on_ticks(samples: Samples, channels: Channels, tick: float, coarsest: float = COARSEST_CADENCE) -> Series:
    """Of samples in time order. What is coarser than `coarsest` ticks stays as sparse as it is."""
    length = round(tick * MICROSECONDS)
    measured, steps = is_measured(samples.values), np.diff(samples.microseconds)
    if len(steps) and steps.min() == steps.max() == length and measured.all():
        first = (samples.microseconds[0] + round(_CLOCK_JITTER * length)) // length
        return Series(np.arange(first, first + len(measured)) * tick, samples.values, channels)
    good = samples.where(measured)
    local = local_cadence(good.microseconds) / length
    coarse = (local > FULL_CADENCE) & (local <= coarsest)
    if CADENCE in channels or not coarse.any():
        return _averaged(samples, channels, tick)
    fine = _averaged(good.where(np.r_[False, ~coarse] | np.r_[~coarse, False]), channels, tick)
    ticks, rows, cadences = _interpolated(
        _in_ticks(good.microseconds / MICROSECONDS, tick), good.values, local * coarse
    )
    times, first = np.unique(np.r_[fine.time, ticks * tick], return_index=True)
    values = np.full((len(fine.time) + len(ticks), len(fine.channels) + 1), np.nan, np.float32)
    values[: len(fine.time), :-1], values[: len(fine.time), -1] = fine.values, 1
    values[len(fine.time) :, : len(channels)], values[len(fine.time) :, -1] = rows, cadences
    return Series(times, values[first], (*fine.channels, CADENCE))


def _in_ticks(seconds: np.ndarray, tick: float) -> np.ndarray:
    return (seconds - middle_of(tick)) / tick


def middle_of(tick: float) -> float:
    """Seconds into a tick. Its row stands for the middle one of its whole seconds."""
    return (tick - 1) / 2 if tick >= 1 else tick / 2


@np.errstate(invalid="ignore")
def _averaged(samples: Samples, channels: Channels, tick: float) -> Series:
    """The mean of each tick's samples. A spread that they have adds to that between them."""
    (microseconds, values), length = samples, round(tick * MICROSECONDS)
    jitter = round(_CLOCK_JITTER * length)
    fast = np.zeros(1, bool)
    if (np.diff(microseconds) < _FAST * length).any():
        local = cadence_at_samples(microseconds)
        fast = (local > 0) & (local < _FAST * length)
    ticks = (microseconds + jitter * ~fast) // length
    if (ticks[1:] > ticks[:-1]).all():
        return Series(ticks * tick, values.astype(np.float32, copy=False), channels)
    ticks = np.maximum.accumulate(ticks)
    firsts = np.flatnonzero(np.diff(ticks, prepend=ticks[:1] - 1))
    known = is_measured(values)[:, None] & np.isfinite(values)
    numbers, count = np.where(known, values, 0).astype(np.float64), np.add.reduceat(known, firsts, dtype=np.int64)

    def mean_square(columns: slice | list[int]) -> np.ndarray:
        return np.add.reduceat(numbers[:, columns] ** 2, firsts) / count[:, columns]

    mean = np.add.reduceat(numbers, firsts) / count
    variance = np.maximum(mean_square(FIELD) - mean[:, FIELD] ** 2, 0)
    if set(SPREAD) <= set(channels):
        spread = columns_of(SPREAD, channels)
        mean[:, spread] = np.sqrt(variance + mean_square(spread))
    elif fast.any():
        mean, channels = np.hstack([mean, np.sqrt(variance)]), channels + SPREAD
    return Series(ticks[firsts] * tick, mean.astype(np.float32), channels)


def _interpolated(time: np.ndarray, values: np.ndarray, local: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ticks, their rows, and their cadence. A sample beside a hole holds for half a step, so that days meet."""
    bridged = np.diff(time) <= _LONGEST_STEP * local
    firsts, lasts = np.flatnonzero(np.r_[True, ~bridged]), np.flatnonzero(np.r_[~bridged, True])
    firsts, lasts = firsts[firsts < lasts], lasts[firsts < lasts]  # a lone sample has no velocity
    ends = time[firsts] - local[firsts] / 2, time[lasts] + local[lasts - 1] / 2
    starts, stops = (np.ceil(end).astype(np.int64) for end in ends)
    run = np.repeat(np.arange(len(firsts)), stops - starts)
    ticks = np.arange(len(run)) + (stops - np.cumsum(stops - starts))[run]
    before = np.clip(np.searchsorted(time, ticks, "right") - 1, firsts[run], lasts[run] - 1)
    share = ((ticks - time[before]) / (time[before + 1] - time[before])).astype(np.float32)[:, None]
    change = values[before + 1] - values[before]
    rows = values[before] + share.clip(0, 1) * change
    rows[:, POSITION] = values[before, POSITION] + share * change[:, POSITION]
    return ticks, rows, local[before]


def at_ticks(samples: Samples, ticks: np.ndarray, planet: Planet) -> np.ndarray:
    """One channel's samples at a run of ticks: their mean, or else a line between them; NaN in a hole."""
    seconds, values = samples.microseconds / MICROSECONDS, samples.values[:, 0]
    time, rows = _in_ticks(seconds, planet.tick), np.full(len(ticks), np.nan, np.float32)
    if len(time) > 1:
        local = local_cadence(time) if len(time) > 3 else np.full(len(time) - 1, np.diff(time).min())
        before = (np.searchsorted(time, ticks, "right") - 1).clip(0, len(time) - 2)
        nearest = np.minimum(np.abs(ticks - time[before]), np.abs(ticks - time[before + 1]))
        between = (ticks >= time[0]) & (ticks <= time[-1]) & (np.diff(time) <= _LONGEST_STEP_OF_TRACK * local)[before]
        rows = np.where(between | (nearest <= local[before] / 2), np.interp(ticks, time, values), np.nan)
    row = (seconds // planet.tick - ticks[0]).astype(np.int64)
    inside = (row >= 0) & (row < len(ticks))
    count, total = (np.bincount(row[inside], weights, len(ticks)) for weights in (None, values[inside]))
    return np.where((count > 1) | (np.isnan(rows) & (count > 0)), total / count.clip(1), rows).astype(np.float32)


def along_orbit(track: Samples, seconds: np.ndarray, planet: Planet) -> np.ndarray:
    """The position at each rising time; NaN in a hole. It is carried on for half a step, or one at its very ends."""
    from scipy.interpolate import CubicSpline

    time, position = track.microseconds / MICROSECONDS, np.full((len(seconds), 3), np.nan, np.float32)
    if len(time) < 2:
        return position
    steps, distance = np.diff(time), norm(track.values.astype(np.float64))
    usual = local_cadence(time) if len(steps) > 2 else steps.min()
    radian = np.sqrt(np.minimum(distance[:-1], distance[1:]) ** 3 / planet.gravity)
    longest = np.minimum(
        np.maximum(_LONGEST_STEP_OF_TRACK * usual, _ALWAYS_JOINED * planet.tick), _LONGEST_ARC * radian
    )
    for first, last in true_runs(steps <= longest):
        before = min(steps[first] / (1 if first == 0 else 2), radian[first] / 8)
        after = min(steps[last - 1] / (1 if last == len(steps) else 2), radian[last - 1] / 8)
        start = np.searchsorted(seconds, time[first] - before)
        stop = np.searchsorted(seconds, time[last] + after, "right")
        if start < stop:
            known = slice(first, last + 1)
            position[start:stop] = CubicSpline(time[known], track.values[known])(seconds[start:stop])
    return position
