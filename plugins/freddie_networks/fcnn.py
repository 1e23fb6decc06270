from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Style, convolutions
from freddie_networks.declaring import short_window
from freddie_networks.outputs import dense_output


def build(channels: int, framing: Framing, style: Style, width: int) -> nn.Module:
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
    build,
    options={"width": 128},
    space={"width": Choice([32, 64, 128])},
    hop=120,
    steps=1_500,
    batch_size=16,
    learning_rate=1e-3,
)
