"""A person as the oracle of active learning: a review of the store's orbits, whose rounds go to MLflow.

A round is only a line drawn under the decisions so far. They all stay open to change.
"""

import zlib
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from freddie_core.catalogue import Catalogue, Stay
from freddie_core.clock import iso
from freddie_core.contracts.progress import Progress, silent
from freddie_core.errors import InputError
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.active.choosing import acquisition_named
from freddie_core.experiments.active.parts import Part
from freddie_core.experiments.active.result import ActiveLearningResult, LearnerRun, RoundRow
from freddie_core.experiments.active.rounds import Study, record_round, trained
from freddie_core.experiments.mlflow_mirror import Tracker, run_to_result, tracked
from freddie_core.experiments.self_training import mean_crossings, nearest_approach
from freddie_core.io.writing import region_table, save_table
from freddie_core.model.adapting import Correction
from freddie_core.model.devices import choose_device
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model, save_model
from freddie_core.regions import merge_spans
from freddie_core.reviewing import exchange
from freddie_core.reviewing.earlier_answers import EarlierAnswers
from freddie_core.reviewing.entries import Change, Entry, Proposal, overlapping
from freddie_core.reviewing.learning import Learner
from freddie_core.reviewing.open_review import OpenReview
from freddie_core.reviewing.page_state import Strip
from freddie_core.reviewing.track import Track
from freddie_core.run import Run, read_state, write_state
from freddie_core.spelling import command, option
from freddie_core.store import UNLABELLED, Orbit, Store

_STATE, _QUESTION, _LABELS, _FIRST_MODEL = "rounds.json", "next.csv", "labels.csv", "first.safetensors"
_ENDINGS = {
    "budget": "You have given all the labels that this run asks for.",
    "pool": "No proposal is left to ask about.",
    "target": "The model has reached its target on the eval orbits.",
    "plateau": "The model has stopped improving on the eval orbits.",
}


class _State(BaseModel):
    rounds: list[RoundRow] = []
    counted: list[int] = []
    """The entries' ids, or the orbits' first ticks, that those rounds have taken in."""
    digest: int = 0
    """Of the labels that the last of them had."""


def check_store(store: Store, study: Study) -> None:
    learner, *others = study.learners
    if others:
        raise InputError(f"{option('oracle', 'person')} takes one acquisition function and one seed")
    if acquisition_named(learner.acquisition).uses_pool_labels:
        raise InputError(f"{learner.acquisition} reads the pool's labels, which a person has not given yet")
    if not store.split(UNLABELLED):
        raise InputError(f"{store.path}: every orbit has labels, so there is nothing to ask a person")
    if (learner.target or learner.plateau) and not store.split("eval"):
        raise InputError(f"{store.path}: {option('target')} and {option('plateau')} need labelled eval orbits")


def ask(run: Run, date_order: str | None = None, progress: Progress = silent) -> ActiveLearningResult:
    """Take in what was edited in the file of the next proposals, learn from it, and write that file anew."""
    if run.state == "finished":
        return read_state(ActiveLearningResult, run.folder / "result.json", folder=run.folder)
    with ExitStack() as opened:
        rounds = Rounds.open(run, None, opened, progress)
        if (path := run.folder / _QUESTION).exists():
            exchange.take_in(rounds.review, exchange.EditedFile.read(path, date_order))
        rounds.learner.catch_up()
        return rounds.conclude()


