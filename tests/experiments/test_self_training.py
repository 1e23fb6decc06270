"""A start on the simulator, and a teacher's labels for a student."""

import numpy as np
import pytest

import freddie_core as fc
from freddie_core.contracts import Region
from freddie_core.experiments import self_training
from freddie_core.experiments.self_training import lessons_by, pretrained_or_new
from freddie_core.model.model_file import load_model
from freddie_core.model.settings import training_settings
from freddie_core.model.training import fit
from freddie_core.regions import UNKNOWN
from freddie_core.scores import crossing_count
from freddie_core.store import Store, write_store
from helpers import SHORT_PERIOD, first_orbits_regions, write


@pytest.fixture(scope="module")
def simulator():
    return load_model("simulator")


def test_self_training_starts_from_the_simulator_where_the_shape_fits(store, simulator):
    def start(**given):
        return pretrained_or_new(store, store.orbits[:1], training_settings(given))

    assert start().version == simulator.version and not (start().card.simulated or start().card.trained_on)
    assert start(options={"width": 4}).version == start(arch="mlp").version == "unsaved"


def as_real(store, path, orbits):
    contents = store.contents.model_copy(update={"simulated": False, "orbits": orbits})
    write_store(path, contents, ((store.stretch(o).values, store.labels_of(o)) for o in orbits))
    return Store(path)


def test_real_orbits_that_tuned_the_simulators_model_are_known_in_any_store(store, tmp_path):
    one, two = (as_real(store, tmp_path / f"{count}.h5", store.orbits[:count]) for count in (1, 2))
    model = pretrained_or_new(one, one.orbits, training_settings())
    fit(model, one, one.orbits, [], training_settings({"steps": 1, "batch_size": 2}))
    assert model.unseen(two, two.orbits) == [two.orbits[1]]


def test_a_student_gets_the_given_labels_and_the_teachers_for_the_rest(store, simulator):
    partly, *others = store.orbits[:4]
    given = np.where(np.arange(partly.stop - partly.start) < 2_000, np.int8(Region.MSp), np.int8(UNKNOWN))
    known, settings = store.with_labels({partly.start: given}), training_settings({"steps": 8})
    taught, orbits, _ = lessons_by(simulator, known, [partly], others, settings)
    assert set(orbits) == {partly, *others} and (taught.labels_of(partly)[:2_000] == Region.MSp).all()
    for orbit in others:
        labels, own = taught.labels_of(orbit), simulator.annotate(store.stretch(orbit)).decode().regions
        assert (labels == own).mean() > 0.98 and (labels != store.labels_of(orbit)).any()
        assert (labels == Region.SK).sum() >= (own == Region.SK).sum()
    assert lessons_by(simulator, store, others, others, settings) is None


def test_a_student_is_augmented_even_where_its_teacher_was_not(store, simulator):
    settings = training_settings({"steps": 2, "augment": False})
    assert lessons_by(simulator, store, store.orbits[:1], store.orbits[:2], settings).settings.augment


def test_a_guess_is_trusted_by_its_own_track_not_by_what_is_commonest(store, tmp_path):
    """Three orbits have all four crossings, one has data in the solar wind alone, and one never gets inside."""
    orbits, data = store.orbits[:5], []
    for orbit, deepest in zip(orbits, (4, 4, 4, Region.IMF, Region.MSh), strict=True):
        labels = store.labels_of(orbit)
        beyond = np.flatnonzero(labels > deepest)
        values = store.stretch(orbit).values.copy()
        if len(beyond):
            values[max(beyond[0] - 500, 0) if deepest else 300 : beyond[-1] + 500 if deepest else None] = np.nan
        data.append((values, np.where(np.isnan(values[:, 0]), np.int8(UNKNOWN), labels)))
    write_store(tmp_path / "mixed.h5", store.contents.model_copy(update={"orbits": orbits}), data)
    mixed = Store(tmp_path / "mixed.h5")
    guesses = {orbit: mixed.labels_of(orbit).copy() for orbit in mixed.orbits}
    assert [crossing_count(labels) for labels in guesses.values()] == [4, 4, 4, 0, 2]
    guesses[mixed.orbits[0]][100:200] = Region.SK
    assert self_training._trusted(guesses, mixed) == list(mixed.orbits[1:])


def test_train_learns_from_the_unlabelled_orbits_of_a_partly_labelled_store(orbit_files, tmp_path):
    known = first_orbits_regions(orbit_files[1], tmp_path / "known.csv")
    prepared = fc.prepare(orbit_files[0], labels=known, faults="mask")
    config = write(tmp_path / "small.toml", "batch_size = 2\nchecks = 1")

    def seconds_seen(**given):
        card = load_model(fc.train(data=prepared, steps=6, config=config, **given)).card
        return sum(stop - start for start, stop in card.trained_on)

    assert seconds_seen() == SHORT_PERIOD and seconds_seen(self_training=True) >= 3 * SHORT_PERIOD


def test_a_simulated_model_that_is_adapted_to_real_orbits_has_seen_those_and_no_others(store, tmp_path):
    real = as_real(store, tmp_path / "real.h5", store.orbits)
    parent = fc.train(data=store.path, arch="mlp", steps=1)
    adapted = fc.train(data=real.path, from_=parent, steps=30)
    assert adapted.adaptation.changed and load_model(parent).unseen(real, real.orbits) == list(real.orbits)
    assert load_model(adapted).unseen(real, real.orbits) == [one for one in real.orbits if one.split != "train"]
