from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Style
from freddie_networks.declaring import short_window
from freddie_networks.outputs import dense_output


def build(channels: int, framing: Framing, style: Style, width: int, layers: int) -> nn.Module:
    network = nn.Sequential(nn.Flatten())
    for inputs in [channels * framing.window] + [width] * (layers - 1):
        network += nn.Sequential(nn.Linear(inputs, width), style.after(width))
    return network.append(dense_output(width, framing))


MLP = short_window(
    "mlp",
    "Dense layers over the flattened window",
    build,
    options={"width": 128, "layers": 2},
    space={"width": Choice([64, 128, 256]), "layers": Choice([1, 2, 3])},
    steps=10_000,
    batch_size=128,
    learning_rate=2e-3,
)
