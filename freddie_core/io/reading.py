"""From files, DataFrames or a dataset to one Recording: find the planet, take each source, and merge them."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from freddie_core import registry
from freddie_core.catalogue import Catalogue
from freddie_core.clock import MICROSECONDS, Seconds
from freddie_core.contracts import Dataset, Planet, RegionList, Request, Series, Source, TableFiles
from freddie_core.contracts.layouts import plain_name
from freddie_core.contracts.progress import Progress, silent
from freddie_core.contracts.series import CADENCE, MEASURED, SPREAD, has_position, is_measured
from freddie_core.errors import InputError, described, first_line
from freddie_core.io.columns import no_such_column
from freddie_core.io.formats.typed import is_dataframe
from freddie_core.io.measurements import Sampling, Statement
from freddie_core.io.merging import TRACK, Companion, Contribution, Merger
from freddie_core.io.plausibility import check_frame, check_track, check_units, judged_rows
from freddie_core.io.resampling import aligned
from freddie_core.io.sources import Notes, OtherKindOfFile, PassedOver
from freddie_core.io.table_files import TableSources, find_planet
from freddie_core.read_options import ReadOptions
from freddie_core.recording import LONGEST_BRIDGE, ColumnUse, NoScratchRoom, Recording, Spool
from freddie_core.regions import merge_spans, true_runs
from freddie_core.spelling import option
from freddie_core.threads import threaded_map

log = logging.getLogger(__name__)

_FEWEST_TICKS = 128  # in the longest stretch; with fewer, a finer time scale is tried


@contextmanager
def read_recording(
    measurements: Any,
    options: ReadOptions,
    progress: Progress = silent,
    scratch: Path | None = None,
    fit_tick: bool = False,
    *,
    orbits: int | None = None,
    seed: int = 0,
    channels: Sequence[str] = (),
) -> Iterator[Recording]:
    """`measurements` are paths or DataFrames, one or several; none for a dataset that makes so many `orbits`.

    With `fit_tick`, short and fast measurements get a finer tick than the planet's own. Further `channels` are
    read from the columns of their names.
    """
    dataset, request = resolve(measurements, options, orbits, seed)
    assert request.planet
    if channels and isinstance(files := dataset.read, TableFiles):
        further = {channel: () for channel in channels if channel not in (*MEASURED, *SPREAD, CADENCE)}
        dataset = replace(dataset, read=replace(files, channels={**further, **files.channels}))
    with ExitStack() as stack:
        intake = _Intake(dataset, request, options, scratch)
        intake.take_all(stack, progress)
        if fit_tick and (paced := intake.paced_planet()).tick < request.planet.tick:
            intake = _Intake(dataset, replace(request, planet=paced), options, scratch)
            intake.take_all(stack, progress)
        intake.notes.log()
        for message in intake.recording.skipped:
            log.warning("skipped %s", message)
        yield intake.recording


def resolve(
    measurements: Any, options: ReadOptions, orbits: int | None = None, seed: int = 0
) -> tuple[Dataset, Request]:
    """The dataset, and what it is asked for. The planet is the user's, or the dataset's, or that of the files."""
    given = [] if measurements is None else measurements
    given = [given] if isinstance(given, str | os.PathLike) or is_dataframe(given) else given
    given = list(given) if hasattr(given, "__iter__") else [given]
    if odd := [one for one in given if not is_dataframe(one) and not isinstance(one, str | os.PathLike)]:
        raise InputError(f"measurements are files or DataFrames, not of type {type(odd[0]).__name__}")
    request = Request(
        paths=tuple(Path(one).expanduser() for one in given if not is_dataframe(one)),
        tables=tuple(filter(is_dataframe, given)),
        columns=options.column,
        orbits=orbits,
        seed=seed,
        **options.model_dump(include={"position_unit", "field_unit", "date_order", "frame"}),
    )
    planet = None if options.planet is None else registry.planets[options.planet]
    dataset = choose_dataset(options.dataset, bool(given), planet)
    if planet is None and isinstance(dataset.read, TableFiles) and not (options.dataset and dataset.planet):

        def sources_at(planet: Planet) -> TableSources:
            files = choose_dataset(options.dataset, True, planet).read
            if not isinstance(files, TableFiles):
                raise InputError(f"{planet.title} has a reader of its own")
            return TableSources(files, request, options, planet, Notes())

        planet = find_planet(request, sorted(registry.planets, key=lambda planet: not planet.default), sources_at)
        dataset = choose_dataset(options.dataset, True, planet)
    return dataset, replace(request, planet=planet_of(dataset, planet))


def choose_dataset(name: str | None, has_files: bool, planet: Planet | None = None) -> Dataset:
    """The one named; else the planet's own default; else the default for any planet."""
    if name is None:
        defaults = [d for d in registry.datasets if d.default and d.needs_files == has_files]
        for wanted in ((planet or registry.planets.default()).name, None):
            if dataset := next((d for d in defaults if d.planet == wanted), None):
                return dataset
        raise InputError(
            f"name a dataset with {option('dataset')}; choose from: {', '.join(registry.datasets.names())}"
        )
    dataset = registry.datasets[name]
    if dataset.needs_files != has_files:
        raise InputError(f"dataset {name!r} {'needs a PATH to read' if dataset.needs_files else 'reads no PATH'}")
    return dataset


