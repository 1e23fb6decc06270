"""The searchers at equal cost: each tries as many U-Nets, for as many FLOPs, and is told their macro F1 on eval.

python benchmarks/searchers.py STORE [--searchers all] [--trials 12] [--flops 2e11] [--seed 0]
"""

import argparse
import statistics
from functools import cache
from pathlib import Path

from freddie_core import registry
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.search.space import as_layer, point_of
from freddie_core.memory import keep_freed_memory
from freddie_core.model.settings import TrainingSettings, training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.plugin_options import configured
from freddie_core.store import Store

BATCH_SIZE = 4  # so that a small budget still has some steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--searchers", default="all")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--flops", type=float, default=2e11)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    keep_freed_memory()
    store, unet = Store(arguments.store), registry.architectures["unet"]
    shared = {"arch": unet.name, "flops": arguments.flops, "batch_size": BATCH_SIZE, "seed": arguments.seed}

    @cache  # training repeats exactly, and the searchers share their first trials
    def score(dumped: str) -> float:
        settings, train = TrainingSettings.model_validate_json(dumped), store.split("train")
        fit(model := new_model(store, train, settings), store, train, [], settings)
        return quick_scores(model, store, store.split("eval"))["macro_f1"]

    print("| searcher | best | mean of the later half | each trial |\n" + "|---" * 4 + "|")
    for searcher in map(registry.searchers.get, registry.searchers.spelled(arguments.searchers)):
        proposer, scores = configured(searcher, {}).start(unet.space, arguments.seed), []
        for trial in range(arguments.trials):
            point = proposer.ask() if trial else {}
            settings = training_settings(as_layer(unet, point), shared, recipe="quick")
            scores.append(score(settings.model_dump_json()))
            proposer.tell(point_of(settings, unet.space, point), scores[-1])
        later, each = statistics.mean(scores[len(scores) // 2 :]), " ".join(f"{one:.3f}" for one in scores)
        print(f"| `{searcher.name}` | {max(scores):.3f} | {later:.3f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
