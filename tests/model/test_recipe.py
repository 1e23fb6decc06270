"""What makes one model serve any file: its features, what training withholds, sides, and further stores."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from freddie_core import InputError, registry
from freddie_core.contracts import UNKNOWN, Windows, runs
from freddie_core.model.budget import Check, has_converged, rate_left
from freddie_core.model.feeding import Feed, Feeder
from freddie_core.model.settings import training_settings, with_features
from freddie_core.model.training import fit, new_model
from freddie_core.store import Store, write_store

SMALL = {"options": {"width": 4}, "steps": 1, "batch_size": 2, "device": "cpu"}


@pytest.fixture(scope="module")
def model(store):
    return new_model(store, store.orbits[:1], training_settings(SMALL))


@pytest.fixture
def windows(store, model):
    feeder = Feeder(model, store, store.orbits, training_settings({"edge_share": 1.0}))
    return feeder.batch(3, np.random.default_rng(0)).windows


def changed(windows, position=None, field=None, **others):
    values = windows.values.clone()
    for rows, matrix in ((slice(0, 3), position), (slice(3, 6), field)):
        if matrix is not None:
            values[:, rows] = torch.as_tensor(matrix, dtype=torch.float32) @ values[:, rows]
    return replace(windows, values=values, **others)


def assert_same_inputs(model, one, other):
    torch.testing.assert_close(model.read(one), model.read(other), atol=0.02, rtol=0)


def test_without_a_position_the_frame_does_not_matter(model, windows):
    nowhere, turn = np.full((3, 3), np.nan), np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    assert_same_inputs(model, changed(windows, nowhere), changed(windows, nowhere, turn))
    assert (model.read(windows) - model.read(changed(windows, field=turn))).abs().max() > 1


def test_a_track_and_its_mirror_image_in_the_magnetic_equator_read_alike(model, windows):
    mirrored = changed(windows, np.diag([1, 1, -1]), np.diag([-1, -1, 1]))
    mirrored.values[:, 2] += 2 * windows.planet.centre[2]
    assert_same_inputs(model, windows, mirrored)


def test_a_larger_planet_with_a_weaker_and_reversed_field_reads_alike(model, windows):
    own = windows.planet
    dipole = replace(own.dipole, moment=-own.dipole.moment / 4, offset=3 * own.dipole.offset)
    other = replace(own, radius=3 * own.radius, field_scale=own.field_scale / 4, dipole=dipole)
    assert_same_inputs(model, windows, changed(windows, 3 * np.eye(3), -np.eye(3) / 4, planet=other))


@pytest.mark.parametrize("planet", registry.planets.names())
@pytest.mark.parametrize("feature", ["place", "bearing", "location", "normals"])
def test_features_of_the_position_serve_every_body(windows, planet, feature):
    there = Windows(windows.time, windows.values, windows.step, windows.channels, registry.planets[planet])
    assert registry.features[feature].compute(there).isfinite().any()


@pytest.fixture(scope="module")
def spelled(store, tmp_path_factory):
    """Here the field's strength spells out the side, so every move of one must be a move of the other."""

    def orbit_of(orbit):
        values, labels = store.stretch(orbit).values.copy(), store.labels_of(orbit)
        sides = (labels // 2 + (labels % 2) * (np.arange(len(labels)) // 40 % 2)).astype(np.int8)
        values[:, 3:6] = (sides[:, None] + 1) / np.sqrt(3)
        return values, labels, sides

    path, orbits = tmp_path_factory.mktemp("spelled") / "store.h5", store.orbits[:3]
    write_store(path, store.contents.model_copy(update={"has_sides": True, "orbits": orbits}), map(orbit_of, orbits))
    return Store(path)


@pytest.mark.parametrize("options", [{}, {"hovering": 1.0, "grazing": 0.0}, {"grazing": 1.0}])
def test_roaming_keeps_sides_and_regions_true_to_the_field(model, spelled, options):
    feeder = Feeder(model, spelled, spelled.orbits, training_settings({"edge_share": 1.0, **options}))
    windows, regions = feeder.batch(24, np.random.default_rng(0), ["roam"])
    spelling = (windows.field.norm(dim=1) - 1).round().nan_to_num(UNKNOWN).numpy()
    assert np.array_equal(spelling, windows.sides)
    sides, regions = windows.sides[:, 4::8], regions.numpy()
    assert (np.abs(regions - 2 * sides)[regions != UNKNOWN] <= 1).all()
    if "hovering" in options:
        assert max(len(runs(one)[2]) for one in regions) > 9  # more than a whole orbit has


def test_hidden_labels_hide_the_sides(model, spelled):
    hidden = spelled.with_labels({o.start: np.where(spelled.labels_of(o) == 2, 2, UNKNOWN) for o in spelled.orbits})
    windows, _ = Feeder(model, hidden, hidden.orbits, training_settings()).batch(8, np.random.default_rng(0))
    assert set(np.unique(windows.sides)) == {UNKNOWN, 1}


def test_made_up_plasma_is_densest_in_the_sheath_and_fastest_in_the_wind(model, spelled):
    feeder = Feeder(model, spelled, spelled.orbits, training_settings({"plasma_share": 1.0}))
    windows, _ = feeder.batch(40, np.random.default_rng(0), ["plasma"])
    density, speed = (
        [np.nanmedian(windows.channel(name)[:, 0].numpy()[windows.sides == side]) for side in range(3)]
        for name in ("density", "speed")
    )
    assert density[1] > density[0] > density[2] and speed[0] > speed[1] > speed[2]


def test_a_card_says_what_its_training_held(store):
    cards = []
    for recipe in ("quick", "tuned"):
        settings = training_settings(SMALL, recipe=recipe)
        fit(model := new_model(store, store.orbits[:1], settings), store, store.orbits[:1], [], settings)
        cards.append(model.card)
        if recipe == "quick":
            with pytest.raises(InputError, match="has no position"):
                model.require_channels(["bx", "by", "bz"], "a file")
    facts = [(card.needs_position, card.coarsest_cadence, card.decoding.grazes) for card in cards]
    assert facts == [(True, 1, False), (False, 60, True)] and all(card.sides for card in cards)


def test_plasma_is_no_input_of_a_model_that_never_sees_any():
    channels = ("x", "y", "z", "bx", "by", "bz")
    quick = training_settings(recipe="quick")
    assert "moments" not in with_features(quick, channels).features
    assert "moments" in with_features(quick, (*channels, "density")).features
    assert "moments" in with_features(training_settings(), channels).features


def test_further_stores_get_their_share_and_the_card_names_their_planets(store, tmp_path):
    orbits = store.split("train")[:2]
    contents = store.contents.model_copy(update={"planet": "mars", "simulated": False, "orbits": tuple(orbits)})
    contents = contents.model_copy(update={"has_sides": False})
    write_store(tmp_path / "mars.h5", contents, ((store.stretch(o).values, store.labels_of(o)) for o in orbits))
    settings = training_settings(SMALL, {"further_data": {str(tmp_path / "mars.h5"): 0.25}, "augment": False})
    model = new_model(store, orbits, settings)
    feed, rng = Feed(model, store, orbits, settings.model_copy(update={"batch_size": 8})), np.random.default_rng(0)
    planets = [w.planet.name for _ in range(40) for w, _ in feed.batches(rng) for _ in w.time]
    assert len(planets) == 320 and planets.count("mars") == pytest.approx(80, abs=20)

    fit(model, store, orbits, [], settings)
    assert model.card.planets == ("mercury", "mars") and model.card.training["further_data"] == {"mars.h5": 0.25}
    assert model.card.seen_at("mars") == model.card.trained_on


def test_time_that_a_model_has_seen_chooses_nothing(store):
    settings = training_settings({"arch": "mlp", "steps": 2, "checks": 2, "device": "cpu"})
    model, (first, second) = new_model(store, store.orbits[:1], settings), (store.orbits[:1], store.orbits[1:2])
    assert len(fit(model, store, first, second, settings).checks) == 2
    assert not fit(model, store, second, first, settings).checks


@pytest.mark.parametrize(
    ("scores", "rate", "converged"),
    [
        ([0.5, 0.6, 0.7], 1, None),
        ([0.5, 0.6, 0.7, 0.8], 1, False),
        ([0.5, 0.8, 0.7, 0.7, 0.805], 0.3, True),
        ([0.5, 0.6, 0.5, 0.5, 0.7, 0.6, 0.6, 0.6], 0.09, False),
        ([0.1] * 7 + [0.9] + [0.8] * 5, 0.09, True),
    ],
)
def test_on_a_plateau_the_rate_falls_and_training_has_converged(scores, rate, converged):
    checks = [Check(number, number, 0, 0, 0, score, 0) for number, score in enumerate(scores, 1)]
    settings = training_settings({"rate_schedule": "plateau"})
    assert (rate_left(checks, settings), has_converged(checks, settings)) == (pytest.approx(rate), converged)


def test_muon_goes_on_from_a_checkpoint_as_if_it_had_never_stopped(store, tmp_path):
    settings = training_settings(SMALL, {"steps": 4, "checks": 2, "optimiser": "muon"}, recipe="quick")
    train, held_out, checkpoint = store.orbits[:1], store.orbits[1:2], tmp_path / "checkpoint.pt"
    whole, parted = (new_model(store, train, settings) for _ in range(2))
    fit(whole, store, train, held_out, settings)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(parted, store, train, held_out, settings, on_check=interrupt, checkpoint=checkpoint)
    assert fit(parted, store, train, held_out, settings, checkpoint=checkpoint).resumed_at == 2
    assert all(map(torch.equal, whole.parameters(), parted.parameters()))


def test_an_architecture_may_ask_for_the_derived_features(own_registry, monkeypatch):
    mlp = replace(registry.architectures["mlp"], features="derived")
    monkeypatch.setitem(registry.architectures._entries, "mlp", (mlp, "a plugin"))
    chosen = with_features(training_settings({"arch": "mlp"}), ("x", "y", "z", "bx", "by", "bz"))
    assert {"surroundings", "place"} <= set(chosen.features)
