"""Two catalogues against each other, over the time that both cover: what pairs, how far apart, and to which side."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, InstanceOf

from freddie_core.catalogue import Catalogue, Crossing, Span
from freddie_core.clock import DAY
from freddie_core.errors import InputError
from freddie_core.io.writing import planet_column, time_column
from freddie_core.regions import BOUNDARIES, Region, common_spans, merge_spans
from freddie_core.result import Result, Summary, Table, wrote
from freddie_core.scores import (
    LARGEST_MISS,
    EventCounts,
    EventScores,
    Pairing,
    event_counts,
    event_scores,
    pair,
)

# In ticks.
PASSAGE_TOLERANCE = 30
_FARTHEST_COUNTERPART = 7_200

_EDGES = ("a_start", "a_stop", "b_start", "b_stop")
_COUNT_HEADERS = ["boundary", "paired", "only in B", "only in A", "precision", "recall"]
_MENDED_SHOWN = 5


class EdgeBias(BaseModel):
    """Seconds by which A's edge lies outside B's: earlier on the way in, later on the way out."""

    count: int
    median: float | None
    quartiles: tuple[float, float] | None

    @classmethod
    def of(cls, rows: pl.DataFrame, boundary: Region, edge: str) -> Self:
        seconds = rows.filter("paired", boundary=boundary.name)[f"{edge}_edge_seconds"]
        low, median, high = (seconds.quantile(share, "linear") for share in (0.25, 0.5, 0.75))
        return cls(count=seconds.count(), median=median, quartiles=None if low is None or high is None else (low, high))

    def text(self) -> str | None:
        return self.quartiles and f"{self.median:+z.0f} ({self.quartiles[0]:+z.0f} to {self.quartiles[1]:+z.0f})"


class Disagreement(BaseModel):
    """`a` and `b` are the crossing's start and stop in each list. The rest are columns of `differences`."""

    boundary: str
    direction: str | None
    a: tuple[str, str] | None
    b: tuple[str, str] | None
    seconds: int
    seconds_between: int | None
    outer_edge_seconds: int | None
    inner_edge_seconds: int | None


class PassageAgreement(BaseModel):
    tolerance: int
    SK_precision: float | None
    SK_recall: float | None
    SK_passages: EventCounts
    MP_precision: float | None
    MP_recall: float | None
    MP_passages: EventCounts


class Agreement(EventScores):
    common_days: float
    SK_outer_bias: EdgeBias
    SK_inner_bias: EdgeBias
    MP_outer_bias: EdgeBias
    MP_inner_bias: EdgeBias
    worst: list[Disagreement]
    unmatched: list[Disagreement]
    """The longest that only one list has."""
    differences: InstanceOf[pl.DataFrame] = Field(exclude=True)
    passages: PassageAgreement | None = Field(default=None, exclude_if=lambda value: value is None)


def compare(candidate: Catalogue, reference: Catalogue, worst: int = 10, only: Region | None = None) -> Agreement:
    """Precision is the share of the candidate's crossings that the reference has; recall is the reverse.

    A proposal that a review has left open is judged, but does not judge. `only` picks one boundary.
    """
    if not reference.vouched_for and reference.coverage:
        raise InputError("nothing in the second list has been reviewed yet, so it cannot judge; name it first")
    sides = [(candidate, reference)]
    if len(candidate.spacecraft) > 1 and len(reference.spacecraft) > 1:
        shared = sorted(set(candidate.spacecraft) & set(reference.spacecraft))
        sides = [(candidate.of_spacecraft(name), reference.of_spacecraft(name)) for name in shared]
    elif len(named := min(candidate.spacecraft, reference.spacecraft, key=len)) == 1:
        sides = [(candidate.of_spacecraft(named[0]), reference.of_spacecraft(named[0]))]
    tick, pairings = candidate.tick, []
    covered: list[Span] = []
    for ours, theirs in sides:
        ours.require_one_spacecraft()
        theirs.require_one_spacecraft()
        spans = common_spans(ours.coverage, theirs.vouched_for)
        listed, found = ([c for c in side.crossings if only in (None, c.boundary)] for side in (theirs, ours))
        pairings.append(_within(pair(listed, found, int(LARGEST_MISS * tick)), spans))
        covered = merge_spans(covered + spans)
    if not sides or (not covered and candidate.coverage and reference.coverage):
        raise InputError("the two lists cover no time in common" if sides else "they have no spacecraft in common")
    rows = pl.concat(_differences(pairing, tick) for pairing in pairings)
    rows = rows.sort("seconds", "start", descending=[True, False]).with_columns(planet_column(candidate))
    edges = [(boundary, edge) for boundary in BOUNDARIES for edge in ("outer", "inner")]
    biases: dict[str, Any] = {f"{b.name}_{edge}_bias": EdgeBias.of(rows, b, edge) for b, edge in edges}
    both_of_passages = candidate.lists_passages and reference.lists_passages
    return Agreement(
        **dict(event_scores(pairings)),
        **biases,
        common_days=sum(stop - start for start, stop in covered) / DAY,
        worst=_disagreements(rows.filter(pl.col("seconds") > 0).head(worst)),
        unmatched=_disagreements(rows.filter(pl.col("seconds_between").is_null()).head(worst)),
        differences=rows,
        passages=passage_agreement(candidate.passages, reference.passages, covered, tick) if both_of_passages else None,
    )


