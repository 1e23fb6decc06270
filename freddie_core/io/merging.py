"""Several sources for one time: whose they are, which version holds, and giving each field its position and plasma."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from freddie_core.clock import MICROSECONDS, iso
from freddie_core.contracts.series import FIELD, MEASURED, POSITION, Channels, has_position, is_measured, norm
from freddie_core.errors import InputError
from freddie_core.io.resampling import Samples, along_orbit, at_ticks, in_time_order, joined, middle_of
from freddie_core.io.table import Facts, stated
from freddie_core.recording import Recording, Spool
from freddie_core.spelling import option

TRACK = MEASURED[POSITION]
_ROWS_A_PART, _TICKS_AT_ONCE = 2**12, 2**17
_REACH = 7_200  # ticks; samples so far from a field may shape its track
_APART = 300  # ticks between two spacecraft, so that no window of a model holds much of both
_SAME_PLACE, _SAME_FIELD = 0.002, 0.1  # of the distance, and of the strength
_FEWEST_CLASHES = 3, 30  # rows, by position and by field

# How archives name spacecraft in files and variables. `the` and `wind` are words too, so they count only in front.
_SPACECRAFT = {
    r"(?:th|themis[-_ ]?)([a-d])|^th(e)(?=_(?:l\d|fg|st|or|mom|esa|pe|pos))|themis[-_ ]?(e)|^th(e)$": "th",
    r"(?:c|cl|cluster[-_ ]?)([1-4])": "c",
    r"mms[-_ ]?([1-4])": "mms",
    r"goes[-_ ]?0?(\d\d?)|g(1\d)": "goes",
    r"rbsp[-_ ]?([ab])": "rbsp",
    r"(?:sc|probe|sat|craft|spacecraft)[-_ ]?(\d)|(?:probe|craft|spacecraft)[-_ ]?([a-e])": "sc",
    r"^(?:wi|wind)()": "wind",
    r"^(?:ac|ace)()": "ace",
    r"(?:mvn|maven)()": "maven",
    r"(?:gll|galileo)()": "galileo",
    r"(?:jno|juno)()": "juno",
    r"(?:mio|mmo)()": "mio",
    **{f"{name}()": name for name in ("omni", "geotail", "mex", "vex", "cassini", "messenger", "mpo")},
}
_VERSION = re.compile(r"(?<![a-z\d])v(?:er(?:sion)?)?[-_ ]?(\d+(?:\.\d+)*)(?:[-_]?r(\d+))?(?![a-z\d])")


@dataclass(frozen=True)
class Product:
    """What a file is, as far as it says."""

    spacecraft: str = ""
    name: str = ""
    """The same for its other days and versions."""
    version: tuple[int, ...] = ()

    def replaces(self, other: "Product") -> bool:
        return (self.spacecraft, self.name) == (other.spacecraft, other.name) and self.version > other.version > ()

    def may_be_of(self, spacecraft: str) -> bool:
        return not spacecraft or self.spacecraft in ("", spacecraft)


def spacecraft_in(text: str, stated: bool = False) -> str:
    """One name for each, or empty. Text that is `stated` to be a spacecraft's name counts even if it is unknown."""
    text = text.strip().lower()
    for pattern, name in _SPACECRAFT.items():
        if found := re.search(rf"(?<![a-z\d])(?:{pattern})(?![a-z\d])", text):
            return name + "".join(filter(None, found.groups()))
    return re.sub(r"[\W_]+", "", text.partition(">")[0]) if stated else ""


def product_of(file_name: str, in_columns: str, facts: Facts) -> Product:
    path = PurePosixPath(file_name.lower().replace("\\", "/"))
    said = stated(facts, "spacecraft")[0]
    spacecraft = spacecraft_in(said) or in_columns or spacecraft_in(path.name) or spacecraft_in(said, stated=True)
    named = _VERSION.search(path.name) or _VERSION.fullmatch(path.parent.name)
    version = re.findall(r"\d+", " ".join(filter(None, named.groups())) if named else stated(facts, "version")[0])
    name = re.sub(r"\d{4}-\d\d-\d\d|\d{4,}", "", _VERSION.sub("", path.name).partition(".")[0]) if named else ""
    return Product(spacecraft or spacecraft_in(path.parent.name), name, tuple(map(int, version)))


class Companion(NamedTuple):
    """The position or a plasma channel, at rising times of its own."""

    channels: Channels
    samples: Samples


