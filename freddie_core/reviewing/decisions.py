"""The SQLite file of a review: its entries as they stand, and every decision that led there."""

import json
import logging
import math
import sqlite3
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, TypeAdapter

from freddie_core import workspace
from freddie_core.catalogue import Span
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.model.prediction import Origin
from freddie_core.reviewing.entries import Change, Claim, Entry
from freddie_core.reviewing.track import Track

log = logging.getLogger(__name__)

FILE = "decisions.sqlite"
APPLICATION = int.from_bytes(b"fRev")

# Each leads to the next version of the format, and a new file goes through them all.
_MIGRATIONS = (
    f"""
    CREATE TABLE entries (id INTEGER PRIMARY KEY, entry TEXT NOT NULL);
    CREATE TABLE decisions (
        revision INTEGER PRIMARY KEY, made_at TEXT NOT NULL, action TEXT NOT NULL,
        before TEXT NOT NULL, after TEXT NOT NULL, undoable INTEGER NOT NULL, redoable INTEGER NOT NULL
    );
    CREATE TABLE facts (facts TEXT NOT NULL);
    INSERT INTO facts VALUES ('{{}}');
    PRAGMA application_id = {APPLICATION};
    """,
    # The proposals of version 1 have no passages, so the model is to search anew.
    """
    ALTER TABLE decisions ADD COLUMN made_by TEXT;
    ALTER TABLE decisions ADD COLUMN tab TEXT NOT NULL DEFAULT '';
    CREATE INDEX undoable_steps ON decisions (revision) WHERE undoable;
    CREATE INDEX redoable_steps ON decisions (revision) WHERE redoable;
    CREATE TABLE exports (name TEXT PRIMARY KEY, entries TEXT NOT NULL);
    UPDATE facts SET facts = json_remove(facts, '$.searched');
    """,
)
VERSION = len(_MIGRATIONS)
_ENTRIES = TypeAdapter(list[Entry])
_EXPORTED = {"__all__": {*Claim.model_fields, "id", "status", "note"} - {"position", "passages"}}

_PLACES_COMPARED = 32
_SAME_PLACE = 0.0005  # of the nose distance; the spacecraft of a constellation lie farther apart
_SAME_STRENGTH = 0.002


class NotSaved(FreddieError):
    """The file is as it was, and so is the review."""


class Facts(BaseModel):
    planet: str | None = None
    origin: Origin | None = None
    """How to read the measurements again."""
    plugin_files: tuple[Path, ...] = ()
    labels: list[Path] = []
    """The lists that it was last shown with."""
    out: Path | None = None
    base_model: str | None = None
    """The version of the model that the review was given. All learning starts from it."""
    searched: list[Span] = []
    """The time in which that model has looked for crossings."""
    last_id: int = 0


class Author(NamedTuple):
    person: str | None = None
    tab: str = ""


class Step(NamedTuple):
    revision: int
    action: str
    change: Change


