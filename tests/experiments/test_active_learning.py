from dataclasses import replace

import numpy as np
import pytest
from freddie_core.experiments.pool import ModelPool
from scipy.special import entr

from freddie_core import FreddieError, registry
from freddie_core.data.clock import iso
from freddie_core.data.recording import Stretch
from freddie_core.data.store import Store, write_store
from freddie_core.experiments import active
from freddie_core.learning.settings import training_settings
from helpers import START, part


@pytest.mark.parametrize(
    ("schedule", "sizes"),
    [
        ("constant", [10, 20, 30, 40, 50, 60, 70, 80]),
        ("double", [1, 2, 4, 8, 16, 32, 64, 80]),
        ("quarter", [10, 20, 30, 40, 50, 62, 77, 80]),
    ],
)
def test_schedules(schedule, sizes):
    assert active.round_sizes(registry.schedules[schedule], 80) == sizes


def picks(store, acquisition, folder):
    training = training_settings({"arch": "mlp", "steps": 60, "checks": 1, "class_weights": "inverse", "device": "cpu"})
    run = active.RunSettings(acquisition=acquisition, schedule="double", max_orbits=4, training=training)
    return [entry["added"] for entry in active.rounds(store, run, folder)]


@pytest.mark.parametrize("acquisition", registry.acquisitions, ids=lambda a: a.name)
def test_scrambling_the_pools_labels_changes_no_pick_unless_it_is_declared(store, tmp_path, acquisition):
    honest = picks(store, acquisition.name, tmp_path)
    trained_on = {start for added in honest[:2] for start in added}

    def scrambled(orbit):
        hidden = orbit.split == "train" and iso(orbit.start) not in trained_on
        labels = store.labels_of(orbit)
        return store.stretch(orbit).values, np.roll(labels, orbit.start % 7 * 2_000 + 3_000) % 2 if hidden else labels

    write_store(tmp_path / "scrambled.h5", store.contents, map(scrambled, store.orbits))
    assert (
        picks(Store(tmp_path / "scrambled.h5"), acquisition.name, tmp_path) == honest
    ) != acquisition.uses_pool_labels


def test_asking_for_labels_without_declaring_it_fails(store, tmp_path, monkeypatch):
    cheat = replace(registry.acquisitions["entropy-labelled"], uses_pool_labels=False)
    monkeypatch.setitem(registry.acquisitions._entries, cheat.name, (cheat, "a test"))
    with pytest.raises(FreddieError, match="uses_pool_labels"):
        picks(store, cheat.name, tmp_path)


def test_uncertainty_is_the_mean_of_the_largest_entropy_of_windows_at_crossings(shipped):
    pool = ModelPool({START: Stretch(START, part(9_000, 14_000).values)}, shipped, np.random.default_rng(0))
    probabilities = pool.probabilities(START)
    windows = np.lib.stride_tricks.sliding_window_view
    largest = windows(entr(probabilities).sum(1), 140).max(1)
    at_crossing = windows(probabilities.argmax(1) % 2 == 1, 140).any(1)
    assert 0 < at_crossing.mean() < 1
    assert pool.uncertainty(START) == pytest.approx(largest[at_crossing].mean())
    assert pool.uncertainty(START, np.zeros(5_000, bool)) == pytest.approx(largest.mean())
    assert pool.worst()["worst_step_uncertainty"] == pytest.approx(largest.max())
