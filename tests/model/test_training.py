import json

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch

from freddie_common.alterations import reoriented
from freddie_common.replays import replayed
from freddie_core import FreddieError, InputError, registry
from freddie_core.contracts import Choice, Region, Windows
from freddie_core.contracts.series import norm
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.search.space import choices_of
from freddie_core.model import training
from freddie_core.model.budget import Budget
from freddie_core.model.feeding import Sampler
from freddie_core.model.model_file import load_model, save_model
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit, new_model
from freddie_core.regions import UNKNOWN, runs
from freddie_core.store import Store, write_store
from helpers import write

THESIS, ORBIT_SCALE = (registry.architectures[name].framing for name in ("mlp", "unet"))


def trained(store, on_check=None, **given):
    settings = training_settings({"arch": "mlp", "device": "cpu", **given})
    model = new_model(store, store.split("train"), settings)
    return model, fit(model, store, store.split("train"), store.split("eval"), settings, on_check=on_check)


def same_weights(a, b):
    first, second = a.state_dict(), b.state_dict()
    return first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize("arch", ["mlp", "unet"])
def test_the_same_seed_and_steps_give_the_same_weights(store, arch):
    first, again, other = (trained(store, arch=arch, steps=3, batch_size=2, checks=1, seed=s)[0] for s in (1, 1, 2))
    assert same_weights(first, again) and not same_weights(first, other)


def test_the_default_model_learns(store):
    model, _ = trained(store, arch="unet", steps=70, batch_size=6, checks=1)
    assert quick_scores(model, store, store.split("eval,test"))["macro_f1"] > 0.7


def test_normalisation_comes_from_training_orbits_alone(store, tmp_path):
    data = ((store.stretch(o).values * (1 if o.split == "train" else 3), store.labels_of(o)) for o in store.orbits)
    write_store(tmp_path / "scaled.h5", store.contents, data)
    inputs, others = (trained(s, steps=1)[0].inputs for s in (store, Store(tmp_path / "scaled.h5")))
    assert same_weights(inputs, others)
    values = np.concatenate([store.stretch(orbit).values for orbit in store.split("train")])
    np.testing.assert_allclose(inputs.deviation[:, 0], values.std(0), rtol=0.2)


def test_early_stopping_keeps_the_best_weights(store, monkeypatch):
    scores = iter([0.5, 0.8, 0.7, 0.6, 0.5, 0.8])
    monkeypatch.setattr(training, "macro_f1", lambda _: next(scores))
    constant = {"rate_schedule": "constant", "patience": 2}
    model, outcome = trained(store, steps=50, checks=10, **constant)
    assert (outcome.best_step, outcome.steps) == (10, 20) and outcome.converged
    assert same_weights(model, trained(store, steps=10, checks=2, **constant)[0])


def test_a_budget_in_minutes_ends_the_run_and_lifts_the_default_steps(store, monkeypatch):
    assert training_settings({"minutes": 2}).steps is None
    clock = iter(range(10_000))
    monkeypatch.setattr(Budget, "seconds", lambda self: next(clock))
    assert 5 < trained(store, minutes=1)[1].steps < 60


def test_divergence_is_an_error(store):
    with pytest.raises(FreddieError, match="diverged"):
        trained(store, steps=20, learning_rate=1e30, gradient_limit=1e38)


def test_the_thesis_recipe():
    settings = training_settings({"arch": "crnn"}, recipe="thesis")
    assert (settings.learning_rate, settings.betas, settings.batch_size, settings.seed) == (
        1e-5,
        (0.9, 0.99),
        1_024,
        42,
    )
    assert (settings.class_weights, settings.patience, settings.steps, settings.monitor) == ("inverse", 3, None, "loss")


def test_thesis_windows_stay_inside_their_orbit_and_follow_the_class_shares(store):
    sampler = Sampler(store, store.split("train"), THESIS)
    draw = sampler.draw(20_000, np.random.default_rng(0))
    labels = draw.labels(draw.rows())
    assert (labels != UNKNOWN).all()
    shares = np.bincount(labels[:, 70]) / len(labels)
    np.testing.assert_allclose(shares, sampler.class_ticks / sampler.class_ticks.sum(), atol=0.01)


@pytest.mark.parametrize("under", [False, True])
def test_full_balance_draws_the_classes_equally(store, under):
    sampler = Sampler(store, store.split("train"), THESIS, 0.0, 1.0, under)
    draw = sampler.draw(20_000, np.random.default_rng(0))
    labels = draw.labels(draw.rows())
    np.testing.assert_allclose(np.bincount(labels[:, 70]) / len(labels), 0.2, atol=0.03)


