from typing import Annotated

from pydantic import Field

from freddie_core.api.arguments import ListLike, PathLike, as_path
from freddie_core.api.calls import api_call
from freddie_core.api.listed import ListOnlyOptions, check_table_name, files_among, listed
from freddie_core.contracts.layouts import plain_name
from freddie_core.errors import InputError
from freddie_core.io.writing import save_table
from freddie_core.outputs import check_outputs
from freddie_core.physics.whereabouts import Intervals, stays_in
from freddie_core.regions import BOUNDARIES, Region
from freddie_core.reporting.findings import kept
from freddie_core.spelling import Flag, option


@api_call
def intervals(
    regions: Annotated[ListLike, Flag("A regions file, or any other list.")],
    *,
    region: Annotated[str, Flag("IMF (the solar wind, foreshock included), SK, MSh, MP or MSp.")],
    margin: Annotated[
        float, Field(ge=0, allow_inf_nan=False), Flag("Taken off each end of a stay.", metavar="MINUTES")
    ] = 5.0,
    min_length: Annotated[
        float, Field(ge=0, allow_inf_nan=False), Flag("The shortest kept, after the margin.", metavar="MINUTES")
    ] = 0.0,
    out: Annotated[
        PathLike | None,
        Flag(
            "The table: .csv, .parquet, or .xml for AMDA. Default: intervals.csv in the workspace.",
            workspace_file="intervals.csv",
        ),
    ] = None,
    options: ListOnlyOptions,
) -> Intervals:
    """List the stays in one region, clear of the crossings."""
    check_table_name(target := as_path(out, "out"))
    catalogue = listed(regions, options, options.boundary, "regions")
    catalogue.require_one_spacecraft()
    present = catalogue.planet.regions if catalogue.planet else tuple(Region)
    names = {plain_name(name): one for one in present for name in (one.name, catalogue.name_of(one))}
    if (wanted := names.get(plain_name(region))) is None:
        raise InputError(f"{option('region', region)}: choose from {', '.join(one.name for one in present)}")
    if wanted not in BOUNDARIES:
        catalogue.require_directions()
    check_outputs([target], files_among([regions]))
    result = stays_in(catalogue, wanted, margin, min_length)
    result.out = target and save_table(result.rows, target)
    return kept(result, "intervals", [catalogue], target)
