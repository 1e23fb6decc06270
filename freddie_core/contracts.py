"""What plugins give to freddie, and what they get from it. Times are seconds since 1970, UTC."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from freddie_core.data.labels import LabelList, RegionList
from freddie_core.data.regions import Region
from freddie_core.data.series import Series
from freddie_core.progress import Progress

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor, nn

    from freddie_core.data.tables.table import Layout, Table

__all__ = [
    "EMBEDDING_STRIDE",
    "Acquisition",
    "Architecture",
    "Choice",
    "Dataset",
    "Feature",
    "Framing",
    "Pool",
    "Range",
    "Region",
    "RegionList",
    "Request",
    "Schedule",
    "Series",
    "Source",
    "Windows",
]


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked a dataset to read or make."""

    paths: tuple[Path, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    position_unit: str = "km"
    field_unit: str = "nT"
    date_order: str | None = None
    orbits: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Source:
    """One file, or whatever else is read or skipped as a whole.

    `load` raises `InputError` for a bad source, and is called before the next source is asked for. A `small`
    one may instead be loaded later, whole, in a thread beside others. Where sources overlap, the lowest `rank` wins.
    """

    name: str
    load: Callable[[], Iterable[Series | RegionList]]
    one_orbit: bool = False
    rank: int = 0
    small: bool = False


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    summary: str
    read: Callable[[Request], Iterable[Source]]
    planet: str = "mercury"
    needs_files: bool = True
    simulated: bool = False
    default: bool = False


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How a network sees time, all in seconds.

    It reads `window`, and answers for that and for `future`, one value a `step`. Predictions are made every
    `hop`. A `padded` window may reach past the data, where it reads as missing.
    """

    window: int
    hop: int
    future: int = 0
    step: int = 1
    padded: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.hop <= self.window or any(n % self.step for n in (self.window, self.hop, self.future)):
            raise ValueError("hop must be from 1 to the window, and every length a multiple of the step")

    @property
    def span(self) -> int:
        return self.window + self.future


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Choice:
    values: Sequence[int | float | str | bool]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """`build(channels, framing, **options)` gives a network that maps [batch, channels, window / step]
    to logits [batch, 5, (window + future) / step].

    `settings` are its default training settings. `space` says what a search may vary: names of options or
    of settings, each with its default inside the range. `choices` are varied only when `--vary` asks for them.
    """

    name: str
    summary: str
    build: Callable[..., nn.Module]
    framing: Framing
    features: tuple[str, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    space: Mapping[str, Range | Choice] = field(default_factory=dict)
    choices: Mapping[str, Range | Choice] = field(default_factory=dict)
    default: bool = False


@dataclass(frozen=True)
class Windows:
    """A batch of measurements, one value a second, NaN where there is none."""

    time: np.ndarray  # [batch], the middle of each window
    values: Tensor  # [batch, 6 or 9, seconds]
    step: int = 1
    shared: dict[str, Any] = field(default_factory=dict, init=False)
    """Room for what several features of this batch need, so that it is computed once."""

    @property
    def position(self) -> Tensor:
        return self.values[:, 0:3]

    @property
    def field(self) -> Tensor:
        return self.values[:, 3:6]

    @property
    def spread(self) -> Tensor:
        """The field's standard deviation within each second."""
        return self.values[:, 6:9]

    def tensor(self, numbers: Any) -> Tensor:
        """Numbers as float32 beside `values`. Unlike `new_tensor`, this does not wait for a GPU."""
        import torch

        tensor = torch.tensor(numbers, dtype=torch.float32)
        return (tensor.pin_memory() if self.values.is_cuda else tensor).to(self.values.device, non_blocking=True)

    def per_step(self, values: Tensor) -> Tensor:
        """Average [batch, channels, seconds] over each step."""
        return values if self.step == 1 else values.unflatten(2, (-1, self.step)).mean(3)


@dataclass(frozen=True, kw_only=True)
class Feature:
    """`compute` gives [batch, channels, steps]. Training adds an offset from `jitter` to each window."""

    name: str
    channels: int
    compute: Callable[[Windows], Tensor]
    needs_spread: bool = False
    scaled: bool = True
    jitter: tuple[float, float] | None = None


EMBEDDING_STRIDE = 16  # seconds


class Pool(Protocol):
    """The orbits of a round, each known by its start time. Values are NaN where nothing was measured.

    The model runs once for an orbit, if you ask all that you need of it before you turn to the next.
    """

    @property
    def orbits(self) -> Sequence[int]:
        """Those that have no labels yet."""

    @property
    def labelled(self) -> Sequence[int]: ...

    @property
    def rng(self) -> np.random.Generator: ...

    @property
    def model(self) -> nn.Module:
        """Takes `Windows`, and gives [members, batch, 5, steps]. Leave it as you found it."""

    def measurements(self, orbit: int) -> np.ndarray:
        """[seconds, 6 or 9]"""

    def season(self, orbit: int) -> float:
        """The planet's degrees past perihelion."""

    def labels(self, orbit: int) -> np.ndarray:
        """[seconds], -1 where unknown. For one of `orbits` it raises, unless `uses_pool_labels` is declared."""

    def probabilities(self, orbit: int) -> np.ndarray:
        """[seconds, 5]"""

    def dropout_samples(self, orbit: int, count: int) -> np.ndarray:
        """[count, seconds, 5]"""

    def embeddings(self, orbit: int) -> np.ndarray:
        """What the last layer reads, a row for every `EMBEDDING_STRIDE` seconds."""

    def summary(self, orbit: int) -> np.ndarray:
        """One vector: the mean embedding of each predicted region."""

    def at_crossings(self, orbit: int, values: np.ndarray) -> float:
        """Of per-second `values`: the mean of the largest in each 140 s window where the model sees a crossing."""

    def uncertainty(self, orbit: int, crossing: np.ndarray | None = None) -> float:
        """The thesis's measure: the mean, over windows that overlap a crossing, of their largest entropy.

        `crossing` marks the seconds that count as one; by default, those where the model sees one.
        """


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """`score` gives one number for each of `pool.orbits`; the highest are labelled next.

    One without `needs_model` can also choose the first orbits.
    """

    name: str
    summary: str
    score: Callable[[Pool], Sequence[float] | np.ndarray]
    uses_pool_labels: bool = False
    needs_model: bool = True


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """`increment` takes the number of orbits in use, and gives how many to add.

    `--schedule name:0.5` passes 0.5 as a further argument; it raises `ValueError` for a bad one.
    """

    name: str
    summary: str
    increment: Callable[..., int]


@runtime_checkable
class Planet(Protocol):
    name: str
    radius: float  # km
    gravity: float  # GM, km^3/s^2
    year: float  # s
    strongest_field: float  # nT; anything above is an artefact

    def season(self, time: np.ndarray) -> np.ndarray:
        """Degrees past perihelion."""

    def aberration(self, time: np.ndarray) -> np.ndarray:
        """Radians about z between the x axis and the solar wind's flow."""

    def internal_field(self, position: np.ndarray) -> np.ndarray:
        """[n, 3] nT at [n, 3] km."""

    def standoff(self, boundary: Region, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """The nose distance, in radii, of the mean boundary scaled to pass through each position."""

    def cylindrical(self, time: np.ndarray, position: np.ndarray) -> np.ndarray:
        """[n, 2]: radii along and from the axis that the mean boundaries are symmetric about."""

    def outline(self, boundary: Region) -> np.ndarray:
        """[n, 2]: the mean boundary in those coordinates."""


@dataclass(frozen=True, kw_only=True)
class ListFormat:
    """`recognise` takes the cells of a line, and gives a layout if the table that starts there is its own.

    `read` gets the tables of every file in this format together, since one list may come as several files.
    """

    name: str
    recognise: Callable[[list[str]], Layout | None]
    read: Callable[[list[Table]], LabelList]


@dataclass(frozen=True, kw_only=True)
class ShippedModel:
    name: str
    path: Path
    default: bool = False


class Terminal(Protocol):
    """How a plugin's command speaks to the user."""

    def progress(self) -> AbstractContextManager[Progress]: ...

    def say(self, text: str) -> None: ...

    def json(self, document: Any) -> None: ...
