"""The thesis's protocol: every step of every window, pooled."""

from typing import Any

import numpy as np

from freddie_core.contracts import Framing
from freddie_core.data.regions import UNKNOWN
from freddie_core.evaluation.seconds import CLASSES, confusion, second_scores


class WindowScores:
    def __init__(self, framing: Framing, hop: int | None) -> None:
        self._framing = framing
        self._hop = hop or framing.hop
        self._past, self._future = np.zeros((2, CLASSES, CLASSES + 1), np.int64)

    def add(self, labels: np.ndarray, firsts: np.ndarray, probabilities: np.ndarray) -> None:
        """`labels` are one orbit's, and `firsts` are rows of it."""
        rows = firsts[:, None] + np.arange(self._framing.span)
        inside = (rows >= 0) & (rows < len(labels))
        if not self._framing.padded:
            inside &= inside.all(1, keepdims=True)
        true, predicted = np.where(inside, labels.take(rows, mode="clip"), UNKNOWN), probabilities.argmax(2)
        window = self._framing.window
        self._past += confusion(true[:, :window], predicted[:, :window])
        self._future += confusion(true[:, window:], predicted[:, window:])

    def scores(self) -> dict[str, Any]:
        return {
            "hop": self._hop,
            "all": second_scores(self._past + self._future),
            "past": second_scores(self._past),
            "future": second_scores(self._future) if self._framing.future else None,
        }
