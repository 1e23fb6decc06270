"""Inputs that need a position and a frame: what was measured, and what the planet's geometry makes of it.

Derived vectors are in aberrated coordinates centred on the dipole. Every planet is scaled to one size and one field,
so that a model can serve at another.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import BowShock, Feature, Windows

_BACKGROUNDS = (64, 512)  # ticks that each step is compared with
# What every planet is scaled to. Model files hold weights for these numbers, so they can never change.
_STANDOFF, _NOSE_DISTANCE, _WIND_FIELD = 1.45, 1.45 * 2_439.7, 22.0


def _length(vectors: Tensor) -> Tensor:
    return (vectors * vectors).sum(1, keepdim=True).sqrt()


def _unit(vectors: Tensor, softening: float) -> Tensor:
    return vectors / (_length(vectors) + softening)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)


def _change(values: Tensor) -> Tensor:
    return functional.pad(values[:, :, 1:] - values[:, :, :-1], (1, 0), mode="replicate")


class _Derived:
    """Quantities of one batch, each computed at most once. All are [batch, channels, steps]."""

    def __init__(self, windows: Windows) -> None:
        # Without the batch's shared room, which holds this object: a cycle would keep both in memory.
        self._windows = replace(windows)
        assert windows.planet
        self._planet = planet = windows.planet
        # A body with no shock is read as if one stood far off.
        self._shock = planet.bow_shock or BowShock(standoff=100 * planet.magnetopause.standoff, eccentricity=1)
        self._radius = _STANDOFF / planet.magnetopause.standoff  # the planet's, once scaled
        self._gain = _WIND_FIELD / planet.field_scale
        self._measured_field = windows.field if self._gain == 1 else windows.field * self._gain

    def _aberrated(self, vectors: Tensor) -> Tensor:
        angle = self._windows.tensor(self._planet.aberration(self._windows.time))[:, None]
        x, y, z = self._windows.per_step(vectors).unbind(1)
        return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos(), z], 1)

    @cached_property
    def _place(self) -> Tensor:
        place = self._aberrated(self._windows.position)
        return (place - self._windows.tensor(self._planet.centre[:, None])) / (self._planet.radius / self._radius)

    @cached_property
    def _distance(self) -> Tensor:
        return _length(self._place)

    @cached_property
    def _from_focus(self) -> Tensor:
        return self._place - self._windows.tensor([[self._shock.focus * self._radius], [0], [0]])

    @cached_property
    def _field(self) -> Tensor:
        return self._aberrated(self._measured_field)

    @cached_property
    def _direction(self) -> Tensor:
        return _unit(self._field, 0.1)

    @cached_property
    def _strength_each_tick(self) -> Tensor:
        return _length(self._measured_field)

    @cached_property
    def _log_strength(self) -> Tensor:
        return torch.log(self._windows.per_step(self._strength_each_tick) + 1)

    @cached_property
    def _log_change(self) -> Tensor:
        return torch.log(self._windows.per_step(_length(_change(self._measured_field))) + 0.05)

    def position(self) -> list[Tensor]:
        return [self._windows.per_step(self._windows.position) * (_NOSE_DISTANCE / self._planet.nose_distance)]

    def field(self) -> list[Tensor]:
        return [self._windows.per_step(self._measured_field)]

    def spread(self) -> list[Tensor]:
        return [self._windows.per_step(self._windows.spread) * self._gain]

    def field_shape(self) -> list[Tensor]:
        return [self._direction, self._log_strength, torch.asinh(self._field / 30)]

    def roughness(self) -> list[Tensor]:
        compression = self._windows.per_step(_change(self._strength_each_tick).abs())
        return [self._log_change, torch.log(compression + 0.03), self._log_change - self._log_strength]

    def extremes(self) -> list[Tensor]:
        steps = self._strength_each_tick.unflatten(2, (-1, self._windows.step))
        return [torch.log(extreme + 1) - self._log_strength for extreme in (steps.amax(3), steps.amin(3))]

    def contrast(self) -> list[Tensor]:
        local = torch.cat([self._log_strength, self._log_change, self._direction], 1)
        known = torch.isfinite(local[:, 1:2])
        counted = torch.cat([torch.where(known, local, 0), known.to(local.dtype)], 1)
        parts = []
        for ticks in _BACKGROUNDS:
            half = max(ticks // self._windows.step // 2, 1)
            sums = functional.pad(counted, (half + 1, half)).cumsum(2)
            sums = sums[:, :, 2 * half + 1 :] - sums[:, :, : -2 * half - 1]
            excess = local - sums[:, :5] / sums[:, 5:].clamp(min=1)
            parts += [
                torch.asinh(5 * excess[:, :1]),
                excess[:, 1:2],
                torch.log(_length(excess[:, 2:]) + 0.03),
            ]
        return parts

    def location(self) -> list[Tensor]:
        shock = self._shock
        to_magnetopause = torch.log(self._distance / _STANDOFF) + self._planet.magnetopause.flaring * torch.log(
            (1 + self._place[:, :1] / self._distance) / 2 + 1e-3
        )
        latus = _length(self._from_focus) + shock.eccentricity * self._from_focus[:, :1]
        to_shock = torch.log((latus / (shock.latus * self._radius)).clamp(min=0.05))
        # No orbit reaches beyond these limits; a flyby does, and should look like the far solar wind.
        parts = [self._place, torch.log(self._distance), to_magnetopause, to_shock]
        return [part.clamp(-limit, limit) for part, limit in zip(parts, (8, 2.2, 2, 3), strict=True)]

    def dipole(self) -> list[Tensor]:
        if not (dipole := self._planet.dipole):
            return [0 * self._distance] * 2
        outward, moment = self._place / self._distance, dipole.moment * self._gain * self._radius**3
        shape = self._windows.tensor([[0], [0], [1]]) - 3 * outward[:, 2:] * outward
        strength = abs(moment) * _length(shape) / self._distance**3
        return [
            _dot(self._direction, _unit(shape if moment > 0 else -shape, 0)),
            torch.asinh(self._log_strength - torch.log(strength + 15)),
        ]

    def normals(self) -> list[Tensor]:
        sunward = self._windows.tensor([[1], [0], [0]])
        shock = _unit(self._from_focus, 0) + self._shock.eccentricity * sunward
        magnetopause = self._place / self._distance + sunward  # of a paraboloid, which is near enough for any flaring
        return [_dot(self._direction, _unit(normal, 1e-3)).abs() for normal in (shock, magnetopause)]

    def sun(self) -> list[Tensor]:
        distance = self._windows.tensor(self._planet.sun_distance(self._windows.time))
        return [distance[:, None, None] + 0 * self._distance]

    def cadence(self) -> list[Tensor]:
        return [self._windows.cadence[:, :, :: self._windows.step].log() / 2 + 0 * self._log_strength]

    def missing(self) -> list[Tensor]:
        return [self._log_strength.isnan().to(self._log_strength.dtype)]


def _feature(name: str, summary: str, channels: int, parts: Callable[[_Derived], list[Tensor]], **more: Any) -> Feature:
    def compute(windows: Windows) -> Tensor:
        if __name__ not in windows.shared:
            windows.shared[__name__] = _Derived(windows)
        return torch.cat(parts(windows.shared[__name__]), 1)

    return Feature(name=name, summary=summary, channels=channels, compute=compute, **more)


FEATURES = (
    _feature("position", "As measured", 3, _Derived.position),
    _feature("field", "As measured", 3, _Derived.field),
    _feature("spread", "The field's standard deviation within each tick", 3, _Derived.spread, needs_spread=True),
    _feature("field-shape", "The field's direction, strength and softened components", 7, _Derived.field_shape),
    # Archive data is up to twice as rough as interpolated data, and a model must not care.
    _feature("roughness", "Changes of the field from tick to tick", 3, _Derived.roughness, jitter=(-0.1, 0.6)),
    _feature("extremes", "The strongest and weakest field within each step", 2, _Derived.extremes),
    _feature("contrast", "The field against its surroundings", 3 * len(_BACKGROUNDS), _Derived.contrast),
    _feature("location", "The position against the mean boundaries", 6, _Derived.location),
    _feature("dipole", "The field against the planet's own; zero if it has none", 2, _Derived.dipole),
    _feature("normals", "The field along the normals of the mean boundaries", 2, _Derived.normals),
    # Known exactly, it would tell the training orbits apart, and so let a model learn their labels by heart.
    _feature("sun", "The distance from the Sun", 1, _Derived.sun, jitter=(-0.15, 0.15)),
    _feature("cadence", "How far apart the real samples are", 1, _Derived.cadence, scaled=False),
    _feature("missing", "Where nothing was measured", 1, _Derived.missing, scaled=False),
)
