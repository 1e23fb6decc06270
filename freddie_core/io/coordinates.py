"""How files name units and coordinate frames, and the way from each to km, nT and the planet's own frame."""

import re
from dataclasses import dataclass

import numpy as np

from freddie_core import registry
from freddie_core.contracts import Frame, FrameName, Planet
from freddie_core.contracts.layouts import plain_name
from freddie_core.errors import InputError

FIELD_UNITS = {"nt": 1.0, "pt": 1e-3, "ut": 1e3, "µt": 1e3, "mt": 1e6, "t": 1e9, "gauss": 1e5, "g": 1e5, "mg": 100.0}
_AU = 149_597_870.7  # km
_SPELLED_OUT = {
    r"kilomet(er|re)s?": "km",
    r"met(er|re)s?": "m",
    r"nanot(eslas?)?|gamma": "nt",
    r"tesla": "t",
    r"(planet(ary)?|satellite|body)?radi(i|us)|rp": "radii",
}


def length_units(planet: Planet) -> dict[str, float]:
    """CDAWeb may give positions in another planet's radii. A symbol that two planets share is this one's."""
    others = [other for other in registry.planets if other.name != planet.name]
    others.sort(key=lambda other: other.default)
    symbols = {f"r{one.name[0].lower()}": one.radius for one in (*others, planet)}
    spelled = {f"{other.name.lower()} radii": other.radius for other in others}
    return {"km": 1.0, "m": 1e-3, "au": _AU, "radii": planet.radius} | symbols | spelled


def unit_name(text: str, planet: Planet) -> str:
    """One name for `R_M` and IDL's `R!DM!N`, and one for a unit however it is spelled out."""
    plain = re.sub(r"![a-z]|[\s_${}\\()\[\]]", "", text.lower()).replace("\N{GREEK SMALL LETTER MU}", "µ")
    for name in (planet.name, *registry.planets.names()):
        if re.fullmatch("r{0}|{0}radi(i|us)".format(re.escape(name.lower())), plain):
            return "radii" if name == planet.name else f"{name.lower()} radii"
    return next((name for pattern, name in _SPELLED_OUT.items() if re.fullmatch(pattern, plain)), plain)


def asked_unit(quantity: str, text: str, factors: dict[str, float], planet: Planet) -> str:
    if (name := unit_name(text, planet)) not in factors:
        raise InputError(f"unknown {quantity} unit {text!r}; choose from: {', '.join(factors)}")
    return name


_NAMES_NO_FRAME = ("", "none", "null", "unknown", "cartesian", "xyz", "na")
_ABERRATED = r"['′]|(?<![a-z])(?<!un)(?<!non[- ])(ab|abr|aberr?(at(ed|ion))?|prime)(?![a-z])"  # noqa: RUF001
# In prose: quotation marks and apostrophes, which are no primes, and what is denied.
_UNSAID = re.compile(r"(?<!\w)'([^';]*)'|'(?=[a-z])|\bprime\b|\b(?:not|without|no(?= aberr))\b[^;,.()]*")

_DECLARED = re.compile(r"(?<![a-z])(?<!time )(?:frame|coord\w*(?:[ _]system)?)[\s\"]*[:=][\s\"]*(\w[^;\n]*)")


@dataclass(frozen=True)
class FrameLabel:
    """An empty `name` says nothing of the axes but whether they are aberrated."""

    name: str = ""
    aberrated: bool = False

    def __str__(self) -> str:
        return "aberrated " * self.aberrated + self.name.upper()


