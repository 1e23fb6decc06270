"""A model, or anybody's list, against the labels of a store's orbits."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from freddie_core.catalogue import Catalogue, Stay, stays_of
from freddie_core.contracts.progress import Progress, counted, silent
from freddie_core.errors import InputError
from freddie_core.labelling import label_orbit
from freddie_core.regions import UNKNOWN, Region
from freddie_core.scores import CLASSES, OrbitScore, SecondScores, confusion, pooled, score_orbit, second_scores
from freddie_core.store import Orbit, Store

if TYPE_CHECKING:
    from freddie_core.model.detection import Detection
    from freddie_core.model.model import Model
    from freddie_core.model.stitching import OnWindows, WindowPredictions

log = logging.getLogger(__name__)

_BINS, _BINS_OF_CHANGES = 200, 2_000


@dataclass
class Evaluation:
    """`curves` and `windows` are of the orbits that count."""

    name: str
    orbits: list[OrbitScore] = field(default_factory=list)
    predicted: list[list[Stay]] = field(default_factory=list)
    curves: Curves = field(default_factory=lambda: Curves())
    windows: WindowScores | None = None
    trained_on: frozenset[int] = frozenset()
    """The starts of the orbits that were in the model's training data."""

    def add(self, store: Store, orbit: Orbit, regions: np.ndarray) -> None:
        tick = store.contents.tick
        self.orbits.append(score_orbit(orbit.start, store.labels_of(orbit), regions, tick))
        self.predicted.append(stays_of(regions, int(orbit.start * tick), tick))


def evaluate_models(
    models: Sequence[Model],
    store: Store,
    orbits: Sequence[Orbit],
    decoder: str | None = None,
    hop: int | None = None,
    progress: Progress = silent,
) -> tuple[list[Evaluation], set[int]]:
    """And the starts of the orbits that count: those that no model was trained on, or all if there are none such.

    `hop` is in ticks.
    """
    starts, evaluations = {orbit.start for orbit in orbits}, []
    for model in models:
        model.require_channels(store.channels_present, str(store.path))
        seen = starts - {orbit.start for orbit in model.unseen(store, orbits)}
        evaluations.append(Evaluation(model.title, trained_on=frozenset(seen)))
    counting = starts.difference(*(evaluation.trained_on for evaluation in evaluations)) or starts
    for model, evaluation in zip(models, evaluations, strict=True):
        windows = WindowScorer(model, hop)
        for orbit in counted(orbits, "Scoring", progress):
            labels, counts = store.labels_of(orbit), orbit.start in counting
            detection = _detected(model, store, orbit, decoder, hop, partial(windows.add, labels) if counts else None)
            evaluation.add(store, orbit, detection.regions)
            if counts:
                evaluation.curves.add(labels, detection.probabilities)
        evaluation.windows = windows.scores()
    return evaluations, counting


def evaluate_list(catalogues: Sequence[Catalogue], name: str, store: Store, orbits: Sequence[Orbit]) -> Evaluation:
    evaluation, covered = Evaluation(name), 0
    for orbit in orbits:
        predicted = label_orbit(catalogues, store.stretch(orbit), store.planet)
        evaluation.add(store, orbit, predicted)
        evaluation.curves.add(store.labels_of(orbit), np.eye(CLASSES + 1, CLASSES, dtype=np.float32)[predicted])
        covered += bool((predicted != UNKNOWN).any())
    if not covered:
        raise InputError(f"{name}: overlaps none of the {len(orbits)} orbits to be scored")
    if covered < len(orbits):
        log.warning("%s says nothing of %d orbits, whose seconds count as wrong", name, len(orbits) - covered)
    return evaluation


def detect_and_score(
    model: Model, store: Store, orbit: Orbit, decoder: str | None = None
) -> tuple[Detection, OrbitScore]:
    detection = _detected(model, store, orbit, decoder)
    return detection, score_orbit(orbit.start, store.labels_of(orbit), detection.regions, store.planet.tick)


def quick_scores(model: Model, store: Store, orbits: Sequence[Orbit]) -> dict[str, float]:
    """The pooled scores alone, for choosing between models."""
    return pooled([detect_and_score(model, store, orbit)[1] for orbit in orbits]).numbers()


def _detected(
    model: Model,
    store: Store,
    orbit: Orbit,
    decoder: str | None,
    hop: int | None = None,
    on_windows: OnWindows | None = None,
) -> Detection:
    return model.annotate(store.stretch(orbit), hop, on_windows).decode(decoder)


class Curve(BaseModel):
    """Precision against recall, as the threshold falls."""

    threshold: list[float]
    precision: list[float]
    recall: list[float]
    average_precision: float


