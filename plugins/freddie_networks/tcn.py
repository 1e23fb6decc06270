from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Residual, Style
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import convolutional_output


def build(
    channels: int, framing: Framing, style: Style, width: int, levels: int, kernel: int, separate_heads: bool
) -> nn.Module:
    return nn.Sequential(
        style.layer(channels, width, kernel),
        *(Residual(style.layer(width, width, kernel, dilation=2**level)) for level in range(levels)),
        convolutional_output(width, framing, separate_heads),
    )


TCN = short_window(
    "tcn",
    "Residual convolutions whose dilation doubles",
    build,
    options={"width": 48, "levels": 6, "kernel": 3, "separate_heads": False},
    space={
        "width": Choice([32, 48, 64]),
        "levels": Choice([4, 5, 6]),
        "kernel": Choice([3, 5]),
        "separate_heads": EITHER,
    },
    style=Style(batch_norm=True),
)
