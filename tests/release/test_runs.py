"""Runs that the releases left in a workspace are listed, reported and resumed."""

import json
import shutil
from pathlib import Path

import pytest

from processes import Watched
from release.archive import FIRST
from release.commands import FINISHED, UNFINISHED


def by_name(release, name):
    return [UNFINISHED[name].split()[0], "--resume", release.run_name(name), "--json"]


def by_flags(release, name):
    return [*UNFINISHED[name].split(), "--resume", "--json"]


def resumed_on_ray(freddie, release, name):
    """Ray is slow to start, so the second way only has to find the run that the first has finished."""
    result = Watched(*by_flags(release, name)).json
    assert Path(result["folder"]) == release.run_folder(name)
    assert freddie(*by_name(release, name)).json["folder"] == result["folder"]
    return result


def saved(folder, pattern):
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob(pattern))]


def test_runs_are_listed_with_their_states(freddie, release):
    states = dict.fromkeys(release.expected["finished"].values(), "finished")
    states |= dict.fromkeys(release.expected["unfinished"].values(), "interrupted")
    states[release.run_name("person")] = "waiting for labels"
    assert {row["name"]: row["state"] for row in freddie("runs", "--json").json["runs"]} == states


def test_finished_runs_are_reported(freddie, release):
    for name in FINISHED:
        page = Path(freddie("report", release.run_name(name, "finished"), "--json").json["report"])
        assert "<table" in page.read_text("utf-8"), name


def test_finished_runs_are_found_by_their_flags_and_give_their_results(freddie, release):
    for name in "window", "tuned", "folds", "search", "al", "features":
        (was,) = saved(release.run_folder(name, "finished"), "result.json")
        now = freddie(*FINISHED[name].split(), "--resume", "--json").json
        assert now["folder"] == was["folder"] and was.keys() - {"version"} <= now.keys(), name


def test_runs_keep_their_settings(freddie, release):
    for name in UNFINISHED:
        assert "began with --steps" in freddie(*by_name(release, name), "--steps", 99).refusal


@pytest.mark.parametrize("way", [by_name, by_flags])
def test_train_goes_on(freddie, release, way):
    result = freddie(*way(release, "train")).json
    assert Path(result["folder"]) == release.run_folder("train")
    assert (result["steps"], Path(result["model"])) == (8, Path("resumed.safetensors").absolute())
    assert freddie("inspect", result["model"], "--json").json["options"]["width"] == 4


def test_train_reads_its_checkpoint(freddie, release):
    """To begin again would give the same model, so only a damaged checkpoint shows the difference."""
    (checkpoint,) = release.run_folder("train").glob("*.pt")
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    assert checkpoint.name in freddie(*by_name(release, "train")).refusal


def test_the_answer_to_a_waiting_question_is_carried_over(freddie, release):
    (was,) = saved(release.run_folder("person"), "result.json")
    shutil.copyfile("answer.csv", was["review"])
    result = freddie(*by_name(release, "person")).json
    (earlier,), (first, second) = was["runs"][0]["rounds"], result["runs"][0]["rounds"]
    assert first["added"] == earlier["added"]
    assert (second["orbits"], second["added"]) == (2, was["asked"])
    assert result["asked"] and not set(result["asked"]) & {*first["added"], *second["added"]}


def trial_models(release, name):
    """Those of the trials that had ended, with the times at which they were written."""
    folders = release.run_folder(name), Path("storage", release.run_name(name))
    models = {path: path.stat().st_mtime_ns for folder in folders for path in folder.glob("*/model.safetensors")}
    assert models
    return models


def test_search_goes_on(freddie, release):
    done = trial_models(release, "search")
    result = resumed_on_ray(freddie, release, "search")
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert len(result["trials"]) == 8 and "failed" not in {row["state"] for row in result["trials"]}
    assert {row["arch"] for row in result["leaderboard"]} == {"mlp", "cnn"}


@pytest.mark.parametrize("release", [FIRST], indirect=True)
def test_feature_selection_goes_on(freddie, release):
    done = trial_models(release, "features")
    result = resumed_on_ray(freddie, release, "features")
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert [row["state"] for step in result["steps"] for row in step] == ["finished"] * 2


def test_active_learning_goes_on(freddie, release):
    models = {path: path.stat().st_mtime_ns for path in release.run_folder("al").glob("*/round-1.safetensors")}
    done = {path: time for path, time in models.items() if path.with_suffix(".json").exists()}
    result = resumed_on_ray(freddie, release, "al")
    assert [[entry["orbits"] for entry in run["rounds"]] for run in result["runs"]] == [[1, 2, 3]] * 4
    assert done and done == {path: path.stat().st_mtime_ns for path in done}
