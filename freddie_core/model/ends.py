"""A network's two ends: from measurements to its inputs, and from its outputs to a loss and to probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from freddie_core import registry
from freddie_core.contracts import Feature, Framing, Head, Windows
from freddie_core.errors import InputError
from freddie_core.plugin_options import configured
from freddie_core.regions import UNKNOWN

if TYPE_CHECKING:
    from freddie_core.model.settings import TrainingSettings

EDGE_REACH = 64  # ticks on either side of an edge that `edge_weight` applies to


class Inputs(nn.Module):
    """Computes features and z-normalises them. What is missing reads as the mean."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: Sequence[Feature]) -> None:
        super().__init__()
        self.features = tuple(features)
        self.channels = sum(feature.channels for feature in features)
        self.register_buffer("mean", torch.zeros(self.channels, 1))
        self.register_buffer("deviation", torch.ones(self.channels, 1))

    def forward(self, windows: Windows, jitter: bool = False) -> Tensor:
        return ((self._raw(windows, jitter) - self.mean) / self.deviation).nan_to_num(0, 0, 0)

    def fit_scaling(self, batches: Sequence[Windows]) -> None:
        samples = torch.cat([self._raw(windows, jitter=False) for windows in batches]).transpose(0, 1).flatten(1)
        samples = samples.double().nan_to_num(torch.nan, torch.nan, torch.nan)
        mean = samples.nanmean(1, keepdim=True)
        deviation = (samples - mean).square().nanmean(1, keepdim=True).sqrt()
        scaled = torch.cat([torch.full((f.channels, 1), f.scaled) for f in self.features]).to(mean.device)
        self.mean.copy_(torch.where(scaled, mean.nan_to_num(0), 0))
        self.deviation.copy_(torch.where(scaled & (deviation > 1e-6), deviation, 1))

    def _raw(self, windows: Windows, jitter: bool) -> Tensor:
        parts = []
        for feature in self.features:
            part = feature.compute(windows)
            batch, _, ticks = windows.values.shape
            registry.features.check_shape(feature.name, part, (batch, feature.channels, ticks // windows.step))
            if jitter and feature.jitter:
                part = part + part.new_empty(len(part), 1, 1).uniform_(*feature.jitter)
            parts.append(part)
        return torch.cat(parts, 1)


class Readout:
    """A region for each step. A head that forecasts gives those up to the present, and whether the present one ends."""

    def __init__(self, head: Head, framing: Framing, horizon: int = 0) -> None:
        if head.change and not framing.future:
            raise InputError("a forecast needs an architecture with a future output, such as crnn")
        self._head, self._step, self._window = head, framing.step, framing.window
        self._past = framing.window // framing.step
        self._steps = self._past if head.change else framing.span // framing.step
        self.horizon = horizon if head.change else framing.future
        """How many ticks after the window the head speaks of."""

    def targets(self, labels: Tensor) -> Tensor:
        """[batch, window + horizon] to [batch, steps]. A forecast adds a column: 1 for a change, 0 for none."""
        regions = labels[:, self._step // 2 : self._steps * self._step : self._step].long()
        if not self._head.change:
            return regions
        ahead = labels[:, self._window - 1 :]
        changes = (ahead != ahead[:, :1]).any(1, keepdim=True).long()
        return torch.cat([regions, changes.masked_fill((ahead == UNKNOWN).any(1, keepdim=True), UNKNOWN)], 1)

    def loss(self, outputs: Tensor, targets: Tensor, class_weights: Tensor, settings: TrainingSettings) -> Tensor:
        if not self._head.change:
            return self._region_loss(outputs, targets, class_weights, settings)
        changes = targets[:, -1]
        loss = functional.binary_cross_entropy_with_logits(
            self._change_logit(outputs), changes.clamp(min=0).float(), (changes != UNKNOWN).float()
        )
        return loss + self._region_loss(outputs[:, :, : self._past], targets[:, :-1], class_weights, settings)

    def _region_loss(self, outputs: Tensor, targets: Tensor, by_class: Tensor, settings: TrainingSettings) -> Tensor:
        weights = by_class[targets] * (targets != UNKNOWN)
        if settings.edge_weight:
            weights = weights * (1 + settings.edge_weight * self._near_edges(targets))
        losses = self._step_losses(outputs, targets.clamp(min=0), settings)
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)

    def side_loss(self, logits: Tensor, sides: Tensor, regions: Tensor, settings: TrainingSettings) -> Tensor:
        """Of the three further outputs. `sides` and `regions` are one a step."""
        known, crossings = sides != UNKNOWN, regions[:, : sides.shape[1]].clamp(min=0) % 2
        weights = known * (1 + settings.edge_weight * self._near_edges(sides).maximum(crossings / 2))
        losses = functional.cross_entropy(logits[:, :, : sides.shape[1]], sides.clamp(min=0), reduction="none")
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)

    def _near_edges(self, targets: Tensor) -> Tensor:
        known, reach = targets != UNKNOWN, max(EDGE_REACH // self._step, 1)
        edges = (targets[:, 1:] != targets[:, :-1]) & known[:, 1:] & known[:, :-1]
        passed = functional.pad(edges, (reach + 2, reach)).cumsum(1)
        return (passed[:, 2 * reach + 1 :] > passed[:, : -2 * reach - 1]).float()

    def _step_losses(self, outputs: Tensor, targets: Tensor, settings: TrainingSettings) -> Tensor:
        if self._head.loss and not settings.loss:
            losses = self._head.loss(outputs, targets)
            registry.heads.check_shape(self._head.name, losses, targets.shape)
        else:
            loss = configured(registry.losses.get(settings.loss), settings.plugin_options)
            losses = loss.compute(self._logits(outputs), targets)
            registry.losses.check_shape(loss.name, losses, targets.shape)
        return losses

    def _logits(self, outputs: Tensor) -> Tensor:
        logits = self._head.logits(outputs)
        registry.heads.check_shape(self._head.name, logits, outputs.shape)
        return logits

    def _change_logit(self, outputs: Tensor) -> Tensor:
        assert self._head.change
        logit = self._head.change(outputs[:, :, self._past :])
        registry.heads.check_shape(self._head.name, logit, outputs.shape[:1])
        return logit

    def probabilities(self, outputs: Tensor) -> Tensor:
        """[members, batch, 5, steps] to [batch, 5, steps]"""
        outputs = outputs[..., : self._past] if self._head.change else outputs
        return self._logits(outputs.flatten(0, 1)).unflatten(0, outputs.shape[:2]).softmax(2).mean(0)

    def change(self, outputs: Tensor) -> Tensor | None:
        """[batch]: the chance that the window's last region ends within the horizon."""
        if self._head.change:
            return self._change_logit(outputs.flatten(0, 1)).unflatten(0, outputs.shape[:2]).sigmoid().mean(0)
        if not self.horizon:
            return None
        probabilities = self.probabilities(outputs)
        return (probabilities[:, :, -1] - probabilities[:, :, self._past - 1]).abs().sum(1) / 2

    def per_tick(self, probabilities: Tensor) -> Tensor:
        if self._step == 1:
            return probabilities
        return functional.interpolate(probabilities, scale_factor=self._step, mode="linear")
