"""MLflow mirrors a run: its request, progress and result. Only the driver writes, so workers need no database."""

import json
import logging
import math
import platform
import re
import shutil
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import polars as pl
import tomli_w
from pydantic import BaseModel

from freddie_core import __version__, registry, workspace
from freddie_core.catalogue import Catalogue
from freddie_core.contracts.series import CADENCE, MEASURED, SPREAD
from freddie_core.errors import InputError, first_line
from freddie_core.experiments.mlflow_store import Client, guarded_mlflow, users_server
from freddie_core.experiments.processes import is_full_disk
from freddie_core.experiments.results import ModelResult, RunResult
from freddie_core.figures import save_figure
from freddie_core.io.writing import crossing_table
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import ARGUMENTS, RECORDED, Layer, TrainingSettings, with_features
from freddie_core.run import VERSION, Document, Request, Run, read_state, write_state
from freddie_core.store import Store

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R", bound=RunResult)

MODEL_FILE, PLUGIN_FILES = "model.safetensors", "plugins"
_MODEL, _UNSENT = "model", "mlflow-unsent"
_LOADER = "freddie_core.api.pyfunc"  # stored models name it, so it can never move
_TIME_COLUMNS = ("time", "DATE", "date")
_OF_ONE_CALL = {"config", "out", "address", "storage", "gpus_per_trial"}
_LONGEST_TAG = 5_000
_LEAST_PAUSE = 30  # seconds between attempts to reach a server
_PAUSE_FACTOR = 20  # times as long as an attempt took, since a silent server holds each up for minutes


def run_to_result(run: Run, kind: type[R], work: Callable[[Run, Store, "Tracker"], R]) -> R:
    """Does the `work` on the data that the run began with, unless the run has finished and its result is at hand."""
    if run.state == "finished":
        result = read_state(kind, run.folder / "result.json", folder=run.folder)
        if unsent_files(run):
            with guarded_mlflow() as mlflow:
                (outbox := _Outbox(Client(mlflow, run.folder, run.request.command), run)).send_at_last()
            _finish(run, result, outbox)
        return result
    with run.working():
        store = run.open_store()
        with tracked(run, store) as tracker:
            result = work(run, store, tracker)
            result.planet = store.planet.name
            tracker.record_result(result)
        _finish(run, result, tracker.outbox)
    return result


def _finish(run: Run, result: RunResult, outbox: "_Outbox") -> None:
    if isinstance(result, ModelResult):
        result.mlflow_model = outbox.model_uri()
    run.finish(result.to_dict(), "waiting" if result.waits_for_labels else "finished")


def record_scores(
    run: Run, store: Store, arguments: Document, scores: Mapping[str, Mapping[str, object]], summary: str
) -> None:
    """For a command that trains nothing. `scores` are by model; several models get a nested run each."""
    given = json.loads(json.dumps(arguments, default=str))
    data = {"store": store.path.absolute(), "fingerprint": store.fingerprint}
    run.request = run.request.model_copy(update={"arguments": given, **data})
    with tracked(run, store) as tracker:
        for name, own in scores.items():
            nested = tracker.start(name, {**given, "model": name}) if len(scores) > 1 else tracker.root
            tracker.scores(nested, own)
        tracker.summarise(summary)


@contextmanager
def tracked(run: Run, store: Store) -> Iterator["Tracker"]:
    """No run is left marked as running, however the block ends."""
    with guarded_mlflow() as mlflow:
        tracker = Tracker(Client(mlflow, run.folder, run.request.command), run, store)
        status = "FAILED"
        try:
            tracker.start_root()
            yield tracker
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            tracker.finish_all(status)


