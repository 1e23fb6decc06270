"""Where the boundaries stand at each tick, on which side of them the spacecraft is, and what a list would say."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from freddie_core.contracts import Planet, Region, runs
from freddie_simulator.noise import Dice
from freddie_simulator.upstream import Upstream, fast_mach, has_disc, length, usual_density

_SHORTEST_STAY = 5  # ticks on one side
_LONGEST_WITHIN = 300  # ticks on one side within a crossing
_THINNEST_SHEATH = 0.04


class Whereabouts(NamedTuple):
    """For each tick."""

    side: np.ndarray
    """IMF, MSh or MSp."""
    labels: np.ndarray
    """As a list has it, with each crossing running from the first passage to the last."""
    past_shock: np.ndarray
    """How far outside the shock, as the logarithm of a ratio of stand-offs."""
    past_magnetopause: np.ndarray


def whereabouts(planet: Planet, place: np.ndarray, upstream: Upstream, dice: Dice) -> Whereabouts:
    """The boundaries follow the pressure, the field and the Mach number, and flap. `place` is [3, ticks] radii."""
    # Without a shock the flow is slower than the Alfven speed, and the obstacle reaches far along the field.
    height = dice.around(0.85, 1, 1.2) if planet.bow_shock else dice.around(1, 1.6, 3)
    x, across = place[0], np.hypot(place[1], place[2] / height) + 1e-3
    flank = 1 - x / length(place)
    standoff = _standoff(planet, upstream, dice)
    through = np.maximum(planet.magnetopause.standoff_through(x, across), 0.01)
    through *= np.exp((dice.around(0.85, 1, 1.15) - 1) * flank)  # it flares more, or less
    past_magnetopause = np.log(through / standoff) + _flapping(dice, flank, 0.022)
    past_shock = np.full(dice.ticks, -1, np.float32)
    if planet.bow_shock:
        usual = fast_mach(planet.field_scale, usual_density(planet), planet.flow_speed)
        thicker = np.minimum(_sheath_width(_delayed(upstream.mach, 40)) / float(_sheath_width(usual)), 3)
        shock = standoff * (1 + (planet.bow_shock.standoff / planet.magnetopause.standoff - 1) * thicker)
        through = np.maximum(planet.bow_shock.standoff_through(x, across), 0.01)
        past_shock = np.log(through / shock / dice.around(0.93, 1, 1.07)) + _flapping(dice, 0 * flank, 0.028)
        past_shock = np.minimum(past_shock, past_magnetopause - _THINNEST_SHEATH)
    side = np.where(past_magnetopause < 0, Region.MSp, np.where(past_shock < 0, Region.MSh, Region.IMF))
    side = _without_blips(side.astype(np.int8))
    return Whereabouts(side, _as_listed(side, dice), past_shock, past_magnetopause)


def _standoff(planet: Planet, upstream: Upstream, dice: Dice) -> np.ndarray:
    """The magnetopause's, in radii. An ionosphere hardly yields; a dipole does, and a field against it erodes it."""
    pressure, standoff = _delayed(upstream.pressure, 20), planet.magnetopause.standoff * dice.around(0.94, 1, 1.06)
    if not planet.dipole:
        return np.maximum(standoff * pressure**-0.03, 1.03)
    along = _delayed(upstream.plasma.field[2], 100) * float(np.sign(planet.dipole.moment)) / planet.field_scale
    erosion = 1 + 0.113 * (np.tanh(1.16 * along + 1.5) - 0.9) * (planet.flow is None)
    return np.maximum(standoff * pressure ** (-1 / (5 if has_disc(planet) else 6.3)) * erosion, 0.9)


def _sheath_width(mach: np.ndarray) -> np.ndarray:
    """At the nose, in stand-offs of the magnetopause, after Farris and Russell (1994)."""
    return 1.1 * (mach**2 + 3) / (4 * (mach**2 - 1))


def _delayed(values: np.ndarray, ticks: int) -> np.ndarray:
    return np.asarray(uniform_filter1d(values, ticks, origin=(ticks - 1) // 2, mode="nearest"))


def _flapping(dice: Dice, flank: np.ndarray, usual: float) -> np.ndarray:
    """Breathing at all periods, and on the flanks a train of Kelvin-Helmholtz waves."""
    breathing = dice.turbulence(dice.around(80, 300, 1_500), dice.around(2.8, 3.5, 4.5))[0]
    motion = dice.around(usual / 6, usual, 3 * usual) * breathing
    if flank.any() and dice.happens(0.3):
        motion += dice.around(0.003, 0.01, 0.03) * np.minimum(flank, 1) * dice.waves(dice.around(14, 35, 120))[0]
    return motion


def _without_blips(side: np.ndarray) -> np.ndarray:
    """A stay too short to see joins the one before it, or is the sheath that must lie between the other two."""
    starts, stops, order = runs(side.copy())
    for run in np.flatnonzero(stops - starts < _SHORTEST_STAY):
        side[starts[run] : stops[run]] = side[starts[run] - 1] if run else order[0]
    for start in np.flatnonzero(np.abs(np.diff(side)) > Region.MSh):
        side[max(start - _SHORTEST_STAY, 0) : start + _SHORTEST_STAY] = Region.MSh
    return side


def _as_listed(side: np.ndarray, dice: Dice) -> np.ndarray:
    starts, stops, order = runs(side)
    labels, stays = side.copy(), stops - starts
    for run in range(1, len(starts)):
        boundary, margin = (order[run - 1] + order[run]) // 2, dice.around(4, 12, 30)
        before, after = (max(int(min(margin, stays[near] / 3)), 1) for near in (run - 1, run))
        returns = run + 1 < len(starts) and order[run + 1] == order[run - 1] and stays[run] < _LONGEST_WITHIN
        labels[starts[run] - before : stops[run] if returns else starts[run] + after] = boundary
    return labels
