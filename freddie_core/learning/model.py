"""A model: inputs, one network or an ensemble of them, a head, and the card that describes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from freddie_core import registry
from freddie_core.contracts import Framing, Windows
from freddie_core.data.regions import NAMES, merge_spans
from freddie_core.errors import InputError, first_line
from freddie_core.learning.features import Inputs
from freddie_core.learning.heads import RegionHead
from freddie_core.learning.settings import Frozen


class Calibration(Frozen):
    """Fitted on orbits that the networks were not trained on; the defaults take their probabilities as they are."""

    tails: dict[str, float] = Field(default_factory=lambda: {"SK": 0.1, "MP": 0.1})
    """For each boundary, the probability cut from either end to make an edge's 80 % interval."""
    slope: float = 1.0
    intercept: float = 0.0
    crossings: int = 0


class Card(Frozen):
    name: str
    arch: str
    options: dict[str, Any]
    features: tuple[str, ...]
    framing: Framing
    planet: str
    head: str = RegionHead.name
    classes: tuple[str, ...] = NAMES
    members: int = Field(default=1, ge=1, le=100)
    simulated: bool = False
    trained_on: tuple[tuple[int, int], ...] = ()
    training: dict[str, Any] = Field(default_factory=dict)
    calibration: Calibration = Calibration()


class Model(nn.Module):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        self.version = "unsaved"
        self.planet = registry.planets[card.planet]
        self.inputs = Inputs([registry.features[name] for name in card.features])
        self.head = RegionHead(card.framing)
        build = registry.architectures[card.arch].build
        try:
            self.members = nn.ModuleList(
                build(self.inputs.channels, card.framing, **card.options) for _ in range(card.members)
            )
        except (TypeError, ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"{card.arch} cannot be built with {card.options} ({first_line(error)})") from error

    def forward(self, windows: Windows, jitter: bool = False) -> Tensor:
        """Logits, [members, batch, 5, steps]."""
        inputs = self.inputs(windows, jitter)
        return torch.stack([member(inputs) for member in self.members])

    @property
    def device(self) -> torch.device:
        return self.inputs.mean.device

    @property
    def title(self) -> str:
        return self.card.name + " (trained on simulated orbits)" * self.card.simulated

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def windows(self, time: np.ndarray, values: np.ndarray) -> Windows:
        """From [batch, seconds, columns], as the store and a recording hold them."""
        tensor = torch.from_numpy(values).to(self.device).transpose(1, 2).contiguous()
        return Windows(time, tensor, self.card.framing.step)

    def require_spread(self, present: bool, source: str) -> None:
        if not present and any(feature.needs_spread for feature in self.inputs.features):
            raise InputError(f"{source}: has no DB columns (standard deviations), which model {self.title} needs")

    def amend(self, **facts: Any) -> None:
        self.card = self.card.model_copy(update=facts)

    def add_training_time(self, spans: Sequence[tuple[int, int]]) -> None:
        self.amend(trained_on=tuple(merge_spans([*self.card.trained_on, *spans])))


def ensemble(models: Sequence[Model]) -> Model:
    """One model that averages several with the same inputs."""
    joined = Model(models[0].card)
    joined.inputs = models[0].inputs
    joined.members = nn.ModuleList(member for model in models for member in model.members)
    joined.amend(members=len(joined.members))
    joined.add_training_time([span for model in models for span in model.card.trained_on])
    return joined.eval()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise InputError(f"unknown device {name!r}; choose from: auto, cpu, cuda, cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r}: torch {torch.__version__} sees no such GPU")
    return torch.device(name.lower())
