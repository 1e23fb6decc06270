"""The parts of a model: its architecture, its features, the augmentations of its training, and how it is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from freddie_core.contracts.options import Configurable, Space
from freddie_core.contracts.series import CADENCE, FIELD, POSITION, SPREAD, Channels, channels_of, columns_of
from freddie_core.planet import Planet
from freddie_core.regions import UNKNOWN

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How a network sees time, all in ticks.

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


@dataclass(frozen=True, kw_only=True)
class Architecture(Configurable):
    """`build(channels, framing, **options)` gives a network that maps [batch, channels, window / step]
    to logits [batch, 5, (window + future) / step].

    Its `options` go in the table `[options]` of a file of settings; each is an `Option` or a plain default.
    `settings` are its default training settings; a table in them that is named after a recipe holds for that one.
    `space` says what a search may vary: names of options or of settings, each with its default inside the range.
    `choices` are varied only when `--vary` asks for them.
    `features` are names of features, or "derived" for those of the default architecture.

    With `sides`, `build` also takes `extra_outputs=3` and then gives three more logits: for solar wind, sheath and
    magnetosphere, within crossings too. Single passages are read from those.
    """

    build: Callable[..., nn.Module]
    framing: Framing
    features: tuple[str, ...] | str
    sides: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    space: Space = field(default_factory=dict)
    choices: Space = field(default_factory=dict)
    default: bool = False


@dataclass(frozen=True)
class Windows:
    """A batch of measurements, one value a tick, NaN where there is none."""

    time: np.ndarray  # [batch], the second in the middle of each window
    values: Tensor  # [batch, channels, ticks]
    step: int = 1
    channels: Channels = ()
    planet: Planet | None = None
    """A feature always gets one."""
    sides: np.ndarray | None = None
    """In training, [batch, ticks]: 0 in the solar wind, 1 in the sheath, 2 in the magnetosphere, or `UNKNOWN`."""
    shared: dict[str, Any] = field(default_factory=dict, init=False)
    """Room for what several features of this batch need, so that it is computed once."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", channels_of(self.values.shape[1], self.channels))

    def channel(self, *names: str) -> Tensor:
        """[batch, names, ticks]"""
        return self.values[:, columns_of(names, self.channels)]

    @property
    def position(self) -> Tensor:
        return self.values[:, POSITION]

    @property
    def field(self) -> Tensor:
        return self.values[:, FIELD]

    @property
    def spread(self) -> Tensor:
        """The field's standard deviation within each tick; it has no channels if that is not known."""
        return self.channel(*(name for name in SPREAD if name in self.channels))

    @property
    def cadence(self) -> Tensor:
        """[batch, 1, ticks]: the ticks between real samples, which is more than 1 for interpolated data."""
        if CADENCE in self.channels:
            return self.channel(CADENCE).nan_to_num(1)
        return self.values.new_ones(len(self.values), 1, self.values.shape[2])

    def tensor(self, numbers: Any) -> Tensor:
        """Numbers as float32 beside `values`. Unlike `new_tensor`, this does not wait for a GPU."""
        import torch

        tensor = torch.tensor(numbers, dtype=torch.float32)
        return (tensor.pin_memory() if self.values.is_cuda else tensor).to(self.values.device, non_blocking=True)

    def per_step(self, values: Tensor) -> Tensor:
        """Average [batch, channels, ticks] over each step."""
        return values if self.step == 1 else values.unflatten(2, (-1, self.step)).mean(3)


@dataclass(frozen=True, kw_only=True)
class Feature(Configurable):
    """`compute(windows)` gives [batch, channels, steps]. Training adds an offset from `jitter` to each window.

    `needs` names the channels that it reads beside position and field, such as density. `wants` names those that
    it reads if they are there; a model does without such a feature when its training never has them.
    """

    summary: str = ""
    channels: int
    compute: Callable[..., Tensor]
    needs: tuple[str, ...] = ()
    wants: tuple[str, ...] = ()
    needs_spread: bool = False
    scaled: bool = True
    jitter: tuple[float, float] | None = None

    @property
    def channels_needed(self) -> Channels:
        return (*self.needs, *SPREAD * self.needs_spread)


