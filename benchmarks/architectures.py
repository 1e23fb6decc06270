"""The thesis's first question: its six architectures with raw and with derived inputs, beside the U-Net.

python benchmarks/architectures.py STORE FILE [--flops N] [--archs NAME,...] [--inputs own,derived] [--orbits N]

Each trains until it stops improving, which takes a core about a day in all; or else for `--flops`. To tell a lack of
data from a lack of training, each is also scored on orbits that it was trained on, and `--orbits` leaves it fewer.
FILE keeps a line for each training, and those that it has are not repeated.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from freddie_core.evaluation.evaluating import detect_and_score
from freddie_core.experiments.search.leaderboard import interval_of_mean
from freddie_core.memory import keep_freed_memory
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.scores import pooled
from freddie_core.store import Orbit, Store

UNTIL_NO_GAIN = {"rate_schedule": "plateau", "steps": 200_000, "checks": 100, "patience": 5}
SEEN_ORBITS = 8
SCORES = ("macro_f1", "accuracy", "SK_recall", "MP_recall")


def spread_over(orbits: list[Orbit], count: int) -> list[Orbit]:
    return [orbits[index] for index in np.unique(np.linspace(0, len(orbits) - 1, count).astype(int))]


def trained(
    store: Store, arch: str, inputs: str, flops: float | None, most_steps: int, orbits: int, seed: int
) -> dict[str, Any]:
    budget = {"flops": flops, "steps": most_steps, "checks": 4} if flops else UNTIL_NO_GAIN
    settings = training_settings({"arch": arch, "features": inputs, "seed": seed, **budget}, recipe="quick")
    train, began = spread_over(store.split("train"), orbits), time.process_time()
    outcome = fit(model := new_model(store, train, settings), store, train, store.split("eval"), settings)
    spent = time.process_time() - began
    held_out = [detect_and_score(model, store, orbit)[1] for orbit in store.split("eval")]
    seen = [detect_and_score(model, store, orbit)[1] for orbit in spread_over(train, SEEN_ORBITS)]
    return {
        **{name: pooled(held_out).numbers().get(name) for name in SCORES},
        "interval": interval_of_mean(np.array([[orbit.confusion for orbit in held_out]])),
        "on_seen": pooled(seen).macro_f1,
        "steps": outcome.steps,
        "checks": [check.macro_f1 for check in outcome.checks],
        "stopped_improving": not flops and outcome.converged,
        "processor_seconds": round(spent),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--archs", default="unet,mlp,cnn,fcnn,rnn,crnn,cann")
    parser.add_argument("--inputs", default="own,derived")
    parser.add_argument("--flops", type=float)
    parser.add_argument("--most-steps", type=int, default=20_000, help="with --flops")
    parser.add_argument("--orbits", type=int)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    keep_freed_memory()
    store = Store(given.store)
    rows = [json.loads(line) for line in given.file.read_text().splitlines()] if given.file.exists() else []
    for arch, inputs in product(filter(None, given.archs.split(",")), given.inputs.split(",")):
        orbits = given.orbits or len(store.split("train"))
        asked = {"arch": arch, "inputs": inputs, "flops": given.flops, "orbits": orbits, "seed": given.seed}
        is_twin = (arch, inputs) == ("unet", "own")  # its own inputs are the derived ones
        if not is_twin and not any(asked.items() <= row.items() for row in rows):
            rows.append(asked | trained(store, most_steps=given.most_steps, **asked))
            given.file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    columns = ["arch", "inputs", "flops", "orbits", "steps", *SCORES, "interval", "on_seen", "stopped_improving"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("| " + " | ".join(shown(row[column]) for column in columns) + " |")


def shown(value: object) -> str:
    if isinstance(value, list):
        return " to ".join(map(shown, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    main()
