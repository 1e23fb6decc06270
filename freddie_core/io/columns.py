"""Choosing among a table's columns: the time, the field, and where it has them the position, plasma and a flag."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from freddie_core.contracts import Layout, Planet, series
from freddie_core.contracts.layouts import locate, plain_name
from freddie_core.errors import InputError
from freddie_core.io.merging import spacecraft_in
from freddie_core.io.names import FIELD, POSITION, SPREAD, Meaning, Names
from freddie_core.io.sources import Notes
from freddie_core.io.table import Column, listed
from freddie_core.io.times import SINCE
from freddie_core.read_options import ReadOptions
from freddie_core.spelling import option

VELOCITY = "velocity"
ROLES = {POSITION: series.MEASURED[:3], FIELD: series.MEASURED[3:], SPREAD: series.SPREAD}
VELOCITY_ROLES = ("vx", "vy", "vz")
CALENDAR = ("year", "month", "day")
_VECTORS = ROLES | {VELOCITY: VELOCITY_ROLES}
_OPTIONAL = (POSITION, *series.PLASMA, VELOCITY, "flag")
_IN_CELLS = {
    "frame": [
        "frame",
        "coordinatesystem",
        "coordsystem",
        "coordsys",
        "coordinates",
        "coords",
        "coord",
        "referenceframe",
    ],
    "spacecraft": ["spacecraft", "spacecraftid", "sc", "scid", "probe", "satellite", "sat", "craft", "observatory"],
}


@dataclass(frozen=True)
class ChosenLayout(Layout):
    reasons: Mapping[str, str] = field(default_factory=dict)
    spherical: tuple[str, ...] = ()
    """The vectors whose columns are radius, latitude and east longitude; or radial, southward and eastward."""
    lacking: str = ""
    """What to say if the field or the position, which this table lacks, is in no other either."""
    unfound: tuple[str, ...] = ()
    """The columns that the user named and it lacks. Another table may have them."""
    spacecraft: str = ""
    """As the names of its columns have it."""


def chosen_of(layout: Layout) -> ChosenLayout:
    """A mission's own layout gives no reasons, and lacks nothing."""
    return layout if isinstance(layout, ChosenLayout) else ChosenLayout({})


