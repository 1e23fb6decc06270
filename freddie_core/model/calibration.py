"""Making confidences and intervals mean what they say, on labelled time that a model has not seen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from freddie_core.contracts.series import CADENCE, FIELD, POSITION
from freddie_core.model.crossings import TOLERANCE, DetectedCrossing
from freddie_core.model.passages import PASSAGE_TOLERANCE, Passage
from freddie_core.recording import Stretch
from freddie_core.regions import UNKNOWN, Region, true_runs
from freddie_core.validation import Frozen

if TYPE_CHECKING:
    from freddie_core.model.adapting import Correction
    from freddie_core.model.detection import Detection
    from freddie_core.model.model import Model

COVERAGE = 0.8
PASSAGE = "passage"
Line = tuple[float, float]
"""Slope and intercept, from the model's own log odds to calibrated ones."""

_AS_IT_IS = (1.0, 0.0)
_PLAIN_TAIL = (1 - COVERAGE) / 2
_FEWEST = 24  # crossings or passages to fit a line to
_LEAST_CHANCE = 1e-3
_CADENCES = (4, 10, 25, 60)
_TICKS_A_HOLE, _HOLE_TICKS = 2_500, (15, 900)
_CONFIDENCE_BANDS = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Calibration(Frozen):
    """The default is none at all: it gives no chances, and takes the model's own word for intervals."""

    crossings: int = 0
    """How many it was fitted on."""
    slope: float = 1.0
    intercept: float = 0.0
    """The line of a crossing's confidence."""
    existence: Line | None = None
    passage: Line | None = None
    tails: dict[str, float] = Field(default_factory=dict)
    """For either boundary's edges and for passages, the probability cut from each end to make an 80 % interval."""
    cadence: float = 1
    coarser: tuple[Calibration, ...] = ()
    without_position: Calibration | None = None

    def at(self, cadence: float, placed: bool = True) -> Calibration:
        """That of the data most like this."""
        if not placed and self.without_position:
            return self.without_position.at(cadence)
        return min((self, *self.coarser), key=lambda one: abs(np.log(one.cadence / cadence)))

    @property
    def confidence(self) -> Line | None:
        return (self.slope, self.intercept) if self.crossings else None

    def tail(self, kind: str) -> float:
        return self.tails.get(kind, _PLAIN_TAIL)


def chance(line: Line | None, own: float) -> float | None:
    """The model's `own` opinion, calibrated. Without a line there is no number that deserves to be called a chance."""
    return None if line is None else float(1 / (1 + np.exp(-line[0] * _log_odds(own) - line[1])))


class Judged(NamedTuple):
    """One opinion of a model, against the labels."""

    of: Literal["edges", "existence", "passage"]
    own: float
    right: bool
    kind: str = ""
    """The key of its `tails`."""
    tails: tuple[float, ...] = ()
    """For each listed edge or passage, the largest tail whose interval holds it."""


def judge(detection: Detection, regions: np.ndarray, sides: np.ndarray | None = None) -> list[Judged]:
    """By the true `regions` and `sides` of the ticks of its stretch."""
    judged = []
    for found in detection.crossings:
        judged += _judge_crossing(found, regions, detection.stretch.start)
        if sides is not None:
            for passage in detection.passages(found):
                judged += _judge_passage(passage, sides, detection.stretch.start)
    return judged


def fitted(judged: Sequence[Judged], prior: Calibration | None = None) -> Calibration:
    """Few opinions move it little from a `prior` that holds for this kind of data."""
    prior = prior or Calibration()
    if (count := sum(one.of == "edges" for one in judged)) < _FEWEST:
        return prior

    def line(of: str, expected: Line | None) -> Line | None:
        own = [one for one in judged if one.of == of]
        return _line(own, expected or _AS_IT_IS) if len(own) >= _FEWEST else expected

    slope, intercept = line("edges", prior.confidence) or _AS_IT_IS
    held = {kind: _tails(judged, kind) for kind in (Region.SK.name, Region.MP.name, PASSAGE)}
    tails = {kind: float(np.quantile(own, 1 - COVERAGE)) for kind, own in held.items() if len(own) >= _FEWEST}
    return Calibration(
        crossings=count,
        slope=slope,
        intercept=intercept,
        existence=line("existence", prior.existence),
        passage=line("passage", prior.passage),
        tails=prior.tails | {kind: max(tail, _LEAST_CHANCE) for kind, tail in tails.items()},
    )


def calibrated(held_out: Sequence[tuple[Model, Sequence[Correction]]], without_position: bool = False) -> Calibration:
    """From each model and labelled time that it has not seen: as it is, with holes, and as coarser data would be.

    `without_position` calibrates for such data too.
    """
    coarsest = min(model.card.coarsest_cadence for model, _ in held_out)

    def judged(placed: bool, cadence: int = 1, holes: bool = False) -> Iterator[Judged]:
        for model, labelled in held_out:
            for one in labelled:
                stretch = _degraded(one.stretch, placed, cadence, holes)
                yield from judge(model.annotate(stretch).decode(), one.regions, one.sides)

    def at_every_cadence(placed: bool) -> Calibration:
        if not fitted(whole := list(judged(placed))).crossings:
            return Calibration()
        coarser = (
            fitted(list(judged(placed, cadence))).model_copy(update={"cadence": cadence})
            for cadence in _CADENCES
            if cadence <= coarsest
        )
        return fitted([*whole, *judged(placed, holes=True)]).model_copy(update={"coarser": tuple(coarser)})

    found = at_every_cadence(placed=True)
    if without_position and found.crossings:
        return found.model_copy(update={"without_position": at_every_cadence(placed=False)})
    return found


