"""`freddie search`."""

from functools import partial
from typing import Annotated

from freddie_core import registry
from freddie_core.api.arguments import (
    Address,
    Config,
    Device,
    GpusPerTrial,
    Names,
    Resume,
    RunName,
    Storage,
    StoreFile,
    as_names,
    as_path,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.api.resuming import Call, Exports, StudyRecipe, checked_exports, resumable
from freddie_core.experiments.search.result import SearchResult
from freddie_core.plugin_options import resolved
from freddie_core.spelling import Flag


@api_call
@resumable
def search(
    run: RunName = None,
    *,
    arch: Annotated[Names, Flag("all, or names with commas.", names_from="architectures", more_names=("all",))] = "all",
    data: StoreFile = None,
    trials: Annotated[int | None, Flag("Trials for each architecture. Default: 2.")] = None,
    minutes: Annotated[float | None, Flag("Plan the whole search for this time, in equal shares.")] = None,
    steps: Annotated[int | None, Flag("Give every trial these steps; poor ones are stopped early.")] = None,
    windows: Annotated[int | None, Flag("Give every trial these windows; repeats exactly.")] = None,
    flops: Annotated[float | None, Flag("Give every trial these operations; repeats exactly. Default: 1e12.")] = None,
    features: Annotated[
        Names | None,
        Flag(
            "derived, own, or names with commas. Default: derived for all alike, or a single architecture's own.",
            names_from="features",
            more_names=("derived", "own"),
        ),
    ] = None,
    searcher: Annotated[str | None, Flag("tpe, random or controller. Default: tpe.", names_from="searchers")] = None,
    vary: Annotated[Names | None, Flag("Also search these settings or options, with commas, or all.")] = None,
    folds: Annotated[int | None, Flag("Cross-validate each architecture's best trial by orbit.")] = None,
    seeds: Annotated[int, Flag("Repeat each architecture's best trial with this many seeds.")] = 1,
    seed: Annotated[int | None, Flag("For the searcher and for training. Default: 0.")] = None,
    recipe: StudyRecipe = "quick",
    out: Exports = None,
    config: Config = None,
    device: Device = None,
    address: Address = None,
    storage: Storage = None,
    gpus_per_trial: GpusPerTrial = None,
    resume: Resume = False,
    call: Call,
) -> SearchResult:
    """Search each architecture's settings, and rank the architectures.

    The result stands for the winner's model.
    """
    from freddie_core.experiments.mlflow_mirror import run_to_result
    from freddie_core.experiments.search.leaderboard import run_search
    from freddie_core.experiments.search.plan import plan_search
    from freddie_core.experiments.search.space import as_declared
    from freddie_core.model.settings import BUDGETS, note_overruled, read_config
    from freddie_core.preparing import open_store

    exports, its_own = checked_exports(out), ("arch", "checks", "seed", "device", *BUDGETS)
    with progress_bars() as progress:
        if not (current := call.earlier_run()):
            names = registry.architectures.spelled(",".join(as_names(arch)))
            training = read_config(as_path(config))
            note_overruled(training, ("arch", "minutes", "checks"), "search")
            chosen = registry.searchers.get(searcher)
            training = {**training, **resolved(chosen.options, training)}
            if features is not None:
                training["features"] = ",".join(as_names(features))
            budget = {"steps": steps, "windows": windows, "flops": flops}
            if minutes is None and all(value is None for value in budget.values()):
                budget = {name: training.get(name) for name in budget}
            given = {
                "architectures": list(dict.fromkeys(registry.architectures[name].name for name in names)),
                "trials": trials,
                "minutes": minutes,
                **budget,
                "recipe": recipe,
                "searcher": chosen.name,
                "vary": list(map(as_declared, as_names(vary))),
                "folds": folds,
                "seeds": seeds,
                "seed": training.get("seed", 0) if seed is None else seed,
                "device": device or training.get("device", "auto"),
                "training": {name: value for name, value in training.items() if name not in its_own},
            }
            settings = plan_search(given)
            call.settle(seed=settings.seed, device=settings.device, searcher=chosen.name, **budget)
            call.cluster()
            store = open_store(as_path(data), progress)
            settings.check_store(store)
            current = call.new_run(settings, store)
        result = run_to_result(current, SearchResult, partial(run_search, cluster=call.cluster(), progress=progress))
    for path in exports:
        result.export(path)
    return result
