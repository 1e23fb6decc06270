"""The unlabelled orbits, as an acquisition function sees them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import entr

from freddie_core.data.recording import Stretch
from freddie_core.data.regions import BOUNDARIES
from freddie_core.detection.stitching import predict_probabilities
from freddie_core.errors import FreddieError
from freddie_core.learning.model import Model

THESIS_WINDOW = 140  # seconds; what an orbit-scale model's per-second probabilities are cut into


class _Doubt(NamedTuple):
    firsts: np.ndarray
    span: int
    entropy: np.ndarray
    """The largest among the steps of each window, in nats."""

    def mean_where(self, crossing: np.ndarray) -> float:
        marked = np.r_[0, np.cumsum(crossing)]
        overlaps = marked[np.minimum(self.firsts + self.span, len(crossing))] > marked[self.firsts]
        return float(self.entropy[overlaps].mean() if overlaps.any() else self.entropy.mean())


class ModelPool:
    """It is built from measurements alone, and holds an oracle only if the acquisition function declares one."""

    def __init__(
        self,
        stretches: Mapping[int, Stretch],
        model: Model,
        rng: np.random.Generator,
        oracle: Callable[[int], np.ndarray] | None = None,
    ) -> None:
        self.orbits = sorted(stretches)
        self.rng = rng
        self._stretches, self._model, self._oracle = stretches, model, oracle
        self._seen: dict[int, tuple[float, float]] = {}

    def measurements(self, orbit: int) -> np.ndarray:
        return self._stretches[orbit].values

    def probabilities(self, orbit: int) -> np.ndarray:
        return self._run(orbit)[0]

    def uncertainty(self, orbit: int, crossing: np.ndarray | None = None) -> float:
        if crossing is not None:
            return self._run(orbit)[1].mean_where(crossing)
        if orbit not in self._seen:
            self._run(orbit)
        return self._seen[orbit][0]

    def labels(self, orbit: int) -> np.ndarray:
        if self._oracle is None:
            raise FreddieError("an acquisition function asked for the pool's labels without uses_pool_labels=True")
        return self._oracle(orbit)

    def worst(self) -> dict[str, float | None]:
        return {
            "worst_orbit_uncertainty": max(map(self.uncertainty, self.orbits), default=None),
            "worst_step_uncertainty": max((step for _, step in self._seen.values()), default=None),
        }

    def _run(self, orbit: int) -> tuple[np.ndarray, _Doubt]:
        framing = self._model.card.framing
        firsts, entropies = [], []

        def keep(batch: np.ndarray, windows: np.ndarray) -> None:
            firsts.append(batch)
            entropies.append(entr(windows).sum(2).max(1))

        probabilities = predict_probabilities(
            self._model, self._stretches[orbit], None, None if framing.padded else keep
        )
        known = np.nan_to_num(probabilities)
        if framing.padded:
            largest = maximum_filter1d(entr(known).sum(1), THESIS_WINDOW, origin=-THESIS_WINDOW // 2)
            starts = np.arange(max(len(known) - THESIS_WINDOW, 0) + 1)
            starts = starts[known[starts].any(1)] if known[starts].any() else starts
            doubt = _Doubt(starts, THESIS_WINDOW, largest[starts])
        else:
            doubt = _Doubt(np.concatenate(firsts), framing.span, np.concatenate(entropies))
        self._seen[orbit] = doubt.mean_where(np.isin(known.argmax(1), BOUNDARIES)), float(doubt.entropy.max())
        return probabilities, doubt
