"""The one place that acts on what a table states: its clock, stamps, bad samples, units and frames, for all formats."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import numpy as np

from freddie_core import registry
from freddie_core.clock import DAY, EARLIEST, FIRST_YEAR, LAST_YEAR, LATEST, MICROSECONDS, iso
from freddie_core.contracts import Planet
from freddie_core.contracts.series import (
    CADENCE,
    FIELD,
    MEASURED,
    PLASMA,
    POSITION,
    SPREAD,
    Channels,
    Series,
    has_position,
    is_measured,
    norm,
)
from freddie_core.errors import InputError
from freddie_core.io import artefacts
from freddie_core.io.columns import CALENDAR, VELOCITY_ROLES, ColumnChooser, chosen_of
from freddie_core.io.conversion import Conversion, Converter, to_cartesian
from freddie_core.io.merging import TRACK, Companion, Product, disagreement, product_of, spacecraft_in
from freddie_core.io.resampling import (
    COARSEST_CADENCE,
    FULL_CADENCE,
    Samples,
    cadence,
    cadence_at_samples,
    in_time_order,
    joined,
    local_cadence,
    on_ticks,
)
from freddie_core.io.sources import Notes, PassedOver
from freddie_core.io.table import Table, stated, valid_range
from freddie_core.io.times import Times
from freddie_core.read_options import ReadOptions
from freddie_core.recording import ColumnUse
from freddie_core.spelling import option

_SPARSE = 0.6  # where fewer of the field's rows have a position of their own, it is interpolated
_STAMPS = {"start|begin|left": 0.0, "mid|cent": 0.5, "end|stop|right": 1.0}
_STAMP_REMARK = re.compile(
    r"\b(start|begin|end|mid|cent)\w* (?:point |time )?of (?:the |each |its |an? )?(?:[-\w.]+ ){0,3}"
    r"(?:averag|interval|bin\b|mean|minute|accumul)"
)
_FLAG_WORDS = {"false": 0, "good": 0, "ok": 0, "no": 0, "true": 1, "bad": 1, "yes": 1, "": 0}


@dataclass(frozen=True)
class Statement:
    """How a table is taken, and what it says of itself."""

    uses: tuple[ColumnUse, ...]
    product: Product
    planet: str
    frame_is_assumed: bool
    lacking: str
    unfound: tuple[str, ...]


@dataclass(frozen=True)
class Sampling:
    """Of the field in one part of a table, in seconds."""

    finest_cadence: float
    too_coarse: float


Part = Statement | Sampling | Series | Companion


class MeasurementReader:
    def __init__(
        self, options: ReadOptions, planet: Planet, further: Mapping[str, Sequence[str]], notes: Notes
    ) -> None:
        self._options, self._planet, self._notes = options, planet, notes
        self._coarsest = COARSEST_CADENCE * registry.planets[planet.name].tick  # seconds, whatever the time scale
        self._channels = (*MEASURED, *SPREAD, *(channel for channel in further if channel not in PLASMA), *PLASMA)
        self.chooser = ColumnChooser(options, planet, further, notes)
        self.converter = Converter(options, planet, self.chooser.names, notes)

    def parts(self, tables: Iterable[Table], name: str, file_name: str, archived_frame: str | None) -> Iterator[Part]:
        """Of the parts of one file's table, or of its several if its variables have their own times."""
        rows = 0
        for _, alike in groupby(filter(len, tables), lambda table: table.frame.columns):
            first = next(alike)
            rows += len(first)
            conversion = self.converter.of(first, file_name, archived_frame)
            yield (statement := self._statement(first, file_name, conversion))
            present = {*MEASURED, *first.frame.columns, *["speed"] * ("vx" in first)}
            channels = tuple(role for role in self._channels if role in present)
            own = (self._of_spacecraft(table, statement.product.spacecraft) for table in chain([first], alike))
            parts = (self._samples(table, channels, conversion) for table in own if len(table))
            for samples in _in_whole_ticks(parts, round(self._planet.tick * MICROSECONDS)):
                yield from self._channels_of(first, samples, channels, conversion)
        if not rows:
            raise InputError(f"{name}: has a header but no rows")

    def _statement(self, table: Table, file_name: str, conversion: Conversion) -> Statement:
        chosen = chosen_of(table.layout)
        product = product_of(table.source if file_name else "", chosen.spacecraft, table.facts)
        asked = spacecraft_in(self._options.spacecraft or "", stated=True)
        if "spacecraft" in table:
            product = replace(product, spacecraft=asked or spacecraft_in(table.text("spacecraft")[0], stated=True))
        elif asked and product.spacecraft not in ("", asked):
            raise PassedOver(f"{table.source}: is of {product.spacecraft}")
        planet = stated(table.facts, "planet")[0].lower()
        return Statement(conversion.uses, product, planet, conversion.frame_is_assumed, chosen.lacking, chosen.unfound)

    def _of_spacecraft(self, table: Table, spacecraft: str) -> Table:
        if "spacecraft" not in table:
            return table
        cells = table.text("spacecraft")
        named = {cell: spacecraft_in(cell, stated=True) for cell in cells.unique().sort()}
        if len(found := sorted(set(named.values()) - {""})) > 1 and not self._options.spacecraft:
            fix = option("spacecraft", found[0])
            raise InputError(f"{table.source}: has rows of both {found[0]} and {found[1]}; choose one, like {fix}")
        return table.where(cells.is_in([cell for cell, name in named.items() if name in ("", spacecraft)]).to_numpy())

    def _samples(self, table: Table, channels: Channels, conversion: Conversion) -> Samples:
        stamps, values = _stamps(table), self._values(table, channels, conversion)
        if stamps.empty.any():
            table.refuse(stamps.empty & np.isfinite(values).any(axis=1), "time", "is not a time")
        time = stamps.microseconds
        stray = ~stamps.empty & ((time < EARLIEST * MICROSECONDS) | (time >= LATEST * MICROSECONDS))
        kept = ~(stray | stamps.leap | stamps.empty)
        if stray.any() or not kept.any():
            cause = f"dated outside {FIRST_YEAR} to {LAST_YEAR}"
            if not kept.any():
                table.fail(0, f"every row is {cause}")
            place = f"{table.source}, {table.row_word} {table.lines[stray][0]}"
            self._notes.give(cause, f"{place}: ignored {stray.sum()} rows {cause}")
        samples = Samples(stamps.microseconds, values).where(kept)
        _refuse_two_tracks(table.source, samples)
        return self._centred(table, samples)

    def _values(self, table: Table, channels: Channels, conversion: Conversion) -> np.ndarray:
        """In km, nT, cm^-3 and km/s, and NaN where the file calls them bad."""
        values = np.empty((len(table), len(channels)), np.float32, order="F")  # what follows goes by columns
        measured = [role for role in channels if role not in PLASMA]
        with np.errstate(over="ignore"):
            for at, role in enumerate(measured):
                values[:, at] = table.numbers(role) if role in table else np.nan
        for quantity, vector in (("position", POSITION), ("field", FIELD)):
            if f"{quantity} magnitude" in table:
                four = np.column_stack([values[:, vector], table.numbers(f"{quantity} magnitude")])
                as_first, as_last = np.abs(norm(four[:, 1:]) - four[:, 0]), np.abs(norm(four[:, :3]) - four[:, 3])
                if ((as_first < as_last) & (as_first < 0.02 * four[:, 0])).sum() > (as_first >= as_last).sum():
                    values[:, vector] = four[:, 1:]
        artefacts.blank_fills(values[:, : len(measured)], self._planet.radius / conversion.scale.get("x", 1))
        lowest, highest = valid_range(table.facts)
        if np.isfinite([lowest, highest]).any():
            values[((values[:, FIELD] < lowest) | (values[:, FIELD] > highest)).any(axis=1), FIELD] = np.nan
        if "flag" in table and "bx" in table and (bad := _flagged(table)).any():
            values[bad, FIELD] = np.nan
            keep = f"{option('column', 'flag=none')} keeps them"
            self._notes.give("flag", f"{table.source}: ignored {bad.sum():,} rows by {table.titles['flag']}; {keep}")
        for at, role in enumerate(channels):
            if role in PLASMA:
                values[:, at] = _plasma(table, role, conversion.scale)
            elif conversion.scale.get(role, 1) != 1:
                values[:, at] *= conversion.scale[role]
        if conversion.spherical:
            to_cartesian(values, conversion.spherical)
        return values

    def _centred(self, table: Table, samples: Samples) -> Samples:
        """A mean stands for the middle of its interval. An ephemeris holds no means, unless it says so."""
        column = table.stated.get("time") or table.stated["minute"]
        remark = _STAMP_REMARK.search(column.about.lower().partition("\n")[0])
        said = [column.stamp, *stated(table.facts, "stamp"), remark[1] if remark else ""]
        said += [self._options.stamp or ""] * ("bx" in table or "x" not in table)
        place = next((place for place in map(_stamp_place, said) if place is not None), 0.5)
        if place == 0.5:
            return samples
        moments, rows = np.unique(samples.microseconds, return_inverse=True)
        interval = column.interval * MICROSECONDS if column.interval else cadence_at_samples(moments)[rows]
        return samples._replace(microseconds=samples.microseconds + np.round((0.5 - place) * interval).astype(np.int64))

    def _channels_of(
        self, table: Table, samples: Samples, channels: Channels, conversion: Conversion
    ) -> Iterator[Part]:
        """The field on ticks, with what was measured along with it; and apart, what has times of its own."""
        for at, channel in enumerate(channels):
            if channel in PLASMA:
                own = Samples(samples.microseconds, samples.values[:, at : at + 1])
                yield Companion((channel,), in_time_order(own.where(np.isfinite(own.values[:, 0]))))
        channels = tuple(channel for channel in channels if channel not in PLASMA)
        time, values = samples = Samples(samples.microseconds, samples.values[:, : len(channels)])
        measured, placed = is_measured(values), has_position(values)
        # A position that is held until the next one is as sparse as one that is left empty.
        if (held := artefacts.held_positions(values)).any():
            placed &= ~held | (np.diff(time, prepend=time[0]) == 0)
        dense = "bx" in table and ((placed & measured).sum() >= _SPARSE * measured.sum() > 0 or placed.sum() < 2)
        track = None if dense else in_time_order(samples.where(placed))
        if track and len(track.values):
            yield self._track(Samples(track.microseconds, track.values[:, POSITION].copy()), conversion)
        if "bx" in table and (dense or measured.any()):
            if not dense:
                values[:, POSITION] = np.nan
            field = in_time_order(samples if dense else samples.where(measured))
            yield from self._field(table, field, channels, conversion)

    def _track(self, track: Samples, conversion: Conversion) -> Companion:
        if cadence(track.microseconds) <= FULL_CADENCE * self._planet.tick * MICROSECONDS:
            track = track.where(~artefacts.stray_positions(track.values))
        frames = {"position": conversion.frames["position"]}
        self.converter.to_own_frame(frames, track.microseconds / MICROSECONDS, track.values, MEASURED)
        return Companion(TRACK, track)

    def _field(self, table: Table, samples: Samples, channels: Channels, conversion: Conversion) -> Iterator[Part]:
        if CADENCE not in channels:
            samples = artefacts.real_samples(table.source, samples, self._planet, self._notes)
        samples, sampling = self._within_limit(table, samples)
        yield sampling
        self.converter.to_own_frame(conversion.frames, samples.microseconds / MICROSECONDS, samples.values, channels)
        series = on_ticks(samples, channels, self._planet.tick, self._coarsest / self._planet.tick)
        if (stray := artefacts.stray_positions(series.values)).any():
            series.values[stray, POSITION] = np.nan
        yield series
        if (placed := has_position(series.values)).any() and (is_measured(series.values) & ~placed).any():
            # Its own track mends short holes in it.
            own = Samples(samples.microseconds, samples.values[:, POSITION]).where(has_position(samples.values))
            yield Companion(TRACK, own.where(~artefacts.stray_positions(own.values)))

    def _within_limit(self, table: Table, samples: Samples) -> tuple[Samples, Sampling]:
        measured = is_measured(samples.values)
        seconds = samples.microseconds[slice(None) if measured.all() else measured] / MICROSECONDS
        local = local_cadence(seconds)
        if not (too_coarse := local > self._coarsest).any():
            return samples, Sampling(local.min(initial=np.inf), 0)
        cause = f"one sample every {np.median(local[too_coarse]):g} s is too coarse; the limit is {self._coarsest:g} s"
        if too_coarse.all():
            lacking = chosen_of(table.layout).lacking
            raise InputError(f"{table.source}: {cause}" + f". Also, {lacking}" * bool(lacking))
        lone = np.r_[True, too_coarse] & np.r_[too_coarse, True]
        samples.values[np.flatnonzero(measured)[lone], FIELD] = np.nan
        lost = float(np.minimum(np.diff(seconds), local)[too_coarse].sum())
        self._notes.give(
            "too coarse", f"{table.source}: ignored {lost:.0f} s from {iso(seconds[:-1][too_coarse][0])}: {cause}"
        )
        return samples, Sampling(local.min(), lost)


