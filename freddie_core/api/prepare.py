from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from freddie_core import preparing, workspace
from freddie_core.api.arguments import Labels, Measurements, PathLike, as_lists, as_many, as_path, is_frame
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_labels
from freddie_core.io.reading import choose_dataset, read_recording
from freddie_core.outputs import check_outputs
from freddie_core.read_options import ReadOptions
from freddie_core.spelling import Flag, option
from freddie_core.store import PreparedStore


@api_call
def prepare(
    paths: Annotated[Measurements | None, Flag("Measurement files, folders or archives.", repeated=True)] = None,
    *,
    options: ReadOptions,
    labels: Labels = None,
    split: Annotated[
        PathLike, Flag("random or chronological (both 70/20/10), or a CSV file of start,stop,split.")
    ] = "random",
    out: Annotated[PathLike | None, Flag("Default: store.h5 in the workspace.")] = None,
    faults: Annotated[
        Literal["drop", "mask"], Flag("mask an orbit's bad seconds; or drop a faulty orbit, as the thesis does.")
    ] = "mask",
    seed: Annotated[int, Field(ge=0), Flag("For the random split, and for simulated orbits.")] = 0,
    orbits: Annotated[int | None, Field(ge=1, le=20000), Flag("How many orbits to simulate.")] = None,
) -> PreparedStore:
    """Label orbits, check them, split them, and write a store to train and evaluate on.

    The store is `out`, or else the workspace's. The result stands for it as the `data` of other functions.
    """
    given = [one if is_frame(one) else as_path(one, "paths") for one in as_many(paths)]
    if not given and not options.dataset:
        raise InputError(f"give a PATH of measurements to prepare, or a {option('dataset')} that needs none")
    if orbits and given:
        raise InputError(f"{option('orbits')} is for simulated datasets; files are always read whole")
    if options.dataset:
        choose_dataset(options.dataset, bool(given))  # a wrong name is refused before any folder is made
    listed = as_lists(labels, "regions")
    lists = read_labels(listed, None, options.date_order)
    rule = split.lower() if isinstance(split, str) and split.lower() in ("random", "chronological") else None
    split_path = None if rule else as_path(split, "split")
    if split_path and not split_path.exists():
        raise InputError(f"{option('split', split)}: no such file; give random, chronological or a CSV file")
    split_file = preparing.SplitFile.read(split_path, options.date_order) if split_path else None
    path = as_path(out, "out") or workspace.default_store()
    check_outputs([path], [*listed, split_path], measurements=given, kind="store")
    with (
        progress_bars() as progress,
        read_recording(given, options, progress, path.parent, orbits=orbits, seed=seed) as recording,
    ):
        store = preparing.prepare(
            recording,
            [catalogue.at(recording.planet) for catalogue in lists],
            path,
            split_file=split_file,
            split_seed=None if rule == "chronological" else seed,
            drop_faulty=faults == "drop",
            progress=progress,
        )
    return PreparedStore.of(store, files=recording.files, skipped=recording.skipped, passed_over=recording.passed_over)
