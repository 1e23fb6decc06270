"""A decoder with an option: --decoder smoothed:smoothing=61"""

import numpy as np
from pydantic import PositiveInt
from scipy.ndimage import uniform_filter1d

from freddie_core import hookimpl
from freddie_core.contracts import Decoder, Option, Range


def smoothed(probabilities, decoding, smoothing):
    return uniform_filter1d(np.nan_to_num(probabilities), smoothing, axis=0).argmax(1)


@hookimpl
def register_decoders():
    options = {"smoothing": Option(PositiveInt, 31, vary=Range(5, 300, log=True))}
    return [Decoder(name="smoothed", summary="The likeliest of a running mean", decode=smoothed, options=options)]
