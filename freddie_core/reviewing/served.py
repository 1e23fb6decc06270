"""What `review` gives back: a review that is being served."""

from __future__ import annotations

import atexit
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from pydantic import PrivateAttr, computed_field

from freddie_core.io.writing import VOTABLE_ENDINGS, check_ending
from freddie_core.outputs import check_outputs
from freddie_core.result import Hint, Result, Summary
from freddie_core.reviewing import exchange
from freddie_core.threads import wait_until

if TYPE_CHECKING:
    import polars as pl

    from freddie_core.reviewing.lineup import Lineup
    from freddie_core.reviewing.session import Session

_WORDS = {"proposal": "to review", "no_crossing": "marked as having no crossing"}
_serving: dict[int, Review] = {}


class Review(Result):
    """It is served until `stop`, the page's Finish button, or the end of a `with` block or of the process.

    It serves as a list wherever one is taken.
    """

    url: str
    planet: str
    taken_in: int = 0
    """How many rows were changed by the edited catalogue that it was given."""
    _session: Session = PrivateAttr()
    _inputs: list[Path] = PrivateAttr()
    _resources: ExitStack = PrivateAttr()
    _stopping: Any = PrivateAttr(default_factory=threading.Lock)
    _stopped: bool = PrivateAttr(False)

    def hold(self, session: Session, inputs: list[Path], resources: ExitStack) -> Self:
        """The `resources` are closed when it stops. No export may replace one of the `inputs`."""
        self._session, self._inputs, self._resources, _serving[id(self)] = session, inputs, resources, self
        threading.Thread(target=self._stop_when_ended, name="freddie review's end", daemon=True).start()
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def decisions(self) -> Path:
        """The SQLite file."""
        return self._session.review.file.path

    @computed_field  # type: ignore[prop-decorator]
    @property
    def out(self) -> Path:
        """Where the catalogue is written when the review stops."""
        return self._session.out

    @computed_field  # type: ignore[prop-decorator]
    @property
    def model(self) -> Path | None:
        """The file of the model that has learned from the decisions, if that has helped."""
        return self._session.learner.model_file

    @computed_field  # type: ignore[prop-decorator]
    @property
    def learning(self) -> str:
        """Whether it helps, in plain words."""
        return self._session.learner.adaptation.verdict

    @computed_field  # type: ignore[prop-decorator]
    @property
    def statuses(self) -> dict[str, int]:
        """How many rows of the catalogue have each."""
        return dict(sorted(Counter(self._table(exchange.catalogue_table)["status"]).items()))

    @property
    def crossings(self) -> Any:
        """The catalogue as it stands now, with its `status` column."""
        return self.for_caller(self._table(exchange.catalogue_table))

    @property
    def passages(self) -> Any:
        """One row for each single passage, with the `status` of its crossing."""
        return self.for_caller(self._table(exchange.passages_table))

    def export(self, out: str | Path, confirmed_only: bool = False) -> Path:  # type: ignore[override]
        """Write the catalogue as it stands now: .csv, or .xml for AMDA."""
        path = Path(out).expanduser()
        check_ending(path, *VOTABLE_ENDINGS)
        check_outputs([path], [self.decisions], measurements=self._inputs, kind="review")
        return exchange.export(self._session.review, path, confirmed_only)

    def wait(self) -> None:
        """Until Finish is pressed in the page."""
        wait_until(self._session.ended.is_set)
        self.stop()

    def stop(self) -> None:
        """End the server, and write the catalogue. The result stays usable."""
        with self._stopping:
            if not self._stopped:
                self._stopped = True
                self._session.ended.set()
                try:
                    self._resources.close()
                finally:
                    del _serving[id(self)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def summary(self) -> Summary:
        if self._stopped:
            return [Hint(line) for line in self._session.last_words]
        counts = ", ".join(f"{count:,} {_WORDS.get(status, status)}" for status, count in self.statuses.items())
        return [
            *([f"Took in {self.taken_in:,} changed rows; Z in the page undoes that."] if self.taken_in else []),
            f"{self._session.setting.title}: {counts or 'no crossings'}.",
            Hint(f"Decisions are kept in {self.decisions}"),
            Hint(f"At the end, the catalogue is written to {self.out}"),
            Hint(f"Open {self.url}"),
        ]

    def _repr_html_(self) -> str:
        link = f'<p><a href="{escape(self.url)}" target="_blank" rel="noreferrer">Open the review</a></p>'
        return super()._repr_html_() + link * (not self._stopped)

    def _table(self, make: Callable[[Lineup], pl.DataFrame]) -> pl.DataFrame:
        with self._session.review.lock:
            return make(self._session.review.lineup)

    def _stop_when_ended(self) -> None:
        self._session.ended.wait()
        self.stop()


def stop_reviews(folder: Path | None = None, port: int | None = None) -> None:
    """Those that this process serves from that folder or on that port, as when a notebook's cell is run again."""
    for review in list(_serving.values()):
        if folder == review.decisions.parent or port == urlsplit(review.url).port:
            review.stop()


@atexit.register
def _stop_all() -> None:
    for review in list(_serving.values()):
        review.stop()
