"""Field and plasma in each region, and what a spacecraft measures on its way through them.

Vectors are [3, ticks], in the frame in which the flow runs along -x.
"""

from typing import NamedTuple

import numpy as np

from freddie_core.contracts import BowShock, Magnetopause, Planet, Region, runs
from freddie_simulator.motion import Whereabouts
from freddie_simulator.noise import Dice
from freddie_simulator.upstream import (
    Plasma,
    Upstream,
    dot,
    has_disc,
    has_merged_wind,
    length,
    stagnation_field,
    unit,
    usual_density,
    vector,
)

_SUNWARD, _NORTH = vector(1, 0, 0), vector(0, 0, 1)


class Scene(NamedTuple):
    planet: Planet
    place: np.ndarray  # radii from the centre of the boundaries
    upstream: Upstream
    where: Whereabouts
    dice: Dice


def measure(scene: Scene) -> Plasma:
    """The regions' plasmas, joined at each passage."""
    planet, side, dice = scene.planet, scene.where.side, scene.dice
    normal = _normal(planet.magnetopause, scene.place)
    # Newton's rule for the pressure on a blunt body, with what is left of it far down the tail.
    balance = stagnation_field(planet) * np.sqrt(scene.upstream.pressure * (0.92 * normal[0] ** 2 + 0.08))
    if planet.bow_shock:
        outside, draped = _about_the_shock(scene, planet.bow_shock, normal, balance)
        inside = _magnetosphere(scene, normal, balance) if planet.dipole else _induced(scene, draped, balance)
    else:
        outside, inside = _about_a_moon(scene)
    share, _ = _share(
        side == Region.MSp, dice.around(0.7, 2.5, 12) if planet.bow_shock else dice.around(2, 8, 25), dice
    )
    field, density, speed = _mixed(outside, inside, share)
    # In the current layer the field turns: with a dip in strength, or with none.
    strength = length(outside.field) * (1 - share) + length(inside.field) * share
    field *= (strength / length(field)) ** dice.rng.random()
    field += 0.002 * planet.field_scale * dice.around(0.2, 1, 5) * dice.rng.standard_normal(field.shape, np.float32)
    return Plasma(field, density, speed)


def _about_the_shock(scene: Scene, shock: BowShock, wall: np.ndarray, balance: np.ndarray) -> tuple[Plasma, np.ndarray]:
    """The wind and the sheath as one, and the sheath's mean field. `wall` is the magnetopause's normal."""
    wind, where, dice = scene.upstream.plasma, scene.where, scene.dice
    normal = _normal(shock, scene.place)
    along = dot(wind.field, normal)
    # Where the field lies along the shock's normal, ions run upstream and stir waves, which the sheath inherits.
    parallel = np.clip((np.abs(along) / length(wind.field) - 0.5) / 0.4, 0, 1)
    mach = np.maximum(scene.upstream.mach * (0.15 + 0.85 * normal[0]), 1.25)
    compression = 4 * mach**2 / (mach**2 + 3)
    vigour = np.clip((compression - 1) / 2, 0.15, 1)
    shocked = along * normal + compression * (wind.field - along * normal)
    shocked += 0.3 * parallel * (compression - 1) * wind.field  # the mean of what is compressed along the way

    behind = np.maximum(-where.past_shock, 0)
    depth = behind / (behind + np.maximum(where.past_magnetopause, 0) + 1e-6)
    draped = unit(shocked - depth * dot(shocked, wall) * wall)
    at_wall = length(shocked) * dice.around(0.8, 1.4, 2.5) * (0.45 + 0.55 * wall[0]) * (1 + 0.5 * scene.upstream.storm)
    at_wall = np.minimum(np.maximum(at_wall, 0.15 * balance), dice.around(0.7, 0.9, 1.1) * balance)
    strength = length(shocked) * (at_wall / length(shocked)) ** (depth ** dice.around(0.7, 1.5, 4))

    share, since = _share(where.side != Region.IMF, dice.around(0.3, 1, 4) * (1 + 3 * parallel), dice)
    near = np.exp(-np.abs(since) / dice.around(4, 20, 80))
    overshoot = 1 + dice.around(0.05, 0.35, 1) * vigour * near
    stirring = vigour * (1 + dice.around(0.5, 1.5, 3) * parallel) * (1 + near) * (1 - 0.5 * depth**2)
    # A merged wind's Mach numbers are the highest, and behind such a shock the plasma tosses the field about.
    heat = dice.around(1, 1.8, 3) if has_merged_wind(scene.planet) else 1
    stirring *= heat
    field, squeeze = _stirred(
        strength * overshoot * draped, dice.around(0.06, 0.18, 0.45) * stirring, 0.6 if dice.varied else 0.35, dice
    )
    if dice.happens(0.4 * heat):  # mirror modes: dips or peaks in strength, with no turning
        mirror = heat * dice.around(0.05, 0.15, 0.35) * dice.waves(dice.around(3, 10, 50))[0]
        field *= np.exp(mirror * (1 - parallel) * vigour * np.clip(depth + 0.5 * dice.slow(500), 0, 1))
    field *= 1 + _flux_ropes(scene)
    density = wind.density * compression * overshoot * (1 - depth * (0.55 - 0.45 * wall[0])) * squeeze
    slowed = np.sqrt(1 - normal[0] ** 2 * (1 - compression**-2))
    speed = wind.speed * (slowed + depth * (0.95 - 0.85 * wall[0] - slowed)) * squeeze**-0.3
    sheath = Plasma(field, density, speed)
    return _mixed(_foreshock(scene, parallel * vigour, near), sheath, share), strength * draped


