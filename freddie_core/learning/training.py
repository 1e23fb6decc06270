"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from freddie_core import registry
from freddie_core.contracts import Windows
from freddie_core.data.batches import Sampler
from freddie_core.data.regions import UNKNOWN, Region
from freddie_core.data.store import Orbit, Store
from freddie_core.errors import FreddieError, InputError
from freddie_core.learning.augment import reoriented, replayed
from freddie_core.learning.model import Card, Model, choose_device
from freddie_core.learning.settings import TrainingSettings
from freddie_core.progress import Progress, silent

_SCALING_WINDOWS, _SCALING_SECONDS = 2_048, 2**21  # whichever is less
_CHECK_WINDOWS = 384
_WARM_UP = 0.15


@dataclass(frozen=True)
class Check:
    """The model on a fixed sample of eval windows, part of the way through training."""

    number: int
    step: int
    seconds: float
    train_loss: float
    loss: float
    macro_f1: float

    def metrics(self) -> dict[str, float]:
        return {"train_loss": self.train_loss, "check_loss": self.loss, "check_macro_f1": self.macro_f1}


@dataclass(frozen=True)
class Outcome:
    steps: int
    seconds: float
    best_step: int


def new_model(store: Store, orbits: Sequence[Orbit], settings: TrainingSettings) -> Model:
    """Fresh weights, with the inputs normalised on `orbits` alone."""
    architecture = registry.architectures[settings.arch]
    features = settings.features or tuple(
        name
        for name in architecture.features
        if store.contents.columns == 9 or not registry.features[name].needs_spread
    )
    card = Card(
        name=settings.arch,
        arch=settings.arch,
        options=settings.options,
        features=features,
        framing=architecture.framing,
        planet=store.contents.planet,
    )
    with _seeded(settings.seed):
        model = Model(card)
    model.require_spread(store.contents.columns == 9, str(store.path))
    sampler = Sampler(store, orbits, card.framing, settings.edge_share)
    rng = np.random.default_rng(0)
    count = max(min(_SCALING_WINDOWS, _SCALING_SECONDS // card.framing.window) // 16, 1)
    model.inputs.fit_scaling([_batch(model, sampler, count, rng)[0] for _ in range(16)])
    return model


def fit(
    model: Model,
    store: Store,
    train: Sequence[Orbit],
    held_out: Sequence[Orbit],
    settings: TrainingSettings,
    progress: Progress = silent,
    on_check: Callable[[Check], None] | None = None,
) -> Outcome:
    """Train `model` in place, and leave it with the weights that did best on `held_out`, if there are any."""
    model.require_spread(store.contents.columns == 9, str(store.path))
    model.to(choose_device(settings.device))
    sampler = Sampler(store, train, model.card.framing, settings.edge_share, settings.balance)
    weights = _class_weights(settings, sampler).to(model.device)
    checker = _Checker(model, store, held_out, settings, weights) if held_out else None
    optimiser = torch.optim.AdamW(
        model.parameters(),
        settings.learning_rate,
        settings.betas,
        weight_decay=settings.weight_decay,
        fused=True,
    )
    budget = _Budget(settings, int(sampler.class_seconds.sum()), can_stop_early=checker is not None)
    rng = np.random.default_rng(settings.seed)
    step, losses = 0, []
    model.train()
    with _seeded(settings.seed):
        while (share := budget.share_used(step)) < 1:
            progress("Training", *budget.shown(step))
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * _rate(settings, share)
            windows, targets = _batch(model, sampler, settings.batch_size, rng, settings.augment)
            losses.append(_learn(model, optimiser, windows, targets, weights, settings))
            step += 1
            if budget.check_due(step):
                train_loss = float(torch.stack(losses).mean())
                losses = []
                if not math.isfinite(train_loss):
                    raise FreddieError(f"training diverged by step {step}; lower the learning rate")
                if checker:
                    check = checker.check(step, budget.seconds(), train_loss)
                    if on_check:
                        on_check(check)
                    if checker.out_of_patience:
                        break
    progress("Training", 1, 1)

    best_step = checker.restore_best(step, budget.seconds()) if checker else step
    model.eval()
    model.add_training_time([(orbit.start, orbit.stop) for orbit in train])
    model.amend(
        simulated=model.card.simulated or store.contents.simulated,
        training={**settings.model_dump(mode="json"), "steps_done": step, "data": store.fingerprint},
    )
    return Outcome(step, budget.seconds(), best_step)


def _learn(
    model: Model,
    optimiser: torch.optim.Optimizer,
    windows: Windows,
    targets: Tensor,
    weights: Tensor,
    settings: TrainingSettings,
) -> Tensor:
    logits = model(windows, jitter=settings.augment)
    loss = torch.stack([model.head.loss(member, targets, weights, settings.edge_weight) for member in logits]).mean()
    optimiser.zero_grad()
    loss.backward()
    if settings.gradient_limit:
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], settings.gradient_limit)
    optimiser.step()
    return loss.detach()


