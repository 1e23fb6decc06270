"""Architectures and their inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor, nn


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