def passage_agreement(
    candidate: Sequence[Crossing], reference: Sequence[Crossing], spans: list[Span], tick: float = 1
) -> PassageAgreement:
    """Passages pair if they have the same boundary and direction and lie within the tolerance."""
    tolerance, pairings = int(PASSAGE_TOLERANCE * tick), []
    for inbound in (True, False):
        listed, found = ([p for p in side if p.inbound == inbound] for side in (reference, candidate))
        pairings.append(_within(pair(listed, found, tolerance - 1), spans))
    shock, magnetopause = event_counts(pairings, Region.SK), event_counts(pairings, Region.MP)
    return PassageAgreement(
        tolerance=tolerance,
        SK_precision=shock.precision,
        SK_recall=shock.recall,
        SK_passages=shock,
        MP_precision=magnetopause.precision,
        MP_recall=magnetopause.recall,
        MP_passages=magnetopause,
    )


def _within(pairing: Pairing, spans: list[Span]) -> Pairing:
    """Pairs are made first, so that a crossing at the rim of the common time keeps its partner."""
    starts = [start for start, _ in spans]

    def covered(crossing: Crossing) -> bool:
        index = bisect_right(starts, crossing.middle) - 1
        return index >= 0 and crossing.middle < spans[index][1]

    return Pairing(
        [(true, predicted) for true, predicted in pairing.pairs if covered(true) or covered(predicted)],
        list(filter(covered, pairing.missed)),
        list(filter(covered, pairing.false)),
    )


def _differences(pairing: Pairing, tick: float) -> pl.DataFrame:
    """A row for each crossing of either list.

    Two that are too far apart to be `paired` still share a row, if they are of one boundary and direction and near
    enough to be of one leg. `seconds` adds up how far apart the starts and the stops are; a lone crossing's length.
    """
    rows: list[tuple[Crossing | None, Crossing | None]] = [(ours, theirs) for theirs, ours in pairing.pairs]
    for inbound in (True, False, None):
        missed, false = ([c for c in side if c.inbound == inbound] for side in (pairing.missed, pairing.false))
        far = pair(missed, false, int(_FARTHEST_COUNTERPART * tick))
        rows += [(ours, theirs) for theirs, ours in far.pairs]
        rows += [(None, theirs) for theirs in far.missed] + [(ours, None) for ours in far.false]
    either = [crossing for ours, theirs in rows if (crossing := theirs or ours)]
    edges = [(c.start, c.stop) if c else (np.nan, np.nan) for row in rows for c in row]
    a_start, a_stop, b_start, b_stop = np.array(edges, float).reshape(-1, 4).T
    outer, inner = np.array([_outward_shifts(*row) for row in rows], float).reshape(-1, 2).T
    start, stop = np.fmin(a_start, b_start), np.fmax(a_stop, b_stop)
    both = abs(a_start - b_start) + abs(a_stop - b_stop)
    table = pl.DataFrame(
        {
            "start": time_column(start),
            "stop": time_column(stop),
            "boundary": pl.Series([crossing.boundary.name for crossing in either], dtype=pl.String),
            "direction": pl.Series([crossing.direction for crossing in either], dtype=pl.String),
            **dict(zip(_EDGES, map(time_column, (a_start, a_stop, b_start, b_stop)), strict=True)),
            "paired": np.arange(len(rows)) < len(pairing.pairs),
            "outer_edge_seconds": outer,
            "inner_edge_seconds": inner,
            "seconds_between": np.maximum(a_start - b_stop, b_start - a_stop).clip(0),
            "seconds": np.where(np.isnan(both), stop - start, both),
        },
        nan_to_null=True,
    )
    return table.cast({pl.Float64: pl.Int64})


def _outward_shifts(a: Crossing | None, b: Crossing | None) -> tuple[float, float]:
    """Of the outer and the inner edge. One that is only the end of the data, or that of a graze, is on no side."""
    if not (a and b) or len(ways := {a.inbound, b.inbound} - {None}) != 1:
        return np.nan, np.nan
    first = a.start - b.start if a.is_measured[0] and b.is_measured[0] else np.nan
    last = a.stop - b.stop if a.is_measured[1] and b.is_measured[1] and not (a.graze or b.graze) else np.nan
    return (-first, -last) if ways.pop() else (last, first)


