"""The fits of one or several lists: on a map, against the Sun's distance and local time, and their misfit."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from freddie_core.figures import COLOURS, LINE_STYLES, SizedFigure, drawing, frame_map, letter_panels, radii
from freddie_core.physics.boundaries import Sample
from freddie_core.physics.fit_result import FittedList
from freddie_core.physics.fitting import BoundaryFit, Residual, ends_of
from freddie_core.physics.shapes import STANDOFF, SUN_EXPONENT, CrossingsFit
from freddie_core.physics.surroundings import place_columns
from freddie_core.planet import Planet
from freddie_core.regions import Region
from freddie_core.result import Size

_Style = dict[str, Any]
_OF_BOUNDARIES = {Region.SK: COLOURS["SK"], Region.MP: "#0072B2"}  # the clouds overlap, so they differ in lightness too
_OF_LISTS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = {Region.SK: "o", Region.MP: "^"}
_PUBLISHED: _Style = {"color": "k", "ls": ":", "lw": 0.9}
_OUTLINE = np.linspace(0, 3, 600)  # radians from the nose
_LOCAL_TIMES = np.arange(0, 25, 2)
_MOST_AS_VECTORS = 2_000
_FEW = 200  # crossings, which are then drawn behind bins that hold only a part of them


def fit_figure(lists: Sequence[FittedList], planet: Planet, size: Size) -> SizedFigure:
    names = ["map", *([] if planet.flow else ["sun", "local time"]), "angle", *["groups"] * bool(lists[0].grouping)]
    if size == "one-column":
        mosaic, heights = [[name] for name in names], [1.8] + [1] * (len(names) - 1)
    else:
        top, bottom = names[:2], names[2:]
        widened = [[name for name in top for _ in bottom or "1"], [name for name in bottom for _ in top]]
        mosaic, heights = widened[: 1 + bool(bottom)], [1.35, 1][: 1 + bool(bottom)]
    aspect = sum(heights) * 0.38 + 0.2 if size == "one-column" else sum(heights) * 0.27 + 0.08
    with drawing(size, aspect, planet.name) as figure:
        panels = figure.subplot_mosaic(cast(Any, mosaic), height_ratios=heights)
        keys: list[Artist] = []
        for number, fitted in enumerate(lists):
            for boundary, sample in fitted.samples.items():
                if len(sample.rows):
                    colour = _OF_LISTS[number % len(_OF_LISTS)] if len(lists) > 1 else _OF_BOUNDARIES[boundary]
                    style: _Style = {"color": colour, "marker": _MARKERS[boundary], "ls": LINE_STYLES[boundary]}
                    _draw_boundary(panels, fitted, boundary, style, number, len(lists))
                    label = _label(fitted, boundary, named=len(lists) > 1)
                    keys.append(Line2D([], [], ms=4, mfc="none" if number else colour, lw=1, label=label, **style))
        drawn = {boundary for fitted in lists for boundary, sample in fitted.samples.items() if len(sample.rows)}
        keys += _draw_published(panels, planet, sorted(drawn))
        clouds = [sample.crossings.points(planet) for sample in lists[0].samples.values()]
        x, across = (np.concatenate([cloud[axis] for cloud in clouds]) for axis in (0, 1))
        frame_map(panels["map"], planet, x, across)
        _name_axes(panels, lists[0], planet)
        letter_panels(panels.values())
        figure.legend_below(keys)
    return figure


def _draw_boundary(
    panels: dict[str, Axes], fitted: FittedList, boundary: Region, style: _Style, number: int, lists: int
) -> None:
    sample, fit, colour = fitted.samples[boundary], fitted.fits[boundary], style["color"]
    planet, count = sample.planet, len(sample.rows)
    if not number:  # further clouds would hide it
        dot, points = float(np.clip(100 / np.sqrt(count + 1), 1, 12)), sample.crossings.points(planet)
        cloud: _Style = {"alpha": 0.35, "linewidths": 0, "rasterized": count > _MOST_AS_VECTORS}
        panels["map"].scatter(
            points.x, points.across, dot, colour if lists == 1 else "0.6", marker=style["marker"], **cloud
        )
    if not (fit.surface and (nose := fit.fitted(STANDOFF))):
        return
    line = {"color": colour if lists > 1 else "0.15", "ls": style["ls"], "lw": 1}
    panels["map"].plot(*fit.surface.outline(_OUTLINE).T, **line)
    marks: _Style = {"ms": 3, "lw": 0.8, "zorder": 3} | ({"ms": 4.5, "mfc": "none", "mew": 0.6} if number else {})

    def points_with_bars(name: str, at: np.ndarray, values: np.ndarray) -> None:
        """`values` is [n, 3]: each with the ends of its interval."""
        value, low, high = values.reshape(-1, 3).T
        bars = np.array([value - low, high - value]).clip(0)
        panels[name].errorbar(at, value, bars, fmt=style["marker"], color=colour, **marks)

    if not number and count < _FEW:
        _draw_crossings(panels, sample, fit, style)
    at, factors = _binned(fit.by_angle)
    points_with_bars("angle", at, 100 * (factors - 1))
    if not planet.flow:
        at, factors = _binned(fit.by_sun_distance)
        exponent = fit.fitted(SUN_EXPONENT)
        if len(at) < 2:  # too few orbits for bins
            at, factors = np.array([fit.sun_distance]), np.array([nose]) / nose.value
        expected = nose.value * at ** (exponent.value if exponent else 0)
        points_with_bars("sun", at * planet.orbit.semi_major_axis, expected[:, None] * factors)
        _draw_power_law(panels["sun"], sample, fit, line | {"color": colour})
        local_time = place_columns(planet, *sample.places[:2])["local_time_h"]
        at, factors = _binned(fit.residuals(local_time, _LOCAL_TIMES[:: 3 if count < _FEW else 1]))
        points_with_bars("local time", at, nose.value * factors)
        panels["local time"].axhline(nose.value, **(line | {"color": colour, "lw": 0.6}))
    groups, aside = enumerate(fitted.groups.get(boundary, ())), 0.15 * (number - (lists - 1) / 2)
    if known := [(at + aside, *group.size.standoff) for at, group in groups if group.size]:
        points_with_bars("groups", np.array(known)[:, 0], 100 * (np.array(known)[:, 1:] / nose.value - 1))


def _draw_crossings(panels: dict[str, Axes], sample: Sample, fit: BoundaryFit, style: _Style) -> None:
    planet, points = sample.planet, sample.crossings.points(sample.planet)
    assert fit.best is not None
    fitted = CrossingsFit(fit.objective.mean, points)
    factor, places = np.exp(fitted.outside_by(fit.best)), place_columns(planet, *sample.crossings[:2])
    clouds = {
        "angle": (points.angle, 100 * (factor - 1)),
        "sun": (places["sun_distance_au"], factor * np.exp(fitted.log_standoff(fit.best))),
        "local time": (places["local_time_h"], factor * np.exp(fit.best[STANDOFF])),
    }
    for name in clouds.keys() & panels.keys():
        panels[name].scatter(*clouds[name], 4, style["color"], marker=style["marker"], alpha=0.3, linewidths=0)


def _binned(residuals: Sequence[Residual]) -> tuple[np.ndarray, np.ndarray]:
    factors = np.exp([(one.value, *one.interval) for one in residuals]).reshape(-1, 3)
    return np.array([one.at for one in residuals]), factors


def _draw_power_law(axes: Axes, sample: Sample, fit: BoundaryFit, line: _Style) -> None:
    """With a band of chance and the form's error. A withheld exponent gets no line, which would claim no trend."""
    if fit.best is None or fit.draws is None or SUN_EXPONENT not in fit.by_chance:
        return
    distances = sample.crossings.points(sample.planet).sun_distance
    reach = np.linspace(distances.min(), distances.max())
    best, drawn = (
        values[..., STANDOFF, None] + values[..., SUN_EXPONENT, None] * np.log(reach)
        for values in (fit.best, fit.draws)
    )
    low, high = ends_of(drawn - best)
    form, au = fit.form_margin(STANDOFF), reach * sample.planet.orbit.semi_major_axis
    band = np.exp(best - np.hypot(low, form)), np.exp(best + np.hypot(high, form))
    axes.fill_between(au, *band, color=line["color"], alpha=0.15, lw=0)
    axes.plot(au, np.exp(best), **line)


