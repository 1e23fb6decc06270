"""What `evaluate` gives back."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from freddie_core import registry
from freddie_core.clock import iso
from freddie_core.evaluation.evaluating import Curve, Evaluation, WindowScores
from freddie_core.planet import Planet
from freddie_core.regions import NAMES, Region
from freddie_core.result import Details, Plot, Result, Size, Summary, Table, cell, report_hint, simulated, span, wrote
from freddie_core.scores import (
    CLASSES,
    LEVEL,
    Scores,
    bonferroni,
    interval_of_gap,
    macro_f1,
    permutation_p,
    pooled,
    score_intervals,
    second_scores,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST_REGIONS = "worst-regions.csv"
"""In the run's folder: what was predicted for the orbits that went worst."""
_IN_WORDS = {
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
    "ordered": "orbits in the usual order",
    "precision": "precision",
    "recall": "recall",
    "event_precision": "crossings that are real",
    "event_recall": "crossings found",
    "edge_error": "median edge error (s)",
}
_MATRICES = {
    "overall": "% of all seconds",
    "precision": "% of each predicted class (precision)",
    "recall": "% of each true class (recall)",
}


class ConfusionMatrices(BaseModel):
    """Rows are true classes, and columns predicted ones."""

    classes: list[str]
    counts: list[list[int]]
    unpredicted: list[int]
    overall: list[list[float]]
    precision: list[list[float]]
    recall: list[list[float]]

    @classmethod
    def of(cls, counts: np.ndarray) -> Self:
        square = counts[:, :CLASSES]
        return cls(
            classes=list(NAMES),
            counts=square.tolist(),
            unpredicted=counts[:, CLASSES].tolist(),
            overall=(square / max(counts.sum(), 1)).tolist(),
            precision=(square / np.maximum(square.sum(0, keepdims=True), 1)).tolist(),
            recall=(square / np.maximum(counts.sum(1, keepdims=True), 1)).tolist(),
        )


class OrbitRow(BaseModel):
    start: str
    macro_f1: float | None
    ordered: bool
    trained_on: bool = False


class ModelScores(Scores):
    """Of a model or a list. They leave out the orbits that a model was trained on, unless there are no others."""

    scored: str
    intervals: dict[str, tuple[float, float]]
    orbits_trained_on: int
    unseen_macro_f1: float | None = None
    seen_macro_f1: float | None = None
    """These two are given if the model was trained on some of the orbits."""

    @classmethod
    def of(cls, evaluation: Evaluation, counting: Collection[int]) -> Self:
        counted = [orbit for orbit in evaluation.orbits if orbit.start in counting]
        seen = [orbit for orbit in evaluation.orbits if orbit.start in evaluation.trained_on]
        unseen = [orbit for orbit in evaluation.orbits if orbit.start not in evaluation.trained_on]
        return cls(
            **dict(pooled(counted)),
            scored=evaluation.name,
            intervals=score_intervals(counted),
            orbits_trained_on=len(seen),
            unseen_macro_f1=pooled(unseen).macro_f1 if seen and unseen else None,
            seen_macro_f1=pooled(seen).macro_f1 if seen else None,
        )


class ModelRow(ModelScores):
    model: str
    interval: tuple[float, float]
    """Of the macro F1."""


class Difference(BaseModel):
    """The macro F1 of `a` less that of `b`, on the same orbits. `p` allows for the number of pairs."""

    a: str
    b: str
    difference: float
    interval: tuple[float, float]
    p: float
    better: str | None
    """None where chance could explain it, or where the orbits were trained on."""


