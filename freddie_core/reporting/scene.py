"""What a figure of measurements shows: choosing the time, and gathering field, regions and probabilities for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from freddie_core.catalogue import Catalogue, Crossing, Span, Stay
from freddie_core.clock import DAY, iso
from freddie_core.contracts.progress import Progress, silent
from freddie_core.contracts.series import PLASMA, POSITION, is_measured, norm
from freddie_core.errors import InputError
from freddie_core.model.detection import detection_between
from freddie_core.orbits import is_whole
from freddie_core.physics.describing import NormalName, normal_of
from freddie_core.planet import Planet
from freddie_core.recording import Recording, Stretch, clean
from freddie_core.result import Size
from freddie_core.spelling import option

if TYPE_CHECKING:
    from freddie_core.model.model import Model

MAP = "map"
PANELS = ("field", "lmn", "magnitude", "plasma", "regions", "probability", MAP)
DEFAULT_PANELS: Mapping[Size, tuple[str, ...]] = {
    "screen": ("field", "magnitude", "plasma", "regions", "probability", MAP),
    "one-column": ("field", "magnitude", "plasma", "regions"),
    "two-column": ("field", "magnitude", "plasma", "regions", MAP),
}
# In ticks.
LONGEST_PLOT = 7 * DAY
_NEAR = 3_600  # from a time that picks a crossing
_LEAST_AROUND = 300  # shown on either side of a crossing
_TRACK_STEP = 10
_NORMAL_TITLES = {"model": "model normal", "mva": "MVA normal", "coplanarity": "coplanarity"}


class SpanRequest(NamedTuple):
    """An orbit by its place in the input, or a range in seconds whose open end is that of its orbit."""

    orbit: int | None = None
    start: int | None = None
    stop: int | None = None


class CrossingRequest(NamedTuple):
    """By its number, or by a second near it; and the minutes to show on either side."""

    number: int = 0
    time: int | None = None
    minutes: float | None = None


class OrbitTimes(NamedTuple):
    """In seconds. The `origin` is the closest approach or, without a position, the start."""

    start: float
    stop: float
    origin: float


@dataclass(frozen=True, kw_only=True)
class Scene:
    """All that a figure of a time range shows, apart from how it is drawn."""

    planet: Planet
    stretch: Stretch
    strips: Mapping[str, Catalogue]
    """By their names. The first also shades the panels and colours the track."""
    probabilities: np.ndarray | None = None
    logarithmic: bool = True
    normal: np.ndarray | None = None
    normal_name: str = ""
    orbit: np.ndarray | None = None
    """[n, 2] in `Planet.cylindrical` coordinates: the track round a short range."""

    @property
    def span(self) -> tuple[float, float]:
        return self.stretch.start * self.planet.tick, self.stretch.stop * self.planet.tick

    @cached_property
    def times(self) -> np.ndarray:
        """The second at which each row begins."""
        return np.arange(self.stretch.start, self.stretch.stop) * self.planet.tick

    @property
    def catalogue(self) -> Catalogue:
        return next(iter(self.strips.values()))

    @property
    def has_position(self) -> bool:
        return bool(np.isfinite(self.stretch.values[:, POSITION]).any())

    def channel(self, name: str) -> np.ndarray:
        channels = self.stretch.channels
        return self.stretch.values[:, channels.index(name)] if name in channels else np.full(len(self.times), np.nan)

    def crossings_of(self, catalogue: Catalogue) -> list[Crossing]:
        first, last = self.span
        return [crossing for crossing in catalogue.crossings if crossing.start < last and first < crossing.stop]

    def passages_of(self, catalogue: Catalogue) -> list[Crossing]:
        first, last = self.span
        return [
            one for crossing in self.crossings_of(catalogue) for one in crossing.passages if first <= one.start < last
        ]

    def stays_of(self, catalogue: Catalogue) -> list[Stay]:
        first, last = self.span
        return [stay for stay in catalogue.stays if stay.start < last and first < stay.stop]

    def drawable(self, panels: Sequence[str], asked_for: bool) -> list[str]:
        """The plasma has a panel for each channel. One with nothing to show is left out, or refused if `asked_for`."""
        plasma = [name for name in PLASMA if np.isfinite(self.channel(name)).any()]
        if asked_for and "plasma" in panels and not plasma:
            raise InputError("the plasma panel needs an ion density or speed, and none was measured in that time")
        if asked_for and MAP in panels and not self.has_position:
            raise InputError("the map needs a position, and the measurements have none in that time")
        shown = {"plasma": plasma, MAP: [MAP] * self.has_position}
        return [panel for name in panels for panel in shown.get(name, [name])]


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Measurements, and the source of their crossings: a `catalogue` if there is one, and else the model."""

    recording: Recording
    orbits: Sequence[Span]
    """In ticks."""
    load_model: Callable[[], Model]
    decoder: str | None = None
    catalogue: Catalogue | None = None
    predicted: Catalogue | None = None
    """What the model finds in the whole recording, if that is known already."""
    labels: Catalogue | None = None
    """A store's own."""
    simulated: bool = False
    progress: Progress = silent

    @property
    def planet(self) -> Planet:
        return self.recording.planet

    def crossings_within(self, *spans: Span) -> Catalogue:
        """They may reach beyond those ticks."""
        known = self.catalogue or self.predicted
        return known or self.load_model().detect(self.recording, self.decoder, within=spans, progress=self.progress)

    def choose(self, wanted: SpanRequest | CrossingRequest) -> tuple[Span, Crossing | None]:
        """The ticks to show, and the crossing if one was asked for."""
        if isinstance(wanted, SpanRequest):
            return self._span(wanted), None
        picked = self._numbered(wanted.number) if wanted.time is None else self._nearest(wanted.time)
        tick = self.planet.tick
        start, stop = int(picked.start // tick), -int(-picked.stop // tick)
        around = (
            max(_LEAST_AROUND, (stop - start) // 2) if wanted.minutes is None else round(wanted.minutes * 60 / tick)
        )
        if stop - start + 2 * around > LONGEST_PLOT:
            minutes = LONGEST_PLOT * tick // 60
            raise InputError(f"a plot spans at most {minutes:,.0f} minutes; give less {option('around')}")
        if wanted.minutes is None:
            return (max(start - around, self.orbits[0][0]), min(stop + around, self.orbits[-1][1])), picked
        return (start - around, stop + around), picked

    def scene(self, span: Span, lists: Sequence[Catalogue], with_probabilities: bool) -> Scene:
        """The model's strip comes first, unless there is a catalogue."""
        if span[0] >= span[1] or not is_measured((raw := self.recording.read(*span)).values).any():
            raise InputError(f"nothing was measured from {self._between(span)}; {self._extent}")
        predicted, probabilities = self.predicted, None
        if with_probabilities or not (self.catalogue or predicted):
            model = self.load_model()
            model.check_cadence(self.recording.coarsest_cadence)
            detection = detection_between(model, self.recording, *span, self.decoder)
            # With the crossings that begin before the span.
            predicted = predicted or replace(detection, start=detection.stretch.start).catalogue()
            probabilities = detection.probabilities[detection.rows]
        own, others = {"predicted": predicted} if predicted else {}, by_title(self.catalogue, lists)
        others |= {"labels": self.labels} if self.labels else {}
        return Scene(
            planet=self.planet,
            stretch=replace(raw, values=clean(raw.values, self.planet).values),
            strips=others | own if self.catalogue else own | others,
            probabilities=probabilities,
            orbit=self._track_round(span),
        )

    def with_normal(self, scene: Scene, picked: Crossing | None, name: NormalName) -> Scene:
        """That of the `picked` crossing, or of the only one in view, as `describe` finds it."""
        in_view = scene.crossings_of(scene.catalogue)
        if not picked and len(in_view) != 1:
            raise InputError(
                f"the lmn panel needs one crossing, and {len(in_view)} are in view; pick one with {option('crossing')}"
            )
        crossing = min(in_view, key=lambda one: abs(one.middle - (picked or in_view[0]).middle))
        normal = normal_of(scene.catalogue, self.recording, scene.catalogue.crossings.index(crossing), name)
        if np.isnan(normal).any():
            raise InputError(
                f"this {self.planet.name_of(crossing.boundary)} crossing has no {name} normal: the model's needs a "
                "position, the others the field on both sides, and coplanarity a shock"
            )
        return replace(scene, normal=normal, normal_name=_NORMAL_TITLES[name])

    def overview(self, wanted: SpanRequest) -> tuple[list[OrbitTimes], Catalogue]:
        """The orbits that reach into the range, and their crossings."""
        tick, times = self.planet.tick, []
        for start, stop in self.orbits:
            if (wanted.start or -np.inf) < stop * tick and start * tick < (wanted.stop or np.inf):
                distance = norm(self.recording.read(start, stop).values[::_TRACK_STEP, POSITION])
                closest = start + _TRACK_STEP * int(np.nan_to_num(distance, nan=np.inf).argmin())
                times.append(OrbitTimes(start * tick, stop * tick, closest * tick))
        if not times:
            raise InputError(f"no orbit lies in that time; {self._extent}")
        return times, self.crossings_within((round(times[0].start / tick), round(times[-1].stop / tick)))

    def _span(self, wanted: SpanRequest) -> Span:
        orbits, tick = self.orbits, self.planet.tick
        if wanted.start is None and wanted.stop is None:
            if wanted.orbit is None:
                start, stop = self._usual_span()
            elif wanted.orbit <= len(orbits):
                start, stop = orbits[wanted.orbit - 1]
            else:
                raise InputError(f"there is no orbit {wanted.orbit}; the input holds {len(orbits)}, counted from 1")
            return start, min(stop, start + LONGEST_PLOT)
        end = None if wanted.stop is None else -int(-wanted.stop // tick)
        start = self._orbit_holding((end or 0) - 1)[0] if wanted.start is None else int(wanted.start // tick)
        stop = self._orbit_holding(start)[1] if end is None else end
        if not 0 < stop - start <= LONGEST_PLOT:
            days = LONGEST_PLOT * tick / DAY
            raise InputError(
                f"{option('stop')} must follow {option('start')}, by at most {days:g} days; "
                f"{option('overview', True)} shows more"
            )
        return start, stop

    def _usual_span(self) -> Span:
        """The first orbit that is not a short part; or all, if that is only some parts which lie close."""
        longest, whole = max(stop - start for start, stop in self.orbits), (self.orbits[0][0], self.orbits[-1][1])
        is_short = whole[1] - whole[0] <= min(3 * longest, LONGEST_PLOT)
        if is_short and not any(is_whole(self.recording.read(*span), self.planet) for span in self.orbits):
            return whole
        return next(span for span in self.orbits if 2 * (span[1] - span[0]) >= longest)

    def _orbit_holding(self, tick: int) -> Span:
        for span in self.orbits:
            if span[0] <= tick < span[1]:
                return span
        raise InputError(f"no orbit holds {self.planet.iso(tick)}; {self._extent}")

    def _numbered(self, number: int) -> Crossing:
        """From 1 in time order, as the rows of `predict`'s catalogue are."""
        count = 1  # orbits, of which four times as many are searched each time
        while True:
            crossings = self.crossings_within((self.orbits[0][0], self.orbits[:count][-1][1])).crossings
            if 1 <= number <= len(crossings):
                return crossings[number - 1]
            if count >= len(self.orbits):
                raise InputError(f"there is no crossing {number}; there are {len(crossings)}, counted from 1")
            count *= 4

    def _nearest(self, time: int) -> Crossing:
        tick, reach = int(time // self.planet.tick), _NEAR * self.planet.tick

        def apart(crossing: Crossing) -> int:
            return max(crossing.start - time, time - crossing.stop)

        # A crossing belongs to the time in which it starts, which may be long before.
        crossings = self.crossings_within((tick - 6 * _NEAR, tick + _NEAR)).crossings
        if not crossings or apart(nearest := min(crossings, key=apart)) > reach:
            raise InputError(f"no crossing lies within {reach / 60:,.0f} minutes of {iso(time)}")
        return nearest

    def _track_round(self, span: Span) -> np.ndarray | None:
        middle = (span[0] + span[1]) // 2
        for start, stop in self.orbits:
            if start <= middle < stop and 2 * (span[1] - span[0]) < stop - start:
                position = self.recording.read(start, stop).values[::_TRACK_STEP, POSITION].astype(np.float64)
                return self.planet.cylindrical(np.arange(start, stop, _TRACK_STEP) * self.planet.tick, position)
        return None

    def _between(self, span: Span) -> str:
        return " to ".join(map(self.planet.iso, span))

    @property
    def _extent(self) -> str:
        return f"the data runs from {self._between((self.orbits[0][0], self.orbits[-1][1]))}"


def by_title(catalogue: Catalogue | None, lists: Sequence[Catalogue]) -> dict[str, Catalogue]:
    """A list is called by its format or, where that does not tell it from others, by its file."""
    formats = [listed.format for listed in lists]
    titled = {}
    if catalogue:
        titled["catalogue" if catalogue.format in ("", "crossings", *formats) else catalogue.format] = catalogue
    for number, listed in enumerate(lists, 1):
        is_telling = formats.count(listed.format) == 1 and listed.format not in ("crossings", "passages")
        title = listed.format if is_telling else PurePath(listed.name).stem
        titled[f"{title} {number}" if title in titled else title] = listed
    return titled
