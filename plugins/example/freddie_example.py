"""A dataset, an architecture, an acquisition function and a schedule."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from freddie_core import hookimpl
from freddie_core.contracts import (
    Acquisition,
    Architecture,
    Choice,
    Dataset,
    Framing,
    Pool,
    Range,
    Region,
    RegionList,
    Request,
    Schedule,
    Series,
    Source,
)

FIRST, PERIOD = 1_400_000_000, 8 * 3_600  # seconds


def toy_orbit(number: int, seed: int) -> list[Series | RegionList]:
    """An ellipse through a dipole's field, with more noise in some regions than in others."""
    rng, time = np.random.default_rng([seed, number]), FIRST + number * PERIOD + np.arange(PERIOD)
    angle = np.linspace(0, 2 * np.pi, PERIOD, endpoint=False)
    position = np.column_stack([5_500 * np.sin(angle), 0 * angle, -4_500 - 7_700 * np.cos(angle)])
    edges = np.array([8_000, 8_600, 11_000, 11_600, 17_000, 17_600, 20_000, 20_600]) + rng.integers(-250, 250, 8)
    edges, regions = np.r_[0, edges, PERIOD], np.array([0, 1, 2, 3, 4, 3, 2, 1, 0])
    distance = np.linalg.norm(position, axis=1, keepdims=True)
    dipole = 300 * (2_440 / distance) ** 3 * ([0, 0, 1] - 3 * position[:, 2:] * position / distance**2)
    noise = np.array([1, 25, 10, 18, 2])[regions].repeat(np.diff(edges))[:, None] * rng.normal(size=(PERIOD, 3))
    values = np.hstack([position, dipole + noise]).astype(np.float32)
    return [Series(time, values), RegionList(time[0] + edges[:-1], time[0] + edges[1:], regions)]


def toy_orbits(request: Request) -> Iterator[Source]:
    for number in range(request.orbits or 12):
        yield Source(f"toy-{number}", partial(toy_orbit, number, request.seed), one_orbit=True)


@hookimpl
def register_datasets() -> list[Dataset]:
    return [Dataset(name="toy", summary="Noisy ellipses", read=toy_orbits, needs_files=False, simulated=True)]


@hookimpl
def register_architectures() -> list[Architecture]:
    from torch import nn  # here, so that `freddie --help` stays quick

    def build(channels: int, framing: Framing, width: int) -> nn.Module:
        return nn.Sequential(nn.Conv1d(channels, width, 9, padding=4), nn.GELU(), nn.Conv1d(width, len(Region), 1))

    shallow = Architecture(
        name="shallow",
        summary="One convolution",
        build=build,
        framing=Framing(window=512, hop=256, step=4),
        features=("position", "field-shape", "roughness"),
        options={"width": 32},
        space={"width": Choice([16, 32, 64]), "learning_rate": Range(1e-3, 1e-2, log=True)},
    )
    return [shallow]


def longest_crossings(pool: Pool) -> list[float]:
    return [np.nansum(pool.probabilities(orbit)[:, [Region.SK, Region.MP]]) for orbit in pool.orbits]


@hookimpl
def register_acquisitions() -> list[Acquisition]:
    return [Acquisition(name="longest", summary="Most time in crossings", score=longest_crossings)]


@hookimpl
def register_schedules() -> list[Schedule]:
    return [
        Schedule(name="root", summary="Two, and the root of those in use", increment=lambda used: 2 + int(used**0.5))
    ]