class ChanceHistogram:
    """How often each chance was given to something that was so, and that was not. Its memory stays fixed."""

    def __init__(self, bins: int = _BINS) -> None:
        self._bins, self._counts = bins, np.zeros((2, bins), np.int64)

    def add(self, was_so: np.ndarray, chances: np.ndarray) -> None:
        bins = np.minimum(np.nan_to_num(chances) * self._bins, self._bins - 1).astype(np.int64)
        self._counts += np.bincount(was_so * self._bins + bins, minlength=2 * self._bins).reshape(2, -1)

    @property
    def share_that_was_so(self) -> float:
        return float(self._counts[1].sum() / max(self._counts.sum(), 1))

    def curve(self) -> Curve | None:
        if not self._counts[1].any():
            return None
        used = self._counts.sum(0)[::-1] > 0
        wrong, right = self._counts[:, ::-1].cumsum(1)[:, used]
        precision, recall = right / (right + wrong), right / right[-1]
        return Curve(
            threshold=(np.arange(self._bins)[::-1] / self._bins)[used].tolist(),
            precision=precision.round(5).tolist(),
            recall=recall.round(5).tolist(),
            average_precision=float(np.diff(recall, prepend=0) @ precision),
        )


class Curves:
    """A curve for each class."""

    def __init__(self) -> None:
        self._histograms = {region: ChanceHistogram() for region in Region}

    def add(self, true: np.ndarray, probabilities: np.ndarray) -> None:
        scored = true != UNKNOWN
        for region, histogram in self._histograms.items():
            histogram.add(true[scored] == region, probabilities[scored, region])

    def points(self) -> dict[str, Curve]:
        return {region.name: curve for region, chances in self._histograms.items() if (curve := chances.curve())}


class ChangeScores(BaseModel):
    """Of foreseeing a change of region within `horizon` seconds. By chance, the average precision is `share`."""

    horizon: int
    share: float
    average_precision: float


class WindowScores(BaseModel):
    """`future_unchanged` scores the model's own present region, repeated through the future."""

    hop: int
    all: SecondScores
    past: SecondScores
    present: SecondScores | None
    future: SecondScores | None
    future_unchanged: SecondScores | None
    change: ChangeScores | None


class WindowScorer:
    """The thesis's protocol, every step of every window pooled; and what a model foresees beyond its window."""

    def __init__(self, model: Model, hop: int | None) -> None:
        self._framing, self._horizon = model.card.framing, model.head.horizon
        self._hop, self._tick = hop or self._framing.hop, model.planet.tick
        self._past, self._present, self._future, self._unchanged = np.zeros((4, CLASSES, CLASSES + 1), np.int64)
        self._changes = ChanceHistogram(_BINS_OF_CHANGES)

    def add(self, labels: np.ndarray, answers: WindowPredictions) -> None:
        """`labels` are those of the stretch that the windows were cut from."""
        window, predicted = self._framing.window, answers.probabilities.argmax(1)
        rows = answers.firsts[:, None] + np.arange(window + self._horizon)
        inside = (rows >= 0) & (rows < len(labels))
        if not self._framing.padded:
            inside &= inside.all(1, keepdims=True)
        true = np.where(inside, labels.take(rows, mode="clip"), UNKNOWN)
        self._past += confusion(true[:, :window], predicted[:, :window])
        self._present += confusion(true[:, window - 1], predicted[:, window - 1])
        if predicted.shape[1] > window:
            self._future += confusion(true[:, window:], predicted[:, window:])
            self._unchanged += confusion(true[:, window:], predicted[:, [window - 1] * self._horizon])
        if answers.change is not None:
            coming = true[:, window - 1 :]
            known, changes = (coming != UNKNOWN).all(1), (coming != coming[:, :1]).any(1)
            self._changes.add(changes[known], answers.change[known])

    def scores(self) -> WindowScores:
        def if_any(counts: np.ndarray) -> SecondScores | None:
            return second_scores(counts) if counts.any() else None

        return WindowScores(
            hop=round(self._hop * self._tick),
            all=second_scores(self._past + self._future),
            past=second_scores(self._past),
            present=if_any(self._present) if self._horizon else None,
            future=if_any(self._future),
            future_unchanged=if_any(self._unchanged),
            change=self._change_scores(),
        )

    def _change_scores(self) -> ChangeScores | None:
        if not (curve := self._changes.curve()):
            return None
        return ChangeScores(
            horizon=round(self._horizon * self._tick),
            share=self._changes.share_that_was_so,
            average_precision=curve.average_precision,
        )