class ColumnChooser:
    """`further` has channels to read where a table has them, each with the names that its column may have."""

    def __init__(
        self, options: ReadOptions, planet: Planet, further: Mapping[str, Sequence[str]], notes: Notes
    ) -> None:
        self._planet, self._notes, self.names = planet, notes, Names(planet)
        self._further = {role: [plain_name(name) for name in (role, *names)] for role, names in further.items()}
        asked = {self._role(role): name for role, name in options.column.items()}
        self._left_out = [role for role in _OPTIONAL if asked.get(role, "").lower() == "none"]
        self._mapped = {role: name for role, name in asked.items() if role not in self._left_out}
        self._spacecraft = spacecraft_in(options.spacecraft or "")
        self._remembered = lru_cache(64)(self._recognise)

    @property
    def expected(self) -> str:
        names = ", ".join(map(self._title, series.MEASURED))
        return f"a header with a time, {names} (map other names with {option('column')})"

    def _title(self, role: str) -> str:
        return f"{role.upper()}_{self._planet.frame}"

    def _role(self, name: str) -> str:
        known = ("time", "date", FIELD, *series.MEASURED, *series.SPREAD, *_OPTIONAL, *VELOCITY_ROLES, *self._further)
        roles = {plain_name(role): role for role in known} | {"b": FIELD, "pos": POSITION}
        if (plain := plain_name(name).removesuffix(self.names.frames.own)) not in roles:
            choices = ", ".join(dict.fromkeys(known))
            raise InputError(f"{option('column', f'{name}=...')}: the part before = must be one of {choices}")
        return roles[plain]

    def recognise(self, columns: list[Column]) -> ChosenLayout | None:
        return self._remembered(tuple(columns))

    def _recognise(self, columns: tuple[Column, ...]) -> ChosenLayout | None:
        cells = [column.name for column in columns]
        if {"boundary", "direction"} <= set(map(plain_name, cells)):
            return None  # a catalogue, whose positions are no track
        if self._spacecraft:
            columns = tuple(c if spacecraft_in(c.name) in ("", self._spacecraft) else Column("-") for c in columns)
        meanings = list(map(self.names.meaning, columns))
        mapped = self._mapped_columns(columns, meanings)
        found = locate(cells, self._further)
        for quantity, roles in ROLES.items():
            if not mapped.keys() >= set(roles) and quantity not in self._left_out:
                found |= {roles[axis]: at for axis, at in self._vector(quantity, columns, meanings).items()}
        spherical = _spherical(columns, meanings, found | mapped)
        found = found | spherical | mapped
        found |= _fourth_components(columns, meanings, found, self._mapped)
        found = _plasma(columns, found) | _flag(columns, found) | found
        left_out = [role for name in self._left_out for role in _VECTORS.get(name, (name,))]
        left_out += VELOCITY_ROLES if "speed" in left_out else ()
        found = {role: at for role, at in found.items() if role not in left_out}
        if not found:
            return None
        clock, why = _time_columns(columns, mapped)
        found |= clock
        vectors = [quantity for quantity in (POSITION, FIELD) if found.keys() & ROLES[quantity]]
        # The words of a title may be `time` and `density` too.
        only_plasma = found.keys() & {*series.PLASMA, "vx"} and clock and min(clock.values()) <= 1
        if (len(found) < 3 or not vectors) and not (only_plasma and not vectors):
            return None
        unfound = self._check(columns, found, mapped, vectors, bool(clock))
        if FIELD not in vectors or not found.keys() >= set(series.SPREAD):
            found = {role: at for role, at in found.items() if role not in series.SPREAD}
        reasons = {role: why if role in clock else meanings[at].why or "its name" for role, at in found.items()}
        return ChosenLayout(
            found | {role: at for role, at in locate(cells, _IN_CELLS).items() if at not in found.values()},
            numeric=tuple(role for role in found if role not in ("time", "date", "flag", *CALENDAR)),
            reasons=reasons | dict.fromkeys(mapped, option("column")),
            spherical=tuple(quantity for quantity in vectors if ROLES[quantity][0] in spherical),
            lacking="".join([self._lacking(q, columns) for q in (FIELD, POSITION) if q not in vectors][:1]),
            unfound=unfound,
            spacecraft=_one_spacecraft([cells[at] for at in found.values()]),
        )

    def _mapped_columns(self, columns: Sequence[Column], meanings: list[Meaning]) -> dict[str, int]:
        mapped: dict[str, int] = {}
        for role, name in self._mapped.items():
            if role in _VECTORS:
                parts = [
                    (meaning.axis, at)
                    for at, meaning in enumerate(meanings)
                    if meaning.is_component and meaning.variable.lower() == name.strip().lower()
                ]
                # A magnitude among the components has no quantity.
                parts.sort(key=lambda part: (meanings[part[1]].quantity is None, part[1]), reverse=True)
                mapped |= {_VECTORS[role][axis]: at for axis, at in parts if axis in (0, 1, 2)}
            elif (at := _position_of(name, columns)) is not None:
                mapped[role] = at
        return mapped

    def _vector(self, quantity: str, columns: Sequence[Column], meanings: list[Meaning]) -> dict[int, int]:
        """The column of each axis. The planet's own frame goes first: beside X_MSO, a bare X is heliocentric."""
        vectors: dict[tuple, dict[int, int]] = defaultdict(dict)
        repeated = {}
        for at, meaning in enumerate(meanings):
            if meaning.quantity == quantity and meaning.axis is not None and meaning.axis < 3:
                key = self._rank(meaning), meaning.variable, meaning.frame
                if meanings[first := vectors[key].setdefault(meaning.axis, at)].unit == meaning.unit and first != at:
                    repeated[key] = columns[first].name.strip()
        # A lone Bt or Br is no part of RTN, and a variable with one component in nT is a length and two angles.
        lone = [key for key, axes in vectors.items() if len(axes) == 1]
        begun = [
            k
            for k in vectors
            if k not in lone or not (k[2].name == "rtn" or meanings[min(vectors[k].values())].is_component)
        ]
        whole = [key for key in begun if len(vectors[key]) == 3 or (key[0] == (0, False, 0) and key not in lone)]
        if not (ranked := sorted(whole or begun, key=lambda key: key[0])):
            return {}
        best, rivals = ranked[0], [key for key in ranked[1:] if key[0] == ranked[0][0]]
        if best in repeated:
            raise InputError(f"more than one column is named {repeated[best]!r}")
        if whole and rivals and rivals[0][2] == best[2]:
            if quantity == SPREAD:
                return {}
            firsts = [min(vectors[key].values()) for key in (best, rivals[0])]
            names = [meanings[at].variable if meanings[at].is_component else columns[at].name.strip() for at in firsts]
            _one_spacecraft(names)
            if best[0][0] == 3:  # its frame is the better complaint
                return vectors[best]
            role = quantity if meanings[firsts[0]].is_component else ROLES[quantity][0]
            fix = option("column", f"{role}={names[0]}")
            raise InputError(f"both {' and '.join(names)} may be the {quantity}; choose one, like {fix}")
        return vectors[best]

    def _rank(self, meaning: Meaning) -> tuple[int, bool, int]:
        frames = self.names.frames
        frame = meaning.frame if meaning.frame.name or len(meaning.mentioned) != 1 else meaning.mentioned[0]
        kind = 0 if frame.name == frames.own else 2 if not frame.name else 1 if frames.is_convertible(frame) else 3
        return kind, frame.aberrated, meaning.doubt

    def _check(
        self, columns: Sequence[Column], found: dict[str, int], mapped: dict[str, int], vectors: list[str], timed: bool
    ) -> tuple[str, ...]:
        """Refuses half a vector and slips in the mapping. Gives the names in it that another table may have."""
        begun = {"time", "date", *(role for quantity in vectors for role in ROLES[quantity])}
        begun |= set(series.SPREAD if FIELD in vectors else ())
        unfound = []
        for role, name in self._mapped.items():
            first = _VECTORS.get(role, (role,))[0]
            twice = [other for other in series.MEASURED if first in mapped and found.get(other) == mapped[first]][1:]
            if twice:
                raise InputError(f"{option('column')} makes {name!r} stand for {twice[0]} and for another column too")
            if first in found and first not in mapped:
                # Files of several kinds may be read together, so this need not be a slip.
                asked, instead = option("column", f"{role}={name}"), columns[found[first]].name.strip()
                self._notes.give(
                    role, f"{asked}: a table has no such column, so {instead or 'the unnamed one'} is read"
                )
            elif first not in found:
                unfound.append(name)
                if first in begun:
                    raise InputError(no_such_column(name))
        missing = [role for quantity in vectors for role in ROLES[quantity] if role not in found]
        missing += [role for role in VELOCITY_ROLES if role not in found and found.keys() & VELOCITY_ROLES]
        if missing := missing or ["time"] * (not timed):
            title = "DATE (the time)" if missing == ["time"] else self._title(missing[0])
            fix = option("column", f"{missing[0]}=NAME")
            raise InputError(f"the column {title} is missing; if it has another name, give {fix}")
        return tuple(unfound)

    def _lacking(self, quantity: str, columns: Sequence[Column]) -> str:
        roles = ROLES[quantity]
        return (
            f"the {quantity} is missing ({', '.join(map(self._title, roles))}); it has {listed(columns, 12)}. Give the "
            f"{quantity}'s files beside it, or name its columns like {option('column', f'{roles[0]}=NAME')}"
        )


