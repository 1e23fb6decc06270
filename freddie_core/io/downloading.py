"""Fetching a spacecraft's data into a cache: an archive's daily tables, or datasets of a HAPI server."""

import calendar
import json
import logging
import math
import re
import socket
import sys
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self, get_args

import httpx
from socksio import SOCKSError

from freddie_core.clock import DAY, iso
from freddie_core.contracts import Archive
from freddie_core.contracts.progress import Progress, counted
from freddie_core.errors import InputError, first_line
from freddie_core.outputs import whole_file
from freddie_core.result import Result, Summary

log = logging.getLogger(__name__)

LARGEST_TABLE = 2**30  # bytes; a day at 20 Hz has about 200 MB
_FIRST_PAUSE = 0.5  # seconds, doubled after each failure
_NO_DATA = re.compile(rb'\s*(\Z|\{.*"code"\s*:\s*1201)', re.DOTALL)  # HAPI's two ways to say so

Outcome = Literal["fetched", "cached", "absent"]


class _Transient(Exception):
    """A failure that another try may get past."""


class Download(Result):
    """As a path it stands for the cache."""

    cache: Path
    fetched: list[date]
    cached: list[date]
    absent: list[date]
    failed: dict[date, str]

    @classmethod
    def of(cls, cache: Path, outcomes: Mapping[date, Outcome | _Transient]) -> Self:
        days = {kind: sorted(day for day in outcomes if outcomes[day] == kind) for kind in get_args(Outcome)}
        failed = {day: str(why) for day, why in sorted(outcomes.items()) if isinstance(why, _Transient)}
        return cls(cache=cache, failed=failed, **days)

    def __fspath__(self) -> str:
        return str(self.cache)

    def summary(self) -> Summary:
        lacking = [f"The archive lacks: {', '.join(map(str, self.absent))}"] if self.absent else []
        return [f"{len(self.fetched)} days fetched and {len(self.cached)} already there, in {self.cache}", *lacking]


@dataclass(frozen=True)
class Fetching:
    """From `url` into `cache`, a day at a time."""

    archive: Archive
    url: str
    cache: Path
    timeout: float
    retries: int
    stopping: threading.Event = field(default_factory=threading.Event)

    def daily_tables(self, days: Sequence[date], full_cadence: bool, workers: int, progress: Progress) -> Download:
        try:
            client = httpx.Client(timeout=self.timeout, follow_redirects=True)
        except (ValueError, ImportError, httpx.InvalidURL) as error:
            # The library's own words may quote the proxy's password.
            kinds = "an http, https, socks5 or socks5h address"
            raise InputError(f"the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY must be {kinds}") from error

        def fetch(day: date) -> Outcome | _Transient:
            return self._tried(partial(self._table, client, self.archive.path(day, full_cadence)))

        with client, ThreadPoolExecutor(workers) as pool:
            try:
                outcomes = pool.map(fetch, days)
                return Download.of(self.cache, {day: next(outcomes) for day in counted(days, "Downloading", progress)})
            except httpx.InvalidURL as error:
                raise InputError(f"{self.url}: not a valid address ({first_line(error)})") from error
            finally:
                self.stopping.set()
                pool.shutdown(cancel_futures=True)

    def over_hapi(self, days: Sequence[date], start: int, stop: int, progress: Progress) -> Download:
        """Of the days, only the seconds from `start` to `stop`."""
        outcomes = {}
        with TemporaryDirectory() as scratch, _borrowed_by_hapiclient(self.timeout):
            server = _HapiServer(self.url, Path(scratch), self.cache)
            for day in counted(days, "Downloading", progress):
                midnight = calendar.timegm(day.timetuple())
                span = max(start, midnight), min(stop, midnight + DAY)
                outcomes[day] = self._tried(partial(server.fetch_all, self.archive.hapi, *span))
        return Download.of(self.cache, outcomes)

    def _tried(self, fetch: Callable[[], Outcome]) -> Outcome | _Transient:
        attempt = 0
        while True:
            try:
                return fetch()
            except httpx.HTTPStatusError as error:
                return _Transient(f"HTTP {error.response.status_code}")
            except (_Transient, httpx.RequestError, SOCKSError) as error:
                if attempt == self.retries or self.stopping.wait(_FIRST_PAUSE * 2**attempt):
                    return _Transient(first_line(error))
            attempt += 1

    def _table(self, client: httpx.Client, name: str) -> Outcome:
        if (self.cache / name).is_file():
            return "cached"
        with client.stream("GET", f"{self.url}/{name}") as response:
            if response.status_code in (404, 410):
                return "absent"
            if response.is_server_error or response.status_code in (408, 429):
                raise _Transient(f"HTTP {response.status_code}")
            response.raise_for_status()
            with whole_file(self.cache / name) as part, part.open("wb") as file:
                head = tail = b""
                for block in response.iter_bytes():
                    if self.stopping.is_set() or file.tell() > LARGEST_TABLE:
                        raise _Transient("interrupted" if self.stopping.is_set() else "larger than any day's table")
                    file.write(block)
                    head, tail = (head + block[:64])[:64], block[-1:] or tail
                # A maintenance page also comes with status 200, and a server need not state a length.
                if not self.archive.first_row.match(head) or tail != b"\n":
                    raise _Transient("the answer is not a whole table")
        return "fetched"


