"""How well predicted regions agree with true ones: tick by tick, crossing by crossing, and how far that can be trusted.

Orbits are the independent units.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from freddie_core.catalogue import Catalogue, Crossing, Stay
from freddie_core.regions import BOUNDARIES, NAMES, UNKNOWN, USUAL_ORBIT, Region, runs

CLASSES = len(Region)
LARGEST_MISS = 60  # ticks between two crossings that still pair
LEVEL = 0.05  # of significance
_LONGEST_HOLE = 600  # unscored ticks that do not part a crossing
_RESAMPLES = 9_999


def confusion(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Counts [true class, predicted class], with a sixth column for ticks that got no prediction."""
    scored = true != UNKNOWN
    columns = predicted[scored].astype(np.int64) % (CLASSES + 1)
    cells = true[scored].astype(np.int64) * (CLASSES + 1) + columns
    return np.bincount(cells, minlength=CLASSES * (CLASSES + 1)).reshape(CLASSES, -1)


def class_f1(counts: np.ndarray) -> np.ndarray:
    """[..., 5] from counts [..., 5, 5 or 6]. NaN for a class that is neither true nor predicted anywhere."""
    with np.errstate(invalid="ignore"):
        return 2 * np.diagonal(counts, axis1=-2, axis2=-1) / (counts.sum(-1) + counts.sum(-2)[..., :CLASSES])


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """The mean over the classes that have an F1; NaN if nothing was counted."""
    f1 = class_f1(counts)
    with np.errstate(invalid="ignore"):
        return np.nansum(f1, -1) / np.isfinite(f1).sum(-1)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _if_defined(score: np.ndarray) -> float | None:
    return None if np.isnan(score) else float(score)


class SecondScores(BaseModel):
    """A score is None where there is nothing to count."""

    macro_f1: float | None
    accuracy: float | None
    SK_precision: float | None
    SK_recall: float | None
    MP_precision: float | None
    MP_recall: float | None
    f1: dict[str, float | None]


def second_scores(counts: np.ndarray) -> SecondScores:
    right, true, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)
    return SecondScores(
        macro_f1=_if_defined(macro_f1(counts)),
        accuracy=ratio(right.sum(), true.sum()),
        SK_precision=ratio(right[Region.SK], predicted[Region.SK]),
        SK_recall=ratio(right[Region.SK], true[Region.SK]),
        MP_precision=ratio(right[Region.MP], predicted[Region.MP]),
        MP_recall=ratio(right[Region.MP], true[Region.MP]),
        f1=dict(zip(NAMES, map(_if_defined, class_f1(counts)), strict=True)),
    )


@dataclass(frozen=True)
class Pairing:
    pairs: list[tuple[Crossing, Crossing]]
    """True, then predicted."""
    missed: list[Crossing]
    false: list[Crossing]


def pair(true: Sequence[Crossing], predicted: Sequence[Crossing], largest_miss: float = LARGEST_MISS) -> Pairing:
    """One to one within each boundary, largest overlap first."""
    true, predicted = sorted(true), sorted(predicted)
    starts, reached = [p.start for p in predicted], list(accumulate((p.stop for p in predicted), max))
    candidates = []
    for i, t in enumerate(true):
        for j in range(bisect_left(reached, t.start - largest_miss), bisect_right(starts, t.stop + largest_miss)):
            overlap = min(t.stop, predicted[j].stop) - max(t.start, predicted[j].start)
            if predicted[j].boundary == t.boundary and overlap >= -largest_miss:
                candidates.append((-overlap, i, j))
    partner: dict[int, int] = {}
    taken: set[int] = set()
    for _, i, j in sorted(candidates):
        if i not in partner and j not in taken:
            partner[i] = j
            taken.add(j)
    return Pairing(
        [(true[i], predicted[j]) for i, j in sorted(partner.items())],
        [t for i, t in enumerate(true) if i not in partner],
        [p for j, p in enumerate(predicted) if j not in taken],
    )


def crossings_in(regions: np.ndarray, scored: np.ndarray, start: int) -> list[Crossing]:
    """The maximal runs of SK and of MP over the scored ticks."""
    time = start + np.flatnonzero(scored)
    if not len(time):
        return []
    apart = np.r_[0, np.cumsum(np.diff(time) > _LONGEST_HOLE)]
    regions = regions[scored]
    firsts, lasts, _ = runs(apart * 8 + regions)
    rows = np.column_stack([time[firsts], time[lasts - 1] + 1, regions[firsts]]).tolist()
    return list(Catalogue.of_stays(map(Stay._make, rows)).crossings)


def region_order(regions: np.ndarray) -> tuple[int, ...]:
    return tuple(runs(regions[regions != UNKNOWN])[2].tolist())


class EventCounts(BaseModel):
    paired: int
    missed: int
    false: int

    @property
    def precision(self) -> float | None:
        return ratio(self.paired, self.paired + self.false)

    @property
    def recall(self) -> float | None:
        return ratio(self.paired, self.paired + self.missed)


