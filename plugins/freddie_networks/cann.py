from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import CLASSES, StepWise, convolutions, room_for_future, thesis_architecture


class SelfAttention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(size, heads, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.attention(inputs, inputs, inputs, need_weights=False)[0].relu()


def build(channels: int, framing: Framing, width: int, size: int, heads: int) -> nn.Module:
    return nn.Sequential(
        convolutions(channels, [width] * 3),
        room_for_future(framing),
        StepWise(
            nn.Linear(width, size),
            SelfAttention(size, heads),
            nn.Linear(size, size),
            SelfAttention(size, heads),
            nn.Linear(size, CLASSES),
        ),
    )


CANN = thesis_architecture(
    "cann",
    "Three convolutions, then self-attention",
    build,
    options={"width": 128, "size": 64, "heads": 4},
    space={"width": Choice([48, 64, 96, 128]), "size": Choice([32, 64]), "heads": Choice([2, 4])},
    steps=4_000,
    learning_rate=1.5e-3,
)
