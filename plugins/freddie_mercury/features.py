"""Model inputs: what was measured, and what Mercury's geometry makes of it.

Derived vectors are in aberrated coordinates centred on the dipole, and in Mercury radii.
"""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import Feature, Windows
from freddie_mercury import geometry

_BACKGROUNDS = (64, 512)  # seconds that each step is compared with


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
        self._windows = Windows(windows.time, windows.values, windows.step)

    def _aberrated(self, vectors: Tensor) -> Tensor:
        angle = self._windows.tensor(geometry.MERCURY.aberration(self._windows.time))[:, None]
        x, y, z = self._windows.per_step(vectors).unbind(1)
        return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos(), z], 1)

    @cached_property
    def _place(self) -> Tensor:
        place = self._aberrated(self._windows.position)
        return (place - self._windows.tensor([[0], [0], [geometry.DIPOLE_OFFSET]])) / geometry.RADIUS

    @cached_property
    def _distance(self) -> Tensor:
        return _length(self._place)

    @cached_property
    def _from_focus(self) -> Tensor:
        return self._place - self._windows.tensor([[geometry.SHOCK_FOCUS], [0], [0]])

    @cached_property
    def _field(self) -> Tensor:
        return self._aberrated(self._windows.field)

    @cached_property
    def _direction(self) -> Tensor:
        return _unit(self._field, 0.1)

    @cached_property
    def _strength_each_second(self) -> Tensor:
        return _length(self._windows.field)

    @cached_property
    def _log_strength(self) -> Tensor:
        return torch.log(self._windows.per_step(self._strength_each_second) + 1)

    @cached_property
    def _log_change(self) -> Tensor:
        return torch.log(self._windows.per_step(_length(_change(self._windows.field))) + 0.05)

    def field_shape(self) -> list[Tensor]:
        return [self._direction, self._log_strength, torch.asinh(self._field / 30)]

    def roughness(self) -> list[Tensor]:
        compression = self._windows.per_step(_change(self._strength_each_second).abs())
        return [self._log_change, torch.log(compression + 0.03), self._log_change - self._log_strength]

    def extremes(self) -> list[Tensor]:
        steps = self._strength_each_second.unflatten(2, (-1, self._windows.step))
        return [torch.log(extreme + 1) - self._log_strength for extreme in (steps.amax(3), steps.amin(3))]

    def contrast(self) -> list[Tensor]:
        local = torch.cat([self._log_strength, self._log_change, self._direction], 1)
        known = torch.isfinite(local[:, 1:2])
        counted = torch.cat([torch.where(known, local, 0), known.to(local.dtype)], 1)
        parts = []
        for seconds in _BACKGROUNDS:
            half = max(seconds // self._windows.step // 2, 1)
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
        to_magnetopause = torch.log(self._distance / geometry.MAGNETOPAUSE_NOSE) + 0.5 * torch.log(
            (1 + self._place[:, :1] / self._distance) / 2 + 1e-3
        )
        latus = _length(self._from_focus) + geometry.SHOCK_ECCENTRICITY * self._from_focus[:, :1]
        to_shock = torch.log((latus / geometry.SHOCK_LATUS).clamp(min=0.05))
        # No orbit reaches beyond eight radii; a flyby does, and should look like the far solar wind.
        parts = [self._place, torch.log(self._distance), to_magnetopause, to_shock]
        return [part.clamp(-limit, limit) for part, limit in zip(parts, (8, 2.2, 2, 3), strict=True)]

    def dipole(self) -> list[Tensor]:
        outward = self._place / self._distance
        shape = self._windows.tensor([[0], [0], [1]]) - 3 * outward[:, 2:] * outward
        strength = geometry.DIPOLE_MOMENT * _length(shape) / self._distance**3
        return [
            _dot(self._direction, _unit(shape, 0)),
            torch.asinh(self._log_strength - torch.log(strength + 15)),
        ]

    def normals(self) -> list[Tensor]:
        sunward = self._windows.tensor([[1], [0], [0]])
        shock = _unit(self._from_focus, 0) + geometry.SHOCK_ECCENTRICITY * sunward
        magnetopause = self._place / self._distance + sunward
        return [_dot(self._direction, _unit(normal, 1e-3)).abs() for normal in (shock, magnetopause)]

    def sun(self) -> list[Tensor]:
        distance = self._windows.tensor(geometry.sun_distance(self._windows.time))
        return [distance[:, None, None] + 0 * self._distance]

    def missing(self) -> list[Tensor]:
        return [self._log_strength.isnan().to(self._log_strength.dtype)]


def _derived(parts: Callable[[_Derived], list[Tensor]]) -> Callable[[Windows], Tensor]:
    def compute(windows: Windows) -> Tensor:
        if __name__ not in windows.shared:
            windows.shared[__name__] = _Derived(windows)
        return torch.cat(parts(windows.shared[__name__]), 1)

    return compute


FEATURES = (
    Feature(name="position", channels=3, compute=lambda w: w.per_step(w.position)),
    Feature(name="field", channels=3, compute=lambda w: w.per_step(w.field)),
    Feature(name="spread", channels=3, compute=lambda w: w.per_step(w.spread), needs_spread=True),
    Feature(name="field-shape", channels=7, compute=_derived(_Derived.field_shape)),
    # Archive data is up to twice as rough as interpolated data, and a model must not care.
    Feature(name="roughness", channels=3, compute=_derived(_Derived.roughness), jitter=(-0.1, 0.6)),
    Feature(name="extremes", channels=2, compute=_derived(_Derived.extremes)),
    Feature(name="contrast", channels=3 * len(_BACKGROUNDS), compute=_derived(_Derived.contrast)),
    Feature(name="location", channels=6, compute=_derived(_Derived.location)),
    Feature(name="dipole", channels=2, compute=_derived(_Derived.dipole)),
    Feature(name="normals", channels=2, compute=_derived(_Derived.normals)),
    # Known exactly, it would tell the training orbits apart, and so let a model learn their labels by heart.
    Feature(name="sun", channels=1, compute=_derived(_Derived.sun), jitter=(-0.15, 0.15)),
    Feature(name="missing", channels=1, compute=_derived(_Derived.missing), scaled=False),
)