def _foreshock(scene: Scene, parallel: np.ndarray, near: np.ndarray) -> Plasma:
    """The wind, with its own Alfven waves and magnetic holes, and the waves and pulsations that the shock sends out."""
    wind, dice = scene.upstream.plasma, scene.dice
    field, _ = _stirred(wind.field, dice.around(0.02, 0.08, 0.25) * (1 + scene.upstream.storm), 0.3, dice)
    field *= 1 - dice.around(0.2, 0.4, 0.9) * dice.pulses(dice.around(800, 4_000, 20_000), dice.around(1.5, 4, 15))
    beyond = np.maximum(scene.where.past_shock, 0)
    reach = parallel * np.exp(-beyond / dice.around(0.1, 0.35, 1))
    waves = dice.waves(dice.around(3, 15, 60), 3) + 0.7 * dice.turbulence(40, 1.4, 3)
    level = dice.around(0.05, 0.18, 0.45) * reach + dice.around(0.02, 0.08, 0.25) * near
    pulsations = dice.around(0.3, 1, 2.5) * parallel * np.exp(-beyond / 0.03) * dice.pulses(60, dice.around(1, 2, 6))
    squeeze = np.exp(dice.around(0.25, 0.55, 1) * level * waves[0]) * (1 + pulsations) * (1 + 0.15 * near)
    field = length(field) * squeeze * unit(unit(field) + (level + 0.5 * pulsations) * waves)
    return Plasma(field, wind.density * squeeze, wind.speed * (1 - 0.08 * reach - 0.1 * pulsations))


