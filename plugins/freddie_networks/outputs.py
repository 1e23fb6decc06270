"""The last layers of the architectures that read 120 s and answer for 140."""

import torch
from torch import Tensor, nn

from freddie_core.contracts import Framing, Region

CLASSES = len(Region)


def room_for_future(framing: Framing) -> nn.Module:
    return nn.ConstantPad1d((0, framing.future), 0.0)


def dense_output(inputs: int, framing: Framing) -> nn.Module:
    """From one vector for the whole window to the logits of every step."""
    return nn.Sequential(nn.Linear(inputs, CLASSES * framing.span), nn.Unflatten(1, (CLASSES, framing.span)))


class StepOutput(nn.Module):
    """Logits from each step's channels, by one layer or by one for the past and one for the future."""

    def __init__(self, inputs: int, framing: Framing, separate_heads: bool) -> None:
        super().__init__()
        self._window = framing.window
        self.future = nn.Linear(inputs, CLASSES) if separate_heads else None
        self.past = nn.Linear(inputs, CLASSES)

    def forward(self, inputs: Tensor) -> Tensor:
        steps = inputs.transpose(1, 2)
        if self.future is None:
            return self.past(steps).transpose(1, 2)
        return torch.cat([self.past(steps[:, : self._window]), self.future(steps[:, self._window :])], 1).transpose(
            1, 2
        )


class Continued(nn.Module):
    """Gives a convolutional network future steps, from its last one; every step also gets the window's mean."""

    def __init__(self, channels: int, framing: Framing) -> None:
        super().__init__()
        self.context = nn.Conv1d(channels, channels, 1)
        self.lead = nn.Parameter(torch.zeros(channels, framing.future))

    def forward(self, inputs: Tensor) -> Tensor:
        steps = torch.cat([inputs, inputs[:, :, -1:] + self.lead], 2)
        return steps + self.context(inputs.mean(2, keepdim=True))


def convolutional_output(channels: int, framing: Framing, separate_heads: bool) -> nn.Module:
    return nn.Sequential(Continued(channels, framing), StepOutput(channels, framing, separate_heads))
