"""What `report` is asked about, and how that stands now: a catalogue after review and edits, or any other result."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from freddie_core import registry
from freddie_core.catalogue import Catalogue
from freddie_core.errors import InputError
from freddie_core.evaluation.result import WORST_REGIONS, EvaluationResult
from freddie_core.experiments.active.result import ActiveLearningResult
from freddie_core.experiments.results import SelectionResult
from freddie_core.experiments.search.result import SearchResult
from freddie_core.experiments.training_result import TrainingResult
from freddie_core.io.catalogues import read_catalogue, read_catalogues
from freddie_core.model.prediction import Origin, Prediction
from freddie_core.outputs import resolved
from freddie_core.read_options import ReadOptions
from freddie_core.recording import Recording
from freddie_core.reporting.findings import Finding, findings, made_from, passed_on
from freddie_core.reporting.page import Page, Section, measured, note
from freddie_core.result import FIGURE_ENDINGS, Result, simulated
from freddie_core.reviewing.decisions import FILE, StoredReview, review_of, stored_reviews
from freddie_core.reviewing.entries import Entry, crossing_of, paired, proposals_in
from freddie_core.reviewing.exchange import EditedFile, is_catalogue
from freddie_core.reviewing.track import Track
from freddie_core.run import Run, past_runs, read_state

log = logging.getLogger(__name__)
_SAME_ROW = 3_600  # ticks; the most by which an edit is taken to have moved a row
_INPUTS_NAMED = 6
_RESULTS: dict[str, type[Result]] = {
    "evaluate": EvaluationResult,
    "train": TrainingResult,
    "search": SearchResult,
    "features": SelectionResult,
    "al": ActiveLearningResult,
}


@dataclass(frozen=True, kw_only=True)
class Crossings:
    """A prediction, a review or a list."""

    planet: str | None
    listed: Catalogue = Catalogue([])  # noqa: RUF009, since it is frozen
    origin: Origin | None = None
    review: StoredReview | None = None
    file: Path | None = None
    """Where it was written, and may have been edited."""
    folder: Path | None = None

    @classmethod
    def of_prediction(cls, prediction: Prediction) -> Self:
        folder, file = prediction.folder or prediction.save_run().folder, next(iter(prediction.outputs), None)
        # A later prediction may have taken the file's name.
        writer = run_that_wrote(file) if file and is_catalogue(file) else None
        own = file if writer and writer.folder == folder else None
        planet = prediction.catalogue.planet
        return cls(
            planet=planet.name if planet else None,
            listed=prediction.catalogue,
            origin=prediction.origin,
            file=own,
            folder=folder,
        )

    @classmethod
    def of_review(cls, review: StoredReview, file: Path | None = None) -> Self:
        for path in review.facts.plugin_files:
            registry.load_file(path)
        folder = None if file else review.folder
        return cls(planet=review.facts.planet, origin=review.facts.origin, review=review, file=file, folder=folder)

    def measurements(self) -> tuple[list[Any], ReadOptions]:
        """Those that it was made from, or none."""
        gone = [path for path in self.origin.paths if not path.exists()] if self.origin else []
        if self.origin and not gone and self.origin.table_count == len(self.origin.tables):
            return [*self.origin.paths, *self.origin.tables], self.origin.options
        cause = f"{gone[0]} is gone" if gone else "the measurements are not known"
        log.warning("%s, so the page shows no field; give them after the run or file", cause)
        return [], ReadOptions()

    def page(self, recording: Recording | None, inputs: Sequence[str]) -> Page:
        planet = recording.planet if recording else registry.planets.get(self.planet)
        inputs = inputs or [path.name for path in (self.origin.paths if self.origin else ())]
        title = Path(self.listed.name).name or "Crossings" + f" in {_briefly(inputs, 1)}" * bool(inputs)
        facts = {"Measurements": _briefly(inputs, _INPUTS_NAMED), **(measured(recording) if recording else {})}
        facts["Decoder"] = (self.origin and self.origin.decoder) or ""
        page = Page(title, planet, facts, entries=entries_of(self.listed.at(planet)), recording=recording)
        assert page.entries is not None

        file = self.file
        if review := self.review or self._review_of(recording):
            decided = review.entries_on(Track(recording)) if recording else review.entries
            page.entries = _as_reviewed(page.entries, self.listed.model_version, review, decided)
            page.lists = read_catalogues([path for path in review.facts.labels if path.exists()], planet)
            file = (self.review and self.file) or _later_export(review)
        if file:
            page.entries, page.notes = _as_in_file(page.entries, file, planet.tick)

        standing = Catalogue([crossing_of(entry) for entry in page.entries if entry.stands and entry.is_crossing])
        stale = note("This was made from another state of the catalogue than the one that this page shows.")
        for found, holds in made_from(standing, _edges(page.entries)):
            page.sections.append(Section(found.title, stale * (not holds) + found.html))
        return page

    def _review_of(self, recording: Recording | None) -> StoredReview | None:
        """That of a prediction's measurements, if anything has been decided in it."""
        if not self.folder:
            return None
        paths = self.origin and self.origin.paths
        of_same_files = (one for one in stored_reviews() if one.facts.origin and one.facts.origin.paths == paths)
        review = review_of(Track(recording)) if recording else next(of_same_files, None)
        return review if review and not all(entry.is_untouched for entry in review.entries) else None