def disagreement(seconds: np.ndarray, one: np.ndarray, other: np.ndarray, by_field: bool, slack: float = 1) -> str:
    """How two sets of rows for the same times differ, if they cannot be of one spacecraft.

    `slack` is the seconds by which their clocks may differ.
    """
    if (both := np.flatnonzero(has_position(one) & has_position(other))).size >= _FEWEST_CLASHES[0]:
        here, apart = one[both, POSITION], norm(one[both, POSITION] - other[both, POSITION])
        moving = np.diff(seconds[both]) > 0
        speed = np.median(norm(np.diff(here, axis=0))[moving] / np.diff(seconds[both])[moving]) if moving.any() else 0
        if (far := apart > _SAME_PLACE * norm(here) + speed * slack).sum() >= max(_FEWEST_CLASHES[0], len(both) / 20):
            return f"with positions {np.median(apart[far]):,.0f} km apart from {iso(seconds[both][far][0])}"
    if by_field and (both := np.flatnonzero(is_measured(one) & is_measured(other))).size >= _FEWEST_CLASHES[1]:
        share = np.median(norm(one[both, FIELD] - other[both, FIELD]) / norm(one[both, FIELD]))
        if share > _SAME_FIELD:
            return f"with fields that differ by {share:.0%} from {iso(seconds[both][0])}"
    return ""


class _Spooled(NamedTuple):
    start: int
    stop: int
    """Microseconds of its first and last sample."""
    channels: Channels
    offset: int


