import math
from typing import Annotated

from pydantic import Field

from freddie_core.api.arguments import ListLike, Measurements, PathLike, as_many, as_path
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.api.listed import Boundary, check_table_name, files_among, listed, measured
from freddie_core.errors import InputError
from freddie_core.io.writing import save_table
from freddie_core.outputs import check_outputs
from freddie_core.physics.describing import Description, NormalName, default_offset, described
from freddie_core.physics.field_statistics import BLOCKS
from freddie_core.physics.surroundings import LONGEST_WINDOW, WINDOW
from freddie_core.planet import Planet
from freddie_core.read_options import ReadOptions
from freddie_core.reporting.findings import kept
from freddie_core.spelling import Flag, option


@api_call
def describe(
    crossings: Annotated[ListLike, Flag("A catalogue, or any other list.", metavar="LIST")],
    paths: Annotated[Measurements, Flag("Measurement files, folders or archives.", repeated=True)],
    *,
    out: Annotated[
        PathLike | None,
        Flag(
            "The table: .csv, .parquet, or .xml for AMDA. Default: described.csv in the workspace.",
            workspace_file="described.csv",
        ),
    ] = None,
    normal: Annotated[NormalName, Flag("The one for the shock angle.")] = "model",
    window: Annotated[
        int | None, Field(ge=1), Flag("Seconds averaged on each side. Default: 120 of the planet's ticks.")
    ] = None,
    offset: Annotated[
        int | None,
        Field(ge=0),
        Flag("Seconds from an edge to its window. Default: 30 ticks, or 180 from a single passage."),
    ] = None,
    boundary: Boundary = None,
    options: ReadOptions,
) -> Description:
    """Add to each crossing of a list the field on both sides, its normals, shock angle, compression and shear.

    The field is averaged over `window` seconds that begin `offset` seconds outside each edge. With plasma, there are
    also the density's compression, the dynamic pressure and the Alfvén Mach number.
    """
    if not (given := as_many(paths)):
        raise InputError("give the measurements that the crossings lie in")
    check_table_name(target := as_path(out, "out"))
    catalogue = listed(crossings, options, boundary, shared=True)
    check_outputs([target], files_among([crossings]), measurements=files_among(given))
    with (
        progress_bars() as progress,
        measured(given, options, [catalogue], progress, target and target.parent) as (recording, (catalogue,)),
    ):
        world = recording.planet
        length = _ticks("window", window, WINDOW, 2 * BLOCKS, world)
        apart = _ticks("offset", offset, default_offset(catalogue), 0, world)
        rows, spans = described(catalogue, recording, normal, length, apart, progress), recording.spans()
    if len(rows) and rows["flags"].str.contains("no_data").fill_null(False).all():
        raise InputError(
            f"{catalogue.name}: none of its crossings lies in the measurements, which run from "
            f"{world.iso(spans[0][0])} to {world.iso(spans[-1][1])}"
        )
    seconds = {"window": length * world.tick, "offset": apart * world.tick}
    written = target and save_table(rows, target)
    result = Description.of(rows, catalogue, world, normal=normal, **seconds, skipped=recording.skipped, out=written)
    return kept(result, "describe", [catalogue], target)


def _ticks(name: str, seconds: int | None, default: int, least: int, planet: Planet) -> int:
    if seconds is None:
        return default
    if not least * planet.tick <= seconds <= LONGEST_WINDOW * planet.tick:
        limits = f"{least * planet.tick:g} to {LONGEST_WINDOW * planet.tick:,.0f} seconds"
        raise InputError(f"{option(name, seconds)}: at {planet.title} it may be {limits}")
    return math.ceil(seconds / planet.tick)
