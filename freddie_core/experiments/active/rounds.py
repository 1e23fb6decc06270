"""A learner: one acquisition function with one seed. In each round it trains on its labels, and chooses the next."""

import inspect
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveInt, field_validator

from freddie_core import registry
from freddie_core.contracts import Planet
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.active.choosing import acquisition_named, first_acquisition, make_offer, registered_name
from freddie_core.experiments.active.parts import Part, orbits_of, parts_at, revealing, stops_of
from freddie_core.experiments.active.pool import WorstUncertainty
from freddie_core.experiments.active.result import LearnerChoices, LearnerFacts, RoundRow
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.self_training import Lessons, lessons_by, pretrained_or_new
from freddie_core.model.adapting import Correction
from freddie_core.model.devices import choose_device
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model, save_model
from freddie_core.model.settings import Layer, TrainingSettings, plugins_used
from freddie_core.model.training import fit, new_model, seeded
from freddie_core.plugin_options import Used, configured, options_in_use
from freddie_core.run import read_state, write_state
from freddie_core.spelling import option
from freddie_core.store import Orbit, Store
from freddie_core.validation import Frozen

PLATEAU_GAIN = 0.003
_CROSSINGS_AN_ORBIT = 4  # as a rule
_USUAL_CROSSINGS = 640  # in the training set that an architecture's own number of steps was chosen for
_TEACHER_STEPS = 1 / 3  # for each of the student's; the teacher only has to take in the answers
_ADDED_IN_TAG = 200  # MLflow limits a tag's length; the attached file has them all


class LearnerSettings(LearnerChoices):
    training: TrainingSettings
    """Its seed is the learner's."""
    usual_steps: PositiveInt | None = None
    """In place of a budget: the architecture's own steps, from which those of each round follow."""
    scored_on: str = "eval"

    @field_validator("schedule")
    @classmethod
    def _as_registered(cls, spelled: str) -> str:
        name, colon, parameters = spelled.strip().partition(":")
        return registry.schedules[name].name + colon + parameters

    @property
    def name(self) -> str:
        return f"{self.acquisition}-seed{self.training.seed}"

    @property
    def strategies(self) -> list[Used]:
        acquisitions = ((registry.acquisitions, registered_name(name)) for name in (self.first, self.acquisition))
        return [*acquisitions, (registry.schedules, self.schedule.partition(":")[0])]

    def with_options(self) -> Self:
        """With those of its strategies checked, and their defaults on record."""
        used, given = [*plugins_used(self.training), *self.strategies], self.training.plugin_options
        options = options_in_use(used, given, TrainingSettings.model_fields)
        return self.model_copy(update={"training": self.training.model_copy(update=options)})

    def facts(self) -> LearnerFacts:
        return LearnerFacts(
            **self.model_dump(include=set(LearnerChoices.model_fields)),
            seed=self.training.seed,
            uses_pool_labels=acquisition_named(self.acquisition).uses_pool_labels,
        )

    def training_for(self, crossings: int) -> TrainingSettings:
        """More labels take longer to learn, and a few are only learned by heart in as many steps."""
        if not self.usual_steps:
            return self.training
        steps = math.ceil(self.usual_steps * (crossings / _USUAL_CROSSINGS) ** (1 / 3))
        return self.training.model_copy(update={"steps": steps})

    def reason_to_stop(self, used: int, left: int, scores: Sequence[float], crossings: int = 0) -> str | None:
        """`used` units are labelled, with `crossings`; `left` are not; and `scores` are those of the rounds so far."""
        if self.target and scores and scores[-1] >= self.target:
            return "target"
        recent = self.plateau or len(scores)
        if len(scores) > recent and max(scores[-recent:]) < max(scores[:-recent]) + PLATEAU_GAIN:
            return "plateau"
        if self._room(used, crossings) <= 0:
            return "budget"
        return None if left else "pool"

    def next_count(self, used: int, crossings: int = 0) -> int:
        planned = 0 if self.unit == "crossing" else used
        # A stretch may hold more crossings than the one expected. That does not shift the later rounds.
        while planned <= used:
            planned += increment(self.schedule, planned, self.training.plugin_options)
        return int(min(planned - used, self._room(used, crossings)))

    def sizes(self, orbits: int) -> list[int]:
        """The units in use in each round, if the pool's `orbits` are as usual and no score stops the run."""
        each = _CROSSINGS_AN_ORBIT if self.unit == "orbit" else 1
        sizes, pool = [0], orbits * _CROSSINGS_AN_ORBIT // each
        while not self.reason_to_stop(used := sizes[-1], pool - used, (), used * each):
            added = increment(self.schedule, used, self.training.plugin_options)
            sizes.append(int(min(used + added, used + self._room(used, used * each), pool)))
        return sizes[1:]

    def _room(self, used: int, crossings: int) -> float:
        """The units that the budget still allows."""
        if self.unit == "crossing":
            return (self.max_crossings or math.inf) - used
        by_crossings = (self.max_crossings - crossings) // _CROSSINGS_AN_ORBIT if self.max_crossings else math.inf
        return min((self.max_orbits or math.inf) - used, by_crossings if used else max(by_crossings, 1))


