from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from freddie_core import registry, workspace
from freddie_core.api.arguments import ListLike, as_list, list_name
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.catalogue import Catalogue
from freddie_core.clock import iso
from freddie_core.contracts.series import CADENCE, POSITION
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.formats import VARIABLES_ENDINGS
from freddie_core.io.reading import read_recording
from freddie_core.io.sources import OtherKindOfFile
from freddie_core.outputs import file_kind
from freddie_core.read_options import ReadOptions
from freddie_core.recording import ColumnUse, Recording
from freddie_core.result import Details, Result, Summary, Table
from freddie_core.spelling import Flag, option
from freddie_core.store import Store, StoreFacts

_ENDINGS = {".h5": "store", ".hdf5": "store", ".safetensors": "model"}
_MOST_IN_A_CELL = 12  # entries


def _rows(entries: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    """A row for each value, however deep it lies."""
    for key, value in entries.items():
        name = f"{within} {key.replace('_', ' ')}".strip()
        if isinstance(value, dict):
            yield from _rows(value, f"{name}:")
        elif isinstance(value, list) and (
            len(value) > _MOST_IN_A_CELL or any(isinstance(v, list | dict) for v in value)
        ):
            yield name, f"{len(value):,} entries"
        elif value not in (None, []):
            yield name, f"{value:.4g}" if isinstance(value, float) else value


class ModelFacts(Result):
    """It has every entry of the model's card too, and stands for the model's file."""

    model_config = ConfigDict(extra="allow")

    name: str
    arch: str
    planet: str
    version: str
    parameters: int
    hours_trained_on: int
    absolute_path: Path = Field(exclude=True)

    @classmethod
    def of(cls, name: str) -> Self:
        from freddie_core.model.model_file import load_model, model_path  # only a model needs torch

        model = load_model(name)
        return cls(
            **model.card.model_dump(mode="json", exclude={"trained_on"}),
            version=model.version,
            parameters=model.parameter_count(),
            hours_trained_on=sum(stop - start for start, stop in model.card.trained_on) // 3_600,
            absolute_path=model_path(name).absolute(),
        )

    def summary(self) -> Summary:
        entries = self.to_dict()
        settings: dict[str, Any] = {
            key: entries.pop(key) for key in ("decoding", "training", "calibration") if key in entries
        }
        return [
            Table(f"Model {self.name}", ["", ""], list(_rows(entries))),
            Details("How it decodes, and how it was trained and calibrated", ["", ""], list(_rows(settings))),
        ]

    def __fspath__(self) -> str:
        return str(self.absolute_path)


class ListFacts(Result):
    """It has the list's counts too, which differ between crossings and passages."""

    model_config = ConfigDict(extra="allow")

    format: str
    planet: str | None
    from_: str | None = Field(default=None, alias="from", exclude_if=lambda time: time is None)
    to: str | None = Field(default=None, exclude_if=lambda time: time is None)
    source: str = Field(exclude=True)

    @classmethod
    def of(cls, catalogue: Catalogue, source: str) -> Self:
        spans = catalogue.coverage
        reach = {"from": iso(spans[0][0]), "to": iso(spans[-1][1])} if spans else {}
        facts = {"format": catalogue.format, "planet": catalogue.planet and catalogue.planet.name, "source": source}
        return cls.model_validate(facts | reach | catalogue.counts())

    def summary(self) -> Summary:
        return [Table(self.source, ["", ""], list(_rows(self.to_dict())))]


class TableColumns(BaseModel):
    files: list[str]
    columns: list[ColumnUse]


class MeasurementFacts(Result):
    planet: str
    frame: str
    spacecraft: str | None
    channels: list[str]
    from_: str = Field(alias="from")
    to: str
    seconds: int
    cadence: float
    """The most seconds between samples in any file, or else a tick."""
    tick: float
    files: int
    tables: list[TableColumns]
    skipped: list[str]
    passed_over: list[str]

    @classmethod
    def of(cls, recording: Recording) -> Self:
        planet, spans = recording.planet, recording.spans()
        channels = recording.channels[0 if recording.has_position else POSITION.stop :]
        return cls(
            planet=planet.name,
            frame=planet.frame,
            spacecraft=recording.spacecraft or None,
            channels=[channel for channel in channels if channel != CADENCE],
            **{"from": planet.iso(spans[0][0])},
            to=planet.iso(spans[-1][1]),
            seconds=round(recording.measured_ticks() * planet.tick),
            cadence=round(recording.coarsest_cadence * planet.tick, 3),
            tick=planet.tick,
            files=recording.files,
            tables=[TableColumns(files=files, columns=list(uses)) for uses, files in recording.columns.items()],
            skipped=recording.skipped,
            passed_over=recording.passed_over,
        )

    def summary(self) -> Summary:
        tables = [
            Table(
                table.files[0] + f" and {len(table.files) - 1:,} more" * (len(table.files) > 1),
                ["taken for", "column", "unit", "frame", "why"],
                [(use.role, use.column, use.unit, use.frame, use.why) for use in table.columns],
            )
            for table in self.tables
        ]
        return [
            *tables,
            f"{self.seconds:,} s measured at {self.planet.title()} from {self.from_} to {self.to}, at a cadence of "
            f"{self.cadence:g} s{'' if 'x' in self.channels else ' and with no position'}; read in {self.frame}.",
            f"Files read: {self.files:,}, skipped: {len(self.skipped):,}, passed over: {len(self.passed_over):,}.",
        ]


@api_call
def inspect(
    path: Annotated[
        ListLike | None,
        Flag("A store, a model or its name, a list, or measurements. Default: the workspace's store."),
    ] = None,
    *,
    boundary: Annotated[Literal["SK", "MP"] | None, Flag("The boundary of a list that names none.")] = None,
    options: ReadOptions,
) -> StoreFacts | ModelFacts | ListFacts | MeasurementFacts:
    """Show what a store, a model or a list holds, or how measurements are read.

    Of measurements it shows what each column is taken for, and why.
    """
    given = workspace.default_store() if path is None else as_list(path)
    kind = _kind(given) if isinstance(given, Path) else None
    if kind == "store":
        store = Store(given)
        for orbit in store.orbits:
            store.rows(orbit)  # tests its checksum
        return StoreFacts.of(store)
    if kind == "model":
        return ModelFacts.of(str(given))
    planet = None if options.planet is None else registry.planets[options.planet]
    try:
        unsaid = {"column": options.column, "boundary": boundary}
        return ListFacts.of(read_catalogue(given, planet, options.date_order, **unsaid), list_name(given))
    except InputError as error:
        as_a_list = error
    try:
        with progress_bars() as progress, read_recording(given, options, progress, fit_tick=True) as recording:
            return MeasurementFacts.of(recording)
    except InputError as error:
        no_list = isinstance(as_a_list, OtherKindOfFile)
        if no_list and isinstance(error, OtherKindOfFile):
            raise InputError(f"{as_a_list}; nor are they measurements{str(error).removeprefix(str(given))}") from error
        if no_list and option("boundary") in str(as_a_list):
            raise InputError(f"{error}. If it is a list of crossings, give {option('boundary')}") from error
        raise error if (no_list or options.column) and not boundary else as_a_list from None


def _kind(path: Path) -> str | None:
    """By its content; or else by its name, so that a damaged file gets the complaint of its own kind."""
    import h5py

    if not path.exists() and str(path) in registry.models.names():
        return "model"
    ending = path.suffix.lower()
    other_hdf5 = ending not in VARIABLES_ENDINGS and h5py.is_hdf5(path)  # netCDF 4 is HDF5 too
    return file_kind(path) or _ENDINGS.get(ending) or ("store" if other_hdf5 else None)
