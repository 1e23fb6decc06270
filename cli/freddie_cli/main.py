"""Puts the commands together, and turns errors into one line and an exit status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import freddie_core
from freddie_cli import terminal
from freddie_cli.commands import COMMANDS, command_function, summary
from freddie_core import FreddieError, InputError, registry
from freddie_core.api.display import Notes
from freddie_core.errors import described, first_line
from freddie_core.memory import keep_freed_memory
from freddie_core.spelling import as_command_line

log = logging.getLogger("freddie_core")
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"freddie {freddie_core.__version__}")
        raise typer.Exit


def _load_plugins(context: typer.Context, paths: list[Path] | None) -> None:
    """This comes before the command's name is looked up, since a file may bring that command."""
    for path in paths or ():
        registry.load_file(path)
    if paths and isinstance(context.command, TyperGroup):
        context.command.commands = typer.main.get_group(build_app()).commands


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    plugin_files: Annotated[
        list[Path] | None,
        typer.Option(
            "--plugin",
            metavar="FILE",
            callback=_load_plugins,
            is_eager=True,
            help="Load a .py file as a plugin. May be repeated.",
        ),
    ] = None,
) -> None:
    """Find bow shock and magnetopause crossings in magnetometer data."""


def click_command(function: Callable[..., None]) -> Any:
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command()(function)
    return typer.main.get_command(alone)


class _Commands(TyperGroup):
    """Lists freddie's commands by name and summary, and imports only the one that is called."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        return name, click_command(command_function(name)) if name in COMMANDS else command, rest


def build_app() -> typer.Typer:
    app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for name in COMMANDS:
        app.command(name, help=summary(name))(lambda: None)
    taken = set(COMMANDS)
    for command, package in registry.offered("register_commands", terminal=terminal):
        if fault := _fault_of(command, taken):
            log.warning("a command of %s is ignored: %s", package, fault)
        else:
            taken.add(command.__name__)
            app.command()(command)
    return app


def _fault_of(command: Callable[..., None], taken: Container[str]) -> str | None:
    """One plugin's faulty command must not take all the others with it."""
    try:
        click_command(command)
        return f"the name {command.__name__!r} is taken" if command.__name__ in taken else None
    except Exception as error:
        return described(error)


def run(arguments: list[str] | None = None) -> int:
    """Gives the exit status."""
    handler = Notes()
    log.addHandler(handler)
    log.propagate = False
    try:
        with as_command_line():
            build_app()(arguments, prog_name="freddie")
    except SystemExit as end:
        return int(end.code or 0)
    except FreddieError as error:
        terminal.complain(str(error))
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except OSError as error:
        with suppress(OSError):  # the terminal itself may be gone
            terminal.complain(f"{error.filename}: {first_line(error)}" if error.filename else first_line(error))
        return BAD_INPUT
    except MemoryError:
        terminal.complain("there is too little memory for this; close other programs, or give less data at once")
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        log.removeHandler(handler)
        log.propagate = True
    return 0


def main() -> None:
    # A job scheduler's request to stop, and a closed terminal, get the same clean-up as Ctrl-C; nohup is obeyed.
    for name in "SIGTERM", "SIGHUP":
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    # By default torch's idle threads spin for so long that one other busy program slows it thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # The collector would walk through torch's million objects again and again as they are imported, and at the end.
    gc.set_threshold(50_000)
    keep_freed_memory()
    status = run()
    gc.freeze()
    sys.exit(status)
