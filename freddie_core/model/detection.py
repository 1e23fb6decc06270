"""From a recording to a catalogue, block by block: read, annotate, decode.

What needs torch is imported late, since plots and scores of lists use a `Detection` and no model.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from freddie_core import registry
from freddie_core.catalogue import Catalogue, Crossing, Span, Stay, joined_stays
from freddie_core.contracts.progress import Progress
from freddie_core.contracts.series import is_measured
from freddie_core.model.calibration import PASSAGE, Calibration, chance
from freddie_core.model.crossings import DetectedCrossing, Edge, find_crossings, position_at
from freddie_core.model.decoding import decode, decoder_named
from freddie_core.model.passages import Passage, passages_of, regroup
from freddie_core.recording import Recording, Stretch, clean
from freddie_core.regions import UNKNOWN, common_spans, merge_spans, runs
from freddie_core.threads import THREADS, threaded_map

if TYPE_CHECKING:
    from freddie_core.model.model import Model

_BLOCK = 2**18  # ticks
MARGIN = 20_000
"""Ticks of context on either side of a block: more than the longest listed crossing and a window."""


def detections_in(
    model: Model, recording: Recording, spans: Sequence[Span], decoder: str | None, context: int = MARGIN
) -> list[Detection]:
    """The whole way, for some spans of ticks. The model is at the recording's planet."""
    parts = [_read(model, recording, *span, context) for span in spans]
    annotations = model.annotate_each([part.stretch for part in parts])
    return [part.of(annotation.decode(decoder)) for part, annotation in zip(parts, annotations, strict=True)]


def detection_between(
    model: Model, recording: Recording, start: int, stop: int, decoder: str | None = None
) -> Detection:
    return detections_in(model, recording, [(start, stop)], decoder)[0]


def detected(
    model: Model,
    recording: Recording,
    decoder: str | None,
    within: Sequence[Span] | None,
    context: int,
    progress: Progress,
    on_detection: Callable[[Detection], None] | None,
) -> Catalogue:
    """In blocks of bounded size, which reach `on_detection` in time order."""
    from freddie_core.model.devices import shared_threads

    model = model.folded()
    model.move_to(recording.planet)
    model.check_cadence(recording.coarsest_cadence)
    spans = recording.spans(slack=MARGIN)
    spans = spans if within is None else common_spans(spans, merge_spans(list(within)))
    blocks = _blocks(spans, context)

    def work(block: list[Span]) -> list[tuple[Detection, Catalogue]]:
        return [(found, found.catalogue()) for found in detections_in(model, recording, block, decoder, context)]

    parts = [Catalogue([], model.planet, stated_stays=[], model=model.title, model_version=model.version)]
    done, total = 0, sum(stop - start for start, stop in spans)
    # A block for each core is quicker than all cores on each small layer.
    with shared_threads(min(len(blocks), THREADS)):
        for detection, part in chain.from_iterable(threaded_map(work, blocks)):
            parts.append(part)
            if on_detection:
                on_detection(detection)
            progress("Predicting", done := done + detection.stop - detection.start, total)
    return Catalogue.joined(parts)


def _blocks(spans: Sequence[Span], context: int) -> list[list[Span]]:
    """Long spans are cut and short ones gathered, so that each block is about as much work."""
    blocks: list[list[Span]] = []
    room = 0
    for start, stop in ((at, min(at + _BLOCK, span[1])) for span in spans for at in range(*span, _BLOCK)):
        if room < (size := stop - start + context):
            blocks.append([])
            room = _BLOCK
        blocks[-1].append((start, stop))
        room -= size
    return blocks


class _Part(NamedTuple):
    """Some ticks of a recording, in a `stretch` that is clean and has their context."""

    start: int
    stop: int
    stretch: Stretch
    measured: np.ndarray
    """Which of them had a measurement before they were cleaned."""
    spikes: tuple[Span, ...]

    def of(self, detection: Detection) -> Detection:
        own = replace(detection, start=self.start, stop=self.stop, spikes=self.spikes)
        return replace(own, unused=int(self.measured[own.regions[own.rows] == UNKNOWN].sum()))


def _read(model: Model, recording: Recording, start: int, stop: int, context: int) -> _Part:
    raw, planet = read_with_context(recording, start, stop, context), recording.planet
    model.require_channels(raw.channels_present(), f"the data from {planet.iso(start)} to {planet.iso(stop)}")
    cleaned = clean(raw.values, planet)
    spikes = tuple((raw.start + a, raw.start + b) for a, b in cleaned.spikes if start <= raw.start + a < stop)
    measured = is_measured(raw.between(start, stop).values)
    return _Part(start, stop, replace(raw, values=cleaned.values), measured, spikes)