def _batch(
    model: Model, sampler: Sampler, count: int, rng: np.random.Generator, augment: bool = False
) -> tuple[Windows, Tensor]:
    draw = sampler.draw(count, rng)
    if augment:
        values, labels = replayed(sampler, draw, rng)
        windows = reoriented(model.windows(draw.time, values), labels, model.planet, rng)
    else:
        rows = sampler.rows(draw)
        windows, labels = model.windows(draw.time, sampler.values(draw, rows)), sampler.labels(draw, rows)
    return windows, model.head.targets(torch.from_numpy(labels)).to(model.device)


def _class_weights(settings: TrainingSettings, sampler: Sampler) -> Tensor:
    if settings.class_weights != "inverse":
        return torch.tensor(settings.class_weights)
    seconds = torch.from_numpy(sampler.class_seconds).float()
    return torch.where(seconds > 0, seconds.sum() / seconds, 1)


def _rate(settings: TrainingSettings, share: float) -> float:
    """One cycle by the share of the budget used: torch's own needs the steps, which a time budget leaves open."""
    if settings.rate_schedule == "constant":
        return 1.0
    if share < _WARM_UP:
        return 0.04 + 0.96 * math.sin(math.pi / 2 * share / _WARM_UP) ** 2
    return math.cos(math.pi / 2 * (share - _WARM_UP) / (1 - _WARM_UP)) ** 2


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


class _Budget:
    def __init__(self, settings: TrainingSettings, windows: int, can_stop_early: bool) -> None:
        self._settings = settings
        self._began = time.monotonic()
        self._epoch = max(windows // settings.batch_size, 1)
        self._checks_done = 0
        self._open_ended = not (settings.steps or settings.minutes)
        if self._open_ended and not (can_stop_early and settings.checks == "epoch"):
            raise InputError("nothing would end this training; give --steps or --minutes")

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def share_used(self, step: int) -> float:
        steps, minutes = self._settings.steps, self._settings.minutes
        by_time = self.seconds() / (60 * minutes) if minutes and step else 0
        return max(step / steps if steps else 0, by_time)

    def shown(self, step: int) -> tuple[float, float | None]:
        return (step, None) if self._open_ended else (self.share_used(step), 1)

    def check_due(self, step: int) -> bool:
        checks, share = self._settings.checks, self.share_used(step)
        reached = step // self._epoch if checks == "epoch" else int(share * checks + 1e-9)
        due, self._checks_done = reached > self._checks_done or share >= 1, reached
        return due


class _Checker:
    """Scores the same eval windows at each check, and remembers the best weights."""

    def __init__(
        self, model: Model, store: Store, orbits: Sequence[Orbit], settings: TrainingSettings, weights: Tensor
    ) -> None:
        self._model, self._settings, self._weights = model, settings, weights
        sampler = Sampler(store, orbits, model.card.framing, settings.edge_share, settings.balance)
        rng = np.random.default_rng(0)
        # About as many seconds as the orbits hold, within limits; an epoch is worth a larger sample.
        most = 40 * _CHECK_WINDOWS if settings.checks == "epoch" else _CHECK_WINDOWS
        count = min(most, int(sampler.class_seconds.sum()) // model.card.framing.window)
        self._batches = [_batch(model, sampler, 16, rng) for _ in range(count // 16 + 1)]
        self.checks: list[Check] = []
        self._best: Check | None = None
        self._best_weights: dict[str, Tensor] = {}

    @torch.no_grad()
    def check(self, step: int, seconds: float, train_loss: float) -> Check:
        model, classes = self._model.eval(), len(Region)
        confusion, losses = torch.zeros(classes * classes, device=model.device), []
        for windows, targets in self._batches:
            probabilities = model.head.probabilities(model(windows))
            losses.append(model.head.loss(probabilities.clamp(min=1e-12).log(), targets, self._weights))
            pairs = (targets * classes + probabilities.argmax(1))[targets != UNKNOWN]
            confusion += torch.bincount(pairs, minlength=classes * classes)
        confusion = confusion.view(classes, classes)
        f1 = float((2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))).nanmean())
        check = Check(len(self.checks) + 1, step, seconds, train_loss, float(torch.stack(losses).mean()), f1)
        model.train()
        self.checks.append(check)
        if self._best is None or self._merit(check) >= self._merit(self._best):
            self._best, self._best_weights = check, copy.deepcopy(model.state_dict())
        return check

    @property
    def out_of_patience(self) -> bool:
        return self._best is not None and len(self.checks) - self._best.number >= self._settings.patience

    def restore_best(self, step: int, seconds: float) -> int:
        if not self.checks or self.checks[-1].step < step:
            self.check(step, seconds, self.checks[-1].train_loss if self.checks else 0.0)
        assert self._best
        self._model.load_state_dict(self._best_weights)
        return self._best.step

    def _merit(self, check: Check) -> float:
        return check.macro_f1 if self._settings.monitor == "macro_f1" else -check.loss
