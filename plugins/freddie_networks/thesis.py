"""The six architectures of the thesis."""

from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import (
    CELLS,
    Recurrent,
    StepWise,
    Style,
    convolutions,
)
from freddie_networks.short_windows import (
    EITHER,
    StepOutput,
    dense_output,
    room_for_future,
    short_window,
)


def _mlp(channels: int, framing: Framing, style: Style, width: int, layers: int) -> nn.Module:
    network = nn.Sequential(nn.Flatten())
    for inputs in [channels * framing.window] + [width] * (layers - 1):
        network += nn.Sequential(nn.Linear(inputs, width), style.after(width))
    return network.append(dense_output(width, framing))


MLP = short_window(
    "mlp",
    "Dense layers over the flattened window",
    _mlp,
    options={"width": 128, "layers": 2},
    space={"width": Choice([64, 128, 256]), "layers": Choice([1, 2, 3])},
    steps=10_000,
    batch_size=128,
    learning_rate=2e-3,
)


def _cnn(channels: int, framing: Framing, style: Style, width: int) -> nn.Module:
    return nn.Sequential(
        convolutions(channels, [width, 2 * width, 4 * width], style, pool=True),
        nn.Flatten(),
        dense_output(4 * width * (framing.window // 8), framing),
    )


CNN = short_window(
    "cnn",
    "Three pooled convolutions, then a dense layer",
    _cnn,
    options={"width": 32},
    space={"width": Choice([16, 24, 32, 40])},
    steps=5_000,
    batch_size=64,
    learning_rate=2e-3,
)


def _fcnn(channels: int, framing: Framing, style: Style, width: int) -> nn.Module:
    # The thesis averages after a 1x1 convolution. Both are linear, so averaging first gives the same for less.
    return nn.Sequential(
        convolutions(channels, [width, 2 * width, 4 * width], style),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        dense_output(4 * width, framing),
    )


FCNN = short_window(
    "fcnn",
    "Three wide convolutions, averaged over time",
    _fcnn,
    options={"width": 128},
    space={"width": Choice([32, 64, 128])},
    hop=120,
    steps=1_500,
    batch_size=16,
    learning_rate=1e-3,
)


def _rnn(
    channels: int, framing: Framing, style: Style, units: int, layers: int, cell: str, separate_heads: bool
) -> nn.Module:
    return nn.Sequential(
        room_for_future(framing),
        Recurrent(channels, units, layers, cell),
        style.after(2 * units),
        StepOutput(2 * units, framing, separate_heads),
    )


RNN = short_window(
    "rnn",
    "Bidirectional LSTMs or GRUs",
    _rnn,
    options={"units": 64, "layers": 3, "cell": "lstm", "separate_heads": False},
    space={
        "units": Choice([32, 48, 64]),
        "layers": Choice([1, 2, 3]),
        "cell": Choice(list(CELLS)),
        "separate_heads": EITHER,
    },
    style=Style(activation="none"),
    learning_rate=5e-3,
)


def _crnn(
    channels: int, framing: Framing, style: Style, width: int, units: int, layers: int, cell: str, separate_heads: bool
) -> nn.Module:
    return nn.Sequential(
        convolutions(channels, [width] * 3, style),
        room_for_future(framing),
        Recurrent(width, units, layers, cell),
        StepOutput(2 * units, framing, separate_heads),
    )


CRNN = short_window(
    "crnn",
    "Three convolutions, then bidirectional LSTMs or GRUs: the best of the thesis",
    _crnn,
    options={"width": 128, "units": 32, "layers": 2, "cell": "lstm", "separate_heads": False},
    space={
        "width": Choice([48, 64, 96, 128]),
        "units": Choice([16, 32, 48]),
        "layers": Choice([1, 2]),
        "cell": Choice(list(CELLS)),
        "separate_heads": EITHER,
    },
    hop=40,
    steps=6_000,
    augment=True,
)


class SelfAttention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, heads, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.attention(inputs, inputs, inputs, need_weights=False)[0]


def _cann(
    channels: int, framing: Framing, style: Style, width: int, size: int, heads: int, separate_heads: bool
) -> nn.Module:
    network = nn.Sequential(convolutions(channels, [width] * 3, style), room_for_future(framing))
    for inputs in (width, size):
        network += nn.Sequential(StepWise(nn.Linear(inputs, size), SelfAttention(size, heads)), style.after(size))
    return network.append(StepOutput(size, framing, separate_heads))


CANN = short_window(
    "cann",
    "Three convolutions, then self-attention",
    _cann,
    options={"width": 128, "size": 64, "heads": 4, "separate_heads": False},
    space={
        "width": Choice([48, 64, 96, 128]),
        "size": Choice([32, 64]),
        "heads": Choice([2, 4]),
        "separate_heads": EITHER,
    },
    learning_rate=1.5e-3,
)


THESIS = (MLP, CNN, FCNN, RNN, CRNN, CANN)