class EvaluationResult(Result, ModelScores):
    """Its own scores are those of the first of `models`."""

    split: str
    planet: str = ""
    simulated: bool
    orbits: int
    orbits_left_out: int = 0
    """Those that a model was trained on, if there are others."""
    seconds: int
    confusion: ConfusionMatrices
    curves: dict[str, Curve]
    windows: WindowScores | None
    by_orbit: list[OrbitRow]
    model_rows: list[ModelRow] = Field([], alias="models")
    difference_rows: list[Difference] = Field([], alias="differences")
    folder: Path
    plots: list[Path]

    @classmethod
    def of_evaluations(cls, evaluations: Sequence[Evaluation], counting: Collection[int], **facts: Any) -> Self:
        first, scores = evaluations[0], [ModelScores.of(evaluation, counting) for evaluation in evaluations]
        seconds = np.sum([orbit.confusion * orbit.tick for orbit in first.orbits if orbit.start in counting], axis=0)
        return cls(
            **dict(scores[0]),
            orbits=len(first.orbits),
            orbits_left_out=len(first.orbits) - len(counting),
            seconds=int(seconds.sum()),
            confusion=ConfusionMatrices.of(seconds),
            curves=first.curves.points(),
            windows=first.windows,
            by_orbit=[
                OrbitRow(
                    start=iso(orbit.start * orbit.tick),
                    macro_f1=second_scores(orbit.confusion).macro_f1,
                    ordered=orbit.ordered,
                    trained_on=orbit.start in first.trained_on,
                )
                for orbit in first.orbits
            ],
            models=[ModelRow(**dict(one), model=one.scored, interval=one.intervals["macro_f1"]) for one in scores],
            differences=_differences(evaluations, counting),
            **facts,
        )

    @property
    def title(self) -> str:
        return f"{self.scored} {self._on_what}"

    @property
    def scores(self) -> Any:
        """Each score, with its 95 % interval over orbits."""
        return self.for_caller(self._scores())

    @property
    def orbit_scores(self) -> Any:
        table = pl.DataFrame([dict(row) for row in self.by_orbit], infer_schema_length=None)
        return self.for_caller(table.with_columns(pl.col("start").str.to_datetime(time_unit="ms")))

    @property
    def models(self) -> Any:
        """A row for each, with the 95 % interval of its macro F1."""
        return self.for_caller(self._models())

    @property
    def differences(self) -> Any:
        """A row for each pair of models."""
        return self.for_caller(self._differences())

    def summary(self) -> Summary:
        worst_first = sorted(self.by_orbit, key=lambda orbit: orbit.macro_f1 or 0)
        orbits = [(orbit.start, orbit.macro_f1, orbit.ordered, orbit.trained_on) for orbit in worst_first]
        return [
            *self._about_training(),
            *(self._side_by_side() if self.difference_rows else self._alone()),
            Plot("Confusion matrices", self._confusion_figure, "confusion"),
            Plot("Precision against recall", self._curves_figure, "precision"),
            Details(
                f"Every orbit, by {self.scored}", ["start", "macro F1", "in order", "trained on"], orbits, "orbits"
            ),
            *wrote(*self.plots),
            *report_hint(self.folder),
        ]

    @property
    def _scored(self) -> Sequence[ModelScores]:
        return self.model_rows or [self]  # the result of an earlier release has no rows

    @property
    def _all_seen(self) -> bool:
        return not self.orbits_left_out and any(one.orbits_trained_on for one in self._scored)

    @property
    def _on_what(self) -> str:
        seen = ", seen in training" * self._all_seen
        return f"on {self.orbits - self.orbits_left_out} orbits of split {self.split}{seen}{simulated(self.simulated)}"

    def _about_training(self) -> Summary:
        said: Summary = [
            f"{one.scored} was trained on {one.orbits_trained_on} of the {self.orbits} orbits, which flatters it there."
            for one in self._scored
            if one.orbits_trained_on
        ]
        if self._all_seen:
            return [*said, "So the scores below do not tell how well new data is handled; choose another split."]
        return [*said, "Those orbits are left out of the scores below."] if said else []

    def _alone(self) -> Summary:
        rows = [
            (self._in_words(name), getattr(self, name), span(ends))
            for name, ends in self.intervals.items()
            if name != "ordered" or self._planet.bow_shock
        ]
        table = Table(self.title, ["score", "value", "95 % interval over orbits"], rows, "scores", self._scores())
        return [table, *self._about_windows()]

    def _in_words(self, score: str) -> str:
        code, _, kind = score.partition("_")
        return f"{self._planet.name_of(Region[code])}: {_IN_WORDS[kind]}" if code in NAMES else _IN_WORDS[score]

    def _about_windows(self) -> Summary:
        if not (windows := self.windows):
            return []
        parts = {
            "all": windows.all,
            "past": windows.past,
            "the last past step": windows.present,
            "future": windows.future,
            "future, had it said that nothing changes": windows.future_unchanged,
        }
        rows = [(name, *(getattr(part, score) for score in self._brief_scores)) for name, part in parts.items() if part]
        title, headers = (
            f"Every step of every window, {windows.hop} s apart",
            ["steps", *map(self._in_words, self._brief_scores)],
        )
        # Without a future, it adds little to the scores above.
        summary: Summary = [(Table if windows.present else Details)(title, headers, rows, "windows")]
        if change := windows.change:
            summary.append(
                f"A change of region within {change.horizon} s is foreseen with an average precision of "
                f"{cell(change.average_precision)}; by chance it would be {cell(change.share)}."
            )
        return summary

    def _side_by_side(self) -> Summary:
        others = self._brief_scores[1:]
        scores = [
            (m.model, m.macro_f1, span(m.interval), *(getattr(m, name) for name in others)) for m in self.model_rows
        ]
        gaps = [
            (d.a, d.b, d.difference, span(d.interval), d.p, d.better or "cannot tell") for d in self.difference_rows
        ]
        return [
            Table(
                f"Models {self._on_what}",
                ["model", "macro F1", "95 % interval", *map(self._in_words, others)],
                scores,
                "models",
                self._models(),
            ),
            Table(
                "Differences in macro F1, paired by orbit",
                ["a", "b", "a less b", "95 % interval", "p", "better"],
                gaps,
                "differences",
                self._differences(),
            ),
        ]

    def _scores(self) -> pl.DataFrame:
        rows = [(name, getattr(self, name), *ends) for name, ends in self.intervals.items()]
        return pl.DataFrame(rows, ["score", "value", "low", "high"], orient="row")

    def _models(self) -> pl.DataFrame:
        names = [name for name in self.intervals if name != "macro_f1"]
        rows = [(m.model, m.macro_f1, *m.interval, *(getattr(m, name) for name in names)) for m in self.model_rows]
        return pl.DataFrame(rows, ["model", "macro_f1", "low", "high", *names], orient="row")

    def _differences(self) -> pl.DataFrame:
        rows = [(d.a, d.b, d.difference, *d.interval, d.p, d.better) for d in self.difference_rows]
        return pl.DataFrame(rows, ["a", "b", "difference", "low", "high", "p", "better"], orient="row")

    @property
    def _planet(self) -> Planet:
        return registry.planets.get(self.planet if self.planet in registry.planets.names() else None)

    @property
    def _brief_scores(self) -> list[str]:
        return ["macro_f1", "accuracy", *(f"{boundary.name}_recall" for boundary in self._planet.boundaries)]

    def _confusion_figure(self, size: Size) -> Figure:
        from freddie_core.figures import drawing

        stacked, regions = size == "one-column", self._planet.regions
        names = list(map(self._planet.name_of, regions))
        with drawing(size, 2.2 if stacked else 0.38, self.planet) as figure:
            panels = figure.subplots(*((3, 1) if stacked else (1, 3)), sharex=True, sharey=True)
            for axes, (key, caption) in zip(panels, _MATRICES.items(), strict=True):
                percent = 100 * np.array(getattr(self.confusion, key))[np.ix_(regions, regions)]
                axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
                for (row, column), value in np.ndenumerate(percent):
                    axes.text(column, row, f"{value:.1f}", ha="center", va="center", c="w" if value > 55 else "k")
                axes.set(title=caption, xlabel="predicted", ylabel="true")
                axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
                axes.set_yticks(range(len(names)), names)
                axes.label_outer()
            figure.suptitle(self.title if size == "screen" else "")
        return figure

    def _curves_figure(self, size: Size) -> Figure:
        from freddie_core.figures import COLOURS, drawing

        with drawing(size, 0.9 if size == "one-column" else 0.5, self.planet) as figure:
            axes = figure.subplots()
            for name, curve in self.curves.items():
                # Predictions without probabilities have one point, not a curve.
                points, marker = (slice(1), "o") if len(curve.recall) <= 2 else (slice(None), "")
                label = f"{self._planet.name_of(Region[name])}, average precision {curve.average_precision:.3f}"
                axes.plot(curve.recall[points], curve.precision[points], marker=marker, c=COLOURS[name], label=label)
            axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.01))
            axes.grid(alpha=0.3)
            axes.legend(loc="lower left")
            figure.suptitle(self.title if size == "screen" else "")
        return figure


def _differences(evaluations: Sequence[Evaluation], counting: Collection[int]) -> list[Difference]:
    counts = [np.array([o.confusion for o in one.orbits if o.start in counting]) for one in evaluations]
    fair = all(one.trained_on.isdisjoint(counting) for one in evaluations)
    pairs, found = list(combinations(zip(evaluations, counts, strict=True), 2)), []
    for (a, first), (b, second) in pairs:
        gap = float(macro_f1(first.sum(0)) - macro_f1(second.sum(0)))
        p = bonferroni(permutation_p(first, second), len(pairs))
        better = (a if gap > 0 else b).name if fair and p < LEVEL else None
        low, high = interval_of_gap(first, second)
        found.append(Difference(a=a.name, b=b.name, difference=gap, interval=(low, high), p=p, better=better))
    return found
