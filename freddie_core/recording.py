"""One spacecraft's named channels on a grid of ticks, taken in any order and served back in time order.

Files arrive in whatever order a folder or an archive holds them, and a mission does not fit in memory.
So their ticks are spooled to a nameless scratch file, which the system removes however the process ends.
"""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from freddie_core.catalogue import Catalogue
from freddie_core.clock import Seconds, Ticks
from freddie_core.contracts import Dataset, Planet
from freddie_core.contracts.series import (
    CADENCE,
    FIELD,
    MEASURED,
    PLASMA,
    POSITION,
    Channels,
    Series,
    channels_of,
    columns_of,
    in_order,
    is_measured,
    norm,
)
from freddie_core.errors import InputError, first_line
from freddie_core.regions import merge_spans, runs, true_runs

_PAGE = Ticks(2**16)
_KEPT_IN_MEMORY = 32 * 2**20  # bytes
LONGEST_BRIDGE = Ticks(10)
_SPIKE_FLANK = Ticks(2)  # a spike's rise and fall are averaged into its neighbours
_AROUND, _LEAST_AROUND = 121, 48  # a tick counts if so many of those around it were measured
_SHORTEST_RUN = 16  # or so many in a row


@dataclass(frozen=True)
class Stretch:
    """One row a tick from the tick `start`, NaN where nothing was measured."""

    start: int
    values: np.ndarray
    channels: Channels = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", channels_of(self.values.shape[1], self.channels))

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    def between(self, start: int, stop: int) -> "Stretch":
        """As much of those ticks as it has."""
        start = max(start, self.start)
        return Stretch(start, self.values[start - self.start : max(stop - self.start, 0)], self.channels)

    def channels_present(self) -> set[str]:
        """Those that at least half of the measured rows have."""
        measured = is_measured(self.values)
        counts = (np.count_nonzero(np.isfinite(column) & measured) for column in self.values.T)
        return {name for name, count in zip(self.channels, counts, strict=True) if 2 * count >= measured.sum()}


class Cleaned(NamedTuple):
    values: np.ndarray
    measured: np.ndarray
    """False where a tick is missing, masked or only bridged."""
    spikes: list[tuple[int, int]]


