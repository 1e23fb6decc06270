from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Style, convolutions
from freddie_networks.declaring import short_window
from freddie_networks.outputs import dense_output


def build(channels: int, framing: Framing, style: Style, width: int) -> nn.Module:
    return nn.Sequential(
        convolutions(channels, [width, 2 * width, 4 * width], style, pool=True),
        nn.Flatten(),
        dense_output(4 * width * (framing.window // 8), framing),
    )


CNN = short_window(
    "cnn",
    "Three pooled convolutions, then a dense layer",
    build,
    options={"width": 32},
    space={"width": Choice([16, 24, 32, 40])},
    steps=5_000,
    batch_size=64,
    learning_rate=2e-3,
)
