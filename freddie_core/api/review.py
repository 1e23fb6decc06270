from __future__ import annotations

import logging
import os
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from freddie_core import registry, workspace
from freddie_core.api.arguments import (
    Device,
    Lists,
    Measurements,
    ModelName,
    PathLike,
    as_lists,
    as_many,
    as_model_name,
    as_path,
    is_frame,
)
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.contracts.progress import Progress
from freddie_core.errors import InputError
from freddie_core.io.reading import read_recording
from freddie_core.io.writing import VOTABLE_ENDINGS, check_ending
from freddie_core.model.model_file import ModelChoice
from freddie_core.model.prediction import Origin, Prediction, extent_of
from freddie_core.outputs import check_outputs
from freddie_core.read_options import ReadOptions
from freddie_core.result import Result
from freddie_core.reviewing.decisions import FILE, StoredReview, new_folder, review_of
from freddie_core.reviewing.entries import Entry, proposals_in
from freddie_core.reviewing.exchange import EditedFile, is_catalogue, take_in
from freddie_core.reviewing.open_review import OpenReview
from freddie_core.reviewing.served import Review, stop_reviews
from freddie_core.reviewing.track import Track
from freddie_core.run import Run, past_runs
from freddie_core.spelling import Flag, command, option

if TYPE_CHECKING:
    from freddie_core.reviewing.learning import Learner

log = logging.getLogger(__name__)


@api_call
def review(
    paths: Annotated[
        Measurements | None,
        Flag(
            "Measurements, a run, or a catalogue that you have edited. "
            "Default: the latest prediction, or the run that waits for a person.",
            repeated=True,
        ),
    ] = None,
    *,
    labels: Annotated[Lists | None, Flag("A list to show as a strip. May be repeated.", repeated=True)] = None,
    port: Annotated[int | None, Field(ge=0, le=65535), Flag("On this machine only. Default: a free one.")] = None,
    no_browser: Annotated[bool, Flag("Only print the address.")] = False,
    out: Annotated[
        PathLike | None,
        Flag("The catalogue, written at the end: .csv, or .xml for AMDA. Default: in the review's folder."),
    ] = None,
    passages: Annotated[PathLike | None, Flag("Also write the single passages at the end.")] = None,
    reviewer: Annotated[str | None, Flag("Who decides, for the record. Default: your login name.")] = None,
    model: ModelName = None,
    acquisition: Annotated[
        str | None, Flag("What orders the queue. Default: edge-width.", names_from="acquisitions")
    ] = None,
    steps: Annotated[int | None, Field(ge=1), Flag("For which the whole network may learn, in a pause.")] = None,
    options: ReadOptions,
    device: Device = None,
) -> Review:
    """Check and correct crossings in the browser. The model learns behind each decision.

    It returns once the page is served, in the background.
    `paths` are measurements, the result of `predict` or of `al(oracle="person")`, or a catalogue file whose edits are
    to be taken in. The result has the `url`, the `crossings` and `passages` as they stand, and `stop()`.
    """
    from freddie_core.reviewing.page_state import Setting, strips_of
    from freddie_core.reviewing.server import Server, listen
    from freddie_core.reviewing.session import Session

    subject, listed = _subject_of(as_many(paths), options), as_lists(labels)
    target, passage_file, name = as_path(out, "out"), as_path(passages, "passages"), as_model_name(model)
    check_ending(target, *VOTABLE_ENDINGS)
    check_ending(passage_file)
    inputs = [Path(one).absolute() for one in (*listed, *subject.measurements, name) if isinstance(one, str | Path)]
    check_outputs([target, passage_file], measurements=inputs, kind="review")
    if subject.answers and (name or acquisition or steps):
        flag = option("model" if name else "acquisition" if acquisition else "steps")
        raise InputError(f"{flag} does not go with a run of `{command('al')}`, which has its own")

    stop_reviews(port=port)
    with ExitStack() as resources, ExitStack() as measurements, progress_bars() as progress:
        listener, rounds = resources.enter_context(listen(port)), None
        if subject.answers:
            from freddie_core.reviewing.person import Rounds  # it needs MLflow

            stop_reviews(subject.answers.folder)
            rounds = Rounds.open(subject.answers, reviewer, resources, progress)
            learner = rounds.learner
        else:
            choices = _Choices(name, device, acquisition or "edge-width", steps, reviewer)
            learner = _open(subject, choices, resources, measurements, progress)
        opened, track = learner.review, learner.review.track
        strips = strips_of(listed, track, options.date_order)
        setting = Setting.of(subject.title, track, [*(rounds.strips() if rounds else []), *strips])
        target = target or subject.export or opened.folder / "reviewed.csv"
        edited = subject.edited or _edited_export(target, opened.folder, options.date_order)
        taken_in = take_in(opened, edited, subject.as_written) if edited else 0
        session = Session(learner, setting, target.absolute(), passage_file and passage_file.absolute(), rounds)
        opened.file.amend(labels=[one.absolute() for one in listed if isinstance(one, Path)], out=session.out)
        server = Server(session, listener)
        resources.callback(learner.halt)
        resources.callback(session.finish)
        resources.callback(server.stop)
        learner.start()
        if not no_browser:
            server.open_in_browser()
        served = Review(url=server.url, planet=track.planet.name, taken_in=taken_in)
        weakref.finalize(track, measurements.pop_all().close)  # the result's tables come from them
        return served.hold(session, inputs, resources.pop_all())


