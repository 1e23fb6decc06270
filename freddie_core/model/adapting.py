"""Learning from corrections, never for the worse.

A few labels can only be trusted to move a little. So there is a ladder: the last layer, held near its weights by a
prior that is firm or loose; the whole network; the decoder's cost of an edge. Each rung answers for the corrections
that it was not shown. The farther it moves, and so the more harm it could do, the more it must gain on them.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from freddie_core import registry
from freddie_core.contracts.progress import Progress
from freddie_core.contracts.series import is_measured
from freddie_core.model.calibration import fitted, judge
from freddie_core.model.corrections import Correction, Corrections, lot_of
from freddie_core.model.detection import Detection
from freddie_core.model.stitching import annotation_of, chances_of
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, merge_spans, sides_outside_crossings
from freddie_core.scores import class_f1, confusion, macro_f1

if TYPE_CHECKING:
    from freddie_core.model.model import Model

__all__ = ["Adaptation", "Correction", "Corrections", "Schedule", "adapted"]


class _Proof(IntEnum):
    """What a rung must show on held-out corrections. Each includes those before it."""

    GAIN = 0
    SYSTEMATIC_GAIN = 1
    CLEAR_LEAD = 2
    """Over the best rung below it."""


_FEWEST_CASES, _MOST_CASES, _MOST_QUICK_CASES = 4, 1_000, 48
_FEWEST_TO_CLIMB = 8  # cases; fewer get no farther than the first rung
_WRONG_SHARE = 0.01  # time with no crossing is a case if the model has more of it wrong
_LEAST_GAIN = 0.003  # of macro F1
_SYSTEMATIC = 0.2  # of the loss; labels that differ from the model only by chance let a rung remove less
_CLEAR_LOSS, _CLEAR_TICKS = 1.0, 1.5  # standard errors by which a rung must lower the loss, or the wrong ticks
_HEAVIEST = 2.2  # weight of a tick in a crossing
_DECODED_AROUND = 600  # ticks

# On the squared change of the last layer, with its inputs standardised; each with what it takes to be believed.
_PRIORS = ((1_000.0, _Proof.GAIN), (300.0, _Proof.SYSTEMATIC_GAIN), (20.0, _Proof.CLEAR_LEAD))
_USUAL_SURENESS, _LEAST_SAY = 0.4, 0.1
_LAYER_FOLDS, _NEWTON_STEPS, _MOST_STEPS_FITTED = 5, 6, 4_000

_NETWORK_FOLDS = 3
_RATE_A_NAT, _RATES = 1.5e-3, (2e-4, 2e-3)  # the more wrong a model is, the farther it may move
_BATCH_TICKS, _LARGEST_BATCH = 2**15, 64
_COST_FACTORS = (0.3, 3.0)
_REGIONS, _SIDES = slice(0, len(Region)), slice(len(Region), None)


class Schedule(NamedTuple):
    """Of the whole network's training. What is None follows from the corrections."""

    steps: int | None = None
    rate: float | None = None


@dataclass(frozen=True)
class Adaptation:
    model: Model
    """The one given, unless it `changed`."""
    crossings: int
    before: float | None = None
    after: float | None = None
    """Macro F1 around the corrections, each answered without having been seen. None if it is too early to tell."""
    learned: str = ""
    """What was moved."""

    @property
    def changed(self) -> bool:
        return bool(self.learned)

    @property
    def verdict(self) -> str:
        if self.before is None:
            return f"It is too early to tell whether learning helps: that takes {_FEWEST_CASES} corrections."
        if not self.changed:
            return (
                f"Learning gave no clear gain on corrections that it had not seen (macro F1 {self.before:.3f}), "
                "so the model stays as it was."
            )
        return (
            f"Learning helps: on corrections that it had not seen, macro F1 went from {self.before:.3f} "
            f"to {self.after:.3f}. It changed {self.learned}."
        )


@dataclass(frozen=True)
class _Case:
    """A crossing or a stay, and what the model makes of it before it learns."""

    truth: Correction
    steps: slice
    """Those that hold its labels."""
    targets: Tensor
    """[2, steps]: region and side."""
    outputs: Tensor
    """[members, outputs, steps]"""
    detection: Detection
    hidden: Tensor | None
    """[members, inputs, steps]: what the last layer is given there, if that is a linear one for each step."""


