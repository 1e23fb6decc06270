"""The thesis's greedy feature selection: add the group that lifts the macro F1 most, while that is worth it."""

from collections.abc import Iterator, Sequence

from pydantic import Field, NonNegativeFloat

from freddie_core import registry
from freddie_core.contracts.progress import Progress, silent
from freddie_core.contracts.series import spoken
from freddie_core.errors import FreddieError, InputError
from freddie_core.experiments.fitting import FittingExperiment, FittingJob, FittingTrial, best_of
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.results import CandidateRow, SelectionResult
from freddie_core.experiments.scheduling import Cluster, scheduler
from freddie_core.model.settings import TrainingSettings, plugins_needed
from freddie_core.run import Run
from freddie_core.store import Store
from freddie_core.validation import Frozen, validated

TRIAL_DEFAULTS = {"arch": "mlp", "steps": 1_500, "checks": 2}


class SelectionSettings(Frozen):
    start: tuple[str, ...] = Field(min_length=1)
    candidates: tuple[str, ...]
    least_gain: NonNegativeFloat
    training: TrainingSettings


def plan_selection(
    store: Store, start: Sequence[str], candidates: Sequence[str], least_gain: float, training: TrainingSettings
) -> SelectionSettings:
    """Without candidates, every group that the store can give is one."""
    store.required_split("train")
    store.required_split("eval")
    start, candidates = _registered(start), _registered(candidates)
    channels = set(store.contents.channels)
    usable = [feature.name for feature in registry.features if channels.issuperset(feature.channels_needed)]
    for name in (*start, *candidates):
        if lacking := [channel for channel in registry.features[name].channels_needed if channel not in channels]:
            raise InputError(f"{store.path}: has no {spoken(lacking[0])}, which the group {name} needs")
    others = [name for name in candidates or usable if name not in start]
    return validated(
        SelectionSettings, {"start": start, "candidates": others, "least_gain": least_gain, "training": training}
    )


def _registered(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(registry.features[name].name for name in names))


def _groups(trial: FittingTrial) -> tuple[str, ...]:
    return trial.job.training.features or ()


class _Selection(FittingExperiment):
    def __init__(self, run: Run, tracker: Tracker, progress: Progress, settings: SelectionSettings) -> None:
        super().__init__(run, tracker, progress)
        self._settings = settings

    def propose(self) -> FittingTrial | None:
        *_, (current, _) = self.steps()
        return next((trial for trial in current if trial.name not in self.trials), None)

    def steps(self) -> Iterator[tuple[list[FittingTrial], FittingTrial | None]]:
        """The trials of each step so far, and the one that it chose."""
        tried, score = [self._settings.start], -float("inf")
        while tried:
            trials = [self._trial(features) for features in tried]
            best = best_of(trials) if all(trial.ending for trial in trials) else None
            if not best or best.score is None or best.score - score < self._settings.least_gain:
                yield trials, None
                return
            yield trials, best
            chosen, score = _groups(best), best.score
            tried = [(*chosen, name) for name in self._settings.candidates if name not in chosen]

    def _trial(self, features: tuple[str, ...]) -> FittingTrial:
        added = len(features) - len(self._settings.start)
        name = f"step{added}-{features[-1]}" if added else "start"
        job = FittingJob(training=self._settings.training.model_copy(update={"features": features}))
        return self.trials.get(name) or FittingTrial(name=name, values={"features": list(features)}, job=job)


def select_features(
    run: Run, store: Store, tracker: Tracker, cluster: Cluster, progress: Progress = silent
) -> SelectionResult:
    settings = SelectionSettings.model_validate(run.request.settings)
    needed = plugins_needed(settings.training.model_copy(update={"features": settings.start + settings.candidates}))
    with scheduler(run, store, cluster, len(settings.candidates), needed) as ray:
        selection = _Selection(run, tracker, progress, settings)
        ray.run(selection)
    steps = list(selection.steps())
    chosen = [best for _, best in steps if best]
    if not chosen:
        raise FreddieError(f"the first trial failed: {steps[0][0][0].error}")
    return SelectionResult(
        features=list(_groups(chosen[-1])),
        macro_f1=chosen[-1].score or 0,
        steps=[
            [CandidateRow(**dict(selection.row(t)), added=_groups(t)[-1], chosen=t is best) for t in trials]
            for trials, best in steps
        ],
        simulated=store.contents.simulated,
        folder=run.folder,
    )