@dataclass
class Contribution:
    """What one source gave."""

    name: str
    product: Product = Product()
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The ticks that its field reaches."""
    lacks_position: bool = False
    companions: list[_Spooled] = field(default_factory=list)
    lacking: str = ""
    """What to say if it is of no use."""
    is_used: bool = False
    is_replaced: bool = False
    """Whether others serve in its place, so that its being of no use is no fault."""


class Merger:
    """Positions and plasma wait in a scratch file until every field is in the recording."""

    def __init__(self, recording: Recording, spool: Spool) -> None:
        self._recording, self._planet, self._spool = recording, recording.planet, spool
        self.sources: list[Contribution] = []
        self._parts: dict[Channels, list[tuple[Contribution, _Spooled]]] = defaultdict(list)
        self._reaches: dict[Channels, np.ndarray] = {}

    def spool(self, companion: Companion) -> Iterator[_Spooled]:
        samples = companion.samples
        if companion.channels == TRACK and len(samples.values):  # a position a tick is enough
            ticks = samples.microseconds // round(self._planet.tick * MICROSECONDS)
            samples = samples.where(np.r_[True, ticks[1:] > ticks[:-1]])
        for first in range(0, len(samples.values), _ROWS_A_PART):
            time, values = (array[first : first + _ROWS_A_PART] for array in samples)
            yield _Spooled(time[0], time[-1], companion.channels, self._spool.write(time, values))

    def settle(self) -> None:
        """Leaves one spacecraft and one version for each time, or refuses."""
        fields = sorted((source for source in self.sources if source.spans), key=lambda source: source.spans[0])
        self._refuse_two_spacecraft(fields)
        self._withdraw_old_versions(fields)
        self._refuse_disagreements()
        for source in self.sources:
            for part in source.companions:
                self._parts[part.channels].append((source, part))
            if fields and source.lacking and not (source.spans or source.is_replaced):
                source.lacking = f"serves no field of its time, and {source.lacking}"
        self._reaches = {kind: np.array([part[:2] for _, part in parts]) for kind, parts in self._parts.items()}

    def _refuse_two_spacecraft(self, fields: list[Contribution]) -> None:
        named = sorted(
            (*span, at) for at, source in enumerate(fields) if source.product.spacecraft for span in source.spans
        )
        latest: dict[str, tuple[int, str]] = {}
        for start, stop, at in named:
            name, spacecraft = fields[at].name, fields[at].product.spacecraft
            for other, (reach, its_file) in latest.items():
                if other != spacecraft and start < reach + _APART:
                    raise InputError(
                        f"{its_file} is of {other}, and {name} of {spacecraft}. Two spacecraft are two recordings: "
                        f"choose one at a time, like {option('spacecraft', other)}"
                    )
            latest[spacecraft] = max(latest.get(spacecraft, (0, "")), (stop, name))

    def _withdraw_old_versions(self, fields: list[Contribution]) -> None:
        """Also where the newer has holes, since it may have removed what was bad."""
        reaching: list[Contribution] = []
        for source in (source for source in fields if source.product.version):
            reaching = [other for other in reaching if other.spans[-1][1] > source.spans[0][0]]
            for other in reaching:
                for newer, older in ((source, other), (other, source)):
                    if newer.product.replaces(older.product):
                        self._recording.withdraw(older.name, newer.spans[0][0], newer.spans[-1][1])
            reaching.append(source)
        kept = self._recording.spans_by_source()
        for source in fields:
            source.spans = kept.get(source.name, [])
            if not source.spans:
                source.lacking, source.is_replaced, source.companions = "a newer version replaces it", True, []

    def _refuse_disagreements(self) -> None:
        tick = self._planet.tick
        for overlap in self._recording.overlaps():
            slack = max(overlap.cadences) * tick
            # Means over different times differ, and so may what a mission ranks.
            alike = max(overlap.cadences) < 1.2 * min(overlap.cadences) and overlap.of_one_rank
            if clash := disagreement(overlap.ticks * tick, *overlap.rows, alike, slack):
                raise _cannot_tell(*overlap.names, clash)

    def complete(self, source: Contribution) -> None:
        """Gives its field the position, where it lacks one, and the plasma."""
        for kind in self._parts:
            for start, stop in source.spans if kind != TRACK or source.lacks_position else ():
                for first in range(start, stop, _TICKS_AT_ONCE):
                    self._complete(source, kind, np.arange(first, min(first + _TICKS_AT_ONCE, stop)))

    def _complete(self, source: Contribution, kind: Channels, ticks: np.ndarray) -> None:
        tick, (starts, stops) = self._planet.tick, self._reaches[kind].T
        first, last = ((ticks[0] - _REACH) * tick * MICROSECONDS, (ticks[-1] + _REACH) * tick * MICROSECONDS)
        near = [self._parts[kind][at] for at in np.flatnonzero((starts <= last) & (stops >= first))]
        for other, _ in near:
            if not other.product.may_be_of(source.product.spacecraft):
                other.lacking = f"is of {other.product.spacecraft}, but the field is of {source.product.spacecraft}"
                other.is_replaced = True
        near = [(other, part) for other, part in near if other.product.may_be_of(source.product.spacecraft)]
        if not near:
            return
        # Its own go first, then those that name its spacecraft, then the newest.
        near.sort(key=lambda pair: pair[0].product.version, reverse=True)
        near.sort(key=lambda pair: (pair[0] is not source, pair[0].product.spacecraft != source.product.spacecraft))
        samples = self._first_of(source, near)
        if kind == TRACK:
            values = along_orbit(samples, ticks * tick + middle_of(tick), self._planet)
        else:
            values = at_ticks(samples, ticks, self._planet)[:, None]
        found = np.isfinite(values[:, 0])
        self._recording.complete(source.name, ticks[found], values[found], kind)
        for other, _ in near if found.any() else ():
            other.is_used = True

    def _first_of(self, source: Contribution, parts: Sequence[tuple[Contribution, _Spooled]]) -> Samples:
        """Where files overlap, the first holds: two ephemerides interleaved would make the curve ring."""
        loaded = [Samples(*self._spool.read(part.offset)) for _, part in parts]
        kept = []
        for number, ((other, part), samples) in enumerate(zip(parts, loaded, strict=True)):
            new = np.ones(len(samples.values), bool)
            for (better, earlier), known in zip(parts[:number], loaded, strict=False):
                if earlier.start <= part.stop and earlier.stop >= part.start:
                    shared = (samples.microseconds >= earlier.start) & (samples.microseconds <= earlier.stop)
                    new &= ~shared
                    if better is not source and better is not other:
                        self._check_rivals(source, better, other, known, samples.where(shared))
            kept.append(samples.where(new))
        return in_time_order(joined(*kept))

    def _check_rivals(
        self, source: Contribution, better: Contribution, other: Contribution, known: Samples, rival: Samples
    ) -> None:
        ours, theirs = better.product, other.product
        if ours.replaces(theirs) or (ours.spacecraft == source.product.spacecraft != theirs.spacecraft):
            return
        if ours.spacecraft and not theirs.may_be_of(ours.spacecraft):
            raise InputError(
                f"{better.name} is of {ours.spacecraft}, and {other.name} of {theirs.spacecraft}; "
                f"say which the field in {source.name} is of, like {option('spacecraft', ours.spacecraft)}"
            )
        if rival.values.shape[1] == len(TRACK):
            seconds = rival.microseconds / MICROSECONDS
            if clash := disagreement(seconds, along_orbit(known, seconds, self._planet), rival.values, False, slack=30):
                raise _cannot_tell(better.name, other.name, clash)


def _cannot_tell(one: str, other: str, clash: str) -> InputError:
    if one == other:
        return InputError(f"{one}: has several rows for one time, {clash}; give each spacecraft a file of its own")
    return InputError(
        f"{one} and {other} hold the same time, {clash}, and name no other spacecraft or version; give one of them"
    )
