from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import StepWise, Style, convolutions
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import StepOutput, room_for_future


class SelfAttention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, heads, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.attention(inputs, inputs, inputs, need_weights=False)[0]


def build(
    channels: int, framing: Framing, style: Style, width: int, size: int, heads: int, separate_heads: bool
) -> nn.Module:
    network = nn.Sequential(convolutions(channels, [width] * 3, style), room_for_future(framing))
    for inputs in (width, size):
        network += nn.Sequential(StepWise(nn.Linear(inputs, size), SelfAttention(size, heads)), style.after(size))
    return network.append(StepOutput(size, framing, separate_heads))


CANN = short_window(
    "cann",
    "Three convolutions, then self-attention",
    build,
    options={"width": 128, "size": 64, "heads": 4, "separate_heads": False},
    space={
        "width": Choice([48, 64, 96, 128]),
        "size": Choice([32, 64]),
        "heads": Choice([2, 4]),
        "separate_heads": EITHER,
    },
    learning_rate=1.5e-3,
)
