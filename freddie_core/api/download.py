import os
from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from freddie_core import registry, workspace
from freddie_core.api.arguments import Names, PathLike, Time, as_names, as_path, as_time_text
from freddie_core.api.calls import api_call
from freddie_core.api.display import progress_bars
from freddie_core.clock import DAY
from freddie_core.contracts import Archive
from freddie_core.errors import FreddieError, InputError
from freddie_core.io.downloading import Download, Fetching, folder_name
from freddie_core.io.merging import spacecraft_in
from freddie_core.io.times import parse_time
from freddie_core.spelling import Flag, option


class IncompleteDownload(FreddieError):
    """`result` says which days did arrive."""

    def __init__(self, message: str, result: Download) -> None:
        super().__init__(message)
        self.result = result


class NoSuchDays(IncompleteDownload, InputError):
    """The archive has none of the days."""


@api_call
def download(
    start: Annotated[Time, Flag("The first day, like 2011-09-01 or 2011-244. Over HAPI, also a time.")],
    stop: Annotated[Time | None, Flag("The last day, included; or a time. Default: the day of START.")] = None,
    *,
    spacecraft: Annotated[
        str | None, Flag("Like themis-b, mms1, cluster-3, goes-16 or maven.", names_from="archives")
    ] = None,
    server: Annotated[str | None, Flag("A HAPI server. Default: FREDDIE_HAPI_URL, else CDAWeb.")] = None,
    dataset: Annotated[str | None, Flag("Any dataset of a HAPI server, in place of a spacecraft.")] = None,
    parameters: Annotated[Names | None, Flag("Those of --dataset to get, with commas. Default: all.")] = None,
    archive: Annotated[str | None, Flag("An archive that a plugin adds. Default: pds.")] = None,
    cache: Annotated[PathLike | None, Flag("Default: the spacecraft's or archive's name, in the workspace.")] = None,
    full_cadence: Annotated[bool, Flag("Of daily tables: every sample, not means.")] = False,
    url: Annotated[str | None, Flag("A mirror. Default: FREDDIE_PDS_URL, else the archive.")] = None,
    workers: Annotated[int, Field(ge=1, le=16), Flag("Daily tables fetched at once.")] = 4,
    timeout: Annotated[float, Field(ge=0.1, le=86400), Flag("Seconds of silence that end a try.")] = 30,
    retries: Annotated[int, Field(ge=0, le=10), Flag("Further tries for each day.")] = 3,
) -> Download:
    """Get a spacecraft's field, position and plasma from its archive, or any dataset over HAPI.

    The result stands for the folder, which `predict` reads as it is.
    """
    source = _archive(spacecraft, archive, dataset, as_names(parameters))
    if server and not source.hapi:
        raise InputError(f"{option('server')} needs a {option('dataset')}, or a {option('spacecraft')} that has HAPI")
    url = server or url or os.environ.get(f"FREDDIE_{'HAPI' if source.hapi else source.name.upper()}_URL") or source.url
    if not url:
        raise InputError(f"name the HAPI server of {dataset} with {option('server')}")
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{url}: not an http or https address")
    first, last = _span(start, stop, whole_days=not source.hapi)
    days = [date(1970, 1, 1) + timedelta(day) for day in range(first // DAY, (last - 1) // DAY + 1)]
    if days[0] < source.first_day or days[-1] > source.last_day:
        raise InputError(f"{source.mission} flew from {source.first_day} to {source.last_day}; choose days within that")
    folder = as_path(cache, "cache") or workspace.home() / source.name
    fetching = Fetching(source, url.rstrip("/"), folder, timeout, retries)
    with progress_bars() as progress:
        if source.hapi:
            result = fetching.over_hapi(days, first, last, progress)
        else:
            result = fetching.daily_tables(days, full_cadence, workers, progress)
    if result.failed:
        day, why = next(iter(result.failed.items()))
        raise IncompleteDownload(
            f"{len(result.failed)} days failed, first {day} ({why}); run the command again", result
        )
    if len(result.absent) == len(days):
        raise NoSuchDays(f"{url} has none of these days", result)
    return result


def _archive(spacecraft: str | None, archive: str | None, dataset: str | None, parameters: tuple[str, ...]) -> Archive:
    if sum(map(bool, (spacecraft, archive, dataset))) > 1:
        raise InputError(f"give only one of {option('spacecraft')}, {option('archive')} and {option('dataset')}")
    if dataset:
        usual = next((known.url for known in registry.archives if known.hapi), "")
        return Archive(name=folder_name(dataset), mission=dataset, url=usual, hapi={dataset: parameters})
    if parameters:
        raise InputError(f"{option('parameters')} are those of a {option('dataset')}")
    if not spacecraft:
        return registry.archives.get(archive)
    for known in registry.archives:
        if spacecraft_in(spacecraft, stated=True) == spacecraft_in(known.mission, stated=True):
            return known
    choices = ", ".join(known.mission for known in registry.archives)
    raise InputError(f"unknown spacecraft {spacecraft!r}; choose from: {choices}; or name a {option('dataset')}")


def _span(start: Time, stop: Time | None, whole_days: bool) -> tuple[int, int]:
    """In seconds. A stop with no time of day includes its day."""
    first, text = parse_time(as_time_text(start)), "" if stop is None else as_time_text(stop)
    last = parse_time(text) if text else first - first % DAY
    if whole_days or (":" not in text and last % DAY == 0):
        last += DAY - last % DAY
    if last <= first:
        raise InputError(f"the stop, {text}, comes before the start, {as_time_text(start)}")
    return first, last
