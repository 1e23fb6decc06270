"""MLflow itself: where it records, the calls that write there, and the server of its pages.

MLflow imports this module by itself, for `workspace_repository`, so importing it must stay light.
"""

import atexit
import json
import logging
import os
import posixpath
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

import psutil
from filelock import FileLock

from freddie_core import workspace
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.experiments.processes import apart, borrowed_process, log_levels, sweeper
from freddie_core.outputs import whole_file
from freddie_core.spelling import option
from freddie_core.threads import wait_until

log = logging.getLogger(__name__)
# By default MLflow reports usage and fetches a catalogue from other hosts. It reads these on import and on use.
NO_OTHER_HOSTS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or a model would take along the lock file of the current folder
}
# MLflow keeps a connection until the process ends, and would write through it to a workspace that has been deleted.
_NO_KEPT_CONNECTION = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}
_LOGGERS = ("mlflow", "alembic")
_ARTIFACTS = "mlflow-artifacts"
_DATABASE, _SCHEME = "mlflow.db", "freddie"
_IN_A_WORKSPACE = re.compile(rf"(?P<workspace>.*)/{_ARTIFACTS}(?P<owner>(/.*?[0-9a-f]{{32}})?)(?P<rest>.*)")
_PARENT, _LEFT_BEHIND = "mlflow.parentRunId", "before a move,"
_HOST, _START_SECONDS = "127.0.0.1", 300


@contextmanager
def guarded_mlflow() -> Iterator[ModuleType]:
    """The library, to be used within the block alone."""
    defaults = _DEFAULTS | ({} if users_server() else _NO_KEPT_CONNECTION)
    with borrowed_process(defaults | dict(os.environ) | NO_OTHER_HOSTS):
        with warnings.catch_warnings(action="ignore"):
            import mlflow

        with log_levels({} if "MLFLOW_LOGGING_LEVEL" in os.environ else dict.fromkeys(_LOGGERS, logging.ERROR)):
            yield mlflow


def users_server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def workspace_database() -> Path:
    return workspace.home() / _DATABASE


def workspace_lock() -> FileLock:
    workspace.home().mkdir(parents=True, exist_ok=True)
    return FileLock(workspace.home() / ".mlflow.lock")


def experiment_name(command: str) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or f"freddie-{command}"
    # There an experiment is a file of the workspace.
    is_databricks = (users_server() or "").startswith("databricks")
    return f"/Shared/{name}" if is_databricks and not name.startswith("/") else name


def tracking_uri() -> str:
    """The user's server, or the workspace's database, which is made on first use and follows MLflow's upgrades."""
    if server := users_server():
        return server
    database = workspace_database()
    # MLflow's changes of its schema survive neither a second process nor a kill.
    with workspace_lock(), guarded_mlflow() as mlflow:
        if not database.exists():
            with whole_file(database) as part:
                _create_tables(part)
        try:
            mlflow.MlflowClient(_sqlite_uri(database))
        except Exception as error:
            if "out-of-date database schema" not in str(error):
                raise InputError(f"{database}: MLflow cannot open it ({first_line(error)})") from error
            _upgrade(database)
        _carry_over(mlflow.MlflowClient(_sqlite_uri(database)))
    return _sqlite_uri(database)


