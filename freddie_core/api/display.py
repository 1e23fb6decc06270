"""Progress and notes, on stderr, for a terminal and a notebook alike."""

from __future__ import annotations

import logging
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from freddie_core.result import printable

if TYPE_CHECKING:
    from freddie_core.contracts.progress import Progress

_WITH_TOTAL, _WITHOUT_TOTAL = "{l_bar}{bar}| {elapsed}<{remaining}", "{desc}: {n:,.0f} {elapsed}"
_WIDTH = 79


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"Note: {printable(record.getMessage())}", file=sys.stderr)


@contextmanager
def notes_shown() -> Iterator[None]:
    """Unless the caller has set up logging, which then gets them."""
    logger, handler = logging.getLogger("freddie_core"), Notes()
    # `logging.config` switches off every logger that it does not name, and tscat calls it.
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("freddie_")]:
        logging.getLogger(name).disabled = False
    if not logger.hasHandlers():
        logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _is_watched() -> bool:
    """Whether this is a notebook or a terminal, and not a log file."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """All tasks share a line of text, since a notebook cannot move its cursor up and may have no widgets."""
    from freddie_core.contracts.progress import silent

    if not _is_watched():
        yield silent
        return
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # its thread would outlive the call

    Bar.set_lock(threading.RLock())  # tqdm's own would fix multiprocessing's start method
    bars: dict[str, Bar] = {}
    size = {"ncols": min(_WIDTH, shutil.get_terminal_size().columns - 1), "nrows": 2}

    def update(task: str, done: float, total: float | None) -> None:
        layout = _WITH_TOTAL if total else _WITHOUT_TOTAL
        if task not in bars:
            bars[task] = Bar(
                desc=printable(task),
                total=total,
                bar_format=layout,
                leave=False,
                position=0,
                miniters=0,
                **size,
            )
        bar = bars[task]
        bar.total, bar.bar_format = total, layout
        bar.update(min(done, total or done) - bar.n)
        if total and done >= total:
            bars.pop(task).close()

    try:
        yield update
    finally:
        for bar in bars.values():
            bar.close()