@dataclass(frozen=True)
class _Rung:
    """A way to learn, with its answer for each case from the others alone."""

    learned: str
    model: Model
    """Whose head and decoder read the answers."""
    cases: Sequence[_Case]
    weights: Tensor
    """Of the regions, in the loss."""
    outputs: Sequence[Tensor]
    learn: Callable[[Model], None]
    """Changes a copy of the model by all the cases."""
    proof: _Proof = _Proof.CLEAR_LEAD

    @cached_property
    def losses(self) -> np.ndarray:
        pairs = zip(self.cases, self.outputs, strict=True)
        return np.array(
            [float(_loss(self.model, own[:, None], case.targets[None], self.weights)) for case, own in pairs]
        )

    @cached_property
    def detections(self) -> list[Detection]:
        pairs = zip(self.cases, self.outputs, strict=True)
        return [_decoded(self.model, c.truth, c.steps, own) if self.learned else c.detection for c, own in pairs]

    @cached_property
    def confusions(self) -> np.ndarray:
        pairs = zip(self.cases, self.detections, strict=True)
        return np.array([confusion(_under(found, case.truth)[0], found.regions) for case, found in pairs])

    @property
    def score(self) -> float:
        return float(macro_f1(self.confusions.sum(0)))

    @property
    def mistakes(self) -> np.ndarray:
        return self.confusions.sum((1, 2)) - np.trace(self.confusions, axis1=1, axis2=2)

    def is_proven(self, first: _Rung, best: _Rung) -> bool:
        return (
            self.score > first.score + _LEAST_GAIN
            and (self.proof < _Proof.SYSTEMATIC_GAIN or self.losses.mean() < (1 - _SYSTEMATIC) * first.losses.mean())
            and (self.proof < _Proof.CLEAR_LEAD or self._leads(best))
        )

    def _leads(self, other: _Rung) -> bool:
        """F1 alone would follow the luck of one long crossing, so the gain must also hold from case to case."""
        return self.score > other.score + _LEAST_GAIN and (
            _standard_errors(other.losses - self.losses) > _CLEAR_LOSS
            or _standard_errors(other.mistakes - self.mistakes) > _CLEAR_TICKS
        )


def adapted(
    model: Model, corrections: Sequence[Correction], schedule: Schedule | None, progress: Progress
) -> Adaptation:
    """Without a `schedule` it stops at the last layer."""
    frozen = copy.deepcopy(model).eval()  # hooks and gradients must not reach one that others are using
    cases: list[_Case] = []
    most, crossings = _MOST_CASES if schedule else _MOST_QUICK_CASES, sum(len(one.crossings) for one in corrections)
    for done, correction in enumerate(sorted(corrections, key=lambda one: lot_of(one.stretch.start))):
        if len(cases) < most:
            progress("Reading the corrections", done, len(corrections))
            cases += _cases(model, frozen, correction)
    if len(cases) < _FEWEST_CASES:
        return Adaptation(model, crossings)

    weights = torch.ones(len(Region), device=model.device)
    best = first = _Rung("", frozen, cases, weights, [case.outputs for case in cases], lambda _: None)
    # For the best F1, a tick belongs to a crossing once its chance passes half of that F1.
    for boundary, f1 in zip(BOUNDARIES, class_f1(first.confusions.sum(0))[list(BOUNDARIES)], strict=True):
        weights[boundary] = min(2 / max(np.nan_to_num(f1, nan=1), 0.1) - 1, _HEAVIEST)
    may_climb = len(cases) >= _FEWEST_TO_CLIMB
    for rung in islice(_last_layers(first), None if may_climb else 1):
        if rung.is_proven(first, best):
            best = rung
        elif rung.proof > _Proof.GAIN:
            break
    if schedule and may_climb:
        rung = _whole_network(first, schedule, progress)
        best = rung if rung.is_proven(first, best) else best
        for rung in _edge_costs(best):
            best = rung if rung.is_proven(first, best) else best
    if best is first:
        return Adaptation(model, crossings, first.score, first.score)
    return Adaptation(_taught(model, best, corrections), crossings, first.score, best.score, best.learned)


def _standard_errors(gains: np.ndarray) -> float:
    """By which their mean lies above nothing."""
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std(ddof=1) + 1e-9))


