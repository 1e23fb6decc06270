"""What `search` gives back."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from freddie_core.experiments.results import ModelResult, TrialRow, frame_of, trial_columns
from freddie_core.result import Details, Hint, Plot, Size, Summary, Table, cell, report_hint, simulated, span
from freddie_core.spelling import option

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Standing(TrialRow):
    """An architecture's best trial, with the scores of all its repeats."""

    macro_f1: float
    interval: list[float]
    seed_spread: float | None
    feature_set: str | None = None
    """`derived`, or the names of its features."""
    accuracy: float | None = None
    SK_recall: float | None = None
    MP_recall: float | None = None
    converged: bool | None = None
    """Whether it had stopped improving."""
    collapsed: bool = False
    """It predicts one region everywhere, and so has no `rank`."""
    rank: int | None = None

    @property
    def training(self) -> str:
        return "collapsed" if self.collapsed else {True: "converged", False: "not converged", None: "-"}[self.converged]


class Gap(BaseModel):
    better: str
    worse: str
    gap: float
    p: float
    p_corrected: float
    real: bool | None
    """None if the orbits are too few to tell, or one of the two has collapsed."""


class Winner(BaseModel):
    arch: str
    test: dict[str, float] | None


class SearchResult(ModelResult):
    """It stands for the winner's model file."""

    standings: list[Standing] = Field(alias="leaderboard")
    gap_rows: list[Gap] = Field(alias="gaps")
    winner: Winner
    trial_rows: list[TrialRow] = Field(alias="trials")
    ranked_on: str
    seeds: int
    quick_look: bool
    searcher: str = "tpe"

    @property
    def leaderboard(self) -> pl.DataFrame:
        return frame_of(map(trial_columns, self.standings))

    @property
    def trials(self) -> pl.DataFrame:
        return frame_of(map(trial_columns, self.trial_rows))

    @property
    def gaps(self) -> pl.DataFrame:
        return pl.DataFrame([gap.model_dump() for gap in self.gap_rows], list(Gap.model_fields))

    def __fspath__(self) -> str:
        return str(self.standings[0].model)

    def metrics(self) -> Mapping[str, float]:
        test = {f"test_{name}": score for name, score in (self.winner.test or {}).items()}
        each = {f"{row.arch}/macro_f1": row.macro_f1 for row in self.standings}
        return {"macro_f1": self.standings[0].macro_f1, **test, **each}

    def summary(self) -> Summary:
        summary: Summary = [self._ranking(), *self._caveats()]
        if gaps := [(gap.better, gap.worse, gap.gap, gap.p_corrected, gap.real) for gap in self.gap_rows]:
            title = "Gaps, by a paired permutation test over orbits with Bonferroni's correction"
            summary += [self._lead(), Details(title, ["better", "worse", "gap", "p", "real"], gaps, "gaps")]
        if (test := self.winner.test) and not self.standings[0].collapsed:
            summary.append(
                f"The winner, {self.winner.arch}, has a macro F1 of {cell(test['macro_f1'])} on the test split."
            )
        trials = [
            (t.name, t.state, t.macro_f1, t.steps, _flops(t), round(t.seconds), t.device, t.error or _given(t))
            for t in self.trial_rows
        ]
        headers = ["trial", "state", "macro F1", "steps", "FLOPs", "seconds", "device", "given"]
        return [
            *summary,
            *(f"{trial.name} failed: {trial.error}" for trial in self.trial_rows if trial.error),
            Plot("Ranking", self._draw_ranking, "ranking"),
            Plot("Score against cost", self._draw_costs, "cost"),
            Plot("Learning curves", self._draw_curves, "curve"),
            Details("Trials", headers, trials, "trials"),
            Hint(f"The winner's model is {self.standings[0].model}"),
            *report_hint(self.folder),
        ]

    def _ranking(self) -> Table:
        rows, others, seeds = self.standings, self.score_titles(), self.seeds > 1
        inputs = {row.feature_set for row in rows}
        columns = {
            "arch": [row.arch for row in rows],
            "macro F1": [row.macro_f1 for row in rows],
            "95 % interval": [span(row.interval) for row in rows],
            **({"sd over seeds": [row.seed_spread for row in rows]} if seeds else {}),
            **{title: [getattr(row, key) for row in rows] for key, title in others.items()},
            **({"features": [row.feature_set for row in rows]} if len(inputs) > 1 else {}),
            "parameters": [row.parameters for row in rows],
            "FLOPs": list(map(_flops, rows)),
            "training": [row.training for row in rows],
        }
        kept = ["rank", "arch", "macro_f1", "seed_spread", *others, "feature_set", "parameters", "steps", "flops"]
        kept += ["seconds", "seconds_an_orbit", "converged", "collapsed"]
        values = frame_of(
            {key: getattr(row, key) for key in kept}
            | {"macro_f1_low": row.interval[0], "macro_f1_high": row.interval[1], "planet": self.planet}
            for row in rows
        )
        shared = f", with the features {rows[0].feature_set}" if len(inputs) == 1 and rows[0].feature_set else ""
        title = f"Leaderboard, by macro F1 on {self.ranked_on}{shared}{simulated(self.simulated)}"
        return Table(title, list(columns), list(zip(*columns.values(), strict=True)), "leaderboard", values)

    def _caveats(self) -> Summary:
        caveats: Summary = []
        if collapsed := [row.arch for row in self.standings if row.collapsed]:
            caveats.append(f"Not ranked, since they collapsed to one region for every input: {', '.join(collapsed)}.")
        if early := sum(row.converged is False and not row.collapsed for row in self.standings):
            caveats.append(
                f"{early} of {len(self.standings)} had not converged, so the order says which learns most within this "
                f"budget, not which is best in the end. Give more {option('flops')}."
            )
        return caveats

    def _lead(self) -> str:
        own = [gap for gap in self.gap_rows if gap.better == self.winner.arch and gap.real is not None]
        if sum(not row.collapsed for row in self.standings) < 2:
            return "Fewer than two have learned anything, so there is no gap to test."
        if not own:
            return f"Too few orbits were scored to show any gap real; {option('folds')} scores the train orbits too."
        open_ = ", ".join(gap.worse for gap in own if not gap.real)
        luck = "" if self.seeds > 1 else f" That test is over orbits; {option('seeds')} shows the luck of training too."
        if open_:
            return f"The orbits do not show {self.winner.arch} to be better than {open_}.{luck}"
        return f"The lead of {self.winner.arch} over every other is real, by a paired permutation test.{luck}"

    def _draw_ranking(self, size: Size) -> Figure:
        from freddie_core.figures import drawing

        rows = self.standings
        with drawing(
            size, (0.25 + 0.05 * len(rows)) * (1 if size == "one-column" else 0.6), self.planet or ""
        ) as figure:
            axes = figure.subplots()
            for place, row in enumerate(rows):
                axes.plot(row.interval, [place, place], color="C0", linewidth=1.2)
                axes.plot(
                    row.macro_f1,
                    place,
                    "x" if row.collapsed else "o",
                    color="C0",
                    markersize=4,
                    markerfacecolor="C0" if row.converged else "white",
                )
            axes.set_yticks(range(len(rows)), [row.arch for row in rows], parse_math=False)
            axes.set(xlabel=f"macro F1 on {self.ranked_on}{simulated(self.simulated)}", ylim=(len(rows) - 0.5, -0.5))
            axes.set_title("95 % intervals; open marks had not converged", loc="right", fontsize="small")
            axes.grid(alpha=0.3)
        return figure

    def _draw_costs(self, size: Size) -> Figure:
        trials = {row.arch: [t for t in self.trial_rows if t.arch == row.arch and t.macro_f1] for row in self.standings}
        lines = {arch: ([self._cost(t) for t in own], [t.macro_f1 for t in own]) for arch, own in trials.items()}
        return self._draw_against_cost(size, lines, "", "macro F1 of each finished trial")

    def _draw_curves(self, size: Size) -> Figure:
        lines = {r.arch: (np.linspace(0, self._cost(r), len(r.checks) + 1)[1:], r.checks) for r in self.standings}
        return self._draw_against_cost(size, lines, "-", "macro F1 on eval windows, best trial")

    def _cost(self, trial: TrialRow) -> float:
        return (trial.flops or 0) if self._counts_operations else trial.seconds

    @property
    def _counts_operations(self) -> bool:
        """Runs of version 1 have no count."""
        return all(row.flops for row in self.standings)

    def _draw_against_cost(self, size: Size, lines: Mapping[str, tuple[Any, Any]], style: str, label: str) -> Figure:
        from freddie_core.figures import PALETTE, drawing

        with drawing(size, 0.95 if size == "one-column" else 0.5, self.planet or "") as figure:
            axes = figure.subplots()
            for colour, (arch, points) in zip(cycle(PALETTE), lines.items()):
                axes.plot(*points, f"o{style}", color=colour, markersize=3, linewidth=1, label=arch.replace("$", r"\$"))
            unit = "FLOPs" if self._counts_operations else "seconds"
            axes.set(xlabel=f"{unit} of training{simulated(self.simulated)}", ylabel=label)
            low, high = axes.dataLim.intervalx
            if 0 < 10 * low < high:
                axes.set_xscale("log")
            else:
                axes.set_xlim(0, 1.1 * max(high, 1))
            axes.grid(alpha=0.3)
            figure.legend_below(axes.get_lines())
        return figure


def _given(trial: TrialRow) -> str:
    return ", ".join(f"{k} {v:.2g}" if isinstance(v, float) else f"{k} {v}" for k, v in trial.values.items())


def _flops(trial: TrialRow) -> str | None:
    return f"{trial.flops:.2g}" if trial.flops else None
