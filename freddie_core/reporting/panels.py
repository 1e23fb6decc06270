"""Figures of measurements: panels that share a time axis with a map beside them, and an overview of many orbits."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import dates, rcParams, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

from freddie_core import workspace
from freddie_core.catalogue import Catalogue
from freddie_core.clock import DAY, iso
from freddie_core.contracts.series import FIELD, POSITION, norm
from freddie_core.figures import (
    LINE_STYLES,
    WIDTHS,
    SizedFigure,
    frame_map,
    letter_panels,
    radii,
    region_colour,
    save_figure,
    style,
)
from freddie_core.physics.field_statistics import boundary_axes
from freddie_core.planet import Planet
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, runs
from freddie_core.reporting.scene import MAP, OrbitTimes, Scene
from freddie_core.result import Size

_COMPONENT_COLOURS = ("#0072B2", "#E69F00", "#222222")  # they differ in lightness too, for print in grey
_LINE = 0.6  # points
_MOST_PASSAGE_LINES = 24  # more would hide the field, so then only the strip marks them
# In inches of a printed figure.
_HEIGHTS = {"field": 1.1, "lmn": 1.1, "magnitude": 0.9, "density": 0.7, "speed": 0.7, "probability": 0.6, MAP: 2.8}
_STRIP, _AXIS_AND_LEGEND = 0.2, 1.2
_INCHES_A_TICK = {"screen": 0.9, "one-column": 0.45, "two-column": 0.6}
_TIME_STEPS = [
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30)),
    *(3_600 * hours for hours in (1, 2, 3, 6, 12)),
    *(DAY * days for days in (1, 2, 5, 10, 30, 100, 365)),
]


class MeasurementFigure(SizedFigure):
    """From `start` to `stop`, in UTC. `path` is where it was last saved."""

    path: Path | None = None

    def __init__(self, size: Size, height: float, planet: Planet, span: Sequence[float], title: str) -> None:
        super().__init__(size, height * (1.7 if size == "screen" else 1))
        self.start, self.stop = map(iso, span)
        self.set_label(planet.title)
        if title:
            self.suptitle(title, parse_math=False)

    def save(self, path: Path | None = None) -> None:
        """Without a path, under plots/ in the workspace."""
        self.path = save_figure(self, path or workspace.home() / "plots" / f"{self.start.replace(':', '')}.png")

    def to_dict(self) -> dict[str, str | None]:
        return {"plot": None if self.path is None else str(self.path), "start": self.start, "stop": self.stop}


def scene_figure(scene: Scene, panels: Sequence[str], size: Size, title: str) -> MeasurementFigure:
    """The map stands beside the other panels, or under them in one column."""
    stacked = [name for name in panels if name != MAP]
    heights = [_HEIGHTS.get(name, _STRIP * len(scene.strips)) for name in stacked]
    has_map, stack = MAP in panels, sum(heights) + _AXIS_AND_LEGEND
    beside = has_map and bool(stacked) and size != "one-column"
    height = stack + _HEIGHTS[MAP] * (has_map and not beside) if stacked else 1.1 * min(WIDTHS[size], 5)
    with style(size):
        figure = MeasurementFigure(size, max(height, _HEIGHTS[MAP] * beside), scene.planet, scene.span, title)
        left: Figure | SubFigure = figure
        right = left
        if beside:
            grid = figure.add_gridspec(1, 2, width_ratios=(2.2 if size == "two-column" else 2.8, 1))
        elif has_map and stacked:
            grid = figure.add_gridspec(2, 1, height_ratios=(stack - 0.3, _HEIGHTS[MAP]))
        if has_map and stacked:
            left, right = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        places: dict[str, Axes] = {}
        if stacked:
            column = left.subplots(len(stacked), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
            places |= zip(stacked, column, strict=True)
        if has_map:
            places[MAP] = right.subplots()
        keys = draw_scene(scene, places)
        if stacked:
            width = WIDTHS[size] * (0.7 if beside else 1) - 1
            _label_time_axis(column[-1], scene, int(width / _INCHES_A_TICK[size]))
            left.align_ylabels(column)
        letter_panels(places.values() if len(places) > 1 else [])
        if keys:
            figure.legend_below(keys)
    return figure


def draw_on(scene: Scene, places: Mapping[str, Axes]) -> None:
    """On a caller's axes. Times are matplotlib's dates, so that the caller can add to them."""
    keys = draw_scene(scene, places)
    for name, axes in places.items():
        if name != MAP:
            axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    if keys:
        next(iter(places.values())).legend(handles=keys, fontsize="small")


def draw_scene(scene: Scene, places: Mapping[str, Axes]) -> list[Artist]:
    """Gives the keys for a legend, each once."""
    keys = [key for name, axes in places.items() for key in _PANELS[name](axes, scene)]
    timed = [axes for name, axes in places.items() if name != MAP]
    for axes in timed:
        axes.set_xlim(*_days(scene.span))
    keys += _edge_intervals(timed[0], scene) if timed else []
    regions = [_region_key(scene.planet, region) for region in (*scene.planet.regions, UNKNOWN)]
    by_label = {key.get_label(): key for key in keys}
    return [by_label.pop(key.get_label()) for key in regions if key.get_label() in by_label] + list(by_label.values())


def _days(seconds: ArrayLike) -> np.ndarray:
    return dates.date2num(np.rint(1e3 * np.asarray(seconds, float)).astype("datetime64[ms]"))


def _region_key(planet: Planet, region: int) -> Artist:
    return Patch(color=region_colour(region), label="gap" if region == UNKNOWN else planet.name_of(Region(region)))


def _field(axes: Axes, scene: Scene) -> list[Artist]:
    axes.set_ylabel(f"$B_{{{scene.planet.frame}}}$ (nT)")
    return _components(axes, scene, scene.stretch.values[:, FIELD], "xyz")


def _boundary_normal(axes: Axes, scene: Scene) -> list[Artist]:
    assert scene.normal is not None
    axes.set_ylabel(f"$B_{{LMN}}$ (nT)\n{scene.normal_name}")
    return _components(axes, scene, scene.stretch.values[:, FIELD] @ boundary_axes(scene.normal).T, "LMN")


def _components(axes: Axes, scene: Scene, field: np.ndarray, names: str) -> list[Artist]:
    axes.axhline(0, color="#BBBBBB", linewidth=0.4)
    for place, (name, component, colour) in enumerate(zip(names, field.T, _COMPONENT_COLOURS, strict=True)):
        axes.plot(_days(scene.times), component, color=colour, linewidth=_LINE, label=f"$B_{name}$")
        # Beside the panel, where it hides nothing.
        beside = (1, 0.62 - 0.22 * place), (4, 0), "axes fraction", "offset points"
        axes.annotate(f"$B_{name}$", *beside, color=colour, va="center", weight="bold")
    _divide_linearly(axes)
    return _mark_crossings(axes, scene)


def _magnitude(axes: Axes, scene: Scene) -> list[Artist]:
    return _curve(axes, scene, norm(scene.stretch.values[:, FIELD]), "|B| (nT)", scene.logarithmic)


def _density(axes: Axes, scene: Scene) -> list[Artist]:
    return _curve(axes, scene, scene.channel("density"), "ion density\n(cm$^{-3}$)", logarithmic=True)


def _speed(axes: Axes, scene: Scene) -> list[Artist]:
    return _curve(axes, scene, scene.channel("speed"), "ion speed\n(km/s)", logarithmic=False)


def _curve(axes: Axes, scene: Scene, values: np.ndarray, label: str, logarithmic: bool) -> list[Artist]:
    axes.plot(_days(scene.times), values, color="black", linewidth=_LINE)
    axes.set_ylabel(label)
    if logarithmic and (values > 0).any():
        _divide_logarithmically(axes)
    else:
        axes.set_ylim(bottom=0)
        _divide_linearly(axes)
    return _mark_crossings(axes, scene)


def _divide_linearly(axes: Axes) -> None:
    """matplotlib would leave a low panel with two ticks."""
    axes.yaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.yaxis.set_minor_locator(ticker.AutoMinorLocator(2))


def _divide_logarithmically(axes: Axes) -> None:
    axes.set_yscale("log", nonpositive="mask")
    low, high = axes.get_ylim()
    steps = (1,) if high > 100 * low else (1, 3) if high > 20 * low else (1, 2, 5) if high > 5 * low else None
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=steps, numticks=10) if steps else ticker.MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())


def _mark_crossings(axes: Axes, scene: Scene) -> list[Artist]:
    """Shades each crossing of the first strip, with a line at each of its passages."""
    crossings = scene.crossings_of(scene.catalogue)
    for crossing in crossings:
        colour = region_colour(crossing.boundary)
        axes.axvspan(*_days([crossing.start, crossing.stop]), color=colour, alpha=0.25, linewidth=0.8, zorder=0)
    keys = [_region_key(scene.planet, crossing.boundary) for crossing in crossings]
    if 0 < len(passages := scene.passages_of(scene.catalogue)) <= _MOST_PASSAGE_LINES:
        across = axes.get_xaxis_transform()
        axes.vlines(_days([p.start for p in passages]), 0, 1, "#555555", ":", lw=0.5, transform=across, zorder=1)
        keys.append(_passage_key())
    return keys


def _passage_key() -> Artist:
    return Line2D([], [], color="k", marker="|", linestyle="", markersize=7, markeredgewidth=0.7, label="passage")


def _strips(axes: Axes, scene: Scene) -> list[Artist]:
    keys: list[Artist] = []
    for row, catalogue in enumerate(scene.strips.values()):
        stays, crossings = scene.stays_of(catalogue), scene.crossings_of(catalogue)
        spans = [(first, last - first) for first, last in _days([stay[:2] for stay in stays]).reshape(-1, 2)]
        axes.broken_barh(spans, (row - 0.42, 0.84), facecolors=[region_colour(stay.region) for stay in stays])
        # So that a crossing of a few seconds still shows.
        colours = [region_colour(crossing.boundary) for crossing in crossings]
        axes.vlines(_days([crossing.middle for crossing in crossings]), row - 0.42, row + 0.42, colours, linewidth=1.2)
        regions = {stay.region for stay in stays} | {crossing.boundary for crossing in crossings}
        keys += [_region_key(scene.planet, region) for region in regions]
        if passages := scene.passages_of(catalogue):
            axes.vlines(_days([passage.start for passage in passages]), row - 0.42, row, "k", linewidth=0.5)
            keys.append(_passage_key())
    axes.set_yticks(range(len(scene.strips)), list(scene.strips), parse_math=False)
    axes.set_ylim(len(scene.strips) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return keys


def _probability(axes: Axes, scene: Scene) -> list[Artist]:
    assert scene.probabilities is not None
    for region in scene.planet.regions:
        axes.plot(_days(scene.times), scene.probabilities[:, region], color=region_colour(region), linewidth=1)
    axes.set(ylabel="probability", ylim=(-0.03, 1.03), yticks=(0, 0.5, 1))
    return [_region_key(scene.planet, region) for region in scene.planet.regions]


def _map(axes: Axes, scene: Scene) -> list[Artist]:
    """Along and from the axis that the mean boundaries are symmetric about."""
    planet, keys = scene.planet, list[Artist]()
    track = planet.cylindrical(scene.times, scene.stretch.values[:, POSITION].astype(np.float64))
    if scene.orbit is not None:
        axes.plot(*scene.orbit.T, color="#AAAAAA", linewidth=0.6, zorder=1)
    for start, stop, region in zip(*runs(scene.catalogue.region_at(scene.times).clip(UNKNOWN)), strict=True):
        crossing = region in BOUNDARIES
        width, cap = (3.5, "round") if crossing else (1 if region == UNKNOWN else 2, "butt")
        part = track[start : stop + 1]
        axes.plot(*part.T, color=region_colour(region), linewidth=width, solid_capstyle=cap, zorder=3 + crossing)
        keys += [] if region == UNKNOWN else [_region_key(planet, region)]
    for boundary in planet.boundaries:
        label = f"mean {planet.name_of(boundary)}"
        keys += axes.plot(*planet.outline(boundary).T, LINE_STYLES[boundary], color="k", linewidth=0.8, label=label)
    whole = track if scene.orbit is None else np.concatenate([scene.orbit, track])
    if len(known := whole[np.isfinite(whole).all(1)][: len(track if scene.orbit is None else scene.orbit)]) > 100:
        tail, head = known[len(known) // 4], known[len(known) // 4 + len(known) // 100]
        axes.annotate("", head, tail, arrowprops={"arrowstyle": "-|>", "color": "k", "linewidth": 0}, zorder=5)
    frame_map(axes, planet, *whole.T)
    return keys


_PANELS: Mapping[str, Callable[[Axes, Scene], list[Artist]]] = {
    "field": _field,
    "lmn": _boundary_normal,
    "magnitude": _magnitude,
    "density": _density,
    "speed": _speed,
    "regions": _strips,
    "probability": _probability,
    MAP: _map,
}
"""Each gives its keys for the legend."""


def _edge_intervals(axes: Axes, scene: Scene) -> list[Artist]:
    """Above the panel, the starts' over the stops', since the two may overlap."""
    (first, last), keys = scene.span, list[Artist]()
    for crossing in scene.crossings_of(scene.catalogue):
        edges = (crossing.start, crossing.start_interval, 7), (crossing.stop, crossing.stop_interval, 3)
        for time, interval, points in edges:
            if interval and first <= time <= last:
                raised = axes.get_xaxis_transform() + ScaledTranslation(0, points / 72, axes.figure.dpi_scale_trans)
                days = _days(np.clip([interval[0], time, interval[1]], first, last))
                (bar,) = axes.plot(days, [1] * 3, "k-o", transform=raised, clip_on=False, scaley=False)
                bar.set(markevery=[1], markersize=2, linewidth=0.8, label="edge, 80 % interval")
                keys.append(bar)
    return keys


def _label_time_axis(axes: Axes, scene: Scene, most_ticks: int) -> None:
    """The time, and under it the position if there is one."""
    (first, last), planet = scene.span, scene.planet
    step = next((step for step in _TIME_STEPS if last - first <= step * most_ticks), _TIME_STEPS[-1])
    times = np.arange(-(-first // step) * step, last + 1e-3, step)
    stamps = [iso(int(time)) for time in times] or [iso(int(first))]
    days = [stamp[5:10] * (not at or stamp[:10] != stamps[at - 1][:10]) for at, stamp in enumerate(stamps)]
    one_day = stamps[0][:10] == stamps[-1][:10]
    rows = {"UTC": [stamp[11 : 16 if step >= 60 else 19] for stamp in stamps]} if step < DAY or one_day else {}
    rows |= {} if one_day else {stamps[0][:4]: days}
    captions = [stamps[0][:10]] * one_day
    position = scene.stretch.values[np.searchsorted(scene.times, times, "right") - 1, POSITION] / planet.radius
    if np.isfinite(position).any():
        rows |= {name: list(map(_number, axis)) for name, axis in zip("xyz", position.T, strict=True)}
        captions.append(f"position in {planet.frame} ({radii(planet)})")
    axes.set_xticks(_days(times), ["\n".join(lines) for lines in zip(*rows.values(), strict=False)][: len(times)])
    axes.set_xlim(*_days(scene.span))
    below = -2.6 * FontProperties().get_size_in_points(), -axes.xaxis.get_tick_padding() - rcParams["xtick.major.pad"]
    axes.annotate("\n".join(rows), (0, 0), below, "axes fraction", "offset points", ha="right", va="top")
    axes.set_xlabel("; ".join(captions))


def _number(value: float) -> str:
    return f"{value:.{2 if abs(value) < 100 else 0}f}".replace("-", "\N{MINUS SIGN}") if np.isfinite(value) else " "


def overview_figure(catalogue: Catalogue, orbits: Sequence[OrbitTimes], size: Size, title: str) -> MeasurementFigure:
    """A column for each orbit, coloured by region; and under it, where there are positions, the stand-offs."""
    planet, placed = catalogue.planet, [crossing for crossing in catalogue.crossings if crossing.position]
    assert planet
    with style(size):
        span = orbits[0].start, orbits[-1].stop
        figure = MeasurementFigure(size, 4.2 if placed else 3, planet, span, title)
        heights = (2, 1) if placed else (1,)
        column = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        keys = draw_overview(column[0], catalogue, orbits)
        starts = [orbit.start for orbit in orbits]
        for boundary in planet.boundaries if placed else ():
            own = [crossing for crossing in placed if crossing.boundary == boundary]
            time, position = np.array([c.middle for c in own]), np.array([c.position for c in own]).reshape(-1, 3)
            number, standoff = np.searchsorted(starts, time, "right"), planet.standoff(boundary, time, position)
            dot = float(np.clip(120 / np.sqrt(len(placed)), 1.5, 12))
            column[1].scatter(number, standoff, dot, region_colour(boundary), linewidths=0, rasterized=dot < 3)
            column[1].set_ylabel(f"stand-off ({radii(planet)})")
        _label_orbit_axis(column[-1], orbits, int(WIDTHS[size] / _INCHES_A_TICK[size] / 2.5))
        column[0].set_xlabel("" if placed else column[0].get_xlabel())
        letter_panels(column if placed else [])
        figure.legend_below(keys)
    return figure


def draw_overview(axes: Axes, catalogue: Catalogue, orbits: Sequence[OrbitTimes]) -> list[Artist]:
    """Gives the keys for a legend."""
    stays, planet = np.array(catalogue.stays, float).reshape(-1, 3), catalogue.planet
    assert planet
    unit, seconds = ("days", DAY) if max(orbit.stop - orbit.start for orbit in orbits) > 4 * DAY else ("hours", 3_600)
    boxes, regions = [], []
    for number, orbit in enumerate(orbits, 1):
        inside = stays[np.searchsorted(stays[:, 1], orbit.start, "right") : np.searchsorted(stays[:, 0], orbit.stop)]
        ends = (inside[:, :2].clip(orbit.start, orbit.stop) - orbit.origin) / seconds
        boxes += [[(number - 0.5, a), (number + 0.5, a), (number + 0.5, b), (number - 0.5, b)] for a, b in ends]
        regions += inside[:, 2].astype(int).tolist()
    colours = [region_colour(region) for region in regions]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, antialiased=False, rasterized=len(boxes) > 2_000))
    axes.margins(0)
    axes.autoscale_view()
    origin = "the start" if all(orbit.origin == orbit.start for orbit in orbits) else "closest approach"
    axes.set(xlabel="orbit", ylabel=f"{unit} from {origin}")
    return [_region_key(planet, region) for region in (*planet.regions, UNKNOWN) if region in regions]


def _label_orbit_axis(axes: Axes, orbits: Sequence[OrbitTimes], most_ticks: int) -> None:
    ticks = ticker.MaxNLocator(most_ticks, integer=True, min_n_ticks=1).tick_values(1, max(len(orbits), 2))
    numbers = sorted({max(int(number), 1) for number in ticks if number <= len(orbits)})
    axes.set_xticks(numbers, [f"{number}\n{iso(int(orbits[number - 1].origin))[:10]}" for number in numbers])
    axes.set(xlim=(0.5, len(orbits) + 0.5), xlabel="orbit")
