"""Whether a CRNN foresees anything: beside "nothing changes", and beside the same network on position alone.

    python benchmarks/forecast.py STORE WEEK_STORE [--steps 1500]

Trains on STORE's train split. Scores its eval split, and the orbits of WEEK_STORE that were not trained on.
"""

import argparse
from pathlib import Path

from freddie_core.evaluation.evaluating import evaluate_models
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.store import Store

INPUTS = {"position and field": ("position", "field"), "position alone": ("position",)}
HOP = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("week", type=Path)
    parser.add_argument("--steps", type=int, default=1_500)
    arguments = parser.parse_args()
    store, week = Store(arguments.store), Store(arguments.week)
    headers = ["head", "inputs", "data", "present", "future", "future, unchanged", "change", "change, by chance"]
    print(f"| {' | '.join(headers)} |\n" + "|---" * len(headers) + "|")
    for head, horizon in (("regions", 20), ("forecast", 60)):
        for name, features in INPUTS.items():
            task = {"head": head, "horizon": horizon, "features": features}
            settings = training_settings({"arch": "crnn", "steps": arguments.steps, "augment": False, **task})
            model = new_model(store, store.split("train"), settings)
            fit(model, store, store.split("train"), [], settings)
            unseen = model.unseen(week, week.orbits)
            for title, data, orbits in (("thinned", store, store.split("eval")), ("archive", week, unseen)):
                scores = evaluate_models([model], data, orbits, hop=HOP)[0][0].windows
                cells = [part and part.macro_f1 for part in (scores.present, scores.future, scores.future_unchanged)]
                cells += [scores.change.average_precision, scores.change.share]
                shown = " | ".join("-" if value is None else f"{value:.3f}" for value in cells)
                print(f"| `{head}`, {horizon} s | {name} | {title} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
