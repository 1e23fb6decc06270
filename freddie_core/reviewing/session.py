"""A review from its opening to its end: the decisions, the learning behind them, and what is written at last."""

import threading
from collections import Counter
from pathlib import Path
from typing import Protocol

from freddie_core.catalogue import CONFIRMED
from freddie_core.errors import FreddieError, InputError
from freddie_core.result import printable
from freddie_core.reviewing import exchange
from freddie_core.reviewing.editing import Edit, Retrace
from freddie_core.reviewing.learning import Learner
from freddie_core.reviewing.open_review import Visit
from freddie_core.reviewing.page_state import Learning, PageState, Setting


class Rounds(Protocol):
    """Of the run of active learning that a review answers."""

    def remarks(self) -> list[str]: ...

    def hand_in(self) -> list[str]:
        """Says what was handed in, and where it is."""


class Session:
    def __init__(
        self, learner: Learner, setting: Setting, out: Path, passages: Path | None = None, rounds: Rounds | None = None
    ) -> None:
        """The catalogue is written to `out` at the end."""
        self.review, self.learner, self.setting = learner.review, learner, setting
        self.out, self.passages, self.rounds = out, passages, rounds
        self.ended = threading.Event()
        self.last_words: list[str] = []
        self._finishing, self._is_ending = threading.Lock(), False

    def act(self, visit: Visit, action: Edit | Retrace) -> PageState:
        with self.review.lock:
            if self._is_ending:
                raise InputError("the review has ended")
            left = self.review.act(visit, action)
            state = self.state(visit).model_copy(update={"show": left[0].id if left else None})
        self.learner.wake()
        return state

    def state(self, visit: Visit) -> PageState:
        """What has changed for that tab."""
        review, learner, since = self.review, self.learner, visit.revision
        with review.lock:
            tab, model = review.welcome(visit), review.probabilities.model
            undo, redo = review.step_to("undo", tab), review.step_to("redo", tab)
            return PageState(
                # Under the lock, so that work which is told as ended has left its results.
                learning=Learning(
                    busy=learner.is_busy,
                    renewed=learner.share_renewed,
                    verdict=learner.adaptation.verdict,
                    remarks=self.rounds.remarks() if self.rounds else [],
                    error=learner.error,
                ),
                revision=review.file.revision,
                setting=self.setting if since is None else None,
                entries=review.entries(since or 0),
                removed=[] if since is None else review.file.removed_since(since),
                conflicts=review.lineup.conflicts(),
                wanted=learner.wanted,
                model=f"{model.title} {model.version}",
                undo=undo and undo.action,
                redo=redo and redo.action,
                stored=tab.stored,
                own_revision=tab.revisions[-1] if tab.revisions else None,
            )

    def finish(self) -> list[str]:
        """Write the catalogue, and say what is where. If that fails, the review goes on."""
        with self._finishing:
            if self.last_words:
                return self.last_words
            self._is_ending = True
            try:
                self.learner.stop()
                exchange.export(self.review, self.out)
                if self.passages:
                    exchange.export_passages(self.review, self.passages)
                words = [*self._outcome(), *(self.rounds.hand_in() if self.rounds else [])]
            except FreddieError:
                self._is_ending = False
                self.learner.start()
                raise
            self.last_words = list(map(printable, words))
            return self.last_words

    def _outcome(self) -> list[str]:
        counts, learner = Counter[str](e.status for e in self.review.entries() if e.is_crossing), self.learner
        confirmed = sum(counts[status] for status in CONFIRMED)
        return [
            f"Of the crossings, {confirmed:,} are confirmed, {counts['rejected']:,} rejected, "
            f"{counts['unsure']:,} unsure and {counts['proposal']:,} still to review.",
            learner.adaptation.verdict,
            f"The catalogue is {self.out}",
            *([f"The passages are in {self.passages}"] if self.passages else []),
            *([f"The model that has learned from you is {learner.model_file}"] if learner.model_file else []),
            f"The decisions are in {self.review.file.path}",
        ]
