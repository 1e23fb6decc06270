"""`freddie features`."""

from functools import partial
from typing import Annotated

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
from freddie_core.api.resuming import Call, resumable
from freddie_core.experiments.results import SelectionResult
from freddie_core.spelling import Flag


@api_call
@resumable
def features(
    run: RunName = None,
    *,
    data: StoreFile = None,
    start: Annotated[Names, Flag("The groups to start from, with commas.", names_from="features")] = "field",
    candidates: Annotated[
        Names | None, Flag("The groups to try. Default: all that the store has.", names_from="features")
    ] = None,
    least_gain: Annotated[float, Flag("The rise in macro F1 that a group must be worth.")] = 0.005,
    arch: Annotated[str | None, Flag("Default: mlp.", names_from="architectures")] = None,
    steps: Annotated[int | None, Flag("Training steps a trial. Default: 1,500.")] = None,
    seed: Annotated[int | None, Flag("Default: 0.")] = None,
    config: Config = None,
    device: Device = None,
    address: Address = None,
    storage: Storage = None,
    gpus_per_trial: GpusPerTrial = None,
    resume: Resume = False,
    call: Call,
) -> SelectionResult:
    """Choose feature groups greedily: add the one that helps most, while it is worth it."""
    from freddie_core.experiments.feature_selection import TRIAL_DEFAULTS, plan_selection, select_features
    from freddie_core.experiments.mlflow_mirror import run_to_result
    from freddie_core.model.settings import note_overruled, read_config, training_settings
    from freddie_core.preparing import open_store

    with progress_bars() as progress:
        if not (current := call.earlier_run()):
            configured = read_config(as_path(config))
            note_overruled(configured, ("features",), "features")
            given = {"arch": arch, "steps": steps, "seed": seed, "device": device}
            training = training_settings(TRIAL_DEFAULTS, configured, given)
            call.settle(device=training.device)
            call.cluster()
            store = open_store(as_path(data), progress)
            settings = plan_selection(store, as_names(start), as_names(candidates), least_gain, training)
            current = call.new_run(settings, store)
        work = partial(select_features, cluster=call.cluster(), progress=progress)
        return run_to_result(current, SelectionResult, work)
