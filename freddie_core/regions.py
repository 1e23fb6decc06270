"""The five regions, and runs of them."""

from bisect import bisect_left, bisect_right
from enum import IntEnum

import numpy as np


class Region(IntEnum):
    IMF = 0
    SK = 1
    MSh = 2
    MP = 3
    MSp = 4


UNKNOWN = -1
"""The label of a tick that is not measured, not labelled or not predicted."""

GAP = "gap"
NAMES = tuple(region.name for region in Region)
BOUNDARIES = (Region.SK, Region.MP)
USUAL_ORBIT = (0, 1, 2, 3, 4, 3, 2, 1, 0)


def region_name(label: int) -> str:
    return GAP if label == UNKNOWN else NAMES[label]


def sides_outside_crossings(regions: np.ndarray) -> np.ndarray:
    """0 upstream, 1 in the sheath, 2 in the magnetosphere. Crossings and `UNKNOWN`, the odd labels, are unknown."""
    return ((regions >> 1) | -(regions & 1)).astype(np.int8, copy=False)


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Start, stop and value of each maximal run of equal values."""
    if not len(values):
        return np.zeros(0, np.int64), np.zeros(0, np.int64), values
    edges = np.concatenate(([0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]))
    return edges[:-1].copy(), edges[1:], values[edges[:-1]]


def true_runs(mask: np.ndarray) -> list[tuple[int, int]]:
    starts, stops, values = runs(mask)
    return list(zip(starts[values].tolist(), stops[values].tolist(), strict=True))


def merge_spans(spans: list[tuple[int, int]], slack: int = 0) -> list[tuple[int, int]]:
    """Join spans that overlap, touch, or lie at most `slack` apart."""
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1] + slack:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged


def spans_without(spans: list[tuple[int, int]], holes: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """What is left of `spans` outside `holes`. Each list is in order and does not overlap itself."""
    starts, stops = [start for start, _ in holes], [stop for _, stop in holes]
    left = []
    for start, stop in spans:
        for hole_start, hole_stop in holes[bisect_right(stops, start) : bisect_left(starts, stop)]:
            if hole_start > start:
                left.append((start, hole_start))
            start = hole_stop
        if start < stop:
            left.append((start, stop))
    return left


def common_spans(a: list[tuple[int, int]], b: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return spans_without(a, spans_without(a, b))
