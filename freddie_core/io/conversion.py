"""Which unit and frame a table's vectors are in, by what it states and the user names, and the way out of them."""

from dataclasses import dataclass

import numpy as np

from freddie_core.contracts import Planet, series
from freddie_core.errors import InputError
from freddie_core.io.columns import ROLES, VELOCITY_ROLES, chosen_of, plasma_factor
from freddie_core.io.coordinates import FIELD_UNITS, FrameLabel, asked_unit, length_units
from freddie_core.io.names import FIELD, POSITION, SPREAD, Meaning, Names
from freddie_core.io.sources import Notes
from freddie_core.io.table import Table
from freddie_core.read_options import ReadOptions
from freddie_core.recording import ColumnUse
from freddie_core.spelling import option

_USUAL_UNITS = {POSITION: "km", FIELD: "nt"}
_SHOWN = {"nt": "nT", "pt": "pT", "ut": "µT", "µt": "µT", "mt": "mT", "t": "T", "au": "AU"}
_ASSUMED = "assumed"


@dataclass(frozen=True)
class Conversion:
    scale: dict[str, float]
    frames: dict[str, FrameLabel]
    """Of the position and of the field, where the table has them."""
    frame_is_assumed: bool
    spherical: tuple[str, ...]
    uses: tuple[ColumnUse, ...]


