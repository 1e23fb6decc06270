"""The real commands, each in its own process, with real Ray and MLflow."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from freddie_core.learning.model_file import load_model
from helpers import recorded_runs, write


class Watched:
    """A command whose processes and sockets are noted while it runs."""

    def __init__(self, folder, *arguments):
        self._out, self._err = folder / "out", folder / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [sys.executable, "-m", "freddie_cli", *map(str, arguments)]
            self.process = psutil.Popen(command, stdout=out, stderr=err, stdin=subprocess.DEVNULL)
        self.children, self.addresses = set(), set()

    def watch(self, until=lambda: False):
        deadline = time.monotonic() + 400
        while self.process.poll() is None and not until():
            if time.monotonic() > deadline:
                self.process.terminate()
                pytest.fail("the command hangs")
            try:
                self.children |= set(self.process.children(recursive=True))
                for process in (self.process, *self.process.children(recursive=True)):
                    self.addresses |= {end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end}
            except psutil.Error:
                pass
            time.sleep(0.5)
        return self

    @property
    def json(self):
        assert self.process.returncode == 0, self._err.read_text()
        return json.loads(self._out.read_text())

    def assert_clean(self):
        assert "Traceback" not in self._err.read_text()
        assert self.addresses and all(
            ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in self.addresses
        )
        _, alive = psutil.wait_procs(self.children, timeout=20)
        assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def test_search(store, tmp_path, workspace):
    config = write(tmp_path / "small.toml", "batch_size = 4")
    flags = ["--arch", "mlp,unet", "--trials", 3, "--steps", 12, "--config", config, "--data", store.path, "--json"]
    command = Watched(tmp_path, "search", *flags).watch()
    result = command.json
    command.assert_clean()
    assert result["simulated"]
    assert sorted(row["arch"] for row in result["leaderboard"]) == ["mlp", "unet"]
    assert result["leaderboard"][0]["macro_f1"] == max(row["macro_f1"] or 0 for row in result["trials"])
    for row in result["leaderboard"]:
        assert load_model(row["model"]).parameter_count() == row["parameters"]

    defaults = [row for row in result["trials"] if row["trial"] == 1]
    assert [(row["state"], row["steps"]) for row in defaults] == [("finished", 12)] * 2
    assert defaults[0]["parameters"] == 245_180
    assert {(row["state"], row["steps"]) for row in result["trials"]} <= {
        ("finished", 12),
        ("stopped", 3),
        ("stopped", 6),
    }

    runs = {run.info.run_name.split()[0]: run for run in recorded_runs("search")}
    assert len(runs) == len(result["trials"]) == 6
    for row in result["trials"]:
        run = runs[f"{row['arch']}-{row['trial']}"]
        assert (run.data.metrics.get("macro_f1"), run.data.params["data"]) == (row["macro_f1"], store.fingerprint)
    assert not list(workspace.glob("runs/*/store.h5"))


def test_active_learning(store, tmp_path):
    flags = ["--acquisition", "entropy-labelled,random", "--schedule", "double", "--seeds", 2, "--max-orbits", 3]
    result = Watched(tmp_path, "al", *flags, "--arch", "mlp", "--steps", 5, "--data", store.path, "--json").watch().json
    runs = {(run["acquisition"], run["seed"]): run for run in result["runs"]}
    assert {key: run["uses_pool_labels"] for key, run in runs.items()} == {
        (name, seed): name != "random" for name in ("entropy-labelled", "random") for seed in (0, 1)
    }
    for run in runs.values():
        assert [entry["orbits"] for entry in run["rounds"]] == [1, 2, 3]
        assert len({start for entry in run["rounds"] for start in entry["added"]}) == 3
        assert run["rounds"][0]["added"] == runs["random", run["seed"]]["rounds"][0]["added"]

    recorded = [run for run in recorded_runs("al") if "round" in run.data.params]
    assert len(recorded) == 12
    for run in recorded:
        facts = run.data.params
        entry = runs[facts["acquisition"], int(facts["seed"])]["rounds"][int(facts["round"]) - 1]
        assert run.data.tags["added"].split() == entry["added"]
        for key in ("macro_f1", "worst_orbit_uncertainty", "worst_step_uncertainty"):
            assert run.data.metrics[key] == entry[key]


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_gives_status_130_and_leaves_no_process(store, tmp_path, workspace):
    command = Watched(tmp_path, "al", "--arch", "mlp", "--schedule", "double", "--steps", 400, "--data", store.path)
    command.watch(until=lambda: any(workspace.glob("runs/*/*.safetensors"))).process.send_signal(signal.SIGINT)
    assert command.watch().process.returncode == 130
    command.assert_clean()
    assert {run.info.status for run in recorded_runs("al") if "round" not in run.data.params} == {"KILLED"}
