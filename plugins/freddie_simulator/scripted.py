"""Boundaries that keep to a script, so that an orbit has a known number of crossings, of the lengths in real lists."""

from enum import Enum

import numpy as np

from freddie_core.contracts import Planet, Region, runs
from freddie_simulator.motion import Whereabouts
from freddie_simulator.noise import drift

_MEDIAN_TICKS = {Region.SK: 440, Region.MP: 320}
_DURATION_SPREAD = {Region.SK: 1.0, Region.MP: 0.6}
_SHORTEST_STAY = 300  # ticks in a region, from one crossing's middle to the next


class Weather(Enum):
    USUAL = "usual"
    FREE = "no script: the boundaries follow the wind, whether the track meets, grazes or misses them"
    VARIED = "the same, with every quantity anywhere in its range, and with storms"
    NO_SOLAR_WIND = "the shock stands beyond apoapsis"
    NO_MAGNETOSPHERE = "the magnetopause is pressed below periapsis"
    SHOCK_EXCURSION = "the shock sweeps out over the spacecraft and back"
    SHEATH_EXCURSION = "the magnetopause sweeps in over the spacecraft and back"


def scripted_whereabouts(
    planet: Planet, time: np.ndarray, position: np.ndarray, weather: Weather, rng: np.random.Generator
) -> Whereabouts:
    coarse = np.linspace(0, len(time) - 1, len(time) // 10).astype(int)
    to_shock, to_magnetopause = (
        np.interp(time, time[coarse], planet.standoff(boundary, time[coarse], position[coarse]))
        for boundary in (Region.SK, Region.MP)
    )
    for _ in range(200):
        # Drawn again until the orbit meets each boundary twice, with some time in between.
        size = planet.sun_distance(time[:1]) ** (1 / 3) * np.exp(
            0.09 * rng.normal() + 0.05 * drift(rng, len(time), 9_000)
        )
        shock = round(planet.boundary(Region.SK).standoff, 2) * size * np.exp(0.07 * rng.normal())
        magnetopause = planet.magnetopause.standoff * size
        side = np.where(to_magnetopause < magnetopause, Region.MSp, np.where(to_shock < shock, Region.MSh, Region.IMF))
        starts, stops, order = runs(side)
        if order.tolist() == [0, 2, 4, 2, 0] and (stops - starts).min() > _SHORTEST_STAY:
            break
    side, labels = _flapping(_in_weather(side.astype(np.int8), weather, rng), rng)
    past_shock, past_magnetopause = (
        np.log(np.maximum(ratio, 0.01), dtype=np.float32)
        for ratio in (to_shock / shock, to_magnetopause / magnetopause)
    )
    return Whereabouts(side, labels, past_shock, past_magnetopause)


def _stays(ticks: int, count: int, near: int, far: int, rng: np.random.Generator) -> np.ndarray:
    """On either side in turn, beginning with the far one."""
    ends = np.cumsum(rng.dirichlet(np.full(count, 3.0))) * ticks
    return np.where(np.searchsorted(ends, np.arange(ticks)) % 2, near, far)


def _in_weather(side: np.ndarray, weather: Weather, rng: np.random.Generator) -> np.ndarray:
    if weather == Weather.NO_SOLAR_WIND:
        side[side == Region.IMF] = Region.MSh
    elif weather == Weather.NO_MAGNETOSPHERE:
        side[side == Region.MSp] = Region.MSh
    elif weather != Weather.USUAL:
        starts, stops, order = runs(side)
        host = Region.IMF if weather == Weather.SHOCK_EXCURSION else Region.MSp
        run = int(np.argmax((stops - starts) * (order == host)))
        room = stops[run] - starts[run]
        length = int(min(rng.uniform(1_200, 2_400), 0.3 * room))
        first = starts[run] + int(rng.uniform(0.3, 0.4) * room)
        side[first : first + length] = Region.MSh
    return side


def _flapping(side: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    starts, stops, order = runs(side.copy())
    labels = side.copy()
    for run in range(1, len(starts)):
        before, after = int(order[run - 1]), int(order[run])
        boundary = Region((before + after) // 2)
        half = _MEDIAN_TICKS[boundary] * np.exp(_DURATION_SPREAD[boundary] * rng.normal()) / 2
        # A crossing takes at most a third of the stay on either side, so that every region keeps some time.
        start = starts[run] - int(min(half, (stops[run - 1] - starts[run - 1]) / 3)) - 1
        stop = starts[run] + int(min(half, (stops[run] - starts[run]) / 3)) + 1
        labels[start:stop] = boundary
        # The first stay is on the far side and the last on the near side, so both edges are passages.
        side[start:stop] = _stays(stop - start, 2 * (1 + rng.poisson((stop - start) / 200)), before, after, rng)
    return side, labels
