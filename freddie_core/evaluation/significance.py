"""How far a macro F1, or a gap between two, can be trusted. Orbits are the independent units."""

import numpy as np
from scipy import stats

from freddie_core.evaluation.seconds import CLASSES

LEVEL = 0.05
_RESAMPLES = 9_999


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """Of confusion counts [..., 5, 6]."""
    return _from_totals(_totals(counts))


def interval_over_orbits(counts: np.ndarray) -> list[float]:
    """A 95 % bootstrap interval, from [orbits, 5, 6]."""
    draws = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), 2_000)
    return np.percentile(_from_totals(draws @ _totals(counts)), [2.5, 97.5]).tolist()


def permutation_p(first: np.ndarray, second: np.ndarray) -> float:
    """Two-sided, from swapping the two models' results on any of the same orbits. Each is [orbits, 5, 6]."""
    if len(first) < 2:
        return 1.0
    a, b = _totals(first), _totals(second)

    def gap(signs: np.ndarray, axis: int) -> np.ndarray:
        moved = (signs < 0) @ (b - a)
        return _from_totals(a.sum(0) + moved) - _from_totals(b.sum(0) - moved)

    test = stats.permutation_test(
        (np.ones(len(a)),), gap, permutation_type="samples", vectorized=True, n_resamples=_RESAMPLES, random_state=0
    )
    return float(test.pvalue)


def bonferroni(p: float, comparisons: int) -> float:
    return min(p * comparisons, 1.0)


def _totals(counts: np.ndarray) -> np.ndarray:
    """[..., 10]: for each class twice its right seconds, then for each its true plus its predicted seconds."""
    right = np.diagonal(counts, axis1=-2, axis2=-1)
    return np.concatenate([2.0 * right, counts.sum(-1) + counts.sum(-2)[..., :CLASSES]], -1)


def _from_totals(totals: np.ndarray) -> np.ndarray:
    right, either = totals[..., :CLASSES], totals[..., CLASSES:]
    return (right / np.maximum(either, 1e-9)).sum(-1) / (either > 1e-9).sum(-1)
