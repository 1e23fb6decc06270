import logging
import os
from pathlib import Path

import pytest
import torch

import freddie_core as fc
from freddie_core.experiments import model_training
from freddie_core.model.model_file import load_model, model_path
from freddie_core.run import Run
from helpers import recorded_runs, write


@pytest.fixture(autouse=True)
def users_tracking_database(tmp_path_factory, monkeypatch, workspace):
    uri = f"sqlite:///{tmp_path_factory.getbasetemp() / 'users.db'}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)


def test_train_records_its_run_and_evaluate_warns_of_overlap(freddie, store, tmp_path, workspace):
    out = tmp_path / "mine.safetensors"
    result = freddie("train", "--data", store.path, "--arch", "mlp", "--steps", 30, "--out", out, "--json").json
    run = recorded_runs("train")[0]
    assert (run.info.status, run.data.metrics["macro_f1"]) == ("FINISHED", result["macro_f1"])
    assert (run.data.params["data"], run.data.params["steps"]) == (store.fingerprint, "30")
    assert next(workspace.rglob(out.name)).read_bytes() == out.read_bytes()
    assert not (workspace / "mlflow.db").exists()

    scored = freddie("evaluate", "--data", store.path, "--model", out, "--split", "eval", "--json")
    assert scored.json["macro_f1"] == result["macro_f1"] and scored.json["windows"]["future"] and not scored.err
    seen = freddie("evaluate", "--data", store.path, "--model", out, "--split", "train,test")
    assert "trained on 10 of the 11 orbits" in seen.out and "simulated" in seen.out


def test_starting_from_a_model_adapts_it_and_never_scores_seen_time(freddie, store, tmp_path):
    flags = ["train", "--data", store.path, "--json"]
    parent = freddie(*flags, "--arch", "mlp", "--folds", 2, "--steps", 2).json["model"]
    config = write(tmp_path / "c.toml", "edge_weight = 2")
    answer = freddie(*flags, "--from", parent, "--steps", 2, "--config", config)
    result, before = answer.json, load_model(parent)
    assert "macro_f1" not in result and result["seen_orbits"] == 3 and "does not use edge_weight" in answer.err
    same = all(map(torch.equal, load_model(result["model"]).parameters(), before.parameters()))
    assert same != result["adaptation"]["changed"] and result["adaptation"]["after"] >= result["adaptation"]["before"]
    assert "keeps the arch" in freddie("train", "--from", "general", "--arch", "mlp").refusal


def test_folds_make_an_ensemble_and_resume_keeps_finished_members(freddie, store, monkeypatch):
    flags = ["--data", store.path, "--arch", "mlp", "--folds", 2, "--json"]
    first = freddie("train", *flags, "--steps", 20).json
    path = Path(first["model"])
    members = [load_model(member) for member in sorted(path.parent.glob("fold-*"))]
    assert not set(members[0].card.trained_on) & set(members[1].card.trained_on)
    assert set(load_model(path).card.trained_on) == {(o.start, o.stop) for o in store.split("train,eval")}
    assert first["parameters"] == 2 * 245_180

    monkeypatch.setattr(model_training, "fit", None)
    Run.open(path.parent).save("unfinished")
    assert freddie("train", *flags, "--steps", 20, "--resume", path.parent).json["macro_f1"] == first["macro_f1"]
    assert "began with --steps 20" in freddie("train", *flags, "--steps", 21, "--resume", path.parent).refusal


@pytest.mark.parametrize(
    ("flags", "config", "cause"),
    [
        (["--steps", 0], "", "steps = 0"),
        (["--minutes", "nan"], "", "minutes"),
        (["--device", "cuda:99"], "", "no such GPU"),
        (["--recipe", "mine"], "", "choose from: tuned, quick, thesis"),
        ([], "rate = 1", "unknown setting 'rate'"),
        ([], "steps = ", "cannot be read as TOML"),
        ([], "options = {height = 3}", "no option 'height'"),
        ([], "options = {kernel = 4}", "must be odd"),
        ([], "further_data = {'none.h5' = 0.2}", "none.h5: no such store"),
        ([], "further_data = {'a.h5' = 0.6, 'b.h5' = 0.4}", "must leave some windows"),
        ([], "window = 5_000", "multiple of 1024"),
        ([], "features = ['magic']", "unknown feature 'magic'"),
    ],
)
def test_bad_settings_leave_an_existing_model_alone(freddie, store, tmp_path, flags, config, cause):
    earlier = model_path(None).read_bytes()
    out, config = write(tmp_path / "m.safetensors", earlier), write(tmp_path / "c.toml", config)
    assert cause in freddie("train", "--data", store.path, "--out", out, "--config", config, *flags).refusal
    assert out.read_bytes() == earlier


def test_from_python_the_result_is_the_commands_and_stands_for_its_model(freddie, store, tmp_path):
    environment, level = dict(os.environ), logging.getLogger("mlflow").level
    trained = fc.train(data=store.path, arch="mlp", steps=2)
    assert dict(os.environ) == environment and level in (logging.NOTSET, logging.getLogger("mlflow").level)
    assert trained.to_dict() == freddie("train", "--resume", trained.folder, "--json").json
    assert trained.scores["macro_f1"] == trained.macro_f1 == trained.to_dict()["macro_f1"]
    tuned = fc.train(data=store.path, from_=trained, steps=1, out=tmp_path / "tuned")
    assert load_model(tuned).card.arch == "mlp" and "Scores on the eval split" in repr(tuned)
