from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import freddie_core
from freddie_core.catalogue import Crossing
from freddie_core.clock import iso
from freddie_core.evaluation.evaluating import Curves, WindowScorer
from freddie_core.evaluation.result import ConfusionMatrices
from freddie_core.experiments.mlflow_store import guarded_mlflow, tracking_uri
from freddie_core.model.model_file import save_model
from freddie_core.model.settings import training_settings
from freddie_core.model.stitching import WindowPredictions
from freddie_core.model.training import new_model
from freddie_core.regions import UNKNOWN, USUAL_ORBIT, Region, region_name, runs
from freddie_core.scores import confusion, interval_of_gap, pair, permutation_p, pooled, score_orbit, second_scores
from helpers import write

RNG = np.random.default_rng(0)
TRUE = RNG.integers(5, size=3_000)
PREDICTED = np.where(RNG.random(3_000) < 0.6, TRUE, RNG.integers(5, size=3_000))


def shock(start, stop):
    return Crossing(start, stop, Region.SK, True)


def test_second_scores_and_matrices_agree_with_scikit_learn():
    counts = confusion(TRUE, PREDICTED)
    scores = second_scores(counts)
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(TRUE, PREDICTED, average="macro"))
    assert scores.MP_precision == pytest.approx(metrics.precision_score(TRUE, PREDICTED, average=None)[3])
    assert scores.SK_recall == pytest.approx(metrics.recall_score(TRUE, PREDICTED, average=None)[1])
    for ours, theirs in (("overall", "all"), ("precision", "pred"), ("recall", "true")):
        expected = metrics.confusion_matrix(TRUE, PREDICTED, normalize=theirs)
        np.testing.assert_allclose(getattr(ConfusionMatrices.of(counts), ours), expected)


def test_average_precision_agrees_with_scikit_learn():
    probabilities = (np.eye(5)[PREDICTED] + RNG.random((3_000, 5))) / 2
    curves = Curves()
    curves.add(TRUE, probabilities)
    expected = metrics.average_precision_score(TRUE == 1, probabilities[:, 1])
    assert curves.points()["SK"].average_precision == pytest.approx(expected, abs=0.005)


def test_an_unpredicted_second_is_wrong_and_an_unlabelled_one_does_not_count():
    scores = second_scores(confusion(np.array([1, 1, 1, 1, UNKNOWN]), np.array([1, 1, 1, UNKNOWN, 1])))
    assert (scores.accuracy, scores.SK_recall, scores.SK_precision) == (0.75, 0.75, 1)


def test_pairs_are_one_to_one_largest_overlap_first_and_within_a_minute():
    true = [shock(0, 100), shock(1_000, 1_100), shock(2_000, 2_100)]
    predicted = [
        shock(0, 20),
        shock(30, 100),
        shock(1_160, 1_200),
        shock(2_161, 2_200),
        Crossing(2_000, 2_100, Region.MP, True),
    ]
    pairing = pair(true, predicted)
    assert pairing.pairs == [(true[0], predicted[1]), (true[1], predicted[2])]
    assert (pairing.missed, len(pairing.false)) == ([true[2]], 3)


def test_event_scores_of_a_shifted_and_a_torn_orbit():
    true = np.repeat(USUAL_ORBIT, 300)
    torn = true.copy()
    torn[400:450] = 0
    scores = pooled([score_orbit(0, true, np.roll(true, 7)), score_orbit(9_000, true, torn)])
    assert (scores.SK_event_precision, scores.SK_event_recall, scores.ordered) == (0.8, 1, 0.5)
    assert (scores.SK_edge_error, scores.MP_edge_error) == (7, 3.5)


def test_window_scores_part_past_from_future(store):
    labels, firsts = np.repeat([0, 1], 120), np.array([0, 110])  # the second window's future leaves the orbit
    scores = WindowScorer(new_model(store, store.orbits[:1], training_settings({"arch": "mlp"})), None)
    scores.add(labels, WindowPredictions(firsts, np.tile(np.eye(5, 1), (2, 1, 140)), None))
    assert [getattr(scores.scores(), part).accuracy for part in ("past", "future", "all")] == [1, 0, 120 / 140]


