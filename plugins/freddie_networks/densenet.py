from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Branches, Style
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import convolutional_output


def build(channels: int, framing: Framing, style: Style, growth: int, layers: int, separate_heads: bool) -> nn.Module:
    network = nn.Sequential()
    for depth in range(layers):
        added = style.layer(channels + depth * growth, growth, 5, dilation=1 + depth)
        network.append(Branches([nn.Identity(), added]))
    transition = style.layer(channels + layers * growth, 3 * growth, 1)
    return network.extend([transition, convolutional_output(3 * growth, framing, separate_heads)])


DENSENET = short_window(
    "densenet",
    "Convolutions that each read all before them",
    build,
    options={"growth": 16, "layers": 6, "separate_heads": False},
    space={"growth": Choice([12, 16, 24]), "layers": Choice([4, 6, 8]), "separate_heads": EITHER},
    style=Style(batch_norm=True),
)
