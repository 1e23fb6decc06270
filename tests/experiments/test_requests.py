"""What a call asks its run to do. No trial is started."""

import tomllib
from importlib import import_module
from unittest.mock import Mock

import pytest

import freddie_core as fc
from freddie_core import InputError, registry
from freddie_core.contracts import Loss, Option, Range, Schedule
from freddie_core.experiments import feature_selection, mlflow_mirror
from freddie_core.experiments.active import study
from freddie_core.experiments.search import leaderboard
from freddie_core.model.model_file import model_path
from freddie_core.plugin_options import names_by_registry
from freddie_core.spelling import as_command_line
from helpers import artifact, recorded_runs, write


class Planned(BaseException):
    pass


@pytest.fixture
def planned(store, monkeypatch):
    """Calls a command's function, and gives the run that it would work on."""

    def stop(run, *_):
        raise Planned(run)

    def plan(command, *run, **arguments):
        import_module("freddie_core.reviewing.person")  # imported under the patch, it would keep it for ever
        monkeypatch.setattr(mlflow_mirror, "run_to_result", stop)
        with pytest.raises(Planned) as stopped:
            getattr(fc, command)(*run, **{"data": store.path, **arguments})
        return stopped.value.args[0]

    return plan


def training_of(run):
    settings = run.request.settings
    if run.request.command == "search":
        return settings
    return settings.get("learners", [settings])[0]["training"]


@pytest.mark.parametrize("command", ["train", "search", "al", "features"])
def test_a_file_overrules_defaults_and_arguments_overrule_the_file(planned, tmp_path, command):
    def chosen(**arguments):
        training = training_of(planned(command, **arguments))
        return training["seed"], training["device"], training["steps"]

    config = write(tmp_path / "c.toml", "seed = 7\ndevice = 'cpu'\nsteps = 11")
    assert chosen()[:2] == (0, "auto")
    assert chosen(config=config) == (7, "cpu", 11)
    assert chosen(config=config, seed=0, device="auto", steps=3) == (0, "auto", 3)


@pytest.mark.parametrize("command", ["search", "al", "features"])
def test_the_files_device_decides_where_trials_run(planned, tmp_path, command):
    run = planned(command, config=write(tmp_path / "c.toml", "device = 'cpu'"))
    assert run.request.arguments["device"] == "cpu"


def test_a_search_says_which_of_the_files_settings_it_overrules(planned, tmp_path, caplog):
    planned("search", config=write(tmp_path / "c.toml", "minutes = 3\nchecks = 2\nbatch_size = 8"))
    assert "sets minutes and checks itself" in caplog.text


def test_train_refuses_to_replace_its_parent_or_another_kind_of_file(store, tmp_path, workspace):
    parent = write(tmp_path / "m", model_path(None).read_bytes())
    (tmp_path / "link").symlink_to(parent)
    notes = write(tmp_path / "notes.csv", "a,b\n")
    causes = {parent: "already reads", tmp_path / "link": "already reads", notes: "not a freddie model"}
    for out, cause in (causes | {store.path: "already reads"}).items():
        with pytest.raises(InputError, match=cause):
            fc.train(data=store.path, from_=parent, out=out)
    assert notes.read_text() == "a,b\n" and not workspace.exists()


def test_a_run_is_found_again_however_its_arguments_are_spelled(planned):
    with as_command_line():
        run = planned("search", arch="mlp,cnn", minutes=2.0)
    planned("search", arch="tcn")
    assert planned("search", arch=["mlp", "cnn"], minutes=2, seed=0, steps=None, resume=True).folder == run.folder
    assert planned("search", run.folder.name, resume=True).folder == run.folder
    with pytest.raises(InputError, match="began with arch='mlp,cnn'"):
        fc.search(run.folder, arch="all", resume=True)
    listed = fc.runs()
    assert listed.runs["resume"][0] == f"freddie search --resume {run.folder.name}"
    assert f"search('{run.folder.name}', resume=True)" in repr(listed)


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("train", {"folds": 1}),
        ("train", {"steps": "many"}),
        ("train", {"data": 3}),
        ("train", {"from_": "general", "folds": 2}),
        ("train", {"run": "store.h5"}),
        ("train", {"device": "cuda:"}),
        ("train", {"device": "cuda:01"}),
        ("search", {"arch": []}),
        ("search", {"vary": ["luck"]}),
        ("search", {"storage": "s3://bucket"}),
        ("search", {"recipe": "grandma"}),
        ("search", {"out": "table.docx"}),
        ("al", {"seeds": 0}),
        ("al", {"between": "rest"}),
        ("al", {"oracle": "delphi"}),
        ("al", {"acquisition": []}),
        ("al", {"schedule": "constant:0"}),
        ("features", {"device": "tpu"}),
        ("ui", {"port": 0}),
    ],
)
def test_bad_arguments_are_refused_in_pythons_words_before_any_work(workspace, command, arguments):
    with pytest.raises(InputError) as refusal:
        getattr(fc, command)(**arguments)
    assert "--" not in str(refusal.value) and not workspace.exists()