def test_a_small_steady_lead_is_told_from_chance_because_orbits_are_paired():
    def orbits(lead, seed):
        rng, true = np.random.default_rng(seed), TRUE[:2_000]
        right = np.linspace(0.3, 0.9, 12) + lead
        return np.array([confusion(true, np.where(rng.random(2_000) < share, true, (true + 1) % 5)) for share in right])

    low, high = interval_of_gap(orbits(0.04, 1), orbits(0, 2))
    assert 0.02 < low < 0.04 < high < 0.06
    assert permutation_p(orbits(0.04, 1), orbits(0, 2)) < 0.01 < 0.2 < permutation_p(orbits(0, 1), orbits(0, 2))


def regions_file(path, store, shift=0):
    lines = ["start,stop,region"]
    for orbit in store.orbits:
        rows = zip(*runs(np.roll(store.labels_of(orbit), shift)), strict=True)
        lines += [f"{iso(orbit.start + a)},{iso(orbit.start + b)},{region_name(region)}" for a, b, region in rows]
    return write(path, "\n".join(lines))


def test_several_are_scored_side_by_side_and_recorded(freddie, store, tmp_path):
    exact, late = regions_file(tmp_path / "exact.csv", store), regions_file(tmp_path / "late.csv", store, 40)
    given = ("--regions", exact, "--regions", late, "--split", "all")
    result = freddie("evaluate", "--data", store.path, *given, "--json").json
    assert (result["macro_f1"], result["ordered"], result["MP_edge_error"], result["orbits"]) == (1, 1, 0, 14)
    assert result["simulated"] and all(Path(path).read_bytes().startswith(b"\x89PNG") for path in result["plots"])
    (_, second), (gap,) = result["models"], result["differences"]
    assert (second["model"], second["MP_edge_error"]) == ("late.csv", 40)
    assert gap["difference"] == pytest.approx(1 - second["macro_f1"]) and gap["better"] == "exact.csv"
    assert 0 < gap["interval"][0] < gap["difference"] < gap["interval"][1]
    with guarded_mlflow() as mlflow:
        client = mlflow.MlflowClient(tracking_uri())
        logged = client.search_runs([client.get_experiment_by_name("freddie-evaluate").experiment_id])
    (late_run,) = [run for run in logged if "late.csv" in run.info.run_name]
    assert late_run.data.metrics["macro_f1"] == pytest.approx(second["macro_f1"])


def test_orbits_that_a_model_was_trained_on_count_for_no_model(freddie, store, tmp_path):
    seen, paths = store.split("eval")[:2], [tmp_path / "seen.safetensors", tmp_path / "fresh.safetensors"]
    for path, orbits in zip(paths, (seen, []), strict=True):
        model = new_model(store, store.orbits[:1], training_settings({"arch": "mlp"}))
        model.add_training_time([(orbit.start, orbit.stop) for orbit in orbits])
        model.amend(simulated=True)
        save_model(model, path)
    result = freddie(
        "evaluate", "--data", store.path, "--model", paths[0], "--model", paths[1], "--split", "eval", "--json"
    ).json
    assert freddie_core.evaluate(data=store.path, model=str(paths[0])).models.height == 1
    (unseen,) = [row for row in result["by_orbit"] if not row["trained_on"]]
    assert result["macro_f1"] == result["unseen_macro_f1"] == unseen["macro_f1"] != result["seen_macro_f1"]
    assert (result["orbits_left_out"], result["seconds"]) == (2, store.split("eval")[2].ticks)
    assert [(row["model"], row["orbits_trained_on"]) for row in result["models"]] == [
        (str(paths[0]), 2),
        (str(paths[1]), 0),
    ]
