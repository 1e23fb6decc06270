import torch
from torch import Tensor, nn

from freddie_core.contracts import Choice, Framing
from freddie_networks.blocks import ACTIVATIONS, StepWise, Style
from freddie_networks.declaring import EITHER, short_window
from freddie_networks.outputs import StepOutput, room_for_future

_PATCH = 4  # seconds a token


class Placed(nn.Module):
    """Adds a learned vector for each place in the window."""

    def __init__(self, size: int, places: int) -> None:
        super().__init__()
        self.places = nn.Parameter(0.02 * torch.randn(size, places))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.places


def build(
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
    build,
    options={"size": 48, "layers": 2, "heads": 4, "separate_heads": False},
    space={
        "size": Choice([32, 48, 64]),
        "layers": Choice([1, 2, 4]),
        "heads": Choice([2, 4]),
        "separate_heads": EITHER,
    },
    style=Style(batch_norm=True),
)
