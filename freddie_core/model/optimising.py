"""Optimisers, how their rate changes, and the checkpoint from which they go on as if they had never stopped."""

import io
import pickle
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer, lr_scheduler

from freddie_core.errors import InputError, first_line
from freddie_core.model.devices import has_fast_bfloat16
from freddie_core.model.model import Model
from freddie_core.model.settings import TrainingSettings
from freddie_core.outputs import whole_file

CHECKPOINT_VERSION = 1
_DAMAGE = (OSError, RuntimeError, KeyError, ValueError, EOFError, pickle.UnpicklingError, zipfile.BadZipFile)
_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAM_SIZE = 0.2  # the root mean square of a usual update of Adam's, so that both take one learning rate
_TICKS = 1_000
_SCHEDULES: dict[str, Callable[[Optimizer], lr_scheduler.LRScheduler]] = {
    "constant": lambda o: lr_scheduler.ConstantLR(o, 1.0),
    "plateau": lambda o: lr_scheduler.LinearLR(o, 0.1, total_iters=_TICKS // 100),
    "step": lambda o: lr_scheduler.StepLR(o, _TICKS // 3 + 1, 0.2),
    "exponential": lambda o: lr_scheduler.ExponentialLR(o, 0.02 ** (1 / _TICKS)),
    "inverse-time": lambda o: lr_scheduler.LambdaLR(o, lambda tick: 1 / (1 + 20 * tick / _TICKS)),
    "cosine": lambda o: lr_scheduler.CosineAnnealingLR(o, _TICKS),
    "one-cycle": lambda o: lr_scheduler.OneCycleLR(o, 1.0, _TICKS + 1, pct_start=0.15, cycle_momentum=False),
}


class Muon(Optimizer):
    """Jordan et al. (2024): momentum, made orthogonal before it is applied to a hidden layer. AdamW does the rest.

    Torch's own takes no convolutions, and always computes in bfloat16, which most processors only emulate.
    """

    def __init__(self, networks: Iterable[nn.Module], settings: TrainingSettings) -> None:
        rate, decay, self._mixed_precision = settings.learning_rate, settings.weight_decay, settings.mixed_precision
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        others: list[Tensor] = []
        for network in networks:
            # It does not suit the first layer and the last.
            hidden = set([weights for weights in network.parameters() if weights.ndim > 1][1:-1])
            for weights in network.parameters():
                (by_shape[weights.shape] if weights in hidden else others).append(weights)
        self._adam = torch.optim.AdamW(others, rate, settings.betas, weight_decay=decay, fused=True)
        groups = [{"params": alike} for alike in (others, *by_shape.values())]
        # With `fused`, a checkpoint's counts of steps go back to the device on which AdamW wants them.
        super().__init__(groups, {"lr": rate, "weight_decay": decay, "fused": True})
        self._share_state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._share_state()

    def _share_state(self) -> None:
        self._adam.state = self.state

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        self._adam.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self._adam.step()
        for group in self.param_groups[1:]:
            alike, rate = group["params"], group["lr"]
            gradients = torch.stack([torch.zeros_like(w) if w.grad is None else w.grad for w in alike]).flatten(2)
            momentum = self.state[alike[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            kind = torch.bfloat16 if self._mixed_precision and has_fast_bfloat16(gradients.device) else torch.float32
            updates = _orthogonal(gradients.lerp_(momentum, _MOMENTUM).to(kind)).float()
            size = _ADAM_SIZE * max(momentum.shape[1:]) ** 0.5
            for weights, update in zip(alike, updates, strict=True):
                weights.mul_(1 - rate * group["weight_decay"]).sub_(update.view(weights.shape), alpha=rate * size)


def _orthogonal(matrices: Tensor) -> Tensor:
    """By Newton and Schulz's iteration, for [count, rows, columns]."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    a, b, c = _QUINTIC
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


def new_optimiser(model: Model, settings: TrainingSettings) -> Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimiser == "muon":
        return Muon(model.members, settings)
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


class DamagedCheckpoint(InputError):
    pass


def save_checkpoint(path: Path, parts: Mapping[str, Any], rng: np.random.Generator, step: int, seconds: float) -> None:
    """Each of `parts` has a `state_dict`, and one is the `model`."""
    state = {name: part.state_dict() for name, part in parts.items()}
    state |= {"numpy": rng.bit_generator.state, "torch": torch.get_rng_state()}
    if (device := parts["model"].device).type == "cuda":
        state["cuda"] = torch.cuda.get_rng_state(device)
    data = io.BytesIO()
    torch.save({**state, "step": step, "seconds": seconds, "version": CHECKPOINT_VERSION}, data)
    with whole_file(path) as part:
        part.write_bytes(data.getbuffer())


def load_checkpoint(path: Path, parts: Mapping[str, Any], rng: np.random.Generator) -> tuple[int, float]:
    """Gives the steps done and the seconds used."""
    try:
        _check_sums(path)
        state = torch.load(path, "cpu", weights_only=True)
        if state["version"] > CHECKPOINT_VERSION:
            raise InputError(f"{path}: checkpoint format {state['version']} is too new; upgrade freddie")
        for name, part in parts.items():
            part.load_state_dict(state[name])
    except _DAMAGE as error:
        cause = first_line(error)
        raise DamagedCheckpoint(f"{path}: damaged ({cause}); delete it to train this part again") from error
    rng.bit_generator.state = state["numpy"]
    torch.set_rng_state(state["torch"])
    if "cuda" in state and (device := parts["model"].device).type == "cuda":
        torch.cuda.set_rng_state(state["cuda"], device)
    return state["step"], state["seconds"]


def _check_sums(path: Path) -> None:
    """Torch writes them, and never reads them."""
    with zipfile.ZipFile(path) as archive:
        if archive.testzip():
            raise ValueError("it fails its checksum")
