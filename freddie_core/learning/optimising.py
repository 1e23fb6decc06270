"""Optimisers, and how their rate changes."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer, lr_scheduler

from freddie_core.learning.settings import TrainingSettings

_TICKS = 1_000
_SCHEDULES: dict[str, Callable[[Optimizer], lr_scheduler.LRScheduler]] = {
    "constant": lambda o: lr_scheduler.ConstantLR(o, 1.0),
    "step": lambda o: lr_scheduler.StepLR(o, _TICKS // 3 + 1, 0.2),
    "exponential": lambda o: lr_scheduler.ExponentialLR(o, 0.02 ** (1 / _TICKS)),
    "inverse-time": lambda o: lr_scheduler.LambdaLR(o, lambda tick: 1 / (1 + 20 * tick / _TICKS)),
    "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, _TICKS),
    "one-cycle": lambda o: lr_scheduler.OneCycleLR(o, 1.0, _TICKS + 1, pct_start=0.15, cycle_momentum=False),
}


def new_optimiser(model: nn.Module, settings: TrainingSettings) -> Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimiser == "sgd":
        return torch.optim.SGD(model.parameters(), rate, settings.betas[0], weight_decay=decay)
    adam = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    return adam(model.parameters(), rate, settings.betas, weight_decay=decay, fused=True)


def rate_at(settings: TrainingSettings, share: float) -> float:
    """By the share of the budget used, since a budget in minutes leaves the steps open."""
    shares, factors = _curve(settings.rate_schedule)
    return settings.learning_rate * float(np.interp(share, shares, factors))


@cache
def _curve(name: str) -> tuple[np.ndarray, np.ndarray]:
    optimiser = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule = _SCHEDULES[name](optimiser)
    optimiser.step()
    factors = [schedule.get_last_lr()[0]]
    for _ in range(_TICKS):
        schedule.step()
        factors.append(schedule.get_last_lr()[0])
    return np.linspace(0, 1, _TICKS + 1), np.array(factors)
