"""What `predict` gives back, writes, and keeps in the workspace for `review` and `report`."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, InstanceOf, PrivateAttr, model_validator

from freddie_core import registry
from freddie_core.catalogue import Catalogue, Crossing, Span, Stay
from freddie_core.contracts.progress import Progress, silent
from freddie_core.errors import InputError, first_line
from freddie_core.io import writing
from freddie_core.io.reading import read_recording
from freddie_core.model.decoding import SHORTEST_STRETCH
from freddie_core.model.detection import Detection
from freddie_core.model.model_file import load_model
from freddie_core.outputs import output_files
from freddie_core.planet import Planet
from freddie_core.read_options import ReadOptions
from freddie_core.recording import Recording
from freddie_core.regions import BOUNDARIES, NAMES, UNKNOWN
from freddie_core.result import Hint, Preview, Result, Summary, report_hint, wrote
from freddie_core.run import Run, read_state
from freddie_core.spelling import command

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from freddie_core.model.model import Model

log = logging.getLogger(__name__)
_SPIKES_NAMED = 10
_AT_A_GLANCE = ("start", "stop", "boundary", "direction", "confidence", "flags")


@dataclass(frozen=True)
class Outputs:
    crossings: Path | None = None
    regions: Path | None = None
    passages: Path | None = None
    probabilities: Path | None = None

    def __post_init__(self) -> None:
        writing.check_ending(self.crossings, *writing.VOTABLE_ENDINGS)
        writing.check_ending(self.regions, *writing.VOTABLE_ENDINGS)
        writing.check_ending(self.passages)
        writing.check_ending(self.probabilities, *writing.PARQUET_ENDINGS)

    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path]


class Origin(BaseModel):
    """What a prediction was made from, so that it can be looked at again."""

    paths: list[Path]
    options: ReadOptions
    """They name the planet."""
    model: Path
    decoder: str | None = None
    extent: int
    """Differs once measurements have been added or taken away."""
    table_count: int = 0
    tables: tuple[Any, ...] = Field(default=(), exclude=True)
    """The DataFrames, which a run does not keep."""


def extent_of(recording: Recording) -> int:
    return zlib.crc32(str(recording.spans()).encode())


class Findings(NamedTuple):
    """A catalogue, and the measured time that did not go into it, in ticks."""

    catalogue: Catalogue
    spikes: list[Span]
    unused: int


def find(
    model: Model,
    recording: Recording,
    decoder: str | None = None,
    progress: Progress = silent,
    on_probabilities: Callable[[pl.DataFrame], None] | None = None,
) -> Findings:
    """Reports the spikes that were masked, and refuses data that gives no prediction at all."""
    spikes: list[Span] = []
    planet, unused = recording.planet, []

    def take(detection: Detection) -> None:
        spikes.extend(detection.spikes)
        unused.append(detection.unused)
        if on_probabilities:
            on_probabilities(_probability_table(detection, planet))

    catalogue = model.detect(recording, decoder, progress=progress, on_detection=take)
    for start, stop in spikes[:_SPIKES_NAMED]:
        log.warning("masked a calibration spike from %s to %s", planet.iso(start), planet.iso(stop))
    if (others := len(spikes) - _SPIKES_NAMED) > 0:
        log.warning("masked %d more calibration spikes; the result's `spikes` lists them all", others)
    if not catalogue.coverage:
        shortest = SHORTEST_STRETCH * planet.tick
        raise InputError(f"the data holds no stretch of {shortest:g} measured seconds, which the model needs")
    return Findings(catalogue, spikes, sum(unused))


def find_and_write(
    model: Model, recording: Recording, decoder: str | None, outputs: Outputs, progress: Progress = silent
) -> Findings:
    """All the files appear, or none."""
    long_table = outputs.probabilities
    with output_files(outputs.paths()) as parts:
        if long_table:
            with writing.appending(parts[long_table], long_table) as add_rows:
                named = pl.lit(recording.planet.name).alias("planet")
                found = find(model, recording, decoder, progress, lambda rows: add_rows(rows.with_columns(named)))
        else:
            found = find(model, recording, decoder, progress)
        for path, table in (
            (outputs.crossings, writing.crossing_table),
            (outputs.regions, writing.region_table),
            (outputs.passages, writing.passage_table),
        ):
            if path:
                writing.write_table(table(found.catalogue), parts[path], path)
    return found


def _probability_table(detection: Detection, planet: Planet) -> pl.DataFrame:
    """One row for each tick that has a prediction."""
    regions = detection.regions[detection.rows]
    known = np.flatnonzero(regions != UNKNOWN)
    columns = dict(zip(NAMES, detection.probabilities[detection.rows][known].T, strict=True))
    time = writing.time_column((detection.start + known) * planet.tick)
    return pl.DataFrame({"time": time, **columns, "region": pl.Series(NAMES).gather(regions[known])})


class Prediction(Result):
    """Its tables are pandas DataFrames if the measurements were, and polars DataFrames if not."""

    crossing_count: int = Field(alias="crossings")
    SK: int
    MP: int
    passage_count: int = Field(default=0, alias="passages")
    flagged: int
    """Those that a gap or an end of the data cuts or hides."""
    grazes: int = 0
    seconds: int
    unused_seconds: int = 0
    """Measured, but masked, too scattered or too coarse for a prediction."""
    gaps: int
    spikes: list[tuple[str, str]]
    model: str
    model_version: str
    planet: str | None = None
    files: int
    skipped: list[str]
    passed_over: list[str] = Field(default_factory=list)
    """Files that hold no measurements, or that better ones replace."""
    outputs: list[Path]
    folder: Path | None = None
    catalogue: InstanceOf[Catalogue] = Field(exclude=True)
    """As it was predicted, whatever has become of its file."""
    origin: Origin | None = Field(default=None, exclude=True)
    """The oldest runs have none."""

    _kept: tuple[Model, Recording] | None = PrivateAttr(None)

    @classmethod
    def of(cls, found: Findings, model: Model, recording: Recording, origin: Origin, outputs: Outputs) -> Self:
        catalogue, planet = found.catalogue, recording.planet
        counts, crossings = catalogue.counts(), catalogue.crossings
        prediction = cls(
            crossings=len(crossings),
            SK=counts["SK"],
            MP=counts["MP"],
            passages=len(catalogue.passages),
            flagged=sum(c.cut_start or c.cut_stop or c.in_gap for c in crossings),
            grazes=sum(c.graze for c in crossings),
            seconds=sum(stop - start for start, stop in catalogue.coverage),
            unused_seconds=round(found.unused * planet.tick + recording.too_coarse),
            gaps=len(catalogue.gaps),
            spikes=[(planet.iso(start), planet.iso(stop)) for start, stop in found.spikes],
            model=model.title,
            model_version=model.version,
            planet=planet.name,
            catalogue=catalogue,
            origin=origin,
            files=recording.files,
            skipped=recording.skipped,
            passed_over=recording.passed_over,
            outputs=[path.resolve() for path in outputs.paths()],
        )
        prediction._kept = model, recording
        return prediction

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return read_state(cls, run.folder / "result.json").model_copy(update={"folder": run.folder})

    @model_validator(mode="before")
    @classmethod
    def _as_saved(cls, facts: dict[str, Any]) -> dict[str, Any]:
        """A run holds what was `predicted`; or, if version 0.1 made it, the rows of the `catalogue`."""
        if isinstance(facts.get("catalogue"), Catalogue):
            return facts
        planet = registry.planets.get(facts.get("planet"))
        if "predicted" in facts:
            saved = _Predicted.model_validate(facts["predicted"])
            listed = Catalogue(saved.crossings, planet.with_tick(saved.tick), stated_stays=saved.stays)
        else:
            from freddie_core.io.catalogues import read_catalogue

            rows, columns = facts["catalogue"]["rows"], facts["catalogue"]["columns"]
            table = pl.DataFrame(rows, columns, orient="row", infer_schema_length=None)
            listed = Catalogue(read_catalogue(table, planet).crossings if rows else [], planet)
        return facts | {"catalogue": replace(listed, model=facts["model"], model_version=facts["model_version"])}

    @property
    def crossings(self) -> Any:
        """The catalogue, one row a crossing."""
        return self.for_caller(writing.crossing_table(self.catalogue))

    @property
    def passages(self) -> Any:
        """One row for each single passage through a boundary."""
        return self.for_caller(writing.passage_table(self.catalogue))

    @property
    def regions(self) -> Any:
        """`start`, `stop` and `region`."""
        return self.for_caller(writing.region_table(self.catalogue))

    @property
    def probabilities(self) -> Any:
        """One row a time step: `time`, the five probabilities and the `region`. It is computed when asked for."""
        tables: list[pl.DataFrame] = []
        with self.model_and_recording() as (model, recording):
            find(model, recording, self.origin.decoder if self.origin else None, on_probabilities=tables.append)
        return self.for_caller(pl.concat(tables))

    def plot(self, ax: Axes | None = None, **choices: Any) -> Any:
        """The field with the regions found, in `ax` or in a new figure."""
        from freddie_core.api.plot import plot

        return plot(self, ax=ax, **choices)

    @contextmanager
    def model_and_recording(self) -> Iterator[tuple[Model, Recording]]:
        """Those that it was made from. A saved prediction reads its files again."""
        if self._kept:
            yield self._kept
            return
        if not (origin := self.origin) or origin.table_count:
            raise InputError(f"{self.folder}: this prediction does not say which files it read; give its measurements")
        if missing := next((path for path in origin.paths if not path.exists()), None):
            raise InputError(f"{missing}: the prediction read this, but it is gone; give the measurements anew")
        with read_recording(origin.paths, origin.options, fit_tick=True) as recording:
            yield load_model(origin.model, recording.planet), recording

    def summary(self) -> Summary:
        planet, counts = self.catalogue.planet or registry.planets.default(), self.catalogue.counts()
        found = " and ".join(f"{counts[b.name]} {planet.name_of(b)}" for b in BOUNDARIES if b in planet.boundaries)
        passages = f", with {self.passage_count} passages," * bool(self.passage_count)
        parts: Summary = [
            f"{found} crossings{passages} in {_duration(self.seconds)} of data at {planet.title}, "
            f"by model {self.model} {self.model_version}",
            f"Files read: {self.files}, skipped: {len(self.skipped)}"
            + f", passed over: {len(self.passed_over)}" * bool(self.passed_over)
            + f". Gaps: {self.gaps}. "
            + f"Measured but not used: {_duration(self.unused_seconds)}. " * bool(self.unused_seconds)
            + f"Spikes masked: {len(self.spikes)}. Crossings cut or hidden by a gap or an end: {self.flagged}."
            + f" Grazes: {self.grazes}." * bool(self.grazes),
        ]
        if self.crossing_count and self.catalogue.crossings[0].confidence is None:
            parts.append("The model is uncalibrated for this data, so no confidence is given.")
        if self.crossing_count:
            parts.append(Preview.of("crossings", writing.crossing_table(self.catalogue).select(_AT_A_GLANCE)))
        checking = [Hint(f"To check and correct the crossings, run: {command('review')}")] if self.folder else []
        return [*parts, *wrote(*self.outputs), *checking, *report_hint(self.folder)]

    def save_run(self) -> Run:
        listed = _Predicted(tick=self.catalogue.tick, crossings=self.catalogue.crossings, stays=self.catalogue.stays)
        origin = self.origin and self.origin.model_dump(mode="json")
        with Run.brief("predict") as run:
            predicted = listed.model_dump(mode="json", exclude_defaults=True)
            run.finish({**self.to_dict(), "predicted": predicted, "origin": origin})
        self.folder = run.folder
        return run

    def save_run_if_possible(self) -> None:
        """The catalogue is written by now, so a workspace without room only costs the page."""
        try:
            self.save_run()
        except (OSError, InputError) as error:
            log.warning("nothing was kept for `%s` (%s)", command("report"), first_line(error))


class _Predicted(BaseModel, defer_build=True):
    tick: int | float
    crossings: Sequence[Crossing]
    stays: Sequence[Stay]


def _duration(seconds: int) -> str:
    if seconds >= 3_600:
        return f"{seconds / 3_600:,.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds} s"
