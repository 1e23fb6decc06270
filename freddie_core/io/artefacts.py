"""Values that were never measured: fills, samples that the file calls bad, and rows that another tool made up."""

import re
from collections.abc import Iterator

import numpy as np

from freddie_core.clock import MICROSECONDS, iso
from freddie_core.contracts import Planet
from freddie_core.contracts.series import FIELD, POSITION, is_measured, norm
from freddie_core.io.resampling import FULL_CADENCE, Samples, cadence, cadence_at_samples, in_time_order, joined
from freddie_core.io.sources import Notes
from freddie_core.regions import runs, true_runs

_LARGEST_VALUE, _LARGEST_POSITION = 9e8, 300  # in the file's own unit; and in radii, if that is more
_NINES = [float(nines + fraction) for nines in ("999", "9999", "99999") for fraction in ("", ".9", ".99", ".999")]
FILLS = np.array([*_NINES, 32767, 32768, 999999, 999999.9, 999999.99, 9999999, 999.99999], np.float32)
_SMALL_FILLS = np.array([9.99, 9.999, 99, 99.9, 99.99, 99.999, 99.9999], np.float32)
"""A field passes through these, so they are fills only where it jumps to them."""
_SHORTEST_STUCK, _STUCK_JUMP = 8, 8  # rows; and times the usual change of the other axes from row to row
_LEAST_JUMP = 0.2  # in the file's own unit
_LONGEST_FROZEN, _SHORTEST_HOLE = 120, 4  # ticks
_JUMP, _JUMP_ROWS = 0.02, 21  # of the distance, from the median of so many rows
_FROZEN, _LINE = "a frozen field", "a hole filled by a line"
_CODE = re.compile(r"(?<![\w.-])(\d+) *(?:[=:>-]+|is|for|means) *([a-z][^,;\n\d]*)")
_BAD = re.compile(r"(?<!no )(?<!no identified )(?<!no known )(bad|invalid|poor|problem|unusable|not for|not use|error)")
_GOOD = re.compile(r"good|nominal|ok\b|valid|best|no (\w+ )?(problem|issue|error)")

_FEWEST_SAMPLES = 3
_CURVE_ROWS = 2**11
_REGULAR = 0.9  # of the steps between samples must be whole cadences
# A straight run of so many rows is a filled hole, by how often the data runs straight for a row or two by itself.
# Data traced from figures, which keeps a quarter of the samples, runs straight for up to 255 rows.
_SHORTEST_FILL = {0.002: 4, 0.03: 30, np.inf: 270}


def blank_fills(values: np.ndarray, radius: float) -> None:
    """Turn the numbers that stand for "no value" into NaN, in place. `radius` is the planet's, in their unit."""
    for at, column in enumerate(values.T):
        size = np.abs(column)
        if (largest := np.fmax.reduce(size, initial=0)) >= _LARGEST_VALUE:
            column[size >= max(_LARGEST_VALUE, _LARGEST_POSITION * radius * (at < POSITION.stop))] = np.nan
        if largest < FILLS[0] or not (fill := _is_among(size, FILLS[largest >= FILLS])).any():
            continue
        if at < POSITION.stop:
            # A spacecraft does pass through x = -999 km, but it does not jump there.
            known = np.flatnonzero(np.isfinite(column))
            for start, stop in true_runs(fill[known]):
                around = column[known[max(start - 1, 0) : stop + 1]]
                fill[known[start:stop]] = stop - start == len(known) or np.abs(np.diff(around)).max() > 50
        column[fill] = np.nan
    for vector in (POSITION, FIELD):
        x, y, z = values[:, vector].T
        values[np.flatnonzero((x == 0) & (y == 0) & (z == 0)), vector] = np.nan
        for axis in range(3):
            for start, stop in _stuck(values[:, vector], axis, at_any_value=vector is FIELD):
                values[start:stop, vector] = np.nan


