"""Behind each decision the model learns, renews the open proposals, and has an acquisition function order them."""

import logging
import math
import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from heapq import nsmallest
from pathlib import Path
from typing import Any

import numpy as np

from freddie_core.catalogue import Catalogue, Crossing, Span
from freddie_core.contracts.progress import Progress
from freddie_core.errors import FreddieError, described
from freddie_core.experiments.active.choosing import acquisition_named, rank
from freddie_core.model.adapting import Adaptation, Correction, Corrections
from freddie_core.model.model import Model
from freddie_core.model.model_file import save_model
from freddie_core.regions import common_spans, merge_spans, spans_without
from freddie_core.reviewing.entries import Change, Claim, Entry, Proposal, crossing_of, paired, proposals_in
from freddie_core.reviewing.exchange import passages_of
from freddie_core.reviewing.open_review import OpenReview
from freddie_core.reviewing.track import LEAST_MARGIN, Probabilities

log = logging.getLogger(__name__)

MODEL_FILE = "model.safetensors"
RENEWED_FIRST = 20
_RANKED, _RANKED_BY_CHANCE = 32, 8  # the least certain proposals, and others
_GROWTH = 1.25  # of the crossings, after which the whole network is tried again
_WORTH_GOING_DEEP = 0.003  # in macro F1

# In ticks.
_SAME_CROSSING = 600  # the most between two versions of it
_LOOKED_BACK, _HURRIED_CONTEXT = 2_000, 1_500
_MOVED = 10
_BLOCK = 2**17

# In seconds.
_BREATH = 0.1  # after a decision, in which the page fetches the next crossing undisturbed
_QUIET = 2.0  # after a decision, before the whole network is tried


class _Overtaken(BaseException):
    """By a decision, or by the review's end. Not an `Exception`, so that it passes through the work."""