def _draw_published(panels: dict[str, Axes], planet: Planet, boundaries: Sequence[Region]) -> list[Artist]:
    """The planet's mean boundaries, which know nothing of the distance from the Sun."""
    for boundary in boundaries:
        panels["map"].plot(*planet.boundary(boundary).outline(_OUTLINE).T, **_PUBLISHED)
        for name in {"sun", "local time"} & panels.keys():
            panels[name].axhline(planet.boundary(boundary).standoff, **_PUBLISHED)
    sources = dict.fromkeys(planet.boundary(boundary).source or "mean boundary" for boundary in boundaries)
    return [Line2D([], [], label="; ".join(sources), **_PUBLISHED)] if boundaries else []


def _label(fitted: FittedList, boundary: Region, named: bool) -> str:
    sample, fit = fitted.samples[boundary], fitted.fits[boundary]
    name = fitted.catalogue.title.replace("$", r"\$").lstrip("_")
    label = f"{name}, " * named + f"{sample.planet.name_of(boundary)} ({len(sample.rows):,})"
    nose, exponent = fit.fitted(STANDOFF), fit.fitted(SUN_EXPONENT)
    values = f"{nose.value:.2f} {radii(sample.planet)}" if nose else "no fit"
    if exponent:
        values += f", exponent {exponent.value:.2f} ± {(exponent.high - exponent.low) / 2:.2f}"
    held = ", shape not fitted" * bool(nose and len(fit.withheld.keys() - {"sun_exponent"}))
    return f"{label}:{chr(10) if named else ' '}{values}{held}"


def _name_axes(panels: dict[str, Axes], first: FittedList, planet: Planet) -> None:
    standoff = f"stand-off ({radii(planet)})"
    panels["angle"].axhline(0, color="0.5", lw=0.6, zorder=0)
    panels["angle"].set(xlabel="angle from the nose (degrees)", ylabel="residual (%)", xlim=(0, None))
    if not planet.flow:
        panels["sun"].set(xlabel="distance from the Sun (AU)", ylabel=standoff)
        panels["sun"].locator_params(axis="x", nbins=5)
        panels["sun"].ticklabel_format(useOffset=False)
        panels["local time"].set(xlabel="local time (h)", ylabel=standoff, xlim=(0, 24), xticks=range(0, 25, 6))
    if first.grouping:
        names = [name.partition(" (")[0] for name in first.grouping.names]
        turned: _Style = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 16 else {}
        panels["groups"].set_xticks(range(len(names)), names, parse_math=False, **turned)
        panels["groups"].set_xlabel(first.grouping.column, parse_math=False)
        panels["groups"].axhline(0, color="0.5", lw=0.6, zorder=0)
        panels["groups"].set(ylabel="against the whole (%)", xlim=(-0.5, len(names) - 0.5))
