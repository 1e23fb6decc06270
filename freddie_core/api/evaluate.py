from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

from pydantic import Field

from freddie_core.api.arguments import (
    DecoderName,
    Device,
    Lists,
    Names,
    PathLike,
    StoreFile,
    as_lists,
    as_many,
    as_model_name,
    as_names,
    as_path,
    list_name,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.catalogue import Catalogue
from freddie_core.errors import InputError
from freddie_core.evaluation.evaluating import Evaluation, evaluate_list, evaluate_models
from freddie_core.evaluation.result import WORST_REGIONS, EvaluationResult
from freddie_core.io.catalogues import read_labels
from freddie_core.io.writing import region_table
from freddie_core.outputs import check_outputs, whole_file
from freddie_core.preparing import open_store
from freddie_core.read_options import DateOrder, PlanetName
from freddie_core.run import Run
from freddie_core.scores import macro_f1
from freddie_core.spelling import Flag, option
from freddie_core.store import Store

_PICTURES = ("confusion.png", "precision-recall.png")
_WORST_ORBITS = 8


@api_call
def evaluate(
    *,
    data: StoreFile = None,
    model: Annotated[
        PathLike | list[PathLike] | None,
        Flag("A model file, or a shipped model's name; repeat it to compare. Default: the shipped one.", repeated=True),
    ] = None,
    regions: Annotated[
        Lists | None, Flag("Score this regions file or list instead of a model. May be repeated.", repeated=True)
    ] = None,
    split: Annotated[Names, Flag("train, eval, test, several with commas, or all.")] = "test",
    decoder: DecoderName = None,
    hop: Annotated[int | None, Field(ge=1), Flag("Seconds between windows; the thesis uses 1.")] = None,
    plots: Annotated[PathLike | None, Flag("A folder for the plots. Default: a new one under runs/.")] = None,
    planet: PlanetName = None,
    date_order: DateOrder = None,
    device: Device = None,
) -> EvaluationResult:
    """Score models, or anybody's predictions, against a store's labels.

    Orbits that a model was trained on are left out, unless there are no others. The workspace keeps a run for
    `report`, and MLflow the scores.
    """
    from freddie_core.experiments.mlflow_mirror import record_scores
    from freddie_core.figures import save_figure
    from freddie_core.model.model_file import ModelChoice

    names, lists = [as_model_name(one) for one in as_many(model)], as_lists(regions, "regions")
    if names and lists:
        raise InputError(f"give either {option('model')} or {option('regions')}")
    choices = [] if lists else [ModelChoice(name, planet, device) for name in names or [None]]
    folder, splits = as_path(plots, "plots"), ",".join(as_names(split))
    with progress_bars() as progress:
        store = open_store(as_path(data, "data"), progress, planet)
        orbits, paths = store.required_split(splits), [choice.path(store.planet) for choice in choices]
        check_outputs([folder and folder / name for name in _PICTURES], [store.path, *paths, *lists])
        if lists:
            counting, evaluations = {orbit.start for orbit in orbits}, []
            for one in lists:
                name = one.name if isinstance(one, Path) else list_name(one)
                evaluations.append(evaluate_list(read_labels([one], store.planet, date_order), name, store, orbits))
        else:
            models, ticks = [c.load(store.planet) for c in choices], hop and max(round(hop / store.planet.tick), 1)
            evaluations, counting = evaluate_models(models, store, orbits, decoder, ticks, progress)
    _name_apart(evaluations, names)

    with Run.brief("evaluate") as run:
        result = EvaluationResult.of_evaluations(
            evaluations,
            counting,
            split=splits,
            planet=store.planet.name,
            simulated=store.contents.simulated,
            folder=run.folder,
            plots=[(folder or run.folder) / name for name in _PICTURES],
        )
        for figure, path in zip(result.figures().values(), result.plots, strict=True):
            save_figure(figure, path)
        _save_worst(evaluations[0], store, run.folder / WORST_REGIONS)
        scored = ", ".join(map(list_name, lists or names)) or None
        arguments = {"regions" if lists else "model": scored, "split": splits, "decoder": decoder, "hop": hop}
        record_scores(run, store, arguments, {row.model: row.numbers() for row in result.model_rows}, result.text())
        run.finish(result.to_dict())
    return result


def _name_apart(evaluations: Sequence[Evaluation], given: Sequence[str | None]) -> None:
    """Several models go by the names that the user gave, and any that are still alike by their places too."""
    for evaluation, name in zip(evaluations, given if len(given) > 1 else (), strict=False):
        evaluation.name = str(name)
    uses = Counter(evaluation.name for evaluation in evaluations)
    for place, evaluation in enumerate(evaluations, 1):
        evaluation.name += f" ({place})" * (uses[evaluation.name] > 1)


def _save_worst(evaluation: Evaluation, store: Store, path: Path) -> None:
    ranked = sorted(range(len(evaluation.orbits)), key=lambda at: float(macro_f1(evaluation.orbits[at].confusion)))
    stays = chain.from_iterable(evaluation.predicted[at] for at in sorted(ranked[:_WORST_ORBITS]))
    with whole_file(path) as part:
        region_table(Catalogue.of_stays(stays, store.planet)).write_csv(part)
