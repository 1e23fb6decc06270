"""What a search may vary, how a point of that becomes settings, and a searcher at work on one architecture."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, get_args

import numpy as np

from freddie_core import registry
from freddie_core.contracts import Architecture, Choice, Option, Range, Searcher
from freddie_core.contracts.options import Point, Space, lies_in
from freddie_core.errors import FreddieError, described
from freddie_core.experiments.fitting import FittingTrial
from freddie_core.model.settings import DERIVED, OWN, Layer, RateSchedule, TrainingSettings, plugins_used
from freddie_core.plugin_options import declaring

TRAINING_CHOICES: Space = {
    "optimiser": Choice(["adamw", "adam", "sgd", "muon"]),
    "rate_schedule": Choice(get_args(RateSchedule)),
    "weight_decay": Range(1e-4, 0.3, log=True),
    "class_weights": Choice(["equal", "inverse"]),
    "balance": Range(0, 1),
    "sampling": Choice(["over", "under"]),
    "members": Choice([1, 2, 3]),
    "features": Choice([OWN, DERIVED]),
}


def as_declared(name: str) -> str:
    """A name to vary, in any letter case, as its plugin spells it. freddie's own are in lower case."""
    declared = [key for entries in registry.CONFIGURABLE for entry in entries for key in entry.options]
    declared += [key for one in registry.architectures for key in (*one.options, *one.space, *one.choices)]
    return name if name in declared else next((key for key in declared if key.lower() == name.lower()), name.lower())


def choices_of(settings: TrainingSettings, vary: Collection[str]) -> Space:
    """What is varied only when asked for: training's choices, which plugin serves, and the options of those that do."""
    architecture, used = registry.architectures[settings.arch], plugins_used(settings)
    plugins: dict[str, Choice] = {}
    interchangeable: Mapping[registry.Registry[Any], list[str]] = {
        registry.heads: [head.name for head in registry.heads if not head.change],
        registry.losses: registry.losses.names(),
        registry.decoders: registry.decoders.names(),
    }
    for entries, names in interchangeable.items():
        plugins[entries.kind] = Choice(names)
        if {entries.kind, "all"} & set(vary):
            used += [(entries, name) for name in names]
    declared = {key: option for entries, name in used for key, option in entries[name].options.items()}
    options = {**declared, **architecture.options}
    varied = {name: option.vary for name, option in options.items() if isinstance(option, Option) and option.vary}
    return {**TRAINING_CHOICES, **plugins, **varied, **architecture.choices}


def as_layer(architecture: Architecture, point: Point) -> Layer:
    """The network's options go in their table, and a range of an integer option is rounded."""
    layer: dict[str, Any] = {"options": {}}
    for name, value in point.items():
        option = _option(architecture, name)
        is_setting = name not in architecture.options and (option or name in TrainingSettings.model_fields)
        whole = isinstance(option, Option) and type(option.default) is int and isinstance(value, float)
        (layer if is_setting else layer["options"])[name] = round(value) if whole else value
    return layer


def point_of(settings: TrainingSettings, space: Space, asked: Point) -> Point:
    """Where in the space a trial with these settings lies."""
    architecture = registry.architectures[settings.arch]
    unused = {name: one.default for name in space if isinstance(one := _option(architecture, name), Option)}
    dumped = {name: value for name, value in settings.model_dump(mode="json").items() if value is not None}
    values = {**unused, **asked, **dumped, "features": asked.get("features", OWN), **settings.options}
    return {name: values[name] for name in space if name in values}


def _option(architecture: Architecture, name: str) -> object:
    if name in architecture.options:
        return architecture.options[name]
    return next((entries[owner].options[name] for entries, owner in declaring(name)), None)


class Proposals:
    """Its whole state follows from the trials, so none is saved.

    With a `lag`, a trial's settings depend on just those that lie that many or more before it, and so not on which of
    the trials that run at once ends first.
    """

    def __init__(self, searcher: Searcher, space: Space, seed: int, lag: int | None = None) -> None:
        self._title, self._space, self._lag = registry.searchers.title(searcher.name), space, lag
        with self._blamed():
            self._proposer = searcher.start(space, seed)
        self._asked = 1  # the first trial is the default configuration
        self._told: dict[str, float | None] = {}

    def must_wait(self, earlier: Sequence[FittingTrial]) -> bool:
        return bool(self._lag) and not all(trial.ending for trial in self._known(earlier))

    def next(self, earlier: Sequence[FittingTrial]) -> Point:
        """After a resume it first asks for the earlier ones again, or it would repeat them."""
        for count in range(min(self._asked, len(earlier)), len(earlier) + 1):
            for trial in self._known(earlier[:count]):
                if trial.ending and trial.name not in self._told:
                    self._tell(trial)
            point = self.ask()
        self._asked = len(earlier) + 1
        return point

    def ask(self) -> Point:
        with self._blamed():
            point = {k: v.item() if isinstance(v, np.generic) else v for k, v in self._proposer.ask().items()}
        if not lies_in(point, self._space):
            raise FreddieError(f"{self._title} gave {point}, which is no point of {dict(self._space)}")
        return point

    def _known(self, earlier: Sequence[FittingTrial]) -> Sequence[FittingTrial]:
        return earlier[: max(len(earlier) + 1 - self._lag, 1)] if self._lag else earlier

    def _tell(self, trial: FittingTrial) -> None:
        """One that was stopped or failed counts as no better than the worst, so that its like is not tried again."""
        score = trial.score
        if score is None:
            last_check = [trial.rung_scores[max(trial.rung_scores)]] if trial.rung_scores else []
            score = min([*last_check, *(told for told in self._told.values() if told is not None)], default=None)
        self._told[trial.name] = score
        # A default may lie outside what is searched.
        if score is not None and lies_in(trial.values, self._space):
            with self._blamed():
                self._proposer.tell(dict(trial.values), score)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise FreddieError(f"{self._title} failed: {described(error)}") from error
