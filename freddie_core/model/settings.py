"""Everything that decides a training run, as one frozen object: from defaults, a recipe, a file and flags."""

import inspect
import logging
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from freddie_core import registry
from freddie_core.contracts import Architecture, Augmentation
from freddie_core.errors import InputError, first_line
from freddie_core.model.card import Card
from freddie_core.plugin_options import Used, declaring, options_in_use, resolved
from freddie_core.spelling import command, option
from freddie_core.store import Store
from freddie_core.validation import Frozen, validated

log = logging.getLogger(__name__)

Layer = Mapping[str, Any]
"""Some of the settings, from one source such as a recipe, a file or the flags, and not checked yet."""
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
ForEachClass = Annotated[tuple[PositiveFloat, ...], Field(min_length=5, max_length=5)]
BUDGETS = ("steps", "minutes", "windows", "flops")
OWN, DERIVED = "own", "derived"
"""Sets of features: an architecture's own, and those of the default architecture."""
ARGUMENTS = "arguments"
"""The table of a file that has, under the name of a command, what to do if its flags are not given."""
RECORDED = "recorded"
"""The table of a logged file that says what its run had."""
_FINE_TUNING_STEPS, _FINE_TUNING_RATE = 200, 0.1  # the rate is relative to the architecture's own
RateSchedule = Literal["one-cycle", "constant", "step", "exponential", "inverse-time", "cosine", "plateau"]


class TrainingSettings(Frozen):
    """Beside these fields it holds the options of plugins, which `training_settings` checks."""

    model_config = ConfigDict(extra="allow")

    arch: str
    options: dict[str, Any] = Field(default_factory=dict)
    """The network's own, such as `width` or `dropout`. A wrong name gets the valid ones."""
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """`own`, `derived` (those of the default architecture), or a list of names from `freddie plugins`."""
    window: Annotated[int, Field(ge=8, le=2**17)] | None = None
    """In ticks. If not given, the architecture's own."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    mixed_precision: bool = True
    """Train in bfloat16, where the hardware has it."""
    members: Annotated[int, Field(ge=1, le=100)] = 1
    """The size of an ensemble."""
    head: str = "regions"
    """`regions`, `circle` (targets on the fifth roots of unity) or `forecast`."""
    horizon: Annotated[int, Field(ge=1, le=3_600)] = 60
    """The ticks within which a forecast foresees a change of region."""
    decoder: str = "ordered"

    steps: PositiveInt | None = 2_000
    """With `minutes`, `windows` and `flops` the budget; the first to be used up ends the training."""
    minutes: PositiveFloat | None = None
    windows: PositiveInt | None = None
    flops: PositiveFloat | None = None
    batch_size: Annotated[int, Field(gt=0, le=65_536)] = 64
    learning_rate: PositiveFloat = 3e-3
    optimiser: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    rate_schedule: RateSchedule = "one-cycle"
    """`plateau` cuts the rate whenever two checks bring no gain; the others follow the budget."""
    betas: tuple[Decay, Decay] = (0.9, 0.99)
    weight_decay: NonNegativeFloat = 0.01
    gradient_limit: PositiveFloat | None = 1.0
    """The most that a step's gradient may measure."""

    class_weights: Literal["equal", "inverse"] | ForEachClass = "equal"
    """`equal`, `inverse` (of their frequency), or a number for each of the five regions."""
    edge_weight: NonNegativeFloat = 0.0
    """The extra weight of ticks within 64 of an edge."""
    side_weight: NonNegativeFloat = 0.6
    """That of the sides, from which passages are read, beside the regions. At 0 the model gives none."""
    edge_share: Share = 0.0
    """The share of windows that are drawn around an edge."""
    balance: Share = 0.5
    """For the other windows, 0 draws the regions as they come, and 1 each equally often."""
    sampling: Literal["over", "under"] = "over"
    """Whether `balance` repeats the rare regions, or leaves out most of the common ones."""
    loss: str | None = None
    """If not given, the head's own or else the default one."""
    augment: bool | tuple[str, ...] = False
    """A list of names from `freddie plugins`; true is the architecture's own list, or else the usual one."""
    further_data: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(default_factory=dict)
    """Other stores, of any planet, each with its share of the windows. Their train orbits are used."""

    checks: PositiveInt | Literal["epoch"] = 8
    """How often the eval split is scored. The weights of the best check are kept."""
    patience: PositiveInt = 5
    """So many checks without a gain in `monitor` end the training."""
    monitor: Literal["macro_f1", "loss"] = "macro_f1"

    @property
    def plugin_options(self) -> Layer:
        return self.model_extra or {}


