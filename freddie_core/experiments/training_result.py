"""What `train` gives back."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from freddie_core.experiments.results import ModelResult
from freddie_core.model.budget import Check
from freddie_core.model.calibration import CalibrationCheck
from freddie_core.result import Plot, Size, Summary, Table, cell, simulated, span, wrote

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Adapted(BaseModel):
    """What became of the model that a training started from."""

    changed: bool
    before: float | None
    after: float | None
    """Macro F1 around labels that were held out from the learning."""
    verdict: str


class TrainingResult(ModelResult):
    """It stands for its model's file. Each of the `scores` is an attribute too, like `macro_f1`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float] = Field(init=False)

    arch: str
    parameters: int
    steps: int
    scored_on: str
    model: Path
    title: str
    calibration_check: CalibrationCheck | None
    device: str | None = None
    checks: tuple[Check, ...] = ()
    converged: bool | None = None
    adaptation: Adapted | None = None
    seen_orbits: int = 0
    """Eval orbits that were not scored, because the model had been trained on them."""

    @property
    def scores(self) -> dict[str, float]:
        """Empty if the store has no eval orbits that are new to the model."""
        return dict(self.__pydantic_extra__)

    def __fspath__(self) -> str:
        return str(self.model)

    def metrics(self) -> Mapping[str, float]:
        return self.scores

    def summary(self) -> Summary:
        summary: Summary = [self.adaptation.verdict] if self.adaptation else []
        if scores := list(self.scores.items()):
            summary.append(Table(f"Scores on {self.scored_on}{simulated(self.simulated)}", ["score", "value"], scores))
        if self.seen_orbits:
            summary.append(f"Not scored: {self.seen_orbits} eval orbits that the model had been trained on before.")
        if self.converged is False:
            summary.append("It was still improving in the second half of its budget; a larger one may gain more.")
        if check := self.calibration_check:
            bands = [(span(b.band), b.crossings, b.confidence, b.right) for b in check.confidence_bands]
            summary += [
                Table("Confidence on the folds", ["band", "crossings", "mean confidence", "share right"], bands),
                f"The 80 % intervals hold {cell(check.SK_interval_coverage)} of the listed edges at the bow shock "
                f"and {cell(check.MP_interval_coverage)} of those at the inner boundary.",
            ]
        if self.checks:
            summary.append(Plot(f"Training of {self.arch}{simulated(self.simulated)}", self._curves))
        return [*summary, f"Model {self.title}: {self.arch} with {self.parameters:,} parameters", *wrote(self.model)]

    def _curves(self, size: Size) -> "Figure":
        from freddie_core.figures import drawing

        steps = [check.step for check in self.checks]
        with drawing(size, 0.4) as figure:
            losses, scores = figure.subplots(1, 2)
            losses.plot(steps, [check.train_loss for check in self.checks], "o-", label="train")
            losses.plot(steps, [check.loss for check in self.checks], "o-", label="eval")
            losses.set(xlabel="step", ylabel="loss")
            losses.legend()
            scores.plot(steps, [check.macro_f1 for check in self.checks], "o-", color="C1")
            scores.set(xlabel="step", ylabel="macro F1 on eval windows")
        return figure