@dataclass(frozen=True)
class _Subject:
    """What the first argument stands for."""

    measurements: list[Any]
    options: ReadOptions
    origin: Origin | None = None
    """Of an earlier prediction or review of them."""
    prediction: Prediction | None = None
    answers: Run | None = None
    """A run of active learning with a person as the oracle."""
    folder: Path | None = None
    edited: EditedFile | None = None

    @classmethod
    def of_origin(cls, origin: Origin | None, where: Path | None, **others: Any) -> _Subject:
        if not origin or origin.table_count != len(origin.tables):
            raise InputError(f"{where}: does not say which files were read; give the measurements too")
        if missing := next((path for path in origin.paths if not path.exists()), None):
            raise InputError(f"{missing}: this was read, but it is gone; give the measurements where they are now")
        return cls([*origin.paths, *origin.tables], origin.options, origin, **others)

    @property
    def title(self) -> str:
        if self.answers:
            return self.answers.folder.name
        names = ["a DataFrame" if is_frame(one) else one.name or str(one) for one in self.measurements]
        return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)

    @property
    def as_written(self) -> list[Entry] | None:
        """The rows of an edited file that `predict` wrote."""
        if not (self.prediction and self.edited) or self.edited.export:
            return None
        return [Entry.of(proposal) for proposal in proposals_in(self.prediction.catalogue)]

    @property
    def export(self) -> Path | None:
        """An edited export of the whole review is brought up to date at the end."""
        return self.edited.path if self.edited and self.edited.is_whole_export else None


def _subject_of(given: list[Any], options: ReadOptions) -> _Subject:
    given = [
        as_path(one) if isinstance(one, str | os.PathLike) and not isinstance(one, Result) else one for one in given
    ]
    catalogues = [one for one in given if isinstance(one, Path) and is_catalogue(one)]
    others = [one for one in given if not any(one is path for path in catalogues)]
    if len(catalogues) > 1:
        raise InputError(f"give one edited catalogue at a time; {option('labels')} shows others beside it")
    edited = EditedFile.read(catalogues[0], options.date_order) if catalogues else None
    if not others:
        subject = _of_catalogue(edited, options) if edited else _of_run(_latest_run(), options)
    elif len(others) == 1 and isinstance(prediction := others[0], Prediction):
        subject = _Subject.of_origin(prediction.origin, prediction.folder, prediction=prediction)
    elif len(others) == 1 and (run := _run_named(others[0])):
        subject = _of_run(run, options)
    elif edited and not edited.has_statuses:
        subject = _of_run(_run_that_wrote(edited.path), options, others)
    else:
        return _Subject(others, options, edited=edited)
    is_as_then = not others or subject.measurements is not others
    if is_as_then and (ignored := options.model_dump(exclude_defaults=True, exclude={"date_order"})):
        raise InputError(f"{option(next(iter(ignored)))} goes with measurements; a run is read as it was then")
    if not edited and subject.prediction and subject.prediction.folder:
        written = (subject.prediction.folder / "result.json").stat().st_mtime
        for path in (p for p in subject.prediction.outputs[:1] if p.exists() and p.stat().st_mtime > written):
            log.warning("%s has changed since; to take its edits in, run: %s", path, command("review", path))
    return replace(subject, edited=edited)


def _edited_export(path: Path, folder: Path, date_order: str | None) -> EditedFile | None:
    """The file that is to be written at the end, if this review wrote it before."""
    if path.is_file() and folder.name.encode() in path.read_bytes():
        return EditedFile.read(path, date_order)
    return None


