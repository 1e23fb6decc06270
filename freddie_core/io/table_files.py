"""Which of a user's files are read as tables of measurements, which are passed over, and which planet they are of."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import numpy as np

from freddie_core.clock import MICROSECONDS
from freddie_core.contracts import FileFacts, Layout, Planet, Request, Series, Source, TableFiles
from freddie_core.contracts.series import POSITION, has_position
from freddie_core.errors import InputError
from freddie_core.io.formats import TABLE_ENDINGS, read_tables, text
from freddie_core.io.formats.pds import LABEL_ENDINGS
from freddie_core.io.measurements import MeasurementReader, Part, Statement
from freddie_core.io.merging import TRACK, Companion
from freddie_core.io.plausibility import check_track, gravity_along, has_gravity, is_usual_at
from freddie_core.io.sources import LARGEST_WHOLE_TABLE, InputFile, Notes, PassedOver, find_files
from freddie_core.io.table import Column, Wanted
from freddie_core.io.times import TimeReader
from freddie_core.read_options import ReadOptions
from freddie_core.spelling import option

_ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz")
_NO_TABLE_ENDINGS = ".lbl .lblx .fmt .ceh .png .jpg .jpeg .svg .pdf .html .md .py .ipynb .toml .safetensors".split()  # noqa: SIM905
_LONGEST_NOTE = 2**19  # bytes
_SMALL_FILE = 32 * 2**20  # bytes
_PARTS_TRIED, _MOST_FILES_TRIED = 8, 12  # to find the planet


class TableSources:
    """A source for each DataFrame and each file. Their parts are of more kinds than a plugin's may be."""

    def __init__(self, files: TableFiles, request: Request, options: ReadOptions, planet: Planet, notes: Notes) -> None:
        self._files, self._request, self._options, self._tick = files, request, options, planet.tick
        self._reader = MeasurementReader(options, planet, files.channels, notes)
        TimeReader(options.date_order, clock=options.clock)  # a bad option is no fault of a file's

    def __iter__(self) -> Iterator[Source]:
        return (self.source(*given) for given in inputs(self._request))

    def source(self, name: str, given: InputFile | Any) -> Source:
        if not isinstance(given, InputFile):
            return Source(name, partial(self._load, name, given, FileFacts()))  # type: ignore[arg-type]
        file, facts = given, self._files.facts_of_name(given.basename)
        # A shell's `*` names the labels beside the tables too.
        is_label = file.suffix in LABEL_ENDINGS and (facts.archived or file.suffix != ".xml")
        if is_label or (not file.named and file.suffix in _NO_TABLE_ENDINGS):
            return _refused(file, "is a label" if is_label else "is no table", PassedOver)
        if facts.archived and file.suffix not in TABLE_ENDINGS:
            return _refused(file, "is a note", PassedOver)
        if facts.frame and (refusal := self._reader.converter.refusal(facts.frame)):
            return _refused(file, f"is in the {facts.frame.upper()} frame: {refusal}")
        if file.suffix in _ARCHIVE_ENDINGS and not file.named:
            return _refused(file, "is an archive inside an archive; take it out first")
        if facts.cadence > self._tick and facts.cadence > self._finest.get(facts.covers, math.inf):
            return _refused(file, "has a finer table beside it", PassedOver)
        maybe_note = file.suffix not in TABLE_ENDINGS and file.size < _LONGEST_NOTE
        load: Any = self._load_unless_note if maybe_note and (not file.named or file.suffix == ".xml") else self._load
        if facts.archived:  # the mission's layout holds, whatever lies beside it
            file = replace(file, beside=lambda name: None)
        small = not file.in_archive and file.size <= _SMALL_FILE
        return Source(name, partial(load, name, file, facts), facts.one_orbit, facts.rank, small)

    def takes_frame_of(self, file: InputFile | Any) -> bool:
        """Whether its archive's name for it has a frame that this planet converts."""
        frame = self._files.facts_of_name(file.basename).frame if isinstance(file, InputFile) else None
        return frame is not None and not self._reader.converter.refusal(frame)

    @cached_property
    def _finest(self) -> dict[str, float]:
        """The finest cadence of each time that is covered. It takes a pass of its own, as a tar only runs forward."""
        finest: dict[str, float] = {}
        for file in find_files(self._request.paths):
            facts = self._files.facts_of_name(file.basename)
            readable = not (facts.frame and self._reader.converter.refusal(facts.frame))
            if facts.covers and readable and file.suffix in TABLE_ENDINGS:
                finest[facts.covers] = min(facts.cadence, finest.get(facts.covers, math.inf))
        return finest

    def _recognise(self, columns: list[Column]) -> Layout | None:
        layout = self._files.recognise([column.name for column in columns])
        if layout and layout.titles and (chosen := self._reader.chooser.recognise(list(map(Column, layout.titles)))):
            return replace(chosen, header=False, titles=layout.titles, likely_frame=layout.likely_frame)
        return layout or self._reader.chooser.recognise(columns)

    def _load(self, name: str, given: InputFile | Any, facts: FileFacts) -> Iterator[Part]:
        clock = TimeReader(self._options.date_order, sampled=True, clock=self._options.clock)
        tables = read_tables(given, Wanted(self._recognise, self._reader.chooser.expected, clock), name)
        return self._reader.parts(tables, name, given.basename if isinstance(given, InputFile) else "", facts.frame)

    def _load_unless_note(self, name: str, file: InputFile, facts: FileFacts) -> Iterator[Part]:
        file = file.in_memory(LARGEST_WHOLE_TABLE)
        try:
            return iter(list(self._load(name, file, facts)))
        except InputError as error:
            # Prose is mostly letters. What ends mostly in digits is a faulty table, which must be reported.
            end = file.read(LARGEST_WHOLE_TABLE)[-text.LONGEST_LINE // 16 :]
            if b"\0" in end or len(re.findall(rb"\d", end)) > len(re.findall(rb"[a-zA-Z]", end)):
                raise
            raise PassedOver(f"{name}: is a note or a label") from error


def inputs(request: Request) -> Iterator[tuple[str, InputFile | Any]]:
    """Each with its name. A label that is named stands for its table too."""
    for number, frame in enumerate(request.tables, 1):
        yield f"DataFrame {number}" if len(request.tables) > 1 else "the DataFrame", frame
    labels = [path for path in request.paths if path.suffix.lower() in LABEL_ENDINGS and path.is_file()]
    wanted = {(label.parent, label.stem.lower() + ending) for label in labels for ending in (".tab", ".dat", ".csv")}
    beside = sorted(path for folder in {label.parent for label in labels} for path in folder.iterdir())
    tables = [path for path in beside if (path.parent, path.name.lower().removesuffix(".gz")) in wanted]
    yield from ((file.name, file) for file in find_files([*request.paths, *tables]))


def _refused(file: InputFile, cause: str, kind: type[InputError] = InputError) -> Source:
    def refuse() -> NoReturn:
        raise kind(f"{file.name}: {cause}")

    return Source(file.name, refuse)


# The planet


def find_planet(request: Request, planets: list[Planet], sources_at: Callable[[Planet], TableSources]) -> Planet:
    """By the gravity that bends the track; else by the header or the frame. The first of `planets` is the default.

    The files are tried as of each planet in turn, since the planet decides what their frame and radii mean.
    """
    readers = {}
    for planet in planets:
        with suppress(InputError):  # the frame or unit that was asked for is not this planet's
            readers[planet.name] = sources_at(planet)
    candidates = [planet for planet in planets if planet.name in readers]
    doubt, tried = "", 0
    for name, given in inputs(request):
        if len(candidates) < 2 or tried >= _MOST_FILES_TRIED:
            break
        trials = []
        for trial in filter(None, (_trial(readers[planet.name].source(name, given), planet) for planet in candidates)):
            if planet_told := trial.tells(candidates):
                return planet_told
            trials.append(trial)
            if doubt and trial.rows is None:
                break  # only a track can tell more
        if not trials:
            # A faulty file still gets the complaint of the planet that its name tells.
            candidates = [planet for planet in candidates if readers[planet.name].takes_frame_of(given)] or candidates
            tried += getattr(given, "suffix", "") in TABLE_ENDINGS
        elif placed := [trial for trial in trials if trial.rows is not None]:
            if likeliest := _likeliest(placed, planets[0]):
                return likeliest
            doubt, tried = f"{name}: its track does not tell which planet it is of", tried + 1
        elif not doubt:
            candidates = [trial.planet for trial in trials]
            doubt = trials[0].doubt(name) if len(candidates) > 1 else ""
    if doubt:
        raise InputError(f"{doubt}; give {option('planet')} with one of {', '.join(p.name for p in candidates)}")
    return (candidates or planets)[0]


class _Trial(NamedTuple):
    """The beginning of a file, read as if it were of one planet."""

    planet: Planet
    statement: Statement
    is_sound: bool
    rows: np.ndarray | None = None
    """Those with a position, if it has any."""
    gravity: float | None = None

    def has(self, role: str) -> bool:
        return any(use.role == role for use in self.statement.uses)

    def tells(self, planets: list[Planet]) -> Planet | None:
        """In km, a track's gravity is that of one planet at most, whichever it was read for."""
        in_km = all(use.unit in ("km", "m") for use in self.statement.uses if use.role == "x")
        by_track = [planet for planet in planets if in_km and has_gravity(planet, self.gravity)]
        return next(iter(by_track or [planet for planet in planets if planet.name == self.statement.planet]), None)

    def doubt(self, name: str) -> str:
        """Of a sound table with a field and no position."""
        if not (self.is_sound and self.has("bx")):
            return ""
        named = "no planet or frame" if self.statement.frame_is_assumed else "a frame that several planets have"
        return f"{name}: has no position, and names {named}"


def _trial(source: Source, planet: Planet) -> _Trial | None:
    """None if it cannot be of that planet, or is no table of measurements."""
    trial = None
    with suppress(InputError, OSError):
        parts: Iterator[Any] = islice(source.load(), _PARTS_TRIED)
        trial = _Trial(planet, next(parts), is_sound=False)
        for part in parts if trial.has("x") else ():
            if isinstance(part, Companion) and part.channels == TRACK:
                seconds, rows = part.samples.microseconds / MICROSECONDS, part.samples.values
            elif isinstance(part, Series) and (placed := has_position(part.values)).any():
                seconds, rows = part.time[placed], part.values[placed]
            else:
                continue
            trial = trial._replace(rows=rows, gravity=gravity_along(seconds, rows[:, POSITION]))
            check_track(source.name, seconds, rows[:, POSITION], planet, by_gravity=False)
            break
        return trial._replace(is_sound=True)
    return trial


def _likeliest(placed: list[_Trial], default: Planet) -> Planet | None:
    """Of a track that is short, or in radii, in which the rocky planets all bend it alike."""
    fitting = [trial for trial in placed if trial.is_sound and has_gravity(trial.planet, trial.gravity)]
    first, *others = fitting or placed
    if others and first.planet is default and first.rows is not None:
        # If it cannot be read there, the default planet's complaint is as good as any.
        return default if not first.is_sound or is_usual_at(default, first.rows, by_field=bool(fitting)) else None
    return None if others else first.planet