class Rounds:
    def __init__(self, run: Run, store: Store, learner: Learner) -> None:
        self.run, self.store, self.learner, self.review = run, store, learner, learner.review
        self.settings = Study.model_validate(run.request.settings).learners[0]
        self._pool, self._by_orbit = sorted(store.split(UNLABELLED), key=_first_tick), self.settings.unit == "orbit"
        path = run.folder / _STATE
        self._state = read_state(_State, path) if path.exists() else _State()
        self._remarks: list[str] = []
        learner.on_learned, learner.arranged = self._close_round_if_full, self._arranged

    @classmethod
    def open(cls, run: Run, person: str | None, resources: ExitStack, progress: Progress) -> Self:
        store, settings = run.open_store(), Study.model_validate(run.request.settings).learners[0]
        if run.state != "finished":
            run.pin_store(store.path)
        track = Track(store.recording())
        first, is_new = run.folder / _FIRST_MODEL, not (run.folder / _STATE).exists()
        if not first.exists():
            model = load_model(settings.start_from, store.planet).to(choose_device(settings.training.device))
            known = [Correction.of_orbit(store, orbit) for orbit in store.split("train")]
            save_model(model.adapt(known, progress=progress).model if known else model, first)
        model = load_model(first, store.planet).to(choose_device(settings.training.device))
        resources.callback((review := OpenReview(run.folder, track, model, person)).close)
        pool = merge_spans([track.seconds(orbit.start, orbit.stop) for orbit in store.split(UNLABELLED)])
        steps, seed = run.request.arguments.get("steps"), settings.training.seed
        rounds = cls(run, store, Learner(review, settings.first, steps=steps and int(steps), within=pool, seed=seed))
        if is_new:
            rounds._begin()
        if rounds._state.rounds:
            rounds.learner.acquisition = settings.acquisition
        rounds.learner.begin(None, progress)
        rounds._look_ahead()
        return rounds

    def strips(self) -> list[Strip]:
        strip = Strip.of("the store", self.store.catalogue(), self.review.track)
        return [strip] if strip.runs else []

    def remarks(self) -> list[str]:
        return self._remarks

    def hand_in(self) -> list[str]:
        result, amount = self.conclude(), self._amount(len(self._answered()))
        words = [f"Handed in to {self.run.folder.name}: {amount}, in {len(self._state.rounds)} rounds."]
        if result.labels:
            words += [f"The labels are in {result.labels}", f"The last round's model is {Path(result)}"]
        going_on = f"The run waits for more: {command('review', self.run.folder.name)}"
        return [*words, _ENDINGS[reason] if (reason := result.runs[0].stopped_by) else going_on]

    def conclude(self) -> ActiveLearningResult:
        """Close a round if there is anything new, and give the run its result."""
        if self._digest() != self._state.digest or set(self._answered()) - set(self._state.counted):
            self._close_round(self.learner.model)
        self._guess_if_short()
        self.learner.rank()
        self.run.save("waiting")
        return run_to_result(self.run, ActiveLearningResult, self._result)

    def _begin(self) -> None:
        """The first rounds are those of an earlier version of freddie, or else that of the store's own labels."""
        earlier, planet = EarlierAnswers.of(self.run.folder), self.store.planet
        if earlier:
            self._take(earlier.handed_in(planet))
            self._state = _State(rounds=earlier.rows(planet), counted=list(self._answered()), digest=self._digest())
            for entries in earlier.waiting(self.store):
                self._take(entries)
        elif known := self.store.split("train"):
            self._close_round(self.learner.given, [planet.iso(orbit.start) for orbit in known])
        write_state(self._state, self.run.folder / _STATE)

    def _take(self, entries: Sequence[Entry]) -> None:
        if (change := exchange.edits(self.review.lineup, entries, None, self.review.person)).after:
            self.review.decide("import", change)

    def _orbit_of(self, entry: Entry) -> Orbit:
        tick = entry.middle / self.review.track.tick
        return self._pool[max(bisect_right(self._pool, tick, key=_first_tick) - 1, 0)]

    def _open_in(self, orbit: Orbit) -> list[Entry]:
        entries = overlapping(self.review.lineup.standing, *self.review.track.seconds(orbit.start, orbit.stop))
        return [entry for entry in entries if entry.status == "proposal" and self._orbit_of(entry) == orbit]

    def _confirmed(self) -> list[Entry]:
        with self.review.lock:
            return list(self.review.lineup.confirmed.values())

    def _answered(self) -> dict[int, int]:
        """The second at which each starts. Only what gives labels counts, and an orbit once nothing in it is open."""
        if not self._by_orbit:
            return {entry.id: entry.start for entry in self._confirmed()}
        done = (orbit for orbit in set(map(self._orbit_of, self._confirmed())) if not self._open_in(orbit))
        return {orbit.start: self.review.track.seconds(orbit.start, orbit.stop)[0] for orbit in done}

    def _arranged(self, ranked: list[Entry]) -> list[Entry]:
        """An orbit is as wanted as its most wanted crossing, and one that is begun comes first."""
        if not self._by_orbit:
            return ranked
        orbits = dict.fromkeys(map(self._orbit_of, [*self._confirmed(), *ranked]))
        return [entry for orbit in orbits for entry in self._open_in(orbit)]

    def _used(self, answered: int) -> tuple[int, int]:
        """The units and the crossings that have labels, with those that the store came with."""
        known = self.store.split("train")
        known_crossings = sum(Part.whole(orbit).cost(self.store) for orbit in known)
        return answered + (len(known) if self._by_orbit else known_crossings), known_crossings + len(self._confirmed())

    def _round_size(self) -> int:
        return max(self.settings.next_count(*self._used(len(self._state.counted))), 0)

    def _reason_to_stop(self) -> str | None:
        (used, crossings), scores = self._used(len(self._answered())), [row.macro_f1 for row in self._state.rounds]
        left = sum(entry.status == "proposal" for entry in self.review.lineup.standing)
        reason = self.settings.reason_to_stop(used, left, [score for score in scores if score is not None], crossings)
        return reason if self._confirmed() or reason != "pool" else None

    def _close_round_if_full(self) -> None:
        if 0 < self._round_size() <= len(set(self._answered()) - set(self._state.counted)):
            self._close_round(self.learner.model)
            with self.run.working(), tracked(self.run, self.store) as tracker:
                self._record(tracker)
        self._look_ahead()

    def _guess_if_short(self) -> None:
        """Where the model finds too little to ask about, the crossings of the mean boundaries are proposed."""
        review, track, planet = self.review, self.review.track, self.store.planet
        with review.lock:
            waiting = [entry for entry in review.lineup.standing if entry.status == "proposal"]
            lacking = self._round_size() - len(set(map(self._orbit_of, waiting)) if self._by_orbit else waiting)
            blank = (orbit for orbit in self._pool if not review.lineup.around(*track.seconds(orbit.start, orbit.stop)))
            guesses = []
            for stretch in map(self.store.stretch, islice(blank, max(lacking, 0))):
                for guess in mean_crossings(stretch, planet) or nearest_approach(stretch, planet):
                    start, stop = track.seconds(guess.start, guess.stop)
                    proposal = Proposal(start=start, stop=stop, region=guess.boundary, inbound=guess.inbound)
                    guesses.append(Entry.of(proposal.changed(position=track.position(start), passages=(start,))))
            if guesses:
                review.file.propose(Change([], guesses))
        if guesses:
            self.learner.rank()

    def _look_ahead(self) -> None:
        self._guess_if_short()
        rounds, done = self._state.rounds, len(set(self._answered()) - set(self._state.counted))
        if reason := self._reason_to_stop():
            remarks = [f"{_ENDINGS[reason]} Finish hands them in."]
        else:
            remarks = [f"Round {len(rounds) + 1}: {done} of {self._amount(self._round_size())}."]
        if rounds and rounds[-1].macro_f1 is not None:
            remarks.append(f"After round {len(rounds)} the model scored {rounds[-1].macro_f1:.3f} on the eval orbits.")
        self._remarks = remarks

    def _amount(self, count: int) -> str:
        return f"{count:,} {'orbit' if self._by_orbit else 'crossing'}{'s' * (count != 1)}"

    def _labels(self) -> list[Stay]:
        with self.review.lock:
            return self.review.lineup.vouched_stays()

    def _digest(self) -> int:
        return zlib.crc32(np.array(self._labels(), np.int64).tobytes())

    def _close_round(self, model: Model, added: Sequence[str] = ()) -> None:
        state, store, planet, adaptation = self._state, self.store, self.store.planet, self.learner.adaptation
        answered, labels = self._answered(), self._labels()
        starts = sorted(start for unit, start in answered.items() if unit not in state.counted)
        orbits = [*store.split("train"), *set(map(self._orbit_of, self._confirmed()))]
        crossings, steps, path = self._used(0)[1], 0, self.run.folder / f"round-{len(state.rounds) + 1}.safetensors"
        if self.run.request.arguments.get("arch") and orbits:
            given = {
                o.start: self.review.track.labels(labels, o.start, o.stop) for o in orbits if o.split == UNLABELLED
            }
            parts = sorted(map(Part.whole, orbits))
            model, steps = trained(store.with_labels(given), self.settings, parts, crossings, [], self.run.folder)
        save_model(model, path)
        scores = quick_scores(model, store, unseen) if (unseen := model.unseen(store, store.split("eval"))) else {}
        waiting = [entry for entry in self.review.lineup.standing if entry.status == "proposal"]
        seconds = sum(stay.stop - stay.start for stay in labels)
        row = RoundRow(
            round=len(state.rounds) + 1,
            added=[*added, *map(iso, starts)],
            macro_f1=scores.get("macro_f1"),
            orbits=len(orbits),
            crossings=crossings,
            years=(seconds + sum(orbit.stop - orbit.start for orbit in store.split("train")) * planet.tick)
            / planet.year,
            seasons=planet.season(np.array(starts)).round(1).tolist(),
            steps=steps,
            scores=scores,
            worst_orbit_uncertainty=None,
            worst_step_uncertainty=None,
            model=path,
            proposals=adaptation.after if adaptation.changed else adaptation.before,
            moved=float(np.mean([entry.change is not None for entry in waiting])) if waiting else None,
        )
        self._state = _State(rounds=[*state.rounds, row], counted=list(answered), digest=self._digest())
        write_state(self._state, self.run.folder / _STATE)
        self.learner.acquisition = self.settings.acquisition

    def _record(self, tracker: Tracker) -> None:
        settings = {**self.settings.facts().model_dump(), "oracle": "person"}
        for row in self._rows():
            record_round(tracker, "person", settings, row, row.model.stat().st_mtime)

    def _rows(self) -> list[RoundRow]:
        """The workspace may have moved."""
        return [row.model_copy(update={"model": self.run.folder / row.model.name}) for row in self._state.rounds]

    def _result(self, run: Run, store: Store, tracker: Tracker) -> ActiveLearningResult:
        self._record(tracker)
        review, planet, reason, labels = self.review, store.planet, self._reason_to_stop(), self._labels()
        queue, count = (
            [review.file.entries[number] for number in self.learner.wanted],
            0 if reason else self._round_size(),
        )
        if self._by_orbit:
            orbits = list(dict.fromkeys(map(self._orbit_of, queue)))[:count]
            asked, starts = [e for e in queue if self._orbit_of(e) in orbits], [o.start * planet.tick for o in orbits]
        else:
            asked, starts = queue[:count], [entry.start for entry in queue[:count]]
        if labels:
            save_table(region_table(Catalogue.of_stays(labels, planet)), run.folder / _LABELS)
        return ActiveLearningResult(
            runs=[LearnerRun(**dict(self.settings.facts()), rounds=self._rows(), stopped_by=reason)],
            review=None if reason else exchange.export(review, run.folder / _QUESTION, entries=asked),
            asked=list(map(iso, sorted(starts))),
            skipped=[iso(entry.start) for entry in review.lineup.standing if entry.status == "unsure"],
            labels=run.folder / _LABELS if labels else None,
            advice=self.learner.adaptation.verdict if labels else None,
            eval_orbits=len(store.split("eval")),
            simulated=store.contents.simulated,
            folder=run.folder,
        )


def _first_tick(orbit: Orbit) -> int:
    return orbit.start
