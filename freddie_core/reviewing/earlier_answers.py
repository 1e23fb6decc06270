"""The answers in a run of format 1 or 2, which asked in a folder for each question, as the entries of a review."""

import csv
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from freddie_core.catalogue import CUT_START, CUT_STOP, Catalogue, Span, Stay
from freddie_core.clock import iso
from freddie_core.experiments.active.parts import parts_at
from freddie_core.experiments.active.result import RoundRow
from freddie_core.experiments.active.rounds import Round
from freddie_core.io.catalogues import read_catalogue, read_rows
from freddie_core.planet import Planet
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, merge_spans
from freddie_core.reviewing.decisions import FILE, StoredReview
from freddie_core.reviewing.entries import Entry, paired, proposals_in
from freddie_core.reviewing.exchange import entry_of
from freddie_core.run import read_state
from freddie_core.store import Store


class EarlierAnswers(BaseModel):
    """`labelling.json`. Its times are ticks."""

    rounds: list[Round] = []
    regions: list[Stay] = []
    questions: int = 0
    asked: list[int] = []
    stops: dict[int, int] = {}
    agreement: dict[int, float | None] = {}
    moved: dict[int, float] = {}
    folder: Path

    @classmethod
    def of(cls, folder: Path) -> "EarlierAnswers | None":
        return read_state(cls, path, folder=folder) if (path := folder / "labelling.json").exists() else None

    def rows(self, planet: Planet) -> list[RoundRow]:
        return [
            past.row(self.folder, planet).model_copy(
                update={"proposals": self.agreement.get(past.number), "moved": self.moved.get(past.number)}
            )
            for past in self.rounds
        ]

    def handed_in(self, planet: Planet) -> list[Entry]:
        """From the labels, as a person may have corrected them. What a stretch's end had cut is made whole."""
        stays = [Stay(int(start * planet.tick), int(stop * planet.tick), r) for start, stop, r in sorted(self.regions)]
        if stays and (path := self.folder / "labels.csv").exists():
            stays = list(read_catalogue(path, planet).stays)
        labels, entries = Catalogue.of_stays(stays, planet), []
        crossings = [Entry.of(proposal, proposed=None, status="added") for proposal in proposals_in(labels)]
        whole = [e for number in range(1, self.questions) for e in self._decided_in_page(number) if e.is_confirmed]
        for crossing, decided in paired(crossings, whole, 0):
            if crossing and decided and decided.region == crossing.region and decided.is_crossing:
                start = decided.start if CUT_START in crossing.flags else crossing.start
                stop = decided.stop if CUT_STOP in crossing.flags else crossing.stop
                crossing = decided.changed(id=0, start=start, stop=stop)
            entries += [crossing] if crossing else []
        entries = list({(entry.start, entry.stop): entry for entry in entries}.values())
        quiet = [
            Entry(start=stay.start, stop=stay.stop, region=Region(stay.region), status="added")
            for stay in labels.stays
            if stay[:2] in labels.coverage and stay.region not in (*BOUNDARIES, UNKNOWN)
        ]
        return [*_vouching(entries, labels.coverage), *quiet]

    def waiting(self, store: Store) -> list[list[Entry]]:
        """What was decided on the open question: in its file, and then in its page."""
        tick = store.planet.tick
        asked = [(int(part.start * tick), int(part.stop * tick)) for part in parts_at(store, self.asked, self.stops)]
        answers = (self._decided_in_file(asked), self._decided_in_page(self.questions)) if asked else ()
        return [_vouching(entries, merge_spans(asked)) for entries in answers]

    def _decided_in_page(self, question: int) -> list[Entry]:
        folder = self.folder / f"question-{question}"
        entries = StoredReview.read(folder).entries if (folder / FILE).exists() else []
        return [e.changed(id=0) for e in entries if not e.is_untouched and (e.is_crossing or e.is_confirmed)]

    def _decided_in_file(self, asked: list[Span]) -> list[Entry]:
        """A row without times names the region in which all of its stretch lies, or skips it."""
        if not (path := self.folder / f"question-{self.questions}" / "crossings.csv").exists():
            return []
        lines = path.read_text("utf-8-sig", "replace").splitlines()
        cells = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
        header, *table = ([cell.strip() for cell in row] for row in cells if any(row))
        rows = [dict(zip(map(str.lower, header), row, strict=False)) for row in table]
        number = "orbit" if "orbit" in rows[0] else "stretch"
        skipped = {row[number] for row in rows if row["status"].lower() == "skip"}
        answers = []
        for row in (row for row in rows if row[number] not in skipped and row["status"].lower() != "proposal"):
            answer = {title: row[title] for title in ("start", "stop", "boundary", "direction", "status")}
            if not row["start"]:
                start, stop = map(iso, asked[int(row[number]) - 1])
                answer = {"start": start, "stop": stop, "boundary": "", "direction": "", "status": "no_crossing"}
            answers.append(answer | {"lies_in": "" if row["start"] else row["boundary"], "confidence": ""})
        typed = read_rows(pl.DataFrame(answers)).with_columns(pl.col(pl.Datetime).dt.epoch("s")) if answers else None
        return [] if typed is None else [entry_of(row, path) for row in typed.to_dicts()]


def _vouching(entries: list[Entry], spans: list[Span]) -> list[Entry]:
    """An answer spoke for all that was asked."""
    return [entry.changed(viewed=next((s for s in spans if entry.overlaps(*s)), None)) for entry in entries]
