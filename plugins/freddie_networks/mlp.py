from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import dense_output, thesis_architecture


def build(channels: int, framing: Framing, width: int, layers: int) -> nn.Module:
    network = nn.Sequential(nn.Flatten())
    for inputs in [channels * framing.window] + [width] * (layers - 1):
        network += nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
    return network.append(dense_output(width, framing))


MLP = thesis_architecture(
    "mlp",
    "Dense layers over the flattened window",
    build,
    options={"width": 128, "layers": 2},
    space={"width": Choice([64, 128, 256]), "layers": Choice([1, 2, 3])},
    steps=10_000,
    batch_size=128,
    learning_rate=2e-3,
)
