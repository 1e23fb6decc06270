"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from freddie_core import registry
from freddie_core.contracts import Framing
from freddie_core.contracts.progress import Progress, silent
from freddie_core.errors import FreddieError, InputError
from freddie_core.model.budget import Budget, Check, best_check, checks_without_gain, has_converged, rate_left
from freddie_core.model.card import Card
from freddie_core.model.devices import choose_device, send
from freddie_core.model.feeding import Batch, Feed, Feeder
from freddie_core.model.model import Model
from freddie_core.model.optimising import load_checkpoint, new_optimiser, rate_at, save_checkpoint
from freddie_core.model.settings import TrainingSettings, with_features
from freddie_core.model.stitching import SIDES
from freddie_core.plugin_options import Used, resolved
from freddie_core.regions import UNKNOWN, Region, merge_spans
from freddie_core.scores import macro_f1
from freddie_core.store import Orbit, Store

_SAMPLE_WINDOWS, _SAMPLE_TICKS = 2_048, 2**21  # whichever is less, to scale the inputs by and to check on
_CHECK_BATCH_STEPS = 2**14
_MORE_FOR_AN_EPOCH = 10  # times as many windows to check on
_PASSES = 3  # as is usual, the backward pass counts as two forward ones


@dataclass(frozen=True)
class Outcome:
    steps: int
    seconds: float
    best_step: int
    resumed_at: int
    checks: tuple[Check, ...]
    converged: bool | None