def _magnetosphere(scene: Scene, wall: np.ndarray, balance: np.ndarray) -> Plasma:
    """A dipole, the fields of the magnetopause's, the tail's and the ring's currents, and the plasma sheet."""
    planet, (x, y, _), dice = scene.planet, scene.place, scene.dice
    assert planet.dipole
    nose, polarity = planet.magnetopause.standoff, float(np.sign(planet.dipole.moment))
    usual, storm = stagnation_field(planet), scene.upstream.storm
    squeezed = np.sqrt(scene.upstream.pressure)
    axis, dipole = _dipole(scene)
    distance = length(scene.place) / nose
    night = 1 / (1 + np.exp(np.clip(3 * x / nose + 0.5, -20, 20)))

    # A substorm stretches the tail slowly, and lets it snap back.
    activity = dice.around(0.1, 0.3, 0.8) + 0.7 * storm
    stretch = dice.pulses(dice.around(400, 1_200, 4_000), dice.around(80, 200, 400), fall=dice.around(0.02, 0.08, 0.3))
    stretch = 1 + activity * (1.5 * stretch - 0.3)
    flapping = dice.around(0.01, 0.03, 0.1) * dice.turbulence(dice.around(100, 400, 1_500), 3)[0]
    height = (dot(scene.place, axis) / nose + flapping) * stretch / dice.around(0.06, 0.2, 0.4)
    lobe, sheet = np.tanh(height), np.exp(-np.minimum(height**2, 50))
    tail = dice.around(0.22, 0.32, 0.5) * usual * squeezed * stretch * night * np.minimum(distance / 0.6, 1)
    field = dipole + polarity * tail * lobe * _SUNWARD
    field += polarity * usual * (0.3 * squeezed * (1 - night) - 0.2 * tail / usual * sheet / (1 + distance**4)) * _NORTH
    ring = usual * (dice.around(0.01, 0.05, 0.3) + dice.around(0.3, 0.8, 1.5) * storm * (0.3 + night))
    field -= polarity * ring * np.exp(-((distance / 0.6) ** 2)) * axis
    hot = sheet * night * np.minimum(distance**2, 1)
    if has_disc(planet):
        # Its field points outwards and is swept back, and in its thin sheet little of the dipole's is left.
        height *= dice.around(1, 2.5, 5) / (0.5 + distance**2)
        sheet, outwards = np.exp(-np.minimum(height**2, 50)), unit(np.array([x + 0.4 * y, y - 0.4 * x, 0 * x]))
        disc = dice.around(0.2, 0.5, 1) * usual * distance / (distance**2 + 0.03)
        field *= 1 - dice.around(0.2, 0.6, 0.9) * np.minimum(distance / 0.4, 1) ** 2 * np.sqrt(sheet)
        field -= polarity * disc * np.tanh(height) * outwards * (0.6 + 0.4 * night)
        # Blobs of it drift through the cushion that lies before the magnetopause.
        blobs = dice.pulses(dice.around(60, 200, 1_000), dice.around(3, 10, 40)) * np.minimum(distance, 1) ** 2
        hot = np.maximum(np.maximum(hot, blobs), sheet * np.minimum(2 * distance, 1))

    # Towards the magnetopause the field comes to lie along it, and to balance the pressure outside.
    within = np.maximum(-scene.where.past_magnetopause, 0)
    edge = np.exp(-within / 0.2)
    along = unit(field - edge * dot(field, wall) * wall)
    beta = dice.around(0.02, 0.2, 1) * (1 + 3 * hot + 4 * has_disc(planet))
    field = along * length(field) * (balance / np.sqrt(1 + beta) / length(field)) ** edge
    cusp = np.exp(-(((dot(unit(scene.place), axis) ** 2 - 0.85) / 0.08) ** 2)) * (1 - night) * np.exp(-within / 0.5)
    layer = np.exp(-within / dice.around(0.006, 0.03, 0.12)) * np.clip(0.6 + 0.5 * dice.slow(60), 0, 1)
    field *= 1 + _flux_ropes(scene) - dice.around(0.1, 0.3, 0.6) * cusp * (0.5 + dice.pulses(25, 3))

    if has_disc(planet):
        field *= 1 - dice.around(0.2, 0.6, 0.9) * hot * edge**0.3

    bursts = np.exp(0.7 * dice.slow(150))
    unrest = dice.around(0.003, 0.012, 0.04) * (1 + storm + 1.5 * edge**2) + dice.around(0.03, 0.1, 0.25) * (
        cusp + layer
    )
    unrest += dice.around(0.03, 0.1, 0.35) * hot * bursts
    outer = np.minimum(length(field) + 0.1 * usual, 0.6 * usual * np.sqrt(squeezed))
    field += outer * unrest * dice.turbulence(dice.around(15, 80, 500), dice.around(1.4, 1.9, 2.6), 3)
    if dice.happens(0.4):  # field lines ring
        ringing = dice.around(0.005, 0.02, 0.08) * np.maximum(dice.slow(600), 0)
        field += outer * ringing * dice.waves(dice.around(6, 25, 80), 3)

    wind = scene.upstream.plasma
    thin = dice.around(0.01, 0.06, 0.25) * (0.15 + np.maximum(sheet, 1 - night)) + 30 * np.exp(-((distance / 0.3) ** 2))
    density = (usual_density(planet) * thin + 0.4 * layer * wind.density) * bursts**0.3
    speed = wind.speed * (dice.around(0.02, 0.06, 0.2) * bursts + 0.2 * layer + 0.3 * hot * bursts)
    return Plasma(field, density, speed)


