"""A command is the API's function of the same name: its flags are made from the signature, and its result is shown."""

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

import freddie_core
from freddie_cli import terminal
from freddie_core import FreddieError, registry, workspace
from freddie_core.spelling import Flag

COMMANDS = (
    *("predict", "review", "plot", "compare", "describe", "fit", "locate", "intervals"),
    *("prepare", "inspect", "train", "evaluate", "search", "al", "features"),
    *("report", "runs", "plugins", "ui", "download", "simulate"),
)
"""In the order of the help."""
_AS_JSON = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def summary(name: str) -> str:
    """The first paragraph of the function's docstring. It is read, since importing every command takes a second."""
    module = ast.parse(files("freddie_core.api").joinpath(f"{name}.py").read_bytes())
    function = next(node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == name)
    return " ".join((ast.get_docstring(function) or "").split("\n\n")[0].split())


def command_function(name: str) -> Callable[..., None]:
    """What typer makes the command from. A parameter with no `Flag` is for Python alone."""
    function = getattr(freddie_core, name)
    parameters = inspect.signature(function).parameters
    flags = {key: flag for key, parameter in parameters.items() if (flag := _flag_of(parameter.annotation))}

    def command(context: typer.Context, as_json: bool, **values: Any) -> None:
        # Defaults are left out, since a resumed run is held only to what the user gave.
        sources = {key: context.get_parameter_source(key) for key in values}
        given = {key: values[key] for key, source in sources.items() if source and source.name == "COMMANDLINE"}
        defaults = {key: workspace.home() / flag.workspace_file for key, flag in flags.items() if flag.workspace_file}
        try:
            result = function(**defaults | given)
        except FreddieError as error:
            if partial := getattr(error, "result", None):
                terminal.show(partial, as_json)
            raise
        _ENDINGS.get(name, terminal.show)(result, as_json)

    shell = [
        Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context),
        *(_for_typer(parameters[key], flag) for key, flag in flags.items()),
        Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=_AS_JSON),
    ]
    command.__signature__ = inspect.Signature(shell)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in shell}
    command.__name__, command.__doc__ = name, summary(name)
    return command


def _flag_of(hint: Any) -> Flag | None:
    return next((note for note in getattr(hint, "__metadata__", ()) if isinstance(note, Flag)), None)


def _for_typer(parameter: Parameter, flag: Flag) -> Parameter:
    kind: Any = list[str] if flag.repeated else _shell_type(parameter.annotation)
    default = None if flag.repeated and parameter.default is not Parameter.empty else parameter.default
    shared: dict[str, Any] = {"help": flag.help, "autocompletion": _completion(flag)}
    if parameter.kind is Parameter.KEYWORD_ONLY:
        word = parameter.name.rstrip("_").replace("_", "-")
        negated = f"/--no-{word}" if kind is bool and default is not False else ""
        metavar = flag.metavar or (word.upper() if kind in (str, list[str]) else None)
        declared = typer.Option(f"--{word}{negated}", metavar=metavar, **shared)
    else:
        declared = typer.Argument(metavar=flag.metavar, **shared)
    kind = kind | None if default is None else kind
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared])


def _shell_type(hint: Any) -> Any:
    """Switches, numbers and choices keep their type. All else is text, which every function takes."""
    if get_origin(hint) is Annotated:
        return _shell_type(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        kinds = [kind for kind in get_args(hint) if kind is not type(None)]
        return _shell_type(kinds[0]) if len(kinds) == 1 else str
    return hint if hint in (bool, int, float) or get_origin(hint) is Literal else str


def _completion(flag: Flag) -> Callable[[str], list[str]] | None:
    """Completes the last of the names that commas part."""

    def complete(incomplete: str) -> list[str]:
        done, comma, begun = incomplete.rpartition(",")
        names = *getattr(registry, str(flag.names_from)).names(), *flag.more_names
        return [done + comma + name for name in names if name.startswith(begun)]

    return complete if flag.names_from else None


def _serve_review(served: Any, as_json: bool) -> None:
    with served, suppress(KeyboardInterrupt):
        terminal.show(served, as_json)
        sys.stdout.flush()
        print("Finish in the page, or Ctrl-C here, ends the review.", file=sys.stderr)
        served.wait()
    if not as_json:
        terminal.say()
        terminal.show(served)


def _serve_mlflow(pages: Any, as_json: bool) -> None:
    terminal.show(pages, as_json)
    if pages.server:
        sys.stdout.flush()
        print("Ctrl-C stops it.", file=sys.stderr)
        pages.wait()


def _save_plot(figure: Any, as_json: bool) -> None:
    if not figure.path:
        figure.save()
    if as_json:
        terminal.json(figure.to_dict())
    else:
        terminal.say(f"Wrote {figure.path}")


_ENDINGS: dict[str, Callable[[Any, bool], None]] = {"review": _serve_review, "ui": _serve_mlflow, "plot": _save_plot}
"""Where Python hands over something live, a command sees it to its end."""
