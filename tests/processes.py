"""Running the real command in a process of its own."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

_PATIENCE = 900  # seconds


def _prepare_child(one_core):
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell that starts the tests in the background has them ignore it
    if one_core and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {psutil.Process().cpu_num()})


class Watched:
    """A command whose processes and sockets are noted while it runs."""

    def __init__(self, *arguments, python=sys.executable, one_core=False, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = Path(self._folder.name, "out"), Path(self._folder.name, "err")
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [python, "-m", "freddie_cli", *map(str, arguments)]
            prepare = partial(_prepare_child, one_core)
            self.process = psutil.Popen(
                command, stdout=out, stderr=err, stdin=subprocess.DEVNULL, preexec_fn=prepare, **options
            )
        self.children, self.addresses, self.niceness, self.workers = set(), set(), set(), set()

    def watch(self, until=None):
        """To its end, or until the condition holds, which it must do before the end."""
        deadline = time.monotonic() + _PATIENCE
        while self.process.poll() is None:
            with suppress(psutil.Error):
                self.children |= set(children := self.process.children(recursive=True))
                for process in (self.process, *children):
                    self.niceness.add(process.nice())
                    if process.name().startswith("ray::Implicit"):
                        self.workers.add(process.pid)
                    self.addresses |= {end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end}
            if until and until():
                return self
            if time.monotonic() > deadline:
                self.process.terminate()
                pytest.fail(f"the command hangs: {self.err}")
            time.sleep(0.5)
        assert not until, self.err
        return self

    @property
    def status(self):
        return self.watch().process.returncode

    @property
    def err(self):
        return self._err.read_text()

    @property
    def json(self):
        assert self.status == 0, self.err
        text = self._out.read_text()
        assert text.startswith("{"), text[:1_000]
        return json.loads(text)

    @property
    def refusal(self):
        assert self.status == 2, self.err
        (line,) = self.err.splitlines()
        return line

    def assert_clean(self):
        """No traceback, no socket beyond loopback, and no process left behind."""
        assert "Traceback" not in self.watch().err, self.err
        assert self.addresses
        assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in self.addresses), self.addresses
        deadline = time.monotonic() + 20
        while (alive := [child for child in self.children if _is_alive(child)]) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert not [child.cmdline() for child in alive]


def _is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_with_children(process):
    family = [process, *process.children(recursive=True)] if _is_alive(process) else []
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.wait()


@contextmanager
def running(*command, **options):
    process = psutil.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        end_with_children(process)