def _run_named(one: Any) -> Run | None:
    path = getattr(one, "folder", None) if isinstance(one, Result) else one
    if (
        isinstance(path, Path)
        and ((path if path.exists() else workspace.home() / "runs" / path) / "run.json").is_file()
    ):
        return Run.open(path)
    return None


def _is_answered_by_a_person(run: Run) -> bool:
    return run.request.command == "al" and run.request.arguments.get("oracle") == "person"


def _latest_run() -> Run:
    runs = [
        run for run in past_runs() if (run.request.command, run.state) in (("predict", "finished"), ("al", "waiting"))
    ]
    if not runs:
        raise InputError(f"give the measurements to review, or run `{command('predict')}` first")
    return max(runs, key=lambda run: (run.folder / "run.json").stat().st_mtime_ns)


def _run_that_wrote(path: Path) -> Run:
    for run in reversed(past_runs()):
        with suppress(InputError):
            if run.request.command == "predict" and str(path.resolve()) in run.result().get("outputs", ()):
                return run
    raise InputError(
        f"{path}: no prediction or review in this workspace wrote it. If it has a column status, give its "
        f"measurements too; {option('labels')} shows any other list beside them"
    )


def _of_run(run: Run, options: ReadOptions, measurements: list[Any] | None = None) -> _Subject:
    if not _is_answered_by_a_person(run) and (run.request.command, run.state) != ("predict", "finished"):
        raise InputError(f"{run.folder}: neither a prediction, nor a run that a person answers")
    for path in run.request.plugin_files:
        registry.load_file(path)
    if run.request.command == "al":
        return _Subject([], options, answers=run)
    prediction = Prediction.of_run(run)
    if measurements:
        return _Subject(measurements, options, prediction=prediction)
    return _Subject.of_origin(prediction.origin, run.folder, prediction=prediction)


def _of_catalogue(edited: EditedFile, options: ReadOptions) -> _Subject:
    name = Path(edited.review_name or "").name
    if name and (run := _run_named(workspace.home() / "runs" / name)):
        return _of_run(run, options)
    if not name or not ((folder := workspace.home() / "reviews" / name) / FILE).is_file():
        return _of_run(_run_that_wrote(edited.path), options)
    facts = StoredReview.read(folder).facts
    for path in facts.plugin_files:
        registry.load_file(path)
    return _Subject.of_origin(facts.origin, edited.path, folder=folder)


@dataclass(frozen=True)
class _Choices:
    model: str | None
    device: str | None
    acquisition: str
    steps: int | None
    person: str | None


def _open(
    subject: _Subject, choices: _Choices, resources: ExitStack, measurements: ExitStack, progress: Progress
) -> Learner:
    from freddie_core.reviewing.learning import MODEL_FILE, Learner

    earlier, options = subject.origin, subject.options
    choice = ModelChoice(choices.model or (str(earlier.model) if earlier else None), options.planet, choices.device)
    # Not the temporary folder, which may be in memory: a mission's scratch data stays for as long as the review.
    workspace.home().mkdir(parents=True, exist_ok=True)
    reading = read_recording(subject.measurements, options, progress, workspace.home(), fit_tick=True)
    recording = measurements.enter_context(reading)
    track, planet = Track(recording), recording.planet
    folder = subject.folder or (stored.folder if (stored := review_of(track)) else new_folder())
    stop_reviews(folder)
    if choice.path(planet).resolve() == (folder / MODEL_FILE).resolve() and (
        first := StoredReview.read(folder).facts.origin
    ):
        # It has seen these decisions, so they could no longer tell whether learning helps.
        choice = ModelChoice(str(first.model), planet.name, choices.device)
    opened = OpenReview(folder, track, given := choice.load(planet), choices.person)
    resources.callback(opened.close)
    tables = tuple(filter(is_frame, subject.measurements))
    origin = Origin(
        paths=[one.absolute() for one in subject.measurements if not is_frame(one)],
        options=options.for_planet(planet.name),
        model=choice.path(planet).absolute(),
        decoder=earlier.decoder if earlier else None,
        extent=extent_of(recording),
        table_count=len(tables),
    )
    predicted = subject.prediction.catalogue if subject.prediction else None
    still_holds = predicted and earlier and earlier.extent == origin.extent and predicted.model_version == given.version
    learner = Learner(opened, choices.acquisition, decoder=origin.decoder, steps=choices.steps)
    learner.begin(predicted if still_holds else None, progress)
    opened.file.amend(origin=origin, plugin_files=tuple(registry.loaded_files))
    if count := sum(not opened.file.entries[number].is_untouched for number in opened.outside):
        log.warning("%d decisions lie outside these measurements; they are kept, but not shown or exported", count)
    return learner