def _is_among(values: np.ndarray, few: np.ndarray) -> np.ndarray:
    """As `np.isin`, which takes longer to choose its method than this to finish."""
    found = np.zeros(len(values), bool)
    for one in few:
        found |= values == one
    return found


def _stuck(vectors: np.ndarray, axis: int, at_any_value: bool) -> Iterator[tuple[int, int]]:
    """The runs of rows in which that axis jumped to a fill and back, while the others went on."""
    column = vectors[:, axis]
    is_fill = _is_among(np.abs(column), _SMALL_FILLS)
    held = np.flatnonzero(at_any_value and column[_SHORTEST_STUCK - 1 :] == column[: 1 - _SHORTEST_STUCK])
    held = held[~(np.abs(column[held] - column[held - 1]) <= _LEAST_JUMP) & (column[held] == column[held + 1])]
    fills = np.flatnonzero(is_fill)
    fills = fills[~(np.abs(column[fills] - column[fills - 1]) <= 0.25 * np.abs(column[fills])) | (fills == 0)]
    if not len(doubtful := np.concatenate([fills, held])):
        return
    edges = np.r_[0, np.flatnonzero(column[1:] != column[:-1]) + 1, len(column)]
    run = np.unique(np.searchsorted(edges, doubtful, "right"))
    starts, stops, padded = edges[run - 1], edges[run], np.pad(column, 1, constant_values=np.nan)
    values = column[starts]
    jumps = np.fmin(np.abs(padded[starts] - values), np.abs(padded[stops + 1] - values))
    # Beside a hole or an end no jump shows.
    jumped = np.where(is_fill[starts], ~(jumps <= 0.25 * np.abs(values)), jumps > _LEAST_JUMP)
    for start, stop, value, jump in zip(starts[jumped], stops[jumped], values[jumped], jumps[jumped], strict=True):
        if is_fill[start] and abs(value) > 10:
            yield start, stop
        elif stop - start >= (2 if is_fill[start] else _SHORTEST_STUCK):
            changes = np.abs(np.diff(np.delete(vectors[start:stop], axis, axis=1), axis=0)).max(axis=1)
            if (changes > 0).mean() > 0.8 and not jump <= _STUCK_JUMP * np.median(changes):
                yield start, stop


def blank_plasma_fills(values: np.ndarray) -> np.ndarray:
    return np.where((np.abs(values) >= 1e20) | np.isin(np.abs(values).astype(np.float32), FILLS), np.nan, values)


def flagged(codes: np.ndarray, name: str, about: str) -> np.ndarray:
    """Which rows a quality flag calls bad. Zero is good for a flag; of a quality, the usual side of zero is."""
    codes = np.nan_to_num(codes)
    meanings = {int(code): meaning.replace("_", " ") for code, meaning in reversed(_CODE.findall(about.lower()))}
    bad = [code for code, meaning in meanings.items() if _BAD.search(meaning)]
    good = [code for code, meaning in meanings.items() if code not in bad and _GOOD.search(meaning)]
    if bad and 0 not in good:
        return np.isin(codes, bad)
    if good:
        return ~np.isin(codes, good)
    return codes == 0 if "qual" in name.lower() and (codes != 0).mean() > 0.5 else codes != 0