class ConfidenceBand(BaseModel):
    """The crossings whose confidence lies in `band`: their mean confidence, and the share that is right."""

    band: tuple[float, float]
    crossings: int
    confidence: float
    right: float


class CalibrationCheck(BaseModel):
    """How often the intervals hold the listed edge, and how often each band of confidence is right."""

    SK_interval_coverage: float | None
    MP_interval_coverage: float | None
    confidence_bands: list[ConfidenceBand]


def check_calibration(groups: Sequence[tuple[Calibration, Sequence[Judged]]]) -> CalibrationCheck:
    def coverage(boundary: Region) -> float | None:
        held = np.concatenate([_tails(judged, boundary.name) >= c.tail(boundary.name) for c, judged in groups])
        return float(held.mean()) if len(held) else None

    edges = [(c, one) for c, judged in groups for one in judged if one.of == "edges"]
    confidence = np.array([chance((c.slope, c.intercept), one.own) for c, one in edges])
    right, band = np.array([one.right for _, one in edges]), np.digitize(confidence, _CONFIDENCE_BANDS[1:-1])
    bands = [
        ConfidenceBand(
            band=(_CONFIDENCE_BANDS[index], _CONFIDENCE_BANDS[index + 1]),
            crossings=int((band == index).sum()),
            confidence=float(confidence[band == index].mean()),
            right=float(right[band == index].mean()),
        )
        for index in np.unique(band).tolist()
    ]
    return CalibrationCheck(
        SK_interval_coverage=coverage(Region.SK), MP_interval_coverage=coverage(Region.MP), confidence_bands=bands
    )


def _judge_crossing(found: DetectedCrossing, regions: np.ndarray, origin: int) -> list[Judged]:
    boundary, start, stop = found.crossing.boundary, found.start.time - origin, found.stop.time - origin
    if (regions[start:stop] == UNKNOWN).mean() > 0.5:
        return []
    overlaps = {(a, b): min(b, stop) - max(a, start) for a, b in true_runs(regions == boundary)}
    listed = max((span for span in overlaps if overlaps[span] >= -TOLERANCE), key=overlaps.__getitem__, default=None)
    judged = [Judged("existence", found.existence, listed is not None)]
    if not found.seen_whole:
        return judged
    if listed is None:
        return [*judged, Judged("edges", found.sureness, False)]
    first, end = listed
    if first == 0 or end == len(regions) or UNKNOWN in (regions[first - 1], regions[end]):
        return judged
    tails = found.start.tail_holding(origin + first), found.stop.tail_holding(origin + end)
    right = max(abs(first - start), abs(end - stop)) <= TOLERANCE
    return [*judged, Judged("edges", found.sureness, right, boundary.name, tails)]


def _judge_passage(passage: Passage, sides: np.ndarray, origin: int) -> list[Judged]:
    time = passage.when.time - origin
    first = max(time - PASSAGE_TOLERANCE - 1, 0)
    near = sides[first : time + PASSAGE_TOLERANCE + 1]
    if (near == UNKNOWN).any():
        return []
    steps = np.diff((near > passage.boundary // 2).astype(np.int8))
    if not len(listed := first + 1 + np.flatnonzero(steps == (1 if passage.inbound else -1))):
        return [Judged("passage", passage.sureness, False)]
    nearest = origin + int(listed[np.abs(listed - time).argmin()])
    return [Judged("passage", passage.sureness, True, PASSAGE, (passage.when.tail_holding(nearest),))]


def _log_odds(chances: np.ndarray | float) -> np.ndarray:
    chances = np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(chances / (1 - chances))


def _line(judged: Sequence[Judged], expected: Line) -> Line:
    """A logistic regression, with a standard normal prior about what is `expected`."""
    from scipy.optimize import minimize

    log_odds, right = _log_odds(np.array([one.own for one in judged])), np.array([one.right for one in judged])

    def misfit(line: np.ndarray) -> float:
        logits = line[0] * log_odds + line[1]
        return float(np.logaddexp(0, np.where(right, -logits, logits)).sum() + ((line - expected) ** 2).sum() / 2)

    slope, intercept = minimize(misfit, expected, bounds=[(0.05, None), (None, None)]).x.tolist()
    return slope, intercept


def _tails(judged: Iterable[Judged], kind: str) -> np.ndarray:
    return np.array([tail for one in judged if one.kind == kind for tail in one.tails])


def _degraded(stretch: Stretch, placed: bool, cadence: int, holes: bool) -> Stretch:
    """As it would have been read from a file with no position, with means over `cadence` ticks, or with holes."""
    values, ticks = stretch.values.copy(), np.arange(len(stretch.values))
    if not placed:
        values[:, POSITION] = np.nan
    if holes:
        rng = np.random.default_rng(stretch.start)
        for start in rng.integers(len(values), size=len(values) // _TICKS_A_HOLE):
            values[start : start + int(np.exp(rng.uniform(*np.log(_HOLE_TICKS))))] = np.nan
    if cadence == 1 or len(values) < cadence:
        return replace(stretch, values=values)
    whole = len(values) // cadence * cadence
    for axis in values[:, FIELD].T:
        axis[:] = np.interp(ticks, ticks[:whole:cadence] + (cadence - 1) / 2, axis[:whole].reshape(-1, cadence).mean(1))
    kept = [at for at, name in enumerate(stretch.channels) if name != CADENCE]
    values = np.column_stack([values[:, kept], np.full(len(values), cadence, np.float32)])
    return Stretch(stretch.start, values, (*(stretch.channels[at] for at in kept), CADENCE))
