"""Stopwatches."""

import subprocess
import sys
import time
from collections.abc import Callable


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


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
    command = [sys.executable, "-m", "freddie_cli", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
