from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import CELLS, Recurrent, Style
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import StepOutput, room_for_future


def build(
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
    build,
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
