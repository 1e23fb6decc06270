"""Stopwatches."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil

FREDDIE = (sys.executable, "-m", "freddie_cli")


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    """The peak of resident memory that no file backs."""


def cost_of(*command: object) -> Cost:
    began, before, peak = time.monotonic(), os.times(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        memory = process.memory_info()
        peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    return Cost(time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e6)


def calls_a_second(work: Callable[[], object], seconds: float = 1.5, wait: Callable[[], object] = int) -> float:
    """After one call to warm up. `wait` lets a device finish."""
    work()
    wait()
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        work()
        calls += 1
    wait()
    return calls / (time.perf_counter() - began)


def freddie(*arguments: object) -> str:
    """The real command, start-up and all."""
    command = [*FREDDIE, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
