"""Which trials a search runs, and what its leaderboard says of them."""

from unittest.mock import Mock, patch

import numpy as np
import polars as pl
import pytest

import freddie_core as fc
from freddie_core.contracts.progress import silent
from freddie_core.experiments import fitting
from freddie_core.experiments.fitting import FinalScores, FittingEvent
from freddie_core.experiments.search.leaderboard import gaps_between, interval_of_mean
from freddie_core.experiments.search.plan import Search, plan_search
from freddie_core.experiments.search.space import Proposals
from freddie_core.experiments.trials import Ending
from freddie_core.model.settings import feature_set
from freddie_core.run import Request, Run
from freddie_core.scores import macro_f1, permutation_p
from helpers import recorded_runs, write


def search_of(seconds=0, **settings):
    run = Run.new(Request(command="search"))
    run.seconds = seconds
    return Search(run, Mock(), silent, plan_search({"architectures": ("mlp", "fcnn"), **settings}), slots=2)


def run_next(search, steps, score=0.5, **values):
    with patch.object(Proposals, "next", return_value=values):
        trial = search.next_trial()
    final = FinalScores(scores={"macro_f1": score}, confusions={}, resumed_at=0, seconds_an_orbit=1, converged=True)
    search.on_event(trial, FittingEvent(steps=steps, seconds=1, parameters=1, time=1, final=final))
    search.on_end(trial, Ending(state="finished"))
    return trial.job.training.model_dump()


def test_by_default_every_architecture_gets_the_same_inputs_and_work():
    search = search_of(architectures=("unet", "mlp", "crnn"))
    trainings = [run_next(search, 10) for _ in range(6)]
    assert {(feature_set(one["features"]), one["flops"], one["minutes"]) for one in trainings} == {
        ("derived", 1e12, None)
    }
    assert run_next(search_of(architectures=("crnn",)), 10)["features"] is None
    assert run_next(search_of(training={"features": "own"}), 10)["features"] is None


def test_the_thesis_recipe_trains_each_once_as_the_thesis_did():
    search = search_of(recipe="thesis")
    for _ in range(2):
        one = run_next(search, 10)
        assert (one["learning_rate"], one["batch_size"], one["checks"]) == (1e-5, 1_024, "epoch")
        assert one["steps"] is one["flops"] is one["features"] is None
    assert search.next_trial() is None


@pytest.mark.parametrize(("steps", "converged"), [(40, False), (40_000, True)])
def test_a_short_training_that_flattens_has_not_converged(steps, converged):
    run_next(search := search_of(steps=steps), steps)
    search.trials["mlp-1"].rung_scores = dict.fromkeys((1, 2, 3, 4), 0.5)
    assert search.has_converged(search.trials["mlp-1"]) == converged


def test_defaults_share_the_time_equally_and_set_their_own_architectures_steps():
    search = search_of(minutes=5)
    fast, slow = run_next(search, 9_000), run_next(search, 40)
    assert fast["minutes"] == slow["minutes"] < 5 and fast["steps"] is None
    assert run_next(search, 9_000)["steps"] == 9_000
    later = run_next(search, 40, width=32, learning_rate=0.002)
    assert (later["steps"], later["minutes"], later["options"]["width"], later["learning_rate"]) == (
        40,
        None,
        32,
        0.002,
    )


def test_when_time_is_up_every_architecture_still_gets_its_default():
    search = search_of(seconds=1e6, minutes=1)
    assert [run_next(search, 10)["arch"] for _ in range(2)] == ["mlp", "fcnn"]
    assert search.next_trial() is None


def test_the_best_trial_is_what_is_repeated():
    search = search_of(steps=10, seeds=2)
    for score, width in ((0.5, None), (0.5, None), (0.6, 64), (0.4, 32)):
        run_next(search, 10, score, width=width)
    mlp, fcnn = run_next(search, 10), run_next(search, 10)
    assert (mlp["seed"], mlp["options"]["width"]) == (1, 64) and fcnn["options"]["width"] != 32