class Converter:
    def __init__(self, options: ReadOptions, planet: Planet, names: Names, notes: Notes) -> None:
        self._planet, self._names, self._frames, self._notes = planet, names, names.frames, notes
        self._factors = {POSITION: length_units(planet), FIELD: FIELD_UNITS}
        given = {POSITION: options.position_unit, FIELD: options.field_unit}
        self._units = {kind: asked_unit(kind, given[kind], factors, planet) for kind, factors in self._factors.items()}
        self._asked = self._frames.label(options.frame) if options.frame else None
        if self._asked and not self._asked.name:
            self._asked = FrameLabel(self._frames.own, self._asked.aberrated)
        if self._asked and not self._frames.is_convertible(self._asked):
            raise InputError(f"{option('frame', options.frame)}: {self._no_way(self._asked)}")

    def of(self, table: Table, file_name: str, archived_frame: str | None) -> Conversion:
        """`archived_frame` is the one that a mission's archive puts in the file's name."""
        meanings = {role: self._names.meaning(column) for role, column in table.stated.items()}
        chosen = chosen_of(table.layout)
        present = [quantity for quantity in (POSITION, FIELD) if ROLES[quantity][0] in table]
        stated = {
            # Br looks like a part of RTN.
            q: self._stated_frame(
                table, q, [meanings[role] for role in ROLES[q][q in chosen.spherical :]], archived_frame
            )
            for q in present
        }
        frames = {quantity: self._frame(table, quantity, stated, meanings, file_name) for quantity in present}
        if chosen.spherical and _ASSUMED in (why for _, why in frames.values()):
            raise InputError(f"{table.source}: names no frame for its latitudes and longitudes; give {option('frame')}")
        scale, uses = {}, []
        for role, title in table.titles.items():
            why, unit, frame = [chosen.reasons.get(role, "its name" if chosen.columns else "its place")], "", ""
            if role in ("y", "z") and POSITION in chosen.spherical:
                in_radians = "rad" in f"{title} {table.stated[role].unit}".lower()
                scale[role], unit = (1.0, "radians") if in_radians else (np.pi / 180, "degrees")
            elif quantity := next((q for q, roles in ROLES.items() if role in roles), None):
                kind = FIELD if quantity == SPREAD else quantity
                spread_unit = meanings[ROLES[kind][0]].unit if quantity == SPREAD else ""
                unit, unit_why = self._unit(table, kind, meanings[role].unit or spread_unit)
                multiple = meanings[role].multiple if unit == meanings[role].unit else 1
                scale[role], frame = multiple * self._factors[kind][unit], str(frames[kind][0])
                unit = f"{multiple:g} " * (multiple != 1) + _SHOWN.get(unit, unit)
                if role == ROLES[kind][0] and meanings[role].unknown and _ASSUMED in (unit_why, frames[kind][1]):
                    said = f"labels its {kind} {meanings[role].unknown!r}, which is no known unit or frame"
                    self._note(table, f"{said}; it is read as {unit} in {frame}")
                why += [f"unit {unit_why}", f"frame {frames[kind][1]}"]
            elif role in (*series.PLASMA, *VELOCITY_ROLES):
                factor = plasma_factor(role, table.stated[role])
                scale[role], units = factor or 1.0, ("cm^-3", "m^-3") if role == "density" else ("km/s", "m/s")
                unit = units[scale[role] != 1]
                why.append(f"unit {'stated' if factor else _ASSUMED}")
            uses.append(ColumnUse(role, title, unit, frame, "; ".join(why)))
        order = [*(role for role in table.stated if role not in scale), *series.MEASURED, *series.SPREAD, *scale]
        uses.sort(key=lambda use: order.index(use.role))
        labels = {quantity: label for quantity, (label, _) in frames.items()}
        assumed = all(why == _ASSUMED for _, why in frames.values())
        return Conversion(scale, labels, assumed, chosen.spherical, tuple(uses))

    def _unit(self, table: Table, kind: str, stated: str) -> tuple[str, str]:
        stated, asked = stated if stated in self._factors[kind] else "", self._units[kind]
        if table.layout.fixed_units:
            return _USUAL_UNITS[kind], "set by the format"
        if asked == _USUAL_UNITS[kind]:
            return (stated, "stated") if stated else (asked, _ASSUMED)
        if stated and self._factors[kind][stated] != self._factors[kind][asked]:
            said = _SHOWN.get(stated, stated)
            self._note(table, f"says that its {kind} is in {said}, but {option(f'{kind}_unit', asked)} holds")
        return asked, f"from {option(f'{kind}_unit')}"

    def _stated_frame(self, table: Table, quantity: str, meanings: list[Meaning], archived: str | None) -> FrameLabel:
        """By its columns' names and attributes, or else its cells, or else its archive."""
        labels = {meaning.frame for meaning in meanings} - {FrameLabel()}
        fix = "give one frame for all three"
        if not any(label.name for label in labels):
            cells = set(map(self._frames.label, table.text("frame").unique())) if "frame" in table else set()
            # A column of that name may count frames of telemetry.
            cells = {label for label in cells if label.name[:1].isalpha()}
            labels, fix = cells or ({self._frames.label(archived)} if archived else labels), "give each a file"
        return _the_one(table, quantity, labels, fix)

    def _frame(
        self, table: Table, quantity: str, stated: dict[str, FrameLabel], meanings: dict[str, Meaning], file_name: str
    ) -> tuple[FrameLabel, str]:
        """What is stated goes first; then the user's word; then the file's name and what its prose mentions."""
        own, other = stated[quantity], stated.get(FIELD if quantity == POSITION else POSITION, FrameLabel())
        named = set() if other.name else set(self._frames.in_file_name(file_name))
        mentioned = {label for role in ROLES[quantity] for label in meanings[role].mentioned}
        if own.name:
            label, why = own, "stated"
            if self._asked and not self._frames.same(own, self._asked) and self._frames.is_convertible(own):
                self._note(table, f"says that its {quantity} is in {own}, which holds against {option('frame')}")
        elif self._asked:
            label, why = FrameLabel(self._asked.name, self._asked.aberrated or own.aberrated), f"from {option('frame')}"
        elif labels := named & mentioned or named | mentioned:
            label = _the_one(table, quantity, labels, f"say which it is in with {option('frame')}")
            label, why = (
                FrameLabel(label.name, label.aberrated or own.aberrated),
                "from its name" if named else "stated",
            )
        elif other.name:
            # hermpy marks each aberrated column with a prime, so one without is not aberrated.
            primed = any("'" in title for title in table.titles.values())
            label = FrameLabel(other.name, own.aberrated or (other.aberrated and not primed))
            why = f"as the {FIELD if quantity == POSITION else POSITION}'s"
        elif likely := table.layout.likely_frame:
            raise InputError(
                f"{table.source}: this layout names no frame, and is not {self._planet.frame} as a rule; "
                f"if it is {likely}, give {option('frame', likely.lower())}"
            )
        else:
            label, why = FrameLabel(self._frames.own, own.aberrated), _ASSUMED
        if not self._frames.is_convertible(label):
            title = table.titles[ROLES[quantity][0]]
            raise InputError(f"{table.source}: its {quantity} ({title}) is in another frame: {self._no_way(label)}")
        return label, why

    def refusal(self, frame: str) -> str | None:
        return None if self._frames.is_convertible(label := self._frames.label(frame)) else self._no_way(label)

    def _no_way(self, label: FrameLabel) -> str:
        return (
            f"{label} cannot be converted. At {self._planet.title} freddie reads {self._frames.choices}, "
            f"and aberrated {self._planet.frame}; export it in one of those, or give the right {option('planet')}"
        )

    def _note(self, table: Table, text: str) -> None:
        self._notes.give(text, f"{table.source} {text}", most=1)

    def to_own_frame(
        self, frames: dict[str, FrameLabel], seconds: np.ndarray, values: np.ndarray, channels: series.Channels
    ) -> None:
        """In place."""
        for quantity, label in frames.items():
            columns = series.columns_of(ROLES[quantity], channels)
            if (turn := self._frames.turn(label, seconds)) is not None:
                values[:, columns] = np.einsum("nij,nj->ni", turn, values[:, columns])
                if quantity == FIELD and series.SPREAD[0] in channels:
                    # As if the components varied independently.
                    spread = series.columns_of(series.SPREAD, channels)
                    values[:, spread] = np.sqrt(np.einsum("nij,nj->ni", turn**2, values[:, spread] ** 2))
            if quantity == POSITION and (origin := self._frames.origin(label)).any():
                values[:, columns] += origin


def _the_one(table: Table, quantity: str, labels: set[FrameLabel], fix: str) -> FrameLabel:
    if len(labels) > 1:
        names = " and ".join(sorted(str(label).strip() for label in labels))
        raise InputError(f"{table.source}: names both {names} for its {quantity}; {fix}")
    return next(iter(labels), FrameLabel())


def to_cartesian(values: np.ndarray, spherical: tuple[str, ...]) -> None:
    """In place, from km and radians, and from the field's radial, southward and eastward components."""
    radius, latitude, longitude = values[:, series.POSITION].T.astype(np.float64)
    east = np.column_stack([-np.sin(longitude), np.cos(longitude), np.zeros(len(values))])
    up = np.column_stack([np.cos(latitude) * east[:, 1], -np.cos(latitude) * east[:, 0], np.sin(latitude)])
    values[:, series.POSITION] = radius[:, None] * up
    if FIELD in spherical:
        axes = np.stack([up, np.cross(east, up), east], axis=1)
        values[:, series.FIELD] = np.einsum("ni,nij->nj", values[:, series.FIELD], axes)
