"""What plugins give to freddie, and what they get from it.

Times are seconds since 1970, UTC. Rows of measurements, and lengths counted in them, are ticks of the planet.
"""

from freddie_core.catalogue import Catalogue, Crossing
from freddie_core.contracts.datasets import Dataset, FileFacts, Request, Source, TableFiles
from freddie_core.contracts.layouts import Layout, find_columns
from freddie_core.contracts.list_formats import EdgeList, ListFormat, PassageList, RegionList, Table
from freddie_core.contracts.missions import Archive, ShippedModel, Terminal
from freddie_core.contracts.networks import (
    Architecture,
    Augmentation,
    Decoder,
    Decoding,
    Draw,
    Feature,
    Framing,
    Head,
    Loss,
    Replay,
    Windows,
)
from freddie_core.contracts.options import Choice, Option, Range
from freddie_core.contracts.progress import Progress
from freddie_core.contracts.series import Series
from freddie_core.contracts.strategies import EMBEDDING_STRIDE, Acquisition, Pool, Schedule, Searcher
from freddie_core.contracts.viterbi import best_path
from freddie_core.outputs import whole_file
from freddie_core.planet import (
    BowShock,
    Dipole,
    Flow,
    Frame,
    FrameName,
    Magnetopause,
    Planet,
    SolarOrbit,
    eccentric_anomaly,
)
from freddie_core.regions import UNKNOWN, Region, runs, true_runs

__all__ = [
    "EMBEDDING_STRIDE",
    "UNKNOWN",
    "Acquisition",
    "Architecture",
    "Archive",
    "Augmentation",
    "BowShock",
    "Catalogue",
    "Choice",
    "Crossing",
    "Dataset",
    "Decoder",
    "Decoding",
    "Dipole",
    "Draw",
    "EdgeList",
    "Feature",
    "FileFacts",
    "Flow",
    "Frame",
    "FrameName",
    "Framing",
    "Head",
    "Layout",
    "ListFormat",
    "Loss",
    "Magnetopause",
    "Option",
    "PassageList",
    "Planet",
    "Pool",
    "Progress",
    "Range",
    "Region",
    "RegionList",
    "Replay",
    "Request",
    "Schedule",
    "Searcher",
    "Series",
    "ShippedModel",
    "SolarOrbit",
    "Source",
    "Table",
    "TableFiles",
    "Terminal",
    "Windows",
    "best_path",
    "eccentric_anomaly",
    "find_columns",
    "runs",
    "true_runs",
    "whole_file",
]
