"""Everything that decides a training run, as one frozen object."""

import inspect
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from freddie_core import registry
from freddie_core.contracts import Choice, Range
from freddie_core.errors import InputError, first_line

Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
ForEachClass = Annotated[tuple[PositiveFloat, ...], Field(min_length=5, max_length=5)]
HeadName = Literal["regions", "circle", "forecast"]
RateSchedule = Literal["one-cycle", "constant", "step", "exponential", "inverse-time", "cosine"]
S = TypeVar("S", bound=BaseModel)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrainingSettings(Frozen):
    arch: str
    options: dict[str, Any] = Field(default_factory=dict)
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: str = "auto"
    mixed_precision: bool = True
    members: Annotated[int, Field(ge=1, le=100)] = 1
    head: HeadName = "regions"
    horizon: Annotated[int, Field(ge=1, le=3_600)] = 60

    steps: PositiveInt | None = 2_000
    minutes: PositiveFloat | None = None
    batch_size: Annotated[int, Field(gt=0, le=65_536)] = 64
    learning_rate: PositiveFloat = 3e-3
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    rate_schedule: RateSchedule = "one-cycle"
    betas: tuple[Decay, Decay] = (0.9, 0.99)
    weight_decay: NonNegativeFloat = 0.01
    gradient_limit: PositiveFloat | None = 1.0

    class_weights: Literal["equal", "inverse"] | ForEachClass = "equal"
    edge_weight: NonNegativeFloat = 0.0
    edge_share: Share = 0.0
    balance: Share = 0.5
    sampling: Literal["over", "under"] = "over"
    focal_gamma: Annotated[float, Field(ge=0, le=10)] = 0.0
    label_smoothing: Decay = 0.0
    norm_penalty: NonNegativeFloat = 0.1
    augment: bool = False

    checks: PositiveInt | Literal["epoch"] = 8
    patience: PositiveInt = 5
    monitor: Literal["macro_f1", "loss"] = "macro_f1"


TRAINING_CHOICES: dict[str, Range | Choice] = {
    "optimiser": Choice(["adamw", "adam", "sgd"]),
    "rate_schedule": Choice(get_args(RateSchedule)),
    "weight_decay": Range(1e-4, 0.3, log=True),
    "class_weights": Choice(["equal", "inverse"]),
    "balance": Range(0, 1),
    "sampling": Choice(["over", "under"]),
    "focal_gamma": Range(0, 3),
    "label_smoothing": Range(0, 0.2),
    "head": Choice(["regions", "circle"]),
    "members": Choice([1, 2, 3]),
}
"""What a search varies only when asked to."""

RECIPES: dict[str, dict[str, Any]] = {
    "tuned": {},
    "thesis": {
        "seed": 42,
        "steps": None,
        "batch_size": 1_024,
        "mixed_precision": False,
        "learning_rate": 1e-5,
        "optimiser": "adam",
        "rate_schedule": "constant",
        "betas": (0.9, 0.99),
        "weight_decay": 0.0,
        "gradient_limit": None,
        "class_weights": "inverse",
        "edge_weight": 0.0,
        "edge_share": 0.0,
        "balance": 0.0,
        "augment": False,
        "checks": "epoch",
        "patience": 3,
        "monitor": "loss",
    },
}


def validated(kind: type[S], values: Mapping[str, Any]) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "extra_forbidden":
            message = f"unknown setting {problem['loc'][0]!r}; choose from: {', '.join(kind.model_fields)}"
        else:
            message = f"setting {problem['loc'][0]} = {problem['input']!r}: {problem['msg'].lower()}"
        raise InputError(message) from error


def read_config(path: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as TOML ({first_line(error)})") from error


def training_settings(*layers: Mapping[str, Any], recipe: str = "tuned") -> TrainingSettings:
    """The architecture's defaults, then the recipe, then each layer in turn. A value of None is no choice."""
    if recipe not in RECIPES:
        raise InputError(f"unknown recipe {recipe!r}; choose from: {', '.join(RECIPES)}")
    chosen: dict[str, Any] = {}
    for layer in layers:
        given = {name: value for name, value in layer.items() if value is not None}
        # A layer's budget replaces the one below it: --minutes alone is not cut short by a default of steps.
        budget = {"steps": None, "minutes": None} if given.keys() & {"steps", "minutes"} else {}
        chosen |= budget | given
    architecture = registry.architectures.get(str(chosen["arch"]) if "arch" in chosen else None)
    settings = validated(
        TrainingSettings, {**architecture.settings, **RECIPES[recipe], **chosen, "arch": architecture.name}
    )
    parameters = list(inspect.signature(architecture.build).parameters.values())[2:]
    known = sorted({*(p.name for p in parameters if p.kind != p.VAR_KEYWORD), *architecture.options})
    if unknown := settings.options.keys() - set(known):
        raise InputError(f"{architecture.name} has no option {min(unknown)!r}; choose from: {', '.join(known)}")
    return settings.model_copy(update={"options": {**architecture.options, **settings.options}})