def _create_tables(database: Path) -> None:
    """Through a client, the default experiment would keep its artifacts in the current folder."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(_sqlite_uri(database), _artifact_location()).engine.dispose()


def _upgrade(database: Path) -> None:
    from mlflow.db import commands

    kept = database.with_name(f"mlflow-before-{version('mlflow-skinny')}.db")
    with whole_file(database) as part:
        shutil.copyfile(database, part)
        try:
            commands.main(["upgrade", _sqlite_uri(part)], standalone_mode=False)
        except Exception as error:
            cause = f"this MLflow cannot upgrade it ({first_line(error)}); a newer one may have written it"
            raise InputError(f"{database}: {cause}") from error
        shutil.copyfile(database, kept)
    log.warning("%s was upgraded for this MLflow; the old one is kept as %s", database, kept.name)


def _carry_over(client: Any) -> None:
    """Workspaces of run formats 1 and 2 have plain `file:` locations. After a move their runs are recorded anew."""
    here = (workspace.home() / _ARTIFACTS).as_uri()
    for old in client.search_experiments():
        found = _IN_A_WORKSPACE.fullmatch(old.artifact_location)
        if not (found and found[0].startswith("file:")) or found[0].startswith(here) or _LEFT_BEHIND in old.name:
            continue
        client.rename_experiment(old.experiment_id, f"{old.name} {_LEFT_BEHIND} {old.experiment_id}")
        experiment, new = client.create_experiment(old.name, _artifact_location()), dict[str, Any]()
        for run in sorted(_runs_of(client, old.experiment_id), key=lambda run: run.info.start_time):
            new[run.info.run_id] = _record_anew(client, run, experiment, new)
        for one in client.search_model_versions():
            if (owner := re.search(r"([0-9a-f]{32})(/artifacts)?(.*)", one.source)) and owner[1] in new:
                client.create_model_version(one.name, new[owner[1]].artifact_uri + owner[3], new[owner[1]].run_id)


def _record_anew(client: Any, run: Any, experiment: str, earlier: Mapping[str, Any]) -> Any:
    from mlflow.entities import Param

    info, tags = run.info, run.data.tags
    parent = {_PARENT: earlier[tags[_PARENT]].run_id} if tags.get(_PARENT) in earlier else {}
    new = client.create_run(experiment, info.start_time, tags | parent, info.run_name).info
    metrics = [point for key in run.data.metrics for point in client.get_metric_history(info.run_id, key)]
    client.log_batch(new.run_id, metrics, [Param(*item) for item in run.data.params.items()])
    client.log_inputs(new.run_id, run.inputs.dataset_inputs)
    client.set_terminated(new.run_id, info.status, info.end_time)
    artifacts = workspace.home() / _ARTIFACTS
    for files in filter(Path.exists, (artifacts / info.run_id, artifacts / info.experiment_id / info.run_id)):
        files.rename(artifacts / new.run_id)
    client.delete_run(info.run_id)
    return new


def _runs_of(client: Any, experiment: str, wanted: str = "") -> Iterator[Any]:
    token = None
    while True:
        page = client.search_runs([experiment], wanted, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + path.as_posix().replace("%", "%25").replace("?", "%3F")


def _artifact_location() -> str:
    """MLflow keeps whole paths and has no call that changes them, so ours have a scheme of their own."""
    here = (workspace.home() / _ARTIFACTS).as_uri()
    return here if users_server() else _SCHEME + here.removeprefix("file")


def workspace_repository(artifact_uri: str, tracking_uri: str | None = None, registry_uri: str | None = None) -> Any:
    """MLflow's plugin for the scheme `freddie:`. It finds the artifacts of a workspace that was moved or copied."""
    import mlflow
    from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

    found = _IN_A_WORKSPACE.fullmatch(urlsplit(artifact_uri).path)
    if not found:
        raise mlflow.MlflowException(f"{artifact_uri} is not in a workspace of freddie")
    homes = [Path(url2pathname(found["workspace"])), workspace.home()]
    database = Path(unquote((tracking_uri or mlflow.get_tracking_uri()).removeprefix("sqlite:///"))).absolute()
    if database.name == _DATABASE and database.with_name("runs").is_dir():
        homes.insert(0, database.parent)
    # The owner is a run or a model. A new one has no folder yet, and belongs beside the database in use.
    owners = [home / (_ARTIFACTS + found["owner"]) for home in homes]
    owner = next(filter(Path.exists, owners), owners[0])
    return LocalArtifactRepository(owner.as_uri() + found["rest"], tracking_uri, registry_uri)


