"""Which run a call works on: a new one, or with `resume` an earlier one that began with the same arguments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import BaseModel

from freddie_core.api.arguments import PathLike, as_many, as_model_name, as_path
from freddie_core.api.calls import checked_argument
from freddie_core.errors import InputError
from freddie_core.experiments.results import RunResult
from freddie_core.outputs import check_outputs
from freddie_core.result import check_export
from freddie_core.run import Document, Request, Run, past_runs
from freddie_core.spelling import Flag, command, option
from freddie_core.validation import validated

if TYPE_CHECKING:
    from freddie_core.experiments.scheduling import Cluster
    from freddie_core.store import Store

R = TypeVar("R")

Exports = Annotated[
    PathLike | Sequence[PathLike] | None,
    Flag(
        "Also write a figure (.pdf, .svg, .png) or a table (.csv, .tex); a word in the name picks which. "
        "May be repeated, and given with --resume for a finished run.",
        repeated=True,
    ),
]
"""They only show a run's result, and so are no part of its request."""
StudyRecipe = Annotated[str, Flag("quick; tuned, as `train` does; or thesis, for the thesis's own settings.")]
_NOT_SETTINGS = {"run", "resume", "date_order"}
_MAY_CHANGE = {"address", "gpus_per_trial"}
_PATHS = {"data", "config", "out", "storage"}


def checked_exports(out: Exports) -> list[Path]:
    paths = [as_path(one, "out") for one in as_many(out)]
    for path in paths:
        check_export(path)
    check_outputs(paths)
    return paths


class Call:
    """A call's arguments as a run keeps them. From Python or a shell, they are the same."""

    def __init__(self, name: str, given: Mapping[str, Any], parameters: Mapping[str, inspect.Parameter]) -> None:
        if "://" in str(given.get("storage")):
            raise InputError(
                f"{option('storage')}: give a folder that every node has mounted; cloud storage is not supported"
            )
        run = given.get("run")
        self._command, self._resumes = name, bool(given.get("resume"))
        self._run = run.folder if isinstance(run, RunResult) else as_path(run, "run")
        defaults = {n: p.default for n, p in parameters.items() if n not in _NOT_SETTINGS and p.annotation != Exports}
        # A switch that is off by default has no flag to say so.
        off = {name for name, default in defaults.items() if default is False and not given.get(name)}
        self._given = _as_kept({name: None if name in off else given[name] for name in defaults if name in given})
        self.arguments = _as_kept({name: None if name in off else value for name, value in defaults.items()})
        self.arguments |= self._given

    def earlier_run(self) -> Run | None:
        shown = f"`{command(self._command)}`"
        if not self._resumes:
            if self._run:
                hint = f"takes a run only with {option('resume', True)}; a store goes after {option('data')}"
                raise InputError(f"{self._run}: {shown} {hint}")
            return None
        runs = [Run.open(self._run)] if self._run else past_runs()
        if not (runs := [run for run in runs if run.request.command == self._command]):
            # With its flags, a command that was killed before its first moment simply begins.
            if self._given and not self._run:
                return None
            raise InputError(f"{self._run or 'the workspace'}: holds no run of {shown} to resume")

        run = max(reversed(runs), key=lambda run: (not self._differences(run), run.state in ("unfinished", "waiting")))
        if flag := min(self._differences(run), default=None):
            value = run.request.arguments.get(flag)
            began = f"without {option(flag)}" if value in (None, False) else f"with {option(flag, value)}"
            raise InputError(f"{option('resume', True)}: {run.folder.name} began {began}, and a run keeps its settings")
        self.arguments = run.request.arguments | self._given
        run.request = run.request.model_copy(update={"arguments": self.arguments})
        return run

    def waiting_run(self) -> Run | None:
        """The latest that was asked for just as this call is, and still waits for labels."""
        waiting = (
            run for run in reversed(past_runs()) if (run.request.command, run.state) == (self._command, "waiting")
        )
        return next((run for run in waiting if not self._differences(run, self.arguments)), None)

    def _differences(self, run: Run, wanted: Document | None = None) -> list[str]:
        def text(value: object) -> str:  # version 1 kept only text
            return str(None if value is False else value)

        kept, wanted = run.request.arguments, self._given if wanted is None else wanted
        return [flag for flag in wanted.keys() - _MAY_CHANGE if text(kept.get(flag)) != text(wanted[flag])]

    def settle(self, **values: object) -> None:
        """What arguments that were left out have come to, by a file of settings or by default."""
        self.arguments |= _as_kept({name: value for name, value in values.items() if name not in self._given})

    def cluster(self) -> Cluster:
        from freddie_core.experiments.scheduling import Cluster
        from freddie_core.model.devices import require_gpu

        if self.arguments.get("address") == "":
            raise InputError(f"{option('address')} is empty; give auto, or the head's HOST:PORT")
        given = {name: value for name in Cluster.model_fields if (value := self.arguments.get(name)) is not None}
        cluster = validated(Cluster, given)
        if cluster.needs_own_ray and cluster.needs_gpu:
            require_gpu("cuda")
        return cluster

    def new_run(self, settings: BaseModel, store: Store) -> Run:
        from freddie_core.model.settings import note_other_data

        note_other_data(as_path(self.arguments.get("config")), store)
        request = Request(
            command=self._command,
            arguments=self.arguments,
            settings=settings.model_dump(mode="json"),
            store=store.path.absolute(),
            fingerprint=store.fingerprint,
        )
        return Run.new(request)


def _as_kept(arguments: Mapping[str, Any]) -> Document:
    """By the names of the flags. Numbers and switches keep their types; paths, lists and results become text."""

    def kept(flag: str, value: Any) -> object:
        if value is None or flag == "from":
            return as_model_name(value, flag)
        if flag in _PATHS:
            return str(as_path(value, flag).absolute())
        return value if isinstance(value, int | float) else ",".join(value) if isinstance(value, list) else str(value)

    return {name.rstrip("_"): kept(name.rstrip("_"), value) for name, value in arguments.items()}


def _filed_arguments(verb: str, parameters: Mapping[str, inspect.Parameter], config: Path | None) -> dict[str, Any]:
    from freddie_core.model.settings import read_arguments

    names = {name.rstrip("_"): name for name in parameters if name not in ("run", "resume", "config")}
    filed = {flag.replace("-", "_"): value for flag, value in read_arguments(config, verb).items()}
    if unknown := filed.keys() - names.keys():
        raise InputError(f"{config}: {verb} has no argument {min(unknown)!r}; choose from: {', '.join(names)}")
    return {names[flag]: checked_argument(parameters[names[flag]], value) for flag, value in filed.items()}


def resumable(function: Callable[..., R]) -> Callable[..., R]:
    """Gives the function its `call`, since from within it could not tell a given argument from a default."""
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    del parameters["call"]
    signature = inspect.Signature(list(parameters.values()))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> R:
        from freddie_core.model.settings import BUDGETS

        typed = {name: value for name, value in signature.bind(*args, **kwargs).arguments.items() if value is not None}
        filed = _filed_arguments(function.__name__, parameters, as_path(typed.get("config"), "config"))
        if typed.keys() & BUDGETS:  # as among the training settings, a budget replaces the file's
            filed = {name: value for name, value in filed.items() if name not in BUDGETS}
        return function(**(given := filed | typed), call=Call(function.__name__, given, parameters))

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