class Learner:
    """Does one short piece of work after another, the most urgent first, in a thread of its own."""

    def __init__(
        self,
        review: OpenReview,
        acquisition: str,
        *,
        decoder: str | None = None,
        steps: int | None = None,
        within: Sequence[Span] | None = None,
        seed: int = 0,
    ) -> None:
        """The review's model is the one that all learning starts from. It proposes only `within` those spans."""
        self.review, self.given = review, review.probabilities.model
        self.adaptation = Adaptation(self.given, 0)
        self.wanted: list[int] = []
        """The ids of the proposals that teach most, in that order."""
        self.error: str | None = None
        self.arranged: Callable[[list[Entry]], list[Entry]] = list
        """Makes the queue of the proposals as they were ranked."""
        self.on_learned: Callable[[], None] = lambda: None
        """Is called once the model has taken in all decisions so far, and the next proposals are renewed."""
        self.acquisition, self._decoder, self._steps = acquisition, decoder, steps
        self._within, self._seed = list(within or review.track.spans), seed
        self._corrections = Corrections(review.track.recording)
        self._stale: list[Span] = []
        """The time in which the proposals are not yet the present model's."""
        self._hurried: set[int] = set()
        self._learned, self._learned_deeply, self._told, self._ranked = -1, -1, -1, False
        self._quick, self._deep_crossings = self.adaptation, 0
        """The latest adaptation of the last layer alone, and the crossings at which more was last tried."""
        self._decided_at, self._is_working = 0.0, False
        self._woken, self._ending = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def model(self) -> Model:
        return self.adaptation.model

    @property
    def model_file(self) -> Path | None:
        """Once the model has learned."""
        return self.review.folder / MODEL_FILE if self.adaptation.changed else None

    @property
    def is_busy(self) -> bool:
        return self._is_working or self._may_go_deeper() or self._next_work() is not None

    @property
    def share_renewed(self) -> float:
        return 1 - sum(b - a for a, b in self._stale) / sum(b - a for a, b in self._within)

    def begin(self, predicted: Catalogue | None, progress: Progress) -> None:
        """Propose, unless that was done before. `predicted` is the given model's catalogue, if that is known."""
        review, before = self.review, self.review.file.facts
        searched = before.searched if before.base_model == self.given.version else []
        change = Change([], [])
        if unsearched := spans_without(self._within, searched):
            found = proposals_in(predicted) if predicted else self._detect(self.given, unsearched, progress=progress)
            change = self._renewal(found, unsearched, learned=False)
        searched = merge_spans([*searched, *unsearched])
        planet, version = review.track.planet.name, self.given.version
        review.file.propose(change, planet=planet, searched=searched, base_model=version)
        self.rank()

    def start(self) -> None:
        self._ending.clear()
        self._thread = threading.Thread(target=self._run, name="freddie learning", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """After a decision."""
        self._decided_at = time.monotonic()
        self._woken.set()

    def catch_up(self) -> None:
        """Do all that is left, here and now."""
        while work := self._next_work():
            work()

    def halt(self) -> None:
        self._ending.set()
        self._woken.set()
        if self._thread:
            self._thread.join()

    def stop(self) -> None:
        """The model takes in the last decisions. Proposals that it has not reached stay as they are."""
        self.halt()
        if self._learned != self.review.decisions:
            self._attempt(self._learn)

    def _run(self) -> None:
        while not self._ending.is_set():
            if self._woken.wait(0 if self._next_work() else _BREATH):
                self._woken.clear()
                self._ending.wait(_BREATH)
            if (work := self._next_work()) and not self._ending.is_set():
                self._attempt(work)

    def _attempt(self, work: Callable[[], None]) -> None:
        """After a failure nothing more is tried until the next decision."""
        self._is_working = True
        try:
            work()
        except _Overtaken:
            pass
        except Exception as error:
            self.error = described(error)
            log.warning("learning failed: %s", self.error, exc_info=not isinstance(error, FreddieError | OSError))
        finally:
            self._is_working = False

    def _next_work(self) -> Callable[[], None] | None:
        if self._learned != self.review.decisions:
            return self._learn
        if self.error:
            return None
        if self._stale and (urgent := self._next_outdated()):
            return lambda: self._hurry(urgent)
        if not self._ranked:
            return self.rank
        if self._may_go_deeper() and time.monotonic() - self._decided_at > _QUIET:
            return self._learn_deeply
        if self._told != self._learned:
            return self._tell
        free = spans_without(self._stale, self.review.on_screen()) if self._stale else []
        return (lambda: self._renew(self._first_block(free))) if free else None

    def _learn(self) -> None:
        self._learned, self.error = self.review.decisions, None
        is_deep, self._quick = self.adaptation is not self._quick, self.given.adapt(self._corrected(), quick=True)
        # What the whole network has won is not given up for a few decisions, only to be won again in the next pause.
        if not (is_deep and self._deep_crossings <= self._quick.crossings < _GROWTH**2 * self._deep_crossings):
            self._use(self._quick)
        self._ranked &= len(self._open(self.wanted)) >= min(RENEWED_FIRST, len(self.wanted))

    def _may_go_deeper(self) -> bool:
        if self._learned_deeply == self._learned or self._quick.after is None or self.error:
            return False
        return self.adaptation is not self._quick or self._quick.crossings >= _GROWTH * self._deep_crossings

    def _learn_deeply(self) -> None:
        def unless_overtaken(*_: object) -> None:
            if self._ending.is_set() or self._learned != self.review.decisions:
                raise _Overtaken

        adaptation = self.given.adapt(self._corrected(), steps=self._steps, progress=unless_overtaken)
        self._learned_deeply, self._deep_crossings = self._learned, adaptation.crossings
        if _gain(adaptation) > _gain(self._quick) + _WORTH_GOING_DEEP:
            self._use(adaptation)
        elif self.adaptation is not self._quick:
            self._use(self._quick)

    def _tell(self) -> None:
        self._told = self._learned
        self.on_learned()

    def _corrected(self) -> list[Correction]:
        """Passages count only where a person has placed them."""
        with self.review.lock:
            lineup, track = self.review.lineup, self.review.track
            confirmed, stays = list(lineup.confirmed.values()), lineup.vouched_stays()
        crossings: list[Crossing] = sorted(
            crossing_of(entry, passages_of(entry, track) if entry.own_passages else ())
            for entry in confirmed
            if entry.is_crossing
        )
        return self._corrections.of(Catalogue(crossings, track.planet, stated_stays=stays, reviewed=stays))

    def _use(self, adaptation: Adaptation) -> None:
        model, review = adaptation.model, self.review
        if adaptation.changed:
            save_model(model, review.folder / MODEL_FILE)
        self.adaptation, version = adaptation, model.version
        if model is not (before := review.probabilities.model):
            review.probabilities = Probabilities(model, review.track)
        # Also those that an earlier session left, or that undoing has brought back.
        if model is not before or any(
            e.is_untouched and _maker(e) not in (version, None) for e in review.lineup.standing
        ):
            self._stale, self._hurried, self._ranked = self._within, set(), False

    def _detect(self, model: Model, spans: Sequence[Span], **options: Any) -> list[Proposal]:
        track = self.review.track
        within = [track.ticks(*span) for span in common_spans(merge_spans(list(spans)), self._within)]
        return proposals_in(model.detect(track.recording, self._decoder, within=within, **options))

    def _hurry(self, entries: list[Entry]) -> None:
        """With little context, which is enough to move a crossing but not to bring or withdraw one."""
        self._hurried |= {entry.id for entry in entries}
        found = self._detect(self.model, list(map(self._around, entries)), context=_HURRIED_CONTEXT)
        with self.review.lock:
            shown, reach = self.review.on_screen(), _SAME_CROSSING * self.review.track.tick
            moved = [
                Change([old], self._successor(old, new, learned=True))
                for old, new in paired(self._open([entry.id for entry in entries]), found, reach)
                if old and new and old.is_untouched and (old.kind, old.flags) == (new.kind, new.flags)
                if not _meets(shown, min(old.start, new.start), max(old.stop, new.stop))
            ]
            if moved := [change for change in moved if not self.review.lineup.in_the_way(change)]:
                self.review.file.propose(Change([c.before[0] for c in moved], [c.after[0] for c in moved]))

    def _renew(self, spans: list[Span]) -> None:
        # A crossing that started in one of them may now start outside it.
        back, on = (int(ticks * self.review.track.tick) for ticks in (_LOOKED_BACK, _SAME_CROSSING))
        found = self._detect(self.model, [(start - back, stop + on) for start, stop in spans])
        with self.review.lock:
            # A tab may have gone there meanwhile.
            spans = spans_without(spans, self.review.on_screen())
            if (change := self._renewal(found, spans, learned=True)).before or change.after:
                self.review.file.propose(change)
        self._stale = spans_without(self._stale, spans)

    def _renewal(self, found: Sequence[Proposal], spans: list[Span], learned: bool) -> Change:
        """Untouched entries make way. Nothing is proposed on a screen, or where a person has already spoken."""
        review, lineup, tick = self.review, self.review.lineup, self.review.track.tick
        shown, reach = review.on_screen(), _SAME_CROSSING * tick
        around = merge_spans(
            [*((a - int(reach), b + int(reach)) for a, b in spans), *((p.start, p.stop) for p in found)]
        )
        near = list({entry.id: entry for span in around for entry in lineup.around(*span)}.values())
        fixed = {e.id for e in near if not e.is_untouched or _meets(shown, e.start, e.stop)}
        taken = merge_spans([*shown, *((e.start, e.stop) for e in near if e.id in fixed and e.status != "withdrawn")])
        vouched = merge_spans([stay[:2] for span in spans for stay in lineup.vouched_stays(*span)])
        before, after = [], []
        for old, new in paired(near, found, reach):
            if (old and old.id in fixed) or (new and _meets(taken, new.start, new.stop)):
                continue
            if old and (new or (_maker(old) and _meets(spans, old.start, old.start + 1))):
                before.append(old)
                after += self._successor(old, new, learned)
            elif new and _meets(spans, new.start, new.stop) and not _meets(vouched, new.middle, new.middle + 1):
                after += self._successor(None, new, learned)
        displaced = lineup.in_the_way(Change(before, after))
        return Change(
            [*before, *displaced], [*after, *(e for old in displaced for e in self._successor(old, None, learned))]
        )

    def _successor(self, old: Entry | None, new: Proposal | None, learned: bool) -> list[Entry]:
        """It keeps the id, and is marked by how it differs from what was proposed before any learning."""
        track = self.review.track
        first = old and learned and old.change != "came" and (old.first or _outline(old))
        if not new:
            return [old.changed(status="withdrawn", change="went", first=first)] if old and first else []
        change = None if not learned or (first and new.agrees_with(first, _MOVED * track.tick)) else "moved"
        return [
            Entry.of(
                new,
                id=old.id if old else 0,
                first=first or None,
                change="came" if change and not first else change,
                strength=None if new.position else track.strength(new.middle),
            )
        ]

    def _open(self, ids: Sequence[int]) -> list[Entry]:
        entries = (self.review.file.entries.get(number) for number in ids)
        return [entry for entry in entries if entry and entry.status == "proposal"]

    def _around(self, entry: Entry) -> Span:
        margin = int(LEAST_MARGIN * self.review.track.tick)
        return entry.start - margin, entry.stop + margin

    def _next_outdated(self) -> list[Entry]:
        with self.review.lock:
            shown, waiting = self.review.on_screen(), self._open(self.wanted)[:RENEWED_FIRST]
        return [e for e in waiting if e.id not in self._hurried and not _meets(shown, e.start, e.stop)]

    def _first_block(self, spans: list[Span]) -> list[Span]:
        return common_spans(spans, [(spans[0][0], spans[0][0] + int(_BLOCK * self.review.track.tick))])

    def rank(self) -> None:
        """A whole mission would take too long, so only the least certain proposals and a few others are ranked."""
        self._ranked, track = True, self.review.track
        with self.review.lock:
            lineup = self.review.lineup
            waiting, stays = [e for e in lineup.standing if e.status == "proposal"], lineup.vouched_stays()
            latest = list(lineup.confirmed.values())[-_RANKED:]
        rng = np.random.default_rng([self._seed, len(waiting)])  # a review that is opened again has the same queue
        by_model = _RANKED if acquisition_named(self.acquisition).needs_model else 0
        chosen = {entry.id: entry for entry in nsmallest(by_model, waiting, key=_confidence)}
        others = [entry for entry in waiting if entry.id not in chosen]
        drawn = rng.permutation(len(others))[: _RANKED + _RANKED_BY_CHANCE - by_model]
        candidates = [*chosen.values(), *(others[at] for at in drawn)]
        # The function knows a stretch by its first tick.
        spans = {(span := track.ticks(*self._around(e)))[0]: (e, span) for e in (*latest, *candidates)}.values()
        labelled = [(span, track.labels(stays, *span)) for entry, span in spans if entry.is_confirmed]
        candidates = [entry for entry, _ in spans if not entry.is_confirmed]
        unlabelled = [span for entry, span in spans if not entry.is_confirmed]
        order = rank(self.acquisition, self.model, track.recording, unlabelled, labelled, rng) if waiting else []
        self.wanted = [entry.id for entry in self.arranged([candidates[at] for at in order])]


def _gain(adaptation: Adaptation) -> float:
    return (adaptation.after or 0) - (adaptation.before or 0) if adaptation.changed else 0


def _maker(entry: Entry) -> str | None:
    """The version of the model that proposed it. No model withdraws what none has proposed."""
    return entry.proposed.model_version if entry.proposed else None


def _confidence(entry: Entry) -> float:
    """Where the model is not calibrated, the wider its intervals the less."""
    if not (proposed := entry.proposed):
        return -math.inf
    widths = (high - low for low, high in filter(None, (proposed.start_interval, proposed.stop_interval)))
    return -sum(widths) if proposed.confidence is None else proposed.confidence


def _outline(claim: Claim) -> Claim:
    return Claim(start=claim.start, stop=claim.stop, region=claim.region, inbound=claim.inbound, flags=claim.flags)


def _meets(spans: Sequence[Span], start: int, stop: int) -> bool:
    at = bisect_right(spans, start, key=lambda span: span[1])
    return at < len(spans) and spans[at][0] < stop
