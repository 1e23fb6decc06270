"""What MLflow holds of a run, with a real database and without Ray."""

import json
import shlex
import shutil
import sqlite3
import tomllib
from contextlib import chdir, closing
from pathlib import Path

import pandas as pd
import pytest

import freddie_core as fc
from freddie_core.experiments import mlflow_mirror, mlflow_store
from freddie_core.experiments.mlflow_mirror import tracked, unsent_files
from freddie_core.experiments.mlflow_store import guarded_mlflow, tracking_uri
from freddie_core.experiments.processes import environment
from freddie_core.model.settings import note_other_data, training_settings
from freddie_core.run import Request, Run
from helpers import artifact, recorded_runs, write


def search_run(store):
    return Run.new(Request(command="search", settings={"training": {}}, store=store.path))


def test_a_training_is_done_again_from_its_logged_file_and_its_model_makes_the_catalogue(
    freddie, store, orbit_files, tmp_path
):
    config = write(tmp_path / "c.toml", "batch_size = 16\nchecks = 2\n[options]\nwidth = 16")
    first = freddie(
        "train", "--data", store.path, "--arch", "mlp", "--steps", 60, "--seed", 3, "--config", config, "--json"
    ).json
    (run,) = recorded_runs("train")
    config.unlink()
    again = fc.train(config=artifact(run, "settings.toml"))
    assert (again.macro_f1, again.model.read_bytes()) == (first["macro_f1"], Path(first["model"]).read_bytes())
    settings = tomllib.loads(artifact(run, "settings.toml").read_text())
    assert (settings["features"], settings["optimiser"]) == (["position", "field", "spread"], "adamw")

    tags, (given,) = run.data.tags, run.inputs.dataset_inputs
    assert shlex.split(tags["freddie.command"])[:4] == ["freddie", "train", "--data", str(store.path)]
    assert f"freddie {tags['version.freddie']}" in tags["version.plugins"] and tags["device"] == first["device"]
    assert (given.dataset.digest, run.data.params["options.width"]) == (store.fingerprint, "16")
    assert len(json.loads(artifact(run, "data.json").read_text())["orbits"]) == len(store.orbits)
    assert artifact(run, "training-of-mlp-simulated-orbits.png").read_bytes().startswith(b"\x89PNG")

    measurements = pd.read_csv(min(orbit_files[0].iterdir()))
    with guarded_mlflow() as mlflow, chdir(tmp_path):  # MLflow makes a database in the current folder
        logged = mlflow.pyfunc.load_model(first["mlflow_model"])
        catalogue = logged.predict(measurements)
        indexed = measurements.set_index(pd.to_datetime(measurements["DATE"]).rename(None)).drop(columns="DATE")
        assert logged.predict(indexed).equals(catalogue)
    assert len(catalogue) and catalogue.equals(fc.Detector(first["model"]).crossings(measurements))
    assert logged.metadata.get_output_schema().input_names() == list(catalogue)
    assert "BX_MSO" in logged.metadata.get_input_schema().required_input_names()


def test_a_fine_tuning_by_the_thesis_recipe_is_done_again_from_what_is_logged(store, tmp_path):
    parent = fc.train(data=store.path, arch="unet", steps=20, config=write(tmp_path / "c.toml", "options.width = 8"))
    first = fc.train(data=store.path, from_=parent, recipe="thesis", steps=2)
    run = recorded_runs("train")[0]
    shutil.rmtree(parent.folder)
    again = fc.train(config=artifact(run, "settings.toml"), from_=artifact(run, "from/unet.safetensors"))
    assert again.model.read_bytes() == first.model.read_bytes() != artifact(run, "from/unet.safetensors").read_bytes()


def test_a_logged_file_that_meets_other_data_gets_a_note(store, tmp_path, caplog):
    with tracked(search_run(store), store):
        pass
    logged = artifact(recorded_runs("search", roots=True)[0], "settings.toml")
    note_other_data(logged, store)
    assert not caplog.text
    other = write(tmp_path / "other.toml", logged.read_text().replace(store.fingerprint, "0"))
    fc.train(config=other, data=store.path, arch="mlp", steps=1)
    assert "was logged with other data or labels" in caplog.text


