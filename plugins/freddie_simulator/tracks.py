"""Kepler tracks: [ticks, 3] km in the planet's frame. Those of missions are scaled to other planets' magnetopauses."""

from typing import Literal

import numpy as np

from freddie_core.contracts import Planet, eccentric_anomaly

Track = Literal["messenger", "mpo", "mio", "flyby", "ellipse", "circle"]

_INCLINATION = np.radians(82.5)
_PERIAPSIS_ARGUMENT = np.radians(113)  # puts periapsis at 66 degrees north
_LEAST_ALTITUDE = 300.0  # km
_PERIAPSIS = 0.77  # nose distances, where that is higher
_APSIDES = {"mpo": (0.825, 1.114), "mio": (0.856, 3.98)}  # nose distances, of BepiColombo's two orbiters
_PERIAPSIS_LATITUDES = {"mpo": (-60, 30), "mio": (-15, 15)}  # degrees, through which it drifts
GEOSTATIONARY = 0.64  # nose distances


def positions(planet: Planet, track: Track, start: int, seconds: int, rng: np.random.Generator) -> np.ndarray:
    if track == "messenger":
        return kepler_orbit(planet, start, seconds)
    if track in _APSIDES:
        return _polar_orbit(planet, track, start, seconds, rng)
    from_middle = np.arange(0, seconds, planet.tick) - seconds * rng.uniform(0.35, 0.65)
    return {"flyby": _flyby, "ellipse": _any_ellipse, "circle": _circle}[track](planet, from_middle, rng)


