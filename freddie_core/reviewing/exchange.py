"""A review as a catalogue file, and what somebody has changed in that file as decisions."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from freddie_core.catalogue import CONFIRMED, GRAZE, Catalogue, Crossing
from freddie_core.clock import iso
from freddie_core.errors import InputError
from freddie_core.io.catalogues import read_rows
from freddie_core.io.list_rows import NO_CROSSING
from freddie_core.io.writing import crossing_table, passage_table, save_table, time_column
from freddie_core.regions import BOUNDARIES, Region
from freddie_core.result import printable
from freddie_core.reviewing.decisions import lie_on
from freddie_core.reviewing.editing import Editor
from freddie_core.reviewing.entries import START, Change, Entry, crossing_of, paired
from freddie_core.reviewing.lineup import Lineup
from freddie_core.reviewing.open_review import OpenReview
from freddie_core.reviewing.track import LEAST_MARGIN, Track

_ONLY_CONFIRMED, _PART = "/confirmed", "/part"
_HEAD_BYTES = 2**12
_SAME_ROW = 3_600  # ticks; the most by which an edit is taken to have moved a row, and not to have replaced it


def catalogue_table(lineup: Lineup, entries: Sequence[Entry] | None = None) -> pl.DataFrame:
    """The columns of `predict`, and then the review's own. By default it has a row for each entry."""
    rows = _listed(lineup.entries if entries is None else entries)
    vouched = [lineup.vouched_span(entry) if entry.is_confirmed else (None, None) for entry in rows]
    is_crossing = pl.Series([entry.is_crossing for entry in rows], dtype=pl.Boolean)
    return crossing_table(Catalogue([crossing_of(entry) for entry in rows], lineup.track.planet)).with_columns(
        pl.when(is_crossing).then(pl.col("boundary", "direction")),
        *_models(rows),
        _text("status", [entry.status if entry.is_crossing else NO_CROSSING for entry in rows]),
        _text("note", [entry.note or None for entry in rows]),
        _text("lies_in", [None if entry.is_crossing else entry.region.name for entry in rows]),
        time_column([span[0] for span in vouched], "reviewed_start"),
        time_column([span[1] for span in vouched], "reviewed_stop"),
        time_column([entry.proposed.start if entry.proposed else None for entry in rows], "proposed_start"),
        time_column([entry.proposed.stop if entry.proposed else None for entry in rows], "proposed_stop"),
        time_column([entry.decided_at and int(entry.decided_at) for entry in rows], "decided_at"),
        _text("decided_by", [entry.decided_by for entry in rows]),
    )


def passages_table(lineup: Lineup) -> pl.DataFrame:
    """Those of the crossings that stand, each with its crossing's status."""
    owners = [entry for entry in lineup.standing for _ in entry.passages]
    table = passage_table(catalogue_of(lineup))
    return table.with_columns(*_models(owners), _text("status", [entry.status for entry in owners]))


def catalogue_of(lineup: Lineup) -> Catalogue:
    """The crossings that stand, with their passages and the time that is vouched for."""
    crossings = [crossing_of(e, passages_of(e, lineup.track)) for e in lineup.standing if e.is_crossing]
    return Catalogue(crossings, lineup.track.planet, reviewed=lineup.vouched_stays())


def passages_of(entry: Entry, track: Track) -> list[Crossing]:
    """With what the model said of those that are still its own."""
    proposed = entry.proposed
    known = dict(zip(proposed.passages, proposed.passage_facts, strict=False)) if proposed else {}
    is_unchanged = proposed and (proposed.passages, proposed.kind) == (entry.passages, entry.kind)
    passages = []
    for number, time in enumerate(entry.passages):
        inbound, position, confidence, interval = (
            known[time] if time in known else (None, track.position(time), None, None)
        )
        way = inbound if is_unchanged and inbound is not None else entry.inbound == (number % 2 == 0)
        passage = Crossing(time, time + 1, entry.region, way, position=position)
        passages.append(replace(passage, confidence=confidence, start_interval=interval) if way == inbound else passage)
    return passages


def export(
    review: OpenReview, path: Path, confirmed_only: bool = False, entries: Sequence[Entry] | None = None
) -> Path:
    """The last column names the review and its state, so that edits of the file can be taken in wherever it goes."""
    with review.lock:
        name = f"{review.folder.name}/{review.file.revision}" + _PART * (entries is not None)
        table = catalogue_table(review.lineup, entries).with_columns(
            review=pl.lit(name + _ONLY_CONFIRMED * confirmed_only)
        )
        review.file.remember_export(name, _listed(review.entries() if entries is None else entries))
    return save_table(_confirmed(table) if confirmed_only else table, path, "review")


