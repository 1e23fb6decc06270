"""What the measurements themselves say: which planet the track is of, and whether units and frame can be right."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from freddie_core import registry
from freddie_core.contracts import Planet, Series
from freddie_core.contracts.series import FIELD, MEASURED, POSITION, has_position, is_measured, norm
from freddie_core.errors import InputError
from freddie_core.spelling import option

FARTHEST = 70  # nose distances
_CHECKED_ROWS = 400
_FASTEST = 20.0  # km/s, or twice the escape speed if that is more
_WEAKEST_FIELD = 0.045  # of the planet's field scale
_LONGEST_SPIKE, _STRONGEST_SPIKE = 120, 100  # ticks, and times the strongest field
_SAME_GRAVITY, _OTHER_GRAVITY = 0.06, 0.14  # in logarithm; Venus has 0.2 less than Earth
_LONGEST_ARC = 0.25  # radians
_USUAL_REACH = 6  # nose distances

_STRIDE, _MOST_ROWS = 30, 120  # ticks between the rows that are judged
_NEAR = 1.8  # nose distances
_FEWEST_WITHIN = 4  # rows well within the magnetosphere
_MOST_GAIN_A_ROW = 8.0  # in log-likelihood, so that no few odd rows decide
_LEAST_GAIN, _LEAST_GAIN_WITHIN = 25.0, 1.0  # in all, and for each row within the magnetosphere
# Sound pieces of MESSENGER, Cluster and GOES data reached a gain of 101, and only along under 0.8 nose distances.
_CERTAIN_GAIN, _LONG_TRACK = 120.0, 1.0
_GOOD_FIT, _NO_FIT = 6.0, 7.0  # scatters; in a storm the true field is five from the mean one
_USUAL_STRENGTH = (0.14, 9.0)  # of the field scale, outside the magnetosphere
_DIPOLE_NOSE_DISTANCES, _DIPOLE_RADII = 0.5, (1.25, 6.0)  # so near, the planet's own field dominates
_GIANT = 15  # radii of stand-off
_FEWEST_LOW = 14  # rows
_SAME = np.eye(3)
_TURNS = {
    angle: np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    for angle in (180, 60, 120, 240, 300)
    for turn in [np.radians(angle)]
}


# The track


@np.errstate(divide="ignore", invalid="ignore")
def gravity_along(seconds: np.ndarray, position: np.ndarray) -> float | None:
    """GM in km^3/s^2, as the median of -a.r|r|; None if the track is too short or too rounded to tell."""
    some = slice(None, None, len(seconds) // _CHECKED_ROWS + 1)
    time, place = seconds[some].astype(np.float64), position[some].astype(np.float64)
    if len(time) < 8:
        return None
    distance = norm(place)
    angle = np.r_[0, np.cumsum(norm(np.diff(place, axis=0)) / distance[1:])]
    # Long steps rise above the rounding, and short ones follow the curve.
    for lag in dict.fromkeys(len(time) // share or 1 for share in (4, 12, 36, 108, 324)):
        at = lag + np.flatnonzero(angle[2 * lag :] - angle[: -2 * lag] < 2 * _LONGEST_ARC)
        before, after = (time[at] - time[at - lag])[:, None], (time[at + lag] - time[at])[:, None]
        even = (np.abs(after - before) < 0.1 * (after + before))[:, 0]
        change = (place[at + lag] - place[at]) / after - (place[at] - place[at - lag]) / before
        estimates = (-np.einsum("ij,ij->i", 2 * change / (before + after), place[at]) * distance[at])[even]
        if len(estimates) >= max(4, len(time) / 10):
            low, gravity, high = np.sort(estimates)[[len(estimates) * quarter // 4 for quarter in (1, 2, 3)]]
            if high - low < 0.1 * gravity:
                return float(gravity)
    if len(seconds) > 8 * _CHECKED_ROWS:  # so many orbits that the rows taken do not follow one
        return gravity_along(seconds[: len(seconds) // 8], position[: len(seconds) // 8])
    return None


def has_gravity(planet: Planet, gravity: float | None, within: float = _SAME_GRAVITY) -> bool:
    return gravity is not None and abs(np.log(gravity / planet.gravity)) < within


def is_usual_at(planet: Planet, rows: np.ndarray, by_field: bool) -> bool:
    """Whether rows whose track cannot tell look like those of an orbiter of that planet."""
    strength = (
        _strength_outside(rows[is_measured(rows)], planet) if by_field and rows.shape[1] > POSITION.stop else None
    )
    return np.median(norm(rows[:, POSITION])) < _USUAL_REACH * planet.nose_distance and 0.25 < (strength or 1) < 4


def check_track(name: str, seconds: np.ndarray, position: np.ndarray, planet: Planet, by_gravity: bool = True) -> None:
    """Refuse positions that cannot be km near the planet."""
    if not len(seconds):
        return
    gravity = gravity_along(seconds, position) if by_gravity else None
    others = [other for other in registry.planets if has_gravity(other, gravity)]
    if others and not has_gravity(planet, gravity, _OTHER_GRAVITY):
        raise InputError(
            f"{name}: its track is an orbit of {others[0].title} (GM {gravity:,.0f} km^3/s^2), not of {planet.title}; "
            f"read it by itself, with {option('planet', others[0].name)}"
        )
    some = slice(None, None, len(seconds) // _CHECKED_ROWS + 1)
    time, position = seconds[some], position[some].astype(np.float64)
    distance = float(np.median(norm(position)))
    if not 0.98 * planet.radius < distance < FARTHEST * planet.nose_distance:
        raise InputError(
            f"{name}: positions lie about {distance:.4g} km from the centre of {planet.title}, which is "
            f"inside it or beyond {FARTHEST * planet.magnetopause.standoff:.0f} radii; give planet-centred positions, "
            f"or name their unit with {option('position_unit')}, and any other planet with {option('planet')}"
        )
    fastest = max(_FASTEST, 2 * np.sqrt(2 * planet.gravity / planet.radius))
    if len(time) > 2 and (speed := np.median(norm(np.diff(position, axis=0)) / np.diff(time))) > fastest:
        raise InputError(f"{name}: positions move at {speed:.3g} km/s; check the time and position columns")


# The field


def check_units(name: str, series: Series, planet: Planet, by_gravity: bool) -> None:
    """Refuse measurements that cannot be km and nT near the planet."""
    time, values = series.time, series.values
    placed = slice(None) if (known := has_position(values)).all() else known
    check_track(name, time[placed], values[placed, POSITION], planet, by_gravity)
    if not len(good := np.flatnonzero(is_measured(values))):
        return
    strength = float(np.median(norm(values[good[:: len(good) // _CHECKED_ROWS + 1], FIELD].astype(np.float64))))
    # A short file may be one calibration signal from end to end, which is masked later.
    is_short = time[-1] - time[0] <= _LONGEST_SPIKE * planet.tick
    too_strong = strength > planet.strongest_field * (_STRONGEST_SPIKE if is_short else 1)
    if strength < _WEAKEST_FIELD * planet.field_scale or too_strong:
        raise InputError(
            f"{name}: the field is about {strength:.3g} nT, which it cannot be near {planet.title}; "
            f"name its unit with {option('field_unit')}"
        )


class _Slip(NamedTuple):
    """How to undo it."""

    cause: str
    position: np.ndarray = _SAME
    field: np.ndarray = _SAME
    shift: tuple[float, float, float] = (0.0, 0.0, 0.0)


class _Fit(NamedTuple):
    likelihood: np.ndarray
    within: np.ndarray
    misfit: np.ndarray
    """In scatters, from the field that the magnetosphere has there."""


def judged_rows(values: np.ndarray, planet: Planet) -> np.ndarray:
    """A few rows, which `check_frame` may be given together with those of the file's other parts."""
    values = values[::_STRIDE, : len(MEASURED)]
    values = values[is_measured(values) & has_position(values)].astype(np.float64)
    # Spikes are left out, unless the whole field is that strong.
    usual = norm(values[:, FIELD]) < planet.strongest_field
    return values[usual] if usual.sum() > 0.95 * len(usual) else values


