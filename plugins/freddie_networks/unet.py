"""A U-Net over two and a quarter hours: enough to see both boundaries of a leg, and where the wind was."""

import math
from functools import partial, reduce
from itertools import pairwise
from typing import Annotated, Literal, cast

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from freddie_core.contracts import Architecture, Choice, Framing, Option, Range
from freddie_networks.blocks import ACTIVATIONS, CELLS, CLASSES, Recurrent, StepWise, Style, style_options

_POOLS = (2, 4, 4, 4, 2)
_GROWTH = (0, 1 / 3, 1, 1, 1, 1)  # how much of its growth in width each level has had
_RECURRENT_DEPTH = 2  # steps of a minute; it remembers which passage of a long crossing was the first
_LIGHT_LEVELS = 2  # the finest, where nearly all the time goes
_BLOCKS = ("light", "residual", "plain", "separable", "dilated")
_MIDDLES = ("none", "dilated", "attention", "lstm")
_MIDDLE_DILATIONS = (1, 2, 4)


def _layer(inputs: int, outputs: int, kernel: int, style: Style, dilation: int = 1) -> nn.Sequential:
    # Two-dimensional with a height of one: only those layers have the faster channels-last kernels.
    padding = (0, dilation * (kernel // 2))
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), 1, padding, (1, dilation), bias=not style.batch_norm)
    norm = nn.BatchNorm2d(outputs) if style.batch_norm else nn.Identity()
    return nn.Sequential(convolution, norm, ACTIVATIONS[style.activation]())


