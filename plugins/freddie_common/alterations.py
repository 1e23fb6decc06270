"""Windows as other weather, another instrument or another file would give them.

Passes over memory are the cost, so each works in place, and only on the windows that it changes.
"""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import UNKNOWN, Augmentation, Option, Range, Region, Windows

Altered = tuple[Windows, np.ndarray]
Share = Annotated[float, Field(ge=0, le=1)]

_TWIST_EVERY = 3  # windows
_FIELD_GAIN, _POSITION_GAIN = 0.22, 0.055  # standard deviations of their logs
_MOST_NOISE = 0.016  # of the planet's field scale; about what interpolated data lacks in the solar wind
_SLOW, _QUICK = 32, 8  # ticks between the knots of what changes slowly, and of what follows each passage
_SPREAD = ("dbx", "dby", "dbz")
_STORM_SIZES = (0.55, 1.25)  # of the boundaries
_STRONG_WIND = (0.7, 6.0)  # times the planet's field scale
_UPSTREAM = 3_500  # ticks from the nearest crossing
_ROUGHENED_SHARE = 0.5
_COARSEST_SHARE = 0.2  # of the coarse windows; the hardest case would otherwise be the rarest
_EARLY_SHARE = 0.1  # of them are stamped with the start of their interval instead of its middle
_REAL_PLASMA_SHARE = 0.25  # a window with plasma is easy, and teaches little of the field


def _some(windows: Windows, share: float, rng: np.random.Generator) -> list[int]:
    return np.flatnonzero(rng.random(len(windows.time)) < share).tolist()


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _between_knots(knots: Tensor, apart: int, ticks: int) -> Tensor:
    """By straight lines along the last axis. Torch's `interpolate` takes several times as long."""
    rise = torch.diff(knots, append=knots[..., -1:])
    shares = torch.arange(apart, device=knots.device) / apart
    return torch.addcmul(knots[..., None], rise[..., None], shares).flatten(-2)[..., :ticks]


