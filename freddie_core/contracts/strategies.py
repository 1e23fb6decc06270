"""What chooses the orbits or crossings to label, and how many; and what proposes the settings of a search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from freddie_core.contracts.options import Configurable, Point

if TYPE_CHECKING:
    import numpy as np
    from torch import nn


EMBEDDING_STRIDE = 16  # ticks


class Pool(Protocol):
    """The orbits of a round, each known by its first tick. Values are NaN where nothing was measured.

    Where the unit is the crossing, each "orbit" is a stretch around one, and all of `orbits` are of one boundary and
    direction. So a function need not know the unit.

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
        """[ticks, channels]: position, field, and whatever else the store has."""

    def season(self, orbit: int) -> float:
        """The planet's degrees past perihelion."""

    def labels(self, orbit: int) -> np.ndarray:
        """[ticks], -1 where unknown. For one of `orbits` it raises, unless `uses_pool_labels` is declared."""

    def probabilities(self, orbit: int) -> np.ndarray:
        """[ticks, 5]"""

    def dropout_samples(self, orbit: int, count: int) -> np.ndarray:
        """[count, ticks, 5]"""

    def embeddings(self, orbit: int) -> np.ndarray:
        """What the last layer reads, a row for every `EMBEDDING_STRIDE` ticks."""

    def summary(self, orbit: int) -> np.ndarray:
        """One vector: the mean embedding of each predicted region."""

    def edge_widths(self, orbit: int) -> np.ndarray:
        """For each edge of each crossing that the model proposes, the ticks in its 80 % interval."""

    def at_crossings(self, orbit: int, values: np.ndarray) -> float:
        """Of per-tick `values`: the mean of the largest in each 140 ticks where the model sees a crossing."""

    def uncertainty(self, orbit: int, crossing: np.ndarray | None = None) -> float:
        """The thesis's measure: the mean, over windows that overlap a crossing, of their largest entropy.

        `crossing` marks the ticks that count as one; by default, those where the model sees one.
        """


@dataclass(frozen=True, kw_only=True)
class Acquisition(Configurable):
    """Has either `score` or `select`.

    `score` gives one number for each of `pool.orbits`; the highest are labelled next. `select` is told how many are
    wanted, and gives that many of `pool.orbits`, the most wanted first.

    One without `needs_model` can also choose the first orbits.
    """

    score: Callable[..., Sequence[float] | np.ndarray] | None = None
    select: Callable[..., Sequence[int]] | None = None
    uses_pool_labels: bool = False
    needs_model: bool = True

    def __post_init__(self) -> None:
        if (self.score is None) == (self.select is None):
            raise ValueError(f"acquisition function {self.name!r} needs either score or select")


@dataclass(frozen=True, kw_only=True)
class Schedule(Configurable):
    """`increment` takes the number of orbits or crossings in use, and gives how many to add.

    `--schedule name:0.5` passes 0.5 as a further argument; it raises `ValueError` for a bad one.
    """

    increment: Callable[..., int]


class Proposer(Protocol):
    def ask(self) -> Point:
        """A value for each name of the space. It may be asked again before it is told the score."""

    def tell(self, point: Point, score: float) -> None:
        """Higher is better. The point lies in the space, but need not be one that it gave."""


@dataclass(frozen=True, kw_only=True)
class Searcher(Configurable):
    """`start(space, seed)` gives an object with `ask()` and `tell(point, score)`, one for each architecture.

    `space` has a `Range` or `Choice` for each name. Nothing need be saved: a resumed search asks and tells again.
    """

    start: Callable[..., Proposer]
    default: bool = False
