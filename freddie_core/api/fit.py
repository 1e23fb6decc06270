from contextlib import nullcontext
from dataclasses import replace
from itertools import takewhile
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field

from freddie_core.api.arguments import Lists, Measurements, PathLike, as_many, as_path
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.api.listed import Boundary, files_among, listed, measured, of_one_planet
from freddie_core.catalogue import Catalogue
from freddie_core.contracts.layouts import plain_name
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_catalogue
from freddie_core.io.writing import listed_table, position_columns
from freddie_core.orbits import orbits_of
from freddie_core.outputs import check_outputs
from freddie_core.physics.boundaries import EdgeName, Grouping, Method, Track, samples
from freddie_core.physics.describing import described
from freddie_core.physics.fit_result import Fit, FittedList
from freddie_core.physics.surroundings import place_columns, times_and_positions
from freddie_core.planet import Planet
from freddie_core.read_options import ReadOptions
from freddie_core.reporting.findings import kept
from freddie_core.result import FIGURE_ENDINGS, TABLE_ENDINGS, Size, check_export
from freddie_core.spelling import Flag, option


@api_call
def fit(
    crossings: Annotated[Lists, Flag("A catalogue, a regions file, or any other list.", metavar="LIST")],
    paths: Annotated[
        Measurements | None, Flag("Further lists for the same figure, then the measurements.", repeated=True)
    ] = None,
    *,
    by: Annotated[
        str | None, Flag("Also fit groups: by a column of the list or of `describe`.", metavar="COLUMN[:EDGES]")
    ] = None,
    method: Annotated[
        Method | None, Flag("Fit the crossings, or inside against outside. Default: sides, given measurements.")
    ] = None,
    edge: Annotated[EdgeName, Flag("Which point of each crossing.")] = "middle",
    min_confidence: Annotated[
        float | None, Field(ge=0, le=1), Flag("Leave out crossings below it. Default: none.")
    ] = None,
    out: Annotated[
        PathLike | None,
        Flag(
            "The picture (.png, .pdf, .svg) or the table (.csv, .tex). Default: plots/fit.png in the workspace.",
            workspace_file="plots/fit.png",
        ),
    ] = None,
    size: Annotated[Size, Flag("The picture's.")] = "two-column",
    boundary: Boundary = None,
    options: ReadOptions,
) -> Fit:
    """Fit each boundary's stand-off, shape and dependence on the distance from the Sun.

    With measurements, the fit is of inside against outside over all their time, which the track does not bias.
    Without, it is to the list's crossings. `by` is like `"local_time_h:0,12,24"`. The result has a `.table` and a
    `.figure`.
    """
    if target := as_path(out, "out"):
        check_export(target)
    further = list(takewhile(lambda path: _is_a_list(path, options), as_many(paths)))
    sources, given = [*as_many(crossings), *further], as_many(paths)[len(further) :]
    if method == "sides" and min_confidence is not None:
        raise InputError(f"{option('min_confidence')} picks crossings, but this fit is of inside against outside")
    # A prediction's regions tell its gaps; its crossings have the columns that pick and group rows.
    whole, shared = given and not by and min_confidence is None, bool(given) or len(sources) > 1
    lists = [listed(source, options, boundary, "regions" if whole else "crossings", shared) for source in sources]
    lists = of_one_planet(lists)
    if not lists:
        raise InputError("give a list to fit")
    if len({one.title for one in lists}) < len(lists):
        lists = [replace(one, name=f"{one.name} ({place})") for place, one in enumerate(lists, 1)]
    check_outputs([target], files_among(sources), measurements=files_among(given))
    for one in lists:
        _check(one, bool(given), method, edge, min_confidence)
    with progress_bars() as progress, measured(given, options, lists, progress) if given else nullcontext() as found:
        track, flown = (Track(found[0], orbits_of(found[0])), found[1]) if found else (None, lists)
        planet = track.recording.planet if track else lists[0].planet
        assert planet is not None
        if track and not track.recording.has_position:
            raise InputError("the measurements have no position, which a fit needs; give the position's files too")
        groupings = _groupings(by, flown, planet, track) if by else [None] * len(flown)
        fitted = [
            _fitted(one, planet, track, grouping, method, edge, min_confidence)
            for one, grouping in zip(flown, groupings, strict=True)
        ]
    result = Fit.of_lists(fitted, planet, edge, min_confidence, size)
    if target and target.suffix.lower() in FIGURE_ENDINGS:
        result.save(target)
    elif target and target.suffix.lower() in TABLE_ENDINGS:
        result.export(target)
        result.out = target.resolve()
    return kept(result, "fit", lists, target)


