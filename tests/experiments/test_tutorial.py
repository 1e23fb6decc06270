"""The examples and commands of docs/plugins.md, and what becomes of their options."""

import json
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

import freddie_core as fc
from freddie_core import InputError, testing
from freddie_core.model.model_file import load_model
from helpers import ROOT, artifact, recorded_runs, same_weights, write

PAGE = (ROOT / "docs/plugins.md").read_text()
FILES = {name: text for text, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", PAGE, re.DOTALL)}
IDEAS = ROOT / "plugins/example/ideas"
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^freddie .*", PAGE, re.MULTILINE)]
SMALL = {"train": "--steps 2", "search": "--steps 2", "al": "--steps 2", "simulate": "--orbits 4"}


@pytest.fixture(autouse=True)
def among_the_files(own_registry, without_ray, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(tmp_path / name, text)


def config(text):
    for path in ("offset.py", *(IDEAS / f"{name}.py" for name in ("transport", "ordinal", "smoothed", "climb"))):
        testing.load_plugin(path)
    return write(Path("own.toml"), f"batch_size = 8\nchecks = 1\n{text}")


@pytest.mark.parametrize("plugin", dict.fromkeys(command[1] for command in COMMANDS))
def test_the_commands(freddie, store, plugin):
    for command in (command for command in COMMANDS if command[1] == plugin):
        data = ["--data", store.path] * (
            command[2] in ("train", "search", "al", "evaluate") and "--data" not in command
        )
        result = freddie(*command, *SMALL.get(command[2], "").split(), *data, "--json").json
        assert [trial["error"] for trial in result.get("trials", ()) if trial["state"] != "finished"] == []


def test_the_checks():
    assert PAGE.count("```python") == sum(name.endswith(".py") for name in FILES)
    runpy.run_path("test_ideas.py")
    config("")
    testing.check_loss("transport")
    testing.check_head("ordinal")
    testing.check_decoder("smoothed")
    testing.check_searcher("climb")


def test_options_reach_the_model_and_mlflow_and_the_logged_file_repeats_the_run(store):
    chosen = 'head = "ordinal"\nloss = "transport"\naugment = ["offset"]\ndecoder = "smoothed"\nsharpness = 3\n'
    given = {"data": store.path, "arch": "mlp", "windows": 85}
    first = fc.train(config=config(chosen + "smoothing = 9"), **given)
    (run,) = recorded_runs("train")
    expected = {"sharpness": 3.0, "transport_weight": 1.0, "offset_nt": 1.0, "smoothing": 9}
    assert {name: run.data.params[name] for name in expected} == {k: str(v) for k, v in expected.items()}
    assert expected.items() <= tomllib.loads(artifact(run, "settings.toml").read_text()).items()
    assert first.steps == 10 and same_weights(first.model, fc.train(config=artifact(run, "settings.toml")).model)
    for changed in ("offset_nt = 4", "transport_weight = 4"):
        assert not same_weights(first.model, fc.train(config=config(chosen + changed), **given).model)

    def score(decoder):
        return fc.evaluate(model=first, data=store.path, split="eval", decoder=decoder).to_dict()["macro_f1"]

    assert first.macro_f1 == pytest.approx(score(None), abs=1e-4) and score(None) != score("smoothed:smoothing=999")
    tuned = load_model(fc.train(data=store.path, from_=first, steps=1).model).card
    assert (tuned.decoder, tuned.plugin_options) == ("smoothed", {"sharpness": 3.0, "smoothing": 9})
    assert {"file ordinal.py", "file smoothed.py"} <= set(tuned.packages)
    with pytest.raises(InputError, match=r"keeps the sharpness of its model, which is 3\.0"):
        fc.train(data=store.path, from_=first, config=config("sharpness = 1"))


def test_a_search_varies_options_and_plugins_and_repeats_from_its_logged_file(store):
    file = config('decoder = "smoothed"\nrandom_trials = 2').read_text().replace("checks = 1\n", "")
    given = {"arch": "mlp", "trials": 3, "flops": 1e8, "features": "derived", "vary": "smoothing,loss,transport_weight"}
    first = fc.search(data=store.path, config=write(Path("own.toml"), file), **given)
    values = [json.loads(text) for text in first.trials["values"]]
    assert (values[0]["smoothing"], values[0]["loss"], values[0]["transport_weight"]) == (31, "cross-entropy", 1)
    assert len({one["smoothing"] for one in values}) == 3 and all(type(one["smoothing"]) is int for one in values)
    assert all(1e8 - row.flops / row.steps < row.flops <= 1e8 for row in first.trial_rows)
    assert first.leaderboard["feature_set"].to_list() == ["derived"] and "derived" in repr(first)

    runs = recorded_runs("search")
    assert {run.data.params.get("smoothing") for run in runs} >= {str(one["smoothing"]) for one in values}
    (root,) = recorded_runs("search", roots=True)
    assert (root.data.params["searcher"], root.data.params["random_trials"]) == ("tpe", "2")
    again, columns = fc.search(config=artifact(root, "settings.toml")), ["values", "steps", "macro_f1"]
    assert again.trials[columns].equals(first.trials[columns])


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ('augment = ["offset"]\noffset_nt = -1', {}, "offset_nt = -1: input should be greater"),
        ('smoothing = "wide"', {}, "smoothing = 'wide': input should be a valid integer"),
        ("offset = 1", {}, "unknown setting 'offset'; choose from: .*offset_nt"),
        ('augment = ["shift"]', {}, "unknown augmentation 'shift'; choose from: replay, .*, offset"),
        ('[options]\nblock = "dense"', {"arch": "unet"}, "block = 'dense': input should be 'light', "),
        ("", {"vary": "offset_nt"}, "offset_nt is an option of augmentation 'offset' .* not in use"),
        ("", {"searcher": "grid"}, "unknown searcher 'grid'; choose from: tpe, random, controller, climb"),
        ("", {"flops": 1e9, "minutes": 1}, "do not go together"),
        ("", {"features": "wrong"}, "unknown feature 'wrong'"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_work(workspace, text, arguments, cause):
    with pytest.raises(InputError, match=cause):
        fc.search(config=config(text), **{"arch": "mlp", **arguments})
    assert not workspace.exists()


def test_an_option_of_a_plugin_that_is_not_in_use_gets_a_note(store, caplog):
    with pytest.raises(InputError, match="less than one step of mlp"):
        fc.train(data=store.path, arch="mlp", flops=1e3, config=config("offset_nt = 2\nfocal_gamma = 1"))
    assert [record.getMessage() for record in caplog.records if "no effect" in record.msg] == [
        "offset_nt has no effect: it is for the augmentation 'offset', which is not in use"
    ]
