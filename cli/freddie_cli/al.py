from typing import Annotated

import typer

from freddie_cli import options, terminal
from freddie_core import FreddieError, registry, workspace

_COLUMNS = {
    "round": "round",
    "orbits": "orbits",
    "macro_f1": "eval macro F1",
    "worst_orbit_uncertainty": "worst orbit",
    "worst_step_uncertainty": "worst step",
}


def al(
    acquisition: Annotated[str, typer.Option(help="Acquisition functions, with commas.")] = "entropy",
    schedule: Annotated[str, typer.Option(help="How many orbits each round adds.")] = "quarter",
    data: options.Data = None,
    arch: options.Arch = None,
    max_orbits: Annotated[int | None, typer.Option(min=1, help="Stop at this many. Default: the whole pool.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1_000, help="Runs for each acquisition function.")] = 1,
    seed: Annotated[int, typer.Option(help="The first seed.")] = 0,
    steps: Annotated[int | None, typer.Option(help="Training steps a round. Default: 200.")] = None,
    recipe: options.Recipe = "tuned",
    config: options.Config = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn actively: label the orbits that teach most, a round at a time."""
    from freddie_core.data.default_store import open_store
    from freddie_core.experiments import active
    from freddie_core.experiments.tracking import tracked
    from freddie_core.files import write_json
    from freddie_core.learning.model import choose_device
    from freddie_core.learning.settings import read_config, training_settings
    from freddie_core.reporting.figures import save_figure
    from freddie_core.reporting.scores import learning_figure, run_title

    layers = [
        active.ROUND_DEFAULTS if recipe == "tuned" else {},
        read_config(config),
        {"arch": arch, "steps": steps, "device": device},
    ]
    runs = [
        active.RunSettings(
            acquisition=function.name,
            schedule=registry.schedules[schedule].name,
            max_orbits=max_orbits,
            training=training_settings(*layers, {"seed": seed + offset}, recipe=recipe),
        )
        for function in registry.acquisitions.select(acquisition)
        for offset in range(seeds)
    ]
    choose_device(runs[0].training.device)
    with terminal.progress() as progress:
        store = open_store(data, progress)
        with tracked("al", store) as tracker:
            folder = workspace.new_run_folder("al")
            result = active.learn_actively(store, runs, folder, tracker, progress)
    note = terminal.simulated(result["simulated"])
    result["plot"] = save_figure(learning_figure(result["runs"], f"Active learning{note}"), folder / "learning.png")
    write_json(result, folder / "al.json")

    if as_json:
        terminal.json(result)
    else:
        for run in result["runs"]:
            rows = [[entry[key] for key in _COLUMNS] for entry in run["rounds"]]
            terminal.table(run_title(run) + note, list(_COLUMNS.values()), rows)
        terminal.say(f"Each run also used {result['eval_orbits']} labelled eval orbits. Uncertainties are in nats.")
        terminal.say(f"The models, the orbits added and the learning curves are in {folder}")
    for run in result["runs"]:
        if run["error"]:
            raise FreddieError(f"the run of {run_title(run)} failed: {run['error']}")
