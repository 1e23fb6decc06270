"""Mercury's orbit, its dipole, and the mean boundaries of Winslow et al. (2013)."""

import numpy as np

from freddie_core.contracts import Region

RADIUS = 2_439.7  # km
DIPOLE_OFFSET = 479.0  # km north of the centre
DIPOLE_MOMENT = 190.0  # nT at the magnetic equator, one radius out; it points south
MAGNETOPAUSE_NOSE = 1.45  # radii
SHOCK_FOCUS, SHOCK_ECCENTRICITY, SHOCK_PARAMETER = 0.5, 1.04, 2.75
SHOCK_LATUS = SHOCK_PARAMETER * SHOCK_ECCENTRICITY

_ECCENTRICITY = 0.20563
_YEAR = 87.969257 * 86_400
_J2000, _MEAN_ANOMALY_AT_J2000 = 946_728_000, np.radians(174.7948)
_MEAN_SPEED, _WIND_SPEED = 47.87, 400.0  # km/s


def eccentric_anomaly(mean: np.ndarray, eccentricity: float) -> np.ndarray:
    anomaly = mean + 0.85 * eccentricity * np.sign(np.sin(mean))
    for _ in range(4 if eccentricity < 0.3 else 8):
        anomaly = anomaly - (anomaly - eccentricity * np.sin(anomaly) - mean) / (1 - eccentricity * np.cos(anomaly))
    return anomaly


def _anomaly(time: np.ndarray) -> np.ndarray:
    return eccentric_anomaly(_MEAN_ANOMALY_AT_J2000 + 2 * np.pi * (time - _J2000) / _YEAR, _ECCENTRICITY)


def sun_distance(time: np.ndarray) -> np.ndarray:
    """In units of Mercury's semi-major axis."""
    return 1 - _ECCENTRICITY * np.cos(_anomaly(time))


class Mercury:
    name = "mercury"
    radius = RADIUS
    gravity = 22_031.87
    year = _YEAR
    # The field reaches about 750 nT at the lowest passes; the weaker calibration signal is about 1,050.
    strongest_field = 900.0

    def season(self, time: np.ndarray) -> np.ndarray:
        half = _anomaly(time) / 2
        true = 2 * np.arctan2(np.sqrt(1 + _ECCENTRICITY) * np.sin(half), np.sqrt(1 - _ECCENTRICITY) * np.cos(half))
        return np.degrees(true) % 360

    def aberration(self, time: np.ndarray) -> np.ndarray:
        return np.arctan(_MEAN_SPEED * np.sqrt(2 / sun_distance(time) - 1) / _WIND_SPEED)

    def internal_field(self, position: np.ndarray) -> np.ndarray:
        place = (position - [0, 0, DIPOLE_OFFSET]) / RADIUS
        distance = np.linalg.norm(place, axis=1, keepdims=True)
        return DIPOLE_MOMENT * ([0, 0, 1] - 3 * place[:, 2:] * place / distance**2) / distance**3

    def cylindrical(self, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        angle, (x, y, z) = self.aberration(time), position.T
        across = np.hypot(x * np.sin(angle) + y * np.cos(angle), z - DIPOLE_OFFSET)
        return np.column_stack([x * np.cos(angle) - y * np.sin(angle), across]) / RADIUS

    def standoff(self, boundary: Region, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        x, across = self.cylindrical(time, position).T
        if boundary == Region.MP:
            distance = np.hypot(x, across)
            return np.sqrt(distance * (distance + x) / 2)
        latus = np.hypot(x - SHOCK_FOCUS, across) + SHOCK_ECCENTRICITY * (x - SHOCK_FOCUS)
        return SHOCK_FOCUS + latus / (1 + SHOCK_ECCENTRICITY)

    def outline(self, boundary: Region) -> np.ndarray:
        angle = np.linspace(0, 2.8, 400)
        if boundary == Region.MP:
            focus, distance = 0.0, MAGNETOPAUSE_NOSE * np.sqrt(2 / (1 + np.cos(angle)))
        else:
            focus, distance = SHOCK_FOCUS, SHOCK_LATUS / (1 + SHOCK_ECCENTRICITY * np.cos(angle))
        return np.column_stack([focus + distance * np.cos(angle), distance * np.sin(angle)])


MERCURY = Mercury()
