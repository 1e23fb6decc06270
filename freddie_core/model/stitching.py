"""A model's windows, joined into one probability a tick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from freddie_core.contracts import Framing, Windows
from freddie_core.contracts.series import is_measured
from freddie_core.errors import InputError
from freddie_core.model.detection import Annotation
from freddie_core.recording import Stretch
from freddie_core.regions import Region, true_runs
from freddie_core.spelling import option

if TYPE_CHECKING:
    from freddie_core.model.model import Model

_BATCH_STEPS = 2**14  # network steps a batch; larger batches fall out of the processor's cache
SIDES = 3


class WindowPredictions(NamedTuple):
    """What the model says of a batch of windows."""

    firsts: np.ndarray
    """[batch], rows of the stretch."""
    probabilities: np.ndarray
    """[batch, 5, ticks]: the window, and the future if the model gives one."""
    change: np.ndarray | None
    """[batch]: the chance that the region changes within the model's horizon."""


OnWindows = Callable[[WindowPredictions], None]


class _Sum:
    """The windows of one stretch, added up as their answers arrive."""

    def __init__(self, model: Model, stretch: Stretch, hop: int | None) -> None:
        framing = model.card.framing
        self.stretch, self._measured = stretch, is_measured(stretch.values)
        self.firsts = _window_starts(framing, hop or framing.hop, stretch.start, self._measured).tolist()
        # Windows on one grid of steps are added step by step, and only their sum is stretched to ticks.
        self._by_steps = len({first % framing.step for first in self.firsts}) == 1
        self._unit = framing.step if self._by_steps else 1
        self._origin = self.firsts[0] % self._unit - framing.window if self.firsts else 0
        length = framing.window // self._unit
        # A padded window knows least at its ends, where it has context on one side only.
        self._taper = (np.hanning(length + 2)[1:-1] + 1e-3 if framing.padded else np.ones(length)).astype(np.float32)
        outputs = len(Region) + SIDES * model.card.sides
        self._total = np.zeros((outputs, len(stretch.values) // self._unit + 2 * length + 1), np.float32)
        self._model = model

    def add(self, first: int, chances: np.ndarray) -> None:
        at, length = (first - self._origin) // self._unit, len(self._taper)
        chances = chances if self._by_steps else self._per_tick(chances)
        self._total[:, at : at + length] += chances[:, :length] * self._taper

    def annotation(self) -> Annotation:
        total = self._per_tick(self._total) if self._by_steps else self._total
        total = total[:, -self._origin :][:, : len(self._measured)]
        total /= np.where(self._measured, total[: len(Region)].sum(0), np.float32(np.nan))
        return annotation_of(self._model, self.stretch, total)

    def _per_tick(self, chances: np.ndarray) -> np.ndarray:
        return self._model.head.per_tick(torch.from_numpy(chances)[None])[0].numpy()


@torch.inference_mode()
def stitched(
    model: Model, stretches: Sequence[Stretch], hop: int | None = None, on_windows: OnWindows | None = None
) -> list[Annotation]:
    """Stretches with the same channels share their batches, since a small batch takes twice as long a window."""
    framing = model.card.framing
    if hop is not None and not 0 < hop <= framing.window:
        raise InputError(f"{option('hop')} must be from 1 to {framing.window * model.planet.tick}, the model's window")
    sums = [_Sum(model, stretch, hop) for stretch in stretches]
    wanted = [(one, first) for one in sums for first in one.firsts]
    size = max(_BATCH_STEPS * framing.step // framing.window, 1)
    for batch in (wanted[done : done + size] for done in range(0, len(wanted), size)):
        outputs = model.outputs(_windows(model, [(one.stretch, first) for one, first in batch]))
        chances = chances_of(model, outputs).cpu()
        for (one, first), own in zip(batch, chances.numpy(), strict=True):
            one.add(first, own)
        if on_windows:
            firsts, change = np.array([first for _, first in batch]), model.head.change(outputs[:, :, : len(Region)])
            regions = model.head.per_tick(chances[:, : len(Region)]).numpy()
            on_windows(WindowPredictions(firsts, regions, None if change is None else change.cpu().numpy()))
    return [one.annotation() for one in sums]


def chances_of(model: Model, outputs: torch.Tensor) -> torch.Tensor:
    """From [members, batch, outputs, steps] to [batch, regions and then any sides, steps]."""
    regions = model.head.probabilities(outputs[:, :, : len(Region)])
    return torch.cat([regions, outputs[:, :, len(Region) :, : regions.shape[2]].softmax(2).mean(0)], 1)


def annotation_of(model: Model, stretch: Stretch, chances: np.ndarray) -> Annotation:
    """From [regions and then any sides, ticks]."""
    probabilities, sides = chances[: len(Region)].T, chances[len(Region) :].T if model.card.sides else None
    if not model.planet.bow_shock:
        _all_outside_in_one(probabilities, Region.MSh)
        if sides is not None:
            _all_outside_in_one(sides, 1)
    return Annotation(stretch, probabilities, sides, model)


def _all_outside_in_one(chances: np.ndarray, sheath: int) -> None:
    """Without a shock there is one region outside the magnetopause, whatever it looks like."""
    chances[:, sheath] += chances[:, :sheath].sum(1)
    chances[:, :sheath] *= 0


def _window_starts(framing: Framing, hop: int, start: int, measured: np.ndarray) -> np.ndarray:
    """Windows lie on a grid of absolute time, so that where the input begins makes no difference."""
    firsts = [np.zeros(0, np.int64)]
    # The middle parts of padded windows tile the time, so one that has data only in its flank adds nothing.
    flank = (framing.window - hop) // 2 if framing.padded else 0
    for low, high in true_runs(measured):
        earliest = low - framing.window + flank + 1
        grid = np.arange(earliest + -(start + earliest) % hop, high - flank, hop)
        firsts.append(grid if framing.padded else np.clip(grid, low, max(low, high - framing.window)))
    return np.unique(np.concatenate(firsts))


def _windows(model: Model, wanted: Sequence[tuple[Stretch, int]]) -> Windows:
    """Each from a row of its stretch, and missing where it reaches past that."""
    window, channels = model.card.framing.window, wanted[0][0].channels
    values = np.full((len(wanted), len(channels), window), np.nan, np.float32)
    for own, (stretch, first) in zip(values, wanted, strict=True):
        own[:, max(-first, 0) : len(stretch.values) - first] = stretch.values[max(first, 0) : first + window].T
    middles = np.array([stretch.start + first + window // 2 for stretch, first in wanted])
    return model.windows(middles, values.transpose(0, 2, 1), channels)
