"""What `al` gives back: its learners, their rounds, and the mean curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from freddie_core.errors import InputError
from freddie_core.experiments.results import RunResult, frame_of
from freddie_core.result import Details, Hint, Plot, Size, Summary, Table, cell, report_hint, simulated, span
from freddie_core.spelling import command, option
from freddie_core.validation import Frozen

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Unit = Literal["orbit", "crossing"]
FEWEST_SEEDS = 3  # for an interval or a verdict
SATURATED_WITHIN = 0.01  # of the whole pool's macro F1
_MOST_ROWS_IN_A_TERMINAL = 36
_AMOUNTS = {"crossings": "labelled crossings", "orbits": "labelled orbits", "years": "labelled time (planet years)"}
_ROUND_COLUMNS = {
    "round": "round",
    "crossings": "crossings",
    "orbits": "orbits",
    "years": "planet years",
    "steps": "steps",
    "macro_f1": "macro F1",
    "proposals": "macro F1 of the proposals",
    "moved": "edges moved",
    "worst_orbit_uncertainty": "worst orbit (nats)",
    "worst_step_uncertainty": "worst step (nats)",
}


class LearnerChoices(Frozen):
    acquisition: str
    schedule: str
    unit: Unit = "orbit"
    self_training: bool = False
    first: str = "random"
    between: Literal["continue", "restart", "noise"] = "restart"
    weight_noise: PositiveFloat = 0.2
    dropout: Annotated[float, Field(gt=0, lt=1)] | None = None
    start_from: str | None = None
    max_orbits: PositiveInt | None = None
    max_crossings: PositiveInt | None = None
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    plateau: PositiveInt | None = None


class LearnerFacts(LearnerChoices):
    """What a result and MLflow say of a learner."""

    seed: int
    uses_pool_labels: bool


class RoundRow(BaseModel):
    round: int
    added: list[str]
    """When each of the round's new orbits or stretches starts."""
    macro_f1: float | None
    test_macro_f1: float | None = None
    """For the record. Nothing is chosen or stopped by it."""
    orbits: int
    """Those with any label."""
    crossings: int | None = None
    """Those in all the answers so far, and one for each answer that had none."""
    years: float
    seasons: list[float]
    steps: int
    scores: dict[str, float]
    worst_orbit_uncertainty: float | None
    worst_step_uncertainty: float | None
    model: Path
    proposals: float | None = None
    """The macro F1 of the proposals against what a person made of them."""
    moved: float | None = None
    """The share of the edges proposed in the pool that this round's answers moved."""


class LearnerRun(LearnerFacts):
    rounds: list[RoundRow]
    stopped_by: str | None = None
    error: str | None = None
    node: str | None = None
    device: str | None = None


class CurvePoint(BaseModel):
    """A round's means over the seeds."""

    orbits: int
    crossings: float | None = None
    margin: float | None
    """Half the 95 % interval of the mean; None with too few seeds."""
    interval: list[float] | None = None
    macro_f1: float
    accuracy: float | None = None
    SK_recall: float | None = None
    MP_recall: float | None = None
    test_macro_f1: float | None = None
    test_margin: float | None = None
    years: float
    worst_orbit_uncertainty: float | None
    worst_step_uncertainty: float | None


class Saturation(BaseModel):
    orbits: int
    crossings: float | None = None
    years: float


class PairedTest(BaseModel):
    gain: float
    margin: float | None
    p: float | None
    p_corrected: float | None
    real: bool


class AcquisitionRow(BaseModel):
    acquisition: str
    uses_pool_labels: bool
    seeds: int
    curve: list[CurvePoint]
    area: float
    area_margin: float | None
    orbits_to_reach: float | None
    crossings_to_reach: float | None = None
    saturation: Saturation | None
    against_random: PairedTest | None