def export_passages(review: OpenReview, path: Path, confirmed_only: bool = False) -> Path:
    with review.lock:
        table = passages_table(review.lineup)
    return save_table(_confirmed(table) if confirmed_only else table, path, "review")


def _listed(entries: Sequence[Entry]) -> list[Entry]:
    listed = (e for e in entries if e.status != "withdrawn" and (e.is_crossing or e.is_confirmed))
    return sorted(listed, key=lambda entry: (entry.start, entry.stop))


def _models(entries: Sequence[Entry]) -> list[pl.Series]:
    return [
        _text(name, [getattr(entry.proposed, name, None) for entry in entries]) for name in ("model", "model_version")
    ]


def _text(name: str, cells: Sequence[str | None]) -> pl.Series:
    return pl.Series(name, cells, pl.String)


def _confirmed(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("status").is_in(CONFIRMED))


class EditedFile(NamedTuple):
    path: Path
    rows: list[Entry]
    """A row that gives no status is a proposal."""
    export: str | None
    """The name that `export` wrote into it."""
    has_statuses: bool

    @classmethod
    def read(cls, path: Path, date_order: str | None = None) -> "EditedFile":
        table = read_rows(path, None, date_order)
        rows = table.with_columns(pl.col(pl.Datetime).dt.epoch("s")).to_dicts()
        names = {row["review"] for row in rows if row.get("review")}
        if len(names) > 1:
            raise InputError(f"{path}: mixes the rows of several exports; take in one file after the other")
        entries = [entry_of(row, path) for row in rows]
        return cls(path, sorted(entries, key=START), str(names.pop()) if names else None, "status" in table.columns)

    @property
    def review_name(self) -> str | None:
        return self.export and self.export.partition("/")[0]

    @property
    def is_whole_export(self) -> bool:
        return bool(self.export) and not str(self.export).endswith((_ONLY_CONFIRMED, _PART))


def is_catalogue(path: Path) -> bool:
    """By its first bytes, however a spreadsheet has saved it. No file of measurements has these titles."""
    if not path.is_file():
        return False
    if path.suffix.lower() == ".xlsx":
        try:
            return {"boundary", "status"} <= set(read_rows(path).columns)
        except InputError:
            return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").lower()
    return bool(re.search(rb"\bboundary\W{1,4}direction\b|timeintervalstart.*\"boundary\"", head, re.DOTALL))


def entry_of(row: dict[str, Any], path: Path) -> Entry:
    status, sides = row.get("status") or "proposal", {r.name.lower(): r for r in Region if r not in BOUNDARIES}
    if status == NO_CROSSING:
        status, region = "added", sides.get((row.get("lies_in") or "").lower())
    else:
        region = Region[row["boundary"]] if row["boundary"] in Region.__members__ and row["direction"] else None
    if region is None:
        needs = f"a boundary and a direction; or the status {NO_CROSSING}, and IMF, MSh or MSp under lies_in"
        raise InputError(f"{path}: the row from {iso(row['start'])} needs {needs}")
    position = tuple(cell for title, cell in row.items() if re.fullmatch(r"[xyz]_\w+_km", title))
    viewed, decided_at = (row.get("reviewed_start"), row.get("reviewed_stop")), row.get("decided_at")
    return Entry.model_validate(
        {
            "start": row["start"],
            "stop": row["stop"],
            "region": region,
            "inbound": row["direction"] != "out",
            "flags": (GRAZE,) * (GRAZE in (row.get("flags") or "").lower()),
            "position": position if len(position) == 3 and None not in position else None,
            "status": status,
            "note": " ".join(str(row.get("note") or "").split()),
            "viewed": None if None in viewed else viewed,
            "decided_at": decided_at if isinstance(decided_at, int) else None,
            "decided_by": row.get("decided_by") and str(row["decided_by"]),
        }
    )


