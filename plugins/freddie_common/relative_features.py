"""Inputs that mean the same at every body, and of which only the field's own must be there.

None has a unit. A track and its mirror image, north to south or dawn to dusk, give the same numbers. Those of the field
alone need no frame either; all that do need one are missing where the position is.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import Feature, Planet, Windows

# Model files hold weights for these numbers, so they can never change.
_NEAR, _AROUND, _FAR = 32, 256, 2_048  # ticks to either side, that a step is compared with
_BEFORE_AND_AFTER = (128, 1_024)  # ticks
_LAGS = (8, 32)  # ticks to either side, over which the field's change is taken
_WEAKEST = 0.04  # of the planet's field scale
_WIND_DENSITY, _WIND_SPEED = 6.0, 400.0  # ions per cm^3 at 1 AU, and km/s


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return torch.addcmul(torch.addcmul(a[:, :1] * b[:, :1], a[:, 1:2], b[:, 1:2]), a[:, 2:], b[:, 2:])


def _length(vectors: Tensor) -> Tensor:
    return _dot(vectors, vectors).sqrt_()


def _log(values: Tensor, floor: float = 0) -> Tensor:
    """Of the values plus a floor. Torch's plain `log` is several times slower where they are missing."""
    return (values + (floor - 1)).log1p_()


def _soft(values: Tensor) -> Tensor:
    """Linear near zero and logarithmic far from it, like asinh, which takes ten times as long."""
    return values.abs().log1p_().copysign_(values)


def _thinning(planet: Planet) -> float:
    """How many times thinner than the solar wind at 1 AU the plasma is that flows past it."""
    return 1 if planet.flow else planet.orbit.semi_major_axis**2