def real_samples(source: str, samples: Samples, planet: Planet, notes: Notes) -> Samples:
    """Of samples in time order, those that were measured. The others are NaN, or left out."""

    def ignore(cause: str, rows: np.ndarray) -> None:
        if len(rows):
            seconds = cadence_at_samples(samples.microseconds)[rows].sum() / MICROSECONDS
            first = iso(samples.microseconds[rows[0]] // MICROSECONDS)
            notes.give(cause, f"{source}: ignored {seconds:.0f} s with {cause}, from {first}")
            samples.values[rows] = np.nan

    if not (step := cadence(samples.microseconds)):
        return samples
    padding, rows_a_tick = _Padding(samples, step), planet.tick * MICROSECONDS / step
    repeated = repeats(samples.values)
    coarse = padding.coarse_samples()
    if not coarse and 2 * repeated.sum() > is_measured(samples.values).sum():
        held = samples.where(~repeated & is_measured(samples.values))
        coarse = held if cadence(held.microseconds) > FULL_CADENCE * step else None
    if coarse:
        if (real := cadence(coarse.microseconds) / MICROSECONDS) > FULL_CADENCE * planet.tick:
            made = f"its rows, one every {step / MICROSECONDS:g} s, were interpolated from a sample every {real:.3g} s"
            notes.give("coarse", f"{source}: {made}; it is read at that cadence")
        samples = in_time_order(joined(coarse, samples.where(cadence_at_samples(samples.microseconds) != step)))
    else:
        for cause, rows in _holes(samples.values, padding.filled_holes(), _SHORTEST_HOLE * rows_a_tick).items():
            ignore(cause, rows)
            repeated[rows] = False
        if repeated.sum() >= _LONGEST_FROZEN * rows_a_tick:
            starts, stops, same = runs(repeated)
            long = same & (stops - starts >= max(_LONGEST_FROZEN * rows_a_tick, _SHORTEST_HOLE))
            ignore(_FROZEN, np.flatnonzero(np.repeat(long, stops - starts)))
    return samples


def _holes(values: np.ndarray, filled: np.ndarray, shortest: float) -> dict[str, np.ndarray]:
    """The rows of the filled holes, by what filled them."""
    holes: dict[str, list[np.ndarray]] = {}
    for start, stop in true_runs(filled) if filled.any() else ():
        if stop - start >= shortest:
            frozen = bool((values[start - 1, FIELD] == values[stop, FIELD]).all())
            # The last of a frozen field's rows is a repeat too, where a line's is a measurement.
            holes.setdefault(_FROZEN if frozen else _LINE, []).append(np.arange(start, stop + frozen))
    return {cause: np.concatenate(rows) for cause, rows in holes.items()}


def repeats(values: np.ndarray, vector: slice = FIELD) -> np.ndarray:
    """Which rows have the very field, or position, of the row before."""
    same = np.r_[False, values[1:, vector.start] == values[:-1, vector.start]][: len(values)]
    rows = np.flatnonzero(same)
    same[rows] = (values[rows, vector] == values[rows - 1, vector]).all(axis=1)
    return same


def held_positions(values: np.ndarray) -> np.ndarray:
    """Which rows repeat the last position until the next. One that is only rounded moves an axis at a time."""
    if (held := repeats(values, POSITION)).any():
        moved = (np.abs(np.diff(values[:, POSITION], axis=0)) > 0).sum(axis=1)
        held &= (moved > 1).sum() >= (moved == 1).sum()
    return held


def stray_positions(values: np.ndarray) -> np.ndarray:
    """Which rows jump off the track and back. One such row would pass for an apoapsis."""
    radius, stray = norm(values[:, POSITION]), np.zeros(len(values), bool)
    if not (known := np.isfinite(radius)).all():
        radius = radius[known]
    if (np.abs(np.diff(radius)) > _JUMP * radius[1:]).any():
        from scipy.ndimage import median_filter

        usual = median_filter(radius, _JUMP_ROWS)
        stray[known] = np.abs(radius - usual) > _JUMP * usual
    return stray


class _Padding:
    """What other tools do to give a table a row for every second: holding, interpolating, filling holes."""

    def __init__(self, samples: Samples, step: float) -> None:
        self._samples, self._step, self._field = samples, step, samples.values[:, FIELD]
        self._rounding = _rounding(self._field)
        self._even = np.abs(np.diff(samples.microseconds) - step) <= 0.1 * step
        self._inner = np.r_[False, self._even[:-1] & self._even[1:], False][: len(self._field)]
        self._straight = self._inner.copy()
        for column, rounding in zip(self._field.T, self._rounding.T, strict=True):
            rows = np.flatnonzero(self._straight) if self._straight.sum() < len(column) / 4 else None
            before, at, after = (
                (column[:-2], column[1:-1], column[2:]) if rows is None else column[rows + np.c_[[-1, 0, 1]]]
            )
            middle = slice(1, -1) if rows is None else rows
            self._straight[middle] &= np.abs(before + after - 2 * at) <= 2.1 * rounding[middle] + 5e-7 * np.abs(at)

    def coarse_samples(self) -> Samples | None:
        """The samples at a regular, coarser cadence that these were made from, if they were."""
        straight, bent = self._straight.mean(), self._inner & ~self._straight
        held = (self._field[1:, 0] == self._field[:-1, 0]).mean() > 0.2 and self._from_held()
        # A corner bends two rows at most.
        cornered = straight > 0.2 and (bent[:-2] & bent[1:-1] & bent[2:]).sum() < 0.03 * bent.sum()
        return held or (cornered and self._from_lines()) or self._from_curves()

    def filled_holes(self) -> np.ndarray:
        """Which rows lie on a line from one measurement to another."""
        starts, stops, straight = runs(self._straight)
        starts, stops = starts[straight], stops[straight]
        by_chance = (stops - starts <= 2).sum() / max((~self._straight).sum(), 1)
        shortest = next(rows for most, rows in _SHORTEST_FILL.items() if by_chance <= most)
        filled, long = np.zeros(len(self._field), bool), stops - starts >= shortest
        for start, stop in zip(starts[long], stops[long], strict=True):
            part = self._field[start - 1 : stop + 1]
            # A slow curve has small second differences too.
            off_line = np.abs(part - np.linspace(part[0], part[-1], len(part))).max()
            filled[start:stop] = (
                off_line <= 1.5 * self._rounding[start - 1 : stop + 1].max() + 1e-6 * np.abs(part).max()
            )
        return filled

    def _from_held(self) -> Samples | None:
        changed = np.r_[True, (self._field[1:] != self._field[:-1]).any(axis=1) | ~self._even]
        firsts = np.flatnonzero(changed)
        lengths = np.diff(firsts, append=len(changed))
        known = np.isfinite(self._field[firsts]).all(axis=1)
        firsts, lengths = firsts[known], lengths[known]
        if len(firsts) < _FEWEST_SAMPLES or (cadence := np.median(lengths)) < 2:
            return None
        if np.mean(np.abs(lengths[1:-1] - cadence) <= (cadence > 3)) < _REGULAR:
            return None
        # What is held for longer fills a hole. A short run at the start is the end of a whole one.
        middles = firsts + (np.minimum(lengths, cadence + 1) - 1) / 2
        middles = np.where(lengths > cadence + 1, firsts + (cadence - 1) / 2, middles)
        middles[0], middles[-1] = min(middles[0], middles[1] - cadence), max(middles[-1], middles[-2] + cadence)
        time, values = self._at(middles, np.clip(middles.astype(int), 1, len(changed) - 1))
        values[:, FIELD.start :] = self._samples.values[firsts, FIELD.start :]
        return Samples(time, values)

    def _from_lines(self) -> Samples | None:
        """A sample is a corner, which bends the one or two rows beside it by how near each is."""
        bends = np.zeros(len(self._field))
        bends[1:-1] = np.abs(np.diff(self._field, 2, axis=0)).sum(axis=1)
        bent = self._inner & ~self._straight & np.isfinite(bends)
        starts, stops, is_bent = runs(bent)
        starts, widths = starts[is_bent], (stops - starts)[is_bent]
        if len(starts) < 2 * _FEWEST_SAMPLES or widths[widths > 2].sum() > 0.05 * widths.sum():
            return None
        later = np.where(widths > 1, bends[starts + 1], 0)
        corners = starts + np.round(later / (bends[starts] + later), 2)
        cadence = np.median(steps := np.diff(corners))
        slack = 0.3 if cadence < 10 else 0.6  # rows; rounding may hide half of a slight corner
        if np.mean(np.abs(steps - cadence) < slack) < _REGULAR - 0.1:
            return None
        if np.mean(np.abs(steps / cadence - np.round(steps / cadence)) * cadence < slack) < _REGULAR:
            return None
        # A corner may be too slight to show, and none shows at either end of a stretch.
        known = np.isfinite(self._field).all(axis=1)
        joined = known[1:] & known[:-1] & self._even
        places, rows = [], []
        for first, last, is_joined in zip(*runs(joined), strict=True):
            own = corners[np.searchsorted(corners, first) : np.searchsorted(corners, last, "right")]
            if is_joined and len(own):
                slight = own[:-1][np.round(np.diff(own) / cadence) == 2] + cadence
                ends = [own[0] - cadence] * bool(own[0] - first > cadence / 2)
                ends += [own[-1] + cadence] * bool(last - own[-1] >= cadence / 2)
                places.append(np.sort(np.r_[own, slight, ends]))
                rows.append(np.clip(places[-1].astype(int), first + 1, last))
        return self._at(np.concatenate(places), np.concatenate(rows))

    def _from_curves(self) -> Samples | None:
        """Measured data gets rougher with each difference, and a spline smoother, but for a jolt at each sample."""

        def roughness(rows: slice, order: int) -> np.ndarray:
            return np.abs(np.diff(self._field[rows].T, order)).sum(axis=0)

        some = slice(_CURVE_ROWS)
        fourth = roughness(some, 4)
        if len(fourth) < 200 or not 0 < np.nansum(fourth) < 0.8 * np.nansum(roughness(some, 2)):
            return None
        if not self._even[some].all():
            return None
        jolts = np.nan_to_num(np.minimum(fourth, np.nanpercentile(fourth, 98)))
        cadences, rows = np.arange(3, min(len(jolts) // 16, 65)), np.arange(len(jolts)) + 2
        beats = np.exp(2j * np.pi * rows / cadences[:, None]) @ (jolts - jolts.mean()) / jolts.sum()
        if not len(strong := np.flatnonzero(np.abs(beats) > max(0.25, 0.7 * np.abs(beats).max()))):
            return None
        cadence = cadences[strong[-1]]
        first = round(np.angle(beats[strong[-1]]) / np.pi * cadence) / 2 % cadence
        steps = (self._samples.microseconds - self._samples.microseconds[0]) / self._step
        rows = np.flatnonzero(np.round(steps - np.ceil(first)) % cadence == 0)
        places = rows + first - np.ceil(first)
        rows = np.maximum(rows, 1)
        return self._at(places[self._even[rows - 1]], rows[self._even[rows - 1]])

    def _at(self, places: np.ndarray, rows: np.ndarray) -> Samples:
        """At fractional rows, each on the line through one of `rows` and the row before it."""
        (microseconds, values), beyond = self._samples, places - rows
        moved = values[rows] + (values[rows] - values[rows - 1]) * beyond.astype(np.float32)[:, None]
        return Samples(microseconds[rows] + np.round(beyond * self._step).astype(np.int64), moved)


@np.errstate(divide="ignore", invalid="ignore")
def _rounding(field: np.ndarray) -> np.ndarray:
    """Of each value, the last digit that it was written with: the third decimal, unless fewer were kept."""
    some = field[:: len(field) // 300 + 1].astype(np.float64)

    def is_rounded_to(last: float | np.ndarray) -> bool:
        return not (np.abs(some / last - np.round(some / last)) > 0.02).any()

    def significant(values: np.ndarray, digits: int) -> np.ndarray:
        return 10 ** (np.floor(np.log10(np.abs(values))) + 1 - digits)

    decimal = next(filter(is_rounded_to, (0.1, 0.01)), 0.001)
    for digits in (3, 4, 5):
        if ((last := significant(some, digits)) > 2 * decimal).any() and is_rounded_to(last):
            return np.fmax(significant(field, digits), decimal)
    return np.broadcast_to(np.float32(decimal), field.shape)
