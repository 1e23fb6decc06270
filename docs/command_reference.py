"""Writes commands.md from the commands' own help: python docs/command_reference.py"""

from pathlib import Path

import typer

from freddie_cli.commands import COMMANDS, command_function
from freddie_cli.main import build_app, click_command

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

`python docs/command_reference.py` writes this page.

Work lands in `FREDDIE_HOME` (default `./freddie-work`). Results go to stdout, and progress and notes to stderr.
The exit status is 0 for finished work, 1 for work that failed, 2 for bad input, and 130 after Ctrl-C."""


def section(title: str, command: typer.core.TyperCommand) -> str:
    rows = []
    for parameter in command.params:
        is_flag = parameter.opts[0].startswith("-")
        name = parameter.opts[0] if is_flag else (parameter.metavar or parameter.name.upper()).strip("[]")
        default = "" if parameter.default is None or parameter.default is False else f"`{parameter.default}`"
        rows.append(f"| `{name}` | {default} | {parameter.help or ''} |")
    return "\n".join([f"## {title}", "", command.help, "", "| | default | |", "|---|---|---|", *rows])


def reference() -> str:
    group = typer.main.get_command(build_app())
    sections = [section(f"freddie {name}", click_command(command_function(name))) for name in COMMANDS]
    return "\n\n".join([INTRODUCTION, section("freddie", group), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
