"""The thesis's second question: how many labels are enough, by orbit and by crossing.

python benchmarks/label_curve.py STORE FOLDER [--unit orbit] [--acquisitions NAME,...] [--seeds 5] [--out FILE]

It plays the rounds of `freddie al`, with its defaults, in this one process. It goes on from those that FOLDER holds,
and with `--report` only shows the seeds that are complete. For a simulated pool of 600 with odd orbits, make STORE by
`freddie prepare --dataset simulated-unusual --orbits 857`.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from freddie_core.experiments.active import study
from freddie_core.experiments.active.result import LearnerRun
from freddie_core.experiments.active.rounds import LearnerSettings, rounds, saved_rounds
from freddie_core.memory import keep_freed_memory
from freddie_core.store import Store

BY_UNIT = {
    "orbit": {"schedule": "proportional:1:5"},
    "crossing": {"schedule": "proportional:1:12", "self_training": True, "max_crossings": 192},
}


def played(store: Store, learner: LearnerSettings, folder: Path, only_saved: bool) -> LearnerRun | None:
    folder.mkdir(parents=True, exist_ok=True)
    for one in () if only_saved else rounds(store, learner, folder):
        print(
            f"{folder.name}: {one.crossings} crossings, eval {one.scores['macro_f1']:.4f}, {time.process_time():.0f} s",
            flush=True,
        )
    done = saved_rounds(folder)
    rows = [one.row(folder, store.planet) for one in done]
    return LearnerRun(**dict(learner.facts()), rounds=rows) if done and done[-1].stop else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--unit", choices=list(BY_UNIT), default="orbit")
    parser.add_argument("--acquisitions", default="entropy,edge-width,random")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--schedule")
    parser.add_argument("--max-crossings", type=int)
    parser.add_argument("--whole-pool", type=int, help="train on all of the pool for only so many of the seeds")
    parser.add_argument("--report", action="store_true")
    parser.add_argument("--out", type=Path, action="append", default=[])
    given = parser.parse_args()
    keep_freed_memory()
    store = Store(given.store)
    training, usual_steps = study.round_training(None, None, {}, "quick")
    chosen = {name: value for name in ("schedule", "max_crossings") if (value := getattr(given, name))}
    shared = {"unit": given.unit, "usual_steps": usual_steps, **BY_UNIT[given.unit], **chosen}
    plan = study.plan_study(given.acquisitions.split(","), given.seeds, shared, training, reach=0.88)
    runs, whole_pool = [], {}
    for learner in plan.learners:
        if run := played(store, learner, given.folder / f"{given.unit}-{learner.name}", given.report):
            runs.append(run)
    # Plain training, whatever the unit, so that both units are held against the same line.
    plain = {one.training.seed: one.model_copy(update={"self_training": False}) for one in plan.learners}
    for seed, learner in list(plain.items())[: given.whole_pool]:
        at_once = study.on_whole_pool(learner, len(store.split("train")))
        if run := played(store, at_once, given.folder / f"whole-pool-seed{seed}", given.report):
            whole_pool[seed] = run.rounds[-1]
    result = study.study_result(runs, whole_pool, plan, store, given.folder)
    print(result.text())
    for row in result.acquisitions:
        print(f"{row.acquisition} on test:", np.round([point.test_macro_f1 or np.nan for point in row.curve], 4))
    print("whole pool on test:", result.whole_pool and result.whole_pool.test_macro_f1)
    for path in given.out:
        result.export(path)


if __name__ == "__main__":
    main()
