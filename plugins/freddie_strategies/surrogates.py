"""Acquisition functions that estimate, from the last layer alone, what an orbit's labels would do."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from freddie_core.contracts import EMBEDDING_STRIDE, Acquisition, Pool, Region

_MEMBERS = 8
_RIDGE = 1e-3
_WORST_LOSS = 5.0  # nats; beyond this a second would outweigh all others


def _sampled(pool: Pool, orbit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Embeddings with a constant for the bias, probabilities, and the seconds that they belong to."""
    embeddings = pool.embeddings(orbit)
    rows = np.flatnonzero(~np.isnan(embeddings[:, 0]))
    inputs = np.column_stack([embeddings[rows], np.ones(len(rows))])
    return inputs, pool.probabilities(orbit)[rows * EMBEDDING_STRIDE], rows * EMBEDDING_STRIDE


def _moments(
    pool: Pool, example: Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """For each labelled orbit, the two sums that a linear fit needs."""
    squares, products = [], []
    for orbit in pool.labelled:
        embeddings, probabilities, seconds = _sampled(pool, orbit)
        labels = pool.labels(orbit)[seconds]
        inputs, targets = example(embeddings[labels >= 0], probabilities[labels >= 0], labels[labels >= 0])
        squares.append(inputs.T @ inputs)
        products.append(inputs.T @ targets)
    return np.array(squares), np.array(products)


def _ridge(squares: np.ndarray, products: np.ndarray) -> np.ndarray:
    return np.linalg.solve(squares + (_RIDGE * squares.diagonal().mean() + 1e-9) * np.eye(len(squares)), products)


def _committee(pool: Pool) -> list[float]:
    """Linear classifiers, each fitted to a bootstrap sample of the labelled orbits; the sum of their vote entropy."""
    squares, products = _moments(pool, lambda inputs, _, labels: (inputs, np.eye(len(Region))[labels]))
    draws = pool.rng.integers(len(squares), size=(_MEMBERS, len(squares)))
    members = np.array([_ridge(squares[draw].sum(0), products[draw].sum(0)) for draw in draws])

    def disagreement(orbit: int) -> float:
        votes = (_sampled(pool, orbit)[0] @ members).argmax(2)
        return float(entr(np.eye(len(Region))[votes].mean(0)).sum())

    return [disagreement(orbit) for orbit in pool.orbits]


def _gradient(pool: Pool) -> list[float]:
    """The length of the last layer's gradient, expected under the model's own probabilities, summed over the orbit."""

    def change(orbit: int) -> float:
        embeddings, probabilities, _ = _sampled(pool, orbit)
        errors = np.sqrt(np.maximum((probabilities**2).sum(1, keepdims=True) - 2 * probabilities + 1, 0))
        return float((probabilities * errors).sum(1) @ np.linalg.norm(embeddings, axis=1))

    return [change(orbit) for orbit in pool.orbits]


def _loss_prediction(pool: Pool) -> list[float]:
    """A linear model of the loss on the labelled orbits; its sum over each of the others."""

    def clues(embeddings: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return np.column_stack([embeddings, entr(probabilities)])

    def example(embeddings: np.ndarray, probabilities: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        right = probabilities[np.arange(len(labels)), labels]
        return clues(embeddings, probabilities), -np.log(np.maximum(right, np.exp(-_WORST_LOSS)))

    weights = _ridge(*(moment.sum(0) for moment in _moments(pool, example)))
    return [float(np.maximum(clues(*_sampled(pool, orbit)[:2]) @ weights, 0).sum()) for orbit in pool.orbits]


ACQUISITIONS = (
    Acquisition(name="committee", summary="Most disagreement in a committee of small models", score=_committee),
    Acquisition(name="gradient", summary="Largest expected change of the model", score=_gradient),
    Acquisition(name="loss-prediction", summary="Largest predicted loss", score=_loss_prediction),
)
