"""Learners side by side, each a Ray Tune trial, and what their curves do and do not show."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.integrate import trapezoid

from freddie_core.contracts.progress import Progress, silent
from freddie_core.errors import FreddieError, InputError
from freddie_core.experiments.active.choosing import acquisition_named, first_acquisition
from freddie_core.experiments.active.result import (
    FEWEST_SEEDS,
    SATURATED_WITHIN,
    AcquisitionRow,
    ActiveLearningResult,
    CurvePoint,
    LearnerRun,
    PairedTest,
    RoundRow,
    Saturation,
)
from freddie_core.experiments.active.rounds import (
    LearnerSettings,
    Round,
    Study,
    record_round,
    rounds,
    saved_rounds,
    unseen,
)
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.scheduling import Cluster, scheduler
from freddie_core.experiments.trials import Experiment, Trial, TrialEvent, TrialKind
from freddie_core.figures import save_figure
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import BUDGETS, Layer, TrainingSettings, plugins_needed, read_config, settings_for
from freddie_core.run import Run
from freddie_core.scores import LEVEL, bonferroni
from freddie_core.spelling import option
from freddie_core.store import UNLABELLED, Store
from freddie_core.validation import validated

log = logging.getLogger(__name__)
BASELINE, _WHOLE_POOL = "random", "whole pool"


def round_training(
    parent: str | None, config: Path | None, given: Layer, recipe: str
) -> tuple[TrainingSettings, int | None]:
    """The settings of a round; and, if they are left without a budget, the architecture's usual steps."""
    layers = [{"seed": 0, "checks": None if recipe == "thesis" else 1}, read_config(config), given]
    training = settings_for(parent, layers, recipe)
    if not training.steps or any(layer.get(budget) for layer in layers for budget in BUDGETS):
        return training, None
    return training.model_copy(update={"steps": None}), None if parent else training.steps


def plan_study(
    acquisitions: Sequence[str], seeds: int, shared: Mapping[str, object], training: TrainingSettings, reach: float
) -> Study:
    """Seed by seed, so that a study cut short still compares every function."""
    names = dict.fromkeys(acquisition_named(name).name for name in acquisitions)
    trainings = [validated(TrainingSettings, {**dict(training), "seed": training.seed + n}) for n in range(seeds)]
    learners = [
        validated(LearnerSettings, {**shared, "acquisition": name, "training": own}).with_options()
        for own in trainings
        for name in names
    ]
    if learners[0].unit == "crossing" and learners[0].max_orbits:
        budget = f"its budget is {option('max_crossings')}, not {option('max_orbits')}"
        raise InputError(f"{option('unit', 'crossing')}: {budget}")
    first_acquisition(learners[0].first)
    learners[0].next_count(0)
    return validated(Study, {"learners": learners, "reach": reach, "whole_pool": True})


def fitted_to(store: Store, study: Study) -> Study:
    """A score on time that the starting model has seen would say nothing, so the curve is drawn on what it has not."""
    if not store.split("train") and store.split(UNLABELLED):
        ways = f"use {option('oracle', 'person')}, or prepare it with {option('labels')}"
        raise InputError(f"{store.path}: has no labels to reveal; {ways}")
    pool, first = store.required_split("train"), study.learners[0]
    store.required_split("eval")
    if not first.start_from:
        return study
    (model := load_model(first.start_from)).move_to(store.planet)  # here, since a worker cannot show its note
    if len(unseen(store, "train", first.start_from)) < len(pool):
        log.warning(
            "model %s was trained on some of the pool, so the curves understate the labels needed", model.card.name
        )
    if unseen(store, "eval", first.start_from):
        return study
    if first.target or first.plateau or not unseen(store, "test", first.start_from):
        raise InputError(
            f"{store.path}: model {model.card.name} was trained on its eval orbits, so they cannot score it"
        )
    learners = tuple(learner.model_copy(update={"scored_on": "test"}) for learner in study.learners)
    return study.model_copy(update={"learners": learners})


def on_whole_pool(learner: LearnerSettings, orbits: int) -> LearnerSettings:
    """The same training, with all of the pool in its one round."""
    unlimited = dict.fromkeys(("max_orbits", "max_crossings", "target", "plateau"))
    at_once = {"acquisition": BASELINE, "first": BASELINE, "unit": "orbit", "schedule": f"constant:{orbits}"}
    return learner.model_copy(update=unlimited | at_once)


class RoundEvent(TrialEvent):
    round: Round


_LearnerTrial = Trial[LearnerSettings, RoundEvent]


def _learn(store: Store, learner: LearnerSettings, folder: Path, report: Callable[[RoundEvent], None]) -> None:
    for finished in rounds(store, learner, folder):
        report(RoundEvent(round=finished))


