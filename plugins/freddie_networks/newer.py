"""Later designs for time series, on the thesis's window."""

import torch
from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import (
    ACTIVATIONS,
    Branches,
    Residual,
    StepWise,
    Style,
    convolution,
)
from freddie_networks.short_windows import (
    EITHER,
    StepOutput,
    convolutional_output,
    room_for_future,
    short_window,
)

_INCEPTION_KERNELS = (3, 9, 27)
_PATCH = 4  # seconds a token


class SqueezeAndExcitation(nn.Sequential):
    def __init__(self, channels: int) -> None:
        narrow = max(channels // 4, 1)
        super().__init__(nn.Conv1d(channels, narrow, 1), nn.ReLU(), nn.Conv1d(narrow, channels, 1), nn.Sigmoid())

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * super().forward(inputs.mean(2, keepdim=True))


def _resnet(
    channels: int, framing: Framing, style: Style, width: int, blocks: int, excitation: bool, separate_heads: bool
) -> nn.Module:
    network = nn.Sequential(convolution(channels, width, 7))
    for _ in range(blocks):
        block = Residual(style.after(width), style.layer(width, width, 7), convolution(width, width, 5))
        network.append(block.append(SqueezeAndExcitation(width)) if excitation else block)
    return network.extend([style.after(width), convolutional_output(width, framing, separate_heads)])


RESNET = short_window(
    "resnet",
    "Pre-activation residual blocks, with squeeze-and-excitation",
    _resnet,
    options={"width": 32, "blocks": 3, "excitation": True, "separate_heads": False},
    space={"width": Choice([24, 32, 48]), "blocks": Choice([2, 3, 5]), "excitation": EITHER, "separate_heads": EITHER},
    style=Style(batch_norm=True),
)


def _tcn(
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
    _tcn,
    options={"width": 48, "levels": 6, "kernel": 3, "separate_heads": False},
    space={
        "width": Choice([32, 48, 64]),
        "levels": Choice([4, 5, 6]),
        "kernel": Choice([3, 5]),
        "separate_heads": EITHER,
    },
    style=Style(batch_norm=True),
)


def _inception_module(branch: int, style: Style) -> nn.Module:
    width = branch * (len(_INCEPTION_KERNELS) + 1)
    scales = nn.Sequential(
        convolution(width, branch, 1), Branches(convolution(branch, branch, k) for k in _INCEPTION_KERNELS)
    )
    pooled = nn.Sequential(nn.MaxPool1d(3, 1, 1), convolution(width, branch, 1))
    return Residual(Branches([scales, pooled]), style.after(width))


def _inception(
    channels: int, framing: Framing, style: Style, branch: int, modules: int, separate_heads: bool
) -> nn.Module:
    width = branch * (len(_INCEPTION_KERNELS) + 1)
    return nn.Sequential(
        style.layer(channels, width, 3),
        *(_inception_module(branch, style) for _ in range(modules)),
        convolutional_output(width, framing, separate_heads),
    )


INCEPTION = short_window(
    "inception",
    "Convolutions of three lengths side by side",
    _inception,
    options={"branch": 16, "modules": 3, "separate_heads": False},
    space={"branch": Choice([8, 16, 24]), "modules": Choice([2, 3, 4]), "separate_heads": EITHER},
    style=Style(batch_norm=True),
)


def _densenet(
    channels: int, framing: Framing, style: Style, growth: int, layers: int, separate_heads: bool
) -> nn.Module:
    network = nn.Sequential()
    for depth in range(layers):
        added = style.layer(channels + depth * growth, growth, 5, dilation=1 + depth)
        network.append(Branches([nn.Identity(), added]))
    transition = style.layer(channels + layers * growth, 3 * growth, 1)
    return network.extend([transition, convolutional_output(3 * growth, framing, separate_heads)])


DENSENET = short_window(
    "densenet",
    "Convolutions that each read all before them",
    _densenet,
    options={"growth": 16, "layers": 6, "separate_heads": False},
    space={"growth": Choice([12, 16, 24]), "layers": Choice([4, 6, 8]), "separate_heads": EITHER},
    style=Style(batch_norm=True),
)


class Placed(nn.Module):
    """Adds a learned vector for each place in the window."""

    def __init__(self, size: int, places: int) -> None:
        super().__init__()
        self.places = nn.Parameter(0.02 * torch.randn(size, places))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.places


def _transformer(
    channels: int, framing: Framing, style: Style, size: int, layers: int, heads: int, separate_heads: bool
) -> nn.Module:
    def encoder() -> nn.Module:
        activation = ACTIVATIONS[style.activation]()
        return nn.TransformerEncoderLayer(
            size, heads, 2 * size, style.dropout, activation, batch_first=True, norm_first=True
        )

    return nn.Sequential(
        style.layer(channels, size, 5),
        room_for_future(framing),
        nn.Conv1d(size, size, _PATCH, _PATCH),
        Placed(size, framing.span // _PATCH),
        StepWise(*(encoder() for _ in range(layers)), nn.LayerNorm(size)),
        nn.Upsample(scale_factor=_PATCH, mode="linear"),
        StepOutput(size, framing, separate_heads),
    )


TRANSFORMER = short_window(
    "transformer",
    "A transformer encoder over patches of four seconds",
    _transformer,
    options={"size": 48, "layers": 2, "heads": 4, "separate_heads": False},
    space={
        "size": Choice([32, 48, 64]),
        "layers": Choice([1, 2, 4]),
        "heads": Choice([2, 4]),
        "separate_heads": EITHER,
    },
    style=Style(batch_norm=True),
)


NEWER = (RESNET, TCN, INCEPTION, DENSENET, TRANSFORMER)
