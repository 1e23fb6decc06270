"""The arguments that commands share, the forms in which a caller may give them, and the one that the core takes."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, overload, runtime_checkable

import numpy as np
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from freddie_core.errors import InputError
from freddie_core.spelling import Flag, option


class DataFrame(Protocol):
    """Of pandas or of polars."""

    @property
    def columns(self) -> Any: ...

    @property
    def dtypes(self) -> Any: ...


@runtime_checkable
class HasCrossings(Protocol):
    """A result, like that of `predict`, that serves as a list."""

    @property
    def crossings(self) -> Any: ...


# `api_call` lets these through, for the functions below to check.
_AS_GIVEN = GetPydanticSchema(lambda *_: core_schema.any_schema())

PathLike = Annotated[str | os.PathLike[str], _AS_GIVEN]
"""A file's name, or a result that stands for a file: a prepared store, a trained model."""
Measurements = Annotated[PathLike | DataFrame | Iterable[PathLike | DataFrame], _AS_GIVEN]
ListLike = Annotated[PathLike | DataFrame | HasCrossings, _AS_GIVEN]
Lists = Annotated[ListLike | Iterable[ListLike], _AS_GIVEN]
Time = Annotated[str | date | np.datetime64, _AS_GIVEN]
"""UTC, unless it has a time zone."""
Names = str | list[str]
"""With commas, as on the command line, or as a list."""

StoreFile = Annotated[PathLike | None, Flag("A store. Default: the workspace's, else simulated orbits.")]
ModelName = Annotated[PathLike | None, Flag("A model file, or a shipped model's name. Default: the shipped model.")]
StartFrom = Annotated[PathLike | None, Flag("Adapt this model file, or a shipped model by name.")]
Arch = Annotated[str | None, Flag("An architecture from `freddie plugins`. Default: unet.", names_from="architectures")]
Features = Annotated[
    Names | None,
    Flag(
        "derived (the U-Net's), or names with commas. Default: the architecture's own.",
        names_from="features",
        more_names=("derived", "own"),
    ),
]
Recipe = Annotated[str, Flag("tuned; quick, for studies; or thesis, for the thesis's own settings.")]
Config = Annotated[PathLike | None, Flag("A TOML file of training settings. Flags overrule it.")]
Device = Annotated[str | None, Flag("cpu, cuda or cuda:N. Default: a GPU if there is one.")]
DecoderName = Annotated[
    str | None,
    Flag(
        "ordered knows which regions border each other; argmax does not. Default: the model's own.",
        names_from="decoders",
    ),
]
Labels = Annotated[
    Lists | None, Flag("A list of crossings or regions, or a folder of one. May be repeated.", repeated=True)
]
Address = Annotated[str | None, Flag("Join a Ray cluster: auto, or its head's HOST:PORT.")]
Storage = Annotated[PathLike | None, Flag("A folder that all nodes share. Default: the workspace.")]
GpusPerTrial = Annotated[float | None, Flag("0, 1 or a fraction. Default: 1 if there is a GPU.")]
RunName = Annotated[PathLike | None, Flag("With --resume: a name from `freddie runs`.", metavar="[RUN]")]
Resume = Annotated[bool, Flag("Go on with RUN, or with the latest run that has these flags.")]


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns") and hasattr(type(value), "dtypes")


def as_many(value: Any) -> list[Any]:
    """A repeatable argument, given never, once or several times."""
    if value is None:
        return []
    # Results, frames and their columns can be iterated too.
    is_one = isinstance(value, str | bytes | Mapping) or hasattr(value, "to_dict")
    return list(value) if isinstance(value, Iterable) and not is_one else [value]


@overload
def as_path(value: None, name: str = ...) -> None: ...
@overload
def as_path(value: PathLike, name: str = ...) -> Path: ...
def as_path(value: PathLike | None, name: str = "") -> Path | None:
    """`name` is the keyword argument's, for the message."""
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        where = f"{option(name)}: " if name else ""
        raise InputError(f"{where}expected a file's name, not something of type {type(value).__name__}")
    return Path(os.path.expanduser(value))  # noqa: PTH111, since Path's own fails on a name like ~draft.csv


def measurement_files(given: Iterable[object]) -> list[Path]:
    """Those of the measurements that are no DataFrames."""
    files = [one for one in given if not is_frame(one)]
    if odd := [one for one in files if not isinstance(one, str | os.PathLike)]:
        raise InputError(f"measurements are files or DataFrames, not of type {type(odd[0]).__name__}")
    return [as_path(one) for one in files if isinstance(one, str | os.PathLike)]


def as_model_name(value: PathLike | None, name: str = "model") -> str | None:
    """A shipped model's name, or a model file's."""
    if isinstance(value, str) and not value.startswith("~"):
        return value
    return None if value is None else str(as_path(value, name))


def as_list(value: ListLike, table: Literal["crossings", "regions"] = "crossings") -> Any:
    """A path or a DataFrame. A prediction gives the `table` that is asked for."""
    if is_frame(value):
        return value
    if is_frame(frame := getattr(value, table, None)) or is_frame(frame := getattr(value, "crossings", None)):
        return frame
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"a list is a file, a DataFrame or a prediction, not something of type {type(value).__name__}")
    return as_path(value)


def as_lists(value: Lists | None, table: Literal["crossings", "regions"] = "crossings") -> list[Any]:
    return [as_list(one, table) for one in as_many(value)]


def list_name(value: object) -> str:
    """For messages; `value` is from `as_list`."""
    return "the DataFrame" if is_frame(value) else str(value)


def as_time_text(value: Time) -> str:
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    return str(value)


def as_names(value: Names | None) -> tuple[str, ...]:
    """Each once, in the order given."""
    return tuple(dict.fromkeys(name for part in ",".join(as_many(value)).split(",") if (name := part.strip())))
