"""What a column's name, unit and attributes say that it holds."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from freddie_core.contracts import Planet
from freddie_core.io.coordinates import FIELD_UNITS, FrameLabel, Frames, is_aberrated, length_units, unit_name
from freddie_core.io.table import Column

POSITION, FIELD, SPREAD = "position", "field", "spread"
_STEMS = {
    POSITION: "|pos|position|r|sc|scpos|scposition|xyz|orbit",
    FIELD: "b|mag|magb|bfield|field|magneticfield|bvec",
    SPREAD: "db|sdb|stdb|sigmab|rmsb|bsd|bstd|bsigma|brms",
}
_SPREAD_WORDS = {"db", "sd", "std", "stdev", "stddev", "sigma", "rms"}
# Other things that are measured in km or nT.
_NOT_MEASURED = re.compile(
    r"dipole|model|igrf|kt17|t89|t96|resid|err|offset|delta|sun|moon|helio|imf|vel|sph|rtp|polar|lat|lon|theta|phi"
    r"|^(v|e|min|max)$"
)
_FIELD_WORD, _POSITION_WORD = re.compile(r"b|mag\w*|field|bfield|bvec"), re.compile(r"r|xyz|\w*pos|position|orbit")
_MAGNITUDE = re.compile(r"b_?t(ot(al)?)?|\|[br]\||b?[_ ]?(mag(nitude)?|total)|b_?abs|[br]|rho|radius|range")
_ANGLE = re.compile(r"deg|rad(ian)?s?$|°")
_MOST_WORDS = 8
_NO_FRAME = FrameLabel()
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_COMPONENT = re.compile(r"(.+)\[(\d+)\]")
# A short word in capitals that is no unit most likely names a frame; a long one, a mission.
_OTHER_FRAME = re.compile(r"\b[A-Z](?:[A-Z\d]{2,5}|[A-Z\d]+_[A-Z\d_]+)\b|\b(?:SC|sc)\b|\b\w+(?= (?:frame|coord))")
_MULTIPLE = re.compile(r"\s*(?:(\d*\.?\d+(?:e[-+]?\d\d?)?)|10(?:\^|\*\*)(-?\d))\s*([a-z]+)\s*", re.IGNORECASE)
_ORDINARY_CAPITALS = ("UTC", "MAG", "FGM", "AVG", "MEAN", "RAW", "CAL", "STD", "RMS")


@dataclass(frozen=True)
class Meaning:
    quantity: str | None = None
    axis: int | None = None
    unit: str = ""
    frame: FrameLabel = _NO_FRAME
    mentioned: tuple[FrameLabel, ...] = ()
    """The frames in prose about it, which count where nothing else names one."""
    variable: str = ""
    """Shared by the components of one vector."""
    is_component: bool = False
    doubt: int = 0
    why: str = ""
    multiple: float = 1.0
    """Of the unit, as in `0.1 nT`."""
    unknown: str = ""
    """What stands in its brackets or as its unit, if that is neither a unit nor a frame."""


class Names:
    def __init__(self, planet: Planet) -> None:
        self._planet, self.frames = planet, Frames(planet)
        self._units = dict.fromkeys(length_units(planet), POSITION) | dict.fromkeys(FIELD_UNITS, FIELD)
        frame, stems = "|".join(map(re.escape, self.frames.names)), "|".join(_STEMS.values())
        self._glued = re.compile(
            f"(?P<before>{frame})?(?P<stem>{stems})(?P<within>{frame})?(?P<axis>[xyz]|(?<=b)[rtn])(?P<after>{frame}|sc)?"
            f"(?P<last>{'|'.join(_SPREAD_WORDS)}|pos|position)?(?P<unit>km|nt)?"
        )
        self.meaning = lru_cache(4_096)(self._meaning)
        self._in_prose = lru_cache(64)(self.frames.in_prose)

    def _meaning(self, column: Column) -> Meaning:
        unit, frame = self._stated(column.unit)
        if component := _COMPONENT.fullmatch(column.name.strip()):
            meaning = self._of_component(component[1], int(component[2]), column, unit)
        else:
            meaning = self._of_name(column.name, bool(unit or column.frame or frame.name))
            if meaning.quantity is None and column.label:
                meaning = replace(self._of_name(column.label, bool(unit)), why=f"its label {column.label!r}")
        declared, mentioned = self._in_prose(column.about)
        stated = [self.frames.label(column.frame), frame, meaning.frame, declared]
        named = [label.name for label in stated if label.name]
        # A word in capitals below a name is only guessed to be a frame.
        name = next((name for name in named if name != frame.name or name in self.frames.names), frame.name)
        aberrated = any(label.aberrated for label in stated if label.name in ("", name))
        unit = unit or meaning.unit
        said = [column.unit, *([] if component else _BRACKETS.findall(column.name))]
        unknown = (text.strip() for text in said if self._stated(text) == ("", _NO_FRAME) and "@" not in text)
        fits = not unit or self._units.get(unit) == (POSITION if meaning.quantity == POSITION else FIELD)
        return replace(
            meaning,
            quantity=meaning.quantity if fits and not _is_other_unit(column) else None,
            unit=unit,
            multiple=self._multiple(said, unit),
            unknown=next(filter(None, unknown), ""),
            frame=FrameLabel(name, aberrated),
            mentioned=mentioned,
        )

    def _multiple(self, said: list[str], unit: str) -> float:
        found = (m for m in map(_MULTIPLE.fullmatch, said) if m and unit_name(m[3], self._planet) == unit)
        return next((float(m[1] or f"1e{m[2]}") for m in found), 1.0)

    def _stated(self, text: str) -> tuple[str, FrameLabel]:
        """Of what stands in brackets or below a name, such as `km, MBF`."""
        pieces = [*re.split(r"[,;]", text), *re.split(r"[\s,;=()\[\]]+", text), *text.split("_")]
        pieces += [multiple[3]] if (multiple := _MULTIPLE.fullmatch(text)) else []
        unit = next((name for piece in pieces if (name := unit_name(piece, self._planet)) in self._units), "")
        if known := self.frames.within(text):
            return unit, known[0]
        words = [word for word in _OTHER_FRAME.findall(text) if word not in _ORDINARY_CAPITALS]
        unknown = [word for word in words if unit_name(word, self._planet) not in self._units]
        return unit, FrameLabel(unknown[0].lower() if unknown else "", is_aberrated(text))

    def _of_name(self, name: str, described: bool) -> Meaning:
        name = re.sub(r"\(@[^)]*\)", "", unicodedata.normalize("NFKC", name))
        name = re.sub(r"(?i)\b(sd|std|sigma|rms) ?\((b[^)]*)\)", r"\1 \2", name)
        unit, frame = self._stated(", ".join(_BRACKETS.findall(name)))
        outside = _BRACKETS.sub(" ", name).lower()
        words: list[str] = []
        aberrated = frame.aberrated or is_aberrated(outside)
        for word in re.findall(r"[^\W_]+", re.sub(r"(?<=[\s_])r_(?=[a-z]\W*$)", "r", outside)):
            if label := self.frames.of_word(word):
                frame, aberrated = label, aberrated or label.aberrated
            elif words and unit_name(word, self._planet) in self._units and "".join(words) != "b":
                unit = unit_name(word, self._planet)
            elif not is_aberrated(word):
                words.append(word)
        described = described or bool(unit or frame.name)
        found, others = self._name_proper(words, before=described, after=bool(unit))
        if not found:
            within = self.frames.within(outside)
            return Meaning(unit=unit, frame=FrameLabel(frame.name or (within[0].name if within else ""), aberrated))
        quantity = next(quantity for quantity, stems in _STEMS.items() if found["stem"] in stems.split("|"))
        if quantity == FIELD and _SPREAD_WORDS & {found["last"], *others}:
            quantity = SPREAD
        glued = found["before"] or found["within"] or found["after"] or "rtn" * (found["axis"] in "rtn")
        return Meaning(
            quantity=None if quantity == POSITION and found["last"] in _SPREAD_WORDS else quantity,
            axis="xyzrtn".index(found["axis"]) % 3,
            unit=unit or found["unit"] or "",
            frame=FrameLabel(frame.name or glued, aberrated),
            variable=" ".join([*others, found["stem"]]),
            doubt=2 * bool(others) + (found["stem"] not in ("", "b", "db")),
            why="its name",
        )

    def _name_proper(self, words: list[str], before: bool, after: bool) -> tuple[re.Match[str] | None, list[str]]:
        """And the words around it, which may be a mission's or an instrument's."""
        for last in range(len(words), 0, -1)[: _MOST_WORDS if after else 1]:
            for first in range(min(last, _MOST_WORDS) if before else 1):
                if found := self._glued.fullmatch("".join(words[first:last])):
                    others = words[:first] + words[last:]
                    return (None, []) if any(map(_NOT_MEASURED.search, others)) else (found, others)
        return None, []

    def _of_component(self, variable: str, index: int, column: Column, unit: str) -> Meaning:
        label, whole = self._of_name(column.label, bool(unit)), self._of_name(variable, False)
        unit = unit or label.unit or whole.unit
        within = self.frames.within(variable)
        words = re.findall(r"[a-z\d]+", variable.lower().replace(within[0].name if within else " ", " "))
        quantity, why = self._units.get(unit), f"a vector in {column.unit or unit}"
        if quantity is None:
            named = {FIELD: _FIELD_WORD, POSITION: _POSITION_WORD}
            quantity = next((q for q, pattern in named.items() if any(map(pattern.fullmatch, words))), None)
            why = "a vector's name"
        if quantity is None and label.quantity == FIELD:
            quantity, why = FIELD, f"its label {column.label!r}"
        if _SPREAD_WORDS & set(words) or label.quantity == SPREAD:
            quantity = SPREAD if quantity == FIELD else None
        labels = re.findall(r"[a-z\d]+", column.label.lower())
        if any(_NOT_MEASURED.match(word) for word in (*words, *labels)):
            quantity = None
        # Beside bx, by and bz, a `bt` is the magnitude.
        labelled = label.axis is not None and (label.frame.name != "rtn" or label.axis == index)
        if _MAGNITUDE.fullmatch(column.label.strip().lower()) and not (labelled and label.frame.name == "rtn"):
            quantity = None
        frames = [label.frame] * labelled + within
        frame = next((frame for frame in frames if frame.name), FrameLabel("", is_aberrated(variable)))
        axis = label.axis if labelled else index
        return Meaning(quantity, axis, unit, frame, variable=variable, is_component=True, doubt=2, why=why)


def _is_other_unit(column: Column) -> bool:
    return "/s" in column.unit + column.name or bool(_ANGLE.match(column.unit.strip().lower()))
