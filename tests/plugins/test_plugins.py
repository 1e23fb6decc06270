import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from freddie_core import registry, testing
from helpers import ROOT, install_plugin, write
from processes import Watched

THESIS = ["mlp", "cnn", "fcnn", "rnn", "crnn", "cann"]
EXAMPLE = ROOT / "plugins" / "example"
CLASHING = """from freddie_core import hookimpl
from freddie_core.contracts import Schedule
@hookimpl
def register_schedules():
    return [*(Schedule(name=name, summary="", increment=abs) for name in ("own", "double")), "a string"]
@hookimpl
def register_datasets():
    raise KeyError("oops")
"""


def test_the_built_ins(freddie):
    names = {kind: {row["name"] for row in rows} for kind, rows in freddie("plugins", "--json").json.items()}
    uncertain = {"entropy", "entropy-labelled", "margin", "least-confidence", "bald"}
    assert len(names.pop("features")) >= 12
    assert names.pop("acquisitions") >= {*uncertain, "committee", "gradient", "loss-prediction", "coreset", "random"}
    assert names == {
        "heads": {"regions", "circle", "forecast"},
        "losses": {"cross-entropy"},
        "augmentations": {"replay", "reorient", "roam", "weather", "coarsen", "plasma", "unplace"},
        "decoders": {"ordered", "argmax"},
        "searchers": {"tpe", "random", "controller"},
        "planets": {"mercury", "venus", "earth", "mars", "jupiter", "saturn", "ganymede"},
        "list_formats": {"Philpott", "Philpott by orbit", "PyMess", "Sun", "Hollman"},
        "datasets": {
            "messenger",
            "tables",
            "simulated",
            "simulated-unusual",
            "simulated-mpo",
            "simulated-mio",
            "simulated-flyby",
            "simulated-varied",
        },
        "architectures": {*THESIS, "unet", "resnet", "tcn", "inception", "densenet", "transformer"},
        "schedules": {"constant", "double", "quarter", "proportional"},
    }
    assert "uses the pool's labels" in freddie("plugins").out


def test_dataset_contract(orbit_files):
    testing.check_dataset("simulated")
    testing.check_dataset("simulated-unusual")
    testing.check_dataset("messenger", orbit_files[0])


def test_a_broken_or_clashing_plugin_is_named_and_the_rest_work(tmp_path, monkeypatch):
    install_plugin(tmp_path, "broken", "import absent_library")
    monkeypatch.setenv("PYTHONPATH", str(install_plugin(tmp_path, "clashing", CLASHING)))
    command = Watched("plugins", "--json")
    assert [row["name"] for row in command.json["schedules"] if row["package"] == "clashing 1.0"] == ["own"]
    assert [row["name"] for row in command.json["datasets"]] == registry.datasets.names()
    for cause in (
        "broken of broken 1.0 failed to load: ModuleNotFoundError",
        "'double' of clashing 1.0 is ignored",
        "gave a str, not Schedule",
        "register_datasets of clashing 1.0 failed",
    ):
        assert cause in command.err


def test_a_plugin_file_that_cannot_load_is_named(freddie, tmp_path):
    assert (
        "idea.py: this plugin failed to load"
        in freddie("--plugin", write(tmp_path / "idea.py", "("), "plugins").refusal
    )


@pytest.fixture(scope="module")
def python_with_example(tmp_path_factory):
    """A new environment that sees this one's packages, after a pip install of the example."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder)
    packages = next(folder.glob("lib/*/site-packages"))
    write(packages / "parent.pth", f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    python = folder / "bin" / Path(sys.executable).name
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", EXAMPLE], check=True
    )
    return python


def test_the_example_passes_the_contract_tests(python_with_example):
    assert len((EXAMPLE / "freddie_example.py").read_text().splitlines()) < 100
    checks = "check_dataset('toy'), check_architecture('shallow'), check_acquisition('longest'), check_schedule('root')"
    subprocess.run([python_with_example, "-c", f"from freddie_core.testing import *; {checks}"], check=True)


def test_the_installed_example_is_listed_searched_and_used_in_workers(freddie, python_with_example):
    def result(*arguments):
        return Watched(*arguments, "--json", python=python_with_example).json

    listed = [
        row["name"] for rows in result("plugins").values() for row in rows if row["package"] == "freddie-example 1.0.0"
    ]
    assert listed == ["toy", "shallow", "longest", "root"]
    result("prepare", "--dataset", "toy", "--orbits", 7, "--faults", "mask")

    board = {row["arch"]: row for row in result("search", "--arch", "all", "--trials", 1, "--steps", 1)["leaderboard"]}
    assert set(board) == {*registry.architectures.names(), "shallow"}
    (run,) = result("al", "--arch", "shallow", "--acquisition", "longest", "--schedule", "root", "--steps", 5)["runs"]
    assert [entry["orbits"] for entry in run["rounds"]] == [2, 5]
    assert "install freddie-example 1.0.0" in freddie("evaluate", "--model", board["shallow"]["model"]).refusal