class Frames:
    def __init__(self, planet: Planet) -> None:
        self._planet, self.own = planet, plain_name(planet.frame)
        frames = (Frame(names=(planet.frame,)), *planet.frames)
        self._convertible = {plain_name(name): frame for frame in frames for name in frame.names}
        offered = registry.offered("register_frame_names")
        known = {plain_name(frame.name): frame for frame, _ in offered if isinstance(frame, FrameName)}
        planets = list(registry.planets)
        of_planets = [name for one in planets for frame in one.frames for name in frame.names]
        of_planets += [one.frame for one in planets]
        self.names = sorted(
            {*self._convertible, *known, *map(plain_name, of_planets)}, key=lambda name: (-len(name), name)
        )
        self._distinct = [n for n in self.names if n == self.own or (n in known and known[n].within_words)]
        self._also_words = {name for name, frame in known.items() if not frame.in_prose}
        self._spelled_out = {frame.spelled_out.lower(): name for name, frame in known.items() if frame.spelled_out}

    @property
    def choices(self) -> str:
        return ", ".join([self._planet.frame, *(frame.names[0] for frame in self._planet.frames)])

    def label(self, text: str) -> FrameLabel:
        """Of text that is meant to name a frame, known or not."""
        if plain_name(text) in (*_NAMES_NO_FRAME, *self.names):
            return FrameLabel("" if plain_name(text) in _NAMES_NO_FRAME else plain_name(text), "'" in text)
        found = self.within(text.partition(">")[0]) or self.within(text)
        name = found[0].name if found else plain_name(re.sub(_ABERRATED, "", text.lower()))
        return FrameLabel(name, is_aberrated(text) or any(label.aberrated for label in found))

    def of_word(self, word: str) -> FrameLabel | None:
        if word in self.names:
            return FrameLabel(word)
        inner = re.fullmatch(r"ab?([a-z]{3})|([a-z]{3})ab?", word)
        return FrameLabel(name, True) if inner and (name := inner[1] or inner[2]) in self._distinct else None

    def in_prose(self, prose: str) -> tuple[FrameLabel, tuple[FrameLabel, ...]]:
        """The known frame that it declares, as in `Frame: X`; and those in the first paragraph that mentions any."""
        prose = _UNSAID.sub(r" \1 ", prose.lower())
        declarations = _DECLARED.findall(prose)
        if declared := [label for text in declarations for label in self.within(text)]:
            return declared[0], ()
        unknown = [label for text in declarations if (label := self.label(re.split(r"[\s,]", text)[0])).name]
        known = (
            [label for clause in paragraph.split(";") for label in self.within(clause, prose=True)]
            for paragraph in prose.split("\n")
        )
        mentioned = unknown[:1] + next(filter(None, known), [])
        return FrameLabel("", any(map(is_aberrated, declarations))), tuple(dict.fromkeys(mentioned))

    def within(self, text: str, prose: bool = False) -> list[FrameLabel]:
        """The known frames that a name or a clause mentions."""
        words = re.findall(r"[a-z\d]+", text.lower())
        found = [label for word in words if not (prose and word in self._also_words) and (label := self.of_word(word))]
        found += [FrameLabel(name) for phrase, name in self._spelled_out.items() if phrase in " ".join(words)]
        if not found and not prose:
            found = [FrameLabel(name) for name in self._distinct if name in "_".join(words)][:1]
        aberrated = is_aberrated(text)
        return list(dict.fromkeys(FrameLabel(f.name, f.aberrated or aberrated) for f in found))

    def in_file_name(self, name: str) -> list[FrameLabel]:
        words = re.findall(r"[a-z\d]+", name.lower().rpartition(".")[0] or name.lower())
        # `_ab` in a file's name may be anything.
        aberrated = any(word.startswith("aberr") for word in words)
        found = [label for word in words if (label := self.of_word(word))]
        found += [FrameLabel(word[1:]) for word in words if word[0] == "b" and word[1:] in self._distinct]
        return list(dict.fromkeys(FrameLabel(label.name, label.aberrated or aberrated) for label in found))

    def is_convertible(self, label: FrameLabel) -> bool:
        frame = self._convertible.get(label.name)
        return frame is not None and not (label.aberrated and frame.axes)

    def same(self, one: FrameLabel, other: FrameLabel) -> bool:
        frames = [self._convertible.get(label.name, label.name) for label in (one, other)]
        return frames[0] == frames[1] and one.aberrated == other.aberrated

    def turn(self, label: FrameLabel, seconds: np.ndarray) -> np.ndarray | None:
        """[n, 3, 3] into the planet's own axes; None if they are the same."""
        axes, planet = self._convertible[label.name].axes, self._planet
        if not axes and not label.aberrated:
            return None
        moments, rows = np.unique(seconds.round(), return_inverse=True)
        if axes:
            return axes(planet, moments)[rows]
        return np.stack([planet.aberrated(moments, np.tile(axis, (len(moments), 1))) for axis in np.eye(3)], 1)[rows]

    def origin(self, label: FrameLabel) -> np.ndarray:
        return np.array(self._convertible[label.name].origin, np.float32)


def is_aberrated(text: str) -> bool:
    return bool(re.search(_ABERRATED, text.lower()))
