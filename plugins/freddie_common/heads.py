"""What a network's five outputs can mean, and the usual loss."""

import math
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from freddie_core.contracts import Head, Loss, Option, Range, Region

_CIRCLE_SHARPNESS = 3.0  # a point on its root of unity then has a probability of 0.97


def _as_they_are(outputs: Tensor) -> Tensor:
    return outputs


def _points(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Each point's squared distance from each fifth root of unity, and its squared length.

    The point is the sum of the roots, each times one of the five outputs, so every architecture fits.
    """
    angles = torch.arange(len(Region), device=outputs.device) * (2 * math.pi / len(Region))
    along = (angles[:, None] - angles).cos() @ outputs
    squared = (along * outputs).sum(1, keepdim=True)
    return squared - 2 * along + 1, squared


def _nearness_to_roots(outputs: Tensor) -> Tensor:
    return -_CIRCLE_SHARPNESS * _points(outputs)[0]


def _distance_from_root(outputs: Tensor, targets: Tensor, norm_penalty: float) -> Tensor:
    distances, squared = _points(outputs)
    penalty = (squared.clamp(min=1e-6).sqrt() - 1).square()
    return (distances.gather(1, targets[:, None]) + norm_penalty * penalty)[:, 0]


def _sum_of_future(outputs: Tensor) -> Tensor:
    # The sum of all five, which the softmax of the past steps leaves free.
    return outputs.sum(1).mean(1)


HEADS = (
    Head(name="regions", summary="A logit for each region", logits=_as_they_are),
    Head(
        name="circle",
        summary="A point in the plane; region k is the k-th of the fifth roots of unity",
        logits=_nearness_to_roots,
        loss=_distance_from_root,
        options={"norm_penalty": Option(NonNegativeFloat, 0.1, Range(0, 1))},
    ),
    Head(
        name="forecast",
        summary="The regions up to the present, and whether the present one is about to end",
        logits=_as_they_are,
        change=_sum_of_future,
    ),
)


def _cross_entropy(logits: Tensor, targets: Tensor, focal_gamma: float, label_smoothing: float) -> Tensor:
    losses = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=label_smoothing)
    if focal_gamma:
        right = logits.softmax(1).gather(1, targets[:, None])[:, 0]
        losses = losses * (1 - right).clamp(min=1e-6) ** focal_gamma
    return losses


CROSS_ENTROPY = Loss(
    name="cross-entropy",
    summary="Plain, focal or with smoothed labels",
    compute=_cross_entropy,
    options={
        "focal_gamma": Option(Annotated[float, Field(ge=0, le=10)], 0.0, Range(0, 3)),
        "label_smoothing": Option(Annotated[float, Field(ge=0, lt=1)], 0.0, Range(0, 0.2)),
    },
    default=True,
)
