"""The measurements that a saved page holds: each tick around each crossing, and all the rest as means.

Both have a budget, so a whole mission makes a page of under 100 MB. source.js reads what this writes.
"""

import base64
import zlib
from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from freddie_core.catalogue import Span
from freddie_core.contracts.progress import Progress
from freddie_core.contracts.series import FIELD, PLASMA, norm
from freddie_core.recording import Recording
from freddie_core.regions import common_spans, merge_spans
from freddie_core.reviewing.track import LEAST_MARGIN

# Numbers, of which each takes at most 1.7 bytes of the page.
CLOSE_BUDGET, WHOLE_BUDGET = 42_000_000, 6_000_000
_POINTS_A_PIECE, _TICKS_AT_ONCE = 2**12, 2**18
_HOLE = -(2**31)
_LEVELS_OF_WEAK_VALUES = 100


class Piece(TypedDict):
    start: float
    step: float
    """Seconds, like the start."""
    points: int
    quanta: list[float]
    packed: str


Pieces = dict[str, dict[str, list[Piece]]]
"""By kind (`field`, `plasma`), and then `whole` and `close`."""


def saved_curves(recording: Recording, crossings: Sequence[Span], progress: Progress) -> tuple[Pieces, str]:
    """`crossings` are in seconds. Also says in words what was kept."""
    tick, has_plasma = recording.planet.tick, bool({*PLASMA} & {*recording.channels})
    rows, spans = 3 + len(PLASMA) * has_plasma, recording.spans(slack=LEAST_MARGIN)
    total = sum(stop - start for start, stop in spans)
    width = 1 if total * rows <= WHOLE_BUDGET else -(-total * (rows + 1) // WHOLE_BUDGET)
    around = []
    for start, stop in crossings if width > 1 else ():
        margin = max(LEAST_MARGIN, int(0.6 * (stop - start) / tick))  # what the page shows at first
        around.append((int(start // tick) - margin, int(stop // tick) + margin))
    close = common_spans(merge_spans(around), spans)
    lengths = np.array([stop - start for start, stop in close], int)
    widths = _widths(lengths, rows).clip(max=width).tolist()
    jobs = [("whole", span, width) for span in recording.spans(slack=max(width, LEAST_MARGIN))]
    jobs += [("close", span, own) for span, own in zip(close, widths, strict=True) if own < width]

    pieces: Pieces = {kind: {"whole": [], "close": []} for kind in ("field", "plasma")}
    done, work = 0, sum(stop - start for _, (start, stop), _ in jobs)
    for level, span, own in jobs:
        for first, values in _means(recording, span, own, has_plasma):
            # Where each tick is kept, |B| follows from the components.
            pieces["field"][level].append(_piece(values[int(own == 1) : 4], values[:1], first * tick, own * tick))
            if has_plasma:
                pieces["plasma"][level].append(_piece(values[4:], values[4:], first * tick, own * tick))
            done += values.shape[1] * own
            progress("Packing the field", done, work)
    if width == 1:
        return pieces, "all of the measurements, rounded to 1 % of the weak values nearby"
    averaged = sum(own > 1 for own in widths)
    longest = f" (short means in the {averaged:,} longest stretches)" * bool(averaged)
    return pieces, f"every step around each crossing{longest}, and means over {width * tick:g} s elsewhere"


def _widths(lengths: np.ndarray, rows: int) -> np.ndarray:
    """The ticks of each mean in spans of those lengths. The longest spans give way first."""
    most_points = float(lengths.max(initial=1))
    while True:
        widths = np.ceil(lengths / most_points).astype(int)
        if (np.ceil(lengths / widths) * (rows + (widths > 1))).sum() <= CLOSE_BUDGET or most_points < 1:
            return widths
        most_points *= 0.95


def _means(recording: Recording, span: Span, width: int, has_plasma: bool) -> Iterator[tuple[int, np.ndarray]]:
    """The first tick, and [rows, points]: |B|, its components, and perhaps density and speed."""
    length = width * min(_POINTS_A_PIECE, max(_TICKS_AT_ONCE // width, 1))
    for start in range(*span, length):
        stretch = recording.read(start, start + min(length, -((start - span[1]) // width) * width))
        field = stretch.values[:, FIELD]
        named, absent = dict(zip(stretch.channels, stretch.values.T, strict=True)), np.full(len(field), np.nan)
        rows = np.vstack([norm(field), field.T, *(named.get(name, absent) for name in PLASMA if has_plasma)])
        bins = rows.reshape(len(rows), -1, width)
        known = np.isfinite(bins)
        with np.errstate(invalid="ignore"):
            yield start, np.where(known, bins, 0).sum(axis=2) / known.sum(axis=2)


def _piece(rows: np.ndarray, sizes: np.ndarray, start: float, step: float) -> Piece:
    """Each row is rounded to a hundredth of the weak values in `sizes`, which has a row for each, or one for all."""
    weak = [np.quantile(known, 0.1) if len(known := size[size > 0]) else 1.0 for size in sizes]
    quanta = np.broadcast_to(2 ** np.floor(np.log2(np.array(weak) / _LEVELS_OF_WEAK_VALUES)), len(rows))
    levels = np.nan_to_num(np.rint(rows / quanta[:, None]).clip(_HOLE / 2, -_HOLE / 2), nan=_HOLE).astype(np.int32)
    return Piece(start=start, step=step, points=rows.shape[1], quanta=quanta.tolist(), packed=packed(levels))


def packed(levels: np.ndarray) -> str:
    """Steps from one level to the next are small, so with the sign moved to the lowest bit most bytes are zero."""
    steps = np.diff(levels, prepend=np.int32(0))
    zigzag = ((steps << 1) ^ (steps >> 31)).astype("<i4", order="C")
    return deflated(zigzag.view(np.uint8).reshape(-1, 4).T.tobytes())


def deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()
