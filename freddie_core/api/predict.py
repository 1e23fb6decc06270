from __future__ import annotations

import weakref
from contextlib import ExitStack, nullcontext
from typing import Annotated

from freddie_core.api.arguments import (
    DecoderName,
    Device,
    Measurements,
    ModelName,
    PathLike,
    as_many,
    as_model_name,
    as_path,
    is_frame,
    measurement_files,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.errors import InputError
from freddie_core.io.reading import read_recording
from freddie_core.model.decoding import decoder_named
from freddie_core.model.model_file import ModelChoice
from freddie_core.model.prediction import Origin, Outputs, Prediction, extent_of, find_and_write
from freddie_core.outputs import check_outputs
from freddie_core.read_options import ReadOptions
from freddie_core.spelling import Flag
from freddie_core.threads import importing_meanwhile


@api_call
def predict(
    paths: Annotated[Measurements, Flag("Measurement files, folders or archives.", repeated=True)],
    *,
    model: ModelName = None,
    out: Annotated[
        PathLike | None,
        Flag(
            "The catalogue: .csv, or .xml for AMDA. Default: crossings.csv in the workspace.",
            workspace_file="crossings.csv",
        ),
    ] = None,
    regions: Annotated[PathLike | None, Flag("Also write the regions.")] = None,
    probabilities: Annotated[PathLike | None, Flag("Also write each time step: .csv or .parquet.")] = None,
    passages: Annotated[PathLike | None, Flag("Also write the single passages of each crossing.")] = None,
    decoder: DecoderName = None,
    options: ReadOptions,
    device: Device = None,
) -> Prediction:
    """Make a catalogue of the crossings in measurements: files, folders, archives or DataFrames.

    The result has the tables `crossings`, `passages`, `regions` and `probabilities`, and can `plot` itself. Nothing is
    written unless a file is named; with `out`, the workspace also keeps a run for `report` and `review`.
    """
    if not (given := as_many(paths)):
        raise InputError("give the measurements to find crossings in")
    files, name = measurement_files(given), as_model_name(model)
    outputs = Outputs(
        as_path(out, "out"),
        as_path(regions, "regions"),
        as_path(passages, "passages"),
        as_path(probabilities, "probabilities"),
    )
    check_outputs(outputs.paths(), [name], measurements=files)
    choice, scratch = ModelChoice(name, options.planet, device), next((path.parent for path in outputs.paths()), None)
    if decoder:
        decoder_named(decoder)  # a wrong one is refused before any long work

    with progress_bars() as progress, ExitStack() as opened:
        # A plugin's own reader might use torch.
        with nullcontext() if options.dataset else importing_meanwhile("torch"):
            recording = opened.enter_context(read_recording(given, options, progress, scratch, fit_tick=True))
        chosen = choice.load(recording.planet)
        found = find_and_write(chosen, recording, decoder, outputs, progress)

        origin = Origin(
            paths=[path.absolute() for path in files],
            options=options.for_planet(recording.planet.name),
            model=choice.path(recording.planet).absolute(),
            decoder=decoder,
            extent=extent_of(recording),
            table_count=len(given) - len(files),
            tables=tuple(filter(is_frame, given)),
        )
        result = Prediction.of(found, chosen, recording, origin, outputs)
        weakref.finalize(result, opened.pop_all().close)  # its probabilities and plots come from the recording
    if out is not None:
        result.save_run_if_possible()
    return result
