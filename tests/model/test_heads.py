import numpy as np
import pytest
import torch

from freddie_core import registry
from freddie_core.contracts import Framing
from freddie_core.evaluation.evaluating import evaluate_models
from freddie_core.model.ends import Readout
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.plugin_options import configured
from freddie_core.regions import UNKNOWN

FRAMING = Framing(window=120, future=20, hop=60)


def loss_of(head, outputs, targets, **settings):
    settings = training_settings({"arch": "mlp", "head": head, **settings})
    readout = Readout(configured(registry.heads[head], settings.plugin_options), FRAMING)
    return readout.loss(outputs, targets, torch.ones(5), settings)


@pytest.mark.parametrize("head", ["regions", "circle"])
def test_unlabelled_steps_add_nothing_to_the_loss(head):
    outputs, targets = torch.randn(2, 5, 140, requires_grad=True), torch.zeros(2, 140, dtype=torch.long)
    targets[:, 50:90] = UNKNOWN
    loss_of(head, outputs, targets, edge_weight=3).backward()
    assert torch.equal(outputs.grad.abs().sum(1) == 0, targets == UNKNOWN)


def test_focal_loss_of_an_even_guess():
    loss = loss_of("regions", torch.zeros(1, 5, 140), torch.zeros(1, 140, dtype=torch.long), focal_gamma=2)
    assert float(loss) == pytest.approx(0.8**2 * np.log(5))


def test_the_circle_puts_region_k_on_the_kth_root_of_unity():
    on_roots, regions = torch.eye(5)[None], torch.arange(5)[None]
    assert float(loss_of("circle", on_roots, regions)) == pytest.approx(0, abs=1e-6)
    chord = abs(1 - np.exp(2j * np.pi / 5))
    assert float(loss_of("circle", on_roots, regions.roll(1))) == pytest.approx(chord**2)
    assert float(loss_of("circle", 3 * on_roots, regions, norm_penalty=0.5)) == pytest.approx(4 + 0.5 * 4)
    assert torch.equal(Readout(registry.heads["circle"], FRAMING).probabilities(on_roots[None]).argmax(1), regions)


def test_a_forecasts_target_is_a_change_within_the_horizon():
    labels = torch.zeros(4, 180, dtype=torch.int8)
    labels[0, 119:], labels[1, 179:], labels[2, 150] = 1, 1, UNKNOWN
    assert Readout(registry.heads["forecast"], FRAMING, 60).targets(labels)[:, -1].tolist() == [0, 1, UNKNOWN, 0]


def test_a_forecast_learns_more_than_that_nothing_changes(store):
    settings = training_settings({"arch": "mlp", "head": "forecast", "horizon": 120, "steps": 400, "device": "cpu"})
    model = new_model(store, store.split("train"), settings)
    fit(model, store, store.split("train"), [], settings)
    windows = evaluate_models([model], store, store.split("eval"))[0][0].windows
    assert windows.change.average_precision > 2 * windows.change.share > 0
    assert windows.present.accuracy > 0.7 and windows.future is None