def _in_whole_ticks(parts: Iterable[Samples], tick: int) -> Iterator[Samples]:
    """A tick that runs over the end of one part is reduced with the next, and a last scrap joins the one before."""
    held: Samples | None = None
    for samples in parts:
        if held:
            shared = held.microseconds // tick == samples.microseconds[0] // tick
            shared |= len(samples.values) < len(shared) // 8
            if not shared.all():
                yield held.where(~shared)
            samples = joined(held.where(shared), samples)
        held = samples
    if held:
        yield held


def _stamps(table: Table) -> Times:
    if "time" not in table:
        stamps = table.stamps_from(*(("year", "doy") if "doy" in table else CALENDAR), "hour", "minute", "second")
        fraction = table.numbers("millisecond", required=True) if "millisecond" in table else 0
        return stamps._replace(microseconds=stamps.microseconds + np.round(fraction * 1e3).astype(np.int64))
    day = [role for role in ("date", *CALENDAR) if role in table]
    if "date" in table and table.text("date").head(20).str.contains(r"[1-9]0?:|:[0.]*[1-9]").any():
        return table.stamps("date")
    day = day if day and table.text("time").head(20).str.contains(r"^\d\d?:\d\d").any() else []
    stamps = table.stamps("time", *day)
    if "time again" in table:
        differs = table.stamps("time again", *day).microseconds != stamps.microseconds
        table.refuse(differs, "time again", "differs from the first column of that name; rename or remove one")
    return stamps