def _fourth_components(
    columns: Sequence[Column], meanings: list[Meaning], found: Mapping[str, int], mapped: Mapping[str, str]
) -> dict[str, int]:
    """Of a vector with no labels. Only its values tell whether its magnitude comes first or last."""
    return {
        f"{quantity} magnitude": at
        for quantity in (POSITION, FIELD)
        if (first := found.get(ROLES[quantity][0])) is not None and ROLES[quantity][0] not in mapped
        for at, meaning in enumerate(meanings)
        if (meaning.axis, meaning.variable) == (3, meanings[first].variable) and not columns[first].label
    }


def no_such_column(name: str) -> str:
    return f"has no column {name!r}, which {option('column')} names"


def _one_spacecraft(names: list[str]) -> str:
    found = sorted(set(map(spacecraft_in, names)) - {""})
    if len(found) > 1:
        raise InputError(
            f"has columns of both {' and '.join(found)}; choose one, like {option('spacecraft', found[0])}"
        )
    return "".join(found)


def _position_of(name: str, columns: Sequence[Column]) -> int | None:
    for same in (str.strip, lambda text: text.strip().lower(), plain_name):
        for titles in ([column.name for column in columns], [column.label or "\0" for column in columns]):
            matches = [at for at, title in enumerate(titles) if same(title) == same(name)]
            if len(matches) == 1 and not (same is plain_name and "[" in name and name.rstrip("]")[-1:].isdigit()):
                return matches[0]
    return None


def _words(column: Column) -> list[str]:
    return re.findall(r"[a-z]+", f"{column.name} {column.label}".lower())


def _own_prose(column: Column) -> str:
    """The titles above a text table are one paragraph, and speak of every column."""
    return column.about.partition("\n")[0].lower() if "\n" in column.about else ""


# The time

