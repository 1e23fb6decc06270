from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from freddie_core.api.arguments import (
    DecoderName,
    Labels,
    ListLike,
    Measurements,
    ModelName,
    Names,
    PathLike,
    StoreFile,
    Time,
    as_list,
    as_many,
    as_model_name,
    as_names,
    as_path,
    as_time_text,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.catalogue import Catalogue
from freddie_core.clock import iso
from freddie_core.contracts.progress import Progress
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_catalogue, read_catalogues
from freddie_core.io.reading import read_recording
from freddie_core.io.times import parse_time
from freddie_core.model.model_file import ModelChoice
from freddie_core.model.prediction import Prediction
from freddie_core.orbits import orbits_of
from freddie_core.outputs import check_outputs
from freddie_core.physics.describing import NormalName
from freddie_core.planet import Planet
from freddie_core.preparing import open_store
from freddie_core.read_options import ReadOptions
from freddie_core.reporting.scene import DEFAULT_PANELS, PANELS, CrossingRequest, SpanRequest, Stage
from freddie_core.result import FIGURE_ENDINGS, Size, check_export, simulated
from freddie_core.spelling import Flag, option


@api_call
def plot(
    paths: Annotated[
        Measurements | None, Flag("Measurement files. Without any, a store is used.", repeated=True)
    ] = None,
    *,
    orbit: Annotated[
        int | None,
        Field(ge=1),
        Flag("Its place in the input, from 1. Default: the first long one, or all if none is whole."),
    ] = None,
    start: Annotated[Time | None, Flag("A UTC time. Default: the start of its orbit.")] = None,
    stop: Annotated[Time | None, Flag("A UTC time. Default: the end of its orbit.")] = None,
    overview: Annotated[bool, Flag("Draw many orbits side by side: all, or those from --start to --stop.")] = False,
    crossing: Annotated[int | Time | None, Flag("Its number in time order, from 1, or a UTC time near it.")] = None,
    around: Annotated[
        float | None, Field(ge=0, allow_inf_nan=False), Flag("Shown on either side of the crossing.", metavar="MINUTES")
    ] = None,
    catalogue: Annotated[ListLike | None, Flag("Count and shade this list's crossings, not the model's.")] = None,
    labels: Labels = None,
    out: Annotated[PathLike | None, Flag(".png, .pdf or .svg. Default: under plots/ in the workspace.")] = None,
    size: Annotated[Size, Flag("A column is 3.4 inches, and two are 7.")] = "screen",
    panels: Annotated[
        Names | None, Flag("With commas: field, lmn, magnitude, plasma, regions, probability, map.")
    ] = None,
    scale: Annotated[Literal["linear", "log"] | None, Flag("Of |B|. Default: linear for a crossing, else log.")] = None,
    normal: Annotated[NormalName, Flag("For the lmn panel.")] = "model",
    data: StoreFile = None,
    model: ModelName = None,
    decoder: DecoderName = None,
    options: ReadOptions,
    ax: Any = None,
) -> Any:
    """Draw an orbit, a crossing or a time range, with predicted and listed regions.

    `paths` may also be the result of `predict`. `crossing` is a number from 1 or a time near it, among the model's
    crossings or those of `catalogue`. Gives a matplotlib figure, and writes it only if `out` is given. With `ax`, it
    draws there and gives that back: one Axes gets |B|, and several get a panel each.
    """
    from freddie_core.reporting.panels import draw_on, draw_overview, overview_figure, scene_figure

    picture, places, asked = as_path(out, "out"), [] if ax is None else np.ravel(ax).tolist(), _panels(panels)
    if picture and places:
        raise InputError(f"give either {option('out')}, or {option('ax')} and save its figure yourself")
    if picture:
        check_export(picture, FIGURE_ENDINGS)
    if overview and any(other is not None for other in (orbit, crossing, panels, labels)):
        raise InputError(f"{option('overview', True)} shows one catalogue, over all orbits or a time range")
    wanted = _request(orbit, start, stop, crossing, around, options.date_order)
    check_outputs([picture], [*as_many(labels), catalogue, data, model], measurements=as_many(paths))

    with progress_bars() as progress, _staged(paths, data, model, catalogue, options, progress) as stage:
        stage = replace(stage, decoder=decoder, predicted=None) if decoder else stage
        if overview and isinstance(wanted, SpanRequest):
            orbits, found = stage.overview(wanted)
            if places:
                places[0].legend(handles=draw_overview(places[0], found, orbits))
                return ax
            figure = overview_figure(found, orbits, size, _title(stage, f"{len(orbits):,} orbits", found, size))
        else:
            shown = asked or (("magnitude",) if len(places) == 1 else DEFAULT_PANELS[size])
            span, picked = stage.choose(wanted)
            scene = stage.scene(span, _lists(labels, stage.planet, options), "probability" in shown)
            scene = replace(scene, logarithmic=scale == "log" if scale else picked is None)
            scene = stage.with_normal(scene, picked, normal) if "lmn" in shown else scene
            drawn = scene.drawable(shown, asked_for=bool(asked))
            if places:
                if len(drawn) < len(places) or (asked and len(drawn) > len(places)):
                    raise InputError(f"{option('ax')} has {len(places)} axes for the panels {', '.join(drawn)}")
                draw_on(scene, dict(zip(drawn, places, strict=False)))
                return ax
            place = f"orbit {stage.orbits.index(span) + 1} of {len(stage.orbits)}, " if span in stage.orbits else ""
            times = place * (len(stage.orbits) > 1) + " to ".join(map(iso, scene.span))
            title = _title(stage, times, scene.strips.get("predicted"), size)
            figure = scene_figure(scene, drawn, size, title)
    if picture:
        figure.save(picture)
    return figure


@contextmanager
def _staged(
    paths: Any,
    data: PathLike | None,
    model: PathLike | None,
    catalogue: ListLike | None,
    options: ReadOptions,
    progress: Progress,
) -> Iterator[Stage]:
    """A prediction's measurements, those that are given, or a store's."""
    given = as_many(paths)
    if given and data is not None:
        raise InputError(f"give either measurements or {option('data')}")
    if paths is not None and not given:
        raise InputError("the list of measurements is empty")
    own = None if catalogue is None else _as_catalogue(catalogue, None, options)
    if own and own.planet and not options.planet:
        options = options.for_planet(own.planet.name)

    with ExitStack() as opened:
        if isinstance(paths, Prediction):
            if model is not None:
                raise InputError(f"a prediction is drawn with its own model; {option('model')} goes with measurements")
            used, recording = opened.enter_context(paths.model_and_recording())
            orbits = orbits_of(recording)
            stage = Stage(recording=recording, orbits=orbits, load_model=lambda: used, predicted=paths.catalogue)
            stage = replace(stage, decoder=paths.origin.decoder if paths.origin else None)
        else:
            choice = ModelChoice(as_model_name(model), options.planet, "cpu")
            load = cache(lambda: choice.load(stage.planet))
            if given:
                recording = opened.enter_context(read_recording(given, options, progress, fit_tick=True))
                stage = Stage(recording=recording, orbits=orbits_of(recording), load_model=load)
            else:
                store = open_store(as_path(data, "data"), progress, options.planet)
                orbits, made_up = [(orbit.start, orbit.stop) for orbit in store.orbits], store.contents.simulated
                stage = Stage(recording=store.recording(), orbits=orbits, load_model=load, simulated=made_up)
                stage = replace(stage, labels=store.catalogue())
        yield replace(stage, catalogue=own and own.at(stage.planet), progress=progress)


def _as_catalogue(listed: ListLike, planet: Planet | None, options: ReadOptions) -> Catalogue:
    if isinstance(listed, Prediction):
        return listed.catalogue
    return read_catalogue(as_list(listed), planet, options.date_order)


def _lists(labels: Labels, planet: Planet, options: ReadOptions) -> list[Catalogue]:
    return read_catalogues([as_list(one, "regions") for one in as_many(labels)], planet, options.date_order)


def _title(stage: Stage, what: str, found: Catalogue | None, size: Size) -> str:
    """A journal's figure has its caption."""
    if size != "screen":
        return simulated(stage.simulated).strip()
    by_model = f", model {found.model}" if found and found.model else ""
    return f"{stage.planet.title}, {what}{simulated(stage.simulated)}{by_model}"


def _request(
    orbit: int | None,
    start: Time | None,
    stop: Time | None,
    crossing: Any,
    around: float | None,
    date_order: str | None,
) -> SpanRequest | CrossingRequest:
    def seconds(time: Time | None) -> int | None:
        return None if time is None else parse_time(as_time_text(time), date_order)

    if crossing is None:
        if around is not None:
            raise InputError(f"{option('around')} needs a {option('crossing')}")
        if orbit is not None and (start is not None or stop is not None):
            raise InputError(f"give either {option('orbit')}, or {option('start')} and {option('stop')}")
        return SpanRequest(orbit, seconds(start), seconds(stop))
    if any(other is not None for other in (orbit, start, stop)):
        raise InputError(
            f"give either {option('crossing')}, or {option('orbit')}, or {option('start')} and {option('stop')}"
        )
    if re.fullmatch(r"-?\d{1,9}", str(crossing)):
        return CrossingRequest(number=int(crossing), minutes=around)
    return CrossingRequest(time=seconds(crossing), minutes=around)


def _panels(panels: Names | None) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.lower() for name in as_names(panels)))
    if unknown := [name for name in names if name not in PANELS]:
        raise InputError(f"{option('panels', unknown[0])}: choose from {', '.join(PANELS)}")
    return names
