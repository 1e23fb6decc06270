"""The orbits, or the stretches around crossings, as an acquisition function sees them through a model."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel
from scipy.ndimage import maximum_filter1d
from scipy.special import entr
from torch import Tensor, nn

from freddie_core.contracts import EMBEDDING_STRIDE, Acquisition, Planet
from freddie_core.errors import FreddieError
from freddie_core.experiments.active.parts import Part
from freddie_core.model.detection import Detection
from freddie_core.model.model import Model
from freddie_core.model.stitching import WindowPredictions
from freddie_core.model.training import seeded
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES
from freddie_core.store import Store

THESIS_WINDOW = 140  # ticks; what per-tick values are cut into
_TAIL = 0.1  # on either side of an 80 % interval
_LEAST_SAMPLING_DROPOUT = 0.1
_MOST_CHANNELS = 64  # of an embedding


class WindowMaxima(NamedTuple):
    firsts: np.ndarray
    span: int
    largest: np.ndarray

    @classmethod
    def of_ticks(cls, values: np.ndarray) -> Self:
        largest = maximum_filter1d(np.nan_to_num(values), THESIS_WINDOW, origin=-THESIS_WINDOW // 2)
        firsts = np.flatnonzero(~np.isnan(values[: max(len(values) - THESIS_WINDOW, 0) + 1]))
        firsts = firsts if len(firsts) else np.zeros(1, np.int64)
        return cls(firsts, THESIS_WINDOW, largest[firsts])

    def mean_where(self, crossing: np.ndarray) -> float:
        marked = np.r_[0, np.cumsum(crossing)]
        overlaps = marked[np.minimum(self.firsts + self.span, len(crossing))] > marked[self.firsts]
        return float(self.largest[overlaps].mean() if overlaps.any() else self.largest.mean())


@dataclass(frozen=True)
class ModelOutput:
    start: int
    probabilities: np.ndarray
    embeddings: np.ndarray
    edges: np.ndarray
    """[edges, 2]: the tick of each, and the width of its interval."""
    own_windows: WindowMaxima | None = None
    """The entropy of a model whose windows are as short as the thesis's."""

    @cached_property
    def crossing(self) -> np.ndarray:
        return np.isin(np.nan_to_num(self.probabilities).argmax(1), BOUNDARIES)

    @cached_property
    def entropy(self) -> WindowMaxima:
        return self.own_windows or WindowMaxima.of_ticks(entr(self.probabilities).sum(1))

    def summary(self) -> np.ndarray:
        shares = np.nan_to_num(self.probabilities[::EMBEDDING_STRIDE])
        return (shares.T @ np.nan_to_num(self.embeddings) / np.maximum(shares.sum(0), 1)[:, None]).ravel()

    def between(self, start: int, stop: int) -> "ModelOutput":
        if (start, stop) == (self.start, self.start + len(self.probabilities)):
            return self
        rows = slice(start - self.start, stop - self.start)
        probabilities = self.probabilities[rows].copy()
        embeddings = self.embeddings[np.arange(rows.start, rows.stop, EMBEDDING_STRIDE) // EMBEDDING_STRIDE]
        embeddings[np.isnan(probabilities[::EMBEDDING_STRIDE, 0])] = np.nan
        within = (start <= self.edges[:, 0]) & (self.edges[:, 0] <= stop)
        return ModelOutput(start, probabilities, embeddings, self.edges[within])


def run_model(model: Model, stretch: Stretch) -> tuple[Detection, ModelOutput]:
    batches: list[WindowPredictions] = []
    with _Embedder(model) as embedder:
        detection = model.annotate(stretch, on_windows=batches.append).decode()
    firsts, own_windows = np.concatenate([batch.firsts for batch in batches]), None
    if not model.card.framing.padded:
        largest = np.concatenate([entr(batch.probabilities).sum(1).max(1) for batch in batches])
        own_windows = WindowMaxima(firsts, batches[0].probabilities.shape[2], largest)
    edges = [edge for found in detection.crossings for edge in (found.start, found.stop)]
    widths = np.array([(edge.time, np.ptp(edge.interval(_TAIL))) for edge in edges], np.int64).reshape(-1, 2)
    embeddings = embedder.along(firsts, detection.probabilities)
    return detection, ModelOutput(stretch.start, detection.probabilities, embeddings, widths, own_windows)


class _Embedder:
    """Keeps what the last layer of any architecture reads, while the model runs over one stretch."""

    def __init__(self, model: Model) -> None:
        self._framing = model.card.framing
        self._layers = [m for m in model.members[0].modules() if isinstance(m, nn.Linear | nn.Conv1d | nn.Conv2d)]
        self._inputs: list[np.ndarray] = []

    def __enter__(self) -> Self:
        self._hooks = [layer.register_forward_pre_hook(self._keep_input) for layer in self._layers[-1:]]
        return self

    def __exit__(self, *_: object) -> None:
        for hook in self._hooks:
            hook.remove()

    def _keep_input(self, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        steps = inputs[0] if isinstance(layer, nn.Linear) else inputs[0].flatten(2).transpose(1, 2)
        self._inputs.append(steps.reshape(len(steps), -1, steps.shape[-1]).float().cpu().numpy())

    def along(self, firsts: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """One vector every `EMBEDDING_STRIDE` ticks, from the window whose middle is nearest."""
        sampled = probabilities[::EMBEDDING_STRIDE]
        if sum(map(len, self._inputs)) != len(firsts):  # no ordinary layer ends this network
            return sampled
        inputs, window = np.concatenate(self._inputs), self._framing.window
        ticks = np.arange(len(sampled)) * EMBEDDING_STRIDE
        nearest = np.searchsorted((firsts[1:] + firsts[:-1] + window) / 2, ticks)
        past_steps = min(inputs.shape[1], window // self._framing.step)
        vectors = inputs[nearest, np.clip(ticks - firsts[nearest], 0, window - 1) * past_steps // window]
        if (channels := vectors.shape[1]) > _MOST_CHANNELS:
            projection = np.random.default_rng(0).standard_normal((channels, _MOST_CHANNELS), np.float32)
            vectors = vectors @ projection / np.sqrt(_MOST_CHANNELS, dtype=np.float32)
        return np.where(np.isnan(sampled[:, :1]), np.nan, vectors)


class WorstUncertainty(BaseModel):
    """In nats, over the pool. None once that is empty."""

    worst_orbit_uncertainty: float | None
    worst_step_uncertainty: float | None


class _OrbitDigest(NamedTuple):
    uncertainty: float
    worst_step: float
    summary: np.ndarray


class ModelPool:
    """It is built from measurements and the labels already given; `oracle` only if a function declares the need.

    A stretch that is part of an orbit has that orbit in `surroundings`. Of the model's outputs only those that were
    `known` and the latest are kept, since a mission's would not fit in memory.
    """

    def __init__(
        self,
        stretches: Mapping[int, Stretch],
        given: Mapping[int, np.ndarray],
        model: Model | None,
        planet: Planet,
        rng: np.random.Generator,
        oracle: Callable[[int], np.ndarray] | None = None,
        surroundings: Mapping[int, Stretch] | None = None,
        known: Mapping[int, ModelOutput] | None = None,
    ) -> None:
        self.orbits: Sequence[int] = sorted(stretches.keys() - given.keys())
        self.labelled: Sequence[int] = sorted(given)
        self.rng = rng
        self._stretches, self._given, self._model, self._planet, self._oracle = stretches, given, model, planet, oracle
        self._surroundings, self._known = surroundings or stretches, known or {}
        self._latest: ModelOutput | None = None
        self._digests: dict[int, _OrbitDigest] = {}

    def among(self, orbits: Sequence[int]) -> Self:
        fewer = copy.copy(self)
        fewer.orbits = orbits
        return fewer

    @property
    def model(self) -> Model:
        if self._model is None:
            raise FreddieError("an acquisition function asked for the model although it has needs_model=False")
        return self._model

    def measurements(self, orbit: int) -> np.ndarray:
        return self._stretches[orbit].values

    def season(self, orbit: int) -> float:
        middle = orbit + len(self.measurements(orbit)) // 2
        return float(self._planet.season(np.array(middle * self._planet.tick)))

    def labels(self, orbit: int) -> np.ndarray:
        if orbit in self._given:
            return self._given[orbit]
        if self._oracle is None:
            raise FreddieError("an acquisition function asked for the pool's labels without uses_pool_labels=True")
        return self._oracle(orbit)

    def probabilities(self, orbit: int) -> np.ndarray:
        return self._output(orbit).probabilities

    def embeddings(self, orbit: int) -> np.ndarray:
        return self._output(orbit).embeddings

    def summary(self, orbit: int) -> np.ndarray:
        return self._digest(orbit).summary

    def dropout_samples(self, orbit: int, count: int) -> np.ndarray:
        context, rows = self._in_context(orbit)
        with _dropping(self.model), seeded(int(self.rng.integers(2**32))):
            return np.stack([self.model.annotate(context).probabilities[rows] for _ in range(count)])

    def edge_widths(self, orbit: int) -> np.ndarray:
        return self._output(orbit).edges[:, 1]

    def at_crossings(self, orbit: int, values: np.ndarray) -> float:
        return WindowMaxima.of_ticks(values).mean_where(self._output(orbit).crossing)

    def uncertainty(self, orbit: int, crossing: np.ndarray | None = None) -> float:
        return self._digest(orbit).uncertainty if crossing is None else self._output(orbit).entropy.mean_where(crossing)

    def worst(self) -> WorstUncertainty:
        digests = [self._digest(orbit) for orbit in self.orbits]
        return WorstUncertainty(
            worst_orbit_uncertainty=max((one.uncertainty for one in digests), default=None),
            worst_step_uncertainty=max((one.worst_step for one in digests), default=None),
        )

    def _digest(self, orbit: int) -> _OrbitDigest:
        if orbit not in self._digests:
            self._output(orbit)
        return self._digests[orbit]

    def _output(self, orbit: int) -> ModelOutput:
        if self._latest and self._latest.start == orbit:
            return self._latest
        output = self._known.get(orbit) or run_model(self.model, self._in_context(orbit)[0])[1]
        self._latest = output = output.between(orbit, self._stretches[orbit].stop)
        uncertainty = output.entropy.mean_where(output.crossing)
        self._digests[orbit] = _OrbitDigest(uncertainty, float(output.entropy.largest.max()), output.summary())
        return output

    def _in_context(self, orbit: int) -> tuple[Stretch, slice]:
        own, window = self._stretches[orbit], self.model.card.framing.window
        context = self._surroundings[orbit].between(own.start - window, own.stop + window)
        return context, slice(own.start - context.start, own.stop - context.start)


def pool_of(
    store: Store,
    labelled: Sequence[Part],
    pool: Sequence[Part],
    model: Model | None,
    acquisition: Acquisition,
    rng: np.random.Generator,
    known: Mapping[int, ModelOutput] | None = None,
) -> ModelPool:
    stretches = {part.start: part.stretch(store) for part in (*labelled, *pool)}
    surroundings = {part.start: store.stretch(part.orbit) for part in (*labelled, *pool)}
    given = {part.start: part.labels(store) for part in labelled}
    hidden = {part.start: part.labels(store) for part in pool} if acquisition.uses_pool_labels else None
    oracle = hidden.__getitem__ if hidden else None
    return ModelPool(stretches, given, model, store.planet, rng, oracle, surroundings, known)


@contextmanager
def _dropping(model: Model) -> Iterator[None]:
    rates = [layer.p for layer in model.dropouts()]
    if not rates:
        raise FreddieError(f"{model.card.arch} has no dropout layer to sample with")
    model.set_dropouts([max(rate, _LEAST_SAMPLING_DROPOUT) for rate in rates])
    for layer in model.dropouts():
        layer.train()
    try:
        yield
    finally:
        model.eval().set_dropouts(rates)
