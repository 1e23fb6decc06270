"""What the architectures share that read 120 s and answer for 140: how they are declared, and their last layers."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from pydantic import NonNegativeInt
from torch import Tensor, nn

from freddie_core.contracts import Architecture, Choice, Framing, Option, Range
from freddie_networks.blocks import CLASSES, Style, style_options

EITHER = Choice([False, True])
_PLAIN = Style()


def short_window(
    name: str,
    summary: str,
    build: Callable[..., nn.Module],
    options: Mapping[str, Any],
    space: Mapping[str, Range | Choice],
    style: Style = _PLAIN,
    hop: int = 60,
    **settings: Any,
) -> Architecture:
    """120 s of position, field and spread in; those 120 s and the next 20 out.

    `build` takes the channels, the framing, a `Style`, and then its own options.
    """
    styles = style_options(style)
    typed = {
        key: Option(NonNegativeInt if type(usual) is int else type(usual), usual) for key, usual in options.items()
    }

    def styled(channels: int, framing: Framing, **given: Any) -> nn.Module:
        return build(channels, framing, Style(**{key: given.pop(key) for key in styles}), **given)

    return Architecture(
        name=name,
        summary=summary,
        build=styled,
        framing=Framing(window=120, future=20, hop=hop),
        features=("position", "field", "spread"),
        options=typed | styles,
        settings={"batch_size": 32, "steps": 4_000, **settings},
        space={**space, "learning_rate": Range(3e-4, 1e-2, log=True)},
    )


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
