import os
import socket
import sys
from typing import Annotated

import typer

from freddie_cli import terminal
from freddie_core import InputError


def ui(port: Annotated[int, typer.Option(min=1, max=65_535, help="On this machine only.")] = 5_000) -> None:
    """Browse the recorded runs in MLflow."""
    from freddie_core.experiments.tracking import ui_command

    command = ui_command(port)
    if isinstance(command, str):
        terminal.say(f"Runs are recorded on your MLflow server: open {command}")
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(f"port {port} is not free; choose another with --port") from error
    terminal.say(f"Open http://127.0.0.1:{port} once MLflow has started. Ctrl-C stops it.")
    sys.stdout.flush()
    arguments, environment = command
    os.execve(arguments[0], arguments, environment)
