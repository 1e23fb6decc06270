"""Two nodes on one machine. A path under /proc/self/cwd is another place for each process, as on unshared disks."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch

from freddie_core import InputError
from freddie_core.experiments.scheduling import Cluster, Size, plan_slots
from helpers import free_port, install_plugin, same_weights
from processes import running

DRIVERS_OWN = Path("/proc/self/cwd")
NO_IDLE_WORKERS = {"RAY_enable_worker_prestart": "false", "RAY_prestart_worker_first_driver": "false"}


@pytest.fixture(scope="module")
def cluster():
    if not DRIVERS_OWN.exists():
        pytest.skip("needs Linux")
    private = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        running(
            sys.executable,
            Path(__file__).with_name("two_nodes.py"),
            cwd=folder,
            env=os.environ | private | {"RAY_TMPDIR": folder, "FAULTS": folder} | NO_IDLE_WORKERS,
            **pipes,
        ) as head,
    ):
        Path(folder, "nodes").mkdir()
        address = head.stdout.readline().strip()
        assert address
        yield address, private


@pytest.fixture
def address(cluster, tmp_path, monkeypatch):
    address, private = cluster
    (tmp_path / "driver").mkdir()
    monkeypatch.chdir(tmp_path / "driver")
    for name, value in {**private, "FREDDIE_HOME": str(DRIVERS_OWN / "work")}.items():
        monkeypatch.setenv(name, value)
    return address


@pytest.fixture
def faulty(faulty, own_registry):
    return faulty


def test_trials_run_on_both_nodes_and_outlast_a_dead_worker_and_a_spoiled_gpu(
    address, faulty, freddie, store, tmp_path
):
    shutil.copyfile(store.path, "store.h5")
    flags = ["--arch", "spoils,dies-once,tiny", "--trials", 1, "--seeds", 2, "--steps", 20, "--gpus-per-trial", 0.5]
    places = ["--address", address, "--data", DRIVERS_OWN / "store.h5", "--storage", tmp_path / "shared"]
    search = freddie(*faulty, "search", *flags, *places, "--json")
    rows = {row["name"]: row for row in search.json["trials"]}
    assert "device-side assert" in rows.pop("spoils-1")["error"]
    assert [(row["state"], row["gpus"]) for row in rows.values()] == [("finished", ["0"])] * 4
    if not torch.cuda.is_available():
        assert {row["device"] for row in rows.values()} == {"cpu"} and search.err.count("cannot use its GPU") == 1
    assert len({row["node"] for row in rows.values()}) == 2
    assert (rows["dies-once-1"]["restarts"], rows["dies-once-1"]["resumed_at"]) == (1, 10)
    assert same_weights(rows["dies-once-1"]["model"], rows["tiny-1"]["model"])


def test_unshared_storage_gets_a_message_at_the_start(address, freddie, store):
    refusal = freddie("al", "--arch", "mlp", "--address", address, "--data", store.path).refusal
    assert "give --storage a folder that all nodes share" in refusal


def test_a_plugin_that_a_node_lacks_gets_a_message_at_the_start(address, faulty, freddie, store, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(install_plugin(tmp_path / "site", "faulty", faulty[1].read_text()))
    places = ["--address", address, "--data", store.path, "--storage", tmp_path / "shared"]
    refusal = freddie("features", "--arch", "tiny", *places).refusal
    assert "lacks the architecture 'tiny'; install its plugin on every node" in refusal


def test_an_address_where_nothing_listens_is_refused(freddie, store):
    assert "is empty" in freddie("search", "--address", "").refusal
    refusal = freddie("search", "--data", store.path, "--address", f"127.0.0.1:{free_port()}").refusal
    assert "no Ray cluster answers there" in refusal


@pytest.mark.parametrize(
    ("trials", "nodes", "wish", "slots"),
    [
        (12, [(2, 0)], {}, (2, 1, 0)),
        (1, [(8, 0)], {}, (1, 8, 0)),
        (12, [(8, 0, 2)], {}, (2, 4, 0)),
        (12, [(16, 4), (16, 4)], {}, (8, 4, 1)),
        (12, [(16, 2), (64, 0)], {"gpus_per_trial": 0.25}, (8, 2, 0.25)),
        (4, [(16, 2)], {"device": "cpu"}, (4, 4, 0)),
    ],
)
def test_every_gpu_is_used_and_the_cpus_are_shared_out(trials, nodes, wish, slots):
    assert plan_slots(trials, [Size(*node) for node in nodes], Cluster(**wish)) == slots


@pytest.mark.parametrize("wish", [{"gpus_per_trial": 0.5}, {"device": "cuda"}])
def test_a_missing_gpu_is_refused(wish):
    with pytest.raises(InputError, match="no node has one"):
        plan_slots(4, [Size(8, 0)], Cluster(**wish))
