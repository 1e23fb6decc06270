"""From a recording and its label lists to a store: cut it into orbits, check and label them, and split them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

import freddie_core
from freddie_core import registry, workspace
from freddie_core.catalogue import Catalogue
from freddie_core.clock import rounded_up
from freddie_core.contracts.layouts import Layout, find_columns
from freddie_core.contracts.progress import Progress, counted, silent
from freddie_core.contracts.series import (
    CADENCE,
    FIELD,
    MEASURED,
    PLASMA,
    SPREAD,
    Channels,
    columns_of,
    in_order,
    norm,
    spoken,
)
from freddie_core.errors import InputError
from freddie_core.io.formats import read_table
from freddie_core.io.reading import choose_dataset, read_recording
from freddie_core.io.sources import InputFile
from freddie_core.labelling import Sides, label_orbit
from freddie_core.orbits import is_whole, orbits_of
from freddie_core.outputs import check_outputs
from freddie_core.read_options import ReadOptions
from freddie_core.recording import Recording, clean
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region
from freddie_core.spelling import option
from freddie_core.store import SPLITS, UNLABELLED, Contents, Orbit, Store, write_store
from freddie_core.threads import threaded_map

log = logging.getLogger(__name__)

NAN, MISSING, OVERHANG, THREE_SIGMA = "NaN values", "missing seconds", "overhanging crossing", "three-sigma field"
_THESIS_RULES = {NAN, MISSING, OVERHANG, THREE_SIGMA}
SPIKE, TOO_SHORT, NOT_NAMED = "calibration spike", "too short", "not in the split file"
PART, PARTLY_LABELLED = "part of an orbit", "partly labelled"
SHORTEST_ORBIT = 140  # measured ticks: one window of the thesis
_MAY_BE_ABSENT = {*MEASURED, CADENCE, *PLASMA}
_SPLIT_SPELLINGS = {
    **{name: index for index, name in enumerate(SPLITS)},
    **{"training": 0, "evaluation": 1, "val": 1, "valid": 1, "validation": 1, "testing": 2},
}


@dataclass(frozen=True)
class SplitFile:
    """Its times are seconds."""

    start: np.ndarray
    stop: np.ndarray
    split: np.ndarray

    @classmethod
    def read(cls, path: Path, date_order: str | None = None) -> Self:
        def recognise(cells: list[str]) -> Layout | None:
            return find_columns(cells, {"start": ["start"], "stop": ["stop", "end"], "split": ["split"]})

        expected = "a header with start, stop and split"
        table = read_table(InputFile.at(path), recognise, expected, date_order, needs_seconds=False)
        start, stop = rounded_up(table.times("start")), rounded_up(table.times("stop"))
        order = table.span_order(start, stop, slack=1)  # neighbouring orbit files share a second
        return cls(start[order], stop[order], table.choices("split", _SPLIT_SPELLINGS)[order])

    def split_at(self, time: float) -> str | None:
        rows = np.flatnonzero((self.start <= time) & (time < self.stop))
        return SPLITS[self.split[rows[0]]] if len(rows) else None


class _Checked(NamedTuple):
    orbit: Orbit
    peak: float
    channels: set[str]


def prepare(
    recording: Recording,
    lists: Sequence[Catalogue],
    out: Path,
    *,
    split_file: SplitFile | None = None,
    split_seed: int | None = 0,
    drop_faulty: bool = False,
    progress: Progress = silent,
) -> Store:
    """Later lists overrule earlier ones. With no split file and no seed the split is chronological."""
    planet, dataset = recording.planet, recording.dataset
    assert dataset
    lists = [*_own_labels(recording), *lists]
    orbits, present = _survey(recording, lists, progress)
    if lists and not any(listed.coverage for listed in lists):
        log.warning("the list has no rows, so no orbit is labelled")
    elif lists and not any(sum(orbit.class_ticks) for orbit in orbits):
        names, first, last = ", ".join(listed.name for listed in lists), orbits[0].start, orbits[-1].stop
        raise InputError(
            f"{names}: the list overlaps no data; the measurements run from {planet.iso(first)} to {planet.iso(last)}"
        )
    named = {o.start: split_file.split_at((o.start + o.stop) // 2 * planet.tick) for o in orbits} if split_file else {}
    kept, left_out = _select(orbits, named, drop_faulty)

    channels = _common_channels([present[orbit.start] for orbit in kept])
    sides = next((Sides(listed, planet.tick) for listed in reversed(lists) if listed.passages), None)
    contents = Contents(
        dataset=dataset.name,
        planet=planet.name,
        tick=planet.tick,
        simulated=dataset.simulated,
        channels=channels,
        coarsest_cadence=recording.coarsest_cadence if CADENCE in channels else 1,
        has_sides=sides is not None,
        labelled_by=tuple(Path(listed.name).name for listed in lists),
        orbits=tuple(_with_splits(kept, named, split_seed)),
        left_out=tuple(left_out),
    )

    def stored(orbit: Orbit) -> list[np.ndarray]:
        stretch = recording.read(orbit.start, orbit.stop)
        cleaned, labels = clean(stretch.values, planet), label_orbit(lists, stretch, planet)
        known = [labels, sides.of_orbit(orbit.start, labels)] if sides else [labels]
        values = cleaned.values[:, columns_of(channels, stretch.channels)]
        return [values, *(np.where(cleaned.measured, one, UNKNOWN) for one in known)]

    write_store(out, contents, threaded_map(stored, counted(kept, "Writing", progress)))
    return Store(out)


def open_store(path: Path | None, progress: Progress = silent, planet: str | None = None) -> Store:
    """The one named, else the workspace's, else one of simulated orbits. A `planet` that is named must be its own."""
    asked = None if planet is None else registry.planets[planet]
    if path is None and not workspace.default_store().exists():
        dataset = choose_dataset(None, has_files=False)
        log.warning("no store has been prepared, so this uses the %s dataset", dataset.name)
        path = workspace.home() / f"{dataset.name}-{freddie_core.__version__}.h5"
        if not path.exists():
            check_outputs([path], kind="store")
            with read_recording(None, ReadOptions(dataset=dataset.name), progress, path.parent) as recording:
                prepare(recording, [], path, progress=progress)
    store = Store(path or workspace.default_store())
    if asked and asked.name != store.planet.name:
        raise InputError(f"{store.path}: this store is of {store.planet.title}, not of {asked.title}")
    return store


