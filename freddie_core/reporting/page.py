"""The page to pass on: one HTML file that holds all it needs, explains its words, and shows no path of this machine."""

import base64
import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape, unescape
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import freddie_core
from freddie_core.catalogue import Catalogue
from freddie_core.clock import iso
from freddie_core.contracts.progress import Progress
from freddie_core.contracts.series import PLASMA
from freddie_core.io.writing import write_table
from freddie_core.orbits import orbits_of
from freddie_core.planet import Planet
from freddie_core.recording import Recording
from freddie_core.regions import Region
from freddie_core.reporting.saved_curves import deflated, saved_curves
from freddie_core.reporting.scene import by_title
from freddie_core.result import Details, Table, as_html, printable
from freddie_core.reviewing.entries import START, Entry, crossing_of
from freddie_core.reviewing.exchange import catalogue_table
from freddie_core.reviewing.lineup import Lineup
from freddie_core.reviewing.page_state import PageState, Setting, Strip
from freddie_core.reviewing.track import Track

_MOST_ROWS_UNFOLDED = 500
_OWN, _REVIEW = files("freddie_core.reporting"), files("freddie_core.reviewing") / "page"
_NOTHING_FROM_OUTSIDE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:"
_WORDS = {
    "UTC": "Coordinated Universal Time. A stop is the first instant after a crossing.",
    "nT": "Nanotesla, the unit of the magnetic field B. |B| is its strength.",
    "AU": "Astronomical unit: Earth's mean distance from the Sun.",
    "cadence": "The time from one sample to the next.",
    "passage": "One change of side. A boundary that moves to and fro is passed several times in one crossing.",
    "graze": "A crossing that ends on the side where it began.",
    "stand-off": "The distance of a boundary's nose. A crossing's is that of the mean shape scaled to pass through it.",
    "flaring": "The power f in r = stand-off (2 / (1 + cos t))^f, where t is the angle from the nose.",
    "eccentricity": "That of the conic section which describes the bow shock.",
    "exponent": "The power of the distance from the Sun by which the stand-off grows.",
    "aberrated": "Turned so that the flow, as the moving planet meets it, runs along -x.",
    "confidence": "The model's chance that both edges of a crossing are right.",
    "80 % interval": "The time in which the model expects an edge to lie, four times out of five.",
    "existence": "The model's chance that there is a crossing at all.",
    "proposal": "A model's crossing that nobody has checked.",
    "accepted": "Checked by a person, and left as proposed. A corrected one was changed, an added one not proposed.",
    "rejected": "Proposed, but found to be no crossing. It enters no fit or comparison.",
    "cut_start": "The crossing began before the measurements did. With cut_stop, it ended after them.",
    "in_gap": "A gap in the measurements hides a part of the crossing, or all of it.",
    "precision": "The share of what was found that is right.",
    "recall": "The share of what is there that was found.",
    "F1": "The harmonic mean of precision and recall. Macro F1 is its mean over the five regions, and 1 at best.",
    "FLOPs": "Floating-point operations.",
    "eval": "The orbits on which models are chosen. Test orbits are kept apart for the last score.",
    "MVA": "Minimum variance analysis.",
}


class Section(NamedTuple):
    title: str
    html: str


