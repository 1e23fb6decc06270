"""Running a search, ranking its architectures, and saying how far that ranking can be trusted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from freddie_core.contracts.progress import Progress, silent
from freddie_core.errors import FreddieError
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.fitting import FittingTrial
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.scheduling import Cluster, scheduler
from freddie_core.experiments.search.plan import Search, SearchSettings
from freddie_core.experiments.search.result import Gap, SearchResult, Standing, Winner
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import feature_set
from freddie_core.regions import Region
from freddie_core.run import Run
from freddie_core.scores import CLASSES, LEVEL, bonferroni, macro_f1, permutation_p
from freddie_core.store import Store

_RESAMPLES = 1_000


def run_search(run: Run, store: Store, tracker: Tracker, cluster: Cluster, progress: Progress = silent) -> SearchResult:
    settings = SearchSettings.model_validate(run.request.settings)
    with scheduler(run, store, cluster, settings.at_once, settings.needed()) as ray:
        search = Search(run, tracker, progress, settings, ray.slots.trials)
        ray.run(search)

    trials = [search.row(trial) for trial in search.trials.values()]
    counts = {arch: found for arch in settings.architectures if (found := _confusions(search, arch)) is not None}
    if not counts:
        cause = next(row.error for row in trials if row.error)
        raise FreddieError(f"no architecture could be scored; the first trial to fail says: {cause}")
    rows = [_standing(search, arch, own) for arch, own in counts.items()]
    rows.sort(key=lambda row: (row.collapsed, -row.macro_f1))
    for place, row in enumerate(rows, 1):
        row.rank = None if row.collapsed else place
    test = store.split("test")
    return SearchResult(
        leaderboard=rows,
        gaps=gaps_between([row.arch for row in rows], counts),
        winner=Winner(arch=rows[0].arch, test=quick_scores(load_model(rows[0].model), store, test) if test else None),
        trials=trials,
        ranked_on=f"{settings.folds} folds of train and eval" if settings.folds else "the eval split",
        seeds=settings.seeds,
        quick_look=settings.quick_look,
        searcher=settings.searcher,
        simulated=store.contents.simulated,
        folder=run.folder,
    )


def _confusions(search: Search, arch: str) -> np.ndarray | None:
    """[seeds, orbits, 5, 6]. A seed counts only if all its folds finished."""
    if not (best := search.best(arch)):
        return None
    by_seed = defaultdict(list)
    for trial in search.repeated(arch) + ([] if search.settings.folds else [best]):
        by_seed[trial.job.training.seed].append(trial)
    whole = [_by_orbit(trials) for trials in by_seed.values() if all(trial.state == "finished" for trial in trials)]
    return np.array(whole) if whole else None


def _by_orbit(folds: list[FittingTrial]) -> list[list[list[int]]]:
    finals = [trial.latest.final for trial in folds if trial.latest and trial.latest.final]
    return [counts for _, counts in sorted(item for final in finals for item in final.confusions.items())]


def _standing(search: Search, arch: str, counts: np.ndarray) -> Standing:
    best, pooled = search.best(arch), counts.sum(1)
    assert best
    row, by_seed = search.row(best), macro_f1(pooled)
    right, true = np.diagonal(pooled, axis1=1, axis2=2).sum(0), pooled.sum((0, 2))
    return Standing(
        **row.model_dump(exclude={"macro_f1"}),
        feature_set=feature_set(row.features) or None,
        macro_f1=float(by_seed.mean()),
        interval=interval_of_mean(counts),
        seed_spread=float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None,
        accuracy=right.sum() / true.sum(),
        **{f"{b.name}_recall": right[b] / true[b] for b in (Region.SK, Region.MP) if true[b]},
        collapsed=is_collapsed(counts),
        converged=search.has_converged(best) and not is_collapsed(counts),
    )


def interval_of_mean(counts: np.ndarray) -> list[float]:
    """95 %, for the mean macro F1 of [seeds, orbits, 5, 6]. Both seeds and orbits are drawn anew."""
    rng, (seeds, orbits) = np.random.default_rng(0), counts.shape[:2]
    means = [
        macro_f1(counts[rng.integers(seeds, size=seeds)][:, rng.integers(orbits, size=orbits)].sum(1)).mean()
        for _ in range(_RESAMPLES)
    ]
    return np.nanpercentile(means, [2.5, 97.5]).tolist()


def is_collapsed(counts: np.ndarray) -> bool:
    """Whether every seed gives one answer to everything. Its score then says only how common that region is."""
    predicted = counts.sum((1, 2))[:, :CLASSES]
    return bool((predicted.max(1) >= 0.999 * predicted.sum(1)).all())


def gaps_between(ranked: Sequence[str], counts: Mapping[str, np.ndarray]) -> list[Gap]:
    """The winner against every other, and each against the next."""
    pairs = list(dict.fromkeys([*((ranked[0], other) for other in ranked[1:]), *pairwise(ranked)]))
    # The ranking chose these pairs, so the correction is for all that it could have chosen.
    possible = len(ranked) * (len(ranked) - 1) // 2
    # Even winning on every orbit has this chance, so with few orbits the test can say nothing.
    can_tell = bonferroni(2 * 0.5 ** counts[ranked[0]].shape[1], possible) < LEVEL
    gaps = []
    for better, worse in pairs:
        p = permutation_p(counts[better].mean(0), counts[worse].mean(0))
        gap = macro_f1(counts[better].sum(1)).mean() - macro_f1(counts[worse].sum(1)).mean()
        corrected = bonferroni(p, possible)
        real = corrected < LEVEL if can_tell and not is_collapsed(counts[worse]) else None
        gaps.append(Gap(better=better, worse=worse, gap=float(gap), p=p, p_corrected=corrected, real=real))
    return gaps
