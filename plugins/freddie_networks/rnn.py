from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import recurrent_output, room_for_future, thesis_architecture


def build(channels: int, framing: Framing, units: int, layers: int) -> nn.Module:
    return nn.Sequential(room_for_future(framing), recurrent_output(channels, units, layers))


RNN = thesis_architecture(
    "rnn",
    "Bidirectional LSTMs",
    build,
    options={"units": 64, "layers": 3},
    space={"units": Choice([32, 48, 64]), "layers": Choice([1, 2, 3])},
    steps=4_000,
    learning_rate=5e-3,
)
