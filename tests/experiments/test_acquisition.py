"""What may be asked, and whether each acquisition function ranks as it claims."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import entr

from freddie_core import FreddieError, InputError, registry, testing
from freddie_core.contracts import EMBEDDING_STRIDE, Acquisition, Region
from freddie_core.experiments.active.choosing import acquisition_named, chosen, make_offer, rank, registered_name
from freddie_core.experiments.active.parts import Part, around_mean_boundaries, around_proposals
from freddie_core.experiments.active.pool import ModelPool, pool_of
from freddie_core.model.model_file import load_model
from freddie_core.recording import Stretch
from freddie_core.regions import BOUNDARIES
from helpers import START, part, recording_of


@pytest.fixture(scope="module")
def simulator():
    return load_model("simulator")


def offer_of(store, model, acquisition="random", labelled=(), orbits=4):
    acquisition = acquisition_named(acquisition) if isinstance(acquisition, str) else acquisition
    rng = np.random.default_rng(0)
    return make_offer(store, "crossing", store.orbits[:orbits], labelled, model, acquisition, rng, 4)


@pytest.mark.parametrize("name", registry.acquisitions.names())
def test_acquisition_contract(name):
    testing.check_acquisition(name)


class MadeUp:
    """A pool from the probabilities and the embedding, and any label, that hold all along each orbit."""

    def __init__(self, unlabelled, labelled=()):
        self._rows = dict(enumerate([*unlabelled, *labelled]))
        self.orbits, self.labelled = range(len(unlabelled)), range(len(unlabelled), len(self._rows))
        self.rng = np.random.default_rng(0)

    def probabilities(self, orbit):
        return np.tile(np.r_[self._rows[orbit][0], np.zeros(5)][:5], (4 * EMBEDDING_STRIDE, 1))

    def embeddings(self, orbit):
        return np.tile(np.array(self._rows[orbit][1], float), (4, 1))

    def labels(self, orbit):
        return np.full(4 * EMBEDDING_STRIDE, self._rows[orbit][2])

    def at_crossings(self, orbit, values):
        return values.mean()


def order(name, *orbits):
    return chosen(registry.acquisitions[name], pool := MadeUp(*orbits), len(pool.orbits))


def test_margin_wants_the_smallest_lead_and_least_confidence_the_least_likely_best():
    orbits = [([0.4, 0.2, 0.2, 0.2], [1]), ([0.9, 0.1], [1]), ([0.5, 0.49, 0.01], [1])]
    assert order("margin", orbits) == [2, 0, 1] and order("least-confidence", orbits) == [0, 2, 1]


def test_gradient_is_the_expected_length_of_the_last_layers_gradient():
    orbits = [([0.99, 0.01], [3, 4]), ([0.6, 0.3, 0.1], [0.3, 0.4]), ([0.6, 0.3, 0.1], [3, 4])]
    pool, expected = MadeUp(orbits), []
    for orbit in pool.orbits:
        chances, inputs = pool.probabilities(orbit)[0], np.r_[pool.embeddings(orbit)[0], 1]
        expected.append(4 * chances @ [np.linalg.norm(np.outer(chances - truth, inputs)) for truth in np.eye(5)])
    assert registry.acquisitions["gradient"].score(pool) == pytest.approx(expected)
    assert order("gradient", orbits) == [2, 1, 0]


def test_committee_wants_what_the_labels_leave_in_dispute():
    """The model is equally sure of all. Labels agree on the first and the last kind of orbit, and not on the middle."""
    kinds, sure = np.eye(3), [1.0]
    labelled = [(sure, kinds[kind], label) for kind, label in [(0, 0), (0, 0), (1, 0), (1, 2), (2, 4), (2, 4)] * 4]
    pool = MadeUp([(sure, kind) for kind in kinds], labelled)
    agreed, disputed, also_agreed = registry.acquisitions["committee"].score(pool)
    assert disputed > 1 and agreed == also_agreed == 0


def test_loss_prediction_wants_what_is_like_the_models_errors_however_sure_it_is():
    erred, right = [1, 0], [0, 1]
    labelled = [
        (chances, look, label) for chances in ([0.95, 0.05], [0.7, 0.3]) for look, label in ((erred, 2), (right, 0))
    ]
    assert order("loss-prediction", [([0.7, 0.3], right), ([0.95, 0.05], erred)], labelled) == [1, 0]


def test_seasons_spreads_the_first_orbits_more_evenly_than_chance(store):
    def widest_gap(name, seed):
        acquisition = registry.acquisitions[name]
        pool = pool_of(store, [], [*map(Part.whole, store.orbits)], None, acquisition, np.random.default_rng(seed))
        seasons = np.sort([pool.season(orbit) for orbit in chosen(acquisition, pool, 5)])
        return np.diff(seasons, append=seasons[0] + 360).max()

    assert sum(widest_gap("seasons", seed) - widest_gap("random", seed) for seed in range(10)) < -100


def test_density_weighting_passes_over_an_outlier(monkeypatch):
    class Outlying:
        orbits = range(6)

        def summary(self, orbit):
            return np.array([orbit + 100 * (orbit == 5)])

    plain = Acquisition(name="latest", summary="", score=lambda pool: list(pool.orbits))
    monkeypatch.setitem(registry.acquisitions._entries, plain.name, (plain, "a test"))
    assert chosen(plain, Outlying(), 1) == [5] and chosen(acquisition_named("latest+density"), Outlying(), 6)[-1] == 5


def test_uncertainty_is_the_mean_of_the_largest_entropy_of_windows_at_crossings(shipped):
    stretches = {START: Stretch(START, part(9_000, 14_000).values)}
    pool = ModelPool(stretches, {}, shipped, shipped.planet, np.random.default_rng(0))
    probabilities = pool.probabilities(START)
    windows = np.lib.stride_tricks.sliding_window_view
    largest = windows(entr(probabilities).sum(1), 140).max(1)
    at_crossing = windows(probabilities.argmax(1) % 2 == 1, 140).any(1)
    assert 0 < at_crossing.mean() < 1
    assert pool.uncertainty(START) == pytest.approx(largest[at_crossing].mean())
    assert pool.uncertainty(START, np.zeros(5_000, bool)) == pytest.approx(largest.mean())
    assert pool.worst().worst_step_uncertainty == pytest.approx(largest.max())


class Clustered:
    """Ten points near each of three corners; the first of the last corner is labelled."""

    orbits, labelled = range(29), (29,)

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def summary(self, orbit):
        return np.eye(3)[orbit // 10] * 100 + (orbit % 10 - 4) / 10

    def embeddings(self, orbit):
        return self.summary(orbit)[None]

    def probabilities(self, orbit):
        return np.array([[0.6, 0.4, 0, 0, 0]])


def test_batches_spread_over_clusters():
    assert {orbit // 10 for orbit in chosen(registry.acquisitions["badge"], Clustered(0), 3)} == {0, 1, 2}
    assert sorted(orbit // 10 for orbit in chosen(registry.acquisitions["typical"], Clustered(0), 2)) == [0, 1]


def test_a_stochastic_batch_draws_by_rank(monkeypatch):
    plain = Acquisition(name="earliest", summary="", score=lambda pool: [-orbit for orbit in pool.orbits])
    monkeypatch.setitem(registry.acquisitions._entries, plain.name, (plain, "a test"))
    drawn = acquisition_named("earliest+stochastic")
    firsts = np.bincount([chosen(drawn, Clustered(seed), 1)[0] for seed in range(1_000)]) / 1_000
    assert firsts[:3] == pytest.approx(np.array([1, 1 / 2, 1 / 3]) / (1 / np.arange(1, 30)).sum(), abs=0.04)
    assert registered_name("earliest+density+stochastic") == "earliest"
    with pytest.raises(InputError, match="whole batch"):
        acquisition_named("badge+density")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"uses_pool_labels": False}, "uses_pool_labels"),
        ({"score": lambda pool: [1.0]}, r"'entropy-labelled' of freddie .* gave the shape \[1\]"),
        ({"score": lambda pool: [np.nan] * 3}, "gave NaN"),
        ({"score": lambda pool: 1 / 0}, "failed: ZeroDivisionError"),
    ],
)
def test_a_function_that_breaks_its_contract_is_named(store, change, cause):
    broken = replace(registry.acquisitions["entropy-labelled"], **change)
    with pytest.raises(FreddieError, match=cause):
        chosen(
            broken, pool_of(store, [], [*map(Part.whole, store.orbits[:3])], None, broken, np.random.default_rng(0)), 1
        )


def test_candidates_never_overlap_each_other_or_what_was_asked(store, simulator):
    asked = offer_of(store, None).take(6)
    offered = [part for kind in offer_of(store, simulator, labelled=asked).kinds for part in kind]
    spans = np.array(sorted(part[:2] for part in (*asked, *offered)))
    assert len(offered) >= 8 and (spans[1:, 0] >= spans[:-1, 1]).all()


@pytest.mark.parametrize("name", ["entropy", "badge"])
def test_a_batch_has_each_boundary_and_direction_alike(store, simulator, name):
    def kind(part):
        labels = part.labels(store)
        return int(labels[np.isin(labels, BOUNDARIES)][0]), labels[-1] > labels[0]

    assert list(Counter(map(kind, offer_of(store, simulator, name).take(8))).values()) == [2] * 4


def test_what_the_model_may_have_missed_is_a_candidate_too(store):
    orbit = store.stretch(store.orbits[0])
    probabilities = np.tile(np.eye(5)[Region.IMF], (len(orbit.values), 1))
    probabilities[500:600] = [0.6, 0.4, 0, 0, 0]
    blind = SimpleNamespace(stretch=orbit, probabilities=probabilities, regions=np.zeros(len(orbit.values), np.int8))
    suspected, *expected = around_proposals(blind, store.planet, [])
    assert suspected.expected[:3] == (orbit.start + 500, orbit.start + 600, Region.SK)
    assert [c.expected for c in expected] == [c.expected for c in around_mean_boundaries(orbit, store.planet, [])]
    assert [c.expected.kind for c in expected] == sorted({c.expected.kind for c in expected}) and len(expected) == 4


def test_a_track_that_meets_no_mean_boundary_is_asked_where_it_comes_nearest(store):
    orbit = store.stretch(store.orbits[0])
    early = orbit.between(orbit.start, around_mean_boundaries(orbit, store.planet, [])[0].expected.start - 500)
    (nearest,) = around_mean_boundaries(early, store.planet, [])
    assert nearest.stop == early.stop and nearest.expected.boundary == Region.SK


def test_a_stretch_shows_a_function_its_part_of_the_orbit(store, simulator):
    (labelled,) = offer_of(store, None, orbits=1).take(1)
    offer = offer_of(store, simulator, labelled=[labelled], orbits=1)
    whole = simulator.annotate(store.stretch(labelled.orbit)).probabilities
    for one in (labelled, offer.kinds[-1][0]):
        np.testing.assert_allclose(offer.pool.probabilities(one.start), whole[one.rows], atol=1e-4)
        assert len(offer.pool.embeddings(one.start)) == len(offer.pool.measurements(one.start)[::16])
    assert len(offer.pool.edge_widths(one.start)) == 2


@pytest.mark.parametrize("select", [lambda pool, count: pool.orbits[:1] * count, lambda pool, count: range(count)])
def test_a_selection_must_be_of_the_pool_and_as_large_as_asked(store, select):
    with pytest.raises(FreddieError, match="not 2 different ones"):
        offer_of(store, None, Acquisition(name="odd", summary="", select=select)).take(8)


def test_stretches_of_a_recording_are_ranked_without_a_store(simulator):
    calm, crossed = (START + 4_000, START + 6_000), (START + 8_000, START + 13_000)
    recording, rng = recording_of(part(0, 20_000)), np.random.default_rng(0)
    assert rank("edge-width", simulator, recording, [calm, crossed], [], rng) == [1, 0]