@dataclass(frozen=True)
class Draw:
    """Where each window of a batch lies, as rows of the store. Every field down to `inward` is [batch]."""

    first: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The rows of the window's orbit are `low` to `high`."""
    time: np.ndarray
    edge: np.ndarray
    """The row just inside the crossing that the window was drawn for, if `inward` is not zero."""
    inward: np.ndarray
    """+1 if that crossing lies after its edge, -1 if before."""
    framing: Framing
    stored_labels: np.ndarray
    """Of every row of the store."""

    def __getitem__(self, which: np.ndarray | slice) -> Draw:
        each = (self.first, self.low, self.high, self.time, self.edge, self.inward)
        first, low, high, time, edge, inward = (values[which] for values in each)
        return Draw(first, low, high, time, edge, inward, self.framing, self.stored_labels)

    def rows(self) -> np.ndarray:
        """[batch, span]"""
        return self.first[:, None] + np.arange(self.framing.span)

    def inside(self, rows: np.ndarray) -> np.ndarray:
        """Which of `rows` [batch, any] lie in their window's orbit."""
        return (rows >= self.low[:, None]) & (rows < self.high[:, None])

    def labels(self, rows: np.ndarray) -> np.ndarray:
        """Unknown outside the window's orbit."""
        labels = self.stored_labels.take(rows, mode="clip")
        labels[~self.inside(rows)] = UNKNOWN
        return labels


class Replay(NamedTuple):
    """The rows of the store to read and which to leave missing, [batch, window]; and labels, [batch, span].

    A row outside its orbit must be missing, for it may belong to another split.
    """

    position_rows: np.ndarray
    field_rows: np.ndarray
    missing: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Augmentation(Configurable):
    """`alter(windows, labels, rng)` gives both anew, and may change them in place. Labels are [batch, span].

    Instead or before that, `replay(draw, rng)` chooses the rows that are read; only one of those in use can.
    `augment = true` stands for the `default` ones, unless the architecture names its own. The windows have the
    channels that it `supplies`, all NaN if the store lacks them.
    """

    alter: Callable[..., tuple[Windows, np.ndarray]] | None = None
    replay: Callable[..., Replay] | None = None
    supplies: tuple[str, ...] = ()
    default: bool = False

    def __post_init__(self) -> None:
        if not (self.alter or self.replay):
            raise ValueError(f"augmentation {self.name!r} needs alter or replay")


@dataclass(frozen=True, kw_only=True)
class Head(Configurable):
    """What a network's five outputs mean. `logits(outputs)` takes and gives [batch, 5, steps].

    `loss(outputs, targets)` is like that of a `Loss`, but sees the outputs, and serves unless a loss is named.
    A head with `change(future_outputs)` forecasts: it gives a logit [batch] that the region ends within `horizon`.
    Model files refer to a head's name, so its meaning must never change.
    """

    logits: Callable[..., Tensor]
    loss: Callable[..., Tensor] | None = None
    change: Callable[..., Tensor] | None = None


@dataclass(frozen=True, kw_only=True)
class Loss(Configurable):
    """`compute(logits, targets)` takes [batch, 5, steps] and regions [batch, steps], and gives [batch, steps].

    Training weighs the steps by class and by nearness to an edge, and leaves out those that have no label.
    """

    compute: Callable[..., Tensor]
    default: bool = False


@dataclass(frozen=True)
class Decoding:
    """What a model was trained to recognise."""

    __pydantic_config__: ClassVar = {"extra": "ignore"}  # older model files say more

    grazes: bool = False
    """Whether a crossing may lead back to where it came from. A model must have been trained on some."""


@dataclass(frozen=True, kw_only=True)
class Decoder(Configurable):
    """`decode(probabilities, decoding)` takes [ticks, 5] and the model's `Decoding`, and gives a region a tick.

    The probabilities are NaN in short gaps, where the answer is ignored. It is called from several threads at once.
    """

    decode: Callable[..., np.ndarray]
    regrouped: bool = False
    """Whether freddie then regroups its crossings by the passages that the model sees."""