class ActiveLearningResult(RunResult):
    """With one acquisition function and one seed, it stands for the last round's model file."""

    runs: list[LearnerRun]
    eval_orbits: int
    plot: Path | None = None

    # With the store as the oracle.
    acquisitions: list[AcquisitionRow] = Field(default_factory=list, alias="comparison")
    whole_pool: CurvePoint | None = None
    """What the same training gives with all of the pool labelled."""
    reach: float | None = None
    scored_on: str = "eval"

    # With a person as the oracle.
    review: Path | None = None
    """The file of proposals that waits for their corrections."""
    page: Path | None = None
    asked: list[str] = Field(default_factory=list)
    skipped: list[str] = Field(default_factory=list)
    labels: Path | None = None
    advice: str | None = None
    """Whether to go on, where no eval labels can tell."""

    @property
    def rounds(self) -> pl.DataFrame:
        """Those of all runs, with a column for each score."""
        return frame_of(
            {"acquisition": run.acquisition, "seed": run.seed, **row.model_dump(mode="json", exclude={"scores"})}
            | row.scores
            for run in self.runs
            for row in run.rounds
        )

    @property
    def comparison(self) -> pl.DataFrame:
        """A row for each acquisition function, the best first."""
        return frame_of(row.model_dump(exclude={"curve"}) for row in self.acquisitions)

    @property
    def waits_for_labels(self) -> bool:
        return self.review is not None

    def __fspath__(self) -> str:
        if len(self.runs) > 1:
            raise InputError(f"{self.folder.name} has {len(self.runs)} runs; choose a model from its `rounds`")
        if not self.runs[0].rounds:
            raise InputError(f"{self.folder.name} has trained no model yet")
        return str(self.runs[0].rounds[-1].model)

    def metrics(self) -> Mapping[str, float]:
        scores = {"whole_pool/macro_f1": self.whole_pool.macro_f1} if self.whole_pool else {}
        for row in self.acquisitions:
            scores |= {f"{row.acquisition}/area": row.area, f"{row.acquisition}/macro_f1": row.curve[-1].macro_f1}
        return scores | ({"macro_f1": self.acquisitions[0].curve[-1].macro_f1} if self.acquisitions else {})

    def summary(self) -> Summary:
        summary: Summary = (
            [self._curve_table(), self._comparison_table(), *self._verdicts()] if self.acquisitions else []
        )
        summary += self._plots()
        summary += [part for run in self.runs for part in self._run_summary(run)]
        if self.eval_orbits:
            summary.append(f"The {self.eval_orbits} {self.scored_on} orbits only score; their labels are not counted.")
        if self.advice:
            summary.append(self.advice)
        if any(run.rounds for run in self.runs):
            summary.append(Hint(f"The models of each round are in {self.folder}"))
        if self.labels:
            summary.append(Hint(f"The labels so far are in {self.labels}"))
        if self.review:
            name, coming = self.folder.name, f"{len(self.asked)} {self._amount} come next"
            by_file = f"Or correct the rows of {self.review}, set their status to ok, and run"
            return [
                *summary,
                f"{coming}. To review them in the browser, run: {command('review', name)}",
                Hint(f"{by_file}: {command('al', name, resume=True)}"),
            ]
        return [*summary, *report_hint(self.folder)]

    def _curve_table(self) -> Table:
        points = [(_marked(row), point) for row in self.acquisitions for point in row.curve]
        points += [("whole pool", self.whole_pool)] if self.whole_pool else []
        others = self.score_titles() | {"worst_orbit_uncertainty": "worst in the pool (nats)"}
        headers = ["acquisition", "crossings", "orbits", "planet years", "macro F1", "95 % interval", *others.values()]
        rows = [
            (
                name,
                p.crossings and round(p.crossings),
                p.orbits,
                f"{p.years:.3f}",
                p.macro_f1,
                p.interval and span(p.interval),
                *(getattr(p, key) for key in others),
            )
            for name, p in points
        ]
        values = frame_of(
            {"acquisition": name, **p.model_dump(exclude={"interval"}), "planet": self.planet} for name, p in points
        )
        seeds = max(row.seeds for row in self.acquisitions)
        of_seeds = f"means of {seeds} seeds" if seeds > 1 else "one seed"
        title = f"Learning curves on the {self.scored_on} split, {of_seeds}{simulated(self.simulated)}"
        return (Table if len(rows) <= _MOST_ROWS_IN_A_TERMINAL else Details)(title, headers, rows, "curve", values)

    def _comparison_table(self) -> Table:
        needed = [f"{count} to {self.reach:g}" for count in ("crossings", "orbits")]
        rows = [
            (
                _marked(row),
                row.seeds,
                _with_margin(row.area, row.area_margin),
                row.crossings_to_reach and round(row.crossings_to_reach),
                row.orbits_to_reach and round(row.orbits_to_reach),
                (test := row.against_random) and _with_margin(test.gain, test.margin, "+"),
                test and test.p_corrected,
            )
            for row in self.acquisitions
        ]
        title = "Means over seeds, with 95 % margins; p is from a paired t-test, with Bonferroni's correction"
        headers = ["acquisition", "seeds", "area under curve", *needed, "gain over random", "p"]
        return Table(title, headers, rows, "comparison")

    def _verdicts(self) -> Summary:
        if not self.whole_pool:
            return []
        whole = f"the whole pool ({self.whole_pool.orbits} orbits, macro F1 {cell(self.whole_pool.macro_f1)})"
        if max(row.seeds for row in self.acquisitions) < FEWEST_SEEDS:
            return [f"Too few seeds to say how many labels do as well as {whole}; give {option('seeds', 5)}."]
        enough: Summary = [
            f"{row.acquisition} saturates at {at.crossings:.0f} crossings in {at.orbits} orbits, {at.years:.2f} planet "
            f"years: from there on it is within {SATURATED_WITHIN} of {whole}. A larger pool might give more."
            for row in self.acquisitions
            if (at := row.saturation)
        ]
        return enough or [f"No curve is shown to stay within {SATURATED_WITHIN} of {whole} with fewer labels."]

    def _run_summary(self, run: LearnerRun) -> Summary:
        device = f", on {run.device}" if run.device else ""
        title, summary = f"{_marked(run)}, seed {run.seed}{device}{simulated(self.simulated)}", Summary()
        filled = {key for row in run.rounds for key, value in row if value is not None}
        columns = {key: header for key, header in _ROUND_COLUMNS.items() if key in filled}
        if rows := [[getattr(row, key) for key in columns] for row in run.rounds]:
            summary.append((Details if self.acquisitions else Table)(title, list(columns.values()), rows))
        return [*summary, f"{title} failed: {run.error}"] if run.error else summary

    def _plots(self) -> Summary:
        """The first has the macro F1 against the study's own unit."""
        own, plots = self._amount, Summary()
        if "macro_f1" in (scores := self._scores_to_draw):
            plots.append(Plot("Learning curves", self.draw_curve, own))
            plots += [
                Plot(f"Macro F1 against {title}", partial(self.draw_curve, amount=amount), amount)
                for amount, title in _AMOUNTS.items()
                if amount != own and self._has(amount)
            ]
        words = {"SK_recall": "shock", "MP_recall": "magnetopause", "worst_orbit_uncertainty": "uncertainty"}
        for key in (key for key in scores if key != "macro_f1"):
            title = scores[key][0].upper() + scores[key][1:]
            plots.append(Plot(title, partial(self.draw_curve, score=key), words.get(key, key)))
        return [*plots, Plot("Seasons of what was asked", self._draw_seasons, "seasons")] if plots else []

    @property
    def _curves(self) -> dict[str, Sequence[CurvePoint | RoundRow]]:
        """Means over seeds; or, with a person as the oracle, the one run."""
        return {_marked(row): row.curve for row in self.acquisitions} or {_marked(run): run.rounds for run in self.runs}

    def _has(self, key: str) -> bool:
        return any(getattr(point, key, None) is not None for curve in self._curves.values() for point in curve)

    @property
    def _amount(self) -> str:
        return f"{self.runs[0].unit}s"

    @property
    def _scores_to_draw(self) -> dict[str, str]:
        titles = {
            "macro_f1": f"macro F1 on the {self.scored_on} split",
            **self.score_titles(),
            "proposals": "macro F1 of the proposals",
            "moved": "share of edges moved",
            "worst_orbit_uncertainty": "worst uncertainty in the pool (nats)",
        }
        return {key: title for key, title in titles.items() if self._has(key)}

    def draw_curve(self, size: Size, score: str = "macro_f1", amount: str | None = None) -> Figure:
        from matplotlib.ticker import MaxNLocator

        from freddie_core.figures import PALETTE, drawing

        amount = amount or self._amount
        with drawing(size, 0.85 if size == "one-column" else 0.5, self.planet or "") as figure:
            axes = figure.subplots()
            for colour, (name, curve) in zip(cycle(PALETTE), self._curves.items()):
                x, y = (np.array([getattr(point, key, None) for point in curve], float) for key in (amount, score))
                axes.plot(x, y, "o-", color=colour, markersize=3, linewidth=1, label=name.replace("$", r"\$"))
                if score == "macro_f1":
                    bands = np.array([getattr(point, "interval", None) or [np.nan] * 2 for point in curve])
                    axes.fill_between(x, *bands.T, color=colour, alpha=0.15, linewidth=0)
            if (whole := getattr(self.whole_pool, score, None)) is not None:
                axes.axhline(whole, color="black", linestyle="--", linewidth=0.8, label="whole pool")
            axes.set(xlabel=_AMOUNTS[amount] + simulated(self.simulated), ylabel=self._scores_to_draw[score])
            axes.set_xlim(left=0)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=amount != "years", min_n_ticks=1))
            axes.grid(alpha=0.3)
            figure.legend_below(axes.get_lines())
        return figure

    def _draw_seasons(self, size: Size) -> Figure:
        from matplotlib.ticker import MaxNLocator

        from freddie_core.figures import PALETTE, drawing

        names = list(self._curves)
        with drawing(size, 0.85 if size == "one-column" else 0.5, self.planet or "") as figure:
            axes = figure.subplots()
            for index, (colour, name) in enumerate(zip(cycle(PALETTE), names)):
                rows = [row for run in self.runs if _marked(run) == name for row in run.rounds]
                shift = 0.7 * ((index + 0.5) / len(names) - 0.5)
                picks = np.reshape([(season, row.round + shift) for row in rows for season in row.seasons], (-1, 2))
                axes.plot(*picks.T, "|", color=colour, markersize=5, alpha=0.7, label=name.replace("$", r"\$"))
            axes.set(xlabel="season (degrees past perihelion)", ylabel="round", xlim=(0, 360), xticks=range(0, 361, 90))
            axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            figure.legend_below(axes.get_lines())
        return figure


def _marked(entry: LearnerRun | AcquisitionRow) -> str:
    return entry.acquisition + " (uses the pool's labels)" * entry.uses_pool_labels


def _with_margin(value: float, margin: float | None, sign: str = "") -> str:
    return f"{value:{sign}.4f}" + ("" if margin is None else f" +/- {margin:.4f}")