class Tracker:
    """A command's own MLflow run, the `root`, and those that nest under it. Each is known by its name."""

    def __init__(self, client: Client, run: Run, store: Store) -> None:
        self._client, self._run, self._store = client, run, store
        self.outbox, self.root = _Outbox(client, run), _root_name(run.request)
        self._provenance = _Provenance(run.request, store)
        self._open: list[str] = []
        closed = {entry["run"]: entry["status"] for entry in self.outbox.waiting.values() if "status" in entry}
        self._finished = {name for name, status in (client.earlier | closed).items() if status == "FINISHED"}
        self._finished.discard(self.root)

    def start_root(self) -> None:
        """With all that a rerun needs, but for the measurements."""
        self._begin(self.root, self._provenance.settings(), None, None)
        self.attach_text(self.root, "data.json", self._store.contents.model_dump_json())
        for number, path in enumerate(self._run.request.plugin_files):
            self.attach(self.root, path, f"plugins/{number}")
        if path_of_start := self._provenance.start_model:
            self.attach(self.root, path_of_start, "from")

    def is_finished(self, name: str) -> bool:
        return name in self._finished

    def start(
        self,
        name: str,
        settings: Mapping[str, object],
        parent: str | None = None,
        training: TrainingSettings | None = None,
    ) -> str:
        """Opens the run unless it is open or finished. With `training` its file is for `train`, else the root's."""
        if name not in self._open and name not in self._finished:
            self._begin(name, settings, parent or self.root, training)
        return name

    def _begin(
        self, name: str, settings: Mapping[str, object], parent: str | None, training: TrainingSettings | None
    ) -> None:
        store, contents, request = self._store, self._store.contents, self._run.request
        facts = {"data": store.fingerprint, "dataset": contents.dataset, "simulated": contents.simulated}
        data = {"name": contents.dataset, "digest": store.fingerprint, "source": str(request.store)}
        orbits = {"orbits": Counter(orbit.split for orbit in store.orbits)}
        stamp = self._run.folder.name.removeprefix(f"{request.command}-")
        title = f"{name} {stamp}" + " (simulated)" * contents.simulated
        parameters, tags = _parameters({**settings, **facts}), self._provenance.tags
        self._open.append(name)
        self.outbox.post(self._client.opening, run=name, title=title, parent=parent, time=time.time())
        self.outbox.post(self._client.facts, run=name, parameters=parameters, tags=tags, data=data | orbits)
        self.attach_text(name, "settings.toml", self._provenance.settings_file(training))

    def scores(self, run: str, scores: Mapping[str, object], step: int = 0, when: float | None = None) -> None:
        """MLflow keeps one row for scores that are given again with the same `when`."""
        numbers = {_key(k): float(v) for k, v in scores.items() if isinstance(v, int | float) and math.isfinite(v)}
        self.outbox.post(self._client.scores, run=run, scores=numbers, step=step, time=when or time.time())

    def attach(self, run: str, path: Path, into: str = "") -> None:
        if (path := path.absolute()).is_relative_to(self._run.folder):
            path = path.relative_to(self._run.folder)
        self.outbox.post(self._client.upload, run=run, path=str(path), into=into)

    def attach_text(self, run: str, name: str, text: str) -> None:
        self.outbox.post(self._client.text, run=run, name=name, text=text)

    def tag(self, run: str, **tags: object) -> None:
        if given := {key: str(value)[:_LONGEST_TAG] for key, value in tags.items() if value}:
            self.outbox.post(self._client.tags, run=run, tags=given)

    def summarise(self, summary: str) -> None:
        """MLflow's pages show the note as the run's description, in Markdown, where indented text stays as it is."""
        self.attach_text(self.root, "summary.txt", summary)
        self.tag(self.root, **{"mlflow.note.content": re.sub(r"(?m)^", "    ", summary)})

    def record_result(self, result: RunResult) -> None:
        self.scores(self.root, result.metrics())
        self.summarise(result.text())
        for title, figure in result.figures("two-column").items():
            name = "-".join(re.findall(r"\w+", title.lower()))
            self.attach(self.root, save_figure(figure, self._run.folder / "plots" / f"{name}.png"))
        if isinstance(result, ModelResult):
            try:
                _save_pyfunc(Path(result), self._run.folder / _MODEL)
            except Exception as error:
                log.warning("MLflow cannot package the model (%s)", first_line(error))
            else:
                self.attach(self.root, self._run.folder / _MODEL)

    def finish(self, run: str, status: str = "FINISHED", **tags: object) -> None:
        self.tag(run, **tags)
        self.outbox.post(self._client.closing, run=run, status=status, time=time.time())
        self._open = [name for name in self._open if name != run]
        self._finished.add(run)

    def finish_all(self, status: str) -> None:
        for run in reversed(self._open):
            self.finish(run, status)
        self.outbox.send_at_last()


