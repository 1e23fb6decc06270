"""A run is a folder: what was asked for, how far it got, and its result.

`run.json` has the request and the state, `result.json` the result. Trials and rounds have files of their own.
"""

import json
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from freddie_core import registry, workspace
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.outputs import whole_file
from freddie_core.spelling import as_command_line, command, option
from freddie_core.validation import Frozen

if TYPE_CHECKING:
    from freddie_core.store import Store

log = logging.getLogger(__name__)
VERSION = 3
Document = dict[str, Any]
State = Literal["unfinished", "waiting", "finished", "failed"]
M = TypeVar("M", bound=BaseModel)


class Request(Frozen):
    """The command line, MLflow's parameters and the file that repeats a run all follow from this."""

    command: str
    arguments: Document = Field(default_factory=dict)
    """By the names of the flags, with their defaults. Paths are absolute."""
    settings: Document = Field(default_factory=dict)
    """The plan that they came to. It is kept, since files of settings, plugins and defaults may change."""
    store: Path | None = None
    fingerprint: str = ""
    plugin_files: tuple[Path, ...] = Field(default_factory=lambda: tuple(registry.loaded_files))

    @property
    def command_line(self) -> str:
        words = ["freddie", *(word for path in self.plugin_files for word in ("--plugin", str(path))), self.command]
        with as_command_line():
            for flag, value in self.arguments.items():
                if isinstance(value, bool):
                    words.append(option(flag if value else f"no_{flag}"))
                elif value is not None:
                    words += [option(flag), str(value)]
        return shlex.join(words)


class Run(BaseModel):
    folder: Path = Field(exclude=True)
    version: int = VERSION
    request: Request
    began: float = Field(default_factory=time.time)
    state: State = "unfinished"
    seconds: float = 0
    """Spent on trials, over all attempts."""

    @classmethod
    def new(cls, request: Request) -> Self:
        run = cls(folder=workspace.new_run_folder(request.command), request=request)
        run.save()
        for pinned in run.folder.parent.glob("*/store.h5"):
            with suppress(InputError):
                cls.open(pinned.parent)._unpin_if_done()
        return run

    @classmethod
    @contextmanager
    def brief(cls, command: str) -> Iterator[Self]:
        """A run that cannot be resumed, and so leaves no folder unless it finishes."""
        run = cls(folder=workspace.new_run_folder(command), request=Request(command=command))
        try:
            yield run
        finally:
            if run.state != "finished":
                shutil.rmtree(run.folder, ignore_errors=True)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """By its path, or by its name in the workspace."""
        for place in (folder, workspace.home() / "runs" / folder):
            if (place / "run.json").is_file():
                return read_state(cls, place / "run.json", folder=place.absolute())
        raise InputError(f"{folder}: not the folder of a run; `{command('runs')}` lists them")

    @property
    def status(self) -> str:
        """The state as a user sees it, which tells whether a command is at work on the run."""
        if self.state in ("finished", "failed"):
            return self.state
        try:
            with self._lock():
                return "interrupted" if self.state == "unfinished" else "waiting for labels"
        except Timeout:
            return "running"

    @property
    def resume_command(self) -> str:
        return command(self.request.command, self.folder.name, resume=True)

    def save(self, state: State | None = None) -> None:
        self.state = state or self.state
        write_state(self, self.folder / "run.json")
        self._unpin_if_done()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keeps a second command out. The system frees the lock however the process ends."""
        try:
            lock = self._lock(patience=1).acquire()
        except Timeout:
            raise InputError(f"{self.folder}: another command is working on this run") from None
        with lock:
            for path in self.request.plugin_files:
                registry.load_file(path)
            try:
                yield
            except FreddieError as error:
                # Bad input or a full disk can be mended, and the run resumed.
                if not isinstance(error, InputError) and self.state == "unfinished":
                    self.save("failed")
                raise
            except KeyboardInterrupt:
                log.warning("interrupted; to go on, run: %s", self.resume_command)
                raise

    def finish(self, result: Mapping[str, Any], state: State = "finished") -> None:
        _write_json(result, self.folder / "result.json")
        self.save(state)

    def result(self) -> Document:
        try:
            return dict(json.loads((self.folder / "result.json").read_bytes()))
        except FileNotFoundError:
            raise InputError(f"{self.folder}: has no result; it is {self.status}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.folder / 'result.json'}: damaged ({first_line(error)})") from error

    @property
    def storage(self) -> Path:
        """Where workers read and write."""
        shared = self.request.arguments.get("storage")
        return Path(shared, self.folder.name) if shared else self.folder

    @property
    def pinned_store(self) -> Path:
        return self.storage / "store.h5"

    def pin_store(self, store: Path) -> None:
        """Keep the store where workers reach it, and as it is now even if the original is rebuilt."""
        if self.pinned_store.exists():
            return
        self.storage.mkdir(parents=True, exist_ok=True)
        # On Windows a worker's map of a link would keep the original from being replaced.
        if sys.platform != "win32":
            with suppress(OSError):  # another disk, or one without links
                return os.link(store.resolve(), self.pinned_store)
        with whole_file(self.pinned_store) as part:
            shutil.copyfile(store, part)

    def open_store(self) -> "Store":
        """With the data that the run began with."""
        path = self.pinned_store if self.pinned_store.exists() else self.request.store
        assert path
        return unchanged_store(path, self.request.fingerprint)

    def _unpin_if_done(self) -> None:
        # Windows cannot delete a file that is mapped; a later run then does.
        if self.state in ("finished", "failed"):
            with suppress(PermissionError):
                self.pinned_store.unlink(missing_ok=True)

    def _lock(self, patience: float = 0) -> FileLock:
        return FileLock(self.folder / ".lock", timeout=patience)


def past_runs() -> list[Run]:
    """The workspace's, oldest first."""
    runs = []
    for path in (workspace.home() / "runs").glob("*/run.json"):
        try:
            runs.append(Run.open(path.parent))
        except InputError as error:
            log.warning("skipped %s", error)
    return sorted(runs, key=lambda run: run.began)


