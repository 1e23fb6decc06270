"""What an oracle is asked about: a whole orbit, or a stretch around a crossing that may be there. Times are ticks.

Stretches follow from the measurements and the model, never from labels.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from freddie_core.contracts.series import POSITION, is_measured, norm
from freddie_core.experiments.self_training import Expected, mean_crossings, nearest_approach
from freddie_core.model.detection import Detection
from freddie_core.planet import Planet
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, merge_spans, runs, spans_without, true_runs
from freddie_core.scores import crossing_count
from freddie_core.store import Orbit, Store

Span = tuple[int, int]

_REACH = 3_000  # on either side of a crossing, unless the next is nearer than twice that
_SHORTEST = 120  # measured ones; less is not worth a question
_SUSPICION, _SHORTEST_SUSPICION = 0.3, 30  # a probability of a crossing, and for how long


class Part(NamedTuple):
    start: int
    stop: int
    orbit: Orbit

    @classmethod
    def whole(cls, orbit: Orbit) -> Self:
        return cls(orbit.start, orbit.stop, orbit)

    @property
    def rows(self) -> slice:
        """Within its orbit."""
        return slice(self.start - self.orbit.start, self.stop - self.orbit.start)

    def stretch(self, store: Store) -> Stretch:
        return store.stretch(self.orbit).between(self.start, self.stop)

    def labels(self, store: Store) -> np.ndarray:
        return store.labels_of(self.orbit)[self.rows]

    def cost(self, store: Store) -> int:
        """The crossings in its answer; but to find that there is none takes a look too."""
        return max(crossing_count(self.labels(store)), 1)


def parts_at(store: Store, starts: Iterable[int], stops: Mapping[int, int]) -> list[Part]:
    """A start that has no stop is that of a whole orbit."""
    orbits = sorted(store.orbits, key=lambda orbit: orbit.start)
    holding = ((start, orbits[bisect_right(orbits, start, key=lambda orbit: orbit.start) - 1]) for start in starts)
    return [Part(start, stops.get(start, orbit.stop), orbit) for start, orbit in holding]


def stops_of(parts: Iterable[Part]) -> dict[int, int]:
    return {part.start: part.stop for part in parts if part.stop != part.orbit.stop}


def orbits_of(parts: Iterable[Part]) -> list[Orbit]:
    return list({part.orbit.start: part.orbit for part in sorted(parts)}.values())


def revealing(store: Store, parts: Iterable[Part], hidden: Iterable[Orbit]) -> Store:
    """The store with no label in the orbits `hidden` and in those of `parts`, but for the `parts` themselves."""
    parts = list(parts)
    given = {orbit.start: np.full(orbit.stop - orbit.start, UNKNOWN, np.int8) for orbit in (*hidden, *orbits_of(parts))}
    for part in parts:
        given[part.orbit.start][part.rows] = part.labels(store)
    return store.with_labels(given)


class Candidate(NamedTuple):
    start: int
    stop: int
    expected: Expected


def around_mean_boundaries(orbit: Stretch, planet: Planet, asked: Sequence[Span]) -> list[Candidate]:
    return _around(mean_crossings(orbit, planet) or nearest_approach(orbit, planet), orbit, asked)


def around_proposals(detection: Detection, planet: Planet, asked: Sequence[Span]) -> list[Candidate]:
    """And in the time between those, wherever the model may have missed a crossing."""
    orbit, proposals = detection.stretch, _proposed(detection)
    kinds = {(crossing.boundary, crossing.inbound) for crossing in proposals}
    absent = [c for c in mean_crossings(orbit, planet) if (c.boundary, c.inbound) not in kinds]
    proposed = _around(proposals, orbit, asked)
    taken = [*asked, *((candidate.start, candidate.stop) for candidate in proposed)]
    return sorted(proposed + _around(sorted(absent + _suspicions(detection)), orbit, taken))


def _proposed(detection: Detection) -> list[Expected]:
    starts, stops, regions = (column.tolist() for column in runs(detection.regions))
    first, around = detection.stretch.start, [UNKNOWN, *regions, UNKNOWN]
    return [
        Expected(first + start, first + stop, Region(region), before == region - 1 or after == region + 1)
        for start, stop, before, region, after in zip(starts, stops, around, regions, around[2:], strict=False)
        if region in BOUNDARIES
    ]


def _around(crossings: Sequence[Expected], orbit: Stretch, taken: Sequence[Span]) -> list[Candidate]:
    """Each reaches halfway to its neighbours. A crossing whose middle is `taken` gets none."""
    measured, taken, found = is_measured(orbit.values), merge_spans(list(taken)), list[Candidate]()
    for index, crossing in enumerate(crossings):
        low = (crossings[index - 1].stop + crossing.start) // 2 if index else orbit.start
        high = (crossing.stop + crossings[index + 1].start) // 2 if index + 1 < len(crossings) else orbit.stop
        low = max(low, crossing.start - _REACH, found[-1].stop if found else low)
        for start, stop in spans_without([(low, min(high, crossing.stop + _REACH))], taken):
            enough = measured[start - orbit.start : stop - orbit.start].sum() >= _SHORTEST
            if enough and start <= (crossing.start + crossing.stop) // 2 < stop:
                found.append(Candidate(start, stop, crossing))
    return found


def _suspicions(detection: Detection) -> list[Expected]:
    """Where the network leans towards a crossing, but the decoder has none."""
    orbit, found = detection.stretch, []
    for boundary in BOUNDARIES:
        leaning = (detection.probabilities[:, boundary] > _SUSPICION) & ~np.isin(detection.regions, BOUNDARIES)
        lasting = [(start, stop) for start, stop in true_runs(leaning) if stop - start >= _SHORTEST_SUSPICION]
        for start, stop in merge_spans(lasting, _REACH // 3):
            before, after = norm(orbit.values[[start, stop - 1], POSITION])
            found.append(Expected(orbit.start + start, orbit.start + stop, boundary, bool(after < before)))
    return found