Subject = Crossings | Finding | Result


def subject_of(named: Result | Path | None, options: ReadOptions) -> Subject:
    if named is None:
        return _latest()
    if isinstance(named, Prediction):
        return Crossings.of_prediction(named)
    if isinstance(named, Result):
        decisions = getattr(named, "decisions", None)
        return Crossings.of_review(StoredReview.read(decisions.parent)) if decisions else named
    if not named.exists() or (named / "run.json").is_file():
        return _of_run(Run.open(named))
    if found := next((finding for finding in reversed(findings()) if finding.is_in(named)), None):
        return found
    exported_by = None
    with suppress(InputError):  # read as a list, it gets a better message
        exported_by = EditedFile.read(named).review_name if is_catalogue(named) else None
    for review in stored_reviews():
        if review.folder.name == exported_by:
            return Crossings.of_review(review, named)
        if resolved(named) in (resolved(review.folder), resolved(review.folder / FILE)):
            return Crossings.of_review(review)
    if run := run_that_wrote(named):
        return _of_run(run)
    if named.suffix.lower() in (*FIGURE_ENDINGS, ".tex", ".json", ".html"):
        raise InputError(f"{named}: nothing in this workspace wrote that file; give the list or run that it came from")
    listed = read_catalogue(named, registry.planets[options.planet] if options.planet else None, options.date_order)
    return Crossings(planet=listed.planet.name if listed.planet else None, listed=listed)


def run_that_wrote(path: Path) -> Run | None:
    """The latest whose result names that file, or is the JSON in it."""
    name, printed = str(resolved(path)), None
    with suppress(ValueError, OSError, AttributeError):
        printed = json.loads(path.read_bytes()).get("folder") if path.suffix.lower() == ".json" else None
    for run in _runs_with_results():
        with suppress(InputError):
            values = [*run.result().values(), run.request.arguments.get("out")]
            if printed == str(run.folder) or any(name in (v if isinstance(v, list) else [v]) for v in values):
                return run
    return None


def _runs_with_results() -> list[Run]:
    return [run for run in reversed(past_runs()) if run.state in ("finished", "waiting")]


def _latest() -> Subject:
    """A fit or a comparison leads to the catalogue that it was made from, if the workspace has that."""
    work: list[tuple[float, Run | StoredReview | Finding]] = [(finding.made, finding) for finding in findings()]
    work += [((run.folder / "run.json").stat().st_mtime, run) for run in _runs_with_results()]
    work += [((review.folder / FILE).stat().st_mtime, review) for review in stored_reviews()]
    damage, finding = [], None
    for _, one in sorted(work, key=lambda pair: -pair[0]):
        if isinstance(one, Finding):
            finding = finding or one
            continue
        try:
            subject = _of_run(one) if isinstance(one, Run) else Crossings.of_review(one)
        except InputError as error:
            damage.append(error)
            continue
        if finding:
            if not isinstance(subject, Crossings):
                continue
            edges = _edges(subject.review.entries if subject.review else entries_of(subject.listed))
            if not any(listed.is_among(edges) for listed in finding.lists):
                continue
        for passed_over in damage:
            log.warning("skipped %s", passed_over)
        return subject
    if finding:
        return finding
    raise damage[0] if damage else InputError("no run has a result yet")


def _of_run(run: Run) -> Subject:
    if run.request.command == "predict":
        return Crossings.of_prediction(Prediction.of_run(run))
    if run.request.command not in _RESULTS:
        raise InputError(f"{run.folder}: a run of {run.request.command!r} has no report")
    return read_state(_RESULTS[run.request.command], run.folder / "result.json", folder=run.folder)


