"""One model for many DataFrames."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from freddie_core import registry
from freddie_core.api.arguments import as_model_name, is_frame
from freddie_core.catalogue import Catalogue
from freddie_core.contracts.series import CADENCE, MEASURED, SPREAD
from freddie_core.errors import InputError
from freddie_core.io.reading import read_recording
from freddie_core.io.writing import crossing_table, passage_table, region_table
from freddie_core.model.model_file import ModelChoice, load_model
from freddie_core.model.prediction import find
from freddie_core.read_options import ReadOptions
from freddie_core.validation import validated


class Detector:
    """Takes a pandas or polars DataFrame of measurements, and answers with one of the same kind.

    `model` is a model file, whose planet is then the default, or the name of a shipped one. The other arguments mean
    what those of `predict` do; `columns` maps a role to a column, like `{"bx": "B1"}`.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        planet: str | None = None,
        decoder: str | None = None,
        device: str | None = "auto",
        columns: Mapping[str, str | int] | None = None,
        **options: Any,
    ) -> None:
        name = as_model_name(model)
        if planet is None and name is not None and name not in registry.models.names():
            planet = load_model(name).card.planet
        self._choice, self._decoder = ModelChoice(name, planet, device), decoder
        self._options = validated(ReadOptions, {"column": columns, **options, "planet": planet, "strict": True})
        expected = registry.planets.get(planet)
        self._models = {expected.name: (loaded := self._choice.load(expected))}
        # A further channel that the model needs, such as a temperature, is read from the column of that name.
        needed = {channel for feature in loaded.inputs.features for channel in feature.needs}
        self._channels = sorted(needed - {*MEASURED, *SPREAD, CADENCE})

    def crossings(self, frame: Any) -> Any:
        """The catalogue, one row a crossing."""
        return _like(frame, crossing_table(self._detect(frame)))

    def passages(self, frame: Any) -> Any:
        """One row for each single passage through a boundary."""
        return _like(frame, passage_table(self._detect(frame)))

    def regions(self, frame: Any) -> Any:
        """`start`, `stop` and `region`."""
        return _like(frame, region_table(self._detect(frame)))

    def probabilities(self, frame: Any) -> Any:
        """One row a tick: `time`, the five probabilities, and the decoded `region`."""
        tables: list[pl.DataFrame] = []
        self._detect(frame, tables.append)
        return _like(frame, pl.concat(tables))

    def _detect(self, frame: Any, on_probabilities: Callable[[pl.DataFrame], None] | None = None) -> Catalogue:
        if not is_frame(frame):
            raise InputError(f"measurements are a pandas or polars DataFrame, not {type(frame).__name__}")
        with read_recording(frame, self._options, fit_tick=True, channels=self._channels) as recording:
            if (planet := recording.planet).name not in self._models:
                self._models[planet.name] = self._choice.load(planet)
            return find(
                self._models[planet.name], recording, self._decoder, on_probabilities=on_probabilities
            ).catalogue


def _like(frame: Any, table: pl.DataFrame) -> Any:
    return table if isinstance(frame, pl.DataFrame) else table.to_pandas()
