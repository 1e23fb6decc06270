"""A dataset that names a column for a channel, and a feature that needs that channel."""

from freddie_core import hookimpl
from freddie_core.contracts import Dataset, Feature, TableFiles


def log_density(windows):
    return windows.per_step(windows.channel("density")).log()


@hookimpl
def register_datasets():
    return [Dataset(name="plasma", summary="With a density", read=TableFiles(channels={"density": ["n_p"]}))]


@hookimpl
def register_features():
    return [Feature(name="density", channels=1, needs=("density",), compute=log_density)]
