from unittest.mock import Mock

import pytest

from freddie_core.experiments import search
from freddie_core.experiments.trials import StoreRef
from freddie_core.progress import silent


@pytest.fixture
def board(tmp_path):
    def make(began=None, **settings):
        given = search.SearchSettings(architectures=("mlp", "fcnn"), **settings)
        store = StoreRef(path=tmp_path, fingerprint="")
        return search._Board(given, store, 2, tmp_path, Mock(), silent, began or search.time.monotonic())

    return make


def run_default(board, steps):
    group = board.next_group()
    job = search._Job.model_validate_json(board.begin(group, group, board.spaces()[group].default))
    board.hear(group, {"score": 0.5, "steps": steps})
    board.end(group)
    return job.settings


def test_defaults_share_the_time_equally_and_set_their_own_architectures_steps(board):
    plan = board(minutes=5)
    fast, slow = run_default(plan, 9_000), run_default(plan, 40)
    assert fast.minutes == slow.minutes < 5 and fast.steps is None
    later = search._Job.model_validate_json(plan.begin("x", "fcnn", {"width": 32, "learning_rate": 0.002})).settings
    assert (later.steps, later.minutes, later.options, later.learning_rate) == (40, None, {"width": 32}, 0.002)


def test_when_time_is_up_every_architecture_still_gets_its_default(board):
    plan = board(began=-1e9, minutes=1)
    assert [run_default(plan, 10).arch for _ in range(2)] == ["mlp", "fcnn"]
    assert plan.next_group() is None


def test_what_the_user_fixes_is_not_searched(board):
    assert list(board(training={"learning_rate": 0.1, "options": {"width": 8}}).spaces()["mlp"].ranges) == ["layers"]
