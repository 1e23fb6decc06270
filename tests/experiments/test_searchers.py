"""Searchers on a cheap function, and a search's use of them. No network is trained."""

import math
from unittest.mock import Mock

import numpy as np
import pytest

from freddie_core import FreddieError, registry
from freddie_core.contracts import Choice, Range, Searcher
from freddie_core.contracts.progress import silent
from freddie_core.experiments.fitting import FinalScores, FittingEvent
from freddie_core.experiments.search.plan import Search, SearchSettings
from freddie_core.experiments.search.space import Proposals
from freddie_core.experiments.trials import Ending
from freddie_core.plugin_options import configured
from freddie_core.run import Request, Run

BEST = {"depth": 5, "width": 16, "block": "dilated", "middle": "attention"}
SPACE = {name: registry.architectures["unet"].space[name] for name in (*BEST, "learning_rate")}


def cheap(point):
    """At most 0.84, at `BEST` and a rate of 0.015. Random search averages 0.80, and has all four right once in 240."""
    right = sum(point[name] == value for name, value in BEST.items())
    return 0.8 + 0.01 * (right - abs(math.log(point["learning_rate"] / 0.015)))


def proposed(name, space, score, rounds, seed=0, **options):
    """Four at a time, as parallel trials would be."""
    proposer, points = configured(registry.searchers[name], options).start(space, seed), []
    for _ in range(rounds):
        points += (batch := [proposer.ask() for _ in range(4)])
        for point in reversed(batch):
            proposer.tell(point, score(point))
    return points


@pytest.mark.parametrize("seed", range(2))
def test_the_controller_learns_a_known_optimum(seed):
    last = proposed("controller", SPACE, cheap, 30, seed)[-20:]
    assert sum(BEST.items() <= point.items() for point in last) > 10
    assert np.mean([cheap(point) for point in last]) > 0.83


def test_the_controller_makes_a_choice_depend_on_an_earlier_one():
    """It is told of every pair alike, so no value is better by itself."""
    space = {"first": Choice("abc"), "second": Choice("abc")}
    proposer = configured(registry.searchers["controller"], {"controller_rate": 0.005}).start(space, 0)
    for first, second in np.random.default_rng(0).choice(list("abc"), (300, 2)).tolist():
        proposer.tell({"first": first, "second": second}, first == second)
    points = [proposer.ask() for _ in range(60)]
    assert sum(point["first"] == point["second"] for point in points) > 50
    assert len({point["first"] for point in points}) > 1


def test_the_entropy_bonus_keeps_the_controller_exploring():
    def variety(bonus):
        points = proposed("controller", SPACE, cheap, 20, entropy_bonus=bonus)[-20:]
        return len({tuple(point[name] for name in BEST) for point in points})

    assert variety(3) > 2 * variety(0)


def test_tpe_is_guided_within_twelve_trials():
    def late(name):
        return np.mean([cheap(point) for seed in range(5) for point in proposed(name, SPACE, cheap, 3, seed)[4:10]])

    assert late("tpe") > late("random") + 0.002


def search_of(run=None, **given):
    settings = SearchSettings(architectures=("unet",), trials=9, **given)
    return Search(run or Run.new(Request(command="search")), Mock(), silent, settings, slots=3)


def carry_on(search, order, ends=9):
    """Keeps every slot full; `order` picks the running trial that ends next."""
    running = []
    for _ in range(ends):
        while len(running) < 3 and (trial := search.next_trial()):
            running.append(trial)
        if running:
            trial = running.pop(order)
            final = FinalScores(
                scores={"macro_f1": cheap(trial.values)}, confusions={}, resumed_at=0, seconds_an_orbit=1
            )
            search.on_event(trial, FittingEvent(steps=5, seconds=1, parameters=1, time=1, final=final))
            search.on_end(trial, Ending(state="finished"))
    return [trial.job.training for trial in search.trials.values()]


@pytest.mark.parametrize("searcher", ["tpe", "random", "controller"])
def test_with_a_fixed_budget_neither_the_order_of_endings_nor_a_resume_changes_a_trial(searcher):
    given = {"searcher": searcher, "windows": 80}
    whole, cut = carry_on(search_of(**given), 0), search_of(**given)
    assert len({training.learning_rate for training in whole}) == 9 and not cut.pruned_groups()
    assert {(training.windows, training.steps, training.minutes) for training in whole} == {(80, None, None)}
    assert len(carry_on(cut, -1, ends=5)) < 9
    assert carry_on(search_of(cut.run, **given), -1) == whole


def test_a_resumed_search_proposes_nothing_twice():
    carry_on(cut := search_of(steps=5, searcher="controller"), -1, ends=4)
    trainings = carry_on(search_of(cut.run, steps=5, searcher="controller"), 0)
    assert len({training.learning_rate for training in trainings}) == 9


def test_a_stopped_or_failed_trial_counts_as_no_better_than_the_worst():
    proposer = Mock(ask=lambda: {"x": 0.5})
    proposals = Proposals(Searcher(name="own", summary="", start=lambda *_: proposer), {"x": Range(0, 1)}, 0)
    results = [(2, 0.8, {}), (0.1, None, {1: 0.9}), (0.2, None, {1: 0.5, 2: 0.6}), (0.3, None, {})]
    proposals.next([Mock(values={"x": x}, score=score, rung_scores=checks) for x, score, checks in results])
    told = [call.args for call in proposer.tell.call_args_list]
    assert told == [({"x": 0.1}, 0.8), ({"x": 0.2}, 0.6), ({"x": 0.3}, 0.6)]
    proposer.ask = lambda: {"x": 2}
    with pytest.raises(FreddieError, match=r"searcher 'own' gave .* no point of"):
        proposals.ask()
