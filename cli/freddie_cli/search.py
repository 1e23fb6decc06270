from typing import Annotated

import typer

from freddie_cli import options, terminal
from freddie_core import registry, workspace


def search(
    arch: Annotated[str, typer.Option(help="all, or names with commas.")] = "all",
    data: options.Data = None,
    trials: Annotated[int | None, typer.Option(help="Trials for each architecture. Default: up to 3.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The time to plan the whole search for. Default: 7.")] = None,
    steps: Annotated[int | None, typer.Option(help="Give every trial these steps, not a share of the time.")] = None,
    seed: Annotated[int, typer.Option(help="For Optuna and for training.")] = 0,
    config: options.Config = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Search each architecture's settings, and rank the architectures on the eval split."""
    from freddie_core.data.default_store import open_store
    from freddie_core.experiments import search as searching
    from freddie_core.experiments.tracking import tracked
    from freddie_core.files import write_json
    from freddie_core.learning.model import choose_device
    from freddie_core.learning.settings import read_config, validated

    names = [architecture.name for architecture in registry.architectures.select(arch)]
    given = {"trials": trials, "minutes": minutes, "steps": steps, "seed": seed, "device": device or "auto"}
    settings = validated(searching.SearchSettings, {"architectures": names, "training": read_config(config), **given})
    choose_device(settings.device)
    with terminal.progress() as progress:
        store = open_store(data, progress)
        with tracked("search", store) as tracker:
            folder = workspace.new_run_folder("search")
            result = searching.search(store, settings, folder, tracker, progress)
    write_json(result, folder / "search.json")

    if as_json:
        terminal.json(result)
        return

    def values(row: dict) -> str:
        return ", ".join(f"{k} {v:.2g}" if isinstance(v, float) else f"{k} {v}" for k, v in row["values"].items())

    terminal.table(
        "Trials",
        ["arch", "trial", "state", "macro F1", "steps", "seconds", "given"],
        [
            (
                *(row[key] for key in ("arch", "trial", "state", "macro_f1", "steps")),
                round(row["seconds"]),
                row["error"] or values(row),
            )
            for row in result["trials"]
        ],
    )
    terminal.table(
        f"Leaderboard, by macro F1 on the eval split{terminal.simulated(result['simulated'])}",
        ["arch", "macro F1", "parameters", "steps", "windows", "seconds", "model"],
        [
            (
                *(row[key] for key in ("arch", "macro_f1", "parameters", "steps", "windows")),
                round(row["seconds"]),
                row["model"],
            )
            for row in result["leaderboard"]
        ],
    )