def _own_labels(recording: Recording) -> list[Catalogue]:
    """Those that came with the measurements, as one."""
    parts = recording.own_labels
    stays, crossings = (
        sorted(s for part in parts for s in part.stays),
        sorted(c for part in parts for c in part.crossings),
    )
    return [Catalogue(crossings, recording.planet, stated_stays=stays, name="the dataset's labels")] if parts else []


def _survey(
    recording: Recording, lists: Sequence[Catalogue], progress: Progress
) -> tuple[list[Orbit], dict[int, set[str]]]:
    """Every orbit with its faults; and by their starts, the channels that they have."""
    sources = {stop: Path(name).name for (_, stop), name in recording.orbit_files.items()}
    spans = counted(orbits_of(recording), "Checking", progress)
    checked = list(threaded_map(lambda span: _check(recording, lists, *span, sources.get(span[1], "")), spans))
    peaks = [peak for orbit, peak, _ in checked if TOO_SHORT not in orbit.faults]
    limit = np.mean(peaks) + 3 * np.std(peaks) if len(set(peaks)) > 1 else np.inf
    orbits = [_flagged(orbit, THREE_SIGMA) if peak >= limit else orbit for orbit, peak, _ in checked]
    return orbits, {orbit.start: channels for orbit, _, channels in checked}