@dataclass
class Page:
    """With a recording it is the review's own page, read-only, with the sections under its plots."""

    title: str
    planet: Planet | None = None
    facts: dict[str, str] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    entries: list[Entry] | None = None
    recording: Recording | None = None
    lists: list[Catalogue] = field(default_factory=list)
    """Others, shown as strips."""
    notes: list[str] = field(default_factory=list)

    def html(self, progress: Progress) -> str:
        listed = sorted((entry for entry in self.entries or () if entry.status != "withdrawn"), key=START)
        entries = [entry.changed(id=number) for number, entry in enumerate(listed, 1)]
        if not self.recording:
            more = _article(self._all_sections(entries, {}, ""), self.planet)
            return _document(self.title, "", f'<section id="more"><h1>{escape(self.title)}</h1>{more}</section>')

        track = Track(self.recording)
        lineup = Lineup(track, [entry for entry in entries if track.part_around(entry.start, entry.stop)])
        strips = [Strip.of(name, listed, track) for name, listed in by_title(None, self.lists).items()]
        curves, kept = saved_curves(self.recording, [(entry.start, entry.stop) for entry in lineup.entries], progress)
        saved = {
            "state": deflated(PageState.to_read(Setting.of(self.title, track, strips), lineup).as_json().encode()),
            "tick": track.tick,
            "labels": lineup.vouched_stays(),
            "orbits": [track.seconds(*orbit) for orbit in orbits_of(self.recording)],
            "curves": curves,
        }
        sections = self._all_sections(entries, {"In this page": kept}, _download_link(lineup))
        return _review_page(self.title, sections, track.planet, saved, any(map(_status, entries)))

    def _all_sections(self, entries: Sequence[Entry], more_facts: dict[str, str], link: str) -> list[Section]:
        facts, table = {"Planet": self.planet.title if self.planet else "", **self.facts, **more_facts}, []
        if self.entries is not None and self.planet:
            crossings = [entry for entry in entries if entry.is_crossing]
            facts |= {name: text for name, text in _counted(crossings, self.planet).items() if name not in facts}
            facts["Other lists"] = ", ".join(Path(listed.name).name for listed in self.lists if listed.name)
            table = [Section("Catalogue", link + _table(crossings, self.planet))]
        rows = [(name, printable(text)) for name, text in facts.items() if text]
        about = Section("About", "".join(map(note, self.notes)) + as_html([Table("", ["", ""], rows)]))
        return [*[about] * bool(rows), *self.sections, *table]


def note(text: str) -> str:
    return f'<p role="note">{escape(printable(text))}</p>'


def measured(recording: Recording) -> dict[str, str]:
    planet, spans = recording.planet, recording.spans()
    hours, coarsest = recording.measured_ticks() * planet.tick / 3_600, recording.coarsest_cadence
    plasma = "".join(f", ion {name}" for name in PLASMA if name in recording.channels)
    slower = f", and slower ones (up to {coarsest * planet.tick:.3g} s apart) interpolated" * (coarsest > 1)
    return {
        "Spacecraft": recording.spacecraft,
        "Time": f"{planet.iso(spans[0][0])} to {planet.iso(spans[-1][1])} UTC",
        "Measured": f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes",
        "Quantities": f"magnetic field in nT, in {planet.frame} coordinates{plasma}",
        "Cadence": f"{planet.tick:g} s; faster samples are averaged{slower}",
    }


def _counted(crossings: Sequence[Entry], planet: Planet) -> dict[str, str]:
    found = Counter(entry.region for entry in crossings if entry.stands)
    statuses = Counter(filter(None, map(_status, crossings))).most_common()
    models = {f"{one.model} {one.model_version or ''}" for entry in crossings if (one := entry.proposed) and one.model}
    return {
        "Time": f"{iso(crossings[0].start)} to {iso(crossings[-1].stop)} UTC" if crossings else "",
        "Model": ", ".join(sorted(models)),
        "Crossings": ", ".join(f"{found[boundary]:,} {planet.name_of(boundary)}" for boundary in planet.boundaries),
        "Review": ", ".join(f"{count:,} {status.replace('proposal', 'not reviewed')}" for status, count in statuses),
    }


def _table(entries: Sequence[Entry], planet: Planet) -> str:
    """Without the columns that are empty."""
    rows = [
        {
            "start (UTC)": iso(entry.start),
            "stop (UTC)": iso(entry.stop),
            "boundary": planet.name_of(entry.region),
            "direction": crossing.direction,
            "status": _status(entry),
            "confidence": crossing.confidence and f"{crossing.confidence:.2f}",
            "existence": crossing.existence and f"{crossing.existence:.2f}",
            "passages": len(entry.passages) or None,
            "flags": entry.flags,
            "note": entry.note or None,
        }
        for entry, crossing in zip(entries, map(crossing_of, entries), strict=True)
    ]
    headers = [header for header in (rows[0] if rows else ()) if any(row[header] for row in rows)]
    kind = Table if len(rows) <= _MOST_ROWS_UNFOLDED else Details
    return as_html([kind(f"{len(rows):,} rows", headers, [[row[header] for header in headers] for row in rows])])


def _status(entry: Entry) -> str | None:
    """A row of somebody's list is no model's proposal."""
    return entry.status if entry.status != "proposal" or (entry.proposed and entry.proposed.model) else None