def check_frame(name: str, rows: np.ndarray, planet: Planet, vouched_for: bool) -> str | None:
    """Refuses what the planet's own field rules out or finds far less likely, and gives a note on what is odd.

    If the user has `vouched_for` the frame, only what is ruled out is refused.
    """
    near = rows[norm(rows[:, POSITION]) < _NEAR * planet.nose_distance]
    near = near[:: len(near) // _MOST_ROWS + 1]
    # The rough magnetosphere has neither a giant's disc of plasma, nor the field that a moon lies in.
    judgeable = planet.dipole and planet.bow_shock and planet.magnetopause.standoff < _GIANT
    slip, is_certain = _likely_slip(near, planet) if judgeable and len(near) >= _FEWEST_WITHIN else ("", False)
    if fault := _fault_at_low_altitude(rows, planet):
        raise InputError(f"{name}: this cannot be {planet.frame} km and nT: {fault}" + (f"; {slip}" if slip else ""))
    if is_certain and not vouched_for:
        raise InputError(f"{name}: {slip}. If it is right as it is, give {option('frame', planet.frame.lower())}")
    if doubt := slip or _odd_strength(rows, planet):
        return f"{name}: {doubt}"
    return None


def _fault_at_low_altitude(rows: np.ndarray, planet: Planet) -> str | None:
    reach = np.clip(_DIPOLE_NOSE_DISTANCES * planet.magnetopause.standoff, *_DIPOLE_RADII) * planet.radius
    low = rows[norm(rows[:, POSITION]) < reach]
    if not planet.dipole or len(low) < _FEWEST_LOW:
        return None
    measured, expected = low[:, FIELD], planet.internal_field(low[:, POSITION])
    ratio = float(np.median(norm(measured) / norm(expected)))
    cosine = np.einsum("ij,ij->i", measured, expected) / (norm(measured) * norm(expected))
    angle = float(np.degrees(np.arccos(np.median(cosine).clip(-1, 1))))
    if angle > 60 + planet.dipole.tilt:
        return f"near the planet the field points {angle:.0f} degrees away from its dipole"
    return None if 0.3 < ratio < 3.5 else f"near the planet the field is {ratio:.2g} times its dipole"


def _strength_outside(rows: np.ndarray, planet: Planet) -> float | None:
    """Of the field beyond the magnetosphere, in the planet's field scale."""
    outside = norm(rows[_depth(rows[:, POSITION], planet) > 1.2, FIELD])
    return float(np.median(outside)) / planet.field_scale if len(outside) >= 5 * _FEWEST_WITHIN else None


def _odd_strength(rows: np.ndarray, planet: Planet) -> str | None:
    if (strength := _strength_outside(rows, planet)) is None or _USUAL_STRENGTH[0] < strength < _USUAL_STRENGTH[1]:
        return None
    usual = f"about {planet.field_scale:g} nT is usual; check its unit ({option('field_unit')})"
    return f"outside the magnetosphere the field is {strength * planet.field_scale:.3g} nT, where {usual}"


def _likely_slip(rows: np.ndarray, planet: Planet) -> tuple[str, bool]:
    """In words, and whether it is certain. Along a short track, a storm or a strong wind can look like one."""
    position, field = rows[:, POSITION], rows[:, FIELD]
    slips = [_Slip(""), *_slips(planet)]
    # The many slips that leave the track as it is share its magnetosphere.
    moved = [at for at, slip in enumerate(slips) if not at or slip.position is not _SAME or any(slip.shift)]
    places = np.concatenate([position @ slips[at].position + slips[at].shift for at in moved])
    tracks = [moved.index(at) if at in moved else 0 for at in range(len(slips))]
    rows_of_places = (np.c_[tracks] * len(rows) + np.arange(len(rows))).ravel()
    fields = (field @ np.array([slip.field for slip in slips])).reshape(-1, 3)
    fit = _fit(places, rows_of_places, fields, planet)
    likelihood, within, misfit = (values.reshape(len(slips), -1) for values in fit)
    stretch = np.log(np.abs(np.linalg.det([slip.field for slip in slips])))[:, None]
    gains = (likelihood + stretch - likelihood[0]).clip(-_MOST_GAIN_A_ROW, _MOST_GAIN_A_ROW)
    telling = within | within[0]
    gain = np.minimum(gains.sum(1), (gains * telling).sum(1))
    fitting = (within & (misfit < _GOOD_FIT)).sum(1) >= np.maximum(_FEWEST_WITHIN, 0.5 * within.sum(1))
    # A slip that moves the track can also excuse a magnetopause that is merely far from its mean.
    least = np.array([_LEAST_GAIN * (1 if slip.position is _SAME else 2.5) for slip in slips])
    gain[~fitting | (gain < np.maximum(least, _LEAST_GAIN_WITHIN * telling.sum(1)))] = 0
    if gain.any():
        cause = f"the field does not fit {planet.title}'s magnetosphere, but would if {slips[gain.argmax()].cause}"
        return cause, gain.max() > _CERTAIN_GAIN or norm(
            position - position[0]
        ).max() > _LONG_TRACK * planet.nose_distance
    low = within[0] & (norm(position) < 0.86 * planet.nose_distance) & (_depth(position, planet) < 0.75)
    if low.sum() >= 2 * _FEWEST_WITHIN and np.median(misfit[0, low]) > _NO_FIT:
        return f"near the planet the field is unlike its dipole; is it in nT and {planet.frame}?", False
    return "", False


def _slips(planet: Planet) -> Iterator[_Slip]:
    for signs, names in {(-1, 1, 1): "Bx", (1, -1, 1): "By", (1, 1, -1): "Bz", (-1, -1, 1): "Bx and By"}.items():
        yield _Slip(f"{names} had the other sign; check the columns and their frame", field=np.diag(signs))
    yield _Slip("it had the other sign; check its frame", field=-_SAME)
    for order, names in {(1, 0, 2): "Bx and By", (2, 1, 0): "Bx and Bz", (0, 2, 1): "By and Bz"}.items():
        yield _Slip(f"{names} were swapped; check the order of the columns", field=_SAME[list(order)])
    for factor in (0.01, 0.1, 10, 100):
        yield _Slip(f"it were multiplied by {factor:g}; check its unit ({option('field_unit')})", field=factor * _SAME)
    sunward = f"in {planet.frame}, x points towards the Sun"
    for angle, turn in _TURNS.items():
        how = "x points away from the Sun" if angle == 180 else f"the frame is another ({option('frame')})"
        yield _Slip(f"the axes were turned by about {angle} degrees, so it seems that {how}; {sunward}", turn, turn)
    yield _Slip(f"the position's x had the other sign; {sunward}", position=np.diag([-1, 1, 1]))
    yield _Slip("the position's z had the other sign; check its column", position=np.diag([1, 1, -1]))
    for frame in planet.frames:
        if any(frame.origin) and not frame.axes:
            fix = option("frame", frame.names[0].lower())
            yield _Slip(f"the positions were in {frame.names[0]}; if they are, give {fix}", shift=frame.origin)


def _depth(position: np.ndarray, planet: Planet) -> np.ndarray:
    """Under 1 within the mean magnetopause."""
    x, y, z = ((position - planet.centre) / planet.radius).T
    return planet.magnetopause.standoff_through(x, np.hypot(y, z)) / planet.magnetopause.standoff


def _fit(position: np.ndarray, rows: np.ndarray, field: np.ndarray, planet: Planet) -> _Fit:
    """Within the magnetopause the field is near `_magnetosphere`; outside, only its strength is known.

    `rows` gives each field its position.
    """
    assert planet.dipole
    at_nose, depth = planet.dipole.moment / planet.magnetopause.standoff**3, _depth(position, planet)[rows]
    expected = at_nose * _magnetosphere((position - planet.centre) / planet.nose_distance)[rows]
    scatter = 0.2 * abs(at_nose) + (0.05 + 0.6 * np.sin(np.radians(planet.dipole.tilt))) * norm(expected)
    misfit = norm(field - expected) / scatter
    inside = 0.0748 / scatter**3 * (1 + misfit**2 / 4) ** -3.5  # Student's t, with 4 degrees of freedom
    strength = np.maximum(norm(field), 1e-6)
    usual = planet.field_scale * np.where(depth < 1.4, 2.2, 1.1)
    outside = np.exp(-0.5 * (np.log(strength / usual) / 0.7) ** 2) / (
        0.7 * np.sqrt(2 * np.pi) * 4 * np.pi * strength**3
    )
    share = np.clip(0.5 - 0.5 * np.tanh((depth - 1) / 0.1), 0.003, 0.997)
    return _Fit(np.log(share * inside + (1 - share) * outside), depth < 0.95, misfit)


def _magnetosphere(place: np.ndarray) -> np.ndarray:
    """A dipole, an image of it for the magnetopause's currents, and a tail.

    Lengths are in nose distances and the field in the dipole's at the nose, so one fit serves any planet roughly.
    """

    def dipole(offset: np.ndarray) -> np.ndarray:
        distance = norm(offset)[:, None]
        return ([0, 0, 1] - 3 * offset[:, 2:] * offset / distance**2) / distance**3

    field = dipole(place) + 11.6 * dipole(place - [2.83, 0, 0])
    field[:, 0] += 0.26 * np.tanh(place[:, 2] / 0.5) * (1 - np.tanh((place[:, 0] - 0.24) / 0.1))
    return field
