"""What a search is asked to do, and which trial it runs next.

Each architecture first trains its default configuration. A budget in FLOPs or windows is every trial's own, and none is
stopped. With a budget in minutes, the steps that the first trial managed in its share become the budget of the others,
so ASHA compares equals and stops none for being slow. Last, each architecture's best configuration is repeated for
every fold and seed.
"""

from collections.abc import Collection, Iterator

from pydantic import Field, PositiveFloat, PositiveInt

from freddie_core import registry
from freddie_core.contracts import Choice, Range
from freddie_core.contracts.options import Space
from freddie_core.contracts.progress import Progress
from freddie_core.errors import InputError
from freddie_core.experiments.fitting import FittingExperiment, FittingJob, FittingTrial, best_of, steps_done
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.search.space import Proposals, as_layer, choices_of, point_of
from freddie_core.model.settings import BUDGETS, DERIVED, RECIPES, Layer, plugins_needed, training_settings
from freddie_core.plugin_options import Used, configured, declaring
from freddie_core.run import Run
from freddie_core.spelling import option
from freddie_core.store import Store
from freddie_core.validation import Frozen, validated

THESIS = "thesis"
_DEFAULT_TRIALS, _CHECKS = 2, 4
# The same work for each, whatever the machine. The steps only end a network so small that its time goes elsewhere.
_QUICK_LOOK = {"flops": 1e12, "steps": 2_500}
_TRAINING_SHARE = 0.7  # of the time; starting up and scoring take the rest


class SearchSettings(Frozen):
    architectures: tuple[str, ...]
    trials: PositiveInt | None = None
    """For each architecture. If not given, up to the default number, as time allows."""
    minutes: PositiveFloat | None = None
    steps: PositiveInt | None = None
    windows: PositiveInt | None = None
    flops: PositiveFloat | None = None
    quick_look: bool = False
    """No budget was given."""
    recipe: str = "tuned"
    searcher: str = "tpe"
    vary: tuple[str, ...] = ()
    folds: int | None = Field(None, ge=2, le=100)
    seeds: int = Field(1, ge=1, le=100)
    seed: int = Field(0, ge=0, lt=2**31)
    device: str = "auto"
    training: Layer = Field(default_factory=dict)

    @property
    def repeats(self) -> list[tuple[int, int]]:
        """Seed and fold. Without folds, the search's own trial stands for the first seed."""
        seeds = range(self.seed + (not self.folds), self.seed + self.seeds)
        return [(seed, fold) for seed in seeds for fold in range(self.folds or 1)]

    @property
    def most_trials(self) -> int:
        return len(self.architectures) * ((self.trials or _DEFAULT_TRIALS) + len(self.repeats))

    @property
    def at_once(self) -> int:
        return len(self.architectures) * max((self.trials or _DEFAULT_TRIALS) - 1, len(self.repeats), 1)

    @property
    def repeats_exactly(self) -> bool:
        return bool(self.windows or self.flops)

    @property
    def for_trials(self) -> Layer:
        own = registry.searchers[self.searcher].options
        return {name: value for name, value in self.training.items() if name not in own}

    def space(self, arch: str) -> Space:
        """What the user fixed is not searched."""
        fixed = {*self.training, *self.training.get("options", ()), *(RECIPES[THESIS] if self.recipe == THESIS else ())}
        asked = {name: values for name, values in self._choices(arch).items() if {name, "all"} & set(self.vary)}
        space = {**asked, **registry.architectures[arch].space}
        return {name: values for name, values in space.items() if name not in fixed and not _is_one_value(values)}

    def _choices(self, arch: str) -> Space:
        return choices_of(training_settings(self.training, {"arch": arch}, recipe=self.recipe), self.vary)

    def proposals(self, arch: str, lag: int | None = None) -> Proposals:
        searcher = configured(registry.searchers[self.searcher], self.training)
        return Proposals(searcher, self.space(arch), self.seed + self.architectures.index(arch), lag)

    def needed(self) -> list[Used]:
        """What every node must have."""
        trainings = (training_settings(self.training, {"arch": a}, recipe=self.recipe) for a in self.architectures)
        return [used for training in trainings for used in plugins_needed(training)]

    def check(self) -> None:
        if self.minutes and self.repeats_exactly:
            exact = option("windows" if self.windows else "flops")
            raise InputError(f"{exact} and {option('minutes')} do not go together: a share of time would not repeat")
        known = {"all"}
        for arch in self.architectures:
            known |= {*self._choices(arch), *registry.architectures[arch].space}
        if unknown := min(set(self.vary) - known, default=None):
            for entries, name in declaring(unknown):
                cause = "which is not in use" if entries[name].options[unknown].vary else "and has no values to try"
                raise InputError(f"{option('vary')}: {unknown} is an option of {entries.title(name)}, {cause}")
            raise InputError(f"{option('vary')}: unknown choice {unknown!r}; choose from: {', '.join(sorted(known))}")
        # A faulty searcher shows here, and not after the first trial.
        if arch := next(filter(self.space, self.architectures), ""):
            self.proposals(arch).ask()

    def check_store(self, store: Store) -> None:
        orbits = len(store.required_split("train") + store.required_split("eval"))
        if orbits < (self.folds or 0):
            raise InputError(f"{store.path}: {orbits} train and eval orbits are too few for {self.folds} folds")