def _check(recording: Recording, lists: Sequence[Catalogue], start: int, stop: int, source: str) -> _Checked:
    stretch, has_row = recording.read_with_rows(start, stop)
    labels, cleaned = label_orbit(lists, stretch, recording.planet), clean(stretch.values, recording.planet)
    known = [
        np.isfinite(stretch.values[:, at]) for at, name in enumerate(stretch.channels) if name in MEASURED + SPREAD
    ]
    found = {
        TOO_SHORT: cleaned.measured.sum() < SHORTEST_ORBIT,
        NAN: any(column.any() and (has_row & ~column).any() for column in known),
        MISSING: not has_row.all(),
        OVERHANG: labels[0] in BOUNDARIES or labels[-1] in BOUNDARIES,
        SPIKE: bool(cleaned.spikes),
        PART: not is_whole(stretch, recording.planet),
        PARTLY_LABELLED: (labels != UNKNOWN).any() and (cleaned.measured & (labels == UNKNOWN)).sum() >= SHORTEST_ORBIT,
    }
    faults = tuple(fault for fault, present in found.items() if present)
    ticks = tuple(np.bincount(labels[cleaned.measured] + 1, minlength=len(Region) + 1)[1:].tolist())
    orbit = Orbit(start=start, stop=stop, split=UNLABELLED, source=source, faults=faults, class_ticks=ticks)
    peak = float(np.nan_to_num(norm(stretch.values[:, FIELD])).max())
    return _Checked(orbit, peak, stretch.channels_present())


def _common_channels(present: Sequence[set[str]]) -> Channels:
    """Those of every orbit, and those of some that a model can do without."""
    lacking = {name: sum(name not in own for own in present) for name in set(MEASURED).union(*present)}
    dropped = {name for name, orbits in lacking.items() if orbits and name not in _MAY_BE_ABSENT}
    for what, orbits in sorted({spoken(name): lacking[name] for name in dropped}.items()):
        log.warning("%d orbits have no %s, so the store holds none", orbits, what)
    return in_order(lacking.keys() - dropped)


def _flagged(orbit: Orbit, fault: str) -> Orbit:
    return orbit.model_copy(update={"faults": (*orbit.faults, fault)})


def _select(orbits: list[Orbit], named: dict[int, str | None], drop: bool) -> tuple[list[Orbit], list[Orbit]]:
    """Those kept, and those left out. `named` is what a split file says of each start."""
    fatal = {TOO_SHORT, NOT_NAMED}
    if drop:
        fatal |= {NAN, MISSING} if named else _THESIS_RULES
    if named:
        orbits = [orbit if named[orbit.start] else _flagged(orbit, NOT_NAMED) for orbit in orbits]
    kept, left_out = [o for o in orbits if not fatal & set(o.faults)], [o for o in orbits if fatal & set(o.faults)]
    if not kept:
        reasons = sorted({fault for orbit in left_out for fault in orbit.faults} & fatal)
        hint = f"; {option('faults', 'mask')} keeps the good seconds" if set(reasons) & _THESIS_RULES else ""
        raise InputError(f"all {len(left_out)} orbits were left out ({', '.join(reasons)}){hint}")
    return kept, left_out


def _is_scrap(orbit: Orbit) -> bool:
    """What a day's file begins or ends with. Any model would score perfectly on it."""
    return PART in orbit.faults and sum(map(bool, orbit.class_ticks)) < 2


def _with_splits(orbits: list[Orbit], named: dict[int, str | None], seed: int | None) -> Iterator[Orbit]:
    shared = [orbit.start for orbit in orbits if any(orbit.class_ticks) and not _is_scrap(orbit)]
    splits = named or dict(zip(shared, share_out(len(shared), seed), strict=True))
    for orbit in orbits:
        yield orbit.model_copy(update={"split": splits.get(orbit.start, "train")}) if any(orbit.class_ticks) else orbit


def share_out(count: int, seed: int | None) -> list[str]:
    """70/20/10 for orbits in time order: at random, or chronologically if there is no seed."""
    test = max(round(0.1 * count), count >= 3)
    evaluation = max(round(0.2 * count), count >= 2)
    splits = np.repeat(SPLITS, [count - evaluation - test, evaluation, test])
    return (splits if seed is None else np.random.default_rng(seed).permutation(splits)).tolist()
