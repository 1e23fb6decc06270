"""Fitting a boundary, withholding what the data cannot fix, with intervals that hold both chance and a wrong form.

Chance is judged by a bootstrap over orbits. The form is judged by fitting the stand-off alone in bins of the angle
from the nose and of the distance from the Sun: what those differ by beyond chance is the form's error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, ndtri

from freddie_core.physics.shapes import (
    SHAPE,
    STANDOFF,
    SUN_EXPONENT,
    Objective,
    Surface,
    reshaped,
    shape_name,
)

LEVEL = 0.95
RESAMPLES = 1_000
FEWEST_ORBITS = 5
_SIGMAS = float(ndtri((1 + LEVEL) / 2))
_FEWEST_ORBITS_FOR_TRENDS = 10
_LEAST_SUN_RANGE = 1.15  # farthest over nearest; over less, the solar wind's own changes pass for the Sun's distance
_LEAST_ANGLE_RANGE = 30  # degrees from the nose
_WIDEST = {STANDOFF: 0.5, SHAPE: 0.3, SUN_EXPONENT: 0.5}  # intervals; the first is in the logarithm
_ANGLE_EDGES = np.arange(0, 181, 20)
_SUN_BINS = 6
_FULL_BIN = 100  # orbits
_STEP = 1e-6


class Fitted(NamedTuple):
    value: float
    low: float
    high: float


class Residual(NamedTuple):
    """The logarithm of the stand-off within one bin, less that of the whole fit."""

    at: float
    """The median of the binned quantity."""
    value: float
    error: float
    orbits: int
    rows: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - _SIGMAS * self.error, self.value + _SIGMAS * self.error


class GroupSize(NamedTuple):
    """The logarithm of a stand-off. The groups of one sample share their draws of orbits."""

    best: float
    draws: np.ndarray

    @property
    def standoff(self) -> Fitted:
        return Fitted(*np.exp([self.best, *ends_of(self.draws)]).tolist())

    def over(self, other: "GroupSize") -> Fitted:
        """Their ratio. An orbit that both hold moves both alike, so the draws are paired."""
        return GroupSize(self.best - other.best, self.draws - other.draws).standoff


@dataclass(frozen=True)
class BoundaryFit:
    """What is None was withheld, and `withheld` says why."""

    objective: Objective
    orbits: int
    withheld: dict[str, str]
    best: np.ndarray | None = None
    by_chance: dict[int, Fitted] = field(default_factory=dict)
    """The parameters that were fitted, with the intervals of the bootstrap alone."""
    form_errors: dict[int, float] = field(default_factory=dict)
    """A standard deviation for each."""
    draws: np.ndarray | None = None
    """[RESAMPLES, parameters]."""
    by_angle: Sequence[Residual] = ()
    by_sun_distance: Sequence[Residual] = ()

    def form_margin(self, place: int) -> float:
        return _SIGMAS * self.form_errors[place]

    def fitted(self, place: int, with_form: bool = True) -> Fitted | None:
        if place not in self.by_chance:
            return None
        value, low, high = self.by_chance[place]
        form = self.form_margin(place) * with_form
        found = np.array([value, value - np.hypot(value - low, form), value + np.hypot(high - value, form)])
        return Fitted(*(np.exp(found) if place == STANDOFF else found).tolist())

    @property
    def surface(self) -> Surface | None:
        mean = self.objective.mean
        return None if self.best is None else reshaped(mean, float(np.exp(self.best[STANDOFF])), self.best[SHAPE])

    @property
    def scatter(self) -> float | None:
        return None if self.best is None else self.objective.scatter(self.best)

    @property
    def sun_distance(self) -> float | None:
        """At which the stand-off holds, in semi-major axes: 1, or the data's own if the exponent is withheld."""
        if self.best is None or SUN_EXPONENT in self.by_chance:
            return None if self.best is None else 1.0
        return float(np.exp(np.log(self.objective.points.sun_distance[self.objective.on_boundary(self.best)]).mean()))

    def residuals(self, quantity: np.ndarray, edges: np.ndarray) -> list[Residual]:
        """In bins of a quantity that each point has."""
        return [] if self.best is None else _residuals(self.objective, self.best, quantity, edges)


def parameter_names(mean: Surface) -> dict[int, str]:
    return {STANDOFF: "standoff", SHAPE: shape_name(mean), SUN_EXPONENT: "sun_exponent"}


def withheld_fit(objective: Objective, orbits: int, reason: str | None = None) -> BoundaryFit:
    reason = reason or f"a fit needs {FEWEST_ORBITS} orbits that cross this boundary, and has {orbits}"
    return BoundaryFit(objective, orbits, dict.fromkeys(parameter_names(objective.mean).values(), reason))


