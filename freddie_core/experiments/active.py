"""Active learning by whole orbits. The store's train split is the pool, and its labels are the oracle."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from freddie_core import registry
from freddie_core.contracts import Acquisition, Schedule
from freddie_core.data.clock import iso
from freddie_core.data.store import Orbit, Store
from freddie_core.errors import FreddieError
from freddie_core.evaluation.scoring import quick_scores
from freddie_core.experiments.pool import ModelPool
from freddie_core.experiments.tracking import Tracker
from freddie_core.experiments.trials import Report, Space, StoreRef, pinned
from freddie_core.learning.model_file import save_model
from freddie_core.learning.settings import Frozen, TrainingSettings
from freddie_core.learning.training import fit, new_model
from freddie_core.progress import Progress, silent

ROUND_DEFAULTS = {"steps": 200, "checks": 2}
_ADDED_IN_TAG = 200  # MLflow limits a tag's length; the attached file has them all


class RunSettings(Frozen):
    """One acquisition function with one seed, which is the training's."""

    acquisition: str
    schedule: str
    max_orbits: PositiveInt | None = None
    training: TrainingSettings


class _Job(Frozen):
    store: StoreRef
    run: RunSettings
    folder: Path


def round_sizes(schedule: Schedule, limit: int) -> list[int]:
    """The number of orbits in use in each round."""
    sizes = [0]
    while sizes[-1] < limit:
        if (increment := int(schedule.increment(sizes[-1]))) < 1:
            raise FreddieError(f"schedule {schedule.name!r} adds {increment} orbits to {sizes[-1]}")
        sizes.append(min(sizes[-1] + increment, limit))
    return sizes[1:]


def _sizes(store: Store, run: RunSettings) -> list[int]:
    pool = len(store.required_split("train"))
    return round_sizes(registry.schedules[run.schedule], min(run.max_orbits or pool, pool))


def rounds(store: Store, run: RunSettings, folder: Path) -> Iterator[dict[str, Any]]:
    """Label, train on from the last weights, score; again and again."""
    acquisition, seed = registry.acquisitions[run.acquisition], run.training.seed
    held_out, sizes = store.required_split("eval"), _sizes(store, run)
    pool = {orbit.start: orbit for orbit in store.split("train")}
    # An untrained model has no opinion, so every acquisition function starts from the same orbits for a seed.
    ranking = np.random.default_rng(seed).permutation(sorted(pool)).tolist()
    labelled: list[Orbit] = []
    for number, size in enumerate(sizes, 1):
        added = [pool.pop(start) for start in ranking[: size - len(labelled)]]
        labelled = sorted(labelled + added, key=lambda orbit: orbit.start)
        if number == 1:
            model = new_model(store, labelled, run.training)
        round_seed = int(np.random.default_rng([seed, number]).integers(2**32))
        outcome = fit(model, store, labelled, held_out, run.training.model_copy(update={"seed": round_seed}))
        scores = quick_scores(model, store, held_out)
        path = folder / f"{run.acquisition}-seed{seed}-round{number}.safetensors"
        model.amend(name=path.stem)
        save_model(model, path)

        oracle = (lambda start: store.labels_of(pool[start])) if acquisition.uses_pool_labels else None
        stretches = {start: store.stretch(orbit) for start, orbit in pool.items()}
        view = ModelPool(stretches, model, np.random.default_rng(round_seed), oracle)
        if number < len(sizes):
            ranking = _ranked(acquisition, view)
        yield {
            "round": number,
            "orbits": size,
            "added": [iso(orbit.start) for orbit in added],
            "macro_f1": scores["macro_f1"],
            **view.worst(),
            "steps": outcome.steps,
            "scores": scores,
            "model": str(path),
        }


def _ranked(acquisition: Acquisition, pool: ModelPool) -> list[int]:
    orbits = list(pool.orbits)
    scores = np.asarray(acquisition.score(pool), float)
    if scores.shape != (len(orbits),) or np.isnan(scores).any():
        raise FreddieError(f"acquisition {acquisition.name!r} must give one number for each of {len(orbits)} orbits")
    return [orbits[index] for index in np.argsort(-scores, kind="stable")]


def run_trial(job_json: str, report: Report) -> None:
    job = _Job.model_validate_json(job_json)
    for finished in rounds(job.store.open(), job.run, job.folder):
        report(finished)


class _Board:
    def __init__(self, jobs: Sequence[_Job], total_rounds: int, tracker: Tracker, progress: Progress) -> None:
        self._waiting, self._total = list(jobs), total_rounds
        self._tracker, self._progress = tracker, progress
        self._records: dict[str, tuple[str | None, dict[str, Any]]] = {}
        self.runs: dict[str, dict[str, Any]] = {}

    def spaces(self) -> dict[str, Space]:
        return {}

    def next_group(self) -> str | None:
        return self._waiting[0].run.acquisition if self._waiting else None

    def begin(self, trial: str, group: str, values: Mapping[str, Any]) -> str:
        job = self._waiting.pop(0)
        facts = {
            "acquisition": job.run.acquisition,
            "seed": job.run.training.seed,
            "schedule": job.run.schedule,
            "uses_pool_labels": registry.acquisitions[job.run.acquisition].uses_pool_labels,
        }
        settings = {**job.run.training.model_dump(), **facts, "max_orbits": job.run.max_orbits}
        self._records[trial] = self._tracker.start(f"{group}, seed {facts['seed']}", settings), settings
        self.runs[trial] = {**facts, "rounds": [], "error": None}
        self._show()
        return job.model_dump_json()

    def hear(self, trial: str, news: Mapping[str, Any]) -> None:
        if "error" in news:
            self.runs[trial]["error"] = news["error"]
            return
        self.runs[trial]["rounds"].append(dict(news))
        parent, settings = self._records[trial]
        scores = {**news, **news["scores"]}
        self._tracker.scores(parent, scores, step=news["orbits"])
        child = self._tracker.start(f"round {news['round']}", {**settings, "round": news["round"]}, parent)
        self._tracker.scores(child, scores)
        self._tracker.attach(child, Path(news["model"]))
        self._tracker.attach_text(child, "added.txt", "\n".join(news["added"]))
        self._tracker.finish(child, added=" ".join(news["added"][:_ADDED_IN_TAG]))
        self._show()

    def end(self, trial: str) -> None:
        self._tracker.finish(self._records[trial][0], "FAILED" if self.runs[trial]["error"] else "FINISHED")

    def _show(self) -> None:
        self._progress("Rounds", sum(len(run["rounds"]) for run in self.runs.values()), self._total)


def learn_actively(
    store: Store, runs: Sequence[RunSettings], folder: Path, tracker: Tracker, progress: Progress = silent
) -> dict[str, Any]:
    """One Ray Tune trial for each of `runs`."""
    eval_orbits, total = len(store.required_split("eval")), sum(len(_sizes(store, run)) for run in runs)
    from freddie_core.experiments import scheduling

    with pinned(store, folder) as reference, scheduling.local_ray():
        board = _Board([_Job(store=reference, run=run, folder=folder) for run in runs], total, tracker, progress)
        scheduling.run_trials(run_trial, board, scheduling.slots_for(len(runs), runs[0].training.device), folder)
    return {
        "runs": list(board.runs.values()),
        "eval_orbits": eval_orbits,
        "simulated": store.contents.simulated,
        "folder": str(folder),
    }