class _HapiServer:
    """Each dataset's day is kept as HAPI's CSV with its header. hapiclient's own cache, of pickles, is only scratch."""

    def __init__(self, url: str, scratch: Path, cache: Path) -> None:
        self._url, self._scratch, self._cache = url, scratch, cache
        self._infos: dict[str, dict[str, Any] | None] = {}

    def fetch_all(self, datasets: Mapping[str, Sequence[str]], start: int, stop: int) -> Outcome:
        """The time is absent if the first dataset lacks it."""
        outcome: Outcome = "cached"
        for place, (dataset, parameters) in enumerate(datasets.items()):
            if self._path(dataset, parameters, start, stop).is_file():
                continue
            if dataset not in self._infos:
                self._infos[dataset] = self._info(dataset, parameters, needed=place == 0)
            if (info := self._infos[dataset]) and self._fetch(info, dataset, parameters, start, stop):
                outcome = "fetched"
            elif place == 0:
                return "absent"
        return outcome

    def _fetch(self, info: dict[str, Any], dataset: str, parameters: Sequence[str], start: int, stop: int) -> bool:
        # A day that the server may still add to gets another name, and so is asked for again.
        first, stop = max(start, _hapi_time(info["startDate"])), min(stop, _hapi_time(info["stopDate"]))
        names = ",".join(parameter["name"] for parameter in info["parameters"][1:])
        if first >= stop or not (rows := self._rows(info["x_dataset"], names, first, stop)):
            return False
        header = json.dumps({"HAPI": "", **info, "format": "csv"}, indent=1).replace("\n", "\n#")
        with whole_file(self._path(dataset, parameters, start, stop)) as part:
            part.write_bytes(f"#{header}\n".encode() + rows)
        return True

    def _path(self, dataset: str, parameters: Sequence[str], start: int, stop: int) -> Path:
        first, last = (re.sub("[-:]", "", iso(time)) for time in (start, stop))
        chosen = zlib.crc32(",".join(sorted(parameters)).encode())
        return self._cache / folder_name(dataset) / f"{first}_{last}_{chosen:010}.csv"

    def _info(self, dataset: str, wanted: Sequence[str], needed: bool) -> dict[str, Any] | None:
        """With the time and the wanted parameters alone. CDAWeb parts a dataset with several clocks into NAME@0 on."""
        try:
            listed = [entry["id"] for entry in self._ask()["catalog"]]
            infos = [self._ask(name) for name in listed if dataset in (name, name.partition("@")[0])]
            offered = [[parameter["name"] for parameter in info["parameters"]] for info in infos]
        except (LookupError, TypeError) as error:
            raise InputError(f"{self._url}: gives no HAPI catalog or info ({first_line(error)})") from error
        for info, names in zip(infos, offered, strict=True):
            if set(wanted) <= set(names):
                clock, *others = info["parameters"]
                kept = [clock, *(parameter for parameter in others if not wanted or parameter["name"] in wanted)]
                own = {key: value for key, value in info.items() if not key.startswith("x_")}
                return {**own, "x_dataset": info["x_dataset"], "parameters": kept}
        choices = ", ".join(name for names in offered for name in names[1:])
        fault = (
            f"{dataset} lacks one of {', '.join(wanted)}; it has {choices}" if infos else f"has no dataset {dataset}"
        )
        if needed:
            raise InputError(f"{self._url}: {fault}")
        log.warning("%s: %s", self._url, fault)
        return None

    def _rows(self, dataset: str, parameters: str, start: int, stop: int) -> bytes:
        failure = None
        try:
            self._ask(dataset, parameters, iso(start), iso(stop))
        except _Transient as error:
            failure = error
        answers = [path.read_bytes() for path in self._scratch.rglob("*.csv")]
        for path in [*self._scratch.rglob("*.csv"), *self._scratch.rglob("*.npy")]:
            path.unlink()
        if answers and _NO_DATA.match(answers[0]) and (answers[0] or not failure):
            return b""
        if failure or not re.match(rb"\s*\d{4}-", answers[0]) or not answers[0].endswith(b"\n"):
            raise failure or _Transient("the answer is not a whole table")
        return answers[0]

    def _ask(self, *request: str) -> Any:
        from hapiclient import hapi

        try:
            return hapi(self._url, *request, cachedir=str(self._scratch), format="csv", dt_chunk=None)
        except Exception as error:  # the client lets through whatever a bad answer causes in its parsers
            raise _Transient(first_line(error)) from error


def folder_name(dataset: str) -> str:
    return re.sub(r"[^\w-]+", "_", dataset)


def _hapi_time(text: str) -> int:
    from hapiclient import hapitime2datetime

    return math.ceil(hapitime2datetime(text, allow_missing_Z=True)[0].timestamp())


@contextmanager
def _borrowed_by_hapiclient(timeout: float) -> Iterator[None]:
    """It sets no timeout of its own, and replaces the exception hook when it fails."""
    hook, usual_timeout = sys.excepthook, socket.getdefaulttimeout()
    socket.setdefaulttimeout(timeout)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.excepthook = hook
        socket.setdefaulttimeout(usual_timeout)