def fit_boundary(objective: Objective) -> BoundaryFit:
    """A withheld shape is held at the planet's mean one, and a withheld exponent at 0, while the rest is fitted."""
    points, names = objective.points, parameter_names(objective.mean)
    orbits = np.unique(points.orbit)
    if len(orbits) < FEWEST_ORBITS:
        return withheld_fit(objective, len(orbits))
    guess, held = objective.first_guess(), dict[int, str]()
    while STANDOFF not in held:
        free = [place for place in range(len(guess)) if place not in held]
        best = _best(objective, guess, free)
        draws = _resampled(objective, best, free, orbits)
        low, high = ends_of(draws)
        if doubt := _first_doubt(objective, best, high - low, held):
            held |= doubt
            continue
        near = objective.on_boundary(best)
        sun_bins = np.clip(len(orbits) // _FEWEST_ORBITS_FOR_TRENDS, 1, _SUN_BINS)
        sun_edges = np.unique(np.quantile(points.sun_distance[near], np.linspace(0, 1, sun_bins + 1)))
        by_angle = _residuals(objective, best, points.angle, _ANGLE_EDGES)
        by_sun = _residuals(objective, best, points.sun_distance, sun_edges)
        # Over a short range of distances, the bins are only so many spells of solar wind.
        trends = [by_angle, by_sun] if SUN_EXPONENT in free else [by_angle]
        form = np.max([_form_errors(objective, best, free, bins) for bins in trends], axis=0)
        return BoundaryFit(
            objective,
            len(orbits),
            {names[place]: reason for place, reason in held.items()},
            best,
            {place: Fitted(best[place], low[place], high[place]) for place in free if place in names},
            dict(zip(free, form.tolist(), strict=True)),
            draws,
            by_angle,
            by_sun,
        )
    return withheld_fit(objective, len(orbits), held[STANDOFF])


def fit_size(part: Objective, whole: BoundaryFit, at_own_distance: bool) -> GroupSize | None:
    """The stand-off of a part of a sample, with the shape and the exponent of the whole, so that parts compare."""
    if whole.best is None:
        return None
    guess = whole.best.copy()
    guess[SUN_EXPONENT] *= not at_own_distance
    best = _best(part, guess, [STANDOFF])
    if len(np.unique(part.points.orbit[part.on_boundary(best)])) < FEWEST_ORBITS:
        return None
    draws = _resampled(part, best, [STANDOFF], np.unique(whole.objective.points.orbit))
    return GroupSize(best[STANDOFF], draws[:, STANDOFF])


def ends_of(draws: np.ndarray) -> np.ndarray:
    """[2, ...]: the interval of each quantity, from the resamples that fixed them all."""
    known = draws[np.isfinite(draws).reshape(len(draws), -1).all(1)]
    return np.quantile(known, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], 0) if len(known) else draws[:2]


def _first_doubt(objective: Objective, best: np.ndarray, width: np.ndarray, held: dict[int, str]) -> dict[int, str]:
    """One parameter at a time, since holding one may be enough to fix the others."""
    points = objective.points.where(objective.on_boundary(best))
    orbits = len(np.unique(points.orbit))
    nearest, farthest = _range(points.sun_distance)
    spread = 100 * (farthest / nearest - 1)
    least, most = _range(points.angle)
    few = f"it needs {_FEWEST_ORBITS_FOR_TRENDS} orbits, and has {orbits}"
    doubts = [
        (SUN_EXPONENT, farthest < _LEAST_SUN_RANGE * nearest,
         f"the distance from the Sun varies by {spread:.1f} %, and {100 * (_LEAST_SUN_RANGE - 1):.0f} % is needed"),
        (SHAPE, most - least < _LEAST_ANGLE_RANGE,
         f"the boundary is seen only from {least:.0f} to {most:.0f} degrees from its nose"),
        (SHAPE, best[SHAPE] < 0, "it would be negative, so the form does not suit these crossings"),
        *((place, orbits < _FEWEST_ORBITS_FOR_TRENDS, few) for place in (SUN_EXPONENT, SHAPE)),
        *((place, not width[place] < _WIDEST[place], "the data leave it open: its interval is too wide")
          for place in (SUN_EXPONENT, SHAPE, STANDOFF)),
        (STANDOFF, orbits < FEWEST_ORBITS, f"a fit needs {FEWEST_ORBITS} orbits near this boundary, and has {orbits}"),
    ]  # fmt: skip
    return next(({place: reason} for place, applies, reason in doubts if applies and place not in held), {})


def _range(values: np.ndarray) -> list[float]:
    """Without the outermost tenth, so that a stray point does not count as coverage."""
    return np.quantile(values, [0.05, 0.95]).tolist() if len(values) else [1.0, 1.0]


