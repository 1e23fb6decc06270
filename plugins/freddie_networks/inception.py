from torch import nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Branches, Residual, Style, convolution
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import convolutional_output

_KERNELS = (3, 9, 27)


def _module(branch: int, style: Style) -> nn.Module:
    width = branch * (len(_KERNELS) + 1)
    scales = nn.Sequential(convolution(width, branch, 1), Branches(convolution(branch, branch, k) for k in _KERNELS))
    pooled = nn.Sequential(nn.MaxPool1d(3, 1, 1), convolution(width, branch, 1))
    return Residual(Branches([scales, pooled]), style.after(width))


def build(channels: int, framing: Framing, style: Style, branch: int, modules: int, separate_heads: bool) -> nn.Module:
    width = branch * (len(_KERNELS) + 1)
    return nn.Sequential(
        style.layer(channels, width, 3),
        *(_module(branch, style) for _ in range(modules)),
        convolutional_output(width, framing, separate_heads),
    )


INCEPTION = short_window(
    "inception",
    "Convolutions of three lengths side by side",
    build,
    options={"branch": 16, "modules": 3, "separate_heads": False},
    space={"branch": Choice([8, 16, 24]), "modules": Choice([2, 3, 4]), "separate_heads": EITHER},
    style=Style(batch_norm=True),
)
