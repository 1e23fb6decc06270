import numpy as np
import pytest
import torch

from freddie_core import registry
from freddie_core.contracts import Choice, Windows
from freddie_core.learning.model_file import load_model, save_model
from freddie_core.learning.settings import training_settings
from freddie_core.learning.training import new_model

THESIS_COUNTS = {"mlp": 245_180, "cnn": 1_413_372, "fcnn": 1_444_796, "rnn": 237_701, "crnn": 267_333, "cann": 246_469}


@pytest.mark.parametrize("name", THESIS_COUNTS)
def test_parameter_counts_are_the_thesis_own(store, name):
    assert new_model(store, store.orbits, training_settings({"arch": name})).parameter_count() == THESIS_COUNTS[name]


@pytest.mark.parametrize("name", registry.architectures.names())
def test_shape_gradients_and_round_trip(store, tmp_path, name):
    model = new_model(store, store.orbits[:2], training_settings({"arch": name}))
    framing, orbit = model.card.framing, store.orbits[0]
    values = store.stretch(orbit).values[: 2 * framing.window].reshape(2, framing.window, 9).copy()
    values[0, :30] = np.nan
    windows = model.windows(np.full(2, orbit.start), values)
    logits = model(windows)
    assert logits.shape == (1, 2, 5, framing.span // framing.step)
    logits.square().mean().backward()
    assert all(torch.isfinite(p.grad).all() and p.grad.any() for p in model.parameters())

    save_model(model, tmp_path / "model.safetensors")
    torch.testing.assert_close(load_model(tmp_path / "model.safetensors")(windows), model.eval()(windows))


@pytest.mark.parametrize("architecture", registry.architectures, ids=lambda a: a.name)
def test_the_default_lies_in_the_search_space_and_every_choice_builds(architecture):
    settings = training_settings({"arch": architecture.name})
    for name, values in architecture.space.items():
        default = {**settings.model_dump(), **settings.options}[name]
        if isinstance(values, Choice):
            assert default in values.values
            for value in values.values:
                architecture.build(9, architecture.framing, **{**settings.options, name: value})
        else:
            assert values.low <= default <= values.high


@pytest.mark.parametrize("step", [1, 8])
@pytest.mark.parametrize("feature", registry.features, ids=lambda f: f.name)
def test_a_feature_gives_its_declared_channels(store, feature, step):
    orbit = store.orbits[0]
    values = torch.tensor(store.stretch(orbit).values[:14_400]).view(2, -1, 9).transpose(1, 2)
    computed = feature.compute(Windows(np.full(2, orbit.start), values, step))
    assert computed.shape == (2, feature.channels, 7_200 // step)
    assert torch.isfinite(computed).all()
