from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import CELLS, Recurrent, Style, convolutions
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import StepOutput, room_for_future


def build(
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
    build,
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
