"""Where trials run, how many at once, and with what. Ray itself is imported only when they start."""

from __future__ import annotations

import logging
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import psutil
from pydantic import NonNegativeFloat, field_validator

from freddie_core import registry
from freddie_core.errors import InputError
from freddie_core.experiments.processes import borrowed_process
from freddie_core.experiments.trials import SharedFiles
from freddie_core.plugin_options import Used, names_by_registry
from freddie_core.run import Run
from freddie_core.spelling import option
from freddie_core.store import Store
from freddie_core.validation import Frozen

if TYPE_CHECKING:
    from freddie_core.experiments.ray_tune import Scheduler

log = logging.getLogger(__name__)
_RAY_BYTES, _WORKER_BYTES = 0.4e9, 0.8e9
# Ray reads its settings from the environment on import, which is why the imports below are late.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    # With its own handler, Tune returns from Ctrl-C as if the work were done.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}
# One for the process, since parts of Ray keep the first that they see.
_TOKEN = secrets.token_hex(32)


class Cluster(Frozen):
    address: str | None = None
    gpus_per_trial: NonNegativeFloat | None = None
    device: str = "auto"

    @field_validator("device")
    @classmethod
    def _kind_of_device(cls, name: str) -> str:
        if name.lower() not in ("auto", "cpu", "cuda"):
            raise ValueError("choose from: auto, cpu, cuda; Ray picks the GPU")
        return name.lower()

    @property
    def may_use_gpu(self) -> bool:
        return self.device != "cpu" and self.gpus_per_trial != 0

    @property
    def needs_gpu(self) -> bool:
        return self.device == "cuda" or bool(self.gpus_per_trial)

    @property
    def needs_own_ray(self) -> bool:
        return not (self.address or ray_is_running())


def ray_is_running() -> bool:
    """Whether this process has started or joined one. Asking does not import Ray."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def scheduler(run: Run, store: Store, cluster: Cluster, at_once: int, needed: Iterable[Used]) -> Iterator[Scheduler]:
    """Start or join Ray for up to `at_once` trials, which need these plugins.

    A Ray that the caller has started is used as it is, and left running.
    """
    own, callers = cluster.needs_own_ray, ray_is_running()
    with ExitStack() as afterwards, borrowed_process(_ALWAYS | (_own_rays_variables() if own else {})):
        from freddie_core.experiments import ray_cluster, ray_tune

        if not callers:
            ray_cluster.read_environment_again()
            afterwards.callback(ray_cluster.read_environment_again)
        run.pin_store(store.path)
        plugins = _copy_plugins(run.storage / "plugins")
        shared = SharedFiles(folder=run.storage, store=run.pinned_store, fingerprint=store.fingerprint, plugins=plugins)
        with ray_cluster.connected(cluster) as temporary:
            wanted = names_by_registry(needed)
            sizes = ray_cluster.own_sizes() if own else ray_cluster.checked_sizes(shared, wanted, cluster)
            yield ray_tune.Scheduler(plan_slots(at_once, sizes, cluster), shared, temporary or shared.folder)


def _own_rays_variables() -> dict[str, str]:
    return {
        # Without these a Ray that freddie starts would listen on the network, and write to the home folder.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
        # It would start a worker for each core, and another whenever a trial takes one.
        "RAY_enable_worker_prestart": "false",
        "RAY_prestart_worker_first_driver": "false",
        # At Ray's own low priority, one other busy program starves one of torch's threads, and the rest wait for it.
        "RAY_worker_niceness": os.environ.get("RAY_worker_niceness", str(max(psutil.Process().nice(), 0))),  # noqa: SIM112
    }


def _copy_plugins(folder: Path) -> tuple[Path, ...]:
    """Each into a folder of its own, since two may have one name."""
    copies = []
    for number, path in enumerate(registry.loaded_files):
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        copies.append(shutil.copyfile(path, folder / str(number) / path.name))
    return tuple(copies)


class Size(NamedTuple):
    cpus: int
    gpus: int
    workers: int = sys.maxsize
    """The most that its memory holds."""


class Hardware(NamedTuple):
    """As a worker on a node finds it."""

    allowed_cores: int
    usable_gpus: int


class Slots(NamedTuple):
    trials: int
    cpus: int
    gpus: float


def workers_fitting(free_bytes: int) -> int:
    return max(int(free_bytes // _WORKER_BYTES), 1)


def require_memory(free_bytes: int) -> None:
    """With less, Ray would kill one worker after another."""
    if free_bytes < (needed := _RAY_BYTES + _WORKER_BYTES):
        raise InputError(
            f"too little memory: trials need {needed / 1e9:.1f} GB, and {free_bytes / 1e9:.1f} GB are free"
        )


def usable_size(node: str, declared: Size, found: Hardware, cluster: Cluster) -> Size:
    """Ray declares what it is told, or else every core of the machine and GPUs of any make."""
    cpus = min(declared.cpus, found.allowed_cores)
    if found.usable_gpus >= declared.gpus or not cluster.may_use_gpu:
        return Size(cpus, declared.gpus)
    fault = f"{node} has {declared.gpus} GPUs by Ray's count, of which torch can use {found.usable_gpus}"
    if cluster.device == "cuda":
        raise InputError(f"{fault}; it needs a torch with CUDA that suits its cards and driver")
    log.warning("%s; a trial that gets another trains on the CPU", fault)
    return Size(cpus, declared.gpus if cluster.gpus_per_trial else found.usable_gpus)


def plan_slots(trials: int, nodes: Sequence[Size], cluster: Cluster) -> Slots:
    """A trial that fits on no node would wait for ever."""
    most_gpus, gpus = max((node.gpus for node in nodes), default=0), cluster.gpus_per_trial
    if not nodes:
        raise InputError("the Ray cluster has no node with a CPU to spare")
    if gpus is None:
        gpus = float(cluster.device != "cpu" and (most_gpus > 0 or cluster.device != "auto"))
    if gpus > 1:
        raise InputError(f"{option('gpus_per_trial', gpus)}: a trial uses one GPU at most; give 1 or a fraction")
    if gpus and not most_gpus:
        raise InputError("a GPU was asked for, but no node has one")
    if cluster.device != "auto" and bool(gpus) == (cluster.device == "cpu"):
        raise InputError(f"{option('device', cluster.device)} and {option('gpus_per_trial', gpus)} do not go together")

    def room(cpus: int) -> int:
        on_a_gpu = int(1 / gpus + 1e-6) if gpus else 0
        return sum(min(node.cpus // cpus, node.workers, node.gpus * on_a_gpu if gpus else node.cpus) for node in nodes)

    count = max(min(trials, room(1)), 1)
    return Slots(count, max(cpus for cpus in range(1, max(nodes).cpus + 1) if room(cpus) >= count), gpus)