def test_every_training_choice_changes_the_weights(store):
    base = {"steps": 4, "checks": 1, "options": {"width": 8}, "batch_size": 16}
    settings, (usual, _) = training_settings({"arch": "mlp"}), trained(store, **base)
    for name, values in choices_of(settings, ()).items():
        if name == "decoder" or name in settings.options:
            continue
        for value in set(values.values if isinstance(values, Choice) else [values.high]) - {
            getattr(settings, name) or "own"
        }:
            assert not same_weights(usual, trained(store, **base, **{name: value})[0]), (name, value)


def test_augmented_labels_still_describe_the_field(store, tmp_path):
    """Here the field's strength spells out the label, so every move of one must be a move of the other."""

    def spelled(orbit):
        values, labels = store.stretch(orbit).values.copy(), store.labels_of(orbit)
        values[:, 3:6] = (labels[:, None] + 1) / np.sqrt(3)
        return values, labels

    write_store(tmp_path / "spelled.h5", store.contents, map(spelled, store.orbits))
    spelling = Store(tmp_path / "spelled.h5")
    sampler, rng = Sampler(spelling, spelling.orbits, ORBIT_SCALE, edge_share=1), np.random.default_rng(0)
    replay = replayed(sampler.draw(64, rng), rng)
    values, labels = spelling.values.take(replay.field_rows, axis=0, mode="clip"), replay.labels
    values[replay.missing] = np.nan
    lengthened = 0
    for window, own in zip(values, labels, strict=True):
        known = own != UNKNOWN
        assert np.array_equal(known, ~np.isnan(window).any(1))
        source = np.rint(norm(window[known, 3:6]) - 1)
        assert (own[known][source != own[known]] % 2 == 1).all()  # only a crossing may take in its neighbours
        lengthened += (source != own[known]).any()
        assert len(runs(own[known])[2]) <= 9
    assert lengthened > 10


def _rewritten(path, **changes):
    with safetensors.safe_open(path, "pt") as file:
        header = {**json.loads(file.metadata()["freddie"]), **changes}
    safetensors.torch.save_file(safetensors.torch.load(path.read_bytes()), path, {"freddie": json.dumps(header)})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: _rewritten(path, version="9"), "format 9 is newer"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x55"), "checksum"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: torch.save({}, path), "not a freddie model"),
        (lambda path: write(path, ""), "not a freddie model"),
        (lambda path: path.unlink(), "no such model file; the shipped models are: .*general"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(store, tmp_path, damage, cause):
    save_model(
        new_model(store, store.orbits[:1], training_settings({"arch": "mlp"})), path := tmp_path / "m.safetensors"
    )
    damage(path)
    with pytest.raises(InputError, match=f"m.safetensors.*{cause}"):
        load_model(path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_a_gpu_scores_the_same_on_the_cpu(store):
    model, _ = trained(store, arch="unet", steps=50, device="cuda")
    on_gpu = quick_scores(model, store, store.split("eval"))["macro_f1"]
    assert quick_scores(model.cpu(), store, store.split("eval"))["macro_f1"] == pytest.approx(on_gpu, abs=0.01)


def test_reorienting_keeps_strengths_in_ratio_and_turns_only_the_outer_field(store):
    labels = np.tile(np.repeat([Region.IMF, Region.MSh, Region.MSp], 512), (30, 1))
    values = torch.tensor([1e3, 0, 0, 0, 0, 1e3])[:, None].repeat(30, 1, labels.shape[1])
    given = Windows(np.full(30, store.orbits[0].start), values, planet=store.planet)
    field = reoriented(given, labels, np.random.default_rng(0))[0].field
    strength = field.norm(dim=1)
    torch.testing.assert_close(strength, strength[:, :1].expand_as(strength), rtol=5e-3, atol=0)
    turned = (field[:, 2] / strength).clamp(max=1).acos() > 0.01
    assert turned[:, 0].sum() == 10 and not turned[:, -512:].any()


def test_a_model_of_the_simulator_that_trains_on_real_orbits_has_seen_only_those(store, monkeypatch):
    model, real = load_model("simulator"), Store(store.path)
    monkeypatch.setattr(real, "contents", real.contents.model_copy(update={"simulated": False}))
    assert model.card.trained_on
    (orbit,) = train = real.split("train")[:1]
    fit(model, real, train, [], training_settings({"steps": 1, "batch_size": 2}))
    assert model.card.trained_on == ((orbit.start, orbit.stop),)