def read_with_context(recording: Recording, start: int, stop: int, context: int) -> Stretch:
    """It reaches up to so many ticks farther, where there are measurements."""
    near = common_spans(recording.spans(), [(start - context, stop + context)])
    return recording.read(min([start, *(span[0] for span in near)]), max([stop, *(span[1] for span in near)]))


@dataclass(frozen=True)
class Annotation:
    """What a model makes of each tick of a stretch; NaN where nothing was measured."""

    stretch: Stretch
    probabilities: np.ndarray
    """[ticks, 5]: of the regions."""
    sides: np.ndarray | None
    """[ticks, 3]: of solar wind, sheath and magnetosphere, within crossings too. Not every model gives them."""
    model: Model

    def decode(self, decoder: str | None = None) -> Detection:
        card, stretch = self.model.card, self.stretch
        chosen = decoder_named(decoder or card.decoder, card.plugin_options)
        regions = decode(self.probabilities, chosen, card.decoding)
        if chosen.regrouped:
            regroup(regions, self)
        return Detection(stretch.start, stretch.stop, stretch, self.probabilities, regions, self.sides, self.model)


@dataclass(frozen=True)
class Detection:
    """The regions and crossings of the ticks `start` to `stop`. Its arrays belong to `stretch`, which may be longer."""

    start: int
    stop: int
    stretch: Stretch
    probabilities: np.ndarray
    regions: np.ndarray
    sides: np.ndarray | None = None
    model: Model | None = None
    """None for the regions of a list."""
    spikes: tuple[Span, ...] = ()
    unused: int = 0
    """Ticks that were measured and have no region."""

    @property
    def rows(self) -> slice:
        return slice(self.start - self.stretch.start, self.stop - self.stretch.start)

    @cached_property
    def crossings(self) -> list[DetectedCrossing]:
        """Those that start within `start` to `stop`, in time order."""
        found = find_crossings(self.stretch, self.probabilities, self.regions)
        return [one for one in found if self.start <= one.crossing.start < self.stop]

    def passages(self, found: DetectedCrossing) -> list[Passage]:
        return passages_of(found, self.stretch, self.sides, self.model.planet.tick if self.model else 1)

    @property
    def calibration(self) -> Calibration:
        """The model's, which speaks only of the planet and the time scale that it was fitted at."""
        assert self.model
        card, planet = self.model.card, self.model.planet
        at_home = card.planet == planet.name and planet.tick == registry.planets[planet.name].tick
        return card.calibration if at_home else Calibration()

    def catalogue(self) -> Catalogue:
        """In seconds, with calibrated chances and intervals."""
        assert self.model
        model, tick = self.model, self.model.planet.tick
        starts, stops, regions = runs(self.regions[self.rows])
        times = np.ceil((self.start + np.column_stack([starts, stops])) * tick).astype(np.int64)
        stays = joined_stays(map(Stay._make, np.column_stack([times, regions]).tolist()))
        crossings = [self._listed(found, self.calibration, tick) for found in self.crossings]
        return Catalogue(crossings, model.planet, stated_stays=stays, model=model.title, model_version=model.version)

    def _listed(self, found: DetectedCrossing, calibration: Calibration, tick: float) -> Crossing:
        crossing = found.crossing
        calibration = calibration.at(found.cadence, placed=crossing.position is not None or crossing.in_gap)

        def seconds(start: int, stop: int) -> Span:
            return math.floor(start * tick), math.ceil(stop * tick)

        def interval(edge: Edge, kind: str) -> Span | None:
            return None if edge.cut else seconds(*edge.interval(calibration.tail(kind)))

        def listed_passage(passage: Passage) -> Crossing:
            time = math.floor(passage.when.time * tick)
            return Crossing(
                time,
                time + 1,
                passage.boundary,
                passage.inbound,
                confidence=chance(calibration.passage, passage.sureness),
                start_interval=interval(passage.when, PASSAGE),
                position=position_at(self.stretch, passage.when.time),
            )

        start, stop = seconds(crossing.start, crossing.stop)
        confidence = chance(calibration.confidence, found.sureness)
        return replace(
            crossing,
            start=start,
            stop=stop,
            confidence=confidence and confidence * found.seen_whole,
            existence=chance(calibration.existence, found.existence),
            start_interval=interval(found.start, crossing.boundary.name),
            stop_interval=interval(found.stop, crossing.boundary.name),
            passages=tuple(map(listed_passage, self.passages(found))),
        )