def test_a_schedule_keeps_its_capitals(planned, monkeypatch):
    schedule = Schedule(name="MySched", summary="", increment=lambda used, count=1: count)
    monkeypatch.setitem(registry.schedules._entries, schedule.name, (schedule, "a test"))
    assert planned("al", schedule="MySched:2").request.settings["learners"][0]["schedule"] == "MySched:2"


def test_features_are_kept_as_registered_since_a_model_file_is_read_by_those_names(planned):
    assert training_of(planned("train", features="Position,FIELD"))["features"] == ["position", "field"]


def test_an_option_with_capitals_can_be_varied(planned, tmp_path, monkeypatch):
    loss = Loss(name="own", summary="", compute=print, options={"offset_nT": Option(float, 1.0, Range(0, 2))})
    monkeypatch.setitem(registry.losses._entries, loss.name, (loss, "a test"))
    run = planned("search", arch="mlp", vary="offset_nt,Optimiser", config=write(tmp_path / "c.toml", "loss = 'own'"))
    assert run.request.settings["vary"] == ["offset_nT", "optimiser"]


def test_a_budget_that_is_given_replaces_the_files(planned, tmp_path):
    config = write(tmp_path / "c.toml", "[arguments.search]\narch = 'mlp'\nminutes = 3")
    settings = planned("search", config=config, flops=1e9).request.settings
    assert (settings["architectures"], settings["minutes"], settings["flops"]) == (["mlp"], None, 1e9)


@pytest.mark.parametrize(
    ("command", "wanted", "flags"),
    [("al", False, ["--no-self-training"]), ("al", True, ["--self-training"]), ("train", False, [])],
)
def test_the_recorded_command_has_a_switch_as_it_was_given(planned, command, wanted, flags):
    words = planned(command, self_training=wanted).request.command_line.split()
    assert [word for word in words if word.endswith("self-training")] == flags


def test_the_logged_file_finds_its_parent_from_any_folder(planned, store, tmp_path, monkeypatch):
    def logged(parent):
        with mlflow_mirror.tracked(planned("train", from_=parent), store):
            text = artifact(recorded_runs("train")[0], "settings.toml").read_text()
        return tomllib.loads(text)["arguments"]["train"]["from"]

    monkeypatch.chdir(tmp_path)
    own = write(tmp_path / "own.safetensors", model_path("simulator").read_bytes())
    assert (logged(own.name), logged("simulator")) == (str(own), "simulator")


@pytest.mark.parametrize(
    ("command", "module", "work"),
    [
        ("search", leaderboard, "run_search"),
        ("al", study, "run_study"),
        ("features", feature_selection, "select_features"),
    ],
)
def test_nodes_are_checked_for_every_kind_of_plugin_in_use(
    planned, store, tmp_path, monkeypatch, command, module, work
):
    run = planned(command, arch="mlp", config=write(tmp_path / "c.toml", "head = 'circle'\naugment = ['reorient']"))
    monkeypatch.setattr(module, "scheduler", scheduler := Mock(side_effect=Planned))
    with pytest.raises(Planned):
        getattr(module, work)(run, store, None, None)
    needed = names_by_registry(scheduler.call_args.args[-1])
    assert (needed["architectures"], needed["heads"], needed["augmentations"]) == (["mlp"], ["circle"], ["reorient"])