def _is_one_value(values: Range | Choice) -> bool:
    return isinstance(values, Choice) and len(values.values) == 1


def plan_search(given: Layer) -> SearchSettings:
    """What is not given is filled in so that the comparison is fair: the same inputs and the same work for each.

    The thesis's recipe has its own inputs and configurations, and trains each until it stops improving.
    """
    settings = validated(SearchSettings, given)
    if settings.recipe == THESIS:
        settings = settings.model_copy(update={"trials": settings.trials or 1})
    else:
        if not any(getattr(settings, budget) for budget in BUDGETS):
            settings = settings.model_copy(update={**_QUICK_LOOK, "quick_look": True})
        if len(settings.architectures) > 1 and not {"features", "all"} & set(settings.vary):
            settings = settings.model_copy(update={"training": {"features": DERIVED, **settings.training}})
    settings.check()
    return settings


class Search(FittingExperiment):
    def __init__(self, run: Run, tracker: Tracker, progress: Progress, settings: SearchSettings, slots: int) -> None:
        super().__init__(run, tracker, progress)
        self.settings, self.most_trials = settings, settings.most_trials
        self._limit = settings.trials or _DEFAULT_TRIALS
        self._minutes = settings.minutes
        in_turn = min(self._limit, 2) + bool(settings.repeats)
        self._minutes_each = self._minutes and self._minutes * _TRAINING_SHARE / max(
            settings.most_trials / slots, in_turn
        )
        self._spaces = {arch: space for arch in settings.architectures if (space := settings.space(arch))}
        lag = slots if settings.repeats_exactly else None
        self._proposals = {arch: settings.proposals(arch, lag) for arch in self._spaces}

    def pruned_groups(self) -> Collection[str]:
        # Whom ASHA stops depends on who reaches a check first.
        return () if self.settings.repeats_exactly or self.settings.recipe == THESIS else self._spaces.keys()

    def searched(self, arch: str) -> list[FittingTrial]:
        return [trial for trial in self.trials.values() if trial.group == arch]

    def repeated(self, arch: str) -> list[FittingTrial]:
        return [trial for trial in self.trials.values() if trial.group == f"{arch}, repeated"]

    def best(self, arch: str) -> FittingTrial | None:
        return best_of(self.searched(arch))

    def has_converged(self, trial: FittingTrial) -> bool:
        """A short training flattens too, since its rate falls as its budget runs out. That does not count."""
        usual = training_settings({"arch": trial.job.training.arch}, recipe=self.settings.recipe).steps
        long_enough = steps_done(trial) >= (usual or 0) or len(trial.rung_scores) < _CHECKS
        return bool(long_enough and trial.latest and trial.latest.final and trial.latest.final.converged)

    def propose(self) -> FittingTrial | None:
        if ready := [arch for arch in self.settings.architectures if self._may_search(arch)]:
            return self._searched_trial(min(ready, key=lambda arch: len(self.searched(arch))))
        return next((trial for trial in self._repeats() if trial.name not in self.trials), None)

    def _may_search(self, arch: str) -> bool:
        earlier = self.searched(arch)
        if not earlier:
            return True
        if len(earlier) >= self._limit or arch not in self._spaces or not earlier[0].ending or self.repeated(arch):
            return False
        if self._proposals[arch].must_wait(earlier):
            return False
        if self.settings.trials or not self._minutes:
            return True
        return self.seconds() + earlier[0].wall_seconds < 60 * self._minutes

    def _searched_trial(self, arch: str) -> FittingTrial:
        earlier, given = self.searched(arch), self.settings
        name = f"{arch}-{len(earlier) + 1}"
        budget: Layer = {**given.model_dump(include={"steps", "windows", "flops"}), "minutes": self._minutes_each}
        if earlier and earlier[0].state == "finished" and self._minutes:
            budget = {"steps": steps_done(earlier[0])}
        asked = self._proposals[arch].next(earlier) if earlier else {}
        varied = as_layer(registry.architectures[arch], asked)
        training = training_settings(
            given.for_trials,
            varied,
            {"arch": arch, "options": varied["options"] | given.training.get("options", {}), **budget},
            {"seed": given.seed, "device": given.device, "checks": None if given.recipe == THESIS else _CHECKS},
            recipe=given.recipe,
        )
        values = point_of(training, self._spaces.get(arch, {}), asked)
        return FittingTrial(name=name, group=arch, values=values, job=FittingJob(training=training))

    def _repeats(self) -> Iterator[FittingTrial]:
        folds = self.settings.folds
        for arch in self.settings.architectures:
            if not (best := self.best(arch)) or not all(trial.ending for trial in self.searched(arch)):
                continue
            for seed, fold in self.settings.repeats:
                # A fold has no orbits to tell it when to stop, and a share of time would not repeat.
                same = {"seed": seed} | ({"steps": steps_done(best), "minutes": None} if folds or self._minutes else {})
                yield FittingTrial(
                    name=f"{arch}-seed{seed}" + f"-fold{fold + 1}" * bool(folds),
                    group=f"{arch}, repeated",
                    values=best.values,
                    job=FittingJob(training=best.job.training.model_copy(update=same), fold=fold, folds=folds),
                )