class DecisionFile:
    """What is held here changes only once the disk has it. One thread at a time may use it."""

    def __init__(self, path: Path, migrate: bool = True) -> None:
        """Without `migrate` the file is left as it is, and only `facts` and `entries` may be used."""
        self.path, self._last_export = path, ""
        self.removed: dict[int, int] = {}
        """The revision at which each went, of those that went since the file was opened."""
        try:
            self._database = sqlite3.connect(path, timeout=5, check_same_thread=False)
            self._database.execute("PRAGMA synchronous = FULL")
            version = self._version()
            for number, script in list(enumerate(_MIGRATIONS, 1))[version:] if migrate else ():
                self._database.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
            self.facts = Facts.model_validate_json(self._value("SELECT facts FROM facts"))
            self.revision: int = self._value("SELECT coalesce(max(revision), 0) FROM decisions")
            rows = self._database.execute("SELECT entry FROM entries")
            entries = sorted((Entry.model_validate_json(entry) for (entry,) in rows), key=attrgetter("revision"))
            self.entries = {entry.id: entry for entry in entries}
            """In the order in which they last changed."""
        except (sqlite3.Error, ValueError) as error:
            raise InputError(f"{path}: cannot be opened as a review ({first_line(error)})") from error

    def close(self) -> None:
        self._database.close()

    def changed_since(self, revision: int) -> list[Entry]:
        return list(takewhile(lambda entry: entry.revision > revision, reversed(self.entries.values())))[::-1]

    def removed_since(self, revision: int) -> list[int]:
        return [number for number, went in self.removed.items() if went > revision]

    def decide(self, action: str, change: Change, author: Author) -> list[Entry]:
        """Gives the entries as they were stored."""
        mark = "UPDATE decisions SET redoable = 0 WHERE redoable AND tab = :tab"
        return self._store(action, change, author, mark, undoable=True)

    def step_to(self, way: Literal["undo", "redo"], tab: str, opened: int, other_tabs: Collection[str]) -> Step | None:
        """A tab's own, or one made before the revision at which it was `opened`, in a tab that is gone."""
        query = f"""
            SELECT revision, action, before, after FROM decisions
            WHERE {way}able AND (tab = ? OR (revision <= ? AND tab NOT IN (SELECT value FROM json_each(?))))
            ORDER BY revision {"DESC" if way == "undo" else "ASC"} LIMIT 1
        """
        row = self._database.execute(query, [tab, opened, json.dumps(list(other_tabs))]).fetchone()
        return row and Step(row[0], row[1], Change(*map(_ENTRIES.validate_json, row[2:])))

    def retrace(self, way: Literal["undo", "redo"], step: Step, change: Change, author: Author) -> list[Entry]:
        flags = f"undoable = {way == 'redo'}, redoable = {way == 'undo'}"
        mark = f"UPDATE decisions SET {flags}, tab = :tab WHERE revision = {step.revision}"
        return self._store(way, change, author, mark)

    def give_up(self, step: Step) -> None:
        """It can no longer be undone or redone, and must not block the steps before it."""
        with self._transaction():
            self._database.execute(
                "UPDATE decisions SET undoable = 0, redoable = 0 WHERE revision = ?", [step.revision]
            )

    def propose(self, change: Change, **facts: object) -> None:
        self._store("propose", change, None, facts=self.facts.model_copy(update=facts))

    def amend(self, **facts: object) -> None:
        self.propose(Change([], []), **facts)

    def remember_export(self, name: str, entries: Sequence[Entry]) -> None:
        """So that what somebody changes in that file can be told from what changes here."""
        if name == self._last_export:
            return
        rows = _ENTRIES.dump_json(list(entries), include=_EXPORTED, exclude_defaults=True).decode()
        with self._transaction():
            self._database.execute("REPLACE INTO exports VALUES (?, ?)", [name, rows])
        self._last_export = name

    def exported(self, name: str) -> list[Entry] | None:
        row = self._database.execute("SELECT entries FROM exports WHERE name = ?", [name]).fetchone()
        return row and _ENTRIES.validate_json(row[0])

    def _store(
        self,
        action: str,
        change: Change,
        author: Author | None,
        mark: str | None = None,
        undoable: bool = False,
        facts: Facts | None = None,
    ) -> list[Entry]:
        """The log keeps the entries before and after only of what has an `author`."""
        revision, facts, after = self.revision + 1, (facts or self.facts).model_copy(), []
        for entry in change.after:
            facts.last_id += not entry.id
            after.append(entry.changed(id=entry.id or facts.last_id, revision=revision))
        gone = {entry.id for entry in change.before} - {entry.id for entry in after}
        sides = [_ENTRIES.dump_json(list(side) if author else []).decode() for side in (change.before, after)]
        now, (person, tab) = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), author or Author()
        rows = ((entry.id, entry.model_dump_json(exclude_defaults=True)) for entry in after)
        with self._transaction():
            if mark:
                self._database.execute(mark, {"tab": tab})
            logged = [revision, now, action, *sides, undoable, person, tab]
            self._database.execute("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?)", logged)
            self._database.executemany("DELETE FROM entries WHERE id = ?", [[number] for number in gone])
            self._database.executemany("REPLACE INTO entries VALUES (?, ?)", rows)
            self._database.execute("UPDATE facts SET facts = ?", [facts.model_dump_json()])
        self.revision, self.facts = revision, facts
        for number in gone:
            del self.entries[number]
            self.removed[number] = revision
        for entry in after:
            self.entries.pop(entry.id, None)
            self.entries[entry.id] = entry
            self.removed.pop(entry.id, None)
        return after

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.Error as error:
            cause = f"{self.path} cannot be written ({first_line(error)})"
            raise NotSaved(f"{cause}; earlier decisions are safe") from error

    def _version(self) -> int:
        if not self._value("SELECT count(*) FROM sqlite_master"):
            return 0
        if self._value("PRAGMA application_id") != APPLICATION:
            raise InputError(f"{self.path}: not a freddie review")
        if (version := self._value("PRAGMA user_version")) > VERSION:
            raise InputError(f"{self.path}: review format {version} is newer than {VERSION}; upgrade freddie")
        return int(version)

    def _value(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]


class StoredReview(NamedTuple):
    """As it lies on disk, which reading does not change."""

    folder: Path
    facts: Facts
    entries: list[Entry]

    @classmethod
    def read(cls, folder: Path) -> Self:
        with closing(DecisionFile(folder / FILE, migrate=False)) as file:
            return cls(folder, file.facts, list(file.entries.values()))

    def entries_on(self, track: Track) -> list[Entry]:
        return [entry for entry in self.entries if track.part_around(entry.start, entry.stop)]


def stored_reviews() -> Iterator[StoredReview]:
    """The workspace's, oldest first. Those that answer a run lie with that run."""
    for path in sorted((workspace.home() / "reviews").glob(f"*/{FILE}")):
        try:
            yield StoredReview.read(path.parent)
        except InputError as error:
            log.warning("skipped %s", error)


def review_of(track: Track) -> StoredReview | None:
    """That of the same spacecraft at the same time, whatever its files are called now."""
    found = [
        (sum(not entry.is_untouched for entry in inside), stored)
        for stored in stored_reviews()
        if stored.facts.planet == track.planet.name and lie_on(inside := stored.entries_on(track), track)
    ]
    found.sort(key=lambda pair: -pair[0])
    for count, other in (pair for pair in found[1:] if pair[0]):
        log.warning("%s has %d more decisions on these measurements, which are not shown", other.folder, count)
    return found[0][1] if found else None


def new_folder() -> Path:
    (home := workspace.home() / "reviews").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"review-{time.strftime('%Y%m%d-%H%M%S')}-", dir=home))


def lie_on(entries: Sequence[Entry], track: Track) -> bool:
    """Whether most are where that spacecraft was, or else have the field that it measured."""
    same = []
    for entry in entries[:: len(entries) // _PLACES_COMPARED + 1]:
        if entry.position and (position := track.position(entry.middle)):
            same.append(math.dist(entry.position, position) < _SAME_PLACE * track.planet.nose_distance)
        elif entry.strength and (strength := track.strength(entry.middle)):
            same.append(math.isclose(entry.strength, strength, rel_tol=_SAME_STRENGTH))
    return 2 * sum(same) > len(same)
