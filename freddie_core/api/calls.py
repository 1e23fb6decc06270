"""What makes a function one of the API's: checked arguments, visible notes, and a process left as it was found."""

import functools
import inspect
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from inspect import Parameter
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from freddie_core.api.display import notes_shown
from freddie_core.errors import InputError, first_line
from freddie_core.experiments.processes import environment
from freddie_core.result import Result
from freddie_core.spelling import option
from freddie_core.validation import Frozen

R = TypeVar("R")


def api_call(function: Callable[..., R]) -> Callable[..., R]:
    """Arguments are held to their annotations, with the ranges of `Annotated` and the choices of `Literal`.

    A parameter whose type is a `Frozen`, like `ReadOptions`, is a group: callers give its fields as keywords. The
    signature that results is the one declaration of the function's keywords, the command's flags and the reference.
    """
    hints = get_type_hints(function, include_extras=True)
    own = inspect.signature(function)
    groups = {name: hints[name] for name in own.parameters if _is_group(hints[name])}
    parameters: list[Parameter] = []
    for name, parameter in own.parameters.items():
        parameters += _fields(groups[name]) if name in groups else [parameter.replace(annotation=hints[name])]
    signature = own.replace(parameters=parameters)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> R:
        given = signature.bind(*args, **kwargs)
        for name, value in given.arguments.items():
            if value is not signature.parameters[name].default:
                given.arguments[name] = checked_argument(signature.parameters[name], value)
        keywords = given.kwargs
        for name, group in groups.items():
            keywords[name] = group(**{field: keywords.pop(field) for field in group.model_fields if field in keywords})
        with left_as_found(), notes_shown():
            try:
                result = function(*given.args, **keywords)
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                raise InputError(where + first_line(error)) from error
        if isinstance(result, Result):
            result.in_kind(given.arguments.values())
        return result

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _is_group(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, Frozen)


def _fields(group: type[Frozen]) -> list[Parameter]:
    hints = get_type_hints(group, include_extras=True)
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=field.default, annotation=hints[name])
        for name, field in group.model_fields.items()
    ]


def checked_argument(parameter: Parameter, value: object) -> object:
    try:
        return TypeAdapter(parameter.annotation).validate_python(value)
    except ValidationError as error:
        shown = value if isinstance(value, str | int | float) else type(value).__name__
        complaint = error.errors()[0]["msg"].replace("Input should", "it should")
        raise InputError(f"{option(parameter.name.rstrip('_'), shown)}: {complaint}") from None


_lock = threading.Lock()
_undo = ExitStack()
_calls_under_way = 0


@contextmanager
def left_as_found() -> Iterator[None]:
    """Of calls that overlap, the first to begin takes note and the last to end puts back."""
    global _calls_under_way
    with _lock:
        if not _calls_under_way:
            _take_note(_undo)
        _calls_under_way += 1
    try:
        yield
    finally:
        with _lock:
            _calls_under_way -= 1
            if not _calls_under_way:
                _undo.close()


def _take_note(undo: ExitStack) -> None:
    undo.enter_context(environment({}))
    undo.callback(random.setstate, random.getstate())
    # A library that is not imported yet has no settings of the caller's.
    if numpy_random := sys.modules.get("numpy.random"):
        undo.callback(numpy_random.set_state, numpy_random.get_state(legacy=False))
    if torch := sys.modules.get("torch"):
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():
            undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