def _root_name(request: Request) -> str:
    return request.settings["training"]["arch"] if request.command == "train" else request.command


def _key(name: str) -> str:
    """MLflow refuses most signs in the name of a metric or a parameter."""
    return re.sub(r"[^\w./-]", "_", name)


def _parameters(settings: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """A table's entries also stand alone, like `options.width`, so that MLflow can filter and plot by them."""
    parameters = {}
    for name, value in settings.items():
        key = prefix + re.sub(r"[^\w-]", "_", name)
        if not (prefix and isinstance(value, Mapping)):
            parameters[key] = str(value)
        if isinstance(value, Mapping):
            parameters |= _parameters(value, f"{key}.")
    return parameters


class _Provenance:
    """What it takes to do a run again: its settings as a file, its command, and the versions that it ran with."""

    def __init__(self, request: Request, store: Store) -> None:
        self._request, self._store = request, store
        # Active learning keeps settings for each learner, and counts seeds up from the first.
        first = request.settings.get("learners", [request.settings])[0]
        self._training: Layer = first.get("training", {})
        if request.command in ("train", "al"):  # the others leave some settings to their trials
            self._training = self._resolved(TrainingSettings.model_validate(self._training))
        self.start_model = Path(first["start_from"]) if first.get("start_from") else None
        if request.command == "train" and self.start_model and not first.get("self_training"):
            # Adapting chooses for itself all that it is not told.
            self._training = {k: v for k, v in self._training.items() if k in ("arch", *first.get("asked_for", ()))}
        self.tags = {
            "freddie.command": request.command_line[:_LONGEST_TAG],
            "version.freddie": __version__,
            "version.plugins": ", ".join(registry.packages()),
            "version.python": platform.python_version(),
            **{f"version.{name}": version(name) for name in ("torch", "numpy")},
        }

    def settings(self) -> Mapping[str, object]:
        """Of the whole command."""
        return {**self._training, **self._arguments()}

    def settings_file(self, trial: TrainingSettings | None = None) -> str:
        """For the `config` of the command, which then needs no other argument; or of `train`, to repeat a `trial`."""
        data = {"data": str(self._request.store)}
        training = self._resolved(trial) if trial else self._training
        arguments = {"train": data} if trial else {self._request.command: self._arguments() | data}
        recorded = {"data": self._store.fingerprint}
        return tomli_w.dumps(_without_none({**training, ARGUMENTS: arguments, RECORDED: recorded}))

    def _arguments(self) -> dict[str, Any]:
        left_out = {*_OF_ONE_CALL, *self._training}
        arguments = {name: value for name, value in self._request.arguments.items() if name not in left_out}
        # A file's name may be relative to where the command ran.
        if self.start_model and arguments.get("from") not in (None, *registry.models.names()):
            arguments["from"] = str(self.start_model)
        return arguments

    def _resolved(self, training: TrainingSettings) -> Layer:
        return with_features(training, self._store.contents.channels).model_dump(mode="json")


def _without_none(table: Mapping[str, Any]) -> dict[str, Any]:
    return {k: _without_none(v) if isinstance(v, Mapping) else v for k, v in table.items() if v is not None}


class _Unsent(BaseModel):
    version: int = VERSION
    entry: Document
    """The arguments of the client's method that its `kind` names."""


def unsent_files(run: Run) -> list[Path]:
    return sorted((run.folder / _UNSENT).glob("*.json"))


class _Outbox:
    """What MLflow does not take waits in the run's folder, so that it costs neither the training nor the record.

    While the server is away, entries keep their order. One that a working server refuses holds up no other.
    """

    def __init__(self, client: Client, run: Run) -> None:
        self._client, self._run = client, run
        self.waiting = {path: read_state(_Unsent, path).entry for path in unsent_files(run)}
        self._server_away = self._noted = False
        self._next_attempt = 0.0

    def post(self, method: Callable[P, None], *_: P.args, **arguments: P.kwargs) -> None:
        entry = {"kind": method.__name__, **arguments}
        if self.waiting and time.monotonic() >= self._next_attempt:
            self._send_waiting()
        if self._server_away or not self._sent(entry):
            number = int(next(reversed(self.waiting)).stem) + 1 if self.waiting else 0
            write_state(_Unsent(entry=entry), path := self._run.folder / _UNSENT / f"{number:08}.json")
            self.waiting[path] = entry

    def send_at_last(self) -> None:
        self._send_waiting()
        if self.waiting:
            again = f"; to send them, run: {self._run.resume_command}" if self._run.request.settings else ""
            log.warning("MLflow lacks %d records%s", len(self.waiting), again)

    def model_uri(self) -> str | None:
        """None unless MLflow has the model."""
        packaged = (self._run.folder / _MODEL / "MLmodel").exists()
        waits = any(entry.get("path") == _MODEL for entry in self.waiting.values())
        return self._client.artifact_uri(_root_name(self._run.request), _MODEL) if packaged and not waits else None

    def _send_waiting(self) -> None:
        began, self._server_away = time.monotonic(), False
        for path, entry in list(self.waiting.items()):
            if self._sent(entry):
                del self.waiting[path]
                path.unlink(missing_ok=True)
            elif self._server_away:
                break
        self._pause(began)

    def _sent(self, entry: Document) -> bool:
        began = time.monotonic()
        try:
            getattr(self._client, entry["kind"])(**{name: value for name, value in entry.items() if name != "kind"})
        except Exception as error:
            if is_full_disk(error) and not users_server():
                raise InputError(f"{workspace.home()}: MLflow cannot record there (the disk is full)") from error
            self._server_away = not self._client.answers()
            self._pause(began)
            if not self._noted:
                self._noted = True
                what = "stopped recording" if self._server_away else "refused a record"
                log.warning("MLflow %s (%s); the work goes on, and it is tried again", what, first_line(error))
            return False
        return True

    def _pause(self, began: float) -> None:
        now = time.monotonic()
        self._next_attempt = now + max(_LEAST_PAUSE, _PAUSE_FACTOR * (now - began))


def _save_pyfunc(model_file: Path, folder: Path) -> None:
    """It turns measurements into a catalogue, and holds no pickle: only the model and its single-file plugins."""
    import mlflow.pyfunc

    model = load_model(model_file)
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        (plugins := Path(scratch, "freddie", PLUGIN_FILES)).mkdir(parents=True)
        shutil.copyfile(model_file, plugins.parent / MODEL_FILE)
        for number, path in enumerate(registry.loaded_files):
            if f"file {path.name}" in model.card.packages:
                (plugins / str(number)).mkdir()
                shutil.copyfile(path, plugins / str(number) / path.name)
        names = [package.split()[0] for package in model.card.packages if not package.startswith("file ")]
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=_LOADER,
            data_path=str(plugins.parent),
            signature=_signature(model),
            pip_requirements=list(map(_requirement, dict.fromkeys(["freddie", *names]))),
        )


def _requirement(name: str) -> str:
    """From where it was installed, since an index may have another package of that name."""
    installed = distribution(name)
    if not (origin := json.loads(installed.read_text("direct_url.json") or "{}")):
        return f"{name}=={installed.version}"
    vcs, within = origin.get("vcs_info"), origin.get("subdirectory")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f"{name} @ {url}" + f"#subdirectory={within}" * bool(within)


def _signature(model: Model) -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    needed = {*MEASURED, *(channel for feature in model.inputs.features for channel in feature.channels_needed)}
    inputs = [ColSpec(AnyType(), name, required=False) for name in _TIME_COLUMNS]
    inputs += [ColSpec("double", f"{c}_{model.planet.frame}".upper(), c in needed) for c in (*MEASURED, *SPREAD)]
    inputs += [ColSpec("double", channel) for channel in sorted(needed - {*MEASURED, *SPREAD, CADENCE})]
    outputs = [
        ColSpec("datetime" if kind.is_temporal() else "string" if kind == pl.String else "double", name)
        for name, kind in crossing_table(
            Catalogue((), model.planet, model=model.card.name, model_version=model.version)
        ).schema.items()
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))
