"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from freddie_core import InputError

if TYPE_CHECKING:
    from freddie_core.contracts import Request

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Data = Annotated[Path | None, typer.Option(help="A store. Default: the workspace's, else simulated orbits.")]
ModelName = Annotated[str | None, typer.Option("--model", help="A model file. Default: the shipped model.")]
Arch = Annotated[str | None, typer.Option(help="An architecture from `freddie plugins`. Default: unet.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of training settings. Flags overrule it.")]
Recipe = Annotated[str, typer.Option(help="tuned, or thesis for the thesis's own settings.")]
Decoder = Annotated[str, typer.Option(help="ordered knows which regions border each other; argmax does not.")]
Labels = Annotated[
    list[Path] | None,
    typer.Option(help="A list of crossings or regions, or a folder of one. May be repeated."),
]

DatasetName = Annotated[str | None, typer.Option("--dataset", help="A dataset from `freddie plugins`.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column: time, x, y, z, bx, by, bz, dbx, dby, dbz."),
]
PositionUnit = Annotated[str, typer.Option(help="km, m or radii.")]
FieldUnit = Annotated[str, typer.Option(help="nT, pT, uT, T or gauss.")]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, for dates like 01/02/2012.")]
Strict = Annotated[bool, typer.Option("--strict", help="Stop at a bad file instead of skipping it.")]


def request(
    paths: list[Path] | None,
    columns: list[str] | None,
    position_unit: str,
    field_unit: str,
    date_order: str | None,
) -> "Request":
    from freddie_core.contracts import Request

    mapped = {}
    for entry in columns or ():
        role, equals, name = entry.partition("=")
        if not equals or not name:
            raise InputError(f"--column {entry}: write it as ROLE=NAME, like bx=B1")
        mapped[role] = name
    return Request(
        paths=tuple(paths or ()),
        columns=mapped,
        position_unit=position_unit,
        field_unit=field_unit,
        date_order=date_order,
    )
