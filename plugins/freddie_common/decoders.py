"""From probabilities to regions."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from pydantic import PositiveFloat

from freddie_core.contracts import UNKNOWN, Decoder, Decoding, Option, Region, best_path, runs, true_runs

# A crossing leads from the region on one side to that on the other, so each has a state for either direction.
_STATE_REGIONS = np.array([0, 1, 2, 3, 4, 3, 1], np.int8)
_PREDECESSORS = ((6,), (0,), (1, 5), (2,), (3,), (4,), (2,))
_END_COST, _END_SLOPE = 20.0, 1.0  # near an end of the data there are fewer ticks to gather it from
_VAGUENESS_COST, _VAGUENESS_REACH = 50.0, 20  # more nats for an edge where nothing changes within these ticks
_LEAST_PROBABILITY = 1e-4
# So sure a region for so long outweighs any four edges, so the path goes through it and need not be sought there.
_SURE, _SURE_TICKS, _SURE_RIM = 0.9, 1_000, 200

_BOUNDARIES = (Region.SK, Region.MP)
# Of an edge's cost, by the region that a graze starts from. Foreshock waves can pass for a brief shock.
_GRAZE_SHARE = {Region.IMF: 1.4, Region.MSh: 0.3, Region.MSp: 0.3}
_SHORTEST_STAY, _SURE_STAY = 200, 0.75  # so many ticks beyond the boundary, this likely, part two crossings


def _likeliest(probabilities: np.ndarray, decoding: Decoding) -> np.ndarray:
    return np.nan_to_num(probabilities).argmax(1)


def _in_order(probabilities: np.ndarray, decoding: Decoding, edge_cost: float) -> np.ndarray:
    """An edge must be worth `edge_cost` nats of summed evidence."""
    regions = _path(probabilities.T, edge_cost)
    if decoding.grazes:
        _join_there_and_back(regions, probabilities.T)
        _add_grazes(regions, probabilities.T, edge_cost)
    return regions


def _path(probabilities: np.ndarray, edge_cost: float) -> np.ndarray:
    """From [5, ticks]. On this path every crossing leads to the other side."""
    ticks = probabilities.shape[1]
    regions = np.full(ticks, UNKNOWN, np.int8)
    for start, stop, region in _sure_stays(probabilities, max(_SURE_TICKS, 2 * edge_cost)):
        regions[start:stop] = region
    for first, last in true_runs(regions == UNKNOWN):
        start, stop = max(first - 1, 0), min(last + 1, ticks)
        part = probabilities[:, start:stop]
        evidence = np.log(np.where(np.isnan(part), 1, part) + _LEAST_PROBABILITY)[_STATE_REGIONS]
        for end in (start, stop - 1):
            if regions[end] != UNKNOWN:
                evidence[regions[end] != _STATE_REGIONS, end - start] = -1e6
        to_end = np.minimum(np.arange(start + 1, stop), ticks - np.arange(start + 1, stop))
        cost = np.minimum(_END_COST + _END_SLOPE * to_end, edge_cost).astype(np.float32)
        vagueness = 1 - _sharpness(part)
        vagueness[:, np.isnan(part[0, 1:] + part[0, :-1])] = 0
        regions[start:stop] = _STATE_REGIONS[best_path(evidence, _PREDECESSORS, cost + _VAGUENESS_COST * vagueness)]
    return regions


def _sure_stays(probabilities: np.ndarray, shortest: float) -> Iterator[tuple[int, int, Region]]:
    for region in (Region.IMF, Region.MSh, Region.MSp):
        starts, stops, sure = runs(probabilities[region] > _SURE)
        long = sure & (stops - starts >= shortest)
        for start, stop in zip(starts[long].tolist(), stops[long].tolist(), strict=True):
            yield start + _SURE_RIM, stop - _SURE_RIM, region


def _sharpness(probabilities: np.ndarray) -> np.ndarray:
    """[states, ticks - 1]: how much probability passes the border that leads into each state, around each tick."""
    reach = _VAGUENESS_REACH
    outside = np.pad(np.stack(list(accumulate(probabilities[:-1]))), ((0, 0), (reach, reach)), mode="edge")
    out = outside[:, 2 * reach + 1 :] - outside[:, 1 : -2 * reach]
    return np.fmax(np.stack([out[0], -out[0], np.maximum(-out[1], out[2]), -out[2], -out[3], out[3], out[1]]), 0)


def _add_grazes(regions: np.ndarray, probabilities: np.ndarray, edge_cost: float) -> None:
    """Those are crossings that touch a boundary and lead back to where they came from."""
    for start, stop, region in zip(*(part.tolist() for part in runs(regions)), strict=True):
        for boundary in (boundary for boundary in _BOUNDARIES if abs(boundary - region) == 1):
            there = probabilities[boundary, start:stop] + probabilities[2 * boundary - region, start:stop]
            for low, high in _visits(there, edge_cost * _GRAZE_SHARE[region]):
                regions[start + low : start + high] = boundary


def _join_there_and_back(regions: np.ndarray, probabilities: np.ndarray) -> None:
    starts, stops, labels = (part.tolist() for part in runs(regions))
    for run in range(1, len(labels) - 1):
        if labels[run - 1] == labels[run + 1] and labels[run - 1] in _BOUNDARIES:
            stay = slice(starts[run], stops[run])
            if (~(probabilities[labels[run], stay] < _SURE_STAY)).sum() < _SHORTEST_STAY:
                regions[stay] = labels[run - 1]


def _visits(there: np.ndarray, cost: float) -> list[tuple[int, int]]:
    """Those that begin and end within the stay, by the chance of being at or beyond the boundary."""

    def evidence(chances: np.ndarray) -> np.ndarray:
        return np.log(np.stack([1 - chances, chances]).clip(10 * _LEAST_PROBABILITY))

    if np.diff(evidence(there[there > 0.5]), axis=0).sum() < 2 * cost:  # all that speaks for one would not pay for it
        return []
    visits = true_runs(best_path(evidence(np.nan_to_num(there, nan=0.4)), ((1,), (0,)), cost) == 1)
    return [(start, stop) for start, stop in visits if start > 0 and stop < len(there)]


DECODERS = (
    Decoder(
        name="ordered",
        summary="The likeliest path through regions that border each other",
        decode=_in_order,
        options={"edge_cost": Option(PositiveFloat, 500.0)},
        regrouped=True,
    ),
    Decoder(name="argmax", summary="The likeliest region of each tick", decode=_likeliest),
)
