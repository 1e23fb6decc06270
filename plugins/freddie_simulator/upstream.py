"""The plasma that meets a body: the solar wind with its weather, or a moon's flow. It runs along -x."""

from typing import NamedTuple

import numpy as np

from freddie_core.contracts import Planet
from freddie_simulator.noise import Dice

_DENSITY_AT_1_AU = 6.0  # ions per cm^3
_SOUND_MACH = 8.0
_WEAKEST_MACH = 1.35
_STREAMS_MERGE = 3.0  # AU
_DAY = 86_400


class Plasma(NamedTuple):
    """For each tick."""

    field: np.ndarray  # [3, ticks] nT
    density: np.ndarray  # ions per cm^3
    speed: np.ndarray  # km/s


class Upstream(NamedTuple):
    plasma: Plasma
    pressure: np.ndarray
    """The ram pressure, relative to the usual one at the planet's mean distance from the Sun."""
    storm: np.ndarray
    """From 0 to 1."""

    @property
    def mach(self) -> np.ndarray:
        return fast_mach(length(self.plasma.field), self.plasma.density, self.plasma.speed)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors)) + 1e-9


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / length(vectors)


def vector(x: float, y: float, z: float) -> np.ndarray:
    return np.array([[x], [y], [z]], np.float32)


def usual_density(planet: Planet) -> float:
    return planet.flow.density if planet.flow else _DENSITY_AT_1_AU / planet.orbit.semi_major_axis**2


def stagnation_field(planet: Planet) -> float:
    """The nT that balance the usual ram pressure at the nose."""
    return float(0.061 * np.sqrt(usual_density(planet)) * planet.flow_speed)


def has_disc(planet: Planet) -> bool:
    """A fast rotator flings its plasma into a disc, which inflates its magnetosphere and makes it soft."""
    spin = planet.dipole and planet.dipole.spin
    return bool(spin and 2 * np.pi * planet.nose_distance / spin > planet.flow_speed / 2)


def has_merged_wind(planet: Planet) -> bool:
    """So far from the Sun, fast streams have swept the wind into compressions with near voids between."""
    return planet.orbit.semi_major_axis > _STREAMS_MERGE


def fast_mach(field: np.ndarray | float, density: np.ndarray | float, speed: np.ndarray | float) -> np.ndarray:
    alfven = speed * np.sqrt(density) / (21.8 * field)
    return np.maximum((alfven**-2 + _SOUND_MACH**-2) ** -0.5, _WEAKEST_MACH)


def solar_wind(planet: Planet, sun_distance: float, stormy: bool, dice: Dice) -> Upstream:
    """A Parker spiral that wanders and jumps at discontinuities. A storm begins with a shock of the wind's own."""
    storm = _storm(dice) if stormy else np.zeros(dice.ticks, np.float32)
    pace = planet.tick**-0.4  # a longer tick holds more of the wind's structure
    jumps = dice.steps(pace * dice.around(150, 900, 3_000), dice.around(1, 3, 15), 6)
    spiral = np.arctan(planet.orbit.semi_major_axis * sun_distance)
    direction = dice.sign() * vector(np.cos(spiral), -np.sin(spiral), 0) + dice.around(0.25, 0.45, 1.2) * jumps[:3]
    direction += dice.around(0.05, 0.25, 0.6) * dice.turbulence(pace * dice.around(500, 3_000, 8_000), 2, 3)
    # Two storms in three have a field against the planet's, which wears the magnetopause away.
    against = -np.sign(planet.dipole.moment if planet.dipole else 1) * (1 if dice.rng.random() < 0.67 else -1)
    direction[2] += storm * against * dice.rng.uniform(0.5, 3)

    # In a magnetic cloud the field is strong and the density is not, so that the shock is weak and far out.
    cloud = dice.around(2, 3, 6) if dice.happens(0.12) and not stormy else 1
    contrast = dice.around(0.04, 0.12, 0.3) * jumps[3]
    field = planet.field_scale * dice.around(0.4, 1, 2) * cloud * dice.around(3, 5, 8) ** storm
    field *= np.exp(0.12 * dice.slow(4_000) + contrast) / sun_distance**2
    density = usual_density(planet) * dice.around(0.35, 1, 3) * dice.around(2.5, 5, 8) ** storm / sun_distance**2
    density *= np.exp(0.2 * dice.slow(3_000) - contrast + (dice.around(0.03, 0.1, 0.35) + 0.4 * storm) * jumps[4])
    speed = planet.flow_speed * dice.around(0.75, 1, 1.6) * dice.around(1.3, 1.6, 2) ** storm * (1 + 0.02 * jumps[5])
    if has_merged_wind(planet):
        squeeze = np.exp(0.8 * dice.steps(2 * _DAY / planet.tick, dice.around(3, 100, 1_000))[0])
        field, density = field * squeeze**0.6 * np.exp(0.2 * dice.slow(150)), density * squeeze
    pressure = density / usual_density(planet) * (speed / planet.flow_speed) ** 2
    return Upstream(Plasma(field * unit(direction), density, speed), pressure, storm)


def moons_flow(planet: Planet, dice: Dice) -> Upstream:
    """The parent planet's field, which leans towards or away from the planet as its plasma sheet rocks."""
    assert planet.flow
    lean = dice.rng.uniform(-1.1, 1.1) + 0.04 * dice.slow(3_000)
    direction = vector(*planet.aberrated(np.zeros(1), np.array([planet.flow.field]))[0])
    field = direction + lean * vector(0.15 * dice.rng.normal(), 1, 0)
    field *= 0.78 * planet.field_scale * dice.around(0.8, 1, 1.2)
    pressure = dice.around(0.5, 1.5, 2.5) * np.exp(0.1 * dice.slow(1_000) - lean**2)
    speed = planet.flow.speed * (1 + 0.05 * dice.slow(500))
    return Upstream(Plasma(field, planet.flow.density * pressure, speed), pressure, np.zeros(dice.ticks, np.float32))


def _storm(dice: Dice) -> np.ndarray:
    since = np.arange(dice.ticks, dtype=np.float32) - dice.rng.uniform(0, 0.45) * dice.ticks
    onset = np.clip(since / dice.around(2, 10, 300), 0, 1)
    return onset * np.exp(-((since / dice.around(2_500, 5_000, 10_000)) ** 4))
