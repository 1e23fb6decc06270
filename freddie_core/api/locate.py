from pathlib import Path
from typing import Annotated, Any

import polars as pl

from freddie_core.api.arguments import ListLike, PathLike, as_list, as_path, as_time_text, is_frame
from freddie_core.api.calls import api_call
from freddie_core.api.listed import Boundary, Clock, ListOnlyOptions, Spacecraft, files_among, listed
from freddie_core.errors import InputError
from freddie_core.io.sources import files_of_list
from freddie_core.io.timed_tables import read_timed_table
from freddie_core.io.writing import PARQUET_ENDINGS, check_ending, save_table
from freddie_core.outputs import check_outputs
from freddie_core.physics.whereabouts import MIXED, STAY_NAMES, Located, locate_times
from freddie_core.read_options import Columns, DateOrder, PlanetName, as_columns
from freddie_core.regions import Region
from freddie_core.reporting.findings import kept
from freddie_core.result import Result
from freddie_core.spelling import Flag, option


@api_call
def locate(
    times: Annotated[ListLike, Flag("Your table, with a time column or with start and stop.")],
    regions: Annotated[ListLike, Flag("A regions file, or any other list.")],
    *,
    out: Annotated[
        PathLike | None,
        Flag("The table: .csv or .parquet. Default: located.csv in the workspace.", workspace_file="located.csv"),
    ] = None,
    column: Annotated[
        Columns | None, Flag("Name a column of TIMES: time, or start and stop.", metavar="ROLE=NAME", repeated=True)
    ] = None,
    boundary: Boundary = None,
    spacecraft: Spacecraft = None,
    planet: PlanetName = None,
    date_order: DateOrder = None,
    clock: Clock = None,
) -> Located:
    """Add to a table of times or intervals the region, the seconds to the nearest edge, and the crossings round it.

    `times` may also be a bare sequence of times. `column` names the `time` column, or `start` and `stop`, if their
    titles do not say so.
    """
    check_ending(target := as_path(out, "out"), *PARQUET_ENDINGS)
    source = _as_table(times)
    options = ListOnlyOptions(planet=planet, date_order=date_order, spacecraft=spacecraft)
    catalogue = listed(regions, options, boundary, "regions")
    catalogue.require_one_spacecraft()
    check_outputs([target], files_among([source, regions]))
    if len(parts := list(files_of_list(source)) if isinstance(source, Path) else [source]) != 1:
        raise InputError(f"{source}: holds {len(parts)} tables; name one")
    expected = f"a table with a time column, or start and stop columns (or name them with {option('column')})"
    given = read_timed_table(parts[0], as_columns(column), date_order, clock, expected)
    start, stop = given.times()
    if stop is not None and (backwards := stop < start).any():
        given.table.fail(int(backwards.argmax()), "the stop comes before the start")
    found = locate_times(catalogue, start, stop)
    added = found.rename(lambda title: _free(title, given.columns.columns))
    table, counts = given.columns.hstack(added), dict(found["region"].value_counts().iter_rows())
    result = Located(
        rows=len(table),
        time_columns=given.time_titles(),
        added=added.columns,
        regions={name: counts[name] for name in (*STAY_NAMES.values(), MIXED) if name in counts},
        without_time=counts.get(None, 0),
        out=target and save_table(table, target),
        region_names={region.name: catalogue.name_of(region) for region in Region},
        all_rows=table,
        own_frame=source if is_frame(source) and not isinstance(source, pl.DataFrame) else None,
    )
    return kept(result, "locate", [catalogue], target)


def _as_table(times: Any) -> Any:
    """A path or a DataFrame."""
    if isinstance(times, Result) and is_frame(table := getattr(times, "table", None)):
        return table
    bare = isinstance(times, list | tuple) or (hasattr(times, "dtype") and len(getattr(times, "shape", ())) == 1)
    return (
        pl.DataFrame({"time": [None if time is None else as_time_text(time) for time in times]}, {"time": pl.String})
        if bare
        else as_list(times)
    )


def _free(title: str, taken: list[str]) -> str:
    """The user's own columns are never replaced."""
    return _free(f"freddie_{title}", taken) if title in taken else title
