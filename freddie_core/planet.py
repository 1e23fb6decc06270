"""A planet is a few numbers. The formulas that all planets share are here, and take times in seconds since 1970."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from freddie_core.clock import iso
from freddie_core.errors import InputError
from freddie_core.regions import BOUNDARIES, Region

SOLAR_WIND_SPEED = 400.0  # km/s
J2000 = 946_728_000
_FEWEST_TICKS = 512  # in which a model can tell one side of a boundary from the other
_MOST_TICKS_A_SAMPLE = 64
_FINEST_TICK = 1 / 8  # seconds; it is still a whole number of milliseconds


@dataclass(frozen=True, kw_only=True)
class SolarOrbit:
    """The planet's own, as a Kepler ellipse."""

    semi_major_axis: float  # AU
    eccentricity: float
    days: float
    mean_anomaly: float  # degrees, at J2000
    speed: float  # km/s, at the semi-major axis
    inclination: float = 0.0  # degrees, against the ecliptic of J2000; only frames need this and the next two
    node: float = 0.0  # the longitude of the ascending one
    perihelion: float = 0.0  # its longitude


@dataclass(frozen=True, kw_only=True)
class Flow:
    """The plasma that meets a moon, in place of the solar wind."""

    name: str
    speed: float  # km/s
    density: float  # ions per cm^3
    source: float  # degrees about z, from the x axis to where it comes from
    field: tuple[float, float, float]  # the mean direction of the field that it carries


@dataclass(frozen=True, kw_only=True)
class Dipole:
    """It lies along z. A positive `moment` points south, so that the field at the equator points north."""

    moment: float  # nT at the magnetic equator, one radius out
    offset: float = 0.0  # km north of the planet's centre
    tilt: float = 0.0  # the most degrees by which the real one strays from z
    wobble: float = 0.0  # those of them that come and go with the planet's spin
    spin: float = 0.0  # seconds; 0 if it is too slow to matter


@dataclass(frozen=True, kw_only=True)
class Magnetopause:
    """r = standoff (2 / (1 + cos t)) ** flaring, in radii. Without a dipole, it is the induced boundary."""

    standoff: float
    flaring: float = 0.5
    name: str = "magnetopause"
    source: str = ""

    def standoff_through(self, x: np.ndarray, across: np.ndarray) -> np.ndarray:
        distance = np.hypot(x, across)
        return distance * ((1 + x / distance) / 2) ** self.flaring

    def outline(self, angle: np.ndarray) -> np.ndarray:
        distance = self.standoff * (2 / (1 + np.cos(angle))) ** self.flaring
        return np.column_stack([distance * np.cos(angle), distance * np.sin(angle)])


@dataclass(frozen=True, kw_only=True)
class BowShock:
    """A conic about a `focus` on the x axis, with its nose at `standoff`; both in radii."""

    standoff: float
    eccentricity: float
    focus: float = 0.0
    name: str = "bow shock"
    source: str = ""

    @property
    def latus(self) -> float:
        return (self.standoff - self.focus) * (1 + self.eccentricity)

    def standoff_through(self, x: np.ndarray, across: np.ndarray) -> np.ndarray:
        latus = np.hypot(x - self.focus, across) + self.eccentricity * (x - self.focus)
        return self.focus + latus / (1 + self.eccentricity)

    def outline(self, angle: np.ndarray) -> np.ndarray:
        angle = angle[1 + self.eccentricity * np.cos(angle) > 0]
        distance = self.latus / (1 + self.eccentricity * np.cos(angle))
        return np.column_stack([self.focus + distance * np.cos(angle), distance * np.sin(angle)])


@dataclass(frozen=True, kw_only=True)
class Frame:
    """Coordinates that can be converted to the planet's own. Files and users may give any of its `names`."""

    names: tuple[str, ...]
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # km, in the planet's own frame
    axes: Callable[[Planet, np.ndarray], np.ndarray] | None = None
    """For each time, the [3, 3] matrix that turns a vector into the planet's own axes; None if they are the same."""