class EventScores(BaseModel):
    """An edge error is a median, in seconds."""

    SK_event_precision: float | None
    SK_event_recall: float | None
    SK_edge_error: float | None
    SK_events: EventCounts
    MP_event_precision: float | None
    MP_event_recall: float | None
    MP_edge_error: float | None
    MP_events: EventCounts


def event_counts(pairings: Sequence[Pairing], boundary: Region) -> EventCounts:
    return EventCounts(
        paired=sum(true.boundary == boundary for pairing in pairings for true, _ in pairing.pairs),
        missed=sum(c.boundary == boundary for pairing in pairings for c in pairing.missed),
        false=sum(c.boundary == boundary for pairing in pairings for c in pairing.false),
    )


def event_scores(pairings: Sequence[Pairing], tick: float = 1) -> EventScores:
    """`tick` is the seconds in one unit of the crossings' times."""

    def edge_error(boundary: Region) -> float | None:
        pairs = [(t, p) for pairing in pairings for t, p in pairing.pairs if t.boundary == boundary]
        errors = [error for t, p in pairs for error in (abs(t.start - p.start), abs(t.stop - p.stop))]
        return float(np.median(errors)) * tick if errors else None

    shock, magnetopause = event_counts(pairings, Region.SK), event_counts(pairings, Region.MP)
    return EventScores(
        SK_event_precision=shock.precision,
        SK_event_recall=shock.recall,
        SK_edge_error=edge_error(Region.SK),
        SK_events=shock,
        MP_event_precision=magnetopause.precision,
        MP_event_recall=magnetopause.recall,
        MP_edge_error=edge_error(Region.MP),
        MP_events=magnetopause,
    )


def crossing_count(labels: np.ndarray) -> int:
    """A gap within a crossing does not make it two."""
    return int(np.isin(runs(labels[labels != UNKNOWN])[2], BOUNDARIES).sum())


@dataclass(frozen=True)
class OrbitScore:
    """Its times and counts are in ticks of `tick` seconds."""

    start: int
    confusion: np.ndarray
    pairing: Pairing
    ordered: bool
    tick: float = 1


class Scores(EventScores, SecondScores):
    ordered: float
    """The share of orbits whose predicted regions come in the usual order."""

    def numbers(self) -> dict[str, float]:
        """The scores that are one number each."""
        return {name: value for name in Scores.model_fields if isinstance(value := getattr(self, name), float)}


def score_orbit(start: int, true: np.ndarray, predicted: np.ndarray, tick: float = 1) -> OrbitScore:
    scored = true != UNKNOWN
    pairing = pair(crossings_in(true, scored, start), crossings_in(predicted, scored, start))
    return OrbitScore(start, confusion(true, predicted), pairing, region_order(predicted) == USUAL_ORBIT, tick)


def pooled(orbits: Sequence[OrbitScore]) -> Scores:
    return Scores(
        **dict(second_scores(np.sum([orbit.confusion for orbit in orbits], axis=0))),
        **dict(event_scores([orbit.pairing for orbit in orbits], orbits[0].tick)),
        ordered=float(np.mean([orbit.ordered for orbit in orbits])),
    )


def bootstrap(statistic: Callable[[np.ndarray], ArrayLike], orbits: int, rounds: int = 1_000) -> np.ndarray:
    """[2, ...]: the ends of a 95 % interval for each number that `statistic` gives.

    It gets the indices of orbits drawn with replacement, and gives NaN for what those cannot tell.
    """
    draws = np.random.default_rng(0).integers(orbits, size=(rounds, orbits))
    return np.nanpercentile(np.array([statistic(draw) for draw in draws], float), [2.5, 97.5], axis=0)


def score_intervals(orbits: Sequence[OrbitScore]) -> dict[str, tuple[float, float]]:
    """95 % intervals of the pooled scores."""
    names = list(pooled(orbits).numbers())

    def scores_of(drawn: np.ndarray) -> list[float]:
        scores = pooled([orbits[index] for index in drawn.tolist()]).numbers()
        return [scores.get(name, np.nan) for name in names]

    low, high = bootstrap(scores_of, len(orbits)).tolist()
    return dict(zip(names, zip(low, high, strict=True), strict=True))


def interval_of_gap(first: np.ndarray, second: np.ndarray) -> list[float]:
    """A 95 % interval of the first's macro F1 less the second's, on the same orbits. Each is [orbits, 5, 6]."""
    return bootstrap(lambda drawn: macro_f1(first[drawn].sum(0)) - macro_f1(second[drawn].sum(0)), len(first)).tolist()


def permutation_p(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided, from swapping the two models' results on any of the same orbits. Each is [orbits, 5, 6]."""
    from scipy import stats  # `predict` is spared the import

    if len(first) < 2:
        return 1.0

    def gap(signs: np.ndarray, axis: int) -> np.ndarray:
        moved = np.tensordot(signs < 0, (second - first).astype(float), 1)
        return macro_f1(first.sum(0) + moved) - macro_f1(second.sum(0) - moved)

    test = stats.permutation_test(
        (np.ones(len(first)),), gap, permutation_type="samples", vectorized=True, n_resamples=_RESAMPLES, random_state=0
    )
    return float(test.pvalue)


def bonferroni(p: float, comparisons: int) -> float:
    return min(p * comparisons, 1.0)
