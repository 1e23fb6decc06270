"""What each training choice is worth: the default U-Net with one thing changed, scored on the eval split.

python benchmarks/ablation.py STORE [--steps 600]
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.store import Store

SEEDS = 5
CHANGES: dict[str, dict[str, Any]] = {
    "AdamW for Muon": {"optimiser": "adamw", "learning_rate": 8e-3},
    "only replay and reorient": {"augment": ("replay", "reorient")},
    "no hovering, grazing, squeezing or storms": {"hovering": 0.0, "grazing": 0.0, "squeezed": 0.0, "storms": 0.0},
    "full blocks at every level, and an LSTM": {"options": {"block": "residual", "cell": "lstm", "growth": 1.0}},
    "GELU for ReLU": {"options": {"activation": "gelu"}},
    "dropout of inputs": {"options": {"dropout": 0.03}},
    "no batch norm": {"options": {"batch_norm": False}},
    "no weight decay": {"weight_decay": 0.0},
    **{f"{name} rate": {"rate_schedule": name} for name in ("step", "exponential", "inverse-time", "cosine")},
    "class weights of 2 for crossings": {"class_weights": (1, 2, 1, 2, 1)},
    "the thesis's class weights": {"class_weights": "inverse"},
    "no extra weight at edges": {"edge_weight": 0.0},
    "oversampling by class, not by edge": {"edge_share": 0.0, "balance": 1.0},
    "undersampling by class, not by edge": {"edge_share": 0.0, "balance": 1.0, "sampling": "under"},
    "focal loss, gamma 2": {"focal_gamma": 2.0},
    "label smoothing 0.1": {"label_smoothing": 0.1},
    "targets on the unit circle": {"head": "circle"},
    "no augmentation": {"augment": False},
    "ensemble of 3": {"members": 3},
}


def scores_of(store: Store, *layers: dict[str, Any]) -> dict[str, float]:
    settings, train = training_settings({"arch": "unet"}, *layers), store.split("train")
    model = new_model(store, train, settings)
    began = time.process_time()
    fit(model, store, train, [], settings)
    return {"seconds": time.process_time() - began, **quick_scores(model, store, store.split("eval"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    arguments = parser.parse_args()
    store, budget = Store(arguments.store), {"steps": arguments.steps}
    seeds = [scores_of(store, budget, {"seed": seed}) for seed in range(SEEDS)]
    usual = {key: statistics.mean(scores[key] for scores in seeds) for key in seeds[0]}
    spread = statistics.stdev(scores["macro_f1"] for scores in seeds)

    def row(name: str, scores: dict[str, float], gain: str) -> None:
        edges = ", ".join(f"{scores.get(f'{boundary}_edge_error', float('nan')):.0f}" for boundary in ("SK", "MP"))
        print(f"| {name} | {scores['macro_f1']:.3f} | {gain} | {edges} | {scores['seconds']:.0f} |", flush=True)

    print("| change | macro F1 | gain | SK, MP edge error (s) | processor seconds |\n" + "|---" * 5 + "|")
    row(f"none, mean of {SEEDS} seeds", usual, f"standard deviation {spread:.3f}")
    for name, change in CHANGES.items():
        scores = scores_of(store, budget, change)
        row(name, scores, f"{scores['macro_f1'] - usual['macro_f1']:+.3f}")


if __name__ == "__main__":
    main()
