import os
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from freddie_core.api.arguments import ListLike, Lists, PathLike, as_many, as_path
from freddie_core.api.calls import api_call
from freddie_core.api.listed import ListOnlyOptions, check_table_name, files_among, listed, of_one_planet
from freddie_core.errors import InputError
from freddie_core.evaluation import comparison
from freddie_core.evaluation.comparison import ComparedList, Comparison
from freddie_core.io.writing import save_table
from freddie_core.outputs import check_outputs
from freddie_core.regions import Region
from freddie_core.reporting.findings import kept
from freddie_core.spelling import Flag


@api_call
def compare(
    a: Annotated[ListLike, Flag("The list to judge: a file, or a folder of its parts.")],
    b: Annotated[Lists, Flag("The list to judge it by, or several.", repeated=True)],
    *more: ListLike,
    worst: Annotated[int, Field(ge=0), Flag("How many disagreements to list.")] = 10,
    out: Annotated[PathLike | None, Flag("Write a row for each crossing: .csv, .parquet, or .xml for AMDA.")] = None,
    options: ListOnlyOptions,
) -> Comparison:
    """Pair the crossings of lists over the time that they both cover."""
    check_table_name(target := as_path(out, "out"))
    given = [a, *as_many(b), *more]
    lists = [listed(one, options, options.boundary, shared=True) for one in given]
    if len(lists) < 2:
        raise InputError(f"give a list to judge {lists[0].name} by")
    check_outputs([target], files_among(given))
    lists = [
        one if isinstance(source, str | os.PathLike) else replace(one, name=f"list {place}")
        for place, (source, one) in enumerate(zip(given, of_one_planet(lists), strict=True), 1)
    ]
    agreements, only = [], Region[options.boundary] if options.boundary else None
    for other in lists[1:]:
        try:
            agreements.append(comparison.compare(lists[0], other, worst, only))
        except InputError as error:
            raise InputError(f"{lists[0].name} and {other.name}: {error}") from error
    about = list(map(ComparedList.of, lists))
    result = Comparison(**dict(agreements[0]), others=agreements[1:], lists=about, catalogues=lists)
    result.out = target and save_table(result.all_rows(), target)
    return kept(result, "compare", lists, target)
