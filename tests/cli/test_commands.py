import socket
import subprocess
import sys

import pytest

from helpers import write


@pytest.mark.parametrize(
    ("arguments", "valid"),
    [
        (["search", "--arch", "mlp,lstm"], "crnn"),
        (["train", "--arch", "lstm"], "unet"),
        (["al", "--acquisition", "entrpy"], "entropy-labelled"),
        (["al", "--schedule", "half"], "quarter"),
        (["prepare", "--dataset", "venus"], "simulated"),
    ],
)
def test_an_unknown_name_gets_the_valid_ones_before_any_work(freddie, workspace, arguments, valid):
    assert valid in freddie(*arguments).refusal
    assert not workspace.exists()


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "torch numpy"), ("predict", "ray mlflow matplotlib"), ("report", "torch ray mlflow")],
)
def test_heavy_libraries_are_imported_only_where_needed(freddie, orbit_files, tmp_path, command, unwanted):
    file = next(orbit_files[0].iterdir())
    if command == "report":
        freddie("predict", file, "--out", file := tmp_path / "crossings.csv")
    arguments = [command, str(file)]
    code = f"import sys; from freddie_cli.main import run; assert run({arguments}) == 0; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(unwanted.split()) & set(modules.splitlines()[-1].split())


def test_no_commands_help_imports_a_heavy_library():
    helps = "[run([name, '--help']) for name in COMMANDS] == [0] * len(COMMANDS)"
    code = f"import sys; from freddie_cli.main import COMMANDS, run; assert {helps}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "ray", "mlflow"} & set(modules.splitlines()[-1].split())


def test_simulate_writes_files_that_prepare_reads(freddie, tmp_path):
    folder = tmp_path / "[bold]odd name"
    assert "[bold]odd name" in freddie("simulate", folder, "--orbits", 2).out
    result = freddie(
        "prepare", folder / "orbits", "--labels", folder / "simulated-regions.csv", "--split", "chronological", "--json"
    )
    assert [(row["split"], row["labelled"]) for row in result.json["orbits"]] == [("train", 1), ("eval", 1)]


def test_compare_prints_scores_and_refuses_lists_of_different_times(freddie, orbit_files, tmp_path):
    regions = orbit_files[1]
    assert freddie("compare", regions, regions, "--json").json["MP_events"] == {"paired": 8, "missed": 0, "false": 0}
    assert "1.0000" in freddie("compare", regions, regions).out
    later = write(tmp_path / "later.csv", regions.read_text().replace("2013-", "2014-"))
    assert "no time in common" in freddie("compare", regions, later).refusal


def test_ui_refuses_a_port_that_is_taken(freddie):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "not free" in freddie("ui", "--port", taken.getsockname()[1]).refusal


PLUGIN_WITH_COMMANDS = """
from freddie_core import hookimpl

@hookimpl
def register_commands(terminal):
    def greet(name: str):
        "Say hello."
        terminal.say(f"hello {name}")

    def faulty(table: "Missing"): ...

    def plugins(): ...

    return [greet, faulty, plugins]
"""


def test_a_plugin_files_commands_appear_and_a_faulty_one_spoils_no_other(tmp_path):
    plugin = ["--plugin", str(write(tmp_path / "idea.py", PLUGIN_WITH_COMMANDS))]
    code = f"from freddie_cli.main import run; run({[*plugin, 'greet', 'you']}); run({[*plugin, '--help']})"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("hello you\n") and "Say hello." in result.stdout
    assert "'plugins' is taken" in result.stderr and "Missing" in result.stderr


def test_plugins_lists_features_planets_and_list_formats(freddie):
    listed = freddie("plugins", "--json").json
    for kind, name in (("features", "field"), ("planets", "mercury"), ("list_formats", "philpott")):
        assert next(row for row in listed[kind] if row["name"].lower() == name)["summary"]