class Client:
    """Writes the runs of one folder, each known by a name. A resumed command finds its own again.

    Its writing methods take only what JSON can hold, and raise whatever MLflow or its storage does.
    """

    def __init__(self, mlflow: ModuleType, folder: Path, command: str) -> None:
        self._folder, self._entities = folder, mlflow.entities
        uri = tracking_uri()
        try:
            self._mlflow = mlflow.MlflowClient(uri)
            with workspace_lock():
                self._experiment = self._find_experiment(command)
            own = _runs_of(self._mlflow, self._experiment, f"tags.`freddie.run` = '{quote(folder.name)}'")
            earlier = {found.data.tags["freddie.name"]: found for found in own}
        except Exception as error:
            where = "MLFLOW_TRACKING_URI" if users_server() else workspace_database()
            raise InputError(f"{where}: MLflow cannot record there ({first_line(error)})") from error
        self._runs = {name: found.info for name, found in earlier.items()}
        self._fixed_parameters = {name: set(found.data.params) for name, found in earlier.items()}
        self.earlier = {name: info.status for name, info in self._runs.items()}
        """The status of each run that an earlier attempt left."""

    def _find_experiment(self, command: str) -> str:
        if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            return self._mlflow.get_experiment(chosen).experiment_id
        found = self._mlflow.get_experiment_by_name(name := experiment_name(command))
        if found is None:
            served = (users_server() or "").startswith(("http", "databricks"))
            return self._mlflow.create_experiment(name, None if served else _artifact_location())
        if found.lifecycle_stage == "deleted":  # its name stays taken
            self._mlflow.restore_experiment(found.experiment_id)
        return found.experiment_id

    def answers(self) -> bool:
        try:
            self._mlflow.get_experiment(self._experiment)
        except Exception:
            return False
        return True

    def artifact_uri(self, run: str, name: str) -> str:
        """One on this machine's disk can be loaded without knowing the database."""
        info = self._runs[run]
        local = info.artifact_uri.startswith(("file:", f"{_SCHEME}:"))
        return f"{info.artifact_uri}/{name}" if local else f"runs:/{info.run_id}/{name}"

    def opening(self, run: str, title: str, parent: str | None, time: float) -> None:
        if run in self._runs:
            self._mlflow.update_run(self._runs[run].run_id, "RUNNING")
            return
        tags = {"freddie.run": quote(self._folder.name), "freddie.name": run}
        tags |= {_PARENT: self._runs[parent].run_id} if parent else {}
        self._runs[run] = self._mlflow.create_run(self._experiment, _milliseconds(time), tags, title).info

    def facts(self, run: str, parameters: Mapping[str, str], tags: Mapping[str, str], data: Mapping[str, Any]) -> None:
        """A parameter cannot change, and the version that began the run may have written it another way."""
        entities, fixed = self._entities, self._fixed_parameters.get(run, ())
        self._mlflow.log_batch(
            self._runs[run].run_id,
            params=[entities.Param(name, value) for name, value in parameters.items() if name not in fixed],
            tags=[entities.RunTag(*tag) for tag in tags.items()],
        )
        source, profile = json.dumps({"uri": data["source"]}), json.dumps({"orbits": data["orbits"]})
        dataset = entities.Dataset(data["name"], data["digest"], "local", source, profile=profile)
        context = entities.InputTag("mlflow.data.context", "training")
        self._mlflow.log_inputs(self._runs[run].run_id, [entities.DatasetInput(dataset, [context])])

    def scores(self, run: str, scores: Mapping[str, float], step: int, time: float) -> None:
        metrics = [self._entities.Metric(*score, _milliseconds(time), step) for score in scores.items()]
        self._mlflow.log_batch(self._runs[run].run_id, metrics)

    def tags(self, run: str, tags: Mapping[str, str]) -> None:
        self._mlflow.log_batch(self._runs[run].run_id, tags=[self._entities.RunTag(*tag) for tag in tags.items()])

    def text(self, run: str, name: str, text: str) -> None:
        self._mlflow.log_text(self._runs[run].run_id, text, name)

    def upload(self, run: str, path: str, into: str) -> None:
        """A file or a folder, which keeps its name. One in the run's folder is relative, since that may move."""
        if not (whole := self._folder / path).exists():
            log.warning("%s is gone, and so not recorded in MLflow", whole)
        elif whole.is_dir():
            self._mlflow.log_artifacts(self._runs[run].run_id, str(whole), posixpath.join(into, whole.name))
        else:
            self._mlflow.log_artifact(self._runs[run].run_id, str(whole), into or None)

    def closing(self, run: str, status: str, time: float) -> None:
        self._mlflow.set_terminated(self._runs[run].run_id, status, _milliseconds(time))


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1_000)


class PageServer:
    """It answers once it is made, and runs until it is stopped or this process ends."""

    def __init__(self, uri: str, port: int) -> None:
        try:
            socket.create_server((_HOST, port)).close()
        except OSError as error:
            raise InputError(f"port {port} is not free; choose another with {option('port')}") from error
        self.url = f"http://{_HOST}:{port}"
        options = ["--backend-store-uri", uri, "--host", _HOST, "--port", str(port), "--workers", "1"]
        options += ["--no-serve-artifacts", "--default-artifact-root", _artifact_location()]
        self._log = Path(tempfile.mkdtemp(prefix="mlflow-"), "log")
        with ExitStack() as stack:
            to_sweep = stack.enter_context(sweeper(str(self._log.parent)))
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "mlflow", "server", *options],
                    env={**os.environ, **NO_OTHER_HOSTS, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    **apart(),  # interrupting a notebook's cell must not end it
                )
            stack.callback(self._kill)
            to_sweep.write(f"{self._process.pid}\n")
            self._wait_until_it_listens(port)
            to_sweep.writelines(f"{member.pid}\n" for member in self._family())
            self._clean_up = stack.pop_all()
        atexit.register(self.stop)

    def wait(self) -> None:
        """Until it ends, or Ctrl-C ends it."""
        try:
            wait_until(lambda: self._process.poll() is not None)
            if self._process.returncode > 0:
                raise self._failure("ended")
        finally:
            self.stop()

    def stop(self) -> None:
        self._clean_up.close()
        atexit.unregister(self.stop)

    def _wait_until_it_listens(self, port: int) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((_HOST, port), 1):
                return
            time.sleep(0.2)
        raise self._failure("did not start")

    def _failure(self, what: str) -> FreddieError:
        lines = self._log.read_text(errors="replace").strip().splitlines() or ["it says nothing"]
        return FreddieError(f"MLflow's server {what} ({lines[-1]})")

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self._process.poll() is None:
                parent = psutil.Process(self._process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def _kill(self) -> None:
        for member in self._family():
            with suppress(psutil.Error):
                member.kill()
        self._process.wait()
