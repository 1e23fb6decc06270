"""Starting or joining Ray, and making sure of its nodes. All that freddie uses of Ray's private parts is here."""

import io
import logging
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import ray
from ray._common.utils import get_system_memory
from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import freddie_core
from freddie_core.errors import InputError, first_line
from freddie_core.experiments.processes import (
    borrowed_process,
    children_deaf_to_sigterm,
    log_levels,
    same_signal_handlers,
    sweeper,
)
from freddie_core.experiments.scheduling import Cluster, Hardware, Size, require_memory, usable_size, workers_fitting
from freddie_core.experiments.trials import SharedFiles
from freddie_core.model.devices import only_these_gpus, usable_gpus_seen_from_outside
from freddie_core.spelling import option
from freddie_core.threads import allowed_cores

_LONGEST_TEMPORARY_PATH = 22  # Ray's socket paths must stay within 107 bytes
_CONNECT_SECONDS, _CHECK_SECONDS = 10, 180
_JOIN = (
    "run freddie on one of the cluster's nodes, "
    "or join first, without offering work: ray start --address=%s --num-cpus=0 --num-gpus=0"
)
_QUIET = {**dict.fromkeys(("ray", "ray.tune", "ray.train", "ray.air"), logging.CRITICAL), "optuna": logging.ERROR}
# The API server asks cloud metadata addresses who it is, whatever the settings say.
# The autoscaler and the forwarder of logs have nothing to do here, and take seconds to start.
_UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
_READ_ON_IMPORT = {
    "ENABLE_RAY_CLUSTER": ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", not ray_constants.IS_WINDOWS_OR_OSX),
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": ("RAY_ENABLE_UV_RUN_RUNTIME_ENV", True),
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": ("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", False),
}


def read_environment_again() -> None:
    """Ray reads it once. But the caller may have imported Ray before freddie's guards, or may start it after them."""
    for constant, (variable, default) in _READ_ON_IMPORT.items():
        setattr(ray_constants, constant, ray_constants.env_bool(variable, default))
    # In this order: a thread that finds token mode without a token ends the process.
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def connected(cluster: Cluster) -> Iterator[Path | None]:
    """Gives the temporary folder of a Ray that it has started."""
    # Ray prints banners and news of its workers even when told to be quiet.
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        log_levels(_QUIET),
        _ray(cluster) as folder,
    ):
        yield folder


def _ray(cluster: Cluster) -> AbstractContextManager[Path | None]:
    address = cluster.address
    if ray.is_initialized():
        if address not in (None, "auto", present := ray.get_runtime_context().gcs_address):
            raise InputError(f"{option('address', address)}: this process is already connected to Ray at {present}")
        return nullcontext()
    if not address:
        return _own_ray(cluster)
    _check_reachable(address)
    return _started(f"{option('address', address)}: cannot join", address=address)


@contextmanager
def _started(failure: str, **options: object) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        try:
            with same_signal_handlers():  # Ray's own for SIGTERM would end the process with no clean-up
                ray.init(**options, log_to_driver=False, logging_level=logging.CRITICAL)
        except SystemExit:  # from that handler, during the start
            raise KeyboardInterrupt from None
        except Exception as error:
            raise InputError(f"{failure} Ray ({first_line(error)})") from error
        yield


@contextmanager
def _own_ray(cluster: Cluster) -> Iterator[Path]:
    require_memory(free_memory())
    folder = tempfile.mkdtemp(prefix="ray-", dir=_temporary_root())
    options = {"address": "local", "include_dashboard": False, "object_store_memory": 200 * 2**20, "_temp_dir": folder}
    # Ray would count cores that this process may not use, and GPUs that torch cannot.
    cpus = min(utils.get_num_cpus(override_docker_cpu_warning=True), allowed_cores())
    gpus = usable_gpus_seen_from_outside(required=cluster.needs_gpu) if cluster.may_use_gpu else []
    options |= {"num_cpus": cpus, "num_gpus": len(gpus)}
    with _without_unwanted_processes(), borrowed_process(only_these_gpus(gpus)), sweeper(folder) as to_sweep:
        others = set(psutil.Process().children(recursive=True))

        def note_processes() -> None:
            to_sweep.writelines(f"{child.pid}\n" for child in set(psutil.Process().children(recursive=True)) - others)

        with ExitStack() as running:
            try:
                with children_deaf_to_sigterm():
                    running.enter_context(_started("cannot start", **options))
            finally:  # a start that fails or is interrupted leaves processes too
                note_processes()
            running.callback(note_processes)
            yield Path(folder)


def free_memory() -> int:
    """Within the limits of a container, a batch job and `ulimit -v`."""
    free = [psutil.virtual_memory().available, get_system_memory() - utils.get_used_memory()]
    if sys.platform == "linux" and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - psutil.Process().memory_info().vms)
    return min(free)


