"""Random numbers and signals. Times are ticks, and vectors are [3, ticks]."""

from dataclasses import dataclass

import numpy as np
from scipy import fft


def drift(rng: np.random.Generator, ticks: int, timescale: float) -> np.ndarray:
    """[ticks], smooth and of unit variance."""
    periods, phases = timescale * rng.uniform(1, 3, 3), rng.uniform(0, 2 * np.pi, 3)
    return np.sqrt(2 / 3) * np.sin(2 * np.pi * np.arange(ticks)[:, None] / periods + phases).sum(1)


@dataclass(frozen=True)
class Dice:
    """Draws what differs between orbits. Unless `varied`, values stay near the usual, and nothing rare happens."""

    rng: np.random.Generator
    ticks: int
    varied: bool

    def around(self, least: float, usual: float, most: float) -> float:
        """Below the usual value as often as above it, and evenly in the logarithm."""
        way = self.rng.uniform(-1, 1) * (1 if self.varied else 0.25)
        return float(usual * ((most if way > 0 else least) / usual) ** abs(way))

    def happens(self, chance: float) -> bool:
        return self.varied and self.rng.random() < chance

    def sign(self) -> int:
        return int(self.rng.choice([-1, 1]))

    def turbulence(self, period: float, slope: float, rows: int = 1) -> np.ndarray:
        """[rows, ticks] of unit variance: white at longer periods, and a power law at shorter ones."""
        return self._with_spectrum((1 + (self._frequencies() * period) ** 2) ** (-slope / 4), rows)

    def waves(self, period: float, rows: int = 1) -> np.ndarray:
        """[rows, ticks] of unit variance, in packets of a few periods."""
        return self._with_spectrum(np.exp(-8 * (self._frequencies() * period - 1) ** 2), rows)

    def slow(self, timescale: float) -> np.ndarray:
        """[ticks], smooth and of about unit variance."""
        place = np.arange(self.ticks, dtype=np.float32) / np.float32(timescale) + self.rng.random()
        knots, before = 1.15 * self.rng.standard_normal(int(place[-1]) + 2, np.float32), place.astype(np.int32)
        way = place - np.floor(place)
        return knots[before] + (knots[before + 1] - knots[before]) * way * way * (3 - 2 * way)

    def steps(self, apart: float, rise: float, rows: int = 1) -> np.ndarray:
        """[rows, ticks] of unit variance, which change together at random times, often by little."""
        times = np.sort(self.rng.uniform(0, self.ticks, 1 + self.rng.poisson(self.ticks / apart)))
        rises = np.minimum(rise * self.rng.lognormal(0, 1, len(times)), np.diff(times, append=np.inf))
        levels = [self.rng.standard_normal(rows)]
        for change in self.rng.random(len(times)) ** 1.5:
            levels.append(np.sqrt(1 - change**2) * levels[-1] + change * self.rng.standard_normal(rows))
        corners, heights = np.column_stack([times, times + rises]).ravel(), np.repeat(levels, 2, axis=0)[1:-1]
        return np.array([np.interp(np.arange(self.ticks), corners, row) for row in heights.T], np.float32)

    def pulses(self, apart: float, width: float, fall: float = 1) -> np.ndarray:
        """[ticks]: bumps up to 1 at random times, which fall `fall` times as slowly as they rise."""
        total = np.zeros(self.ticks, np.float32)
        for peak in self.rng.integers(self.ticks, size=self.rng.poisson(self.ticks / apart)):
            rise = width * self.rng.lognormal(0, 0.5)
            near = np.arange(max(peak - int(3 * rise), 0), min(peak + int(3 * rise * fall) + 1, self.ticks))
            total[near] += self.rng.uniform(0.3, 1) * np.exp(
                -(((near - peak) / np.where(near > peak, fall, 1) / rise) ** 2)
            )
        return np.minimum(total, 1)

    def _frequencies(self) -> np.ndarray:
        return fft.rfftfreq(self.ticks).astype(np.float32)

    def _with_spectrum(self, amplitude: np.ndarray, rows: int) -> np.ndarray:
        amplitude *= self.ticks / (2 * np.linalg.norm(amplitude))
        phases = self.rng.standard_normal((rows, 2 * len(amplitude)), np.float32).view(np.complex64)
        return np.asarray(fft.irfft(amplitude * phases, self.ticks))
