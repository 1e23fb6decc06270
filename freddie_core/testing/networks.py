"""Checks of the parts of a model: architectures, features, augmentations, heads, losses and decoders."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from freddie_core import registry
from freddie_core.contracts import UNKNOWN, Augmentation, Decoding, Framing, Head, Option, Region, Windows
from freddie_core.experiments.search.space import as_layer, point_of
from freddie_core.model.decoding import SHORTEST_STRETCH, decode
from freddie_core.model.ends import Readout
from freddie_core.model.feeding import Feeder, Sampler
from freddie_core.model.model_file import load_model, save_model
from freddie_core.model.optimising import new_optimiser
from freddie_core.model.settings import training_settings
from freddie_core.model.training import learn, new_model, seeded
from freddie_core.regions import USUAL_ORBIT
from freddie_core.testing.options import extremes, with_checked_options
from freddie_core.testing.samples import as_assertion, require, sample_store

_MOST_STEPS, _OVERFITTED = 500, 0.3  # the share of its first loss that a network must get below
_WINDOW = 512  # ticks
_BATCH = 32
_SHORT = Framing(window=120, future=20, hop=60)
_TINY = Framing(window=10, future=2, hop=10)
_LEAST_AGREEMENT = 0.9


def check_architecture(name: str) -> None:
    """Its search space builds, its shapes fit, every weight gets a gradient, it overfits a batch, and it saves."""
    store, settings = sample_store(), training_settings({"arch": name, "device": "cpu", "learning_rate": 2e-3})
    model = new_model(store, store.orbits, settings).train()
    _check_space(name, model.inputs.channels)
    feeder = Feeder(model, store, store.orbits, settings.model_copy(update={"balance": 1.0}))
    batch = feeder.batch(4, np.random.default_rng(0))
    windows, optimiser = batch.windows, new_optimiser(model, settings)
    losses: list[float] = []
    with seeded(0):
        while len(losses) < _MOST_STEPS and not (losses and losses[-1] < _OVERFITTED * losses[0]):
            with as_assertion():
                losses.append(float(learn(model, optimiser, [batch], torch.ones(5), settings)))
            for key, weights in model.named_parameters():
                usable = not weights.requires_grad or (weights.grad is not None and weights.grad.isfinite().all())
                require(usable, f"{name}: {key} gets no finite gradient")
    require(losses[-1] < _OVERFITTED * losses[0], f"{name} does not overfit one batch: {losses[0]} to {losses[-1]}")
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        save_model(model.eval(), path := Path(folder) / "model.safetensors")
        require(torch.equal(load_model(path)(windows), model(windows)), f"{name} answers otherwise once saved")


def check_feature(name: str) -> None:
    """At any step it has its shape, is finite where all was measured, and changes neither its input nor its mind."""
    feature, store = with_checked_options(registry.features, name), sample_store()
    stretch = store.stretch(store.orbits[0])
    firsts = np.linspace(0, len(stretch.values) - _WINDOW, 4).astype(int)
    values = torch.tensor(np.stack([stretch.values[first : first + _WINDOW].T for first in firsts]))
    further = tuple(
        channel for channel in (*feature.channels_needed, *feature.wants) if channel not in stretch.channels
    )
    values = torch.cat([values, torch.linspace(1, 2, _WINDOW).expand(len(firsts), len(further), -1)], 1)
    time = (stretch.start + firsts + _WINDOW // 2) * store.planet.tick
    for step in (1, 8):
        windows = Windows(time, values.clone(), step, stretch.channels + further, store.planet)
        computed = feature.compute(windows)
        with as_assertion():
            registry.features.check_shape(name, computed, (len(firsts), feature.channels, _WINDOW // step))
        require(computed.isfinite().all(), f"feature {name!r} is not finite where all was measured")
        require(torch.equal(windows.values, values), f"feature {name!r} changes the measurements")
        require(torch.equal(feature.compute(replace(windows)), computed), f"feature {name!r} differs each time")


def _check_space(name: str, channels: int) -> None:
    architecture, settings = registry.architectures[name], training_settings({"arch": name})
    varied = {key: one.vary for key, one in architecture.options.items() if isinstance(one, Option) and one.vary}
    for space in (varied, architecture.choices, architecture.space):
        defaults = point_of(settings, space, {})
        for key, values in space.items():
            require(key in defaults, f"{name}: {key} is searched, but is neither an option nor a setting")
            require(defaults[key] in values, f"{name}: the default of {key} lies outside what is searched")
            for value in extremes(values):
                with as_assertion():
                    options = training_settings({"arch": name}, as_layer(architecture, {key: value})).options
                if key in options:
                    architecture.build(channels, architecture.framing, **options)


def check_augmentation(name: str) -> None:
    """For long and short windows it changes something, keeps shapes and labels valid, and follows the seed."""
    augmentation, title = with_checked_options(registry.augmentations, name), registry.augmentations.title(name)
    store, settings = sample_store(), training_settings({"augment": [name], "device": "cpu"})
    model = new_model(store, store.orbits[:1], settings)
    for framing in (model.card.framing, _SHORT):
        model.amend(framing=framing)
        model.head = Readout(registry.heads[model.card.head], framing)
        feeder = Feeder(model, store, store.orbits, settings)
        batches = []
        for augment in ((), [name], [name]):
            with as_assertion(), seeded(0):
                windows, targets = feeder.batch(_BATCH, np.random.default_rng(0), augment)
            require(windows.values.dtype == torch.float32, f"{title} gives {windows.values.dtype}, not float32")
            require(not windows.values.isinf().any(), f"{title} gives infinite values")
            require(targets.min() >= UNKNOWN and targets.max() < len(Region), f"{title} gives labels of no region")
            batches.append(torch.cat([windows.values.nan_to_num().flatten(), targets.flatten()]))
        _check_rows(augmentation, feeder.sampler, title)
        plain, first, again = batches
        require(not torch.equal(first, plain), f"{title} changes nothing")
        require(torch.equal(first, again), f"{title} differs each time; draw from rng or from torch")


def _check_rows(augmentation: Augmentation, sampler: Sampler, title: str) -> None:
    if augmentation.replay:
        rng = np.random.default_rng(0)
        draw = sampler.draw(8 * _BATCH, rng)
        replay = augmentation.replay(draw, rng)
        inside = draw.inside(replay.position_rows) & draw.inside(replay.field_rows)
        require((inside | replay.missing).all(), f"{title} reads beyond a window's orbit; mark those rows as missing")


def check_head(name: str) -> None:
    """Its shapes fit, and outputs that are fitted freely to its loss come to mean each of the five regions."""
    _check_learning(with_checked_options(registry.heads, name), None, registry.heads.title(name))


def check_loss(name: str) -> None:
    """It gives a finite loss for each step, and logits that are fitted freely to it come to favour the true region."""
    with_checked_options(registry.losses, name)
    _check_learning(Head(name="", summary="", logits=lambda outputs: outputs), name, registry.losses.title(name))


def _check_learning(head: Head, loss: str | None, title: str) -> None:
    with as_assertion():
        settings = training_settings({"head": head.name or None, "loss": loss, "edge_weight": 0})
        readout = Readout(head, _TINY, _TINY.future)
        ticks = torch.arange(_TINY.span)
        targets = readout.targets(torch.stack([ticks // 2, ticks // 3]) % len(Region))
        outputs = torch.randn(2, len(Region), _TINY.span, generator=torch.Generator().manual_seed(0))
        optimiser = torch.optim.Adam([outputs.requires_grad_()], 0.1)
        for _ in range(_MOST_STEPS):
            value = readout.loss(outputs.clone(), targets, torch.ones(len(Region)), settings)
            require(value.requires_grad, f"{title} gives no gradient")
            optimiser.zero_grad()
            value.backward()
            require(outputs.grad is not None and (value + outputs.grad).isfinite().all(), f"{title} is not finite")
            optimiser.step()
            likeliest = readout.probabilities(outputs.detach().clone()[None]).argmax(1)
            if torch.equal(likeliest, targets[:, : likeliest.shape[1]]):
                return
    raise AssertionError(f"{title} does not lead to the true regions")


def check_decoder(name: str) -> None:
    """It recovers a clear orbit, copes with gaps and short stretches, and changes neither its input nor its mind."""
    decoder, title = with_checked_options(registry.decoders, name), registry.decoders.title(name)
    true = np.repeat(USUAL_ORBIT, [400 if region % 2 else 2_000 for region in USUAL_ORBIT])
    clear = (0.95 * np.eye(len(Region)) + 0.01)[true].astype(np.float32)
    holed = clear.copy()
    holed[1_000:1_030] = holed[3_000:3_300] = np.nan
    for case, probabilities in (("clear", clear), ("gappy", holed), ("short", clear[-SHORTEST_STRETCH:])):
        for decoding in (Decoding(), Decoding(grazes=True)):
            given = probabilities.copy()
            with as_assertion():
                regions = decode(given, decoder, decoding)
            require(np.array_equal(given, probabilities, equal_nan=True), f"{title} changes the probabilities")
            require(np.array_equal(decode(given, decoder, decoding), regions), f"{title} differs each time")
            expected = np.where(np.isnan(probabilities[:, 0]), UNKNOWN, true[-len(regions) :])
            agreement = min((regions[expected == region] == region).mean() for region in set(expected.tolist()))
            require(agreement >= _LEAST_AGREEMENT, f"{title} finds only {agreement:.0%} of a region in a {case} orbit")
