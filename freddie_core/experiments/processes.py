"""Ray and MLflow change the process that uses them, and start others. A caller gets the machine back as it was."""

import errno
import faulthandler
import logging
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any


@contextmanager
def borrowed_process(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets environment `variables` for the block, and undoes what the libraries do to hooks, signals and loggers."""
    excepthook, dumps_faults = sys.excepthook, faulthandler.is_enabled()
    try:
        with environment(variables), same_signal_handlers(), log_levels({}):
            yield
    finally:
        sys.excepthook = excepthook
        if not dumps_faults:
            faulthandler.disable()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets these for the block. Afterwards every variable is as it was."""
    before = dict(os.environ)
    try:
        os.environ.update(variables)
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


@contextmanager
def same_signal_handlers() -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


@contextmanager
def log_levels(levels: Mapping[str, int]) -> Iterator[None]:
    """Sets these for the block. Afterwards every logger that existed before has its level again."""
    wanted = {logging.getLogger(name): level for name, level in levels.items()}
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    before = {logger: logger.level for logger in loggers if isinstance(logger, logging.Logger)}
    try:
        for logger, level in wanted.items():
            logger.setLevel(level)
        yield
    finally:
        for logger, level in before.items():
            if logger.level != level:
                logger.setLevel(level)


def is_full_disk(error: BaseException | None) -> bool:
    """Libraries wrap the system's error in their own, and SQLite has only its words."""
    while error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "disk is full" in str(error):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def children_deaf_to_sigterm() -> Iterator[None]:
    """A batch system sends it to every process of a job. Those started in the block live until we end them."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def apart() -> dict[str, Any]:
    """The options of `Popen` for a child that the terminal's Ctrl-C does not reach."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


@contextmanager
def sweeper(folder: str) -> Iterator[IO[str]]:
    """Gives a pipe that takes process ids, one a line. When it closes, those are killed and `folder` is removed.

    That is done by another process, and so however this one ends. Of a killed driver, Ray's agents stay for a minute.
    """
    command = [sys.executable, "-P", __file__, folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, **apart()
    ) as process:
        assert process.stdin and process.stdout
        process.stdout.readline()  # from here on it ignores signals
        yield process.stdin


def _sweep(folder: str) -> None:
    import psutil

    for number in (signal.SIGINT, signal.SIGTERM):  # a batch system sends them to every process of the job
        signal.signal(number, signal.SIG_IGN)
    print(flush=True)
    # psutil notes when each began, and so spares a later process that gets the same id.
    processes = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            processes.append(psutil.Process(int(line)))
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _sweep(sys.argv[1])