_TIME_NAMES = {
    "time": ["datetime", "timestamp", "utc", "timeutc", "utctime", "time", "times", "epoch", "dateutc", "t"],
    "date": ["date"],
    "year": ["year", "yr"],
    "doy": ["dayofyear", "doy"],
    "month": ["month"],
    "day": ["day"],
    "hour": ["hour", "hr"],
    "minute": ["minute", "min"],
    "second": ["second", "sec"],
    "millisecond": ["millisecond", "msec", "ms"],
}
_TIME_WORD = re.compile(
    r"(?<![a-z])((date)?time(stamp)?|epoch\d*|utc?|date|unix\w*|tt2000|m?jd|yyyy|scet|gps\w*|tai|tdb|et)(?![a-z])"
)
_UNNAMED = re.compile(r"|index|unnamed: 0|__index_level_0__|column_1")


def _time_columns(columns: Sequence[Column], mapped: Mapping[str, int]) -> tuple[dict[str, int], str]:
    """The column of each part of the time, and why they were taken. One that is repeated must be equal."""
    chosen = {role: at for role, at in mapped.items() if role in ("time", "date")}
    if "time" in chosen:
        return chosen, ""
    names = [plain_name(column.name) for column in columns]
    found = locate([name if names.index(name) == at else "" for at, name in enumerate(names)], _TIME_NAMES)
    marked = [at for at, column in enumerate(columns) if column.is_time]
    if marked and not chosen and "date" not in found and found.get("time") not in marked:
        return {"time": marked[0]}, "its type"
    dated_time = [(*CALENDAR, "time")] * ("date" not in found)
    for parts in [("year", "doy", "hour", "minute"), (*CALENDAR, "hour", "minute"), *dated_time]:
        fractions = [part for part in ("second", "millisecond") if part in found and "hour" in parts]
        whole = "time" in found or "date" in found
        if found.keys() >= set(parts) and not chosen and ("second" in found or "time" in parts or not whole):
            return {role: found[role] for role in (*parts, *fractions)}, "its name"
    if clock := {role: at for role, at in {**found, **chosen}.items() if role in ("time", "date")}:
        clock = {"time": clock["date"]} if clock.keys() == {"date"} else clock
        title = columns[clock["time"]].name.strip().lower()
        again = [at for at, column in enumerate(columns) if column.name.strip().lower() == title][1:]
        return clock | ({"time again": again[0]} if again else {}), "its name"
    for at, column in enumerate(columns):
        if _TIME_WORD.search(said := f"{column.name} {column.unit}".lower()) or SINCE.search(said):
            return {"time": at}, "its name or unit"
    unnamed = [at for at, column in enumerate(columns) if _UNNAMED.fullmatch(column.name.strip().lower())]
    if unnamed:
        # pandas writes a row count first, where the times were an earlier index.
        return {"time": unnamed[unnamed[:2] == [0, 1]]}, "the table's unnamed index"
    return {}, ""


# Spherical coordinates, as the giant planets' archives have them

_SPHERICAL = {
    "x": r"(^| )(r|radius|range|radial distance|distance)( |$)",
    "y": r"(^| )lat(itude)?( |$)",
    "z": r"^(?!.*west).*(^| )e?lon(g|gitude)?( |$)",
    "bx": r"(^| )b ?r( |$)",
    "by": r"(^| )b ?(theta|th)( |$)",
    "bz": r"(^| )b ?(phi|ph)( |$)",
}


def _spherical(columns: Sequence[Column], meanings: list[Meaning], taken: Mapping[str, int]) -> dict[str, int]:
    """Latitudes and longitudes are mostly of a frame that turns, so they count only where the frame is certain."""
    words = [" ".join(_words(column)) for column in columns]
    found = {
        role: at
        for role, pattern in _SPHERICAL.items()
        if (at := next((at for at, name in enumerate(words) if re.search(pattern, name)), None)) is not None
    }
    position, field = ({role: found[role] for role in ROLES[q] if role in found} for q in (POSITION, FIELD))
    if len(position) < 3 or taken.keys() & position:
        return {}
    if len(field) == 3 and not taken.keys() >= field.keys():
        return found
    return position if meanings[position["y"]].frame.name else {}


# Plasma

