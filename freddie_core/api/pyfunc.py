"""What MLflow calls to load a model that freddie has logged. Those models name this module."""

from pathlib import Path
from typing import Any

from freddie_core import registry
from freddie_core.api.detector import Detector
from freddie_core.experiments.mlflow_mirror import MODEL_FILE, PLUGIN_FILES


class CatalogueModel:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def predict(self, model_input: Any) -> Any:
        return self._detector.crossings(model_input)

    def get_raw_model(self) -> Detector:
        return self._detector


def _load_pyfunc(data_path: str) -> CatalogueModel:
    for path in sorted(Path(data_path, PLUGIN_FILES).glob("*/*.py")):
        registry.load_file(path)
    return CatalogueModel(Detector(Path(data_path, MODEL_FILE)))
