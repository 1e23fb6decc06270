from pathlib import Path
from typing import Annotated

import typer

from freddie_cli import options, terminal
from freddie_core import workspace


def predict(
    paths: Annotated[list[Path], typer.Argument(help="Measurement files, folders or archives.")],
    model_name: options.ModelName = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The catalogue: .csv, or .xml for AMDA. Default: crossings.csv in the workspace."),
    ] = None,
    regions: Annotated[Path | None, typer.Option(help="Also write the regions.")] = None,
    probabilities: Annotated[Path | None, typer.Option(help="Also write each second: .csv or .parquet.")] = None,
    passages: Annotated[Path | None, typer.Option(help="Also write the single passages of each crossing.")] = None,
    decoder: options.Decoder = "ordered",
    dataset_name: options.DatasetName = None,
    columns: options.Columns = None,
    position_unit: options.PositionUnit = "km",
    field_unit: options.FieldUnit = "nT",
    date_order: options.DateOrder = None,
    strict: options.Strict = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a catalogue of the crossings in measurement files."""
    from freddie_core.data.clock import iso
    from freddie_core.data.reading import choose_dataset, read_dataset
    from freddie_core.detection import prediction
    from freddie_core.files import check_outputs
    from freddie_core.learning.model import choose_device
    from freddie_core.learning.model_file import load_model, model_path

    outputs = prediction.Outputs(out or workspace.home() / "crossings.csv", regions, passages, probabilities)
    request = options.request(paths, columns, position_unit, field_unit, date_order)
    dataset = choose_dataset(dataset_name, has_files=True)
    model = load_model(model_name).to(choose_device(device or "auto"))
    check_outputs(outputs.paths(), [*paths, model_path(model_name)])
    scratch = outputs.crossings.parent
    with (
        terminal.progress() as progress,
        read_dataset(dataset, request, scratch, strict, progress) as reading,
    ):
        catalogue = prediction.predict(model, reading.recording, outputs, decoder, progress)

    crossings = catalogue.crossings()
    counts = {name: crossings["boundary"].to_list().count(name) for name in ("SK", "MP")}
    flagged = int(crossings["flags"].is_not_null().sum())
    if as_json:
        terminal.json(
            {
                "crossings": len(crossings),
                **counts,
                "flagged": flagged,
                "seconds": catalogue.seconds(),
                "gaps": catalogue.gaps(),
                "spikes": [[iso(start), iso(stop)] for start, stop in catalogue.spikes],
                "files": reading.files,
                "skipped": reading.skipped,
                "model": model.title,
                "model_version": model.version,
                "outputs": outputs.paths(),
            }
        )
        return
    terminal.say(
        f"{counts['SK']} bow shock and {counts['MP']} magnetopause crossings in "
        f"{catalogue.seconds() / 3_600:,.1f} hours of data, by model {model.title} {model.version}"
    )
    terminal.say(
        f"Files read: {reading.files}, skipped: {len(reading.skipped)}. Gaps: {catalogue.gaps()}. "
        f"Spikes masked: {len(catalogue.spikes)}. Crossings cut by a gap or an end: {flagged}."
    )
    for path in outputs.paths():
        terminal.say(f"Wrote {path}")