def test_a_failed_upload_holds_up_nothing_else_and_is_sent_at_resume(store, workspace, tmp_path, monkeypatch, caplog):
    def no_storage(*_, **__):
        raise ModuleNotFoundError("No module named 'boto3'")

    with monkeypatch.context() as patch, guarded_mlflow() as mlflow:
        patch.setattr(mlflow.MlflowClient, "log_artifacts", no_storage)
        trained = fc.train(data=store.path, arch="mlp", steps=2)
    (run,) = recorded_runs("train")
    assert (run.info.status, run.data.metrics["macro_f1"], trained.mlflow_model) == ("FINISHED", trained.macro_f1, None)
    assert "boto3" in caplog.text and "MLflow lacks 1 records" in caplog.text
    monkeypatch.setenv("FREDDIE_HOME", str(workspace.rename(tmp_path / "moved")))
    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._artifact_repos_cache", {})  # as in a new process
    resumed, (run,) = fc.train(resume=True), recorded_runs("train")
    assert resumed.mlflow_model == f"{run.info.artifact_uri}/model"
    assert artifact(run, "model/MLmodel").exists() and not unsent_files(Run.open(resumed.folder))


def test_what_a_server_missed_is_sent_in_order_when_it_is_back(store, monkeypatch):
    monkeypatch.setattr(mlflow_mirror, "_LEAST_PAUSE", 0)
    monkeypatch.setattr(mlflow_mirror, "_PAUSE_FACTOR", 0)
    with tracked(run := search_run(store), store) as tracker:
        with monkeypatch.context() as away:
            away.setattr(tracker._client, "_mlflow", None)
            tracker.scores(tracker.start("a", {"width": 8}, training=training_settings({"arch": "mlp"})), {"loss": 2})
            tracker.finish("a")
        assert unsent_files(run) and not recorded_runs("search")
        tracker.start("b", {})
        assert not unsent_files(run)
    (root,), trials = recorded_runs("search", roots=True), {r.info.run_name[0]: r for r in recorded_runs("search")}
    assert (trials["a"].data.metrics, trials["a"].data.params["width"]) == ({"loss": 2}, "8")
    assert {(r.info.status, r.data.tags["mlflow.parentRunId"]) for r in trials.values()} == {
        ("FINISHED", root.info.run_id)
    }
    assert tomllib.loads(artifact(trials["a"], "settings.toml").read_text())["arch"] == "mlp"


def test_a_resumed_run_keeps_the_parameters_that_it_began_with(store):
    run = search_run(store)
    for width in ("8", "8.0"):
        with tracked(run, store) as tracker:
            tracker.finish(tracker.start("a", {"width": width}), "KILLED")
    assert recorded_runs("search")[0].data.params["width"] == "8" and not unsent_files(run)


def test_a_workspace_that_was_deleted_is_recorded_in_anew(store, workspace):
    for _ in range(2):
        shutil.rmtree(workspace, ignore_errors=True)
        with tracked(run := search_run(store), store):
            pass
    assert len(recorded_runs("search", roots=True)) == 1 and not unsent_files(run)


@pytest.mark.parametrize("experiment", ["freddie-search", "Default"])
def test_a_workspace_keeps_its_records_whatever_its_name_and_wherever_it_goes(store, tmp_path, monkeypatch, experiment):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", experiment)
    monkeypatch.setenv("FREDDIE_HOME", str(workspace := tmp_path / "what? 100%25"))
    with tracked(search_run(store), store):
        pass
    assert list(tmp_path.iterdir()) == [workspace]
    moved = workspace.rename(tmp_path / "why? #50%41")
    monkeypatch.setenv("FREDDIE_HOME", str(moved))
    with tracked(search_run(store), store):
        pass
    files = [artifact(run, "settings.toml") for run in recorded_runs("search", roots=True)]
    assert len(files) == len(list(moved.rglob("settings.toml"))) == 2 and all(file.exists() for file in files)
    assert list(tmp_path.iterdir()) == [moved]