class _RunningMeans:
    """Of [batch, channels, steps], over the steps at which the first channel is known."""

    def __init__(self, values: Tensor, step: int, reach: int) -> None:
        self._step, self._steps = step, values.shape[2]
        self._room = min(reach // step, self._steps) + 1
        counted = torch.cat([values, values[:, :1] * 0 + 1], 1).nan_to_num_(0, 0, 0)
        self._sums = functional.pad(counted, (self._room, self._room)).cumsum(2)

    def over(self, before: int, after: int, channels: slice) -> Tensor:
        """From so many ticks before each step to so many after it."""
        first = self._room - 1 - min(before // self._step, self._steps)
        last = self._room + min(after // self._step, self._steps)
        sums, counts = (
            part[:, :, last : last + self._steps] - part[:, :, first : first + self._steps]
            for part in (self._sums[:, channels], self._sums[:, -1:])
        )
        return sums.div_(counts)


class _Relative:
    """Quantities of one batch, each computed at most once. All are [batch, channels, steps]."""

    def __init__(self, windows: Windows) -> None:
        # Without the batch's shared room, which holds this object: a cycle would keep both in memory.
        self._windows = replace(windows)
        assert windows.planet
        self._planet, self._step = windows.planet, windows.step
        self._floor = _WEAKEST * self._planet.field_scale

    @cached_property
    def _strength_each_tick(self) -> Tensor:
        return _length(self._windows.field)

    @cached_property
    def _field(self) -> Tensor:
        return self._windows.per_step(self._windows.field)

    @cached_property
    def _strength(self) -> Tensor:
        return self._windows.per_step(self._strength_each_tick) + self._floor

    @cached_property
    def _log_strength(self) -> Tensor:
        return _log(self._strength / self._planet.field_scale)

    @cached_property
    def _direction(self) -> Tensor:
        return self._field / (_length(self._field) + self._floor / 8)

    def _relative_change(self, change: Tensor, least: float) -> Tensor:
        """From the size of the change into each tick but the first."""
        mean = self._windows.per_step(torch.cat([change[:, :, :1], change], 2))
        return _log(mean / self._strength, least)

    @cached_property
    def _roughness(self) -> Tensor:
        return self._relative_change(_length(self._windows.field.diff()), 1e-3)

    def strength(self) -> list[Tensor]:
        return [self._log_strength]

    def texture(self) -> list[Tensor]:
        return [self._roughness, self._relative_change(self._strength_each_tick.diff().abs_(), 5e-4)]

    def swings(self) -> list[Tensor]:
        each, steps = self._strength_each_tick.unflatten(2, (-1, self._step)), self._field.shape[2]
        parts = [_soft(10 * _log((one + self._floor) / self._strength)) for one in (each.amax(3), each.amin(3))]
        for lag in (max(ticks // self._step, 1) for ticks in _LAGS):
            padded = functional.pad(self._field, (lag, lag), mode="replicate")
            parts.append(_log(_length(padded[:, :, 2 * lag :] - padded[:, :, :steps]) / self._strength, 3e-3))
        return parts

    def surroundings(self) -> list[Tensor]:
        local = torch.cat([self._roughness, self._log_strength, self._direction], 1) + 0 * self._roughness
        means, sizes, direction = _RunningMeans(local, self._step, _FAR), slice(0, 2), slice(2, 5)
        parts = [_soft(4 * (local[:, sizes] - means.over(reach, reach, sizes))) for reach in (_NEAR, _AROUND, _FAR)]
        spans = [(_NEAR, _NEAR), *(span for reach in _BEFORE_AND_AFTER for span in ((reach, 0), (0, reach)))]
        return parts + [_log(_length(local[:, direction] - means.over(*span, direction)), 0.02) for span in spans]

    def _along_the_flow(self, vectors: Tensor) -> Tensor:
        angle = self._windows.tensor(self._planet.aberration(self._windows.time))[:, None, None]
        cos, sin, (x, y, z) = angle.cos(), angle.sin(), vectors.split(1, 1)
        return torch.cat([x * cos - y * sin, x * sin + y * cos, z], 1)

    @cached_property
    def _place(self) -> Tensor:
        """In stand-offs of the magnetopause."""
        position = self._windows.position[:, :, self._step // 2 :: self._step]
        centred = position - self._windows.tensor(self._planet.centre[:, None])
        return self._along_the_flow(centred / self._planet.nose_distance)

    @cached_property
    def _distance(self) -> Tensor:
        return _length(self._place)

    @cached_property
    def _outward(self) -> Tensor:
        return self._place / self._distance

    @cached_property
    def _from_focus(self) -> Tensor:
        shock = self._planet.bow_shock
        focus = shock.focus / self._planet.magnetopause.standoff if shock else 0
        return self._place - self._windows.tensor([[focus], [0], [0]])

    def place(self) -> list[Tensor]:
        planet, log_distance, sunward = self._planet, _log(self._distance), self._outward[:, :1]
        to_magnetopause = log_distance + planet.magnetopause.flaring * _log((1 + sunward) / 2, 1e-3)
        if shock := planet.bow_shock:
            latus = _length(self._from_focus) + shock.eccentricity * self._from_focus[:, :1]
            to_shock = _log((latus * (planet.magnetopause.standoff / shock.latus)).clamp_(min=0.05))
        else:
            to_shock = 0 * log_distance - 1
        # A flyby reaches beyond these limits, and should look like the far solar wind.
        distances = [_soft(4 * part.clamp(-2, 2)) for part in (log_distance, to_magnetopause, to_shock)]
        return [*distances, sunward, self._outward[:, 2:].abs()]

    def bearing(self) -> list[Tensor]:
        dipole, outward = self._planet.dipole, self._outward
        # Turning every field round changes no boundary, so all dipoles may point as Mercury's and Earth's do.
        sign = -1 if dipole and dipole.moment < 0 else 1
        direction = self._along_the_flow(self._direction) * (0 * self._distance + sign)
        sunward = self._windows.tensor([[1], [0], [0]])
        eccentricity = self._planet.bow_shock.eccentricity if self._planet.bow_shock else 0
        # The magnetopause's is that of a paraboloid, which is near enough for any flaring.
        normals = (self._from_focus / _length(self._from_focus) + eccentricity * sunward, outward + sunward)
        parts = [direction[:, :1].abs(), *(_dot(direction, one).abs_() / (_length(one) + 1e-3) for one in normals)]
        if not dipole:
            return parts + [torch.full_like(self._distance, torch.nan)] * 5
        shape = self._windows.tensor([[0], [0], [1]]) - 3 * outward[:, 2:] * outward
        size, radii = _length(shape), self._distance * self._planet.magnetopause.standoff
        own = abs(dipole.moment) * size / (radii * radii * radii) + 0.7 * self._planet.field_scale
        agreement = _dot(direction, shape) / size
        lobe = direction[:, :1] * (3 * self._place[:, 2:]).clamp_(-1, 1)
        against_own = _soft(2 * _log(self._strength / own))
        return [*parts, direction[:, 2:], lobe, agreement, _log(1 - agreement, 0.02), against_own]

    def season(self) -> list[Tensor]:
        distance = self._windows.tensor(self._planet.sun_distance(self._windows.time))
        return [(distance[:, None, None] - 1) * (0 if self._planet.flow else 7) + 0 * self._distance]

    def lacking(self) -> list[Tensor]:
        none = torch.zeros_like(self._strength)
        absent = (none + (part is None) for part in (self._planet.bow_shock, self._planet.dipole))
        return [self._strength.isnan().to(none.dtype), self._distance.isnan().to(none.dtype), *absent]

    def sampling(self) -> list[Tensor]:
        return [self._windows.cadence[:, :, :: self._step].log() / 2 + 0 * self._strength]

    def moments(self) -> list[Tensor]:
        return [*self._moment("density"), *self._moment("speed")]

    def _moment(self, name: str) -> list[Tensor]:
        if name not in self._windows.channels:
            return [torch.full_like(self._strength, torch.nan)] * 4
        measured = self._windows.per_step(self._windows.channel(name)).clamp(min=0)
        if name == "density":
            level = _log(measured * (_thinning(self._planet) / _WIND_DENSITY), 3e-3) / 2
        else:
            level = _log(measured / _WIND_SPEED, 0.1) * 1.5 + 1
        means = _RunningMeans(level, self._step, _FAR)
        excess = [_soft(4 * (level - means.over(reach, reach, slice(0, 1)))) for reach in (_AROUND, _FAR)]
        return [0 * level + 1, level, *excess]


def _feature(
    name: str, summary: str, channels: int, parts: Callable[[_Relative], list[Tensor]], **more: Any
) -> Feature:
    def compute(windows: Windows) -> Tensor:
        if __name__ not in windows.shared:
            windows.shared[__name__] = _Relative(windows)
        return torch.cat(parts(windows.shared[__name__]), 1)

    return Feature(name=name, summary=summary, channels=channels, compute=compute, **more)


RELATIVE_FEATURES = (
    _feature("strength", "The field's strength against the planet's usual wind", 1, _Relative.strength),
    # Archive data is up to twice as rough as interpolated data, and a model must not care.
    _feature("texture", "Relative changes of the field from tick to tick", 2, _Relative.texture, jitter=(-0.1, 0.4)),
    _feature("swings", "Relative changes of the field within and between steps", 4, _Relative.swings),
    _feature("surroundings", "Strength, texture and direction against those around", 11, _Relative.surroundings),
    _feature("place", "The position against the mean boundaries", 5, _Relative.place),
    _feature("bearing", "The field against the flow, the boundaries and the dipole", 8, _Relative.bearing),
    # Known exactly, it would tell the training orbits apart, and so let a model learn their labels by heart.
    _feature("season", "The distance from the Sun", 1, _Relative.season, scaled=False, jitter=(-1.0, 1.0)),
    _feature(
        "moments",
        "Ion density and speed, where they were measured",
        8,
        _Relative.moments,
        scaled=False,
        wants=("density", "speed"),
    ),
    _feature("sampling", "How far apart the real samples are", 1, _Relative.sampling, scaled=False, wants=("cadence",)),
    _feature("lacking", "Whether field, position, shock or dipole is absent", 4, _Relative.lacking, scaled=False),
)
