"""What the thesis's architectures share. Layers take and give [batch, channels, steps]."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from freddie_core.contracts import Architecture, Choice, Framing, Range, Region

CLASSES = len(Region)
_KERNELS = (3, 5, 7)


def thesis_architecture(
    name: str,
    summary: str,
    build: Callable[..., nn.Module],
    options: Mapping[str, Any],
    space: Mapping[str, Range | Choice],
    hop: int = 60,
    **settings: Any,
) -> Architecture:
    """120 s of position, field and spread in; those 120 s and the next 20 out."""
    return Architecture(
        name=name,
        summary=summary,
        build=build,
        framing=Framing(window=120, future=20, hop=hop),
        features=("position", "field", "spread"),
        options=options,
        settings={"batch_size": 32, **settings},
        space={**space, "learning_rate": Range(3e-4, 1e-2, log=True)},
    )


def convolutions(channels: int, widths: Sequence[int], pool: bool = False) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs, kernel in zip([channels, *widths], widths, _KERNELS, strict=False):
        layers += nn.Sequential(nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2), nn.ReLU(inplace=True))
        if pool:
            layers.append(nn.MaxPool1d(2))
    return layers


def room_for_future(framing: Framing) -> nn.Module:
    return nn.ConstantPad1d((0, framing.future), 0.0)


def dense_output(inputs: int, framing: Framing) -> nn.Module:
    """From one vector for the whole window to the logits of every step."""
    return nn.Sequential(nn.Linear(inputs, CLASSES * framing.span), nn.Unflatten(1, (CLASSES, framing.span)))


class StepWise(nn.Sequential):
    """Holds layers that take [batch, steps, channels]."""

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs.transpose(1, 2)).transpose(1, 2)


class Recurrent(nn.Module):
    def __init__(self, inputs: int, units: int, layers: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True, bidirectional=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.lstm(inputs)[0]


def recurrent_output(inputs: int, units: int, layers: int) -> nn.Module:
    return StepWise(Recurrent(inputs, units, layers), nn.Linear(2 * units, CLASSES))
