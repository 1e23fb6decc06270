"""The layers that architectures share. They take and give [batch, channels, steps]."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from freddie_core.contracts import Choice, Option, Range, Region

CLASSES = len(Region)
ACTIVATIONS = {
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "tanh": nn.Tanh,
    "none": nn.Identity,
}
CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}
_KERNELS = (3, 5, 7)


@dataclass(frozen=True)
class Style:
    """What follows a layer. The defaults are the thesis's."""

    activation: str = "relu"
    dropout: float = 0.0
    batch_norm: bool = False

    def after(self, channels: int) -> nn.Sequential:
        # The dropout is there even at a rate of zero, so that active learning can turn it up.
        norm = nn.BatchNorm1d(channels) if self.batch_norm else nn.Identity()
        return nn.Sequential(norm, ACTIVATIONS[self.activation](), nn.Dropout(self.dropout))

    def layer(self, inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
        return nn.Sequential(convolution(inputs, outputs, kernel, dilation), self.after(outputs))


def style_options(usual: Style) -> dict[str, Option]:
    return {
        "activation": Option(Literal[tuple(ACTIVATIONS)], usual.activation, Choice(list(ACTIVATIONS))),
        "dropout": Option(Annotated[float, Field(ge=0, le=1)], usual.dropout, Range(0, 0.3)),
        "batch_norm": Option(bool, usual.batch_norm, Choice([False, True])),
    }


def convolution(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Conv1d:
    if kernel % 2 == 0:
        raise ValueError("the kernel must be odd")
    return nn.Conv1d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation)


def convolutions(channels: int, widths: Sequence[int], style: Style, pool: bool = False) -> nn.Sequential:
    """The thesis's three, with kernels of 3, 5 and 7."""
    layers = nn.Sequential()
    for inputs, outputs, kernel in zip([channels, *widths], widths, _KERNELS, strict=False):
        layers.append(style.layer(inputs, outputs, kernel))
        if pool:
            layers.append(nn.MaxPool1d(2))
    return layers


class Residual(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + super().forward(inputs)


class Branches(nn.ModuleList):
    """Runs each layer on the same input, and joins their channels."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([branch(inputs) for branch in self], 1)


class StepWise(nn.Sequential):
    """Holds attention layers, which take [batch, steps, channels], and on a CPU are faster in float32."""

    def forward(self, inputs: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(inputs.transpose(1, 2).float()).transpose(1, 2)


class Recurrent(nn.Module):
    """Bidirectional, so it gives twice `units` channels."""

    def __init__(self, inputs: int, units: int, layers: int, cell: str) -> None:
        super().__init__()
        if cell not in CELLS:
            raise ValueError(f"choose the cell from: {', '.join(CELLS)}")
        self.cells = CELLS[cell](inputs, units, layers, batch_first=True, bidirectional=True)

    def forward(self, inputs: Tensor) -> Tensor:
        # In float32: with so few units, mixed precision costs more than it saves.
        with torch.autocast("cuda" if inputs.is_cuda else "cpu", enabled=False):
            return self.cells(inputs.transpose(1, 2).float())[0].transpose(1, 2)