@dataclass(frozen=True, kw_only=True)
class FrameName:
    """How files name a frame, whether or not any planet converts it."""

    name: str
    spelled_out: str = ""
    """Its name in words, or how that begins."""
    within_words: bool = False
    """Whether it is distinct enough to be known with other letters around it."""
    in_prose: bool = True
    """False if it may be an ordinary word in a description."""


@dataclass(frozen=True, kw_only=True)
class Planet:
    """`frame` names its own coordinates, with z north and, unless it has a `flow` of its own, x towards the Sun.

    Models see lengths in magnetopause stand-offs, and time in ticks. Choose the `tick` so that a spacecraft takes some
    thousands of them through the magnetosheath. Without a shock, all outside the magnetopause has the code MSh.
    """

    name: str
    summary: str = ""
    frame: str
    radius: float  # km
    gravity: float  # GM, km^3/s^2
    orbit: SolarOrbit
    magnetopause: Magnetopause
    bow_shock: BowShock | None = None
    flow: Flow | None = None
    dipole: Dipole | None = None
    field_scale: float  # nT; the usual field upstream
    strongest_field: float  # nT; anything above is an artefact
    tick: float = 1  # seconds: an int, or 1/2, 1/4 or 1/8
    frames: tuple[Frame, ...] = ()
    default: bool = False

    def __post_init__(self) -> None:
        whole = isinstance(self.tick, int) and self.tick >= 1
        if not whole and not (_FINEST_TICK <= self.tick < 1 and np.log2(self.tick).is_integer()):
            raise ValueError("the tick must be a whole number of seconds, or 1/2, 1/4 or 1/8")
        if min(self.radius, self.gravity, self.field_scale, self.strongest_field, self.magnetopause.standoff) <= 0:
            raise ValueError("the radius, gravity, fields and stand-off must be above 0")

    @property
    def title(self) -> str:
        return self.name.title()

    @property
    def year(self) -> float:
        """In seconds."""
        return self.orbit.days * 86_400

    @property
    def nose_distance(self) -> float:
        """The magnetopause's mean stand-off, in km."""
        return self.magnetopause.standoff * self.radius

    @property
    def centre(self) -> np.ndarray:
        """Km; the point that the boundaries are centred on."""
        return np.array([0, 0, self.dipole.offset if self.dipole else 0.0])

    @property
    def boundaries(self) -> tuple[Region, ...]:
        """Those that it has, from outside in."""
        return BOUNDARIES if self.bow_shock else (Region.MP,)

    @property
    def regions(self) -> tuple[Region, ...]:
        """Those that it has, boundaries included, from outside in."""
        return tuple(region for region in Region if self.bow_shock or region >= Region.MSh)

    @property
    def flow_speed(self) -> float:
        """Km/s, upstream."""
        return self.flow.speed if self.flow else SOLAR_WIND_SPEED

    def name_of(self, region: Region) -> str:
        """What a region or a boundary is called here."""
        upstream = self.flow.name if self.flow else "solar wind"
        return {
            Region.IMF: upstream,
            Region.SK: self.bow_shock.name if self.bow_shock else BowShock.name,
            Region.MSh: "magnetosheath" if self.bow_shock else upstream,
            Region.MP: self.magnetopause.name,
            Region.MSp: "magnetosphere" if self.dipole else "induced magnetosphere",
        }[region]

    def with_tick(self, seconds: float) -> Planet:
        """The same planet on another time scale."""
        return replace(self, tick=int(seconds) if seconds == int(seconds) else seconds)

    def paced(self, cadence: float, duration: float) -> Planet:
        """On the time scale for measurements of that cadence and total duration, both in seconds.

        That is its own, unless they would fill too few ticks and resolve finer ones, or lie too many ticks apart.
        """
        tick = self.tick
        while duration < _FEWEST_TICKS * tick and (finer := _finer(tick)) >= max(0.99 * cadence, _FINEST_TICK):
            tick = finer
        while cadence > _MOST_TICKS_A_SAMPLE * tick:
            tick *= 2
        return self.with_tick(tick)

    def iso(self, tick: float) -> str:
        """The time at which a tick begins."""
        return iso(tick * self.tick)

    def boundary(self, boundary: Region) -> Magnetopause | BowShock:
        shape = self.magnetopause if boundary == Region.MP else self.bow_shock
        if shape is None:
            raise InputError(f"{self.title} has no bow shock")
        return shape

    def sun_distance(self, time: np.ndarray) -> np.ndarray:
        """In semi-major axes."""
        return 1 - self.orbit.eccentricity * np.cos(self._anomaly(time))

    def season(self, time: np.ndarray) -> np.ndarray:
        """Degrees past perihelion."""
        half, eccentricity = self._anomaly(time) / 2, self.orbit.eccentricity
        true = 2 * np.arctan2(np.sqrt(1 + eccentricity) * np.sin(half), np.sqrt(1 - eccentricity) * np.cos(half))
        return np.degrees(true) % 360

    def aberration(self, time: np.ndarray) -> np.ndarray:
        """Radians about z that turn the flow into -x."""
        if self.flow:
            return np.full(np.shape(time), -np.radians(self.flow.source))
        return np.arctan(self.orbit.speed * np.sqrt(2 / self.sun_distance(time) - 1) / SOLAR_WIND_SPEED)

    def aberrated(self, time: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """[n, 3], turned so that the flow is along -x."""
        angle, (x, y, z) = self.aberration(time), vectors.T
        return np.column_stack([x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle), z])

    def cylindrical(self, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """[n, 2]: radii along and from the axis that the mean boundaries are symmetric about."""
        x, y, z = self.aberrated(time, position - self.centre).T
        return np.column_stack([x, np.hypot(y, z)]) / self.radius

    def standoff(self, boundary: Region, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The nose distance, in radii, of the mean boundary scaled to pass through each position."""
        return self.boundary(boundary).standoff_through(*self.cylindrical(time, position).T)

    def outline(self, boundary: Region) -> np.ndarray:
        """[n, 2]: the mean boundary in `cylindrical` coordinates."""
        return self.boundary(boundary).outline(np.linspace(0, 2.8, 400))

    def internal_field(self, position: np.ndarray) -> np.ndarray:
        """[n, 3] nT at [n, 3] km."""
        place = (position - self.centre) / self.radius
        distance = np.linalg.norm(place, axis=1, keepdims=True)
        moment = self.dipole.moment if self.dipole else 0.0
        return moment * ([0, 0, 1] - 3 * place[:, 2:] * place / distance**2) / distance**3

    def from_ecliptic(self, time: np.ndarray) -> np.ndarray:
        """[n, 3, 3], whose rows point to the Sun, against the motion and north of the orbit, in ECLIPJ2000."""
        tilt, node, perihelion = np.radians([self.orbit.inclination, self.orbit.node, self.orbit.perihelion])
        north = np.array([np.sin(tilt) * np.sin(node), -np.sin(tilt) * np.cos(node), np.cos(tilt)])
        to_node = np.array([np.cos(node), np.sin(node), 0])
        past_node = (perihelion - node + np.radians(self.season(time)))[:, None]
        sunward = -(np.cos(past_node) * to_node + np.sin(past_node) * np.cross(north, to_node))
        return np.stack([sunward, np.cross(north, sunward), np.broadcast_to(north, sunward.shape)], axis=1)

    def _anomaly(self, time: np.ndarray) -> np.ndarray:
        mean = np.radians(self.orbit.mean_anomaly) + 2 * np.pi * (time - J2000) / self.year
        return eccentric_anomaly(mean, self.orbit.eccentricity)


def _finer(tick: float) -> float:
    return tick // 2 if tick >= 2 else tick / 2


def eccentric_anomaly(mean: np.ndarray, eccentricity: float) -> np.ndarray:
    """Solves Kepler's equation."""
    anomaly = mean + 0.85 * eccentricity * np.sign(np.sin(mean))
    for _ in range(4 if eccentricity < 0.3 else 8):
        anomaly = anomaly - (anomaly - eccentricity * np.sin(anomaly) - mean) / (1 - eccentricity * np.cos(anomaly))
    return anomaly
