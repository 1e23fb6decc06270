"""How measurements are to be read: the options of every command that reads them."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator

from freddie_core.errors import InputError
from freddie_core.spelling import Flag, option
from freddie_core.validation import Frozen


def as_columns(value: object) -> dict[str, str]:
    """The name of the column for each role, from `ROLE=NAME`, a mapping, or several of either."""
    columns: dict[str, str] = {}
    for entry in value if isinstance(value, list | tuple | set) else [] if value is None else [value]:
        if isinstance(entry, Mapping):
            columns |= {str(role): str(name) for role, name in entry.items()}
            continue
        role, _, name = str(entry).partition("=")
        if not name:
            raise InputError(f"{option('column', entry)}: write it as ROLE=NAME, like bx=B1")
        columns[role] = name
    return columns


Columns = Annotated[dict[str, str], BeforeValidator(as_columns)]
DatasetName = Annotated[str | None, Flag("A dataset from `freddie plugins`.", names_from="datasets")]
PlanetName = Annotated[
    str | None,
    Flag("A planet from `freddie plugins`. Default: that of the track, dataset, store or model.", names_from="planets"),
]
DateOrder = Annotated[str | None, Flag("dmy, mdy or ymd, for dates like 01/02/2012 and 13-12-28.")]


class ReadOptions(Frozen):
    dataset: DatasetName = None
    planet: PlanetName = None
    column: Annotated[
        Columns,
        Flag(
            "Name a column (time, x, y, z, bx, by, bz, dbx, dby, dbz, density, speed, flag) or a vector (position, "
            "field, velocity). The name `none` leaves one out.",
            metavar="ROLE=NAME",
            repeated=True,
        ),
    ] = {}  # noqa: RUF012, since pydantic copies it
    position_unit: Annotated[str, Flag("km, m or radii.")] = "km"
    field_unit: Annotated[str, Flag("nT, pT, uT, T or gauss.")] = "nT"
    frame: Annotated[
        str | None, Flag("The coordinates of files that name none, or `aberrated`. Default: the planet's own.")
    ] = None
    date_order: DateOrder = None
    clock: Annotated[str | None, Flag("What bare numbers count: unix, gps, mjd, jd, excel, or 'UNIT since DATE'.")] = (
        None
    )
    stamp: Annotated[
        Literal["start", "middle", "end"] | None, Flag("Where a mean is stamped, if its file does not say.")
    ] = None
    spacecraft: Annotated[str | None, Flag("The one to read, like c1 or thb, where files hold several.")] = None
    strict: Annotated[bool, Flag("Stop at a bad file instead of skipping it.")] = False

    def for_planet(self, planet: str | None) -> "ReadOptions":
        return self.model_copy(update={"planet": planet})
