"""Starting or joining Ray, and making sure of its nodes before any trial waits for them."""

import io
import logging
import signal
import socket
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any
from urllib.parse import urlsplit

import psutil
import ray
import ray._private.node
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import freddie_core
from freddie_core.errors import InputError, first_line
from freddie_core.experiments.scheduling.slots import Slots, plan_slots
from freddie_core.experiments.scheduling.sweeper import sweeper
from freddie_core.experiments.trials import Assignment, Cluster

_LONGEST_TEMPORARY_PATH = 22  # Ray's socket paths must stay within 107 bytes
_CONNECT_SECONDS, _CHECK_SECONDS = 10, 180


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    # Ray prints banners and news of its workers even when told to be quiet.
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        _started(f"--address {address}: cannot join", **_reachable(address)) if address else _own_ray(),
    ):
        for name in ("ray.tune", "ray.train", "ray.air"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        yield


@contextmanager
def _started(failure: str, **options: Any) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        on_request_to_stop = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(**options, log_to_driver=False, logging_level=logging.CRITICAL)
        except Exception as error:
            raise InputError(f"{failure} Ray ({first_line(error)})") from error
        signal.signal(signal.SIGTERM, on_request_to_stop)  # Ray's own would end the process with no clean-up
        yield


@contextmanager
def _own_ray() -> Iterator[None]:
    # The API server asks cloud metadata addresses who it is, whatever the settings say.
    ray._private.node.Node.start_api_server = lambda *args, **kwargs: None
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_PATH
    folder = tempfile.mkdtemp(prefix="ray-", dir=None if short else "/tmp")
    options = {"address": "local", "include_dashboard": False, "object_store_memory": 200 * 2**20, "_temp_dir": folder}
    with sweeper(folder) as to_sweep:
        others = set(psutil.Process().children(recursive=True))
        with _started("cannot start", **options):
            to_sweep.writelines(f"{child.pid}\n" for child in set(psutil.Process().children(recursive=True)) - others)
            yield


def _reachable(address: str) -> dict[str, Any]:
    """Ray itself would try a wrong address for many minutes."""
    if address != "auto":
        try:
            parts = urlsplit(f"//{address}")
            if "/" in address or not (parts.hostname and parts.port):
                raise ValueError("give auto, or the head's HOST:PORT")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
        except (OSError, ValueError) as error:
            raise InputError(f"--address {address}: no Ray cluster answers there ({first_line(error)})") from error
    return {"address": address}


def _working_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]


def slots_for(trials: int, cluster: Cluster) -> Slots:
    nodes = [(int(node["Resources"]["CPU"]), int(node["Resources"].get("GPU", 0))) for node in _working_nodes()]
    return plan_slots(trials, nodes, cluster)


def check_nodes(shared: Assignment, needed: Mapping[str, Sequence[str]], cluster: Cluster) -> None:
    marker = shared.folder / "run-marker"
    marker.touch()
    version, files = freddie_core.__version__, [str(path) for path in shared.plugin_files]
    seen, wants_cuda = str(marker), cluster.device.startswith("cuda")

    # Nested and given plain values, so that it reaches a node that lacks freddie.
    def fault(has_gpu: bool) -> str | None:
        import os
        from pathlib import Path

        try:
            import torch

            from freddie_core import __version__, registry
        except ImportError as error:
            return f"cannot import freddie ({error}); install it on every node"
        if __version__ != version:
            return f"has freddie {__version__}, not {version}"
        if not (Path(seen).exists() and os.access(Path(seen).parent, os.W_OK)):
            return f"cannot read and write {Path(seen).parent.parent}; give --storage a folder that all nodes share"
        for file in files:
            registry.load_file(Path(file))
        for kind, names in needed.items():
            if missing := set(names) - set(getattr(registry, kind).names()):
                return f"lacks the {getattr(registry, kind).kind} {min(missing)!r}; install its plugin on every node"
        if wants_cuda and has_gpu and not torch.version.cuda:
            return f"has torch {torch.__version__}, a build without CUDA"
        return None

    task, nodes = ray.remote(num_cpus=0)(fault), _working_nodes()
    answers = [
        task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
            "GPU" in node["Resources"]
        )
        for node in nodes
    ]
    try:
        for node, answer in zip(nodes, answers, strict=True):
            try:
                problem = ray.get(answer, timeout=_CHECK_SECONDS)
            except ray.exceptions.RayError as error:
                problem = f"fails a first check ({str(error).strip().splitlines()[-1]})"
            if problem:
                raise InputError(f"node {node['NodeManagerHostname']} ({node['NodeID'][:8]}) {problem}")
    finally:
        marker.unlink(missing_ok=True)