def _ramp(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values` where they are known, and straight lines between."""
    steps = np.arange(len(values))
    return np.interp(steps, steps[known], values[known]) if known.any() else np.zeros(len(values))


def reoriented(windows: Windows, labels: np.ndarray, rng: np.random.Generator) -> Altered:
    """Mirror dawn and dusk, change the sizes of field and boundaries, add noise, and turn the solar wind's field."""
    assert windows.planet
    count, like, field, ticks = len(labels), windows.tensor, windows.field, windows.values.shape[2]
    angle = windows.planet.aberration(windows.time)
    normal = np.column_stack([np.sin(angle), np.cos(angle), np.zeros(count)]) * rng.integers(2, size=(count, 1))
    mirror = np.eye(3) - 2 * normal[:, :, None] * normal[:, None, :]
    field_gain, position_gain = (np.exp(rng.normal(0, size, (count, 1, 1))) for size in (_FIELD_GAIN, _POSITION_GAIN))
    for vectors, gain in ((windows.position, position_gain), (field, field_gain)):
        vectors.copy_(torch.bmm(like(mirror * gain), vectors))
    for name in set(_SPREAD) & set(windows.channels):
        windows.channel(name).mul_(like(field_gain))
    # The windows of a batch have nothing else in common, so they may share their noise.
    noise = _MOST_NOISE * windows.planet.field_scale * rng.random((count, 1, 1)) ** 2
    field.addcmul_(torch.randn_like(field[0]), like(noise))
    for index in range(rng.integers(_TWIST_EVERY), count, _TWIST_EVERY):
        # The solar wind's field may point anywhere about the flow; the planet's may not.
        regions = labels[index, :ticks:_SLOW]
        outwardness = _ramp(regions < Region.MSh.value, (regions != Region.MSh.value) & (regions != UNKNOWN))
        _turn_about_x(field[index], _between_knots(like(outwardness * rng.uniform(-np.pi, np.pi)), _SLOW, ticks))
    return windows, labels


def _turn_about_x(field: Tensor, angles: Tensor) -> None:
    y, z = field[1], field[2]
    cos, sin = angles.cos(), angles.sin_()
    from_y = y * sin
    y.mul_(cos).addcmul_(z, sin, value=-1)
    torch.addcmul(from_y, z, cos, out=z)


def weathered(windows: Windows, labels: np.ndarray, rng: np.random.Generator, storms: float) -> Altered:
    """Boundaries pressed in or let out, a strong field or a travelling shock in the wind, and rougher turbulence."""
    planet, field, ticks = windows.planet, windows.field, windows.values.shape[2]
    assert planet
    assert windows.sides is not None
    for index in _some(windows, storms, rng):
        # This weakens the shock and calms the sheath, as the field of a magnetic cloud does.
        sides = windows.sides[index, ::_QUICK]
        outside = windows.tensor(_ramp(sides < 2, sides != UNKNOWN))
        mean = (field[index, :, ::_QUICK] * outside).nansum(1)
        added = mean * (planet.field_scale * _log_uniform(rng, *_STRONG_WIND) / (mean.norm() + 1e-6))
        field[index].addcmul_(added[:, None], _between_knots(outside, _QUICK, ticks))
    for index in _some(windows, storms if planet.dipole else 0, rng):
        # The planet's dipole is the same after this.
        size, centre = _log_uniform(rng, *_STORM_SIZES), windows.tensor(planet.centre[:, None])
        windows.position[index].sub_(centre).mul_(size).add_(centre)
        field[index] *= size**-3
    for index in _some(windows, 2 * storms, rng):  # most windows have no room for one
        _add_a_travelling_shock(windows, index, labels[index, :ticks], rng)
    noise = torch.randn_like(field[0])
    for index in _some(windows, _ROUGHENED_SHARE, rng):
        change = field[index].diff().abs_().sum(0, keepdim=True).nan_to_num_(0)
        level = functional.avg_pool1d(change, _QUICK, ceil_mode=True) * rng.uniform(0, 0.3)
        field[index].addcmul_(noise, _between_knots(functional.pad(level, (0, 1)), _QUICK, ticks))
    return windows, labels


def _add_a_travelling_shock(windows: Windows, index: int, regions: np.ndarray, rng: np.random.Generator) -> None:
    """Far from any crossing, the wind's field jumps, is stirred up, and slowly settles."""
    far = np.flatnonzero(regions[::_SLOW] == Region.IMF.value) * _SLOW
    others = np.flatnonzero(regions[::_SLOW] > Region.IMF.value) * _SLOW
    if not len(far := far[np.abs(far[:, None] - others).min(1, initial=_UPSTREAM) >= _UPSTREAM]):
        return
    field, since = windows.field[index], (np.arange(len(regions)) - rng.choice(far)) * rng.choice([-1, 1])
    behind = windows.tensor((since >= 0) * np.exp(-np.abs(since) / _log_uniform(rng, 1_000, 8_000)))
    stirring = sum(
        _between_knots(torch.randn_like(field[:, ::apart]), apart, len(regions)) * apart**0.3 for apart in (2, 12, 80)
    )
    field += stirring * (field.norm(dim=0) * behind * rng.uniform(0, 0.05))
    field *= 1 + behind * rng.uniform(0.3, 1.6)


def coarsened(
    windows: Windows, labels: np.ndarray, rng: np.random.Generator, coarse: float, coarsest_cadence: int
) -> Altered:
    """Some of the windows that have every sample become means, interpolated as coarse files are."""
    cadence, ticks = windows.channel("cadence"), windows.values.shape[2]
    for index in _some(windows, coarse, rng):
        if not (cadence[index] > 1).any():
            drawn = coarsest_cadence if rng.random() < _COARSEST_SHARE else _log_uniform(rng, 1.6, coarsest_cadence)
            apart, field = max(round(drawn), 2), windows.field[index]
            # Each mean is centred on a knot, or begins there.
            lead = apart // 2 * (rng.random() >= _EARLY_SHARE)
            means = functional.avg_pool1d(functional.pad(field, (lead, 2 * apart), mode="replicate"), apart)
            field.copy_(_between_knots(means, apart, ticks))
            cadence[index] = apart
    return windows, labels


def with_plasma(windows: Windows, labels: np.ndarray, rng: np.random.Generator, plasma_share: float) -> Altered:
    """Measured moments are dropped at random. Of the windows that have none, some get made-up ones."""
    assert windows.planet
    assert windows.sides is not None
    moments, ticks = [windows.channel(name)[:, 0] for name in ("density", "speed")], windows.values.shape[2]
    measured = torch.stack([one[:, ::_SLOW] for one in moments]).isfinite().any(2).any(0).tolist()
    for index, real in enumerate(measured):
        kept = rng.random() < (_REAL_PLASMA_SHARE if real else plasma_share)
        if kept and not real:
            _make_up_passages(windows.sides[index], labels[index, :ticks], rng)
            made_up = _made_up_moments(np.roll(windows.sides[index], -_QUICK // 2)[::_QUICK], rng)
            made_up[0] /= 1 if windows.planet.flow else windows.planet.orbit.semi_major_axis**2
            for one, values in zip(moments, windows.tensor(made_up).repeat_interleave(_QUICK, 1), strict=True):
                one[index] = values[:ticks]
        for one in moments if kept or real else ():
            if not kept or rng.random() < 0.15:
                one[index] = torch.nan
        if kept and rng.random() < 0.4:
            first, length = rng.integers(ticks), int(_log_uniform(rng, ticks / 200, ticks / 2))
            for one in moments:
                one[index, first : first + length] = torch.nan
    return windows, labels


def _make_up_passages(sides: np.ndarray, regions: np.ndarray, rng: np.random.Generator) -> None:
    """Where nobody has listed them; and at some magnetopauses, so that plasma is believed where the field is mute."""
    ticks, stay = len(sides), int(_log_uniform(rng, 10, 80))
    far = (rng.random(ticks // stay + 1) < 0.5).repeat(stay)[:ticks]
    free = ((sides == UNKNOWN) & (regions != UNKNOWN)) | ((regions == Region.MP.value) & (rng.random() < 0.5))
    np.copyto(sides, (regions + far) // 2, where=free)


def _made_up_moments(sides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[2, knots]: density at 1 AU, and speed. The ranges are wide, since instruments miss much of some plasmas."""
    knots = len(sides)

    def wandering(size: float, apart: int) -> np.ndarray:
        drawn = rng.normal(size=knots // apart + 2)
        return size * np.interp(np.arange(knots) / apart, np.arange(len(drawn)), drawn)

    wind_density, wind_speed = 6 * np.exp(0.8 * rng.normal()), _log_uniform(rng, 270, 750)
    sheath_density = wind_density * _log_uniform(rng, 1.5, 8)
    # Plumes and ionospheres are dense, and the giants' plasma turns with them.
    inner_density = sheath_density * (_log_uniform(rng, 0.004, 0.3) if rng.random() < 0.88 else rng.uniform(0.3, 3))
    inner_speed = _log_uniform(rng, 8, 100) if rng.random() < 0.88 else rng.uniform(100, 300)
    levels = np.log(
        [[wind_density, sheath_density, inner_density], [wind_speed, wind_speed * rng.uniform(0.15, 0.85), inner_speed]]
    )
    unrest = np.array([[0.12, 0.2, 0.5], [0.03, 0.18, 0.55]]) * np.exp(0.4 * rng.normal(size=(2, 3)))
    layer = np.hanning(2 * int(_log_uniform(rng, 1, 3.5)) + 1)
    moments = np.empty((2, knots))
    for moment, level, size in zip(moments, levels, unrest, strict=True):
        noise = wandering(0.5, 1) + wandering(0.6, 10) + wandering(1, 120)
        padded = np.pad(level[sides] + size[sides] * noise, len(layer) // 2, mode="edge")
        moment[:] = np.exp(np.convolve(padded, layer / layer.sum(), "valid"))
    # The wind's own density jumps too.
    jumps = rng.normal(0, 0.3, knots) * (rng.random(knots) < 1 / 250)
    moments[0] *= np.exp(np.cumsum(jumps))
    return np.where(sides == UNKNOWN, np.nan, moments)


def unplaced(windows: Windows, labels: np.ndarray, rng: np.random.Generator, without_position: float) -> Altered:
    """Mostly for the whole window. A file of positions may also end before that of the field does."""
    ticks = windows.values.shape[2]
    for index in _some(windows, without_position, rng):
        first, last = (0, ticks) if rng.random() < 0.9 else np.sort(rng.integers(-ticks, 2 * ticks, 2)).clip(0)
        windows.position[index, :, first:last] = torch.nan
    return windows, labels


ALTERATIONS = (
    Augmentation(
        name="reorient", summary="Mirrored, scaled and noisy; the wind's field turned", alter=reoriented, default=True
    ),
    Augmentation(
        name="weather",
        summary="Storms, travelling shocks, weak shocks in a strong wind field, and rougher turbulence",
        alter=weathered,
        options={"storms": Option(Share, 0.08, Range(0, 0.3))},
    ),
    Augmentation(
        name="coarsen",
        summary="Means over several ticks",
        alter=coarsened,
        supplies=("cadence",),
        options={
            "coarse": Option(Share, 0.4, Range(0, 0.7)),
            "coarsest_cadence": Option(Annotated[int, Field(ge=2, le=1_000)], 60),
        },
    ),
    Augmentation(
        name="plasma",
        summary="Made-up density and speed; measured ones dropped at random",
        alter=with_plasma,
        supplies=("density", "speed"),
        options={"plasma_share": Option(Share, 0.1, Range(0, 0.5))},
    ),
    Augmentation(
        name="unplace",
        summary="The position dropped at random",
        alter=unplaced,
        options={"without_position": Option(Share, 0.22, Range(0, 0.5))},
    ),
)
