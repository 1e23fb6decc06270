"""Hardware and systems that the tests do not have, at the narrowest seam."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
import torch

from freddie_core import InputError
from freddie_core.experiments import processes, ray_cluster
from freddie_core.experiments.scheduling import Cluster, Hardware, Size, plan_slots, usable_size
from freddie_core.model import devices
from freddie_core.model.optimising import load_checkpoint, save_checkpoint
from freddie_core.model.settings import training_settings
from freddie_core.model.training import new_model
from freddie_core.run import Request, Run


@pytest.fixture
def old_card(monkeypatch):
    """Torch counts a GPU, and the first operation on it really fails."""
    if torch.cuda.is_available():
        pytest.skip("has a GPU that works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    devices._note_fallback.cache_clear()


def test_a_gpu_that_does_not_work_is_passed_over_with_a_note_or_refused(old_card, caplog):
    assert devices.choose_device("auto").type == "cpu" and "so the CPU is used" in caplog.text
    assert devices.usable_gpus() == []
    with pytest.raises(InputError, match="cannot use it"):
        devices.choose_device("cuda")


def test_workers_see_only_the_gpus_that_work(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,7")
    assert devices.only_these_gpus([0, 2]) == {"CUDA_VISIBLE_DEVICES": "4,7"} and not devices.only_these_gpus([0, 1, 2])


def test_a_gpu_that_torch_cannot_use_does_not_hold_trials_back(caplog):
    node = "node a", Size(16, 1), Hardware(16, 0)
    assert plan_slots(12, [usable_size(*node, Cluster())], Cluster()) == (12, 1, 0)
    assert "of which torch can use 0" in caplog.text
    with pytest.raises(InputError, match="of which torch can use 0"):
        usable_size(*node, Cluster(device="cuda"))


@pytest.mark.parametrize(("declared", "planned"), [(64, 4), (8, 4), (2, 2)])
def test_a_batch_job_plans_for_no_more_cores_than_it_may_use(declared, planned):
    assert usable_size("node a", Size(declared, 0), Hardware(4, 0), Cluster()).cpus == planned


@pytest.fixture
def ray_options(monkeypatch):
    """What freddie would start its own Ray with."""
    given = {}
    monkeypatch.setattr(ray_cluster.ray, "init", lambda **options: given.update(options))
    monkeypatch.setattr(ray_cluster.ray, "shutdown", lambda: None)
    return given


@pytest.mark.parametrize(("device", "notes"), [("auto", 1), ("cpu", 0)])
def test_own_ray_is_told_what_may_be_used_and_the_driver_touches_no_gpu(
    old_card, ray_options, monkeypatch, caplog, device, notes
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3}, raising=False)
    monkeypatch.setattr(devices, "gpu_fault", Mock(side_effect=AssertionError("it would keep a context there")))
    with ray_cluster.connected(Cluster(device=device)):
        assert (ray_options["num_cpus"], ray_options["num_gpus"]) == (1, 0)
    assert caplog.text.count("so the CPU is used") == notes


def test_too_little_memory_is_refused_before_ray_starts(ray_options, monkeypatch):
    little = psutil.virtual_memory()._replace(available=5e8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: little)
    with pytest.raises(InputError, match=r"too little memory.* 0\.5 GB are free"), ray_cluster.connected(Cluster()):
        pass
    assert not ray_options


def test_the_sweeper_outlasts_the_signals_that_end_a_job(tmp_path):
    (folder := tmp_path / "ray").mkdir()
    others = set(psutil.Process().children())
    with processes.sweeper(str(folder)):
        (sweeper,) = set(psutil.Process().children()) - others
        for number in (signal.SIGINT, signal.SIGTERM):
            sweeper.send_signal(number)
    assert not folder.exists()


def test_on_windows_children_get_a_group_of_their_own_and_the_store_is_copied(store, monkeypatch):
    run = Run.new(Request(command="search"))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr("freddie_core.run.sys", windows := Mock(platform="win32"))
    monkeypatch.setattr(processes, "sys", windows)
    run.pin_store(store.path)
    assert processes.apart() == {"creationflags": 512} and not run.pinned_store.samefile(store.path)


def test_a_ray_that_fails_to_start_leaves_no_process(monkeypatch):
    def init(**_):
        left.append(subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE))
        raise TimeoutError("The current node timed out during startup")

    left = []
    monkeypatch.setattr(ray_cluster.ray, "init", init)
    monkeypatch.setattr(ray_cluster.ray, "shutdown", lambda: None)
    with pytest.raises(InputError, match="cannot start Ray"), ray_cluster.connected(Cluster()):
        pass
    with left[0]:
        assert left[0].wait(60)


@pytest.mark.parametrize("heads", [set(), {"127.0.0.1:1"}], ids=["no node", "a node of another cluster"])
def test_a_machine_outside_the_cluster_is_told_at_once_how_to_join(monkeypatch, heads):
    monkeypatch.setattr(ray_cluster, "_heads_of_local_nodes", lambda: heads)  # other tests may have a Ray running
    with socket.create_server(("127.0.0.1", 0)) as head:
        address = f"127.0.0.1:{head.getsockname()[1]}"
        with pytest.raises(InputError, match=f"ray start --address={address} --num-cpus=0"):
            ray_cluster._check_reachable(address)


def test_auto_needs_a_node_on_this_machine(monkeypatch):
    monkeypatch.setattr(ray_cluster, "_heads_of_local_nodes", set)
    with pytest.raises(InputError, match="no Ray node runs on this machine"):
        ray_cluster._check_reachable("auto")


def test_windows_has_no_tmp(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", long := r"C:\Users\somebody\AppData\Local\Temp")
    monkeypatch.setattr(sys, "platform", "win32")
    assert ray_cluster._temporary_root() == long


def test_a_store_that_cannot_be_deleted_yet_is_left_to_the_next_run(store, monkeypatch):
    def unlink(path, missing_ok=False, original=Path.unlink):
        if path.name == "store.h5":
            raise PermissionError("it is mapped")
        original(path, missing_ok)

    done, unfinished = Run.new(Request(command="search")), Run.new(Request(command="search"))
    for run in (done, unfinished):
        run.pin_store(store.path)
    with monkeypatch.context() as windows:
        windows.setattr(Path, "unlink", unlink)
        done.finish({})
    assert done.state == "finished" and done.pinned_store.exists()
    Run.new(Request(command="train"))
    assert not done.pinned_store.exists() and unfinished.pinned_store.exists()


class Weights(torch.nn.Linear):
    device = torch.device("cpu")


def test_a_checkpoint_with_a_zeroed_block_is_refused_wherever_the_block_lies(tmp_path):
    parts, rng = {"model": Weights(100, 100)}, np.random.default_rng(0)
    save_checkpoint(path := tmp_path / "checkpoint.pt", parts, rng, 7, 1.0)
    whole = path.read_bytes()
    assert load_checkpoint(path, parts, rng) == (7, 1.0)
    for at in range(0, len(whole), 4_096):
        path.write_bytes((whole[:at] + bytes(4_096) + whole[at + 4_096 :])[: len(whole)])
        with pytest.raises(InputError, match="damaged"):
            load_checkpoint(path, parts, rng)


def test_a_checkpoint_holds_the_gpus_generator(tmp_path, monkeypatch):
    parts, rng, restored = {"model": Weights(1, 1)}, np.random.default_rng(0), []
    monkeypatch.setattr(Weights, "device", torch.device("cuda", 1))
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device: torch.tensor([device.index, 5]))
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: restored.append(state.tolist()))
    save_checkpoint(tmp_path / "checkpoint.pt", parts, rng, 1, 1.0)
    load_checkpoint(tmp_path / "checkpoint.pt", parts, rng)
    assert restored == [[1, 5]]


def test_a_folded_lstm_has_its_weights_in_one_piece(store, monkeypatch):
    model, flattened = new_model(store, store.split("train"), training_settings({"arch": "crnn"})), []
    monkeypatch.setattr(torch.nn.RNNBase, "flatten_parameters", lambda cells: flattened.append(cells))
    own = [module for module in model.folded().modules() if isinstance(module, torch.nn.RNNBase)]
    assert own and set(own) <= set(flattened)


def test_torchs_own_cache_counts_as_free(monkeypatch):
    for name, value in {"mem_get_info": (10, 100), "memory_reserved": 80, "memory_allocated": 5}.items():
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert devices.free_memory(torch.device("cuda")) == 85
