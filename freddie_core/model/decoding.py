"""From probabilities to regions, stretch by stretch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from freddie_core import registry
from freddie_core.contracts import Decoder, Decoding
from freddie_core.errors import FreddieError, InputError
from freddie_core.plugin_options import configured
from freddie_core.regions import UNKNOWN, Region, merge_spans, true_runs

SHORTEST_STRETCH = 16  # measured ticks; less than that, alone, says nothing
LONGEST_SPANNED_GAP = 600  # ticks; after a longer gap the spacecraft may be anywhere
_PLAIN = Decoding()


def decoder_named(spelled: str, options: Mapping[str, Any] | None = None) -> Decoder:
    """`name`, or `name:option=value,...`, which overrules `options`."""
    name, _, listed = spelled.partition(":")
    decoder = registry.decoders[name]
    given = {key.strip(): value for key, _, value in (pair.partition("=") for pair in listed.split(",") if pair)}
    if unknown := given.keys() - decoder.options.keys():
        known = f"choose from: {', '.join(decoder.options)}" if decoder.options else "it has none"
        raise InputError(f"decoder {decoder.name} has no option {min(unknown)!r}; {known}")
    return configured(decoder, {**(options or {}), **given})


def decode(probabilities: np.ndarray, decoder: str | Decoder = "ordered", decoding: Decoding = _PLAIN) -> np.ndarray:
    """One region a tick; `UNKNOWN` where the probabilities are NaN."""
    decoder = decoder_named(decoder) if isinstance(decoder, str) else decoder
    measured = ~np.isnan(probabilities[:, Region.IMF])
    regions = np.full(len(probabilities), UNKNOWN, np.int8)
    for start, stop in merge_spans(true_runs(measured), LONGEST_SPANNED_GAP):
        if measured[start:stop].sum() >= SHORTEST_STRETCH:
            regions[start:stop] = _checked(decoder, decoder.decode(probabilities[start:stop], decoding), stop - start)
    regions[~measured] = UNKNOWN
    return regions


def _checked(decoder: Decoder, regions: np.ndarray, ticks: int) -> np.ndarray:
    registry.decoders.check_shape(decoder.name, regions, (ticks,))
    if regions.dtype.kind not in "iu" or regions.min() < UNKNOWN or regions.max() >= len(Region):
        raise FreddieError(f"{registry.decoders.title(decoder.name)} gave other values than the integers 0 to 4")
    return regions