def _best(objective: Objective, guess: np.ndarray, free: list[int]) -> np.ndarray:
    def filled(values: tuple[float, ...]) -> np.ndarray:
        parameters = guess.copy()
        parameters[free] = values
        return parameters

    @lru_cache(1)
    def expansion(values: tuple[float, ...]) -> tuple[float, np.ndarray, np.ndarray]:
        misfit, slopes = _linearised(objective, filled(values), free)
        loss = objective.loss(misfit)
        return loss.value.sum(), loss.slope @ slopes, slopes.T * loss.curvature @ slopes

    found = minimize(
        lambda values: expansion(tuple(values))[:2],
        guess[free],
        jac=True,
        hess=lambda values: expansion(tuple(values))[2],
        method="trust-ncg",
        options={"initial_trust_radius": 0.1, "max_trust_radius": 1.0, "maxiter": 100},
    )
    return filled(tuple(found.x))


def _linearised(objective: Objective, parameters: np.ndarray, free: list[int]) -> tuple[np.ndarray, np.ndarray]:
    misfit, steps = objective.misfit(parameters), _STEP * np.eye(len(parameters))[free]
    return misfit, np.column_stack([(objective.misfit(parameters + step) - misfit) / _STEP for step in steps])


def _resampled(objective: Objective, best: np.ndarray, free: list[int], orbits: np.ndarray) -> np.ndarray:
    """Each resample takes one Gauss-Newton step from the best fit, for which an orbit is a few sums. That is exact
    for the magnetopause's crossings, and a thousand times quicker than fitting again. NaN where it fixes nothing."""
    misfit, slopes = _linearised(objective, best, free)
    loss, orbit, count = objective.loss(misfit), np.searchsorted(orbits, objective.points.orbit), len(orbits)
    gradients = np.column_stack([np.bincount(orbit, loss.slope * slope, count) for slope in slopes.T])
    curvatures = np.column_stack(
        [np.bincount(orbit, loss.curvature * a * b, count) for a in slopes.T for b in slopes.T]
    )
    draws, rng = np.tile(best, (RESAMPLES, 1)), np.random.default_rng(0)
    for draw in draws if np.isfinite(curvatures).all() else ():
        drawn = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
        step, _, rank, _ = np.linalg.lstsq((drawn @ curvatures).reshape(len(free), -1), -drawn @ gradients, 1e-12)
        draw[free] += step if rank == len(free) else np.nan
    return draws if np.isfinite(curvatures).all() else draws * np.nan


def _residuals(objective: Objective, best: np.ndarray, quantity: np.ndarray, edges: np.ndarray) -> list[Residual]:
    """Bins that too few orbits tell about are left out."""
    found, near = [], objective.on_boundary(best)
    for low, high in pairwise(edges):
        rows = (quantity >= low) & ((quantity < high) | (quantity == edges[-1]) & (high == edges[-1]))
        if (orbits := len(np.unique(objective.points.orbit[rows & near]))) < FEWEST_ORBITS:
            continue
        part = objective.where(rows)
        own = _best(part, best, [STANDOFF])
        misfit, slopes = _linearised(part, own, [STANDOFF])
        loss, orbit = part.loss(misfit), np.unique(part.points.orbit, return_inverse=True)[1]
        # The sandwich estimate, with orbits as the independent units.
        spread = np.sqrt(np.sum(np.bincount(orbit, loss.slope * slopes[:, 0]) ** 2) * orbits / (orbits - 1))
        error = spread / max(loss.curvature @ slopes[:, 0] ** 2, _STEP)
        if len(np.unique(part.points.orbit[part.on_boundary(own)])) >= FEWEST_ORBITS and error < _WIDEST[STANDOFF] / 4:
            middle = float(np.median(quantity[rows & near]))
            found.append(Residual(middle, own[STANDOFF] - best[STANDOFF], error, orbits, rows))
    return found


def _form_errors(objective: Objective, best: np.ndarray, free: list[int], bins: Sequence[Residual]) -> np.ndarray:
    """The true boundary strays from the form as the bins do, so the stand-off at the nose may be off by that much.
    The other parameters move as they would if each bin were so far off, each its own way."""
    if len(bins) < 2:
        return np.zeros(len(free))
    # Neither may a bin of a few odd orbits decide, nor the crowded flanks hide the nose.
    values, errors, weights = np.array([(one.value, one.error, min(one.orbits, _FULL_BIN)) for one in bins]).T
    by_chance = np.average(errors**2, weights=weights) * chdtri(len(bins), 1 - LEVEL) / len(bins)
    stray = np.sqrt(max(np.average(values**2, weights=weights) - by_chance, 0))
    misfit, slopes = _linearised(objective, best, free)
    weighted = slopes.T * objective.loss(misfit).curvature
    pulls = np.column_stack([weighted[:, one.rows] @ slopes[one.rows, STANDOFF] for one in bins])
    errors = stray * np.linalg.norm(np.linalg.lstsq(weighted @ slopes, pulls)[0], axis=1)
    errors[STANDOFF] = stray
    return errors
