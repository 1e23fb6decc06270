"""From a reading and its label lists to a store."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from freddie_core.data.clock import iso
from freddie_core.data.labels import EdgeList, RegionList, label_orbit
from freddie_core.data.orbits import is_whole
from freddie_core.data.quality import clean
from freddie_core.data.reading import Reading
from freddie_core.data.regions import BOUNDARIES, UNKNOWN, Region
from freddie_core.data.series import FIELD, is_measured, norm
from freddie_core.data.splits import SplitFile, share_out
from freddie_core.data.store import UNLABELLED, Contents, Orbit, Store, write_store
from freddie_core.errors import InputError
from freddie_core.progress import Progress, counted, silent
from freddie_core.threads import ahead

log = logging.getLogger(__name__)

NAN, MISSING, OVERHANG, THREE_SIGMA = (
    "NaN values",
    "missing seconds",
    "overhanging crossing",
    "three-sigma field",
)
SPIKE, TOO_SHORT, NOT_NAMED = "calibration spike", "too short", "not in the split file"
PART, PARTLY_LABELLED = "part of an orbit", "partly labelled"
SHORTEST_ORBIT = 140  # measured seconds: one window of the thesis

Lists = Sequence[RegionList | EdgeList]


class NoOverlap(InputError):
    """The lists label no second of the data."""


class _Loaded(NamedTuple):
    values: np.ndarray
    labels: np.ndarray
    faults: list[str]
    peak: float


def prepare(
    reading: Reading,
    lists: Lists,
    out: Path,
    *,
    split_file: SplitFile | None = None,
    split_seed: int | None = 0,
    drop_faulty: bool = True,
    progress: Progress = silent,
) -> Store:
    """Later lists overrule earlier ones. With no split file and no seed the split is chronological."""
    own = reading.labels()
    lists = [own, *lists] if own else lists
    orbits, without_spread = _survey(reading, lists, progress)
    if lists and not any(sum(orbit.class_seconds) for orbit in orbits):
        span = f"{iso(orbits[0].start)} to {iso(orbits[-1].stop)}"
        raise NoOverlap(f"the list overlaps no data; the measurements run from {span}")
    kept, left_out = _select(orbits, split_file, drop_faulty)
    if not kept:
        reasons = sorted({fault for orbit in left_out for fault in orbit.faults})
        hint = "; --faults mask keeps the good seconds" if set(reasons) & {NAN, MISSING, OVERHANG, THREE_SIGMA} else ""
        raise InputError(f"all {len(left_out)} orbits were left out ({', '.join(reasons)}){hint}")

    lacking = sum(orbit.start in without_spread for orbit in kept)
    if 0 < lacking < len(kept):
        log.warning("%d orbits have no standard deviations, so the store holds none", lacking)
    contents = Contents(
        dataset=reading.dataset.name,
        planet=reading.planet.name,
        simulated=reading.dataset.simulated,
        columns=6 if lacking else 9,
        orbits=tuple(_with_splits(kept, split_file, split_seed)),
        left_out=tuple(left_out),
    )

    def data() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for _, loaded in _each_loaded(reading, lists, [(o.start, o.stop) for o in kept], "Writing", progress):
            yield loaded.values[:, : contents.columns], loaded.labels

    write_store(out, contents, data())
    return Store(out)


def _each_loaded(
    reading: Reading, lists: Lists, spans: list[tuple[int, int]], task: str, progress: Progress
) -> Iterator[tuple[tuple[int, int], _Loaded]]:
    return zip(counted(spans, task, progress), ahead(lambda span: _load(reading, lists, *span), spans), strict=True)


def _load(reading: Reading, lists: Lists, start: int, stop: int) -> _Loaded:
    stretch, has_row = reading.recording.read_with_rows(start, stop)
    labels = label_orbit(lists, stretch, reading.planet.gravity)
    cleaned = clean(stretch.values, reading.planet)
    spread_known = np.isfinite(stretch.values[:, -1])
    complete = is_measured(stretch.values) & (spread_known | ~spread_known.any())
    found = {
        TOO_SHORT: cleaned.measured.sum() < SHORTEST_ORBIT,
        NAN: (has_row & ~complete).any(),
        MISSING: not has_row.all(),
        OVERHANG: labels[0] in BOUNDARIES or labels[-1] in BOUNDARIES,
        SPIKE: bool(cleaned.spikes),
        PART: not is_whole(stretch, reading.planet.gravity),
        PARTLY_LABELLED: (labels != UNKNOWN).any() and (cleaned.measured & (labels == UNKNOWN)).sum() >= SHORTEST_ORBIT,
    }
    labels[~cleaned.measured] = UNKNOWN
    peak = float(np.nan_to_num(norm(stretch.values[:, FIELD])).max())
    return _Loaded(cleaned.values, labels, [fault for fault, present in found.items() if present], peak)


def _survey(reading: Reading, lists: Lists, progress: Progress) -> tuple[list[Orbit], set[int]]:
    sources = {stop: Path(name).name for (_, stop), name in reading.orbit_files.items()}
    orbits, peaks, without_spread = [], [], set()
    for (start, stop), loaded in _each_loaded(reading, lists, reading.orbits(), "Checking", progress):
        values, labels, faults, peak = loaded
        if values.shape[1] == 6 or np.isfinite(values[:, -1]).sum() < is_measured(values).sum() / 2:
            without_spread.add(start)
        seconds = np.bincount(labels + 1, minlength=len(Region) + 1)[1:]
        orbits.append(
            Orbit(
                start=start,
                stop=stop,
                split=UNLABELLED,
                source=sources.get(stop, ""),
                faults=tuple(faults),
                class_seconds=tuple(seconds.tolist()),
            )
        )
        peaks.append(peak)
    whole = [peak for peak, orbit in zip(peaks, orbits, strict=True) if TOO_SHORT not in orbit.faults]
    limit = np.mean(whole) + 3 * np.std(whole) if len(set(whole)) > 1 else np.inf
    orbits = [_flagged(o, THREE_SIGMA) if peak >= limit else o for o, peak in zip(orbits, peaks, strict=True)]
    return orbits, without_spread


def _flagged(orbit: Orbit, fault: str) -> Orbit:
    return orbit.model_copy(update={"faults": (*orbit.faults, fault)})


def _select(orbits: list[Orbit], split_file: SplitFile | None, drop: bool) -> tuple[list[Orbit], list[Orbit]]:
    fatal = {TOO_SHORT, NOT_NAMED}
    if drop:
        fatal |= {NAN, MISSING} if split_file else {NAN, MISSING, OVERHANG, THREE_SIGMA}
    if split_file:
        orbits = [o if split_file.split_of(o.start, o.stop) else _flagged(o, NOT_NAMED) for o in orbits]
    return [o for o in orbits if not fatal & set(o.faults)], [o for o in orbits if fatal & set(o.faults)]


def _is_scrap(orbit: Orbit) -> bool:
    """What a day's file begins or ends with. Any model would score perfectly on it."""
    return PART in orbit.faults and not any(orbit.class_seconds[boundary] for boundary in BOUNDARIES)


def _with_splits(orbits: list[Orbit], split_file: SplitFile | None, seed: int | None) -> Iterator[Orbit]:
    shared = [orbit.start for orbit in orbits if any(orbit.class_seconds) and not _is_scrap(orbit)]
    shares = dict(zip(shared, share_out(len(shared), seed), strict=True))
    for orbit in orbits:
        if any(orbit.class_seconds):
            split = split_file.split_of(orbit.start, orbit.stop) if split_file else shares.get(orbit.start, "train")
            orbit = orbit.model_copy(update={"split": split})
        yield orbit
