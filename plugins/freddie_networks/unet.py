"""A U-Net over two and a quarter hours: enough to see both boundaries of a leg, and where the wind was."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from freddie_core.contracts import Architecture, Choice, Framing, Range
from freddie_networks.blocks import CLASSES

_POOLS = (2, 4, 4, 4)
_WIDTHS = (1, 4 / 3, 2, 2, 2)


def _layer(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    # Two-dimensional with a height of one: only those layers have the faster channels-last kernels.
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), padding=(0, kernel // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.mix = _layer(inputs, outputs, 1)
        self.refine = _layer(outputs, outputs, kernel) + _layer(outputs, outputs, kernel)

    def forward(self, inputs: Tensor) -> Tensor:
        mixed = self.mix(inputs)
        return mixed + self.refine(mixed)


class UNet(nn.Module):
    def __init__(self, channels: int, framing: Framing, width: int, kernel: int, dropout: float) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise ValueError("the kernel must be odd")
        widths = [round(width * factor) for factor in _WIDTHS]
        self.drop = nn.Dropout1d(dropout)
        self.down = nn.ModuleList(_Level(a, b, kernel) for a, b in pairwise([channels, *widths]))
        self.up = nn.ModuleList(_Level(a + b, a, kernel) for a, b in pairwise(widths))
        self.output = nn.Conv2d(widths[0], CLASSES, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        levels = [self.down[0](self.drop(inputs)[:, :, None].contiguous(memory_format=torch.channels_last))]
        for depth, pool in enumerate(_POOLS, 1):
            levels.append(self.down[depth](functional.max_pool2d(levels[-1], (1, pool))))
        joined = levels.pop()
        for depth in reversed(range(len(_POOLS))):
            coarse = functional.interpolate(joined, scale_factor=(1, _POOLS[depth]))
            joined = self.up[depth](torch.cat([levels[depth], coarse], 1))
        return self.output(joined)[:, :, 0]


UNET = Architecture(
    name="unet",
    summary="A U-Net over two hours of physical features",
    build=UNet,
    framing=Framing(window=8_192, hop=4_096, step=8, padded=True),
    features=(
        "field-shape",
        "roughness",
        "extremes",
        "contrast",
        "location",
        "dipole",
        "normals",
        "sun",
        "missing",
    ),
    options={"width": 24, "kernel": 5, "dropout": 0.03},
    settings={
        "steps": 1_200,
        "batch_size": 16,
        "learning_rate": 8e-3,
        "weight_decay": 0.1,
        "class_weights": (1, 1.6, 1, 1.6, 1),
        "edge_weight": 4.0,
        "edge_share": 0.9,
        "balance": 0.0,
        "augment": True,
    },
    space={
        "width": Choice([12, 18, 24, 30]),
        "kernel": Choice([3, 5, 7]),
        "dropout": Range(0, 0.1),
        "learning_rate": Range(2e-3, 2e-2, log=True),
        "edge_weight": Range(0, 10),
    },
    default=True,
)
