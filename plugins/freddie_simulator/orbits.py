"""Whole simulated orbits, and their place in a mission."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from freddie_core.contracts import Catalogue, Crossing, Planet, Region, RegionList, Request, Series, Source, runs
from freddie_simulator.motion import Whereabouts, whereabouts
from freddie_simulator.noise import Dice
from freddie_simulator.regions import Scene, measure
from freddie_simulator.scripted import Weather, scripted_whereabouts
from freddie_simulator.tracks import GEOSTATIONARY, Track, period_of, polar_period, positions
from freddie_simulator.upstream import has_disc, length, moons_flow, solar_wind

MISSION_START = int(np.datetime64("2011-04-01", "s").astype(np.int64))
DEFAULT_ORBITS = 50
_LONGEST_MISSION = 25 * 365 * 86_400  # seconds
_LONG_AXIS, _SHORT_AXIS = 2.87, 2.19  # semi-major, in nose distances: at Mercury, orbits of 12 and 8 hours
_PIECE_TICKS, _MOON_TICKS = 12_288, 4_096
_UNSCRIPTED = (Weather.FREE, Weather.VARIED)
_WITH_PLASMA = ("x", "y", "z", "bx", "by", "bz", "density", "speed")


class Plan(NamedTuple):
    """In seconds."""

    start: int
    period: int
    seed: int
    weather: Weather = Weather.USUAL
    track: Track = "messenger"


class Simulated(NamedTuple):
    series: Series
    """With density and speed if the weather is varied, and else with the field's spread."""
    where: Whereabouts


def mission(planet: Planet, orbits: int, seed: int, unusual: bool = False) -> Iterator[Plan]:
    """As on MESSENGER, the first quarter are long orbits. A few are spread out to reach every season twice."""
    if not planet.bow_shock:
        yield from other_mission(planet, "flyby", orbits, seed)
        return
    start, weathers = MISSION_START, [w for w in Weather if w not in _UNSCRIPTED] if unusual else [Weather.USUAL]
    for number in range(orbits):
        period = period_of(planet, _LONG_AXIS if 4 * number < orbits else _SHORT_AXIS)
        yield Plan(int(start - start % planet.tick), period, seed, weathers[number % len(weathers)])
        start += max(period, _spacing(planet, orbits))


def other_mission(planet: Planet, track: Track, orbits: int, seed: int) -> Iterator[Plan]:
    piece = int(planet.tick * (_MOON_TICKS if planet.flow else _PIECE_TICKS))
    period = polar_period(planet, track) if track in ("mpo", "mio") else piece
    for number in range(orbits):
        # Each has a wind of its own, so they must not touch.
        start = MISSION_START + number * max(3 * period // 2, _spacing(planet, orbits))
        yield Plan(int(start - start % planet.tick), period, seed, Weather.FREE, track)


def varied_mission(planet: Planet, orbits: int, seed: int) -> Iterator[Plan]:
    """Pieces of any track. Circles, which only a storm reaches, serve where spacecraft fly them."""
    has_room = GEOSTATIONARY * planet.magnetopause.standoff > 2 and not has_disc(planet)
    other: Track = "circle" if has_room else "ellipse"
    tracks: list[Track] = ["ellipse", other, "ellipse", other, "ellipse", other, "ellipse", "flyby"]
    tracks = tracks if planet.bow_shock else ["flyby"]
    for number, plan in enumerate(other_mission(planet, "flyby", orbits, seed)):
        yield plan._replace(weather=Weather.VARIED, track=tracks[number % len(tracks)])


def _spacing(planet: Planet, orbits: int) -> int:
    return int(min(2.1 * planet.year, _LONGEST_MISSION) / orbits)


def simulate(plan: Plan, planet: Planet) -> Simulated:
    rng = np.random.default_rng([plan.seed, plan.start])
    time = plan.start + np.arange(0, plan.period, planet.tick)
    position = positions(planet, plan.track, plan.start, plan.period, rng)
    to_flow = planet.aberrated(np.full(3, plan.start), np.eye(3))
    place = np.ascontiguousarray(((position - planet.centre) @ to_flow / planet.radius).T, np.float32)
    free, dice = plan.weather in _UNSCRIPTED, Dice(rng, len(time), plan.weather == Weather.VARIED)

    scripted = None if free else scripted_whereabouts(planet, time, position, plan.weather, rng)
    stormy, sun_distance = dice.happens(0.8 if plan.track == "circle" else 0.1), float(planet.sun_distance(time[:1])[0])
    upstream = moons_flow(planet, dice) if planet.flow else solar_wind(planet, sun_distance, stormy, dice)
    where = scripted or whereabouts(planet, place, upstream, dice)
    field, density, speed = measure(Scene(planet, place, upstream, where, dice))

    values = [position, field.T @ to_flow.T]
    if dice.varied:
        return Simulated(Series(time, np.column_stack([*values, density, speed]).astype("f4"), _WITH_PLASMA), where)
    spread = 0.3 * length(np.gradient(field, axis=1))[:, None] * rng.lognormal(0, 0.4, position.shape)
    return Simulated(Series(time, np.hstack([*values, spread + 0.002 * planet.field_scale]).astype("f4")), where)


def simulate_orbit(plan: Plan, planet: Planet) -> tuple[Series, RegionList]:
    series, where = simulate(plan, planet)
    return series, RegionList.of_labels(plan.start, where.labels, planet.tick)


def _load(plan: Plan, planet: Planet) -> tuple[Series, Catalogue]:
    """A scripted orbit comes with its regions alone, like a published list; any other with its passages too."""
    series, where = simulate(plan, planet)
    listed = RegionList.of_labels(plan.start, where.labels, planet.tick).catalogue(planet)
    if plan.weather not in _UNSCRIPTED:
        return series, listed
    starts, _, order = runs(where.side)
    passages = [
        Crossing(time, time + 1, Region((before + after) // 2), after > before)
        for time, (before, after) in zip(series.time[starts[1:]].tolist(), pairwise(order.tolist()), strict=True)
    ]
    crossings = [
        replace(c, passages=tuple(p for p in passages if c.start <= p.start < c.stop)) for c in listed.crossings
    ]
    return series, replace(listed, crossings=crossings)


def sources(request: Request, kind: str) -> Iterator[Source]:
    """`kind` is `usual`, `unusual`, `varied` or a track."""
    assert request.planet
    planet, orbits, seed = request.planet, request.orbits or DEFAULT_ORBITS, request.seed
    if kind in ("usual", "unusual"):
        plans = mission(planet, orbits, seed, kind == "unusual")
    elif kind == "varied":
        plans = varied_mission(planet, orbits, seed)
    else:
        plans = other_mission(planet, cast(Track, kind), orbits, seed)
    for number, plan in enumerate(plans, 1):
        yield Source(f"simulated-{number:04}", partial(_load, plan, planet), one_orbit=True)