def _induced(scene: Scene, draped: np.ndarray, balance: np.ndarray) -> Plasma:
    """The wind's own field, piled up before an ionosphere and drawn out behind it into two lobes."""
    place, wind, dice = scene.place, scene.upstream.plasma, scene.dice
    across = unit(wind.field * vector(0, 1, 1))
    night = 1 / (1 + np.exp(np.clip(3 * place[0], -20, 20)))
    height = (dot(place, across) + 0.05 * dice.slow(200)) / dice.around(0.05, 0.2, 0.5)
    direction = (1 - 0.85 * night) * unit(draped) - night * np.tanh(height) * _SUNWARD
    piled = np.maximum(dice.around(0.6, 0.9, 1.2) * balance, dice.around(1, 1.3, 2) * length(draped))
    altitude = np.maximum(length(place) - 1, 0)
    ionosphere = 1 / (1 + (altitude / dice.around(0.03, 0.06, 0.12)) ** 6)
    # An ionosphere that holds its own shuts the field out, but for ropes of it.
    shut_out = ionosphere * (1 - dice.pulses(40, 3)) * 0.95 * dice.happens(0.4)
    level = dice.around(0.01, 0.04, 0.12) * (1 + 3 * night * np.exp(-np.minimum(height**2, 50)))
    field, squeeze = _stirred(piled * direction * (1 - shut_out), level, 0.5, dice)
    if dice.happens(0.4):  # a magnetised crust
        crust = dice.around(0.3, 2, 10) * stagnation_field(scene.planet) * np.exp(-altitude / 0.06)
        field += crust * dice.waves(dice.around(150, 300, 600), 3)
    density = wind.density * (dice.around(0.02, 0.1, 0.4) + dice.around(1, 30, 300) * ionosphere) * squeeze
    return Plasma(field, density, wind.speed * dice.around(0.02, 0.06, 0.2) * (1 - 0.9 * ionosphere) * squeeze)


def _about_a_moon(scene: Scene) -> tuple[Plasma, Plasma]:
    """Outside and inside. The magnetopause's current hides part of the dipole, and bends the field into two wings."""
    flow, place, dice = scene.upstream.plasma, scene.place, scene.dice
    dipole = _dipole(scene)[1] if scene.planet.dipole else 0 * place
    beyond = scene.where.past_magnetopause
    near = np.exp(-np.maximum(beyond, 0) / 0.4)
    # The wings lean downstream on both sides of the moon.
    bend = -np.tanh(dot(place, unit(flow.field)) / 0.7) * length(flow.field) * dice.around(0.15, 0.35, 0.6) * _SUNWARD
    pile_up = 1 + dice.around(0.03, 0.12, 0.3) * near * unit(place)[0]
    outside = flow.field * pile_up + dice.rng.uniform(0, 0.7) * dipole + dice.rng.uniform(-0.3, 0.4) * near * bend
    inside = flow.field * dice.around(0.6, 0.85, 1.05) + dice.around(1, 1.1, 1.4) * dipole + bend
    # Where the two fields oppose each other they reconnect, and stir both sides far more.
    opposed = np.maximum(-dot(unit(outside), unit(inside)), 0)
    layer = dice.around(0.01, 0.05, 0.25) + dice.around(0.03, 0.15, 0.5) * opposed
    layer *= np.exp(-np.abs(beyond) / np.where(beyond > 0, *(dice.around(0.02, 0.08, 0.3) for _ in range(2))))
    level = dice.around(0.002, 0.008, 0.03) * scene.upstream.pressure
    outside, squeeze = _stirred(outside, level + layer, 0.5, dice)
    quiet = dice.around(0.001, 0.004, 0.04) + dice.around(0.3, 0.7, 1) * layer
    inside += length(flow.field) * quiet * dice.turbulence(dice.around(10, 50, 300), dice.around(1.5, 2, 2.8), 3)
    slowed = flow.speed * (1 - 0.5 * near * np.abs(unit(place)[0]))
    density, speed = flow.density * dice.around(0.2, 1, 10), flow.speed * dice.around(0.1, 0.2, 0.4)
    return Plasma(outside, flow.density * squeeze, slowed), Plasma(inside, density, speed)