def page_of_result(result: Finding | Result) -> Page:
    if isinstance(result, Finding):
        return Page(result.title, sections=[Section("Result", result.html)])
    planet, folder = getattr(result, "planet", None), getattr(result, "folder", None)
    page = Page(
        type(result).__name__, planet and registry.planets[planet], sections=[Section("Result", passed_on(result))]
    )
    if not folder:
        return page
    run = Run.open(folder)
    page.title = f"freddie {run.request.command}{simulated(getattr(result, 'simulated', False))}: {folder.name}"
    if not run.request.store:
        return page
    try:
        store = run.open_store()
    except InputError:  # it has been replaced or deleted since
        return page
    recording, splits = store.recording(), Counter(orbit.split for orbit in store.orbits)
    page.planet, page.facts = (
        store.planet,
        {
            "Store": f"{store.path.name}; orbits: {', '.join(f'{count:,} {split}' for split, count in splits.items())}",
            "Labels": "simulated" if store.contents.simulated else ", ".join(store.contents.labelled_by),
            **measured(recording),
        },
    )
    if (folder / WORST_REGIONS).is_file():
        predicted, tick = read_catalogue(folder / WORST_REGIONS, store.planet), store.planet.tick
        recording.orbit_files = {
            (start, stop): source
            for (start, stop), source in recording.orbit_files.items()
            if any(start * tick < last and first < stop * tick for first, last in predicted.coverage)
        }
        page.entries, page.recording = entries_of(predicted), recording
        page.lists = [replace(store.catalogue(), name="", format="labels")]
        page.facts["Shown"] = f"what was predicted for the {len(recording.orbit_files)} orbits of lowest macro F1"
    return page


def entries_of(catalogue: Catalogue) -> list[Entry]:
    rows = zip(proposals_in(catalogue), catalogue.crossings, strict=True)
    return [Entry.of(proposal, status=crossing.status or "proposal") for proposal, crossing in rows]


def _edges(entries: Sequence[Entry]) -> set[tuple[int, int]]:
    """All that they have had."""
    return {(claim.start, claim.stop) for entry in entries for claim in (entry, entry.proposed, entry.first) if claim}


def _as_reviewed(
    predicted: Sequence[Entry], model_version: str | None, review: StoredReview, entries: Sequence[Entry]
) -> list[Entry]:
    """The review's `entries`, and the predicted ones where it has none. Another model's proposals give way."""
    same_model = not model_version or review.facts.base_model in (None, model_version)
    kept = [entry for entry in entries if same_model or not entry.is_untouched]
    searched = review.facts.searched if same_model else []
    pairs = paired(predicted, [claim for entry in kept for claim in (entry, entry.proposed) if claim], reach=0)
    alone = [own for own, partner in pairs if own and not partner]
    return [*kept, *(own for own in alone if not any(own.overlaps(*span) for span in searched))]


def _later_export(review: StoredReview) -> Path | None:
    """Its export, unless decisions were made since, or another file has taken the name."""
    path = review.facts.out
    is_later = path and path.is_file() and path.stat().st_mtime >= (review.folder / FILE).stat().st_mtime
    return path if path and is_later and review.folder.name.encode() in path.read_bytes() else None


def _as_in_file(entries: Sequence[Entry], path: Path, tick: float) -> tuple[list[Entry], list[str]]:
    """The entries as a file of them has them now, and a note if that differs."""
    try:
        file = EditedFile.read(path)
    except InputError as error:
        log.warning("the catalogue has been changed, and is shown as predicted or reviewed: %s", error)
        return list(entries), [f"{path.name} has been changed, and cannot be read. The page shows what it held."]
    shown, changes = [], dict.fromkeys(("corrected", "added", "deleted"), 0)
    for entry, row in paired([entry for entry in entries if entry.status != "withdrawn"], file.rows, _SAME_ROW * tick):
        if entry and row and entry.agrees_with(row):
            shown.append(entry.changed(status=row.status, note=row.note) if file.has_statuses else entry)
        elif row:
            change = "corrected" if entry else "added"
            status = row.status if row.status in ("rejected", "unsure") else change
            shown.append(row.changed(status=status, proposed=entry and entry.proposed))
            changes[change] += 1
        elif entry and entry.stands and entry.is_crossing and (file.is_whole_export or not file.export):
            shown.append(entry.changed(status="rejected"))
            changes["deleted"] += 1
    if not any(changes.values()):
        return shown, []
    counts = ", ".join(f"{count} {change}" for change, count in changes.items())
    log.warning(text := f"{path.name} has been changed, and is shown as it is now: {counts}.")
    return shown, [text]


def _briefly(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
