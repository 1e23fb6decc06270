"""Working on the next items while the caller takes the present one. NumPy, polars and torch let go of Python's lock."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")
_MOST_THREADS = 4  # each holds a file or a block in memory
_SHORT_TURN = 2e-4  # seconds


def allowed_cores() -> int:
    """Those that this process may use, which in a batch job are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


THREADS = min(allowed_cores(), _MOST_THREADS)


def threaded_map(
    work: Callable[[A], B], items: Iterable[A], may_wait: Callable[[A], bool] = lambda _: True
) -> Iterator[B]:
    """`map`, in threads. An item that may not wait is given out before the next is asked for."""
    pool, abandoned = ThreadPoolExecutor(THREADS), False
    waiting: deque[Future[B]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while len(waiting) > THREADS * may_wait(item):
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    except GeneratorExit:
        # The garbage collector may close this within a thread that is just starting, where a join deadlocks.
        abandoned = True
        raise
    finally:
        pool.shutdown(wait=not abandoned, cancel_futures=True)


@contextmanager
def importing_meanwhile(module: str) -> Iterator[None]:
    """For a slow import that is needed after the block. The block itself must not touch that module."""
    if module in sys.modules or THREADS == 1:
        yield
        return
    usual = sys.getswitchinterval()
    # An import holds Python's lock, for which NumPy would wait 5 ms after each of its many calls.
    sys.setswitchinterval(_SHORT_TURN)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(import_module, module).add_done_callback(lambda _: sys.setswitchinterval(usual))
            yield
    finally:
        sys.setswitchinterval(usual)


def wait_until(ended: Callable[[], object]) -> None:
    """In short naps, since once polars is imported Ctrl-C no longer ends a wait that has no time limit."""
    while not ended():
        time.sleep(0.05)