def period_of(planet: Planet, semi_major_axis: float) -> int:
    """Seconds, rounded to whole hours and ticks, of an orbit of that many nose distances."""
    seconds = 2 * np.pi / _mean_motion(planet, semi_major_axis * planet.nose_distance)
    return int(3_600 * max(round(seconds / 3_600), 1) // planet.tick * planet.tick)


def polar_period(planet: Planet, track: Track) -> int:
    return int(2 * np.pi / _mean_motion(planet, _apsides(planet, track).mean()) // planet.tick * planet.tick)


def kepler_orbit(planet: Planet, start: int, period: int) -> np.ndarray:
    """Like MESSENGER's, from one apoapsis to the next."""
    axis = (planet.gravity * (period / (2 * np.pi)) ** 2) ** (1 / 3)
    eccentricity = 1 - max(planet.radius + _LEAST_ALTITUDE, _PERIAPSIS * planet.nose_distance) / axis
    flat = _on_ellipse(2 * np.pi * np.arange(0, period, planet.tick) / period - np.pi, eccentricity)
    flat *= axis * np.exp(1j * _PERIAPSIS_ARGUMENT)
    return _in_solar_frame(planet, start, period, flat, _INCLINATION, node=np.pi / 2)


def _polar_orbit(planet: Planet, track: Track, start: int, period: int, rng: np.random.Generator) -> np.ndarray:
    """MPO's begins at periapsis, since it meets the magnetopause at apoapsis."""
    near, far = _apsides(planet, track)
    mean = 2 * np.pi * np.arange(0, period, planet.tick) / period + np.pi * (track == "mio")
    flat = (near + far) / 2 * _on_ellipse(mean, (far - near) / (far + near))
    flat *= np.exp(1j * np.radians(rng.uniform(*_PERIAPSIS_LATITUDES[track])))
    # Apoapsis points to the Sun at perihelion, which keeps the spacecraft cool.
    return _in_solar_frame(planet, start, period, flat, inclination=np.pi / 2, node=np.pi)


def _any_ellipse(planet: Planet, seconds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At second 0 it meets a mean boundary, on the day side, a flank or the tail, or hovers near it at apoapsis."""
    direction = _direction(rng, 115 if rng.random() < 0.9 else 180)
    x, across = planet.outline(planet.boundaries[rng.integers(len(planet.boundaries))]).T
    reach = planet.radius * np.interp(np.arccos(direction[0]), np.arctan2(across, x), np.hypot(x, across))
    reach = min(reach, 4 * planet.nose_distance)
    near = max(1.03 * planet.radius, planet.nose_distance * rng.uniform(0.1, 0.9))
    far = max(reach * (rng.uniform(0.92, 1.15) if rng.random() < 0.55 else rng.uniform(1.15, 2.2)), 1.05 * near)
    axis, eccentricity = (far + near) / 2, (far - near) / (far + near)
    anomaly = np.arccos(np.clip((1 - reach / axis) / eccentricity, -1, 1)) * rng.choice([-1, 1])
    met = np.array([anomaly - eccentricity * np.sin(anomaly)])
    flat = axis * _on_ellipse(met + _mean_motion(planet, axis) * seconds, eccentricity)
    return _in_plane_of(flat * np.exp(-1j * np.angle(_on_ellipse(met, eccentricity))), direction, rng)


def _circle(planet: Planet, seconds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Like a geostationary one, and on the day side at second 0."""
    radius = GEOSTATIONARY * planet.nose_distance * rng.uniform(0.95, 1.08)
    node, tilt = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(0, 25))
    angle = _mean_motion(planet, radius) * seconds - node + rng.uniform(-1, 1)
    flat = (np.cos(angle) + 1j * np.sin(angle) * np.cos(tilt)) * np.exp(1j * node)
    return radius * np.column_stack([flat.real, flat.imag, np.sin(angle) * np.sin(tilt)])


def _flyby(planet: Planet, seconds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A hyperbola in any plane, closest at second 0. A moon is passed far faster than its escape speed."""
    closest = rng.uniform(max(1.05 * planet.radius, 0.1 * planet.nose_distance), 1.15 * planet.nose_distance)
    eccentricity = rng.uniform(8, 45) if planet.flow else rng.uniform(1.5, 5)
    axis = closest / (eccentricity - 1)
    mean = _mean_motion(planet, axis) * seconds
    anomaly = np.arcsinh(mean / eccentricity)
    for _ in range(8):
        anomaly -= (eccentricity * np.sinh(anomaly) - anomaly - mean) / (eccentricity * np.cosh(anomaly) - 1)
    flat = eccentricity - np.cosh(anomaly) + 1j * np.sqrt(eccentricity**2 - 1) * np.sinh(anomaly)
    return _in_plane_of(axis * flat, _direction(rng, 180), rng)


def _apsides(planet: Planet, track: Track) -> np.ndarray:
    scaled = np.array(_APSIDES[track]) * planet.nose_distance
    return scaled * max(1.05 * planet.radius / scaled[0], 1)


def _mean_motion(planet: Planet, axis: float) -> float:
    return float(np.sqrt(planet.gravity / axis**3))


def _on_ellipse(mean_anomaly: np.ndarray, eccentricity: float) -> np.ndarray:
    """Complex, in semi-major axes, with periapsis on the real axis."""
    anomaly = eccentric_anomaly(mean_anomaly, eccentricity)
    return np.cos(anomaly) - eccentricity + 1j * np.sqrt(1 - eccentricity**2) * np.sin(anomaly)


def _direction(rng: np.random.Generator, farthest: float) -> np.ndarray:
    """Within that many degrees of the x axis."""
    x, turn = rng.uniform(np.cos(np.radians(farthest)), 1), rng.uniform(0, 2 * np.pi)
    return np.array([x, np.sqrt(1 - x * x) * np.cos(turn), np.sqrt(1 - x * x) * np.sin(turn)])


def _in_plane_of(flat: np.ndarray, real_axis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    other = np.cross(real_axis, rng.standard_normal(3))
    return np.outer(flat.real, real_axis) + np.outer(flat.imag, other / np.linalg.norm(other))


def _in_solar_frame(
    planet: Planet, start: int, seconds: int, flat: np.ndarray, inclination: float, node: float
) -> np.ndarray:
    """The plane is fixed among the stars, so in this frame it turns against the planet's motion round the Sun."""
    knots = np.linspace(0, seconds, 25)
    turn = np.interp(np.arange(0, seconds, planet.tick), knots, np.unwrap(np.radians(planet.season(start + knots))))
    equatorial = (flat.real + 1j * flat.imag * np.cos(inclination)) * np.exp(1j * (node - turn))
    return np.column_stack([equatorial.real, equatorial.imag, flat.imag * np.sin(inclination)])