def _download_link(lineup: Lineup) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_table(catalogue_table(lineup).drop("decided_by"), path := Path(folder, "catalogue.csv"), path)
        address = _url("text/csv", path.read_bytes())
    return f'<p><a class="download" download="{path.name}" href="{address}">Save {path.name}</a></p>'


def _review_page(
    title: str, sections: Sequence[Section], planet: Planet, saved: dict[str, Any], with_statuses: bool
) -> str:
    """`saved` takes the place of the server."""
    body = (_REVIEW / "index.html").read_text("utf-8").partition("<body>")[2].partition("</body>")[0]
    links = (f'<a href="#part-{at}">{escape(one.title.partition(":")[0])}</a>' for at, one in enumerate(sections))
    body = body.replace('"icon.svg"', f'"{_icon()}"').replace("</header>", f"<nav>{''.join(links)}</nav></header>")
    article = _article(sections, planet, f"nT, {planet.frame}, radii, confidence, passage, 80 % interval")
    body = body.replace('<section id="more">', f'<section id="more">{article}')

    modules = {file.name: file.read_text("utf-8") for file in _REVIEW.iterdir() if file.name.endswith(".js")}
    modules["source.js"] = (_OWN / "source.js").read_text("utf-8")
    # A module that comes from a data URL has no folder, so it imports the others by their bare names.
    bare = {name: re.sub(r'((?:from|import) ")\./', r"\1", code) for name, code in modules.items()}
    imports = {name: _url("text/javascript", code.encode()) for name, code in bare.items()}
    scripts = (
        f'<script type="importmap">{_inert_json({"imports": imports})}</script>'
        f'<script type="application/json" id="saved">{_inert_json(saved)}</script>'
        f"<script>{(_REVIEW / 'uplot' / 'uPlot.iife.min.js').read_text('utf-8')}</script>"
        '<script type="module">import "main.js";</script>'
    )
    styles = "".join(file.read_text("utf-8") for file in (_REVIEW / "uplot" / "uPlot.min.css", _REVIEW / "style.css"))
    hidden = "" if with_statuses else "#counter, #meter, #status { display: none; }"
    return _document(title, styles + hidden, body + scripts)


def _document(title: str, styles: str, body: str) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FROM_OUTSIDE}">'
        f'<link rel="icon" href="{_icon()}"><title>{escape(title)}</title>'
        f"<style>{styles}{(_OWN / 'page.css').read_text('utf-8')}</style></head><body>{body}</body></html>\n"
    )


def _icon() -> str:
    return _url("image/svg+xml", (_REVIEW / "icon.svg").read_bytes())


def _article(sections: Sequence[Section], planet: Planet | None, words_above: str = "") -> str:
    text = unescape(re.sub("<[^>]*>", " ", " ".join(section.html for section in sections)))
    words = _explained(f"{words_above} {text}", planet)
    glossary = [Section("Words and units", as_html([Table("", ["", ""], words)]))] if words else []
    parts = (
        f'<article id="part-{at}"><h2>{escape(title)}</h2>{html}</article>'
        for at, (title, html) in enumerate([*sections, *glossary])
    )
    return f"{''.join(parts)}<small>Made with freddie {freddie_core.__version__}.</small>"


def _explained(text: str, planet: Planet | None) -> list[tuple[str, str]]:
    """The words that the text uses."""
    plain = {Region.IMF: "solar wind", Region.SK: "bow shock", Region.MSh: "magnetosheath"}
    plain |= {Region.MP: "magnetopause", Region.MSp: "magnetosphere"}
    words = {region.name: f"In files, the {planet.name_of(region) if planet else plain[region]}." for region in Region}
    if planet:
        upstream = "z north" if planet.flow else "x towards the Sun and z north"
        words[planet.frame] = f"The coordinates of field and position: centred on {planet.title}, with {upstream}."
        words["radii"] = f"Those of {planet.title}, {planet.radius:,g} km."
    used = [entry for entry in (words | _WORDS).items() if re.search(rf"(?<![A-Za-z]){re.escape(entry[0])}", text)]
    return sorted(used, key=lambda entry: entry[0].lower())


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _inert_json(document: Any) -> str:
    """No text in it can end the script element."""
    return json.dumps(document, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