class _StudyExperiment(Experiment[LearnerSettings, RoundEvent]):
    kind = TrialKind(LearnerSettings, RoundEvent, _learn)

    def __init__(
        self, run: Run, tracker: Tracker, progress: Progress, planned: list[_LearnerTrial], store: Store
    ) -> None:
        super().__init__(run, tracker, progress)
        self._planned, self._planet = planned, store.planet
        self._total = sum(len(trial.job.sizes(len(store.split("train")))) for trial in planned)

    def propose(self) -> _LearnerTrial | None:
        return next((trial for trial in self._planned if trial.name not in self.trials), None)

    def settings_of(self, trial: _LearnerTrial) -> Mapping[str, object] | None:
        if trial.group == _WHOLE_POOL:  # its score is one of the study's own
            return None
        return {**trial.job.training.model_dump(mode="json"), **trial.job.facts().model_dump()}

    def record(self, trial: _LearnerTrial, event: RoundEvent) -> None:
        if settings := self.settings_of(trial):
            row = event.round.row(self.folder_of(trial), self._planet)
            record_round(self.tracker, trial.name, settings, row, event.round.ended)

    def show_progress(self) -> None:
        done = sum(trial.latest.round.number for trial in self.trials.values() if trial.latest)
        self.progress("Rounds", done, self._total)

    def learner_run(self, trial: _LearnerTrial) -> LearnerRun:
        done = saved_rounds(folder := self.folder_of(trial))
        return LearnerRun(
            **dict(trial.job.facts()),
            rounds=[finished.row(folder, self._planet) for finished in done],
            stopped_by=done[-1].stop if done else None,
            error=trial.error,
            **(trial.worker.model_dump(include={"node", "device"}) if trial.worker else {}),
        )


def _planned_trials(study: Study, pool: int) -> list[_LearnerTrial]:
    trials, first = [_LearnerTrial(name=learner.name, job=learner) for learner in study.learners], study.learners[0]
    is_limited = first.max_orbits or first.max_crossings or first.target or first.plateau
    # Otherwise each learner's last round is that very training.
    if study.whole_pool and (is_limited or (first.unit, first.between, first.dropout) != ("orbit", "restart", None)):
        for seed, learner in {learner.training.seed: learner for learner in study.learners}.items():
            trials.append(
                _LearnerTrial(name=f"whole-pool-seed{seed}", group=_WHOLE_POOL, job=on_whole_pool(learner, pool))
            )
    return trials


def run_study(
    run: Run, store: Store, tracker: Tracker, cluster: Cluster, progress: Progress = silent
) -> ActiveLearningResult:
    study = Study.model_validate(run.request.settings)
    needed = [used for learner in study.learners for used in (*plugins_needed(learner.training), *learner.strategies)]
    planned = _planned_trials(study, pool := len(store.split("train")))
    with scheduler(run, store, cluster, len(planned), needed) as ray:
        experiment = _StudyExperiment(run, tracker, progress, planned, store)
        ray.run(experiment)
    runs = [experiment.learner_run(trial) for trial in experiment.trials.values() if not trial.group]
    if all(each.error for each in runs):
        raise FreddieError(f"every run failed; the first says: {runs[0].error}")
    references = [experiment.learner_run(trial) for trial in experiment.trials.values() if trial.group] or runs
    whole = {one.seed: one.rounds[-1] for one in references if one.rounds and one.rounds[-1].orbits == pool}
    result = study_result(runs, whole if study.whole_pool else {}, study, store, run.folder)
    result.plot = save_figure(result.draw_curve("two-column"), run.folder / "learning.png")
    return result


def study_result(
    runs: Sequence[LearnerRun], whole_pool: Mapping[int, RoundRow], study: Study, store: Store, folder: Path
) -> ActiveLearningResult:
    """`whole_pool` has, by seed, the round that was trained on all of the pool."""
    first = study.learners[0]
    return ActiveLearningResult(
        runs=list(runs),
        comparison=compare_acquisitions([each for each in runs if not each.error], study.reach, whole_pool),
        whole_pool=_mean_point(list(whole_pool.values())) if whole_pool else None,
        reach=study.reach,
        scored_on=first.scored_on,
        eval_orbits=len(unseen(store, first.scored_on, first.start_from)),
        simulated=store.contents.simulated,
        planet=store.planet.name,
        folder=folder,
    )


def compare_acquisitions(
    runs: Sequence[LearnerRun], reach: float, whole_pool: Mapping[int, RoundRow]
) -> list[AcquisitionRow]:
    """The best first. Areas are over the numbers of units that all runs span."""
    if not runs:
        return []
    span = max(_units(run)[0] for run in runs), min(_units(run)[-1] for run in runs)
    groups: dict[str, list[LearnerRun]] = defaultdict(list)
    for run in runs:
        groups[run.acquisition].append(run)
    areas = {name: {run.seed: _area(run, *span) for run in own} for name, own in groups.items()}
    rows = []
    for name, own in groups.items():
        curve = [_mean_point(rounds) for rounds in zip(*(run.rounds for run in own), strict=False)]
        has_baseline = name != BASELINE and BASELINE in areas
        rows.append(
            AcquisitionRow(
                acquisition=name,
                uses_pool_labels=own[0].uses_pool_labels,
                seeds=len(own),
                curve=curve,
                area=float(np.mean(list(areas[name].values()))),
                area_margin=_score_margin(list(areas[name].values())),
                orbits_to_reach=_needed(curve, [point.orbits for point in curve], reach),
                crossings_to_reach=_needed(curve, [point.crossings for point in curve], reach),
                saturation=_saturation(own, curve, whole_pool),
                against_random=_paired(areas[name], areas[BASELINE], len(groups) - 1) if has_baseline else None,
            )
        )
    return sorted(rows, key=lambda row: -row.area)