def registered_text(name):
    with guarded_mlflow() as mlflow, environment({"MLFLOW_TRACKING_URI": tracking_uri()}):
        return Path(mlflow.artifacts.download_artifacts(f"models:/{name}"), "weights").read_text()


def with_a_registered_model(store):
    with tracked(search_run(store), store) as tracker:
        tracker.attach_text(tracker.root, "model/weights", "learned")
        tracker.scores(tracker.start("a", {"width": 8}), {"loss": 2})
        tracker.scores("a", {"loss": 1}, step=1)
    (root,) = recorded_runs("search", roots=True)
    with guarded_mlflow() as mlflow:
        client = mlflow.MlflowClient(tracking_uri(), tracking_uri())
        client.create_registered_model("best")
        client.create_model_version("best", f"{root.info.artifact_uri}/model", root.info.run_id)


def test_a_registered_model_is_found_after_a_move_and_a_copy_leaves_the_original_alone(
    store, workspace, tmp_path, monkeypatch
):
    with_a_registered_model(store)
    before = sorted(workspace.rglob("*"))
    monkeypatch.setenv("FREDDIE_HOME", str(shutil.copytree(workspace, tmp_path / "copy")))
    with tracked(search_run(store), store):
        pass
    assert sorted(workspace.rglob("*")) == before
    shutil.rmtree(workspace)
    assert registered_text("best/1") == "learned"


def test_a_workspace_with_plain_file_locations_is_recorded_anew_after_a_move(store, workspace, tmp_path, monkeypatch):
    tracking_uri()
    with monkeypatch.context() as earlier:
        earlier.setattr(mlflow_store, "_artifact_location", (workspace / "mlflow-artifacts").as_uri)
        with_a_registered_model(store)
    monkeypatch.setenv("FREDDIE_HOME", str(workspace.rename(tmp_path / "moved")))
    (root,), (trial,) = recorded_runs("search", roots=True), recorded_runs("search")
    assert (trial.data.tags["mlflow.parentRunId"], trial.data.params["width"]) == (root.info.run_id, "8")
    assert trial.data.metrics == {"loss": 1} and artifact(root, "settings.toml").exists()
    assert registered_text("best/latest") == "learned" and not workspace.exists()


def test_the_database_of_an_older_mlflow_is_upgraded_after_a_copy(store, workspace, tmp_path, monkeypatch):
    with tracked(search_run(store), store):
        pass
    monkeypatch.setenv("FREDDIE_HOME", str(moved := workspace.rename(tmp_path / "older")))
    with guarded_mlflow():
        from alembic import command
        from mlflow.store.db.utils import _get_alembic_config

        command.downgrade(_get_alembic_config(f"sqlite:///{moved / 'mlflow.db'}"), "-1")
    older = (moved / "mlflow.db").read_bytes()
    with tracked(search_run(store), store):
        pass
    assert len(recorded_runs("search", roots=True)) == 2
    assert [kept.read_bytes() for kept in moved.glob("mlflow-before-*.db")] == [older]


def test_the_database_of_a_newer_mlflow_is_refused_and_left_alone(workspace, tmp_path, monkeypatch):
    tracking_uri()
    monkeypatch.setenv("FREDDIE_HOME", str(moved := workspace.rename(tmp_path / "newer")))
    with closing(sqlite3.connect(moved / "mlflow.db")) as tables, tables:
        tables.execute("UPDATE alembic_version SET version_num = 'future'")
    newer = (moved / "mlflow.db").read_bytes()
    with pytest.raises(fc.InputError, match="a newer one may have written it"):
        tracking_uri()
    assert (moved / "mlflow.db").read_bytes() == newer


def test_the_users_experiment_is_used(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "freddie-thesis")
    with tracked(search_run(store), store):
        pass
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert len(recorded_runs("thesis", roots=True)) == 1
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "freddie-thesis")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    assert mlflow_store.experiment_name("train") == "/Shared/freddie-thesis"
    with pytest.raises(fc.InputError, match="in its own pages"):
        fc.ui()
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Users/me/x")
    assert mlflow_store.experiment_name("train") == "/Users/me/x"