def planet_of(dataset: Dataset, asked: Planet | None) -> Planet:
    if asked and dataset.planet not in (None, asked.name):
        raise InputError(
            f"dataset {dataset.name!r} is of {registry.planets.get(dataset.planet).title}, not of {asked.title}"
        )
    return asked or registry.planets.get(dataset.planet)


def sources_of(
    dataset: Dataset, request: Request, options: ReadOptions | None = None, notes: Notes | None = None
) -> Iterator[Source]:
    """A file that a plugin cannot open is bad input, like any other."""
    planet, title, read = planet_of(dataset, request.planet), registry.datasets.title(dataset.name), dataset.read

    def load(source: Source) -> Iterator[Series | RegionList | Catalogue]:
        with _as_input_error(source.name):
            yield from source.load()

    if request.tables and not isinstance(read, TableFiles):
        raise InputError(f"{title} takes no DataFrames")
    request = replace(request, planet=planet)
    with _as_input_error(title):
        if isinstance(read, TableFiles):
            sources: Iterable[Source] = TableSources(read, request, options or ReadOptions(), planet, notes or Notes())
        else:
            sources = read(request)
        for source in sources:
            yield replace(source, load=partial(load, source))


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {first_line(error)}" if error.filename else described(error)
        raise InputError(f"{name}: cannot be read ({cause})") from error


def _preloaded(source: Source) -> Source:
    if not source.small:
        return source
    loaded: Future[list[Series | RegionList | Catalogue]] = Future()
    try:
        loaded.set_result(list(source.load()))
    except InputError as error:
        loaded.set_exception(error)
    return replace(source, load=loaded.result)


