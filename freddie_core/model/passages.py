"""The single passages through a boundary, and crossings as their groups. Times are ticks.

They are decoded from `sides`, the chance of solar wind, sheath and magnetosphere at each tick. For a model that gives
none, the two sides are learned on the spot, from the field just before a crossing and just after it. A measured
density can overrule both, since it resolves each tick, and the models know plasma only from simulation.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from freddie_core.contracts import best_path
from freddie_core.contracts.series import FIELD, POSITION, norm
from freddie_core.model.crossings import DetectedCrossing, Edge
from freddie_core.planet import Planet
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, merge_spans, runs, true_runs

if TYPE_CHECKING:
    from freddie_core.model.detection import Annotation

PASSAGE_TOLERANCE = 30  # a passage's confidence is the chance that a listed one is this near
# A second that is certain to be on the other side counts half. So does a tick against the least cost.
_PASSAGE_COST, _LEAST_PASSAGE_COST = {Region.SK: 3.0, Region.MP: 2.0}, 0.5
_CERTAIN = 1e6
_EITHER_WAY = ((1,), (0,))

# In nats, by the region that is left. The solar wind's foreshock waves can pass for a brief stay in the sheath.
_VISIT_COST = {Region.IMF: 60.0, Region.MSh: 40.0, Region.MSp: 40.0}
_LEAST_CHANCE = 0.01
_FARTHEST_GRAZE = 2.0  # times the mean shock's stand-off
# Between the passages of one crossing: so many seconds, or so many ticks if those are shorter.
_LONGEST_PAUSE = {Region.SK: 3_000, Region.MP: 600}
_PAUSE_CHANCE = 0.05  # a stay is a pause only if the model gives it so much of belonging to a crossing
_LONGEST_STAY_SECONDS, _FEWEST_STAY_TICKS = 3_600, 16  # on one side, within a crossing
_LONGEST_GRAZE = {Region.SK: 1_500, Region.MP: 300}  # ticks on the far side
_SHORT_HOLE = 60  # ticks, across which a scrap still has neighbours
_RIM = 4  # how far a crossing reaches beyond its outermost passage

_REFERENCE, _SHORTEST_REFERENCE = 180, 20  # on either side of a crossing
_SMOOTHING = 5
_CLEAR_DENSITY_RATIO, _LEAST_DENSITY_SCATTER = 2.0, 0.2
_SAY_OF_A_NAT, _MOST_DENSITY_SAY, _COST_BY_DENSITY = 0.05, 2.0, 1.0
_COST_BY_FIELD = {Region.SK: 10.0, Region.MP: 20.0}


@dataclass(frozen=True)
class Passage:
    boundary: Region
    inbound: bool
    when: Edge
    sureness: float
    """The model's own, before calibration, that the side changes so within the tolerance."""


