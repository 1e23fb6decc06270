"""All output. Results go to stdout; progress, notes and errors to stderr. Users' text is never markup."""

import json as json_module
import shutil
import sys
from typing import Any

from freddie_core.api.display import progress_bars
from freddie_core.result import Result, printable


def say(text: str = "") -> None:
    print(printable(text))


def complain(text: str) -> None:
    print(f"Error: {printable(text)}", file=sys.stderr)


def json(document: Any) -> None:
    print(json_module.dumps(document, indent=2, default=str))


def show(result: Result, as_json: bool = False) -> None:
    if as_json:
        json(result.to_dict())
    else:
        print(result.text(_width()))


def _width() -> int | None:
    """In a pipe nothing is folded, so that paths stay whole."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


progress = progress_bars