def end_actors(tune_controller: Any) -> None:
    """If the cluster was told to end as well, it does not answer, and has no actors left."""

    def end() -> None:
        with suppress(Exception):
            tune_controller._actor_manager.cleanup()

    (ending := threading.Thread(target=end, daemon=True)).start()
    ending.join(_CONNECT_SECONDS)


def _temporary_root() -> str:
    """On Windows, which has no /tmp, Ray uses ports in place of socket files."""
    usual = tempfile.gettempdir()
    return usual if len(usual) <= _LONGEST_TEMPORARY_PATH or sys.platform == "win32" else "/tmp"


@contextmanager
def _without_unwanted_processes() -> Iterator[None]:
    with ExitStack() as stack:
        for starter in _UNWANTED_PROCESSES:
            stack.callback(setattr, Node, starter, getattr(Node, starter))
            setattr(Node, starter, lambda *args, **kwargs: None)
        yield


def _check_reachable(address: str) -> None:
    """Ray itself would try a wrong address for many minutes, and wait over one for a node on this machine."""
    if address == "auto":
        if not _heads_of_local_nodes():
            raise InputError(f"{option('address', address)}: no Ray node runs on this machine; {_JOIN % 'HOST:PORT'}")
        return
    try:
        parts = urlsplit(f"//{address}")
        if "/" in address or not (parts.hostname and parts.port):
            raise ValueError("give auto, or the head's HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(f"{option('address', address)}: no Ray cluster answers there ({first_line(error)})") from error
    # By the port alone, since a node may know its head by another name.
    if not any(head.endswith(f":{parts.port}") for head in _heads_of_local_nodes()):
        raise InputError(f"{option('address', address)}: this machine is no node of that cluster; {_JOIN % address}")


def _heads_of_local_nodes() -> frozenset[str]:
    services.find_gcs_addresses.cache_clear()
    return services.find_gcs_addresses()


def _working_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]


def _declared(node: Mapping[str, Any]) -> Size:
    return Size(int(node["Resources"]["CPU"]), int(node["Resources"].get("GPU", 0)))


def own_sizes() -> list[Size]:
    return [_declared(node)._replace(workers=workers_fitting(free_memory())) for node in _working_nodes()]


def checked_sizes(shared: SharedFiles, needed: Mapping[str, Sequence[str]], cluster: Cluster) -> list[Size]:
    """What trials can really use of each node. One that could not run them is refused."""
    marker = shared.folder / "run-marker"
    marker.touch()
    version, files = freddie_core.__version__, [str(path) for path in shared.plugins]
    seen, storage, with_gpus = str(marker), option("storage"), cluster.may_use_gpu

    # Nested and given plain values, so that it reaches a node that lacks freddie.
    def fault() -> str | None:
        import os
        from pathlib import Path

        try:
            from freddie_core import __version__, registry
        except ImportError as error:
            return f"cannot import freddie ({error}); install it on every node"
        if __version__ != version:
            return f"has freddie {__version__}, not {version}"
        if not (Path(seen).exists() and os.access(Path(seen).parent, os.W_OK)):
            return f"cannot read and write {Path(seen).parent.parent}; give {storage} a folder that all nodes share"
        for file in files:
            registry.load_file(Path(file))
        for kind, names in needed.items():
            if missing := set(names) - set(getattr(registry, kind).names()):
                return f"lacks the {getattr(registry, kind).kind} {min(missing)!r}; install its plugin on every node"
        return None

    def survey() -> str | tuple[int, int]:
        if problem := fault():
            return problem
        from freddie_core.model.devices import usable_gpus
        from freddie_core.threads import allowed_cores

        return allowed_cores(), len(usable_gpus()) if with_gpus else 0

    # One call a worker, so that no worker of the cluster keeps the plugins. Without a GPU of its own, it sees them all.
    task, nodes, sizes = ray.remote(num_cpus=0, max_calls=1)(survey), _working_nodes(), []
    answers = [
        task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote()
        for node in nodes
    ]
    try:
        for node, answer in zip(nodes, answers, strict=True):
            name = f"node {node['NodeManagerHostname']} ({node['NodeID'][:8]})"
            try:
                found = ray.get(answer, timeout=_CHECK_SECONDS)
            except ray.exceptions.RayError as error:
                found = f"fails a first check ({str(error).strip().splitlines()[-1]})"
            if isinstance(found, str):
                raise InputError(f"{name} {found}")
            sizes.append(usable_size(name, _declared(node), Hardware(*found), cluster))
    finally:
        marker.unlink(missing_ok=True)
    return sizes
