"""One set of measurements and its decisions, open for any number of tabs and for the model."""

import getpass
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, FiniteFloat

from freddie_core.catalogue import Span
from freddie_core.errors import FreddieError, InputError
from freddie_core.regions import merge_spans
from freddie_core.reviewing.decisions import FILE, Author, DecisionFile, Step
from freddie_core.reviewing.editing import Edit, Editor, OnEntry, Retrace
from freddie_core.reviewing.entries import Change, Entry
from freddie_core.reviewing.lineup import Lineup
from freddie_core.reviewing.track import Probabilities, Track

if TYPE_CHECKING:
    from freddie_core.model.model import Model

_TAB_GONE_AFTER = 150  # seconds; a browser wakes a hidden tab only once a minute


class Outdated(FreddieError):
    """The tab has not shown the latest state of what it wants to change."""


class Visit(BaseModel):
    """What a tab says of itself with each request."""

    id: Annotated[str, Field(min_length=1, max_length=40)]
    request: int
    """It counts up."""
    revision: int | None = None
    """The latest that it has shown."""
    views: list[tuple[FiniteFloat, FiniteFloat]] = []
    """What is on its screen, or is about to be."""


@dataclass
class Tab:
    visit: Visit
    opened: int
    """The review's revision then."""
    seen_at: float = 0
    stored: int = 0
    """The request of its last decision that was stored."""
    revisions: list[int] = field(default_factory=list)
    """Those that its decisions made."""


class OpenReview:
    """Hold `lock` to read or change the entries."""

    def __init__(self, folder: Path, track: Track, model: "Model", person: str | None) -> None:
        self.folder, self.track, self.person = folder, track, person or _login_name()
        self.probabilities = Probabilities(model, track)
        """Of the model that proposes now."""
        self.lock = threading.RLock()
        self.decisions = 0
        """How many were made since it was opened."""
        self._tabs: dict[str, Tab] = {}
        with ExitStack() as opened:
            try:
                opened.enter_context(FileLock(folder / ".review.lock", timeout=0, thread_local=False))
            except Timeout:
                raise InputError(f"{folder}: this review is already open; use its page, or stop it first") from None
            self.file = DecisionFile(folder / FILE)
            opened.callback(self.file.close)
            self._opened = opened.pop_all()
        self.outside = {e.id for e in self.file.entries.values() if not track.part_around(e.start, e.stop)}
        """Entries from other measurements of the same track. They stay in the file."""
        self._lineup, self._lined_up_at = Lineup(track), 0

    def close(self) -> None:
        with self.lock:
            self._opened.close()

    def entries(self, since: int = 0) -> list[Entry]:
        """Those that changed after that revision."""
        with self.lock:
            return [entry for entry in self.file.changed_since(since) if entry.id not in self.outside]

    @property
    def lineup(self) -> Lineup:
        with self.lock:
            if (since := self._lined_up_at) != self.file.revision:
                self._lineup.update(self.entries(since), self.file.removed_since(since))
                self._lined_up_at = self.file.revision
            return self._lineup

    def act(self, visit: Visit, action: Edit | Retrace) -> list[Entry]:
        """Gives the entries that it left, the one to show first."""
        with self.lock:
            tab = self.welcome(visit)
            if visit.request == tab.stored:
                return []  # a browser sends a request again if the connection broke
            if isinstance(action, Retrace):
                left = self._retrace(action.action, tab)
            else:
                entry = self.file.entries.get(action.entry) if isinstance(action, OnEntry) else None
                if isinstance(action, OnEntry) and (not entry or entry.id in self.outside):
                    raise Outdated("this crossing was meanwhile merged or removed, in another tab")
                self._check_shown([entry] if entry else [], action.revision, tab)
                editor = Editor(self.lineup, self.person, action.viewed, self.probabilities.likeliest_side)
                change = editor.change(action, entry)
                self._check_shown(change.before, action.revision, tab)
                left = self.decide(action.action, change, visit.id)
            tab.stored = visit.request
            tab.revisions.append(self.file.revision)
            return left

    def decide(self, action: str, change: Change, tab: str = "") -> list[Entry]:
        with self.lock:
            left = self.file.decide(action, change, Author(self.person, tab))
            self.decisions += 1
            return left

    def welcome(self, visit: Visit) -> Tab:
        with self.lock:
            tab = self._tabs.setdefault(visit.id, Tab(visit, self.file.revision))
            if visit.request >= tab.visit.request:
                tab.visit, tab.seen_at = visit, time.monotonic()
            return tab

    def leave(self, visit: Visit) -> None:
        with self.lock:
            self.welcome(visit).seen_at = -_TAB_GONE_AFTER

    def on_screen(self) -> list[Span]:
        """What the open tabs show, and the whole of each entry that reaches into it."""
        with self.lock:
            views = [(int(start), int(stop) + 1) for tab in self._open_tabs() for start, stop in tab.visit.views]
            return merge_spans([*views, *((e.start, e.stop) for view in views for e in self.lineup.around(*view))])

    def step_to(self, way: Literal["undo", "redo"], tab: Tab) -> Step | None:
        others = [other.visit.id for other in self._open_tabs() if other is not tab]
        return self.file.step_to(way, tab.visit.id, tab.opened, others)

    def _open_tabs(self) -> list[Tab]:
        return [tab for tab in self._tabs.values() if time.monotonic() - tab.seen_at < _TAB_GONE_AFTER]

    def _retrace(self, way: Literal["undo", "redo"], tab: Tab) -> list[Entry]:
        """Proposals that were made since the step give way. What a person has decided since does not."""
        if not (step := self.step_to(way, tab)):
            raise InputError(f"this tab has nothing to {way}")
        before, after = step.change.before, step.change.after
        expected, wanted = (after, before) if way == "undo" else (before, after)
        if any(not self.track.part_around(e.start, e.stop) for e in (*expected, *wanted)):
            raise InputError(f"the step to {way} lies outside these measurements")
        present = self._present(entry.id for entry in (*expected, *wanted))
        present += self.lineup.in_the_way(Change(present, wanted))
        as_left = {entry.id: entry.changed(revision=0) for entry in expected}
        changed = [e for e in present if not e.is_untouched and e.changed(revision=0) != as_left.get(e.id)]
        changed += [e for e in expected if not e.is_untouched and e.id not in self.file.entries]
        if changed:
            self.file.give_up(step)
            raise Outdated(f"{changed[0].title(self.track.planet)} was meanwhile changed in another tab")
        left = self.file.retrace(way, step, Change(present, wanted), Author(self.person, tab.visit.id))
        self.decisions += 1
        return left

    def _present(self, ids: Iterable[int]) -> list[Entry]:
        return [self.file.entries[number] for number in dict.fromkeys(ids) if number in self.file.entries]

    def _check_shown(self, entries: Sequence[Entry], shown: int, tab: Tab) -> None:
        if newer := next((e for e in entries if e.revision > shown and e.revision not in tab.revisions), None):
            raise Outdated(f"{newer.title(self.track.planet)} was meanwhile changed, in another tab or by the model")


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # a container's user may have no name
        return None