RECIPES: dict[str, Layer] = {
    "tuned": {},
    # For studies that train dozens of models: it learns the store's own kind of data, and no other.
    "quick": {"augment": ("replay", "reorient")},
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


def training_settings(*layers: Layer, recipe: str = "tuned") -> TrainingSettings:
    """The architecture's defaults, then the recipe, then each layer in turn. A value of None is no choice."""
    if recipe not in RECIPES:
        raise InputError(f"unknown recipe {recipe!r}; choose from: {', '.join(RECIPES)}")
    chosen: dict[str, Any] = {}
    for layer in layers:
        given = {name: value for name, value in layer.items() if value is not None}
        # A layer's budget replaces the one below it: --minutes alone is not cut short by a default of steps.
        budget = dict.fromkeys(BUDGETS) if given.keys() & BUDGETS else {}
        chosen |= budget | given
    architecture = registry.architectures.get(str(chosen["arch"]) if "arch" in chosen else None)
    own = {name: value for name, value in architecture.settings.items() if name not in RECIPES}
    chosen = {**own, **RECIPES[recipe], **architecture.settings.get(recipe, {}), **chosen, "arch": architecture.name}
    if chosen.get("augment") is True:
        chosen["augment"] = own.get("augment") or True
    settings = validated(TrainingSettings, chosen | {"features": _features(chosen.get("features"))})
    if sum(settings.further_data.values()) >= 1:
        raise InputError("the shares of further_data must leave some windows for the store itself")
    settings = settings.model_copy(update=_as_registered(settings))
    options = options_in_use(plugins_used(settings), settings.plugin_options, TrainingSettings.model_fields)
    return settings.model_copy(update={**options, "options": _network_options(architecture, settings.options)})


def _features(given: object) -> object:
    """The name of a set, or names with commas, may stand for a list."""
    if not isinstance(given, str):
        return given
    sets = {OWN: None, DERIVED: registry.architectures.default().features}
    return sets.get(given.strip().lower(), registry.features.spelled(given))


def feature_set(features: Sequence[str]) -> str:
    """The shortest way to ask for these."""
    derived = _own_features(registry.architectures.default().name)
    certain = {name for name in derived if not registry.features[name].wants}
    return DERIVED if certain <= set(features) <= set(derived) else ",".join(features)


def _as_registered(settings: TrainingSettings) -> Layer:
    head, augment = registry.heads[settings.head], settings.augment
    return {
        "features": settings.features and tuple(registry.features[name].name for name in settings.features),
        "head": head.name,
        "loss": None if head.loss and not settings.loss else registry.losses.get(settings.loss).name,
        "decoder": registry.decoders[settings.decoder].name,
        "augment": augment if isinstance(augment, bool) else tuple(one.name for one in augmentations_of(augment)),
    }


def _network_options(architecture: Architecture, given: Layer) -> Layer:
    parameters = list(inspect.signature(architecture.build).parameters.values())[2:]
    known = sorted({*(p.name for p in parameters if p.kind != p.VAR_KEYWORD), *architecture.options})
    if unknown := given.keys() - set(known):
        raise InputError(f"{architecture.name} has no option {min(unknown)!r}; choose from: {', '.join(known)}")
    own = resolved(architecture.options, {**architecture.settings.get("options", {}), **given})
    return own | {name: value for name, value in given.items() if name not in own}


def augmentations_of(augment: bool | Sequence[str]) -> list[Augmentation]:
    if isinstance(augment, bool):
        chosen = [one for one in registry.augmentations if one.default] if augment else []
    else:
        chosen = [registry.augmentations[name] for name in augment]
    if len(replaying := [one.name for one in chosen if one.replay]) > 1:
        raise InputError(f"the augmentations {' and '.join(replaying)} each choose the rows to read; use one of them")
    return chosen


def plugins_used(settings: TrainingSettings) -> list[Used]:
    """All but the architecture."""
    return [
        *((registry.features, name) for name in settings.features or _own_features(settings.arch)),
        (registry.heads, settings.head),
        *([(registry.losses, settings.loss)] if settings.loss else []),
        *((registry.augmentations, one.name) for one in augmentations_of(settings.augment)),
        (registry.decoders, settings.decoder),
    ]


def plugins_needed(settings: TrainingSettings) -> list[Used]:
    """To train with these settings."""
    return [(registry.architectures, settings.arch), *plugins_used(settings)]


def _own_features(arch: str) -> tuple[str, ...]:
    own = _features(registry.architectures[arch].features)
    assert isinstance(own, tuple | list)
    return tuple(own)


def with_features(settings: TrainingSettings, channels: Collection[str]) -> TrainingSettings:
    """Unless features were chosen, they are those of the architecture's own that these channels can give.

    Weights that training never moves would upset a model once their channel turns up, so such features are left out.
    """
    fed = {*channels, *(name for one in augmentations_of(settings.augment) for name in one.supplies)}
    usable = tuple(
        feature.name
        for feature in (registry.features[name] for name in settings.features or _own_features(settings.arch))
        if settings.features or set(feature.channels_needed) <= set(channels)
        if not feature.wants or fed.intersection(feature.wants)
    )
    if not usable:
        raise InputError("the store has none of the channels that these features read")
    return settings.model_copy(update={"features": usable})


def _read_toml(path: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as TOML ({first_line(error)})") from error


def read_config(path: Path | None) -> Layer:
    layer = {name: value for name, value in _read_toml(path).items() if name not in (ARGUMENTS, RECORDED)}
    if isinstance(further := layer.get("further_data"), dict):  # a worker or a resumed run starts in another folder
        layer["further_data"] = {str(Path(store).expanduser().absolute()): share for store, share in further.items()}
    return layer


def read_arguments(path: Path | None, of_command: str) -> dict[str, Any]:
    tables = _read_toml(path).get(ARGUMENTS, {})
    if not (isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())):
        raise InputError(f"{path}: arguments go under the name of their command, like [{ARGUMENTS}.{of_command}]")
    return tables.get(of_command, {})


def note_other_data(path: Path | None, store: Store) -> None:
    recorded = _read_toml(path).get(RECORDED)
    if isinstance(recorded, dict) and recorded.get("data", store.fingerprint) != store.fingerprint:
        log.warning("%s was logged with other data or labels than %s has, so the scores may differ", path, store.path)


def note_overruled(config: Layer, names: Collection[str], by: str) -> None:
    if overruled := [name for name in config if name in names]:
        log.warning("`%s` sets %s itself, whatever %s says", command(by), " and ".join(overruled), option("config"))


def settings_for(parent: str | None, layers: Sequence[Layer], recipe: str) -> TrainingSettings:
    """A `parent` model keeps its shape, and as a student is trained briefly and gently unless the layers differ."""
    if parent is None:
        return _noting_unused(training_settings(*layers, recipe=recipe), layers)
    from freddie_core.model.model_file import load_model

    card = load_model(parent).card
    shape = card.model_dump(include={"arch", "options", "features", "head", "members"})
    if any(layer.get("arch") not in (None, card.arch) for layer in layers):
        raise InputError(f"{option('from', parent)} keeps the arch of its model, which is {card.arch}")
    # Only a forecast has a horizon, but every training records one.
    shape["horizon"] = card.horizon or card.training.get("horizon") or TrainingSettings.model_fields["horizon"].default
    # The decoder has no part in the weights, so it may change.
    changeable = registry.decoders[card.decoder].options
    shape |= {name: value for name, value in card.plugin_options.items() if name not in changeable}
    decoding = {"decoder": card.decoder, **{k: v for k, v in card.plugin_options.items() if k in changeable}}
    rate = _FINE_TUNING_RATE * training_settings(shape).learning_rate
    gentle = {"steps": _FINE_TUNING_STEPS, "learning_rate": rate} if recipe != "thesis" else {}
    settings = training_settings(shape, decoding, gentle, *layers, recipe=recipe)
    kept = training_settings(shape)
    for name, value in shape.items():
        if getattr(settings, name) != getattr(kept, name):
            own = getattr(card, name) or "none" if name in Card.model_fields else value
            raise InputError(f"{option('from', parent)} keeps the {name} of its model, which is {own}")
    return _noting_unused(settings, layers)


def _noting_unused(settings: TrainingSettings, layers: Sequence[Layer]) -> TrainingSettings:
    used = plugins_used(settings)
    kinds = {registry.losses, registry.augmentations, *(entries for entries, _ in used)}
    for name in sorted(settings.plugin_options.keys() & {name for layer in layers for name in layer}):
        owners = declaring(name)
        if all(entries in kinds and (entries, owner) not in used for entries, owner in owners):
            log.warning(
                "%s has no effect: it is for the %s %r, which is not in use", name, owners[0][0].kind, owners[0][1]
            )
    return settings