def clean(values: np.ndarray, planet: Planet) -> Cleaned:
    """Mask calibration spikes and scattered ticks, and bridge short holes, alike for training and prediction."""
    spike = norm(values[:, FIELD]) > planet.strongest_field
    if spike.any():
        flanks = np.ones(2 * _SPIKE_FLANK + 1)
        spike = np.convolve(spike, flanks)[_SPIKE_FLANK:-_SPIKE_FLANK] > 0
    measured = is_measured(values) & ~spike
    if measured.all():
        return Cleaned(values, measured, [])
    so_far = np.pad(measured, (_AROUND // 2 + 1, _AROUND // 2)).cumsum(dtype=np.int32)
    starts, stops, _ = runs(measured)
    in_a_run = np.repeat(stops - starts >= _SHORTEST_RUN, stops - starts)
    measured &= in_a_run | (so_far[_AROUND:] - so_far[:-_AROUND] >= _LEAST_AROUND)
    values = values.copy()
    values[~measured] = np.nan
    for start, stop in true_runs(~measured):
        if start > 0 and stop < len(values) and stop - start <= LONGEST_BRIDGE:
            values[start:stop] = np.linspace(values[start - 1], values[stop], stop - start + 2)[1:-1]
    return Cleaned(values, measured, true_runs(spike))


class NoScratchRoom(InputError):
    """No source is to blame, so none is skipped for it."""


class Spool:
    """Times and their values, in a scratch file once they are many."""

    def __init__(self, folder: Path | None) -> None:
        self._place = folder or "the temporary folder"
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY, dir=str(folder) if folder else None)  # noqa: SIM115
        self._lock = threading.Lock()
        self._layouts: dict[int, tuple[np.dtype, tuple[int, ...]]] = {}

    def close(self) -> None:
        with suppress(OSError):  # a full disk, which a write has reported already
            self._file.close()

    def write(self, time: np.ndarray, values: np.ndarray) -> int:
        """Gives the offset to read them from."""
        try:
            with self._lock:
                offset = self._file.seek(0, 2)
                self._file.write(time.tobytes())
                for column in values.T:
                    self._file.write(np.ascontiguousarray(column, np.float32).data)
                self._file.flush()
        except OSError as error:
            raise NoScratchRoom(f"{self._place}: no room for scratch data ({first_line(error)})") from error
        self._layouts[offset] = time.dtype, values.shape
        return offset

    def read(self, offset: int) -> tuple[np.ndarray, np.ndarray]:
        kind, (rows, columns) = self._layouts[offset]
        with self._lock:
            self._file.seek(offset)
            time, values = self._file.read(rows * kind.itemsize), self._file.read(4 * rows * columns)
        return np.frombuffer(time, kind), np.frombuffer(values, np.float32).reshape(columns, rows).T


@dataclass(frozen=True)
class ColumnUse:
    """What a column was taken for, and why."""

    role: str
    column: str
    unit: str
    frame: str
    why: str


class _Piece(NamedTuple):
    """Rows of one source within one page. The least of those that overlap goes first."""

    lacks_field: bool
    cadence: float
    rank: int
    fewer_channels: int
    name: str
    start: int
    stop: int
    channels: Channels
    offset: int


class Overlap(NamedTuple):
    """The ticks that two sources share."""

    names: tuple[str, str]
    ticks: np.ndarray
    rows: tuple[np.ndarray, np.ndarray]
    cadences: tuple[float, float]
    of_one_rank: bool


class Recording:
    """Only the field is sure to be there. Where sources overlap the finer holds, and the other fills what it lacks."""

    def __init__(self, planet: Planet, scratch: Path | None = None, dataset: Dataset | None = None) -> None:
        self.planet, self.dataset = planet, dataset
        self._spool = Spool(scratch)
        self._pages: dict[int, list[_Piece]] = defaultdict(list)
        self.channels: Channels = MEASURED
        self.coarsest_cadence = 1.0
        """In ticks."""
        self.has_position = False
        """Whether any tick has one."""
        self.spacecraft = ""

        self.files = 0
        self.skipped: list[str] = []
        """Each file that should have been of use and was not, with the cause."""
        self.passed_over: list[str] = []
        """Likewise each that holds no measurements, or that a better one replaces."""
        self.too_coarse = Seconds(0)
        """The time that was measured, but too seldom to be in here."""
        self.columns: dict[tuple[ColumnUse, ...], list[str]] = {}
        """The files whose columns were taken in each way."""
        self.orbit_files: dict[tuple[int, int], str] = {}
        """The span of each file that is named as one orbit."""
        self.own_labels: list[Catalogue] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def spans(self, slack: int = 0) -> list[tuple[int, int]]:
        """Spans that hold all the data. They may have holes."""
        return merge_spans([(piece.start, piece.stop) for piece in self._fields()], slack)

    def stretches(self, spans: list[tuple[int, int]] | None = None) -> Iterator[Stretch]:
        """All the data, or that of those spans, in parts of bounded length."""
        for start, stop in self.spans() if spans is None else spans:
            for first in range(start, stop, 4 * _PAGE):
                yield self.read(first, min(first + 4 * _PAGE, stop))

    def measured_ticks(self) -> Ticks:
        return Ticks(sum(int(is_measured(stretch.values).sum()) for stretch in self.stretches()))

    def read(self, start: int, stop: int) -> Stretch:
        return self.read_with_rows(start, stop)[0]

    def read_with_rows(self, start: int, stop: int) -> tuple[Stretch, np.ndarray]:
        """The stretch, and which of its ticks had a row in some file, empty or not."""
        values = np.full((stop - start, len(self.channels)), np.nan, np.float32)
        has_row = np.zeros(stop - start, bool)
        for page in range(start // _PAGE, (stop - 1) // _PAGE + 1):
            for piece in sorted(self._pages.get(page, ())):
                if piece.start >= stop or piece.stop <= start:
                    continue
                ticks, rows = self._load(piece, start, stop)
                index, columns = ticks - start, columns_of(piece.channels, self.channels)
                if not len(index):
                    continue
                run = slice(index[0], index[-1] + 1)
                if piece.lacks_field or has_row[run].any():
                    cells = index[:, None], np.r_[columns]
                    values[cells] = _merged(values[cells], rows, piece.channels, is_measured(values[index]))
                elif run.stop - run.start == len(index):
                    values[run, columns] = rows
                else:
                    values[index[:, None], np.r_[columns]] = rows
                has_row[index] |= not piece.lacks_field
        return Stretch(start, values, self.channels), has_row

    def add(self, name: str, parts: Iterable[Series], rank: int = 0) -> list[tuple[int, int]]:
        """Take all of `parts`, or none if one raises. Their rows lie on ticks. Gives the spans that they reach."""
        pieces, placed = [], False
        for series in parts:
            pieces += self._spooled(name, series.time // self.planet.tick, series.values, series.channels, rank)
            placed = placed or bool(np.isfinite(series.values[:, 0]).any())
        self._keep(pieces, placed)
        return merge_spans([(piece.start, piece.stop) for piece in pieces])

    def complete(self, name: str, ticks: np.ndarray, values: np.ndarray, channels: Channels) -> None:
        """Channels for that source's field, which serve where it lacks them."""
        self._keep(self._spooled(name, ticks, values, channels), "x" in channels and len(ticks) > 0)

    def withdraw(self, name: str, start: int, stop: int) -> None:
        """Forget what that source gave for those ticks."""
        for page in range(start // _PAGE, (stop - 1) // _PAGE + 1):
            pieces = self._pages.get(page, [])
            for piece in [piece for piece in pieces if piece.name == name]:
                pieces.remove(piece)
                rests = piece._replace(stop=min(piece.stop, start)), piece._replace(start=max(piece.start, stop))
                pieces += [rest for rest in rests if rest.start < rest.stop]

    def spans_by_source(self) -> dict[str, list[tuple[int, int]]]:
        spans = defaultdict(list)
        for piece in self._fields():
            spans[piece.name].append((piece.start, piece.stop))
        return {name: merge_spans(own) for name, own in spans.items()}

    def overlaps(self) -> Iterator[Overlap]:
        """Of each piece with the one before it that reaches farthest."""
        reaching = None
        for piece in sorted(self._fields(), key=lambda piece: (piece.start, piece.name)):
            if reaching and piece.start < reaching.stop - 1:
                (ours, one), (theirs, other) = (self._load(p, piece.start, reaching.stop) for p in (reaching, piece))
                ticks, first, second = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
                names, cadences = (reaching.name, piece.name), (reaching.cadence, piece.cadence)
                yield Overlap(names, ticks, (one[first], other[second]), cadences, reaching.rank == piece.rank)
            reaching = piece if not reaching or piece.stop > reaching.stop else reaching

    def _fields(self) -> Iterator[_Piece]:
        return (piece for page in self._pages.values() for piece in page if not piece.lacks_field)

    def _spooled(
        self, name: str, ticks: np.ndarray, values: np.ndarray, channels: Channels, rank: int = 0
    ) -> list[_Piece]:
        """A piece for each page, and for each cadence that is half as coarse again as another."""
        ticks, pieces = ticks.astype(np.int64, copy=False), []
        kinds = ticks // _PAGE
        cadence = np.fmax(values[:, channels.index(CADENCE)], 1) if CADENCE in channels else np.ones(1)
        if len(cadence) and np.ptp(cadence):
            kinds = kinds * 64 + np.round(np.log(cadence) / np.log(1.5))
        for first, last, _ in zip(*runs(kinds), strict=True):
            offset = self._spool.write(ticks[first:last].astype(np.uint16), values[first:last])
            coarsest = float(cadence[first:last].max() if len(cadence) > 1 else cadence[0])
            span = int(ticks[first]), int(ticks[last - 1]) + 1
            pieces.append(_Piece("bx" not in channels, coarsest, rank, -len(channels), name, *span, channels, offset))
        return pieces

    def _keep(self, pieces: list[_Piece], placed: bool) -> None:
        self.has_position |= placed
        for piece in pieces:
            self._pages[piece.start // _PAGE].append(piece)
            self.channels = in_order({*self.channels, *piece.channels})
            self.coarsest_cadence = max(self.coarsest_cadence, piece.cadence)

    def _load(self, piece: _Piece, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        within_page, rows = self._spool.read(piece.offset)
        ticks = within_page.astype(np.int64) + piece.start // _PAGE * _PAGE
        inside = slice(*np.searchsorted(ticks, [max(start, piece.start), min(stop, piece.stop)]))
        return ticks[inside], rows[inside]


def _merged(taken: np.ndarray, offered: np.ndarray, channels: Channels, has_field: np.ndarray) -> np.ndarray:
    """The position and the plasma may be another source's than the field; its spread and cadence may not."""
    apart = np.isin(channels, (*MEASURED[POSITION], *PLASMA))
    lacking = np.isnan(taken)
    if "x" in channels:
        lacking[:, POSITION] = lacking[:, POSITION].any(axis=1, keepdims=True)
    return np.where(np.where(apart, lacking, ~has_field[:, None]), offered, taken)