def passages_of(found: DetectedCrossing, stretch: Stretch, sides: np.ndarray | None, tick: float) -> list[Passage]:
    """They lie inside the crossing, and alternate in direction. One that a gap hides whole has none."""
    crossing = found.crossing
    start, stop = crossing.start - stretch.start, crossing.stop - stretch.start
    if np.isnan(stretch.values[start:stop, FIELD.start]).all():
        return []
    low, high = max(start - _REFERENCE, 0), min(stop + _REFERENCE, len(stretch.values))
    if sides is None:
        far = _far_by_field(found, stretch.values[low:high, FIELD], start - low)
        cost = _COST_BY_FIELD[crossing.boundary]
    else:
        inside = _inside(sides[low:high], crossing.boundary)
        far = inside if crossing.inbound else 1 - inside
        cost = _passage_cost(crossing.boundary, tick)
    evidence = np.nan_to_num(far - 0.5)
    by_density = None if crossing.graze else _density_evidence(stretch, slice(low, high), start - low, stop - low)
    if by_density is not None:
        evidence += np.nan_to_num(by_density)
        far, cost = np.where(np.isnan(by_density), far, (0.5 + evidence / 2).clip(0, 1)), _COST_BY_DENSITY
    evidence = evidence[start - low : stop - low]
    if crossing.graze:  # it got there, however faintly
        evidence[evidence.argmax()] = _CERTAIN
    before = 0 if crossing.cut_start else -_CERTAIN
    after = -_CERTAIN if crossing.graze else 0 if crossing.cut_stop else _CERTAIN
    changes = _changes(evidence, before, after, cost)
    times = [0, *(start - low + min(at, stop - start - 1) for at, _ in changes), high - low]
    passages = []
    for earlier, time, later, (_, outward) in zip(times, times[1:], times[2:], changes, strict=False):
        beyond, first = far if outward else 1 - far, (earlier + time) // 2
        near = beyond[first : (time + later) // 2 + 1]
        when = Edge.of(stretch.start + low + time, stretch.start + low + first, near, found.start.slack)
        passages.append(Passage(crossing.boundary, crossing.inbound == outward, when, _rise(beyond, time)))
    return passages


def regroup(regions: np.ndarray, annotation: Annotation) -> None:
    """Amend a decoder's regions so that every clear passage is in a crossing, and no long stay on one side is."""
    sides, planet = annotation.sides, annotation.model.planet
    longest_stay = max(round(_LONGEST_STAY_SECONDS / planet.tick), _FEWEST_STAY_TICKS)
    for boundary in BOUNDARIES:
        if sides is not None:
            _add_visits(regions, sides, boundary)
        _join(regions, boundary, annotation.probabilities[:, boundary], _LONGEST_PAUSE[boundary] / max(planet.tick, 1))
        for start, stop in true_runs(regions == boundary):
            if sides is not None and stop - start > longest_stay:
                _part_at_long_stays(regions, sides, slice(start, stop), longest_stay, planet.tick)
        if sides is not None:
            _part_deep_grazes(regions, sides, boundary, planet.tick)
            _drop_scraps_with_no_passage(regions, sides, boundary, planet.tick)
    if planet.bow_shock:
        _drop_far_grazes(regions, annotation.stretch, planet, _FARTHEST_GRAZE * planet.bow_shock.standoff)


def _passage_cost(boundary: Region, tick: float) -> float:
    return max(_PASSAGE_COST[boundary] / max(tick, 1), _LEAST_PASSAGE_COST)


def _inside(sides: np.ndarray, boundary: Region) -> np.ndarray:
    return 1 - sides[:, 0] if boundary == Region.SK else sides[:, 2]


def _changes(evidence: np.ndarray, before: float, after: float, cost: float) -> list[tuple[int, bool]]:
    """Where the likeliest side changes, and whether to the one that `evidence` speaks for."""
    evidence = np.r_[before, evidence, after]
    firsts, _, sides = runs(best_path(np.stack([-evidence, evidence]), _EITHER_WAY, cost))
    return [(first - 1, bool(side)) for first, side in zip(firsts[1:].tolist(), sides[1:], strict=True)]


def _rise(beyond: np.ndarray, time: int) -> float:
    before, after = beyond[max(time - PASSAGE_TOLERANCE, 0) : time + 1], beyond[time : time + PASSAGE_TOLERANCE]
    return max(float(np.fmax.reduce(after, initial=0) - np.fmin.reduce(before, initial=1)), 0.0)


def _add_visits(regions: np.ndarray, sides: np.ndarray, boundary: Region) -> None:
    """A clear visit to the other side that the decoder passed over becomes a graze."""
    starts, stops, labels = (part.tolist() for part in runs(regions))
    for start, stop, region in zip(starts, stops, labels, strict=True):
        if abs(region - boundary) != 1:
            continue
        inside = _inside(sides[start:stop], boundary)
        there = inside if region < boundary else 1 - inside
        if np.count_nonzero(there > 0.5) * np.log(1 / _LEAST_CHANCE) < 2 * _VISIT_COST[region]:
            continue
        there = there.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        path = best_path(np.log(np.stack([1 - there, there])), _EITHER_WAY, _VISIT_COST[region])
        for first, end in true_runs(path == 1):
            if first > 0 and end < len(path):
                regions[start + max(first - _RIM, 1) : min(start + end + _RIM, stop - 1)] = boundary


def _join(regions: np.ndarray, boundary: Region, chance: np.ndarray, pause: float) -> None:
    """Crossings that only pauses part become one; or two, if they lead to the other side and back."""
    starts, stops, labels = (part.tolist() for part in runs(regions))
    is_pause = np.zeros(len(labels), bool)
    for run in range(1, len(labels) - 1):
        between = labels[run - 1] == labels[run + 1] == boundary and labels[run] != UNKNOWN
        if between and stops[run] - starts[run] <= pause:
            is_pause[run - 1 : run + 2] |= chance[starts[run] : stops[run]].mean() > _PAUSE_CHANCE
    for first, end in true_runs(is_pause):
        stays = [run for run in range(first, end) if labels[run] != boundary]
        before, after = labels[max(first - 1, 0)], labels[min(end, len(labels) - 1)]
        beyond = [run for run in stays if labels[run] not in {before, after} - {UNKNOWN, boundary}]
        turn = max(beyond, key=lambda run: stops[run] - starts[run], default=None)
        for run in stays:
            if run != turn:
                regions[starts[run] : stops[run]] = boundary


def _drop_far_grazes(regions: np.ndarray, stretch: Stretch, planet: Planet, farthest: float) -> None:
    """Far upstream, what looks like a touch of the bow shock is a shock of the solar wind's own."""
    for start, stop in true_runs(regions == Region.SK):
        if start > 0 and stop < len(regions) and regions[start - 1] == regions[stop] == Region.IMF:
            time, place = np.array([(stretch.start + start) * planet.tick]), stretch.values[None, start, POSITION]
            if planet.standoff(Region.SK, time, place)[0] > farthest:
                regions[start:stop] = Region.IMF


def _part_deep_grazes(regions: np.ndarray, sides: np.ndarray, boundary: Region, tick: float) -> None:
    """One that stays on the far side for long, as a quick flyby does, is two crossings."""
    for start, stop in true_runs(regions == boundary):
        if start == 0 or stop == len(regions) or regions[start - 1] != regions[stop] or regions[stop] == UNKNOWN:
            continue
        far_side = 2 * boundary - regions[stop]
        evidence = (_inside(sides[start:stop], boundary) - 0.5) * np.sign(far_side - boundary)
        times = [time for time, _ in _changes(evidence, -_CERTAIN, -_CERTAIN, _passage_cost(boundary, tick))]
        there, back = max(zip(times[::2], times[1::2], strict=True), key=lambda stay: stay[1] - stay[0], default=(0, 0))
        if back - there > _LONGEST_GRAZE[boundary]:
            regions[start + there + _RIM : start + back - _RIM] = far_side


def _drop_scraps_with_no_passage(regions: np.ndarray, sides: np.ndarray, boundary: Region, tick: float) -> None:
    """Restless from end to end, with nothing to compare it with, a short stretch of one side looks like a crossing."""
    for start, stop in merge_spans(true_runs(regions != UNKNOWN), _SHORT_HOLE):
        scrap = regions[start:stop]
        if (scrap[known := scrap != UNKNOWN] == boundary).all():
            evidence = _inside(sides[start:stop][known], boundary) - 0.5
            if not _changes(evidence, 0, 0, _passage_cost(boundary, tick)):
                scrap[known] = boundary + (1 if evidence.sum() > 0 else -1)


def _part_at_long_stays(regions: np.ndarray, sides: np.ndarray, rows: slice, longest_stay: int, tick: float) -> None:
    boundary = Region(regions[rows.start])

    def certain(row: int) -> float:
        known = 0 <= row < len(regions) and regions[row] != UNKNOWN
        return _CERTAIN * np.sign(regions[row] - boundary) if known else 0

    evidence, crossing = _inside(sides[rows], boundary) - 0.5, regions[rows]
    changes = _changes(evidence, certain(rows.start - 1), certain(rows.stop), _passage_cost(boundary, tick))
    first_side = not changes[0][1] if changes else bool(evidence.sum() > 0)
    for (start, inside), (stop, _) in pairwise([(-_RIM, first_side), *changes, (len(crossing) + _RIM, False)]):
        if stop - start > longest_stay:
            crossing[start + _RIM : stop - _RIM] = boundary + (1 if inside else -1)


def _far_by_field(found: DetectedCrossing, field: np.ndarray, start: int) -> np.ndarray:
    """From 0 on the side that the crossing comes from to 1 beyond. It begins at row `start` of `field`."""
    crossing, ticks = found.crossing, np.arange(len(field))
    stop, known = start + crossing.stop - crossing.start, np.isfinite(field[:, 0])
    earlier, later = known & (ticks < start), known & (ticks >= stop)
    if crossing.graze:  # no far side to learn from, so it gets a first and a last passage
        return ((ticks >= start) & (ticks < stop)).astype(float)
    if min(earlier.sum(), later.sum()) < _SHORTEST_REFERENCE:
        return np.interp(ticks, [start, stop], [0, 1])
    signature = np.full((len(field), 5 if crossing.boundary == Region.MP else 2), np.nan)
    signature[known] = _signature(field[known].astype(np.float64))[:, : signature.shape[1]]
    # Fisher's discriminant, scaled so that the typical tick before is 0 and after is 1.
    before, after = np.median(signature[earlier], axis=0), np.median(signature[later], axis=0)
    scatter = np.cov(signature[earlier].T) + np.cov(signature[later].T) + 0.01 * np.eye(len(before))
    axis = np.linalg.solve(scatter, after - before)
    return ((signature - before) @ axis / max((after - before) @ axis, 1e-9)).clip(0, 1)


def _density_evidence(stretch: Stretch, rows: slice, start: int, stop: int) -> np.ndarray | None:
    """For the far side of a crossing from `start` to `stop` of those rows. None if the density tells nothing.

    It is the likelihood ratio of the two sides, so the steadier they are and the more they differ, the more it counts.
    """
    if "density" not in stretch.channels:
        return None
    density = stretch.values[rows, stretch.channels.index("density")]
    level = np.log(np.where(density > 0, density, np.nan))
    earlier, later = (part[np.isfinite(part)] for part in (level[:start], level[stop:]))
    if min(len(earlier), len(later)) < _SHORTEST_REFERENCE or np.isnan(level[start:stop]).mean() > 0.5:
        return None
    before, after = np.median(earlier), np.median(later)
    if abs(after - before) < np.log(_CLEAR_DENSITY_RATIO):
        return None
    scatter = max(1.48 * np.median(np.abs(np.r_[earlier - before, later - after])), _LEAST_DENSITY_SCATTER)
    nats = (level - (before + after) / 2) * (after - before) / scatter**2
    return (_SAY_OF_A_NAT * nats).clip(-_MOST_DENSITY_SAY, _MOST_DENSITY_SAY)


def _signature(field: np.ndarray) -> np.ndarray:
    """The field's strength and roughness, which a shock changes; and its direction, which a magnetopause turns."""
    from scipy.ndimage import median_filter, uniform_filter1d  # a tenth of the start-up of `predict`

    strength = norm(field) + 1
    change = uniform_filter1d(norm(np.diff(field, axis=0, prepend=field[:1])), _SMOOTHING)
    columns = [2 * np.log(strength), 0.5 * np.log(change + 0.1), *(field / strength[:, None]).T]
    return median_filter(np.column_stack(columns), (_SMOOTHING, 1))
