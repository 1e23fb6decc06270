"""A boundary's size, shape and growth with the distance from the Sun, and two ways to fit them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_ndtr

from freddie_core.planet import BowShock, Magnetopause

Surface = Magnetopause | BowShock
STANDOFF, SHAPE, SUN_EXPONENT, LOG_SCATTER = range(4)
"""The places of the parameters. The first is the stand-off's logarithm."""

_TINY = 1e-6


class Points(NamedTuple):
    """Positions in `Planet.cylindrical` coordinates."""

    x: np.ndarray
    across: np.ndarray
    sun_distance: np.ndarray
    """In semi-major axes."""
    orbit: np.ndarray
    """Any number that the points of one orbit share."""

    @property
    def angle(self) -> np.ndarray:
        """Degrees from the nose."""
        return np.degrees(np.arctan2(self.across, self.x))

    def where(self, kept: np.ndarray) -> "Points":
        return Points(*(column[kept] for column in self))


class Loss(NamedTuple):
    """For each point, with its first and second derivatives by the misfit."""

    value: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray


def shape_of(surface: Surface) -> float:
    return surface.flaring if isinstance(surface, Magnetopause) else surface.eccentricity


def shape_name(surface: Surface) -> str:
    return "flaring" if isinstance(surface, Magnetopause) else "eccentricity"


def reshaped(surface: Surface, standoff: float, shape: float) -> Surface:
    if isinstance(surface, Magnetopause):
        return replace(surface, standoff=standoff, flaring=shape)
    return replace(surface, standoff=standoff, eccentricity=shape)


@dataclass(frozen=True)
class Objective(ABC):
    """`mean` is the planet's own boundary, which gives the formula, the focus and where the search begins."""

    mean: Surface
    points: Points

    @abstractmethod
    def first_guess(self) -> np.ndarray: ...

    @abstractmethod
    def misfit(self, parameters: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def loss(self, misfit: np.ndarray) -> Loss: ...

    @abstractmethod
    def scatter(self, parameters: np.ndarray) -> float:
        """The standard deviation of the boundary's log stand-off about the fit."""

    @abstractmethod
    def on_boundary(self, parameters: np.ndarray) -> np.ndarray:
        """Which points tell where the boundary is."""

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, points=self.points.where(kept))

    def log_standoff(self, parameters: np.ndarray) -> np.ndarray:
        """Of the fitted boundary, at each point's distance from the Sun."""
        return parameters[STANDOFF] + parameters[SUN_EXPONENT] * np.log(self.points.sun_distance)

    def outside_by(self, parameters: np.ndarray) -> np.ndarray:
        """The log of the factor by which the fitted boundary's stand-off must grow to reach each point."""
        through = reshaped(self.mean, 1, parameters[SHAPE]).standoff_through(self.points.x, self.points.across)
        return np.log(np.maximum(through, _TINY)) - self.log_standoff(parameters)


@dataclass(frozen=True)
class CrossingsFit(Objective):
    """Least squares in log r, so that distant flank crossings weigh no more than those near the nose."""

    def first_guess(self) -> np.ndarray:
        return np.array([np.log(self.mean.standoff), shape_of(self.mean), 0.0])

    def misfit(self, parameters: np.ndarray) -> np.ndarray:
        if isinstance(self.mean, Magnetopause):
            return self.outside_by(parameters)
        focus = self.mean.focus
        through = reshaped(self.mean, 1, parameters[SHAPE]).standoff_through(self.points.x, self.points.across)
        # Along a ray from the focus, r is proportional to the nose's distance from the focus.
        measured, fitted = (
            np.maximum(nose - focus, _TINY) for nose in (through, np.exp(self.log_standoff(parameters)))
        )
        return np.log(measured / fitted)

    def loss(self, misfit: np.ndarray) -> Loss:
        return Loss(misfit**2 / 2, misfit, np.ones_like(misfit))

    def scatter(self, parameters: np.ndarray) -> float:
        return float(np.std(self.outside_by(parameters)))

    def on_boundary(self, parameters: np.ndarray) -> np.ndarray:
        return np.ones(len(self.points.x), bool)


@dataclass(frozen=True)
class SidesFit(Objective):
    """A probit fit of which points were `outside`: the stand-off is taken to be log-normal about the fit."""

    outside: np.ndarray

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, points=self.points.where(kept), outside=self.outside[kept])

    def first_guess(self) -> np.ndarray:
        return np.array([np.log(self.mean.standoff), shape_of(self.mean), 0.0, np.log(0.15)])

    def misfit(self, parameters: np.ndarray) -> np.ndarray:
        """Standard deviations by which each point lies on its wrong side."""
        return np.where(self.outside, -1, 1) * self.outside_by(parameters) / self.scatter(parameters)

    def loss(self, misfit: np.ndarray) -> Loss:
        misfit = np.clip(misfit, -30, 1_000)
        log_chance = log_ndtr(-misfit)
        hazard = np.exp(-(misfit**2) / 2 - log_chance) / np.sqrt(2 * np.pi)
        return Loss(-log_chance, hazard, hazard * (hazard - misfit))

    def scatter(self, parameters: np.ndarray) -> float:
        return float(np.exp(parameters[LOG_SCATTER]))

    def on_boundary(self, parameters: np.ndarray) -> np.ndarray:
        return np.abs(self.misfit(parameters)) < 2