def unchanged_store(path: Path, fingerprint: str) -> "Store":
    from freddie_core.store import Store  # late, since `predict` has a run and needs no HDF5

    store = Store(path)
    if store.fingerprint != fingerprint:
        raise InputError(f"{path}: was rebuilt with other data or labels since this run began")
    return store


def read_state(kind: type[M], path: Path, **known: object) -> M:
    """One of the JSON files of a run, in whichever version it was written."""
    try:
        return kind.model_validate(_upgraded(json.loads(path.read_bytes()), path) | known)
    except (OSError, ValueError, KeyError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: missing or damaged ({first_line(error)})") from error


def write_state(state: BaseModel, path: Path) -> None:
    _write_json(state.model_dump(mode="json"), path)


def _write_json(document: Any, path: Path) -> None:
    with whole_file(path) as part:
        part.write_text(json.dumps(document, default=str) + "\n", encoding="utf-8")


def _upgraded(document: Document, path: Path) -> Document:
    """Each file says its own version, since a run that was resumed holds old files beside new ones."""
    version = document.get("version", 1)
    if version > VERSION:
        raise InputError(f"{path}: run format {version} is newer than {VERSION}; upgrade freddie")
    if version < 3 and path.name == "run.json":
        return _run_3(document)
    if version < 2 and path.parent.name == "trials":
        return _trial_2(document)
    return document


def _run_3(old: Document) -> Document:
    """Version 1 had the arguments as text, in `flags`. Version 2 had them with their types as well."""
    flags = {"from" if flag == "start_from" else flag: text for flag, text in old.get("flags", {}).items()}
    where = {flag: flags[flag] for flag in ("address", "gpus_per_trial", "storage") if flag in flags}
    settings = {"learners" if name == "loops" else name: value for name, value in old.get("settings", {}).items()}
    if old["command"] == "search" and not any(map(settings.get, ("minutes", "steps", "windows", "flops"))):
        settings |= {"minutes": 7, "quick_look": True}  # the default of those versions
    request: Document = {key: old[key] for key in ("command", "store", "fingerprint", "plugin_files") if key in old}
    request |= {"arguments": flags | old.get("arguments", {}) | where, "settings": settings}
    progress: Document = {key: old[key] for key in ("began", "state", "seconds") if key in old}
    return {"request": request, **progress}


def _trial_2(trial: Document) -> Document:
    news, latest = trial["news"], None
    if "round" in news:
        latest = {"round": news["round"]}
    elif "steps" in news:
        latest = {key: news[key] for key in ("steps", "seconds", "parameters", "time")}
        if "score" in news:
            latest["final"] = {key: news[key] for key in ("scores", "confusions", "resumed_at", "seconds_an_orbit")}
    ending = "failed" if "error" in news else "stopped" if "stopped" in news else "finished"
    return {
        **{key: trial[key] for key in ("name", "group", "values", "job", "place")},
        "latest": latest,
        "rung_scores": trial["merits"],
        "worker": {"node": news["node"], "gpus": news["gpus"]} if "node" in news else None,
        "worker_failures": trial["deaths"],
        "ending": {"state": ending, "error": news.get("error")} if trial["ended"] else None,
        "wall_seconds": trial["took"],
    }
