"""Kepler orbits like MESSENGER's, seen from the MSO frame, which turns with the seasons."""

import numpy as np

from freddie_mercury.geometry import MERCURY, eccentric_anomaly

_INCLINATION = np.radians(82.5)
_PERIAPSIS_ARGUMENT = np.radians(113)  # puts periapsis at 66 degrees north
_PERIAPSIS_ALTITUDE = 300.0  # km


def kepler_orbit(start: int, period: int) -> np.ndarray:
    """MSO position [period, 3] in km, each second from one apoapsis to the next."""
    seconds = np.arange(period)
    axis = (MERCURY.gravity * (period / (2 * np.pi)) ** 2) ** (1 / 3)
    eccentricity = 1 - (MERCURY.radius + _PERIAPSIS_ALTITUDE) / axis
    anomaly = eccentric_anomaly(2 * np.pi * seconds / period - np.pi, eccentricity)
    in_plane = np.cos(anomaly) - eccentricity + 1j * np.sqrt(1 - eccentricity**2) * np.sin(anomaly)
    in_plane *= axis * np.exp(1j * _PERIAPSIS_ARGUMENT)
    # The plane is fixed among the stars, so in MSO it turns against Mercury's motion round the Sun.
    knots = np.linspace(0, period, 25)
    turn = np.interp(seconds, knots, np.unwrap(np.radians(MERCURY.season(start + knots))))
    equatorial = (in_plane.real + 1j * in_plane.imag * np.cos(_INCLINATION)) * np.exp(1j * (np.pi / 2 - turn))
    return np.column_stack([equatorial.real, equatorial.imag, in_plane.imag * np.sin(_INCLINATION)])