def _disagreements(rows: pl.DataFrame) -> list[Disagreement]:
    def span(row: dict[str, Any], side: str) -> tuple[str, str] | None:
        return (row[f"{side}_start"], row[f"{side}_stop"]) if row[f"{side}_start"] else None

    written = rows.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S"))
    return [Disagreement(**row, a=span(row, "a"), b=span(row, "b")) for row in written.iter_rows(named=True)]


class ComparedList(BaseModel):
    name: str
    format: str
    crossings: int
    proposals: int
    """How many of its rows only a model has found."""
    mended: list[dict[str, str | int]]

    @classmethod
    def of(cls, listed: Catalogue) -> Self:
        counts, mended = (len(listed.crossings), listed.proposals), [row._asdict() for row in listed.mended]
        return cls(name=listed.name, format=listed.format, crossings=counts[0], proposals=counts[1], mended=mended)


class Comparison(Result, Agreement):
    """Its own scores are those of A against the first other list. `others` has those against each further one."""

    others: list[Agreement]
    lists: list[ComparedList]
    """A, then the lists that it is judged by."""
    out: Path | None = None
    catalogues: list[InstanceOf[Catalogue]] = Field(exclude=True)

    def all_rows(self) -> pl.DataFrame:
        tables = [
            agreement.differences.with_columns(b_list=pl.lit(listed.name))
            for agreement, listed in zip([self, *self.others], self.lists[1:], strict=True)
        ]
        return pl.concat(tables).sort("seconds", descending=True, maintain_order=True)

    @property
    def table(self) -> Any:
        """A row for each crossing and each list that A is judged by, the farthest apart first."""
        return self.for_caller(self.all_rows())

    @property
    def disagreements(self) -> Any:
        """The rows of `table` in which the lists differ."""
        return self.for_caller(self.all_rows().filter(pl.col("seconds") > 0))

    def summary(self) -> Summary:
        a = self.catalogues[0]
        summary: Summary = []
        for agreement, b in zip([self, *self.others], self.catalogues[1:], strict=True):
            summary += _against(agreement, a, f"A ({a.format}, {a.title}) against B ({b.format}, {b.title})")
        for listed in self.catalogues:
            summary += [f"{listed.title} holds no crossing."] * (not listed.crossings)
            summary += [*listed.about_proposals(), *_mended(listed)]
        return summary + wrote(self.out)


def _against(agreement: Agreement, listed: Catalogue, title: str) -> Summary:
    def rows(cells: Any) -> list[tuple[Any, ...]]:
        return [
            (listed.name_of(b), *cells(b.name)) for b in (listed.planet.boundaries if listed.planet else BOUNDARIES)
        ]

    def sides(row: Disagreement) -> tuple[str | None, ...]:
        """A stop on the day of its start is shown without the date."""
        spans = (side and f"{side[0]} to {side[1].removeprefix(side[0][:11])}" for side in (row.a, row.b))
        return f"{listed.name_of(Region[row.boundary])} {row.direction or ''}".strip(), *spans

    scores = dict(agreement)
    summary: Summary = [
        Table(
            f"{title}, over {agreement.common_days:,.1f} days in common",
            [*_COUNT_HEADERS, "median edge error (s)"],
            rows(lambda code: (*_cells(scores[f"{code}_events"]), scores[f"{code}_edge_error"])),
        ),
        Table(
            "Seconds by which A's edges lie outside B's: median (quartiles)",
            ["boundary", "outer edge", "inner edge"],
            rows(lambda code: (scores[f"{code}_{edge}_bias"].text() for edge in ("outer", "inner"))),
        ),
    ]
    if single := agreement.passages:
        title = f"Single passages, within {single.tolerance} s and in the same direction"
        summary.append(Table(title, _COUNT_HEADERS, rows(lambda code: _cells(getattr(single, f"{code}_passages")))))
    if agreement.worst:
        worst = [(*sides(row), row.seconds_between, row.seconds) for row in agreement.worst]
        headers = ["crossing", "in A", "in B", "s between them", "s apart, start + stop"]
        summary.append(Table("Worst disagreements", headers, worst))
    if lone := [sides(row) for row in agreement.unmatched if row not in agreement.worst]:
        summary.append(Table("More that one list lacks, the longest first", ["crossing", "in A", "in B"], lone))
    return summary


def _cells(counts: EventCounts) -> tuple[float | None, ...]:
    return counts.paired, counts.missed, counts.false, counts.precision, counts.recall


def _mended(listed: Catalogue) -> list[str]:
    lines: dict[tuple[str, str], list[int]] = {}
    for row in listed.mended:
        lines.setdefault((Path(row.source).name, row.what), []).append(row.line)
    return [
        f"Mended in {source}: {what}; line{'s' * (len(found) > 1)} {', '.join(map(str, found[:_MENDED_SHOWN]))}"
        + (f" and {len(found) - _MENDED_SHOWN:,} more" if len(found) > _MENDED_SHOWN else "")
        for (source, what), found in lines.items()
    ]
