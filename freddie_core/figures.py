"""What all figures share: their printed size, type that a journal accepts, colours, and the map of a planet."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from freddie_core.outputs import output_file
from freddie_core.planet import Planet
from freddie_core.regions import NAMES, UNKNOWN, Region
from freddie_core.result import FIGURE_ENDINGS, Size, check_export

WIDTHS = {"screen": 14.0, "one-column": 3.4, "two-column": 7.0}  # inches
_POINTS = {"screen": 10, "one-column": 7, "two-column": 8}

# Okabe and Ito's palette, with a darker yellow, which colour-blind readers can tell apart.
COLOURS = dict(zip(NAMES, ("#56B4E9", "#D55E00", "#F0C442", "#CC79A7", "#009E73"), strict=True))
PALETTE = [matplotlib.colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
LINE_STYLES = {Region.SK: "--", Region.MP: "-"}
_GAP_COLOUR = "#DDDDDD"


def style(size: Size) -> AbstractContextManager[None]:
    points = _POINTS[size]
    return matplotlib.rc_context(
        {
            "font.size": points,
            "axes.titlesize": points,
            "figure.titlesize": points + (2 if size == "screen" else 0),
            "axes.linewidth": 0.6,
            "xtick.major.width": 0.6,
            "ytick.major.width": 0.6,
            "ytick.minor.width": 0.4,
            "legend.frameon": False,
            "legend.handlelength": 1.6,
            "legend.handletextpad": 0.5,
            "legend.columnspacing": 1.2,
            "legend.borderaxespad": 0.2,
            "mathtext.default": "regular",
            "pdf.fonttype": 42,  # TrueType; the default is Type 3, which publishers refuse
            "ps.fonttype": 42,
            "savefig.dpi": 110 if size == "screen" else 300,
        }
    )


class SizedFigure(Figure):
    """Fill it within `style(size)`. It keeps that style when a caller saves it, and a notebook shows it."""

    def __init__(self, size: Size, height: float) -> None:
        super().__init__((WIDTHS[size], height), dpi=110, layout="constrained")
        self.size: Size = size

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with style(self.size):
            super().savefig(*args, **kwargs)

    def legend_below(self, handles: Sequence[Artist]) -> None:
        """Outside the panels, where it hides nothing, in as few rows as fit."""
        for rows in range(1, len(handles) + 1):
            columns = -(-len(handles) // rows)
            legend = self.legend(handles=handles, loc="outside lower center", ncols=columns)
            if columns == 1 or legend.get_window_extent().width < 0.97 * self.bbox.width:
                return
            legend.remove()

    def _repr_png_(self) -> bytes:
        return as_png(self)


@contextmanager
def drawing(size: Size, aspect: float, planet: str = "") -> Iterator[SizedFigure]:
    """A new figure, `aspect` times as high as wide, to fill within the block. Its file's metadata names the planet."""
    with style(size):
        figure = SizedFigure(size, WIDTHS[size] * aspect)
        figure.set_label(planet.title())
        yield figure


def as_png(figure: Figure, dpi: int | None = None) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    return picture.getvalue()


def save_figure(figure: Figure, path: Path) -> Path:
    """As PDF, SVG or PNG, by the name's ending."""
    check_export(path, FIGURE_ENDINGS)
    with output_file(path) as part:
        figure.savefig(part, format=path.suffix.lower().lstrip("."), metadata={"Title": figure.get_label()})
    return path


def region_colour(region: int) -> str:
    return _GAP_COLOUR if region == UNKNOWN else COLOURS[NAMES[region]]


def radii(planet: Planet) -> str:
    return f"$R_{planet.title[0]}$"


def letter_panels(panels: Iterable[Axes]) -> None:
    """Beside each panel's top right corner, clear of its data."""
    for letter, axes in zip(ascii_lowercase, panels, strict=False):
        axes.annotate(f"({letter})", (1, 1), (3, 0), "axes fraction", "offset points", va="top", weight="bold")


def frame_map(axes: Axes, planet: Planet, x: np.ndarray, across: np.ndarray) -> None:
    """For `Planet.cylindrical` coordinates, with room for the given points and the outer nose. Upstream is left."""
    nose = (planet.bow_shock or planet.magnetopause).standoff
    room, along = 0.2 * nose, "distance upstream" if planet.flow else f"aberrated $x_{{{planet.frame}}}$"
    # The axis runs through the dipole. Dark is the planet's limb on the nearer side, and pale that on the farther.
    angle, offset = np.linspace(0, np.pi, 100), abs(planet.centre[2]) / planet.radius
    for shift, colour in ((offset, "#DDDDDD"), (-offset, "#999999")):
        axes.fill_between(np.cos(angle), (np.sin(angle) + shift).clip(0), color=colour, linewidth=0, zorder=0)
    axes.set(
        xlim=(np.nanmax(x, initial=nose) + room, np.nanmin(x, initial=-nose / 2) - room),
        ylim=(0, np.nanmax(across, initial=1.5 * nose) + room),
        aspect="equal",
        xlabel=f"{along} ({radii(planet)})",
        ylabel=f"distance from axis ({radii(planet)})",
    )
