"""An argument that is a list, the options that say what it leaves unsaid, and the measurements that go with it."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from freddie_core import registry
from freddie_core.api.arguments import ListLike, Measurements, as_list, as_path, is_frame
from freddie_core.catalogue import Catalogue
from freddie_core.contracts.layouts import plain_name
from freddie_core.contracts.progress import Progress
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.list_rows import LIST_ROLES
from freddie_core.io.reading import read_recording
from freddie_core.io.writing import PARQUET_ENDINGS, VOTABLE_ENDINGS, check_ending
from freddie_core.read_options import Columns, DateOrder, PlanetName, ReadOptions
from freddie_core.recording import Recording
from freddie_core.spelling import Flag
from freddie_core.validation import Frozen


def _as_code(name: object) -> object:
    return {"bs": "SK", "sk": "SK", "mp": "MP"}.get(plain_name(name), name) if isinstance(name, str) else name


Boundary = Annotated[
    Literal["SK", "MP"] | None,
    BeforeValidator(_as_code),
    Flag("For a list that names none: SK is the bow shock, and MP the magnetopause."),
]
Clock = Annotated[str | None, Flag("What bare numbers count: unix, gps, mjd, jd, excel, or 'UNIT since DATE'.")]
Spacecraft = Annotated[str | None, Flag("Take only its rows from a list of several.")]


class ListOnlyOptions(Frozen):
    """Those of a command that reads no measurements."""

    boundary: Boundary = None
    spacecraft: Spacecraft = None
    column: Annotated[
        Columns,
        Flag(f"Name a list's column: time, {', '.join(LIST_ROLES)}, x, y, z.", metavar="ROLE=NAME", repeated=True),
    ] = {}  # noqa: RUF012, since pydantic copies it
    planet: PlanetName = None
    date_order: DateOrder = None
    clock: Clock = None


def listed(
    value: ListLike,
    options: ListOnlyOptions | ReadOptions,
    boundary: str | None,
    table: Literal["crossings", "regions"] = "crossings",
    shared: bool = False,
) -> Catalogue:
    """A prediction gives the `table` that is asked for. If the named columns are `shared` with other lists or with
    measurements, this list need not have them."""
    whole = getattr(value, "catalogue", None) if table == "regions" and not is_frame(value) else None
    source = value if isinstance(value, Catalogue) else whole if isinstance(whole, Catalogue) else as_list(value, table)
    planet = registry.planets[options.planet] if options.planet else None

    def read(roles: Collection[str]) -> Catalogue:
        column = {role: name for role, name in options.column.items() if role in roles}
        found = read_catalogue(
            source, planet, options.date_order, column=column, boundary=boundary, clock=options.clock
        )
        return found.of_spacecraft(options.spacecraft)

    if shared and options.column:
        for roles in ((*LIST_ROLES, "time", *"xyz"), LIST_ROLES):
            with suppress(InputError):
                return read(roles)
    return read(() if shared else options.column)


def of_one_planet(lists: Sequence[Catalogue]) -> list[Catalogue]:
    """A list that names no planet is of that of the others."""
    planets = {one.planet.name: one.planet for one in lists if one.planet}
    if len(planets) > 1:
        titles = " and ".join(sorted(planet.title for planet in planets.values()))
        raise InputError(f"{' and '.join(one.name for one in lists)}: cannot be of both {titles}")
    return [one.at(*planets.values()) if planets else one for one in lists]


def files_among(values: Iterable[object]) -> list[Path]:
    return [as_path(value) for value in values if isinstance(value, str | os.PathLike)]


@contextmanager
def measured(
    paths: Measurements,
    options: ReadOptions,
    lists: Sequence[Catalogue],
    progress: Progress,
    scratch: Path | None = None,
) -> Iterator[tuple[Recording, list[Catalogue]]]:
    """The measurements that the `lists` lie in, and the lists for their planet and spacecraft."""
    planet = next((one.planet.name for one in lists if one.planet), None)
    titles = {title for one in lists if one.columns is not None for title in one.columns.columns}
    column = {role: name for role, name in options.column.items() if role not in LIST_ROLES and name not in titles}
    own = options.model_copy(update={"planet": planet, "column": column})
    with read_recording(paths, own, progress, scratch, fit_tick=True) as recording:
        flown = [one.of_spacecraft(recording.spacecraft) if len(one.spacecraft) > 1 else one for one in lists]
        for one in flown:
            one.require_one_spacecraft()
        yield recording, [one.at(recording.planet) for one in flown]


def check_table_name(path: Path | None) -> None:
    check_ending(path, *VOTABLE_ENDINGS, *PARQUET_ENDINGS)