def _is_a_list(given: object, options: ReadOptions) -> bool:
    """Only one that names its boundaries or regions, since any table of times would pass for the others."""
    try:
        return any(read_catalogue(path, None, options.date_order).crossings for path in files_among([given]))
    except InputError:
        return False


def _check(catalogue: Catalogue, has_track: bool, method: Method | None, edge: EdgeName, least: float | None) -> None:
    """Before the measurements are read."""
    name = catalogue.name
    if not catalogue.crossings:
        raise InputError(f"{name}: holds no crossing")
    if least is not None and all(crossing.confidence is None for crossing in catalogue.listed):
        raise InputError(f"{name}: has no confidence for {option('min_confidence')} to go by")
    if method == "sides":
        catalogue.require_directions()
    if has_track:
        return
    if method == "sides" or catalogue.format == "regions":
        raise InputError(f"{name}: a fit of inside against outside needs the measurements too, for the track")
    if not catalogue.planet:
        raise InputError(
            f"{name}: names no planet; give {option('planet')}, and the measurements if it has no positions"
        )
    positions = times_and_positions(catalogue.listed)[1]
    if np.isnan(positions[:, 1]).all():
        titles = ", ".join(position_columns(catalogue.planet))
        raise InputError(f"{name}: has no positions ({titles}), which a fit needs; give measurements that have them")
    if edge != "middle" and np.isnan(positions[:, 0]).all():
        raise InputError(f"{name}: has positions only at the middles; for {option('edge', edge)} give the measurements")


def _fitted(
    catalogue: Catalogue,
    planet: Planet,
    track: Track | None,
    by: tuple[Grouping, pl.Series] | None,
    method: Method | None,
    edge: EdgeName,
    least: float | None,
) -> FittedList:
    method = method or ("sides" if track and least is None and catalogue.has_directions else "crossings")
    found = samples(catalogue, planet, method, edge, least or 0, track)
    if track and any(s.left_out.no_position for s in found.values()) and not any(len(s.rows) for s in found.values()):
        raise InputError(f"{catalogue.name}: none of its crossings lies in the measurements")
    return FittedList.of(catalogue, method, found, by)


def _groupings(
    by: str, lists: list[Catalogue], planet: Planet, track: Track | None
) -> list[tuple[Grouping, pl.Series]]:
    """All lists have the groups of the first."""
    name, _, written = (by, "", "") if ":" not in by or by in listed_table(lists[0]).columns else by.rpartition(":")
    try:
        edges = [float(edge) for edge in written.split(",") if written]
    except ValueError:
        raise InputError(f"{option('by', by)}: write the edges as numbers with commas, like {name}:0,12,24") from None
    columns = [_column(name, catalogue, planet, track) for catalogue in lists]
    grouping = Grouping.of(columns[0].name, edges, columns[0])
    return [(grouping, column) for column in columns]


def _column(name: str, catalogue: Catalogue, planet: Planet, track: Track | None) -> pl.Series:
    """One of the list's own, one that follows from time and position, or else one of `describe`."""
    own = listed_table(catalogue)
    time, position = times_and_positions(catalogue.listed, track and track.recording)
    places = pl.DataFrame(place_columns(planet, time[:, 1], position[:, 1]), nan_to_null=True)
    table = own.with_columns(column for column in places if column.name not in own.columns)
    if track and plain_name(name) not in map(plain_name, table.columns):
        table = described(catalogue, track.recording)
    titles = sorted((title for title in table.columns if plain_name(title) == plain_name(name)), key=name.__ne__)
    if not titles:
        more = "" if track else "; with the measurements, those of `describe` serve too"
        raise InputError(f"{option('by', name)}: {catalogue.name} has only {', '.join(table.columns)}{more}")
    if not table[titles[0]].count():
        raise InputError(f"{option('by', name)}: that column is empty in {catalogue.name}")
    return table[titles[0]]
