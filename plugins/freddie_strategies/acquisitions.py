"""Which orbits to label next."""

import numpy as np

from freddie_core.contracts import Acquisition, Pool, Region


def _random(pool: Pool) -> np.ndarray:
    return pool.rng.random(len(pool.orbits))


def _entropy(pool: Pool) -> list[float]:
    return [pool.uncertainty(orbit) for orbit in pool.orbits]


def _entropy_at_true_crossings(pool: Pool) -> list[float]:
    return [pool.uncertainty(orbit, np.isin(pool.labels(orbit), (Region.SK, Region.MP))) for orbit in pool.orbits]


ACQUISITIONS = (
    Acquisition(name="random", summary="Any orbit with equal chance: the baseline", score=_random),
    Acquisition(name="entropy", summary="Highest entropy where the model sees a crossing", score=_entropy),
    Acquisition(
        name="entropy-labelled",
        summary="The thesis's rule: highest entropy at the true crossings",
        score=_entropy_at_true_crossings,
        uses_pool_labels=True,
    ),
)
