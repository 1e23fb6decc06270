"""What every planet has: ordinary tables as a dataset, and all that surrounds a network."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core import contracts


@hookimpl
def register_datasets() -> Iterable[contracts.Dataset]:
    from freddie_common.missions import TABLES

    return [TABLES]


@hookimpl
def register_frame_names() -> Iterable[contracts.FrameName]:
    from freddie_common.missions import FRAME_NAMES

    return FRAME_NAMES


@hookimpl
def register_features() -> Iterable[contracts.Feature]:
    from freddie_common.features import FEATURES
    from freddie_common.relative_features import RELATIVE_FEATURES

    return [*FEATURES, *RELATIVE_FEATURES]


@hookimpl
def register_heads() -> Iterable[contracts.Head]:
    from freddie_common.heads import HEADS

    return HEADS


@hookimpl
def register_losses() -> Iterable[contracts.Loss]:
    from freddie_common.heads import CROSS_ENTROPY

    return [CROSS_ENTROPY]


@hookimpl
def register_augmentations() -> Iterable[contracts.Augmentation]:
    from freddie_common.alterations import ALTERATIONS
    from freddie_common.replays import REPLAYS

    return [*REPLAYS, *ALTERATIONS]


@hookimpl
def register_decoders() -> Iterable[contracts.Decoder]:
    from freddie_common.decoders import DECODERS

    return DECODERS


@hookimpl
def register_searchers() -> Iterable[contracts.Searcher]:
    from freddie_common.searchers import SEARCHERS

    return SEARCHERS