class _Intake:
    """One pass over a dataset's sources. A bad one is skipped whole."""

    def __init__(self, dataset: Dataset, request: Request, options: ReadOptions, scratch: Path | None) -> None:
        self._dataset, self._request, self._options, self._scratch = dataset, request, options, scratch
        self._planet = planet_of(dataset, request.planet)
        self.recording, self.notes = Recording(self._planet, scratch, dataset), Notes()
        self._faults: list[InputError] = []
        self._finest_cadence = np.inf
        self._unfound: dict[str, set[str]] = {}

    def take_all(self, stack: ExitStack, progress: Progress) -> None:
        recording = stack.enter_context(self.recording)
        sources = sources_of(self._dataset, self._request, self._options, self.notes)
        with closing(Spool(self._scratch)) as spool:
            merger = Merger(recording, spool)
            for done, source in enumerate(threaded_map(_preloaded, sources, lambda source: source.small), 1):
                with self._skipping():
                    merger.sources.append(self._take(source, merger))
                progress("Reading", done, None)
            if self._unfound and (nowhere := set.intersection(*self._unfound.values())):
                raise InputError(f"{min(self._unfound)}: {no_such_column(min(nowhere))}")
            merger.settle()
            for given in merger.sources:
                merger.complete(given)
                if given.spans and given.lacks_position:
                    with self._skipping():
                        self._check_placed(given)
        for given in merger.sources:
            if given.spans or given.is_used:
                recording.files += 1
                recording.spacecraft = recording.spacecraft or given.product.spacecraft * bool(given.spans)
            elif given.lacking or given.companions:
                with self._skipping():
                    raise (PassedOver if given.is_replaced else InputError)(
                        f"{given.name}: {given.lacking or 'no row has a field'}"
                    )
        recording.skipped = list(map(str, self._faults))
        if not recording.spans():
            self.notes.log()
            raise self._nothing_read()
        progress("Reading", recording.files, recording.files)

    def paced_planet(self) -> Planet:
        """On the time scale for the longest stretch without a gap."""
        longest = 0
        for stretch in self.recording.stretches():
            spans = merge_spans(true_runs(is_measured(stretch.values)), LONGEST_BRIDGE)
            if (longest := max([longest, *(stop - start for start, stop in spans)])) >= _FEWEST_TICKS:
                return self._planet
        if self._finest_cadence >= self._planet.tick:
            return self._planet
        return self._planet.paced(self._finest_cadence, longest * self._planet.tick)

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        try:
            yield
        except PassedOver as reason:
            self.recording.passed_over.append(str(reason))
        except InputError as error:
            if self._options.strict or isinstance(error, NoScratchRoom):
                raise
            self._faults.append(error)

    def _take(self, source: Source, merger: Merger) -> Contribution:
        recording, planet, given = self.recording, self._planet, Contribution(source.name)
        labels: list[Catalogue] = []
        uses: list[ColumnUse] = []
        samplings: list[Sampling] = []

        def measurements() -> Iterator[Series]:
            rows, measured, judged = 0, 0, []
            part: Any
            for part in source.load():
                match part:
                    case RegionList():
                        labels.append(part.catalogue(planet))
                    case Catalogue():
                        labels.append(part)
                    case Statement():
                        self._check_stated_planet(source.name, part.planet)
                        uses.extend(part.uses)
                        self._unfound[source.name] = set(part.unfound)
                        given.product, given.lacking = part.product, part.lacking
                    case Sampling():
                        samplings.append(part)
                    case Companion():
                        if part.channels == TRACK:
                            check_track(
                                source.name, part.samples.microseconds / MICROSECONDS, part.samples.values, planet
                            )
                        given.companions.extend(merger.spool(part))
                    case _:
                        check_units(source.name, part, planet, by_gravity=bool(uses) and not measured)
                        yield (series := part if uses else aligned(part, planet.tick))
                        has_field = is_measured(series.values)
                        rows, measured = rows + len(has_field), measured + has_field.sum()
                        given.lacks_position |= bool((has_field & ~has_position(series.values)).any())
                        judged.append(judged_rows(series.values, planet))
            if not measured and (rows or (uses and not given.companions)):
                raise InputError(f"{source.name}: no row has a field")
            if judged and not self._dataset.simulated:
                self._check_frame(source.name, np.concatenate(judged))

        given.spans = recording.add(source.name, measurements(), source.rank)
        if uses:
            recording.columns.setdefault(tuple(uses), []).append(source.name)
        recording.own_labels += labels
        recording.too_coarse = Seconds(recording.too_coarse + sum(sampling.too_coarse for sampling in samplings))
        self._finest_cadence = min([self._finest_cadence, *(s.finest_cadence for s in samplings if s.finest_cadence)])
        if source.one_orbit and given.spans:
            recording.orbit_files[given.spans[0][0], given.spans[-1][1]] = source.name
        return given

    def _check_stated_planet(self, name: str, stated: str) -> None:
        if stated in registry.planets.names() and stated != self._planet.name and not self._planet.flow:
            raise InputError(f"{name}: says that it is of {stated.title()}, not of {self._planet.title}")

    def _check_frame(self, name: str, rows: np.ndarray) -> None:
        vouched_for = plain_name(self._options.frame or "") == plain_name(self._planet.frame)
        if len(rows) and (doubt := check_frame(name, rows, self._planet, vouched_for)):
            self.notes.give("frame", doubt)

    def _check_placed(self, given: Contribution) -> None:
        """Of a field whose position came from elsewhere, or from nowhere."""
        planet, judged, unplaced, first = self._planet, [], 0, None
        for stretch in self.recording.stretches(given.spans):
            judged.append(judged_rows(stretch.values, planet))
            if (lacking := is_measured(stretch.values) & ~has_position(stretch.values)).any():
                unplaced, first = unplaced + lacking.sum(), first or planet.iso(stretch.start + lacking.argmax())
        try:
            self._check_frame(given.name, np.concatenate(judged))
        except InputError:
            self.recording.withdraw(given.name, given.spans[0][0], given.spans[-1][1])
            given.spans, given.companions, given.lacking, given.is_used = [], [], "", False
            raise
        if not self.recording.has_position:
            fix = f"give its files too, or name its columns like {option('column', 'x=NAME')}"
            self.notes.give("position", f"{given.name} has no position, so the field alone is used; {fix}", most=1)
        elif unplaced > LONGEST_BRIDGE:
            cause = f"{unplaced * planet.tick:,.0f} s from {first} have no position, so only their field is used"
            self.notes.give("position", f"{given.name}: {cause}")

    def _nothing_read(self) -> InputError:
        if not self._faults:
            passed_over = self.recording.passed_over
            why = f" ({passed_over[0]})" if passed_over else ""
            return OtherKindOfFile(f"{', '.join(map(str, self._request.paths))}: no measurement tables found{why}")
        first, others = self._faults[0], len(self._faults) - 1
        kind = OtherKindOfFile if isinstance(first, OtherKindOfFile) else InputError
        return kind(f"{first}" + f" (and none of the {others} other files could be read)" * bool(others))
