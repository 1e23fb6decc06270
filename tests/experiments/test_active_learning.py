"""A learner's rounds, and what a study makes of them."""

import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import torch
from scipy import stats

import freddie_core as fc
from freddie_core import registry, testing
from freddie_core.contracts import Acquisition, Option, Schedule
from freddie_core.evaluation.evaluating import quick_scores
from freddie_core.experiments.active import rounds, study
from freddie_core.experiments.active.choosing import acquisition_named
from freddie_core.experiments.active.parts import Part
from freddie_core.experiments.active.result import LearnerRun, RoundRow, Saturation
from freddie_core.experiments.active.rounds import LearnerSettings, first_batch, parts_added
from freddie_core.model.model_file import load_model, save_model
from freddie_core.model.settings import training_settings
from freddie_core.regions import UNKNOWN, runs
from freddie_core.store import Store, write_store
from helpers import recorded_runs, same_weights, write

SMALL = {"arch": "mlp", "steps": 30, "checks": 1, "class_weights": "inverse", "device": "cpu", "options": {"width": 16}}


def learner_of(training=SMALL, **given):
    defaults = {"acquisition": "random", "schedule": "double", "training": training_settings(training, recipe="quick")}
    return LearnerSettings(**defaults | given)


def played(store, tmp_path, **given):
    """The rounds, and the last one's model file."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    done = list(rounds.rounds(store, learner_of(**given), folder))
    return done, done[-1].model_file(folder)


@pytest.mark.parametrize("name", registry.schedules.names())
def test_schedule_contract(name):
    testing.check_schedule(name)


@pytest.mark.parametrize(
    ("schedule", "sizes"),
    [
        ("constant", [10, 20, 30, 40, 50, 60, 70, 80]),
        ("constant:30", [30, 60, 80]),
        ("double", [1, 2, 4, 8, 16, 32, 64, 80]),
        ("quarter", [10, 20, 30, 40, 50, 62, 77, 80]),
        ("proportional:0.5", [10, 20, 30, 45, 67, 80]),
    ],
)
def test_schedules(schedule, sizes):
    assert learner_of(schedule=schedule).sizes(80) == learner_of(schedule=schedule, max_orbits=80).sizes(500) == sizes


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--schedule", "constant:0"], "at least 1"),
        (["--schedule", "constant:many"], "constant:many"),
        (["--schedule", "double:2"], "too many"),
        (["--first", "entropy"], "choose from: typical, seasons, random"),
        (["--unit", "crossing", "--max-orbits", 4], "its budget is --max-crossings"),
        (["--target", 86], "target"),
        (["--resume"], "no run of `freddie al` to resume"),
    ],
)
def test_bad_flags_are_refused_before_any_work(freddie, workspace, flags, cause):
    assert cause in freddie("al", *flags).refusal and not workspace.exists()


@pytest.mark.parametrize(
    ("given", "scores", "reason"),
    [
        ({"target": 0.8}, [0.7, 0.79], None),
        ({"target": 0.8}, [0.7, 0.8], "target"),
        ({"plateau": 2}, [0.7, 0.8, 0.801], None),
        ({"plateau": 2}, [0.7, 0.8, 0.801, 0.79], "plateau"),
        ({"plateau": 2}, [0.7, 0.8, 0.79, 0.81], None),
        ({"max_orbits": 20}, [0.7], "budget"),
    ],
)
def test_stopping(given, scores, reason):
    assert learner_of(**given).reason_to_stop(20, 5, scores) == reason


def test_schedules_and_the_budget_count_the_unit():
    by_crossing = learner_of(unit="crossing", schedule="proportional:1:12", max_crossings=40)
    assert by_crossing.sizes(160) == [12, 24, 40] and by_crossing.next_count(13) == 11
    by_orbit = learner_of(unit="orbit", schedule="proportional:1:3", max_crossings=40)
    assert by_orbit.sizes(160) == [3, 6, 10] and by_orbit.reason_to_stop(6, 9, [], crossings=41) == "budget"
    assert [learner_of(schedule="constant:4", max_crossings=budget).sizes(160) for budget in (2, 11)] == [[1], [2]]


def test_a_stretch_costs_its_crossings_and_at_least_one(store):
    orbit = store.orbits[0]
    starts, stops, _ = (orbit.start + ticks for ticks in runs(store.labels_of(orbit).astype(int)))
    calm, two, whole = Part(starts[0], stops[0], orbit), Part(starts[0], starts[3] + 1, orbit), Part.whole(orbit)
    assert [part.cost(store) for part in (calm, two, whole)] == [1, 2, 4]
    assert rounds.answered(store, [two, calm, calm, calm]) == [two, calm, calm]
    holed = store.labels_of(orbit).copy()
    holed[(starts[1] + stops[1]) // 2 - orbit.start] = UNKNOWN
    assert whole.cost(store.with_labels({orbit.start: holed})) == 4


@pytest.mark.parametrize("name", ["committee+density", "entropy-labelled"])
def test_scrambling_the_pools_labels_changes_no_pick_unless_it_is_declared(store, tmp_path, name):
    def picks(data):
        return [past.added for past in played(data, tmp_path, acquisition=name, schedule="constant:3", max_orbits=6)[0]]

    honest = picks(store)

    def scrambled(orbit):
        hidden, labels = orbit.split == "train" and orbit.start not in honest[0], store.labels_of(orbit)
        return store.stretch(orbit).values, np.roll(labels, orbit.start % 7 * 2_000 + 3_000) % 2 if hidden else labels

    write_store(tmp_path / "scrambled.h5", store.contents, map(scrambled, store.orbits))
    assert (picks(Store(tmp_path / "scrambled.h5")) == honest) != acquisition_named(name).uses_pool_labels


def test_no_label_but_the_answers_changes_a_stretch_or_a_weight(store, tmp_path):
    quick = {"steps": 4, "batch_size": 2, "checks": 1, "device": "cpu"}
    given = {"unit": "crossing", "schedule": "constant:4", "acquisition": "badge", "max_crossings": 8}
    honest, model = played(store, tmp_path, training=quick, self_training=True, **given)
    answered = parts_added(store, honest)

    def scrambled(orbit):
        labels = np.roll(store.labels_of(orbit), orbit.start % 7 * 2_000 + 3_000) % 2
        for part in (part for part in answered if part.orbit == orbit):
            labels[part.rows] = part.labels(store)
        return store.stretch(orbit).values, labels

    write_store(tmp_path / "scrambled.h5", store.contents, map(scrambled, store.orbits))
    other, other_model = played(Store(tmp_path / "scrambled.h5"), tmp_path, training=quick, self_training=True, **given)
    assert [(r.added, r.wanted, r.stops) for r in other] == [(r.added, r.wanted, r.stops) for r in honest]
    assert same_weights(model, other_model)
    assert other[-1].test_macro_f1 < honest[-1].test_macro_f1
    assert honest[-1].stop == "budget" and honest[-1].crossings == sum(part.cost(store) for part in answered) >= 8


def test_a_point_of_the_curve_depends_on_its_labels_and_not_on_the_way_there(store, tmp_path):
    def weights(schedule, **given):
        return played(store, tmp_path, schedule=schedule, **given)[1]

    at_once = weights("constant:10")
    assert same_weights(at_once, weights("constant:5"))
    assert not same_weights(at_once, weights("constant:5", between="continue"))


def test_without_a_budget_the_steps_grow_with_the_labels():
    def steps(**given):
        training, usual = study.round_training(None, None, {"arch": "mlp", **given}, "quick")
        learner = LearnerSettings(acquisition="random", schedule="double", training=training, usual_steps=usual)
        return [learner.training_for(crossings).steps for crossings in (10, 80, 640)]

    usual = training_settings({"arch": "mlp"}, recipe="quick").steps
    assert steps() == pytest.approx([usual / 4, usual / 2, usual], abs=1) and steps(steps=7) == [7] * 3


def test_between_rounds_the_weights_are_kept_or_shaken_and_dropout_falls(store, tmp_path, monkeypatch):
    starts, fit = [], rounds.fit

    def noting(model, *more):
        starts.append((next(model.members.parameters()).detach().clone(), model.dropouts()[0].p))
        outcome = fit(model, *more)
        starts.append((next(model.members.parameters()).detach().clone(), None))
        return outcome

    monkeypatch.setattr(rounds, "fit", noting)
    for between, distance in (("continue", 0), ("noise", 0.2)):
        starts.clear()
        played(store, tmp_path, between=between, dropout=0.4, max_orbits=2)
        (_, first_rate), (ended, _), (began, second_rate), _ = starts
        assert float(torch.dist(began, ended) / ended.norm()) == pytest.approx(distance, abs=0.01)
        assert (first_rate, second_rate) == pytest.approx((0.4, 0.4 / 2**0.5))


def test_functions_and_schedules_get_their_options(store, monkeypatch):
    ends = Acquisition(
        name="ends", summary="", options={"sign": Option(int, 1)}, score=lambda pool, sign: sign * np.array(pool.orbits)
    )
    ends = replace(ends, needs_model=False)
    fixed = Schedule(name="fixed", summary="", options={"size": Option(int, 2)}, increment=lambda used, size: size)
    monkeypatch.setitem(registry.acquisitions._entries, ends.name, (ends, "a test"))
    monkeypatch.setitem(registry.schedules._entries, fixed.name, (fixed, "a test"))

    def first(**given):
        shared = {"schedule": "fixed", "first": "ends"}
        (learner,) = study.plan_study(["ends+stochastic"], 1, shared, training_settings(given), 0.9).learners
        assert {"sign", "size"} <= learner.training.plugin_options.keys()
        return [part.orbit for part in first_batch(store, learner)]

    in_time = sorted(store.split("train"), key=lambda orbit: orbit.start)
    assert first() == in_time[:-3:-1] and first(sign=-1, size=3) == in_time[:3]


@pytest.mark.parametrize(
    ("unit", "defaults", "steps"),
    [("orbit", ("entropy", "quarter", False), 3), ("crossing", ("edge-width", "proportional:1:12", True), 4)],
)
def test_each_unit_has_its_defaults_and_a_curve_with_the_whole_pools_line(
    store, without_ray, tmp_path, unit, defaults, steps
):
    config, table = write(tmp_path / "c.toml", "batch_size = 2"), tmp_path / "curve.csv"
    result = fc.al(data=store.path, unit=unit, max_crossings=4, steps=3, config=config, out=table)
    (run,) = result.to_dict()["runs"]
    assert (run["acquisition"], run["schedule"], run["self_training"], run["between"]) == (*defaults, "restart")
    (row,) = run["rounds"]
    tested = quick_scores(load_model(result), store, store.split("test"))["macro_f1"]
    assert (row["crossings"], row["steps"], row["test_macro_f1"]) == (4, steps, pytest.approx(tested))

    curve, line = (axes := result.draw_curve("one-column", amount="crossings").axes[0]).lines
    assert axes.get_xlabel().startswith("labelled crossings") and list(curve.get_xdata()) == [4]
    assert (result.whole_pool.orbits, line.get_ydata()[0]) == (10, result.whole_pool.macro_f1)
    assert pl.read_csv(table)["accuracy"][0] == pytest.approx(row["scores"]["accuracy"])
    assert "Too few seeds" in result.text() and "seed 0" not in result.text()
    (root,) = recorded_runs("al", roots=True)
    assert root.data.metrics["whole_pool/macro_f1"] == result.whole_pool.macro_f1


def test_a_study_from_a_model_has_a_round_0_and_adapts_that_model_to_all_labels_so_far(store, tmp_path, monkeypatch):
    start, seen = load_model("simulator"), []

    def adapt(model, corrections, **_):
        seen.append((model.version, sum((one.regions != UNKNOWN).sum() for one in corrections)))
        return Mock(model=model)

    monkeypatch.setattr(type(start), "adapt", adapt)
    save_model(start, path := tmp_path / "start.safetensors")
    done, _ = played(store, tmp_path, start_from=str(path), max_orbits=2)
    assert [(one.number, one.orbits) for one in done] == [(0, 0), (1, 1), (2, 2)]
    assert done[0].scores == quick_scores(load_model(path), store, store.split("eval"))
    ticks = np.cumsum([part.stop - part.start for part in parts_added(store, done)])
    assert seen == [(load_model(path).version, count) for count in ticks]


def test_a_study_is_never_scored_on_time_that_its_starting_model_has_seen(store, tmp_path, caplog):
    def scored_on(seen, **given):
        model = load_model("simulator")
        model.amend(simulated=True, trained_on=tuple((orbit.start, orbit.stop) for orbit in store.split(seen)))
        save_model(model, path := tmp_path / "start.safetensors")
        plan = rounds.Study(learners=[learner_of(start_from=str(path), **given)], reach=0.9)
        return study.fitted_to(store, plan).learners[0].scored_on

    assert scored_on("test") == "eval" and not caplog.text
    assert scored_on("train,eval") == "test" and "understate" in caplog.text
    for seen, given in (("all", {}), ("eval", {"target": 0.9})):
        with pytest.raises(fc.InputError, match="was trained on its eval orbits"):
            scored_on(seen, **given)


def round_of(number, score):
    unused = dict.fromkeys(["worst_orbit_uncertainty", "worst_step_uncertainty"])
    return RoundRow.model_construct(orbits=10 * number, years=number / 10, scores={"macro_f1": score}, **unused)


def run_of(name, seed, scores):
    rows = [round_of(number, score) for number, score in enumerate(scores, 1)]
    return LearnerRun(acquisition=name, schedule="constant", seed=seed, uses_pool_labels=False, rounds=rows)


def compared(*curves, whole_pool=0.8):
    learners = [run_of("entropy", seed, curve) for seed, curve in enumerate(curves)]
    return study.compare_acquisitions(learners, 0.75, dict.fromkeys(range(len(curves)), round_of(10, whole_pool)))[0]


def test_area_and_the_orbits_that_reach_a_score_for_good():
    row = compared([0.5, 0.7, 0.8, 0.8, 0.8])
    assert (row.area, row.orbits_to_reach) == pytest.approx(((0.6 + 0.75 + 0.8 + 0.8) / 4, 25))
    assert compared([0.8, 0.7, 0.7]).orbits_to_reach is None


def test_saturation_needs_seeds_that_agree_with_the_whole_pool():
    flat = np.array([0.5, 0.7, 0.8, 0.8, 0.8])
    assert compared(flat - 0.002, flat, flat + 0.002).saturation == Saturation(orbits=30, years=0.3)
    assert compared(flat).saturation is compared(flat, flat).saturation is None
    assert compared(flat - 0.03, flat, flat + 0.03).saturation is None
    assert compared(flat, flat, flat, whole_pool=0.85).saturation is None
    assert compared(*[[0.854, 0.798, 0.769]] * 3, whole_pool=0.85).saturation is None


def test_bands_need_three_seeds_and_stay_between_0_and_1():
    (point,) = compared([0.3], [0.9]).curve
    assert point.margin is point.interval is None
    assert compared([0.1], [0.9], [0.95]).curve[0].interval == [0, 1]


def test_the_test_against_random_is_paired_by_seed_and_corrected():
    levels = {"random": [0.5, 0.6, 0.7, 0.8], "steady": [0.51, 0.612, 0.709, 0.811], "lucky": [0.7, 0.5, 0.8, 0.75]}
    learners = [run_of(name, seed, [level] * 2) for name, own in levels.items() for seed, level in enumerate(own)]
    tests = {row.acquisition: row.against_random for row in study.compare_acquisitions(learners[::-1], 0.9, {})}
    assert tests["steady"].p_corrected == pytest.approx(2 * stats.ttest_rel(levels["steady"], levels["random"]).pvalue)
    assert tests["steady"].real and not tests["lucky"].real and tests["lucky"].gain > tests["steady"].gain
