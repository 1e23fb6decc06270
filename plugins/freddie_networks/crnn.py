from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import convolutions, recurrent_output, room_for_future, thesis_architecture


def build(channels: int, framing: Framing, width: int, units: int, layers: int) -> nn.Module:
    return nn.Sequential(
        convolutions(channels, [width] * 3), room_for_future(framing), recurrent_output(width, units, layers)
    )


CRNN = thesis_architecture(
    "crnn",
    "Three convolutions, then bidirectional LSTMs: the best of the thesis",
    build,
    options={"width": 128, "units": 32, "layers": 2},
    space={"width": Choice([48, 64, 96, 128]), "units": Choice([16, 32, 48]), "layers": Choice([1, 2])},
    steps=4_000,
)
