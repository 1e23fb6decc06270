"""What a model outputs: its targets, its loss, and how it becomes probabilities."""

import torch
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import Framing
from freddie_core.data.regions import UNKNOWN

EDGE_REACH = 64  # seconds on either side of an edge that `edge_weight` applies to


class RegionHead:
    """One of the five regions for each step."""

    name = "regions"

    def __init__(self, framing: Framing) -> None:
        self._step = framing.step

    def targets(self, labels: Tensor) -> Tensor:
        """[batch, seconds] to [batch, steps]"""
        return labels[:, self._step // 2 :: self._step].long()

    def loss(self, logits: Tensor, targets: Tensor, class_weights: Tensor, edge_weight: float = 0) -> Tensor:
        known = targets != UNKNOWN
        weights = class_weights[targets] * known
        if edge_weight:
            edges = (targets[:, 1:] != targets[:, :-1]) & known[:, 1:] & known[:, :-1]
            reach = max(EDGE_REACH // self._step, 1)
            near = functional.max_pool1d(functional.pad(edges.float(), (1, 0))[:, None], 2 * reach + 1, 1, reach)
            weights = weights * (1 + edge_weight * near[:, 0])
        losses = functional.cross_entropy(logits.float(), targets, ignore_index=UNKNOWN, reduction="none")
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)

    def probabilities(self, logits: Tensor) -> Tensor:
        """[members, batch, 5, steps] to [batch, 5, steps]"""
        return torch.softmax(logits.float(), 2).mean(0)

    def per_second(self, probabilities: Tensor) -> Tensor:
        if self._step == 1:
            return probabilities
        return functional.interpolate(probabilities, scale_factor=self._step, mode="linear")