def test_what_the_user_fixes_is_not_searched():
    assert list(search_of(training={"learning_rate": 0.1, "options": {"width": 8}}).settings.space("mlp")) == ["layers"]


def orbits_with(errors):
    """Confusion counts of orbits in which each class has that many of 100 seconds wrong."""
    wrong = np.array(errors)[:, None, None]
    return (100 - wrong) * np.eye(5, 6) + wrong * np.roll(np.eye(5, 6), 1, axis=0)


def test_the_permutation_test_is_exact_for_few_orbits():
    better, worse = orbits_with([10, 20, 30, 40, 50]), orbits_with([11, 21, 31, 41, 51])
    assert macro_f1(better.sum(0)) == pytest.approx(0.7)
    assert permutation_p(better, worse) == pytest.approx(2 / 2**5)
    assert permutation_p(better, better) == 1
    low, high = interval_of_mean(better[None])
    assert 0.55 < low < 0.6 and 0.8 < high < 0.85


def test_only_a_consistent_gap_is_called_real():
    errors = np.arange(10, 22)
    counts = {"a": errors, "b": errors + np.resize([5, -4], 12), "c": errors + 8}
    gaps = gaps_between(list(counts), {name: orbits_with(own)[None] for name, own in counts.items()})
    assert {(gap.better, gap.worse): gap.real for gap in gaps} == {
        ("a", "b"): False,
        ("a", "c"): True,
        ("b", "c"): True,
    }
    assert gaps[1].p_corrected == pytest.approx(3 * 2 / 2**12)


@pytest.mark.parametrize(("orbits", "real"), [(6, None), (7, True)])
def test_too_few_orbits_give_no_verdict(orbits, real):
    counts = {name: orbits_with(np.arange(orbits) + 10 * rank)[None] for rank, name in enumerate("abc")}
    assert [gap.real for gap in gaps_between(list(counts), counts)] == [real] * 3


def test_the_interval_holds_the_mean_of_seeds_that_differ():
    """Pooling the counts of two networks that each say one region gives a better score than either has."""
    counts = np.zeros((2, 8, 5, 6))
    counts[0, :, :, 0] = counts[1, :, :, 4] = [650, 40, 150, 20, 140]
    low, high = interval_of_mean(counts)
    assert low < macro_f1(counts.sum(1)).mean() < high


def test_a_leaderboard_marks_its_rows_and_is_written_as_figure_and_table(store, without_ray, tmp_path, monkeypatch):
    def fit(model, *arguments, original=fitting.fit, **options):
        outcome = original(model, *arguments, **options)
        if model.card.arch == "cnn":  # as after a dead ReLU
            for weights in model.members.parameters():
                weights.data.zero_()
        return outcome

    monkeypatch.setattr(fitting, "fit", fit)
    config = write(tmp_path / "c.toml", "decoder = 'argmax'\noptions.width = 8")
    names = [tmp_path / name for name in ("board.csv", "board.tex", "board.pdf", "cost.svg")]
    found = fc.search(data=store.path, arch="cnn,mlp", trials=1, steps=60, config=config, out=names[0])
    mlp, cnn = found.standings
    assert [(row.rank, row.collapsed, row.converged) for row in (mlp, cnn)] == [(1, False, False), (None, True, False)]
    assert found.gaps["real"].to_list() == [None] and "collapsed" in found.text() and "cnn-1" not in found.text()
    for name in ("accuracy", "SK_recall", "MP_recall"):
        assert pl.read_csv(names[0])[name][0] == pytest.approx(mlp.scores[name])

    fc.search(found, resume=True, out=names[1:])
    assert "bow shock recall" in names[1].read_text() and names[2].read_bytes().startswith(b"%PDF")
    assert "FLOPs of training" in names[3].read_text()
    (root,) = recorded_runs("search", roots=True)
    assert root.data.metrics["cnn/macro_f1"] == cnn.macro_f1 and "Leaderboard" in root.data.tags["mlflow.note.content"]
    assert found.folder.name.removeprefix("search-") in root.info.run_name
