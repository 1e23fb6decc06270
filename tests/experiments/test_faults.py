"""What may go wrong during long work, where it takes no Ray to show it."""

import errno
import os
import socket
from pathlib import Path
from unittest.mock import Mock

import pytest

import freddie_core as fc
from freddie_core import testing
from freddie_core.contracts.progress import silent
from freddie_core.experiments.mlflow_mirror import Tracker
from freddie_core.experiments.search.plan import Search, SearchSettings
from freddie_core.experiments.trials import Experiment
from freddie_core.run import Request, Run
from helpers import answer_of, artifact, free_port, recorded_runs, same_weights

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def faulty_architectures(own_registry, faulty):
    testing.load_plugin(faulty[1])


def test_failed_trials_are_shown_and_the_rest_go_on(store):
    causes = {
        "raises": "a bug in the plugin",
        "diverges": "diverged",
        "exhausts": "allocate",
        "misshapen": "architecture 'misshapen' of file faulty_plugin.py gave the shape [8, 4, 64]",
    }
    found = fc.search(data=store.path, arch=[*causes, "tiny"], trials=1, steps=20)
    errors = dict(found.trials.select("arch", "error").rows())
    recorded = {run.data.params["arch"]: run for run in recorded_runs("search")}
    for name, cause in causes.items():
        assert cause in errors[name] and cause in recorded[name].data.tags["error"]
        assert recorded[name].info.status == "FAILED"
    assert found.leaderboard["arch"].to_list() == ["tiny"] and all(cause in found.text() for cause in causes.values())


def test_if_every_trial_fails_the_command_fails(freddie, store):
    ended = freddie("search", "--arch", "raises", "--steps", 20, "--data", store.path)
    assert ended.status == 1 and "a bug in the plugin" in ended.err
    assert [(row["state"], row["resume"]) for row in freddie("runs", "--json").json["runs"]] == [("failed", None)]
    assert [run.info.status for run in recorded_runs("search", roots=True)] == ["FAILED"]


def test_a_trial_that_keeps_losing_its_worker_fails_but_if_all_do_the_machine_is_blamed():
    settings = SearchSettings(architectures=("tiny", "waits"), trials=1, steps=1)
    search = Search(Run.new(Request(command="search")), Mock(), silent, settings, slots=1)
    with pytest.raises(fc.InputError, match=r"want of memory.*resume"):
        while trial := search.next_trial():
            search.on_end(trial, None)
    assert search.trials["tiny-1"].error.startswith("its worker died 3 times") and not search.trials["waits-1"].ending


def test_a_full_disk_ends_a_search_in_one_line_and_costs_no_trial(freddie, store, monkeypatch):
    def write_bytes(path, data, original=Path.write_bytes):
        if "checkpoint" in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return original(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_bytes)
        refusal = freddie("search", "--arch", "tiny", "--trials", 1, "--steps", 4, "--data", store.path).refusal
    assert "No space left" in refusal and "--resume" in refusal
    assert [row.state for row in fc.search(resume=True).trial_rows] == ["finished"]


def test_a_trial_with_a_damaged_checkpoint_begins_again(store, workspace, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Experiment, "on_event", Mock(side_effect=KeyboardInterrupt))
        fc.search(data=store.path, arch="tiny,waits", trials=1, steps=8)
    (checkpoint,) = workspace.glob("runs/*/tiny-1/checkpoint.pt")
    checkpoint.write_bytes(bytes(4_096) + checkpoint.read_bytes()[4_096:])
    broken, unbroken = fc.search(resume=True).trial_rows
    assert broken.resumed_at == 0 and same_weights(broken.model, unbroken.model)


def test_features_are_chosen_again_from_the_logged_file(store):
    first = fc.features(data=store.path, arch="mlp", start="sun", candidates="missing,location", steps=60)
    assert first.features[:2] == ["sun", "location"] and [len(step) for step in first.steps] == [1, 2, 1]
    (root,) = recorded_runs("features", roots=True)
    assert [run.data.tags["mlflow.parentRunId"] for run in recorded_runs("features")] == [root.info.run_id] * 4
    again = fc.features(config=artifact(root, "settings.toml"), candidates="location")
    assert again.steps[0][0].macro_f1 == first.steps[0][0].macro_f1


def test_a_tracking_server_that_goes_away_does_not_cost_the_training(store, tmp_path, monkeypatch, caplog):
    """The server is that of `ui`, over a workspace with an awkward name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FREDDIE_HOME", str(workspace := tmp_path / "what? 100%25"))
    monkeypatch.delattr(os, "execve")  # on Windows it would leave the server without its console
    pages, scores = fc.ui(port=(port := free_port())), Tracker.scores

    def scores_too_late(*arguments):
        if not caplog.text:
            api = f"{pages.url}/api/2.0/mlflow/experiments"
            assert "experiment" in answer_of(f"{api}/get-by-name?experiment_name=freddie-train")
            pages.stop()
        scores(*arguments)

    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", pages.url)
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        patch.setattr(Tracker, "scores", scores_too_late)
        try:
            trained = fc.train(data=store.path, arch="tiny", steps=4)
        finally:
            pages.stop()
    assert "MLflow stopped recording" in caplog.text and not trained.mlflow_model
    assert fc.train(resume=True).mlflow_model  # the server's database is the workspace's
    (run,) = recorded_runs("train")
    assert (run.info.status, run.data.metrics["macro_f1"]) == ("FINISHED", trained.macro_f1)
    assert list(tmp_path.iterdir()) == [workspace]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_ui_refuses_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(fc.InputError, match="is not free"):
        fc.ui(port=taken.getsockname()[1])
