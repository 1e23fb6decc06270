from typing import Annotated, Literal

import typer

from freddie_cli import options, resuming, terminal
from freddie_core import InputError, registry

_acquisitions, _schedules = options.names_in(registry.acquisitions, "all"), options.names_in(registry.schedules)


def al(
    context: typer.Context,
    run_name: resuming.RunName = None,
    acquisition: Annotated[
        str,
        typer.Option(
            help="Names with commas, or all. NAME+density favours typical orbits.", autocompletion=_acquisitions
        ),
    ] = "entropy",
    schedule: Annotated[
        str, typer.Option(help="How many orbits a round adds: NAME or NAME:PARAMETER.", autocompletion=_schedules)
    ] = "quarter",
    data: options.Data = None,
    arch: options.Arch = None,
    first: Annotated[str, typer.Option(help="What picks the first orbits: random or seasons.")] = "random",
    between: Annotated[
        Literal["continue", "restart", "noise"],
        typer.Option(help="The last round's weights: continue, restart or noise."),
    ] = "continue",
    dropout: Annotated[float | None, typer.Option(help="The first round's rate; it falls as the set grows.")] = None,
    start_from: options.StartFrom = None,
    max_orbits: Annotated[int | None, typer.Option(help="Stop at this many. Default: the whole pool.")] = None,
    target: Annotated[float | None, typer.Option(help="Stop at this eval macro F1.")] = None,
    plateau: Annotated[int | None, typer.Option(help="Stop after this many rounds without a gain.")] = None,
    reach: Annotated[float, typer.Option(help="Report the orbits needed for this eval macro F1.")] = 0.86,
    oracle: Annotated[
        Literal["store", "person"], typer.Option(help="Who gives the labels: store or person.")
    ] = "store",
    seeds: Annotated[int, typer.Option(min=1, max=1_000, help="Runs for each acquisition function.")] = 1,
    seed: Annotated[int, typer.Option(help="The first seed.")] = 0,
    steps: Annotated[int | None, typer.Option(help="Training steps a round. Default: 150.")] = None,
    recipe: options.Recipe = "tuned",
    config: options.Config = None,
    date_order: options.DateOrder = None,
    device: options.Device = None,
    address: options.Address = None,
    storage: options.Storage = None,
    gpus_per_trial: options.GpusPerTrial = None,
    resume: resuming.Resume = False,
    as_json: options.AsJson = False,
) -> None:
    """Learn actively: label the orbits that teach most, a round at a time."""
    from freddie_core.data.default_store import open_store
    from freddie_core.experiments.active import person, study
    from freddie_core.experiments.active.settings import ROUND_DEFAULTS
    from freddie_core.experiments.running import complete
    from freddie_core.experiments.single import settings_from
    from freddie_core.learning.model_file import load_model, model_path
    from freddie_core.learning.settings import read_config, training_settings
    from freddie_core.reporting.experiments import learning_figure
    from freddie_core.reporting.figures import save_figure

    if oracle == "person" and (address or storage or gpus_per_trial):
        raise InputError("--oracle person trains on this machine, and takes no cluster flags")
    with terminal.progress() as progress:
        run = resuming.earlier_run(context)
        cluster = resuming.cluster_of(context, run)
        if not run:
            given = {"arch": arch, "steps": steps, "seed": seed, "device": cluster.device}
            layers = ROUND_DEFAULTS if recipe == "tuned" else {}, read_config(config), given
            training = (
                settings_from(load_model(start_from), layers, recipe)
                if start_from
                else training_settings(*layers, recipe=recipe)
            )
            loop = {
                "schedule": schedule.strip().lower(),
                "first": first,
                "between": between,
                "dropout": dropout,
                "start_from": start_from and str(model_path(start_from).absolute()),
                "max_orbits": max_orbits,
                "target": target,
                "plateau": plateau,
            }
            plan = study.plan_study(registry.acquisitions.spelled(acquisition), seeds, loop, training, reach)
            store = open_store(data, progress)
            (person.check_store if oracle == "person" else study.check_store)(store, plan)
            run = resuming.new_run(context, plan, store)
        if run.record.flags["oracle"] == "person":
            result = complete(run, person.visit, date_order=date_order, progress=progress)
        else:
            result = complete(run, study.run_study, cluster=cluster, progress=progress)
    if any(each["rounds"] for each in result["runs"]):
        result["plot"] = str(save_figure(learning_figure(result), run.folder / "learning.png"))
    terminal.result("al", result, as_json)
