"""`freddie train`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from freddie_core.api.arguments import (
    Arch,
    Config,
    Device,
    Features,
    PathLike,
    Recipe,
    Resume,
    RunName,
    StartFrom,
    StoreFile,
    as_model_name,
    as_names,
    as_path,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.api.resuming import Call, resumable
from freddie_core.errors import InputError
from freddie_core.experiments.training_result import TrainingResult
from freddie_core.model.settings import read_config, settings_for
from freddie_core.outputs import check_outputs
from freddie_core.preparing import open_store
from freddie_core.spelling import Flag, option
from freddie_core.store import Store


@api_call
@resumable
def train(
    run: RunName = None,
    *,
    data: StoreFile = None,
    arch: Arch = None,
    steps: Annotated[int | None, Flag("Budget in steps. Default: the architecture's own.")] = None,
    minutes: Annotated[float | None, Flag("Budget in minutes; with --steps, the first to end.")] = None,
    windows: Annotated[int | None, Flag("Budget in training windows.")] = None,
    flops: Annotated[float | None, Flag("Budget in floating-point operations, like 1e12.")] = None,
    features: Features = None,
    seed: Annotated[int | None, Flag("Default: 0.")] = None,
    out: Annotated[PathLike | None, Flag("Default: in a new folder under runs/ in the workspace.")] = None,
    from_: StartFrom = None,
    folds: Annotated[
        int | None, Field(ge=2, le=20), Flag("Train an ensemble on train and eval, a member for each fold.")
    ] = None,
    self_training: Annotated[bool, Flag("Start from the simulator, and learn from unlabelled orbits too.")] = False,
    recipe: Recipe = "tuned",
    config: Config = None,
    device: Device = None,
    resume: Resume = False,
    call: Call,
) -> TrainingResult:
    """Train a model on a store.

    The result stands for the new model.
    """
    from freddie_core.experiments.mlflow_mirror import run_to_result
    from freddie_core.experiments.model_training import TrainingJob, train_model
    from freddie_core.model.devices import choose_device
    from freddie_core.model.model_file import model_path

    if folds and (from_ is not None or self_training):
        other = option("self_training", True) if self_training else option("from")
        raise InputError(f"{other} and {option('folds')} do not go together")
    with progress_bars() as progress:
        if not (current := call.earlier_run()):
            parent, config_file, out_file = as_model_name(from_, "from"), as_path(config), as_path(out)
            given = {"arch": arch, "steps": steps, "minutes": minutes, "seed": seed, "device": device}
            given |= {
                "windows": windows,
                "flops": flops,
                "features": ",".join(as_names(features)) if features else None,
            }
            layers = [read_config(config_file), given]
            settings = settings_for(parent, layers, recipe)
            choose_device(settings.device)
            parent = parent and str(model_path(parent).absolute())
            check_outputs([out_file], [as_path(data), config_file, parent, *settings.further_data], kind="model")
            store = open_store(as_path(data), progress)
            for one in (store, *(Store(Path(path)) for path in settings.further_data)):
                one.required_split("train")
            job = TrainingJob(
                training=settings,
                folds=folds,
                start_from=parent,
                asked_for=tuple(name for layer in layers for name, value in layer.items() if value is not None),
                out=out_file and out_file.absolute(),
                self_training=self_training,
            )
            current = call.new_run(job, store)
        return run_to_result(current, TrainingResult, partial(train_model, progress=progress))