def _block(kind: str, width: int, kernel: int, style: Style) -> nn.Sequential:
    def layer(dilation: int) -> nn.Sequential:
        if kind != "separable":
            return _layer(width, width, kernel, style, dilation)
        each_alone = nn.Conv2d(width, width, (1, kernel), padding=(0, kernel // 2), groups=width, bias=False)
        return _layer(width, width, 1, style).insert(0, each_alone)

    return layer(1) if kind == "light" else layer(1) + layer(3 if kind == "dilated" else 1)


def _pooled(steps: Tensor, size: int) -> Tensor:
    if steps.requires_grad:
        return functional.max_pool2d(steps, (1, size))
    return reduce(torch.maximum, (steps[..., first::size] for first in range(size)))  # five times as quick


class _Middle(nn.Module):
    """Adds context from the whole window at the coarsest level."""

    def __init__(self, kind: str, width: int, style: Style) -> None:
        super().__init__()
        self.context: nn.Module
        if kind == "dilated":
            self.context = nn.Sequential(*(style.layer(width, width, 3, dilation) for dilation in _MIDDLE_DILATIONS))
        elif kind == "attention":
            self.context = StepWise(nn.TransformerEncoderLayer(width, 1, width, 0, batch_first=True))
        else:
            self.context = nn.Sequential(Recurrent(width, width, 1, kind), nn.Conv1d(2 * width, width, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.context(inputs[:, :, 0])[:, :, None].to(inputs.dtype)


class _Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, block: str, style: Style) -> None:
        super().__init__()
        self.mix = _layer(inputs, outputs, 1, style)
        self.refine = _block(block, outputs, kernel, style)
        self._residual = block != "plain"

    def forward(self, inputs: Tensor, coarse: Tensor | None = None) -> Tensor:
        """As if `coarse` were stretched to the steps of `inputs` and joined to its channels, but without the copies."""
        convolution, finish = cast(nn.Conv2d, self.mix[0]), list(self.mix)[1:]
        weight, own = convolution.weight.flatten(1), inputs.shape[1]
        mixed = functional.linear(inputs.movedim(1, 3), weight[:, :own], convolution.bias)
        if coarse is not None:
            added = functional.linear(coarse.movedim(1, 3), weight[:, own:])
            mixed = (mixed.unflatten(2, (added.shape[2], -1)) + added[:, :, :, None]).flatten(2, 3)
        mixed = mixed.movedim(3, 1)
        for layer in finish:
            mixed = layer(mixed)
        return mixed + self.refine(mixed) if self._residual else self.refine(mixed)


class UNet(nn.Module):
    def __init__(
        self,
        channels: int,
        framing: Framing,
        width: int,
        kernel: int,
        cell: str,
        activation: str,
        dropout: float,
        batch_norm: bool,
        depth: int,
        growth: float,
        block: str,
        middle: str,
        extra_outputs: int = 0,
    ) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise ValueError("the kernel must be odd")
        if framing.window % (coarsest := framing.step * math.prod(_POOLS[:depth])):
            raise ValueError(f"the window must be a multiple of {coarsest}")
        shares, blocks = list(_GROWTH[: depth + 1]), [block] * (depth + 1)
        if block == "light":  # one layer and no growth at the finest levels, and residual blocks below them
            shares[:_LIGHT_LEVELS], blocks[_LIGHT_LEVELS:] = (
                [0] * _LIGHT_LEVELS,
                ["residual"] * len(blocks[_LIGHT_LEVELS:]),
            )
        widths = [round(width * (1 + (growth - 1) * share)) for share in shares]
        style = Style(activation, dropout, batch_norm)
        level = partial(_Level, kernel=kernel, style=style)
        self.drop = nn.Dropout1d(dropout)
        self.down = nn.ModuleList(
            level(a, b, block=blocks[at]) for at, (a, b) in enumerate(pairwise([channels, *widths]))
        )
        self.middle = nn.Identity() if middle == "none" else _Middle(middle, widths[-1], style)
        self.up = nn.ModuleList(level(a + b, a, block=blocks[at]) for at, (a, b) in enumerate(pairwise(widths)))
        remembered = widths[_RECURRENT_DEPTH]
        self.memory = None if cell == "none" else Recurrent(remembered, (remembered + 1) // 2, 1, cell)
        self.output = nn.Conv2d(widths[0], CLASSES + extra_outputs, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        levels = [self.down[0](self.drop(inputs)[:, :, None].contiguous(memory_format=torch.channels_last))]
        for depth, pool in enumerate(_POOLS[: len(self.up)], 1):
            levels.append(self.down[depth](_pooled(levels[-1], pool)))
        joined = self.middle(levels.pop())
        for depth in reversed(range(len(self.up))):
            joined = self.up[depth](levels[depth], joined)
            if self.memory and depth == _RECURRENT_DEPTH:
                joined = joined + self.memory(joined[:, :, 0])[:, : joined.shape[1], None].to(joined.dtype)
        return self.output(joined)[:, :, 0]


UNET = Architecture(
    name="unet",
    summary="A U-Net over two hours of physical features",
    build=UNet,
    framing=Framing(window=8_192, hop=6_144, step=8, padded=True),
    features=(
        *("strength", "texture", "swings", "surroundings"),
        *("place", "bearing", "season", "moments", "sampling", "lacking"),
    ),
    sides=True,
    options={
        "width": Option(PositiveInt, 24),
        "kernel": Option(PositiveInt, 5),
        "cell": Option(Literal[(*CELLS, "none")], "lstm"),
        **style_options(Style(dropout=0.03, batch_norm=True)),
        "depth": Option(Annotated[int, Field(gt=_RECURRENT_DEPTH, le=len(_POOLS))], 4),
        "growth": Option(Annotated[float, Field(ge=1)], 2.0),
        "block": Option(Literal[_BLOCKS], "residual"),
        "middle": Option(Literal[_MIDDLES], "none"),
    },
    settings={
        # The defaults above are for model files that are older than an option.
        "options": {"width": 32, "block": "light", "cell": "none", "dropout": 0.0},
        "steps": 3_000,
        "quick": {"steps": 1_200},
        "batch_size": 16,
        "optimiser": "muon",
        "learning_rate": 5e-3,
        "weight_decay": 0.1,
        "class_weights": (1, 1.15, 1, 1.15, 1),
        "edge_weight": 10.0,
        "edge_share": 0.9,
        "balance": 0.0,
        "augment": ("roam", "reorient", "weather", "coarsen", "plasma", "unplace"),
    },
    space={
        "depth": Choice([3, 4, 5]),
        "width": Choice([16, 24, 32, 48]),
        "growth": Choice([1.0, 1.5, 2.0, 3.0]),
        "kernel": Choice([3, 5, 7]),
        "block": Choice(_BLOCKS),
        "middle": Choice(_MIDDLES),
        "cell": Choice([*CELLS, "none"]),
        "dropout": Range(0, 0.1),
        "learning_rate": Range(2e-3, 2e-2, log=True),
        "edge_weight": Range(0, 30),
    },
    default=True,
)