def _dipole(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Its axis, which leans with the season and wobbles with the spin, and its field."""
    planet, dice = scene.planet, scene.dice
    assert planet.dipole
    season, phase = dice.rng.uniform(0, 2 * np.pi, 2)
    lean = np.tan(np.radians(planet.dipole.tilt - planet.dipole.wobble))
    axis = _NORTH + vector(lean * np.cos(season), lean * np.sin(season), 0)
    if planet.dipole.spin:
        angle = (phase + 2 * np.pi * planet.tick / planet.dipole.spin * np.arange(dice.ticks)).astype(np.float32)
        axis = axis + float(np.tan(np.radians(planet.dipole.wobble))) * np.array(
            [np.cos(angle), np.sin(angle), 0 * angle]
        )
    axis, outwards = unit(axis), unit(scene.place)
    return axis, planet.dipole.moment * (axis - 3 * dot(axis, outwards) * outwards) / length(scene.place) ** 3


def _flux_ropes(scene: Scene) -> np.ndarray:
    """The relative rise in strength as they slide along the magnetopause."""
    dice = scene.dice
    near = np.exp(-np.abs(scene.where.past_magnetopause) / 0.06)
    return dice.around(0.05, 0.2, 0.7) * near * dice.pulses(dice.around(30, 120, 1_000), dice.around(1, 2, 6))


def _stirred(field: np.ndarray, level: np.ndarray, squeezing: float, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """With turbulence of that relative level, which comes in patches; and the factor by which it squeezes plasma."""
    level = level * np.exp(dice.around(0.15, 0.3, 0.6) * dice.slow(dice.around(40, 200, 800)))
    noise = dice.turbulence(dice.around(12, 70, 500), dice.around(1.1, 1.6, 2.3), 4) * np.minimum(level, 0.8)
    squeeze = np.exp(squeezing * dice.around(0.5, 1, 1.6) * noise[3])
    return length(field) * squeeze * unit(unit(field) + noise[:3]), squeeze


def _normal(shape: Magnetopause | BowShock, place: np.ndarray) -> np.ndarray:
    """Outwards, of the mean boundary through each place."""
    x, across = place[0], np.hypot(place[1], place[2]) + 1e-3
    step = 0.01 * np.hypot(x, across)
    here = shape.standoff_through(x, across)
    sunward, outward = shape.standoff_through(x + step, across) - here, shape.standoff_through(x, across + step) - here
    return unit(np.array([np.maximum(sunward, 0), outward * place[1] / across, outward * place[2] / across]))


def _share(inside: np.ndarray, thickness: float | np.ndarray, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1 over about `thickness` ticks to either side of each passage; and the ticks from the nearest one."""
    starts, stops, _ = runs(inside)
    if len(starts) == 1:
        return inside.astype(np.float32), np.full(len(inside), 1e6, np.float32)
    passages, ticks = starts[1:], np.arange(len(inside))
    nearest = np.searchsorted((passages[1:] + passages[:-1]) / 2, ticks)
    since = np.abs(ticks + 0.5 - passages[nearest]).astype(np.float32)
    # A brief stay still reaches the far side.
    room = np.minimum((stops - starts)[1:], (stops - starts)[:-1]) / 4
    widths = np.broadcast_to(thickness, len(inside))[passages] * dice.rng.lognormal(0, 0.5, len(passages))
    way = np.tanh(since / np.minimum(widths, room).astype(np.float32)[nearest])
    return 0.5 + 0.5 * np.where(inside, way, -way), since


def _mixed(outer: Plasma, inner: Plasma, share: np.ndarray) -> Plasma:
    return Plasma(*(one * (1 - share) + other * share for one, other in zip(outer, inner, strict=True)))
