"""The real commands, with real Ray and MLflow. Ray is slow to start, so each run has several troubles and tests."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
import torch

import freddie_core as fc
from freddie_core import testing
from freddie_core.experiments.mlflow_store import NO_OTHER_HOSTS
from helpers import artifact, recorded_runs, same_weights, write
from processes import Watched

PLUGIN = Path(__file__).with_name("faulty_plugin.py")
STUDY = {"arch": "waits", "acquisition": "entropy-labelled,random", "schedule": "double", "max_orbits": 3, "steps": 20}


class History(NamedTuple):
    folder: Path
    commands: list[Watched]
    statuses: list[set[str]]
    """Of the trials in MLflow, after each command that was stopped."""

    @property
    def result(self):
        return self.commands[-1].json

    def enter(self, patch):
        patch.setenv("FAULTS", str(self.folder))
        patch.setenv("FREDDIE_HOME", str(self.folder / "work"))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return self


@contextmanager
def history_in(folder):
    with pytest.MonkeyPatch.context() as patch:
        yield History(folder, [], []).enter(patch)


def stop_at_the_gate(history, name, arguments, passes, stop, **options):
    """Gives the arguments that go on with the run."""
    write(history.folder / "gate", str(passes))
    (history.folder / "waiting").unlink(missing_ok=True)
    command = Watched(*arguments, **options).watch(until=(history.folder / "waiting").exists)
    # A batch system tells every process of the job to end.
    for process in (command.process, *command.process.children(recursive=True) * (stop == signal.SIGTERM)):
        with suppress(psutil.Error):
            process.send_signal(stop)
    command.assert_clean()
    history.commands.append(command)
    history.statuses.append({run.info.status for run in recorded_runs(name)})
    (run,) = (row for row in fc.runs().rows if row.command == name)
    assert run.state == "interrupted"
    return [*shlex.split(run.resume)[1:], "--json"]


def finish(history, arguments, **options):
    write(history.folder / "gate", "99")
    history.commands.append(Watched(*arguments, **options))
    history.commands[-1].assert_clean()


@pytest.fixture(scope="module")
def troubled_search(store, tmp_path_factory):
    """In a batch job of one core: a request to stop, and then to its end."""
    flags = ["--arch", "tiny,waits", "--trials", 3, "--steps", 40, "--folds", 2, "--searcher", "controller"]
    arguments = ["--plugin", PLUGIN, "search", *flags, "--vary", "optimiser", "--data", store.path]
    with history_in(tmp_path_factory.mktemp("search")) as history:
        arguments = stop_at_the_gate(history, "search", arguments, 0, signal.SIGTERM, one_core=True)
        finish(history, arguments, one_core=True)
    return history


@pytest.fixture(scope="module")
def troubled_study(store, tmp_path_factory):
    """Begun beside a training in an empty workspace, killed, and then run to its end."""
    flags = [word for name, value in STUDY.items() for word in (f"--{name.replace('_', '-')}", value)]
    with history_in(tmp_path_factory.mktemp("al")) as history:
        history.commands.append(Watched("train", "--data", store.path, "--arch", "mlp", "--steps", 1, "--json"))
        arguments = ["--plugin", PLUGIN, "al", *flags, "--data", store.path]
        finish(history, stop_at_the_gate(history, "al", arguments, 2, signal.SIGKILL, one_core=True), one_core=True)
    return history


@pytest.fixture
def search(troubled_search, monkeypatch):
    return troubled_search.enter(monkeypatch)


@pytest.fixture
def study(troubled_study, monkeypatch):
    return troubled_study.enter(monkeypatch)


def by_name(runs):
    named = {run.data.tags["freddie.name"]: run for run in runs}
    assert len(named) == len(runs)
    return named


def test_a_stopped_search_says_how_to_go_on_and_leaves_no_run_running(search):
    for command, statuses in zip(search.commands, search.statuses, strict=False):
        assert command.status == 130 and "freddie search --resume" in command.err
        assert len(command.err.splitlines()) == 1, command.err
        assert "KILLED" in statuses and "RUNNING" not in statuses


def test_a_resumed_search_has_each_trial_once_and_as_if_unbroken(search):
    trials = {row["name"]: row for row in search.result["trials"]}
    assert len(trials) == len(search.result["trials"]) == 2 * (3 + 2)
    assert trials["waits-1"]["resumed_at"] == 10 and same_weights(trials["waits-1"]["model"], trials["tiny-1"]["model"])
    assert "optimiser" in trials["tiny-2"]["values"]
    outcomes = {(row["state"], row["steps"]) for row in trials.values()}
    assert outcomes - {("finished", 40)} and outcomes <= {("finished", 40), ("stopped", 10), ("stopped", 20)}
    assert not list(search.folder.glob("work/runs/*/store.h5"))


def test_a_search_ranks_its_architectures(search, freddie):
    result = search.result
    (best, other), (gap,) = result["leaderboard"], result["gaps"]
    assert result["simulated"] and not result["quick_look"] and result["winner"]["arch"] == best["arch"]
    assert gap["gap"] == pytest.approx(best["macro_f1"] - other["macro_f1"])
    assert best["interval"][0] < best["macro_f1"] < best["interval"][1]
    assert "Leaderboard, by macro F1 on 2 folds" in Path(freddie("report", "--json").json["report"]).read_text()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_a_batch_job_of_one_core_gets_one_worker_of_its_own_priority(search):
    assert [(len(command.workers), len(command.niceness)) for command in search.commands] == [(1, 1)] * 2


def test_trials_nest_under_their_search(search):
    (root,), runs = recorded_runs("search", roots=True), by_name(recorded_runs("search"))
    assert runs.keys() == {row["name"] for row in search.result["trials"]}
    for row in search.result["trials"]:
        run = runs[row["name"]]
        assert (run.info.status, run.data.metrics.get("macro_f1")) == ("FINISHED", row["macro_f1"])
        assert (run.data.tags["mlflow.parentRunId"], run.data.tags["device"]) == (root.info.run_id, row["device"])
    assert (root.info.status, root.data.params["searcher"]) == ("FINISHED", "controller")
    assert list(artifact(root, "").glob("*.png"))


def test_train_repeats_a_trial_from_what_mlflow_holds(search, own_registry, workspace, monkeypatch):
    (root,), trial = recorded_runs("search", roots=True), by_name(recorded_runs("search"))["waits-1"]
    testing.load_plugin(artifact(root, f"plugins/0/{PLUGIN.name}"))
    monkeypatch.setenv("FREDDIE_HOME", str(workspace))
    threads = torch.get_num_threads()
    torch.set_num_threads(int(trial.data.tags["threads"]))
    try:
        again = fc.train(config=artifact(trial, "settings.toml"))
    finally:
        torch.set_num_threads(threads)
    assert again.macro_f1 == trial.data.metrics["macro_f1"]
    assert same_weights(again.model, artifact(trial, "model.safetensors"))


def test_the_winner_predicts_in_a_new_process_that_lacks_its_plugin(search, own_registry, orbit_files):
    code = (
        "import sys, mlflow.pyfunc, pandas\n"
        "print(mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv(sys.argv[2])).to_json())"
    )
    orbit = min(orbit_files[0].iterdir())
    command = [sys.executable, "-c", code, search.result["mlflow_model"], orbit]
    ended = subprocess.run(
        command, capture_output=True, text=True, cwd=search.folder, env=os.environ | NO_OTHER_HOSTS, check=False
    )
    assert ended.returncode == 0, ended.stderr
    testing.load_plugin(PLUGIN)
    expected = fc.predict(orbit, model=search.result["leaderboard"][0]["model"]).crossings
    assert {name: len(column) for name, column in json.loads(ended.stdout).items()} == dict.fromkeys(
        expected.columns, len(expected)
    )


def test_two_commands_begin_at_once_in_an_empty_workspace(study):
    (run,) = recorded_runs("train")
    assert run.data.metrics["macro_f1"] == study.commands[0].json["macro_f1"]


def test_a_killed_study_goes_on_from_its_last_round(study, freddie):
    assert "RUNNING" in study.statuses[0] and (study.folder / "gate").read_text() == str(99 - (2 * 3 + 1 - 2))
    entropy, random = study.result["runs"]
    assert (entropy["uses_pool_labels"], random["uses_pool_labels"], study.result["eval_orbits"]) == (True, False, 3)
    for run in (entropy, random):
        assert [(entry["orbits"], entry["steps"]) for entry in run["rounds"]] == [(1, 20), (2, 20), (3, 20)]
        assert run["device"] and run["rounds"][0]["added"] == random["rounds"][0]["added"]
    assert "Means over seeds" in Path(freddie("report", study.result["folder"], "--json").json["report"]).read_text()


def test_each_round_nests_once_under_its_learner(study):
    (root,), runs = recorded_runs("al", roots=True), recorded_runs("al")
    assert {run.info.status for run in (root, *runs)} == {"FINISHED"} and len(runs) == 2 * (1 + 3)
    learners = {run.data.params["acquisition"]: run for run in runs if "round" not in run.data.params}
    for learner in study.result["runs"]:
        parent = learners[learner["acquisition"]]
        assert parent.data.tags["mlflow.parentRunId"] == root.info.run_id
        rounds = {r.data.params["round"]: r for r in runs if r.data.tags["mlflow.parentRunId"] == parent.info.run_id}
        for entry in learner["rounds"]:
            recorded = rounds[str(entry["round"])].data
            assert recorded.tags["added"].split() == entry["added"]
            for key in ("macro_f1", "worst_orbit_uncertainty", "worst_step_uncertainty"):
                assert recorded.metrics[key] == entry[key]


def test_a_study_is_repeated_unbroken_from_its_logged_file(study, without_ray, own_registry, workspace, monkeypatch):
    (root,) = recorded_runs("al", roots=True)
    testing.load_plugin(artifact(root, f"plugins/0/{PLUGIN.name}"))
    monkeypatch.setenv("FREDDIE_HOME", str(workspace))
    monkeypatch.setenv("FAULTS", str(workspace))
    again = fc.al(config=artifact(root, "settings.toml")).rounds
    first = [entry for run in study.result["runs"] for entry in run["rounds"]]
    assert again["added"].to_list() == [entry["added"] for entry in first]
    assert again["macro_f1"].to_list() == pytest.approx([entry["macro_f1"] for entry in first], abs=1e-3)


def test_calls_from_python_leave_the_process_and_the_users_ray_as_they_were(store, faulty):
    command = [sys.executable, Path(__file__).with_name("as_a_library.py"), store.path, PLUGIN]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
