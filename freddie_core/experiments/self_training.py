"""What can be had without labels: where the mean boundaries lie, a start on the simulator, and a teacher's guesses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from freddie_core import registry
from freddie_core.contracts.progress import Progress, counted, silent
from freddie_core.contracts.series import POSITION
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import DERIVED, TrainingSettings, feature_set, training_settings
from freddie_core.model.training import new_model
from freddie_core.planet import Planet
from freddie_core.recording import Stretch
from freddie_core.regions import UNKNOWN, Region
from freddie_core.scores import crossing_count
from freddie_core.store import Orbit, Store

PRETRAINED = "simulator"
_SHAPE = {"arch", "options", "head", "members"}
_GIVEN_SHARE = 0.5  # of the student's crossings, at least, have labels that were given
_STEPS_AN_ORBIT = 2  # more orbits than that would be labelled and then hardly seen
# By region. A model with few labels draws bow shocks too narrow, and each student would narrow them further.
_ODDS = np.array([1, 2, 1, 1, 1], np.float32)
_TRACK_STRIDE = 16  # ticks


class Expected(NamedTuple):
    """A crossing that may be there, in ticks."""

    start: int
    stop: int
    boundary: Region
    inbound: bool

    @property
    def kind(self) -> tuple[bool, int]:
        """These sort as the crossings of a usual orbit come."""
        return not self.inbound, self.boundary if self.inbound else -self.boundary


def mean_crossings(orbit: Stretch, planet: Planet) -> list[Expected]:
    """Where a track meets its planet's mean boundaries."""
    crossings = []
    for boundary in planet.boundaries:
        ticks, outside = _outside(orbit, planet, boundary)
        for index in np.flatnonzero(np.diff(outside > 0)) + 1:
            crossings.append(Expected(int(ticks[index]), int(ticks[index]) + 1, boundary, bool(outside[index] <= 0)))
    return sorted(crossings)


def nearest_approach(orbit: Stretch, planet: Planet) -> list[Expected]:
    """For a track that meets no mean boundary, since the real ones move."""
    approaches = []
    for boundary in planet.boundaries:
        ticks, outside = _outside(orbit, planet, boundary)
        if len(ticks):
            index = np.abs(outside).argmin()
            crossing = Expected(int(ticks[index]), int(ticks[index]) + 1, boundary, bool(outside[index] > 0))
            approaches.append((abs(outside[index]), crossing))
    return [min(approaches)[1]] if approaches else []


def _outside(orbit: Stretch, planet: Planet, boundary: Region) -> tuple[np.ndarray, np.ndarray]:
    """Some ticks of the track, and for each the radii by which the mean boundary's nose would have to move out."""
    rows = np.flatnonzero(np.isfinite(orbit.values[:, POSITION][:, 0]))[::_TRACK_STRIDE]
    ticks = orbit.start + rows
    through = planet.standoff(boundary, ticks * planet.tick, orbit.values[rows, POSITION])
    return ticks, through - planet.boundary(boundary).standoff


class Lessons(NamedTuple):
    """What a student is trained on, and how. An orbit that is listed twice is drawn twice as often."""

    store: Store
    orbits: list[Orbit]
    settings: TrainingSettings


def pretrained_or_new(store: Store, orbits: Sequence[Orbit], settings: TrainingSettings) -> Model:
    """The shipped model that has seen only the simulator, unless `settings` ask for a shape other than the usual."""
    usual = training_settings().model_dump(include=_SHAPE) == settings.model_dump(include=_SHAPE)
    if (
        usual
        and PRETRAINED in registry.models.names()
        and (not settings.features or feature_set(settings.features) == DERIVED)
    ):
        model = load_model(registry.models[PRETRAINED].path)
        model.move_to(store.planet, noted=False)
        model.amend(simulated=False, trained_on=())  # the store will decide those
        return model
    return new_model(store, orbits, settings)


def lessons_by(
    teacher: Model,
    store: Store,
    labelled: Sequence[Orbit],
    pool: Sequence[Orbit],
    settings: TrainingSettings,
    progress: Progress = silent,
) -> Lessons | None:
    """The given labels, and the teacher's for a sample of the other time. None if there is no such time.

    Only the labels of `labelled` are read.
    """
    rng, quick = np.random.default_rng(settings.seed), teacher.folded()
    unlabelled = sorted(set(pool) - set(labelled), key=lambda orbit: orbit.start)
    partly = [orbit for orbit in labelled if (store.labels_of(orbit) == UNKNOWN).mean() > 0.5]
    sample = [group[index] for group in (unlabelled, partly) for index in rng.permutation(len(group))]
    sample = sample[: max((settings.steps or 1_000) // _STEPS_AN_ORBIT, 1)]
    if not sample:
        return None
    guesses = {orbit: _guess(quick, store.stretch(orbit)) for orbit in counted(sample, "Labelling", progress)}
    sample = _trusted(guesses, store)
    taught = {orbit.start: guesses[orbit] for orbit in sample}
    for orbit in (orbit for orbit in partly if orbit.start in taught):
        given = store.labels_of(orbit)
        # With a seam, since the two need not agree where they meet.
        taught[orbit.start] = np.where(binary_dilation(given != UNKNOWN), given, taught[orbit.start])
    rest = [orbit for orbit in labelled if orbit.start not in taught]
    given_count = sum(crossing_count(store.labels_of(orbit)) for orbit in rest)
    wanted = _GIVEN_SHARE / (1 - _GIVEN_SHARE) * sum(map(crossing_count, taught.values()))
    noisy = settings.model_copy(update={"augment": settings.augment or True, "seed": (settings.seed + 1) % 2**32})
    return Lessons(store.with_labels(taught), rest * max(round(wanted / max(given_count, 1)), 1) + sample, noisy)


def _guess(teacher: Model, orbit: Stretch) -> np.ndarray:
    annotation = teacher.annotate(orbit)
    weighted = annotation.probabilities * _ODDS
    return replace(annotation, probabilities=weighted / weighted.sum(1, keepdims=True)).decode().regions


def _trusted(guesses: Mapping[Orbit, np.ndarray], store: Store) -> list[Orbit]:
    """The half or more whose number of crossings is nearest to what the mean boundaries give along their own tracks.

    A weak model's worst fault is a crossing too many or too few, and it is as sure of those as of the others.
    """
    misfits = {
        orbit: abs(crossing_count(regions) - len(mean_crossings(store.stretch(orbit), store.planet)))
        for orbit, regions in guesses.items()
    }
    usual = np.median(list(misfits.values()))
    return [orbit for orbit, misfit in misfits.items() if misfit <= usual]