def _taught(model: Model, rung: _Rung, corrections: Sequence[Correction]) -> Model:
    from freddie_core.model.model_file import version_of

    taught, tick = copy.deepcopy(model).eval(), model.planet.tick
    rung.learn(taught)
    judged = [
        one
        for case, found in zip(rung.cases, rung.detections, strict=True)
        for one in judge(found, *_under(found, case.truth))
    ]
    calibration = fitted(judged, rung.detections[0].calibration)
    taught.adopt(model.planet)
    if not all(correction.simulated for correction in corrections):
        taught.forget_simulated_time()
    labelled = merge_spans([span for correction in corrections for span in correction.labelled()])
    taught.add_training_time([(int(start * tick), int(stop * tick)) for start, stop in labelled])
    taught.amend(name=f"{model.card.name.removesuffix('-adapted')}-adapted", calibration=calibration)
    taught.version = version_of(taught)
    return taught


def _cases(model: Model, frozen: Model, correction: Correction) -> list[_Case]:
    state = model.version, model.planet.name
    if correction.seen_by.get(model, (None,))[0] != state or model.version == "unsaved":
        frozen.require_channels(correction.stretch.channels_present(), "the corrected data")
        cases = [_case(model, frozen, truth) for truth in correction.cases(model.card.framing) if truth.labelled()]
        kept = [case for case in cases if case.truth.crossings or _share_wrong(case) > _WRONG_SHARE]
        correction.seen_by[model] = state, kept or cases[:1]
    return list(correction.seen_by[model][1])


