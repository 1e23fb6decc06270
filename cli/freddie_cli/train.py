from pathlib import Path
from typing import Annotated

import typer

from freddie_cli import options, terminal
from freddie_core import InputError, workspace


def train(
    data: options.Data = None,
    arch: options.Arch = None,
    steps: Annotated[int | None, typer.Option(help="Budget in steps. Default: the architecture's own.")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Budget in minutes; with --steps, whichever ends first.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: in a new folder under runs/ in the workspace.")] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model file or shipped model.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, max=20, help="Train an ensemble on train and eval, a member for each fold."),
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(help="The folder of a --folds run whose finished members to keep.")
    ] = None,
    recipe: options.Recipe = "tuned",
    config: options.Config = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a model on a store."""
    from freddie_core.data.default_store import open_store
    from freddie_core.experiments import single
    from freddie_core.experiments.tracking import tracked
    from freddie_core.files import check_outputs
    from freddie_core.learning.model import choose_device
    from freddie_core.learning.model_file import load_model
    from freddie_core.learning.settings import read_config, training_settings

    if start_from and folds:
        raise InputError("--from and --folds do not go together")
    if resume and not (folds and resume.is_dir()):
        raise InputError("--resume takes the folder of an earlier run, together with its --folds")
    layers = (
        read_config(config),
        {"arch": arch, "steps": steps, "minutes": minutes, "seed": seed, "device": device},
    )
    parent = load_model(start_from) if start_from else None
    settings = single.fine_tuning(parent, layers, recipe) if parent else training_settings(*layers, recipe=recipe)
    choose_device(settings.device)
    with terminal.progress() as progress:
        store = open_store(data, progress)
        store.required_split("train")
        check_outputs([out], [store.path, config])
        with tracked("train", store) as tracker:
            if folds:
                folder = resume or workspace.new_run_folder("train")
                out = out or folder / f"{settings.arch}.safetensors"
                trained = single.train_folds(store, settings, folds, out, folder, tracker, progress)
            else:
                out = out or workspace.new_run_folder("train") / f"{settings.arch}.safetensors"
                trained = single.train_one(store, settings, out, tracker, parent, progress)

    model = trained.model
    if as_json:
        facts = {
            "arch": settings.arch,
            "parameters": model.parameter_count(),
            "steps": model.card.training["steps_done"],
        }
        more = {
            "model": out,
            "simulated": model.card.simulated,
            "calibration_check": trained.calibration_check,
        }
        terminal.json({**facts, **trained.scores, **more})
        return
    if trained.scores:
        where = "each member's own fold" if folds else "the eval split"
        terminal.table(
            f"Scores on {where}{terminal.simulated(model.card.simulated)}",
            ["score", "value"],
            trained.scores.items(),
        )
    if check := trained.calibration_check:
        bands = [
            (f"{b['band'][0]} to {b['band'][1]}", b["crossings"], b["confidence"], b["right"])
            for b in check["confidence_bands"]
        ]
        terminal.table("Confidence on the folds", ["band", "crossings", "mean confidence", "share right"], bands)
        terminal.say(
            f"The 80 % intervals hold {terminal.cell(check['SK_interval_coverage'])} of the listed SK edges "
            f"and {terminal.cell(check['MP_interval_coverage'])} of the MP edges."
        )
    terminal.say(f"Wrote {out}: {model.title}, {settings.arch} with {model.parameter_count():,} parameters")
