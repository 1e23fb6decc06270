"""Fits, comparisons and other results that come from no run, kept so that a page can show them with their catalogue."""

import base64
import hashlib
import json
import logging
import re
import time
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from freddie_core import workspace
from freddie_core.catalogue import Catalogue
from freddie_core.errors import InputError, first_line
from freddie_core.outputs import resolved, whole_file
from freddie_core.result import Hint, Plot, Preview, Result, Table, as_html
from freddie_core.spelling import command, on_command_line

log = logging.getLogger(__name__)
R = TypeVar("R", bound=Result)
_CROSSINGS_SAMPLED = 64
_DOTS_AN_INCH = 200
_FOLDERS = re.compile(r"(?<![\w<.;])([A-Za-z]:)?([/\\][^\s/\\<]+)+[/\\](?=\w)")  # of an absolute path


class Imprint(BaseModel):
    """Tells a catalogue by its crossings, whatever its file is called and however that was saved."""

    name: str
    digest: str
    sample: list[tuple[int, int]]

    @classmethod
    def of(cls, catalogue: Catalogue) -> Self:
        # A regions file and a list of crossings differ in what they make of a gap.
        whole = sorted(c for c in catalogue.crossings if not (c.cut_start or c.cut_stop or c.in_gap))
        edges = [(crossing.start, crossing.stop) for crossing in whole]
        digest = _digest([(c.start, c.stop, c.boundary) for c in whole])
        sample = edges[:: len(edges) // _CROSSINGS_SAMPLED + 1]
        return cls(name=Path(catalogue.name).name, digest=digest, sample=sample)

    def is_among(self, edges: set[tuple[int, int]]) -> bool:
        """Whether most of its crossings are among those, to the second."""
        return 2 * len(edges.intersection(self.sample)) > len(self.sample)


class Finding(BaseModel):
    version: Literal[1] = 1
    command: str
    made: float
    lists: list[Imprint]
    written: list[Path]
    printed: str
    """The digest of the result's JSON."""
    question: str
    """The same for results of which the later takes the earlier's place."""
    html: str

    @property
    def title(self) -> str:
        names = " and ".join(listed.name for listed in self.lists if listed.name)
        return self.command.capitalize() + f": {names}" * bool(names)

    def is_in(self, path: Path) -> bool:
        """Whether its command wrote that file, or printed it as JSON."""
        if resolved(path) in self.written:
            return True
        try:
            return path.suffix.lower() == ".json" and _digest(json.loads(path.read_bytes())) == self.printed
        except ValueError:
            return False


def kept(result: R, name: str, lists: Sequence[Catalogue], *written: Path | None) -> R:
    """Keep what the command `name` made of the `lists`. In Python, a call that writes no file keeps nothing."""
    files = [resolved(path) for path in written if path]
    if files or on_command_line():
        imprints = list(map(Imprint.of, lists))
        titles = [part.title for part in result.summary() if isinstance(part, Table) and not isinstance(part, Preview)]
        # A title may hold a count, which changes with the list and not with the question.
        words = ["".join(filter(str.isalpha, title)) for title in titles[:1]]
        finding = Finding(
            command=name,
            made=time.time(),
            lists=imprints,
            written=files,
            printed=_digest(result.to_dict()),
            question=_digest([name, words, [listed.name for listed in imprints], list(map(str, files))]),
            html=passed_on(result),
        )
        file = _folder() / f"{name}-{_digest([finding.question, [listed.digest for listed in imprints]])}.json"
        try:
            with whole_file(file) as part:
                part.write_text(finding.model_dump_json(), encoding="utf-8")
        except InputError as error:
            log.warning("nothing was kept for `%s` (%s)", command("report"), first_line(error))
    return result


def passed_on(result: Result) -> str:
    """As HTML for somebody else: with its plots, and without this machine's paths and commands."""
    html = []
    for part in result.summary():
        if isinstance(part, Plot):
            from freddie_core.figures import as_png

            picture = base64.b64encode(as_png(part.draw("two-column"), _DOTS_AN_INCH)).decode()
            title = escape(part.title)
            image = f'<img alt="{title}" src="data:image/png;base64,{picture}">'
            html.append(f"<figure><figcaption>{title}</figcaption>{image}</figure>")
        elif not isinstance(part, Hint | Preview):
            html.append(_FOLDERS.sub("", as_html([part])))
    return "".join(html)


def findings() -> list[Finding]:
    """The workspace's, oldest first."""
    found = []
    for path in _folder().glob("*.json"):
        try:
            found.append(Finding.model_validate_json(path.read_bytes()))
        except ValidationError:
            log.warning("skipped %s: damaged, or written by a newer freddie", path)
    return sorted(found, key=lambda finding: finding.made)


def made_from(shown: Catalogue, edges: set[tuple[int, int]]) -> list[tuple[Finding, bool]]:
    """The latest answer to each question about that catalogue, and whether it still holds.

    `edges` are all that its crossings have had, before and after a review.
    """
    digest = Imprint.of(shown).digest
    related = [finding for finding in findings() if any(listed.is_among(edges) for listed in finding.lists)]
    judged = [(finding, any(listed.digest == digest for listed in finding.lists)) for finding in related]
    latest = {finding.question: (finding, holds) for finding, holds in sorted(judged, key=lambda pair: pair[1])}
    return sorted(latest.values(), key=lambda pair: (not pair[1], pair[0].made))


def _folder() -> Path:
    return workspace.home() / "findings"


def _digest(document: object) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:16]