_PER_VOLUME = {
    r"(?<!ev)(?<!ev )(cm ?[\^*]*[({]?(!u)?-3|/ ?(cm ?[\^*]*3|cc\b))|(?<![a-z/])(cc|cm3)(?![a-z\d])": 1.0,
    r"(?<![a-z])m ?[\^*]*[({]?-3|/ ?m ?[\^*]*3": 1e-6,
}
_PER_SECOND = {
    r"km ?(/ ?s|[ ._]?s(ec)?[\^*{(]*-1)|(?<![a-z])km_?p?s(?![a-z])": 1.0,
    r"(?<![a-z])m ?(/ ?s|s[\^*]*-1)": 1e-3,
}
_DENSITY_NAME = re.compile(r"(ion|proton|plasma|number)*(density|dens)|n(p|i|ion|proton)")
_SPEED_WORD = re.compile(r"\w*speed|v(p|i|sw|ion|tot|mag|bulk)?|vel|velocity")
_COMPONENT = re.compile(r"(?<![a-z])((?:v|u|vel|velocity)(?:p|i|ion)?[_ ]?)([xyz])(?![a-z])|(?<=[_ ])([xyz])(?![a-z])")
_OF_IONS = re.compile(
    r"(?<![a-z])(ions?|protons?|plasma|bulk\w*|flow|solar.wind|v?sw|[nv][pi]|pei[mrfb]|dis|hia|cis|swe|swia)(?![a-z])"
)
_NOT_IONS = re.compile(
    r"(?<![a-z])(electrons?|ele?c?|[nv]e|des|pee[mrfb]|peace|alphas?|helium|he|oxygen|o|err\w*|sigma|std|uncert\w*|bg"
    r"|flag|quality|model|mass|energy|pressure|thermal|v?th|alfv.n\w*|sound|spintone|sc|spacecraft|orbit\w*)(?![a-z])"
)


def plasma_factor(role: str, column: Column) -> float | None:
    """To cm^-3 or km/s; None if it states no such unit."""
    said = unicodedata.normalize("NFKC", f"{column.name} {column.unit}").replace("\N{MINUS SIGN}", "-").lower()
    units = _PER_VOLUME if role == "density" else _PER_SECOND
    return next((factor for unit, factor in units.items() if re.search(unit, said)), None)


def _plasma(columns: Sequence[Column], taken: Mapping[str, int]) -> dict[str, int]:
    """A velocity may be the spacecraft's, so it counts only beside a density, or if it is said to be the ions'."""
    said = {at: f"{column.name} {column.label} {_own_prose(column)}".lower() for at, column in enumerate(columns)}
    free = [at for at in said if at not in taken.values() and not _NOT_IONS.search(" ".join(_words(columns[at])))]
    free = [at for at in free if _OF_IONS.search(said[at]) or not _NOT_IONS.search(said[at])]
    free.sort(key=lambda at: not _OF_IONS.search(said[at]))
    densities = (
        at
        for at in free
        if plasma_factor("density", columns[at]) or _DENSITY_NAME.fullmatch(plain_name(columns[at].name))
    )
    found = next(({"density": at} for at in densities), {})
    vectors: dict[str, dict[str, int]] = defaultdict(dict)
    for at in free if not taken.keys() & {"speed", *VELOCITY_ROLES} else ():
        name, words = columns[at].name.lower(), _words(columns[at])
        alone = plain_name(name) == "speed" and "x" not in taken
        if not (found or "density" in taken or alone or _OF_IONS.search(said[at])):
            continue
        has_unit, is_named = plasma_factor("speed", columns[at]), any(map(_SPEED_WORD.fullmatch, words))
        if index := re.search(r"\[([012])\]$", name):
            if has_unit:
                vectors[name[: index.start()]][VELOCITY_ROLES[int(index[1])]] = at
        elif axis := _COMPONENT.search(name):
            if has_unit or axis[1]:
                vectors[re.sub(r"\(@[^)]*\)", "", _COMPONENT.sub("", name))][f"v{axis[2] or axis[3]}"] = at
        elif is_named and (has_unit or not columns[at].unit):
            return found | {"speed": at}
    return found | next((vector for vector in vectors.values() if len(vector) == 3), {})


# The field's quality flag

_FLAG_WORDS = {"flag", "flags", "quality", "qual", "qf", "dqf", "qflag", "qualityflag", "bad"}
_FIELD_WORDS = {"b", "mag", "magnetic", "field", "fgm", "mfi", "data", "q", "is"}


def _flag(columns: Sequence[Column], taken: Mapping[str, int]) -> dict[str, int]:
    """Its name has no word but those for a flag, for the field, and of the field's own name."""
    if "bx" not in taken:
        return {}
    known = _FLAG_WORDS | _FIELD_WORDS | set(_words(columns[taken["bx"]]))
    words = (set(re.findall(r"[a-z]+", column.name.lower())) for column in columns)
    return next(({"flag": at} for at, own in enumerate(words) if own & _FLAG_WORDS and own <= known), {})
