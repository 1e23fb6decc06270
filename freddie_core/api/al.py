"""`freddie al`."""

import logging
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from freddie_core import registry
from freddie_core.api.arguments import (
    Address,
    Arch,
    Config,
    Device,
    GpusPerTrial,
    Names,
    Resume,
    RunName,
    StartFrom,
    Storage,
    StoreFile,
    as_model_name,
    as_names,
    as_path,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.api.resuming import Call, Exports, StudyRecipe, checked_exports, resumable
from freddie_core.errors import InputError
from freddie_core.experiments.active.result import ActiveLearningResult
from freddie_core.read_options import DateOrder
from freddie_core.spelling import Flag, option

log = logging.getLogger(__name__)
# By the crossing: three of each boundary and direction at first, and then as many as there are.
_SCHEDULES = {"orbit": "quarter", "crossing": "proportional:1:12"}
_ACQUISITIONS = {"orbit": "entropy", "crossing": "edge-width"}


@api_call
@resumable
def al(
    run: RunName = None,
    *,
    acquisition: Annotated[
        Names | None,
        Flag(
            "Names with commas, or all. NAME+density favours the typical, and NAME+stochastic draws by rank. "
            "Default: entropy, or edge-width with --unit crossing.",
            names_from="acquisitions",
            more_names=("all",),
        ),
    ] = None,
    schedule: Annotated[
        str | None,
        Flag(
            "How many units a round adds: NAME or NAME:PARAMETER. "
            "Default: quarter, or proportional:1:12 with --unit crossing.",
            names_from="schedules",
        ),
    ] = None,
    unit: Annotated[Literal["orbit", "crossing"], Flag("What a question is about: orbit or crossing.")] = "orbit",
    self_training: Annotated[
        bool | None, Flag("Start from the simulator, and learn from the unlabelled. Default: with --unit crossing.")
    ] = None,
    data: StoreFile = None,
    arch: Arch = None,
    first: Annotated[str, Flag("What picks the first batch: random, seasons or typical.")] = "random",
    between: Annotated[
        Literal["restart", "continue", "noise"],
        Flag(
            "restart trains each round anew, so that a point shows what its labels give; the others keep the weights."
        ),
    ] = "restart",
    dropout: Annotated[float | None, Flag("The first round's rate; it falls as the set grows.")] = None,
    from_: StartFrom = None,
    max_orbits: Annotated[int | None, Flag("Stop at this many. Default: the whole pool.")] = None,
    max_crossings: Annotated[int | None, Flag("Stop once this many are labelled.")] = None,
    target: Annotated[float | None, Flag("Stop at this eval macro F1.")] = None,
    plateau: Annotated[int | None, Flag("Stop after this many rounds without a gain.")] = None,
    reach: Annotated[float, Flag("Report the labels needed for this eval macro F1.")] = 0.86,
    oracle: Annotated[Literal["store", "person"], Flag("Who gives the labels: store or person.")] = "store",
    seeds: Annotated[int, Field(ge=1, le=1000), Flag("Runs for each acquisition function.")] = 1,
    seed: Annotated[int | None, Flag("The first seed. Default: 0.")] = None,
    steps: Annotated[int | None, Flag("Training steps a round. Default: more as the labels grow.")] = None,
    recipe: StudyRecipe = "quick",
    out: Exports = None,
    config: Config = None,
    date_order: DateOrder = None,
    device: Device = None,
    address: Address = None,
    storage: Storage = None,
    gpus_per_trial: GpusPerTrial = None,
    resume: Resume = False,
    call: Call,
) -> ActiveLearningResult:
    """Learn actively: label the orbits or crossings that teach most, a round at a time.

    The defaults for orbits are `entropy` and `quarter`; for crossings, `edge-width`, `proportional:1:12` and
    `self_training`.
    With a person as the oracle, the answers are given in `review`.
    """
    from freddie_core.experiments.active import study
    from freddie_core.experiments.mlflow_mirror import run_to_result
    from freddie_core.model.model_file import model_path
    from freddie_core.preparing import open_store
    from freddie_core.reviewing import person

    if oracle == "person" and (address or storage or gpus_per_trial):
        raise InputError(f"{option('oracle', oracle)} trains on this machine, and takes no cluster settings")
    exports = checked_exports(out)
    with progress_bars() as progress:
        if not (current := call.earlier_run()):
            parent = as_model_name(from_, "from")
            if parent and (dropout or self_training or between != "restart"):
                log.warning(
                    "%s adapts its model anew each round, without self-training or dropout of its own", option("from")
                )
            self_training = unit == "crossing" and not parent if self_training is None else self_training
            given = {"arch": arch, "steps": steps, "seed": seed, "device": device}
            training, usual_steps = study.round_training(parent, as_path(config), given, recipe)
            schedule = _SCHEDULES[unit] if schedule is None else schedule
            acquisition = _ACQUISITIONS[unit] if acquisition is None else acquisition
            call.settle(seed=training.seed, device=training.device)
            call.settle(acquisition=acquisition, schedule=schedule, self_training=self_training)
            call.cluster()
            shared = {
                "schedule": schedule,
                "unit": unit,
                "self_training": self_training,
                "first": first,
                "between": between,
                "dropout": dropout,
                "usual_steps": usual_steps,
                "start_from": parent and str(model_path(parent).absolute()),
                "max_orbits": max_orbits,
                "max_crossings": max_crossings,
                "target": target,
                "plateau": plateau,
            }
            names = registry.acquisitions.spelled(",".join(as_names(acquisition)))
            plan = study.plan_study(names, seeds, shared, training, reach)
            store = open_store(as_path(data), progress)
            if oracle == "person":
                person.check_store(store, plan)
                current = call.waiting_run() or call.new_run(plan, store)
            else:
                current = call.new_run(study.fitted_to(store, plan), store)
        if current.request.arguments["oracle"] == "person":
            result = person.ask(current, date_order, progress)
        else:
            work = partial(study.run_study, cluster=call.cluster(), progress=progress)
            result = run_to_result(current, ActiveLearningResult, work)
    for path in exports:
        result.export(path)
    return result
