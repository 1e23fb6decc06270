"""The contract tests that the built-in plugins pass, for plugin authors.

Each check takes a name from `freddie plugins`, runs on simulated orbits, and raises `AssertionError` with the cause.
"""

from pathlib import Path

from freddie_core import registry
from freddie_core.testing.missions import check_dataset, check_list_format, check_planet
from freddie_core.testing.networks import (
    check_architecture,
    check_augmentation,
    check_decoder,
    check_feature,
    check_head,
    check_loss,
)
from freddie_core.testing.strategies import check_acquisition, check_schedule, check_searcher

__all__ = [
    "check_acquisition",
    "check_architecture",
    "check_augmentation",
    "check_dataset",
    "check_decoder",
    "check_feature",
    "check_head",
    "check_list_format",
    "check_loss",
    "check_planet",
    "check_schedule",
    "check_searcher",
    "load_plugin",
]


def load_plugin(path: str | Path) -> None:
    """Make the names of a single `.py` file known, as `freddie --plugin` does."""
    registry.load_file(Path(path))