def new_model(store: Store, orbits: Sequence[Orbit], settings: TrainingSettings) -> Model:
    """Fresh weights, with the inputs normalised on `orbits` alone."""
    architecture = registry.architectures[settings.arch]
    features = with_features(settings, store.contents.channels).features or ()
    shaping: list[Used] = [*((registry.features, name) for name in features), (registry.heads, settings.head)]
    needed: list[Used] = [*shaping, (registry.architectures, settings.arch), (registry.planets, store.planet.name)]
    sides = architecture.sides and settings.side_weight > 0
    card = Card(
        name=settings.arch,
        arch=settings.arch,
        options=settings.options | ({"extra_outputs": SIDES * sides} if architecture.sides else {}),
        sides=sides,
        features=features,
        framing=_framing(architecture.framing, settings.window),
        planet=store.contents.planet,
        head=settings.head,
        horizon=settings.horizon if registry.heads[settings.head].change else 0,
        plugin_options=_options_of(shaping, settings),
        members=settings.members,
        packages=tuple(sorted({entries.package(name) for entries, name in needed})),
    )
    with seeded(settings.seed):
        model = Model(card)
    feeder = Feeder(model, store, orbits, settings.model_copy(update={"balance": 0}))
    rng = np.random.default_rng(0)
    count = max(min(_SAMPLE_WINDOWS, _SAMPLE_TICKS // card.framing.window) // 16, 1)
    model.inputs.fit_scaling([feeder.batch(count, rng).windows for _ in range(16)])
    return model.eval()


def _framing(own: Framing, window: int | None) -> Framing:
    if not window:
        return own
    if window % own.step:
        raise InputError(f"setting window = {window}: it must be a multiple of {own.step}")
    return replace(own, window=window, hop=max(own.hop * window // own.window // own.step, 1) * own.step)


def fit(
    model: Model,
    store: Store,
    train: Sequence[Orbit],
    held_out: Sequence[Orbit],
    settings: TrainingSettings,
    progress: Progress = silent,
    on_check: Callable[[Check], None] | None = None,
    checkpoint: Path | None = None,
) -> Outcome:
    """Train `model` in place, and leave it with the weights that did best on `held_out`, if there are any.

    Time that it was trained on before chooses nothing.
    `checkpoint` is written at each check, and continued from if it exists.
    """
    model.adopt(store.planet)
    adopt_decoder(model, settings)
    model.to(choose_device(settings.device)).train()
    feed, held_out = Feed(model, store, train, settings), model.unseen(store, held_out)
    weights = class_weights(settings, feed.own.sampler.class_ticks).to(model.device)
    checker = Checker(model, Feeder(model, store, held_out, settings), settings, weights) if held_out else None
    optimiser, rng = new_optimiser(model, settings), np.random.default_rng(settings.seed)
    parts = {"model": model, "optimiser": optimiser, **({"checker": checker} if checker else {})}
    budget = Budget(settings, partial(flops_a_window, model), int(feed.own.sampler.class_ticks.sum()), bool(checker))
    step, losses, checks = 0, [], checker.checks if checker else []
    with seeded(settings.seed):
        if checkpoint and checkpoint.exists():
            step, seconds = load_checkpoint(checkpoint, parts, rng)
            budget.resume(step, seconds)
        resumed_at = step
        while (share := budget.share_used(step)) < 1 and checks_without_gain(checks, settings) < settings.patience:
            progress("Training", *budget.shown(step))
            rate = rate_at(settings, share) * rate_left(checks, settings)
            for group in optimiser.param_groups:
                group["lr"] = rate
            losses.append(learn(model, optimiser, feed.batches(rng), weights, settings))
            step += 1
            if not budget.check_due(step):
                continue
            train_loss, losses = float(torch.stack(losses).mean()), []
            if not math.isfinite(train_loss):
                raise FreddieError(f"training diverged by step {step}; lower the learning rate")
            check = checker.check(step, budget.seconds(), train_loss) if checker else None
            if checkpoint:
                save_checkpoint(checkpoint, parts, rng, step, budget.seconds())
            if check and on_check:
                on_check(check)
    progress("Training", 1, 1)

    best_step = checker.restore_best(step, budget.seconds()) if checker else step
    _record(model.eval(), feed, train, settings, step)
    return Outcome(step, budget.seconds(), best_step, resumed_at, tuple(checks), has_converged(checks, settings))


def _record(model: Model, feed: Feed, train: Sequence[Orbit], settings: TrainingSettings, steps: int) -> None:
    """Let the card say what the model has now seen."""
    store, card = feed.own.store, model.card
    with seeded(0):
        variety = feed.variety()
    if not store.contents.simulated:
        model.forget_simulated_time()
    model.add_training_time(_seconds_of(store, train))
    elsewhere = dict(card.trained_elsewhere)
    for other in (feeder.store for feeder in feed.further):
        spans = [] if other.contents.simulated else _seconds_of(other, other.split("train"))
        if other.planet.name == card.planet:
            model.add_training_time(spans)
        else:
            elsewhere[other.planet.name] = tuple(merge_spans([*elsewhere.get(other.planet.name, ()), *spans]))
    further = {Path(path).name: share for path, share in settings.further_data.items()}
    used = settings.model_copy(update={"features": card.features, "further_data": further}).model_dump(mode="json")
    model.amend(
        simulated=card.simulated or store.contents.simulated,
        trained_elsewhere=elsewhere,
        decoding=replace(card.decoding, grazes=card.decoding.grazes or variety.grazes),
        coarsest_cadence=max(card.coarsest_cadence, variety.coarsest_cadence),
        needs_position=card.needs_position and variety.always_placed,
        training={**used, "steps_done": steps, "data": store.fingerprint, "simulated": store.contents.simulated},
    )


def _seconds_of(store: Store, orbits: Sequence[Orbit]) -> list[tuple[int, int]]:
    return [(int(orbit.start * store.planet.tick), int(orbit.stop * store.planet.tick)) for orbit in orbits]


def adopt_decoder(model: Model, settings: TrainingSettings) -> None:
    card, decoder = model.card, settings.decoder
    former = registry.decoders[card.decoder].options
    kept = {name: value for name, value in card.plugin_options.items() if name not in former}
    model.amend(
        decoder=decoder,
        plugin_options=kept | _options_of([(registry.decoders, decoder)], settings),
        packages=tuple(sorted({*card.packages, registry.decoders.package(decoder)})),
    )


def _options_of(used: Sequence[Used], settings: TrainingSettings) -> dict[str, Any]:
    declared = {key: option for entries, name in used for key, option in entries[name].options.items()}
    return resolved(declared, settings.plugin_options)


def learn(
    model: Model,
    optimiser: torch.optim.Optimizer,
    batches: Sequence[Batch],
    weights: Tensor,
    settings: TrainingSettings,
) -> Tensor:
    """One step. Its loss stays on the device, so that the host need not wait for it."""
    inputs = torch.cat([model.read(batch.windows, jitter=bool(settings.augment)) for batch in batches])
    targets, regions = torch.cat([batch.targets for batch in batches]), len(Region)
    outputs = model.answers(inputs, settings.mixed_precision)
    losses = [model.head.loss(member[:, :regions], targets, weights, settings) for member in outputs]
    if model.card.sides:
        step = model.card.framing.step
        ticks = np.concatenate([batch.windows.sides for batch in batches if batch.windows.sides is not None])
        sides = send(ticks[:, step // 2 :: step].astype(np.int64), model.device)
        losses += [
            settings.side_weight * model.head.side_loss(member[:, regions:], sides, targets, settings)
            for member in outputs
        ]
    loss = torch.stack(losses).sum() / len(outputs)
    optimiser.zero_grad()
    loss.backward()
    if settings.gradient_limit:
        trained = [weights for group in optimiser.param_groups for weights in group["params"]]
        torch.nn.utils.clip_grad_norm_(trained, settings.gradient_limit, foreach=True)
    optimiser.step()
    return loss.detach()


class Checker:
    """Scores the same windows again and again, and remembers the best weights."""

    def __init__(self, model: Model, feeder: Feeder, settings: TrainingSettings, weights: Tensor) -> None:
        self._model, self._settings, self._weights = model, settings, weights
        framing, rng = model.card.framing, np.random.default_rng(0)
        ticks = min(_SAMPLE_TICKS, int(feeder.sampler.class_ticks.sum()))
        more = _MORE_FOR_AN_EPOCH if settings.checks == "epoch" else 1
        count = more * min(_SAMPLE_WINDOWS, ticks // framing.window)
        size = max(_CHECK_BATCH_STEPS * framing.step // framing.window, 1)
        self._batches = [feeder.batch(size, rng) for _ in range(count // size + 1)]
        self.checks: list[Check] = []
        self._best_weights: dict[str, Tensor] = {}

    @torch.no_grad()
    def check(self, step: int, seconds: float, train_loss: float) -> Check:
        model, classes = self._model.eval(), len(Region)
        confusion, losses = torch.zeros(classes * classes, device=model.device), []
        for windows, targets in self._batches:
            outputs = model(windows, mixed_precision=self._settings.mixed_precision)
            losses += [model.head.loss(member, targets, self._weights, self._settings) for member in outputs]
            predicted = model.head.probabilities(outputs).argmax(1)
            true = targets[:, : predicted.shape[1]]
            confusion += torch.bincount((true * classes + predicted)[true != UNKNOWN], minlength=classes * classes)
        f1 = float(macro_f1(confusion.view(classes, classes).cpu().numpy()))
        loss = float(torch.stack(losses).mean())
        self.checks.append(Check(len(self.checks) + 1, step, seconds, train_loss, loss, f1, time.time()))
        model.train()
        if best_check(self.checks, self._settings) is self.checks[-1]:
            self._best_weights = copy.deepcopy(model.state_dict())
        return self.checks[-1]

    def restore_best(self, step: int, seconds: float) -> int:
        if not self.checks or self.checks[-1].step < step:
            self.check(step, seconds, self.checks[-1].train_loss if self.checks else 0.0)
        self._model.load_state_dict(self._best_weights)
        return best_check(self.checks, self._settings).step

    def state_dict(self) -> dict[str, Any]:
        return {"checks": [astuple(check) for check in self.checks], "best": self._best_weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.checks[:], self._best_weights = [Check(*fields) for fields in state["checks"]], state["best"]


def class_weights(settings: TrainingSettings, class_ticks: np.ndarray) -> Tensor:
    ticks = torch.from_numpy(class_ticks).float()
    if settings.class_weights == "inverse":
        return torch.where(ticks > 0, ticks.sum() / ticks, 1)
    return torch.ones_like(ticks) if settings.class_weights == "equal" else torch.tensor(settings.class_weights)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        # Not `torch.manual_seed`, which would overwrite a seed that the caller has left for CUDA to take up.
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)
        yield


def flops_a_window(model: Model) -> int:
    """In the matrix products and convolutions of its networks, to learn from one window."""
    from torch.utils.flop_counter import FlopCounterMode

    network, framing = copy.deepcopy(model.members[0]).cpu().eval(), model.card.framing
    # The counter does not know the fused LSTM and attention, but sees the products of the plain ones.
    with (
        _without_mkldnn(),
        sdpa_kernel(SDPBackend.MATH),
        torch.enable_grad(),
        torch.random.fork_rng(devices=[]),
        FlopCounterMode(display=False) as counter,
    ):
        network(torch.zeros(1, model.inputs.channels, framing.window // framing.step))
    return _PASSES * len(model.members) * counter.get_total_flops()


@contextmanager
def _without_mkldnn() -> Iterator[None]:
    """`mkldnn.flags` would switch TF32 on, and only from torch 2.7 can it be told not to."""
    before = torch.backends.mkldnn.set_flags(False)
    try:
        yield
    finally:
        torch.backends.mkldnn.set_flags(*before)