def _mean_point(rounds: Sequence[RoundRow]) -> CurvePoint:
    scores = [row.scores["macro_f1"] for row in rounds]
    tests = [row.test_macro_f1 for row in rounds if row.test_macro_f1 is not None]
    return CurvePoint(
        orbits=round(np.mean([row.orbits for row in rounds])),
        crossings=_mean([row.crossings for row in rounds]),
        test_macro_f1=_mean([row.test_macro_f1 for row in rounds]),
        test_margin=_score_margin(tests),
        margin=(margin := _score_margin(scores)),
        interval=None if margin is None else np.clip(np.mean(scores) + np.array([-margin, margin]), 0, 1).tolist(),
        **{name: _mean([row.scores.get(name) for row in rounds]) for name in ("accuracy", "SK_recall", "MP_recall")},
        macro_f1=float(np.mean(scores)),
        years=float(np.mean([row.years for row in rounds])),
        worst_orbit_uncertainty=_mean([row.worst_orbit_uncertainty for row in rounds]),
        worst_step_uncertainty=_mean([row.worst_step_uncertainty for row in rounds]),
    )


def _mean(values: Sequence[float | None]) -> float | None:
    return None if None in values else float(np.array(values).mean())


def _margin(values: Sequence[float]) -> float | None:
    """Half the 95 % interval of the mean."""
    return float(stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * stats.sem(values)) if len(values) > 1 else None


def _score_margin(scores: Sequence[float]) -> float | None:
    """Two seeds give an interval 13 times as wide as their difference, which says nothing."""
    return _margin(scores) if len(scores) >= FEWEST_SEEDS else None


def _units(run: LearnerRun) -> list[int]:
    return [row.orbits if run.unit == "orbit" else row.crossings or 0 for row in run.rounds]


def _area(run: LearnerRun, low: int, high: int) -> float:
    """Under the learning curve, divided by its width: the mean macro F1 from `low` to `high` units."""
    units, scores = _units(run), [row.scores["macro_f1"] for row in run.rounds]
    corners = [low, *(count for count in units if low < count < high), high]
    heights = np.interp(corners, units, scores)
    return float(trapezoid(heights, corners) / (high - low) if high > low else heights[0])


def _needed(curve: Sequence[CurvePoint], counts: Sequence[float | None], score: float) -> float | None:
    """The count at which the mean curve reaches the score for good, on a straight line between rounds."""
    index = next((at for at in range(len(curve)) if all(point.macro_f1 >= score for point in curve[at:])), None)
    if index is None or None in counts:
        return None
    ends = slice(max(index - 1, 0), index + 1)
    return float(np.interp(score, [end.macro_f1 for end in curve[ends]], np.array(counts[ends])))


def _saturation(
    runs: Sequence[LearnerRun], curve: Sequence[CurvePoint], whole_pool: Mapping[int, RoundRow]
) -> Saturation | None:
    """The first round from which on the seeds show, with 95 % confidence, that the whole pool gives little more."""
    paired = [(run.rounds[: len(curve)], whole_pool[run.seed]) for run in runs if run.seed in whole_pool]
    if len(paired) < FEWEST_SEEDS:
        return None
    gaps = np.array([[whole.scores["macro_f1"] - row.scores["macro_f1"] for row in own] for own, whole in paired])
    bounds = gaps.mean(0) + stats.t.ppf(1 - LEVEL, len(gaps) - 1) * stats.sem(gaps)
    for index, point in enumerate(curve):
        # Near the whole pool a curve has to meet its score, which shows nothing.
        if (bounds[index:] <= SATURATED_WITHIN).all() and point.years <= 0.8 * paired[0][1].years:
            return Saturation(orbits=point.orbits, crossings=point.crossings, years=point.years)
    return None


def _paired(own: Mapping[int, float], baseline: Mapping[int, float], comparisons: int) -> PairedTest | None:
    """A t-test on the areas, seed by seed. With five seeds a permutation test could never get below 0.06."""
    gains = [area - baseline[seed] for seed, area in own.items() if seed in baseline]
    if not gains:
        return None
    p = None if len(gains) < 2 else float(stats.ttest_1samp(gains, 0).pvalue) if np.ptp(gains) else 1.0
    corrected = None if p is None else bonferroni(p, comparisons)
    real = corrected is not None and corrected < LEVEL
    return PairedTest(gain=float(np.mean(gains)), margin=_margin(gains), p=p, p_corrected=corrected, real=real)
