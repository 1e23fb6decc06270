from typing import Annotated

import typer

from freddie_cli import options, resuming, terminal
from freddie_core import registry

_complete = options.names_in(registry.architectures, "all")


def search(
    context: typer.Context,
    run_name: resuming.RunName = None,
    arch: Annotated[str, typer.Option(help="all, or names with commas.", autocompletion=_complete)] = "all",
    data: options.Data = None,
    trials: Annotated[int | None, typer.Option(help="Trials for each architecture. Default: up to 2.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The time to plan the whole search for. Default: 7.")] = None,
    steps: Annotated[int | None, typer.Option(help="Give every trial these steps, not a share of the time.")] = None,
    vary: Annotated[str | None, typer.Option(help="Also search these training choices, with commas, or all.")] = None,
    folds: Annotated[int | None, typer.Option(help="Cross-validate each architecture's best trial by orbit.")] = None,
    seeds: Annotated[int, typer.Option(help="Repeat each architecture's best trial with this many seeds.")] = 1,
    seed: Annotated[int, typer.Option(help="For Optuna and for training.")] = 0,
    config: options.Config = None,
    device: options.Device = None,
    address: options.Address = None,
    storage: options.Storage = None,
    gpus_per_trial: options.GpusPerTrial = None,
    resume: resuming.Resume = False,
    as_json: options.AsJson = False,
) -> None:
    """Search each architecture's settings, and rank the architectures on the eval split."""

    from freddie_core.data.default_store import open_store
    from freddie_core.experiments.running import complete
    from freddie_core.experiments.search import leaderboard
    from freddie_core.experiments.search.plan import SearchSettings
    from freddie_core.learning.settings import read_config, validated

    with terminal.progress() as progress:
        run = resuming.earlier_run(context)
        cluster = resuming.cluster_of(context, run)
        if not run:
            names = dict.fromkeys(registry.architectures[name].name for name in registry.architectures.spelled(arch))
            given = {
                "architectures": list(names),
                "trials": trials,
                "minutes": minutes,
                "steps": steps,
                "vary": options.split_at_commas(vary),
                "folds": folds,
                "seeds": seeds,
                "seed": seed,
                "device": cluster.device,
                "training": read_config(config),
            }
            settings = validated(SearchSettings, given)
            settings.check()
            store = open_store(data, progress)
            leaderboard.check_store(store, settings)
            run = resuming.new_run(context, settings, store)
        result = complete(run, leaderboard.search, cluster=cluster, progress=progress)
    terminal.result("search", result, as_json)
