"""What `Model.adapt` gains on other orbits than those of its corrections.

    python benchmarks/adapting.py STORE SUN_LIST [--only sun philpott instrument] [--split eval] [--quick]

The corrections are crossings of the store's train orbits, drawn at random or by least confidence. They are labelled
by Sun's list, or by the store's own (Philpott's). The instrument is simulated: the field of simulated orbits with a
spin tone, an offset and noise. Its gap is that from the model to one that was trained there.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

import freddie_core as freddie
from freddie_core.io.catalogues import read_catalogue
from freddie_core.labelling import label_orbit
from freddie_core.memory import keep_freed_memory
from freddie_core.model.adapting import Correction
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model
from freddie_core.scores import confusion, macro_f1
from freddie_core.store import Store

COUNTS = {"sun": (8, 16, 64), "philpott": (4, 16, 64, 200), "instrument": (16,)}


def labelled(store: Store, split: str, listed: Path | None = None) -> list[Correction]:
    other = [read_catalogue(listed, store.planet)] if listed else None
    return [
        Correction(stretch, label_orbit(other, stretch, store.planet) if other else store.labels_of(orbit))
        for orbit in store.split(split)
        if (stretch := store.stretch(orbit))
    ]


def score(model: Model, orbits: Sequence[Correction]) -> float:
    annotations = model.folded().annotate_each([one.stretch for one in orbits])
    counts = [confusion(one.regions, own.decode().regions) for one, own in zip(orbits, annotations, strict=True)]
    return float(macro_f1(np.sum(counts, axis=0)))


def sureness(model: Model, case: Correction) -> float:
    ((start, stop),) = np.add(case.crossings[:1], case.stretch.start)
    found = model.annotate(case.stretch).decode().crossings
    return min((one.sureness for one in found if one.start.time < stop and one.stop.time > start), default=0)


def instrument(folder: Path) -> Store:
    freddie.simulate(folder, orbits=60)
    rng = np.random.default_rng(0)
    for path in (folder / "orbits").iterdir():
        table = pl.read_csv(path)
        turn = np.arange(len(table)) * 2 * np.pi / 7.3
        faults = {"BX_MSO": 25 * np.cos(turn), "BY_MSO": 25 * np.sin(turn) + 20, "BZ_MSO": 0}
        table.with_columns(
            pl.col(name) + fault + rng.normal(0, 4, len(table)) for name, fault in faults.items()
        ).write_csv(path, float_precision=3)
    return Store(Path(freddie.prepare(folder / "orbits", labels=folder / "simulated-regions.csv")))


def run(name: str, model: Model, store: Store, arguments: argparse.Namespace) -> None:
    listed = arguments.sun if name == "sun" else None
    others = labelled(store, "eval,test" if name == "instrument" else arguments.split, listed)
    pool = [
        case for one in labelled(store, "train", listed) for case in one.cases(model.card.framing) if case.crossings
    ]
    before = score(model, others)
    orders = {"random": [np.random.default_rng(seed).permutation(len(pool)) for seed in range(arguments.seeds)]}
    if name == "philpott":
        doubt = np.array([sureness(model, case) for case in pool])
        halves = (order[: len(pool) // 2] for order in orders["random"])
        orders["least certain"] = [half[doubt[half].argsort()] for half in halves]
    for how, drawn in orders.items():
        for count in arguments.counts or COUNTS[name]:
            began = time.process_time()
            results = [model.adapt([pool[at] for at in order[:count]], quick=arguments.quick) for order in drawn]
            seconds = (time.process_time() - began) / len(drawn)
            gains = [score(one.model, others) - before if one.changed else 0 for one in results]
            learned = ", ".join(sorted({one.learned or "nothing" for one in results}))
            figures = f"{before:.3f} | {np.mean(gains):+.3f} | {min(gains):+.3f} | {seconds:.1f}"
            print(f"| {name}, {how} | {count} | {figures} | {learned} |", flush=True)
    if name == "instrument":
        there = load_model(Path(freddie.train(data=store.path, steps=400, recipe="quick")))
        print(f"| a model trained on that instrument | {len(pool)} | | {score(there, others) - before:+.3f} | | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("sun", type=Path)
    parser.add_argument("--only", nargs="+", choices=COUNTS, default=list(COUNTS))
    parser.add_argument("--counts", type=int, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--split", default="eval")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    print(
        "| corrections | crossings | macro F1 | mean gain | least gain | processor s | changed |\n" + "|---" * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FREDDIE_HOME"] = scratch
        for name in arguments.only:
            store = instrument(Path(scratch, "instrument")) if name == "instrument" else Store(arguments.store)
            run(name, load_model(arguments.model), store, arguments)


if __name__ == "__main__":
    main()
