import numpy as np
import pytest
import torch

from freddie_core import registry, testing
from freddie_core.model.feeding import Feeder
from freddie_core.model.model import Model
from freddie_core.model.settings import feature_set, training_settings
from freddie_core.model.training import fit, flops_a_window, new_model, seeded

THESIS_COUNTS = {"mlp": 245_180, "cnn": 1_413_372, "fcnn": 1_444_796, "rnn": 237_701, "crnn": 267_333, "cann": 246_469}


@pytest.mark.parametrize("name", THESIS_COUNTS)
def test_parameter_counts_are_the_thesis_own(store, name):
    assert new_model(store, store.orbits, training_settings({"arch": name})).parameter_count() == THESIS_COUNTS[name]


@pytest.mark.parametrize("name", registry.architectures.names())
def test_architecture_contract(name):
    testing.check_architecture(name)


@pytest.mark.parametrize("name", ["rnn", "crnn"])
def test_a_gru_and_separate_heads_are_choices(store, name):
    def parameters(**options):
        settings = training_settings({"arch": name, "options": options})
        return new_model(store, store.orbits[:1], settings).parameter_count()

    assert parameters(cell="gru") < THESIS_COUNTS[name] < parameters(separate_heads=True)


@pytest.mark.parametrize("name", registry.features.names())
def test_feature_contract(name):
    testing.check_feature(name)


def test_each_structure_of_the_unet_is_another_network_that_learns_and_folds(store):
    space, answers = registry.architectures["unet"].space, set()
    model = new_model(store, store.orbits[:1], settings := training_settings({"options": {"width": 6}}))
    windows, _ = Feeder(model, store, store.orbits, settings).batch(1, np.random.default_rng(0))
    changes = [(name, value) for name in ("depth", "growth", "block", "middle") for value in space[name].values]
    for name, value in changes:
        with seeded(0):
            other = Model(model.card.model_copy(update={"options": {**model.card.options, name: value}})).eval()
        other.inputs = model.inputs
        (outputs := other.outputs(windows)).sum().backward()
        assert all(weights.grad is not None for weights in other.parameters()), (name, value)
        torch.testing.assert_close(other.folded().outputs(windows), outputs, atol=1e-4, rtol=1e-4)
        answers.add(outputs.sum().item())
    assert len(answers) == len(changes) - 3  # the default is among the values of each


def test_operations_are_counted_in_dense_recurrent_and_attention_layers(store):
    def products(arch, **options):
        model = new_model(store, store.orbits[:1], training_settings({"arch": arch, "options": options}))
        return flops_a_window(model) / (2 * 3)  # a product and a sum, in one pass forth and two back

    assert products("mlp", width=10, layers=1) == 9 * 120 * 10 + 10 * 5 * 140
    assert products("rnn", units=4, layers=2) - products("rnn", units=4, layers=1) == 2 * 140 * 4 * 4 * (8 + 4)
    a_layer = products("transformer", size=8, layers=2) - products("transformer", size=8, layers=1)
    assert a_layer == 35 * 8 * (4 * 8 + 2 * 16 + 2 * 35)


@pytest.mark.parametrize("name", registry.architectures.names())
def test_every_architecture_takes_the_derived_features(store, name):
    settings = training_settings({"arch": name, "features": "derived", "steps": 1, "batch_size": 2, "device": "cpu"})
    model = new_model(store, store.orbits[:1], settings)
    fit(model, store, store.orbits[:1], [], settings)
    assert feature_set(model.card.features) == "derived" and "surroundings" in model.card.features
    assert all(weights.isfinite().all() for weights in model.parameters())
