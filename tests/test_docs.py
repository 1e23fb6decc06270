"""The manual's commands, run on three simulated days that a local server offers as the archive."""

import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest

from freddie_core import __version__
from freddie_mercury.archive import table_path
from freddie_mercury.geometry import MERCURY
from freddie_simulator.orbits import Plan, simulate_orbit
from helpers import ROOT, SHORT_PERIOD, at, pds_text, write, write_orbits
from processes import Watched

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS_FOR_A_TEST = {
    "train": "--steps 2",
    "search": "--steps 2 --trials 1 --arch unet",
    "al": "--steps 2",
    "review": "--no-browser",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith(("freddie ", "./run al"))]


def run_briefly(arguments):
    command = Watched(*arguments, *" ".join(FLAGS_FOR_A_TEST.get(word, "") for word in arguments).split())
    if arguments[0] == "review":
        command.watch(until=lambda: "Ctrl-C" in command.err).process.send_signal(signal.SIGINT)
    assert command.status == 0, (arguments, command.err)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FREDDIE_HOME")


@pytest.fixture
def archive(tmp_path, monkeypatch):
    plans = [Plan(at("2013-04-18") + number * SHORT_PERIOD, SHORT_PERIOD, seed=2) for number in range(9)]
    write_orbits(plans, tmp_path / "simulated").rename(tmp_path / "philpott_2020.tab")
    for first in range(0, 9, 3):
        day = [simulate_orbit(plan, MERCURY)[0] for plan in plans[first : first + 3]]
        time, values = np.concatenate([s.time for s in day]), np.concatenate([s.values for s in day])
        name = table_path(datetime.fromtimestamp(int(time[0]), UTC).date(), full_cadence=False)
        write(tmp_path / "served" / name, pds_text(time.tolist(), values.tolist()))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("FREDDIE_PDS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


def test_the_readme(archive, tmp_path):
    setting_up, *paths = commands("README.md")
    assert setting_up in paths  # the researcher's path repeats it
    for arguments in paths:
        run_briefly(arguments)
    assert [len(pl.read_csv(tmp_path / f"{name}.csv")) for name in ("crossings", "reviewed", "angles")] == [36] * 3
    assert (tmp_path / "orbit.png").exists() and (tmp_path / "standoff.pdf").exists()
    (example,) = blocks("README.md", "python")
    assert len(runpy.run_path(str(write(tmp_path / "example.py", example)))["crossings"]) == 36
    assert {page.parent.name.split("-")[0] for page in tmp_path.rglob("report.html")} == {"review", "al"}


def test_the_python_example(tmp_path):
    code = "".join(blocks("docs/python.md", "python")).replace("steps=50", "steps=2")
    names = runpy.run_path(str(write(tmp_path / "example.py", code)))
    assert set(pl.read_csv(tmp_path / "crossings.csv")["model"]) == {"tuned"}
    assert (tmp_path / "orbit.pdf").exists() and "Catalogue" in (tmp_path / "crossings.html").read_text()
    assert list(names["crossings"]["boundary"]) == ["SK", "MP", "MP", "SK"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_flag_exists(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    sections = dict(
        re.findall(r"## freddie (\w+)\n(.*?)(?=\n## |\Z)", (ROOT / "docs/commands.md").read_text(), re.DOTALL)
    )
    for arguments in commands(page):
        name, *rest = arguments[2:] if arguments[0] == "--plugin" else arguments
        assert [flag for flag in rest if flag.startswith("--") and f"`{flag}`" not in sections[name]] == []


def test_the_command_reference_and_the_citation_are_up_to_date():
    assert runpy.run_path(ROOT / "docs/command_reference.py")["reference"]() == (ROOT / "docs/commands.md").read_text()
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_the_gpu_benchmark_runs_with_light_dependencies_alone():
    absent = ["ray", "mlflow", "optuna", "polars", "pyarrow", "matplotlib", "typer", "rich", "pandas"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import gpu; gpu.main()"
    command = [sys.executable, "-c", code, "--device", "cpu", "--seconds", "0.01"]
    result = subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT / "benchmarks")}, capture_output=True)
    assert b"100.00% of seconds the same" in result.stdout and result.returncode == 0, result.stderr
