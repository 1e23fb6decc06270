"""Frames that hang on a planet's spin or dipole. Each function gives `Frame.axes`: a [3, 3] matrix for each time."""

import numpy as np

from freddie_core.contracts import Planet

_J2000, _DAY = 946_728_000, 86_400
_OBLIQUITY = np.radians(23.4393)
_EQUATOR_TO_ECLIPTIC = np.array(
    [[1, 0, 0], [0, np.cos(_OBLIQUITY), np.sin(_OBLIQUITY)], [0, -np.sin(_OBLIQUITY), np.cos(_OBLIQUITY)]]
)
_SUNWARD = np.array([1.0, 0.0, 0.0])

# The year, and g11, h11 and g10 of the International Geomagnetic Reference Field; 2030 is its forecast.
_IGRF = np.array(
    [
        [1970, -2068, 5737, -30220],
        [1980, -1956, 5604, -29992],
        [1990, -1848, 5406, -29775],
        [2000, -1728, 5186, -29619],
        [2010, -1586, 4944, -29497],
        [2020, -1451, 4653, -29403],
        [2030, -1360, 4438, -29287],
    ]
)
# The IAU's north poles, as right ascension and declination, and Jupiter's System III meridian with its daily motion.
_JUPITER_POLE, _SATURN_POLE = (268.057, 64.495), (40.589, 83.537)
_SYSTEM_III = (284.95, 870.536)
_JUPITER_DIPOLE = (163.39, 79.69)  # east longitude and latitude in System III, of the model JRM09
_CLOCK_LEAD = 66  # seconds by which the IAU's clock is ahead of UTC, within 0.1 degrees of Jupiter's spin since 1985


def _direction(longitude: float | np.ndarray, latitude: float) -> np.ndarray:
    east, north = np.broadcast_arrays(np.radians(longitude), np.radians(latitude))
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _about_z(degrees: np.ndarray) -> np.ndarray:
    """Turns vectors anticlockwise."""
    return np.stack([_direction(degrees, 0), _direction(degrees + 90, 0), _direction(0 * degrees, 90)], axis=-1)


def _sun_first(axis: np.ndarray) -> np.ndarray:
    """Out of the frame with x towards the Sun, and `axis` in its x-z plane."""
    y = _unit(np.cross(axis, _SUNWARD))
    return np.stack([np.broadcast_to(_SUNWARD, y.shape), y, np.cross(_SUNWARD, y)], axis=-1)


def _axis_first(axis: np.ndarray) -> np.ndarray:
    """Out of the frame with z along `axis`, and the Sun in its x-z plane."""
    y = _unit(np.cross(axis, _SUNWARD))
    return np.stack([np.cross(y, axis), y, axis], axis=-1)


def _earth_dipole(time: np.ndarray) -> np.ndarray:
    """Its northern end in GSE, by way of sidereal time and the Sun's longitude, both from the equinox of date."""
    days = (time - _J2000) / _DAY
    fixed = -_unit(np.column_stack([np.interp(2000 + days / 365.25, _IGRF[:, 0], term) for term in _IGRF.T[1:]]))
    anomaly = np.radians(357.528 + 0.9856003 * days)
    sun = 280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    to_gse = _about_z(-sun) @ _EQUATOR_TO_ECLIPTIC @ _about_z(280.46062 + 360.98564737 * days)
    return np.einsum("nij,nj->ni", to_gse, fixed)


def from_gsm(_earth: Planet, time: np.ndarray) -> np.ndarray:
    return _sun_first(_earth_dipole(time))


def from_sm(_earth: Planet, time: np.ndarray) -> np.ndarray:
    return _axis_first(_earth_dipole(time))


def from_system_iii(jupiter: Planet, time: np.ndarray) -> np.ndarray:
    """The right-handed one, whose longitudes run east."""
    pole, node = _direction(*_JUPITER_POLE), _direction(_JUPITER_POLE[0] + 90, 0)
    meridian = _SYSTEM_III[0] + _SYSTEM_III[1] * (time + _CLOCK_LEAD - _J2000) / _DAY
    to_ecliptic = _EQUATOR_TO_ECLIPTIC @ np.column_stack([node, np.cross(pole, node), pole])
    return jupiter.from_ecliptic(time) @ to_ecliptic @ _about_z(meridian)


def from_jsm(jupiter: Planet, time: np.ndarray) -> np.ndarray:
    return _sun_first(from_system_iii(jupiter, time) @ _direction(*_JUPITER_DIPOLE))


def from_jss(jupiter: Planet, time: np.ndarray) -> np.ndarray:
    return _axis_first(from_system_iii(jupiter, time)[:, :, 2])


def _saturn_pole(saturn: Planet, time: np.ndarray) -> np.ndarray:
    """In KSO. Saturn's dipole lies along it."""
    return saturn.from_ecliptic(time) @ _EQUATOR_TO_ECLIPTIC @ _direction(*_SATURN_POLE)


def from_kso(saturn: Planet, time: np.ndarray) -> np.ndarray:
    """Into KSM."""
    return _sun_first(_saturn_pole(saturn, time)).transpose(0, 2, 1)


def from_ksmag(saturn: Planet, time: np.ndarray) -> np.ndarray:
    """Into KSM."""
    return from_kso(saturn, time) @ _axis_first(_saturn_pole(saturn, time))
