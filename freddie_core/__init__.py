"""Find bow shock and magnetopause crossings in magnetometer data.

The public API is `__all__` here, in `freddie_core.contracts` and in `freddie_core.testing`.
Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from freddie_core.errors import FreddieError, InputError
from freddie_core.hooks import hookimpl

if TYPE_CHECKING:
    from freddie_core.api.al import al
    from freddie_core.api.compare import compare
    from freddie_core.api.describe import describe
    from freddie_core.api.detector import Detector
    from freddie_core.api.download import download
    from freddie_core.api.evaluate import evaluate
    from freddie_core.api.features import features
    from freddie_core.api.fit import fit
    from freddie_core.api.inspect import inspect
    from freddie_core.api.intervals import intervals
    from freddie_core.api.load_list import load_list
    from freddie_core.api.load_measurements import load_measurements
    from freddie_core.api.locate import locate
    from freddie_core.api.plot import plot
    from freddie_core.api.plugins import plugins
    from freddie_core.api.predict import predict
    from freddie_core.api.prepare import prepare
    from freddie_core.api.report import report
    from freddie_core.api.review import review
    from freddie_core.api.runs import runs
    from freddie_core.api.search import search
    from freddie_core.api.simulate import simulate
    from freddie_core.api.train import train
    from freddie_core.api.ui import ui

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "FreddieError",
    "InputError",
    "__version__",
    "al",
    "compare",
    "describe",
    "download",
    "evaluate",
    "features",
    "fit",
    "hookimpl",
    "inspect",
    "intervals",
    "load_list",
    "load_measurements",
    "locate",
    "plot",
    "plugins",
    "predict",
    "prepare",
    "report",
    "review",
    "runs",
    "search",
    "simulate",
    "train",
    "ui",
]


def __getattr__(name: str) -> Any:
    # Late, because these import torch and `freddie --help` must not. Each has the module of its name in api/.
    if name in __all__:
        return getattr(import_module(f"freddie_core.api.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