class Study(Frozen):
    learners: tuple[LearnerSettings, ...]
    reach: float = Field(gt=0, le=1)
    whole_pool: bool = False
    """Whether each seed is also trained on all of the pool, to show what there is to reach."""


def increment(spelled: str, used: int, options: Layer) -> int:
    """By a schedule spelled `name` or `name:parameter`."""
    name, *parameters = spelled.split(":")
    schedule = configured(registry.schedules[name], options)
    try:
        numbers = [float(parameter) for parameter in parameters]
        if not all(map(math.isfinite, numbers)):
            raise ValueError("its parameter must be a number")
        inspect.signature(schedule.increment).bind(used, *numbers)
        count = int(schedule.increment(used, *numbers))
    except (TypeError, ValueError, ArithmeticError) as error:
        cause = f"{first_line(error)} ({schedule.name}: {schedule.summary})"
        raise InputError(f"{option('schedule', spelled)}: {cause}") from error
    if count < 1:
        raise FreddieError(f"{registry.schedules.title(schedule.name)} adds {count} to {used}")
    return count


class Round(BaseModel):
    """All that the next round needs, besides the model. Orbits and stretches are known by their first ticks."""

    number: int
    added: list[int]
    orbits: int
    crossings: int | None = None
    years: float
    seasons: list[float]
    steps: int
    scores: dict[str, float]
    worst: WorstUncertainty
    wanted: list[int]
    stops: dict[int, int] = Field(default_factory=dict)
    """Of those `added` and `wanted` that end within their orbits."""
    stop: str | None
    test_macro_f1: float | None = None
    ended: float = Field(default_factory=time.time)

    def model_file(self, folder: Path) -> Path:
        return folder / f"round-{self.number}.safetensors"

    def row(self, folder: Path, planet: Planet) -> RoundRow:
        return RoundRow(
            round=self.number,
            added=list(map(planet.iso, self.added)),
            macro_f1=self.scores.get("macro_f1"),
            **self.model_dump(include={"orbits", "crossings", "years", "seasons", "steps", "scores", "test_macro_f1"}),
            **dict(self.worst),
            model=self.model_file(folder),
        )


def parts_added(store: Store, rounds: Sequence[Round]) -> list[Part]:
    return [part for past in rounds for part in parts_at(store, past.added, past.stops)]


def saved_rounds(folder: Path) -> list[Round]:
    return sorted((read_state(Round, path) for path in folder.glob("round-*.json")), key=lambda found: found.number)


def rounds(store: Store, learner: LearnerSettings, folder: Path) -> Iterator[Round]:
    """Those that `folder` holds, and then the rest. The train split is the pool, and its labels are the oracle."""
    done = saved_rounds(folder)
    yield from list(done)
    while not (done and done[-1].stop):
        if done:
            wanted = parts_at(store, done[-1].wanted, done[-1].stops)
        else:
            wanted = [] if learner.start_from else first_batch(store, learner)
        added = answered(store, wanted) if learner.unit == "crossing" else wanted
        done.append(_play(store, learner, done, added, folder))
        write_state(done[-1], folder / f"round-{done[-1].number}.json")
        yield done[-1]


def first_batch(store: Store, learner: LearnerSettings) -> list[Part]:
    """It depends on the seed and on `learner.first` alone, so all acquisition functions start alike."""
    acquisition = first_acquisition(learner.first, learner.training.plugin_options)
    rng, count = np.random.default_rng(learner.training.seed), learner.next_count(0)
    model = load_model(learner.start_from, store.planet) if learner.unit == "crossing" and learner.start_from else None
    return make_offer(store, learner.unit, store.split("train"), [], model, acquisition, rng, count).take(count)


def answered(store: Store, wanted: Sequence[Part]) -> Sequence[Part]:
    """One after the other, until they have cost what was planned: a crossing each."""
    totals = accumulate(part.cost(store) for part in wanted)
    return wanted[: 1 + sum(total < len(wanted) for total in totals)]


def unseen(store: Store, split: str, start_from: str | None) -> list[Orbit]:
    """The orbits of a split that the model to start from was not trained on."""
    return load_model(start_from).unseen(store, store.split(split)) if start_from else store.split(split)