def _stamp_place(said: str) -> float | None:
    if re.fullmatch(r"0|1|[01]?\.\d+", said):
        return float(said)
    return next((place for words, place in _STAMPS.items() if re.match(words, said.lower())), None)


def _flagged(table: Table) -> np.ndarray:
    words = table.text("flag").str.to_lowercase()
    codes = words.replace({word: str(code) for word, code in _FLAG_WORDS.items()}).cast(float, strict=False)
    column = table.stated["flag"]
    about = (
        column.about if "\n" in column.about else str(table.facts.get(re.sub(r"[\W_]", "", column.name.lower()), ""))
    )
    return artefacts.flagged(codes.to_numpy(), column.name, about)


def _plasma(table: Table, channel: str, scale: Mapping[str, float]) -> np.ndarray:
    def numbers(role: str) -> np.ndarray:
        return artefacts.blank_plasma_fills(table.numbers(role)) * scale[role]

    values = numbers(channel) if channel in table else norm(np.column_stack([numbers(v) for v in VELOCITY_ROLES]))
    return np.where((values > 0) & (values < 1e6), values, np.nan)


def _refuse_two_tracks(source: str, samples: Samples) -> None:
    """Rows may repeat and come in any order, but one time has one place."""
    some = in_time_order(Samples(*(array[:200] for array in samples)))
    position = some.values[has_position(some.values), POSITION]
    if len(position) > 20:
        one_step, two_steps = norm(position[1:-1] - position[:-2]), norm(position[2:] - position[:-2])
        if (one_step > np.maximum(1.5 * two_steps, 1e-3 * norm(position[:-2]))).mean() > 0.5:
            cause = f"its rows jump to and fro between two tracks, {np.median(one_step):,.0f} km apart"
            raise InputError(f"{source}: {cause}; give each spacecraft a file of its own")
    if not len(backwards := np.flatnonzero(samples.microseconds[1:] <= samples.microseconds[:-1])):
        return
    time, hours = samples.microseconds / MICROSECONDS, samples.microseconds // (3_600 * MICROSECONDS) % 24
    noons = backwards[(hours[backwards] == 12) & (hours[backwards + 1] == 1)]
    if (time[noons] // DAY == time[noons + 1] // DAY).any() and hours.min() >= 1 and hours.max() <= 12:
        raise InputError(f"{source}: its hours run from 12 to 1 with no AM or PM; save the times on a 24-hour clock")
    order = np.argsort(time, kind="stable")
    again = np.flatnonzero(np.diff(time[order]) == 0)
    # Times that lost their fractions repeat in rows that follow each other, and the field does change within them.
    by_field = not has_position(samples.values).any()
    again = again[order[again + 1] - order[again] > 1] if by_field else again
    earlier, later = order[again], order[again + 1]
    if clash := disagreement(time[earlier], samples.values[earlier], samples.values[later], by_field):
        raise InputError(f"{source}: has several rows for one time, {clash}; give each spacecraft a file of its own")