def _case(model: Model, frozen: Model, truth: Correction) -> _Case:
    step, labelled = model.card.framing.step, np.flatnonzero(truth.regions != UNKNOWN)
    steps = slice(max(labelled[0] - _DECODED_AROUND, 0) // step, (labelled[-1] + _DECODED_AROUND) // step + 1)
    outputs, hidden = _answers(frozen, truth)
    targets = torch.from_numpy(_targets(truth, step)[:, steps]).long().to(model.device)
    outputs, hidden = outputs[..., steps].clone(), None if hidden is None else hidden[..., steps].clone()
    return _Case(truth, steps, targets, outputs, _decoded(model, truth, steps, outputs), hidden)


def _targets(truth: Correction, step: int) -> np.ndarray:
    sides = sides_outside_crossings(truth.regions) if truth.sides is None else truth.sides
    return np.stack([truth.regions, sides])[:, step // 2 :: step]


def _outputs(model: Model, starts: np.ndarray, values: np.ndarray, channels: tuple[str, ...]) -> Tensor:
    """[members, windows, outputs, steps], without any future."""
    framing = model.card.framing
    windows = model.windows(starts + framing.window // 2, values, channels)
    return model.outputs(windows)[..., : framing.window // framing.step]


@torch.no_grad()
def _answers(model: Model, truth: Correction) -> tuple[Tensor, Tensor | None]:
    """The outputs for a case's stretch, and the inputs of the last layer."""
    stretch, window, given = truth.stretch, model.card.framing.window, []
    layers = _output_layers(model)
    hooks = [layer.register_forward_hook(lambda _, inputs, made: given.append((inputs[0], made))) for layer in layers]
    values = stretch.values.reshape(-1, window, len(stretch.channels))
    outputs = _outputs(model, np.arange(stretch.start, stretch.stop, window), values, stretch.channels)
    for hook in hooks:
        hook.remove()

    def joined(windows: Tensor) -> Tensor:
        return windows.movedim(1, 2).flatten(2)

    is_last = len(given) == len(outputs) and all(
        made.flatten(2).shape == own.shape and torch.equal(made.flatten(2), own)
        for (_, made), own in zip(given, outputs, strict=True)
    )
    return joined(outputs), joined(torch.stack([inputs.flatten(2) for inputs, _ in given])) if is_last else None


def _output_layers(model: Model) -> list[nn.Conv1d | nn.Conv2d]:
    """Each member's last convolution, if it sees one step at a time and its outputs are taken for logits."""
    last = [[m for m in member.modules() if isinstance(m, nn.Conv1d | nn.Conv2d)][-1:] for member in model.members]
    layers = [one for found in last for one in found if set(one.kernel_size) == {1} and one.bias is not None]
    return layers if model.card.head == "regions" and len(layers) == len(model.members) else []


def _loss(model: Model, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The mean cross-entropy, of [members, batch, outputs, steps] against [batch, 2, steps]."""
    logs = chances_of(model, outputs).clamp(min=1e-6).log()
    total = functional.nll_loss(logs[:, _REGIONS], targets[:, 0], weights, ignore_index=UNKNOWN, reduction="sum")
    if model.card.sides:
        total = total + functional.nll_loss(logs[:, _SIDES], targets[:, 1], ignore_index=UNKNOWN, reduction="sum")
    return total / (targets[:, 0] != UNKNOWN).sum().clamp(min=1)


def _share_wrong(case: _Case) -> float:
    regions = _under(case.detection, case.truth)[0]
    return float((case.detection.regions != regions)[regions != UNKNOWN].mean())


def _decoded(model: Model, truth: Correction, steps: slice, outputs: Tensor) -> Detection:
    chances = model.head.per_tick(chances_of(model, outputs[:, None]))[0].cpu().numpy()
    first = truth.stretch.start + steps.start * model.card.framing.step
    stretch = truth.stretch.between(first, first + chances.shape[1])
    return annotation_of(model, stretch, np.where(is_measured(stretch.values), chances, np.nan)).decode()


def _under(detection: Detection, truth: Correction) -> tuple[np.ndarray, np.ndarray | None]:
    """The regions and sides of its ticks."""
    rows = slice(detection.start - truth.stretch.start, detection.stop - truth.stretch.start)
    return truth.regions[rows], None if truth.sides is None else truth.sides[rows]


def _last_layers(first: _Rung) -> Iterator[_Rung]:
    model, cases = first.model, first.cases
    given = [case.hidden for case in cases if case.hidden is not None]
    if len(given) < len(cases):
        return
    hidden, targets = torch.cat(given, 2), torch.cat([case.targets for case in cases], 1)
    mean, spread = hidden.mean(2, keepdim=True), hidden.std(2, keepdim=True) + 1e-3

    def standardised(inputs: Tensor) -> Tensor:
        return functional.pad((inputs - mean) / spread, (0, 0, 0, 1), value=1)

    def learn(prior: float, taught: Model) -> None:
        change = change_for(prior, fold >= 0)
        weights = change[..., :-1] / spread.mT
        for layer, weight, bias in zip(_output_layers(taught), weights, change[..., -1:] - weights @ mean, strict=True):
            assert layer.bias is not None
            layer.weight.data += weight.view(layer.weight.shape)
            layer.bias.data += bias[:, 0]

    folds = min(_LAYER_FOLDS, len(cases))
    fold = torch.cat([torch.full_like(case.targets[0], at % folds) for at, case in enumerate(cases)])
    say = torch.cat([torch.full_like(case.outputs[0, 0], _say(case)) for case in cases])
    inputs, outputs = standardised(hidden), torch.cat([case.outputs for case in cases], 2)
    stride = -(-int((targets[0] != UNKNOWN).sum()) // _MOST_STEPS_FITTED)

    def change_for(prior: float, used: Tensor) -> Tensor:
        """[members, outputs, inputs + 1]"""
        parts = []
        for rows, labels in zip((_REGIONS, _SIDES)[: 1 + model.card.sides], targets, strict=False):
            some = torch.nonzero(used & (labels != UNKNOWN))[::stride, 0]
            weights = stride * say[some] * (first.weights[labels[some]] if rows is _REGIONS else 1)
            fit = partial(_newton, labels=labels[some], weights=weights, prior=prior)
            parts.append(torch.stack([fit(x[:, some], y[rows, some]) for x, y in zip(inputs, outputs, strict=True)]))
        return torch.cat(parts, 1)

    for prior, proof in _PRIORS:
        changes = [change_for(prior, fold != left_out) for left_out in range(folds)]
        answers = [case.outputs + changes[at % folds] @ standardised(given[at]) for at, case in enumerate(cases)]
        yield replace(first, learned="the last layer", outputs=answers, learn=partial(learn, prior), proof=proof)


def _say(case: _Case) -> float:
    """A crossing that the model was unsure of is an odd one, and says less of the others. Those are reviewed first."""
    sureness = min((one.sureness for one in case.detection.crossings), default=_USUAL_SURENESS)
    return float(np.clip(sureness / _USUAL_SURENESS, _LEAST_SAY, 1))


def _newton(inputs: Tensor, logits: Tensor, labels: Tensor, weights: Tensor, prior: float) -> Tensor:
    """The change of weights [classes, inputs] with the least summed cross-entropy plus `prior` times its square."""
    classes, width, scaled = len(logits), len(inputs), inputs * weights.sqrt()
    wanted, change = functional.one_hot(labels, classes).T, logits.new_zeros(classes, width)

    def cost(change: Tensor) -> Tensor:
        logs = (logits + change @ inputs).log_softmax(0)
        return prior * change.square().sum() - (logs * wanted * weights).sum()

    for _ in range(_NEWTON_STEPS):
        chances = (logits + change @ inputs).softmax(0)
        slope = (((chances - wanted) * weights) @ inputs.T + 2 * prior * change).flatten()
        shared = (chances[:, None] * scaled).flatten(0, 1)
        curvature = torch.block_diag(*(shared @ scaled.T).split(width)) - shared @ shared.T
        curvature.diagonal().add_(2 * prior)
        step, before = torch.linalg.solve(curvature, slope).view(classes, width), cost(change)
        if slope @ step.flatten() < 1e-3 * before:
            break
        while cost(change - step) > before:
            step = step / 2
        change = change - step
    return change


def _whole_network(first: _Rung, schedule: Schedule, progress: Progress) -> _Rung:
    """One network is trained without each fold, and what is kept is the mean of their weights."""
    model, cases = first.model, first.cases
    steps, trained = schedule.steps or int(np.clip(2 * len(cases), 40, 400)), []
    rate = schedule.rate or float(np.clip(_RATE_A_NAT * first.losses.mean(), *_RATES))
    for fold in range(_NETWORK_FOLDS):
        others = [case.truth for at, case in enumerate(cases) if at % _NETWORK_FOLDS != fold]
        trained.append(copy.deepcopy(model))
        for step in _train(trained[-1], others, first.weights, steps, rate, seed=fold):
            progress("Learning", fold * steps + step, _NETWORK_FOLDS * steps)

    def learn(taught: Model) -> None:
        for own, *others in zip(taught.parameters(), *(one.parameters() for one in trained), strict=True):
            own.data.copy_(torch.stack([weights.data for weights in others]).mean(0))

    answers = [_answers(trained[at % _NETWORK_FOLDS], case.truth)[0][..., case.steps] for at, case in enumerate(cases)]
    return replace(first, learned="the whole network", outputs=answers, learn=learn)


def _train(
    model: Model, cases: Sequence[Correction], weights: Tensor, steps: int, rate: float, seed: int
) -> Iterator[int]:
    """Without dropout, and with the batch norms as they are: a few windows say little of their statistics."""
    framing, optimiser = model.card.framing, torch.optim.Adam(model.parameters(), rate, fused=True)
    rng = np.random.default_rng(seed)
    window, count = framing.window, min(max(_BATCH_TICKS // framing.window, 2), _LARGEST_BATCH)
    for module in model.modules():
        module.training = isinstance(module, nn.RNNBase)  # cuDNN has no gradients otherwise
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 5, 1 - step / steps)
        drawn = [_window_of(cases[at], window, rng) for at in rng.integers(len(cases), size=count)]
        starts, values = np.array([one.stretch.start for one in drawn]), np.stack([one.stretch.values for one in drawn])
        targets = torch.from_numpy(np.stack([_targets(one, framing.step) for one in drawn])).long().to(model.device)
        with torch.enable_grad():
            loss = _loss(model, _outputs(model, starts, values, drawn[0].stretch.channels), targets, weights)
            optimiser.zero_grad()
            loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        yield step
    model.eval()


def _window_of(case: Correction, window: int, rng: np.random.Generator) -> Correction:
    """Around one of its labelled ticks, and half of the time played backwards."""
    first = int(rng.choice(np.flatnonzero(case.regions != UNKNOWN))) - window // 2
    part, order = case.between(first, first + window), slice(None, None, int(rng.choice([1, -1])))
    sides = None if part.sides is None else part.sides[order]
    return Correction(replace(part.stretch, values=part.stretch.values[order]), part.regions[order], sides)


def _edge_costs(best: _Rung) -> Iterator[_Rung]:
    card = best.model.card
    if not (option := registry.decoders[card.decoder].options.get("edge_cost")):
        return
    for factor in _COST_FACTORS:
        options = card.plugin_options | {"edge_cost": factor * card.plugin_options.get("edge_cost", option.default)}

        def learn(taught: Model, options: dict[str, object] = options) -> None:
            best.learn(taught)
            taught.amend(plugin_options=options)

        model = copy.copy(best.model)
        model.amend(plugin_options=options)
        learned = " and ".join(filter(None, [best.learned, "the decoder's cost of an edge"]))
        yield replace(best, learned=learned, model=model, learn=learn, proof=_Proof.CLEAR_LEAD)