def _play(
    store: Store, learner: LearnerSettings, earlier: Sequence[Round], added: Sequence[Part], folder: Path
) -> Round:
    """Earlier rounds count through their files alone. Round 0 has no labels, and scores the model to start from."""
    number = earlier[-1].number + 1 if earlier else int(bool(added))
    labelled, pool = sorted([*added, *parts_added(store, earlier)]), store.split("train")
    crossings = sum(part.cost(store) for part in labelled)
    known = revealing(store, labelled, pool)
    if learner.start_from:
        model, steps = _adapted(known, learner, labelled), 0
    else:
        model, steps = trained(known, learner, labelled, crossings, earlier, folder)
    scores = quick_scores(model, store, unseen(store, learner.scored_on, learner.start_from))
    test = unseen(store, "test", learner.start_from)

    used = len(labelled) if learner.unit == "orbit" else crossings
    acquisition = acquisition_named(learner.acquisition, learner.training.plugin_options)
    count, rng = learner.next_count(used, crossings), np.random.default_rng([learner.training.seed, number])
    offer = make_offer(store, learner.unit, pool, labelled, model, acquisition, rng, count)
    history = [past["macro_f1"] for past in (*(past.scores for past in earlier), scores)]
    stop = learner.reason_to_stop(used, len(offer), history, crossings)
    wanted = [] if stop else offer.take(count, turn=len(labelled)) if labelled else first_batch(store, learner)
    finished = Round(
        number=number,
        added=[part.start for part in added],
        orbits=len(orbits_of(labelled)),
        crossings=crossings,
        years=sum(part.stop - part.start for part in labelled) * store.planet.tick / store.planet.year,
        seasons=[round(offer.pool.season(part.start), 1) for part in added],
        steps=steps,
        scores=scores,
        test_macro_f1=quick_scores(model, store, test)["macro_f1"] if test else None,
        worst=offer.pool.worst(),
        wanted=[part.start for part in wanted],
        stops=stops_of([*added, *wanted]),
        stop=stop,
    )
    model.amend(name=f"{learner.name}-round{number}")
    save_model(model, finished.model_file(folder))
    return finished


def _adapted(store: Store, learner: LearnerSettings, labelled: Sequence[Part]) -> Model:
    model = load_model(learner.start_from, store.planet).to(choose_device(learner.training.device))
    corrections = [Correction.of_orbit(store, orbit) for orbit in orbits_of(labelled)]
    return model.adapt(corrections, steps=learner.training.steps).model if corrections else model


def trained(
    store: Store,
    learner: LearnerSettings,
    labelled: Sequence[Part],
    crossings: int,
    earlier: Sequence[Round],
    folder: Path,
) -> tuple[Model, int]:
    """And the steps taken. After a restart the model depends on the labels and the seed, not on their history."""
    training, orbits = learner.training_for(crossings), orbits_of(labelled)
    if earlier and learner.between != "restart":
        training = training.model_copy(update={"seed": (training.seed + 1_000 * len(earlier)) % 2**32})
        model = load_model(earlier[-1].model_file(folder))
        if learner.between == "noise":
            _shake(model, learner.weight_noise, training.seed)
    else:
        model = (pretrained_or_new if learner.self_training else new_model)(store, orbits, training)
    rates = [layer.p for layer in model.dropouts()]
    if learner.dropout:
        first = len(earlier[0].added) if earlier else len(labelled)
        model.set_dropouts([learner.dropout * (first / len(labelled)) ** 0.5] * len(rates))
    # A single check has nothing to choose between.
    checked, steps, lessons = store.split("eval") if training.checks != 1 else [], 0, Lessons(store, orbits, training)
    if learner.self_training:
        brief = training.model_copy(update={"steps": training.steps and math.ceil(training.steps * _TEACHER_STEPS)})
        steps = fit(model, store, orbits, checked, brief).steps
        lessons = lessons_by(model, store, orbits, store.split("train"), training) or lessons
    steps += fit(model, lessons.store, lessons.orbits, checked, lessons.settings).steps
    model.set_dropouts(rates)
    return model, steps


def _shake(model: Model, noise: float, seed: int) -> None:
    with seeded(seed), torch.no_grad():
        for weights in (parameter for parameter in model.parameters() if parameter.dim() > 1):
            weights.add_(noise * weights.square().mean().sqrt() * torch.randn_like(weights))


def record_round(tracker: Tracker, name: str, settings: Mapping[str, object], row: RoundRow, ended: float) -> None:
    """Once, however often it is called."""
    own = f"{name}-round{row.round}"
    if tracker.is_finished(own):
        return
    parent, scores = tracker.start(name, settings), {**dict(row), **row.scores}
    tracker.scores(parent, scores, (settings["unit"] == "crossing" and row.crossings) or row.orbits, ended)
    child = tracker.start(own, {**settings, "round": row.round}, parent)
    tracker.scores(child, scores, when=ended)
    tracker.attach(child, row.model)
    tracker.attach_text(child, "added.txt", "\n".join(row.added))
    tracker.finish(child, added=" ".join(row.added[:_ADDED_IN_TAG]))