def take_in(review: OpenReview, file: EditedFile, as_written: Sequence[Entry] | None = None) -> int:
    """Make one decision of all that was changed in the file since it was written, or last taken in.

    `as_written` are its rows at first, if this review did not export it. Gives the number of entries changed.
    """
    with review.lock:
        name = file.export or str(zlib.crc32(str(list(map(_content, as_written or ()))).encode()))
        taken_in = f"{name} {printable(str(file.path.resolve()))}"
        base: Sequence[Entry] | None = review.file.exported(taken_in)
        if base is None and (exported := review.file.exported(name.removesuffix(_ONLY_CONFIRMED))) is not None:
            base = [e for e in exported if not name.endswith(_ONLY_CONFIRMED) or (e.is_confirmed and e.is_crossing)]
        base = as_written if base is None else base
        placed = [row for row in file.rows if row.position and review.track.position(row.middle)]
        if base is None and placed and not lie_on(placed, review.track):
            raise InputError(f"{file.path}: its positions are not on the track of these measurements")
        try:
            change = edits(review.lineup, file.rows, base, review.person)
        except InputError as error:
            raise InputError(f"{file.path}: {error}; nothing of it was taken in") from error
        if change.after:
            review.decide("import", change)
            review.file.remember_export(taken_in, file.rows)
        return len(change.after)


def edits(lineup: Lineup, rows: Sequence[Entry], base: Sequence[Entry] | None, person: str | None = None) -> Change:
    """What it means that the rows `base` have become `rows`.

    Without a `base` there is no telling what was deleted, and a row counts unless a later decision stands.
    """
    planet, reach = lineup.track.planet, _SAME_ROW * lineup.track.tick
    same = {_content(row) for row in rows} & {_content(row) for row in base or ()}
    edited = [row for row in rows if _content(row) not in same and (base is not None or not row.is_untouched)]
    pairs = paired([row for row in base or () if _content(row) not in same], edited, reach)
    present = lineup.entries
    by_id = {entry.id: entry for entry in present}
    # A row of another file, or a proposal that has since been made anew, is found by its time.
    lost = [row for old, new in pairs if (row := old or new) and row.id not in by_id and (old or base is None)]
    claimed = {old.id for old, _ in pairs if old}
    found = {id(row): entry for row, entry in paired(lost, [e for e in present if e.id not in claimed], reach)}
    before, after = [], []
    for old, new in pairs:
        entry = by_id.get(old.id if old else 0) or found.get(id(old or new))
        if new and base is None and entry and (entry.decided_at or 0) >= (new.decided_at or float("inf")) + 1:
            continue
        left = _edited(Editor(lineup, person), entry, old, new)
        if left and (not entry or _content(left[0]) != _content(entry)):
            before += [entry] if entry else []
            after += left
    for entries in (rows, after) if after else ():
        for a, b in pairwise(sorted((entry for entry in entries if entry.stands), key=START)):
            if a.stop > b.start:
                raise InputError(f"{b.title(planet)} overlaps {a.title(planet)}")
    change = Change(before, after)
    in_the_way = lineup.in_the_way(change)
    if decided := next((entry for entry in in_the_way if not entry.is_untouched), None):
        raise InputError(f"one of its rows overlaps {decided.title(planet)}, which was decided in the page")
    return Change([*change.before, *in_the_way], after)


def _edited(editor: Editor, entry: Entry | None, old: Entry | None, new: Entry | None) -> list[Entry]:
    """What becomes of an entry whose row was `old` and is `new`. Deleting a row rejects it, and editing confirms it."""
    if not new:
        return [editor.decided(entry, "rejected")] if entry and entry.stands else []
    margin = int(LEAST_MARGIN * editor.track.tick)
    editor = replace(editor, viewed=new.viewed or (new.start - margin, new.stop + margin))
    if old and entry and entry.decided_at:
        # What the file left alone stays as the page has since made it.
        names = ("start", "stop", "region", "inbound", "flags", "status", "note")
        untouched = [name for name, a, b in zip(names, _content(old), _content(new), strict=True) if a == b]
        new = new.changed(**{name: getattr(entry, name) for name in untouched})
    if entry and old and new.status == "proposal" and new.agrees_with(old):
        return editor.reset(entry.changed(note=new.note)) if entry.decided_at else [entry.changed(note=new.note)]
    return [_decided_as(editor, entry, new, by=None if old else new.decided_by)]


def _decided_as(editor: Editor, entry: Entry | None, row: Entry, by: str | None) -> Entry:
    entry = entry or Entry(start=row.start, stop=row.stop, region=row.region)
    placed = editor.placed(entry.changed(note=row.note), row.start, row.stop)
    retyped = editor.retyped(placed, row.region, row.inbound, row.graze)
    decided = editor.decided(retyped, row.status if row.status in ("unsure", "rejected") else None)
    return decided.changed(decided_by=by or decided.decided_by)


def _content(row: Entry) -> tuple[object, ...]:
    """All that a person can say in a row."""
    return row.start, row.stop, row.region, row.inbound, row.graze, row.is_confirmed or row.status, row.note
