from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import Residual, Style, convolution
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import convolutional_output


class SqueezeAndExcitation(nn.Sequential):
    def __init__(self, channels: int) -> None:
        narrow = max(channels // 4, 1)
        super().__init__(nn.Conv1d(channels, narrow, 1), nn.ReLU(), nn.Conv1d(narrow, channels, 1), nn.Sigmoid())

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * super().forward(inputs.mean(2, keepdim=True))


def build(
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
    build,
    options={"width": 32, "blocks": 3, "excitation": True, "separate_heads": False},
    space={"width": Choice([24, 32, 48]), "blocks": Choice([2, 3, 5]), "excitation": EITHER, "separate_heads": EITHER},
    style=Style(batch_norm=True),
)
