"""An option is a keyword in Python and a flag in a shell: how it is declared, and how a message names it."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from keyword import iskeyword


@dataclass(frozen=True)
class Flag:
    """In the `Annotated` type of a command's parameter: what the command line and the reference need besides."""

    help: str
    _: KW_ONLY
    metavar: str | None = None
    repeated: bool = False
    names_from: str | None = None
    """The registry whose names a shell offers, together with `more_names`."""
    more_names: tuple[str, ...] = ()
    workspace_file: str | None = None
    """A shell has no result to keep, so there this file in the workspace is the default."""


# Not a context variable, since messages are also made in worker threads.
_on_command_line = False


@contextmanager
def as_command_line() -> Iterator[None]:
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def on_command_line() -> bool:
    return _on_command_line


def option(name: str, value: object = None) -> str:
    """`--date-order dmy`, or `date_order='dmy'`. Without a value, `--date-order` or `date_order=`."""
    if _on_command_line:
        return "--" + name.replace("_", "-") + ("" if value is None or value is True else f" {value}")
    shown = "" if value is None else repr(value if isinstance(value, int | float) else str(value))
    return f"{name}{'_' * iskeyword(name)}={shown}"


def command(name: str, *arguments: object, **options: object) -> str:
    """`freddie al --resume RUN`, or `al('RUN', resume=True)`."""
    named = [option(key, value) for key, value in options.items()]
    if _on_command_line:
        return " ".join(["freddie", name, *named, *(shlex.quote(str(argument)) for argument in arguments)])
    return f"{name}({', '.join([*(repr(str(argument)) for argument in arguments), *named])})"


def loading_plugin(file: str) -> str:
    return f"give --plugin {file}" if _on_command_line else f"call freddie_core.testing.load_plugin({file!r})"
